//! What `check` says beside its verdict.

use crate::common::{Sandbox, cuda13};

#[test]
fn an_alias_with_another_meaning_gets_a_note() {
    let sandbox = Sandbox::new();
    let check = |text: &str, targets: &str| {
        sandbox
            .run(&format!("check --toolchain rustc -e '{text}' -t {targets}"))
            .exits(0)
    };
    check("top: v_dot4_i32_i8 v0,v1,v2,v3", "gfx942,gfx1100").says(
        "on gfx1100, `v_dot4_i32_i8` is an alias that means something else; use `op.dot4_i32_i8`",
    );
    assert_eq!(check("v_dot4_i32_i8 v0,v1,v2,v3", "gfx942").stderr, "");
    assert_eq!(check("s_nop 0 ; v_dot4_i32_i8", "gfx1100").stderr, "");
}

#[test]
fn file_names_are_taken_once_and_shown_as_text() {
    let sandbox = Sandbox::new();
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
fn unconfirmed_ptx_gets_a_note_and_gives_no_hint() {
    let sandbox = Sandbox::new();
    let check = r#"check --lang llvm-ir -t sm_90 --toolchain llc-22
        -e 'define void @k() { call void asm sideeffect "bogus;", ""() ret void }'"#;
    sandbox.run(check).exits(0).says("unconfirmed on sm_90");
    let ran = sandbox
        .run(&format!("{check} --toolchain '{}'", cuda13()))
        .exits(1);
    assert!(!ran.stdout.contains("works"), "{}", ran.stdout);
}
