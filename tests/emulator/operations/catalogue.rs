//! The AMD operations as their files declare them. The library keeps variants to itself.

use crate::common::repo;
use indexmap::IndexMap;
use serde::Deserialize;
use serde_json::Value;

#[derive(Clone, Deserialize)]
pub struct Operation {
    pub id: String,
    #[serde(default)]
    params: IndexMap<String, Vec<Value>>,
    pub operands: IndexMap<String, Value>,
    #[serde(default)]
    pub optional: IndexMap<String, Value>,
    #[serde(default)]
    takes: IndexMap<String, String>,
    #[serde(default)]
    pub gives: Vec<String>,
    #[serde(default)]
    pub needs_all_lanes: bool,
    #[serde(rename = "variant")]
    pub variants: Vec<Variant>,
}

#[derive(Clone, Deserialize)]
pub struct Variant {
    pub name: String,
    #[serde(default)]
    pub scratch: IndexMap<String, String>,
    #[serde(default)]
    pub clobbers: Vec<String>,
    #[serde(default)]
    pub facts: Value,
    #[serde(default)]
    pub fits: IndexMap<String, String>,
}

impl Operation {
    /// Its id without the `op.`.
    pub fn name(&self) -> &str {
        &self.id["op.".len()..]
    }

    /// Whether an operand's declaration has this word.
    pub fn takes(&self, operand: &str, word: &str) -> bool {
        let declaration = self.takes.get(operand);
        declaration.is_some_and(|it| it.split_whitespace().any(|it| it == word))
    }

    /// The texts in quotes that an operand may be.
    pub fn keywords(&self, operand: &str) -> impl Iterator<Item = &str> {
        let declaration = self.takes.get(operand).map_or("", String::as_str);
        declaration.split('\'').skip(1).step_by(2)
    }

    /// One operation for each combination of its parameters.
    fn expanded(mut self) -> Vec<Self> {
        let Some((parameter, values)) = self.params.shift_remove_index(0) else {
            return vec![self];
        };
        let each = values.iter().flat_map(|value| {
            let name = value.get("name").unwrap_or(value).to_string();
            let id = (self.id).replace(&format!("{{{{ {parameter} }}}}"), name.trim_matches('"'));
            Self { id, ..self.clone() }.expanded()
        });
        each.collect()
    }
}

/// A file of operations.
#[derive(Deserialize)]
pub struct Subject {
    #[serde(skip)]
    pub file: String,
    /// How the comment at its top starts.
    #[serde(skip)]
    pub title: String,
    #[serde(rename = "probe")]
    pub operations: Vec<Operation>,
}

pub fn subjects() -> Vec<Subject> {
    let files = repo("probes/amdgcn/op").read_dir().unwrap();
    let mut subjects = Vec::from_iter(files.map(|file| {
        let file = file.unwrap();
        let text = std::fs::read_to_string(file.path()).unwrap();
        let Subject { operations, .. } = toml::from_str(&text).unwrap();
        Subject {
            file: file.file_name().into_string().unwrap(),
            title: text.split(['.', ':', '\n']).next().unwrap()["# ".len()..].into(),
            operations: Vec::from_iter(operations.into_iter().flat_map(Operation::expanded)),
        }
    }));
    subjects.sort_by(|a, b| a.file.cmp(&b.file));
    subjects
}

pub fn operations() -> Vec<Operation> {
    Vec::from_iter(subjects().into_iter().flat_map(|it| it.operations))
}

#[test]
fn the_files_hold_every_built_in_operation() {
    let mut ours = Vec::from_iter(operations().into_iter().map(|it| it.id));
    let library = asmcaps::Catalogue::builtin().only(["op.*"]).unwrap();
    let mut theirs = Vec::from_iter(library.probes().iter().map(|it| it.id().to_owned()));
    ours.sort();
    theirs.sort();
    assert_eq!(ours, theirs);
}
