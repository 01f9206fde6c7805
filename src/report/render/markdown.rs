//! The matrix as Markdown: for each family a summary, then a table for each subject.

use super::layout::{Column, Reading, Section};
use super::{RenderOptions, layout};
use crate::matrix::Matrix;
use crate::text::escape::{markdown as text, markdown_code as code, markdown_list, markdown_table};

const MARKS: [(Reading, &str); 6] = [
    (Reading::Yes, "✓"),
    (Reading::No, "–"),
    (Reading::Misleading, "**misleading**"),
    (Reading::Error, "**error**"),
    (Reading::UnknownTarget, "?"),
    (Reading::Missing, "n/a"),
];

fn mark(answer: Reading) -> String {
    MARKS
        .iter()
        .filter(|(marked, _)| *marked == answer)
        .map(|(_, mark)| *mark)
        .collect()
}

pub(super) fn render(matrix: &Matrix, options: &RenderOptions) -> String {
    let mut key = MARKS
        .map(|(answer, mark)| format!("{mark} {}", answer.meaning()))
        .join("; ");
    if layout::has_emulated(matrix) {
        key += &format!("; (emulated) {}", layout::EMULATED);
        if !options.detail {
            key += &format!("; {}", layout::SOME_EMULATED);
        }
    }
    let mut blocks = vec![
        "# GPU capabilities\n".to_owned(),
        format!("Toolchains: {}\n", text(&layout::toolchains(matrix))),
        format!(
            "Key: {key}. A number is a limit, a name is the chosen variant, and 12/14 is supported/probed.\n"
        ),
        markdown_list(&layout::notes(matrix)),
    ];
    for section in Section::all(matrix) {
        let columns = &section.columns;
        let header = |corner: &str| -> Vec<String> {
            std::iter::once(corner.to_owned())
                .chain(columns.iter().map(|column| text(&column.words().join(" "))))
                .collect()
        };
        let line = |name: &str, cell: &dyn Fn(&Column) -> String| -> Vec<String> {
            std::iter::once(code(name))
                .chain(columns.iter().map(cell))
                .collect()
        };
        blocks.push(format!("## {}\n", layout::title(section.family)));
        if !options.detail && !section.subjects.is_empty() {
            let summaries = section.subjects.iter().map(|(subject, ids)| {
                line(subject, &|column| {
                    let tally = column.tally(ids);
                    tally.instead().map_or_else(|| tally.to_string(), mark)
                })
            });
            blocks.push(markdown_table(&header("Subject"), ":-:", summaries));
        }
        for (subject, ids) in &section.subjects {
            let lines = ids.iter().map(|id| {
                line(id, &|column| {
                    let found = column.particular(id).map(|found| text(&found));
                    column.marked(
                        id,
                        found.unwrap_or_else(|| mark(Reading::at(column.row, id))),
                    )
                })
            });
            blocks.push(format!("### {}\n", code(subject)));
            blocks.push(markdown_table(&header("Probe"), ":-:", lines));
        }
    }
    blocks.retain(|block| !block.is_empty());
    blocks.join("\n")
}
