//! What to write in place of a rejected AMD instruction. Candidates come from the data in
//! [`rewrites`] and from the operations, and only one that the tool accepts is shown.

use super::hints::{Asking, Hint, Search};
use super::operations::{Patterns, Use};
use super::rewrites::{self, Context};
use super::written::Written;
use crate::amdgpu::statement::Statement;
use crate::matrix::{Cell, Status};
use crate::probe::{Catalogue, Probe};
use crate::target::Lang;
use crate::toolchain::language::syntax_of;
use indexmap::{IndexMap, IndexSet};
use std::sync::Arc;

/// How many rewrites can follow each other, as when both a name and an operand have changed.
const MAX_STEPS: usize = 3;

/// A statement that the tool rejects, or that misleads.
#[derive(Default)]
pub(super) struct Rejected<'a> {
    pub text: &'a str,
    /// The same as an `asm` statement has it.
    pub template: Option<&'a str>,
    /// The index among its [spans](Written::spans) of what the tool points at.
    pub part: Option<usize>,
    pub message: &'a str,
    /// Lines that set the symbols which it names.
    pub symbols: String,
}

pub(super) struct Remedy {
    /// Replacements or else advice.
    pub hints: Vec<Hint>,
    /// The statement with its symbols, if that draws the same error by itself.
    pub alone: Option<Arc<Probe>>,
}

/// Code that might stand in for an instruction.
#[derive(Clone, Default)]
pub(super) struct Candidate {
    pub text: String,
    /// The same in the user's words, which in inline assembly are not registers.
    pub shown: String,
    /// Lines by which the assembler refuses operands that would give it another meaning.
    pub checks: String,
    pub why: Vec<String>,
    pub differs: Vec<String>,
    pub operation: Option<String>,
}

impl Search<'_> {
    /// Two batches answer for all: one on the operations, and one on every candidate.
    pub(super) fn remedies(self, rejected: &[Rejected], catalogue: &Catalogue) -> Vec<Remedy> {
        let mut candidates = Vec::from_iter(rejected.iter().map(|it| self.rewritten(it)));
        self.add_operations(&mut candidates, catalogue);

        let whole = |rejected: &Rejected, it: &Candidate| {
            format!("{}{}{}", rejected.symbols, it.checks, it.text)
        };
        let texts = rejected.iter().zip(&candidates);
        let texts = texts.flat_map(|(rejected, all)| all.iter().map(|it| whole(rejected, it)));
        let texts = IndexSet::<String>::from_iter(texts);
        let probes = Vec::from_iter(texts.iter().enumerate().map(|(index, text)| {
            Arc::new(Probe::from_text(&index.to_string(), Lang::Amdgcn, text))
        }));
        let cells = self.cells(&probes);

        let remedy = |(rejected, mut candidates): (&Rejected, Vec<Candidate>)| {
            let answer = |it: &Candidate| {
                let index = texts.get_index_of(&whole(rejected, it))?;
                Some((&probes[index], cells[index].as_deref()?))
            };
            // A warning may be of a name that this chip lacks, and takes for a symbol.
            let is_good =
                |cell: &Cell| cell.status == Status::Supported && cell.warnings.is_empty();
            let is_same = |cell: &Cell| cell.errors.iter().any(|it| it.message == rejected.message);
            let own = candidates.first().and_then(answer);
            // One that passes alone fails because of its neighbours, and so would any other.
            let fails = own.is_some_and(|(_, cell)| !is_good(cell));
            candidates.retain(|it| fails && answer(it).is_some_and(|(_, cell)| is_good(cell)));
            let mut hints = self.best(candidates);
            if hints.is_empty() {
                hints.extend(self.advice(rejected));
            }
            let alone = own
                .filter(|(_, cell)| is_same(cell))
                .map(|(probe, _)| probe.clone());
            Remedy { hints, alone }
        };
        rejected.iter().zip(candidates).map(remedy).collect()
    }

    /// The instruction itself, and then what the rewrites make of it, in the fewest steps first.
    fn rewritten(self, rejected: &Rejected) -> Vec<Candidate> {
        if !Statement::parse(rejected.text).is_instruction() {
            return Vec::new();
        }
        let mut all = vec![Candidate {
            text: rejected.text.into(),
            shown: rejected.template.unwrap_or(rejected.text).into(),
            ..Candidate::default()
        }];
        let (context, mut done) = (self.context(rejected), 0);
        for _ in 0..MAX_STEPS {
            let next = Vec::from_iter(all[done..].iter().flat_map(|it| context.rewrites(it)));
            done = all.len();
            for candidate in next {
                if all.iter().all(|known| known.text != candidate.text) {
                    all.push(candidate);
                }
            }
        }
        all
    }

    /// Adds the variants of each operation that one of an instruction's candidates is a use of.
    fn add_operations(self, all: &mut [Vec<Candidate>], catalogue: &Catalogue) {
        let mut patterns = Patterns::new(catalogue, self.config, Lang::Amdgcn);
        let uses = Vec::from_iter(all.iter().map(|candidates| {
            let exact = candidates.iter().filter(|it| it.differs.is_empty());
            Vec::from_iter(exact.filter_map(|candidate| patterns.use_in(candidate)))
        }));
        let operations = uses
            .iter()
            .flatten()
            .map(|it| (&it.operation.id, it.operation.clone()));
        let operations = IndexMap::<_, _>::from_iter(operations);
        let cells = self.cells(&Vec::from_iter(operations.values().cloned()));
        let cell = |it: &Use| cells[operations.get_index_of(&it.operation.id)?].clone();
        for (candidates, uses) in all.iter_mut().zip(&uses) {
            let known = uses.iter().filter_map(|it| Some((it, cell(it)?)));
            candidates.extend(known.flat_map(|(it, cell)| it.variants(&cell, self.config)));
        }
    }

    /// The first that means the same. Without one, the first from the data and the first from an
    /// operation, which differ in different ways.
    fn best(self, mut good: Vec<Candidate>) -> Vec<Hint> {
        for candidate in &mut good {
            candidate
                .differs
                .extend(rewrites::caveats(candidate, self.config));
        }
        let first = |is_operation| {
            good.iter()
                .find(|it| it.operation.is_some() == is_operation)
        };
        let mut best = Vec::from_iter([false, true].into_iter().filter_map(first));
        best.dedup_by_key(|it| crate::text::single_spaced(&it.text));
        if let Some(same) = best.iter().find(|it| it.differs.is_empty()) {
            best = vec![same];
        }
        let hint = |it: &Candidate| Hint::Replacement {
            text: it.shown.clone(),
            why: it.why.clone(),
            differs: it.differs.clone(),
            operation: it.operation.clone(),
        };
        best.into_iter().map(hint).collect()
    }

    fn advice(self, rejected: &Rejected) -> Option<Hint> {
        let written = Written::parse(rejected.text)?;
        let is_good = |text: String| {
            let probe = Probe::from_text("witness", Lang::Amdgcn, rejected.symbols.clone() + &text);
            self.work_here(&[Arc::new(probe)])[0]
        };
        let mut all = self.context(rejected).advice(&written).into_iter();
        let (text, _) = all.find(|(_, witness)| witness.clone().is_none_or(is_good))?;
        Some(Hint::Advice { text })
    }

    fn context<'c>(self, rejected: &Rejected<'c>) -> Context<'c>
    where
        Self: 'c,
    {
        Context {
            config: self.config,
            message: rejected.message,
            part: rejected.part,
        }
    }

    /// For `explain`: the operations and replacements for those sources that are one instruction.
    /// A mnemonic borrows its operands from one of the `places` where it works.
    pub(super) fn instead_of(
        self,
        probe: &Arc<Probe>,
        sources: &[&str],
        places: &[Hint],
        catalogue: &Catalogue,
    ) -> IndexSet<Hint> {
        let example = self.example(probe, places);
        let sources = example
            .as_deref()
            .map_or(sources.to_vec(), |text| vec![text]);
        let texts = sources
            .iter()
            .filter_map(|source| only_instruction(source, probe.lang));
        let search = Self {
            asking: Asking::Snippets,
            ..self
        };
        let operations = |text| search.operations_with(text, probe.lang, catalogue);
        let mut hints = IndexSet::from_iter(texts.clone().flat_map(operations));
        if probe.lang == Lang::Amdgcn {
            let cell = self.row.results.get(&probe.id);
            let message = cell.and_then(|cell| cell.diagnostic.as_deref());
            let rejected = Vec::from_iter(texts.map(|text| Rejected {
                text,
                message: message.unwrap_or_default(),
                ..Rejected::default()
            }));
            hints.extend(
                (search.remedies(&rejected, catalogue).into_iter()).flat_map(|it| it.hints),
            );
        }
        hints
    }

    fn example(self, probe: &Arc<Probe>, places: &[Hint]) -> Option<Arc<str>> {
        let config = places.iter().find_map(|hint| match (hint, self.asking) {
            (Hint::Targets { configs }, Asking::Mnemonics(_)) if probe.lang == Lang::Amdgcn => {
                self.prober.target_database().config(configs.first()?).ok()
            }
            _ => None,
        })?;
        let prober = &self.prober.clone().encodings(true);
        let rows = Search { prober, ..self }.rows(std::slice::from_ref(probe), &[config]);
        rows.first()?.results.get(&probe.id)?.text.clone()
    }
}

/// The one line of a source that is no comment or declaration, if there is just one.
fn only_instruction(source: &str, lang: Lang) -> Option<&str> {
    let comment = syntax_of(lang).comment();
    let lines = source.lines().filter_map(|line| line.split(comment).next());
    let mut lines = (lines.map(str::trim)).filter(|line| line.starts_with(char::is_alphabetic));
    lines.next().filter(|_| lines.next().is_none())
}
