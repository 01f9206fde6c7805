//! Asks asmcaps what it finds in a program, and has it mend one.

use super::chip::Chip;
use super::gaps::Gap;
use super::llc;
use super::program::{Line, Program};
use crate::common::prober;
use asmcaps::query::{Input, Place, Verification, Verifier};
use asmcaps::{Config, Lang, Prober};
use std::collections::HashMap;
use std::sync::LazyLock;

/// What is said of one place in a [`Program`].
#[derive(Clone, Debug)]
pub struct Alarm {
    /// The rule, or `lost` for code that could not be followed.
    pub rule: &'static str,
    pub function: usize,
    /// The index of the line in its function.
    pub line: usize,
    pub insert: Vec<String>,
    pub message: String,
}

impl Alarm {
    /// The first thing that it asks for, such as `vmcnt(0)`.
    pub fn what(&self) -> String {
        let gap = self
            .insert
            .first()
            .map(|text| Gap::of(text))
            .unwrap_or_default();
        gap.beyond(&Gap::default()).pop_first().unwrap_or_default()
    }
}

fn prepare(chip: Chip, text: &str, allowed: &[&str]) -> (Verifier<'static>, Input, Config) {
    static PROBER: LazyLock<Prober> = LazyLock::new(|| prober("rustc"));
    let verifier = allowed
        .iter()
        .try_fold(Verifier::new(&PROBER), |verifier, rule| {
            verifier.allow(rule)
        });
    let config = PROBER
        .target_database()
        .config(&format!("{}:wave={}", chip.id, chip.wave));
    (
        verifier.unwrap(),
        Input::from_bytes("kernels.s", text).lang(Lang::Amdgcn),
        config.unwrap(),
    )
}

pub fn verify_text(chip: Chip, text: &str, allowed: &[&str]) -> Verification {
    let (verifier, input, config) = prepare(chip, text, allowed);
    verifier
        .verify(&input, Some(&config))
        .unwrap_or_else(|error| panic!("{chip}: {error}"))
}

pub fn verify(program: &Program, allowed: &[&str]) -> Vec<Alarm> {
    let (text, places) = program.assembly();
    let verification = verify_text(program.chip, &text, allowed);
    let alarm = |rule, place: &Option<Place>, insert: &[String], message: String| {
        let position = place
            .as_ref()
            .and_then(|place| places[place.position.as_ref()?.line - 1]);
        let (function, line) = position.unwrap_or_else(|| panic!("{}: {message}", program.chip));
        Alarm {
            rule,
            function,
            line,
            insert: insert.into(),
            message,
        }
    };
    let findings = verification
        .findings
        .iter()
        .map(|each| alarm(each.rule, &each.effect, &each.insert, each.to_string()));
    findings
        .chain(
            verification
                .lost
                .iter()
                .map(|each| alarm("lost", &each.place, &[], each.to_string())),
        )
        .collect()
}

/// The program as `--fix` leaves it, and what is still wrong with it.
pub fn mend(program: &Program, allowed: &[&str]) -> (Program, Verification) {
    let (text, places) = program.assembly();
    let (verifier, input, config) = prepare(program.chip, &text, allowed);
    let mended = verifier.mend(&input, &[config]);
    let mut mended = mended.unwrap_or_else(|error| panic!("{}: {error}", program.chip));
    let changes = mended.changes();
    let inserted = changes.iter().filter(|change| change.is_inserted);
    let inserted: HashMap<_, _> = inserted
        .map(|change| (change.line - 1, change.text.as_str()))
        .collect();
    let machine = llc::remedies(program.chip, inserted.values().copied().collect());
    let (mut result, mut places) = (program.clone(), places.into_iter());
    let mut remedies = Vec::new();
    let mut waiting = Vec::new();
    for (index, line) in std::str::from_utf8(mended.bytes())
        .unwrap()
        .lines()
        .enumerate()
    {
        if let Some(text) = inserted.get(&index) {
            waiting.push(Line {
                assembly: line.into(),
                machine: machine[text].clone(),
            });
        } else if let Some((function, at)) = places.next().flatten() {
            result.functions[function].lines[at].assembly = line.into();
            if !waiting.is_empty() {
                remedies.push((function, at, std::mem::take(&mut waiting)));
            }
        }
    }
    for (function, at, lines) in remedies.into_iter().rev() {
        result.functions[function].lines.splice(at..at, lines);
    }
    (result, mended.verifications.remove(0))
}
