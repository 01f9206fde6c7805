//! Single instructions, given to the session's assembler in batches.

use crate::engine::{Outcome, Session};
use crate::error::{Error, Result};
use crate::matrix::{Cell, Status};
use crate::toolchain::language::syntax_of;
use crate::toolchain::{ConfigFault, Tool, disassembler};
use std::collections::BTreeMap;
use std::sync::Arc;

/// What the assembler says of a mnemonic that it has, when more operands could follow.
pub(super) const TOO_FEW: &str = "too few operands";

/// The libLLVM that the session's clang loads. It holds the same assembler, and stays loaded
/// between questions, but cannot take clang's arguments.
pub(super) fn library(session: &Session) -> Option<Arc<Tool>> {
    let (prober, tool) = (session.prober, &session.tool);
    let is_plain_clang = !tool.kind.disassembles() && prober.options.args.is_empty();
    is_plain_clang.then(|| disassembler::library_of(prober.toolchains(), tool))?
}

/// The lines that `search` finds by questioning an assembler, each with its cell. A
/// `scout` is searched with first, and counts only if the session's tool takes all that it found.
pub(super) fn found<K: Ord, L: AsRef<str>>(
    session: &Session,
    scout: Option<Arc<Tool>>,
    search: impl Fn(&Tool) -> Result<BTreeMap<K, L>>,
) -> Result<BTreeMap<K, (L, Cell)>> {
    let with = |tool: &Tool| {
        let found = search(tool)?;
        let cells = encoded(session, &Vec::from_iter(found.values().map(L::as_ref)))?;
        let pairs = found.into_iter().zip(cells);
        Ok(BTreeMap::from_iter(
            pairs.map(|((key, line), cell)| (key, (line, cell))),
        ))
    };
    match scout.map(|scout| with(&scout)) {
        Some(Ok(found)) => Ok(found),
        _ => with(&session.tool),
    }
}

/// For each line, why an assembler rejects it, if it does.
pub(super) fn rejections(
    session: &Session,
    tool: &Tool,
    lines: &[&str],
) -> Result<Vec<Option<String>>> {
    let outcomes = session.outcomes(tool, lines)?;
    let rejection = |(outcome, line): (Outcome, &&str)| match outcome {
        Outcome::Accepted(_) => Ok(None),
        Outcome::Rejected(mut errors, _) => Ok(Some(errors.swap_remove(0).message)),
        Outcome::Failed(why) => Err(failure(session, line, &why)),
    };
    outcomes.into_iter().zip(lines).map(rejection).collect()
}

/// For each line, which the assembler has to accept, a cell with its canonical text and bytes.
fn encoded(session: &Session, lines: &[&str]) -> Result<Vec<Cell>> {
    let outcomes = session.listings(lines)?;
    let cell = |(outcome, line): (Outcome, &&str)| match outcome {
        Outcome::Accepted(output) => {
            let (text, encoding) = syntax_of(session.lang).encoding(&output.text).unzip();
            Ok(Cell {
                status: Status::Supported,
                text: text.map(Into::into),
                encoding: encoding.map(Into::into),
                ..Cell::default()
            })
        }
        Outcome::Rejected(..) => Err(failure(session, line, "changed its answer")),
        Outcome::Failed(why) => Err(failure(session, line, &why)),
    };
    outcomes.into_iter().zip(lines).map(cell).collect()
}

fn failure(session: &Session, line: &str, why: &str) -> Error {
    session.no_verdict(&ConfigFault::Broken(format!("{why}, on `{line}`")))
}
