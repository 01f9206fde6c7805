//! What a kernel and the functions that it calls make use of.

use super::held::{Held, Misuse, Registers};
use super::memory::{self, Reach};
use super::wave::Evidence;
use crate::amdgpu::analysis::flow::{Exit, Flow};
use crate::amdgpu::analysis::op::{A, Op};
use crate::amdgpu::analysis::program::Program;
use crate::amdgpu::analysis::registers::Regs;
use crate::amdgpu::object::{Trait, Traits};
use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap};

/// How much of something is needed, and the first line that needs so much.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Peak(Option<(u32, Reverse<usize>)>);

impl Peak {
    pub(super) fn raise(&mut self, amount: u32, line: usize) {
        *self = Self(Some((amount, Reverse(line)))).max(*self);
    }

    pub(super) fn amount(self) -> u32 {
        self.0.map_or(0, |peak| peak.0)
    }

    /// Its line, if more than `limit` is needed.
    pub(super) fn above(self, limit: u32) -> Option<usize> {
        self.0.filter(|peak| peak.0 > limit).map(|peak| peak.1.0)
    }
}

#[derive(Clone, Default)]
pub(super) struct Usage {
    pub vgprs: Peak,
    pub agprs: Peak,
    /// Numbered ones, on the chips that count them.
    pub sgprs: Peak,
    /// How many more VCC, the xnack mask and flat scratch need there.
    pub special_sgprs: u32,
    /// One past the highest VGPR that holds the amount of a 64-bit shift.
    pub shift_amounts: Peak,
    pub memory: Reach,
    pub wave: Evidence,
    pub misuses: Vec<Misuse>,
}

/// They are stacked from the top of a wave's SGPRs, so each needs room for those before it.
const SPECIAL_SGPRS: [(Regs, u32); 3] = [
    (Regs::VCC, 2),
    (Regs::SGPRS.part(104, 2), 4),
    (Regs::SGPRS.part(102, 2), 6),
];

pub(crate) const WIDE_SHIFTS: [&str; 3] = ["v_lshlrev_b64", "v_lshrrev_b64", "v_ashrrev_i64"];

impl Usage {
    /// Of one flow, without its callees.
    pub(super) fn of(program: &Program, flow: &Flow, start: Registers) -> Self {
        let text = |line: usize| program.code.lines[line].text;
        let blocks = flow.solve(start, |block, held| {
            let (block, mut usage) = (&flow.blocks[block], Self::default());
            for (line, op) in block.lines() {
                usage.add_registers(line, text(line), op);
                usage.wave.add(line, text(line), op);
                usage.memory.add(line, text(line), op, held);
                held.step(line, text(line), op, &mut usage.misuses);
            }
            if block.exit == Exit::Call {
                held.call();
            }
            usage
        });
        let mut whole = Self::default();
        blocks.iter().for_each(|block| whole.merge(block));
        whole
    }

    fn add_registers(&mut self, line: usize, text: &str, op: &Op) {
        if WIDE_SHIFTS.iter().any(|shift| text.starts_with(shift)) {
            let amount = op
                .regs(A)
                .next()
                .map_or(0, |it| it.numbers_in(Regs::VGPRS).end);
            self.shift_amounts.raise(amount.into(), line);
        }
        for regs in op.accesses.iter().map(|access| access.regs) {
            let end = |file| u32::from(regs.numbers_in(file).end);
            if regs.overlaps(Regs::VECTORS) {
                self.vgprs.raise(end(Regs::VGPRS), line);
                self.agprs.raise(end(Regs::AGPRS), line);
            } else if let Some((_, room)) = SPECIAL_SGPRS.iter().find(|it| regs.overlaps(it.0)) {
                self.special_sgprs = self.special_sgprs.max(*room);
            } else {
                self.sgprs.raise(end(Regs::SGPRS), line);
            }
        }
    }

    fn merge(&mut self, other: &Self) {
        self.vgprs = self.vgprs.max(other.vgprs);
        self.agprs = self.agprs.max(other.agprs);
        self.sgprs = self.sgprs.max(other.sgprs);
        self.special_sgprs = self.special_sgprs.max(other.special_sgprs);
        self.shift_amounts = self.shift_amounts.max(other.shift_amounts);
        self.memory.merge(&other.memory);
        self.wave.merge(&other.wave);
        self.misuses.extend(&other.misuses);
    }
}

/// The usage of each function, which is worked out once.
pub(super) struct Functions<'a> {
    program: &'a Program<'a>,
    start: Registers,
    by_entry: HashMap<usize, (&'a Flow, Option<Usage>)>,
}

impl<'a> Functions<'a> {
    pub(super) fn new(program: &'a Program<'a>, traits: Traits) -> Self {
        let mut start = Registers::default();
        if !traits.has(Trait::ArchitectedScratch) {
            start.set(memory::SCRATCH_RESOURCE_END, Held::ScratchResource);
        }
        let flows = program.flows.iter().map(|flow| (flow.entry, (flow, None)));
        Self {
            program,
            start,
            by_entry: flows.collect(),
        }
    }

    /// Adds what all the functions use that a flow is known to reach.
    pub(super) fn add_callees(&mut self, flow: &Flow, usage: &mut Usage) {
        let (mut seen, mut waiting) = (BTreeSet::new(), Vec::from_iter(&flow.callees));
        while let Some(entry) = waiting.pop() {
            if let Some((flow, own)) = self.by_entry.get_mut(entry).filter(|_| seen.insert(*entry))
            {
                let flow = *flow;
                usage.merge(
                    own.get_or_insert_with(|| Usage::of(self.program, flow, self.start.clone())),
                );
                waiting.extend(&flow.callees);
            }
        }
    }
}
