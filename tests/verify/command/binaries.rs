//! Objects, code objects, and the files that hold them.

use super::{hasty_kernel, json, kernel};
use crate::common::{Ran, Sandbox};
use std::process::Command;

fn run(sandbox: &Sandbox, program: &str, arguments: &str) {
    let mut command = Command::new(program);
    let command = command.args(arguments.split(' '));
    Ran::of(command.current_dir(sandbox.path(""))).exits(0);
}

pub fn clang(sandbox: &Sandbox, arguments: &str) {
    let arguments = format!("--target=amdgcn-amd-amdhsa {arguments}");
    run(sandbox, "clang-22", &arguments);
}

fn verify(sandbox: &Sandbox, arguments: &str) -> Ran {
    sandbox.run(&format!("verify {arguments} --toolchain clang-22"))
}

#[test]
#[ignore = "needs clang-22 and lld-22"]
fn the_target_comes_from_the_file() {
    let sandbox = Sandbox::sharing();
    sandbox.write("k.s", hasty_kernel("one") + &hasty_kernel("two"));
    clang(&sandbox, "-mcpu=gfx1030 -c k.s");
    clang(&sandbox, "-mcpu=gfx10-3-generic k.s -o k.co");
    let ran = verify(&sandbox, "k.o k.co").exits(1);
    assert_eq!(ran.stdout.matches("error[load-wait]").count(), 1);
    (ran.says("effect: 0x10 `v_add_f32_e32 v0, v1, v1`"))
        .says("--> k.o")
        .says("in one, on gfx1030")
        .says("in 4 kernels")
        .says("k.co: 2 findings on gfx10-3-generic");
    verify(&sandbox, "k.o k.co -t gfx1030").exits(1);
    let other = verify(&sandbox, "k.o -t gfx1031").exits(2);
    other.says("k.o: it is for gfx1030");
    let mut command = sandbox.command("verify k.o --toolchain rustc");
    Ran::of(command.env("GPU_TARGETS", "gfx942")).exits(1);
    verify(&sandbox, "k.o --fix").exits(2).says("its source");
}

#[test]
#[ignore = "needs clang-22 and lld-22"]
fn each_kernel_is_read_in_its_own_wave_size() {
    let sandbox = Sandbox::sharing();
    // In waves of 64 the mask takes s5 as well.
    let body = "s_mov_b32 s4, 0\ns_load_dword s5, s[0:1], 0\nv_cndmask_b32_e64 v0, 0, 1, MASK";
    let pointer = ".amdhsa_user_sgpr_kernarg_segment_ptr 1\n";
    for (name, mask, flag) in [("narrow", "s4", "no-"), ("wide", "s[4:5]", "")] {
        let text = kernel(name, &body.replace("MASK", mask), pointer);
        sandbox.write(&format!("{name}.s"), text);
        let flag = format!("-m{flag}wavefrontsize64");
        clang(&sandbox, &format!("-mcpu=gfx1030 {flag} -c {name}.s"));
    }
    clang(&sandbox, "-mcpu=gfx1030 narrow.o wide.o -o k.co");
    let report = json(&verify(&sandbox, "k.co --format json").exits(1));
    let findings = report["verifications"][0]["findings"].as_array().unwrap();
    let kernels = Vec::from_iter(findings.iter().map(|finding| &finding["kernel"]));
    assert_eq!(kernels, ["wide"]);
}

#[test]
#[ignore = "needs clang-22 and clang-offload-bundler-22"]
fn each_code_object_in_a_bundle_is_verified() {
    let sandbox = Sandbox::sharing();
    sandbox.write("bad.s", hasty_kernel("k"));
    sandbox.write("good.s", kernel("k", "", ""));
    clang(&sandbox, "-mcpu=gfx1030 -c bad.s");
    clang(&sandbox, "-mcpu=gfx900 -c good.s");
    let hip = "hipv4-amdgcn-amd-amdhsa-";
    let bundle = format!(
        "--type=bc --targets=host-x86_64-unknown-linux-gnu,{hip}-gfx1030,{hip}-gfx900 \
         --input=/dev/null --input=bad.o --input=good.o --output=k.hipfb"
    );
    run(&sandbox, "clang-offload-bundler-22", &bundle);
    (verify(&sandbox, "k.hipfb").exits(1))
        .says("1 finding on gfx1030")
        .says("clean on gfx900");
    verify(&sandbox, "k.hipfb -t gfx900").exits(0);
    let absent = verify(&sandbox, "k.hipfb -t gfx942").exits(2);
    absent.says("only for gfx1030, gfx900");
    verify(&sandbox, "/bin/sh").exits(2).says("has no AMD code");
}

#[test]
#[ignore = "needs clang-22, lld-22 and llvm-mc-22"]
fn a_damaged_file_or_a_crash_costs_only_that_files_answer() {
    let sandbox = Sandbox::sharing();
    sandbox.write("bad.s", hasty_kernel("k"));
    sandbox.write("odd.s", kernel("k", "s_nop 7", ""));
    clang(&sandbox, "-mcpu=gfx1030 bad.s -o bad.co");
    clang(&sandbox, "-mcpu=gfx1030 -c odd.s");
    let whole = std::fs::read(sandbox.path("bad.co")).unwrap();
    let lengths = Vec::from_iter((5..whole.len()).step_by(97));
    for length in &lengths {
        sandbox.write(&format!("{length}.co"), &whole[..*length]);
    }
    let names = Vec::from_iter(lengths.iter().map(|length| format!("{length}.co")));
    let arguments = format!("{} bad.co --format json", names.join(" "));
    let report = json(&verify(&sandbox, &arguments).exits(2));
    assert_eq!(report["verifications"].as_array().unwrap().len(), 1);
    let errors = report["errors"].as_array().unwrap();
    assert_eq!(errors.len(), names.len());
    for (error, name) in errors.iter().zip(&names) {
        assert!(error.as_str().unwrap().starts_with(name), "{error}");
    }

    let crash = "unset LD_DEBUG
        case \"$*\" in *--disassemble*) input=$(cat)
        case $input in '7 0 128 191'*) kill -SEGV $$;; esac
        echo \"$input\" | llvm-mc-22 \"$@\"; exit;; esac
        exec llvm-mc-22 \"$@\"";
    sandbox.script("frail/llvm-mc", crash);
    let ran = sandbox.run("verify odd.o bad.co --toolchain frail/llvm-mc");
    (ran.exits(2).says("odd.o: the disassembler"))
        .says("crashed")
        .says("bad.co: 1 finding");
}

#[test]
#[ignore = "needs clang-22 and llvm-mc-19"]
fn an_older_llvm_mc_reads_literals_and_refuses_newer_chips() {
    let sandbox = Sandbox::sharing();
    sandbox.script("bare/llvm-mc", "unset LD_DEBUG; exec llvm-mc-19 \"$@\"");
    // It lists a literal of 0 as a constant, and so as shorter than it is.
    let start = "k:\n.long 0x7e0002ff, 0\ns_branch 1f\n.long -1\n1:\n";
    sandbox.write("k.s", hasty_kernel("k").replace("k:\n", start));
    clang(&sandbox, "-mcpu=gfx1030 -c k.s");
    let verify = || sandbox.run("verify k.o --toolchain bare/llvm-mc");
    verify().exits(1).says("effect: 0x20 `v_add_f32");
    sandbox.write("k.s", "s_endpgm\n");
    clang(&sandbox, "-mcpu=gfx950 -c k.s");
    verify().exits(2).says("does not know gfx950");
}
