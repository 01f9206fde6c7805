//! The example kernels become loadable code objects that use the best instructions of each chip.

use super::EXAMPLES;
use crate::common::{Sandbox, repo};
use crate::operations::{CHIPS, Chip, output, probe_operations, quoted};
use regex::Regex;

/// Patterns that the disassembly must hold.
fn best(kernel: &str, chip: Chip) -> Vec<&'static str> {
    let across_rows = match (chip.name, chip.wave) {
        (name, _) if name.starts_with("gfx9") => vec!["v_readlane_b32"],
        (_, 32) => vec!["v_permlanex16_b32"],
        ("gfx1030", _) => vec!["v_permlanex16_b32", "v_readlane_b32"],
        _ => vec!["v_permlanex16_b32", "v_permlane64_b32"],
    };
    let multiply = match (kernel, chip.name) {
        ("softmax", _) => "v_exp_f32",
        ("wave_sum" | "rmsnorm", _) => "v_add_f32_dpp",
        ("dot_i8", "gfx900") => "v_mul_i32_i24_sdwa",
        ("dot_i8", "gfx1100" | "gfx1151" | "gfx1201" | "gfx1250") => {
            r"v_dot4_i32_iu8 .* neg_lo:\[1,1,0\]"
        }
        ("dot_i8", _) => "v_dot4_i32_i8",
        (_, "gfx900") => "v_fma_f32",
        (_, "gfx906" | "gfx1030") => "v_dot2_f32_f16",
        (_, "gfx908") => "v_mfma_f32_16x16x16f16 a",
        (_, "gfx90a") => "v_mfma_f32_16x16x16f16 v",
        (_, "gfx942") => "v_mfma_f32_16x16x16_f16 v",
        (_, "gfx950") => "v_mfma_f32_16x16x32_f16",
        (_, "gfx1250") => "v_wmma_f32_16x16x32_f16",
        _ => "v_wmma_f32_16x16x16_f16",
    };
    match kernel {
        "gemm_f16" | "gemm_tiled" => vec![multiply],
        _ => [vec![multiply], across_rows].concat(),
    }
}

/// The highest number that the pattern's group matches.
fn highest(pattern: &str, text: &str) -> u32 {
    let pattern = Regex::new(pattern).unwrap();
    let numbers = pattern
        .captures_iter(text)
        .map(|found| found[1].parse().unwrap());
    numbers
        .max()
        .unwrap_or_else(|| panic!("no {pattern} in\n{text}"))
}

fn build_all(toolchain: &str, chips: &[&'static str]) {
    let sandbox = Sandbox::sharing();
    let object = sandbox.path("kernel.hsaco").display().to_string();
    probe_operations(toolchain, chips);
    for chip in Chip::each(chips) {
        for kernel in EXAMPLES {
            let template = quoted(&format!("examples/kernels/{kernel}.s.j2"));
            let options = format!("--toolchain {toolchain} {}", chip.options());
            sandbox
                .run(&format!(
                    "gen {template} {options} --object -o kernel.hsaco"
                ))
                .exits(0);
            sandbox
                .run("verify kernel.hsaco --toolchain clang-22")
                .exits(0);

            let wave = format!("--mattr=+wavefrontsize{}", chip.wave);
            let code = output("llvm-objdump-22", &["-d".into(), wave, object.clone()], "");
            for pattern in best(kernel, chip) {
                let found = Regex::new(pattern).unwrap().is_match(&code);
                assert!(found, "{kernel} for {chip:?} lacks {pattern}:\n{code}");
            }

            let arguments = ["--file-header", "--dyn-syms", "--notes", &object].map(String::from);
            let elf = output("llvm-readelf-22", &arguments, "");
            for part in ["DYN", chip.name, &format!(" {kernel}.kd\n")] {
                assert!(
                    elf.contains(part),
                    "{kernel} for {chip:?} lacks {part}:\n{elf}"
                );
            }
            assert_eq!(highest(r"\.wavefront_size: +([0-9]+)", &elf), chip.wave);
            let (used, declared) = (
                highest(r"[ (-]v(?:\[[0-9]+:)?([0-9]+)", &code),
                highest(r"\.vgpr_count: +([0-9]+)", &elf),
            );
            assert!(
                used < declared,
                "{kernel} for {chip:?} uses v{used} of {declared}"
            );
        }
    }
}

#[test]
#[ignore = "needs clang-22, lld-22 and llvm-22"]
fn kernels_build_with_llvm_22() {
    build_all("clang-22", &CHIPS);
}

#[test]
#[ignore = "needs clang-19, lld-19 and llvm-22"]
fn kernels_build_with_llvm_19() {
    let known = CHIPS
        .into_iter()
        .filter(|chip| !["gfx950", "gfx1250"].contains(chip));
    build_all("clang-19", &known.collect::<Vec<_>>());
}

#[test]
#[ignore = "needs llvm-22, lld-22 and a rustc with the AMDGPU back end"]
fn kernels_build_with_llvm_mc_and_rustc() {
    for toolchain in ["llvm-mc-22", "rustc"] {
        build_all(toolchain, &["gfx942", "gfx1201"]);
    }
}

/// The lines of a file that are no comment and match the pattern.
fn matching(path: &std::path::Path, pattern: &str) -> Vec<String> {
    let (text, pattern) = (
        std::fs::read_to_string(path).unwrap(),
        Regex::new(pattern).unwrap(),
    );
    let lines = text
        .lines()
        .filter(|it| !it.starts_with('#') && pattern.is_match(it));
    lines
        .map(|line| format!("{}: {line}", path.display()))
        .collect()
}

#[test]
fn the_examples_have_no_plumbing_and_nothing_names_a_chip() {
    let chip = r"gfx[0-9]|target\.name";
    let plumbing = format!(
        r"{chip}|generation|amdhsa|s_wait|s_nop|op\.wait|[^.a-z0-9_][vsa](\[[0-9]+:|[0-9]+[^a-z])"
    );
    let kernels = EXAMPLES.map(|kernel| format!("{kernel}.s.j2"));
    for name in kernels.iter().map(String::as_str).chain(["fallback.j2"]) {
        assert_eq!(
            matching(&repo("examples/kernels").join(name), &plumbing),
            [""; 0]
        );
    }
    for file in repo("probes/amdgcn/op").read_dir().unwrap() {
        assert_eq!(matching(&file.unwrap().path(), chip), [""; 0]);
    }
    let softmax = std::fs::read_to_string(repo("examples/kernels/softmax.s.j2")).unwrap();
    assert!(softmax.lines().count() <= 50);
}
