//! The snippets behind a cell, and the parts of a command that asks about one of them again.

use crate::engine::{Question, Session};
use crate::error::Result;
use crate::matrix::{Cell, Status};
use crate::probe::definition::Variant;
use crate::probe::{Probe, Snippet, Unasked};
use crate::target::Config;
use crate::toolchain::{ConfigFault, Job};

/// One snippet of a cell, with its verdict. Until [`judge`] has run, that is the cell's.
pub(crate) struct Case<'a> {
    /// Its snippet is empty unless it [`is_asked`](Self::is_asked).
    pub question: Question<'a>,
    pub variant: &'a Variant,
    /// The number that is tried, for a limit.
    pub value: Option<i64>,
    pub is_past_limit: bool,
    /// False for a variant whose condition is false here.
    pub is_asked: bool,
    pub status: Status,
    pub diagnostic: Option<String>,
}

impl Case<'_> {
    /// What the tool says, if it rejects the snippet.
    pub(crate) fn rejection(&self) -> Option<&str> {
        let is_rejected = self.status == Status::Unsupported;
        self.diagnostic.as_deref().filter(|_| is_rejected)
    }
}

/// Each variant up to the one that won. A limit has its largest value and the next.
pub(crate) fn cases<'a>(probe: &'a Probe, cell: &Cell, config: &Config) -> Result<Vec<Case<'a>>> {
    let mut cases = Vec::new();
    for (index, variant) in probe.variants().iter().enumerate() {
        let has_won = cell.status == Status::Supported && cell.variant == variant.name;
        let values = match (probe.definition.limit, cell.value.filter(|_| has_won)) {
            (None, _) => vec![None],
            (Some(limit), None) => vec![Some(limit.min)],
            (Some(limit), Some(found)) => (found..=limit.max).take(2).map(Some).collect(),
        };
        for (position, value) in values.into_iter().enumerate() {
            let (snippet, excuse) = match probe.snippet(index, config, value) {
                Ok(snippet) => (snippet, None),
                Err(Unasked::Faulty(error)) => return Err(error),
                Err(Unasked::Excluded(why) | Unasked::NeedsFact(why)) => {
                    (Snippet::new("", Default::default()), Some(why))
                }
            };
            cases.push(Case {
                question: Question { probe, snippet },
                variant,
                value,
                is_past_limit: position > 0,
                is_asked: excuse.is_none(),
                status: excuse.as_ref().map_or(cell.status, |_| Status::Unsupported),
                diagnostic: excuse.or(cell.diagnostic.as_deref().map(String::from)),
            });
        }
        if has_won {
            break;
        }
    }
    Ok(cases)
}

/// Gives each case its own verdict, since a cell has one for all its variants.
pub(crate) fn judge(session: &mut Session, cases: &mut [Case]) -> Result<(), ConfigFault> {
    let asked = Vec::from_iter(cases.iter_mut().filter(|case| case.is_asked));
    let questions = Vec::from_iter(asked.iter().map(|case| case.question.clone()));
    for (case, verdict) in asked.into_iter().zip(session.judge(&questions)?) {
        case.status = verdict.status;
        case.diagnostic = verdict.errors.first().map(|error| error.message.clone());
    }
    Ok(())
}

/// The options of `asmcaps` that give a job's config and settings. `tools` name its toolchains.
pub(crate) fn selection(job: &Job, tools: &[String], others: &[String]) -> Vec<String> {
    let mut words = vec!["--target".into(), job.config.name()];
    for tool in tools {
        words.extend(["--toolchain".into(), tool.clone()]);
    }
    words.extend_from_slice(others);
    words.extend(job.options.includes_and_defines());
    words
}

/// The end of an `asmcaps` command: the job's arguments for the tool, after `--`.
pub(crate) fn tool_arguments(job: &Job) -> impl Iterator<Item = String> {
    let dashes = job.extra_args().next().map(|_| "--".into());
    dashes.into_iter().chain(job.extra_args().cloned())
}
