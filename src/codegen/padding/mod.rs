//! The wait states that an AMD operation carries where nothing sees its neighbours.
//!
//! No tool is needed: the analysis reads the variant's text with its example operands. What it asks
//! for then goes at the same places in the text with the real ones.

#[cfg(test)]
mod tests;

use crate::amdgpu::analysis::{self, Code, Entry, EntryKind, Line, UNFINISHED};
use crate::amdgpu::instruction::Instruction;
use crate::amdgpu::operand::{File, Registers, added_up};
use crate::amdgpu::statement::{Statement, pieces, without_comments};
use crate::error::{Error, Result};
use crate::probe::definition::Variant;
use crate::probe::helpers::when_blank;
use crate::probe::jinja::Variables;
use crate::probe::{Catalogue, Probe};
use crate::target::{Config, Targets};

/// The optional operands that change the padding, each with an example of its being given.
const DPP: (&str, &str) = ("dpp", "row_mirror");
const CHAIN: (&str, &str) = ("chain", "1");

/// An operation with one of these counts on its own layout, and so has to pad itself.
const STEERING: [&str; 5] = ["s_branch", "s_cbranch", "s_getpc", "s_get_pc", "s_clause"];

/// What becomes of an operation's memory accesses.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(super) enum Waits {
    #[default]
    Left,
    AtOnce,
}

/// What stands before each instruction that does work, and after the last.
type Gaps = Vec<Vec<String>>;

#[derive(Default)]
pub(super) struct Padding {
    /// Without and with `dpp`, each without and with `chain`, as far as the operation has them.
    cases: [[Option<Gaps>; 2]; 2],
    examples: Variables,
}

/// The operands that are registers such as VCC, whose hazards an example does not show.
pub(super) fn named_registers(operands: &Variables) -> Variables {
    let is_named =
        |text: &str| Registers::parse(text.trim()).is_some_and(|it| it.file == File::Named);
    let mut named = operands.clone();
    named.retain(|_, value| value.as_str().is_some_and(is_named));
    named
}

impl Padding {
    /// An operation that the analysis cannot read gets none. The error is for a built-in one that
    /// may need some on a chip whose rules are not known.
    pub(super) fn of(
        probe: &Probe,
        variant: &Variant,
        config: &Config,
        named: &Variables,
        waits: Waits,
    ) -> Result<Self> {
        if !probe.lang.is_amd_assembly() || !probe.is_operation() {
            return Ok(Self::default());
        }
        let examples = probe
            .examples(variant, config)
            .map_err(|why| probe.fault(why))?;
        let takes = |(name, _): (&str, &str)| probe.definition.optional.contains_key(name);
        let text = |given: &[(&str, &str)], changes: &Variables| {
            let mut operands = examples.clone();
            operands.extend(given.iter().map(|&(name, text)| (name.into(), text.into())));
            operands.extend(changes.clone());
            instructions(&probe.emit(variant, config, operands).ok()?.0)
        };
        if let Err(why) = analysis::chip::Chip::of(config) {
            let is_own = |own: std::sync::Arc<Probe>| std::ptr::eq(&*own, probe);
            let given = Vec::from_iter([DPP].into_iter().filter(|it| takes(*it)));
            let is_builtin = Catalogue::builtin().find(probe.id()).is_some_and(is_own);
            return match is_builtin && text(&given, named).is_none_or(|it| is_padded_anywhere(&it))
            {
                true => Err(Error::NoVerdict(format!(
                    "`{}` may need wait states, and {why}",
                    probe.id
                ))),
                false => Ok(Self::default()),
            };
        }
        let allowed: &[&str] = match waits {
            Waits::Left => &[UNFINISHED.name],
            Waits::AtOnce => &[],
        };
        // A wide buffer store needs wait states only if its offset is a constant.
        let constant = Variables::from([("soffset".into(), "0".into())]);
        let applies = |changes: &&Variables| changes.keys().any(|it| examples.contains_key(it));
        let gaps = |given: &[(&str, &str)]| {
            let (mut gaps, plain) = (Gaps::new(), text(given, &Variables::new())?);
            widen(&mut gaps, &plain, EntryKind::Operation, config, allowed)?;
            for changes in [&constant, named].into_iter().filter(applies) {
                let text = text(given, changes)?;
                widen(&mut gaps, &text, EntryKind::Operation, config, allowed)?;
            }
            if given.contains(&CHAIN) {
                *gaps.last_mut()? = between_repeats(&gaps, &plain, config)?;
            }
            Some(gaps)
        };
        let cases = [[&[][..], &[CHAIN]], [&[DPP], &[DPP, CHAIN]]].map(|by_chain| {
            by_chain.map(|given| {
                let is_possible = given.iter().all(|it| takes(*it));
                is_possible.then(|| gaps(given).unwrap_or_default())
            })
        });
        Ok(Self { cases, examples })
    }

    pub(super) fn is_empty(&self) -> bool {
        self.cases
            .iter()
            .flatten()
            .flatten()
            .flatten()
            .all(Vec::is_empty)
    }

    /// The variant's code for these operands, padded.
    pub(super) fn around(&self, code: &str, operands: &Variables) -> String {
        if self.is_empty() {
            return code.into();
        }
        let plain = without_comments(code);
        let works = Vec::from_iter(plain.lines().map(|line| does_work(&Statement::parse(line))));
        let count = works.iter().filter(|works| **works).count();
        let either = |(name, _): (&str, &str), texts: [Option<String>; 2]| match texts {
            [Some(off), Some(on)] if off != on => {
                let operand = operands.get(name)?;
                let texts = [
                    when_blank(true, operand, off),
                    when_blank(false, operand, on),
                ];
                Some(texts.join("\n").trim().to_owned())
            }
            [off, _] => off,
        };
        let gap = |at: usize| {
            let text = |gaps: &Option<Gaps>| {
                let gaps = gaps.as_ref().filter(|gaps| gaps.len() == count + 1)?;
                Some(self.with_real(&gaps[at].join("\n"), operands))
            };
            let by_dpp = self.cases.each_ref();
            either(DPP, by_dpp.map(|it| either(CHAIN, it.each_ref().map(text)))).unwrap_or_default()
        };
        let (mut lines, mut done) = (Vec::new(), 0);
        for (line, works) in code.lines().zip(works) {
            lines.extend(works.then(|| gap(done)));
            lines.push(line.into());
            done += usize::from(works);
        }
        lines.push(gap(count));
        lines.retain(|line| !line.is_empty());
        lines.join("\n")
    }

    /// Some remedies name an operand.
    fn with_real(&self, text: &str, operands: &Variables) -> String {
        let real = |word: &str| {
            let is_it = |(_, it): &(_, &minijinja::Value)| {
                word.starts_with('v') && it.as_str() == Some(word)
            };
            let name = self.examples.iter().find(is_it)?.0;
            Some(operands.get(name)?.to_string())
        };
        let words = pieces(text).map(|(word, after)| real(word).unwrap_or(word.into()) + after);
        words.collect()
    }
}

/// An operation's own waits and padding may come and go with its operands.
fn does_work(statement: &Statement) -> bool {
    statement.is_instruction()
        && !statement.is_one_of(&["s_nop", "v_nop"])
        && !statement.head.starts_with("s_wait")
}

/// The lines of a text as LLVM would print them, as far as the analysis minds. `None` unless it has
/// only instructions, which run one after another.
fn instructions(code: &str) -> Option<Vec<String>> {
    let code = without_comments(code);
    let lines = code.lines().filter(|line| !line.trim().is_empty());
    let printed = lines.map(Statement::parse).map(|statement| {
        let steers = STEERING.iter().any(|it| statement.head.starts_with(it));
        if steers || !statement.is_instruction() || statement.labels().next().is_some() {
            return None;
        }
        let is_dpp = Instruction::parse(statement.text).any(Instruction::is_dpp);
        Some(added_up(statement.text) + if is_dpp { " row_mask:0xf" } else { "" })
    });
    printed.collect()
}

/// The text with what is in its gaps, each line with the number of the gap that is before it.
fn padded<'a>(gaps: &'a Gaps, text: &'a [String]) -> Vec<(usize, &'a str)> {
    let gap = |at: usize| gaps[at].iter().map(move |line| (at, line.as_str()));
    let (mut lines, mut done) = (Vec::new(), 0);
    for line in text {
        let works = does_work(&Statement::parse(line));
        lines.extend(gap(done).filter(|_| works).chain([(done, line.as_str())]));
        done += usize::from(works);
    }
    lines.extend(gap(done));
    lines
}

/// Adds what a text needs besides what is in the gaps.
fn widen(
    gaps: &mut Gaps,
    text: &[String],
    kind: EntryKind,
    config: &Config,
    allowed: &[&str],
) -> Option<()> {
    let count = text
        .iter()
        .filter(|it| does_work(&Statement::parse(it)))
        .count();
    if gaps.is_empty() {
        gaps.resize(count + 1, Vec::new());
    }
    let known = (gaps.len() == count + 1).then(|| gaps.clone())?;
    let lines = padded(&known, text);
    let line = |(address, &(_, text)): (u64, _)| Line {
        address,
        // Too short to hold a field, so that each is read from the text.
        bytes: &[0],
        text,
        is_unresolved: false,
    };
    let code = Code {
        config,
        lines: (0..).zip(&lines).map(line).collect(),
        entries: vec![Entry {
            name: "",
            address: 0,
            kind,
        }],
        has_imports: false,
    };
    let found = analysis::analyse(&code, allowed);
    for fault in found.faults {
        let gap = lines.get(fault.effect?).map_or(count, |line| line.0);
        gaps[gap].extend(fault.remedy);
    }
    found.lost.is_empty().then_some(())
}

/// What must come between an operation and a repeat of it, besides its padding at the start.
fn between_repeats(gaps: &Gaps, text: &[String], config: &Config) -> Option<Vec<String>> {
    let (_, before) = gaps.split_last()?;
    let mut twice = [before, before, &[Vec::new()]].concat();
    widen(
        &mut twice,
        &[text, text].concat(),
        EntryKind::Fragment,
        config,
        &[],
    )?;
    let added = twice[before.len()..].iter().zip(before);
    Some(
        added
            .flat_map(|(now, own)| now[own.len()..].to_vec())
            .collect(),
    )
}

/// Whether any current chip pads these instructions when it replays no memory access.
fn is_padded_anywhere(text: &[String]) -> bool {
    let targets = Targets::builtin();
    let current = targets.iter().filter(|target| target.current);
    let mut configs = current.filter_map(|target| targets.config(&target.name).ok());
    configs.any(|config| {
        let (mut gaps, allowed) = (Gaps::new(), [UNFINISHED.name, "xnack-clause"]);
        widen(&mut gaps, text, EntryKind::Operation, &config, &allowed);
        gaps.iter().any(|gap| !gap.is_empty())
    })
}
