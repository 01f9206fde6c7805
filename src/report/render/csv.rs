//! The matrix as CSV: probes down, configs across, then the toolchains and notes.

use super::layout;
use super::layout::{Column, Reading, Section};
use crate::matrix::Matrix;
use crate::query::ids_in;
use crate::text::escape::csv_record;

pub(super) fn render(matrix: &Matrix) -> String {
    let sections = Section::all(matrix);
    let record = |first: &str, second: &str, field: &dyn Fn(&Section, &Column) -> String| {
        let mut fields = vec![first.to_owned(), second.to_owned()];
        for section in &sections {
            fields.extend(section.columns.iter().map(|column| field(section, column)));
        }
        csv_record(fields)
    };
    let mut out = record("probe", "description", &|_, column| column.label());
    for id in ids_in(&matrix.configs) {
        out += &record(
            id,
            layout::doc(matrix, id),
            &|section, column| match section.subjects.get(layout::subject(id)) {
                Some(asked) if asked.binary_search(&id).is_ok() => {
                    column.marked(id, field(column, id))
                }
                _ => String::new(),
            },
        );
    }
    out += &record("# toolchains", &layout::toolchains(matrix), &|_, column| {
        column.toolchains().join(" ")
    });
    for note in layout::notes(matrix) {
        out += &record("# note", &note, &|_, _| String::new());
    }
    out
}

fn field(column: &Column, id: &str) -> String {
    match Reading::at(column.row, id) {
        Reading::Yes => match column.particular(id) {
            Some(limit) if column.row.results[id].value.is_some() => limit,
            Some(variant) => format!("yes: {variant}"),
            None => "yes".into(),
        },
        Reading::Misleading => "misleading".into(),
        Reading::No => "no".into(),
        Reading::Error => "error".into(),
        Reading::UnknownTarget => "unknown_target".into(),
        Reading::Missing => String::new(),
    }
}
