//! The clang and lld of the `ziglang` wheel.

use crate::common::{Ran, Sandbox, probe, prober, repo};
use asmcaps::Catalogue;
use std::os::unix::fs::symlink;

const WHEELS: &str = ".tools/zig";

fn zig() -> String {
    repo(WHEELS).join("ziglang/zig").display().to_string()
}

/// With the wheel in the caller's environment, an empty home and nothing on the path.
fn run(sandbox: &Sandbox, arguments: &str) -> Ran {
    std::fs::create_dir_all(sandbox.path("home")).unwrap();
    let mut command = sandbox.command(arguments);
    command.env("ASMCAPS_PYTHON_PATH", repo(WHEELS));
    command.env("PATH", "/nonexistent").env_remove("RUSTC");
    Ran::of(command.env("HOME", sandbox.path("home")))
}

#[test]
#[ignore = "needs zig and clang-22"]
fn zig_gives_the_cells_of_the_same_clang() {
    let subjects = ["dpp", "dot", "kernel", "hip.dot", "hip.constraint"];
    let catalogue = Catalogue::builtin().only(subjects).unwrap();
    let [own, debians] = [&*zig(), "clang-22"].map(|tool| {
        let matrix = probe(
            &prober(tool).encodings(true),
            &catalogue,
            "gfx942,gfx1201:wave=32",
        );
        matrix.ensure_no_errors().unwrap();
        Vec::from_iter(matrix.configs.into_iter().map(|row| row.results))
    });
    assert_eq!(own, debians);
}

#[test]
#[ignore = "needs zig"]
fn zig_alone_compiles_and_links_and_leaves_no_files() {
    let sandbox = Sandbox::new();
    let template = repo("examples/kernels/gemm_f16.s.j2");
    let generate = format!("gen {} -t gfx942 --object -o k.hsaco", template.display());
    run(&sandbox, &format!("{generate} --toolchain zig")).exits(0);
    run(&sandbox, "inspect k.hsaco -t mi300x").exits(0);
    let kernel = "#include <stddef.h>\n__global__ void k(size_t *p) { p[threadIdx.x] = 0; }";
    sandbox.write("k.hip", kernel);
    (run(&sandbox, "check k.hip -t gfx942 --toolchain zig").exits(0)).says("accepted by zig-22");
    assert_eq!(sandbox.path("home").read_dir().unwrap().count(), 0);
}

#[test]
#[ignore = "needs zig and HIP's headers"]
fn what_zig_lacks_is_never_a_no() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "k.hip",
        "__global__ void k(float *p) { *p = __shfl(*p, 1); }",
    );
    (run(&sandbox, "check k.hip -t gfx942 --toolchain zig").exits(2)).says("not with zig");
    (run(
        &sandbox,
        "query opencl.dpp.row_shr -t gfx942 --toolchain zig",
    )
    .exits(2))
    .says("cannot take opencl");
}

#[test]
#[ignore = "needs zig, clang-19 and clang-22"]
fn a_whole_clang_of_its_release_wins_and_so_does_any_rocm() {
    let sandbox = Sandbox::new();
    let nop = "check -e 's_nop 0' -t gfx942";
    run(&sandbox, nop).exits(0).says("by clang-22");

    let packages = sandbox.path("env/lib/python3.12/site-packages");
    let rocm = packages.join("_rocm_sdk_core/lib/llvm/bin");
    std::fs::create_dir_all(&rocm).unwrap();
    symlink(repo(WHEELS).join("ziglang"), packages.join("ziglang")).unwrap();
    let named = format!("{nop} --toolchain ./env");
    run(&sandbox, &named).exits(0).says("by zig-22");
    symlink("/usr/bin/clang-19", rocm.join("clang")).unwrap();
    run(&sandbox, &named).exits(0).says("by clang-19");
    let mut searched = sandbox.command(nop);
    (Ran::of(searched.env("ASMCAPS_PYTHON_PATH", packages)).exits(0)).says("by clang-19");
}

#[test]
#[ignore = "needs zig"]
fn a_change_in_zig_or_its_headers_is_noticed() {
    let sandbox = Sandbox::new();
    let start = |flags: &str| sandbox.script("zig", &format!("exec {} \"$@\" {flags}", zig()));
    sandbox.write(
        "k.hip",
        "#include <own.h>\n__global__ void k(int *p) { *p = ONE; }",
    );
    let check = "check k.hip -t gfx942 --toolchain ./zig --no-hints";
    start("");
    sandbox.write("lib/include/own.h", "#define ONE 1\n");
    run(&sandbox, check).exits(0);
    sandbox.write("lib/include/own.h", "#define ONE TWO + 1\n");
    run(&sandbox, check).exits(1);
    start("-DTWO=2");
    run(&sandbox, check).exits(0);
}
