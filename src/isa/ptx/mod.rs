//! PTX instructions by their own spelling.

pub(super) mod grammar;
mod operands;

use super::uses::{self, Proof, Settled, Use};
use crate::engine::{Findings, Session};
use crate::error::Result;
use crate::matrix::{Cell, Status};
use regex::regex;

/// How ptxas starts to say that no target has a name.
const UNKNOWN: [&str; 2] = ["Unknown modifier", "Not a name of any known instruction"];

/// A cell for each name. One that is a prefix of listed forms has its own only if it is also a
/// whole instruction here.
pub(super) fn resolve(session: &mut Session, names: &[&str]) -> Result<Findings> {
    let snippets = |name: &str| grammar::snippets(name).into_iter().map(Use::new);
    let whole = Vec::from_iter(names.iter().map(|name| Vec::from_iter(snippets(name))));
    let settled = uses::settle(session, names, &whole, &|name, why| {
        // Neither of these is left as an answer.
        let is_moot = says_unknown(why) || !grammar::forms_under(name).is_empty();
        match is_moot || grammar::is_listed(name) || blames_target(why) {
            true => Proof::Given,
            false => Proof::Elsewhere,
        }
    })?;
    let is_kept = |(name, settled): &(&str, Settled)| {
        settled.cell.status == Status::Supported || grammar::forms_under(name).is_empty()
    };
    let (open, mut done): (Vec<_>, Vec<_>) = (names.iter().copied().zip(settled))
        .filter(is_kept)
        .partition(|(_, settled)| settled.is_open);

    // What is left may be the start of a form that is not listed.
    let completed = |name| {
        let completions = grammar::completions(name).into_iter();
        Vec::from_iter(completions.filter_map(|whole| {
            let first = snippets(&whole).next()?;
            Some(first.answering_as(&whole))
        }))
    };
    let names = Vec::from_iter(open.iter().map(|(name, _)| *name));
    let longer = Vec::from_iter(names.iter().map(|name| completed(name)));
    let again = uses::settle(session, &names, &longer, &|name, why| {
        // Otherwise the target may lack only the end that was added.
        let is_own = |part: &str| format!(".{name}.").contains(&format!(".{part}."));
        let subject = why.split('\'').nth(1).map(|it| it.trim_start_matches('.'));
        match (blames_target(why) || says_unknown(why)) && subject.is_some_and(is_own) {
            true => Proof::Given,
            false => Proof::None,
        }
    })?;
    let best = |((name, first), second): ((_, Settled), Settled)| (name, first.or(second));
    done.extend(open.into_iter().zip(again).map(best));
    Ok(uses::findings(session, done))
}

/// Whether ptxas says that an instruction needs another target or another version of PTX.
pub(super) fn blames_target(why: &str) -> bool {
    regex!(r"(?:requires|not supported on|not supported for) (?:\.target|PTX ISA)").is_match(why)
}

fn says_unknown(why: &str) -> bool {
    UNKNOWN.iter().any(|start| why.starts_with(start))
}

/// Whether a cell says that the tool does not know the name at all.
pub(super) fn is_unknown(cell: &Cell) -> bool {
    cell.diagnostic.as_deref().is_some_and(says_unknown)
}
