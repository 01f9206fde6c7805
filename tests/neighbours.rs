//! The first law: a batch gives each AMD snippet the answer that it gets alone.

mod common;

use asmcaps::{Catalogue, Lang, Matrix, Probe, Prober};
use common::{probe, prober};
use proptest::prelude::*;
use proptest::sample::select;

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

fn check_batch_against_alone(toolchain: &str, cases: u32) {
    // A few of these snippets make LLVM loop for ever.
    let batched = prober(toolchain).timeout(std::time::Duration::from_secs(10));
    let alone = batched.clone().batching(false);
    let catalogue = Catalogue::builtin().probes();
    let real: Vec<String> = catalogue
        .iter()
        .filter(|probe| probe.lang() == Lang::Amdgcn && !probe.source().contains('{'))
        .map(|probe| probe.source().into())
        .collect();
    let awkward = prop::collection::vec(select(LINES.lines().collect::<Vec<_>>()), 1..4)
        .prop_map(|lines| lines.join("\n").replace('|', "\n"));
    let sources = prop::collection::vec(prop_oneof![1 => select(real), 3 => awkward], 2..40);
    let result = runner(cases).run(
        &(sources, select(vec!["gfx900", "gfx1100:wave=32"])),
        |(sources, target)| {
            let [batched, alone] = [&batched, &alone]
                .map(|prober| answers(prober, &sources, target).configs.remove(0).results);
            for ((source, batched), alone) in
                sources.iter().zip(batched.values()).zip(alone.values())
            {
                prop_assert_eq!(batched.status, alone.status, "{}", source);
                if alone.status != asmcaps::Status::Error {
                    prop_assert_eq!(batched.errors.first(), alone.errors.first(), "{}", source);
                }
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
    check_batch_against_alone("rustc", 100);
}

#[test]
#[ignore = "needs clang 16 and 22, and llvm-mc 22"]
fn the_same_holds_on_clang_and_llvm_mc() {
    for toolchain in ["clang-16", "clang-22", "llvm-mc-22"] {
        check_any_order(toolchain, 4);
        check_batch_against_alone(toolchain, 6);
    }
}
