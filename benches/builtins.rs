//! The HIP and OpenCL catalogue on the current AMD targets, cold, against one clang process for
//! each cell in series.

mod common;

use asmcaps::{Cache, Catalogue, Flags, Lang, Matrix, Prober, Row, Sweep};
use common::{print_ratio, seconds};
use criterion::{Criterion, criterion_group, criterion_main};

const CLANG: &str = "clang-22";
/// The baseline runs one cell in this many. It is prime, so each config gives different probes.
const SAMPLE_STEP: usize = 53;

/// What a script would run for one cell: no controls, no expectations, and no arguments under test.
fn command(row: &Row, lang: Lang, source: &str) -> duct::Expression {
    let target = &row.target;
    let language = match lang {
        Lang::Hip => format!(
            "-x hip --cuda-device-only -nogpuinc --offload-arch={target} -D__global__=__attribute__((global))"
        ),
        _ => format!("-x cl --target=amdgcn-amd-amdhsa -mcpu={target}"),
    };
    let wave = if row.flags["wave"] == "64" {
        "-m"
    } else {
        "-mno-"
    };
    let args =
        format!("{language} {wave}wavefrontsize64 -nogpulib -fno-crash-diagnostics -O2 -S -o - -");
    duct::cmd(CLANG, args.split(' '))
        .env("LLVM_DISABLE_SYMBOLIZATION", "1")
        .stdin_bytes(source)
        .stdout_null()
        .stderr_null()
        .unchecked()
}

fn commands(matrix: &Matrix) -> Vec<duct::Expression> {
    let cells = (matrix.configs.iter())
        .flat_map(|row| matrix.probes.values().map(move |probe| (row, probe)));
    cells
        .map(|(row, probe)| command(row, probe.lang, &probe.snippets[0].source))
        .collect()
}

fn builtins(criterion: &mut Criterion) {
    let cold = || Prober::new().toolchain(CLANG).cache(Cache::off());
    let catalogue = Catalogue::builtin().only(["hip.*", "opencl.*"]).unwrap();
    let mut configs =
        (cold().configs("gfx*", &Flags::new(Sweep::Waves))).expect("scripts/test installs clang");
    configs.retain(|config| config.target().current);
    let whole = || cold().probe(&catalogue, &configs).unwrap();
    let matrix = whole();
    matrix.ensure_no_errors().unwrap();

    let all = commands(&matrix);
    let sample: Vec<_> = all.iter().step_by(SAMPLE_STEP).collect();
    let in_series = || {
        for command in &sample {
            let status = command.run().unwrap().status;
            assert!(matches!(status.code(), Some(0 | 1 | 70)), "{status}");
        }
    };

    let ours = seconds(criterion, "builtins", "the catalogue, cold", whole);
    let sampled = seconds(
        criterion,
        "builtins",
        "one clang a cell, sampled",
        in_series,
    );
    let what = format!("one clang a cell to the catalogue, {} cells", all.len());
    print_ratio(
        &what,
        sampled * all.len() as f64 / sample.len() as f64,
        ours,
    );
}

criterion_group!(benches, builtins);
criterion_main!(benches);
