//! Faults in probe files that only the toolchain's answers can show.

use crate::codegen::fault_in_examples;
use crate::engine::Prober;
use crate::error::{Error, Result};
use crate::matrix::{Cell, Row, Status};
use crate::probe::definition::Difference;
use crate::probe::{Catalogue, Probe, Unasked, duplicates, read_path};
use crate::target::{Config, Flags};
use std::path::Path;
use std::sync::Arc;

/// What [`lint()`] found.
#[derive(Debug)]
#[non_exhaustive]
pub struct Lint {
    /// Each fault, with the place where its probe was written.
    pub findings: Vec<Error>,
    /// How many probes the toolchain was asked about.
    pub checked: usize,
    /// Why some were not.
    pub notes: Vec<String>,
}

/// Finds duplicate ids, probes that no config accepts, and variants that are never chosen, in
/// these files and folders or, if there are none, in the built-in catalogue. With `only`, the
/// toolchain is asked just about the probes that match one of its globs.
pub fn lint(
    prober: &Prober,
    paths: &[impl AsRef<Path>],
    only: &[String],
    configs: &[Config],
) -> Result<Lint> {
    let mut probes = if paths.is_empty() {
        Catalogue::builtin_as_written()
    } else {
        Vec::new()
    };
    for path in paths {
        probes.extend(read_path(path.as_ref())?.into_iter().map(Arc::new));
    }
    let mut findings = duplicates(&probes);
    let everything = Catalogue::from_iter([Catalogue::builtin().probes(), probes.clone()].concat());
    let catalogue = Catalogue::from_iter(probes).narrowed(only)?;

    let mut matrix = prober.probe_until(&catalogue, configs, is_cleared)?;
    // A named target that went unasked might be the one that accepts a probe.
    matrix.configs.iter().try_for_each(Row::ensure_ok)?;
    // What the given flags never reach gets a second chance with each other flag value: first on
    // the newest config that has its cell, which usually settles it, and then on every config.
    let mut doubtful = catalogue.probes();
    for is_first in [true, false] {
        let rows = Vec::from_iter(&matrix.configs);
        doubtful.retain(|probe| !faults(probe, &rows).is_empty());
        let newest = |probe: &Arc<Probe>| {
            let mut rows = matrix.configs.iter();
            Some(&rows.rfind(|row| row.results.contains_key(&probe.id))?.name)
        };
        let newest = Vec::from_iter(doubtful.iter().filter_map(newest));
        let others: Vec<Config> = configs
            .iter()
            .filter(|config| !is_first || newest.contains(&&config.name()))
            .flat_map(Config::neighbours)
            .filter(|config| !configs.contains(config))
            .collect();
        if doubtful
            .iter()
            .any(|probe| own(probe, &others).next().is_some())
        {
            let again = prober.probe(&Catalogue::from_iter(doubtful.clone()), &others)?;
            matrix.configs.extend(again.configs);
        }
    }
    matrix.ensure_no_errors()?;

    let (mut checked, rows) = (0, Vec::from_iter(&matrix.configs));
    for probe in catalogue.probes() {
        checked += usize::from(cells(&probe, &rows).next().is_some());
        let mut found = Vec::from_iter(unknown_fact(&probe, configs));
        found.extend(faults(&probe, &rows));
        found.extend(misdeclared(&probe, configs));
        let meant = probe.definition.alias.iter().map(|alias| &*alias.operation);
        for id in probe.same_as.as_deref().into_iter().chain(meant) {
            found.extend(everything.get(id).err().map(|error| error.to_string()));
        }
        for Difference { targets, why } in &probe.definition.differs {
            if let Err(error) = prober.target_database().select(targets, &Flags::default()) {
                found.push(format!("in the difference \"{why}\": {error}"));
            }
        }
        findings.extend(found.into_iter().map(|why| probe.fault(why)));
    }
    let notes = matrix.configs.iter().flat_map(|row| &row.notes);
    let notes: indexmap::IndexSet<String> = notes.chain(&matrix.notes).cloned().collect();
    if checked == 0 && findings.is_empty() {
        return Err(Error::NoVerdict(format!(
            "no probe could be checked: {}",
            Vec::from_iter(notes).join("; ")
        )));
    }
    let is_complete = checked == catalogue.probes().len();
    Ok(Lint {
        findings,
        checked,
        notes: notes.into_iter().filter(|_| !is_complete).collect(),
    })
}

/// Whether a probe and each of its variants have a witness, so that no other row could add a finding.
fn is_cleared(probe: &Probe, rows: &[&Row]) -> bool {
    cells(probe, rows).next().is_some() && faults(probe, rows).is_empty()
}

fn cells<'a>(probe: &'a Probe, rows: &'a [&Row]) -> impl Iterator<Item = &'a Arc<Cell>> {
    rows.iter().filter_map(|row| row.results.get(&probe.id))
}

fn own<'a>(probe: &'a Probe, configs: &'a [Config]) -> impl Iterator<Item = &'a Config> {
    configs
        .iter()
        .filter(|config| probe.applies_to(config.target().family))
}

/// Names a fact that keeps one of the variants from being asked on any config.
fn unknown_fact(probe: &Probe, configs: &[Config]) -> Option<String> {
    let least = probe.definition.limit.map(|limit| limit.min);
    (0..probe.variants().len()).find_map(|variant| {
        let needs = own(probe, configs).map(|config| match probe.snippet(variant, config, least) {
            Err(Unasked::NeedsFact(fact)) => Some(fact),
            _ => None,
        });
        let fact = needs.collect::<Option<Vec<_>>>()?.pop()?;
        Some(format!("it reads `target.{fact}`, which no target has"))
    })
}

/// Why some variant's own examples pass its declarations on no config.
fn misdeclared(probe: &Probe, configs: &[Config]) -> Option<String> {
    probe.variants().iter().find_map(|variant| {
        let faults = own(probe, configs).map(|config| fault_in_examples(probe, variant, config));
        let why = faults.collect::<Option<Vec<_>>>()?.pop()?;
        Some(format!(
            "with the examples of variant `{}`, {why}",
            variant.label()
        ))
    })
}

fn faults(probe: &Probe, rows: &[&Row]) -> Vec<String> {
    let Some(last) = cells(probe, rows)
        .last()
        .filter(|_| probe.definition.other_releases.is_none())
    else {
        return Vec::new();
    };
    if cells(probe, rows).all(|cell| !matches!(cell.status, Status::Supported | Status::Misleading))
    {
        return vec![format!(
            "no target accepts it ({})",
            last.diagnostic.as_deref().unwrap_or_default()
        )];
    }
    // An operation can fall back on a variant that never wins with the example operands.
    let is_chosen = |name: &Arc<str>| {
        cells(probe, rows).any(|cell| {
            cell.variant.as_ref() == Some(name)
                || probe.is_operation() && cell.fallbacks.contains(name) && is_distinct(probe, name)
        })
    };
    let never = probe
        .variants()
        .iter()
        .filter_map(|variant| variant.name.as_ref())
        .filter(|name| !is_chosen(name));
    never
        .map(|name| format!("variant `{name}` is never chosen"))
        .collect()
}

/// Whether no earlier variant has the same text.
fn is_distinct(probe: &Probe, name: &str) -> bool {
    let mut sources = std::collections::HashSet::new();
    probe
        .variants()
        .iter()
        .any(|variant| sources.insert(variant.source.trim()) && variant.label() == name)
}
