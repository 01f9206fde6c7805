//! What every format shows of a matrix: its columns, subjects, answers and notes.

use crate::matrix::{Cell, Matrix, Row, RowStatus, Status};
use crate::query::ids_in;
use crate::target::Family;
use crate::text::{MAX_LISTED, counted, some_of};
use indexmap::{IndexMap, IndexSet};
use std::collections::{BTreeMap, BTreeSet};
use std::hash::Hash;

/// What a report says at one config and probe. Only `No` is a rejection.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Reading {
    Yes,
    Misleading,
    No,
    Error,
    UnknownTarget,
    Missing,
}

impl Reading {
    pub(crate) fn at(row: &Row, id: &str) -> Self {
        match (row.results.get(id), row.status) {
            (Some(cell), _) => Self::of(cell),
            (None, RowStatus::Ok) => Self::Missing,
            (None, RowStatus::UnknownTarget) => Self::UnknownTarget,
            (None, RowStatus::Error) => Self::Error,
        }
    }

    pub(crate) fn of(cell: &Cell) -> Self {
        match cell.status {
            Status::Misleading => Self::Misleading,
            Status::Supported => Self::Yes,
            Status::Unsupported => Self::No,
            Status::Error => Self::Error,
        }
    }

    pub(crate) fn meaning(self) -> &'static str {
        match self {
            Self::Yes => "supported",
            Self::Misleading => "accepted, but the chip lacks it or does something else",
            Self::No => "unsupported",
            Self::Error => "the tool failed",
            Self::UnknownTarget => "target unknown to the toolchain",
            Self::Missing => "not probed",
        }
    }
}

/// A config as a report shows it.
pub(crate) struct Column<'a> {
    pub row: &'a Row,
    /// What tells it from other columns of its target: flags, then the toolchain.
    pub qualifiers: Vec<&'a str>,
}

impl<'a> Column<'a> {
    pub(crate) fn label(&self) -> String {
        match self.qualifiers.last() {
            Some(&tool) if tool == self.row.toolchain => format!("{} ({tool})", self.row.name),
            _ => self.row.name.clone(),
        }
    }

    /// Its target, then its qualifiers.
    pub(crate) fn words(&self) -> Vec<&'a str> {
        [&[self.row.target.as_str()], &self.qualifiers[..]].concat()
    }

    /// The row's tool, then any other that gave one of its cells.
    pub(crate) fn toolchains(&self) -> Vec<&'a str> {
        let cells = self.row.results.values();
        let others = BTreeSet::from_iter(cells.filter_map(|cell| cell.toolchain.as_deref()));
        let own = self.row.toolchain.as_str();
        let others = others.into_iter().filter(|&tool| tool != own);
        std::iter::once(own)
            .chain(others)
            .filter(|tool| !tool.is_empty())
            .collect()
    }

    /// The limit or else the variant, and the lowest PTX version, where the cell has them.
    pub(crate) fn particular(&self, id: &str) -> Option<String> {
        let cell = self
            .row
            .results
            .get(id)
            .filter(|cell| cell.status == Status::Supported)?;
        let chosen = match (cell.value, &cell.variant) {
            (Some(value), _) => Some(value.to_string()),
            (None, variant) => variant.as_deref().map(str::to_owned),
        };
        match (chosen, &cell.lowest_ptx) {
            (Some(chosen), Some(version)) => Some(format!("{chosen} from PTX {version}")),
            (None, Some(version)) => Some(format!("from PTX {version}")),
            (chosen, None) => chosen,
        }
    }

    pub(crate) fn is_emulated(&self, id: &str) -> bool {
        self.row.results.get(id).is_some_and(|it| it.is_emulated())
    }

    /// What a cell shows, with a mark if it is emulated.
    pub(crate) fn marked(&self, id: &str, text: String) -> String {
        match self.is_emulated(id) {
            true => text + " (emulated)",
            false => text,
        }
    }

    pub(crate) fn tally(&self, ids: &[&str]) -> Tally {
        let count = |wanted: &[Reading]| {
            ids.iter()
                .filter(|id| wanted.contains(&Reading::at(self.row, id)))
                .count()
        };
        Tally {
            supported: count(&[Reading::Yes]),
            answered: count(&[Reading::Yes, Reading::Misleading, Reading::No]),
            errors: count(&[Reading::Error]),
            has_emulated: ids.iter().any(|id| self.is_emulated(id)),
            unknown: self.row.status == RowStatus::UnknownTarget,
        }
    }
}

/// What the mark on a tally means.
pub(crate) const SOME_EMULATED: &str = "~ some of the supported are emulated";
/// What the mark on a cell means.
pub(crate) const EMULATED: &str = "supported, but built from other instructions";

pub(crate) fn has_emulated(matrix: &Matrix) -> bool {
    let mut cells = matrix.configs.iter().flat_map(|row| row.results.values());
    cells.any(|cell| cell.is_emulated())
}

/// The answers of one config to the probes of a subject.
pub(crate) struct Tally {
    pub supported: usize,
    pub answered: usize,
    pub errors: usize,
    pub has_emulated: bool,
    unknown: bool,
}

impl Tally {
    /// What to show in place of the counts, if there is no verdict to count.
    pub(crate) fn instead(&self) -> Option<Reading> {
        match self {
            Self { answered: 1.., .. } => None,
            Self { errors: 1.., .. } => Some(Reading::Error),
            Self { unknown: true, .. } => Some(Reading::UnknownTarget),
            _ => Some(Reading::Missing),
        }
    }
}

impl std::fmt::Display for Tally {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let alarm = if self.errors > 0 { "!" } else { "" };
        let mark = if self.has_emulated { "~" } else { "" };
        write!(f, "{mark}{}/{}{alarm}", self.supported, self.answered)
    }
}

/// One family's configs, with the probes that any of them has a cell for.
pub(crate) struct Section<'a> {
    pub family: Family,
    pub columns: Vec<Column<'a>>,
    pub subjects: BTreeMap<&'a str, Vec<&'a str>>,
}

impl<'a> Section<'a> {
    pub(crate) fn all(matrix: &'a Matrix) -> Vec<Self> {
        let sections = Family::ALL
            .into_iter()
            .map(|family| Self::new(matrix, family));
        sections
            .filter(|section| !section.columns.is_empty())
            .collect()
    }

    fn new(matrix: &'a Matrix, family: Family) -> Self {
        let rows = matrix.configs.iter().filter(|row| row.family == family);
        let by_name = grouped(rows.map(|row| (&row.name, row)));
        let rows: Vec<&Row> = by_name.into_values().flatten().collect();
        let has_one_tool = rows.iter().all(|row| row.toolchain == rows[0].toolchain);
        let columns = rows.iter().map(|&row| {
            let flags = row.name.split(':').skip(1);
            let tool = (!has_one_tool).then_some(row.toolchain.as_str());
            Column {
                row,
                qualifiers: flags.chain(tool).collect(),
            }
        });
        let by_subject = ids_in(rows.clone()).into_iter().map(|id| (subject(id), id));
        Self {
            family,
            columns: columns.collect(),
            subjects: grouped(by_subject).into_iter().collect(),
        }
    }

    pub(crate) fn ids(&self) -> impl Iterator<Item = &'a str> {
        self.subjects.values().flatten().copied()
    }
}

pub(crate) fn title(family: Family) -> &'static str {
    match family {
        Family::Amdgpu => "AMD",
        Family::Nvidia => "NVIDIA",
        Family::Spirv => "SPIR-V",
    }
}

/// The values of each key. Both keep their order.
pub(crate) fn grouped<K: Hash + Eq, V>(pairs: impl Iterator<Item = (K, V)>) -> IndexMap<K, Vec<V>> {
    let mut groups = IndexMap::<K, Vec<V>>::new();
    for (key, value) in pairs {
        groups.entry(key).or_default().push(value);
    }
    groups
}

pub(crate) fn reason(diagnostic: Option<&str>) -> &str {
    diagnostic.unwrap_or("no reason was recorded")
}

/// A mnemonic has no dots, so its subject is its prefix, such as `ds`.
pub(crate) fn subject(id: &str) -> &str {
    match id.split_once('_') {
        Some((prefix, _)) if !id.contains('.') => prefix,
        _ => Matrix::subject(id),
    }
}

/// Each tool's name, with the arguments that the user added.
pub(crate) fn toolchains(matrix: &Matrix) -> String {
    let rows = matrix.configs.iter().map(|row| &row.toolchain);
    let mut names = BTreeSet::from_iter(matrix.toolchains.keys().chain(rows));
    names.retain(|name| !name.is_empty());
    if names.is_empty() {
        return "none recorded".into();
    }
    let describe = |name: &String| match matrix.toolchains.get(name) {
        Some(tool) if !tool.args.is_empty() => format!("{name} (with {})", tool.args.join(" ")),
        _ => name.clone(),
    };
    Vec::from_iter(names.into_iter().map(describe)).join(", ")
}

/// The matrix's notes, then why any config or cell is neither yes nor no. Each cause is given once.
pub(crate) fn notes(matrix: &Matrix) -> Vec<String> {
    let mut unknown: IndexMap<&str, Vec<&str>> = IndexMap::new();
    let mut unasked: IndexMap<&str, Vec<&str>> = IndexMap::new();
    let mut errors: IndexMap<&str, Vec<String>> = IndexMap::new();
    let mut misleading: IndexMap<String, IndexSet<&str>> = IndexMap::new();
    for row in &matrix.configs {
        let mut failed = |why, place| errors.entry(reason(why)).or_default().push(place);
        match row.status {
            RowStatus::Ok => {}
            RowStatus::UnknownTarget => unknown.entry(&row.toolchain).or_default().push(&row.name),
            RowStatus::Error => failed(row.diagnostic.as_deref(), row.name.clone()),
        }
        for note in row.notes.iter().filter(|note| !matrix.notes.contains(note)) {
            unasked.entry(note).or_default().push(&row.name);
        }
        for (id, cell) in &row.results {
            if cell.status == Status::Misleading {
                let names = misleading.entry(cell.reason_and_advice()).or_default();
                names.insert(&row.name);
            } else if cell.status == Status::Error {
                failed(cell.diagnostic.as_deref(), format!("{id} on {}", row.name));
            }
        }
    }
    let mut notes = matrix.notes.clone();
    for (tool, names) in unknown {
        let tool = if tool.is_empty() {
            "the toolchain"
        } else {
            tool
        };
        notes.push(format!("{tool} does not know {}", names.join(", ")));
    }
    for (note, names) in unasked {
        notes.push(format!("{}: {note}", some_of(&names)));
    }
    for (why, names) in misleading {
        let names = some_of(&Vec::from_iter(names));
        notes.push(format!("misleading on {names}: {why}"));
    }
    for (cause, places) in errors.iter().take(MAX_LISTED) {
        notes.push(format!("error for {}: {cause}", some_of(places)));
    }
    if errors.len() > MAX_LISTED {
        notes.push(format!(
            "the JSON report has {} of error",
            counted(errors.len() - MAX_LISTED, "more kind")
        ));
    }
    notes
}

pub(crate) fn doc<'a>(matrix: &'a Matrix, id: &str) -> &'a str {
    matrix.probes.get(id).map_or("", |probe| &probe.doc)
}
