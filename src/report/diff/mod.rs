//! What differs between two matrices.

mod change;
mod guard;
mod kernels;
mod pairing;
mod report;
mod sides;

pub use change::{Change, ChangeKind};
pub use guard::FailOn;
pub use kernels::KernelPair;
pub use sides::{Comparison, Side};

use super::render::layout::{Reading, grouped, reason};
use crate::matrix::{Cell, Matrix, Row, RowStatus};
use crate::query::ids_in;
use pairing::Pair;
use serde::Serialize;
use std::collections::BTreeSet;

/// The differences between two matrices. Only cells with a verdict on both sides are compared.
///
/// ```
/// use asmcaps::{ChangeKind, Diff, FailOn, Matrix};
///
/// let matrix = |status: &str| Matrix::from_json(&format!(r#"{{ "format": 1, "configs": [
///     {{ "target": "gfx942", "status": "ok", "results": {{ "dpp.row_bcast": {{ "status": "{status}" }} }} }}
/// ] }}"#));
/// let (before, after) = (matrix("supported")?, matrix("unsupported")?);
/// let diff = Diff::new(&before, &after);
/// assert_eq!(diff.changes()[0].kind, ChangeKind::Lost);
/// assert!(!diff.passes(&FailOn::Loss)?);
/// # Ok::<(), asmcaps::Error>(())
/// ```
#[derive(Debug)]
pub struct Diff<'a> {
    before: &'a Matrix,
    after: &'a Matrix,
    pairs: Vec<Pair<'a>>,
    /// How many cells have a verdict on both sides.
    compared: usize,
    /// The probes that have such a cell.
    compared_probes: BTreeSet<&'a str>,
    /// Those among them whose source is not the same on both sides.
    edited: BTreeSet<&'a str>,
    changes: Vec<Change<'a>>,
    gaps: Vec<Gap<'a>>,
}

/// Cells of one config that could not be compared, for one reason.
#[derive(Debug, Serialize)]
struct Gap<'a> {
    config: String,
    reason: String,
    /// Empty when the reason holds for the whole config.
    probes: Vec<&'a str>,
    #[serde(skip)]
    is_error: bool,
    /// The probes that were supported before, and so may have been lost.
    #[serde(skip)]
    at_risk: Vec<&'a str>,
}

impl<'a> Diff<'a> {
    /// Compares each config with the same config on the other side. Where each side has just one
    /// config, those two are compared whatever their targets.
    pub fn new(before: &'a Matrix, after: &'a Matrix) -> Self {
        let mut diff = Self {
            before,
            after,
            pairs: Vec::new(),
            compared: 0,
            compared_probes: BTreeSet::new(),
            edited: BTreeSet::new(),
            changes: Vec::new(),
            gaps: Vec::new(),
        };
        for pair in pairing::pair(&before.configs, &after.configs) {
            match (pair.before, pair.after) {
                (Some(old), Some(new))
                    if [old, new].iter().all(|row| row.status == RowStatus::Ok) =>
                {
                    diff.compare(&pair.name, old, new);
                }
                _ => diff.gaps.push(Gap::of_config(&pair)),
            }
            diff.pairs.push(pair);
        }
        diff.changes
            .sort_by_key(|change| (change.kind, change.probe));
        diff
    }

    /// The differences, by kind and then by probe.
    pub fn changes(&self) -> &[Change<'a>] {
        &self.changes
    }

    /// Each cell of a checked file that was accepted afterwards, in a config that both sides could
    /// probe: the config, the file, its cell before if it has one, and its cell after.
    fn accepted_files(&self) -> impl Iterator<Item = (&str, &str, Option<&Cell>, &Cell)> {
        let rows = (self.pairs.iter()).filter_map(|it| Some((&*it.name, it.before?, it.after?)));
        let rows = rows.filter(|(_, old, _)| old.status == RowStatus::Ok);
        rows.flat_map(move |(config, old, new)| {
            let files = supported(new).filter(move |id| is_file(self.after, id));
            files.map(move |id| {
                (
                    config,
                    id,
                    old.results.get(id).map(|it| &**it),
                    &*new.results[id],
                )
            })
        })
    }

    fn compare(&mut self, config: &str, old: &'a Row, new: &'a Row) {
        let mut open = Vec::new();
        for id in ids_in([old, new]) {
            let hashes =
                [self.before, self.after].map(|side| side.probes.get(id).map(|probe| &probe.hash));
            let is_same_probe = match hashes.map(|hash| hash.filter(|hash| !hash.is_empty())) {
                [Some(old), Some(new)] => Some(old == new),
                _ => None,
            };
            let answers = [old, new].map(|row| Reading::at(row, id));
            let has_kernels = |row: &Row| row.results[id].kernels.is_some();
            let reason = match answers {
                [_, Reading::Error] => failure("after", new.results[id].diagnostic.as_deref()),
                [Reading::Error, _] => failure("before", old.results[id].diagnostic.as_deref()),
                [Reading::Missing, _] => "not probed before".into(),
                [_, Reading::Missing] => "not probed after".into(),
                // An edit to one's own file is just what its kernels are watched for.
                _ if is_same_probe == Some(false) && !has_kernels(old) && !has_kernels(new) => {
                    "the probe itself has changed".into()
                }
                _ => {
                    self.compared += 1;
                    self.compared_probes.insert(id);
                    self.edited
                        .extend((is_same_probe == Some(false)).then_some(id));
                    let is_same_source = is_same_probe == Some(true) && old.name == new.name;
                    let (before, after) = (&old.results[id], &new.results[id]);
                    let changes = Change::between(config, id, before, after, is_same_source);
                    self.changes.extend(changes);
                    continue;
                }
            };
            open.push(((reason, answers.contains(&Reading::Error)), id));
        }
        // A probe that was rewritten and still works is not at risk.
        let is_at_risk =
            |id: &&str| [old, new].map(|row| Reading::at(row, id) == Reading::Yes) == [true, false];
        for ((reason, is_error), probes) in grouped(open.into_iter()) {
            self.gaps.push(Gap {
                config: config.into(),
                reason,
                is_error,
                at_risk: probes.iter().copied().filter(is_at_risk).collect(),
                probes,
            });
        }
    }
}

impl<'a> Gap<'a> {
    fn of_config(pair: &Pair<'a>) -> Self {
        let sides = [("before", pair.before), ("after", pair.after)];
        let reasons = sides.iter().filter_map(|(side, row)| match row {
            None => Some(format!("not probed {side}")),
            Some(row) => match row.status {
                RowStatus::Ok => None,
                RowStatus::UnknownTarget => Some(format!("target unknown to the toolchain {side}")),
                RowStatus::Error => Some(failure(side, row.diagnostic.as_deref())),
            },
        });
        let mut rows = pair.before.iter().chain(&pair.after);
        Self {
            config: pair.name.clone(),
            reason: Vec::from_iter(reasons).join("; "),
            probes: Vec::new(),
            is_error: rows.any(|row| row.status == RowStatus::Error),
            at_risk: pair.before.into_iter().flat_map(supported).collect(),
        }
    }
}

/// Whether an id is that of a checked file or text, of which a matrix keeps no snippet.
fn is_file(matrix: &Matrix, id: &str) -> bool {
    (matrix.probes.get(id)).is_some_and(|probe| probe.is_checked())
}

fn failure(side: &str, diagnostic: Option<&str>) -> String {
    format!("the tool failed {side}: {}", reason(diagnostic))
}

fn supported(row: &Row) -> impl Iterator<Item = &str> {
    row.results
        .iter()
        .filter(|(_, cell)| Reading::of(cell) == Reading::Yes)
        .map(|(id, _)| &**id)
}
