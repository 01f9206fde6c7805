//! Why a cell is what it is, and where the answer would be yes.

mod advice;
mod attempt;
mod causes;
mod command;
mod elsewhere;
mod hints;
mod operations;
mod replacement;
mod report;
mod rewrites;
mod screen;
mod site;
mod written;

pub use attempt::Attempt;
pub use causes::{Cause, Subject, causes};
pub use command::Invocation;
pub use hints::Hint;
pub use site::Site;

use super::render::layout::Reading;
use crate::engine::{Prober, Session};
use crate::error::Result;
use crate::isa::Kind;
use crate::matrix::{Cell, Row, RowStatus, Status};
use crate::probe::{Catalogue, Probe};
use crate::target::{Config, Lang};
use hints::{Asking, Search, has_answered};
use serde::Serialize;
use std::sync::Arc;

/// Why one probe has its answer on one config.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Explanation {
    /// The probe's id, or the mnemonic.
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

/// Explains a probe of `catalogue`, or a name that [`Prober::mnemonics`] takes, on each config and toolchain.
///
/// ```
/// use asmcaps::report::{Invocation, explain};
/// use asmcaps::{Catalogue, Prober, Targets};
///
/// let (prober, configs) = (Prober::new().toolchain("rustc"), [Targets::builtin().config("gfx942")?]);
/// let why = explain(&prober, "dpp.row_share", &configs, &Catalogue::builtin(), &Invocation::default())?;
/// assert!(why[0].hints.iter().any(|hint| hint.to_string().contains("gfx1030")));
/// # Ok::<(), asmcaps::Error>(())
/// ```
pub fn explain(
    prober: &Prober,
    name: &str,
    configs: &[Config],
    catalogue: &Catalogue,
    invocation: &Invocation,
) -> Result<Vec<Explanation>> {
    let kind = Kind::of(name).filter(|_| catalogue.find(name).is_none());
    let named = |lang| Arc::new(Probe::from_text(name, lang, name));
    let (probe, asking) = match kind {
        Some(_) => (named(Lang::Amdgcn), Asking::Mnemonics(catalogue)),
        None => (catalogue.get(name)?, Asking::Snippets),
    };
    let lowering = prober.clone().encodings(true).lowerings(true);
    let matrix = asking.matrix(&lowering, std::slice::from_ref(&probe), configs)?;
    let mut explanations = Vec::new();
    for config in configs {
        let lang = kind.and_then(|kind| kind.lang(config.target().family));
        let probe = lang.map_or(probe.clone(), named);
        let mut lineups = prober.toolchains().lineups(config, &[probe.lang])?;
        for row in matrix
            .configs
            .iter()
            .filter(|row| row.name == config.name())
        {
            let own = lineups.iter().position(|lineup| {
                lineup
                    .tool(probe.lang)
                    .is_ok_and(|tool| has_answered(&tool, row))
            });
            let lineup = lineups.remove(own.expect("each row comes from a lineup"));
            let mut session = Session::new(&lowering, &lineup, config, probe.lang)?;

            let cell = cell_or_reason(row, &probe);
            let mut attempts = Vec::new();
            if row.status == RowStatus::Ok && row.results.contains_key(name) {
                let list = match kind {
                    None => attempt::for_probe,
                    Some(Kind::Mnemonic) => attempt::for_mnemonic,
                    Some(Kind::Feature(_)) => attempt::for_feature,
                    Some(Kind::Ptx | Kind::Builtin(_)) => attempt::for_use,
                };
                attempts = list(&mut session, &probe, &cell, invocation)?;
            }
            let tried = || attempts.iter().filter(|attempt| !attempt.source.is_empty());
            let lacks_command =
                tried().next().is_none() || tried().any(|attempt| attempt.command.is_none());
            let search = Search {
                prober,
                config,
                row,
                asking,
            };
            let mut hints = Vec::new();
            if matches!(
                Reading::at(row, name),
                Reading::No | Reading::Misleading | Reading::UnknownTarget
            ) {
                hints = search.nearest(std::slice::from_ref(&probe)).remove(0);
            }
            if cell.status == Status::Unsupported && !probe.is_operation() {
                let sources: Vec<&str> = tried().map(|attempt| attempt.source.as_str()).collect();
                hints.extend(search.instead_of(&probe, &sources, &hints, catalogue));
            }
            explanations.push(Explanation {
                probe: name.into(),
                doc: matrix
                    .probes
                    .get(name)
                    .map_or(&probe.doc, |it| &it.doc)
                    .clone(),
                link: probe.definition.link.clone(),
                config: row.name.clone(),
                toolchain: row.toolchain.clone(),
                command: lacks_command.then(|| invocation.query(&session, &probe)),
                cell,
                attempts,
                hints,
            });
        }
    }
    Ok(explanations)
}

fn cell_or_reason(row: &Row, probe: &Probe) -> Cell {
    if let Some(cell) = row.results.get(&probe.id) {
        return Cell::clone(cell);
    }
    let fault = row.ensure_ok().err();
    let reason = fault.map_or(row.notes.join("; "), |error| error.to_string());
    Cell {
        status: Status::Error,
        diagnostic: Some(reason.into()),
        ..Cell::default()
    }
}
