//! Writes docs/operation-list.md.

use super::catalogue::{Operation, Variant, subjects};
use super::{Mark, Marks};
use crate::common::repo;
use asmcaps::Catalogue;
use indexmap::IndexMap;

const PAGE: &str = "docs/operation-list.md";
const REWRITE: &str = "ASMCAPS_TEST_REWRITE";
const NOT_RUN: &str = "\n## Not run\n";
const TOP: &str = "# List of AMD operations

This page is generated from the catalogue and from a run on [the emulator](evidence.md#the-emulator), which says how.
[Operations](operations.md) has the conventions that hold for all of them.

Optional operands are in brackets. One marked # is a tuple, which a macro takes by its first register's
number. After a variant come its scratch registers, and in capitals what else it overwrites.

A variant in **bold** gave the right results on the emulator. † marks one for which the harness
[moved values between lanes](evidence.md#what-the-harness-adds). The others were [not run](#not-run).
";

fn operands(operation: &Operation) -> String {
    let needed = operation.operands.keys();
    let needed = needed.map(|name| {
        name.clone()
            + if operation.takes(name, "first") {
                "#"
            } else {
                ""
            }
    });
    let optional = operation.optional.keys().map(|name| format!("[{name}]"));
    Vec::from_iter(needed.chain(optional)).join(", ")
}

fn entry(variant: &Variant, mark: Option<&Mark>) -> String {
    let name = &variant.name;
    let name = match mark {
        Some(Mark::Ran) => format!("**{name}**"),
        Some(Mark::Routed) => format!("**{name}**†"),
        _ => name.clone(),
    };
    let clobbers = variant.clobbers.iter().map(|it| it.to_uppercase());
    match Vec::from_iter(variant.scratch.keys().cloned().chain(clobbers)).join(", ") {
        registers if registers.is_empty() => name,
        registers => format!("{name} ({registers})"),
    }
}

fn tables(marks: &Marks) -> String {
    let (catalogue, mut page) = (Catalogue::builtin(), TOP.to_owned());
    for subject in subjects() {
        let (title, file) = (subject.title, subject.file);
        page += &format!("\n## {title}\n\nIn [{file}](../probes/amdgcn/op/{file}).\n\n");
        page += "| `op.` | Operands | Does | Variants |\n|---|---|---|---|\n";
        for operation in &subject.operations {
            let (name, probe) = (operation.name(), catalogue.get(&operation.id).unwrap());
            let doc = probe
                .doc()
                .replace(" * ", " × ")
                .replace('|', "\\|")
                .replace('<', "&lt;");
            let mark = |variant: &Variant| marks.get(&[name.into(), variant.name.clone()]);
            let variants = Vec::from_iter(operation.variants.iter().map(|it| entry(it, mark(it))));
            page += &format!(
                "| `{name}` | {} | {doc} | {} |\n",
                operands(operation),
                variants.join(", ")
            );
        }
    }
    page
}

fn not_run(marks: &Marks) -> String {
    let mut reasons = IndexMap::<String, IndexMap<&str, Vec<&str>>>::new();
    for ([operation, variant], mark) in marks {
        if let Some(reason) = mark.why_not_run() {
            let operations = reasons.entry(reason).or_default();
            operations.entry(operation).or_default().push(variant);
        }
    }
    reasons.sort_keys();
    let count = |is: fn(&Mark) -> bool| marks.values().filter(|it| is(it)).count();
    let (all, left) = (marks.len(), count(|it| it.why_not_run().is_some()));
    let (ran, routed) = (all - left, count(|it| *it == Mark::Routed));
    let mut text = format!(
        "{NOT_RUN}\nOf the {all} variants, {ran} gave the right results, {routed} of them with †. These {left} were only assembled.\n\n| Because | Variants |\n|---|---|\n"
    );
    for (reason, operations) in reasons {
        let each = operations
            .iter()
            .map(|(name, variants)| format!("`{name}` {}", variants.join(", ")));
        text += &format!("| {reason} | {} |\n", Vec::from_iter(each).join("; "));
    }
    text
}

#[track_caller]
fn assert_same(page: &str, wanted: &str) {
    let lines = page
        .lines()
        .chain(["the end"])
        .zip(wanted.lines().chain(["the end"]));
    for (has, wanted) in lines {
        assert_eq!(
            has, wanted,
            "{PAGE} is out of date: see {REWRITE} in docs/evidence.md"
        );
    }
}

/// Holds the page to a run, or rewrites it.
pub fn check(marks: &Marks) {
    let wanted = tables(marks) + &not_run(marks);
    if std::env::var_os(REWRITE).is_some() {
        std::fs::write(repo(PAGE), &wanted).unwrap();
    }
    assert_same(&std::fs::read_to_string(repo(PAGE)).unwrap(), &wanted);
}

#[test]
fn the_list_agrees_with_the_catalogue() {
    let unmarked = |text: &str| text.replace("**", "").replace('†', "");
    let page = std::fs::read_to_string(repo(PAGE)).unwrap();
    let (listed, _) = page.split_once(NOT_RUN).unwrap();
    assert_same(&unmarked(listed), &unmarked(&tables(&Marks::new())));
}
