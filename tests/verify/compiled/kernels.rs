//! clang's kernels: as they are, with one wait deleted, and with all deleted and then mended.

use super::chip::{Chip, GENERATIONS, RELATIVES, SHARE};
use super::corpus::{STEERED, THEMES, clang, compile};
use super::differences::Case;
use super::gaps::{Addition, Spaced, instruction, is_wait_or_nop};
use super::program::{Function, Program};
use super::{llc, ours, runs_all, seeded};
use proptest::prelude::RngExt;
use proptest::test_runner::TestRng;
use std::collections::BTreeMap;

/// Edited code has no metadata, which alone tells of LDS that the launch adds, and that a compiler
/// has placed the waits for indexed moves.
const NEED_METADATA: [&str; 2] = ["lds-size", "indexed-wait"];

/// What came of the checks for one config.
#[derive(Default)]
struct Tally {
    kernels: usize,
    deleted: usize,
    found: usize,
    /// Deletions that were not found, though llc asks for something in their place.
    put_back: usize,
    /// Of `s_nop` and `v_nop`, in clang's code and in the mended code.
    idle_states: [u32; 2],
    /// Waits and nops in clang's code and in the mended code.
    waits: [usize; 2],
}

#[derive(Default)]
struct Results {
    /// The deletions that were not found, by the reason.
    misses: BTreeMap<&'static str, usize>,
    /// What llc adds to the mended code, by the reason.
    additions: BTreeMap<&'static str, usize>,
    /// The nops that make a mended function idle for longer than clang's, by the reason.
    idler: BTreeMap<&'static str, usize>,
    /// By a heading, how many there are and the first.
    faults: BTreeMap<String, (usize, String)>,
}

impl Results {
    fn fault(&mut self, heading: String, example: String) {
        self.faults.entry(heading).or_insert((0, example)).0 += 1;
    }

    fn conclude(&self) {
        for (heading, (count, example)) in &self.faults {
            println!("{heading}, {count} times, as in {example}");
        }
        assert_eq!(self.faults.len(), 0, "kinds of fault");
    }

    /// Why llc asks for something that asmcaps does not. If that is not known, it is a fault.
    fn explain(
        &mut self,
        heading: &str,
        chip: Chip,
        function: &Function,
        theirs: &Spaced,
        added: &Addition,
    ) -> &'static str {
        let (code, at) = (&function.spaced(), added.at);
        Case {
            chip,
            function,
            code,
            added,
        }
        .why_only_llc()
        .unwrap_or_else(|| {
            let near = Spaced::table(
                &[("given", code), ("llc", theirs)],
                at.saturating_sub(10)..at + 1,
            );
            self.fault(
                format!("{chip}: {heading} {}", added.kind()),
                format!("{}\n{near}", function.name),
            );
            "unexplained"
        })
    }
}

/// The indices of a function's waits and nops.
fn waits(function: &Function) -> impl Iterator<Item = usize> {
    let is_wait =
        |at: &usize| instruction(&function.lines[*at].assembly).is_some_and(is_wait_or_nop);
    (0..function.lines.len()).filter(is_wait)
}

/// How many kernels there are. It is `None` if waits are at fault or code was not followed.
fn check_whole(chip: Chip, assembly: &str, results: &mut Results) -> Option<usize> {
    let verification = ours::verify_text(chip, assembly, &[]);
    assert_eq!(
        verification.kernels,
        assembly.matches(".amdhsa_kernel ").count()
    );
    for finding in &verification.findings {
        results.fault(
            format!("{chip}: false alarm {}", finding.rule),
            format!("{:?}: {finding}", finding.kernel),
        );
    }
    for lost in &verification.lost {
        results.fault(
            format!("{chip}: lost"),
            format!("{:?}: {lost}", lost.kernel),
        );
    }
    let has_all_waits = verification
        .findings
        .iter()
        .all(|each| each.insert.is_empty());
    (has_all_waits && verification.lost.is_empty()).then_some(verification.kernels)
}

/// Each round deletes one wait, which no round before has, from every set of functions.
fn delete_one_at_a_time(
    program: &Program,
    rounds: usize,
    random: &mut TestRng,
    tally: &mut Tally,
    results: &mut Results,
) {
    let candidates = |set: Vec<usize>| {
        let each = set
            .iter()
            .flat_map(|&index| waits(&program.functions[index]).map(move |at| (index, at)));
        (each.collect::<Vec<_>>(), set)
    };
    let mut sets: Vec<_> = program
        .independent_sets()
        .into_iter()
        .map(candidates)
        .collect();
    for _ in 0..rounds {
        sets.retain(|(left, _)| !left.is_empty());
        // For each deletion, where it was, and where its set and its function are in this round's program.
        let (mut functions, mut deletions) = (Vec::new(), Vec::new());
        for (left, set) in &mut sets {
            let (chosen, at) = left.swap_remove(random.random_range(0..left.len()));
            let start = functions.len();
            functions.extend(set.iter().map(|&index| {
                program.functions[index].without(|line, _| (index, line) == (chosen, at))
            }));
            deletions.push((
                chosen,
                at,
                start..functions.len(),
                start + set.iter().position(|&index| index == chosen).unwrap(),
            ));
        }
        if deletions.is_empty() {
            return;
        }
        let damaged = program.with(functions);
        let alarms = ours::verify(&damaged, &NEED_METADATA);
        tally.deleted += deletions.len();
        let found = deletions.extract_if(.., |(_, _, set, _)| {
            alarms
                .iter()
                .any(|alarm| !alarm.insert.is_empty() && set.contains(&alarm.function))
        });
        tally.found += found.count();
        let missed = damaged.with(
            deletions
                .iter()
                .map(|deletion| damaged.functions[deletion.3].clone())
                .collect(),
        );
        for (((chosen, at, ..), function), (theirs, added)) in deletions
            .iter()
            .zip(&missed.functions)
            .zip(llc::additions(&missed))
        {
            let reasons = added
                .iter()
                .map(|added| results.explain("missed", program.chip, function, &theirs, added));
            let reason = reasons.min_by_key(|reason| *reason != "unexplained");
            tally.put_back += usize::from(reason.is_some());
            let reason =
                reason.unwrap_or_else(|| why_llc_does_without(&program.functions[*chosen], *at));
            *results.misses.entry(reason).or_default() += 1;
        }
    }
}

/// Why clang had a wait that llc's passes do not ask for, given only the machine code.
fn why_llc_does_without(function: &Function, line: usize) -> &'static str {
    let wait = instruction(&function.lines[line].assembly).unwrap();
    let is_for_memory = wait.contains("cnt") && !wait.contains("depctr");
    let mut near = function.lines[line - 1..=line + 1].iter();
    if wait.contains("asynccnt") || wait.contains("tensorcnt") {
        "not llc's: the source asked for it"
    } else if is_for_memory && function.orders_memory {
        "not llc's: for the memory model, beside a barrier, an atomic or a volatile access"
    } else if near.any(|line| line.assembly.contains(".Lpost_getpc")) {
        "not llc's: a long branch is always padded"
    } else {
        "not llc's: redundant, or for an operand that is not in the machine code"
    }
}

fn strip_and_mend(program: &Program, tally: &mut Tally, results: &mut Results) {
    let chip = program.chip;
    let stripped = program
        .functions
        .iter()
        .map(|function| function.without(|_, text| is_wait_or_nop(text)));
    let (mended, left) = ours::mend(&program.with(stripped.collect()), &["lds-size"]);
    let findings = left.findings.iter().map(ToString::to_string);
    for fault in findings.chain(left.lost.iter().map(ToString::to_string)) {
        // Those are counted when llc adds them.
        if !fault.contains("both in an `s_clause`") {
            results.fault(format!("{chip}: not mended"), fault);
        }
    }
    let versions = program
        .functions
        .iter()
        .zip(&mended.functions)
        .zip(llc::additions(&mended));
    for ((original, function), (theirs, added)) in versions {
        for added in &added {
            let reason = results.explain(
                "to the mended code, llc adds",
                chip,
                function,
                &theirs,
                added,
            );
            *results.additions.entry(reason).or_default() += 1;
        }
        if original.relative_addresses() != function.relative_addresses() {
            results.fault(
                format!("{chip}: mending moved an address"),
                function.name.clone(),
            );
        }
        let (clangs, ours) = (original.spaced(), function.spaced());
        if ours.idle_states() > clangs.idle_states() {
            for added in ours
                .beyond(&clangs)
                .iter()
                .filter(|added| added.kind().ends_with("nop"))
            {
                let case = Case {
                    chip,
                    function,
                    code: &ours,
                    added,
                };
                let reason = case.why_idler(&clangs).unwrap_or_else(|| {
                    let near = Spaced::table(
                        &[("clang", &clangs), ("ours", &ours)],
                        added.at.saturating_sub(10)..added.at + 1,
                    );
                    results.fault(
                        format!("{chip}: more idle states than clang"),
                        format!("{}\n{near}", function.name),
                    );
                    "unexplained"
                });
                *results.idler.entry(reason).or_default() += 1;
            }
        }
        for (index, (function, code)) in [(original, clangs), (function, ours)].iter().enumerate() {
            tally.idle_states[index] += code.idle_states();
            tally.waits[index] += waits(function).count();
        }
    }
}

/// The levels and themes to compile. The share has more of -O2, whose code differs most by theme.
fn builds(chip: Chip, random: &mut TestRng) -> Vec<(u32, Vec<&'static str>)> {
    if runs_all() {
        return vec![
            (2, THEMES.into()),
            (0, THEMES.into()),
            (2, STEERED.into()),
            (0, STEERED.into()),
        ];
    }
    let mut themes = THEMES.to_vec();
    themes.retain(|&theme| theme != "matrix" || chip.is_in("908-950") || chip.is_in("1100-"));
    let mut take = |count| {
        (0..count)
            .map(|_| themes.remove(random.random_range(0..themes.len())))
            .collect()
    };
    vec![(2, take(2)), (0, take(1)), (2, STEERED.into())]
}

#[test]
#[ignore = "needs clang-22, llc-22 and llvm-mc-22"]
fn clangs_kernels_are_clean_and_each_wait_deleted_is_found_and_put_back() {
    let mut results = Results::default();
    println!(
        "| Config | Kernels | Deleted | Found | Of all | Of those that llc asks for | Waits: clang, mended | Idle states: clang, mended |",
    );
    for chip in Chip::each(SHARE) {
        let (mut tally, mut random) = (Tally::default(), seeded(chip));
        for (level, themes) in builds(chip, &mut random) {
            let (assembly, program) = compile(chip, level, &themes);
            // An alarm says nothing of a deletion if there was one before.
            if let Some(kernels) = check_whole(chip, &assembly, &mut results) {
                tally.kernels += kernels;
                let rounds = if runs_all() { 2 + level as usize } else { 2 };
                delete_one_at_a_time(&program, rounds, &mut random, &mut tally, &mut results);
            }
            strip_and_mend(&program, &mut tally, &mut results);
        }
        let Tally {
            kernels,
            deleted,
            found,
            put_back,
            idle_states,
            waits,
        } = tally;
        let [raw, share] = [deleted, found + put_back].map(|all| 100.0 * found as f64 / all as f64);
        println!(
            "| {chip} | {kernels} | {deleted} | {found} | {raw:.1}% | {share:.1}% | {waits:?} | {idle_states:?} |"
        );
        // The share is too small a sample for a rate.
        if runs_all() && (share < 97.0 || kernels < 400) {
            results.fault(
                format!("{chip}: too few"),
                format!("{share:.1}% found in {kernels} kernels"),
            );
        }
    }
    for (heading, counts) in [
        ("Not found", &results.misses),
        ("Added by llc to mended code", &results.additions),
        ("Idler than clang", &results.idler),
    ] {
        println!("{heading}:");
        counts
            .iter()
            .for_each(|(reason, count)| println!("{count:>6}  {reason}"));
    }
    results.conclude();
}

#[test]
#[ignore = "needs clang-22"]
fn clangs_kernels_are_clean_on_the_other_chips_and_wave_sizes() {
    let (mut results, share) = (Results::default(), Chip::each(SHARE));
    let others = [GENERATIONS, RELATIVES].map(Chip::each).concat();
    for (index, chip) in others
        .into_iter()
        .filter(|chip| !share.contains(chip))
        .enumerate()
    {
        // Not every chip has matrix instructions.
        let turn = vec![(2, vec![THEMES[index % (THEMES.len() - 1)]])];
        for (level, themes) in if runs_all() {
            builds(chip, &mut seeded(chip))
        } else {
            turn
        } {
            let kernels = check_whole(chip, &clang(chip, level, &themes, "").0, &mut results);
            println!("{chip} -O{level}: {} kernels", kernels.unwrap_or(0));
        }
    }
    results.conclude();
}

#[test]
#[ignore = "needs clang-22 and llc-22"]
fn a_wait_that_clang_forgets_is_found() {
    let program = compile(
        Chip {
            id: "gfx942",
            wave: 64,
        },
        2,
        &["miscompiled"],
    )
    .1;
    let [alarm] = &ours::verify(&program, &[])[..] else {
        panic!("not one alarm")
    };
    assert_eq!(
        (alarm.rule, alarm.what()),
        ("lds-load-wait", "vmcnt(0)".into())
    );
    // llc agrees, once it has only the machine code to go by.
    let wanted = Addition {
        at: program.functions[0].step_of(alarm.line),
        what: alarm.what(),
    };
    assert_eq!(llc::additions(&program)[0].1, [wanted]);
}
