//! The kernels in `corpus`, as clang compiles them.

use super::chip::Chip;
use super::program::Program;
use super::{llc, run};
use crate::common::repo;
use std::collections::HashMap;

/// The files that one run of clang takes together.
pub const THEMES: [&str; 7] = [
    "memory",
    "shared",
    "control",
    "lanes",
    "arithmetic",
    "pressure",
    "matrix",
];

/// The file that is compiled alone, with [`STEERING`].
pub const STEERED: [&str; 1] = ["steered"];
const STEERING: &str = "-mllvm -amdgpu-s-branch-bits=5 -mllvm -amdgpu-mfma-vgpr-form=0";

/// The assembly as clang writes it, and whatever `more` options make it print.
pub fn clang(chip: Chip, level: u32, themes: &[&str], more: &str) -> (String, String) {
    let include = |theme| {
        format!(
            "#include {:?}\n",
            repo(&format!("tests/verify/compiled/corpus/{theme}.hip"))
        )
    };
    let options = format!(
        "-x hip - -S -o - -O{level} --offload-device-only -nogpuinc -nogpulib {} {} {more}",
        chip.clang_options(),
        if themes == STEERED { STEERING } else { "" }
    );
    run(
        "clang-22",
        &options,
        &themes.iter().map(include).collect::<String>(),
    )
}

/// The assembly as clang writes it, and the same with its machine IR.
pub fn compile(chip: Chip, level: u32, themes: &[&str]) -> (String, Program) {
    let (assembly, dump) = clang(chip, level, themes, "-mllvm -print-after=branch-relaxation");
    let bodies = dump
        .split("# Machine code for function ")
        .skip(1)
        .map(|function| {
            let body = function.split("# End machine code").next().unwrap();
            (
                function.split(':').next().unwrap(),
                &body[body.find("\nbb.").unwrap()..],
            )
        });
    let bodies: HashMap<_, _> = bodies.collect();
    let mut program = Program::new(chip, &assembly, |name| {
        bodies[name].lines().filter_map(llc::from_dump).collect()
    });
    let signs = [
        "volatile",
        "acquire",
        "release",
        "seq_cst",
        "S_BARRIER",
        "WAVE_BARRIER",
    ];
    for function in &mut program.functions {
        function.orders_memory = signs
            .iter()
            .any(|sign| bodies[function.name.as_str()].contains(sign));
    }
    (assembly, program)
}
