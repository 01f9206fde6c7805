//! Whether one config has a mnemonic, which the assembler tells when given it with no operands.

use super::assembler::{TOO_FEW, found, library, rejections};
use super::operands;
use crate::amdgpu::instruction::{Instruction, base, has_dpp_suffix};
use crate::amdgpu::listing;
use crate::engine::Session;
use crate::error::{Error, Result};
use crate::matrix::{Cell, Status};
use crate::probe::Catalogue;
use crate::toolchain::{ConfigFault, Tool};
use std::collections::BTreeMap;
use std::sync::Arc;

/// How the assembler starts to say that it has a name for no target at all.
const UNKNOWN: &str = "invalid instruction";
/// What it says of a name that it has, but not for this config.
const ABSENT: [&str; 2] = ["not supported", "requires wavesize"];
/// What it says of a name that this config has. The second is for one that takes no operands on
/// other chips.
const PRESENT: [&str; 2] = [TOO_FEW, "operands are not valid"];

/// For fewer mnemonics than this, loading a library costs more than the runs that it would save.
const WORTH_A_SCOUT: usize = 8;

/// Mnemonics, each with a line that assembles somewhere if one is known.
pub(super) type Wanted<'a> = BTreeMap<&'a str, Option<&'a str>>;

/// A cell for each mnemonic. With `explains`, it has an example and says what an alias becomes.
pub(super) fn resolve(
    session: &mut Session,
    catalogue: &Catalogue,
    wanted: &Wanted,
    explains: bool,
) -> Result<BTreeMap<Arc<str>, Arc<Cell>>> {
    if wanted.is_empty() {
        return Ok(BTreeMap::new());
    }
    let cells = session.remember(("mnemonics", wanted, explains), || {
        ask(session, wanted, explains)
    })?;
    let known = session.doubts.known.clone();
    let checked = wanted.keys().zip(cells).map(|(name, mut cell)| {
        if cell.status == Status::Supported
            && let Some(finding) = known.find_in(name).first()
        {
            cell = finding.applied_to(cell);
        }
        // An example names the alias outright, so the catalogue is searched only for those.
        if cell.status == Status::Supported && (cell.alias_of.is_some() || cell.text.is_none()) {
            cell.use_instead = replacement(session, catalogue, name)?;
            if cell.use_instead.is_some() {
                cell.mark_as_alias();
            }
        }
        Ok(((*name).into(), Arc::new(cell)))
    });
    checked.collect()
}

/// Whether a cell says that the tool does not know the name at all.
pub(super) fn is_unknown(cell: &Cell) -> bool {
    (cell.diagnostic.as_ref()).is_some_and(|why| why.starts_with(UNKNOWN))
}

/// The names that the assembler offers for an unknown one.
pub(super) fn suggestions(cell: &Cell) -> impl Iterator<Item = &str> {
    let list = cell
        .diagnostic
        .as_deref()
        .and_then(|why| why.split_once("did you mean: "));
    list.into_iter()
        .flat_map(|(_, list)| list.trim_end_matches('?').split(", "))
}

fn ask(session: &Session, wanted: &Wanted, explains: bool) -> Result<Vec<Cell>> {
    let names: Vec<&str> = wanted.keys().copied().collect();
    let rejected = rejections(session, &session.tool, &names)?;
    let mut rejected = BTreeMap::from_iter(names.iter().copied().zip(rejected));
    let second_halves = second_halves(session, &rejected)?;
    rejected.extend(second_halves.keys().map(|name| (*name, None)));
    let cells = rejected
        .into_iter()
        .map(|(name, why)| verdict(session, name, why));
    let mut cells: Vec<Cell> = cells.collect::<Result<_>>()?;

    // The assembler lists DPP forms that no control is valid for, so those need an example.
    let present = wanted.iter().zip(&cells).filter(|((name, _), cell)| {
        cell.status == Status::Supported && (explains || has_dpp_suffix(name))
    });
    let present: Vec<_> = present
        .map(|((name, hint), _)| (*name, second_halves.get(name).map(String::as_str).or(*hint)))
        .collect();
    // A DPP form with no example is a no, which only the tool itself may say.
    let may_scout =
        present.len() >= WORTH_A_SCOUT && !present.iter().any(|(name, _)| has_dpp_suffix(name));
    let scout = may_scout.then(|| library(session)).flatten();
    let search = |tool: &Tool| operands::examples(session, tool, &present);
    let mut examples = faithful(session, found(session, scout, search)?)?;
    for (name, cell) in names.iter().zip(&mut cells) {
        if let Some(example) = examples.remove(name) {
            *cell = example;
            cell.alias_of = alias_of(name, text_of(cell));
        } else if cell.status == Status::Supported && has_dpp_suffix(name) {
            *cell = Cell::unsupported("no DPP control is valid for this instruction");
        }
    }
    Ok(cells)
}

fn text_of(cell: &Cell) -> &str {
    cell.text.as_deref().unwrap_or_default()
}

/// A cell for each example whose canonical text assembles. LLVM lets some wrong operands through,
/// and then prints a line that it would not take.
fn faithful<'a>(
    session: &Session,
    examples: BTreeMap<&'a str, (String, Cell)>,
) -> Result<BTreeMap<&'a str, Cell>> {
    let texts = Vec::from_iter(examples.values().map(|(_, cell)| text_of(cell)));
    let rejections = rejections(session, &session.tool, &texts)?;
    let cells = examples.into_iter().map(|(name, (_, cell))| (name, cell));
    let judged = cells.zip(rejections);
    let kept = judged.filter(|((_, cell), rejection)| {
        !text_of(cell).is_empty() && listing::is_sound(text_of(cell)) && rejection.is_none()
    });
    Ok(kept.map(|(example, _)| example).collect())
}

/// Some names exist only as the second half of a dual instruction, and are unknown alone.
/// Gives a line that assembles for each of those.
fn second_halves<'a>(
    session: &Session,
    rejected: &BTreeMap<&'a str, Option<String>>,
) -> Result<BTreeMap<&'a str, String>> {
    let unknown = rejected.iter().filter(|(name, why)| {
        name.starts_with("v_dual_") && why.as_ref().is_some_and(|why| why.starts_with(UNKNOWN))
    });
    let dual = |name| format!("v_dual_mov_b32 v0, v1 :: {name} v3, v34, v66");
    let tries = Vec::from_iter(unknown.map(|(name, _)| (*name, dual(name))));
    let lines = Vec::from_iter(tries.iter().map(|(_, line)| line.as_str()));
    let again = rejections(session, &session.tool, &lines)?;
    let accepted = tries
        .into_iter()
        .zip(again)
        .filter(|(_, why)| why.is_none());
    Ok(accepted.map(|(tried, _)| tried).collect())
}

fn verdict(session: &Session, name: &str, rejection: Option<String>) -> Result<Cell> {
    match rejection.filter(|why| !is_present(why)) {
        None => Ok(Cell {
            status: Status::Supported,
            ..Cell::default()
        }),
        Some(why) if why.starts_with(UNKNOWN) || ABSENT.iter().any(|words| why.contains(words)) => {
            Ok(Cell::unsupported(&why))
        }
        Some(why) => Err(session.no_verdict(&ConfigFault::Broken(format!(
            "says of `{name}` neither yes nor no: {why}"
        )))),
    }
}

fn is_present(rejection: &str) -> bool {
    PRESENT.iter().any(|words| rejection.starts_with(words))
}

fn alias_of(name: &str, example: &str) -> Option<Arc<str>> {
    let printed = || Instruction::parse(example).map(Instruction::base);
    let is_itself = printed().any(|printed| printed == base(name));
    printed().next().filter(|_| !is_itself).map(Into::into)
}

/// The operation to use, if a probe shows that `name` is an alias with another meaning here.
fn replacement(
    session: &mut Session,
    catalogue: &Catalogue,
    name: &str,
) -> Result<Option<Arc<str>>> {
    let name = base(name);
    for probe in catalogue.mentioning(name) {
        if probe.definition.alias.is_some()
            && Instruction::parse(probe.source())
                .map(Instruction::base)
                .eq([name])
            && probe.lang == session.lang
            && let Some(cell) = session.cells(std::slice::from_ref(probe))?.remove(0)
        {
            if cell.status == Status::Error {
                let why = cell.diagnostic.as_deref().unwrap_or_default();
                return Err(Error::NoVerdict(format!(
                    "could not tell what `{name}` means on {}: {why}",
                    session.config
                )));
            }
            if cell.use_instead.is_some() {
                return Ok(cell.use_instead);
            }
        }
    }
    Ok(None)
}

/// These are clang 23's words for `s_wakeup` on gfx1310, where it has gained an operand.
#[test]
fn a_complaint_about_operands_shows_that_the_mnemonic_is_there() {
    assert!(is_present("operands are not valid for this GPU or mode"));
    assert!(!is_present("instruction not supported on this GPU"));
}
