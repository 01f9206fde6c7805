//! The matrix as one page that needs no network: the data as JSON, and the script that draws it.

use super::layout::{Reading, Section};
use super::{kernel, layout};
use crate::matrix::{Cell, Matrix};
use crate::query::ids_in;
use crate::target::Family;
use indexmap::IndexSet;
use serde_json::{Value, json};
use std::collections::BTreeSet;

const PAGE: &str = include_str!("page.html");
const STYLE: &str = include_str!("page.css");
const SCRIPT: &str = concat!(
    include_str!("model.js"),
    include_str!("panel.js"),
    include_str!("grid.js"),
    include_str!("main.js"),
);

/// The page's list of cells starts with these, for the places that have none.
const ABSENT: [(Reading, &str); 3] = [
    (Reading::Missing, "missing"),
    (Reading::UnknownTarget, "unknown"),
    (Reading::Error, "error"),
];

/// `changes` are those of a diff that no mark in the table shows.
pub(crate) fn render(matrix: &Matrix, changes: &[String]) -> String {
    let mut data = data(matrix);
    data["changes"] = json!(changes);
    // Without `<`, no text can end the script element. The data goes in last, so that it is never searched.
    let data = data.to_string().replace('<', "\\u003c");
    PAGE.replace("/*STYLE*/", STYLE)
        .replace("/*SCRIPT*/", SCRIPT)
        .replace("/*DATA*/", &data)
}

fn data(matrix: &Matrix) -> Value {
    let sections = Section::all(matrix);
    let columns = || sections.iter().flat_map(|section| &section.columns);
    // Each family's own language comes before the others, such as HIP.
    let is_secondary = |id: &str| {
        let is_main = |lang| Family::ALL.iter().any(|family| family.main_lang() == lang);
        matrix
            .probes
            .get(id)
            .is_some_and(|probe| !is_main(probe.lang))
    };
    let ids = ids_in(&matrix.configs).into_iter();
    let ids = BTreeSet::from_iter(ids.map(|id| (is_secondary(id), layout::subject(id), id)));

    let mut cells: IndexSet<&Cell> = IndexSet::new();
    let mut probes = Vec::new();
    for (_, subject, id) in ids {
        let indexes = columns().map(|column| match column.row.results.get(id) {
            Some(cell) => Some(ABSENT.len() + cells.insert_full(cell).0),
            None => ABSENT
                .iter()
                .position(|(answer, _)| *answer == Reading::at(column.row, id)),
        });
        let info = matrix.probes.get(id);
        probes.push(json!({
            "id": id,
            "subject": subject,
            "doc": layout::doc(matrix, id),
            "link": info.and_then(|info| info.link.as_ref()),
            "snippets": info.map_or(&[][..], |info| &info.snippets),
            "cells": indexes.collect::<Vec<_>>(),
        }));
    }
    let absent = ABSENT
        .iter()
        .map(|(_, status)| json!({ "status": status, "absent": true }));
    let described = columns().map(|column| {
        json!({
            "family": layout::title(column.row.family),
            "target": column.row.target,
            "name": column.row.name,
            "label": column.label(),
            "qualifiers": column.qualifiers,
            "toolchain": column.row.toolchain,
            "diagnostic": column.row.diagnostic,
            "notes": column.row.notes,
        })
    });
    json!({
        "toolchains": layout::toolchains(matrix),
        "notes": layout::notes(matrix),
        "columns": described.collect::<Vec<_>>(),
        "probes": probes,
        "cells": absent.chain(cells.iter().map(|cell| describe(cell))).collect::<Vec<_>>(),
    })
}

/// A cell, with each of its kernels as a text.
fn describe(cell: &Cell) -> Value {
    let mut value = json!(cell);
    if let Some(kernels) = &cell.kernels {
        let text = |it| format!("{}\n  {}", kernel::kernel_name(it), kernel::summary(it));
        value["kernels"] = kernels.iter().map(text).collect();
    }
    value
}
