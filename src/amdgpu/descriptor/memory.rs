//! The LDS and scratch that the code reaches, against what the descriptor asks for.

use super::held::{Held, Registers};
use super::usage::{Peak, Usage};
use super::{CHIP_LIMIT, Found, LDS_SIZE, SCRATCH_SIZE, Subject};
use crate::amdgpu::analysis::classes::Class;
use crate::amdgpu::analysis::op::{A, DATA, IMPLICIT, KEPT, Op, READ, WRITE};
use crate::amdgpu::analysis::registers::Regs;
use crate::amdgpu::instruction::Instruction;
use crate::amdgpu::number::integer;
use crate::amdgpu::object::Trait;

pub(super) const LDS_KEY: &str = ".amdhsa_group_segment_fixed_size";
pub(super) const SCRATCH_KEY: &str = ".amdhsa_private_segment_fixed_size";
/// Kernels and functions both find the resource in `s[0:3]`.
pub(super) const SCRATCH_RESOURCE_END: Regs = Regs::SGPRS.part(3, 1);
/// LLVM's stack and frame pointers, which are never negative.
const STACK_POINTERS: Regs = Regs::SGPRS.part(32, 2);

/// The bytes that are reached at least. An access that could be anywhere reaches one.
#[derive(Clone, Default)]
pub(super) struct Reach {
    /// Taking an address that is not known to be no less than 0.
    lds: Peak,
    /// By addresses that are known.
    sure_lds: Peak,
    scratch: Peak,
}

impl Reach {
    pub(super) fn add(&mut self, line: usize, text: &str, op: &Op, held: &Registers) {
        let number = |regs| match held.get(regs) {
            Some(Held::Number(number)) => Some(i64::from(number as i32)),
            _ => None,
        };
        let end = |base: i64| u32::try_from(base + extent(text, op)).unwrap_or(0).max(1);
        if op.is(Class::LDS_MEMORY) && !op.is(Class::GDS) {
            let base = op.regs(A).next().and_then(number);
            let end = end(base.unwrap_or(0));
            self.lds.raise(end, line);
            self.sure_lds.raise(base.map_or(0, |_| end), line);
        } else if op.is(Class::TO_LDS | Class::FROM_LDS) {
            self.lds.raise(1, line);
        }
        let is_resource = |regs: &Regs| regs.count() == 4 && Regs::SGPRS.covers(*regs);
        let is_buffer = op.is(Class::BUFFER)
            && (op.regs(READ).find(is_resource))
                .is_some_and(|it| held.get(it.part(3, 1)) == Some(Held::ScratchResource));
        if is_buffer || text.starts_with("scratch_") {
            let addresses = op
                .accesses
                .iter()
                .filter(|it| it.role & (READ | IMPLICIT | KEPT | DATA) == READ);
            let least = |regs: Regs| match Regs::SGPRS.covers(regs) {
                // A buffer's scalar offset is that of the whole wave.
                true if is_buffer => Some(0),
                _ => number(regs).or(STACK_POINTERS.covers(regs).then_some(0)),
            };
            let base: Option<i64> = addresses.map(|access| least(access.regs)).sum();
            self.scratch.raise(base.map_or(1, end), line);
        }
    }

    pub(super) fn merge(&mut self, other: &Self) {
        self.lds = self.lds.max(other.lds);
        self.sure_lds = self.sure_lds.max(other.sure_lds);
        self.scratch = self.scratch.max(other.scratch);
    }
}

/// How far past its address an access ends.
fn extent(text: &str, op: &Op) -> i64 {
    let Some(instruction) = Instruction::parse(text).next() else {
        return 0;
    };
    let bits = |word: &str| word.strip_prefix(['b', 'i', 'u', 'f'])?.parse::<i64>().ok();
    let width = match instruction.mnemonic.split('_').find_map(bits) {
        Some(bits) => bits / 8,
        None if text.contains("dword") => op
            .regs(WRITE | DATA)
            .next()
            .map_or(4, |it| 4 * it.count() as i64),
        None => 1,
    };
    let stride = if text.contains("st64") || text.contains("stride64") {
        64
    } else {
        1
    };
    let offsets = instruction
        .operands()
        .filter_map(|modifier| match modifier.name? {
            "offset" => integer(modifier.text),
            "offset0" | "offset1" => Some(integer(modifier.text)? * width * stride),
            _ => None,
        });
    offsets.max().unwrap_or(0) + width
}

pub(super) fn check(subject: &Subject, usage: &Usage, found: &mut Found) {
    check_lds(subject, &usage.memory, found);
    check_scratch(subject, usage.memory.scratch, found);
}

fn check_lds(subject: &Subject, reach: &Reach, found: &mut Found) {
    let (given, limit) = (subject.descriptor.lds_bytes, subject.fact("lds_bytes"));
    let mut arguments = subject.kernel.metadata.iter().flat_map(|it| &it.arguments);
    // A compiler counts all LDS but what the launch adds, and need not say that it expects any.
    let launch_adds =
        subject.kernel.is_compiled() || arguments.any(|it| it.kind.contains("dynamic"));
    if let Some(limit) = limit
        && let Some(line) = reach.sure_lds.above(limit)
    {
        let (end, chip) = (reach.sure_lds.amount(), subject.chip());
        let message = format!("this needs {end} bytes of LDS, and {chip} has {limit}");
        found.add(CHIP_LIMIT, message).at(line);
    } else if let Some(line) = reach.lds.above(given).filter(|_| !launch_adds) {
        let message = shortfall("LDS", reach.lds, given) + ", so the launch must add the rest";
        found.add(LDS_SIZE, message).at(line).because_of(LDS_KEY);
    }
}

fn check_scratch(subject: &Subject, reach: Peak, found: &mut Found) {
    let descriptor = subject.descriptor;
    let given = descriptor.scratch_bytes;
    if let Some(line) = reach.above(given).filter(|_| !descriptor.has_dynamic_stack) {
        let message = shortfall("scratch", reach, given);
        found
            .add(SCRATCH_SIZE, message)
            .at(line)
            .because_of(SCRATCH_KEY);
    }
    if let Some(line) = reach.above(0).filter(|_| !descriptor.has_scratch) {
        let key = match subject.has(Trait::ArchitectedScratch) {
            true => ".amdhsa_enable_private_segment",
            false => ".amdhsa_system_sgpr_private_segment_wavefront_offset",
        };
        let message = "this uses scratch, but the descriptor does not enable it".into();
        found.add(SCRATCH_SIZE, message).at(line).mended_by(key, 1);
    }
}

fn shortfall(memory: &str, reach: Peak, given: u32) -> String {
    match given {
        0 => format!("this uses {memory}, but the descriptor asks for none"),
        _ => format!(
            "this needs at least {} bytes of {memory}, but the descriptor asks for {given}",
            reach.amount()
        ),
    }
}
