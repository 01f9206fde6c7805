//! The facts of generic targets, and those that a compiler can confirm.

use crate::common::{Ran, Sandbox, repo};
use crate::target_lists::released_matrix;
use asmcaps::target::Fact;
use asmcaps::{Matrix, Targets};
use std::process::Command;

fn fact(target: &str, name: &str) -> Fact {
    Targets::builtin().config(target).unwrap().target().facts[name].clone()
}

#[test]
fn a_generic_target_has_only_code_object_version_6() {
    let targets = Targets::builtin();
    let generics = targets
        .iter()
        .filter(|target| target.name.ends_with("generic"));
    for name in generics
        .map(|target| target.name.as_str())
        .chain(["gfx14-generic", "gfx9-5-generic"])
    {
        assert_eq!(
            targets.config(name).unwrap().target().axes["cov"],
            ["6"],
            "{name}"
        );
    }
    let sandbox = Sandbox::sharing();
    sandbox
        .run("check -e 's_nop 0' -t gfx11-generic:cov=5")
        .exits(2)
        .says("has no cov=5");
    sandbox.write(
        "m.json",
        released_matrix("gfx11-generic", "amdgpu", r#""cov":"default","wave":"32""#),
    );
    sandbox
        .run("query mine.it -t gfx11-generic --matrix m.json")
        .exits(1);
    // A sweep recorded version 6 beside the default, and that row is the answer.
    let mut swept = Matrix::from_json(&sandbox.read("m.json")).unwrap();
    let mut six = swept.configs[0].clone();
    six.name += ":cov=6";
    six.flags.insert("cov".into(), "6".into());
    swept.configs.push(six);
    let part = swept
        .part(&[targets.config("gfx11-generic").unwrap()], |_| true)
        .unwrap();
    assert_eq!(
        part.configs.iter().map(|row| &row.name).collect::<Vec<_>>(),
        ["gfx11-generic:cov=6"]
    );
}

#[test]
#[ignore = "needs clang-19, llvm-mc-19 and clang-22"]
fn a_generic_object_is_version_6_from_every_assembler() {
    const ELF_ABI_VERSION: usize = 8;
    const HSA_V6: u8 = 4;
    let sandbox = Sandbox::sharing();
    let template = repo("examples/kernels/wave_sum.s.j2");
    for toolchain in ["clang-19", "llvm-mc-19", "clang-22", "rustc"] {
        let arguments = format!(
            "gen {} -t gfx11-generic --object -o k.hsaco --toolchain {toolchain}",
            template.display()
        );
        sandbox.run(&arguments).exits(0);
        assert_eq!(
            std::fs::read(sandbox.path("k.hsaco")).unwrap()[ELF_ABI_VERSION],
            HSA_V6,
            "{toolchain}"
        );
    }
}

#[test]
fn a_generic_target_pads_for_the_worst_chip_that_it_covers() {
    let targets = Targets::builtin();
    let is_padding = |name: &&String| name.contains("_wait_") || *name == "needs_entry_prefetch";
    for generic in targets.iter() {
        for chip in &generic.covers {
            for name in generic.facts.keys().filter(is_padding) {
                match (&generic.facts[name], fact(chip, name)) {
                    (Fact::Int(own), Fact::Int(needed)) => {
                        assert!(*own >= needed, "{name} of {chip}")
                    }
                    (own, needed) => assert_eq!(*own, needed, "{name} of {chip}"),
                }
            }
        }
    }
    let sandbox = Sandbox::sharing();
    sandbox.write(
        "k.s.j2",
        "{{ op.mma_f16(0, 8, 16) }}\nv_mov_b32 v0, 0\n{{ op.mma_i8(32, 8, 16) }}\nv_mov_b32 v32, 0\ns_endpgm",
    );
    for (target, slots) in [("gfx1250", [4, 8]), ("gfx1251", [8, 16])] {
        let text = sandbox
            .run(&format!("gen k.s.j2 -t {target} --toolchain rustc"))
            .exits(0)
            .stdout;
        let after = text.split("v_wmma").skip(1);
        let found = after.map(|part| part.matches("v_nop").count());
        assert_eq!(Vec::from_iter(found), slots);
    }
}

#[test]
#[ignore = "needs llc-22"]
fn mfma_wait_states_cover_the_slowest_16x16_instruction() {
    let sandbox = Sandbox::sharing();
    let four_blocks = (
        "<16 x float>",
        "<4 x half>",
        "f32.16x16x4f16",
        "i32 0, i32 0, i32 0",
    );
    let fp8 = (
        "<4 x float>",
        "<8 x i32>",
        "scale.f32.16x16x128.f8f6f4.v8i32.v8i32",
        "i32 0, i32 0, i32 0, i32 0, i32 0, i32 0",
    );
    let nop = regex::Regex::new(r"v_mfma.*\n\s*s_nop (\d+)").unwrap();
    for (chip, (tile, input, name, rest)) in [
        ("gfx908", four_blocks),
        ("gfx90a", four_blocks),
        ("gfx942", four_blocks),
        ("gfx950", four_blocks),
        ("gfx950", fp8),
    ] {
        let operands = format!("{input} %a, {input} %b, {tile} %c");
        let source = format!(
            "define {tile} @f({operands}) {{ %r = call {tile} @llvm.amdgcn.mfma.{name}({operands}, {rest}) %s = fadd {tile} %r, %r ret {tile} %s }}"
        );
        let mut llc = Command::new("llc-22");
        llc.args([
            "-mtriple=amdgcn-amd-amdhsa",
            &format!("-mcpu={chip}"),
            "-o",
            "-",
        ]);
        let code = Ran::of(llc.arg(sandbox.write("f.ll", source)))
            .exits(0)
            .stdout;
        let needed = nop.captures(&code).expect(&code)[1].parse::<i64>().unwrap() + 1;
        assert_eq!(
            fact(chip, "mfma_wait_states"),
            Fact::Int(needed),
            "{name} on {chip}"
        );
    }
}
