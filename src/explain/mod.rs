//! Why a cell is what it is, and where the answer would be yes.

mod command;
mod hints;
mod replacement;
mod report;
pub(crate) mod shell;

pub use command::Invocation;
pub use hints::Hint;

use crate::engine::{Question, Session};
use crate::probe::Unasked;
use crate::render::layout::Answer;
use crate::{Catalogue, Cell, Config, Error, Probe, Prober, Result, Row, RowStatus, Status};
use command::Commands;
use serde::Serialize;
use std::sync::Arc;

/// Why one probe has its answer on one config.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Explanation {
    /// The probe's id.
    pub probe: String,
    /// Its description.
    pub doc: String,
    /// The address of its specification.
    pub link: Option<String>,
    /// The config's name.
    pub config: String,
    /// The tool that answered.
    pub toolchain: String,
    /// The answer, with its encoding. Its status is `error` wherever there is no verdict.
    pub cell: Cell,
    /// What the tool was asked: each variant up to the one that won, and both sides of a limit.
    pub attempts: Vec<Attempt>,
    /// An `asmcaps query` line for the whole verdict, where some attempt has no command.
    pub command: Option<String>,
    /// Where the answer would be yes, nearest first.
    pub hints: Vec<Hint>,
}

/// One snippet, and what came of it.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Attempt {
    /// The variant's name, if the probe has variants.
    pub variant: Option<Arc<str>>,
    /// The number that was tried, for a limit.
    pub value: Option<i64>,
    /// The snippet. It is empty for a variant whose condition is false here.
    pub source: String,
    /// The verdict on this snippet.
    pub status: Status,
    /// Why it is not supported.
    pub diagnostic: Option<String>,
    /// A shell command that exits 0 if this snippet is supported, and otherwise does not. There is
    /// none where the verdict rests on patterns in the output, or on arguments that a tool ignores.
    pub command: Option<String>,
    /// A shell command that prints the output which the probe's patterns are matched against.
    pub output_command: Option<String>,
}

impl Prober {
    /// Explains a probe on each config and toolchain. Operations that could replace it are looked
    /// for in `catalogue`.
    ///
    /// ```
    /// use asmcaps::{Catalogue, Invocation, Prober, Targets};
    ///
    /// let catalogue = Catalogue::builtin();
    /// let (probe, config) = (catalogue.get("dpp.row_share")?, Targets::builtin().config("gfx942")?);
    /// let why = Prober::new().toolchain("rustc").explain(&probe, &[config], &catalogue, &Invocation::default())?;
    /// assert!(why[0].hints[0].to_string().contains("gfx1030"));
    /// # Ok::<(), asmcaps::Error>(())
    /// ```
    pub fn explain(
        &self,
        probe: &Arc<Probe>,
        configs: &[Config],
        catalogue: &Catalogue,
        invocation: &Invocation,
    ) -> Result<Vec<Explanation>> {
        let prober = self.clone().encodings(true);
        let matrix = prober.probe(&Catalogue::from_iter([probe.clone()]), configs)?;
        let mut explanations = Vec::new();
        for config in configs {
            let mut lineups = self
                .toolchains()
                .lineups(config.target().family, &[probe.lang])?;
            for row in matrix
                .configs
                .iter()
                .filter(|row| row.name == config.name())
            {
                // A matrix tells two builds of one version apart by a number after `#`.
                let name = row.toolchain.split('#').next();
                let own = lineups.iter().position(|lineup| {
                    lineup
                        .tool(probe.lang)
                        .is_ok_and(|tool| Some(&*tool.name()) == name)
                });
                let lineup = lineups.remove(own.expect("each row comes from a lineup"));
                let mut session = Session::new(&prober, &lineup, config, probe.lang)?;
                let cell = cell_or_reason(row, probe);
                let has_answers =
                    row.status == RowStatus::Ok && row.results.contains_key(&probe.id);
                let attempts = if has_answers {
                    attempts(&mut session, config, probe, &cell, invocation)?
                } else {
                    Vec::new()
                };
                let lacks_command = attempts.iter().all(|attempt| attempt.source.is_empty())
                    || attempts
                        .iter()
                        .any(|attempt| attempt.command.is_none() && !attempt.source.is_empty());
                let hints = match Answer::at(row, &probe.id) {
                    Answer::No | Answer::Alias | Answer::UnknownTarget => {
                        let mut hints = self
                            .nearest(std::slice::from_ref(probe), config, row)
                            .remove(0);
                        let sources = attempts.iter().map(|attempt| attempt.source.as_str());
                        let lines: Vec<&str> = sources
                            .filter(|_| cell.use_instead.is_none() && !probe.is_operation())
                            .collect();
                        hints.extend(
                            self.replacements(&lines, probe.lang, config, row, catalogue)
                                .into_iter()
                                .flatten()
                                .collect::<indexmap::IndexSet<_>>(),
                        );
                        hints
                    }
                    _ => Vec::new(),
                };
                explanations.push(Explanation {
                    probe: probe.id.to_string(),
                    doc: probe.doc.clone(),
                    link: probe.definition.link.clone(),
                    config: row.name.clone(),
                    toolchain: row.toolchain.clone(),
                    command: lacks_command
                        .then(|| Commands::new(&session, probe, invocation).query()),
                    cell,
                    attempts,
                    hints,
                });
            }
        }
        Ok(explanations)
    }
}

fn cell_or_reason(row: &Row, probe: &Probe) -> Cell {
    row.results
        .get(&probe.id)
        .map(|cell| Cell::clone(cell))
        .unwrap_or_else(|| {
            let reason = row
                .ensure_ok()
                .map_or_else(|error| error.to_string(), |()| row.notes.join("; "));
            Cell {
                status: Status::Error,
                diagnostic: Some(reason.into()),
                ..Cell::default()
            }
        })
}

fn attempts(
    session: &mut Session,
    config: &Config,
    probe: &Probe,
    cell: &Cell,
    invocation: &Invocation,
) -> Result<Vec<Attempt>> {
    let mut attempts = Vec::new();
    for (index, variant) in probe.variants().iter().enumerate() {
        let has_won = cell.status == Status::Supported && cell.variant == variant.name;
        let values = match (probe.definition.limit, cell.value.filter(|_| has_won)) {
            (None, _) => vec![None],
            (Some(limit), None) => vec![Some(limit.min)],
            (Some(limit), Some(found)) => (found..=limit.max).take(2).map(Some).collect(),
        };
        for value in values {
            let attempt = Attempt {
                variant: variant.name.clone(),
                value,
                ..Attempt::default()
            };
            let snippet = match probe.snippet(index, config, value) {
                Ok(snippet) => snippet,
                Err(Unasked::Faulty(error)) => return Err(error),
                Err(Unasked::Excluded(why) | Unasked::NeedsFact(why)) => {
                    attempts.push(Attempt {
                        status: Status::Unsupported,
                        diagnostic: Some(why),
                        ..attempt
                    });
                    continue;
                }
            };
            let question = Question {
                probe,
                snippet: snippet.clone(),
            };
            let verdict = session
                .ask(&[question])
                .map_err(|fault| Error::NoVerdict(session.describe(&fault)));
            let (status, diagnostic) = match verdict {
                Ok(verdicts) => (
                    verdicts[0].status,
                    verdicts[0]
                        .errors
                        .first()
                        .map(|error| error.message.clone()),
                ),
                // The tool compiles nothing for this config, and the cell says why.
                Err(_) => (cell.status, cell.diagnostic.as_deref().map(String::from)),
            };
            let commands = Commands::new(session, probe, invocation);
            let has_patterns = !snippet.expectations.is_empty();
            attempts.push(Attempt {
                source: snippet.source.trim_end().into(),
                status,
                diagnostic,
                command: if has_patterns {
                    None
                } else {
                    commands.verdict(&snippet.source, status)
                },
                output_command: has_patterns.then(|| commands.output(&snippet.source)),
                ..attempt
            });
        }
        if has_won {
            break;
        }
    }
    Ok(attempts)
}
