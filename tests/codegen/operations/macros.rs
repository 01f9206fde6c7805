//! Operations with real operands, in templates and as assembler macros.

use super::listing::{assemble, texts};
use super::{CHIPS, Chip};
use crate::common::Sandbox;

const GENERIC: [&str; 6] = [
    "gfx9-generic",
    "gfx9-4-generic",
    "gfx10-1-generic",
    "gfx10-3-generic",
    "gfx11-generic",
    "gfx12-generic",
];

/// The same call in a template and as a macro. Each takes a path that the examples in the probe
/// files do not.
const CALLS: [(&str, &str); 16] = [
    (
        r#"op.add_u32("v0", "v1", "v2", dpp="row_shr:1 bound_ctrl:1")"#,
        r#"op_add_u32 v0, v1, v2, "row_shr:1 bound_ctrl:1""#,
    ),
    (
        r#"op.addc_u32("v0", "v1", "v2", dpp="row_mirror")"#,
        "op_addc_u32 v0, v1, v2, row_mirror",
    ),
    (r#"op.wait_load(1000)"#, "op_wait_load 1000"),
    (r#"op.wait_lds(2)"#, "op_wait_lds 1+1"),
    (r#"op.mov_b64(4, 6)"#, "op_mov_b64 4, 6"),
    (
        r#"op.mac_f16("v4", "v5", "v6", tmp="v7")"#,
        "op_mac_f16 v4, v5, v6, tmp=v7",
    ),
    (r#"op.lane_xor("v4", "v4", 13)"#, "op_lane_xor v4, v4, 6+7"),
    (
        r#"op.max_f32("v0", "-v1", "v2", dpp="row_mirror")"#,
        "op_max_f32 v0, -v1, v2, row_mirror",
    ),
    (
        r#"op.pack_bf16x2("v4", "v5", "v4", tmp="v7", tmp2="v8")"#,
        "op_pack_bf16x2 v4, v5, v4, tmp=v7, tmp2=v8",
    ),
    (
        r#"op.s_mad_u64_u32(4, "s8", 1000, 4, stmp="s9", stmp2="s10", tmp="v7")"#,
        "op_s_mad_u64_u32 4, s8, 1000, 4, stmp=s9, stmp2=s10, tmp=v7",
    ),
    (
        r#"op.buffer_descriptor(8, 2, 4096)"#,
        "op_buffer_descriptor 8, 2, 4096",
    ),
    (
        r#"op.compare("s[4:5]" if wave == 64 else "s4", "neq_f32", "2.0", "v5")"#,
        "op_compare MASK, neq_f32, 2.0, v5",
    ),
    (
        r#"op.select_b32("v0", "s[4:5]" if wave == 64 else "s4", 0, "v5")"#,
        "op_select_b32 v0, MASK, 0, v5",
    ),
    (r#"op.cmpx("ge_i32", "v4", "v5")"#, "op_cmpx ge_i32, v4, v5"),
    (
        r#"op.dot4_i32_i8("v0", "v1", "v2", "v0", chain="1", tmp="v7", tmp2="v8", tmp3="v9")"#,
        "op_dot4_i32_i8 v0, v1, v2, v0, chain=1, tmp=v7, tmp2=v8, tmp3=v9",
    ),
    (
        r#"op.branch_unless("lg_u32", "s0", 1000, "done") ~ "\ndone: s_endpgm""#,
        "op_branch_unless lg_u32, s0, 1000, done\ndone: s_endpgm",
    ),
];

fn generate(sandbox: &Sandbox, chip: Chip, what: &str) -> String {
    sandbox
        .run(&format!(
            "gen {what} --toolchain clang-22 {}",
            chip.options()
        ))
        .exits(0)
        .stdout
}

/// The instructions that a template of one call gives, less the padding at its ends.
fn expand(sandbox: &Sandbox, name: &'static str, call: &str) -> Vec<String> {
    let chip = Chip::each(&[name])[0];
    sandbox.write("call.s.j2", format!("{{{{ {call} }}}}\n"));
    let source = generate(sandbox, chip, "call.s.j2");
    let own = source.lines().filter(|line| !line.contains("; asmcaps: "));
    let listing = assemble(chip, &Vec::from_iter(own).join("\n"));
    texts(&listing[""]).into_iter().map(String::from).collect()
}

#[test]
#[ignore = "needs clang-22 and llvm-mc-22"]
fn the_macro_file_assembles_and_matches_templates() {
    let sandbox = Sandbox::sharing();
    let calls = CALLS.map(|(call, _)| format!("{{{{ {call} }}}}\n"));
    sandbox.write("calls.s.j2", calls.concat());
    let invocations = CALLS.map(|(_, invocation)| invocation).join("\n");
    let chips = [&CHIPS[..], &["gfx803", "gfx1010"], &GENERIC].concat();
    let report = "report --only op --toolchain clang-22 -o m.json";
    (sandbox.run(&format!("{report} -t {}", chips.join(",")))).exits(0);
    for chip in Chip::each(&chips) {
        let macros = generate(&sandbox, chip, "--emit asm");
        let invocations =
            invocations.replace("MASK", if chip.wave == 64 { "s[4:5]" } else { "s4" });
        let invoked = assemble(chip, &format!("{macros}\n{invocations}\n"));
        let command = format!("gen calls.s.j2 --matrix m.json {}", chip.options());
        let expanded = assemble(chip, &sandbox.run(&command).exits(0).stdout);
        assert_eq!(texts(&invoked[""]), texts(&expanded[""]), "{chip:?}");
    }
}

#[test]
#[ignore = "needs clang-22 and llvm-mc-22"]
fn waits_are_clamped_to_the_counter() {
    let sandbox = Sandbox::sharing();
    for (chip, call, expected) in [
        ("gfx803", "op.wait_load(1000)", "s_waitcnt vmcnt(15)"),
        ("gfx942", "op.wait_store(64)", "s_waitcnt vmcnt(63)"),
        ("gfx942", "op.wait_lds(16)", "s_waitcnt lgkmcnt(15)"),
        ("gfx1030", "op.wait_lds(16)", "s_waitcnt lgkmcnt(16)"),
        ("gfx1030", "op.wait_store(64)", "s_waitcnt_vscnt null, 0x3f"),
        ("gfx1201", "op.wait_load(64)", "s_wait_loadcnt 0x3f"),
    ] {
        // A wait for the whole of a counter prints with the other counters beside it.
        let wanted = assemble(Chip::each(&[chip])[0], expected);
        assert_eq!(
            expand(&sandbox, chip, call),
            texts(&wanted[""]),
            "{chip} {call}"
        );
    }
}

#[test]
#[ignore = "needs clang-22 and llvm-mc-22"]
fn a_literal_takes_two_steps_only_where_it_must() {
    let sandbox = Sandbox::sharing();
    for (call, fused) in [
        (
            r#"op.lshl_add_u32("v0", "v1", "2", "0x12345", tmp="v9")"#,
            "v_lshl_add_u32",
        ),
        (
            r#"op.add_lshl_u32("v0", "v1", "0x12345", "2", tmp="v9")"#,
            "v_add_lshl_u32",
        ),
        (
            r#"op.lshl_or_b32("v0", "v1", "2", "0x12345", tmp="v9")"#,
            "v_lshl_or_b32",
        ),
    ] {
        assert_eq!(expand(&sandbox, "gfx900", call).len(), 2, "{call}");
        assert!(
            expand(&sandbox, "gfx1030", call)[0].starts_with(fused),
            "{call}"
        );
    }
}

/// The generator may fall back to any variant in a cell, so none may be there that the chip reads
/// differently.
#[test]
#[ignore = "needs clang-22"]
fn spellings_that_change_meaning_are_no_fallback() {
    let sandbox = Sandbox::sharing();
    let command = "report --only op.* --target gfx942,gfx1030,gfx1100,gfx1201,gfx1250 --toolchain clang-22 --format json";
    let matrix: serde_json::Value =
        serde_json::from_str(&sandbox.run(command).exits(0).stdout).unwrap();
    for (row, id, trap) in [
        ("gfx1100", "op.dot4_i32_i8", "dot"),
        ("gfx1201", "op.dot8_i32_i4", "dot"),
        ("gfx1201", "op.wait_load", "vmcnt"),
        ("gfx1201", "op.wait_lds", "lgkmcnt"),
        ("gfx1201", "op.wait_scalar", "lgkmcnt"),
        ("gfx1201", "op.lane_gather", "lgkmcnt"),
        ("gfx1201", "op.lane_xor_16", "swizzle"),
        ("gfx1201", "op.lane_xor", "swizzle"),
        ("gfx1201", "op.max_f32", "plain"),
        ("gfx1030", "op.pack_f16x2", "sdwa"),
        ("gfx1030", "op.wait_store", "vmcnt"),
        ("gfx1201", "op.global_atomic_add_f32", "plain"),
        ("gfx1030", "op.global_load_b32_coherent", "glc"),
        ("gfx942", "op.buffer_store_b32_coherent", "write_through"),
        ("gfx942", "op.cmpx", "exec_only"),
        ("gfx1250", "op.mma_f16", "wmma"),
    ] {
        let rows = matrix["configs"].as_array().unwrap();
        let cell = &rows.iter().find(|each| each["name"] == row).unwrap()["results"][id];
        assert_eq!(cell["status"], "supported", "{row} {id}");
        let mut offered = cell["fallbacks"]
            .as_array()
            .into_iter()
            .flatten()
            .chain([&cell["variant"]]);
        assert!(offered.all(|name| name != trap), "{row} {id}: {cell}");
    }
}

#[test]
#[ignore = "needs clang-22"]
fn each_chip_has_only_its_own_fp8_format() {
    let sandbox = Sandbox::sharing();
    for (chip, has, lacks) in [
        ("gfx942", "fnuz", "ocp"),
        ("gfx950", "ocp", "fnuz"),
        ("gfx1201", "ocp", "fnuz"),
    ] {
        for operation in ["op.mma_fp8", "op.cvt_f32_fp8"] {
            let query = format!("'{operation}_{has} and not {operation}_{lacks}'");
            sandbox
                .run(&format!(
                    "query {query} --target {chip} --toolchain clang-22"
                ))
                .exits(0);
        }
    }
}
