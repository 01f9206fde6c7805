//! Arithmetic on the instructions that mend faults.

use crate::amdgpu::instruction::Instruction;
use crate::amdgpu::number::integer;

/// An instruction to insert, and the rule that asks for it.
pub(super) type Remedy = (String, &'static str);

/// Ends the shape of a wait for two counters, whose counts are the two bytes of one number.
const PAIR: &str = "_dscnt ##";

/// The text around the counts of a wait, and those counts. Any other instruction has none.
fn counts(instruction: &str) -> (String, Vec<u32>) {
    if let Some((start, both)) = instruction.split_once("cnt_dscnt ")
        && let Some(both) = integer(both)
    {
        return (
            format!("{start}cnt{PAIR}"),
            vec![both as u32 >> 8, both as u32 & 0xff],
        );
    }
    if !instruction.starts_with("s_wait") || instruction.contains("0x") {
        return (instruction.into(), Vec::new());
    }
    let (mut shape, mut counts) = (String::new(), Vec::new());
    for (word, after) in crate::amdgpu::statement::pieces(instruction) {
        let count = word.parse::<u32>().ok();
        shape.extend([if count.is_some() { "#" } else { word }, after]);
        counts.extend(count);
    }
    (shape, counts)
}

fn with_counts(shape: &str, counts: impl Iterator<Item = u32>) -> String {
    if shape.ends_with(PAIR) {
        let both = counts.fold(0, |both, count| both << 8 | count);
        return shape.replace("##", &format!("{both:#x}"));
    }
    counts.fold(shape.into(), |text, count| {
        text.replacen('#', &count.to_string(), 1)
    })
}

/// The wait that is as good `distance` instructions earlier, whatever those are.
pub(super) fn earlier(instruction: &str, distance: u32) -> String {
    let (shape, counts) = counts(instruction);
    with_counts(&shape, counts.iter().map(|it| it.saturating_sub(distance)))
}

fn idle_states(instruction: &str) -> Option<i64> {
    let nop = Instruction::parse(instruction).find(|it| it.mnemonic == "s_nop")?;
    Some(integer(nop.operand_text().trim())? + 1)
}

/// One list that does the work of each of several, for a line that is executed in several places.
pub(super) fn strongest(lists: Vec<Vec<Remedy>>) -> Vec<Remedy> {
    let mut merged: Vec<Remedy> = Vec::new();
    let (mut nops, mut most_states) = (Vec::new(), 0);
    for list in lists {
        let states: i64 = list.iter().filter_map(|it| idle_states(&it.0)).sum();
        let (own_nops, others): (Vec<_>, Vec<_>) =
            (list.into_iter()).partition(|it| idle_states(&it.0).is_some());
        if states > most_states {
            (nops, most_states) = (own_nops, states);
        }
        // Each serves once for a list, so that as many `v_nop`s stay as any list has.
        let mut is_free = vec![true; merged.len()];
        for (instruction, rule) in others {
            let (shape, own) = counts(&instruction);
            let fits = |&index: &usize| is_free[index] && counts(&merged[index].0).0 == shape;
            match (0..is_free.len()).find(fits) {
                Some(index) => {
                    let other = counts(&merged[index].0).1.into_iter();
                    merged[index].0 = with_counts(&shape, other.zip(own).map(|(a, b)| a.min(b)));
                    is_free[index] = false;
                }
                None => merged.push((instruction, rule)),
            }
        }
    }
    merged.extend(nops);
    merged
}

#[test]
fn the_strongest_has_the_lowest_counts_and_the_most_states() {
    let lists = [
        "s_waitcnt vmcnt(3) lgkmcnt(0);s_nop 4;v_nop",
        "s_waitcnt vmcnt(1) lgkmcnt(2);s_nop 1;s_nop 3",
        "v_nop;v_nop;s_waitcnt_depctr 0xfffe",
    ];
    let lists = lists.map(|list| Vec::from_iter(list.split(';').map(|it| (it.into(), ""))));
    let merged = Vec::from_iter(strongest(lists.into()).into_iter().map(|it| it.0));
    let expected =
        "s_waitcnt vmcnt(1) lgkmcnt(0);v_nop;v_nop;s_waitcnt_depctr 0xfffe;s_nop 1;s_nop 3";
    assert_eq!(merged.join(";"), expected);
    assert_eq!(
        earlier("s_waitcnt_vscnt null, 3", 2),
        "s_waitcnt_vscnt null, 1"
    );
    assert_eq!(
        earlier("s_wait_loadcnt_dscnt 0x501", 2),
        "s_wait_loadcnt_dscnt 0x300"
    );
    assert_eq!(earlier("s_nop 3", 2), "s_nop 3");
}
