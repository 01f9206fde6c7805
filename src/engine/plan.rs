//! Plans the rows of a matrix, has them answered in parallel, and puts them together.

use super::direct::Survey;
use super::row::{Share, row, share};
use super::stages::{Stages, ensure_askable};
use super::teams::{Subset, Team, ToolNames, family_teams, first_line, subsets};
use super::{Prober, record};
use crate::error::{Error, Result};
use crate::matrix::{Matrix, Row, RowStatus};
use crate::probe::Probe;
use crate::target::{Config, Family, Origin};
use crate::toolchain::discovery::Audience;
use indexmap::{IndexMap, IndexSet};
use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

pub(super) fn matrix(prober: &Prober, probes: &[Arc<Probe>], configs: &[Config]) -> Result<Matrix> {
    surveyed(prober, probes, configs, None, None)
}

/// A survey adds cells of its own wherever a tool has passed its controls. With `stages`, a
/// probe that is settled has no cell in the later ones.
pub(super) fn surveyed(
    prober: &Prober,
    probes: &[Arc<Probe>],
    configs: &[Config],
    survey: Option<&Survey>,
    stages: Option<&Stages>,
) -> Result<Matrix> {
    let families: BTreeSet<Family> = configs
        .iter()
        .map(|config| config.target().family)
        .collect();
    let subsets: BTreeMap<Family, Vec<Subset>> = families
        .into_iter()
        .map(|family| (family, subsets(probes, family)))
        .collect();
    let work: Vec<_> = subsets
        .iter()
        .flat_map(|(family, subsets)| subsets.iter().map(|subset| (*family, subset.lang)))
        .collect();
    if work.is_empty() {
        return Err(nothing_applies(probes, configs));
    }
    prober.toolchains().ensure_named_are_used(&work)?;

    let mut matrix = Matrix::default();
    let mut names = ToolNames::default();
    let mut teams = BTreeMap::new();
    let mut missing_tools = IndexSet::new();
    for audience in configs.iter().map(Audience::from).collect::<BTreeSet<_>>() {
        let subsets = &subsets[&audience.family];
        if subsets.is_empty() {
            continue;
        }
        let is_named = configs
            .iter()
            .any(|config| Audience::from(config) == audience && config.origin == Origin::Named);
        match family_teams(prober, audience, subsets, is_named, &mut names)? {
            Ok(found) => drop(teams.insert(audience, found)),
            Err(why) if is_named => return Err(Error::MissingTool(why)),
            Err(why) => drop(missing_tools.insert(why)),
        }
    }
    if teams.is_empty() {
        return Err(Error::MissingTool(Vec::from_iter(missing_tools).join("\n")));
    }
    matrix.notes = missing_tools.iter().map(|why| first_line(why)).collect();

    let teams_of = |config: &Config| teams.get(&Audience::from(config)).into_iter().flatten();
    let rows: Vec<(&Config, &Team)> = configs
        .iter()
        .flat_map(|config| teams_of(config).map(move |team| (config, team)))
        .collect();
    let done = AtomicUsize::new(0);
    let answer = |(config, team): (&Config, &Team), settled: &HashSet<Arc<str>>| -> Result<_> {
        let shares = prober.pool().map(&team.work, |(subset, name)| {
            if settled.is_empty() {
                return share(prober, config, team, subset, name, survey);
            }
            ensure_askable(prober, config, &subset.probes)?;
            match subset.without(settled) {
                open if open.probes.is_empty() => Ok(Share::default()),
                open => share(prober, config, team, &open, name, survey),
            }
        });
        let mut shares: Vec<_> = shares.into_iter().collect::<Result<_>>()?;
        let notes = super::lowering::add(prober, config, &mut shares);
        prober.report_progress(done.fetch_add(1, Relaxed) + 1, rows.len());
        let sent = record::Sent::from_iter(shares.iter_mut().flat_map(|share| share.sent.drain()));
        Ok((row(prober, config, team, shares), notes, sent))
    };
    let order = match stages {
        Some(stages) => stages.of(&Vec::from_iter(rows.iter().map(|(config, _)| *config))),
        None => vec![(0..rows.len()).collect()],
    };
    let (mut answered, mut settled) = (BTreeMap::new(), HashSet::new());
    for stage in order {
        let answers = (prober.pool()).map(&stage, |&index| answer(rows[index], &settled));
        answered.extend(stage.into_iter().zip(answers));
        if let Some(Stages { is_settled, .. }) = stages {
            let known = (answered.values().flatten()).filter_map(|(row, ..)| row.as_ref().ok());
            let known: Vec<&Row> = known.collect();
            let done = probes.iter().filter(|probe| is_settled(probe, &known));
            settled = done.map(|probe| probe.id.clone()).collect();
        }
    }
    prober.cache.trim();

    let mut skipped: IndexMap<String, IndexSet<String>> = IndexMap::new();
    let mut asked = Vec::new();
    for (answer, (config, _)) in answered.into_values().zip(&rows) {
        let (answer, notes, sent) = answer?;
        for note in notes {
            if !matrix.notes.contains(&note) {
                matrix.notes.push(note);
            }
        }
        match answer {
            Ok(row) => {
                matrix.configs.push(row);
                asked.push((*config, sent));
            }
            Err(reason) => drop(
                skipped
                    .entry(reason)
                    .or_default()
                    .insert(config.target().name.clone()),
            ),
        }
    }
    matrix
        .notes
        .extend(skipped.into_iter().map(|(reason, targets)| {
            format!("skipped {}: {reason}", Vec::from_iter(targets).join(", "))
        }));
    ensure_some_target_exists(prober, &matrix, configs)?;
    matrix.toolchains = record::tools(prober, &names);
    matrix.probes = record::probes(probes, &matrix.configs, &asked);
    Ok(matrix)
}

fn nothing_applies(probes: &[Arc<Probe>], configs: &[Config]) -> Error {
    Error::Invalid(match (probes.first(), configs.first()) {
        (Some(probe), Some(config)) => format!(
            "`{}` is {} and does not apply to {config}{}",
            probe.id,
            probe.lang,
            if probe.is_check {
                "; to take it for another language, give --lang"
            } else {
                ""
            }
        ),
        (None, _) => "there are no probes".into(),
        (_, None) => "there are no targets".into(),
    })
}

/// A name that neither the database nor the toolchain knows, with nothing else asked for, is a typo.
fn ensure_some_target_exists(prober: &Prober, matrix: &Matrix, configs: &[Config]) -> Result<()> {
    if matrix.configs.is_empty() {
        return Err(Error::NoVerdict(format!(
            "no config is left: {}",
            matrix.notes.join("; ")
        )));
    }
    if matrix
        .configs
        .iter()
        .all(|row| row.status == RowStatus::UnknownTarget)
        && configs.iter().all(|config| !config.target().listed)
    {
        return Err(prober.target_database().unknown(&configs[0].target().name));
    }
    Ok(())
}
