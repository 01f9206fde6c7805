//! Kernels' resources: `check` records them, and `diff` compares and guards them.

use crate::common::{Sandbox, cuda12, cuda13};
use asmcaps::matrix::Resources;
use asmcaps::{Diff, FailOn, Format, Matrix, RenderOptions};
use serde_json::{Value, json};

const MIX: &str = include_str!("../../examples/resources/mix.cl");

fn opencl(waves: u32) -> String {
    format!("#define WAVES {waves}\n{MIX}")
}

/// The same kernel, with no bound on its registers.
fn cuda() -> String {
    let rest = MIX.split_once("mix(global ").unwrap().1;
    let rest = rest.replace("__builtin_amdgcn_workitem_id_x()", "threadIdx.x");
    format!("extern \"C\" __global__ void mix({rest}")
}

fn assembly(name: &str, registers: u32) -> String {
    format!(
        ".text\n.p2align 8\n{name}: s_endpgm\n.rodata\n.p2align 6\n.amdhsa_kernel {name}\n\
        .amdhsa_next_free_vgpr {registers}\n.amdhsa_next_free_sgpr 8\n.end_amdhsa_kernel\n"
    )
}

fn kernels(sandbox: &Sandbox, file: &str, rest: &str) -> Vec<Resources> {
    let matrix = sandbox
        .run(&format!("check {file} --format json {rest}"))
        .exits(0)
        .matrix();
    matrix.configs[0].results[file].kernels.clone().unwrap()
}

fn kernel(name: &str, spills: u32, waves: u32) -> Value {
    json!({
        "name": name, "registers": 64, "spills": spills, "scratch_bytes": 0, "shared_bytes": 0, "wave_size": 64,
        "occupancy": { "waves": waves, "max_waves": 8, "threads": 256, "limited_by": ["registers"] },
    })
}

pub fn checked(cell: &Value) -> Matrix {
    let matrix = json!({
        "format": 2,
        "probes": { "k.hip": { "lang": "hip", "hash": "1" } },
        "configs": [{ "name": "gfx942", "target": "gfx942", "status": "ok", "results": { "k.hip": cell } }],
    });
    Matrix::from_json(&matrix.to_string()).unwrap()
}

pub fn with(kernels: &[(&str, u32, u32)]) -> Value {
    let kernels = kernels
        .iter()
        .map(|&(name, spills, waves)| kernel(name, spills, waves));
    json!({ "status": "supported", "kernels": Vec::from_iter(kernels) })
}

#[test]
fn each_change_in_a_kernel_has_its_exit_status() {
    let base = || with(&[("a", 1, 4)]);
    let (unrecorded, rejected) = (
        json!({ "status": "supported" }),
        json!({ "status": "unsupported" }),
    );
    let mut by_hand = base();
    by_hand["kernels"][0]["spills"] = Value::Null;
    // Before, after, and the status when failing on a change, a loss, spills and occupancy.
    for (before, after, expected) in [
        (base(), base(), [0, 0, 0, 0]),
        (base(), with(&[("a", 4, 4)]), [1, 0, 1, 0]),
        (base(), with(&[("a", 0, 3)]), [1, 0, 0, 1]),
        (base(), with(&[("a", 0, 5)]), [1, 0, 0, 0]),
        (base(), with(&[("a", 1, 4), ("b", 0, 1)]), [1, 0, 0, 0]),
        (base(), with(&[("a", 1, 4), ("b", 1, 1)]), [1, 0, 1, 0]),
        (base(), with(&[("b", 0, 4)]), [1, 0, 2, 2]),
        (
            with(&[("a", 1, 4), ("b", 0, 4)]),
            with(&[("b", 1, 4)]),
            [1, 0, 1, 2],
        ),
        (
            with(&[("_ZL1kv", 1, 4)]),
            with(&[("_Z1kv", 1, 4)]),
            [0, 0, 0, 0],
        ),
        (base(), by_hand, [0, 0, 2, 0]),
        (unrecorded.clone(), base(), [0, 0, 2, 2]),
        (base(), unrecorded.clone(), [0, 0, 2, 2]),
        (unrecorded.clone(), unrecorded, [0, 0, 2, 2]),
        (with(&[]), with(&[]), [0, 0, 2, 2]),
        (base(), rejected.clone(), [1, 1, 1, 1]),
        (rejected.clone(), rejected, [0, 0, 2, 2]),
        (base(), json!({ "status": "error" }), [2, 2, 2, 2]),
    ] {
        let sides = [&before, &after].map(checked);
        let diff = Diff::new(&sides[0], &sides[1]);
        let status = |fail_on| diff.passes(&fail_on).map_or(2, |passes| u8::from(!passes));
        let guards = [
            FailOn::Change,
            FailOn::Loss,
            FailOn::Spills,
            FailOn::Occupancy,
        ];
        assert_eq!(guards.map(status), expected, "{before} -> {after}");
    }
}

#[test]
fn every_format_shows_the_change() {
    let sides = [1, 4].map(|spills| checked(&with(&[("_Z4gemmPf", spills, 4), ("other", 0, 8)])));
    let render = |format| Diff::new(&sides[0], &sides[1]).render(format, &RenderOptions::default());
    for format in [Format::Table, Format::Markdown, Format::Csv, Format::Html] {
        let text = render(format).replace('\\', "").replace("&gt;", ">");
        assert!(text.contains("gemm(float*): VGPR spills 1 -> 4"), "{text}");
    }
    let changes = &serde_json::from_str::<Value>(&render(Format::Json)).unwrap()["changes"];
    let side = |spills| kernel("_Z4gemmPf", spills, 4);
    let expected = json!([{
        "kind": "spills", "probe": "k.hip", "config": "gfx942",
        "kernel": "_Z4gemmPf", "before": side(1), "after": side(4),
    }]);
    assert_eq!(*changes, expected);
}

#[test]
fn assembly_is_guarded_from_saved_results_and_between_versions() {
    let sandbox = Sandbox::new();
    let run = |arguments: &str| sandbox.run(&format!("{arguments} --toolchain rustc"));
    sandbox.write("a.s", assembly("a", 24));
    sandbox.write("b.s", assembly("b", 100));
    sandbox.write("fragment.s", "s_nop 0");
    // They could share a run, and the second time they come from the cache.
    for _ in 0..2 {
        run("check a.s b.s fragment.s -t gfx900 -o saved.json").exits(0);
        let saved = Matrix::from_json(&sandbox.read("saved.json")).unwrap();
        let cells = saved.configs[0].results.values();
        let registers = cells.map(|cell| {
            cell.kernels
                .as_ref()
                .unwrap()
                .iter()
                .map(|it| it.registers)
                .collect()
        });
        assert_eq!(
            Vec::<Vec<_>>::from_iter(registers),
            [vec![24], vec![100], vec![]]
        );
    }
    run("check b.s -t gfx900 --resources").exits(0).says("2/10");
    run("diff saved.json --fail-on occupancy").exits(0);
    run("diff saved.json --fail-on spills")
        .exits(2)
        .says("no such figure");

    sandbox.write("old.s", sandbox.read("a.s"));
    sandbox.write("a.s", assembly("a", 128));
    for sides in ["saved.json", "saved.json a.s", "old.s a.s -t gfx900"] {
        run(&format!("diff {sides} --fail-on occupancy"))
            .exits(1)
            .says("a: waves 10 -> 2");
    }
    run("diff saved.json b.s").exits(0);
    sandbox.write("broken.s", "bogus");
    run("diff a.s broken.s -t gfx900 --fail-on occupancy")
        .exits(1)
        .says("Lost");
    run("diff saved.json b.s old.s --fail-on occupancy")
        .exits(2)
        .says("old.s");
    sandbox.write("k.ptx", "ret;");
    for (sides, reason) in [
        ("saved.json a.s k.ptx", "k.ptx"),
        ("saved.json absent.s", "absent.s"),
        ("a.s saved.json", "the other side has to be one"),
        ("a.s b.s", "no target"),
        ("saved.json a.s --isa", "do not go with source files"),
    ] {
        run(&format!("diff {sides}")).exits(2).says(reason);
    }
}

#[test]
#[ignore = "needs clang 19 and 22"]
fn an_upgrade_of_llvm_that_adds_spills_or_costs_occupancy_is_caught() {
    let sandbox = Sandbox::new();
    sandbox.write("tight.cl", opencl(7));
    sandbox.write("loose.cl", opencl(4));
    let diff = |rest: &str| sandbox.run(&format!("diff {rest} -t gfx942"));
    diff("clang-19 clang-22 tight.cl --fail-on spills")
        .exits(1)
        .says("mix: VGPR spills 0 -> 6");
    diff("clang-22 clang-19 tight.cl --fail-on spills").exits(0);
    diff("clang-19 clang-22 tight.cl --fail-on loss,occupancy").exits(0);
    diff("clang-19 clang-22 loose.cl --fail-on spills").exits(0);
    diff("clang-19 clang-22 loose.cl --fail-on spills,occupancy")
        .exits(1)
        .says("waves 7 -> 6");

    let save = "check tight.cl -t gfx942 --toolchain clang-19 -o saved.json";
    sandbox.run(save).exits(0);
    diff("saved.json clang-22 --fail-on spills").exits(1);
    let mut released: Value = serde_json::from_str(&sandbox.read("saved.json")).unwrap();
    released["format"] = json!(1);
    released["configs"][0]["results"]["tight.cl"] = json!({ "status": "supported" });
    sandbox.write("saved.json", released.to_string());
    diff("saved.json clang-22")
        .exits(0)
        .says("kernels were not compared");
    diff("saved.json clang-22 --fail-on spills")
        .exits(2)
        .says("none were recorded before");
}

#[test]
#[ignore = "needs clang-22 and llc-22"]
fn amd_figures_are_the_compilers_own() {
    let sandbox = Sandbox::new();
    // Kept for its own sake, this function would not be fitted to its one caller.
    let callee = "__attribute__((device, noinline)) int f(int *d, int i) { if (i == 0) asm volatile(\"\" ::: \"v40\"); return d[i]; }";
    let caller = "__attribute__((global)) void k(int *d) { *d = f(d, 1); }";
    sandbox.write("k.hip", format!("{callee}\n{caller}"));
    sandbox.write("k.cl", opencl(7));
    let clang = |arguments: &str| {
        let arguments = format!("-O2 -nogpulib -S {arguments}");
        duct::cmd("clang-22", arguments.split(' '))
            .dir(sandbox.path(""))
            .read()
            .unwrap()
    };
    let opencl = "--target=amdgcn-amd-amdhsa -mcpu=gfx942 k.cl";
    clang(&format!("{opencl} -emit-llvm -o k.ll"));
    let listing = clang(&format!("{opencl} -o -"));
    sandbox.write("k.s", &listing);
    let hip = clang("--cuda-device-only -nogpuinc --offload-arch=gfx942 k.hip -o -");
    for (file, tool, listing) in [
        ("k.hip", "clang-22", &hip),
        ("k.cl", "clang-22", &listing),
        ("k.ll", "llc-22", &listing),
        ("k.s", "clang-22", &listing),
    ] {
        let kernel = &kernels(&sandbox, file, &format!("-t gfx942 --toolchain {tool}"))[0];
        let words = Vec::from_iter(listing.split_whitespace()).join(" ");
        for figure in [
            format!(".vgpr_count: {} ", kernel.registers),
            format!(".sgpr_count: {} ", kernel.sgprs.unwrap()),
            format!(".vgpr_spill_count: {} ", kernel.spills.unwrap()),
            format!("; Occupancy: {} ", kernel.occupancy.as_ref().unwrap().waves),
        ] {
            assert!(words.contains(&figure), "{file} has no {figure}");
        }
    }
}

#[test]
#[ignore = "needs clang-22, llc-22, g++, and CUDA 12.9 and 13.5"]
fn nvidia_figures_are_those_of_ptxas() {
    let sandbox = Sandbox::new();
    let (old, new) = (cuda12(), cuda13());
    let hidden = "\nnamespace { __global__ void unnamed() {} }";
    sandbox.write("k.cu", cuda() + hidden);
    let nvcc = format!("-t sm_80 --toolchain {new}");
    let tight = format!("{nvcc} -- -maxrregcount=24");
    let by_nvcc = kernels(&sandbox, "k.cu", &tight);
    assert_eq!(by_nvcc[0].name, "_ZN12_GLOBAL__N_17unnamedEv");
    let own = "-arch=sm_80 -cubin --resource-usage -maxrregcount=24 k.cu";
    let log = duct::cmd(format!("{new}/bin/nvcc"), own.split(' ')).dir(sandbox.path(""));
    let log = log.stderr_to_stdout().read().unwrap();
    let (stores, loads) = (
        by_nvcc[1].spill_store_bytes.unwrap(),
        by_nvcc[1].spill_load_bytes.unwrap(),
    );
    let figures = format!(" {stores} bytes spill stores, {loads} bytes spill loads");
    assert!(stores > 0 && log.contains(&figures), "{figures}: {log}");

    sandbox
        .run(&format!(
            "check k.cu {nvcc} -o saved.json --save-output k.ptx"
        ))
        .exits(0);
    let guard = format!("diff saved.json --fail-on spills {tight}");
    sandbox.run(&guard).exits(1).says("spill store bytes 0 ->");
    let [from_ptx, from_source] = ["k.ptx", "k.cu"].map(|file| kernels(&sandbox, file, &nvcc));
    assert_eq!(from_ptx[1], from_source[1]);

    sandbox.write("k.ll", "define ptx_kernel void @k() { ret void }");
    for (file, tool) in [("k.cu", "clang-22"), ("k.ll", "llc-22")] {
        let rest = format!("-t sm_80 --toolchain {tool} --toolchain {old}");
        assert_eq!(kernels(&sandbox, file, &rest)[0].spill_store_bytes, Some(0));
    }
    // A body has no kernel but ours.
    sandbox.write("body.ptx", "ret;");
    assert_eq!(kernels(&sandbox, "body.ptx", &nvcc), []);
}
