//! The descriptor's wave size, against the target's and the code's.
//!
//! A vector instruction has the same bytes in both sizes, so only the handling of EXEC tells them apart.

use super::usage::Usage;
use super::{Found, Subject, WAVE_SIZE};
use crate::amdgpu::analysis::classes::Class;
use crate::amdgpu::analysis::op::{IMPLICIT, Op, WRITE};
use crate::amdgpu::analysis::registers::Regs;
use crate::amdgpu::object::Trait;

const KEY: &str = ".amdhsa_wavefront_size32";

/// The first line of each kind.
#[derive(Clone, Default)]
pub(super) struct Evidence {
    /// Masks the lower 32 lanes, or all 64, with a value that is worked out as the code runs.
    narrow: Option<usize>,
    wide: Option<usize>,
    /// Writes the upper half of EXEC in any way.
    upper: Option<usize>,
    dual: Option<usize>,
}

fn first(own: &mut Option<usize>, other: Option<usize>) {
    *own = own.iter().chain(&other).min().copied();
}

impl Evidence {
    pub(super) fn add(&mut self, line: usize, text: &str, op: &Op) {
        if text.starts_with("v_dual_") {
            first(&mut self.dual, Some(line));
        }
        if !op.is(Class::SALU) || !op.touches(WRITE, Regs::EXEC) {
            return;
        }
        let mnemonic = text.split_whitespace().next().unwrap_or_default();
        let mut named = op
            .accesses
            .iter()
            .filter(|it| it.role & IMPLICIT == 0 && it.role & WRITE != 0);
        let is_wide = mnemonic.ends_with("64");
        let is_upper = is_wide || named.any(|it| it.regs == Regs::EXEC.part(1, 1));
        let is_computed = !mnemonic.starts_with("s_mov");
        first(&mut self.upper, is_upper.then_some(line));
        first(&mut self.wide, (is_computed && is_wide).then_some(line));
        first(&mut self.narrow, (is_computed && !is_upper).then_some(line));
    }

    pub(super) fn merge(&mut self, other: &Self) {
        first(&mut self.narrow, other.narrow);
        first(&mut self.wide, other.wide);
        first(&mut self.upper, other.upper);
        first(&mut self.dual, other.dual);
    }
}

pub(super) fn check(subject: &Subject, usage: &Usage, found: &mut Found) {
    let (size, config) = (subject.descriptor.wave_size, subject.program.code.config);
    let given = format!("the descriptor asks for waves of {size}");
    if config
        .flag("wave")
        .is_some_and(|wave| wave != size.to_string())
    {
        let message = match subject.has(Trait::CountedSgprs) {
            true => format!("{given}, which {} does not have", subject.chip()),
            false => format!(
                "{given}, but the code is for {config}, with waves of {}",
                96 - size
            ),
        };
        found.add(WAVE_SIZE, message).because_of(KEY);
        return;
    }
    let Evidence {
        narrow,
        wide,
        upper,
        dual,
    } = usage.wave;
    let (line, what) = match size {
        32 => (wide.filter(|_| narrow.is_none()), "this masks 64 lanes"),
        _ if dual.is_some() => (dual, "a dual instruction needs waves of 32"),
        _ => (
            narrow.filter(|_| upper.is_none()),
            "this masks only 32 lanes",
        ),
    };
    // Where there is one size, code cannot have been written for another by mistake.
    if let Some(line) = line.filter(|_| !subject.has(Trait::CountedSgprs)) {
        let message = format!("{what}, but {given}");
        found.add(WAVE_SIZE, message).at(line).because_of(KEY);
    }
}
