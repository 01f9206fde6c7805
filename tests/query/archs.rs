//! The part of an arch list on which an expression holds.

use crate::common::{Ran, Sandbox, cuda12, cuda13};
use asmcaps::{Matrix, Targets};

const WGMMA: &str = "ptx.wgmma.m64n8k16.f16";
const TCGEN: &str = "ptx.tcgen05.mma.f16";

#[test]
#[ignore = "needs CUDA 13.5"]
fn a_list_is_cut_raised_and_spelled() {
    let sandbox = Sandbox::sharing();
    let archs = |expression: &str, list: &str, options: &str| {
        let mut command = sandbox.command(&format!("archs '{expression}' {options}"));
        Ran::of(
            command
                .env("TORCH_CUDA_ARCH_LIST", list)
                .env("CUDA_HOME", cuda13()),
        )
    };
    let (list, either) = ("8.0 9.0 10.0 12.0+PTX", format!("{WGMMA} or {TCGEN}"));
    let gencode = "-gencode=arch=compute_90a,code=sm_90a -gencode=arch=compute_100f,code=sm_100f";
    let offload = "--offload-arch=sm_80 --offload-arch=sm_120 --no-cuda-include-ptx=all --cuda-include-ptx=sm_120";
    for (expression, list, options, expected) in [
        (WGMMA, list, "--as torch", "9.0a"),
        (&either, list, "", "sm_90a\nsm_100f"),
        (&either, list, "--raise-to a", "sm_90a\nsm_100a"),
        (&either, list, "--as nvcc", gencode),
        (&either, list, "--as torch", "9.0a;10.0a"),
        (&either, list, "--as cmake", "90a-real;100a-real"),
        (
            &either,
            list,
            "--as cmake --raise-to f",
            "90a-real;100f-real",
        ),
        ("ptx.cp_async.ca", "7.5 8.0 12.0+PTX", "--as clang", offload),
        (
            "ptx.cp_async.ca",
            "Turing;Ampere",
            "--as torch",
            "8.0;8.6+PTX",
        ),
        (WGMMA, "9.0+PTX 9.0a", "--as torch", "9.0a+PTX"),
        (
            "static_shared_bytes > 49152",
            "8.0 9.0 10.0f",
            "",
            "sm_90a\nsm_100a",
        ),
        (
            "true",
            "",
            "-t '80;86-real;89-virtual' --as cmake",
            "80;86-real;89-virtual",
        ),
        ("true", "", "-t '80-real;80-virtual' --as torch", "8.0+PTX"),
        (
            WGMMA,
            "",
            "-t '90-virtual;gfx942' --as nvcc",
            "-gencode=arch=compute_90a,code=compute_90a",
        ),
        (
            "true",
            "",
            "-t CUDAARCHS=all-major --as cmake",
            "75-real;80-real;90-real;100-real;110-real;120",
        ),
    ] {
        let ran = archs(expression, list, options).exits(0);
        assert_eq!(ran.stdout.trim(), expected, "{expression} {list} {options}");
    }

    archs(WGMMA, "9.0+PTX", "").says("whose PTX does not run on later generations");
    archs(TCGEN, "10.0", "--as torch").says("leaves nothing for sm_103");
    archs("shared_bytes > 160000", "8.0+PTX", "").says("also loads on sm_86, sm_88, sm_89, sm_120");
    assert_eq!(archs("ptx.cp_async.ca", list, "").exits(0).stderr, "");
    archs(WGMMA, list, "-t 8.0")
        .exits(1)
        .says("holds on no target");
    let mut query = sandbox.command(&format!("query {WGMMA} -t '{list}' --qualifying"));
    Ran::of(query.env("CUDA_HOME", cuda13()))
        .exits(1)
        .says("sm_90a has it")
        .says("`asmcaps archs` would raise it");
}

#[test]
#[ignore = "needs CUDA 12.9 and 13.5"]
fn a_target_that_the_toolchain_lacks_is_an_error_or_is_dropped_on_request() {
    let sandbox = Sandbox::sharing();
    for (toolkit, lacked, kept) in [(cuda13(), "sm_70", "sm_110"), (cuda12(), "sm_110", "sm_70")] {
        for expression in ["'ptx.cp_async.ca or true'", "true"] {
            let line = format!("archs {expression} -t '7.0 11.0 19.0' --toolchain {toolkit}");
            let refused = sandbox
                .run(&line)
                .exits(2)
                .says(&format!("cannot answer for {lacked}"));
            assert_eq!(refused.stdout, "");
            let dropped = sandbox.run(&format!("{line} --drop-unknown")).exits(0);
            let dropped = dropped
                .says(&format!("dropped {lacked}"))
                .says("dropped sm_190");
            assert_eq!(dropped.stdout.trim(), kept);
        }
    }
}

#[test]
#[ignore = "needs CUDA 13.5"]
fn a_raise_that_cannot_be_judged_is_no_empty_list() {
    let sandbox = Sandbox::new();
    let real = format!("{}/bin/ptxas", cuda13());
    let fails = format!("case \"$*\" in *sm_90a*) kill -SEGV $$;; esac\nexec {real} \"$@\"");
    let ptxas = sandbox.script("tools/ptxas", &fails);
    let line = format!("archs {WGMMA} -t 9.0 --drop-unknown");
    let crashed = sandbox.run(&format!("{line} --toolchain {}", ptxas.display()));
    crashed.exits(2).says("cannot tell whether to raise sm_90");

    for (recorded, status) in [("sm_90", 2), ("sm_90,sm_90a", 0)] {
        let report = format!("report --only {WGMMA} -t {recorded} --toolchain {real} -o m.json");
        sandbox.run(&report).exits(0);
        sandbox
            .run(&format!("{line} --matrix m.json"))
            .exits(status)
            .says("sm_90a");
    }
}

#[test]
fn amd_lists_keep_their_features_and_an_empty_one_cannot_pass_for_none_given() {
    let sandbox = Sandbox::sharing();
    let archs = |line: &str| sandbox.run(&format!("archs {line} --toolchain rustc"));
    let list = "-t 'gfx1100;gfx90a:xnack+;gfx9-4-generic;sm_90'";
    for (form, some, none) in [
        ("names", "gfx90a:xnack+\ngfx9-4-generic\n", ""),
        ("torch", "gfx90a:xnack+;gfx9-4-generic\n", "none\n"),
        ("cmake", "gfx90a:xnack+;gfx9-4-generic\n", "none\n"),
        (
            "clang",
            "--offload-arch=gfx90a:xnack+ --offload-arch=gfx9-4-generic\n",
            "--offload-arch=none\n",
        ),
    ] {
        assert_eq!(
            archs(&format!("dpp.row_bcast {list} --as {form}"))
                .exits(0)
                .stdout,
            some
        );
        assert_eq!(
            archs(&format!("dpp.row_bcast -t gfx1100 --as {form}"))
                .exits(1)
                .stdout,
            none
        );
    }
    archs("dpp.row_bcast -t gfx942 --as nvcc")
        .exits(2)
        .says("no target");
    archs("true -t 'gfx941*'").exits(2).says("dropped gfx941");
    archs("dpp.row_bcast -t sm_90 --where-it-applies").exits(1);
    archs("dpp.row_bcas -t gfx942")
        .exits(2)
        .says("did you mean");
    archs("true -t gfx942 --as make")
        .exits(2)
        .says("did you mean `cmake`");
    let both_waves = "'wave == 64' -t gfx942,gfx1100 --flag wave=64 -t gfx1201";
    assert_eq!(
        archs(both_waves).exits(0).stdout,
        "gfx942\ngfx1100:wave=64\ngfx1201:wave=64\n"
    );
    let twins = archs("'wave == 64' -t gfx942,gfx1100,gfx1100:wave=64 --as cmake");
    assert_eq!(twins.says("it is spelled like gfx1100").stdout, "gfx942\n");
}

#[test]
fn a_saved_matrix_answers_for_what_a_device_calls_itself() {
    let sandbox = Sandbox::sharing();
    let rows = "gfx90a:xnack+,gfx942,gfx11-generic";
    sandbox
        .run(&format!(
            "report --only dpp,op -t {rows} --toolchain rustc -o m.json"
        ))
        .exits(0);
    let saved = |line: &str| sandbox.run(&format!("{line} --matrix m.json"));
    let device = "gfx942:sramecc+:xnack-";
    saved(&format!("query dpp.row_bcast -t {device}")).exits(0);
    saved(&format!("query dpp.row_share -t {device}")).exits(1);
    saved(&format!(
        "query \"dpp.row_bcast and xnack == 'off'\" -t {device}"
    ))
    .exits(0);
    saved(&format!("archs dpp.row_bcast -t {device} --as cmake"))
        .exits(0)
        .says(device);
    sandbox.write("k.s.j2", "; {{ target.id }}\n{{ op.barrier() }}\n");
    saved(&format!("gen k.s.j2 -t {device}"))
        .exits(0)
        .says(&format!("; {device}\n"));
    saved("query dpp.row_bcast -t gfx90a:sramecc+:xnack+").exits(0);
    saved("query dpp.row_bcast -t gfx90a:sramecc+:xnack-").exits(2);
    // A generic target's no is not the chip's.
    saved("query dpp.row_share -t gfx1100")
        .exits(2)
        .says("name gfx11-generic");

    let matrix = Matrix::load(sandbox.path("m.json")).unwrap();
    assert_eq!(matrix.config(device).unwrap().name, "gfx942");
    let row = |device| {
        Some(
            &*matrix
                .for_device(&Targets::builtin(), device)
                .unwrap()?
                .name,
        )
    };
    assert_eq!(
        [device, "gfx1151", "gfx1201"].map(row),
        [Some("gfx942"), Some("gfx11-generic"), None]
    );
}
