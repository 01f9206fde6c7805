//! What `check` says beside its verdict.

use crate::common::{Sandbox, cuda13};
use std::collections::HashSet;

#[test]
fn file_names_are_taken_once_and_shown_as_text() {
    let sandbox = Sandbox::sharing();
    let check = |files: &str| {
        sandbox.run(&format!(
            "check --no-hints --toolchain rustc -t gfx942 {files}"
        ))
    };
    sandbox.write("k.s", "s_nop 0");
    assert_eq!(check("k.s k.s ./k.s").exits(0).stdout.lines().count(), 1);
    sandbox.write("k.s.j2", "s_nop {{ 0 }}");
    check("k.s.j2").exits(2).says("`asmcaps gen`");
    sandbox.write("a\x1b[2J.s", "bogus");
    let ran = check("'a\x1b[2J.s'").exits(1).says("-->");
    assert!(!ran.stdout.contains('\x1b'), "{:?}", ran.stdout);
}

#[test]
#[ignore = "needs llc 19 and 22, and CUDA 13"]
fn unconfirmed_ptx_gets_a_note_unless_it_has_inline_assembly() {
    let sandbox = Sandbox::sharing();
    let check = r#"check --lang llvm-ir -t sm_90 --toolchain llc-22
        -e 'define void @k() { call void asm sideeffect "bogus;", ""() ret void }'"#;
    let plain =
        "check --lang llvm-ir -t sm_90 --toolchain llc-22 -e 'define void @k() { ret void }'";
    sandbox.run(plain).exits(0).says("unconfirmed on sm_90");
    sandbox.run(check).exits(2).says("no ptxas was found");
    let ran = sandbox
        .run(&format!("{check} --toolchain '{}'", cuda13()))
        .exits(1);
    assert!(!ran.stdout.contains("works"), "{}", ran.stdout);
}

/// Code for gfx900, with symbols, macros and loops, that later chips fault in many ways.
const OLD_KERNEL: &str = r#"
acc = 8
.macro product sum, a, b
  v_mac_f32 v[\sum], v[\a], s[\b] ; a × b
.endm
.macro pair first
  ds_write_b64 v1, v[\first:\first+1]
.endm
k:
  buffer_load_dword v2, v1, s[0:3], 0 offen
  buffer_load_dwordx2 v[4:5], v1, s[0:3], 0 offen offset:8
  s_waitcnt vmcnt(0)
.rept 300
  product acc, 2, 5
  acc = 8 + (acc + 1) % 16
.endr
  v_mad_f32 v3, v2, 1.0, -v4
  v_madak_f32 v3, v2, v4, 0x41200000
  v_mac_f32_dpp v3, v2, v2 quad_perm:[1,0,3,2] row_mask:0xf bank_mask:0xf
.irp at, 4, 5
  row = \at
  pair row
.endr
  s_barrier
  s_cmpk_eq_u32 s4, 100
  s_cmpk_lt_i32 s4, -3
  v_cmp_lt_u32 vcc, v1, v2
  v_cmp_eq_u32 s[6:7], v1, v2
  v_cndmask_b32 v1, v1, v2, vcc
  v_add_co_u32_e32 v1, vcc, v1, v2
  v_addc_co_u32 v2, vcc, 0, v2, vcc
  v_add_f32 v3, v3, v3 row_bcast:15 row_mask:0xa
  v_mov_b32 v3, v3 wave_shr:1
  v_cvt_f16_f32_sdwa v3, v3 dst_sel:WORD_1
  v_mov_b32 v3, src_lds_direct
  s_endpgm
.rodata
.p2align 6
.amdhsa_kernel k
  .amdhsa_next_free_vgpr 32
  .amdhsa_next_free_sgpr 16
  .amdhsa_reserve_flat_scratch 0
.end_amdhsa_kernel
"#;

fn assert_report_is_short_and_right(toolchain: &str) {
    let sandbox = Sandbox::sharing();
    sandbox.write("k.s", OLD_KERNEL);
    let check = |rest: &str| sandbox.run(&format!("check --toolchain {toolchain} {rest}"));
    check("k.s -t gfx900").exits(0);
    let ran = (check("k.s -t gfx942,gfx1201").exits(1))
        .says("303 times: 301 v_mac_f32 (write v_fmac_f32), 1 v_mad")
        .says("v_mac_f32 v[acc], v[2], s[5]\n")
        .says("write `v_fmac_f32 v[acc], v[2], s[5]`")
        .says("must start at an even register")
        .says("works with wave=64");
    let report = &ran.stdout;
    assert!(report.lines().count() <= 100, "{report}");

    let helps = Vec::from_iter(report.lines().filter(|line| line.contains("= help: ")));
    assert_eq!(
        helps.len(),
        HashSet::<&&str>::from_iter(&helps).len(),
        "{report}"
    );
    let json = check("k.s -t gfx942,gfx1201 --format json").matrix();
    let errors = json
        .configs
        .iter()
        .flat_map(|row| &row.results["k.s"].errors);
    let counts = report.split("error: rejected on ").skip(1).map(|cause| {
        let count = cause.split_once(" times").map_or(1, |(before, _)| {
            before.rsplit(' ').next().unwrap().parse().unwrap()
        });
        let title = cause.split([':', '\n']).next().unwrap();
        count * title.split(", ").count()
    });
    assert_eq!(counts.sum::<usize>(), errors.clone().count(), "{report}");
    for error in errors {
        assert!(
            report.contains(&error.message),
            "{error:?} is hidden in\n{report}"
        );
    }

    let mut replacements = 0;
    for cause in report.split("error: rejected on ").skip(1) {
        let targets = cause.split([':', '\n']).next().unwrap().replace(' ', "");
        for help in cause.lines().filter_map(|line| line.split_once("write `")) {
            let lines = help
                .1
                .split("`, then `")
                .map(|it| it.split('`').next().unwrap());
            let text = String::from_iter(lines.map(|line| format!(" -e '{line}'")));
            check(&format!("-D acc=8 -t {targets}{text}")).exits(0);
            replacements += 1;
        }
    }
    assert!(replacements >= 7, "{report}");
}

#[test]
fn a_report_fits_two_screens_hides_nothing_and_its_replacements_assemble() {
    assert_report_is_short_and_right("rustc");
}

#[test]
#[ignore = "needs clang 22"]
fn the_same_holds_with_clang_and_after_the_preprocessor() {
    assert_report_is_short_and_right("clang-22");
    let sandbox = Sandbox::sharing();
    sandbox.write(
        "k.S",
        "#define SUM(n) v[base+n]\nbase = 4\nv_mad_f32 SUM(1), v1, v2, v3\n",
    );
    (sandbox
        .run("check k.S -t gfx942 --toolchain clang-22")
        .exits(1))
    .says("expands to v_mad_f32 v[base+1], v1, v2, v3")
    .says("write `v_fma_f32 v[base+1], v1, v2, v3`");
}

#[test]
fn an_error_in_a_macro_shows_the_instruction_that_it_made() {
    let sandbox = Sandbox::sharing();
    sandbox.write("m.inc", ".macro move to\n\ts_mov_b32\t\\to, 0\n.endm\n");
    sandbox.write("k.s", ".include \"m.inc\"\nmove s1\nmove v1\n");
    let check = "check k.s -t gfx942 --toolchain rustc --no-hints";
    let ran = sandbox.run(check).exits(1).says("--> k.s:3:1");
    let lines = Vec::from_iter(ran.stdout.lines());
    let at = lines
        .iter()
        .position(|it| it.contains("expands to s_mov_b32"))
        .unwrap();
    assert_eq!(
        lines[at].find("v1"),
        lines[at + 1].find("^^"),
        "{}",
        ran.stdout
    );
    let matrix = sandbox.run(&format!("{check} --format json")).matrix();
    let expanded = matrix.configs[0].results["k.s"].errors[0]
        .expanded
        .clone()
        .unwrap();
    assert_eq!(&expanded.text[expanded.column - 1..], "v1, 0");
}

#[test]
#[ignore = "needs clang 22"]
fn in_inline_assembly_the_caret_is_under_the_operand() {
    let sandbox = Sandbox::sharing();
    let source = r#"__attribute__((global)) void k(float *p) {
  float x = p[0];
  __asm__ volatile("s_nop 0\n\t"
      "s_mov_b32 %[to], 0\n v_mad_f32 %0, %1, -%1, %0" : [to] "+v"(x) : "v"(p[1]));
  p[0] = x;
}"#;
    sandbox.write("k.hip", source);
    let ran = (sandbox
        .run("check k.hip -t gfx942 --toolchain clang-22 -- -std=c++17")
        .exits(1))
    .says("--> k.hip:4:18")
    .says(" ^^^^^ invalid operand")
    .says("expands to s_mov_b32 v");
    ran.says("write `v_fma_f32 %0, %1, -%1, %0`");
}
