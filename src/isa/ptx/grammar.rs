//! The listed PTX forms, and which of them are like a name.

use super::operands;
use indexmap::{IndexMap, IndexSet};
use serde::Deserialize;
use std::cmp::Reverse;
use std::sync::LazyLock;

/// How many different operand lists are tried for a name that is not listed.
const GUESSES: usize = 4;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    parts: IndexMap<String, String>,
    forms: IndexMap<String, String>,
}

/// For each opcode, its forms with their operand templates.
static FORMS: LazyLock<IndexMap<String, IndexMap<String, String>>> = LazyLock::new(|| {
    let file: File = toml::from_str(include_str!("forms.toml")).expect("the PTX forms are valid");
    let mut all: IndexMap<String, IndexMap<_, _>> = IndexMap::new();
    for (pattern, mut template) in file.forms {
        for (name, part) in &file.parts {
            template = template.replace(&format!("${name}"), part);
        }
        for form in expand(&pattern) {
            let siblings = all.entry(opcode(&form).into()).or_default();
            siblings.insert(form, template.clone());
        }
    }
    all
});

/// Every text that a pattern with `{a,b}` in it stands for.
fn expand(pattern: &str) -> Vec<String> {
    let Some((head, rest)) = pattern.split_once('{') else {
        return vec![pattern.into()];
    };
    let (mut choices, mut depth, mut start) = (Vec::new(), 0, 0);
    for (at, c) in rest.char_indices() {
        match (c, depth) {
            ('{', _) => depth += 1,
            ('}', 1..) => depth -= 1,
            (',' | '}', 0) => {
                choices.push(&rest[start..at]);
                start = at + 1;
                if c == '}' {
                    break;
                }
            }
            _ => {}
        }
    }
    let each = |choice| expand(&format!("{head}{choice}{}", &rest[start..]));
    choices.into_iter().flat_map(each).collect()
}

fn opcode(name: &str) -> &str {
    name.split('.').next().unwrap_or_default()
}

fn siblings(name: &str) -> impl Iterator<Item = (&'static str, &'static str)> + use<> {
    let all = FORMS.get(opcode(name)).into_iter().flatten();
    all.map(|(form, template)| (form.as_str(), template.as_str()))
}

/// Whether a name is an opcode and modifiers, and nothing that could be more PTX.
pub(crate) fn could_be_ptx(name: &str) -> bool {
    let is_word = |word: &str| {
        let is_in_word = |c: char| c.is_ascii_alphanumeric() || "_:".contains(c);
        word.starts_with(|c: char| c.is_ascii_alphanumeric()) && word.chars().all(is_in_word)
    };
    // AMD mnemonics have `_`, so they never cost a reading of the file.
    !opcode(name).contains('_') && name.split('.').all(is_word) && FORMS.contains_key(opcode(name))
}

pub(crate) fn opcodes() -> impl Iterator<Item = &'static str> {
    FORMS.keys().map(String::as_str)
}

pub(crate) fn forms() -> impl Iterator<Item = &'static str> {
    FORMS.values().flat_map(IndexMap::keys).map(String::as_str)
}

pub(crate) fn is_listed(name: &str) -> bool {
    (FORMS.get(opcode(name))).is_some_and(|siblings| siblings.contains_key(name))
}

/// The listed forms that a name is a prefix of, unless it is listed itself.
pub(crate) fn forms_under(name: &str) -> Vec<&'static str> {
    let start = format!("{name}.");
    let forms = siblings(name).map(|(form, _)| form);
    let is_prefix = !is_listed(name);
    Vec::from_iter(forms.filter(|form| is_prefix && form.starts_with(&start)))
}

/// The modifiers that some listed form of a name's opcode has.
fn modifiers(name: &str) -> IndexSet<&'static str> {
    (siblings(name).flat_map(|(form, _)| form.split('.'))).collect()
}

/// Whether a name has only modifiers that go with its opcode.
pub(crate) fn has_known_modifiers(name: &str) -> bool {
    let known = modifiers(name);
    name.split('.').all(|word| known.contains(word))
}

/// What a name may be a slip for: itself with the nearest modifiers, and the listed forms.
pub(crate) fn neighbours(name: &str) -> Vec<String> {
    let known = modifiers(name);
    let mended = name.split('.').map(|word| match known.contains(word) {
        true => word.into(),
        false => (crate::error::nearest(word, &known).into_iter().next()).unwrap_or(word.into()),
    });
    let mended = Vec::from_iter(mended).join(".");
    match mended == name {
        true => siblings(name).map(|(form, _)| form.into()).collect(),
        false => vec![mended],
    }
}

/// The listed forms of a name's opcode, with those that are most like it first.
fn alike(name: &str) -> Vec<(&'static str, &'static str)> {
    let words = Vec::from_iter(name.split('.'));
    let likeness = |word| if words.contains(&word) { 2 } else { -1 };
    let mut all = Vec::from_iter(siblings(name));
    all.sort_by_cached_key(|(form, _)| Reverse(form.split('.').map(likeness).sum::<i32>()));
    all
}

/// Snippets that use a whole instruction. A listed form has one, which is known to be right.
pub(super) fn snippets(name: &str) -> Vec<String> {
    if let Some(template) = FORMS.get(opcode(name)).and_then(|it| it.get(name)) {
        return Vec::from_iter(operands::snippet(name, template));
    }
    let templates: IndexSet<&str> = alike(name).into_iter().map(|(_, it)| it).collect();
    let filled = (templates.into_iter()).filter_map(|template| operands::snippet(name, template));
    let distinct: IndexSet<String> = filled.collect();
    distinct.into_iter().take(GUESSES).collect()
}

/// Whole instructions that start with a name, made with the ends of the forms that are like it.
pub(super) fn completions(name: &str) -> Vec<String> {
    let own = Vec::from_iter(name.split('.'));
    let complete = |(form, _): (&str, _)| {
        let words = Vec::from_iter(form.split('.'));
        let last = words.iter().rposition(|word| own.contains(word))?;
        let ends = (last + 1..words.len()).map(|from| words[from..].join("."));
        Some(Vec::from_iter(ends.map(|end| format!("{name}.{end}"))))
    };
    let all: IndexSet<String> = alike(name)
        .into_iter()
        .filter_map(complete)
        .flatten()
        .collect();
    all.into_iter().take(GUESSES * GUESSES).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_may_nest_and_have_empty_parts() {
        assert_eq!(
            expand("a{,.b}.{c,d{1,2}}"),
            ["a.c", "a.d1", "a.d2", "a.b.c", "a.b.d1", "a.b.d2"]
        );
    }

    #[test]
    fn every_form_is_a_name_with_operands() {
        for form in forms() {
            assert!(could_be_ptx(form), "{form}");
            assert_eq!(snippets(form).len(), 1, "{form}");
        }
    }

    #[test]
    fn a_name_cannot_bring_text_of_its_own() {
        for name in [
            "ret;",
            "ret; ret",
            "add.",
            "add..s32",
            "ret\n",
            "ld.:",
            "cp.async //",
        ] {
            assert!(!could_be_ptx(name), "{name:?}");
        }
    }
}
