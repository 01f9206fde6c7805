//! What the placed wait states cost. `--nocapture` shows the figures.

use super::idle_states;
use crate::common::{repo, sharing_prober};
use asmcaps::{Catalogue, Oracle, Template};

const WITH_MATRIX_CORES: &str =
    "gfx908 gfx90a gfx942 gfx950 gfx1100 gfx1100:wave=64 gfx1151 gfx1201 gfx1201:wave=64 gfx1250";

fn source(template: &str, chip: &str) -> String {
    let oracle = Oracle::live(sharing_prober("rustc"), Catalogue::builtin());
    let config = oracle.prober().target_database().config(chip).unwrap();
    let template = Template::from_file(repo(template), None).unwrap();
    oracle.generate(&template, &config).unwrap().source
}

/// The lines of a kernel's first loop, from its label to the branch back.
fn inner_loop<'a>(assembly: &'a str, kernel: &str) -> Vec<&'a str> {
    let lines = assembly
        .lines()
        .map(|it| it.split(';').next().unwrap().trim());
    let lines = Vec::from_iter(lines.skip_while(|line| *line != format!("{kernel}:")));
    let back = lines.iter().enumerate().find_map(|(at, line)| {
        let label = line.split_once("branch")?.1.split_once(' ')?.1;
        Some(
            lines[..at]
                .iter()
                .position(|it| it.strip_suffix(':') == Some(label))?..at,
        )
    });
    let lines = lines[back.unwrap()].to_vec();
    assert!(lines.iter().any(|line| line.starts_with("global_load")));
    lines
}

#[test]
fn a_4x4_tile_has_no_padding_between_its_multiplies() {
    for chip in WITH_MATRIX_CORES.split(' ') {
        let source = source("tests/fixtures/placing/tile.s.j2", chip);
        let lines = inner_loop(&source, "tile");
        let multiplies = lines
            .iter()
            .filter(|it| it.starts_with("v_mfma") || it.starts_with("v_wmma"));
        assert_eq!(
            (multiplies.count(), idle_states(lines.clone())),
            (16, 0),
            "{chip}: {lines:#?}"
        );
    }
}

#[test]
#[ignore = "needs clang-22"]
fn the_examples_loops_idle_no_more_than_clangs() {
    for chip in WITH_MATRIX_CORES
        .split(' ')
        .chain(["gfx900", "gfx906", "gfx1030"])
    {
        let name = chip.trim_end_matches(":wave=64");
        let wave = match name.starts_with("gfx9") || name != chip {
            true => "-DWAVE=64 -mwavefrontsize64",
            false => "-DWAVE=32",
        };
        let options = format!(
            "-x hip --cuda-device-only -nogpulib -nogpuinc -O2 -S -o - --offload-arch={name} {wave} -"
        );
        let clang = duct::cmd("clang-22", options.split(' '));
        let compiled = clang
            .stdin_path(repo("tests/fixtures/placing/examples.hip"))
            .read()
            .unwrap();
        for kernel in ["gemm_f16", "wave_sum", "dot_i8"] {
            let generated = source(&format!("examples/kernels/{kernel}.s.j2"), chip);
            let [ours, theirs] =
                [&generated, &compiled].map(|it| idle_states(inner_loop(it, kernel)));
            println!("{chip} {kernel}: {ours} idle states, and clang {theirs}");
            assert!(ours <= theirs, "{kernel} on {chip}:\n{generated}");
        }
    }
}
