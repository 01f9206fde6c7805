//! Projects that use asmcaps: a crate with a build script, and CMake.

use crate::common::{Ran, Sandbox, repo};
use std::path::{Path, PathBuf};
use std::process::Command;

/// Kept between runs, so that the dependencies are built once.
fn target_folder() -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join("consumers")
}

fn cargo(folder: &Path, arguments: &str) -> Command {
    let mut command = crate::common::without_ambient_settings(Command::new(env!("CARGO")));
    command
        .args(arguments.split(' '))
        .current_dir(folder)
        .env("CARGO_TARGET_DIR", target_folder())
        .env("CARGO_PROFILE_DEV_DEBUG", "false");
    command
}

/// The first fenced block of a page that starts with `start`.
fn block_in(page: &str, start: &str) -> String {
    let page = std::fs::read_to_string(repo(page)).unwrap();
    let blocks = page
        .split("```")
        .skip(1)
        .step_by(2)
        .filter_map(|block| Some(block.split_once('\n')?.1));
    blocks
        .into_iter()
        .find(|block| block.starts_with(start))
        .unwrap()
        .into()
}

/// Crates that share a target folder need names of their own.
fn new_crate(name: &str, build_script: &str, main: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    let dependency = format!(
        "asmcaps = {{ path = {:?}, default-features = false }}",
        repo("")
    );
    sandbox.write("Cargo.toml", format!("[package]\nname = '{name}'\nedition = '2024'\n[build-dependencies]\n{dependency}\n[workspace]"));
    sandbox.write("Cargo.lock", std::fs::read(repo("Cargo.lock")).unwrap());
    sandbox.write("build.rs", build_script);
    sandbox.write("src/main.rs", main);
    sandbox
}

#[test]
fn a_consumer_pulls_in_at_most_55_crates() {
    let tree = Ran::of(&mut cargo(
        &repo("examples/gated-kernels"),
        "tree --prefix none --edges normal,build",
    ))
    .exits(0);
    let crates: std::collections::BTreeSet<&str> = tree
        .stdout
        .lines()
        .map(|line| line.trim_end_matches(" (*)"))
        .collect();
    assert!(
        crates.len() > 10 && crates.len() <= 55 && !tree.stdout.contains("clap"),
        "{crates:#?}"
    );
}

#[test]
#[ignore = "needs ptxas, and builds the library again"]
fn the_example_crate_builds_for_both_vendors() {
    // Inside the workspace, it would not share the other crates' build of the library.
    let read = |name| std::fs::read_to_string(repo("examples/gated-kernels").join(name)).unwrap();
    let sandbox = Sandbox::new();
    for name in ["build.rs", "src/lib.rs"] {
        sandbox.write(&format!("crate/{name}"), read(name));
    }
    let manifest = read("Cargo.toml").replace("\"../..\"", &format!("{:?}", repo("")));
    sandbox.write("crate/Cargo.toml", manifest + "\n[workspace]");
    sandbox.write(
        "crate/Cargo.lock",
        std::fs::read(repo("Cargo.lock")).unwrap(),
    );
    std::os::unix::fs::symlink(repo("examples/kernels"), sandbox.path("kernels")).unwrap();
    let mut command = cargo(&sandbox.path("crate"), "test --lib");
    command
        .env("GPU_TARGETS", "gfx90a:xnack+;gfx1201")
        .env("TORCH_CUDA_ARCH_LIST", "7.5;9.0a")
        .env("CUDA_HOME", crate::common::cuda13());
    Ran::of(&mut command).exits(0).says("1 passed");
}

#[test]
#[ignore = "builds the library again"]
fn the_manuals_build_scripts_work_as_written() {
    for (name, page, output) in [
        ("reader", "docs/gating.md", "wave_sum for gfx942"),
        ("learner", "docs/tutorial.md", "softmax for gfx942: "),
    ] {
        let [script, main] = ["// build.rs", "// src/main.rs"].map(|it| block_in(page, it));
        let sandbox = new_crate(name, &script, &main);
        std::os::unix::fs::symlink(repo("examples/kernels"), sandbox.path("kernels")).unwrap();
        let run = Ran::of(cargo(&sandbox.path(""), "run").env("ASMCAPS_TOOLCHAIN", "rustc"));
        let run = run.exits(0).says(output);
        assert!(!run.stderr.contains("warning"), "{}", run.stderr);
    }
}

#[test]
#[ignore = "needs ptxas, and builds the library again"]
fn a_build_script_reads_the_variables_as_their_tools_do() {
    let build_script = r#"fn main() -> asmcaps::Result<()> {
        let build = asmcaps::Build::new().default_targets("gfx942,h100");
        build.cfg_any("wgmma", "ptx.wgmma.m64n8k16.f16").run().map(drop)
    }"#;
    let main = r#"fn main() { println!("wgmma={}", cfg!(wgmma)); }"#;
    let sandbox = new_crate("variables", build_script, main);
    for (variable, value, expected) in [
        ("CUDAARCHS", "", "wgmma=true"),
        ("CUDAARCHS", "all", "wgmma=false"),
        ("CUDAARCHS", "OFF", "wgmma=false"),
        ("GPU_TARGETS", "gfx942;amdgcnspirv", "skipped amdgcnspirv"),
    ] {
        let mut run = cargo(&sandbox.path(""), "run");
        Ran::of(
            run.env(variable, value)
                .env("CUDA_HOME", crate::common::cuda13()),
        )
        .exits(0)
        .says(expected);
    }
}

const BUILD_SCRIPT: &str = r#"
use asmcaps::{Build, Kernel};
fn main() -> asmcaps::Result<()> {
    Build::new()
        .probes("probes")
        .require("mine.needed")
        .cfg("all_share", "dpp.row_share")
        .cfg_any("some_share", "dpp.row_share")
        .kernel(Kernel::new("k.s.j2").set("count", 3))
        .kernel(Kernel::new("k.s.j2").set("count", 4).named("shared").requires("dpp.row_share").optional())
        .run()
        .map(drop)
}"#;

const MAIN: &str = r#"
include!(concat!(env!("OUT_DIR"), "/kernels.rs"));
fn main() {
    println!("all={} some={}", cfg!(all_share), cfg!(some_share));
    KERNELS.iter().for_each(|kernel| println!("{} {} object={}", kernel.name, kernel.target, kernel.object.is_some()));
    SKIPPED.iter().for_each(|skipped| println!("no {} {}: {}", skipped.name, skipped.target, skipped.reason));
}"#;

#[test]
#[ignore = "needs clang 19 and 22, and builds the library again"]
fn the_build_script_reruns_exactly_when_something_changes() {
    let sandbox = new_crate("user", BUILD_SCRIPT, MAIN);
    let probe = |source: &str| {
        sandbox.write(
            "probes/p.toml",
            format!("[[probe]]\nid = 'mine.needed'\nlang = 'amdgcn'\nsource = '{source}'"),
        )
    };
    let clang = |name: &str| sandbox.script("tools/clang", &format!("exec {name} \"$@\""));
    probe("s_nop 0");
    clang("clang-22");
    sandbox.write(
        "k.s.j2",
        "{% include 'part.j2' %}\n.include \"part.inc\"\ns_sleep {{ count }}",
    );
    sandbox.write("part.j2", "s_nop 0\n");
    sandbox.write("part.inc", "s_nop 0\n");
    let command = |targets: &str| {
        let mut command = cargo(&sandbox.path(""), "run --verbose");
        // Nothing may be written outside OUT_DIR.
        command
            .env("GPU_TARGETS", targets)
            .env("ASMCAPS_TOOLCHAIN", sandbox.path("tools/clang"))
            .env("ASMCAPS_CACHE_DIR", sandbox.path("cache"));
        command
    };
    let reruns = |targets| {
        Ran::of(&mut command(targets))
            .exits(0)
            .stderr
            .contains("Compiling user")
    };

    let first = Ran::of(&mut command("gfx900,gfx1100"))
        .exits(0)
        .says("all=false some=true\nk gfx900 object=true\nk gfx1100 object=true\nshared gfx1100");
    let first = first
        .says("no shared gfx900: gfx900 does not meet `dpp.row_share`")
        .says("warning: user@0.0.0: skipped the kernel shared for gfx900");
    assert!(!first.stderr.contains("unexpected `cfg`") && !sandbox.path("cache").exists());
    assert!(!reruns("gfx900,gfx1100"));
    assert!(reruns("gfx1100"));
    let changes: [&dyn Fn() -> PathBuf; 5] = [
        &|| sandbox.write("k.s.j2", sandbox.read("k.s.j2") + "\ns_nop 1"),
        &|| sandbox.write("part.j2", "s_nop 1\n"),
        &|| sandbox.write("part.inc", "s_nop 1\n"),
        &|| probe("v_mov_b32_dpp v0, v1 row_share:1"),
        &|| clang("clang-19"),
    ];
    for change in changes {
        assert!(!reruns("gfx1100"));
        let changed = change();
        assert!(reruns("gfx1100"), "{}", changed.display());
    }
    Ran::of(&mut command("gfx900"))
        .exits(101)
        .says("gfx900 does not meet `mine.needed`");

    sandbox
        .run("report --probes probes --only mine,dpp -t gfx1100 --toolchain rustc -o m.json")
        .exits(0);
    sandbox.script("tools/clang", "exit 1");
    Ran::of(&mut command("gfx1100"))
        .exits(101)
        .says("cannot be used");
    Ran::of(command("gfx1100").env("ASMCAPS_MATRIX", "m.json"))
        .exits(0)
        .says("all=true some=true\nk gfx1100 object=false");
}

#[test]
#[ignore = "needs CMake and clang 19"]
fn the_cmake_example_builds_with_the_projects_own_compiler() {
    let sandbox = Sandbox::new();
    for folder in ["examples/cmake", "examples/kernels", "cmake"] {
        std::fs::create_dir_all(sandbox.path(&format!("a project/{folder}"))).unwrap();
        duct::cmd!(
            "cp",
            "-rT",
            repo(folder),
            sandbox.path(&format!("a project/{folder}"))
        )
        .run()
        .unwrap();
    }
    let cmake = |arguments: &[&str]| {
        Ran::of(
            crate::common::without_ambient_settings(Command::new("cmake"))
                .current_dir(sandbox.path(""))
                .args(arguments),
        )
    };
    let executable = format!("-DASMCAPS_EXECUTABLE={}", env!("CARGO_BIN_EXE_asmcaps"));
    let configure = |targets: &str| {
        cmake(&[
            "-S",
            "a project/examples/cmake",
            "-B",
            "out",
            "-DCMAKE_C_COMPILER=clang-19",
            &executable,
            &format!("-DGPU_TARGETS={targets}"),
        ])
    };
    let build = || {
        cmake(&["--build", "out"])
            .exits(0)
            .stdout
            .matches("Generating the kernel")
            .count()
    };

    configure("gfx906;gfx942:xnack+")
        .exits(0)
        .says("Matrix cores on: gfx942:xnack+\n");
    assert_eq!((build(), build()), (6, 0));
    assert!(
        std::fs::read(sandbox.path("out/gemm_f16.gfx942-xnack+.hsaco"))
            .unwrap()
            .starts_with(b"\x7fELF")
    );
    let template = "a project/examples/kernels/dot_i8.s.j2";
    sandbox.write(template, sandbox.read(template) + "; edited\n");
    assert_eq!(build(), 2);
    configure("gfx950").exits(1).says("clang-19");
    configure("gfx803")
        .exits(1)
        .says("cannot be built for gfx803");
}
