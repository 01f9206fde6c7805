//! Random instruction sequences, mended by llc and by asmcaps, and each judged by the other.

use super::chip::{Chip, GENERATIONS};
use super::differences::Case;
use super::draw::{Sequence, Table};
use super::gaps::{Addition, Spaced, mnemonic};
use super::program::Program;
use super::{llc, ours, runs_all, seeded};
use std::collections::{BTreeMap, BTreeSet};

/// Random code reads registers that nothing wrote, which llc does not count, and undeclared memory.
const ALLOWED: [&str; 5] = [
    "unset-input",
    "vgpr-count",
    "sgpr-count",
    "lds-size",
    "scratch-size",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Class {
    /// llc adds something to what asmcaps mended.
    Missed,
    /// asmcaps finds something in what llc mended.
    FalseAlarm,
    /// asmcaps waits for longer than llc, though it has nothing against llc's way.
    Excess,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Kind {
    class: Class,
    /// The rule, or what is added without its count.
    what: String,
    explanation: Option<&'static str>,
}

struct Outcome {
    /// As llc and asmcaps mend it.
    versions: [Spaced; 2],
    needs_mending: bool,
    /// Each with the mnemonic at which it is, and a line about it.
    disagreements: Vec<(Kind, String, String)>,
}

impl Outcome {
    fn has(&self, kind: &Kind) -> bool {
        self.disagreements.iter().any(|each| each.0 == *kind)
    }

    fn show(&self, kind: &Kind) -> String {
        let [theirs, ours] = &self.versions;
        let detail = &self
            .disagreements
            .iter()
            .find(|each| each.0 == *kind)
            .unwrap()
            .2;
        format!(
            "{detail}\n{}",
            Spaced::table(&[("llc", theirs), ("ours", ours)], 0..ours.0.len())
        )
    }
}

fn judge(chip: Chip, sequences: &[Sequence]) -> Vec<Outcome> {
    let machine: Vec<_> = sequences.iter().map(Sequence::machine).collect();
    let names: Vec<_> = (0..sequences.len())
        .map(|index| format!("k{index}"))
        .collect();
    let bodies = names.iter().zip(&machine).map(|(name, lines)| {
        (
            name.as_str(),
            true,
            lines.iter().map(String::as_str).collect(),
        )
    });
    let printed = llc::print(chip, &bodies.collect::<Vec<_>>());
    let bare = Program::new(chip, &printed, |name| {
        machine[name[1..].parse::<usize>().unwrap()].clone()
    });
    let by_llc = llc::mend(&bare);
    let alarms = ours::verify(&by_llc, &ALLOWED);
    let (by_us, _) = ours::mend(&bare, &ALLOWED);
    let outcomes = llc::additions(&by_us)
        .into_iter()
        .enumerate()
        .map(|(index, (_, missed))| {
            let (theirs, ours) = (
                by_llc.functions[index].spaced(),
                by_us.functions[index].spaced(),
            );
            let mut disagreements = Vec::new();
            let mut note =
                |class, rule: Option<&str>, code: &Spaced, added: &Addition, detail: String| {
                    let case = Case {
                        chip,
                        function: &by_us.functions[index],
                        code,
                        added,
                    };
                    let explanation = if class == Class::Missed {
                        case.why_only_llc()
                    } else {
                        case.why_only_ours()
                    };
                    let what = rule.unwrap_or(added.kind()).into();
                    disagreements.push((
                        Kind {
                            class,
                            what,
                            explanation,
                        },
                        mnemonic(&code.0[added.at].1).into(),
                        detail,
                    ));
                };
            for added in &missed {
                note(
                    Class::Missed,
                    None,
                    &ours,
                    added,
                    format!(
                        "to ours, llc adds {} before {}",
                        added.what, ours.0[added.at].1
                    ),
                );
            }
            let own_alarms: Vec<_> = alarms
                .iter()
                .filter(|alarm| alarm.function == index)
                .collect();
            for alarm in &own_alarms {
                let added = Addition {
                    at: by_llc.functions[index].step_of(alarm.line),
                    what: alarm.what(),
                };
                note(
                    Class::FalseAlarm,
                    Some(alarm.rule),
                    &theirs,
                    &added,
                    format!("in llc's, {}: {:?}", alarm.message, alarm.insert),
                );
            }
            // After one difference the others follow from it, and round a loop they can come before it.
            let first = ours.beyond(&theirs).into_iter().next();
            let is_first = |first: &Addition| {
                theirs
                    .beyond(&ours)
                    .iter()
                    .all(|other| other.at >= first.at)
            };
            let first = first.filter(|first| sequences[index].is_straight() && is_first(first));
            let idler = ours
                .beyond(&theirs)
                .into_iter()
                .find(|added| added.what.contains("nop"));
            let idler = idler.filter(|_| ours.idle_states() > theirs.idle_states());
            // What llc alone adds takes up states too.
            if let Some(added) = first
                .or(idler)
                .filter(|_| own_alarms.is_empty() && missed.is_empty())
            {
                note(
                    Class::Excess,
                    None,
                    &theirs,
                    &added,
                    format!("ours has {} more before {}", added.what, ours.0[added.at].1),
                );
            }
            let needs_mending = !theirs.beyond(&bare.functions[index].spaced()).is_empty();
            Outcome {
                versions: [theirs, ours],
                needs_mending,
                disagreements,
            }
        });
    outcomes.collect()
}

/// Leaves out one step after another from each example, while it still disagrees in the same way.
fn shorten(chip: Chip, mut examples: Vec<(Kind, Sequence, String)>) -> BTreeSet<(Kind, String)> {
    let mut shortest = BTreeSet::new();
    while !examples.is_empty() {
        let candidates: Vec<_> = examples.iter().map(|example| example.1.shorter()).collect();
        let mut outcomes = judge(chip, &candidates.concat()).into_iter();
        for ((kind, _, text), candidates) in
            std::mem::take(&mut examples).into_iter().zip(candidates)
        {
            let judged: Vec<_> = candidates.into_iter().zip(&mut outcomes).collect();
            match judged.into_iter().find(|(_, outcome)| outcome.has(&kind)) {
                Some((sequence, outcome)) => {
                    examples.push((kind.clone(), sequence, outcome.show(&kind)))
                }
                None => _ = shortest.insert((kind, text)),
            }
        }
    }
    shortest
}

#[test]
#[ignore = "needs llc-22 and llvm-mc-22"]
fn random_sequences_agree_with_llc() {
    let usual = if runs_all() { 1000 } else { 100 };
    let draws = std::env::var("ASMCAPS_TEST_DRAWS").map_or(usual, |count| count.parse().unwrap());
    let (mut known, mut unexplained) = (BTreeMap::<_, usize>::new(), 0);
    let mut rows = String::from(
        "| Config | Sequences | llc mends | Mended alike | Agree | Known difference | Unexplained |\n",
    );
    for chip in Chip::each(GENERATIONS) {
        let (table, mut random) = (Table::new(chip), seeded(chip));
        let sequences: Vec<_> = (0..draws).map(|_| table.sequence(&mut random)).collect();
        let outcomes: Vec<_> = sequences
            .chunks(500)
            .flat_map(|batch| judge(chip, batch))
            .collect();
        let mut by_length: Vec<_> = sequences.iter().zip(&outcomes).collect();
        by_length.sort_by_key(|(sequence, _)| sequence.len());
        let (mut examples, mut counts) = (
            BTreeMap::<_, BTreeMap<_, _>>::new(),
            BTreeMap::<_, usize>::new(),
        );
        for (sequence, outcome) in by_length {
            for (kind, place, _) in &outcome.disagreements {
                if let Some(explanation) = kind.explanation {
                    *known.entry(explanation).or_default() += 1;
                    continue;
                }
                *counts.entry(kind).or_default() += 1;
                let by_place = examples.entry(kind).or_default();
                if by_place.len() < 2 {
                    by_place
                        .entry(place)
                        .or_insert_with(|| (kind.clone(), sequence.clone(), outcome.show(kind)));
                }
            }
        }
        for (kind, text) in shorten(
            chip,
            examples
                .into_values()
                .flat_map(BTreeMap::into_values)
                .collect(),
        ) {
            println!(
                "{chip} {:?} {} ({} of this kind): {text}",
                kind.class, kind.what, counts[&kind]
            );
        }
        let count =
            |holds: &dyn Fn(&Outcome) -> bool| outcomes.iter().filter(|each| holds(each)).count();
        let mended = count(&|each| each.needs_mending);
        let alike = count(&|each| each.versions[0].0 == each.versions[1].0);
        let agree = count(&|each| each.disagreements.is_empty());
        let wrong = count(&|each| {
            each.disagreements
                .iter()
                .any(|(kind, ..)| kind.explanation.is_none())
        });
        rows += &format!(
            "| {chip} | {draws} | {mended} | {alike} | {agree} | {} | {wrong} |\n",
            draws - agree - wrong
        );
        assert!(
            mended > draws / 8,
            "{chip}: too few sequences need anything"
        );
        unexplained += wrong;
    }
    println!("{rows}");
    for (explanation, count) in known {
        println!("{count:>6}  {explanation}");
    }
    assert_eq!(
        unexplained, 0,
        "sequences disagree with llc for no known reason"
    );
}
