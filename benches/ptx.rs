//! The PTX catalogue on every target, cold, against one ptxas process for each cell in series.

mod common;

use asmcaps::{Cache, Catalogue, Config, Flags, Lang, Matrix, Prober};
use common::{print_ratio, seconds};
use criterion::{Criterion, criterion_group, criterion_main};
use std::path::Path;

/// The baseline runs one cell in this many. It is prime, so each target gives different probes.
const SAMPLE_STEP: usize = 37;

/// A target and a whole module for every cell but the operations, whose variants would each need one.
fn modules<'a>(matrix: &'a Matrix, catalogue: &Catalogue) -> Vec<(&'a str, String)> {
    let version = &matrix.toolchains.values().next().unwrap().details["newest_ptx"];
    let probes = catalogue.probes();
    let mut modules = Vec::new();
    for row in &matrix.configs {
        for probe in probes.iter().filter(|probe| !probe.is_operation()) {
            let source = &matrix.probes[probe.id()].snippets[0].source;
            let kernel = if source.contains(".entry") {
                source.to_string()
            } else {
                format!(".entry probe() {{\n{source}\n}}")
            };
            modules.push((
                &*row.target,
                format!(
                    ".version {version}\n.target {}\n.address_size 64\n{kernel}\n",
                    row.target
                ),
            ));
        }
    }
    modules
}

fn run_in_series(ptxas: &Path, files: &[(&str, tempfile::NamedTempFile)]) {
    for (target, file) in files {
        let mut command = std::process::Command::new(ptxas);
        command
            .args(["-arch", target, "-o", "/dev/null"])
            .arg(file.path());
        let status = command
            .stderr(std::process::Stdio::null())
            .status()
            .unwrap();
        assert!(matches!(status.code(), Some(0 | 255)), "{status}");
    }
}

fn ptx(criterion: &mut Criterion) {
    let toolkit = Path::new(env!("CARGO_MANIFEST_DIR")).join(".tools/cuda13/nvidia/cu13");
    let cold = || Prober::new().toolchain(&toolkit).cache(Cache::off());
    let catalogue = Catalogue::builtin().only(["ptx.*"]).unwrap();
    let configs: Vec<Config> = cold()
        .configs("sm_*", &Flags::default())
        .expect("scripts/test installs CUDA");
    let matrix = cold().probe(&catalogue, &configs).unwrap();
    matrix.ensure_no_errors().unwrap();
    let ptxas = cold().tool(Lang::Ptx, configs[0].target().family).unwrap();

    let cells = matrix.configs.len() * matrix.probes.len();
    let sample = modules(&matrix, &catalogue)
        .into_iter()
        .step_by(SAMPLE_STEP)
        .map(|(target, module)| {
            let file = tempfile::NamedTempFile::new().unwrap();
            std::fs::write(&file, module).unwrap();
            (target, file)
        });
    let sample: Vec<_> = sample.collect();

    let ours = seconds(criterion, "ptx", "the catalogue, cold", || {
        cold().probe(&catalogue, &configs).unwrap()
    });
    let sampled = seconds(criterion, "ptx", "one ptxas a cell, sampled", || {
        run_in_series(ptxas.path(), &sample)
    });
    let what = format!("one ptxas a cell to the catalogue, {cells} cells");
    print_ratio(&what, sampled * cells as f64 / sample.len() as f64, ours);
}

criterion_group!(benches, ptx);
criterion_main!(benches);
