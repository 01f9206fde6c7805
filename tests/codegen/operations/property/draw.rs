//! Operands to try, each with what its text asks for. Nothing here reads the declarations.

use proptest::prelude::RngExt;
use proptest::test_runner::TestRng;

/// Defines the symbols that drawn operands use.
pub const SYMBOLS: &str = ".set BASE, 8\n.set ZERO, 0\n";

#[derive(Clone, Debug, PartialEq)]
pub enum Meaning {
    /// A file, the first number and the count, between two texts that modify it.
    Registers(char, i64, i64, [&'static str; 2]),
    Integer(i64),
    Float(f64),
    /// The fields of a DPP control, as the disassembler prints them.
    Dpp(&'static str),
    Flag(bool),
    /// Printed as it is.
    Text(&'static str),
}

#[derive(Clone, Debug)]
pub struct Operand {
    pub name: String,
    pub text: String,
    pub meaning: Meaning,
    /// Whether the text is only the number of the first register.
    pub by_number: bool,
}

pub fn pick<T: Clone>(random: &mut TestRng, choices: &[T]) -> T {
    choices[random.random_range(0..choices.len())].clone()
}

fn spelled(file: char, first: i64, count: i64) -> String {
    match count {
        1 => format!("{file}{first}"),
        _ => format!("{file}[{first}:{}]", first + count - 1),
    }
}

/// The file and the width of an operand that is given by the number of its first register.
fn tuple_by_number(id: &str, name: &str) -> Option<(char, i64)> {
    match (id.strip_prefix("op.")?, name) {
        (id, _) if id.starts_with("mma_") => Some(('v', 8)),
        ("mov_b64" | "fmac_pk_f32" | "add_u64", _) => Some(('v', 2)),
        ("s_add_u64", _)
        | ("s_add_u64_u32", "dst" | "a")
        | ("s_mad_u64_u32", "dst" | "c")
        | ("buffer_descriptor", "base") => Some(('s', 2)),
        ("buffer_descriptor", "dst") => Some(('s', 4)),
        _ => None,
    }
}

/// Plain operands for an operation, none of which could be taken for another or for a variant's own.
pub fn plain(id: &str, names: &[String], wave: i64) -> Vec<Operand> {
    let sized = |bits: &str| id.split('_').any(|part| part == bits);
    let width = [
        ("b64", 2),
        ("f64", 2),
        ("b128", 4),
        ("b256", 8),
        ("b512", 16),
    ];
    let width = width
        .iter()
        .find(|(bits, _)| sized(bits))
        .map_or(1, |found| found.1);
    let operand = |(index, name): (usize, &String)| {
        let tuple = tuple_by_number(id, name);
        let by_number = tuple.is_some();
        let registers = |file, count| {
            Meaning::Registers(
                file,
                16 + 16 * index as i64 / if file == 's' { 2 } else { 1 },
                count,
                ["", ""],
            )
        };
        let meaning = match name.as_str() {
            "imm" => Meaning::Integer(720),
            "count" | "distance" => Meaning::Integer(5),
            "chain" => Meaning::Flag(false),
            "dpp" if id == "op.mov_dpp" => Meaning::Dpp("row_mirror row_mask:0xf bank_mask:0xf"),
            "dpp" => Meaning::Dpp(""),
            "test" => Meaning::Text("lt_u32"),
            "label" => Meaning::Text("0"),
            "mask" | "saved" => registers('s', wave / 32),
            "a" | "b" if id.starts_with("op.branch_") => registers('s', 1),
            _ if by_number => tuple.map(|(file, count)| registers(file, count)).unwrap(),
            "dst" | "c" if id == "op.mad_u64_u32" => registers('v', 2),
            "dst" if id.starts_with("op.s_load") => Meaning::Registers('s', 64, width, ["", ""]),
            "base" => registers('s', 2),
            "resource" => registers('s', 4),
            "soffset" | "bytes" | "lds" | "lane" | "stmp" | "stmp2" => registers('s', 1),
            "dst" if id == "op.read_lane" => registers('s', 1),
            "dst" if id == "op.agpr_write" => registers('a', 1),
            "src" if id == "op.agpr_read" => registers('a', 1),
            "dst" | "src" | "a" | "b" | "offset" if id.starts_with("op.s_") => registers('s', 1),
            "dst" | "src" | "acc" | "a" | "b" => registers('v', width),
            _ => registers('v', 1),
        };
        let text = match meaning {
            Meaning::Registers(_, first, ..) if by_number => first.to_string(),
            Meaning::Registers(file, first, count, _) => spelled(file, first, count),
            Meaning::Integer(value) => value.to_string(),
            Meaning::Dpp(text) | Meaning::Text(text) => text.into(),
            _ => String::new(),
        };
        Operand {
            name: name.clone(),
            text,
            meaning,
            by_number,
        }
    };
    names.iter().enumerate().map(operand).collect()
}

/// For a variant that cannot take a plain operand: a text of the kind that was asked for, which
/// could be taken for nothing else.
pub fn stand_in(plain: &Operand, asked: &Operand) -> String {
    match (&plain.meaning, &asked.meaning) {
        (&Meaning::Registers(_, first, 1, _), other) if *other != plain.meaning => match *other {
            Meaning::Registers(file, ..) => spelled(file, first + 4, 1),
            Meaning::Text(_) => spelled('s', first + 4, 1),
            _ => format!("{:#x}", 0x4a5b_6c00 + first),
        },
        _ => plain.text.clone(),
    }
}

fn number(random: &mut TestRng, value: i64) -> String {
    match random.random_range(0..4) {
        0 => format!("BASE{:+}", value - 8),
        1 if value >= 0 => format!("{value:#x}"),
        _ => value.to_string(),
    }
}

/// An integer at or just past a limit of some field.
fn integer(random: &mut TestRng) -> (String, Meaning) {
    let limit = 1i64
        << pick(
            random,
            &[0, 2, 4, 5, 6, 8, 11, 12, 13, 16, 20, 23, 24, 30, 31, 32],
        );
    let value = pick(
        random,
        &[limit - 4, limit - 1, limit, limit + 4, -limit, -limit - 1],
    );
    (number(random, value), Meaning::Integer(value))
}

fn registers(random: &mut TestRng, operand: &Operand, all: &[Operand]) -> (String, Meaning) {
    let Meaning::Registers(mut file, mut first, mut count, _) = operand.meaning else {
        return integer(random);
    };
    let mut marks = ["", ""];
    match random.random_range(0..if operand.by_number { 5 } else { 11 }) {
        0..3 => {
            if let Meaning::Registers(_, other, ..) = pick(random, all).meaning {
                first = other + pick(random, &[0, 0, 0, 1, -1, 2]);
            }
        }
        3 => {
            first = pick(
                random,
                &[0, -1, 127, 128, 256 - count, 257 - count, 256, 1024],
            )
        }
        4 => {}
        5 => match random.random_range(0..3) {
            0 => count = pick(random, &[1, 2, 4]),
            _ => file = pick(random, &['v', 's', 'a']),
        },
        6 => marks = pick(random, &[["-", ""], ["|", "|"], ["-|", "|"]]),
        7 => {
            let text = pick(random, &["vcc_lo", "m0", "exec_lo", "null", "off"]);
            return (text.into(), Meaning::Text(text));
        }
        8 => {
            let value = pick(
                random,
                &[0.0, 1.0, -4.0, 1.5, -1.5, 0.1, 65504.0, 1e10, 1e40],
            );
            return (format!("{value:?}"), Meaning::Float(value));
        }
        _ => return integer(random),
    }
    let start = number(random, first);
    let text = match count {
        _ if operand.by_number => start,
        _ if first >= 0 && random.random() => spelled(file, first, count),
        1 => format!("{file}[{start}]"),
        _ => format!("{file}[{start}:{start}+{}]", count - 1),
    };
    (
        format!("{}{text}{}", marks[0], marks[1]),
        Meaning::Registers(file, first, count, marks),
    )
}

const DPP: [(&str, &str); 7] = [
    ("row_shr:1", "row_shr:1 row_mask:0xf bank_mask:0xf"),
    (
        "row_shr:1 bound_ctrl:1",
        "row_shr:1 row_mask:0xf bank_mask:0xf bound_ctrl:1",
    ),
    (
        "row_shr:1 bound_ctrl:0",
        "row_shr:1 row_mask:0xf bank_mask:0xf",
    ),
    (
        "quad_perm:[1, 0, 3, 2] row_mask:3 bank_mask:0xf",
        "quad_perm:[1,0,3,2] row_mask:0x3 bank_mask:0xf",
    ),
    ("row_ror:BASE+7", "row_ror:15 row_mask:0xf bank_mask:0xf"),
    ("row_shl:16", "row_shl:16 row_mask:0xf bank_mask:0xf"),
    (
        "row_mirror row_mask:16",
        "row_mirror row_mask:0x10 bank_mask:0xf",
    ),
];

const FLAGS: [(&str, bool); 8] = [
    ("0", false),
    ("false", false),
    ("ZERO", false),
    ("BASE-8", false),
    ("1", true),
    ("true", true),
    ("BASE", true),
    ("-1", true),
];

/// The plain operands, with one or two of them changed.
pub fn changed(random: &mut TestRng, plain: &[Operand]) -> Vec<Operand> {
    let mut operands = plain.to_vec();
    for _ in 0..pick(random, &[1, 1, 2]).min(plain.len()) {
        let index = random.random_range(0..plain.len());
        (operands[index].text, operands[index].meaning) = match plain[index].meaning {
            Meaning::Dpp(_) => {
                let (text, fields) = pick(random, &DPP);
                (text.into(), Meaning::Dpp(fields))
            }
            Meaning::Flag(_) => {
                let (text, is_on) = pick(random, &FLAGS);
                (text.into(), Meaning::Flag(is_on))
            }
            Meaning::Text(_) if plain[index].name == "label" => continue,
            Meaning::Text(_) => {
                let test = pick(random, &["ge_i32", "eq_f32", "ne_u32"]);
                (test.into(), Meaning::Text(test))
            }
            _ => registers(random, &plain[index], plain),
        };
    }
    operands
}
