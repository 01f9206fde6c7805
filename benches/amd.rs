//! The AMD speed goals, each against its baseline. docs/benchmarks.md has the method and the figures.

mod common;

use asmcaps::{Catalogue, Flags, Lang, Matrix, Prober, Sweep};
use common::{print_ratio, seconds};
use criterion::{Criterion, criterion_group, criterion_main};
use std::hint::black_box;
use std::path::Path;
use std::process::{Command, Stdio};
use tempfile::TempDir;

const CLANG: &str = "clang-22";
const TENSILE_TARGETS: &str = "gfx803,gfx900,gfx906,gfx908,gfx90a,gfx942,gfx1010,gfx1011,gfx1012,gfx1030,gfx1031,gfx1100,gfx1101,gfx1102,gfx1151,gfx1200,gfx1201";

/// Runs a program to its end, and checks that it gave a verdict.
fn run(command: &mut Command) {
    let status = command
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .status()
        .unwrap();
    assert!(
        matches!(status.code(), Some(0 | 1)),
        "{command:?}: {status}"
    );
}

/// A folder with input files, in which the whole command is run.
struct Project(TempDir);

impl Project {
    fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    fn write(&self, name: &str, text: &str) {
        std::fs::write(self.0.path().join(name), text).unwrap();
    }

    fn write_probes(&self, name: &str, sources: impl IntoIterator<Item = String>) {
        let entry = |(index, source)| {
            format!(
                "[[probe]]\nid = \"bench.p{index}\"\nlang = \"amdgcn\"\nsource = '''\n{source}'''\n"
            )
        };
        self.write(
            name,
            &sources
                .into_iter()
                .enumerate()
                .map(entry)
                .collect::<String>(),
        );
    }

    fn run_with_cache(&self, cache: &Path, arguments: &str) {
        run(Command::new(env!("CARGO_BIN_EXE_asmcaps"))
            .args(arguments.split(' '))
            .current_dir(&self.0)
            .env("ASMCAPS_CACHE_DIR", cache));
    }

    /// With an empty cache, which the run fills.
    fn cold(&self, arguments: &str) -> TempDir {
        let cache = TempDir::new().unwrap();
        self.run_with_cache(cache.path(), arguments);
        cache
    }

    fn time_cold(
        &self,
        criterion: &mut Criterion,
        group: &str,
        name: &str,
        arguments: &str,
    ) -> f64 {
        seconds(criterion, group, &format!("{name}, cold"), || {
            self.cold(arguments)
        })
    }

    fn time_warm(
        &self,
        criterion: &mut Criterion,
        group: &str,
        name: &str,
        arguments: &str,
    ) -> f64 {
        let cache = std::cell::LazyCell::new(|| self.cold(arguments));
        seconds(criterion, group, &format!("{name}, warm"), || {
            self.run_with_cache(cache.path(), arguments)
        })
    }
}

fn empty_clang_run(target: &str) {
    run(Command::new(CLANG).args([
        "--target=amdgcn-amd-amdhsa",
        &format!("-mcpu={target}"),
        "-x",
        "assembler",
        "-c",
        "-o",
        "/dev/null",
        "-",
    ]));
}

/// One empty run for each target, as many at once as there are processors.
fn floor(targets: &[String]) {
    let queue = std::sync::Mutex::new(targets.iter());
    let next = || queue.lock().unwrap().next();
    std::thread::scope(|scope| {
        for _ in 0..std::thread::available_parallelism().unwrap().get() {
            scope.spawn(|| std::iter::from_fn(next).for_each(|target| empty_clang_run(target)));
        }
    });
}

/// The instructions that Tensile asks about, as tensile.toml maps them, and its counter values.
fn tensile_snippets() -> Vec<String> {
    let catalogue = Catalogue::builtin();
    let table: toml::Table = include_str!("../src/query/tensile.toml").parse().unwrap();
    let probes = table
        .values()
        .map(|entry| catalogue.get(entry["probe"].as_str().unwrap()).unwrap())
        .filter(|probe| probe.lang() == Lang::Amdgcn && !probe.source().contains(['{', '.']));
    let mut snippets: indexmap::IndexSet<String> =
        probes.map(|probe| probe.source().into()).collect();
    let counters = [63, 31, 15, 7, 3].into_iter().flat_map(|count| {
        ["vmcnt", "lgkmcnt"].map(|counter| format!("s_waitcnt {counter}({count})"))
    });
    snippets.extend(counters);
    snippets.into_iter().take(48).collect()
}

fn tensile(criterion: &mut Criterion) {
    let (project, snippets) = (Project::new(), tensile_snippets());
    assert_eq!(snippets.len(), 48);
    project.write_probes("p.toml", snippets.clone());
    snippets
        .iter()
        .enumerate()
        .for_each(|(index, snippet)| project.write(&format!("{index}.s"), &format!("{snippet}\n")));
    let targets: Vec<String> = TENSILE_TARGETS.split(',').map(String::from).collect();

    // Each iteration takes the next target, so the whole is 17 times their mean.
    let mut times = Vec::new();
    let mut turns = targets.iter().cycle();
    seconds(
        criterion,
        "tensile",
        "one linking clang a snippet, one target",
        || {
            let start = std::time::Instant::now();
            let target = format!("-mcpu={}", turns.next().unwrap());
            for index in 0..snippets.len() {
                let flags = [
                    "-x",
                    "assembler",
                    "-target",
                    "amdgcn-amd-amdhsa",
                    &target,
                    "-mwavefrontsize64",
                    "-o",
                    "a.out",
                    &format!("{index}.s"),
                ];
                run(Command::new(CLANG).args(flags).current_dir(&project.0));
            }
            times.push(start.elapsed().as_secs_f64());
        },
    );
    let baseline = times.iter().sum::<f64>() / times.len() as f64 * targets.len() as f64;

    let report = |toolchain| {
        format!(
            "report --no-builtin --probes p.toml -t {TENSILE_TARGETS} --flag wave=64 --format json --toolchain {toolchain}"
        )
    };
    print_ratio(
        "Tensile's method to the floor",
        baseline,
        seconds(criterion, "tensile", "floor", || floor(&targets)),
    );
    for toolchain in [CLANG, "rustc"] {
        print_ratio(
            &format!("Tensile's method to {toolchain}, cold"),
            baseline,
            project.time_cold(criterion, "tensile", toolchain, &report(toolchain)),
        );
        print_ratio(
            &format!("Tensile's method to {toolchain}, warm"),
            baseline,
            project.time_warm(criterion, "tensile", toolchain, &report(toolchain)),
        );
    }
}

fn catalogue(criterion: &mut Criterion) {
    let probes = Catalogue::builtin().probes();
    let subjects: indexmap::IndexSet<&str> = probes
        .iter()
        .filter(|probe| probe.lang() == Lang::Amdgcn)
        .map(|probe| Matrix::subject(probe.id()))
        .collect();
    let report = format!(
        "report -t gfx* --format json --toolchain {CLANG} --only {}",
        Vec::from_iter(subjects).join(",")
    );
    let configs = Prober::new()
        .toolchain(CLANG)
        .configs("gfx*", &Flags::new(Sweep::Waves))
        .unwrap();
    let targets: Vec<String> = configs
        .iter()
        .map(|config| config.target().name.clone())
        .collect();

    let project = Project::new();
    let floor = seconds(criterion, "catalogue", "floor", || floor(&targets));
    print_ratio(
        "the AMD assembly catalogue on all targets to the floor, cold",
        project.time_cold(criterion, "catalogue", "all", &report),
        floor,
    );
    project.time_warm(criterion, "catalogue", "all", &report);
}

fn queries(criterion: &mut Criterion) {
    let project = Project::new();
    let empty = seconds(criterion, "query", "one empty llvm-mc run", || {
        run(Command::new("llvm-mc-22").arg("-triple=amdgcn-amd-amdhsa"))
    });
    print_ratio(
        "an empty llvm-mc run to a warm query",
        empty,
        project.time_warm(
            criterion,
            "query",
            "command",
            "query dpp.row_share -t gfx1030",
        ),
    );

    let prober = Prober::new().toolchain("rustc");
    let matrix = std::cell::LazyCell::new(|| {
        prober
            .probe(
                &Catalogue::builtin(),
                &prober.configs("gfx*", &Flags::new(Sweep::Waves)).unwrap(),
            )
            .unwrap()
    });
    criterion.bench_function("query/loaded matrix", |bencher| {
        let matrix: &Matrix = &matrix;
        bencher.iter(|| {
            matrix
                .config(black_box("gfx1201"))
                .unwrap()
                .supports(black_box("wmma.f32_16x16x16_f16"))
                .unwrap()
        });
    });
}

fn scaling(criterion: &mut Criterion) {
    let project = Project::new();
    let snippets = tensile_snippets();
    let plain = |index: usize| {
        format!(
            "{}\ns_mov_b32 s0, {index}",
            snippets[index % snippets.len()]
        )
    };
    let scoped = |index| {
        format!(
            ".set base, {index}\n.macro step dst\nv_mov_b32 \\dst, base\n.endm\nagain:\nstep v0\n{}\ns_cbranch_scc0 again",
            plain(index)
        )
    };
    let report = |file: &str, targets: &str| {
        format!(
            "report --no-builtin --probes {file} -t {targets} --format json --toolchain {CLANG}"
        )
    };
    for (name, source) in [
        ("plain", &plain as &dyn Fn(usize) -> String),
        ("macros and labels", &scoped),
    ] {
        let [few, many] = [500, 5000].map(|count| {
            project.write_probes("p.toml", (0..count).map(source));
            let arguments = report("p.toml", "gfx906,gfx942,gfx1030,gfx1201");
            project.time_warm(criterion, "scaling", &format!("{count} {name}"), &arguments);
            project.time_cold(criterion, "scaling", &format!("{count} {name}"), &arguments)
        });
        print_ratio(&format!("5000 probes to 500, {name}"), many, few);
    }
    project.write_probes("p.toml", (0..500).map(plain));
    let [few, many] = [
        ("4", "gfx900,gfx906,gfx908,gfx942"),
        (
            "48",
            "gfx900,gfx906,gfx908,gfx942 --flag cov=default,4,5,6 --flag xnack=any,on,off",
        ),
    ]
    .map(|(count, targets)| {
        project.time_cold(
            criterion,
            "scaling",
            &format!("{count} configs"),
            &report("p.toml", targets),
        )
    });
    print_ratio("48 configs to 4", many, few);
}

fn large_files(criterion: &mut Criterion) {
    let project = Project::new();
    let line = "v_fma_f32 v10, v11, v12, v13 ; accumulate\n";
    project.write("k.s", &line.repeat((10 << 20) / line.len()));
    let direct = seconds(criterion, "large", "clang on a 10 MB kernel", || {
        run(Command::new(CLANG)
            .args([
                "--target=amdgcn-amd-amdhsa",
                "-mcpu=gfx942",
                "-c",
                "-o",
                "/dev/null",
                "k.s",
            ])
            .current_dir(&project.0));
    });
    let check = format!("check k.s -t gfx942 --toolchain {CLANG}");
    print_ratio(
        "check to clang itself, 10 MB kernel",
        project.time_cold(criterion, "large", "check", &check),
        direct,
    );
    project.time_warm(criterion, "large", "check", &check);

    let matrix = std::cell::LazyCell::new(|| {
        project.cold("report -t gfx* --all-flags --toolchain rustc -o m.json")
    });
    for (name, arguments) in [
        ("query", "query dpp.row_share -t gfx1030 --matrix m.json"),
        ("diff", "diff m.json m.json"),
        ("table", "report --matrix m.json"),
    ] {
        seconds(
            criterion,
            "large",
            &format!("{name} on a saved matrix"),
            || project.run_with_cache(matrix.path(), arguments),
        );
    }
}

/// A kernel of tiles, each with its loads, wait, MFMAs and stores. The offsets differ by `seed`.
fn tiled_kernel(seed: usize, tiles: usize) -> String {
    let mut text = String::from(".globl k\n.p2align 8\n.type k,@function\nk:\n");
    for tile in 0..tiles {
        let (first, offset) = (8 + tile % 12 * 8, (seed * 131 + tile) % 1024 * 4);
        let [a, b] = [first, first + 4].map(|it| format!("v[{it}:{}]", it + 1));
        let sum = format!("a[{}:{}]", tile % 16 * 4, tile % 16 * 4 + 3);
        text += &format!(
            "global_load_dwordx2 {a}, v0, s[0:1] offset:{offset}\nds_read_b64 {b}, v0 offset:{offset}\n\
             s_add_u32 s2, s2, {offset}\ns_waitcnt vmcnt(0) lgkmcnt(0)\n\
             v_mfma_f32_16x16x16_f16 {sum}, {a}, {b}, {sum}\nds_write_b64 v0, {a} offset:{offset}\n"
        );
        if tile % 16 == 15 {
            text += &format!("s_cmp_lt_u32 s2, {offset}\ns_cbranch_scc1 1b\n");
        }
        if tile % 16 == 0 {
            text += "1:\n";
        }
    }
    text + "s_endpgm\n.rodata\n.p2align 6\n.amdhsa_kernel k\n.amdhsa_next_free_vgpr 192\n\
        .amdhsa_accum_offset 128\n.amdhsa_next_free_sgpr 8\n.amdhsa_group_segment_fixed_size 65536\n\
        .amdhsa_user_sgpr_kernarg_segment_ptr 1\n.end_amdhsa_kernel\n"
}

fn verifying(criterion: &mut Criterion) {
    let project = Project::new();
    let tool = |program: &str, arguments: &str| {
        let mut command = Command::new(program);
        run(command.args(arguments.split(' ')).current_dir(&project.0));
    };
    let object = |seed: usize, tiles: usize| {
        project.write("k.s", &tiled_kernel(seed, tiles));
        let name = format!("{seed}-{tiles}.o");
        let target = "--target=amdgcn-amd-amdhsa -mcpu=gfx942";
        tool(CLANG, &format!("{target} -c k.s -o {name}"));
        name
    };
    let verify = |criterion: &mut Criterion, name: &str, files: &str| {
        let arguments = format!("verify {files} --toolchain {CLANG}");
        project.time_warm(criterion, "verify", name, &arguments)
    };
    let files = Vec::from_iter((0..50).map(|seed| object(seed, 1000))).join(" ");
    let disassembled = seconds(criterion, "verify", "llvm-objdump", || {
        tool("llvm-objdump-22", &format!("-d {files}"));
    });
    let verified = verify(criterion, "50 objects", &files);
    print_ratio("verify to llvm-objdump -d", verified, disassembled);
    let [small, large] = [8_000, 64_000]
        .map(|tiles| verify(criterion, &format!("{tiles} tiles"), &object(0, tiles)));
    print_ratio("verify of a kernel 8 times as long", large, small);
}

criterion_group!(
    benches,
    tensile,
    catalogue,
    queries,
    scaling,
    large_files,
    verifying
);
criterion_main!(benches);
