//! `select` and `inspect` against NVIDIA's driver, on the first GPU. The lists are chosen for an H100.
//!
//! This program runs on a machine with a CUDA 13 toolkit and no Rust, with `asmcaps` beside it.

use crate::binaries::{Shape, cuda, gencode, inspector, kernels, nvcc, ptx, toolkit};
use crate::common::{Ran, Sandbox};
use crate::cuda::Gpu;
use serde_json::Value;
use std::process::Command;

/// Each is the targets of a program's units, and more flags.
const BUILDS: [(&[&str], &str); 24] = [
    (&["sm_90"], ""),
    (&["sm_90a"], ""),
    (&["sm_90,sm_90a"], ""),
    (&["sm_90a,sm_90"], ""),
    (&["sm_80,sm_89"], ""),
    (&["sm_100,sm_120a"], ""),
    (&["compute_75"], ""),
    (&["compute_80,compute_89"], ""),
    (&["compute_89,compute_80"], ""),
    (&["compute_90a"], ""),
    (&["compute_90,compute_90a"], ""),
    (&["compute_90a,compute_90"], ""),
    (&["compute_100"], ""),
    (&["sm_100f,compute_100f"], ""),
    (&["sm_90,compute_90a"], ""),
    (&["compute_90,sm_90"], "-Xfatbin -compress-all"),
    (&["sm_80,compute_80,sm_100"], ""),
    (&["sm_80,sm_90a,sm_100f,compute_120"], ""),
    (&["sm_90a", "compute_80"], ""),
    (&["sm_90", "sm_80"], ""),
    (&["sm_90a"], "-rdc=true"),
    (&["sm_80"], "-rdc=true"),
    (&["sm_80,compute_80"], "-rdc=true"),
    (&["sm_80,compute_80", "sm_80"], "-rdc=true"),
];

fn asmcaps(sandbox: &Sandbox, line: &str) -> Value {
    let beside = std::env::current_exe().unwrap().with_file_name("asmcaps");
    let program = if beside.is_file() {
        beside
    } else {
        env!("CARGO_BIN_EXE_asmcaps").into()
    };
    let mut command = Command::new(program);
    command
        .args(line.split(' '))
        .args(["--format", "json"])
        .current_dir(sandbox.path(""));
    let ran = Ran::of(
        command
            .env("CUDA_HOME", toolkit())
            .env("ASMCAPS_CACHE_DIR", sandbox.path("cache")),
    );
    serde_json::from_str(&ran.stdout).unwrap_or_else(|_| panic!("asmcaps {line}: {ran:?}"))
}

fn build(units: &[&str], flags: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    let second = if units.len() > 1 { "-DSECOND" } else { "" };
    nvcc(
        &sandbox,
        "first",
        units[0],
        &format!("-c -DMAIN {second} {flags}"),
    );
    let mut objects = String::from("first.o");
    if let Some(targets) = units.get(1) {
        nvcc(&sandbox, "second", targets, &format!("-c {flags}"));
        objects += " second.o";
    }
    let linked_for = if flags.contains("-rdc") {
        units[0]
    } else {
        "sm_75"
    };
    cuda(
        &sandbox,
        &format!("nvcc {objects} {} -o program", gencode(linked_for)),
    );
    sandbox
}

/// For each unit, the target of the image that ran, or `none`.
fn really_loaded(sandbox: &Sandbox) -> Vec<String> {
    let run = |no_ptx: &str| {
        let mut program = Command::new(sandbox.path("program"));
        let ran = Ran::of(
            program
                .env("CUDA_CACHE_DISABLE", "1")
                .env("CUDA_DISABLE_PTX_JIT", no_ptx),
        )
        .exits(0);
        Vec::from_iter(
            ran.stdout
                .lines()
                .map(|line| line.split_once(' ').unwrap().1.to_owned()),
        )
    };
    let image = |(usual, without_ptx): (String, String)| match &*usual {
        "cudaErrorNoKernelImageForDevice" => "none".into(),
        error if error.starts_with("cuda") => format!("none ({error})"),
        _ if usual == without_ptx => format!("sm_{usual}"),
        _ => format!("compute_{usual}"),
    };
    run("0").into_iter().zip(run("1")).map(image).collect()
}

#[test]
#[ignore = "needs an NVIDIA GPU, and CUDA 13 with nvcc and cuobjdump"]
fn on_gpu_select_and_inspect_name_the_image_that_the_driver_loads() {
    let built = std::thread::scope(|scope| {
        let started = BUILDS.map(|(units, flags)| scope.spawn(move || build(units, flags)));
        started.map(|thread| thread.join().unwrap())
    });
    let gpu = Gpu::open();
    let (device, driver) = (gpu.target(), gpu.driver_release());
    let mut faults = Vec::new();
    for ((units, flags), sandbox) in BUILDS.iter().zip(&built) {
        let told = really_loaded(sandbox);
        let real = Vec::from_iter(told.iter().map(|image| image.split(' ').next().unwrap()));
        let found = asmcaps(
            sandbox,
            &format!("inspect program -t {device} --driver {driver}"),
        );
        let found = &found[0]["devices"][0];
        let images = Vec::from_iter(real.iter().copied().filter(|image| *image != "none"));
        let failing = ["first", "second"]
            .into_iter()
            .zip(&real)
            .filter(|(_, image)| **image == "none");
        let failing = Vec::from_iter(failing.map(|(name, _)| serde_json::json!({ "name": name })));
        let loads = match (images.len(), failing.len()) {
            (_, 0) => "yes",
            (0, _) => "no",
            _ => "partly",
        };
        let selected = Vec::from_iter(units.iter().map(|list| {
            let choice = asmcaps(sandbox, &format!("select {device} --from {list}"));
            let target = choice["target"].as_str().unwrap_or("none");
            target.replace(
                "sm_",
                if choice["ptx"] == true {
                    "compute_"
                } else {
                    "sm_"
                },
            )
        }));
        // `select` knows one list, and not that two units were linked into one.
        let is_one_link = flags.contains("-rdc") && units.len() > 1;
        let agrees = found["loads"] == loads
            && found["images"] == Value::from(images)
            && found["failing"] == Value::from(failing)
            && (is_one_link || selected == real);
        let line = format!(
            "{units:?} {flags}: driver {told:?}, select {selected:?}, inspect {} {}",
            found["loads"], found["images"]
        );
        println!("{line}");
        faults.extend((!agrees).then_some(line));
    }
    assert!(
        faults.is_empty(),
        "{device}, CUDA {driver}:\n{}",
        faults.join("\n")
    );
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn on_gpu_ptx_loads_only_if_the_driver_is_new_enough() {
    let (gpu, sandbox) = (Gpu::open(), Sandbox::new());
    let line = format!(
        "inspect k.ptx -t {} --driver {}",
        gpu.target(),
        gpu.driver_release()
    );
    for version in [
        "7.8", "8.0", "8.5", "8.6", "8.7", "8.8", "9.0", "9.1", "9.2", "9.3", "9.4", "9.5",
    ] {
        let text = format!(
            ".version {version}\n.target sm_75\n.address_size 64\n.visible .entry k() {{ ret; }}\n\0"
        );
        sandbox.write("k.ptx", &text);
        let (loads, ours) = (gpu.can_load(text.as_bytes()), asmcaps(&sandbox, &line));
        println!("PTX {version} on CUDA {}: {loads}", gpu.driver_release());
        assert_eq!(
            ours[0]["devices"][0]["loads"],
            if loads { "yes" } else { "no" },
            "PTX {version}"
        );
    }
}

#[test]
#[ignore = "needs an NVIDIA GPU and ptxas"]
fn on_gpu_occupancy_is_the_drivers() {
    let (gpu, sandbox) = (Gpu::open(), Sandbox::new());
    let mut shapes = Vec::new();
    for live in [1, 30, 37, 60, 76, 100, 125, 165, 240] {
        for (shared, barriers) in [
            (0, 0),
            (100, 1),
            (3000, 3),
            (12_345, 1),
            (49_152, 2),
            (0, 16),
        ] {
            shapes.push(Shape {
                live,
                shared,
                barriers,
                bounds: "",
            });
        }
    }
    sandbox.write("k.ptx", ptx(&shapes));
    cuda(
        &sandbox,
        &format!("ptxas -arch={} k.ptx -o k.cubin", gpu.target()),
    );
    let cubin = std::fs::read(sandbox.path("k.cubin")).unwrap();
    let module = gpu.load(&cubin);
    let (mut faults, mut compared) = (Vec::new(), 0);
    for threads in [
        1u32, 32, 33, 64, 96, 128, 160, 256, 384, 500, 640, 768, 1024,
    ] {
        for dynamic in [0, 1, 5000, 30_000, 48_000, 100_000, 180_000] {
            let found = inspector()
                .launch(Some(threads), dynamic)
                .inspect(sandbox.path("k.cubin"))
                .unwrap();
            for ours in kernels(&found).map(|kernel| kernel.resources().unwrap()) {
                let (registers, shared, blocks) =
                    gpu.occupancy(module, &ours.name, threads, dynamic);
                let waves = ours.occupancy.as_ref().unwrap().waves;
                if (ours.registers, ours.shared_bytes, waves)
                    != (registers, shared, blocks * threads.div_ceil(32))
                {
                    faults.push(format!("{dynamic} more bytes: {registers} registers, {shared} bytes, {blocks} blocks; {ours:?}"));
                }
                compared += 1;
            }
        }
    }
    println!("{} of {compared} launches differ", faults.len());
    assert_eq!(compared, shapes.len() * 13 * 7);
    assert!(
        faults.is_empty(),
        "{}",
        faults[..faults.len().min(20)].join("\n")
    );
}
