//! hipcc: a source gets its flags, headers and libraries, and a probe gets only its clang.

use super::KERNEL;
use crate::common::{Ran, Sandbox};

const RUNTIME: &str = "#include <hip/hip_runtime.h>\n";

fn check(sandbox: &Sandbox, source: &str, rest: &str) -> Ran {
    sandbox.write("k.hip", source);
    sandbox.run(&format!("check k.hip --no-hints --toolchain hipcc {rest}"))
}

#[test]
#[ignore = "needs Debian's hipcc, and clang-22"]
fn it_is_used_only_for_sources_and_only_if_named() {
    let sandbox = Sandbox::new();
    let json = "-t gfx90a --format json";
    let matrix = check(&sandbox, KERNEL, json).exits(0).matrix();
    let tool = &matrix.toolchains[&matrix.configs[0].toolchain];
    assert_eq!((&*tool.kind, &tool.details["hip"][..3]), ("hipcc", "5.2"));
    for (arguments, tool) in [
        ("check k.hip", "clang-22"),
        ("report --only hip.kernel --toolchain hipcc", "clang-15"),
        ("check -e s_endpgm --toolchain hipcc", "clang-15"),
    ] {
        let matrix = sandbox
            .run(&format!("{arguments} {json}"))
            .exits(0)
            .matrix();
        assert!(matrix.configs[0].toolchain.starts_with(tool), "{arguments}");
    }
}

#[test]
#[ignore = "needs Debian's hipcc"]
fn a_source_gets_its_verdict() {
    let sandbox = Sandbox::new();
    sandbox.write("a.h", "#define BUILTIN __builtin_amdgcn_permlanex16");
    let source = format!(
        "{RUNTIME}#include \"a.h\"\n__global__ void k(float *d) {{ d[threadIdx.x] = sinf(*d); }}\n\
        static __device__ int f(int i) {{ return BUILTIN(i, i, 0, 0, 0, 0); }}"
    );
    check(&sandbox, &source, "-t gfx90a,gfx1030")
        .exits(1)
        .says("k.hip:4:")
        .says("accepted by hipcc-15.0.6 on gfx1030");
    let source = source
        .replace(RUNTIME, "")
        .replace("[threadIdx.x] = sinf(*d)", "[0] = 0");
    check(&sandbox, &source, "-t gfx90a").exits(1);
    sandbox.write("a.h", "#define BUILTIN(...) 0");
    check(&sandbox, &source, "-t gfx90a").exits(0);
    // Its own default is C++11, and it declares nothing that the source does not include.
    let modern = format!("static_assert(__cplusplus > 201103, \"\");\n{KERNEL}");
    check(&sandbox, &modern, "-t gfx90a").exits(1);
    let mut command = sandbox.command("check k.hip --toolchain hipcc -t gfx90a");
    Ran::of(command.env("HIPCC_COMPILE_FLAGS_APPEND", "-std=c++17")).exits(0);
    check(
        &sandbox,
        "__global__ void k(int *d) { *d = threadIdx.x; }",
        "-t gfx90a",
    )
    .exits(1);
}

#[test]
#[ignore = "needs Debian's hipcc"]
fn what_is_not_the_sources_fault_is_never_a_no() {
    let sandbox = Sandbox::new();
    for (rest, reason) in [
        ("-t gfx1201", "does not know the target"),
        ("-t gfx90a -- --offload-arch=gfx908", "hipcc-15"),
        ("-t gfx90a -- -fno-such-flag", "unknown argument"),
        ("-t gfx90a -- -ffat-lto-objects", "does not honour a flag"),
    ] {
        check(&sandbox, KERNEL, rest).exits(2).says(reason);
    }
    let mut command = sandbox.command("check k.hip --toolchain hipcc -t gfx90a");
    Ran::of(command.env("DEVICE_LIB_PATH", "/nonexistent"))
        .exits(2)
        .says("device library");
    check(&sandbox, "#include <rocblas.h>", "-t gfx90a")
        .exits(2)
        .says("with -I");
}
