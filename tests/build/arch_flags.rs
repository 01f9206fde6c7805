//! Real compilers build with what `archs` prints, and the result holds exactly those targets.

use crate::common::{Ran, Sandbox, cuda13, repo, without_ambient_settings};
use std::collections::BTreeSet;
use std::process::Command;

const TENSOR_CORES: &str = "ptx.wgmma.m64n8k16.f16 or ptx.tcgen05.mma.f16";

/// Compiles only where `TENSOR_CORES` holds.
const CUDA_SOURCE: &str = r#"extern "C" __attribute__((global)) void k() {
#if __CUDA_ARCH__ == 900
  asm volatile("wgmma.fence.sync.aligned;");
#elif defined(__CUDA_ARCH__)
  asm volatile("tcgen05.fence::before_thread_sync;");
#endif
}
"#;

/// Compiles only where `hip.dot.sdot4` holds.
const HIP_SOURCE: &str = "__attribute__((global)) void k(int *p) { *p = __builtin_amdgcn_sdot4(p[0], p[1], p[2], false); }\n";

/// What clang needs of the runtimes' headers.
const LAUNCH: &str = "struct dim3 { unsigned x, y, z; };
extern \"C\" int hipLaunchKernel(const void *, dim3, dim3, void **, unsigned long, struct ihipStream_t *);
extern \"C\" int cudaLaunchKernel(const void *, dim3, dim3, void **, unsigned long, struct CUstream_st *);\n";

const AMD_LIST: &str = "gfx900;gfx90a:xnack+;gfx90a:xnack-;gfx10-3-generic;gfx1100";
const AMD_BUILT: &str = "gfx90a:xnack+ gfx90a:xnack- gfx10-3-generic";

fn project() -> Sandbox {
    let sandbox = Sandbox::sharing();
    sandbox.write("k.cu", CUDA_SOURCE);
    sandbox.write("k.hip", format!("{LAUNCH}{HIP_SOURCE}"));
    sandbox.write("launch.h", LAUNCH);
    sandbox
}

/// Runs shell commands in which `asmcaps`, `nvcc` and `$TENSOR_CORES` are ours.
fn shell(sandbox: &Sandbox, line: &str) -> Ran {
    let ours = std::path::Path::new(env!("CARGO_BIN_EXE_asmcaps"))
        .parent()
        .unwrap();
    let path = format!(
        "{}:{}/bin:{}",
        ours.display(),
        cuda13(),
        std::env::var("PATH").unwrap()
    );
    let mut command = without_ambient_settings(Command::new("sh"));
    command
        .args(["-ec", line])
        .current_dir(sandbox.path(""))
        .envs([
            ("PATH", &*path),
            ("CUDA_HOME", &cuda13()),
            ("TENSOR_CORES", TENSOR_CORES),
        ])
        .env("ASMCAPS_CACHE_DIR", crate::common::shared_cache());
    Ran::of(&mut command)
}

#[track_caller]
fn assert_holds(sandbox: &Sandbox, file: &str, expected: &str) {
    let ran = shell(sandbox, &format!("asmcaps inspect {file} --format json")).exits(0);
    let json: serde_json::Value = serde_json::from_str(&ran.stdout).unwrap();
    let found = json[0]["targets"].as_array().unwrap().iter();
    let found = BTreeSet::from_iter(found.map(|target| target.as_str().unwrap()));
    assert_eq!(found, expected.split(' ').collect());
}

#[test]
#[ignore = "needs CUDA 13.5 with cuobjdump, and c++"]
fn nvcc_builds_exactly_those_targets() {
    let sandbox = project();
    let nvcc = |list: &str| {
        let flags = format!("$(asmcaps archs \"$TENSOR_CORES\" -t '{list}' --as nvcc)");
        shell(&sandbox, &format!("nvcc -c k.cu {flags}"))
    };
    nvcc("8.0 9.0+PTX 10.0 103-virtual 12.0+PTX").exits(0);
    assert_holds(&sandbox, "k.o", "sm_90a compute_90a sm_100f compute_103f");
    nvcc("8.0").exits(1).says("'none'");

    let gencodes = |flags: &str| {
        let line =
            format!("nvcc --dryrun -c k.cu {flags} 2>&1 | grep -oE 'kind=[a-z]+,sm=[0-9]+' | sort");
        shell(&sandbox, &line).exits(0).says("kind=ptx").stdout
    };
    for word in ["all", "all-major"] {
        let ours = gencodes(&format!(
            "$(asmcaps archs true -t CUDAARCHS={word} --as nvcc)"
        ));
        assert_eq!(ours, gencodes(&format!("-arch={word}")));
    }
}

#[test]
#[ignore = "needs clang 22 with lld and its tools, and CUDA 13.5 with cuobjdump"]
fn clang_builds_exactly_those_targets() {
    let sandbox = project();
    let clang = |source: &str, question: &str| {
        let flags = format!("$(asmcaps archs {question} --as clang)");
        let bare = "-nogpuinc -nogpulib --cuda-path=$CUDA_HOME -Wno-unused-command-line-argument";
        shell(
            &sandbox,
            &format!("clang-22 -c {source} -o k.o {bare} {flags}"),
        )
    };
    clang("k.hip", &format!("hip.dot.sdot4 -t '{AMD_LIST}'")).exits(0);
    assert_holds(&sandbox, "k.o", AMD_BUILT);
    clang("k.hip", "hip.dot.sdot4 -t gfx900")
        .exits(1)
        .says("architecture: none");
    clang(
        "-include launch.h k.cu",
        "\"$TENSOR_CORES\" -t '8.0 9.0 10.0+PTX 12.0'",
    )
    .exits(0);
    assert_holds(&sandbox, "k.o", "sm_90a sm_100a compute_100a");
}

#[test]
#[ignore = "needs CMake, CUDA 13.5 with cuobjdump, and c++"]
fn cmake_builds_exactly_those_cuda_targets() {
    let sandbox = project();
    sandbox.write("gated.cu", format!("#include \"caps.h\"\n#if !ASMCAPS_IS(HOPPER) && !ASMCAPS_IS(BLACKWELL) && ASMCAPS_DEVICE_PASS\n#error\n#endif\n{CUDA_SOURCE}"));
    let lists = format!(
        r#"cmake_minimum_required(VERSION 3.21)
        project(p CUDA)
        include({})
        add_library(printed STATIC k.cu)
        set(ASMCAPS_TARGETS "80;90-real;100;120")
        asmcaps_archs(SOME "{TENSOR_CORES}" LANGUAGE CUDA)
        asmcaps_archs(NONE "{TENSOR_CORES}" LANGUAGE HIP)
        message(STATUS "[${{SOME}}] [${{SOME_TARGETS}}] [${{NONE}}]")
        asmcaps_add_header(caps ONLY ptx.cp_async.ca TARGETS ${{SOME}})
        add_library(gated STATIC gated.cu)
        target_link_libraries(gated caps)
        set_target_properties(gated PROPERTIES CUDA_ARCHITECTURES "${{SOME}}")"#,
        repo("cmake/Asmcaps.cmake").display()
    );
    sandbox.write("CMakeLists.txt", lists);
    let configure = |list: &str| {
        let archs = format!("$(asmcaps archs \"$TENSOR_CORES\" -t '{list}' --as cmake)");
        shell(
            &sandbox,
            &format!("cmake -S. -Bout \"-DCMAKE_CUDA_ARCHITECTURES={archs}\""),
        )
    };
    configure("80").exits(1).says("is not one of");
    shell(&sandbox, "rm -r out").exits(0);
    configure("80;90;100-real;103-virtual")
        .exits(0)
        .says("SOME: raised sm_90 to sm_90a")
        .says("[90a-real;100f] [sm_90a;sm_100f] []");
    shell(&sandbox, "cmake --build out").exits(0);
    assert_holds(
        &sandbox,
        "out/libprinted.a",
        "sm_90a compute_90a sm_100a compute_103a",
    );
    assert_holds(&sandbox, "out/libgated.a", "sm_90a sm_100f compute_100f");
}

#[test]
#[ignore = "needs CMake, and clang 22 with lld and its tools"]
fn cmake_builds_exactly_those_hip_targets() {
    let sandbox = project();
    // CMake wants ROCm's package, of which a library that is never linked needs nothing.
    let package = "add_library(hip-lang::device INTERFACE IMPORTED)\nset(_CMAKE_HIP_DEVICE_RUNTIME_TARGET hip-lang::device)";
    sandbox.write("rocm/lib/cmake/hip-lang/hip-lang-config.cmake", package);
    let lists = "cmake_minimum_required(VERSION 3.21)\nset(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)\nproject(p HIP)\nadd_library(k STATIC k.hip)";
    sandbox.write("CMakeLists.txt", lists);
    let archs = format!("$(asmcaps archs hip.dot.sdot4 -t '{AMD_LIST}' --as cmake)");
    let compiler = "-DCMAKE_HIP_COMPILER=clang++-22 -DCMAKE_HIP_COMPILER_ROCM_ROOT=$PWD/rocm '-DCMAKE_HIP_FLAGS=-nogpuinc -nogpulib'";
    let configure = format!("cmake -S. -Bout {compiler} \"-DCMAKE_HIP_ARCHITECTURES={archs}\"");
    shell(&sandbox, &format!("{configure} && cmake --build out")).exits(0);
    assert_holds(&sandbox, "out/libk.a", AMD_BUILT);
}
