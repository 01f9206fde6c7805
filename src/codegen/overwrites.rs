//! Finds where an operation overwrites a VCC, SCC or M0 that the code around it still needs.

use crate::amdgpu::analysis::EntryKind;
use crate::amdgpu::analysis::flow::State;
use crate::amdgpu::analysis::op::{Op, READ, WRITE};
use crate::amdgpu::analysis::program::Program;
use crate::amdgpu::analysis::registers::Regs;
use crate::probe::definition::Implicit;
use std::collections::{BTreeMap, BTreeSet};

/// The halves of VCC are apart, since a wave of 32 may keep something else in the upper one.
const WATCHED: [(Regs, Implicit); 4] = [
    (Regs::VCC.part(0, 1), Implicit::Vcc),
    (Regs::VCC.part(1, 1), Implicit::Vcc),
    (Regs::SCC, Implicit::Scc),
    (Regs::M0, Implicit::M0),
];

/// What LDS accesses need on gfx8. Code around an operation may well count on it.
const NO_LDS_BOUND: &str = "s_mov_b32 m0, -1";

/// The use of an operation that an instruction is part of.
#[derive(Clone, Copy)]
pub(super) struct Owner<'a> {
    pub number: usize,
    pub gives: &'a [Implicit],
    pub clobbers: &'a [String],
}

/// By the number of a use: what it overwrites, and a line of the code that reads that afterwards.
pub(super) type Overwrites = BTreeMap<usize, (Implicit, usize)>;

/// What a register may hold.
#[derive(Clone, Default, PartialEq)]
struct Held {
    /// The lines that put a value there on purpose. `None` is what came before the code.
    writers: BTreeSet<Option<usize>>,
    /// The uses that have overwritten it since.
    spoilers: BTreeSet<usize>,
}

impl State for Held {
    fn join(&mut self, other: &Self) -> bool {
        let before = self.writers.len() + self.spoilers.len();
        self.writers.extend(&other.writers);
        self.spoilers.extend(&other.spoilers);
        before < self.writers.len() + self.spoilers.len()
    }
}

/// `owners` has one entry for each line of the code.
pub(super) fn find(program: &Program, owners: &[Option<Owner>]) -> Overwrites {
    let mut ops = vec![None; owners.len()];
    for (line, op) in (program.flows.iter().flat_map(|it| &it.blocks)).flat_map(|it| it.lines()) {
        ops[line] = Some(op);
    }
    let code = Owned { ops, owners };
    let text = |line: usize| program.code.lines[line].text;
    let mut found = Overwrites::new();
    for (flow, (regs, name)) in (program.flows.iter()).flat_map(|it| WATCHED.map(|w| (it, w))) {
        let mut start = Held::default();
        if program.code.entries[flow.entry].kind != EntryKind::Kernel {
            start.writers.insert(None);
        }
        let by_block = flow.solve(start, |block, held| {
            let mut found = Vec::new();
            for (line, op) in flow.blocks[block].lines() {
                let is_own =
                    || (code.mates((0..line).rev(), line)).any(|it| it.touches(WRITE, regs));
                if op.touches(READ, regs) && !held.spoilers.is_empty() && !is_own() {
                    // Each is reported once, with its first reader.
                    let spoilers = std::mem::take(&mut held.spoilers).into_iter();
                    found.extend(spoilers.map(|number| (number, (name, line))));
                }
                if !op.touches(WRITE, regs) {
                    continue;
                }
                let is_lost = |writer: &Option<usize>| {
                    text(line) != NO_LDS_BOUND || writer.is_some_and(|it| text(it) != NO_LDS_BOUND)
                };
                match owners[line].filter(|owner| !code.is_result(line, owner, regs, name)) {
                    Some(owner) if held.writers.iter().any(is_lost) => {
                        held.spoilers.insert(owner.number);
                    }
                    Some(_) => {}
                    None => (held.writers, held.spoilers) = ([Some(line)].into(), [].into()),
                }
            }
            found
        });
        for (number, overwrite) in by_block.into_iter().flatten() {
            found.entry(number).or_insert(overwrite);
        }
    }
    found
}

/// The instructions by line, with their uses.
struct Owned<'a> {
    ops: Vec<Option<&'a Op>>,
    owners: &'a [Option<Owner<'a>>],
}

impl Owned<'_> {
    /// The instructions on these lines, for as long as they are of the same use as `line`.
    fn mates(&self, lines: impl Iterator<Item = usize>, line: usize) -> impl Iterator<Item = &Op> {
        let number = |line: usize| self.owners[line].map(|owner| owner.number);
        let mates =
            lines.take_while(move |it| number(*it).is_some() && number(*it) == number(line));
        mates.filter_map(|line| self.ops[line])
    }

    /// Whether writing the register is the operation's work: it says so, or the instruction is
    /// there for nothing else and the operation itself has no use for the value.
    fn is_result(&self, line: usize, owner: &Owner, regs: Regs, name: Implicit) -> bool {
        let later = || self.mates(line + 1..self.owners.len(), line);
        let is_main_result = self.ops[line].is_some_and(|op| {
            op.regs(WRITE)
                .next()
                .is_some_and(|first| first.overlaps(regs))
                && !op.touches(WRITE, Regs::EXEC)
        });
        let is_clobber = (owner.clobbers.iter()).any(|it| it.eq_ignore_ascii_case(name.name()));
        owner.gives.contains(&name)
            || is_main_result && !later().any(|op| is_clobber || op.touches(READ, regs))
    }
}
