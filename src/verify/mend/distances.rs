//! Code that counts on the distance between two instructions, which an insertion would change.

use crate::amdgpu::analysis::Line;
use crate::amdgpu::instruction::Instruction;
use std::ops::Range;

/// The longest clause, with its `s_clause`.
const CLAUSE_LINES: usize = 65;
/// How soon after the instruction that reads the program counter an offset is added to that.
const OFFSET_LINES: usize = 8;
const ADDS: [&str; 4] = ["s_add_", "s_addc_", "s_sub_", "s_subb_"];
const JUMPS: [&str; 4] = ["s_branch", "s_cbranch_", "s_call_", "s_subvector_loop"];
const FILLERS: [&str; 5] = ["s_wait", "s_nop", "v_nop", "s_code_end", "s_dcache_wb"];

fn is(line: &Line, starts: &[&str]) -> bool {
    starts.iter().any(|start| line.text.starts_with(start))
}

/// Whether it changes no value. Mending and alignment put nothing else in the code.
fn is_filler(line: &Line) -> bool {
    let moves_nothing = |it: Instruction| {
        let operands = Vec::from_iter(it.operands().map(|operand| operand.text));
        matches!(operands[..], [to, from] if to == from || to == "null")
    };
    is(line, &FILLERS)
        || line.text.is_empty()
        || line.bytes.iter().all(|&byte| byte == 0)
        || is(line, &["s_mov_b", "v_mov_b32"]) && Instruction::parse(line.text).all(moves_nothing)
}

/// If a line reads the program counter, the later ones that add a literal to that.
pub(super) fn offset_lines<'a>(
    lines: &'a [Line],
    index: usize,
) -> impl Iterator<Item = usize> + 'a {
    let reads = |line: &Line| is(line, &["s_getpc", "s_get_pc"]);
    // The destination is in the same bits of both, and the second add has the pair's other half.
    let pair = |line: &Line| Some(line.word(0)? >> 17 & 0x3f);
    let later = (index + 1..lines.len()).take(if reads(&lines[index]) {
        OFFSET_LINES
    } else {
        0
    });
    // Another read into the same pair starts a sum of its own.
    let later = later.take_while(move |&later| {
        !reads(&lines[later]) || pair(&lines[later]) != pair(&lines[index])
    });
    later.filter(move |&later| {
        let line = &lines[later];
        is(line, &ADDS) && line.bytes.len() > 4 && pair(line) == pair(&lines[index])
    })
}

/// Instructions that belong together.
pub(super) enum Group {
    Clause,
    /// The program counter is read, and an offset is added to it.
    Sum,
}

/// The first line of the group that `index` is a later line of.
pub(super) fn group_around(lines: &[Line], index: usize) -> Option<(usize, Group)> {
    let mut earlier = (index.saturating_sub(CLAUSE_LINES)..index).rev();
    earlier.find_map(|first| {
        let line = &lines[first];
        if is(line, &["s_clause"]) && index <= first + 1 + (line.word(0)? & 0x3f) as usize {
            return Some((first, Group::Clause));
        }
        let is_inside = offset_lines(lines, first).any(|add| add >= index);
        is_inside.then_some((first, Group::Sum))
    })
}

/// A branch, a call, or an address in the code that is worked out from the program counter.
pub(super) struct Reference {
    /// An insertion before any of these addresses comes between it and its target.
    pub spans: Range<u64>,
    /// How many instructions ahead the target is, fillers aside, and whether one starts there.
    pub distance: (i64, bool),
}

/// Every reference, in order. Mending must leave each one's distance as it was.
pub(super) fn references(lines: &[Line]) -> Vec<Reference> {
    let real = lines.iter().filter(|line| !is_filler(line));
    let real = Vec::from_iter(real.map(|line| line.address));
    let rank = |address| real.partition_point(|&real| real < address) as i64;
    let reference = |(index, line): (usize, &Line)| {
        let next = line.end();
        let target = if is(line, &JUMPS) {
            line.target()
        } else {
            let add = &lines[offset_lines(lines, index).next()?];
            let literal = i64::from(add.word(1).filter(|_| !add.is_unresolved)? as i32);
            next.wrapping_add_signed(if is(add, &["s_sub"]) {
                -literal
            } else {
                literal
            })
        };
        let after = lines.partition_point(|line| line.address < target);
        let lands = lines.get(after).is_none_or(|line| line.address == target);
        Some(Reference {
            spans: next.min(target)..next.max(target),
            distance: (rank(target) - rank(next), lands),
        })
    };
    lines.iter().enumerate().filter_map(reference).collect()
}
