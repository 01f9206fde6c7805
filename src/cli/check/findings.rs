//! What `check` found, for a person to read.

use super::layout;
use asmcaps::matrix::Status;
use asmcaps::plumbing::printable;
use asmcaps::report::{causes, kernel_name};
use asmcaps::{Catalogue, Config, Matrix, Probe, Prober, Row};
use indexmap::IndexSet;
use std::sync::Arc;

pub struct Findings<'a> {
    matrix: &'a Matrix,
    color: bool,
    /// What to look for hints with, if they are wanted.
    search: Option<(&'a Prober, &'a [Config])>,
}

impl<'a> Findings<'a> {
    pub fn new(
        matrix: &'a Matrix,
        color: bool,
        search: Option<(&'a Prober, &'a [Config])>,
    ) -> Self {
        Self {
            matrix,
            color,
            search,
        }
    }

    /// Each cause of errors, and then a summary.
    pub fn describe(&self, input: &Arc<Probe>) -> String {
        let (rows, operations) = (&self.matrix.configs, Catalogue::builtin());
        let labels = labels(rows);
        let search = (self.search).map(|(prober, configs)| (prober, configs, &operations));
        let causes = causes(input, self.matrix, search);
        let mut text = layout::report(input.id(), &causes, &labels, self.color);

        let judged = rows.iter().zip(&labels).filter_map(|(row, label)| {
            let cell = row.results.get(input.id())?;
            let tool = cell.toolchain.as_deref().unwrap_or(&row.toolchain);
            (cell.status != Status::Error).then_some((cell.status, tool, label.as_str()))
        });
        let tools = IndexSet::<&str>::from_iter(judged.clone().map(|(_, tool, _)| tool));
        let tools = Vec::from_iter(tools).join(", ");
        for (status, verdict) in [
            (Status::Supported, format!("accepted by {tools}")),
            (
                Status::Misleading,
                format!("assembled by {tools}, but misleading,"),
            ),
            (Status::Unsupported, format!("rejected by {tools}")),
        ] {
            let those = judged.clone().filter(|(own, ..)| *own == status);
            let targets = Vec::from_iter(those.map(|(.., label)| label)).join(", ");
            if !targets.is_empty() {
                text += &printable(&format!("{}: {verdict} on {targets}\n", input.id()));
            }
        }
        text
    }

    /// A table of its kernels for each target that accepts it.
    pub fn kernels(&self, input: &Probe) -> String {
        let rows = &self.matrix.configs;
        let table = |(row, label): (&Row, String)| {
            let cell = row.results.get(input.id())?;
            let table = match cell.kernels.as_deref() {
                None if cell.status != Status::Supported => return None,
                None => "  no resources were recorded\n".into(),
                Some([]) => "  no kernels\n".into(),
                Some(all) => crate::kernels::table(
                    all.iter().map(|it| (Some(it), kernel_name(it))).collect(),
                ),
            };
            Some(printable(&format!("\n{} on {label}\n", input.id())) + &table)
        };
        rows.iter().zip(labels(rows)).filter_map(table).collect()
    }
}

/// Each row's name, with its toolchain if several are compared.
fn labels(rows: &[Row]) -> Vec<String> {
    let compares = rows.windows(2).any(|rows| rows[0].name == rows[1].name);
    let label = |row: &Row| match compares {
        true => format!("{} ({})", row.name, row.toolchain),
        false => row.name.clone(),
    };
    rows.iter().map(label).collect()
}
