//! PTX through ptxas 12.9 and 13.5.

mod batching;
mod kernels;
mod operations;

use crate::common::{Ran, Sandbox, catalogue, cuda12, cuda13, probe, prober, repo, sharing_prober};
use asmcaps::matrix::Status;
use asmcaps::{Catalogue, Matrix, Prober};

const MEASURED_TARGETS: &str =
    "sm_75 sm_80 sm_89 sm_90 sm_90a sm_100 sm_100a sm_100f sm_103a sm_120 sm_120a sm_120f";

fn builtin(pattern: &str) -> Catalogue {
    Catalogue::builtin().only([pattern]).unwrap()
}

fn ptxas13(sandbox: &Sandbox, arguments: &str) -> Ran {
    let (command, rest) = arguments.split_once(' ').unwrap();
    sandbox.run(&format!("{command} --toolchain '{}' {rest}", cuda13()))
}

#[test]
#[ignore = "needs CUDA 12.9 and 13.5"]
fn measured_verdicts_hold_on_both_releases() {
    let mut cases = Catalogue::default();
    cases
        .add_path(repo("tests/toolchain/ptx/verdicts.toml"))
        .unwrap();
    for (toolkit, newest) in [(cuda12(), "8.8"), (cuda13(), "9.5")] {
        let matrix = probe(&prober(&toolkit), &cases, MEASURED_TARGETS);
        assert_eq!(
            matrix.toolchains.values().next().unwrap().details["newest_ptx"],
            newest
        );
        assert_eq!((matrix.configs.len(), cases.probes().len()), (12, 19));
        for row in &matrix.configs {
            for case in cases.probes() {
                let expected = case.doc().split(' ').any(|target| target == row.target);
                assert_eq!(
                    row.supports(case.id()).unwrap(),
                    expected,
                    "{} on {} with {toolkit}",
                    case.id(),
                    row.name
                );
            }
        }
    }
}

#[test]
#[ignore = "needs CUDA 13.5"]
fn every_probe_is_accepted_somewhere() {
    let matrix = probe(
        &sharing_prober(&cuda13()),
        &builtin("ptx.*"),
        "sm_90a,sm_100a,sm_103a,sm_120a",
    );
    matrix.ensure_no_errors().unwrap();
    assert!(matrix.probes.len() >= 200);
    for id in matrix.probes.keys() {
        assert!(
            matrix.configs.iter().any(|row| row.supports(id).unwrap()),
            "{id}"
        );
    }
}

#[test]
#[ignore = "needs CUDA 13.5"]
fn an_instruction_that_is_dropped_is_not_supported() {
    let matrix = probe(
        &prober(&cuda13()),
        &builtin("ptx.setmaxnreg.dec"),
        "sm_90a,sm_90a:debug=on",
    );
    assert!(matrix.configs[0].supports("ptx.setmaxnreg.dec").unwrap());
    let dropped = matrix.configs[1].answer("ptx.setmaxnreg.dec").unwrap();
    assert_eq!(dropped.status, Status::Unsupported);
    assert!(
        dropped
            .diagnostic
            .as_deref()
            .unwrap()
            .contains("ignored to allow debugging")
    );
}

#[test]
#[ignore = "needs CUDA 12.9 and 13.5"]
fn the_lowest_version_is_the_first_that_works() {
    let lowest = |prober: Prober, target, id| {
        let matrix: Matrix = probe(&prober.lowest_ptx(true), &builtin(id), target);
        matrix.configs[0]
            .answer(id)
            .unwrap()
            .lowest_ptx
            .as_deref()
            .map(String::from)
    };
    for toolkit in [cuda12(), cuda13()] {
        // Below 8.1, ptxas blames the target.
        assert_eq!(
            lowest(prober(&toolkit), "sm_89", "ptx.cvt.e4m3x2.f32").unwrap(),
            "8.1"
        );
        assert_eq!(
            lowest(prober(&toolkit), "sm_90", "ptx.cvt.e4m3x2.f32").unwrap(),
            "7.8"
        );
        assert_eq!(
            lowest(prober(&toolkit), "sm_80", "ptx.cvt.e4m3x2.f32"),
            None
        );
        assert_eq!(
            lowest(prober(&toolkit), "sm_80", "ptx.kernel.alloca").unwrap(),
            "7.3"
        );
    }
    // Across the gap where 8.9 would be.
    assert_eq!(
        lowest(prober(&cuda13()), "sm_100a", "ptx.cvt.e2m1x2.f16x2").unwrap(),
        "9.1"
    );
    ptxas13(
        &Sandbox::new(),
        "report --target sm_89 --only ptx.cvt.e4m3x2.f32 --lowest-ptx",
    )
    .exits(0)
    .says("8.1");
}

#[test]
#[ignore = "needs CUDA 12.9 and 13.5"]
fn a_version_or_target_that_cannot_be_used_is_never_a_no() {
    let sandbox = Sandbox::new();
    let ptxas12 = |arguments| {
        sandbox.run(&format!(
            "check -e 'ret;' --toolchain '{}' {arguments}",
            cuda12()
        ))
    };
    ptxas12("--target sm_90 --flag ptx=9.0")
        .exits(2)
        .says("current version is '8.8'");
    ptxas12("--target sm_90 --flag ptx=8.9")
        .exits(2)
        .says("8.9");
    ptxas12("--target sm_90 --flag ptx=7.0")
        .exits(2)
        .says("7.0");
    ptxas12("--target sm_110a").exits(2).says("does not know");
    ptxas12("--target sm_70").exits(0);
    ptxas13(&sandbox, "check -e 'ret;' --target sm_70")
        .exits(2)
        .says("does not know");
    sandbox.write("targets.toml", "[target.sm_90]\naxes.ptx = ['7.0']");
    ptxas12("--target sm_90 --targets-file targets.toml")
        .exits(2)
        .says("does not support .target sm_90");
}

#[test]
#[ignore = "needs CUDA 13.5"]
fn check_takes_bodies_and_modules() {
    let sandbox = Sandbox::new();
    let body = ".reg .b32 %r; .reg .pred %p;\nelect.sync %r|%p, -1;\nret;";
    sandbox.write("body.ptx", body);
    sandbox.write(
        "module.ptx",
        format!(
            "// mine\n.version 8.0\n.target sm_90\n.address_size 64\n.entry k() {{\n{body}\n}}"
        ),
    );
    let failing_line = |arguments: &str, file: &str| {
        let matrix = ptxas13(&sandbox, &format!("check {file} --format json {arguments}"))
            .exits(1)
            .matrix();
        matrix.configs[0].results[file].errors[0].line
    };
    ptxas13(&sandbox, "check body.ptx module.ptx --target sm_90,sm_120").exits(0);
    assert_eq!(failing_line("--target sm_80", "body.ptx"), Some(2));
    assert_eq!(failing_line("--target sm_80", "module.ptx"), None);
    // The axis takes the place of a module's own version.
    assert_eq!(
        failing_line("--target sm_90 --flag ptx=7.8", "module.ptx"),
        Some(7)
    );
}

#[test]
#[ignore = "needs CUDA 13.5"]
fn options_are_verdicts_only_when_they_are_under_test() {
    let probes = catalogue(
        r#"lang = "ptx"
        probe = [
            { id = "known", source = "ret;", args = ["--maxrregcount=32"] },
            { id = "unknown", source = "ret;", args = ["--no-such-option"] },
            { id = "ignored", source = "ret;", args = ["--legacy-bar-warp-wide-behavior"] },
        ]"#,
    );
    let matrix = probe(&prober(&cuda13()), &probes, "sm_90");
    assert_eq!(
        ["known", "unknown", "ignored"].map(|id| matrix.configs[0].supports(id).unwrap()),
        [true, false, false]
    );
    let sandbox = Sandbox::new();
    for (option, code) in [
        ("-O1", 0),
        ("--no-such-option", 2),
        ("--legacy-bar-warp-wide-behavior", 2),
        ("-arch=compute_90", 2),
    ] {
        ptxas13(
            &sandbox,
            &format!("check -e 'ret;' --target sm_90 -- {option}"),
        )
        .exits(code);
    }
}

#[test]
#[ignore = "needs CUDA 13.5"]
fn a_define_that_ptxas_cannot_see_is_not_a_no() {
    let sandbox = Sandbox::new();
    ptxas13(
        &sandbox,
        "check -e 'nanosleep.u32 N;' --target sm_90 -D N=3",
    )
    .exits(2)
    .says("no preprocessor");
    ptxas13(
        &sandbox,
        "check -e 'nanosleep.u32 M;' --target sm_90 -D N=3",
    )
    .exits(1);
}

#[test]
#[ignore = "needs CUDA 13.5"]
fn expectations_see_only_their_own_kernel() {
    let probes = catalogue(
        r#"lang = "ptx"
        probe = [
            { id = "waits", source = "bar.sync 0;", expect = ["bar.sync", "used 1 barriers"], forbid = ["exit"] },
            { id = "leaves", source = "exit;", expect = ["0 bytes spill stores"], forbid = ["used 1 barriers"] },
            { id = "misses", source = "ret;", expect = ["used 1 barriers"] },
        ]"#,
    );
    let matrix = probe(&prober(&cuda13()), &probes, "sm_90");
    assert_eq!(
        ["waits", "leaves", "misses"].map(|id| matrix.configs[0].supports(id).unwrap()),
        [true, true, false]
    );
}

#[test]
#[ignore = "needs CUDA 12.9 and 13.5"]
fn ptxas_is_found_in_toolkits_wheels_and_conda() {
    let sandbox = Sandbox::new();
    let link = |to: String, name: &str| {
        std::fs::create_dir_all(sandbox.path(name).parent().unwrap()).unwrap();
        std::os::unix::fs::symlink(to, sandbox.path(name)).unwrap();
    };
    link(cuda13(), "venv/lib/python3.12/site-packages/nvidia/cu13");
    link(
        cuda12(),
        "old/lib/python3.12/site-packages/nvidia/cuda_nvcc",
    );
    link(cuda13() + "/bin/ptxas", "conda/bin/ptxas");
    link(cuda12() + "/bin/ptxas", "assembler");
    let with = |variables: &[(&str, &str)]| {
        let mut command = sandbox.command("check -e 'ret;' --target sm_90 --format json");
        Ran::of(
            command.envs(
                variables
                    .iter()
                    .map(|(name, path)| (name, sandbox.path(path))),
            ),
        )
    };
    with(&[("VIRTUAL_ENV", "venv")]).exits(0).says("ptxas-13.5");
    with(&[("CONDA_PREFIX", "old")]).exits(0).says("ptxas-12.9");
    with(&[("CONDA_PREFIX", "conda")])
        .exits(0)
        .says("ptxas-13.5");
    with(&[("VIRTUAL_ENV", "venv"), ("CUDA_HOME", &cuda12())])
        .exits(0)
        .says("ptxas-12.9");
    with(&[("TRITON_PTXAS_PATH", "assembler"), ("CUDA_HOME", &cuda13())])
        .exits(0)
        .says("ptxas-12.9");
    with(&[("TRITON_PTXAS_PATH", "absent"), ("CUDA_HOME", &cuda13())])
        .exits(2)
        .says("TRITON_PTXAS_PATH");
}

#[test]
fn a_faulty_ptxas_gives_no_verdict() {
    let sandbox = Sandbox::new();
    let identifies = r#"case $1 in
        --version) echo 'Ptx optimizing assembler, V13.0.1'; exit;;
        /dev/stdin) echo "current version is '9.0'" >&2; exit 255;;
    esac"#;
    for fault in [
        "exit 255",
        "exit 0",
        r"printf '\177ELF'",
        "kill -SEGV $$",
        "echo 'ptxas fatal   : Memory allocation failure' >&2; exit 255",
        "echo 'ptxas error   : no' >&2; exit 255",
    ] {
        sandbox.script("ptxas", &format!("{identifies}\n{fault}"));
        sandbox
            .run("check -e 'exit;' --target sm_90 --toolchain ./ptxas")
            .exits(2)
            .says("ptxas-13.0.1");
    }
}

#[test]
#[ignore = "needs a machine with no CUDA toolkit on $PATH or in /usr/local/cuda"]
fn without_nvidia_tools_the_amd_report_comes_with_one_hint() {
    let sandbox = Sandbox::new();
    let ran = sandbox
        .run("report --only 'dpp.*' --only 'ptx.*' --format json")
        .exits(0);
    let matrix = ran.matrix();
    assert!(
        matrix
            .configs
            .iter()
            .any(|row| row.target == "gfx942" && row.supports("dpp.row_bcast").unwrap())
    );
    assert!(
        matrix
            .configs
            .iter()
            .all(|row| !row.target.starts_with("sm_"))
    );
    assert_eq!(
        ran.stderr
            .lines()
            .filter(|line| line.contains("pip install nvidia-cuda-nvcc"))
            .count(),
        1,
        "{}",
        ran.stderr
    );
    sandbox
        .run("check -e 'ret;' --target sm_90")
        .exits(2)
        .says("pip install nvidia-cuda-nvcc")
        .says("$CUDA_HOME");
}
