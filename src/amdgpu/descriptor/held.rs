//! Follows what registers hold on every path: constants, and what the wave started with.
//!
//! Compilers compute freely with registers that nothing has set: they copy and spill them, pack
//! them beside good bytes, and merge them into lane masks. So an unset value spreads only through
//! copies and integer arithmetic, and matters only where it becomes an address, is compared or is
//! stored.

use crate::amdgpu::analysis::classes::Class;
use crate::amdgpu::analysis::flow::State;
use crate::amdgpu::analysis::op::{A, DATA, IMPLICIT, KEPT, MASK, Op, READ, Role, WRITE};
use crate::amdgpu::analysis::registers::Regs;
use crate::amdgpu::instruction::Instruction;
use crate::amdgpu::number::integer;
use crate::amdgpu::statement::is_listed;
use std::collections::BTreeMap;

/// Second words of the mnemonics whose result is spoilt by any spoilt source.
const ARITHMETIC: &str = "add add3 addk sub subrev mul mulk mad lshl lshlrev lshl1 lshl2 lshl3 lshl4 lshr lshrrev ashr ashrrev bfe min max cvt and or or3 xor";

/// An input that the descriptor does not enable.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Missing {
    Register(Regs),
    /// The bits of v0 that would hold the work-item's id in y (1) or z (2).
    ItemField(u8),
    /// The bits of ttmp7 that would hold the work-group's id in z.
    GroupField,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Held {
    Number(u32),
    /// Nothing has set it. `is_excused` if compilers are known to compute with it, to no effect.
    Unset {
        is_excused: bool,
    },
    /// It comes from an input that is missing, which this line read.
    Spoilt(usize, Missing),
    /// The work-item's ids, of which so many have their bits in it.
    ItemIds(u8),
    /// The work-group's id in y, without that in z.
    GroupIdY,
    /// The last word of the buffer resource through which older chips reach scratch.
    ScratchResource,
}

/// A use of a missing input.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Misuse {
    /// The line that read the input.
    pub line: usize,
    pub missing: Missing,
    /// Whether its value is known to reach an address, a comparison or a store.
    pub has_effect: bool,
}

/// By the registers' numbers in [`Regs::ALL`]. What is not known is left out.
#[derive(Clone, Default, PartialEq)]
pub(super) struct Registers(BTreeMap<u16, Held>);

impl State for Registers {
    fn join(&mut self, other: &Self) -> bool {
        let (known, mut has_changed) = (self.0.len(), false);
        self.0
            .retain(|number, own| match (*own, other.0.get(number)) {
                (Held::Spoilt(..), Some(theirs @ Held::Spoilt(..))) => {
                    has_changed |= theirs < own;
                    *own = *theirs.min(own);
                    true
                }
                (own, theirs) => theirs == Some(&own),
            });
        has_changed || self.0.len() < known
    }
}

fn first_of(regs: Regs) -> u16 {
    regs.numbers_in(Regs::ALL).start
}

impl Registers {
    pub(super) fn set(&mut self, regs: Regs, held: Held) {
        self.0
            .extend(regs.numbers_in(Regs::ALL).map(|number| (number, held)));
    }

    /// What the first of some registers holds.
    pub(super) fn get(&self, regs: Regs) -> Option<Held> {
        self.0.get(&first_of(regs)).copied()
    }

    fn forget(&mut self, regs: Regs) {
        let numbers = regs.numbers_in(Regs::ALL);
        while let Some((&number, _)) = self.0.range(numbers.clone()).next() {
            self.0.remove(&number);
        }
    }

    /// A function may overwrite anything but the trap registers and the way to scratch.
    pub(super) fn call(&mut self) {
        let traps = Regs::TTMPS.numbers_in(Regs::ALL);
        (self.0).retain(|number, held| traps.contains(number) || *held == Held::ScratchResource);
    }

    /// What a line gets from the first of some registers. The upper half of a 64-bit value is
    /// often left unset where only the lower half of the result is needed.
    fn read(&self, line: usize, regs: Regs) -> Option<Held> {
        Some(match self.get(regs)? {
            Held::Unset { .. } => Held::Spoilt(line, Missing::Register(regs.whole().part(0, 1))),
            held => held,
        })
    }

    fn spoilt(&self, line: usize, regs: Regs) -> Option<(usize, Missing)> {
        match self.read(line, regs)? {
            Held::Spoilt(line, missing) => Some((line, missing)),
            _ => None,
        }
    }

    /// Runs one line, and adds the missing inputs that it uses to `misuses`.
    pub(super) fn step(&mut self, line: usize, text: &str, op: &Op, misuses: &mut Vec<Misuse>) {
        let is_arithmetic =
            op.is(Class::VALU | Class::SALU) && !op.is(Class::VMEM | Class::MFMA | Class::WMMA);
        let mut results = Vec::new();
        if op.is(Class::VMEM | Class::SMEM | Class::LDS_MEMORY) {
            misuses.extend(self.reaching_memory(line, text, op));
        } else if is_arithmetic
            && (text.contains("_mov") || sources(op).any(|it| self.get(it).is_some()))
        {
            results = self.compute(line, text, op, misuses);
        }
        // Which register these write is chosen at run time.
        if op.is(Class::INDEXED) {
            self.call();
        }
        op.regs(WRITE).for_each(|regs| self.forget(regs));
        self.0.extend(results);
    }

    fn reaching_memory(&self, line: usize, text: &str, op: &Op) -> Option<Misuse> {
        // An image's address is padded, and a buffer or flat store may be a spill.
        let counts_data = text.starts_with("global_");
        let mut accesses = op.accesses.iter().filter(|_| !text.starts_with("image_"));
        let (line, missing) = accesses.find_map(|access| {
            let is_read = access.role & (READ | IMPLICIT | KEPT) == READ;
            let spoilt = self.spoilt(line, access.regs).filter(|_| is_read)?;
            let is_address = if op.is(Class::DS) {
                access.role & A != 0
            } else {
                access.role & DATA == 0
            };
            let mut each = (0..access.regs.count()).map(|at| access.regs.part(at as u16, 1));
            let is_whole = each.all(|regs| self.spoilt(line, regs).is_some());
            (is_address || counts_data && is_whole).then_some(spoilt)
        })?;
        let has_effect = true;
        Some(Misuse {
            line,
            missing,
            has_effect,
        })
    }

    /// What is known of the results, by register.
    fn compute(
        &self,
        line: usize,
        text: &str,
        op: &Op,
        misuses: &mut Vec<Misuse>,
    ) -> Vec<(u16, Held)> {
        let mut results = Vec::new();
        // Each half of a dual instruction has one result, which comes before its sources.
        let mut accesses = &op.accesses[..];
        let is_dual = text.contains("::");
        for half in Instruction::parse(text) {
            let next = accesses
                .iter()
                .enumerate()
                .filter(|(_, it)| it.role == WRITE)
                .nth(1);
            let own;
            (own, accesses) =
                accesses.split_at(next.filter(|_| is_dual).map_or(accesses.len(), |it| it.0));
            let result = own.iter().find(|it| it.role == WRITE).map(|it| it.regs);
            let sources =
                Vec::from_iter(own.iter().filter(|it| is_source(it.role)).map(|it| it.regs));
            let name = half.base().replace("_dual_", "_");
            let verb = name.split('_').nth(1).unwrap_or_default();
            let constant = |at| integer(half.operands().nth(at)?.text);
            let is_whole =
                !op.is(Class::DPP | Class::PARTIAL_RESULT | Class::PACKED) && !name.ends_with("16");
            let mut report = |(line, missing), has_effect| {
                misuses.push(Misuse {
                    line,
                    missing,
                    has_effect,
                })
            };
            let mut spoilt = sources.iter().filter_map(|regs| self.spoilt(line, *regs));

            if verb.starts_with("cmp") {
                spoilt.for_each(|it| report(it, true));
            } else if let Some(result) = result.filter(|it| is_whole && !Regs::EXEC.overlaps(*it)) {
                let numbers = (0..).zip(result.numbers_in(Regs::ALL));
                if is_listed("mov movk readfirstlane", verb) {
                    let copied = |at| match (sources.first(), &name[..]) {
                        (Some(source), _) => self.read(line, source.part(at, 1)),
                        (None, "s_movk_i32") => Some(Held::Number(op.immediate as i16 as u32)),
                        (None, _) => constant(1)
                            .filter(|_| at == 0)
                            .map(|it| Held::Number(it as u32)),
                    };
                    results.extend(numbers.filter_map(|(at, number)| Some((number, copied(at)?))));
                } else if is_listed(ARITHMETIC, verb) && spreads(&name, verb, &sources) {
                    let is_careless =
                        |regs: &&Regs| self.get(**regs) == Some(Held::Unset { is_excused: false });
                    let careless = sources.iter().filter(is_careless);
                    careless
                        .filter_map(|regs| self.spoilt(line, *regs))
                        .for_each(|it| report(it, false));
                    let shift = constant(if verb == "lshrrev" { 1 } else { 2 });
                    let field = || missing_field(self.get(*sources.first()?)?, verb, shift?);
                    let spoilt = spoilt.next().or_else(|| Some((line, field()?)));
                    results.extend(numbers.filter_map(|(_, number)| {
                        Some((number, Held::Spoilt(spoilt?.0, spoilt?.1)))
                    }));
                }
            }
        }
        results
    }
}

fn is_source(role: Role) -> bool {
    role & (READ | IMPLICIT | KEPT | MASK) == READ
}

fn sources(op: &Op) -> impl Iterator<Item = Regs> {
    op.accesses
        .iter()
        .filter(|it| is_source(it.role))
        .map(|it| it.regs)
}

/// Whether arithmetic is of a kind that works out an index, and needs all its sources.
fn spreads(name: &str, verb: &str, sources: &[Regs]) -> bool {
    let kind = name.rsplit('_').next().unwrap_or_default();
    let is_on_lane_masks =
        name.starts_with("s_") && is_listed("and or xor", verb) && sources.len() > 1;
    let takes_upper_half = kind.ends_with("64") && (verb.contains("shr") || verb == "bfe");
    let gives_zero =
        (verb.starts_with("sub") || verb == "xor") && matches!(sources, [a, b] if a == b);
    kind.starts_with(['b', 'i', 'u'])
        && !kind.starts_with("bf")
        && !is_on_lane_masks
        && !takes_upper_half
        && !gives_zero
}

/// The id that a shift to the right takes from a register that has no such id.
fn missing_field(held: Held, verb: &str, shift: i64) -> Option<Missing> {
    match (held, shift) {
        _ if !is_listed("lshr lshrrev bfe", verb) => None,
        (Held::ItemIds(..=1), 10) => Some(Missing::ItemField(1)),
        (Held::ItemIds(..=2), 20) => Some(Missing::ItemField(2)),
        // The operand of `s_bfe` has the width above the shift.
        (Held::GroupIdY, 16 | 0x10_0010) => Some(Missing::GroupField),
        _ => None,
    }
}
