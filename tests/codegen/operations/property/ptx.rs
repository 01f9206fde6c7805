//! A PTX use is refused, or gives the machine code of the same work in its plainest spelling.

use super::draw::pick;
use crate::common::{cuda12, sharing_prober};
use asmcaps::{Catalogue, Error, Lang, Oracle, Template};
use proptest::test_runner::TestRng;
use std::collections::BTreeSet;

/// Prefixes of registers. All but the first are names that some variant uses for itself.
const NAMES: [&str; 13] = [
    "%r",
    "%op_b",
    "%op_a",
    "%op_mine",
    "%op_sum",
    "%op_low",
    "%op_high",
    "%op_top",
    "%op_half",
    "%op_nan",
    "%op_product",
    "%op_slots",
    "%op_test",
];

/// Constants, each with its plainest spelling if a 32-bit operand can hold it.
const CONSTANTS: [(&str, Option<&str>); 8] = [
    ("-1", Some("-1")),
    ("0xffffffff", Some("4294967295")),
    ("-2147483648", Some("-2147483648")),
    ("4*8+1", Some("33")),
    ("1.5", Some("0f3FC00000")),
    ("0x100000000", None),
    ("-2147483649", None),
    ("1e40", None),
];

/// The type of register that an operand takes.
fn type_of(id: &str, operand: &str) -> &'static str {
    match (id.trim_start_matches("ptx.op."), operand) {
        ("add_u64", _) | ("mad_u64_u32", "dst" | "c") => ".b64",
        (_, "mask") => ".pred",
        _ => ".b32",
    }
}

/// A kernel that loads every register, does `work`, and stores those of the first operand.
fn kernel(types: &[&str], prefixes: &[String], registers: &[Vec<String>], work: &str) -> Template {
    let mut text = "{{ header() }}\n.entry k(.param .u64 p) {\n.reg .b64 %at; .reg .b32 %bit; .reg .f64 %wide, %wide<8>;\nld.param.u64 %at, [p];\n".to_owned();
    for (index, names) in registers.iter().enumerate() {
        text += &format!(".reg {} {};\n", types[index], prefixes[index]);
        for (number, name) in names.iter().enumerate() {
            let from = format!("[%at+{}]", 64 * index + 4 * number);
            text += &match types[index] {
                ".pred" => format!("ld.global.b32 %bit, {from}; setp.eq.u32 {name}, %bit, 0;\n"),
                kind => format!("ld.global{kind} {name}, {from};\n"),
            };
        }
    }
    text += work;
    for (number, name) in registers[0].iter().enumerate() {
        text += &match types[0] {
            ".pred" => format!("\n@{name} st.global.b32 [%at], 1;"),
            kind => format!("\nst.global{kind} [%at+{}], {name};", 4 * number),
        };
    }
    Template::from_text("use", Lang::Ptx, text + "\n}")
}

/// A use as drawn, and in its plainest spelling unless it has none.
fn draw(random: &mut TestRng, id: &str, names: &[String]) -> (Template, Option<Template>) {
    let test = names
        .contains(&"test".into())
        .then(|| pick(random, &["lt_u32", "ge_i32", "neq_f32"]));
    let names = Vec::from_iter(names.iter().filter(|name| *name != "test"));
    let (is_matrix, count) = (id.contains("mma"), names.len());
    let types = Vec::from_iter(names.iter().map(|name| type_of(id, name)));
    let mut drawn: Vec<String> = Vec::new();
    while drawn.len() < count {
        let name = pick(random, &NAMES).to_owned();
        drawn.extend(Some(name).filter(|name| !drawn.contains(name)));
    }
    let neutral: Vec<String> = ["%w", "%x", "%y", "%z"][..count]
        .iter()
        .map(|name| name.to_string())
        .collect();
    let mut operands: Vec<_> = drawn
        .iter()
        .cloned()
        .zip(neutral.iter().cloned().map(Some))
        .collect();
    let (index, other) = (
        pick(random, &Vec::from_iter(1..count)),
        pick(random, &Vec::from_iter(0..count)),
    );
    match pick(random, &[0, 1, 1, 2, 2, 2, 3]) {
        0 => {}
        // A tile is written in steps, so it cannot be an input too.
        1 => {
            operands[index] = (
                drawn[other].clone(),
                Some(neutral[other].clone())
                    .filter(|_| types[other] == types[index] && (!is_matrix || other > 0)),
            )
        }
        2 => {
            let (text, plain) = pick(random, &CONSTANTS);
            operands[index] = (text.into(), plain.map(String::from));
        }
        _ => {
            operands[index] = (
                pick(random, &["%wide".into(), format!("-{}", drawn[index])]),
                None,
            )
        }
    }
    let template = |names: &[String], mut operands: Vec<String>| {
        operands.splice(1..1, test.map(String::from));
        let declared = names.iter().map(|name| {
            if is_matrix {
                format!("{name}<8>")
            } else {
                name.clone()
            }
        });
        let registers = names.iter().map(|name| match is_matrix {
            true => (0..8).map(|number| format!("{name}{number}")).collect(),
            false => vec![name.clone()],
        });
        let work = format!("{{{{ emit('{id}', '{}') }}}}", operands.join("', '"));
        kernel(
            &types,
            &Vec::from_iter(declared),
            &Vec::from_iter(registers),
            &work,
        )
    };
    let (asked, plain): (Vec<_>, Vec<_>) = operands.into_iter().unzip();
    let plain = plain.into_iter().collect::<Option<_>>();
    (
        template(&drawn, asked),
        plain.map(|plain| template(&neutral, plain)),
    )
}

#[test]
#[ignore = "needs CUDA 12.9"]
fn a_ptx_use_is_refused_or_compiles_to_what_was_asked() {
    let oracle = Oracle::live(sharing_prober(&cuda12()), Catalogue::builtin());
    let configs = ["sm_60", "sm_75", "sm_100a"]
        .map(|chip| oracle.prober().target_database().config(chip).unwrap());
    let operations = super::operations(&oracle, Lang::Ptx, &configs[0]);
    let (mut random, mut compiled, mut refused) = (super::seeded(), 0, 0);
    for (id, names) in &operations {
        for _ in 0..super::draws(1) * names.len() {
            let (asked, plain) = draw(&mut random, id, names);
            let answers = configs
                .iter()
                .map(|config| match oracle.compile(&asked, config) {
                    Ok(generated) => {
                        let plain = plain
                            .as_ref()
                            .unwrap_or_else(|| panic!("not refused:\n{}", generated.source));
                        let wanted = oracle.compile(plain, config).unwrap();
                        assert!(
                            generated.object == wanted.object,
                            "{}\ndiffers from\n{}",
                            generated.source,
                            wanted.source
                        );
                        compiled += 1;
                        None
                    }
                    Err(Error::At { message, .. }) => {
                        refused += 1;
                        Some(message)
                    }
                    Err(error) => panic!("{error}\n{asked:?}"),
                });
            assert_eq!(
                BTreeSet::from_iter(answers).len(),
                1,
                "refused unevenly: {asked:?}"
            );
        }
    }
    println!(
        "{} operations, {} chips: {compiled} compiled, {refused} refused on every chip",
        operations.len(),
        configs.len()
    );
    assert!(compiled.min(refused) > operations.len());
}
