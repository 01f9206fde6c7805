//! Names that hold where any of their members does: a feature's probes, or a prefix's PTX forms.

use super::Kind;
use super::ptx::grammar;
use crate::matrix::{Cell, Lowering, Matrix, Row, Status};
use crate::target::Family;
use std::sync::Arc;

/// The members of a name, for some families. Most names have none.
pub(crate) fn members(name: &str, families: &[Family]) -> Vec<&'static str> {
    match Kind::of(name) {
        Some(Kind::Feature(feature)) => {
            let ids = families.iter().filter_map(|it| feature.probes.get(it));
            ids.flatten().map(String::as_str).collect()
        }
        Some(Kind::Ptx) if families.contains(&Family::Nvidia) => grammar::forms_under(name),
        _ => Vec::new(),
    }
}

/// Gives each group a cell in the rows whose cells decide it.
pub(crate) fn add_groups(matrix: &mut Matrix, names: &[&str]) {
    for row in &mut matrix.configs {
        for name in names {
            if !row.results.contains_key(*name)
                && let Some(cell) = combined(row, &members(name, &[row.family]))
            {
                row.results.insert((*name).into(), Arc::new(cell));
            }
        }
    }
}

/// The cell of the member that speaks for all: a yes before a doubt, and a doubt before a no.
fn combined(row: &Row, members: &[&str]) -> Option<Cell> {
    let cells = (members.iter()).filter_map(|id| Some((*id, &**row.results.get(*id)?)));
    let rank = |cell: &Cell| match (cell.status, cell.lowering) {
        (Status::Supported, Some(Lowering::Native)) => 0,
        (Status::Supported, None) => 1,
        (Status::Supported, _) => 2,
        (Status::Error, _) => 3,
        (Status::Misleading, _) => 4,
        (Status::Unsupported, _) => 5,
    };
    let (id, cell) = cells.clone().min_by_key(|(_, cell)| rank(cell))?;
    let is_supported = cell.status == Status::Supported;
    let mut cell = Cell {
        answered_by: Some(id.into()),
        diagnostic: (cell.diagnostic.as_ref()).map(|why| format!("{id}: {why}").into()),
        ..cell.clone()
    };
    // A member that has no cell could be the one that is supported, or native.
    if cells.count() < members.len() {
        cell.lowering = cell.lowering.filter(|it| *it == Lowering::Native);
        is_supported.then_some(())?;
    }
    if is_supported && row.family == Family::Amdgpu {
        cell.lowering = Some(Lowering::Native);
    }
    Some(cell)
}
