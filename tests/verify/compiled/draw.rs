//! Random kernels from `instructions.txt`.

use super::chip::Chip;
use proptest::prelude::RngExt;
use proptest::test_runner::TestRng;
use regex::{Captures, Regex};
use std::sync::LazyLock;

#[derive(Clone, Debug, PartialEq)]
pub enum Step {
    /// A line of machine IR, so many times.
    Work(String, usize),
    Label(usize),
    Branch(&'static str, usize),
    Jump(usize),
}

#[derive(Clone, Debug)]
pub struct Sequence(Vec<Step>);

/// The lines that a chip has, by theme. The first theme is the filler for all others.
pub struct Table {
    chip: Chip,
    themes: Vec<Vec<&'static str>>,
}

fn pick<T: Copy>(random: &mut TestRng, choices: &[T]) -> T {
    choices[random.random_range(0..choices.len())]
}

/// So many registers in a row, out of few enough that most lines share one.
fn registers(random: &mut TestRng, file: &str, count: u32) -> String {
    let first = match (file, count) {
        (_, 1) => pick(random, &[0, 0, 0, 1, 1, 1, 2, 3, 4, 8, 16]),
        (_, 2) | ("v" | "a", 3 | 4) => pick(random, &[0, 0, 0, 2, 2, 4, 8]),
        // The assembler refuses a wide result that overlaps its accumulator only in part.
        _ => pick(random, &[0, 0, 1, 1, 2]) % (64 / count) * count,
    };
    let each = (first..first + count).map(|number| format!("{file}gpr{number}"));
    format!("${}", each.collect::<Vec<_>>().join("_"))
}

impl Table {
    pub fn new(chip: Chip) -> Self {
        let themes = include_str!("instructions.txt")
            .split("\n== ")
            .skip(1)
            .map(|theme| {
                let lines = theme
                    .lines()
                    .skip(1)
                    .filter_map(|line| line.split_once(' '));
                lines
                    .filter(|(chips, _)| chip.is_in(chips))
                    .map(|(_, text)| text.trim())
                    .collect::<Vec<_>>()
            });
        Self {
            chip,
            themes: themes.filter(|lines| !lines.is_empty()).collect(),
        }
    }

    fn instance(&self, random: &mut TestRng, template: &str, results: &str) -> Step {
        static PATTERNS: LazyLock<[Regex; 3]> = LazyLock::new(|| {
            [
                r"\[([^\]]*)\]",
                r"\{([a-z=]+)([0-9]*)\}",
                r"(?:^|= )([A-Z]+)_",
            ]
            .map(|pattern| Regex::new(pattern).unwrap())
        });
        let [choice, hole, unit] = &*PATTERNS;
        let text = choice.replace_all(template, |found: &Captures| {
            pick(random, &found[1].split('|').collect::<Vec<_>>()).to_owned()
        });
        let (times, text) = text.split_once(" x ").unwrap_or(("1", &text));
        let (is_wide, mut first) = (self.chip.wave == 64, None);
        let text = hole.replace_all(text, |found: &Captures| {
            let count = found[2].parse().unwrap_or(1);
            let filled = match &found[1] {
                "=" => first.clone().unwrap(),
                "w" => self.chip.wave.to_string(),
                "form" => if results == "v" { "_vgprcd" } else { "" }.into(),
                "exec" => if is_wide { "$exec" } else { "$exec_lo" }.into(),
                "m" if random.random_bool(0.35) => if is_wide { "$vcc" } else { "$vcc_lo" }.into(),
                "m" => registers(random, "s", self.chip.wave / 32),
                // gfx908 cannot store from an accumulation register.
                "r" if count == 1 && self.chip.is_in("908") => registers(random, "v", count),
                "r" => registers(random, results, count),
                file => registers(random, file, count),
            };
            first.get_or_insert_with(|| filled.clone());
            filled
        });
        let (code, accesses) = text.split_at(text.find(" ::").unwrap_or(text.len()));
        let implicit = match &unit.captures(code).unwrap()[1] {
            "S" => "",
            "V" => "implicit $exec, implicit $mode",
            "FLAT" | "SCRATCH" => "implicit $exec, implicit $flat_scr",
            _ => "implicit $exec",
        };
        let joint = if code.contains(' ') && !implicit.is_empty() {
            ", "
        } else {
            " "
        };
        Step::Work(
            format!("{code}{joint}{implicit}{accesses}"),
            times.parse().unwrap(),
        )
    }

    /// A few kinds of instruction, mostly of one theme, so that those that bear on each other meet.
    pub fn sequence(&self, random: &mut TestRng) -> Sequence {
        let theme = |random: &mut TestRng| &self.themes[random.random_range(1..self.themes.len())];
        let main = theme(random);
        let kinds = (0..random.random_range(2..7)).map(|_| {
            let from = if random.random_bool(0.85) {
                main
            } else {
                theme(random)
            };
            pick(random, from)
        });
        let kinds: Vec<_> = kinds.collect();
        let results = if self.chip.is_in("908") {
            "a"
        } else {
            pick(random, &["v", "v", "a"])
        };
        // Pairs leave llc no room for its known oversights, so they must agree exactly.
        let length = if random.random_bool(0.2) {
            2
        } else {
            random.random_range(3..13)
        };
        let steps = (0..length).map(|_| {
            let from = if length == 2 || random.random_bool(0.75) {
                &kinds
            } else {
                &self.themes[0]
            };
            let template = pick(random, from);
            self.instance(random, template, results)
        });
        let mut steps: Vec<_> = steps.collect();
        let conditions = [
            "SCC0 %bb.?, implicit $scc",
            "SCC1 %bb.?, implicit $scc",
            "EXECZ %bb.?, implicit $exec",
            "VCCNZ %bb.?, implicit $vcc",
        ];
        for label in
            (0..pick(random, &[0, 0, 0, 1, 1, 2]).min(length - 2)).map(|index| 100 + 2 * index)
        {
            let branch = Step::Branch(pick(random, &conditions), label);
            let shape = match random.random_range(0..5) {
                0 | 1 => vec![vec![branch], vec![Step::Label(label)]],
                2 | 3 => vec![vec![Step::Label(label)], vec![branch]],
                _ => vec![
                    vec![branch],
                    vec![Step::Jump(label + 1), Step::Label(label)],
                    vec![Step::Label(label + 1)],
                ],
            };
            let mut at = 0;
            for part in shape {
                at = random.random_range(at..=steps.len());
                // Only a label can follow a jump, or there would be code that nothing reaches.
                at += usize::from(at > 0 && matches!(steps[at - 1], Step::Jump(_)));
                steps.splice(at..at, part.clone());
                at += part.len();
            }
        }
        Sequence(steps)
    }
}

impl Sequence {
    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn is_straight(&self) -> bool {
        self.0.iter().all(|step| matches!(step, Step::Work(..)))
    }

    pub fn machine(&self) -> Vec<String> {
        let mut lines = vec!["bb.0:".to_owned()];
        for (at, step) in self.0.iter().enumerate() {
            match step {
                Step::Work(text, times) => lines.extend(vec![text.clone(); *times]),
                Step::Label(label) => lines.push(format!("bb.{label}:")),
                Step::Jump(label) => lines.push(format!("S_BRANCH %bb.{label}")),
                Step::Branch(condition, label) => {
                    lines.push(format!(
                        "S_CBRANCH_{}",
                        condition.replace('?', &label.to_string())
                    ));
                    lines.push(format!("bb.{}:", at + 1));
                }
            }
        }
        lines.push("S_ENDPGM 0".into());
        lines
    }

    /// Each way to leave out one instruction, or one branch with its labels.
    pub fn shorter(&self) -> Vec<Self> {
        let group = |step: &Step| match step {
            Step::Work(..) => None,
            Step::Label(label) | Step::Branch(_, label) | Step::Jump(label) => Some(label / 2),
        };
        let without = |(at, step): (usize, &Step)| {
            let stays = |(index, other): &(usize, &Step)| {
                *index != at && (group(step).is_none() || group(step) != group(other))
            };
            Self(
                self.0
                    .iter()
                    .enumerate()
                    .filter(stays)
                    .map(|(_, step)| step.clone())
                    .collect(),
            )
        };
        let removable = self
            .0
            .iter()
            .enumerate()
            .filter(|(_, step)| matches!(step, Step::Work(..) | Step::Branch(..)));
        removable.map(without).collect()
    }
}
