//! Cubins and fat binaries, against ptxas and cuobjdump.

use crate::binaries::{
    Shape, cuda, cuda_inspector, gencode, inspector, kernels, loading, names, nvcc, ptx, tool,
};
use crate::common::{Sandbox, cuda12, cuda13};
use asmcaps::query::Loads;
use regex::Regex;

#[test]
#[ignore = "needs CUDA 12.9 and 13.5"]
fn a_cubin_has_the_target_and_resources_that_ptxas_reports() {
    let sandbox = Sandbox::new();
    let shapes = [
        (1, 0, 0, ""),
        (40, 4000, 4, ".maxntid 16, 8"),
        (60, 512, 1, ".maxnreg 32"),
        (8, 49152, 16, ".reqntid 32, 2, 3"),
    ];
    let shapes = shapes.map(|(live, shared, barriers, bounds)| Shape {
        live,
        shared,
        barriers,
        bounds,
    });
    sandbox.write("k.ptx", ptx(&shapes));
    let report = r"(?s)Function properties for (k[0-9]+)\n *([0-9]+) bytes stack frame, ([0-9]+) bytes spill stores.*?Used ([0-9]+) registers, used ([0-9]+) barriers([^\n]*)";
    let (report, smem) = (
        Regex::new(report).unwrap(),
        Regex::new("([0-9]+) bytes smem").unwrap(),
    );
    for toolkit in [cuda12(), cuda13()] {
        for target in [
            "sm_75", "sm_86", "sm_90", "sm_90a", "sm_100", "sm_100f", "sm_103a", "sm_120a",
        ] {
            let log = tool(
                &sandbox,
                &format!("{toolkit}/bin/ptxas -v -arch={target} k.ptx -o k.cubin"),
            )
            .stderr;
            let found = inspector().inspect(sandbox.path("k.cubin")).unwrap();
            assert_eq!(found.targets, [target]);
            let ours = Vec::from_iter(kernels(&found).map(|kernel| kernel.resources().unwrap()));
            assert_eq!(report.captures_iter(&log).count(), ours.len());
            for told in report.captures_iter(&log) {
                let kernel = ours.iter().find(|kernel| kernel.name == told[1]).unwrap();
                let [stack, spilled, registers, barriers] =
                    [2, 3, 4, 5].map(|at| told[at].parse::<u32>().unwrap());
                let shared = smem
                    .captures(&told[6])
                    .map_or(0, |it| it[1].parse().unwrap());
                assert_eq!(
                    (
                        kernel.registers,
                        kernel.scratch_bytes,
                        kernel.shared_bytes,
                        kernel.barriers
                    ),
                    (registers, stack, shared, Some(barriers)),
                    "{target} {toolkit} {kernel:?}"
                );
                assert_eq!(
                    kernel.spill_instructions.map(|count| count > 0),
                    Some(spilled > 0)
                );
            }
            assert!(ours[2].spill_instructions > Some(0));
            assert_eq!(
                (ours[1].max_threads, ours[3].required_threads),
                (Some(128), Some(192))
            );
        }
    }
}

#[test]
#[ignore = "needs nvcc and cuobjdump"]
fn a_program_is_judged_unit_by_unit() {
    let sandbox = Sandbox::new();
    nvcc(
        &sandbox,
        "first",
        "sm_80,compute_80",
        "-DMAIN -DSECOND -Xfatbin -compress-all -c",
    );
    nvcc(&sandbox, "second", "sm_90a,sm_100f", "-lineinfo -c");
    // The link adds an empty unit for nvcc's default target, which no device needs.
    cuda(
        &sandbox,
        &format!("nvcc first.o second.o {} -o program", gencode("sm_75")),
    );
    tool(&sandbox, "ar rc lib.a first.o second.o");
    for file in ["program", "lib.a"].map(|name| sandbox.path(name)) {
        let found = cuda_inspector().inspect(&file).unwrap();
        assert_eq!(found.targets, ["sm_80", "sm_90a", "sm_100f", "compute_80"]);
        assert_eq!((found.units.len(), kernels(&found).count()), (2, 4));
        let found = cuda_inspector()
            .devices("h100 b300 rtx4090 t4")
            .unwrap()
            .inspect(&file)
            .unwrap();
        let verdicts = found
            .devices
            .iter()
            .map(|it| (it.loads, it.images.join(" "), names(&it.failing).join(" ")));
        let expected = [
            (Loads::Yes, "compute_80 sm_90a", ""),
            (Loads::Yes, "compute_80 sm_100f", ""),
            (Loads::Partly, "sm_80", "second"),
            (Loads::No, "", "first second"),
        ];
        assert_eq!(
            Vec::from_iter(verdicts),
            expected.map(|(loads, images, failing)| (loads, images.into(), failing.into()))
        );
        // The cubin is for sm_80, which holds 64 warps.
        let occupancy = found.devices[2].kernels[0]
            .resources()
            .unwrap()
            .occupancy
            .as_ref();
        assert_eq!(occupancy.unwrap().max_waves, 48);
    }
    let run = |rest: &str| sandbox.run(&format!("inspect program --toolchain {} {rest}", cuda13()));
    run("-t h100")
        .exits(0)
        .says("compile PTX 9.5")
        .says("a driver for CUDA 13.5 or later");
    run("-t h100 --driver 13.5").exits(0);
    run("-t h100 --driver 13.0")
        .exits(1)
        .says("only 1 of 2 units")
        .says("this one is for 13.0");
    run("-t h100 --driver 12.9").exits(1).says("sm_90: no\n");
}

#[test]
#[ignore = "needs nvcc and cuobjdump"]
fn the_driver_can_link_relocatable_code_again() {
    let sandbox = Sandbox::new();
    nvcc(&sandbox, "first", "sm_80,compute_80", "-DMAIN -rdc=true -c");
    cuda(
        &sandbox,
        &format!("nvcc first.o {} -o program", gencode("sm_80")),
    );
    let on = |file, device| loading(cuda_inspector(), &sandbox.path(file), device);
    for (device, loads, images) in [
        ("a100", Loads::Yes, "sm_80"),
        ("h100", Loads::Yes, "compute_80"),
        ("t4", Loads::No, ""),
    ] {
        for file in ["first.o", "program"] {
            let found = on(file, device);
            assert_eq!(
                (found.loads, &*found.images.join(" "), found.units),
                (loads, images, 1),
                "{file} on {device}"
            );
            assert_eq!(found.kernels.len() + found.failing.len(), 1);
        }
    }
    let occupancy = |file| {
        on(file, "a100").kernels[0]
            .resources()
            .unwrap()
            .occupancy
            .is_some()
    };
    assert_eq!([occupancy("first.o"), occupancy("program")], [false, true]);

    nvcc(&sandbox, "second", "sm_80", "-rdc=true -c");
    let link = format!("nvcc first.o second.o {} -o both", gencode("sm_80"));
    cuda(&sandbox, &link);
    let found = on("both", "h100");
    assert_eq!(found.loads, Loads::Partly);
    assert_eq!(
        [names(&found.kernels), names(&found.failing)],
        [["first"], ["second"]]
    );
}

#[test]
#[ignore = "needs CUDA 12.9 and 13.5"]
fn the_ptx_of_a_toolkit_needs_the_driver_of_that_release() {
    let sandbox = Sandbox::new();
    for (toolkit, release) in [(cuda12(), "12.9"), (cuda13(), "13.5")] {
        sandbox.write("k.ptx.j2", "{{ header() }}\n.visible .entry k() { ret; }\n");
        sandbox
            .run(&format!(
                "gen k.ptx.j2 -t sm_80 --toolchain {toolkit} -o k.ptx"
            ))
            .exits(0);
        let found = loading(inspector(), &sandbox.path("k.ptx"), "h100");
        assert_eq!(found.needs_cuda.as_deref(), Some(release));
    }
}

#[test]
fn a_failing_cuobjdump_gives_no_verdict() {
    let sandbox = Sandbox::new();
    sandbox.write("k.fatbin", b"\x50\xed\x55\xba\x01\0\x10\0\0\0\0\0\0\0\0\0");
    std::fs::create_dir(sandbox.path("bin")).unwrap();
    let run = || {
        let mut command = sandbox.command("inspect k.fatbin -t h100");
        crate::common::Ran::of(command.env("CUDA_HOME", sandbox.path("")))
    };
    sandbox.script(
        "bin/cuobjdump",
        "echo 'cuobjdump fatal : out of luck' >&2; exit 1",
    );
    run().exits(2).says("out of luck");
    sandbox.script("bin/cuobjdump", "echo 'ELF file    1: unit.1.sm_90.cubin'");
    run().exits(2).says("in a way that is not understood");
}
