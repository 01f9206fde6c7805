//! Reads the registers in a kernel's text.

use super::named::marks;
use super::pool::{Pool, Span};
use crate::amdgpu::number::Number;
use crate::amdgpu::operand::{File, Registers, added_up};
use crate::amdgpu::statement::{
    Statement, is_listed, is_word, split_word, without_comments, words,
};
use crate::codegen::placement::NAMED;
use crate::error::{Error, Result};
use std::collections::{BTreeMap, BTreeSet};

/// Each reaches registers that it does not name.
const INDIRECT: [&str; 8] = [
    "s_swappc",
    "s_swap_pc",
    "s_call",
    "s_movrel",
    "v_movrel",
    "v_swaprel",
    "s_set_gpr_idx",
    "s_set_vgpr_msb",
];

/// Each can write an instruction as its bytes.
const DATA: &str = ".byte .short .int .long .quad .octa .2byte .4byte .8byte .value .fill .incbin";

/// Mnemonics and directives can be in any letter case.
fn hides_registers(word: &str) -> bool {
    let word = word.to_ascii_lowercase();
    is_listed(DATA, &word) || INDIRECT.iter().any(|it| word.starts_with(it))
}

/// No file has more, and so any number that is kept can be added to.
const MOST: i64 = 1024;

fn span(text: &str) -> Option<Span> {
    let Registers {
        file, first, count, ..
    } = Registers::parse(&added_up(text))?;
    let is_pooled = [File::Vector, File::Accumulator, File::Scalar].contains(&file);
    match (first, count?) {
        (Number::Known(first @ 0..MOST), Number::Known(count @ 1..=MOST)) if is_pooled => {
            Some(Span::new(file, first as u32, count as u32))
        }
        _ => None,
    }
}

/// The registers that have no mark, and the first thing that hides which registers it uses.
pub(super) fn registers(text: &str) -> (BTreeSet<Span>, Option<String>) {
    let code = without_comments(text);
    let (mut spans, mut hidden, mut rest) = (BTreeSet::new(), None, &*code);
    while let Some(start) = rest.find(is_word) {
        rest = &rest[start..];
        let (word, after) = split_word(rest);
        let is_file = is_listed("v s a acc", word);
        let is_range = is_file && after.trim_start_matches([' ', '\t']).starts_with('[');
        let end = match is_range {
            true => rest.find([']', '\n']).map_or(rest.len(), |end| end + 1),
            false => word.len(),
        };
        let token = &rest[..end];
        match span(token) {
            Some(span) => drop(spans.insert(span)),
            None if token.contains(NAMED) => {}
            None if is_range || hides_registers(word) => {
                hidden.get_or_insert_with(|| token.trim().into());
            }
            None => {}
        }
        // As in `v\index` or `v1\digit`, within `.irp`.
        if after.starts_with('\\') && (is_file || span(word).is_some()) {
            hidden.get_or_insert_with(|| format!("{word}\\{}", split_word(&after[1..]).0));
        }
        rest = &rest[end..];
    }
    (spans, hidden)
}

/// The registers of a kernel's `numbered`.
pub(super) fn listed(text: &str) -> Result<Vec<Span>> {
    let words = text.split([',', ' ']).filter(|word| !word.is_empty());
    let spans = words.map(|word| {
        span(word).ok_or_else(|| {
            Error::Invalid(format!(
                "`numbered` lists registers such as \"v[8:15], s20\", and `{word}` is none"
            ))
        })
    });
    spans.collect()
}

/// Each branch to an earlier label, in order: where the label is, and where the branch's line ends.
fn backward_branches(code: &str) -> Vec<(usize, usize)> {
    let (mut labels, mut branches, mut end) = (BTreeMap::new(), Vec::new(), 0);
    for line in code.split_inclusive('\n') {
        end += line.len();
        // The marks that end a block's lives may come first.
        let line = line.trim_start_matches(|c| !is_word(c));
        let statement = Statement::parse(line);
        labels.extend(statement.labels().map(|label| (label, end - line.len())));
        let head = statement.head.to_ascii_lowercase();
        if (head == "s_branch" || head.starts_with("s_cbranch"))
            && let Some(target) = words(statement.operands).next()
        {
            // `1b` is the last `1:`.
            let local = target
                .strip_suffix('b')
                .filter(|it| it.parse::<u32>().is_ok());
            branches.extend(labels.get(local.unwrap_or(target)).map(|at| (*at, end)));
        }
    }
    branches
}

/// Registers are handed out as the template runs, and it may write its text in another order. So
/// this sees to it that no two names have a register at once.
pub(super) fn check_lives(text: &str, pool: &Pool) -> Result<()> {
    let (code, mut lives) = (without_comments(text), BTreeMap::new());
    for (id, place) in marks(&code) {
        lives.entry(id).or_insert(place.clone()).end = place.end;
    }
    // Code that jumps back into a block must keep that block's registers.
    for (label, branch) in backward_branches(&code) {
        for life in lives.values_mut().filter(|life| life.contains(&label)) {
            life.end = life.end.max(branch);
        }
    }
    let mut lives = Vec::from_iter(lives);
    lives.sort_by_key(|(_, life)| life.start);
    let mut holders = BTreeMap::new();
    for (id, life) in lives {
        let foreign = || Error::Invalid("a register of another kernel is used in this one".into());
        let (name, span) = pool.find(id).ok_or_else(foreign)?;
        for number in span.numbers() {
            let before = holders.insert((span.file, number), (name, life.end));
            if let Some((other, _)) = before.filter(|(_, end)| *end > life.start) {
                return Err(Error::Invalid(format!(
                    "`{other}` and `{name}` would both be in {}. A register is used after its block has \
                     ended, a branch goes back into that block, or text is made in one place and written in another",
                    Span::new(span.file, number, 1)
                )));
            }
        }
    }
    Ok(())
}
