//! Every instruction of one config: what the disassembler prints and the assembler takes back.

use super::assembler::{found, library, rejections};
use super::{disassembler, sweep};
use crate::amdgpu::instruction::{Form, Instruction};
use crate::amdgpu::listing;
use crate::engine::{Findings, Session};
use crate::error::Result;
use crate::matrix::Cell;
use crate::toolchain::Tool;
use indexmap::IndexSet;
use std::collections::BTreeMap;
use std::sync::Arc;

/// The lines that show a mnemonic in one form.
type Sightings<'a> = BTreeMap<(&'a str, Form), Vec<&'a str>>;

pub(super) fn take(session: &Session) -> Result<Findings> {
    let tool = disassembler::find(session)?;
    let mut findings = session.remember(("census", tool.identity(), sweep::FORMATS), || {
        let (disassembly, crashes) = disassembler::run(session, &tool)?;
        let sightings = sightings(&disassembly);
        let search = |tool: &Tool| first_accepted(session, tool, &sightings);
        let examples = found(session, library(session), search)?;
        let note = format!(
            "{} crashed on {crashes} of the swept words, so the census may lack an instruction",
            tool.name()
        );
        Ok(Findings {
            cells: cells(examples),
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
    tool: &Tool,
    sightings: &Sightings<'a>,
) -> Result<BTreeMap<(&'a str, Form), &'a str>> {
    let mut accepted = BTreeMap::new();
    for (skip, take) in [(0, 1), (1, usize::MAX)] {
        let (keys, lines): (Vec<_>, Vec<_>) = (sightings.iter())
            .filter(|(key, _)| !accepted.contains_key(*key))
            .flat_map(|(key, lines)| lines.iter().skip(skip).take(take).map(|line| (*key, *line)))
            .unzip();
        let rejections = rejections(session, tool, &lines)?;
        for ((key, line), rejection) in keys.into_iter().zip(lines).zip(rejections) {
            if rejection.is_none() {
                accepted.entry(key).or_insert(line);
            }
        }
    }
    Ok(accepted)
}

/// A mnemonic's example is that of its plainest form.
fn cells(examples: BTreeMap<(&str, Form), (&str, Cell)>) -> BTreeMap<Arc<str>, Arc<Cell>> {
    let mut instructions: BTreeMap<&str, (Cell, Vec<Form>)> = BTreeMap::new();
    for ((mnemonic, form), (line, mut cell)) in examples {
        cell.text = Some(line.into());
        let (_, forms) = instructions.entry(mnemonic).or_insert((cell, Vec::new()));
        forms.push(form);
    }
    let cells = instructions
        .into_iter()
        .map(|(mnemonic, (mut cell, forms))| {
            if forms != [Form::Plain] {
                cell.forms = forms.iter().map(|form| form.name().into()).collect();
            }
            (mnemonic.into(), Arc::new(cell))
        });
    cells.collect()
}
