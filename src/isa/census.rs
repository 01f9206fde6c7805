//! Every instruction of one config: what the disassembler prints and the assembler takes back.

use super::assembler::{encoded, rejections};
use super::{disassembler, sweep};
use crate::amdgpu::instruction::{Form, Instruction};
use crate::amdgpu::listing;
use crate::engine::{Findings, Session};
use crate::error::Result;
use crate::matrix::Cell;
use indexmap::IndexSet;
use std::collections::BTreeMap;
use std::sync::Arc;

/// The lines that show a mnemonic in one form.
type Sightings<'a> = BTreeMap<(&'a str, Form), Vec<&'a str>>;

pub(super) fn take(session: &Session) -> Result<Findings> {
    let tool = disassembler::find(session)?;
    let mut findings = session.remember(("census", tool.identity(), sweep::FORMATS), || {
        let (disassembly, crashes) = disassembler::run(session, &tool)?;
        let examples = first_accepted(session, sightings(&disassembly))?;
        let note = format!(
            "{} crashed on {crashes} of the swept words, so the census may lack an instruction",
            tool.name()
        );
        Ok(Findings {
            cells: cells(session, examples)?,
            notes: Vec::from_iter((crashes > 0).then_some(note)),
            ..Findings::default()
        })
    })?;
    let known = &session.doubts.known;
    for (name, cell) in &mut findings.cells {
        let cell = Arc::make_mut(cell);
        cell.forms.retain(|form| !known.has_form(name, form));
        if let Some(finding) = known.find_in(name).first() {
            *cell = finding.applied_to(std::mem::take(cell));
        }
    }
    Ok(findings)
}

fn sightings(disassembly: &str) -> Sightings<'_> {
    let mut lines = IndexSet::<&str>::from_iter(disassembly.lines().map(str::trim));
    lines.retain(|line| line.starts_with(char::is_alphabetic) && listing::is_sound(line));
    // The fewest modifiers first.
    lines.sort_by_cached_key(|line| {
        let operands = Instruction::parse(line).flat_map(Instruction::operands);
        operands.filter(|operand| !operand.follows_comma).count()
    });
    let mut sightings = Sightings::new();
    for line in lines {
        for half in Instruction::parse(line) {
            let key = (half.base(), half.form());
            sightings.entry(key).or_default().push(line);
        }
    }
    sightings
}

/// The plainest line of each form that assembles. The first nearly always does, so the others
/// wait for a second round.
fn first_accepted<'a>(
    session: &Session,
    mut sightings: Sightings<'a>,
) -> Result<BTreeMap<(&'a str, Form), &'a str>> {
    let mut accepted = BTreeMap::new();
    for (skip, take) in [(0, 1), (1, usize::MAX)] {
        let (keys, lines): (Vec<_>, Vec<_>) = sightings
            .iter()
            .flat_map(|(key, lines)| lines.iter().skip(skip).take(take).map(|line| (*key, *line)))
            .unzip();
        let rejections = rejections(session, &lines)?;
        for ((key, line), rejection) in keys.into_iter().zip(lines).zip(rejections) {
            if rejection.is_none() && sightings.remove(&key).is_some() {
                accepted.insert(key, line);
            }
        }
    }
    Ok(accepted)
}

fn cells(
    session: &Session,
    examples: BTreeMap<(&str, Form), &str>,
) -> Result<BTreeMap<Arc<str>, Arc<Cell>>> {
    let mut instructions: BTreeMap<&str, (&str, Vec<Form>)> = BTreeMap::new();
    for ((mnemonic, form), line) in examples {
        let (_, forms) = instructions.entry(mnemonic).or_insert((line, Vec::new()));
        forms.push(form);
    }
    let lines: Vec<&str> = instructions.values().map(|(line, _)| *line).collect();
    let cells = instructions.into_iter().zip(encoded(session, &lines)?);
    let cells = cells.map(|((mnemonic, (line, forms)), mut cell)| {
        cell.text = Some(line.into());
        if forms != [Form::Plain] {
            cell.forms = forms.iter().map(|form| form.name().into()).collect();
        }
        (mnemonic.into(), Arc::new(cell))
    });
    Ok(cells.collect())
}
