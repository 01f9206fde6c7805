//! Sharing a run changes no answer.

use super::builtin;
use crate::common::{Sandbox, cuda12, cuda13, probe, prober};
use asmcaps::matrix::{RowStatus, Status};
use asmcaps::{Catalogue, Lang, Matrix, Probe};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngAlgorithm, TestRng, TestRunner};

/// Snippets that could corrupt a batch, with the verdict of each alone from ptxas 13.5 on sm_100a.
const AWKWARD: &[(Status, &str)] = {
    use Status::{Error as Crash, Supported as Yes, Unsupported as No};
    &[
        // Fatal errors, which stop ptxas.
        (No, ".reg .b32 %r;\nmov.b32 %r, 1"),
        (No, ".reg .b32 %r;\nmov.b32 %r, 1/0;\nret;"),
        (No, "@%p"),
        (No, "{ ret;"),
        (No, "ret; /* open"),
        (No, "*/ ret;"),
        (No, ".pragma \"open"),
        (No, "ret; é"),
        (Yes, "ret; // é"),
        (
            Crash,
            ".reg .v4 .f32 d; .reg .v2 .b32 a; .reg .b32 b;\nmma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 d, a, {b}, d;",
        ),
        // Late errors, which any earlier one hides.
        (
            No,
            ".shared .b8 big[300000];\nst.volatile.shared.b8 [big], 1;",
        ),
        (No, ".shared .b8 big[300000];"),
        (
            Yes,
            ".shared .b8 big[200000];\nst.volatile.shared.b8 [big], 1;",
        ),
        (No, ".extern .func absent();\ncall absent;"),
        (No, "setmaxnreg.dec.sync.aligned.u32 40;"),
        (
            No,
            ".reg .b32 %r;\ntcgen05.shift.cta_group::1.down [%r];\ntcgen05.shift.cta_group::2.down [%r];",
        ),
        (Yes, ".reg .b32 %r;\ntcgen05.shift.cta_group::2.down [%r];"),
        // State that a module shares.
        (
            Yes,
            ".const .b8 table[40000]; .reg .b32 %r; .reg .b64 %out;\nld.const.b32 %r, [table]; st.global.b32 [%out], %r;",
        ),
        (Yes, ".target sm_75"),
        (No, "# 7 \"elsewhere.ptx\"\nnonsense;"),
        (Yes, "} .global .b32 leaked; .entry second() {"),
        (No, ".reg .b32 %r;\nld.global.b32 %r, [leaked];"),
        (No, ".reg .b64 %r;\nmov.u64 %r, asmcaps_probe_1;"),
        (Yes, ".reg .b32 %mine;\nagain: bra again;"),
        (No, "bra again;"),
        (No, "mov.b32 %mine, 1;"),
        (Yes, "exit; // }"),
        (Yes, ""),
        (
            Yes,
            ".version 7.0\n.target sm_75\n.address_size 64\n.entry own() { ret; }",
        ),
        (No, ".version 8.9\n.target sm_75\n.address_size 64"),
        (
            No,
            ".version 8.0\n.target sm_90a\n.address_size 64\n.entry own() { ret; }",
        ),
    ]
};

fn bodies<'a>(sources: impl IntoIterator<Item = &'a str>) -> Catalogue {
    let mut catalogue = Catalogue::default();
    let probes = sources
        .into_iter()
        .enumerate()
        .map(|(index, source)| Probe::from_text(&format!("p{index}"), Lang::Ptx, source));
    catalogue.add(probes).unwrap();
    catalogue
}

#[test]
#[ignore = "needs CUDA 13.5"]
fn awkward_snippets_get_their_own_verdicts_together() {
    let snippets = bodies(AWKWARD.iter().map(|(_, source)| *source));
    let matrix = probe(&prober(&cuda13()), &snippets, "sm_100a");
    for (index, (status, source)) in AWKWARD.iter().enumerate() {
        let cell = &matrix.configs[0].results[&*format!("p{index}")];
        assert_eq!(cell.status, *status, "{source}\n{cell:?}");
    }
}

#[test]
#[ignore = "needs CUDA 12.9 and 13.5"]
fn a_batch_says_what_each_snippet_says_alone() {
    let builtin = builtin("ptx.*").probes();
    let plain = builtin
        .iter()
        .filter(|probe| !probe.is_operation() && !probe.source().contains("{{"));
    let plain: Vec<String> = plain.map(|probe| probe.source().into()).collect();
    let awkward: Vec<String> = AWKWARD
        .iter()
        .map(|(_, source)| source.to_string())
        .collect();
    // Cutting a snippet short makes every kind of syntax error.
    let cut = (
        prop::sample::select(plain.clone()),
        any::<prop::sample::Index>(),
    )
        .prop_map(|(source, at)| source[..at.index(source.len())].to_owned());
    let text =
        prop_oneof![3 => prop::sample::select(awkward), 2 => prop::sample::select(plain), 1 => cut];
    let mix = (
        prop::collection::vec(text, 6..14),
        prop::sample::subsequence(builtin, 6),
        prop::sample::select(vec![
            "sm_75",
            "sm_90a",
            "sm_100a",
            "sm_100a:debug=on",
            "sm_120:ptx=8.7",
        ]),
        0..2usize,
    );
    let probers = [prober(&cuda12()), prober(&cuda13())];
    let config = Config {
        cases: 24,
        max_shrink_iters: 0,
        failure_persistence: None,
        ..Config::default()
    };
    let mut runner =
        TestRunner::new_with_rng(config, TestRng::deterministic_rng(RngAlgorithm::ChaCha));
    let outcome = runner.run(&mix, |(sources, probes, target, toolkit)| {
        let mut catalogue = bodies(sources.iter().map(String::as_str));
        catalogue
            .add(probes.iter().map(|probe| Probe::clone(probe)))
            .unwrap();
        let [together, alone] = [true, false].map(|batching| {
            probe(
                &probers[toolkit].clone().batching(batching),
                &catalogue,
                target,
            )
        });
        prop_assert_eq!(together.configs[0].status, RowStatus::Ok);
        for (id, cell) in &alone.configs[0].results {
            prop_assert_eq!(&together.configs[0].results[id], cell, "{}", id);
        }
        Ok(())
    });
    outcome.unwrap();
}

/// The matrix on sm_90a, how many runs of ptxas it took, and how many bytes they were given.
fn counting(catalogue: &Catalogue) -> (Matrix, usize, usize) {
    let sandbox = Sandbox::new();
    let log = sandbox.path("runs");
    let wrapper = sandbox.script(
        "ptxas",
        &format!(
            "case $1 in -arch*) wc -c < /dev/stdin >> '{}';; esac\nexec '{}/bin/ptxas' \"$@\"",
            log.display(),
            cuda13()
        ),
    );
    let matrix = probe(&prober(wrapper.to_str().unwrap()), catalogue, "sm_90a");
    matrix.ensure_no_errors().unwrap();
    let log = sandbox.read("runs");
    let bytes = log.lines().map(|line| line.parse::<usize>().unwrap());
    (matrix, log.lines().count(), bytes.sum())
}

#[test]
#[ignore = "needs CUDA 13.5"]
fn a_batch_takes_a_handful_of_runs() {
    let (_, runs, _) = counting(&builtin("ptx.*"));
    assert!(runs <= 8, "{runs} runs");
}

#[test]
#[ignore = "needs CUDA 13.5"]
fn syntax_errors_cost_little_more_than_a_run_each() {
    // The count, and one in how many is wrong.
    for (count, period, most_runs) in [(80, 1, 86), (400, 20, 70), (400, 400, 10)] {
        let is_wrong = |index: usize| index.is_multiple_of(period);
        let sources = Vec::from_iter((0..count).map(|index| {
            let comma = if is_wrong(index) { ",," } else { "," };
            format!(".reg .b32 %r;\nmov.b32 %r{comma} {index};")
        }));
        let (matrix, runs, bytes) = counting(&bodies(sources.iter().map(String::as_str)));
        for index in 0..count {
            let supports = matrix.configs[0].supports(&format!("p{index}")).unwrap();
            assert_eq!(supports, !is_wrong(index), "{index}");
        }
        assert!(runs <= most_runs, "{runs} runs for one in {period}");
        assert!(bytes <= 600 * count, "{bytes} bytes for one in {period}");
    }
}
