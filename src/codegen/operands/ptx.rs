//! Checks PTX operands, and keeps a variant's own names from hiding them.

use super::{Checks, Given, TypedRegister, misfit};
use crate::amdgpu::number::{float, integer};
use crate::probe::jinja::{ENVIRONMENT, Variables};
use crate::probe::kind::{Aliasing, Choices, Class, Constant, Kind};
use std::collections::BTreeSet;

/// Goes before each name in an operand, to tell it from the variant's own.
const CALLERS: char = '\u{fddf}';

pub(super) fn check(given: &[Given], checks: &mut Checks) -> Result<(), String> {
    let mut seen: Vec<(&Given, Aliasing, Vec<String>)> = Vec::new();
    for operand in given {
        let Kind::Value(choices) = &operand.kind else {
            continue;
        };
        let names = registers(operand, choices).ok_or_else(|| misfit(operand, choices))?;
        for (other, aliasing, theirs) in &seen {
            let aliasing = choices.aliasing.max(*aliasing);
            let is_allowed =
                aliasing == Aliasing::Any || aliasing == Aliasing::Exact && names == *theirs;
            if !is_allowed && names.iter().any(|name| theirs.contains(name)) {
                return Err(super::overlap(operand, other, aliasing));
            }
        }
        let types = choices.registers.iter().flat_map(|each| types(each.class));
        checks.typed.extend(names.iter().map(|name| TypedRegister {
            name: name.clone(),
            types: types.clone().copied().collect(),
            why: misfit(operand, choices),
        }));
        seen.push((operand, choices.aliasing, names));
    }
    Ok(())
}

fn types(class: Class) -> &'static [&'static str] {
    match class {
        Class::PtxInteger => &[".b32", ".s32", ".u32"],
        Class::PtxFloat => &[".b32", ".f32"],
        Class::PtxBits => &[".b32", ".s32", ".u32", ".f32", ".f16x2"],
        Class::PtxWide => &[".b64", ".s64", ".u64"],
        Class::PtxPredicate => &[".pred"],
        _ => &[],
    }
}

fn is_in_name(c: char) -> bool {
    c.is_ascii_alphanumeric() || "_$%.".contains(c) || c == CALLERS
}

/// The registers that an operand names, or `None` if it is not what it may be.
fn registers(operand: &Given, choices: &Choices) -> Option<Vec<String>> {
    let text = operand.text.trim();
    if choices.keywords.iter().any(|keyword| keyword == text) {
        return Some(Vec::new());
    }
    if text.chars().all(is_in_name) && text.starts_with(|c: char| !c.is_ascii_digit() && c != '.') {
        let count = choices.registers.first()?.count;
        return Some(match choices.by_first {
            true => (0..count).map(|index| format!("{text}{index}")).collect(),
            false => vec![text.into()],
        });
    }
    // ptxas drops the bits that do not fit.
    let whole = integer(text.trim_end_matches('U')).or_else(|| arithmetic(text));
    let takes = |constant: &Constant| match *constant {
        Constant::I32 => {
            whole.is_some_and(|value| (i32::MIN.into()..=u32::MAX.into()).contains(&value))
        }
        Constant::Range { min, max, step } => {
            whole.is_some_and(|value| (min..=max).contains(&value) && value % step == 0)
        }
        Constant::F32 => f32_bits(text).is_some(),
        _ => false,
    };
    choices.constants.iter().any(takes).then(Vec::new)
}

/// A float in any of PTX's spellings, as an f32.
fn f32_bits(text: &str) -> Option<u32> {
    match text.to_ascii_lowercase().split_at_checked(2) {
        Some(("0f", digits)) if digits.len() == 8 => u32::from_str_radix(digits, 16).ok(),
        Some(("0d", digits)) if digits.len() == 16 => {
            Some((f64::from_bits(u64::from_str_radix(digits, 16).ok()?) as f32).to_bits())
        }
        _ => Some(float(text)? as f32)
            .filter(|value| value.is_finite())
            .map(f32::to_bits),
    }
}

/// Writes each float as its bits, the only spelling that a `.b32` instruction takes too.
pub(super) fn spell_floats(given: &[Given], operands: &mut Variables) {
    for operand in given {
        if let (Kind::Value(_), Some(bits)) = (&operand.kind, f32_bits(operand.text.trim())) {
            operands.insert(operand.name.into(), format!("0f{bits:08X}").into());
        }
    }
}

/// Sums and products, on which Jinja and PTX agree.
fn arithmetic(text: &str) -> Option<i64> {
    let is_plain = text
        .chars()
        .all(|c| c.is_ascii_digit() || "+-*() ".contains(c));
    let expression = ENVIRONMENT
        .compile_expression(text)
        .ok()
        .filter(|_| is_plain)?;
    expression.eval(()).ok()?.as_i64()
}

/// Text cut so that each name is a piece.
fn pieces(text: &str) -> impl Iterator<Item = &str> {
    let mut rest = text;
    std::iter::from_fn(move || {
        let is_name = is_in_name(rest.chars().next()?);
        let piece;
        (piece, rest) = rest.split_at(
            rest.find(|c| is_in_name(c) != is_name)
                .unwrap_or(rest.len()),
        );
        Some(piece)
    })
}

/// What `%r`, `%r<4>`, `%r2` and `%r.x` have in common.
fn stem(name: &str) -> &str {
    let name = name.split('.').next().unwrap_or_default();
    name.trim_end_matches(|c: char| c.is_ascii_digit())
}

/// The stems of the registers, shared variables and labels that code declares.
fn declared(code: &str) -> BTreeSet<&str> {
    let mut names = BTreeSet::new();
    let (mut is_declaring, mut previous) = (false, "");
    for piece in pieces(code) {
        if piece.starts_with(is_in_name) {
            names.extend(is_declaring.then_some(stem(piece)));
            is_declaring |= matches!(piece, ".reg" | ".shared") || piece.starts_with(".reg.");
        } else {
            names.extend(
                (piece.starts_with(':') && !piece.starts_with("::")).then_some(stem(previous)),
            );
            is_declaring &= !piece.contains(';');
        }
        previous = piece;
    }
    names.retain(|name| !name.is_empty() && !name.starts_with(CALLERS));
    names
}

/// `code`, with any name of its own changed that would hide an operand. `render` makes it anew.
pub(in crate::codegen) fn without_shadows(
    code: String,
    operands: &Variables,
    render: impl Fn(Variables) -> Result<String, String>,
) -> Result<String, String> {
    let texts = operands.values().filter_map(|value| value.as_str());
    let callers: BTreeSet<&str> = texts.flat_map(pieces).map(stem).collect();
    let at_risk: BTreeSet<&str> = &declared(&code) & &callers;
    if at_risk.is_empty() {
        return Ok(code);
    }
    let mark = |piece| match at_risk.contains(stem(piece)) {
        true => format!("{CALLERS}{piece}"),
        false => piece.to_string(),
    };
    let marked = operands.iter().map(|(name, value)| {
        let text = value
            .as_str()
            .map(|text| pieces(text).map(mark).collect::<String>());
        (name.clone(), text.map_or_else(|| value.clone(), Into::into))
    });
    let code = render(marked.collect())?;
    let own = declared(&code);
    let rename = |piece: &str| {
        let old = stem(piece);
        let mut new = old.to_owned();
        while own.contains(old)
            && callers.contains(old)
            && (callers.contains(&*new) || own.contains(&*new))
        {
            new += "_";
        }
        (new + &piece[old.len()..]).replace(CALLERS, "")
    };
    Ok(pieces(&code).map(rename).collect())
}
