//! Findings in assembly, and their places.

use super::{GFX942, LOAD, USE, WAIT, hasty_kernel, json, trails};
use crate::common::{Ran, Sandbox};

/// Nested macros from an included file, in a repeat, with a part that `-D` chooses.
fn project() -> Sandbox {
    let sandbox = Sandbox::sharing();
    let macros = ".macro load d\n  global_load_dword v\\d, v[2:3], off\n.endm\n\
        .macro .add a\n  v_add_f32 v0, v\\a, v0\n.endm\n\
        .macro both r\n  load \\r\n.if WAITS\n  s_waitcnt vmcnt(0)\n.endif\n  .add \\r\n.endm\n";
    sandbox.write("inc/m.inc", macros);
    let text = ".include \"m.inc\"\n/* two\n lines */\n.irp r, 4, 5\n  both \\r\n.endr\n\
        s_branch 1f\n.p2align 5\n1: both 6\n.p2align 7\ns_endpgm\n";
    sandbox.write("k.s", text);
    sandbox
}

fn assert_traced_through_macros(sandbox: &Sandbox, toolchain: &str) {
    let arguments = format!("k.s -I inc -t gfx90a --toolchain {toolchain}");
    let trail = |via| format!("inc/m.inc:5 inc/m.inc:12 {via} <- inc/m.inc:2 inc/m.inc:8 {via}");
    let expected = ["k.s:5 k.s:4", "k.s:5 k.s:4", "k.s:9"].map(trail);
    let found = trails(sandbox, &format!("{arguments} -D WAITS=0"));
    assert_eq!(found, expected, "{toolchain}");
    let ran = sandbox.run(&format!("verify {arguments} -D WAITS=1"));
    ran.exits(0).says("k.s: clean on gfx90a");
}

#[test]
fn a_finding_is_traced_through_includes_macros_and_repeats() {
    let sandbox = project();
    assert_traced_through_macros(&sandbox, "rustc");
    let ran = sandbox.run(&format!("verify k.s -I inc -D WAITS=0 {GFX942}"));
    assert_eq!(ran.stdout.matches("error[load-wait]").count(), 1);
    (ran.says("2 more like it").says("3 findings"))
        .says("effect: v_add_f32_e32 v0, v4, v0")
        .says("insert `s_waitcnt vmcnt(0)`");
}

#[test]
#[ignore = "needs clang-16, clang-22, llvm-mc-19 and llvm-mc-22"]
fn every_assembler_gives_the_same_places() {
    let sandbox = project();
    // This hides its library, as if it were linked statically.
    sandbox.script("bare/llvm-mc", "unset LD_DEBUG; exec llvm-mc-22 \"$@\"");
    for toolchain in ["clang-16", "clang-22", "llvm-mc-19", "bare/llvm-mc"] {
        assert_traced_through_macros(&sandbox, toolchain);
    }
}

#[test]
#[ignore = "needs clang-22"]
fn a_clang_with_no_disassembler_is_enough_for_source() {
    let sandbox = project();
    let release =
        "[ \"$1\" = --version ] && { clang-22 \"$@\" | sed 's/version 22/version 90/'; exit; }";
    sandbox.script("lone/clang", &format!("{release}\nexec clang-22 \"$@\""));
    assert_traced_through_macros(&sandbox, "lone/clang");

    let verify = |arguments: &str| {
        sandbox.run(&format!(
            "verify {arguments} -t gfx1030 --toolchain lone/clang"
        ))
    };
    sandbox.write("whole.s", hasty_kernel("k"));
    super::binaries::clang(&sandbox, "-mcpu=gfx1030 -c whole.s");
    verify("whole.s --fix").exits(0);
    assert!(sandbox.read("whole.s").contains(WAIT));
    verify("whole.o").exits(2).says("needs a disassembler");
    verify("-e 's_nop 0' -e '.long 0x7e000280'")
        .exits(2)
        .says("<text>:2:1");
}

#[test]
#[ignore = "needs clang-22"]
fn preprocessed_assembly_has_the_users_own_lines() {
    let sandbox = Sandbox::sharing();
    let header = "#define SUM(a) v_add_f32 v0, a, a\n\n.macro load\nglobal_load_dword R, v[2:3], off\n.endm\n";
    sandbox.write("m.h", header);
    sandbox.write("k.S", "#include \"m.h\"\n#if 0\n#endif\n  load\n  SUM(R)\n");
    let arguments = "k.S -D R=v7 -t gfx942 --toolchain clang-22";
    assert_eq!(trails(&sandbox, arguments), ["k.S:5 <- m.h:4 k.S:4"]);
    sandbox.run(&format!("verify {arguments} --fix")).exits(0);
    let end = "  load\n  s_waitcnt vmcnt(0) // asmcaps: load-wait\n  SUM(R)\n";
    assert!(sandbox.read("k.S").ends_with(end));
}

#[test]
fn instructions_written_as_numbers_and_halves_of_registers_are_read() {
    let sandbox = Sandbox::sharing();
    let encoded = format!("-e '{LOAD}' -e '.long 0x02000301' {GFX942}");
    assert_eq!(trails(&sandbox, &encoded), ["<text>:2 <- <text>:1"]);
    let halves = "-e 'global_load_b32 v1, v[2:3], off' -e 'v_cvt_f32_f16 v0, v1.h' \
        -t gfx1201:true16=on --toolchain rustc";
    assert_eq!(trails(&sandbox, halves), ["<text>:2 <- <text>:1"]);
}

#[test]
fn the_register_counts_that_a_listing_sets_last_are_kept() {
    let sandbox = Sandbox::sharing();
    let text = super::kernel("k", "v_mov_b32 v40, 0", "");
    let text = text.replace("vgpr 8", "vgpr max(8, amdgpu.max_num_vgpr)");
    sandbox.write("k.s", text + ".include \"counts.inc\"\n");
    for (count, status) in [(41, 0), (16, 1)] {
        sandbox.write("counts.inc", format!(".set amdgpu.max_num_vgpr, {count}\n"));
        let ran = sandbox.run("verify k.s -t gfx900 --toolchain rustc");
        ran.exits(status);
    }
}

#[test]
fn what_was_not_judged_is_never_clean() {
    let sandbox = Sandbox::sharing();
    let verify = |arguments: &str| {
        sandbox
            .run(&format!("verify {arguments} {GFX942}"))
            .exits(2)
    };
    verify("-e 's_nop 0' -e 'v_nonsense v0'").says("<text>:2:1: invalid instruction");
    verify("-e '; nothing'").says("no code to verify");
    verify(&format!("-e '{LOAD}' -e '{USE}' -e 's_setpc_b64 s[4:5]'"))
        .says("error[load-wait]")
        .says("could not tell")
        .says("<text>:3:1");
    sandbox.write("empty.o", "");
    verify("empty.o").says("it is empty");
    verify("absent.s").says("absent.s");
    sandbox.write("k.cpp", "#include <vector>\n");
    verify("k.cpp").says("--lang");
    let without = |arguments| sandbox.run(arguments).exits(2);
    without("verify -e 's_nop 0' --toolchain rustc").says("--target");
    without("verify -e 's_nop 0' -t sm_90").says("only AMD code");
}

#[test]
fn a_rule_can_be_listed_and_set_aside() {
    let sandbox = Sandbox::sharing();
    let rules = json(&sandbox.run("verify --rules --format json").exits(0));
    assert!(rules["load-wait"].is_string() && rules["vgpr-count"].is_string());
    let allowing = |rule| {
        sandbox.run(&format!(
            "verify -e '{LOAD}' -e '{USE}' {GFX942} --allow {rule}"
        ))
    };
    allowing("dpp").exits(1);
    allowing("dpp,load-wait").exits(0);
    allowing("load_wait").exits(2).says("mean `load-wait`");
}

#[test]
fn thousands_of_findings_make_a_short_report() {
    let sandbox = Sandbox::sharing();
    let file = sandbox.write("k.s", format!("{LOAD}\n{USE}\n").repeat(1000));
    let mut command = sandbox.command(&format!("verify {GFX942}"));
    let ran = Ran::of(command.stdin(std::fs::File::open(file).unwrap())).exits(1);
    assert!(ran.stdout.lines().count() < 150, "{}", ran.stdout);
    ran.says("990 more").says("<stdin>: 1000 findings");
}
