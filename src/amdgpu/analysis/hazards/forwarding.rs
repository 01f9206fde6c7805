//! The one hazard that takes four instructions, on gfx11 in wave64: a vector write, a scalar write
//! of EXEC, another vector write, and an instruction that reads both results.

use super::super::classes::Class;
use super::super::flow::Flow;
use super::super::op::{Op, READ, WRITE};
use super::super::registers::Regs;
use std::collections::HashSet;

pub(super) const RULE: &str = "forwarding";

/// The most vector instructions between the two writes, and between the second and the reader.
const BETWEEN: u8 = 2;
const AFTER: u8 = 4;

/// What a walk back from the reader has met.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
struct Walk {
    vectors: u8,
    /// A bit for each source whose last write has been met.
    written: u16,
    /// How many vector instructions had been passed at the first such write.
    second_write: Option<u8>,
    has_met_exec: bool,
}

/// Whether the instruction at `line` of a block is such a reader.
pub(super) fn holds(flow: &Flow, block: usize, line: usize, reader: &Op) -> bool {
    let mut sources = Vec::from_iter(reader.regs(READ).filter(|regs| Regs::VGPRS.covers(*regs)));
    sources.sort_unstable();
    sources.dedup();
    if sources.len() < 2 {
        return false;
    }
    let (mut waiting, mut seen) = (vec![(block, line, Walk::default())], HashSet::new());
    'paths: while let Some((block, end, mut walk)) = waiting.pop() {
        let block = &flow.blocks[block];
        for op in block.ops[..end - block.first].iter().rev() {
            let is_too_far = match walk.second_write {
                Some(second) => walk.vectors - second - 1 > BETWEEN,
                None => walk.vectors > AFTER,
            };
            if is_too_far || op.is(Class::VMEM | Class::DS | Class::VA_VDST) {
                continue 'paths;
            }
            if op.is(Class::VALU) {
                let hits = (0..)
                    .zip(&sources)
                    .filter(|(_, regs)| op.touches(WRITE, **regs));
                let new = hits.fold(0, |all, (bit, _): (u16, _)| all | 1 << bit) & !walk.written;
                if new != 0 && walk.has_met_exec {
                    return true;
                }
                walk.written |= new;
                walk.second_write = walk.second_write.or((new != 0).then_some(walk.vectors));
                walk.vectors += 1;
            } else if op.is(Class::SALU) && op.touches(WRITE, Regs::EXEC) {
                walk.has_met_exec |= walk.second_write.is_some();
            }
        }
        let new = block
            .previous
            .iter()
            .filter(|before| seen.insert((**before, walk)));
        waiting.extend(new.map(|before| (*before, flow.blocks[*before].end(), walk)));
    }
    false
}
