//! Inline assembly.

use super::trails;
use crate::common::Sandbox;

const HIP: &str = "k.hip -t gfx942 --toolchain clang-22";
const KERNEL: &str = "__attribute__((global)) void k(float *p)";

#[test]
#[ignore = "needs clang-22"]
fn a_wait_goes_before_its_line_of_the_string() {
    let sandbox = Sandbox::sharing();
    let text = |wait: &str| {
        format!(
            "{KERNEL} {{\n  float v;\n  asm(\"global_load_dword %0, %1, off\\n\\t\"\n{wait}      \
             \"v_add_f32 %0, %0, %0\" : \"=&v\"(v) : \"v\"(p));\n  *p = v;\n}}\n"
        )
    };
    sandbox.write("k.hip", text(""));
    assert_eq!(trails(&sandbox, HIP), ["k.hip:4 <- k.hip:3"]);
    sandbox.run(&format!("verify --fix {HIP}")).exits(0);
    let wait = "      \"s_waitcnt vmcnt(0) ; asmcaps: load-wait\\n\\t\"\n";
    assert_eq!(sandbox.read("k.hip"), text(wait));
}

#[test]
#[ignore = "needs clang-22"]
fn a_wait_for_the_compilers_code_ends_the_statement_in_its_header() {
    let sandbox = Sandbox::sharing();
    let header = |wait: &str| {
        format!(
            "__attribute__((device)) inline float load(float *p) {{\n  float v;\n  \
             asm volatile(\"global_load_dword %0, %1, off{wait}\" : \"=v\"(v) : \"v\"(p));\n  return v;\n}}\n"
        )
    };
    sandbox.write("load.h", header(""));
    let body = "{\n  float a = load(p), b = load(p + 64);\n  p[1] = a * 3;\n  p[2] = b;\n}\n";
    sandbox.write("k.hip", format!("#include \"load.h\"\n{KERNEL} {body}"));
    assert_eq!(trails(&sandbox, HIP)[0], "k.hip:4 <- load.h:3 k.hip:3");
    let fix = |more| sandbox.run(&format!("verify --fix {more} {HIP}"));
    fix("").exits(1).says("--fix-includes");
    fix("--fix-includes").exits(0);
    let wait = "\\n\\t\"\n               \"s_waitcnt vmcnt(0) ; asmcaps: load-wait";
    assert_eq!(sandbox.read("load.h"), header(wait));
}

#[test]
#[ignore = "needs clang-22"]
fn a_statement_in_a_macro_is_found_and_left() {
    let sandbox = Sandbox::sharing();
    let text = format!(
        "#define LOAD(v) asm(\"global_load_dword %0, %1, off\" : \"=v\"(v) : \"v\"(p))\n\
         {KERNEL} {{\n  float v;\n  LOAD(v);\n  *p = v;\n}}\n"
    );
    sandbox.write("k.hip", &text);
    assert_eq!(trails(&sandbox, HIP), ["k.hip:5 <- k.hip:4"]);
    let ran = sandbox.run(&format!("verify --fix {HIP}"));
    ran.exits(1).says("by hand");
    assert_eq!(sandbox.read("k.hip"), text);
}

#[test]
#[ignore = "needs clang-22"]
fn the_padding_after_a_function_that_never_returns_is_not_followed() {
    let sandbox = Sandbox::sharing();
    let fails = "__attribute__((device, noinline)) void fail() { __builtin_trap(); }";
    sandbox.write("k.hip", format!("{KERNEL} {{}}\n{fails}\n"));
    let ran = sandbox.run(&format!("verify {HIP} -t gfx90a,gfx1030,gfx1201"));
    ran.exits(0);
}

#[test]
#[ignore = "needs clang-22 and llc-22"]
fn opencl_and_llvm_ir_are_verified_too() {
    let sandbox = Sandbox::sharing();
    let code = "ds_read_b32 v1, v0\\n v_mov_b32 v0, v1";
    let opencl = format!("kernel void k() {{\n  __asm__(\"{code}\" ::: \"v0\", \"v1\");\n}}\n");
    sandbox.write("k.cl", opencl);
    let found = trails(&sandbox, "k.cl -t gfx942 --toolchain clang-22");
    assert!(found.contains(&"k.cl:2 <- k.cl:2".into()), "{found:?}");
    let code = code.replace("\\n", "\\0A");
    let call = format!("call void asm sideeffect \"{code}\", \"~{{v0}},~{{v1}}\"()");
    let ir = format!("define amdgpu_kernel void @k() {{\n{call}\nret void\n}}\n");
    sandbox.write("k.ll", ir);
    for tool in ["rustc", "llc-22"] {
        let line = format!("verify k.ll -t gfx942 --toolchain {tool}");
        sandbox.run(&line).exits(1).says("error[load-wait]");
        let mending = sandbox.run(&format!("{line} --fix"));
        mending.exits(1).says("IR is never changed");
    }
}
