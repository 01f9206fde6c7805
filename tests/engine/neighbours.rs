//! The first law: a batch gives each AMD snippet the answer that it gets alone.

use crate::common::{probe, prober};
use asmcaps::matrix::{Cell, Status};
use asmcaps::{Catalogue, Lang, Matrix, Probe, Prober};
use proptest::prelude::*;
use proptest::sample::select;
use std::sync::Arc;

/// Snippets that change each other's answers when they are simply joined. Alone, gfx900 accepts these.
const ACCEPTED: [&str; 7] = [
    ".macro copy dst, src\n  v_mov_b32 \\dst, \\src\n.endm\ncopy v0, v1",
    ".macro copy dst\n  v_mov_b32 \\dst, 0\n.endm\ncopy v0",
    ".set base, 8\nv_mov_b32 v[base+1], 0",
    "again:\ns_branch again",
    "again:\ns_nop 0",
    "s_nop 0\n.end",
    "v_mov_b32_dpp v0, v1 row_bcast:15",
];
/// And it rejects these.
const REJECTED: [&str; 8] = [
    "copy v2, v3",
    "v_mov_b32 v[base], 0",
    "s_branch nowhere",
    "s_nop \"abc",
    "v_add_nc_u32 v0, v1, v2",
    ".if 0",
    "s_waitcnt lgkmcnt(16)",
    "v_mov_b32 v0",
];

/// Lines from which awkward snippets are made. They share a few names on purpose.
const LINES: &str = r#"s_nop 0
v_mov_b32 v0, name
v_mov_b32 v[name], 0
v_mov_b32 v0, -name
v_mov_b32 v0, glc
s_movk_i32 s0, name
s_movk_i32 s0, glc
s_movk_i32 s0 off
s_mov_b64 s[0:1], off
v_mov_b32 v0, 1 - v1
v_mov_b32 v0,
s_waitcnt vmcnt(
s_waitcnt vmcnt(name)
s_branch name
s_branch .Llocal
s_branch glc
s_branch 1f
s_branch 1b
v_mov_b32 v0, .Llocal
flat_load_dword v0, v[2:3] glc
name:
name: s_nop 0
glc:
v1:
.Llocal:
1:
name
name v0
name = 3
.set name, 4
.set name, name + 1
.set name, other
.set other, 1/0
.set glc, 1
.set v1, 1
.equiv name, 2
.globl name
.macro name|s_nop 0|.endm
.macro name reg|v_mov_b32 \reg, 0|.endm
.macro s_nop count|v_bad|.endm
.macro paste n|v_mov_b32 v0, v\n|.endm|paste 1
.macro run op|\op|.endm|run name
.macro name
.endm
.purgem name
.if 0
.if name|s_nop 0|.endif
.ifdef name|.err|.endif
.ifndef name|.err|.endif
.else
.endif
.rept 2|name:|.endr
.rept 2|s_nop 0|.endr
.irp r, v0, v1|v_mov_b32 \r, 0|.endr
.if .amdgcn.next_free_vgpr > 1|.err|.endif
.amdhsa_kernel name|.amdhsa_next_free_vgpr 8|.amdhsa_next_free_sgpr 8|.end_amdhsa_kernel
.amdhsa_kernel name|.amdhsa_next_free_vgpr other|.amdhsa_next_free_sgpr 8|.end_amdhsa_kernel
.amdhsa_kernel name
.amdhsa_code_object_version 4
.rodata
.bss
.byte 1
.long name - other
.long 1
.p2align 8
a:|s_nop 0|b:|.if b-a != 4|.err|.endif
.section .text.k
s_nop 70000
s_nop name
v_rcp_f64 v[0:1], 0.1
v_dot4_i32_i8 v0, v1, v2, v3
.error "stop"
.warning "<stdin>:1:1: error: not really"
s_nop 0 ; <stdin>:2:1: error: nor this
.end
.altmacro
/* open
*/
# 40 "other.s"
s_nop "abc
s_nop 'a"#;

fn answers(prober: &Prober, sources: &[String], targets: &str) -> Matrix {
    let mut catalogue = Catalogue::default();
    let probes = sources
        .iter()
        .enumerate()
        .map(|(index, source)| Probe::from_text(&format!("{index:03}"), Lang::Amdgcn, source));
    catalogue.add(probes).unwrap();
    probe(prober, &catalogue, targets)
}

fn runner(cases: u32) -> proptest::test_runner::TestRunner {
    let seed = proptest::test_runner::RngSeed::Fixed(22);
    proptest::test_runner::TestRunner::new(ProptestConfig {
        cases,
        rng_seed: seed,
        max_shrink_iters: 200,
        failure_persistence: None,
        ..Default::default()
    })
}

fn check_any_order(toolchain: &str, cases: u32) {
    let prober = prober(toolchain);
    let neighbours: Vec<String> = ACCEPTED
        .iter()
        .chain(&REJECTED)
        .map(ToString::to_string)
        .collect();
    let result = runner(cases).run(&Just(neighbours).prop_shuffle(), |sources| {
        let matrix = answers(&prober, &sources, "gfx900");
        for (source, id) in sources.iter().zip(matrix.configs[0].results.keys()) {
            prop_assert_eq!(
                matrix.configs[0].supports(id).unwrap(),
                ACCEPTED.contains(&source.as_str()),
                "{}",
                source
            );
        }
        Ok(())
    });
    result.unwrap();
}

/// What a probe asks of its output, if it is not a text to check.
const EXPECTATIONS: [Option<&str>; 5] = [
    None,
    None,
    Some(""),
    Some("expect = ['s_nop']"),
    Some("forbid = ['s_nop', 'name']"),
];

fn question(index: usize, source: &str, expectation: Option<&str>) -> Arc<Probe> {
    let id = format!("p{index:03}");
    let Some(expectation) = expectation else {
        return Arc::new(Probe::from_text(&id, Lang::Amdgcn, source));
    };
    let source = serde_json::to_string(source).unwrap();
    let toml = format!("[[probe]]\nid = '{id}'\nlang = 'amdgcn'\nsource = {source}\n{expectation}");
    crate::common::catalogue(&toml).probes().remove(0)
}

fn check_batch_against_alone(toolchain: &str, cases: u32) {
    // A few of these snippets make LLVM loop for ever.
    let prober = prober(toolchain).timeout(std::time::Duration::from_secs(3));
    let catalogue = Catalogue::builtin().probes();
    let real: Vec<String> = catalogue
        .iter()
        .filter(|probe| probe.lang() == Lang::Amdgcn && !probe.source().contains('{'))
        .map(|probe| probe.source().into())
        .collect();
    let awkward = prop::collection::vec(select(LINES.lines().collect::<Vec<_>>()), 1..4)
        .prop_map(|lines| lines.join("\n").replace('|', "\n"));
    let source = prop_oneof![1 => select(real), 3 => awkward];
    let questions = prop::collection::vec((source, select(&EXPECTATIONS[..])), 2..40);
    let targets = select(vec!["gfx900", "gfx1100:wave=32"]);
    let result = runner(cases).run(
        &(questions, targets, any::<bool>()),
        |(questions, target, encodings)| {
            let prober = prober.clone().encodings(encodings);
            let cells = |prober: &Prober, probes: &[Arc<Probe>]| {
                let catalogue = probes.iter().cloned().collect();
                let row = probe(prober, &catalogue, target).configs.remove(0);
                Vec::from_iter(row.results.into_values())
            };
            let probes = (questions.iter().enumerate())
                .map(|(index, (source, expectation))| question(index, source, *expectation));
            let probes = Vec::from_iter(probes);
            // A matrix for each probe repeats the controls, which only a loaded library can afford.
            let alone = match toolchain {
                "rustc" => Vec::from_iter(probes.chunks(1).flat_map(|one| cells(&prober, one))),
                _ => cells(&prober.clone().batching(false), &probes),
            };
            let batched = cells(&prober, &probes);
            prop_assert_eq!([batched.len(), alone.len()], [probes.len(); 2]);
            for (probe, (batched, alone)) in probes.iter().zip(batched.iter().zip(alone)) {
                let essence = |cell: &Cell| {
                    // A failure's words are the tool's, and an error can cause others in any order.
                    let said = (cell.status != Status::Error).then(|| cell.diagnostic.clone());
                    let output = (cell.text.clone(), cell.encoding.clone());
                    (
                        cell.status,
                        said,
                        cell.errors.first().cloned(),
                        cell.warnings.clone(),
                        output,
                    )
                };
                prop_assert_eq!(essence(batched), essence(&alone), "{}", probe.source());
            }
            Ok(())
        },
    );
    result.unwrap();
}

#[test]
fn known_neighbours_are_right_in_any_order_on_rustc() {
    check_any_order("rustc", 100);
}

#[test]
fn a_batch_equals_each_snippet_alone_on_rustc() {
    check_batch_against_alone("rustc", 60);
}

#[test]
fn a_chips_bytes_do_not_depend_on_the_chip_before_it_on_rustc() {
    let source = ["s_waitcnt_depctr depctr_vm_vsrc(0)".to_owned()];
    let fresh = || prober("rustc").jobs(1).encodings(true);
    let bytes = |prober: &Prober, chip: &str| {
        let matrix = answers(prober, &source, chip);
        let cell = matrix.configs[0].answer("000").unwrap();
        cell.encoding.clone()
    };
    let witnesses = ["gfx1010", "gfx1030"].map(|chip| (chip, bytes(&fresh(), chip)));
    assert_ne!(witnesses[0].1, witnesses[1].1);
    let chips =
        "gfx900 gfx942 gfx1010 gfx1013 gfx10-1-generic gfx1030 gfx10-3-generic gfx1100 gfx1201";
    for first in chips.split(' ') {
        let prober = fresh();
        bytes(&prober, first);
        for (chip, alone) in &witnesses {
            assert_eq!(bytes(&prober, chip), *alone, "{chip} after {first}");
        }
    }
}

#[test]
#[ignore = "needs clang 16 and 22, and llvm-mc 22"]
fn the_same_holds_on_clang_and_llvm_mc() {
    for toolchain in ["clang-16", "clang-22", "llvm-mc-22"] {
        check_any_order(toolchain, 4);
        check_batch_against_alone(toolchain, 6);
    }
}
