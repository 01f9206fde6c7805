//! `kernels.rs` and `Build::archs`, and the example that chooses on the host.

use crate::common::{Ran, Sandbox, cuda13, repo, without_ambient_settings};
use asmcaps::query::{ArchForm, ArchQuery};
use asmcaps::{Build, Flags, Kernel, Targets};
use std::process::Command;

const AMD: &str = "gfx90a:xnack+ gfx90a:xnack- gfx942 gfx1030 gfx11-generic";
const NVIDIA: &str = "8.0 8.9+PTX 9.0a";

fn build_script() {
    let wgmma = ArchQuery::new("ptx.wgmma.m64n8k16.f16").form(ArchForm::Torch);
    let built = Build::new()
        .archs("wgmma", wgmma)
        .archs("tcgen", ArchQuery::new("ptx.tcgen05.mma.f16"))
        .kernel(Kernel::new("any.s.j2"))
        .kernel(Kernel::new("any.ptx.j2"))
        .kernel(
            Kernel::new("any.s.j2")
                .named("some")
                .requires("dpp.row_bcast")
                .optional(),
        )
        .run()
        .unwrap();
    println!("wgmma on {}.", built.archs["wgmma"].text);
}

/// The test runs itself as the build script, which spares building the library again.
#[test]
#[ignore = "needs CUDA 13.5"]
fn a_build_script_finds_archs_and_its_crate_selects_as_the_library_does() {
    if std::env::var_os("AS_BUILD_SCRIPT").is_some() {
        return build_script();
    }
    let (sandbox, targets) = (Sandbox::new(), Targets::builtin());
    sandbox.write("any.s.j2", "s_endpgm\n");
    sandbox.write(
        "any.ptx.j2",
        std::fs::read(repo("examples/kernels/wave_sum.ptx.j2")).unwrap(),
    );
    std::fs::create_dir(sandbox.path("out")).unwrap();
    let mut script = without_ambient_settings(Command::new(std::env::current_exe().unwrap()));
    script
        .args(["a_build_script_finds_archs", "--ignored", "--nocapture"])
        .current_dir(sandbox.path(""))
        .envs([
            ("AS_BUILD_SCRIPT", "1"),
            ("GPU_TARGETS", AMD),
            ("TORCH_CUDA_ARCH_LIST", NVIDIA),
        ])
        .env("CUDA_HOME", cuda13())
        .env("OUT_DIR", sandbox.path("out"));
    let ran = Ran::of(&mut script).exits(0).says("wgmma on 9.0a.");
    let ran = ran
        .says("rustc-cfg=wgmma")
        .says("rustc-check-cfg=cfg(tcgen)");
    assert!(!ran.stdout.contains("rustc-cfg=tcgen"));

    let main = r#"include!("out/kernels.rs"); fn main() {
        assert!(Kernel::select("typo", "gfx942").is_none());
        for name in ["any", "some"] { for device in std::env::args().skip(1) {
            println!("{:?}", Kernel::select(name, &device).map(|kernel| (kernel.target, kernel.object.is_none())));
        } }
    }"#;
    sandbox.write("main.rs", main);
    let mut rustc = Command::new("rustc");
    rustc.args(["-Dwarnings", "--edition=2024", "main.rs"]);
    Ran::of(rustc.current_dir(sandbox.path(""))).exits(0);
    let devices = targets
        .devices("all sm_130 gfx90a:sramecc+:xnack+ gfx90a:sramecc+:xnack-")
        .unwrap();
    let mut expected = String::new();
    for list in [
        &*format!("{AMD} {NVIDIA}"),
        "gfx90a:xnack+ gfx90a:xnack- gfx942",
    ] {
        let configs = targets.select(list, &Flags::default()).unwrap();
        for device in &devices {
            let choice = device.select(&configs).ok().flatten();
            expected += &format!(
                "{:?}\n",
                choice.map(|choice| (choice.config.name(), choice.is_ptx))
            );
        }
    }
    let names = devices.iter().map(ToString::to_string);
    let ran = Ran::of(Command::new(sandbox.path("main")).args(names)).exits(0);
    assert_eq!(ran.says("(\"sm_89\", true)").stdout, expected);
}

#[test]
#[ignore = "needs CMake, clang 22 with lld and its tools, and the HIP runtime"]
fn the_hip_example_names_no_chip_and_follows_its_list() {
    for source in ["dot.hip", "main.cpp"] {
        let text = std::fs::read_to_string(repo("examples/hip-header").join(source)).unwrap();
        assert!(!text.contains("gfx"), "{source}");
    }
    let sandbox = Sandbox::new();
    let run = |program: &str, arguments: &[&str]| {
        let mut command = without_ambient_settings(Command::new(program));
        Ran::of(command.current_dir(sandbox.path("")).args(arguments))
    };
    let example = repo("examples/hip-header").display().to_string();
    let executable = concat!("-DASMCAPS_EXECUTABLE=", env!("CARGO_BIN_EXE_asmcaps"));
    let build = |setting: &str| {
        let compiler = "-DCMAKE_CXX_COMPILER=clang++-22";
        run(
            "cmake",
            &["-S", &example, "-B.", compiler, executable, setting],
        )
        .exits(0);
        run("cmake", &["--build", "."])
            .exits(0)
            .stdout
            .contains("Building")
    };
    let dot = |device| run(sandbox.path("dot").to_str().unwrap(), &[device]);

    let flags = "-DCMAKE_CXX_FLAGS=-Wall -Werror -save-temps";
    assert!(build(flags) && !build(flags));
    for (target, instruction) in [
        ("gfx900", None),
        ("gfx942", Some("v_dot4c_i32_i8")),
        ("gfx1030", Some("v_dot4c_i32_i8")),
        ("gfx1100", Some("neg_lo:[1,1,0]")),
        ("gfx12-generic", Some("neg_lo:[1,1,0]")),
    ] {
        let assembly = sandbox.read(&format!("dot-hip-amdgcn-amd-amdhsa-{target}.s"));
        let line = assembly.lines().find(|line| line.contains("v_dot4"));
        let is_right = line.map(|line| line.contains(instruction.unwrap()));
        assert_eq!(is_right, instruction.map(|_| true), "{target}: {line:?}");
    }
    dot("gfx1201")
        .exits(0)
        .says("code for gfx12-generic, 32 lanes, dot instructions");
    dot("gfx900:xnack-")
        .exits(0)
        .says("64 lanes, multiplies and adds");
    dot("gfx90a:sramecc+:xnack-").exits(1);
    assert!(build("-DGPU_TARGETS=gfx90a:xnack-"));
    dot("gfx90a:sramecc+:xnack-")
        .exits(0)
        .says("code for gfx90a:xnack-, 64 lanes");
    dot("gfx1201").exits(1);
}
