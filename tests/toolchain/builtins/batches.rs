//! Sharing a translation unit changes no answer.

use super::{CLANG, builtin, rejection};
use crate::common::{Sandbox, catalogue, probe, prober};
use asmcaps::matrix::Status;
use asmcaps::{Catalogue, Flags, Matrix, Prober};
use proptest::prelude::*;
use proptest::test_runner::{Config as Cases, RngAlgorithm, TestRng, TestRunner};
use std::collections::BTreeSet;

/// Snippets that a careless batch would get wrong, each with the keys of its probe.
const NEIGHBOURS: &[(&str, &str)] = &[
    (
        "",
        "typedef float f32x4 __attribute__((ext_vector_type(2)));\n__global__ void probe(f32x4 *d) { *d += 1; }",
    ),
    ("", "__global__ void probe(f32x4 *d) { *d += 1; }"),
    ("", "__global__ void probe(int *d) { *d = 1 }"),
    ("", "__global__ void probe(int *d) { *d = (1; }"),
    ("", "__global__ void probe(int *d) { *d = 1; /* }"),
    ("", "__global__ void probe(int *d) { *d = 1; } }"),
    ("", "__global__ void probe(int *d) { else *d = 1; }"),
    ("", "__global__ void probe(int *d) { goto out; }"),
    ("", "__global__ void probe(int *d) { out: *d = 1; }"),
    ("", "__global__ void probe(int *d, int *d) { *d = 1; }"),
    (
        "",
        "__global__ void probe(int *d) { int helper(); *d = 1; }",
    ),
    (
        "",
        "__global__ void probe(int *d) { float (helper)(); *d = 1; }",
    ),
    (
        "",
        "__device__ int helper();\n__global__ void probe(int *d) { *d = helper(); }",
    ),
    (
        "",
        "__device__ int helper() { return 1; }\n__global__ void probe(int *d) { *d = helper(); }",
    ),
    (
        "",
        "#define undeclared 1\n__global__ void probe(int *d) { *d = undeclared; }",
    ),
    ("", "__global__ void probe(int *d) { *d = undeclared; }"),
    (
        "",
        "__global__ void probe(int *d) { asm volatile(\"s_branch again\"); }",
    ),
    (
        "",
        "__global__ void probe(int *d) { asm volatile(\"again: s_nop 0\"); }",
    ),
    (
        "",
        "__global__ void probe(int *d) { asm volatile(\"v_no_such_thing v0\"); }",
    ),
    (
        "",
        "__global__ void probe(int *d) { asm volatile(\"v_mov_b32 %0, %3\" : \"=v\"(*d)); }",
    ),
    (
        "",
        "__global__ void probe(int *d) { volatile int big[90000]; *d = big[*d]; }",
    ),
    (
        "",
        "__global__ void probe(int *d) { *d = __builtin_amdgcn_ds_swizzle(*d, *d); }",
    ),
    (
        "",
        "__global__ void probe(float *d) { *d = __builtin_amdgcn_log_clampf(*d); }",
    ),
    (
        "expect = ['v_mfma']",
        "__global__ void probe(int *d) { *d = 2; }",
    ),
    (
        "forbid = ['v_mfma', 'v_wmma', 'dpp', 'asmcaps']",
        "__global__ void probe(int *d) { *d = 3; }",
    ),
    (
        "expect_in_order = ['_Z5probePi:', '.Lfunc_end0:', '.name: _Z5probePi', 'amdhsa.version']",
        "__global__ void probe(int *d) { *d = 4; }",
    ),
    (
        "forbid = ['.offset: 8']",
        "__global__ void probe(int *d) { *d = 5; }",
    ),
];

fn neighbours() -> Catalogue {
    let probes = NEIGHBOURS.iter().enumerate().map(|(index, (keys, source))| {
        format!("[[probe]]\nid = \"{}.n{index}\"\nlang = \"hip\"\n{keys}\nsource = '''{source}\n'''\n", ["a", "hip.e", "z"][index % 3])
    });
    catalogue(&probes.collect::<String>())
}

#[track_caller]
pub fn assert_same_alone(prober: &Prober, catalogue: &Catalogue, target: &str) -> Matrix {
    let configs = prober.configs(target, &Flags::default()).unwrap();
    let batched = prober.probe(catalogue, &configs).unwrap();
    let alone = prober
        .clone()
        .batching(false)
        .probe(catalogue, &configs)
        .unwrap();
    for (id, cell) in &alone.configs[0].results {
        assert_eq!(&batched.configs[0].results[id], cell, "{id} on {target}");
    }
    batched
}

#[test]
#[ignore = "needs clang-19 and clang-22"]
fn a_batch_gives_each_snippet_the_answer_that_it_gets_alone() {
    let builtins = builtin("hip.* opencl.*").probes();
    let targets = [
        "gfx803",
        "gfx908",
        "gfx90a",
        "gfx942",
        "gfx1030",
        "gfx1100:wave=64",
        "gfx1201",
    ];
    let cases = (
        prop::sample::subsequence(builtins, 14),
        prop::sample::subsequence(neighbours().probes(), 9),
        prop::sample::select(targets.to_vec()),
        prop::sample::select(vec![CLANG, CLANG, "clang-19"]),
    );
    let config = Cases {
        cases: 10,
        failure_persistence: None,
        max_shrink_iters: 0,
        ..Cases::default()
    };
    let mut runner =
        TestRunner::new_with_rng(config, TestRng::deterministic_rng(RngAlgorithm::ChaCha));
    let outcome = runner.run(&cases, |(builtins, neighbours, target, clang)| {
        assert_same_alone(
            &prober(clang),
            &builtins.into_iter().chain(neighbours).collect(),
            target,
        );
        Ok(())
    });
    outcome.unwrap();
}

#[test]
#[ignore = "needs clang-22"]
fn neighbours_change_no_answer() {
    let matrix = assert_same_alone(&prober(CLANG), &neighbours(), "gfx942");
    matrix.ensure_no_errors().unwrap();
    let results = matrix.configs[0].results.iter();
    let supported = results.filter(|(_, cell)| cell.status == Status::Supported);
    let numbers: BTreeSet<usize> = supported
        .map(|(id, _)| id.rsplit_once(".n").unwrap().1.parse().unwrap())
        .collect();
    assert_eq!(
        Vec::from_iter(numbers),
        [0, 8, 10, 11, 13, 14, 17, 24, 25, 26]
    );
}

#[test]
#[ignore = "needs clang-22"]
fn arguments_that_change_the_listing_change_no_answer() {
    for argument in [
        "-fno-verbose-asm",
        "-g",
        "-O0",
        "-fgpu-rdc",
        "-Wfatal-errors",
    ] {
        assert_same_alone(
            &prober(CLANG).args([argument]),
            &builtin("hip.dot.*dot4"),
            "gfx942",
        );
    }
}

/// How many compilations some built-in probes take, with their matrix.
fn compilations(patterns: &str, target: &str) -> (usize, Matrix) {
    let sandbox = Sandbox::new();
    let log = format!("echo >>'{}'", sandbox.path("log").display());
    let body = format!("case \"$*\" in *-O2*) {log};; esac; exec {CLANG} \"$@\"");
    let clang = sandbox.script("clang", &body);
    let matrix = probe(&prober(clang.to_str().unwrap()), &builtin(patterns), target);
    matrix.ensure_no_errors().unwrap();
    (sandbox.read("log").len(), matrix)
}

#[test]
#[ignore = "needs clang-22"]
fn the_catalogue_takes_few_processes() {
    let (runs, matrix) = compilations("hip.* opencl.*", "gfx942");
    let cells = matrix.probes.len();
    assert!(runs * 10 < cells, "{runs} runs for {cells} cells");
}

#[test]
#[ignore = "needs clang-22"]
fn the_failing_control_hides_no_missing_feature() {
    assert_eq!(compilations("hip.dot.*dot8", "gfx942").0, 2);
}

#[test]
#[ignore = "needs clang-22"]
fn the_kernels_between_aborts_share_one_run() {
    let (runs, matrix) = compilations("hip.mfma.*", "gfx908");
    let reasons = matrix.configs[0].results.values();
    let reasons = reasons.filter_map(|cell| cell.diagnostic.as_deref());
    let aborts = reasons.filter(|why| why.contains("Cannot select")).count();
    assert!(
        aborts > 2 && runs <= aborts + 3,
        "{runs} runs, {aborts} aborts"
    );
}

#[test]
#[ignore = "needs clang-22"]
fn any_other_crash_is_an_error_and_spares_the_neighbours() {
    for (words, ending) in [
        (
            "fatal error: error in backend: Do not know how to split this operand!",
            "exit 70",
        ),
        (
            "fatal error: error in backend: Cannot select: a node",
            "kill -SEGV $$",
        ),
        ("error: unable to open output file", "exit 1"),
        ("", "exit 0"),
    ] {
        let sandbox = Sandbox::new();
        let body = format!(
            "case \"$*\" in *' -S '*) ;; *) exec {CLANG} \"$@\";; esac
            input=$(cat)
            case $input in *_udot4*) echo '{words}' >&2; {ending};; esac
            printf '%s\\n' \"$input\" | {CLANG} \"$@\""
        );
        let clang = sandbox.script("clang", &body);
        let matrix = probe(
            &prober(clang.to_str().unwrap()),
            &builtin("hip.dot.*dot4"),
            "gfx942",
        );
        let row = &matrix.configs[0];
        assert_eq!(
            row.results["hip.dot.udot4"].status,
            Status::Error,
            "{words}"
        );
        assert!(row.supports("hip.dot.sdot4").unwrap());
        assert!(rejection(row, "hip.dot.sudot4").contains("needs target feature"));
    }
}
