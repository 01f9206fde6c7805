//! One row of a matrix, from the share that each language adds.

use super::cells::{Gap, Stop};
use super::direct::{Findings, Survey};
use super::lowering::Pending;
use super::lowest::add_lowest_version;
use super::record::Sent;
use super::teams::{Subset, Team};
use super::{Prober, Session, cells};
use crate::error::Result;
use crate::matrix::{Cell, Row, RowStatus, Status};
use crate::probe::Probe;
use crate::target::{Config, Origin};
use crate::toolchain::{ConfigFault, Tool};
use std::collections::BTreeSet;
use std::sync::Arc;

/// What one language adds to a row.
#[derive(Default)]
pub(super) struct Share {
    pub cells: Vec<(Arc<str>, Arc<Cell>)>,
    pub sent: Sent,
    pub missing_facts: BTreeSet<String>,
    pub notes: Vec<String>,
    pub missing_library: Option<String>,
    /// The confirmer, if it is the one that does not know the target.
    pub stranger: Option<String>,
    pub fault: Option<(ConfigFault, String)>,
    /// The snippets whose lowering is wanted, and the tool that assembles any PTX among them.
    pub pending: Vec<Pending>,
    pub ptxas: Option<Arc<Tool>>,
}

pub(super) fn share(
    prober: &Prober,
    config: &Config,
    team: &Team,
    subset: &Subset,
    tool_name: &Arc<str>,
    survey: Option<&Survey>,
) -> Result<Share> {
    let mut session = Session::new(prober, &team.lineup, config, subset.work)?;
    let mut share = Share::default();
    let answers = cells::answers_and_texts(&mut session, config, &subset.probes);
    let answers = answers.and_then(|(mut answers, sent)| {
        share.sent = sent;
        if prober.lowest_version {
            add_lowest_version(
                prober,
                &team.lineup,
                config,
                subset.lang,
                &subset.probes,
                &mut answers,
            )?;
        }
        Ok(answers)
    });
    let answers = match answers {
        Ok(answers) => answers,
        Err(Stop::Probe(error)) => return Err(error),
        Err(Stop::Config(fault)) => {
            let why = session.describe(&fault);
            let all = |status| {
                let cell = |probe: &Arc<Probe>| {
                    let has_errors = probe.is_check && status == Status::Unsupported;
                    Ok(Cell {
                        status,
                        diagnostic: Some(why.as_str().into()),
                        errors: Vec::from_iter(
                            has_errors.then(|| crate::matrix::Diagnostic::new(why.as_str())),
                        ),
                        ..Cell::default()
                    })
                };
                subset.probes.iter().map(cell).collect()
            };
            let answers = match fault {
                ConfigFault::UnknownTarget(_) => {
                    share.stranger = session.confirmer_without_target().map(|tool| tool.name());
                    Vec::new()
                }
                // A flag that only a lesser language's tool lacks must not spoil the row.
                ConfigFault::UnknownFlag(_)
                    if config.swept || subset.lang != team.work[0].0.lang =>
                {
                    Vec::new()
                }
                ConfigFault::Refused(_) => all(Status::Unsupported),
                _ => all(Status::Error),
            };
            share.fault = Some((fault, why));
            answers
        }
    };
    let survey = survey.filter(|_| share.fault.is_none());
    let findings = survey.map_or(Ok(Findings::default()), |survey| survey(&mut session))?;
    let cells = subset.probes.iter().zip(&answers);
    let cells = cells.filter_map(|(probe, it)| Some((&**probe, it.as_ref().ok()?)));
    let found = (findings.probes.iter()).map(|probe| (probe, &*findings.cells[&probe.id]));
    // The probe with no id only stands for the survey.
    share.pending = session.pending(cells.filter(|(it, _)| !it.id.is_empty()).chain(found));
    share.ptxas = session.ptxas();
    share.notes = findings.notes;
    let other_tool = (*tool_name != team.work[0].1).then_some(tool_name);
    for (name, mut cell) in findings.cells {
        if other_tool.is_some() {
            Arc::make_mut(&mut cell).toolchain = other_tool.cloned();
        }
        share.cells.push((name, cell));
    }
    for ((probe, answer), distinct) in subset.probes.iter().zip(answers).zip(&subset.cells) {
        match answer {
            Err(Gap::Fact(fact)) => drop(share.missing_facts.insert(fact)),
            Err(Gap::Library(why)) => share.missing_library = Some(why),
            Ok(cell) => {
                let cell = Cell {
                    toolchain: other_tool.cloned(),
                    ..cell
                };
                let mut distinct = distinct.lock().unwrap();
                let shared = distinct.get(&cell).cloned().unwrap_or_else(|| {
                    let cell = Arc::new(cell);
                    distinct.insert(cell.clone());
                    cell
                });
                share.cells.push((probe.id.clone(), shared));
            }
        }
    }
    Ok(share)
}

/// The row, or the reason to leave it out.
pub(super) fn row(
    prober: &Prober,
    config: &Config,
    team: &Team,
    shares: Vec<Share>,
) -> Result<Row, String> {
    let target = config.target();
    let mut row = Row {
        name: config.name(),
        target: target.name.clone(),
        family: target.family,
        flags: config.flags().clone(),
        toolchain: team.work[0].1.to_string(),
        notes: team.notes.clone(),
        ..Row::default()
    };
    let stranger = shares[0].stranger.clone();
    let (mut cells, mut missing_facts, mut unknown) = (Vec::new(), BTreeSet::new(), Vec::new());
    for (share, (subset, _)) in shares.into_iter().zip(&team.work) {
        match share.fault {
            Some((fault, why)) if share.cells.is_empty() => {
                row.notes.push(format!("no {} cells: {why}", subset.lang));
                unknown.push((fault, why));
            }
            Some((ConfigFault::UnknownFlag(_) | ConfigFault::Broken(_), why)) => {
                row.status = RowStatus::Error;
                row.diagnostic.get_or_insert(why);
            }
            _ => {}
        }
        row.notes.extend(share.notes);
        cells.extend(share.cells);
        missing_facts.extend(share.missing_facts);
        row.notes.extend(
            share
                .missing_library
                .map(|why| format!("some {} probes have no cell: {why}", subset.lang)),
        );
    }
    if unknown.len() == team.work.len() {
        row.toolchain = stranger.unwrap_or(row.toolchain);
        return match unknown.swap_remove(0) {
            (ConfigFault::UnknownTarget(why), _) if config.origin != Origin::Pattern => {
                let nearest = if target.listed {
                    Vec::new()
                } else {
                    crate::error::nearest(&target.name, prober.target_database().names())
                };
                let diagnostic = Some(why + &crate::error::did_you_mean(&nearest));
                Ok(Row {
                    status: RowStatus::UnknownTarget,
                    diagnostic,
                    notes: Vec::new(),
                    ..row
                })
            }
            (ConfigFault::UnknownTarget(_), _) => Err(format!("unknown to {}", row.toolchain)),
            (_, why) => Err(format!("some flags, as {why}")),
        };
    }
    if !missing_facts.is_empty() {
        row.notes.push(format!(
            "some probes need target facts that are not recorded: {}",
            Vec::from_iter(missing_facts).join(", ")
        ));
    }
    row.results = cells.into_iter().collect();
    Ok(row)
}
