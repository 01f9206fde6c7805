//! Finds operands for a mnemonic by asking the assembler, which says "too few operands" for as
//! long as those so far could be right.

use super::assembler::{TOO_FEW, rejections};
use crate::amdgpu::instruction::has_dpp_suffix;
use crate::engine::Session;
use crate::error::Result;
use crate::toolchain::Tool;
use std::collections::BTreeMap;

const MAX_OPERANDS: usize = 7;
/// How many lists of operands that could be right are extended in each round.
const LEADS: usize = 3;
const VECTOR_WIDTHS: [usize; 9] = [1, 2, 3, 4, 5, 6, 8, 16, 32];

/// A line that assembles for each mnemonic that one can be found for. A mnemonic may come with a
/// line to try first.
pub(super) fn examples<'a>(
    session: &Session,
    tool: &Tool,
    wanted: &[(&'a str, Option<&str>)],
) -> Result<BTreeMap<&'a str, String>> {
    let mut found = BTreeMap::new();
    let hints = wanted
        .iter()
        .filter_map(|&(name, hint)| Some((name, hint?.into())));
    round(session, tool, &mut found, hints)?;
    let names = || wanted.iter().map(|&(name, _)| name);
    round(session, tool, &mut found, names().flat_map(alike_operands))?;
    let mut leads = Vec::from_iter(names().map(|name| (name, name.to_owned())));
    for position in 0..MAX_OPERANDS {
        let comma = if position == 0 { "" } else { "," };
        let choices = choices(position);
        let tries = leads.iter().flat_map(|(name, lead)| {
            (choices.iter()).map(move |operand| (*name, format!("{lead}{comma} {operand}")))
        });
        leads = round(session, tool, &mut found, tries)?;
    }
    Ok(found)
}

/// Tries lines for the mnemonics that have none yet, and returns those worth extending.
fn round<'a>(
    session: &Session,
    tool: &Tool,
    found: &mut BTreeMap<&'a str, String>,
    tries: impl Iterator<Item = (&'a str, String)>,
) -> Result<Vec<(&'a str, String)>> {
    let mut lines = Vec::new();
    for (name, line) in tries.filter(|(name, _)| !found.contains_key(name)) {
        for modifiers in modifiers(name) {
            lines.push((name, format!("{line} {modifiers}"), false));
        }
        lines.push((name, line, true));
    }
    let texts: Vec<&str> = lines.iter().map(|(_, line, _)| line.as_str()).collect();
    let rejections = rejections(session, tool, &texts)?;
    let mut leads: Vec<(&str, String)> = Vec::new();
    for ((name, line, can_grow), rejection) in lines.into_iter().zip(rejections) {
        let is_full = (leads.iter().nth_back(LEADS - 1)).is_some_and(|(other, _)| *other == name);
        match rejection {
            None => drop(found.entry(name).or_insert(line)),
            Some(why) if can_grow && !is_full && why.starts_with(TOO_FEW) => {
                leads.push((name, line))
            }
            Some(_) => {}
        }
    }
    Ok(leads)
}

/// What some instructions cannot do without. One of these suits each chip and operand width.
fn modifiers(name: &str) -> &'static [&'static str] {
    if has_dpp_suffix(name) {
        &["row_shr:1", "row_share:1", "row_newbcast:1"]
    } else if name.starts_with("image_") {
        &["dmask:0x1", "dmask:0x1 dim:SQ_RSRC_IMG_1D"]
    } else {
        &[]
    }
}

/// Registers of one kind and width throughout, which is what most instructions take.
fn alike_operands(name: &str) -> impl Iterator<Item = (&str, String)> {
    let kinds = [('v', 1), ('v', 2), ('s', 1), ('s', 2)].into_iter();
    let lists = kinds.flat_map(|kind| (0..=4).map(move |count| (kind, count)));
    lists.map(move |((file, width), count)| {
        let operands = Vec::from_iter((0..count).map(|position| register(file, position, width)));
        (name, format!("{name} {}", operands.join(", ")))
    })
}

fn choices(position: usize) -> Vec<String> {
    let registers = |file, widths: &'static [usize]| {
        widths
            .iter()
            .map(move |&width| register(file, position, width))
    };
    registers('v', &VECTOR_WIDTHS)
        .chain([register('v', position, 1) + ".l"])
        .chain(["vcc", "vcc_lo"].map(String::from))
        .chain(registers('s', &[1, 2, 3, 4, 8, 16]))
        .chain(registers('a', &[1, 4, 16, 32]))
        // Where a number fits, these words would pass as symbols, so it comes first.
        .chain(["0", "off", "attr0.x", "mrt0"].map(String::from))
        .collect()
}

/// Each position has registers of its own, since some instructions forbid an overlap.
fn register(file: char, position: usize, width: usize) -> String {
    let first = if file == 's' {
        position % 6 * 16
    } else {
        position * 32
    };
    match width {
        1 => format!("{file}{first}"),
        _ => format!("{file}[{first}:{}]", first + width - 1),
    }
}
