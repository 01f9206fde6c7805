//! Sources that need the vendor's headers or device libraries.

use super::check;
use crate::common::{Sandbox, catalogue, cuda12, cuda13, probe, prober};
use asmcaps::matrix::Status;

const NO_ROCM: &str = "-t gfx942 -- --rocm-path=/nonexistent -nostdlibinc";
const NO_CUDA: &str = "-t sm_80 -- --cuda-path=/nonexistent";

/// Each uses one thing that the vendor's compiler declares by itself.
const USES: [&str; 9] = [
    "__global__ void k(float *s) { atomicAdd(s, 1.f); }",
    "__global__ void k1() { __syncthreads(); }",
    "__global__ void k2(float4 *v) { v->x = 1; }",
    "__global__ void k3(int *d) { d[threadIdx.x] = gridDim.x + warpSize; }",
    "__global__ void __launch_bounds__(64) k4() {}",
    "__global__ void k5(size_t *d) { *d = min(*d, d[1]); }",
    "__global__ void k6(float *d) { *d = fmaxf(*d, M_PI); }",
    "__global__ void k7() {} void launch() { k7<<<1, 1>>>(); }",
    "#if HIP_VERSION_MAJOR < 5 && CUDART_VERSION < 12000\n#else\n__global__ void k8() {}\n#endif",
];

#[test]
#[ignore = "needs clang 14, 16, 19 and 22, and HIP's headers and device libraries"]
fn hips_own_names_are_declared() {
    let sandbox = Sandbox::new();
    for clang in ["clang-14", "clang-16", "clang-19"] {
        check(
            &sandbox,
            "k.hip",
            USES[0],
            &format!("-t gfx90a --toolchain {clang}"),
        )
        .exits(0);
    }
    check(&sandbox, "k.hip", &USES.join("\n"), "-t gfx942,gfx1201").exits(0);
    let program = "#include <hip/hip_runtime.h>\n#include <vector>\n\
        __global__ void k(float *s) { *s = sinf(*s); assert(*s); printf(\"%f\", *s); }";
    check(&sandbox, "k.hip", program, "-t gfx90a").exits(0);
    // The libraries' sine depends on the chip, and Debian's are older than this one.
    check(&sandbox, "k.hip", program, "-t gfx1201")
        .exits(2)
        .says("device libraries");
    // And clang 22 has dropped a function that this header of HIP 5.2 calls.
    let half = "#include <hip/hip_fp16.h>\n__global__ void k(__half *h) { *h = *h + *h; }";
    check(&sandbox, "k.hip", half, "-t gfx90a")
        .exits(2)
        .says("do not suit this clang");
}

#[test]
#[ignore = "needs clang 19 and 22, and CUDA 12.9 and 13.5 with their headers"]
fn cudas_own_names_are_declared() {
    let sandbox = Sandbox::new();
    let rest = |clang, toolkit| format!("-t sm_80 --toolchain {clang} --toolchain {toolkit}");
    let program = format!(
        "#include <cuda_fp16.h>\n{}\n__global__ void sine(__half *h) {{ *h = sinf(*h); }}",
        USES.join("\n")
    );
    check(&sandbox, "k.cu", USES[0], &rest("clang-22", cuda13())).exits(0);
    check(&sandbox, "k.cu", &program, &rest("clang-22", cuda13())).exits(0);
    check(&sandbox, "k.cu", &program, &rest("clang-19", cuda12())).exits(0);
    check(&sandbox, "k.cu", USES[0], &rest("clang-19", cuda13()))
        .exits(2)
        .says("do not suit this clang");
    let hidden = "#if CUDART_VERSION >= 12000\n__global__ void k() { asm(\"bogus;\"); }\n#endif";
    check(&sandbox, "k.cu", hidden, &rest("clang-22", cuda13())).exits(1);
}

#[test]
#[ignore = "needs clang-22 and ROCm's device libraries"]
fn opencls_functions_are_defined() {
    let sandbox = Sandbox::new();
    let source = "kernel void k(global float4 *d) { d[get_global_id(0)] = 1; barrier(CLK_LOCAL_MEM_FENCE); }";
    check(&sandbox, "k.cl", source, "-t gfx90a,gfx942").exits(0);
    check(&sandbox, "k.cl", source, NO_ROCM)
        .exits(2)
        .says("rocm-device-libs");
}

#[test]
#[ignore = "needs clang-22"]
fn without_the_headers_their_names_get_no_verdict() {
    let sandbox = Sandbox::new();
    let includes = "#include <hip/hip_runtime.h>\n";
    for source in USES.into_iter().chain([includes]) {
        check(&sandbox, "k.hip", source, NO_ROCM)
            .exits(2)
            .says("libamdhip64-dev");
    }
    let libdevice = "extern \"C\" __device__ float __nv_sinf(float);\n\
        __global__ void k(float *d) { *d = __nv_sinf(*d); }";
    // In CUDA, `__syncthreads` is clang's own.
    let uses = USES.into_iter().filter(|it| !it.contains("__syncthreads"));
    for source in uses.chain(["#include <cuda_fp16.h>\n", libdevice]) {
        check(&sandbox, "k.cu", source, NO_CUDA)
            .exits(2)
            .says("pip install");
    }
}

#[test]
#[ignore = "needs clang-22 and HIP's headers"]
fn what_no_header_would_mend_stays_a_no() {
    let sandbox = Sandbox::new();
    for (body, reason) in [
        ("*d = nonsense(*d);", "'nonsense'"),
        ("*d = __builtin_amdgcn_nonsense(*d);", "nonsense'"),
        (
            "*d = __builtin_amdgcn_permlane64(*d);",
            "needs target feature",
        ),
        ("*d = 1", "expected ';'"),
    ] {
        // The source's own `dim3` would clash with the headers'.
        let source = format!("struct dim3 {{}};\n__global__ void k(int *d) {{ {body} }}");
        for rest in ["-t gfx942", NO_ROCM] {
            check(&sandbox, "k.hip", &source, rest)
                .exits(1)
                .says(reason);
        }
    }
    let both = "__global__ void k(int *d) { atomicAdd(d, nonsense); }";
    check(&sandbox, "k.hip", both, "-t gfx942")
        .exits(1)
        .says("'nonsense'");
}

#[test]
#[ignore = "needs clang-22 and HIP's headers"]
fn a_typo_has_the_headers_read_once() {
    let sandbox = Sandbox::new();
    sandbox.script("clang", "echo \"$@\" >> \"$0.log\"\nexec clang-22 \"$@\"");
    let source = "__global__ void k(int *d) { atomicAdd(d, 1) }";
    check(&sandbox, "k.hip", source, "-t gfx942 --toolchain ./clang")
        .exits(1)
        .says("expected ';'");
    assert_eq!(sandbox.read("clang.log").matches("/hip.h").count(), 1);
}

#[test]
#[ignore = "needs clang-22"]
fn the_prelude_does_not_depend_on_how_a_source_is_spelled() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "reads.h",
        "__device__ inline int lane() { return threadIdx.x; }\n",
    );
    sandbox.write(
        "declares.h",
        "struct Index { int x; };\n__device__ Index threadIdx;\n",
    );
    for (start, value, rest) in [
        ("#  include \"reads.h\"", "lane()", ""),
        ("", "lane()", "-include reads.h"),
        ("#import \"declares.h\"", "threadIdx.x", ""),
        ("// threadIdx is the lane", "threadIdx . x + blockDim.y", ""),
        ("#ifndef __HIP_PLATFORM_AMD__\n#error\n#endif", "1", ""),
    ] {
        let source = format!("{start}\n__global__ void k(int *d) {{ *d = {value}; }}\n");
        check(&sandbox, "k.hip", &source, &format!("{NO_ROCM} {rest}")).exits(0);
    }
}

#[test]
#[ignore = "needs clang-22 and HIP's headers"]
fn a_probe_that_could_share_a_run_gets_the_headers_too() {
    let probes = ["float4 *d", "nonsense *d", "int *d"].iter().enumerate();
    let probes = probes.map(|(index, parameter)| {
        format!("[[probe]]\nid = 'p{index}'\nlang = 'hip'\nsource = '__global__ void probe({parameter}) {{ d[0] = d[1]; }}'\n")
    });
    let matrix = probe(
        &prober("clang-22"),
        &catalogue(&probes.collect::<String>()),
        "gfx942",
    );
    let statuses = Vec::from_iter(matrix.configs[0].results.values().map(|cell| cell.status));
    assert_eq!(
        statuses,
        [Status::Supported, Status::Unsupported, Status::Supported]
    );
}
