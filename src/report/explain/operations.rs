//! Reads an instruction as a use of an operation, and writes that use with the variants of a chip.

use super::hints::{Hint, Search};
use super::replacement::Candidate;
use super::written::{Written, scratch_note, spare_registers};
use crate::amdgpu::instruction::Instruction;
use crate::amdgpu::number::Number;
use crate::amdgpu::operand::{File, Registers};
use crate::codegen::fitting;
use crate::matrix::Cell;
use crate::probe::definition::Variant;
use crate::probe::jinja::Variables;
use crate::probe::{Catalogue, Probe};
use crate::target::{Config, Lang};
use crate::text::leading_name;
use indexmap::IndexMap;
use std::collections::HashMap;
use std::sync::Arc;

/// Starts the name that stands for an operand in a pattern.
const HOLE: &str = "asmcaps_";
/// The fact by which variants may differ and still take the same operands for the same purpose.
const FLUSHES: &str = "flushes_denormals";

/// A variant that is one instruction, with holes for its operands.
struct Pattern {
    operation: Arc<Probe>,
    variant: usize,
    written: Written,
}

/// The patterns of a catalogue, made for each family of mnemonics when it is first asked about.
pub(super) struct Patterns<'a> {
    catalogue: &'a Catalogue,
    config: &'a Config,
    lang: Lang,
    by_stem: HashMap<String, Vec<Pattern>>,
}

/// An instruction, as an operation and its operands.
pub(super) struct Use {
    pub operation: Arc<Probe>,
    variant: usize,
    operands: Variables,
    /// The same in the user's words.
    shown: Variables,
    from: Candidate,
}

impl<'a> Patterns<'a> {
    pub(super) fn new(catalogue: &'a Catalogue, config: &'a Config, lang: Lang) -> Self {
        Self {
            catalogue,
            config,
            lang,
            by_stem: HashMap::new(),
        }
    }

    /// Those with a mnemonic. A plain operation comes before one that has a longer name for a
    /// special purpose.
    fn of(&mut self, name: &str) -> impl Iterator<Item = &Pattern> {
        // The rest may come from a parameter, as in `buffer_load_{{ size }}`.
        let stem = Vec::from_iter(leading_name(name).split('_').take(2)).join("_");
        let patterns = self.by_stem.entry(stem).or_insert_with_key(|stem| {
            let operations = self.catalogue.mentioning(stem);
            let mut operations =
                Vec::from_iter(operations.filter(|it| it.is_operation() && it.lang == self.lang));
            operations.sort_by_key(|it| &it.id);
            let pattern = |(it, variant)| Pattern::new(it, variant, self.config);
            let variants = |it: &'_ Arc<Probe>| 0..it.variants().len();
            let all = operations
                .into_iter()
                .flat_map(|it| variants(it).map(move |index| (it, index)));
            all.filter_map(pattern).collect()
        });
        patterns.iter().filter(move |it| it.written.name == name)
    }

    pub(super) fn use_in(&mut self, candidate: &Candidate) -> Option<Use> {
        let (real, shown) = (
            Written::parse(&candidate.text)?,
            Written::parse(&candidate.shown)?,
        );
        self.of(&real.name).find_map(|pattern| {
            Some(Use {
                operation: pattern.operation.clone(),
                variant: pattern.variant,
                operands: pattern.bind(&real)?,
                shown: pattern.bind(&shown)?,
                from: candidate.clone(),
            })
        })
    }
}

impl Pattern {
    /// There is none for a variant that writes a register which the operation does not promise,
    /// since the user's code may read that.
    fn new(operation: &Arc<Probe>, index: usize, config: &Config) -> Option<Self> {
        let (definition, variant) = (&operation.definition, &operation.variants()[index]);
        let names = definition.parameters().into_iter();
        let mut holes =
            Variables::from_iter(names.map(|it| (it.clone(), format!("{HOLE}{it}").into())));
        if definition.takes.contains_key("dpp") {
            holes.insert("dpp".into(), format!("{HOLE}dpp:0").into());
        }
        let (text, _) = operation.emit(variant, config, holes).ok()?;
        let written = Written::parse(text.trim_end_matches(';'))?;
        extra_clobbers(operation, variant)
            .next()
            .is_none()
            .then(|| Self {
                operation: operation.clone(),
                variant: index,
                written,
            })
    }

    /// The operands with which it is that instruction.
    fn bind(&self, given: &Written) -> Option<Variables> {
        let (pattern, definition) = (&self.written, &self.operation.definition);
        if pattern.operands.len() != given.operands.len() {
            return None;
        }
        let mut pairs = Vec::from_iter(pattern.operands.iter().zip(&given.operands));
        let mut bound = IndexMap::<&str, String>::new();
        let is_fixed = |keyword: &str| pattern.modifiers.iter().any(|(own, _)| own == keyword);
        for (keyword, value) in &pattern.modifiers {
            let theirs = given.modifiers.iter().find(|(theirs, _)| theirs == keyword);
            match (value, theirs) {
                (Some(value), Some((_, Some(theirs)))) => pairs.push((value, theirs)),
                (None, Some((_, None))) => {}
                (Some(value), None) if keyword.starts_with(HOLE) || value.starts_with(HOLE) => {}
                _ => return None,
            }
        }
        let others = given.modifiers_where(|keyword| !is_fixed(keyword));
        if is_fixed(&format!("{HOLE}dpp")) && !others.is_empty() {
            bound.insert("dpp", others);
        } else if !are_defaults(&others) {
            return None;
        }
        for (pattern, given) in pairs {
            let Some((name, value)) = filling(pattern, given) else {
                (pattern.replace(' ', "") == given.replace(' ', "")).then_some(())?;
                continue;
            };
            (*bound.entry(name).or_insert(value.clone()) == value).then_some(())?;
        }
        let defaults = definition
            .optional
            .iter()
            .map(|(name, it)| (name.clone(), it.into()));
        let bound = bound
            .into_iter()
            .map(|(name, value)| (name.into(), value.into()));
        let operands = Variables::from_iter(defaults.chain(bound));
        (definition
            .all_operands()
            .all(|(name, _)| operands.contains_key(name)))
        .then_some(operands)
    }
}

/// Whether these modifiers say only what holds without them.
fn are_defaults(modifiers: &str) -> bool {
    (modifiers.split_whitespace()).all(|it| ["row_mask:0xf", "bank_mask:0xf"].contains(&it))
}

/// The hole that a pattern's operand has, and what an instruction's operand puts there.
fn filling<'a>(pattern: &'a str, given: &str) -> Option<(&'a str, String)> {
    if let Some(name) = pattern
        .strip_prefix(HOLE)
        .filter(|it| leading_name(it) == *it)
    {
        return Some((name, given.into()));
    }
    // As in `v[first:first+1]`.
    let (name, last) = pattern
        .strip_prefix("v[")?
        .strip_prefix(HOLE)?
        .split_once(':')?;
    let count = last
        .strip_suffix(']')?
        .rsplit_once('+')?
        .1
        .parse::<i64>()
        .ok()?
        + 1;
    let given =
        Registers::parse(given).filter(|it| it.file == File::Vector && !it.is_modified())?;
    (given.count == Some(Number::Known(count))).then(|| (name, given.first.to_string()))
}

fn extra_clobbers<'a>(
    operation: &'a Probe,
    variant: &'a Variant,
) -> impl Iterator<Item = &'a String> {
    let gives = &operation.definition.gives;
    let is_given = |name: &str| gives.iter().any(|it| it.name().eq_ignore_ascii_case(name));
    variant.clobbers.iter().filter(move |name| !is_given(name))
}

impl Use {
    /// The same use in each variant that the cell allows, best first.
    pub(super) fn variants(&self, cell: &Cell, config: &Config) -> Vec<Candidate> {
        let operands = |variant: &Variant| self.with_scratch(&self.operands, variant);
        let fitting = fitting::variants(&self.operation, cell, config, operands).into_iter();
        let candidates = fitting.filter_map(|(variant, checks)| {
            let emit = |operands| {
                let operands = self.with_scratch(operands, variant);
                let (text, _) = self.operation.emit(variant, config, operands).ok()?;
                let lines = text.lines().map(|line| {
                    let words = line.split_whitespace().filter(|word| *word != "offset:0");
                    Vec::from_iter(words).join(" ")
                });
                Some(Vec::from_iter(lines).join("\n"))
            };
            let text = emit(&self.operands)?;
            Some(Candidate {
                differs: self.differences(variant, &text)?,
                shown: emit(&self.shown)?,
                text,
                checks,
                why: self.from.why.clone(),
                operation: Some(self.operation.id().into()),
            })
        });
        candidates.collect()
    }

    fn scratch(&self, variant: &Variant) -> Vec<(String, String)> {
        let (mut vector, mut scalar) = ['v', 's']
            .map(|it| spare_registers(it, &self.from.text))
            .into();
        let registers = variant.scratch.iter().filter_map(|(name, example)| {
            let is_scalar = example.as_str()?.starts_with('s');
            Some((
                name.clone(),
                if is_scalar {
                    scalar.next()
                } else {
                    vector.next()
                }?,
            ))
        });
        registers.collect()
    }

    fn with_scratch(&self, operands: &Variables, variant: &Variant) -> Variables {
        let scratch = self
            .scratch(variant)
            .into_iter()
            .map(|(name, it)| (name, it.into()));
        operands.clone().into_iter().chain(scratch).collect()
    }

    /// How a variant's code differs from the instruction. `None` if it takes its operands in
    /// another layout, as a matrix instruction may, or makes a lane mask narrower.
    fn differences(&self, variant: &Variant, code: &str) -> Option<Vec<String>> {
        let own = &self.operation.variants()[self.variant];
        let mut names = own.facts.keys().chain(variant.facts.keys());
        let differs = |name: &str| own.facts.get(name) != variant.facts.get(name);
        let narrows = code.contains("vcc_lo") && !self.from.text.contains("vcc_lo");
        if narrows || names.any(|name| name != FLUSHES && differs(name)) {
            return None;
        }
        let flushes = variant.facts.get(FLUSHES).filter(|_| differs(FLUSHES));
        let denormals = flushes.map(|flushes| match flushes.as_bool() {
            Some(true) => "it flushes denormals, whatever the kernel's mode",
            _ => "it keeps denormals if the kernel's mode does",
        });
        let is_dpp = Instruction::parse(&self.from.text).any(Instruction::is_dpp);
        let lanes = (is_dpp && code.contains('\n')).then_some("every lane must be active");
        let clobbers = extra_clobbers(&self.operation, variant);
        let scratch = Vec::from_iter(self.scratch(variant).into_iter().map(|(_, it)| it));
        let all = (denormals.into_iter().chain(lanes).map(String::from))
            .chain(clobbers.map(|name| format!("it overwrites {}", name.to_uppercase())))
            .chain(scratch_note(&scratch));
        Some(all.collect())
    }
}

impl Search<'_> {
    /// The operations that work on the config and have a line as one of their variants. A PTX
    /// mnemonic says all that matters, and so does an AMD one that has no operands.
    pub(super) fn operations_with(
        self,
        line: &str,
        lang: Lang,
        catalogue: &Catalogue,
    ) -> Vec<Hint> {
        let written = Written::parse(line.trim().trim_end_matches(';'));
        let Some(written) = written.filter(|it| it.name.starts_with(char::is_alphabetic)) else {
            return Vec::new();
        };
        let mut patterns = Patterns::new(catalogue, self.config, lang);
        let is_all = lang != Lang::Amdgcn || written.spans.len() == 1;
        let matching =
            (patterns.of(&written.name)).filter(|it| is_all || it.bind(&written).is_some());
        let mut operations = Vec::from_iter(matching.map(|it| it.operation.clone()));
        operations.dedup_by_key(|it| it.id.clone());
        let working = operations.iter().zip(self.work_here(&operations));
        working
            .filter(|(_, works)| *works)
            .map(|(it, _)| Hint::Operation {
                id: it.id().into(),
                doc: it.doc.clone(),
            })
            .collect()
    }
}
