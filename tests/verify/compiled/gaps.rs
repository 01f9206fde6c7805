//! The waits and wait states between instructions, by what they do and not how they are spelled.

use regex::Regex;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

/// The instruction on a line of assembly, without its comment.
pub fn instruction(line: &str) -> Option<&str> {
    let text = line.trim_ascii_start();
    text.as_bytes()
        .first()
        .filter(|first| first.is_ascii_lowercase())?;
    let text = text[..text.find(';').unwrap_or(text.len())].trim_ascii_end();
    (text.as_bytes().last() != Some(&b':')).then_some(text)
}

pub fn mnemonic(text: &str) -> &str {
    text.split(' ').next().unwrap()
}

pub fn is_wait_or_nop(text: &str) -> bool {
    ["s_wait", "s_nop", "v_nop"]
        .iter()
        .any(|start| text.starts_with(start))
}

/// The instructions that LLVM uses as remedies, though they are no waits: a move that changes
/// nothing, and a flush of scalar stores.
fn other_remedy(text: &str) -> Option<&'static str> {
    let (name, operands) = text.split_once(' ').unwrap_or((text, ""));
    let (to, from) = operands.split_once(", ").unwrap_or(("", " "));
    match name {
        "v_mov_b32" | "v_mov_b32_e32" if to == from => Some("v_mov"),
        "s_mov_b32" | "s_mov_b64" if to == from && to.starts_with("vcc") => Some("vccz"),
        "s_mov_b32" if to == "null" => Some("s_mov"),
        "s_dcache_wb" => Some("s_dcache_wb"),
        _ => None,
    }
}

pub fn number(text: &str) -> u32 {
    let parsed = match text.strip_prefix("0x") {
        Some(digits) => u32::from_str_radix(digits, 16),
        None => text.parse(),
    };
    parsed.unwrap_or_else(|_| panic!("{text:?} is no number"))
}

/// What stands before an instruction or a label.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Gap {
    /// Idle states, by the instruction that gives them.
    states: BTreeMap<&'static str, u32>,
    /// The value to which each counter must fall.
    counters: BTreeMap<String, u32>,
}

impl Gap {
    /// Returns false for an instruction that does work.
    fn add(&mut self, text: &str) -> bool {
        static FIELD: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"([a-z_]+)\(([0-9]+)\)").unwrap());
        if !["s_wait", "s_nop", "v_nop", "v_mov_b32", "s_mov", "s_dcache"]
            .iter()
            .any(|start| text.starts_with(start))
        {
            return false;
        }
        let (name, last) = (mnemonic(text), text.rsplit(' ').next().unwrap());
        let mut wait = |counter: &str, count: u32| {
            let least = self
                .counters
                .entry(counter.replace("depctr_", ""))
                .or_insert(count);
            *least = count.min(*least);
        };
        if name == "s_nop" {
            *self.states.entry("s_nop").or_default() += number(last) + 1;
        } else if let Some(kind) =
            other_remedy(text).or(name.starts_with("v_nop").then_some("v_nop"))
        {
            *self.states.entry(kind).or_default() += 1;
        } else if !name.starts_with("s_wait") {
            return false;
        } else if text.contains('(') {
            for field in FIELD.captures_iter(text) {
                wait(&field[1], number(&field[2]));
            }
        } else if name.ends_with("_alu") || name.ends_with("_depctr") {
            // LLVM prints a number where a bit that the chip ignores is not the usual one.
            let fields = [
                ("sa_sdst", 0, 1),
                ("va_vcc", 1, 1),
                ("vm_vsrc", 2, 7),
                ("hold_cnt", 7, 1),
                ("va_ssrc", 8, 1),
                ("va_sdst", 9, 7),
                ("va_vdst", 12, 15),
            ];
            for (field, shift, most) in fields {
                if number(last) >> shift & most != most {
                    wait(field, number(last) >> shift & most);
                }
            }
        } else if let Some(first) = name.strip_suffix("cnt_dscnt") {
            wait(
                &format!("{}cnt", &first["s_wait_".len()..]),
                number(last) >> 8,
            );
            wait("dscnt", number(last) & 63);
        } else {
            wait(name.rsplit('_').next().unwrap(), number(last));
        }
        true
    }

    pub fn of(text: &str) -> Self {
        let mut gap = Self::default();
        gap.add(text);
        gap
    }

    /// What this gap has and the other lacks, such as `vmcnt(2)` and `s_nop(3)`.
    pub fn beyond(&self, other: &Self) -> BTreeSet<String> {
        let states = self.states.iter().filter_map(|(kind, &count)| {
            let more = count.saturating_sub(*other.states.get(kind).unwrap_or(&0));
            (more > 0).then(|| format!("{kind}({more})"))
        });
        let is_stricter = |(name, count): &(&String, &u32)| {
            other
                .counters
                .get(*name)
                .is_none_or(|theirs| *count < theirs)
        };
        let counters = self.counters.iter().filter(is_stricter);
        states
            .chain(counters.map(|(name, count)| format!("{name}({count})")))
            .collect()
    }
}

/// A function as the instructions that do work and the labels, each with the gap before it.
#[derive(Clone, Debug, Default)]
pub struct Spaced(pub Vec<(Gap, String)>);

/// Something that one version of a function has and another lacks.
#[derive(Clone, Debug, PartialEq)]
pub struct Addition {
    /// An index into [`Spaced`].
    pub at: usize,
    /// Such as `vmcnt(2)` or `s_nop(3)`.
    pub what: String,
}

impl Addition {
    /// What is added, without its count.
    pub fn kind(&self) -> &str {
        self.what.split('(').next().unwrap()
    }
}

impl Spaced {
    pub fn new<'a>(lines: impl IntoIterator<Item = &'a str>) -> Self {
        let (mut steps, mut gap) = (Vec::new(), Gap::default());
        for line in lines {
            let label = line.starts_with(".LBB").then_some(line);
            // llc sets the register bank again whenever it is asked.
            let text = instruction(line).filter(|text| !text.starts_with("s_set_vgpr_msb"));
            if let Some(step) = label.or(text.filter(|text| !gap.add(text))) {
                steps.push((std::mem::take(&mut gap), step.into()));
            }
        }
        Self(steps)
    }

    /// The steps that can come next. A long branch ends at the label that its sum names.
    pub fn successors(&self, at: usize) -> Vec<usize> {
        let text = &self.0[at].1;
        let is_jump = ["s_branch", "s_setpc", "s_set_pc", "s_add_pc", "s_endpgm"]
            .iter()
            .any(|start| text.starts_with(start));
        let names = if text.starts_with("s_setpc") {
            &self.0[at.saturating_sub(1)].1
        } else {
            text
        };
        let label = names
            .find(".LBB")
            .filter(|&start| start > 0)
            .map(|start| names[start..].split('-').next().unwrap());

        let target = label
            .filter(|_| is_jump || text.starts_with("s_cbranch"))
            .and_then(|label| {
                self.0
                    .iter()
                    .position(|step| step.1.strip_suffix(':') == Some(label))
            });
        target
            .into_iter()
            .chain((!is_jump && at + 1 < self.0.len()).then_some(at + 1))
            .collect()
    }

    /// The steps that can come after one, up to and with those that `stops` picks.
    pub fn reached(&self, from: usize, stops: impl Fn(&Gap, &str) -> bool) -> BTreeSet<usize> {
        let (mut reached, mut open) = (BTreeSet::new(), self.successors(from));
        while let Some(at) = open.pop() {
            if reached.insert(at) && !stops(&self.0[at].0, &self.0[at].1) {
                open.extend(self.successors(at));
            }
        }
        reached
    }

    /// The cycles spent on `s_nop` and `v_nop`.
    pub fn idle_states(&self) -> u32 {
        let states = self.0.iter().flat_map(|(gap, _)| &gap.states);
        states
            .filter(|(kind, _)| kind.ends_with("nop"))
            .map(|(_, count)| count)
            .sum()
    }

    pub fn beyond(&self, other: &Self) -> Vec<Addition> {
        let names = |code: &Self| {
            code.0
                .iter()
                // llc numbers the labels afresh.
                .map(|(_, text)| mnemonic(text).split(".LBB").next().unwrap().to_owned())
                .collect::<Vec<_>>()
        };
        assert_eq!(names(self), names(other), "these are not the same code");
        let gaps = self
            .0
            .iter()
            .zip(&other.0)
            .enumerate()
            .filter(|(_, (ours, theirs))| ours.0 != theirs.0);
        gaps.flat_map(|(at, (ours, theirs))| {
            ours.0
                .beyond(&theirs.0)
                .into_iter()
                .map(move |what| Addition { at, what })
        })
        .collect()
    }

    /// One line a step, with the gaps of each version beside it.
    pub fn table(versions: &[(&str, &Self)], steps: std::ops::Range<usize>) -> String {
        let row = |at: usize| {
            let gaps = versions.iter().filter_map(|(name, code)| {
                let gap = Vec::from_iter(code.0[at].0.beyond(&Gap::default())).join(" ");
                (!gap.is_empty()).then(|| format!("  {name}: {gap}"))
            });
            format!(
                "    {:<60}{}",
                versions[0].1.0[at].1,
                gaps.collect::<String>()
            )
            .trim_end()
            .to_owned()
        };
        let rows: Vec<_> = steps.map(row).collect();
        let runs = rows.chunk_by(|a, b| a == b).map(|run| match run.len() {
            1 => format!("{}\n", run[0]),
            count => format!("{}  ({count} times)\n", run[0]),
        });
        runs.collect()
    }
}

#[test]
fn gaps_are_compared_by_what_they_do() {
    let code = |text: &str| Spaced::new(text.split('|'));
    let split = code("s_wait_loadcnt 0x1|s_wait_dscnt 2|s_nop 0|s_nop 1|s_endpgm");
    let joined = code("s_nop 2|s_wait_loadcnt_dscnt 0x102 ; both|s_endpgm");
    assert_eq!(
        (split.beyond(&joined), joined.beyond(&split)),
        (vec![], vec![])
    );
    let more =
        code("s_wait_loadcnt 0|s_wait_dscnt 3|s_nop 4|s_wait_alu 0xfffe|s_endpgm").beyond(&split);
    let more: Vec<_> = more.iter().map(|each| each.what.as_str()).collect();
    assert_eq!(more, ["loadcnt(0)", "s_nop(2)", "sa_sdst(0)"]);
}
