//! From probes to questions, and from verdicts to cells: variants, limits and aliases.

use super::Session;
use super::questions::Question;
use super::record::Sent;
use super::verdicts::Verdict;
use crate::error::Error;
use crate::matrix::{Cell, Status};
use crate::probe::definition::Limit;
use crate::probe::{Probe, Snippet, Unasked};
use crate::target::Config;
use crate::toolchain::{ConfigFault, Doubts};
use std::sync::Arc;

/// How many values of a limit are tried in each round after the first.
const POINTS_A_ROUND: i128 = 64;

/// Why a session gave no cells.
pub(super) enum Stop {
    Config(ConfigFault),
    Probe(Error),
}

/// A probe's cell, or why it has none.
pub(super) type CellOrGap = Result<Cell, Gap>;

/// What a probe would need in order to have a cell.
#[derive(Clone)]
pub(super) enum Gap {
    Fact(String),
    /// With what to install.
    Library(String),
}

/// What is known so far about one variant.
enum Trial {
    Excluded(String),
    Unanswerable(Gap),
    Asked(Search),
}

/// The search for the largest accepted value. A probe with no limit tries the single value 0.
#[derive(Default)]
struct Search {
    accepted: Option<(i64, Arc<Verdict>)>,
    /// The smallest value that was not accepted.
    refused: Option<(i64, Arc<Verdict>)>,
    /// The texts that were sent for the least value, and for the accepted one.
    first_text: Option<Arc<str>>,
    accepted_text: Option<Arc<str>>,
}

impl Search {
    /// The values to try next, in rising order. Limits are mostly at or just under a power of two,
    /// so one round usually settles it.
    fn next_values(&self, Limit { min, max }: Limit) -> Vec<i64> {
        let mut values: Vec<i64> = match (&self.accepted, &self.refused) {
            (None, None) if i128::from(max) - i128::from(min) < POINTS_A_ROUND => {
                (min..=max).collect()
            }
            (None, None) => (0..63)
                .flat_map(|bits| [(1 << bits) - 1, 1 << bits])
                .filter(|value| (min..max).contains(value))
                .chain([min, max])
                .collect(),
            (Some((low, _)), Some((high, verdict))) if verdict.status != Status::Error => {
                let (low, high) = (i128::from(*low), i128::from(*high));
                let points = (1..=POINTS_A_ROUND)
                    .map(|point| low + (high - low) * point / (POINTS_A_ROUND + 1));
                points
                    .chain([low + 1])
                    .filter(|value| low < *value && *value < high)
                    .map(|value| value as i64)
                    .collect()
            }
            _ => Vec::new(),
        };
        values.sort_unstable();
        values.dedup();
        values
    }

    fn record(&mut self, value: i64, text: &Arc<str>, verdict: Arc<Verdict>) {
        self.first_text.get_or_insert_with(|| text.clone());
        if self
            .refused
            .as_ref()
            .is_none_or(|(refused, _)| value < *refused)
        {
            let bound = if verdict.is_supported() {
                self.accepted_text = Some(text.clone());
                &mut self.accepted
            } else {
                &mut self.refused
            };
            *bound = Some((value, verdict));
        }
    }

    /// The verdict that speaks for the variant.
    fn verdict(&self) -> &Verdict {
        let failure = self
            .refused
            .as_ref()
            .filter(|(_, verdict)| verdict.status == Status::Error);
        &failure
            .or(self.accepted.as_ref())
            .or(self.refused.as_ref())
            .expect("each search has had a round")
            .1
    }
}

/// The answer for each probe, in order.
pub(super) fn answers(
    session: &mut Session,
    config: &Config,
    probes: &[Arc<Probe>],
) -> Result<Vec<CellOrGap>, Stop> {
    Ok(answers_and_texts(session, config, probes)?.0)
}

/// Also gives the texts that were sent.
pub(super) fn answers_and_texts(
    session: &mut Session,
    config: &Config,
    probes: &[Arc<Probe>],
) -> Result<(Vec<CellOrGap>, Sent), Stop> {
    let targets = session.prober.target_database();
    (probes.iter())
        .try_for_each(|probe| probe.check_literals(config, &targets))
        .map_err(Stop::Probe)?;
    let start = |probe: &Arc<Probe>| match session.libraries(probe) {
        Ok(_) => Ok(probe
            .variants()
            .iter()
            .map(|_| Trial::Asked(Search::default()))
            .collect()),
        Err(why) if probe.is_check => Err(Stop::Probe(Error::MissingTool(why))),
        Err(why) => Ok(vec![Trial::Unanswerable(Gap::Library(why))]),
    };
    let mut trials: Vec<Vec<Trial>> = probes.iter().map(start).collect::<Result<_, _>>()?;
    let mut is_alias = vec![false; probes.len()];
    let mut unsettled: Vec<usize> = (0..probes.len()).collect();
    for round in 0.. {
        // For each question: the probe, and the variant and value unless it is about an alias.
        let (mut questions, mut owners) = (Vec::new(), Vec::new());
        for &index in &unsettled {
            let probe = &*probes[index];
            let limit = probe.definition.limit;
            for (variant, trial) in trials[index].iter_mut().enumerate() {
                let Trial::Asked(search) = trial else {
                    continue;
                };
                for value in limit.map_or_else(|| vec![0], |limit| search.next_values(limit)) {
                    match probe.snippet(variant, config, limit.map(|_| value)) {
                        Ok(snippet) => {
                            questions.push(Question { probe, snippet });
                            owners.push((index, Some((variant, value))));
                        }
                        Err(Unasked::Excluded(why)) => *trial = Trial::Excluded(why),
                        Err(Unasked::NeedsFact(fact)) => {
                            *trial = Trial::Unanswerable(Gap::Fact(fact))
                        }
                        Err(Unasked::Faulty(error)) => return Err(Stop::Probe(error)),
                    }
                }
            }
            let alias = probe.definition.alias.as_ref();
            if let Some(alias) =
                alias.filter(|_| round == 0 && !session.doubts.are_mended(probe.source()))
            {
                questions.push(Question {
                    probe,
                    snippet: Snippet::new(&alias.of, Default::default()),
                });
                owners.push((index, None));
            }
        }
        if round > 0 && questions.is_empty() {
            break;
        }
        for (((index, about), question), verdict) in owners
            .into_iter()
            .zip(&questions)
            .zip(session.judge(&questions).map_err(Stop::Config)?)
        {
            match about.map(|(variant, value)| (&mut trials[index][variant], value)) {
                Some((Trial::Asked(search), value)) => {
                    search.record(value, &question.snippet.source, verdict)
                }
                Some(_) => {}
                // If the tool failed on the other form, the warning is the safe side.
                None => is_alias[index] = verdict.status != Status::Unsupported,
            }
        }
        unsettled.retain(|&index| probes[index].definition.limit.is_some());
    }
    let (mut answers, mut sent) = (Vec::new(), Sent::new());
    for ((probe, trials), is_alias) in probes.iter().zip(&trials).zip(is_alias) {
        let answer = answer(probe, trials, is_alias);
        let texts = (answer.as_ref().ok()).and_then(|cell| own_texts(probe, trials, cell));
        sent.extend(texts.map(|texts| (probe.id.clone(), texts)));
        answers.push(answer);
    }
    Ok((answers, sent))
}

/// The text of each variant, unless all are those that every config is sent.
fn own_texts(probe: &Probe, trials: &[Trial], cell: &Cell) -> Option<Vec<Option<Arc<str>>>> {
    let texts = (trials.iter().zip(probe.variants())).map(|(trial, variant)| match trial {
        Trial::Asked(search) => match cell.limit_won_by(variant.name.as_deref()) {
            Some(_) => search.accepted_text.as_ref(),
            None => search.first_text.as_ref(),
        },
        _ => None,
    });
    let is_own =
        |(index, text): (_, Option<_>)| text.is_none() || probe.fixed_text(index).is_none();
    (texts.clone().enumerate().any(is_own)).then(|| texts.map(|text| text.cloned()).collect())
}

fn answer(probe: &Probe, trials: &[Trial], is_alias: bool) -> CellOrGap {
    let variants = probe.variants();
    let (mut reasons, mut first_misleading) = (Vec::new(), None);
    for (index, trial) in trials.iter().enumerate() {
        let search = match trial {
            Trial::Unanswerable(gap) => return Err(gap.clone()),
            Trial::Excluded(why) => {
                reasons.push(why.as_str());
                continue;
            }
            Trial::Asked(search) => search,
        };
        let verdict = search.verdict();
        match verdict.status {
            Status::Unsupported => reasons.push(verdict.message()),
            // A later variant cannot win while an earlier one is in doubt.
            Status::Error => {
                return Ok(Cell {
                    diagnostic: Some(verdict.message().into()),
                    ..Cell::default()
                });
            }
            Status::Misleading => {
                first_misleading.get_or_insert_with(|| accepted(probe, index, search, is_alias));
            }
            Status::Supported if is_alias => return Ok(accepted(probe, index, search, is_alias)),
            Status::Supported => {
                return Ok(Cell {
                    fallbacks: fallbacks(probe, trials, index),
                    ..accepted(probe, index, search, is_alias)
                });
            }
        }
    }
    if let Some(cell) = first_misleading {
        return Ok(cell);
    }
    let diagnostic = match &reasons[..] {
        [only] => (*only).into(),
        _ => variants
            .iter()
            .zip(reasons)
            .map(|(variant, why)| format!("{}: {why}", variant.label()))
            .collect::<Vec<_>>()
            .join("; ")
            .into(),
    };
    let errors = match trials {
        [Trial::Asked(search)] if probe.is_check => search.verdict().errors.clone(),
        _ => Vec::new(),
    };
    Ok(Cell {
        status: Status::Unsupported,
        diagnostic: Some(diagnostic),
        errors,
        ..Cell::default()
    })
}

/// The cell for a variant that the tool accepts, rightly or not.
fn accepted(probe: &Probe, variant: usize, search: &Search, is_alias: bool) -> Cell {
    let verdict = search.verdict();
    let (text, encoding) = verdict
        .encoding
        .as_ref()
        .map(|(text, bytes)| (text.as_str().into(), bytes.as_str().into()))
        .unzip();
    let largest = probe.definition.limit.and(search.accepted.as_ref());
    let mut cell = Cell {
        status: verdict.status,
        value: largest.map(|(value, _)| *value),
        variant: probe.variants()[variant].name.clone(),
        warnings: verdict.warnings.clone(),
        confirmed: verdict.confirmed,
        kernels: verdict.kernels.clone(),
        text,
        encoding,
        ..Cell::default()
    };
    if verdict.status == Status::Misleading {
        cell.use_instead = Doubts::replacement(verdict.message()).map(Into::into);
        cell.diagnostic = Some(verdict.message().into());
        if probe.is_check {
            cell.errors = verdict.errors.clone();
            (cell.errors.iter_mut())
                .for_each(|error| error.message = Doubts::with_advice(&error.message));
        }
    }
    if let Some(alias) = probe.definition.alias.as_ref().filter(|_| is_alias) {
        cell.use_instead = Some(alias.operation.clone());
        cell.mark_as_alias();
    }
    cell
}

/// The supported variants after the winner that no supported one supersedes.
fn fallbacks(probe: &Probe, trials: &[Trial], winner: usize) -> Vec<Arc<str>> {
    let is_supported =
        |trial: &Trial| matches!(trial, Trial::Asked(search) if search.verdict().is_supported());
    let supported = || {
        probe
            .variants()
            .iter()
            .zip(trials)
            .skip(winner)
            .filter(|(_, trial)| is_supported(trial))
            .map(|(variant, _)| variant)
    };
    let is_superseded =
        |name: &Arc<str>| supported().any(|variant| variant.supersedes.contains(name));
    supported()
        .skip(1)
        .filter_map(|variant| variant.name.clone())
        .filter(|name| !is_superseded(name))
        .collect()
}
