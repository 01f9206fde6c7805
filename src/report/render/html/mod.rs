//! The matrix as one page that needs no network: the data as JSON, and the script that draws it.

mod question;

use super::layout::{Column, Reading, Section};
use super::{kernel, layout};
use crate::matrix::{Cell, Matrix, Row};
use crate::query::ids_in;
use crate::target::{Family, Targets};
use indexmap::IndexSet;
use question::{Origin, Texts};
use serde_json::{Value, json};
use std::collections::BTreeSet;
use std::sync::Arc;

const PAGE: &str = include_str!("page.html");
const STYLE: &str = include_str!("page.css");
const SCRIPT: &str = concat!(
    include_str!("data.js"),
    include_str!("targets.js"),
    include_str!("model.js"),
    include_str!("panel.js"),
    include_str!("grid.js"),
    include_str!("advice.js"),
    include_str!("view.js"),
    include_str!("main.js"),
);

/// The page's list of cells starts with these, for the places that have none.
const ABSENT: [(Reading, &str); 3] = [
    (Reading::Missing, "missing"),
    (Reading::UnknownTarget, "unknown"),
    (Reading::Error, "error"),
];

/// One change of a diff.
pub(crate) struct Mark<'a> {
    pub probe: Arc<str>,
    /// The rows before and after, as their own matrices hold them.
    pub rows: [&'a Row; 2],
    pub text: String,
    /// Its line above the table, if it has one.
    pub listed: Option<String>,
}

/// The rows of `matrix` are those of its `sources`, in order: itself, or the two sides of a diff.
pub(crate) fn render(matrix: &Matrix, sources: &[&Matrix], marks: &[Mark]) -> String {
    let sections = Section::all(matrix);
    let columns = Vec::from_iter(sections.iter().flat_map(|section| &section.columns));
    let origins = Origin::of_each(&columns, matrix, sources);
    let mut texts = Texts::default();
    let (probes, cells) = probes_and_cells(matrix, &origins, marks, &mut texts);
    let data = json!({
        "toolchains": layout::toolchains(matrix),
        "notes": layout::notes(matrix),
        "isDiff": sources.len() > 1,
        "changes": Vec::from_iter(marks.iter().filter_map(|mark| mark.listed.as_ref())),
        "targets": targets(),
        "columns": Vec::from_iter(columns.iter().zip(&origins).map(|(it, origin)| column(it, origin))),
        "probes": probes,
        "cells": cells,
        "texts": Vec::from_iter(texts.0),
    });
    // Without `<`, no text can end the script element. The data goes in last, so that it is never searched.
    let data = data.to_string().replace('<', "\\u003c");
    PAGE.replace("/*STYLE*/", STYLE)
        .replace("/*SCRIPT*/", SCRIPT)
        .replace("/*DATA*/", &data)
}

/// Every listed target, so that the page can also say which chip it lacks.
fn targets() -> Value {
    let targets = Targets::builtin();
    let described = targets.iter().map(|target| {
        let groups = targets.groups().iter();
        let groups = groups.filter(|(_, members)| members.contains(&target.name));
        let others = groups.map(|(name, _)| name).chain(&target.formerly);
        let described = json!({
            "aliases": target.aliases,
            "generation": target.generation,
            "isa": target.isa,
            "others": Vec::from_iter(others),
        });
        (target.name.clone(), described)
    });
    Value::Object(described.collect())
}

fn column(column: &Column, origin: &Origin) -> Value {
    let row = column.row;
    json!({
        "family": layout::title(row.family),
        "target": row.target,
        "name": row.name,
        "flags": row.flags,
        "label": column.label(),
        "qualifiers": column.qualifiers,
        "toolchain": row.toolchain,
        "tools": column.toolchains(),
        "status": row.status,
        "diagnostic": row.diagnostic,
        "notes": row.notes,
        "options": origin.options(),
    })
}

/// Each distinct cell is given once, and a probe has its place in that list for each column.
fn probes_and_cells(
    matrix: &Matrix,
    origins: &[Origin],
    marks: &[Mark],
    texts: &mut Texts,
) -> (Vec<Value>, Vec<Value>) {
    // Each family's own language comes before the others, such as HIP.
    let is_secondary = |id: &str| {
        let is_main = |lang| Family::ALL.iter().any(|family| family.main_lang() == lang);
        (matrix.probes.get(id)).is_some_and(|probe| !is_main(probe.lang))
    };
    let ids = ids_in(&matrix.configs).into_iter();
    let ids = BTreeSet::from_iter(ids.map(|id| (is_secondary(id), layout::subject(id), id)));
    let marks = layout::grouped(marks.iter().map(|mark| (&*mark.probe, mark)));
    let column_of = |row: &Row| origins.iter().position(|it| std::ptr::eq(it.row, row));

    let mut cells: IndexSet<&Cell> = IndexSet::new();
    let mut probes = Vec::new();
    for (_, subject, id) in ids {
        // The columns of other families are left off both ends.
        let is_there = |origin: &Origin| Reading::at(origin.row, id) != Reading::Missing;
        let from = origins.iter().position(is_there).unwrap_or(0);
        let own = &origins[from..=origins.iter().rposition(is_there).unwrap_or(0)];
        let indexes = own.iter().map(|origin| match origin.row.results.get(id) {
            Some(cell) => Some(ABSENT.len() + cells.insert_full(cell).0),
            None => (ABSENT.iter()).position(|(answer, _)| *answer == Reading::at(origin.row, id)),
        });
        let (questions, asked) = question::all(id, own, texts);
        let changes = marks.get(id).into_iter().flatten();
        let changes = changes.map(|mark| json!([mark.rows.map(column_of), texts.add(&mark.text)]));
        let changes = Vec::from_iter(changes);
        probes.push(without_nulls(json!({
            "id": id,
            "subject": subject,
            "doc": layout::doc(matrix, id),
            "link": matrix.probes.get(id).and_then(|info| info.link.as_ref()),
            "from": from,
            "cells": Vec::from_iter(indexes),
            "asked": (questions.len() > 1).then_some(asked),
            "questions": questions,
            "changes": (!changes.is_empty()).then_some(changes),
        })));
    }
    let absent = (ABSENT.iter()).map(|(_, status)| json!({ "status": status, "absent": true }));
    let cells = cells.iter().map(|cell| describe(cell, texts));
    (probes, absent.chain(cells).collect())
}

fn without_nulls(mut object: Value) -> Value {
    if let Some(fields) = object.as_object_mut() {
        fields.retain(|_, value| !value.is_null());
    }
    object
}

/// A cell, with its kernels and its machine instructions as texts.
fn describe(cell: &Cell, texts: &mut Texts) -> Value {
    let mut value = json!(cell);
    if let Some(kernels) = &cell.kernels {
        let text = |it| format!("{}\n  {}", kernel::kernel_name(it), kernel::summary(it));
        value["kernels"] = kernels.iter().map(text).collect();
    }
    if !cell.instructions.is_empty() {
        value["instructions"] = texts.add(&cell.counted_instructions().join("\n")).into();
    }
    value
}
