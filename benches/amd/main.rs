//! The AMD speed goals, each against its baseline. docs/benchmarks.md has the method and the figures.

mod command;
#[path = "../common/mod.rs"]
mod common;
mod tensile;

use asmcaps::{Catalogue, Flags, Lang, Matrix, Prober, Sweep};
use command::{CLANG, Project, floor, run};
use common::{print_ratio, seconds};
use criterion::{Criterion, criterion_group, criterion_main};
use std::hint::black_box;
use std::process::Command;

/// One-line instructions, of which each target takes some.
fn plain_snippets() -> Vec<String> {
    let probes = Catalogue::builtin().only(["valu", "dot", "packed", "salu"]);
    let probes = probes.unwrap().probes();
    let sources = probes.iter().map(|probe| probe.source().trim());
    let plain = sources.filter(|source| !source.contains(['{', '.', '\n']));
    plain.map(String::from).collect()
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
    let snippets = plain_snippets();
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
    tensile::table,
    catalogue,
    queries,
    scaling,
    large_files,
    verifying
);
criterion_main!(benches);
