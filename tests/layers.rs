//! The layers of docs/architecture.md: each folder of `src` uses only those below it.

use regex::bytes::RegexBuilder;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

/// The only types that get methods from a higher layer, which user docs show as theirs.
const EXTENDED: [(&str, &str); 5] = [
    ("query", "Matrix"),
    ("query", "Row"),
    ("query", "Prober"),
    ("isa", "Prober"),
    ("codegen", "Oracle"),
];

struct Source {
    /// From the crate root: `["engine", "batch"]`.
    module: Vec<String>,
    /// Without comments.
    code: String,
}

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

fn captures(pattern: &str, text: &str) -> Vec<String> {
    let pattern = RegexBuilder::new(pattern).unicode(false).build().unwrap();
    let found = pattern.captures_iter(text.as_bytes());
    Vec::from_iter(found.map(|found| String::from_utf8_lossy(&found[1]).into()))
}

/// The folders in the doc's table, lowest first.
fn layers() -> Vec<String> {
    let doc = std::fs::read_to_string(root().join("docs/architecture.md")).unwrap();
    let table = doc.split("\n## ").find(|part| part.starts_with("Layers"));
    let cells = captures(r"(?m)^\| (`[^|\n]+) \|", table.unwrap());
    let rows = cells.iter().rev();
    Vec::from_iter(rows.flat_map(|cell| captures("`([a-z]+)`", cell)))
}

fn files(folder: &Path) -> Vec<PathBuf> {
    let paths = folder
        .read_dir()
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let expand = |path: PathBuf| {
        if path.is_dir() {
            files(&path)
        } else {
            vec![path]
        }
    };
    paths.flat_map(expand).collect()
}

fn sources() -> Vec<Source> {
    let folder = root().join("src");
    let read = |file: PathBuf| {
        let name = file
            .strip_prefix(&folder)
            .ok()?
            .to_str()?
            .strip_suffix(".rs")?;
        let text = std::fs::read_to_string(&file).unwrap();
        let lines = text.lines().filter(|line| !line.trim().starts_with("//"));
        Some(Source {
            module: name
                .trim_end_matches("/mod")
                .split('/')
                .map(String::from)
                .collect(),
            code: Vec::from_iter(lines).join("\n"),
        })
    };
    let all = files(&folder).into_iter().filter_map(read);
    all.filter(|source| source.module[0] != "lib").collect()
}

/// What a file names directly under the crate root. A group, as in `crate::{`, is `{`.
fn uses(source: &Source) -> BTreeSet<String> {
    // These are crates of their own. The command sees only the library's public names.
    if ["cli", "helper"].contains(&source.module[0].as_str()) {
        return BTreeSet::new();
    }
    let to_root = format!(
        r"(?:\bcrate::|(?:super::){{{}}})([\w{{*]+)",
        source.module.len()
    );
    // In a module of tests, `super` is the file itself.
    let (code, tests) = (source.code.split_once("\nmod tests {")).unwrap_or((&source.code, ""));
    let names = captures(&to_root, code).into_iter();
    names
        .chain(captures(r"\bcrate::([\w{*]+)", tests))
        .collect()
}

fn upward_uses(source: &Source, layers: &[String]) -> Vec<String> {
    let own = layers.iter().position(|layer| *layer == source.module[0]);
    let allowed = &layers[..=own.unwrap_or_else(|| panic!("{:?} is in no layer", source.module))];
    let wrong = uses(source)
        .into_iter()
        .filter(|used| !allowed.contains(used));
    Vec::from_iter(wrong.map(|used| format!("{} uses crate::{used}", source.module.join("::"))))
}

/// `cargo test --test layers -- --nocapture` prints the graph.
#[test]
fn no_layer_uses_a_higher_one() {
    let (layers, sources) = (layers(), sources());
    for layer in &layers {
        let own = sources.iter().filter(|source| source.module[0] == *layer);
        assert_ne!(own.clone().count(), 0, "there is no {layer}");
        let used = BTreeSet::from_iter(own.flat_map(uses).filter(|used| used != layer));
        println!("{layer} -> {}", Vec::from_iter(used).join(" "));
    }
    let wrong = sources
        .iter()
        .flat_map(|source| upward_uses(source, &layers));
    assert_eq!(Vec::from_iter(wrong), [""; 0]);
}

#[test]
fn every_way_of_reaching_up_is_seen() {
    for code in [
        "use crate::engine::Prober;",
        "use crate::Prober;",
        "use crate::{engine, text};",
        "use crate::*;",
        "fn f() { super::super::engine::f() }",
        "\nmod tests {\n    use crate::query::Oracle;\n}",
    ] {
        let source = Source {
            module: vec!["probe".into(), "file".into()],
            code: code.into(),
        };
        assert_eq!(upward_uses(&source, &layers()).len(), 1, "{code}");
    }
}

/// Such a method could be called from below with no import.
#[test]
fn methods_are_in_the_layer_of_their_type() {
    let mut by_layer = BTreeMap::<String, String>::new();
    for source in sources() {
        *by_layer.entry(source.module[0].clone()).or_default() += &(source.code + "\n");
    }
    let mut foreign = BTreeSet::new();
    for (layer, code) in &by_layer {
        let own = captures(r"\b(?:struct|enum) (\w+)", code);
        let extended = captures(r"(?m)^impl(?:<[^>]*>)? (\w+)(?:<[^>]*>)? \{", code);
        let extended = extended.into_iter().filter(|name| !own.contains(name));
        foreign.extend(extended.map(|name| (layer.as_str(), name)));
    }
    assert_eq!(
        foreign,
        EXTENDED.map(|(layer, name)| (layer, name.into())).into()
    );
}

#[test]
fn the_engine_knows_no_vendor_and_the_model_starts_no_process() {
    let vendor = r"(crate::amdgpu|::llvm|::nvidia|::spirv|Family::[A-Z][a-z]+|Lang::[A-Z]\w+)";
    for Source { module, code } in sources() {
        let banned = match module[0].as_str() {
            _ if module.last().unwrap() == "tests" => continue,
            "engine" => vendor,
            "target" | "expr" | "matrix" | "probe" | "amdgpu" => r"\b(Command|Workers)\b",
            _ => continue,
        };
        assert_eq!(captures(banned, &code), [""; 0], "in {module:?}");
    }
}

#[test]
fn the_crate_root_has_at_most_32_names() {
    let text = std::fs::read_to_string(root().join("src/lib.rs")).unwrap();
    let items = captures(r"(?m)^pub (?:use [\w:]+::|mod )([^;\n]+);", &text);
    let names = items.iter().flat_map(|item| captures(r"(\w+)", item));
    assert!((20..=32).contains(&names.count()));
}
