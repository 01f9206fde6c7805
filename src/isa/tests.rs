//! The instruction parser against all that a real assembler prints.

use crate::amdgpu::instruction::Instruction;
use crate::amdgpu::number::Number;
use crate::amdgpu::operand::{File, Operand, Value};
use crate::amdgpu::{elf, listing};
use crate::engine::Prober;
use crate::target::Lang;
use crate::toolchain::{Run, Want};

/// An operand written from its value alone, in a spelling that LLVM does not print.
fn respelled(operand: Operand) -> String {
    let text = match Value::parse(operand.text) {
        _ if operand.name.is_some() => format!("{}:{}", operand.keyword(), operand.text),
        Some(Value::Registers(it)) if it.file != File::Named && !operand.text.contains('.') => {
            let last = it.first.plus(it.count.as_ref().unwrap()).minus(1);
            format!("{}[{}:{last}]", it.file as u8 as char, it.first)
        }
        Some(Value::Integer(Number::Known(value))) => value.to_string(),
        Some(_) => operand.text.into(),
        None if operand.text == "off" => "off".into(),
        None => panic!("`{}` has no value", operand.text),
    };
    format!("{} {text}", if operand.follows_comma { "," } else { "" })
}

#[test]
#[ignore = "needs a Rust whose LLVM knows gfx1201"]
fn every_instruction_of_a_census_is_read_and_has_its_place_in_the_object() {
    let prober = Prober::new().toolchain("rustc");
    for chip in ["gfx803", "gfx942", "gfx1030", "gfx1201"] {
        let configs = prober.configs(chip, &Default::default()).unwrap();
        let session = prober.session(&configs[0], Lang::Amdgcn).unwrap();
        let run = |lines: Vec<String>, want| match session
            .tool
            .backend
            .run(&session.job(want), &lines.join("\n"))
        {
            Run::Accepted(output) => output,
            other => panic!("{chip}: {other:?}"),
        };
        let cells = super::census::take(&session).unwrap().cells;
        let examples = cells.values().filter_map(|cell| cell.text.as_deref());
        let printed = run(examples.map(String::from).collect(), Want::Text).text;
        let listed = Vec::from_iter(listing::instructions(&printed));
        assert!(listed.len() == cells.len() && listed.len() > 900, "{chip}");

        let half = |it: Instruction| {
            it.operands()
                .map(respelled)
                .fold(it.mnemonic.to_owned(), |a, b| a + &b)
        };
        let whole = |text| Vec::from_iter(Instruction::parse(text).map(half)).join(" :: ");
        let object = run(
            listed.iter().map(|it| whole(it.text)).collect(),
            Want::Object,
        )
        .object;
        let mut code = elf::code(&object).unwrap()[0].bytes;
        for it in &listed {
            let bytes = Vec::from_iter(it.bytes().map(Option::unwrap));
            assert!(code.starts_with(&bytes), "{chip}: {it}");
            code = &code[bytes.len()..];
        }
    }
}
