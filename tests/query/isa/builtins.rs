//! Compiler builtins by name.

use super::{agree, ask};
use crate::common::{Sandbox, cuda13, sharing_prober};
use asmcaps::Lang;
use asmcaps::matrix::Status;

/// Each statement in a kernel, under the name of the builtin that it calls.
fn kernels(statements: &[&'static str]) -> Vec<(&'static str, String)> {
    let kernel = |statement: &&'static str| {
        let name = &statement[statement.find("__").unwrap()..];
        let head = "typedef float f32x4 __attribute__((ext_vector_type(4)));
typedef _Float16 f16x4 __attribute__((ext_vector_type(4)));
typedef __fp16 fp16x2 __attribute__((ext_vector_type(2)));
__global__ void probe(int *i, unsigned *u, long *l, float *f, f32x4 *v, f16x4 *h, fp16x2 *p)";
        (
            name.split('(').next().unwrap(),
            format!("{head} {{ {statement}; }}"),
        )
    };
    statements.iter().map(kernel).collect()
}

#[test]
#[ignore = "needs clang-22"]
fn an_amd_builtin_has_the_answer_of_a_valid_call() {
    let uses = kernels(&[
        "*i = __builtin_amdgcn_sdot4(i[1], i[2], 5, true)",
        "*i = __builtin_amdgcn_sudot4(true, i[1], false, i[2], i[3], false)",
        "*v = __builtin_amdgcn_mfma_f32_16x16x16f16(h[0], h[1], *v, 0, 0, 0)",
        "*i = __builtin_amdgcn_update_dpp(i[1], i[2], 0x111, 15, 15, true)",
        "*u = __builtin_amdgcn_mov_dpp8(u[1], 9)",
        "*u = __builtin_amdgcn_permlanex16(u[1], u[2], 1, 2, false, true)",
        "*f = __builtin_amdgcn_cvt_f32_fp8(*i, 2)",
        "*p = __builtin_amdgcn_cvt_pkrtz(f[0], f[1])",
        "*l = __builtin_amdgcn_uicmp(u[0], u[1], 36)",
        "*l = __builtin_amdgcn_s_memtime()",
        "*f = __builtin_amdgcn_rsq_clampf(f[1])",
        "*u = __builtin_amdgcn_s_sendmsg_rtn(128)",
        "__builtin_amdgcn_s_barrier_signal(-1)",
        "__builtin_amdgcn_s_sleep_var(*u)",
        "__builtin_amdgcn_s_ttracedata_imm(3)",
        "__builtin_amdgcn_fence(__ATOMIC_RELEASE, \"agent\")",
        "__builtin_amdgcn_global_load_lds(i, (int __attribute__((address_space(3))) *)*l, 4, 0, 0)",
    ]);
    let targets = "gfx803,gfx942,gfx1030,gfx1201";
    assert!(agree(&sharing_prober("clang-22"), Lang::Hip, &uses, targets) > 15);
}

#[test]
#[ignore = "needs clang-22 and CUDA 13.5"]
fn an_nvvm_builtin_has_the_answer_of_a_valid_call() {
    let uses = kernels(&[
        "*i = __nvvm_redux_sync_add(i[1], -1)",
        "*f = __nvvm_fmax_nan_f(f[1], f[2])",
        "*i = __nvvm_ff_to_e4m3x2_rn(f[0], f[1])",
        "*v = __nvvm_ldg_f4(v + 1)",
        "*i = __nvvm_atom_sys_add_gen_i(i + 1, 1)",
        "*l = __nvvm_mbarrier_arrive(l + 1)",
        "*i = __nvvm_read_ptx_sreg_clusterid_x()",
        "__nvvm_cp_async_wait_group(2)",
    ]);
    let prober = sharing_prober("clang-22").toolchain(cuda13());
    assert!(agree(&prober, Lang::Cuda, &uses, "sm_75,sm_80,sm_90") > 5);
}

#[test]
#[ignore = "needs clang-16 and clang-22"]
fn a_builtin_that_no_target_has_is_never_no() {
    let sandbox = Sandbox::sharing();
    let query = |name: &str, clang: &str| {
        sandbox.run(&format!(
            "query __builtin_amdgcn_{name} -t gfx90a --toolchain {clang}"
        ))
    };
    query("s_getpcc", "clang-22")
        .exits(2)
        .says("did you mean `__builtin_amdgcn_s_getpc`");
    // The back end has no code for it on any target.
    query("trig_preopf", "clang-22")
        .exits(2)
        .says("no valid use");
    query("mfma_f32_16x16x32_f16", "clang-16")
        .exits(1)
        .says("no such builtin");
}

#[test]
#[ignore = "needs clang-16"]
fn a_builtin_that_compiles_to_an_instruction_which_the_chip_lacks_is_misleading() {
    let name = "__builtin_amdgcn_smfmac_f32_16x16x32_f16";
    let matrix = ask(&sharing_prober("clang-16"), &[name], "gfx90a").unwrap();
    assert_eq!(matrix.configs[0].results[name].status, Status::Misleading);
}

#[test]
#[ignore = "needs clang-22"]
fn a_builtin_can_be_saved_explained_and_native() {
    let sandbox = Sandbox::sharing();
    let name = "__builtin_amdgcn_sdot4";
    let run = |line: String| sandbox.run(&format!("{line} --toolchain clang-22"));
    run(format!("query 'native({name}) and v_mov_b64' -t gfx942")).exits(0);
    run(format!("explain {name} -t gfx900"))
        .exits(1)
        .says("needs target feature");
    run(format!("isa {name} -t gfx900,gfx942 -o isa.json")).exits(0);
    let saved = sandbox.run(&format!(
        "query {name} --matrix isa.json -t 'gfx9*' --qualifying"
    ));
    assert_eq!(saved.exits(0).stdout, "gfx942\n");
}
