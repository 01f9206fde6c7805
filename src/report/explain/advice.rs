//! Finds hints for the errors of a checked input. The tools are asked about one statement of each
//! kind, all in one batch, and about the whole input only where no statement fails by itself.

use super::causes::Kind;
use super::hints::{Asking, Hint, Search};
use super::replacement::{Rejected, Remedy};
use super::written::Written;
use crate::engine::{Prober, Session};
use crate::matrix::{Matrix, Status};
use crate::probe::{Catalogue, Probe};
use crate::target::{Config, Lang};
use crate::toolchain::language::syntax_of;
use crate::toolchain::llvm::assembly::symbols_at;
use crate::toolchain::{Job, Want};
use indexmap::{IndexMap, IndexSet};
use std::collections::HashMap;
use std::sync::Arc;

/// How many kinds of error in one input get hints.
const MAX_KINDS: usize = 500;
/// From how many rows other flags, tools and targets are tried, which takes some dozens of runs.
const MAX_SEARCHES: usize = 6;

/// The kinds with their hints. One that is mended differently on its rows is split.
pub(super) fn with_hints<'a>(
    kinds: Vec<Kind<'a>>,
    input: &Arc<Probe>,
    matrix: &Matrix,
    prober: &Prober,
    configs: &[Config],
    operations: &Catalogue,
) -> Vec<Kind<'a>> {
    // A compiler's arguments and macros mean nothing to its assembler.
    let mut assembler = prober.clone();
    if input.lang != Lang::Amdgcn {
        (assembler.options.args, assembler.options.defines) = Default::default();
    }
    let search = |prober, index: usize| {
        let row = &matrix.configs[index];
        Some(Search {
            prober,
            config: configs.iter().find(|config| config.name() == row.name)?,
            row,
            asking: Asking::Snippets,
        })
    };
    let faults = kinds.iter().take(MAX_KINDS).enumerate();
    let faults =
        faults.filter(|(_, kind)| kind.status != Status::Supported && kind.faulty.is_some());
    let rows = IndexSet::<usize>::from_iter(faults.clone().flat_map(|(_, it)| it.rows.clone()));
    let by_row = prober.pool().map(&Vec::from_iter(rows), |&row| {
        let own = faults.clone().filter(|(_, kind)| kind.rows.contains(&row));
        let (indices, own): (Vec<usize>, Vec<&Kind>) = own.unzip();
        let rejected = search(prober, row)?.rejected(input, &own);
        let remedies = search(&assembler, row)?.remedies(&rejected, operations);
        Some(Vec::from_iter(
            (indices.into_iter().map(|index| (index, row))).zip(remedies),
        ))
    });
    let remedies = HashMap::<_, Remedy>::from_iter(by_row.into_iter().flatten().flatten());

    // Each with its statement, if that fails by itself on the first row.
    let mut split: Vec<(Kind, Option<Arc<Probe>>)> = Vec::new();
    for (index, kind) in kinds.into_iter().enumerate() {
        let mut alike: IndexMap<Vec<Hint>, Vec<usize>> = IndexMap::new();
        for &row in &kind.rows {
            let hints = remedies.get(&(index, row)).map(|it| it.hints.clone());
            alike
                .entry(hints.unwrap_or_default())
                .or_default()
                .push(row);
        }
        for (hints, rows) in alike {
            let alone = remedies
                .get(&(index, rows[0]))
                .and_then(|it| it.alone.clone());
            let kind = kind.clone();
            split.push((
                Kind {
                    hints,
                    rows,
                    ..kind
                },
                alone,
            ));
        }
    }

    let mut by_first_row: IndexMap<usize, Vec<_>> = IndexMap::new();
    for entry in split
        .iter_mut()
        .filter(|(it, _)| it.status == Status::Unsupported)
    {
        by_first_row.entry(entry.0.rows[0]).or_default().push(entry);
    }
    for (row, mut kinds) in by_first_row.into_iter().take(MAX_SEARCHES) {
        let (Some(whole), Some(by_statement)) = (search(prober, row), search(&assembler, row))
        else {
            continue;
        };
        if kinds.iter().any(|(_, alone)| alone.is_some()) {
            by_statement.add_places(&mut kinds);
        } else {
            let open = kinds.iter_mut().map(|(kind, _)| kind);
            whole.add_places_for_whole(input, open.collect(), operations);
        }
    }
    split.into_iter().map(|(kind, _)| kind).collect()
}

impl Search<'_> {
    /// The first statement of each kind, with the values that its symbols have in the input.
    fn rejected<'k>(self, input: &Probe, kinds: &[&'k Kind]) -> Vec<Rejected<'k>> {
        let faulty = kinds.iter().filter_map(|kind| kind.faulty.as_ref());
        let texts = Vec::from_iter(faulty.clone().map(|it| it.text.as_str()));
        let may_set = ["=", ".set", ".equ", "include"].map(|it| input.source().contains(it));
        let has_symbols =
            |text: &&str| !text.starts_with('.') && syntax_of(Lang::Amdgcn).can_fail_late(text);
        let needs_symbols = matches!(input.lang, Lang::Amdgcn | Lang::AmdgcnCpp)
            && may_set.contains(&true)
            && texts.iter().any(has_symbols);
        let symbols = needs_symbols.then(|| self.symbols(input, &texts)).flatten();
        let mut symbols = symbols.into_iter().flatten();
        let rejected = faulty.zip(kinds).map(|(faulty, kind)| Rejected {
            text: &faulty.text,
            template: faulty.template.as_deref(),
            part: Written::parse(&faulty.text).and_then(|it| it.part_at(faulty.at)),
            message: &kind.errors[0].message,
            symbols: symbols.next().unwrap_or_default(),
        });
        rejected.collect()
    }

    fn symbols(self, input: &Probe, statements: &[&str]) -> Option<Vec<String>> {
        let lineup = self.lineup(input.lang.into())?;
        let session = Session::new(self.prober, &lineup, self.config, input.lang).ok()?;
        let job = Job {
            folder: input.place.folder.as_deref(),
            ..session.job(Want::Verdict)
        };
        let joined = syntax_of(input.lang).join(&job, &[input.source()]);
        Some(symbols_at(&job, &joined.text, statements))
    }

    /// Adds the flags with which each statement works or, if nothing else helps, the tools and targets.
    fn add_places(self, kinds: &mut [&mut (Kind, Option<Arc<Probe>>)]) {
        let mut add = |is_open: &dyn Fn(&Kind) -> bool, find: &dyn Fn(&[Arc<Probe>]) -> _| {
            let open = kinds.iter_mut().filter(|(kind, _)| is_open(kind));
            let open = open.filter_map(|(kind, alone)| Some((kind, alone.clone()?)));
            let (open, probes): (Vec<_>, Vec<_>) = open.unzip();
            let found: Vec<Vec<Hint>> = find(&probes);
            for (kind, hints) in open.into_iter().zip(found).filter(|(_, it)| !it.is_empty()) {
                kind.hints
                    .retain(|hint| !matches!(hint, Hint::Advice { .. }));
                kind.hints.splice(0..0, hints);
            }
        };
        // No flag brings back an instruction that is known to have gone.
        let has_gone = |kind: &Kind| {
            !kind.hints.is_empty()
                && kind.errors[0]
                    .message
                    .starts_with("instruction not supported")
        };
        add(&|kind| !has_gone(kind), &|probes| self.on_same_chip(probes));
        add(&|kind| kind.hints.is_empty(), &|probes| {
            self.elsewhere(probes)
        });
    }

    /// Gives the first kind that has no advice the places where the whole input works.
    fn add_places_for_whole(
        self,
        input: &Arc<Probe>,
        kinds: Vec<&mut Kind>,
        operations: &Catalogue,
    ) {
        let mut open = Vec::from_iter(kinds.into_iter().filter(|kind| kind.hints.is_empty()));
        if let Some(first) = open.first_mut() {
            first.hints = self.nearest(std::slice::from_ref(input)).remove(0);
            first.hints_mend_all = true;
        }
        if input.lang == Lang::Ptx {
            let lines = Vec::from_iter(input.source().lines());
            for kind in open.into_iter().take(MAX_KINDS) {
                let line = (kind.errors[0].line).and_then(|it| lines.get(it.checked_sub(1)?));
                let found = line.map(|line| self.operations_with(line, input.lang, operations));
                kind.hints.extend(found.into_iter().flatten());
            }
        }
    }
}
