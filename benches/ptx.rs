//! The PTX catalogue on every target, cold, against one ptxas process for each cell in series.

use asmcaps::{Cache, Catalogue, Config, Flags, Lang, Matrix, Prober};
use criterion::{Criterion, SamplingMode, Throughput, criterion_group, criterion_main};
use std::path::Path;
use std::time::{Duration, Instant};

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

    let mut group = criterion.benchmark_group("ptx");
    group
        .sampling_mode(SamplingMode::Flat)
        .sample_size(10)
        .measurement_time(Duration::from_secs(40));
    // The mean seconds for a cell, or NaN if a filter left the benchmark out.
    let mut measure = |name, cells: usize, work: &dyn Fn()| {
        let (mut total, mut runs) = (Duration::ZERO, 0);
        group
            .throughput(Throughput::Elements(cells as u64))
            .bench_function(name, |bencher| {
                bencher.iter(|| {
                    let start = Instant::now();
                    work();
                    total += start.elapsed();
                    runs += 1;
                })
            });
        total.as_secs_f64() / (runs * cells) as f64
    };
    let batched = measure("catalogue_cold", cells, &|| {
        drop(cold().probe(&catalogue, &configs).unwrap())
    });
    let in_series = measure("one_process_a_cell", sample.len(), &|| {
        run_in_series(ptxas.path(), &sample)
    });
    group.finish();
    let speedup = in_series / batched;
    if speedup.is_finite() {
        println!(
            "ptx: {cells} cells, {speedup:.1} times as fast as one process a cell (sampled on {})",
            sample.len()
        );
    }
}

criterion_group!(benches, ptx);
criterion_main!(benches);
