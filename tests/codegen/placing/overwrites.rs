//! Operations between a write of VCC, SCC or M0 and its reader.

use super::{generate_in, kernel};
use crate::common::{Ran, Sandbox};

/// Only `op.borrow` says what it writes.
const OPERATIONS: &str = r#"
lang = "amdgcn"

[[probe]]
id = "op.twice"
operands = { dst = "s0", a = "s1" }
variant = [
  { name = "shift", source = "s_lshl_b32 {{ dst }}, {{ a }}, 1" },
  { name = "multiply", source = "s_mul_i32 {{ dst }}, {{ a }}, 2" },
]

[[probe]]
id = "op.is_zero"
operands = { a = "v0" }
variant = [{ clobbers = ["vcc"], source = "v_cmp_eq_u32 vcc, 0, {{ a }}" }]

[[probe]]
id = "op.borrow"
operands = { dst = "s0" }
gives = ["scc"]
source = "s_sub_u32 {{ dst }}, {{ dst }}, 1"
"#;

const COMPARE: &str = "v_cmp_eq_u32 vcc, 0, v0";
const SELECT: &str = "v_cndmask_b32 v0, v1, v2, vcc";
const ADD: &str = "{{ op.add_u32('v1', 'v0', 'v0') }}";

fn run(lines: &[&str], options: &str) -> Ran {
    let sandbox = Sandbox::sharing();
    sandbox.write("ops.toml", OPERATIONS);
    let options = format!("--probes ops.toml {options}");
    generate_in(&sandbox, &kernel(&lines.join("\n")), &options)
}

#[test]
fn a_variant_gives_way_only_where_the_register_is_live() {
    let twice = "{{ op.twice('s4', 's0') }}";
    let lines = [
        twice,
        "s_cmp_eq_u32 s0, 0",
        twice,
        "s_cselect_b32 s5, 1, 2",
        twice,
    ];
    run(&lines, "-t gfx942").exits(0).says(
        "s_lshl_b32 s4, s0, 1\ns_cmp_eq_u32 s0, 0\ns_mul_i32 s4, s0, 2\ns_cselect_b32 s5, 1, 2\ns_lshl_b32",
    );
    run(&lines, "-t gfx942 --variant op.twice=shift")
        .exits(1)
        .says("overwrites SCC");
}

#[test]
fn with_no_variant_left_the_error_names_the_reader() {
    run(&[ADD, COMPARE, ADD, SELECT], "-t gfx803")
        .exits(1)
        .says("k.s.j2:4:")
        .says(
            "overwrites VCC, which `v_cndmask_b32_e32 v0, v1, v2, vcc` at k.s.j2:5 goes on to read",
        );
    run(&[ADD, COMPARE, ADD, SELECT], "-t gfx803 --allow overwrite").exits(0);
    run(&[ADD, COMPARE, ADD, SELECT], "-t gfx900").exits(0);

    let copy = "{{ op.buffer_to_lds_b32('s4', 'v0', 's[0:3]', '0') }}";
    let message = ["s_mov_b32 m0, 3", copy, "s_sendmsg sendmsg(MSG_INTERRUPT)"];
    run(&message, "-t gfx900").exits(1).says("overwrites M0");
}

#[test]
fn a_reader_is_found_round_a_loop_and_in_a_macro() {
    let looping = [COMPARE, "next:", SELECT, ADD, "s_cbranch_execnz next"];
    let in_macro = [".macro step", ADD, ".endm", "step", COMPARE, "step", SELECT];
    let (low, high) = (
        "{{ op.add_co_u32('v2', 'v0', 'v0') }}",
        "{{ op.addc_u32('v3', 'v0', 'v0') }}",
    );
    for lines in [&looping[..], &in_macro, &[low, ADD, high]] {
        run(lines, "-t gfx803").exits(1).says("overwrites VCC");
    }
}

#[test]
fn an_operations_own_result_overwrites_nothing() {
    let load = "{{ op.lds_load_b32('v1', 'v0') }}";
    for lines in [
        &[
            COMPARE,
            SELECT,
            "{{ op.add_co_u32('v2', 'v0', 'v0') }}",
            SELECT,
        ][..],
        &[COMPARE, SELECT, "{{ op.is_zero('v0') }}", SELECT],
        &[COMPARE, "{{ op.read_lane('vcc_lo', 'v0', 0) }}", SELECT],
        &[
            "s_cmp_eq_u32 s0, 0",
            "{{ op.borrow('s0') }}",
            "s_cselect_b32 s5, 1, 2",
        ],
        &[COMPARE, SELECT, ADD, COMPARE, SELECT],
        &["s_mov_b32 m0, -1", load, load, "ds_read_b32 v2, v0"],
    ] {
        run(lines, "-t gfx803").exits(0);
    }
}
