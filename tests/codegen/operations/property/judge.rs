//! Compares the disassembly of a use with that of the same variant on plain operands.

use super::draw::{Meaning, Operand};
use regex::Regex;
use std::collections::HashMap;
use std::sync::LazyLock;

static REGISTERS: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^(|-|-?\||sext\()([vsa])\[?([0-9]+)(?::([0-9]+)\])?(?:\.l)?([|)]?)$").unwrap()
});

/// A token's modifiers, file, first number and count.
fn registers(token: &str) -> Option<(&str, char, i64, i64, &str)> {
    let found = REGISTERS.captures(token)?;
    let text = |group| found.get(group).map_or("", |text| text.as_str());
    let first: i64 = text(3).parse().ok()?;
    let count = text(4).parse().map_or(1, |last: i64| last - first + 1);
    Some((text(1), text(2).chars().next()?, first, count, text(5)))
}

fn integer(token: &str) -> Option<i64> {
    let (sign, digits) = token
        .strip_prefix('-')
        .map_or((1, token), |rest| (-1, rest));
    let hex = digits
        .strip_prefix("0x")
        .map(|hex| u64::from_str_radix(hex, 16).map(|bits| bits as i64));
    Some(sign * hex.unwrap_or_else(|| digits.parse()).ok()?)
}

/// The type in which an instruction reads a constant given as this operand.
fn float_type(id: &str, operands: &[Operand], name: &str) -> Option<&'static str> {
    let is_float_test = operands.iter().any(|operand| operand.text == "eq_f32");
    match () {
        _ if name == "c" && id.contains("dot2") || is_float_test => Some("f32"),
        _ if ["op.cvt_f16_f32", "op.pack_f16x2"].contains(&id) => Some("f32"),
        _ if id.ends_with("copy_b32") || id == "op.select_b32" => Some("f32"),
        _ if id.contains("dot2")
            || id.contains("bf16")
            || id.contains("pk_")
            || id.ends_with("_hi") =>
        {
            None
        }
        _ if id.contains("f16") || id.contains("_mix") => Some("f16"),
        _ if id.contains("f64") => Some("f64"),
        _ if id.ends_with("_f32") && !id.contains("atomic") || id == "op.agpr_write" => Some("f32"),
        _ => None,
    }
}

/// The value of a constant in an instruction, whose literals are printed as bits.
fn float(token: &str, kind: &str) -> Option<f64> {
    let Some(bits) = integer(token) else {
        return token.parse().ok();
    };
    Some(match kind {
        "f16" => {
            let (exponent, fraction) = ((bits >> 10 & 31) as i32, (bits & 1023) as f64);
            let size = if exponent == 0 {
                fraction * 2f64.powi(-24)
            } else {
                (1024.0 + fraction) * 2f64.powi(exponent - 25)
            };
            if bits & 0x8000 == 0 { size } else { -size }
        }
        "f32" => f32::from_bits(bits as u32).into(),
        _ if bits >> 32 == 0 => f64::from_bits((bits as u64) << 32),
        _ => f64::from_bits(bits as u64),
    })
}

/// Whether `token` is what `asked` says, where the plain operand gave `plain`, `skip` registers into it.
fn encodes(token: &str, asked: &Operand, plain: &str, skip: i64, kind: Option<&str>) -> bool {
    let (before, _, _, width, after) = registers(plain).unwrap();
    let Some(token) = token
        .strip_prefix(before)
        .and_then(|rest| rest.strip_suffix(after))
    else {
        return false;
    };
    match asked.meaning {
        Meaning::Registers(file, first, count, [open, close]) => {
            registers(token).is_some_and(|found| match asked.by_number {
                true => found == ("", registers(plain).unwrap().1, first + skip, width, ""),
                false => found == (open, file, first, count, close),
            })
        }
        Meaning::Integer(value) => {
            let as_float = |text: &str| float(text, kind.unwrap_or("f32"));
            let is_same_bits = integer(token).map_or_else(
                || as_float(token) == as_float(&value.to_string()),
                |found| found as u32 == value as u32,
            );
            is_same_bits && (i32::MIN.into()..=u32::MAX.into()).contains(&value)
        }
        Meaning::Float(value) => kind.is_some_and(|kind| {
            let error = [
                ("f16", 2f64.powi(-11)),
                ("f32", 2f64.powi(-24)),
                ("f64", 0.0),
            ];
            let error = error.iter().find(|each| each.0 == kind).unwrap().1;
            float(token, kind).is_some_and(|found| (found - value).abs() <= value.abs() * error)
        }),
        Meaning::Text(text) => token == text || (text, token) == ("null", "0x0"),
        _ => false,
    }
}

/// The mnemonic, the operands and the fields that follow them.
fn parts(instruction: &str) -> (&str, Vec<&str>, Vec<&str>) {
    let (mnemonic, rest) = instruction.split_once(' ').unwrap_or((instruction, ""));
    let mut operands: Vec<&str> = rest.split(", ").collect();
    let mut last = operands.pop().unwrap().split(' ');
    operands.extend(last.next());
    let mnemonic = ["_e32", "_e64", "_e64_dpp", "_dpp"]
        .iter()
        .find_map(|end| mnemonic.strip_suffix(end))
        .unwrap_or(mnemonic);
    let fields = last.filter(|field| *field != "offset:0x0");
    (mnemonic, operands, fields.collect())
}

/// For each operand of each instruction, the earlier instructions that changed what it reads.
fn flow(code: &[String]) -> Vec<Vec<usize>> {
    let (mut writers, mut flow) = (HashMap::new(), Vec::new());
    for (index, instruction) in code.iter().enumerate() {
        let (mnemonic, operands, fields) = parts(instruction);
        let cells = |token: &str| match registers(token) {
            Some((_, file, first, count, _)) => (first..first + count)
                .map(|number| format!("{file}{number}"))
                .collect(),
            None if token.starts_with(char::is_alphabetic) => {
                vec![token.trim_end_matches("_lo").to_owned()]
            }
            None => Vec::new(),
        };
        let written = match mnemonic {
            _ if mnemonic.contains("store")
                || mnemonic.contains("write_b")
                || mnemonic.starts_with("s_wait") =>
            {
                0
            }
            _ if operands.get(1) == Some(&"vcc") => 2,
            _ => 1,
        };
        for token in &operands[written..] {
            flow.push(
                cells(token)
                    .iter()
                    .filter_map(|cell| writers.get(cell).copied())
                    .collect(),
            );
        }
        if mnemonic == "v_mov_b32" && operands[0] == operands[1] && fields.is_empty() {
            continue;
        }
        writers.extend(
            operands[..written]
                .iter()
                .flat_map(|token| cells(token))
                .map(|cell| (cell, index)),
        );
    }
    flow
}

/// A wait may be cut down to the most that its counter holds.
fn waits_for(asked: &Meaning, code: &str, reference: &str, most: i64) -> bool {
    let counter = Regex::new(r"([a-z]+cnt\(|null, |cnt )(0x)?5")
        .unwrap()
        .captures(reference)
        .unwrap();
    // A counter that is not waited for is not printed.
    let found = code
        .split_once(&counter[1])
        .map_or(Some(most), |(_, rest)| integer(rest.split(')').next()?));
    matches!(*asked, Meaning::Integer(count) if count >= 0 && found == Some(count.min(most)))
}

/// `reference` is the code for `plain`, with the flags and the choice of DPP that `asked` has.
pub fn is_right(
    id: &str,
    plain: &[Operand],
    asked: &[Operand],
    reference: &[String],
    code: &[String],
    counter_max: i64,
) -> bool {
    let named = |name: &str| {
        asked
            .iter()
            .find(|operand| operand.name == name)
            .map(|operand| &operand.meaning)
    };
    if let Some(count) = named("count") {
        return waits_for(count, &code[0], &reference[0], counter_max);
    }
    let is_operand_right = |(wanted, token): (&&str, &&str)| {
        let source = registers(wanted).and_then(|(_, file, first, ..)| {
            plain
                .iter()
                .zip(asked)
                .find_map(|(plain, asked)| match plain.meaning {
                    Meaning::Registers(own, start, count, _)
                        if (own == file || plain.by_number)
                            && (start..start + count).contains(&first) =>
                    {
                        Some((asked, first - start))
                    }
                    _ => None,
                })
        });
        source.map_or(wanted == token, |(operand, skip)| {
            encodes(
                token,
                operand,
                wanted,
                skip,
                float_type(id, asked, &operand.name),
            )
        })
    };
    let is_instruction_right = |(wanted, found): (&String, &String)| {
        let (wanted, found) = (parts(wanted), parts(found));
        let mut fields = wanted.2.join(" ");
        if let Some(Meaning::Integer(imm)) = named("imm") {
            fields = fields.replace(
                "offset:720",
                &if *imm == 0 {
                    String::new()
                } else {
                    format!("offset:{imm}")
                },
            );
        }
        if let Some(Meaning::Dpp(asked)) = named("dpp") {
            fields = fields.replace("row_mirror row_mask:0xf bank_mask:0xf", asked);
        }
        wanted.0 == found.0
            && wanted.1.len() == found.1.len()
            && wanted.1.iter().zip(&found.1).all(is_operand_right)
            && fields.split_whitespace().eq(found.2)
    };
    // The hardware reads only the low bits of these.
    let is_whole = |name: &str, end: i64| !matches!(named(name), Some(Meaning::Integer(value)) if !(0..end).contains(value));
    let is_aligned = !matches!(named("offset"), Some(Meaning::Integer(value)) if value % 4 != 0);
    reference.len() == code.len()
        && reference.iter().zip(code).all(is_instruction_right)
        && flow(reference) == flow(code)
        && is_whole("shift", 32)
        && is_whole("lane", 64)
        && is_aligned
}
