//! Finds a named register that is read before anything has set it, such as a sum that was never zeroed.
//!
//! It goes by the order of the text. The flow of control would show a loop's own write as setting it.

use super::named::marks;
use super::pool::{Pool, Span};
use crate::amdgpu::analysis::chip::Chip;
use crate::amdgpu::analysis::op::{KEPT, Op, READ, WRITE};
use crate::amdgpu::analysis::registers::Regs;
use crate::amdgpu::operand::{File, added_up};
use crate::amdgpu::statement::{Statement, without_comments};
use crate::error::{Error, Result};
use std::collections::HashMap;

pub(in crate::codegen) const UNSET: &str = "unset-register";

/// `declared` are the ids of the allocations that start with no value.
pub(super) fn check(text: &str, pool: &Pool, declared: &[usize], chip: &Chip) -> Result<()> {
    let each = |id: &usize| Some((*id, Vec::from_iter(pool.find(*id)?.1.numbers())));
    let mut unset: HashMap<usize, Vec<u32>> = declared.iter().filter_map(each).collect();
    for line in without_comments(text).lines() {
        let mut ids = Vec::from_iter(marks(line).map(|(id, _)| id));
        ids.retain(|id| unset.get(id).is_some_and(|numbers| !numbers.is_empty()));
        if ids.is_empty() {
            continue;
        }
        let plain = added_up(&line.replace(|c: char| !c.is_ascii(), ""));
        let statement = Statement::parse(&plain);
        if !statement.is_instruction() {
            continue;
        }
        let op = Op::decode(&statement.text.to_ascii_lowercase(), &[], 0, chip);
        for id in ids {
            let (name, Span { file, .. }) = pool.find(id).expect("it was declared");
            let all = match file {
                File::Vector => Regs::VGPRS,
                File::Accumulator => Regs::AGPRS,
                _ => Regs::SGPRS,
            };
            let numbers = unset.get_mut(&id).expect("it was declared");
            let mut reads = (op.accesses.iter()).filter(|it| it.role & (READ | KEPT) == READ);
            let is_unset = |regs: Regs| {
                numbers
                    .iter()
                    .any(|it| regs.overlaps(all.part(*it as u16, 1)))
            };
            if reads.any(|read| is_unset(read.regs)) {
                return Err(Error::Unsupported(format!(
                    "`{name}` is read before anything has set it, in `{}` [{UNSET}]\nIf a jump sets it first, `--allow {UNSET}` lets this through",
                    statement.text
                )));
            }
            numbers.retain(|it| !op.touches(WRITE, all.part(*it as u16, 1)));
        }
    }
    Ok(())
}
