//! What `--fix` writes, and what it leaves alone.

use super::{GFX942, LOAD, USE, WAIT, json, kernel};
use crate::common::{Ran, Sandbox};
use asmcaps::query::{Input, Verifier};
use std::os::unix::fs::PermissionsExt;

fn fix(target: &str, text: &str) -> (Ran, String) {
    let sandbox = Sandbox::sharing();
    sandbox.write("k.s", text);
    let ran = sandbox.run(&format!("verify k.s --fix -t {target} --toolchain rustc"));
    (ran, sandbox.read("k.s"))
}

/// The lines of `mended` that have our comment are those that have to be inserted.
#[track_caller]
fn assert_restored(target: &str, mended: &str) {
    let lines = mended.split_inclusive('\n');
    let text = String::from_iter(lines.filter(|line| !line.contains("; asmcaps: ")));
    let (ran, written) = fix(target, &text);
    ran.exits(0);
    assert_eq!(written, mended);
}

#[track_caller]
fn assert_left(target: &str, text: &str, why: &str) {
    let (ran, written) = fix(target, text);
    ran.exits(1).says(why);
    assert_eq!(written, text);
}

#[test]
fn a_macro_gets_the_strongest_wait_unless_its_invocation_can_take_it() {
    let loads = ".irp r, 4, 5, 6, 7\nglobal_load_dword v\\r, v[2:3], off\n.endr";
    let wait = |count| format!("s_waitcnt vmcnt({count}) ; asmcaps: load-wait");
    let (add, [two, one, zero]) = ("v_add_f32 v0, v\\a, v0", [2, 1, 0].map(wait));
    assert_restored(
        "gfx942",
        &format!(
            ".macro second a\n\ts_nop 0\n\t{two}\n\t{add}\n.endm\n.macro first a\n{add}\n.endm\n\
             {loads}\nsecond 4\nsecond 5\n  {one}\n  first 6\n{zero}\n.rept 3\nfirst 7\n.endr\n"
        ),
    );
}

#[test]
fn a_line_goes_after_the_labels_of_its_instruction() {
    let looped = format!("{USE}\n{LOAD}\ns_cbranch_scc1 1b\n");
    let (ran, written) = fix("gfx942", &format!("1: b:\t{looped}"));
    ran.exits(0);
    assert_eq!(written, format!("1: b:\t{WAIT}\n     \t{looped}"));
    assert_restored(
        "gfx942",
        &format!(".macro m\n1:\n{WAIT}\n{looped}.endm\nm\n"),
    );
}

#[test]
fn no_clause_or_address_is_split() {
    let scalar = "s_load_dword s4, s[0:1], 0";
    let wait = "s_waitcnt lgkmcnt(0) ; asmcaps: load-wait";
    let clause = format!("s_clause 1\n{LOAD}\nglobal_load_dword v4, v5, s[4:5]");
    assert_restored("gfx1030", &format!("{scalar}\n{wait}\n{clause}\n"));
    // The load in the clause no longer counts.
    let clause = "s_clause 1\nglobal_load_dword v4, v[2:3], off\nglobal_load_dword v5, v1, s[4:5]";
    assert_restored("gfx1030", &format!("{LOAD}\n{WAIT}\n{clause}\n"));
    let clause = format!("s_clause 1\n{LOAD}\nglobal_load_dword v5, v1, s[4:5]\n");
    assert_left("gfx1030", &clause, "both in an `s_clause`");

    let address = "s_getpc_b64 s[8:9]\ns_mov_b32 s6, s4\ns_add_u32 s8, s8, d@rel32@lo+8\n\
        s_addc_u32 s9, s9, d@rel32@hi+16\n.data\nd: .long 0";
    assert_restored("gfx942", &format!("{scalar}\n{wait}\n{address}\n"));
}

#[test]
fn a_wait_that_must_split_an_address_adds_to_its_offsets() {
    let sum = |low: &str, high: &str| {
        format!(
            "v_add_f32 v0, s0, s1\ns_getpc_b64 s[0:1]\ns_sext_i32_i16 s1, s1\n\
             s_add_co_u32 s0, s0, {low}\ns_add_co_ci_u32 s1, s1, {high}\n.data\nd: .long 0\n"
        )
    };
    let (ran, written) = fix("gfx1201", &sum("d@rel32@lo+8", "d@rel32@hi+16"));
    ran.exits(0).says("2 values changed");
    for (half, offset) in [("lo", 8), ("hi", 16)] {
        let (before, after) = written.split_once(&format!("@{half}+")).unwrap();
        let waits = before.split_once("s_getpc").unwrap().1.matches("asmcaps");
        assert!(
            after.starts_with(&format!("{}\n", offset + 4 * waits.count())),
            "{written}"
        );
    }
    assert_left("gfx1201", &sum("0x1000", "0x100"), "program counter");
}

#[test]
fn no_branch_by_a_number_changes_its_target() {
    let spanned = format!("s_cbranch_scc0 3\n{LOAD}\n{USE}\ns_endpgm\n");
    assert_left("gfx942", &spanned, "use a label");
    let backward = format!("v_mov_b32 v9, 0\n{LOAD}\n{USE}\ns_cbranch_scc0 -5\n");
    assert_left("gfx942", &backward, "use a label");
    let (ran, written) = fix("gfx942", &format!("{LOAD}\n{USE}\n{spanned}"));
    ran.exits(1);
    assert_eq!(written, format!("{LOAD}\n{WAIT}\n{USE}\n{spanned}"));
    let labelled = format!("s_cbranch_scc0 end\n{LOAD}\n{WAIT}\n{USE}\nend: s_endpgm\n");
    assert_restored("gfx942", &labelled);
    let moved =
        "s_cbranch_scc1 end\nv_cmpx_eq_u32_e64 v4, v8\nv_permlanex16_b32 v8, v0, s0, 0\nend:\n";
    fix("gfx1201", moved).0.exits(0).says("1 line inserted");
}

#[test]
fn counts_are_raised_in_the_descriptor_and_the_metadata() {
    let metadata = ".amdgpu_metadata\namdhsa.version: [1, 2]\namdhsa.kernels:\n  - .name: k\n    \
        .args:\n      - .size: 4\n        .offset: 0\n        .value_kind: by_value\n    \
        .vgpr_count: 8\n    .symbol: k.kd\n    .sgpr_count: 8\n    .kernarg_segment_size: 4\n    \
        .group_segment_fixed_size: 0\n    .private_segment_fixed_size: 0\n    \
        .kernarg_segment_align: 4\n    .wavefront_size: 64\n    .max_flat_workgroup_size: 64\n\
        .end_amdgpu_metadata\n";
    let text = kernel("k", "v_mov_b32 v40, 0", "") + metadata;
    let (ran, written) = fix("gfx900", &text);
    ran.exits(0).says("2 values changed");
    let expected = text.replace("vgpr 8", "vgpr 41");
    assert_eq!(written, expected.replace("vgpr_count: 8", "vgpr_count: 41"));
    let computed = kernel("k", "v_mov_b32 v40, 0", "").replace("vgpr 8", "vgpr 4+4");
    assert_left("gfx900", &computed, "make it come to 41");
}

#[test]
fn every_other_byte_and_the_permissions_stay() {
    let sandbox = Sandbox::sharing();
    let saved = |wait: &str| {
        let rest = format!("\r\n\t{LOAD}\r\n{wait}\t{USE}");
        [&b"\xef\xbb\xbf; caf\xe9"[..], rest.as_bytes()].concat()
    };
    let file = sandbox.write("k.s", saved(""));
    let chmod = |mode| std::fs::set_permissions(&file, PermissionsExt::from_mode(mode)).unwrap();
    let fix = || sandbox.run(&format!("verify k.s --fix {GFX942}"));
    chmod(0o444);
    fix().exits(2).says("read-only");
    assert_eq!(std::fs::read(&file).unwrap(), saved(""));
    chmod(0o640);
    fix().exits(0).says("k.s: 1 line inserted");
    assert!(!fix().exits(0).stdout.contains("inserted"));
    assert_eq!(
        std::fs::read(&file).unwrap(),
        saved(&format!("\t{WAIT}\r\n"))
    );
    assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o640);
}

#[test]
fn the_result_can_go_elsewhere() {
    let sandbox = Sandbox::sharing();
    let (text, mended) = (
        format!("{LOAD}\n{USE}\n"),
        format!("{LOAD}\n{WAIT}\n{USE}\n"),
    );
    sandbox.write("k.s", &text);
    let fix = |arguments: &str| sandbox.run(&format!("verify --fix {arguments} {GFX942}"));
    fix("k.s -o out/k.s").exits(0);
    assert_eq!(sandbox.read("out/k.s"), mended);
    assert_eq!(fix("k.s -o -").exits(0).stdout, mended);
    let lines = format!("-e '{LOAD}' -e '{USE}'");
    assert_eq!(fix(&lines).exits(0).stdout, mended);
    let report = json(&fix(&format!("{lines} --format json")));
    assert_eq!(report["mended"], mended);
    assert_eq!(report["changes"][0]["line"], 2);
    fix("k.s out/k.s -o both.s").exits(2);
    let ran = sandbox.run(&format!("verify k.s -o k.s {GFX942}"));
    ran.exits(2).says("is an input");
    assert_eq!(sandbox.read("k.s"), text);
}

#[test]
fn an_included_file_changes_only_if_that_is_allowed() {
    let sandbox = Sandbox::sharing();
    let body = |wait: &str| format!(".macro m\n{LOAD}\n{wait}{USE}\n.endm\n");
    sandbox.write("m.inc", body(""));
    sandbox.write("a.s", ".include \"m.inc\"\nm\n");
    sandbox.write("b.s", ".include \"./m.inc\"\nm\nm\n");
    let fix = |more| sandbox.run(&format!("verify a.s b.s --fix {more} {GFX942}"));
    fix("").exits(1).says("--fix-includes");
    assert_eq!(sandbox.read("m.inc"), body(""));
    fix("--fix-includes").exits(0).says("m.inc: 1 line");
    assert_eq!(sandbox.read("m.inc"), body(&format!("{WAIT}\n")));
}

#[test]
fn several_targets_get_one_text_or_none() {
    let hazard = "v_exp_f32 v1, v1\ns_nop 0 ; asmcaps: transcendental";
    let mended = format!("{LOAD}\n{WAIT}\n{hazard}\n{USE}\n");
    assert_restored("gfx900,gfx942,gfx1030", &mended);
    let text = format!("global_load_b32 v1, v[2:3], off\n{USE}\n");
    let (ran, written) = fix("gfx1100,gfx1201", &text);
    ran.exits(2).says("mend a copy for each");
    assert_eq!(written, text);
}

#[test]
fn a_file_that_was_saved_meanwhile_is_not_overwritten() {
    let (sandbox, prober) = (Sandbox::new(), crate::common::sharing_prober("rustc"));
    let input = Input::from_file(sandbox.write("k.s", format!("{LOAD}\n{USE}\n"))).unwrap();
    let config = prober.target_database().config("gfx942").unwrap();
    let mended = Verifier::new(&prober).mend(&input, &[config]).unwrap();
    sandbox.write("k.s", "s_endpgm\n");
    assert!(
        mended
            .save()
            .unwrap_err()
            .to_string()
            .contains("has changed")
    );
    assert_eq!(sandbox.read("k.s"), "s_endpgm\n");
}

#[test]
fn a_wait_between_two_sums_of_the_program_counter_changes_neither() {
    let sum =
        |symbol| format!("s_get_pc_i64 s[0:1]\ns_add_nc_u64 s[0:1], s[0:1], {symbol}@rel64+4");
    let [first, second] = ["a", "b"].map(sum);
    assert_restored(
        "gfx1250",
        &format!(
            "{first}\nglobal_load_b32 v1, v0, s[0:1]\ns_wait_xcnt 0 ; asmcaps: source-wait\n{second}\n\
             s_endpgm\n.data\na: .long 0\nb: .long 0\n"
        ),
    );
}

#[test]
fn a_forgotten_fix_puts_no_report_in_a_source_file() {
    let sandbox = Sandbox::sharing();
    sandbox.write("k.s", format!("{LOAD}\n{USE}\n"));
    let ran = sandbox.run("verify k.s -t gfx942 -o mended.s");
    ran.exits(2).says("without --fix, -o takes the report");
    assert!(!sandbox.path("mended.s").exists());
}
