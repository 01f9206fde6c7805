//! Our table for Tensile against that of its own prober.

use crate::common::prober;
use asmcaps::Catalogue;
use asmcaps::target::Fact;
use std::collections::BTreeMap;

const TARGETS: &str = "gfx803 gfx900 gfx906 gfx908 gfx90a gfx942 gfx1010 gfx1011 gfx1012 \
    gfx1030 gfx1031 gfx1100 gfx1101 gfx1102 gfx1151 gfx1200 gfx1201";

/// What Tensile answers with clang 22, in wave64.
const TENSILE: &str = "\
SupportedISA          1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1
HasExplicitCO         0 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1
HasExplicitNC         0 0 0 0 0 0 1 1 1 1 1 1 1 1 1 1 1
HasDirectToLdsDest    0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0
HasDirectToLdsNoDest  1 1 1 1 1 1 1 1 1 1 1 0 0 0 0 0 0
HasAddLshl            0 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1
HasLshlOr             0 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1
HasSMulHi             0 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1
HasWMMA               0 0 0 0 0 0 0 0 0 0 0 1 1 1 1 0 0
HasMFMA               0 0 0 1 1 1 0 0 0 0 0 0 0 0 0 0 0
HasMFMA_constSrc      0 0 0 0 1 1 0 0 0 0 0 0 0 0 0 0 0
HasMFMA_vgpr          0 0 0 0 1 1 0 0 0 0 0 0 0 0 0 0 0
HasMFMA_f64           0 0 0 0 1 1 0 0 0 0 0 0 0 0 0 0 0
HasMFMA_bf16_original 0 0 0 1 1 0 0 0 0 0 0 0 0 0 0 0 0
HasMFMA_bf16_1k       0 0 0 0 1 1 0 0 0 0 0 0 0 0 0 0 0
HasMFMA_xf32          0 0 0 0 0 1 0 0 0 0 0 0 0 0 0 0 0
HasMFMA_f8            0 0 0 0 0 1 0 0 0 0 0 0 0 0 0 0 0
HasMFMA_b8            0 0 0 0 0 1 0 0 0 0 0 0 0 0 0 0 0
HasMFMA_i8_908        0 0 0 1 1 0 0 0 0 0 0 0 0 0 0 0 0
HasMFMA_i8_940        0 0 0 0 0 1 0 0 0 0 0 0 0 0 0 0 0
v_mac_f16             1 1 1 1 1 1 0 0 0 0 0 0 0 0 0 0 0
v_fma_f16             0 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1
v_fmac_f16            0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0
v_pk_fma_f16          0 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1
v_pk_fmac_f16         0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0
v_mad_mix_f32         0 1 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0
v_fma_mix_f32         0 0 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1
v_dot2_f32_f16        0 0 1 1 1 1 0 1 1 1 1 1 1 1 1 1 1
v_dot2c_f32_f16       0 0 0 1 1 1 0 1 1 1 1 1 1 1 1 0 0
v_dot4_i32_i8         0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0
v_dot4c_i32_i8        0 0 0 1 1 1 0 1 1 1 1 0 0 0 0 0 0
VOP3v_dot4_i32_i8     0 0 1 1 1 1 0 1 1 1 1 1 1 1 1 1 1
v_mac_f32             1 1 1 1 1 0 1 1 1 0 0 0 0 0 0 0 0
v_fma_f32             1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1
v_fmac_f32            0 0 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1
v_fma_f64             1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1
v_mov_b64             0 0 0 0 0 1 0 0 0 0 0 0 0 0 0 0 0
HasAtomicAdd          0 0 0 1 1 1 0 0 0 0 0 1 1 1 1 0 0
HasGLCModifier        1 1 1 1 1 0 1 1 1 1 1 1 1 1 1 0 0
HasNTModifier         0 0 0 0 0 1 0 0 0 0 0 0 0 0 0 0 0
MaxVmcnt              15 63 63 63 63 63 63 63 63 63 63 63 63 63 63 63 63
MaxLgkmcnt            15 15 15 15 15 15 15 15 15 15 15 15 15 15 15 15 15
KernargPreloading     0 0 0 0 1 1 0 0 0 0 0 0 0 0 0 0 0
SupportedSource       1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1
";

/// Where ours differ. docs/tensile.md says what each does to Tensile.
const CORRECTED: &str = "\
v_fmac_f16            0 0 0 0 0 0 1 1 1 1 1 1 1 1 1 1 1
v_pk_fmac_f16         0 0 0 1 1 1 1 1 1 1 1 1 1 1 1 1 1
v_dot4_i32_i8         0 0 1 1 1 1 0 1 1 1 1 0 0 0 0 0 0
VOP3v_dot4_i32_i8     0 0 1 1 1 1 0 1 1 1 1 0 0 0 0 0 0
";

/// What the chips have, and Tensile's kernels could not use.
const WITHHELD: &str = "\
wmma.f32_16x16x16_f16 0 0 0 0 0 0 0 0 0 0 0 1 1 1 1 1 1
atomic.buffer_add_f32 0 0 0 1 1 1 0 0 0 0 0 1 1 1 1 1 1
waitcnt.lgkmcnt_max   15 15 15 15 15 15 63 63 63 63 63 63 63 63 63 63 63
";

fn figures(table: &str) -> BTreeMap<&str, Vec<i64>> {
    let rows = table.lines().map(|line| line.split_once(' ').unwrap());
    rows.map(|(name, figures)| {
        (
            name,
            figures
                .split_whitespace()
                .map(|figure| figure.parse().unwrap())
                .collect(),
        )
    })
    .collect()
}

fn isas() -> Vec<[u32; 3]> {
    let isa = |name: &str| {
        let number = u32::from_str_radix(&name[name.len() - 2..], 16).unwrap();
        let major = name["gfx".len()..name.len() - 2].parse().unwrap();
        [major, number >> 4, number & 15]
    };
    TARGETS.split_whitespace().map(isa).collect()
}

fn figure(fact: &Fact) -> i64 {
    fact.as_int().unwrap_or((*fact == Fact::Bool(true)).into())
}

fn compare(toolchain: &str, probes_source: bool) {
    let mut expected = figures(TENSILE);
    expected.extend(figures(CORRECTED));
    let tables = prober(toolchain).tensile_caps(&isas(), probes_source);
    let tables = tables.unwrap();
    let across = |name| Vec::from_iter(tables.iter().map(|table| figure(&table[name])));
    let found = BTreeMap::from_iter(tables[0].keys().map(|name| (*name, across(name))));
    assert_eq!(found, expected);
}

#[test]
fn rustc_agrees_with_tensile_and_corrects_its_faults() {
    compare("rustc", false);
}

#[test]
#[ignore = "needs clang-22"]
fn clang_agrees_with_tensile_and_corrects_its_faults() {
    compare("clang-22", true);
}

#[test]
fn the_probes_give_what_is_withheld_from_tensile() {
    let expected = figures(WITHHELD);
    let catalogue = Catalogue::builtin().only(expected.keys()).unwrap();
    let matrix = crate::common::probe(&prober("rustc"), &catalogue, TARGETS);
    assert_eq!(matrix.configs.len(), 6 + 2 * 11, "both wave sizes");
    for row in &matrix.configs {
        let column = TARGETS.split_whitespace().position(|it| it == row.target);
        for (id, figures) in &expected {
            let found = (row.results[*id].value).unwrap_or(row.supports(id).unwrap().into());
            assert_eq!(found, figures[column.unwrap()], "{id} on {}", row.name);
        }
    }
}

/// On a machine with no GPU, Tensile limits every kernel's waits by the entry for (0, 0, 0).
#[test]
fn a_chip_that_is_not_there_has_nothing_but_tensiles_constants() {
    let absent = [[0, 0, 0], [9, 9, 9]];
    for isas in [
        &absent[..1],
        &absent[1..],
        &[absent[0], absent[1], [9, 4, 2]],
    ] {
        let tables = prober("rustc").tensile_caps(isas, false).unwrap();
        for table in tables.iter().take(2) {
            let set = table.iter().map(|(name, fact)| (*name, figure(fact)));
            let set = Vec::from_iter(set.filter(|(_, figure)| *figure != 0));
            assert_eq!(set, [("SupportedSource", 1), ("MaxLgkmcnt", 15)]);
        }
    }
}

#[test]
fn a_tool_that_fails_is_not_a_chip_that_is_missing() {
    let sandbox = crate::common::Sandbox::new();
    let script = "case $1 in --version) echo clang version 22.1.0;; *) kill -SEGV $$;; esac";
    let clang = sandbox.script("clang", script);
    let error = prober(clang.to_str().unwrap()).tensile_caps(&[[9, 4, 2]], false);
    assert!(error.unwrap_err().to_string().contains("signal"));
}

#[test]
#[ignore = "needs clang-14"]
fn clang_14_takes_the_older_load_into_lds() {
    let catalogue = Catalogue::builtin()
        .only(["direct_lds.buffer_b32*"])
        .unwrap();
    let row = &crate::common::probe(&prober("clang-14"), &catalogue, "gfx906").configs[0];
    assert!(
        row.supports("direct_lds.buffer_b32_with_destination")
            .unwrap()
    );
    assert!(!row.supports("direct_lds.buffer_b32").unwrap());
}
