//! The C header, in the device passes of HIP and CUDA.

use super::shell;
use crate::common::{Ran, Sandbox, cuda13};

/// Preprocesses `caps.h` in a device pass, and prints `tokens`.
fn device_pass(sandbox: &Sandbox, compiler: &str, tokens: &str) -> Ran {
    sandbox.write(
        "k",
        format!("#include \"caps.h\"\nAFTER_THE_HEADER\n{tokens}\n"),
    );
    let mut ran = shell(sandbox, &format!("{compiler} -E -P k"));
    ran.stdout = ran.stdout.split("AFTER_THE_HEADER").last().unwrap().into();
    ran
}

#[test]
#[ignore = "needs clang-19 and clang-22"]
fn a_hip_pass_gets_its_own_config_or_an_error() {
    let sandbox = Sandbox::sharing();
    let targets = "gfx90a:xnack+,gfx90a:xnack-,gfx1030:wave=32,gfx1100:wave=32,gfx1100:wave=64,gfx1201:wave=32,gfx1201:wave=32:cumode=on,gfx10-3-generic";
    sandbox.run(&format!("gen --emit c --toolchain clang-22 --target {targets} --only 'hip.wmma.f32_16x16x16_f16_w64' -o caps.h")).exits(0);
    let by = |clang: &str, flags: &str| {
        let compiler = format!(
            "{clang} -x hip --cuda-device-only -nogpuinc -nogpulib -Wundef -Werror --offload-arch={flags}"
        );
        device_pass(
            &sandbox,
            &compiler,
            "ASMCAPS_CONFIG ASMCAPS_FLAG_WAVE ASMCAPS_HAS(HIP_WMMA_F32_16X16X16_F16_W64)",
        )
    };
    for (flags, expected) in [
        ("gfx90a:xnack+", r#""gfx90a:xnack+" 64 0"#),
        (
            "gfx90a:xnack- -DASMCAPS_WAVE_SIZE=32",
            r#""gfx90a:xnack-" 64 0"#,
        ),
        ("gfx1100 -DASMCAPS_WAVE_SIZE=32", r#""gfx1100" 32 0"#),
        (
            "gfx1100 -DASMCAPS_WAVE_SIZE=64 -mwavefrontsize64",
            r#""gfx1100:wave=64" 64 1"#,
        ),
        (
            "gfx1201 -DASMCAPS_WAVE_SIZE=32 -DASMCAPS_WITH_CUMODE_ON",
            r#""gfx1201:cumode=on" 32 0"#,
        ),
        (
            "gfx10-3-generic -DASMCAPS_WAVE_SIZE=32",
            r#""gfx10-3-generic" 32 0"#,
        ),
    ] {
        assert_eq!(by("clang-22", flags).exits(0).stdout.trim(), expected);
    }
    for (flags, why) in [
        ("gfx1030", "define ASMCAPS_WAVE_SIZE"),
        ("gfx1100 -DASMCAPS_WAVE_SIZE=64", "is not the wave size"),
        (
            "gfx1100 -DASMCAPS_WAVE_SIZE=32 -mwavefrontsize64",
            "is not the wave size",
        ),
        (
            "gfx1030 -DASMCAPS_WAVE_SIZE=64 -mwavefrontsize64",
            "was not probed",
        ),
        ("gfx1201 -DASMCAPS_WAVE_SIZE=32", "ASMCAPS_WITH_CUMODE_OFF"),
        ("gfx90a", "was not probed"),
        ("gfx942", "this target was not probed"),
    ] {
        by("clang-22", flags).exits(1).says(why);
    }
    by("clang-19", "gfx90a:xnack+")
        .exits(1)
        .says("another release");
    let host = "clang-19 -x hip --cuda-host-only -nogpuinc -nogpulib --offload-arch=gfx942";
    assert_eq!(
        device_pass(&sandbox, host, "ASMCAPS_DEVICE_PASS")
            .exits(0)
            .stdout
            .trim(),
        "0"
    );
}

#[test]
#[ignore = "needs clang-19, clang-22, cc and CUDA 13.5"]
fn a_cuda_pass_tells_the_a_and_f_forms_apart() {
    let sandbox = Sandbox::sharing();
    let generate = "gen --emit c --target sm_90,sm_90a,sm_100,sm_100a,sm_100f --only 'ptx.wgmma.*' --only cuda.kernel -o caps.h";
    sandbox
        .run(&format!(
            "{generate} --toolchain clang-22 --toolchain {}",
            cuda13()
        ))
        .exits(0);
    let clang = |clang: &str, target: &str| {
        let compiler = format!(
            "{clang} -x cuda --cuda-device-only -nogpuinc -nogpulib --offload-arch={target}"
        );
        device_pass(
            &sandbox,
            &compiler,
            "ASMCAPS_CONFIG ASMCAPS_HAS(CUDA_KERNEL)",
        )
    };
    for target in ["sm_90", "sm_90a", "sm_100", "sm_100a"] {
        assert_eq!(
            clang("clang-22", target).exits(0).stdout.trim(),
            format!("\"{target}\" 1")
        );
    }
    clang("clang-22", "sm_80").exits(1).says("was not probed");
    clang("clang-19", "sm_90").exits(1).says("another release");

    // nvcc always includes the runtime's header, which its own wheel lacks.
    sandbox.write("cuda_runtime.h", "");
    let nvcc = |flags: &str, text: &str| {
        sandbox.write("k.cu", format!("#include \"caps.h\"\n{text}\n"));
        shell(
            &sandbox,
            &format!("{}/bin/nvcc -E -I. {flags} k.cu", cuda13()),
        )
    };
    for target in ["sm_90", "sm_90a", "sm_100", "sm_100a", "sm_100f"] {
        let flags = format!(
            "-gencode arch={},code={target}",
            target.replace("sm", "compute")
        );
        nvcc(&flags, "is ASMCAPS_CONFIG")
            .exits(0)
            .says(&format!("is \"{target}\""));
    }
    nvcc("-arch=sm_90", "#if ASMCAPS_HAS_CUDA_KERNEL\n#endif").exits(1);
    sandbox.write(
        "caps.h",
        sandbox
            .read("caps.h")
            .replace("MINOR__ != 5", "MINOR__ != 4"),
    );
    nvcc("-arch=sm_90", "").exits(1).says("another release");
}

#[test]
#[ignore = "needs clang-22"]
fn a_header_that_the_probed_clang_rejects_is_not_written() {
    let sandbox = Sandbox::sharing();
    let command = "gen --emit c --toolchain clang-22 --target gfx942 --only hip.kernel -o caps.h -- -U__gfx942__";
    sandbox
        .run(command)
        .exits(2)
        .says("rejects the header for gfx942");
    assert!(!sandbox.path("caps.h").exists());
}

#[test]
#[ignore = "needs clang-22"]
fn a_pass_can_test_for_its_generation() {
    let sandbox = Sandbox::sharing();
    let targets = "gfx942,gfx1151,gfx12-generic";
    sandbox
        .run(&format!(
            "gen --emit c --toolchain clang-22 -t {targets} --only hip.kernel -o caps.h"
        ))
        .exits(0);
    let pass = |target: &str, tokens: &str| {
        let compiler = format!(
            "clang-22 -x hip --cuda-device-only -nogpuinc -nogpulib -DASMCAPS_WAVE_SIZE=32 --offload-arch={target}"
        );
        device_pass(&sandbox, &compiler, tokens).exits(0).stdout
    };
    let tests = "ASMCAPS_IS(CDNA3) ASMCAPS_IS(RDNA3_5) ASMCAPS_IS(RDNA4) ASMCAPS_IS(RDNA3) ASMCAPS_IS(HOPPER)";
    for (target, expected) in targets
        .split(',')
        .zip(["1 0 0 0 0", "0 1 0 0 0", "0 0 1 0 0"])
    {
        assert_eq!(pass(target, tests).trim(), expected);
    }
    device_pass(&sandbox, "clang-22 -x c", "#if ASMCAPS_IS(CDNA33)\n#endif").exits(1);
}

#[test]
#[ignore = "needs clang-22"]
fn the_header_stays_usable_where_there_is_no_host_code() {
    let sandbox = Sandbox::sharing();
    sandbox
        .run("gen --emit c --toolchain clang-22 -t gfx942 --only dpp.row_bcast -o caps.h")
        .exits(0);
    sandbox.write(
        "k",
        "#include \"caps.h\"\n#if !ASMCAPS_HAS(DPP_ROW_BCAST)\n#error\n#endif\n",
    );
    for language in ["assembler-with-cpp", "cl", "c", "c++"] {
        let target = "--target=amdgcn-amd-amdhsa -mcpu=gfx942 -nogpulib";
        shell(
            &sandbox,
            &format!("clang-22 {target} -Wall -Werror -x {language} -c k"),
        )
        .exits(0);
    }
}
