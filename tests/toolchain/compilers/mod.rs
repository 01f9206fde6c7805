//! HIP, CUDA and OpenCL C: a yes is for code that clang compiled, and a no is the source's own.

mod environment;
mod files;
mod hipcc;
mod nvcc;
mod runtime;
mod uncalled;

use crate::common::{Ran, Sandbox, cuda13};

const CLANGS: [&str; 4] = ["clang-14", "clang-16", "clang-19", "clang-22"];
const KERNEL: &str = "__global__ void k(int *d) { *d = 1; }\n";

/// Writes a source and checks it, with clang 22 unless `rest` names a toolchain.
fn check(sandbox: &Sandbox, file: &str, source: &str, rest: &str) -> Ran {
    sandbox.write(file, source);
    again(sandbox, file, rest)
}

fn again(sandbox: &Sandbox, file: &str, rest: &str) -> Ran {
    let clang = match rest.contains("clang") && rest.contains("--toolchain") {
        true => "",
        false => "--toolchain clang-22",
    };
    sandbox.run(&format!("check {file} --no-hints {clang} {rest}"))
}

#[test]
#[ignore = "needs clang 14, 16, 19 and 22"]
fn inline_assembly_is_judged_however_it_arrives() {
    let sandbox = Sandbox::new();
    let uses = "__global__ void probe(int *d) { BAD; }\n";
    for (text, code) in [("v_bogus", 1), ("s_nop 0", 0)] {
        sandbox.write("macro.h", format!("#define BAD __asm__(\"{text}\")\n"));
        let function = format!("__device__ void f() {{ __asm__(\"{text}\"); }}\n");
        sandbox.write("function.h", function);
        let imports = format!("#import \"macro.h\"\n{uses}");
        let pastes =
            format!("#define JOIN(a, b) a##b\n#define BAD JOIN(as, m)(\"{text}\")\n{uses}");
        let defines = format!("-D 'BAD=__asm__(\"{text}\")'");
        let cases = [
            (uses, &*defines),
            (uses, "-- -include macro.h"),
            (KERNEL, "-- -include function.h"),
            (&imports, ""),
            (&pastes, "-- -fno-verbose-asm"),
        ];
        for (index, (source, rest)) in cases.into_iter().enumerate() {
            let clangs = if index == 0 {
                &CLANGS[..]
            } else {
                &CLANGS[3..]
            };
            for clang in clangs {
                let rest = format!("-t gfx90a --toolchain {clang} {rest}");
                check(&sandbox, "k.hip", source, &rest).exits(code);
            }
        }
        let outside = format!("__asm__(\"{text}\");\nkernel void k() {{}}\n");
        for rest in ["-t gfx90a", "-t gfx90a -- -fno-verbose-asm"] {
            check(&sandbox, "k.cl", &outside, rest).exits(code);
        }
    }
}

#[test]
#[ignore = "needs clang-22"]
fn inline_assembly_that_assembles_can_still_be_wrong() {
    let sandbox = Sandbox::new();
    let check = |text: &str| {
        let source = format!(
            "extern __shared__ int lds[];\n__global__ void k(int *d) {{ asm volatile(\"{text}\"); lds[*d] = 1; }}\n"
        );
        check(&sandbox, "k.hip", &source, "-t gfx90a")
    };
    check("v_mov_b32 v0, TILE")
        .exits(1)
        .says("`TILE` is left undefined");
    check(".set TILE, 4\\nv_mov_b32 v0, TILE").exits(0);
    let load = |offset| format!("buffer_load_dword v0, v1, s[0:3], s4 offen offset:{offset}");
    check(&load(4092)).exits(0);
    let ran = check(&load(4100)).says("in inline assembly");
    assert_ne!(ran.code, 0);
}

#[test]
#[ignore = "needs clang-22 and llvm-22"]
fn inline_assembly_in_a_library_is_judged() {
    let sandbox = Sandbox::new();
    let source = "extern \"C\" __device__ void f();\n__global__ void k() { f(); }\n";
    for (text, code) in [("v_bogus", 1), ("s_nop 0", 0)] {
        for module in [
            format!("define void @f() {{ call void asm sideeffect \"{text}\", \"\"() ret void }}"),
            format!("module asm \"{text}\"\ndefine void @f() {{ ret void }}"),
        ] {
            let module = format!("target triple = \"amdgcn-amd-amdhsa\"\n{module}");
            let assemble = duct::cmd!("llvm-as-22", "-o", sandbox.path("f.bc"));
            assemble.stdin_bytes(module).run().unwrap();
            check(&sandbox, "k.hip", source, "-t gfx90a --link f.bc").exits(code);
        }
    }
}

#[test]
#[ignore = "needs clang-22, spirv-tools, HIP's headers and CUDA 13.5"]
fn a_file_with_no_device_code_says_so() {
    let sandbox = Sandbox::new();
    let hidden = "#if 0\nv_bogus\n#endif\n";
    let cuda = format!("-t sm_80 --toolchain {}", cuda13());
    for (file, source, rest) in [
        ("k.hip", hidden, "-t gfx942"),
        ("k.hip", "int main() { return 0; }\n", "-t gfx942"),
        ("k.hip", "#include <hip/hip_runtime.h>\n", "-t gfx942"),
        ("k.cu", hidden, &cuda),
        ("k.cl", hidden, "-t gfx942"),
        ("k.cl", hidden, "-t spirv64"),
    ] {
        check(&sandbox, file, source, rest)
            .exits(0)
            .says("no device code");
    }
    for (file, source, rest) in [
        ("k.hip", KERNEL, "-t gfx942"),
        ("k.hip", "static __device__ void f() {}\n", "-t gfx942"),
        ("k.cu", KERNEL, &cuda),
        ("k.cl", "kernel void k() {}\n", "-t spirv64"),
    ] {
        let ran = check(&sandbox, file, source, rest).exits(0);
        assert!(!format!("{ran:?}").contains("warning"), "{ran:?}");
    }
}

#[test]
#[ignore = "needs clang-22"]
fn clangs_warnings_come_with_their_lines() {
    let source =
        "#define __host__\n#if NOT_SET\n#endif\n__global__ void k(int *d) {\n  *d == 1;\n}\n";
    let ran = check(&Sandbox::new(), "k.hip", source, "-t gfx942 --format json");
    let matrix = ran.exits(0).matrix();
    let [warning] = &matrix.configs[0].results["k.hip"].warnings[..] else {
        panic!("{matrix:?}");
    };
    assert_eq!(warning.line, Some(5));
    assert!(warning.message.contains("comparison result unused"));
}

#[test]
#[ignore = "needs clang 14 and 22"]
fn arguments_cannot_change_the_target() {
    let sandbox = Sandbox::new();
    sandbox.write("other", "-Xclang -target-cpu -Xclang gfx942\n");
    sandbox.write("k.hip", KERNEL);
    sandbox.write("k.cu", KERNEL);
    sandbox.write("k.cl", "kernel void k() {}\n");
    for (file, target, arguments) in [
        ("k.hip", "gfx1030", "--offload-arch=gfx942"),
        (
            "k.hip",
            "gfx1030",
            "--no-offload-arch=all --offload-arch=gfx942",
        ),
        ("k.hip", "gfx1030", "-Xclang -target-cpu -Xclang gfx942"),
        ("k.hip", "gfx1030", "@other"),
        ("k.hip", "gfx1030", "--config ./other"),
        (
            "k.hip",
            "gfx1030",
            "-Xclang -target-feature -Xclang +mai-insts",
        ),
        ("k.hip", "gfx1030", "-mwavefrontsize64"),
        ("k.hip", "gfx1030:wave=64", "-mno-wavefrontsize64"),
        ("k.hip", "gfx1030", "-mcumode"),
        ("k.hip", "gfx1030:cumode=on", "-mno-cumode"),
        ("k.hip", "gfx1030:cov=5", "-mcode-object-version=4"),
        ("k.hip", "gfx1030", "--cuda-host-only"),
        ("k.cl", "gfx90a", "-mcpu=gfx942"),
        ("k.cl", "gfx90a", "-mcpu=gfx90a:xnack+"),
        ("k.cl", "gfx90a:xnack+", "-mcpu=gfx90a"),
        ("k.cl", "gfx90a", "-target amdgcn-amd-amdpal"),
        ("k.cu", "sm_80", "-Xclang -target-cpu -Xclang sm_90"),
        ("k.cu", "sm_80", "-Xclang -target-feature -Xclang +sm_90"),
    ] {
        again(&sandbox, file, &format!("-t {target} -- {arguments}")).exits(2);
    }
    again(
        &sandbox,
        "k.cl",
        "-t gfx900 --toolchain clang-14 -- -mcpu=gfx90a",
    )
    .exits(2)
    .says("compile for gfx90a, and the target is gfx900");
    for rest in [
        "-t gfx90a -- --offload-arch=gfx90a -mtgsplit -mcode-object-version=5 -O0",
        "-t gfx1030:wave=64 -- -mwavefrontsize64",
        "-t gfx1030:wave=64 --toolchain clang-14",
    ] {
        again(&sandbox, "k.hip", rest).exits(0);
    }

    // Nor does another chip's refusal count as this one's, when a probe names that chip.
    let probe = "[[probe]]\nid = 'it'\nlang = 'opencl'\nargs = ['-mcpu=gfx900']\n\
        source = 'kernel void k(global uint *d) { *d = __builtin_amdgcn_udot4(*d, 1, 1, 0); }'";
    sandbox.write("probes.toml", probe);
    let query = "query it --probes probes.toml -t gfx942 --toolchain clang-22";
    sandbox.run(query).exits(2).says("compile for gfx900");
}

#[test]
#[ignore = "needs clang-22"]
fn an_argument_that_stops_before_the_back_end_gives_no_yes() {
    let sandbox = Sandbox::new();
    let bad = "__global__ void k() { asm(\"bogus\"); } // .amdgcn_target\n";
    // A missing clang would give no yes either.
    check(&sandbox, "k.hip", bad, "-t gfx942").exits(1);
    check(&sandbox, "k.cu", KERNEL, "-t sm_80").exits(0);
    for stop in ["-fsyntax-only", "-E", "-emit-llvm", "-M", "-###", "-flto"] {
        let rest = |target| format!("-t {target} -- '{stop}'");
        let code = check(&sandbox, "k.hip", bad, &rest("gfx942")).code;
        assert_ne!(code, 0, "{stop}");
    }
    for stop in ["-fsyntax-only", "-E", "-emit-llvm"] {
        check(&sandbox, "k.cu", KERNEL, &format!("-t sm_80 -- {stop}")).exits(2);
        let probe =
            format!("[[probe]]\nid = 'it'\nlang = 'hip'\nargs = ['{stop}']\nsource = '''{bad}'''");
        sandbox.write("probes.toml", probe);
        let query = "query it --probes probes.toml -t gfx942 --toolchain clang-22";
        sandbox.run(query).exits(2);
    }
}
