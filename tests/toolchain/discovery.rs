//! A tool that is there is found, and one that fails is never replaced in silence.

use crate::common::{Ran, Sandbox, cuda12, cuda13};
use std::path::{Path, PathBuf};
use std::process::Command;

const CRASH: &str = "kill -SEGV $$";
const NOP: &str = "check -e 's_nop 0' -t gfx942";
const CP_ASYNC: &str = "query ptx.cp_async.ca -t sm_80";
const IR: &str = "check --lang llvm-ir -e 'define void @f() { ret void }'";

fn link(sandbox: &Sandbox, name: &str, to: impl AsRef<Path>) -> PathBuf {
    let path = sandbox.path(name);
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    std::os::unix::fs::symlink(to, &path).unwrap();
    path
}

fn ptxas(toolkit: String) -> String {
    toolkit + "/bin/ptxas"
}

/// The command, with the sandbox's `bin` first on the `PATH`.
fn with_bin(sandbox: &Sandbox, arguments: &str) -> Command {
    let path = format!(
        "{}:{}",
        sandbox.path("bin").display(),
        std::env::var("PATH").unwrap()
    );
    let mut command = sandbox.command(arguments);
    command.env("PATH", path);
    command
}

/// The ptxas of each row, for sm_80 and sm_90.
fn assemblers(sandbox: &Sandbox, options: &str, variables: &[(&str, &Path)]) -> Vec<String> {
    let mut report = sandbox.command(&format!(
        "report -t sm_80,sm_90 --only ptx.cp_async.ca --format json {options}"
    ));
    let matrix = Ran::of(report.envs(variables.iter().copied()))
        .exits(0)
        .matrix();
    let release = |name: &str| name.rsplit_once('.').unwrap().0.to_owned();
    matrix
        .configs
        .iter()
        .map(|row| release(&row.toolchain))
        .collect()
}

#[test]
#[ignore = "needs clang-22 and llvm-mc-19"]
fn too_little_memory_for_the_chosen_tool_is_no_reason_to_ask_another() {
    let sandbox = Sandbox::new();
    let limited = sandbox.script(
        "limited",
        concat!(
            "ulimit -v 200000\nexec ",
            env!("CARGO_BIN_EXE_asmcaps"),
            " \"$@\""
        ),
    );
    let arguments =
        "check -e 'ds_bvh_stack_push4_pop1_rtn_b32 v1, v0, v1, v[2:5]' -t gfx1201 --no-cache";
    sandbox.run(arguments).exits(0);
    let mut command = crate::common::without_ambient_settings(Command::new(limited));
    Ran::of(command.args(shlex::split(arguments).unwrap()))
        .exits(2)
        .says("cannot be used");
}

#[test]
fn a_failing_tool_that_could_have_been_chosen_is_an_error() {
    let lists_nothing =
        format!("case $1 in --version) echo clang version 99.0.0;; *) {CRASH};; esac");
    for (name, script, cause) in [
        ("clang-99", CRASH, "signal"),
        (
            "clang",
            "echo cannot load libLLVM >&2; exit 127",
            "cannot load libLLVM",
        ),
        ("llvm-mc-99", "exec sleep 60", "timed out"),
        ("clang-99", &lists_nothing, "asked for its chips"),
        ("rustc", CRASH, "--print sysroot"),
    ] {
        let sandbox = Sandbox::new();
        sandbox.script(&format!("bin/{name}"), script);
        let timeout = if cause == "timed out" { 2 } else { 60 };
        // With no target named, a missing tool would only be a note.
        let mut report = with_bin(
            &sandbox,
            &format!("report --only dpp.row_share,ptx.cp_async.ca --timeout {timeout}"),
        );
        Ran::of(report.env("CUDA_HOME", cuda13()).env_remove("RUSTC"))
            .exits(2)
            .says(&format!("bin/{name}"))
            .says(cause);
    }
}

#[test]
fn what_could_not_have_been_chosen_is_passed_over() {
    let without_amdgpu = "case $1 in --version) echo clang version 99.0.0;; *) echo No available targets >&2; exit 1;; esac";
    let sandbox = Sandbox::new();
    sandbox.script("bin/clang-9", CRASH);
    sandbox.script("bin/clang", "echo some other program");
    sandbox.script("bin/clang-99", without_amdgpu);
    sandbox.script("bin/ptxas", CRASH);
    link(
        &sandbox,
        "bin/clang-98",
        sandbox.script(
            "ccache",
            "echo 'ccache: error: Could not find compiler' >&2; exit 1",
        ),
    );
    Ran::of(&mut with_bin(&sandbox, NOP)).exits(0);
    // A name settles it.
    sandbox.script("bin/clang-97", CRASH);
    Ran::of(&mut with_bin(&sandbox, &format!("{NOP} --toolchain rustc"))).exits(0);
}

#[test]
#[ignore = "needs clang-19, clang-22 and llvm-mc-22"]
fn only_a_tool_that_could_be_chosen_is_started() {
    let sandbox = Sandbox::new();
    Ran::of(&mut with_bin(&sandbox, NOP)).exits(0);
    // Each tool that was asked for its version has left its banner.
    let entries = std::fs::read_dir(sandbox.path("cache")).unwrap();
    let entries = entries.map(|entry| std::fs::read(entry.unwrap().path()).unwrap());
    let banners = entries.filter(|bytes| String::from_utf8_lossy(bytes).contains("\"banner\""));
    assert_eq!(banners.count(), 1);

    // The name of a script is not its release.
    let newest = "case $1 in --version) echo clang version 99.0.0;; *) exec clang-22 \"$@\";; esac";
    sandbox.script("bin/clang-15", newest);
    (Ran::of(&mut with_bin(&sandbox, NOP)).exits(0)).says("clang-99.0.0");
}

#[test]
#[ignore = "needs llc-22 and CUDA 13.5"]
fn a_failing_confirmer_is_an_error_and_not_an_unconfirmed_yes() {
    let sandbox = Sandbox::new();
    for (name, target) in [("ptxas", "sm_80"), ("spirv-val", "spirv64")] {
        sandbox.script(&format!("bin/{name}"), CRASH);
        let mut check = with_bin(&sandbox, &format!("{IR} -t {target} --toolchain llc-22"));
        Ran::of(&mut check).exits(2).says(&format!("bin/{name}"));
    }
    // The same for the one that comes with a named library.
    let library = link(
        &sandbox,
        "kit/lib/libnvvm.so.4",
        cuda13() + "/lib/libnvvm.so.4",
    );
    let copy = sandbox.path("kit/lib/libnvvm.so");
    std::fs::copy(&library, &copy).unwrap();
    sandbox.script("kit/bin/ptxas", CRASH);
    let mut query = sandbox.command(&format!(
        "check --lang nvvm-ir -e '' -t sm_80 --toolchain {}",
        copy.display()
    ));
    Ran::of(query.env("CUDA_HOME", cuda13()))
        .exits(2)
        .says("kit/bin/ptxas");
}

#[test]
#[ignore = "needs llvm-mc-19 and CUDA 13.5"]
fn a_failing_part_of_a_named_prefix_matters_only_for_its_own_work() {
    let sandbox = Sandbox::new();
    link(
        &sandbox,
        "kit/bin/llvm-mc",
        which::which("llvm-mc-19").unwrap(),
    );
    link(&sandbox, "kit/bin/ptxas", ptxas(cuda13()));
    sandbox.script("kit/bin/clang", CRASH);
    sandbox
        .run(&format!("{NOP} --toolchain ./kit"))
        .exits(2)
        .says("kit/bin/clang");
    sandbox
        .run(&format!("{CP_ASYNC} --toolchain ./kit"))
        .exits(0);
}

#[test]
#[ignore = "needs clang-22"]
fn a_failing_disassembler_or_linker_is_not_replaced() {
    let sandbox = Sandbox::new();
    sandbox.script("bin/clang", "exec clang-22 \"$@\"");
    sandbox.script("bin/llvm-mc", CRASH);
    // With no arguments, the libLLVM that clang loads would come first.
    sandbox
        .run("isa -t gfx900 --toolchain bin/clang -- -w")
        .exits(2)
        .says("bin/llvm-mc");

    sandbox.write("k.s.j2", "s_endpgm\n");
    let generate = "gen k.s.j2 -t gfx900 --object -o k.hsaco --toolchain bin/clang";
    Ran::of(
        sandbox
            .command(generate)
            .env("RUSTC", sandbox.script("bin/rustc", CRASH)),
    )
    .exits(2)
    .says("bin/rustc");
    sandbox.script("bin/ld.lld", CRASH);
    sandbox.run(generate).exits(2).says("bin/ld.lld");
}

#[test]
fn a_variable_that_leads_to_no_tool_is_an_error_for_its_family() {
    let sandbox = Sandbox::new();
    sandbox.write("empty/bin/readme", "");
    for (variable, arguments) in [
        ("ROCM_PATH", NOP),
        ("ROCM_HOME", NOP),
        ("HIP_CLANG_PATH", NOP),
        ("CUDA_HOME", CP_ASYNC),
        ("CUDA_PATH", CP_ASYNC),
    ] {
        for (folder, cause) in [("empty", "holds no"), ("nowhere", "does not exist")] {
            Ran::of(
                sandbox
                    .command(arguments)
                    .env(variable, sandbox.path(folder)),
            )
            .exits(2)
            .says(variable)
            .says(cause);
        }
    }
    Ran::of(
        sandbox
            .command(NOP)
            .env("CUDA_HOME", "nowhere")
            .env("HIP_PATH", sandbox.path("empty")),
    )
    .exits(0);
}

#[test]
#[ignore = "needs clang 14, 16 and 19"]
fn an_older_clang_lists_its_chips_without_rocms_libraries() {
    let sandbox = Sandbox::new();
    for clang in ["clang-14", "clang-16", "clang-19"] {
        sandbox
            .run(&format!(
                "check -e 's_nop 0' -t 'gfx90?' --toolchain {clang}"
            ))
            .exits(0);
    }
}

#[test]
#[ignore = "needs llvm-mc-19"]
fn fedoras_rocm_is_found_under_its_prefix() {
    let sandbox = Sandbox::new();
    link(
        &sandbox,
        "usr/lib64/rocm/llvm/bin/llvm-mc",
        which::which("llvm-mc-19").unwrap(),
    );
    let report = "report -t gfx942 --only dpp.row_share --format json";
    Ran::of(
        sandbox
            .command(report)
            .env("ROCM_PATH", sandbox.path("usr")),
    )
    .exits(0)
    .says("llvm-mc-19");
    sandbox
        .run(&format!("{report} --toolchain ./usr"))
        .exits(0)
        .says("llvm-mc-19");
}

#[test]
#[ignore = "needs CUDA 13.5, with its nvcc"]
fn nvcc_leads_to_its_ptxas() {
    let sandbox = Sandbox::new();
    let nvcc = cuda13() + "/bin/nvcc";
    link(&sandbox, "root/bin/nvcc", &nvcc);
    sandbox.script("wrapper/nvcc", &format!("exec {nvcc} \"$@\""));
    for spec in [&nvcc, "root/bin/nvcc", "wrapper/nvcc", "./root"] {
        assert_eq!(
            assemblers(&sandbox, &format!("--toolchain {spec}"), &[]),
            ["ptxas-13.5"; 2],
            "{spec}"
        );
    }
    assert_eq!(
        assemblers(&sandbox, "", &[("CUDA_HOME", &sandbox.path("root"))]),
        ["ptxas-13.5"; 2]
    );
    sandbox.script("wrapper/nvcc", CRASH);
    sandbox
        .run(&format!("{CP_ASYNC} --toolchain wrapper/nvcc"))
        .exits(2)
        .says("signal");
}

#[test]
#[ignore = "needs CUDA 12.9 and 13.5"]
fn a_python_environment_has_nvidias_wheels_and_tritons_two_assemblers() {
    let sandbox = Sandbox::new();
    link(
        &sandbox,
        "wheels/lib/python3.12/site-packages/nvidia/cuda_nvcc",
        cuda12(),
    );
    assert_eq!(
        assemblers(&sandbox, "--toolchain ./wheels", &[]),
        ["ptxas-12.9"; 2]
    );

    let bin = "venv/lib/python3.12/site-packages/triton/backends/nvidia/bin";
    let old = link(&sandbox, &format!("{bin}/ptxas"), ptxas(cuda12()));
    let new = link(&sandbox, &format!("{bin}/ptxas-blackwell"), ptxas(cuda13()));
    let by_chip = ["ptxas-12.9", "ptxas-13.5"];
    let (first, second) = (
        ("TRITON_PTXAS_PATH", &*old),
        ("TRITON_PTXAS_BLACKWELL_PATH", &*new),
    );
    assert_eq!(assemblers(&sandbox, "", &[first, second]), by_chip);
    assert_eq!(assemblers(&sandbox, "", &[first]), ["ptxas-12.9"; 2]);
    assert_eq!(
        assemblers(&sandbox, "--toolchain ./venv", &[]),
        ["ptxas-13.5"; 2]
    );
    let mut explain = sandbox.command("explain ptx.cp_async.ca -t sm_80,sm_90");
    Ran::of(explain.envs([first, second]))
        .exits(0)
        .says(by_chip[0])
        .says(by_chip[1]);
    // A toolkit on the machine would compete with these, so only the finding is checked.
    let mut toolchains = sandbox.command("toolchains");
    Ran::of(toolchains.env("VIRTUAL_ENV", sandbox.path("venv")))
        .exits(0)
        .says("Triton")
        .says("ptxas-blackwell");
}

#[test]
#[ignore = "needs clang 19 and 22"]
fn discovery_takes_rocm_first_and_then_the_newest() {
    let sandbox = Sandbox::new();
    let chosen = |command: &mut std::process::Command| {
        Ran::of(command)
            .exits(0)
            .matrix()
            .configs
            .remove(0)
            .toolchain
    };
    let check = || sandbox.command("check -e 's_nop 0' -t gfx900 --format json");
    assert!(chosen(&mut check()).starts_with("clang-2"));
    sandbox.script("rocm/lib/llvm/bin/amdclang", "exec clang-19 \"$@\"");
    assert!(chosen(check().env("ROCM_PATH", sandbox.path("rocm"))).starts_with("clang-19"));
    assert!(
        chosen(
            check()
                .env("ROCM_PATH", sandbox.path("rocm"))
                .args(["--toolchain", "rustc"])
        )
        .starts_with("rustc")
    );
    assert!(chosen(check().args(["--toolchain", "rocm"])).starts_with("clang-19"));
    sandbox.script("rocm/lib/llvm/bin/amdclang", "exit 3");
    Ran::of(check().env("ROCM_PATH", sandbox.path("rocm")))
        .exits(2)
        .says("$ROCM_PATH");
    sandbox
        .run("toolchains")
        .exits(0)
        .says("it is the newest found")
        .says("clang-19");
}
