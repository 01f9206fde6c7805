//! Plans the rows of a matrix, has them answered in parallel, and puts them together.

use super::cells::{self, Gap, Stop};
use super::direct::Survey;
use super::lowest::add_lowest_ptx;
use super::{Prober, Session};
use crate::target::Origin;
use crate::toolchain::discovery::Lineup;
use crate::toolchain::{ConfigFault, Tool};
use crate::{
    Cell, Config, Error, Family, Lang, Matrix, Probe, ProbeInfo, Result, Row, RowStatus,
    SnippetInfo, Status,
};
use indexmap::{IndexMap, IndexSet};
use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

/// One family's probes in one language.
struct Subset {
    lang: Lang,
    probes: Vec<Arc<Probe>>,
    /// Each probe's distinct cells, so that rows share them.
    cells: Vec<Mutex<HashSet<Arc<Cell>>>>,
}

/// The tools behind one row of each config in a family.
struct Team<'a> {
    lineup: Lineup<'a>,
    /// Each language with its tool's name. The main language comes first, and names the row.
    work: Vec<(&'a Subset, Arc<str>)>,
    notes: Vec<String>,
}

/// What one language adds to a row.
#[derive(Default)]
struct Share {
    cells: Vec<(Arc<str>, Arc<Cell>)>,
    missing_facts: BTreeSet<String>,
    notes: Vec<String>,
    missing_library: Option<String>,
    fault: Option<(ConfigFault, String)>,
}

pub(super) fn matrix(prober: &Prober, probes: &[Arc<Probe>], configs: &[Config]) -> Result<Matrix> {
    surveyed(prober, probes, configs, None)
}

/// A survey adds cells of its own wherever a tool has passed its controls.
pub(super) fn surveyed(
    prober: &Prober,
    probes: &[Arc<Probe>],
    configs: &[Config],
    survey: Option<&Survey>,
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
    let mut missing_tools = Vec::new();
    for (&family, subsets) in subsets.iter().filter(|(_, subsets)| !subsets.is_empty()) {
        let is_named = configs
            .iter()
            .any(|config| config.target().family == family && config.origin == Origin::Named);
        match family_teams(prober, family, subsets, is_named, &mut names)? {
            Ok(found) => drop(teams.insert(family, found)),
            Err(why) if is_named => return Err(Error::MissingTool(why)),
            Err(why) => missing_tools.push(why),
        }
    }
    if teams.is_empty() {
        return Err(Error::MissingTool(missing_tools.join("\n")));
    }
    matrix.notes = missing_tools.iter().map(|why| first_line(why)).collect();

    let teams_of = |config: &Config| teams.get(&config.target().family).into_iter().flatten();
    let rows: Vec<(&Config, &Team)> = configs
        .iter()
        .flat_map(|config| teams_of(config).map(move |team| (config, team)))
        .collect();
    let done = AtomicUsize::new(0);
    let answered = prober.pool().map(&rows, |&(config, team)| -> Result<_> {
        let shares = prober.pool().map(&team.work, |(subset, name)| {
            share(prober, config, team, subset, name, survey)
        });
        prober.report_progress(done.fetch_add(1, Relaxed) + 1, rows.len());
        Ok(row(
            prober,
            config,
            team,
            shares.into_iter().collect::<Result<_>>()?,
        ))
    });
    prober.cache.trim();

    let mut skipped: IndexMap<String, IndexSet<String>> = IndexMap::new();
    for (answer, (config, _)) in answered.into_iter().zip(&rows) {
        match answer? {
            Ok(row) => matrix.configs.push(row),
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
    matrix.toolchains = names
        .0
        .into_iter()
        .map(|(name, tool)| (name.to_string(), tool.info(&prober.options)))
        .collect();
    matrix.probes = probes
        .iter()
        .filter_map(|probe| Some((probe.id.clone(), describe(probe, &rows)?)))
        .collect();
    Ok(matrix)
}

fn subsets(probes: &[Arc<Probe>], family: Family) -> Vec<Subset> {
    let mut by_lang: BTreeMap<(bool, Lang), Vec<Arc<Probe>>> = BTreeMap::new();
    for probe in probes.iter().filter(|probe| probe.applies_to(family)) {
        by_lang
            .entry((probe.lang != family.main_lang(), probe.lang))
            .or_default()
            .push(probe.clone());
    }
    by_lang
        .into_iter()
        .map(|((_, lang), probes)| Subset {
            lang,
            cells: probes.iter().map(|_| Mutex::default()).collect(),
            probes,
        })
        .collect()
}

fn nothing_applies(probes: &[Arc<Probe>], configs: &[Config]) -> Error {
    Error::Invalid(match (probes.first(), configs.first()) {
        (Some(probe), Some(config)) => format!(
            "`{}` is {} and does not apply to {config}",
            probe.id, probe.lang
        ),
        (None, _) => "there are no probes".into(),
        (_, None) => "there are no targets".into(),
    })
}

fn first_line(text: &str) -> String {
    text.lines().next().unwrap_or_default().into()
}

/// Names for the tools in a matrix. Two builds with the same version get different ones.
#[derive(Default)]
struct ToolNames(BTreeMap<Arc<str>, Arc<Tool>>);

impl ToolNames {
    fn name(&mut self, tool: &Arc<Tool>) -> Arc<str> {
        let mut names = (1..)
            .map(|copy| {
                if copy == 1 {
                    tool.name()
                } else {
                    format!("{}#{copy}", tool.name())
                }
            })
            .map(Arc::<str>::from);
        let name = names
            .find(|name| {
                self.0
                    .get(name)
                    .is_none_or(|other| other.identity == tool.identity)
            })
            .expect("the numbers do not run out");
        self.0.insert(name.clone(), tool.clone());
        name
    }
}

/// The inner error says why the family cannot be probed at all.
fn family_teams<'a>(
    prober: &'a Prober,
    family: Family,
    subsets: &'a [Subset],
    is_named: bool,
    names: &mut ToolNames,
) -> Result<Result<Vec<Team<'a>>, String>> {
    let langs: Vec<Lang> = subsets.iter().map(|subset| subset.lang).collect();
    let mut teams = Vec::new();
    for lineup in prober.toolchains().lineups(family, &langs)? {
        let (mut work, mut missing) = (Vec::new(), Vec::new());
        for subset in subsets {
            match lineup.tool(subset.lang) {
                // Nobody asked for this family, and without its main tool its rows would be mostly holes.
                Err(why) if !is_named && subset.lang == family.main_lang() => return Ok(Err(why)),
                Err(why) => missing.push(why),
                Ok(tool) => work.push((subset, names.name(&tool))),
            }
        }
        // A second opinion decides cells too, so the matrix records whose it was.
        for confirmer in work
            .iter()
            .filter_map(|(subset, _)| lineup.confirmer(subset.lang)?)
        {
            names.name(&confirmer);
        }
        if work.is_empty() {
            return Ok(Err(missing.swap_remove(0)));
        }
        teams.push(Team {
            lineup,
            work,
            notes: missing.iter().map(|why| first_line(why)).collect(),
        });
    }
    Ok(Ok(teams))
}

fn share(
    prober: &Prober,
    config: &Config,
    team: &Team,
    subset: &Subset,
    tool_name: &Arc<str>,
    survey: Option<&Survey>,
) -> Result<Share> {
    let mut session = Session::new(prober, &team.lineup, config, subset.lang)?;
    let mut share = Share::default();
    let answers = cells::answers(&mut session, config, &subset.probes).and_then(|mut answers| {
        if prober.lowest_ptx && subset.lang == Lang::Ptx {
            add_lowest_ptx(prober, &team.lineup, config, &subset.probes, &mut answers)?;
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
                            has_errors.then(|| crate::Diagnostic::new(why.as_str())),
                        ),
                        ..Cell::default()
                    })
                };
                subset.probes.iter().map(cell).collect()
            };
            let answers = match fault {
                ConfigFault::UnknownTarget(_) => Vec::new(),
                // libNVVM has one PTX version, and that must not spoil a row about another.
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
    if let Some(survey) = survey.filter(|_| share.fault.is_none()) {
        let findings = survey(&mut session)?;
        share.cells.extend(findings.cells);
        share.notes = findings.notes;
    }
    let other_tool = (*tool_name != team.work[0].1).then_some(tool_name);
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
fn row(prober: &Prober, config: &Config, team: &Team, shares: Vec<Share>) -> Result<Row, String> {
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

/// `None` for a probe that applies to no row.
fn describe(probe: &Probe, rows: &[(&Config, &Team)]) -> Option<ProbeInfo> {
    let configs = || {
        rows.iter()
            .map(|(config, _)| *config)
            .filter(|config| probe.applies_to(config.target().family))
    };
    configs().next()?;
    let snippets = probe
        .variants()
        .iter()
        .enumerate()
        .filter(|_| !probe.is_check)
        .map(|(index, variant)| {
            // A limit's text is shown as it was written, since no one value was the question.
            let rendered = configs()
                .filter(|_| probe.definition.limit.is_none())
                .take(64)
                .find_map(|config| probe.snippet(index, config, None).ok());
            SnippetInfo {
                variant: variant.name.clone(),
                source: rendered
                    .as_ref()
                    .map_or(&*variant.source, |snippet| &snippet.source)
                    .trim_end()
                    .into(),
            }
        });
    Some(ProbeInfo {
        lang: probe.lang,
        hash: probe.hash(),
        doc: probe.doc.clone(),
        link: probe.definition.link.clone(),
        snippets: snippets.collect(),
    })
}
