//! The errors of a checked input, grouped by cause.

use super::advice;
use super::hints::Hint;
use super::site::{Faulty, Site, Sources};
use super::written::Written;
use crate::engine::Prober;
use crate::matrix::{Diagnostic, Matrix, Status};
use crate::probe::{Catalogue, Probe};
use crate::report::render::layout::grouped;
use crate::target::Config;
use indexmap::{IndexMap, IndexSet};
use std::sync::Arc;

/// How many of a cause's errors are given with their text, unless it has more messages than that.
const MAX_SITES: usize = 5;

/// Errors that the same targets give, and that the same change would mend.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Cause {
    /// The verdict that it leads to. A warning has [`Status::Supported`].
    pub status: Status,
    /// The indices of the matrix's rows that have it.
    pub rows: Vec<usize>,
    /// How many errors it draws on each of those.
    pub count: usize,
    /// A few of them. One for each message comes before any other.
    pub sites: Vec<Site>,
    /// The AMD mnemonics or directives that draw them, the commonest first.
    pub subjects: Vec<Subject>,
    /// How to mend the first site. A replacement has been assembled for each row. Other flags, tools
    /// and targets have been tried from the first row only.
    pub hints: Vec<Hint>,
    /// Whether the whole input works with the other flags, tools and targets of those hints, and not
    /// only this statement.
    pub hints_mend_all: bool,
}

/// One mnemonic or directive among a cause's errors.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Subject {
    /// Its name, with no suffix such as `_e32`.
    pub name: String,
    /// How many of the errors are about it.
    pub count: usize,
    /// The mnemonic to write in its place, where nothing else changes.
    pub becomes: Option<String>,
}

/// Errors with one message on the same rows, about statements of one shape. The tools are asked
/// only about the first.
#[derive(Clone)]
pub(super) struct Kind<'a> {
    pub status: Status,
    pub rows: Vec<usize>,
    pub errors: Vec<&'a Diagnostic>,
    pub faulty: Option<Faulty>,
    pub hints: Vec<Hint>,
    pub hints_mend_all: bool,
}

/// The errors and warnings that a matrix has for a checked input, grouped by cause and in the order
/// in which they first appear.
///
/// With a `search`, each gets hints. That needs the prober and the configs which made the matrix, and
/// a catalogue of operations.
///
/// ```
/// use asmcaps::report::causes;
/// use asmcaps::{Catalogue, Lang, Probe, Prober, Targets};
/// use std::sync::Arc;
///
/// let (prober, configs) = (Prober::new().toolchain("rustc"), [Targets::builtin().config("gfx1201")?]);
/// let input = Arc::new(Probe::from_text("k", Lang::Amdgcn, "s_cmpk_eq_u32 s4, 7\ns_cmpk_eq_u32 s5, 8"));
/// let matrix = prober.probe(&Catalogue::from_iter([input.clone()]), &configs)?;
///
/// let causes = causes(&input, &matrix, Some((&prober, &configs, &Catalogue::builtin())));
/// assert_eq!((causes.len(), causes[0].count), (1, 2));
/// assert!(causes[0].hints[0].to_string().starts_with("write `s_cmp_eq_u32 s4, 7`"));
/// # Ok::<(), asmcaps::Error>(())
/// ```
pub fn causes(
    input: &Arc<Probe>,
    matrix: &Matrix,
    search: Option<(&Prober, &[Config], &Catalogue)>,
) -> Vec<Cause> {
    let mut sources = Sources::of(input);
    let mut kinds = kinds(input, matrix, &mut sources);
    if let Some((prober, configs, operations)) = search {
        kinds = advice::with_hints(kinds, input, matrix, prober, configs, operations);
    }
    let key = |kind: &Kind| (kind.status, kind.rows.clone(), kind.remedy());
    let groups = grouped(kinds.into_iter().map(|kind| (key(&kind), kind)));
    let cause = |kinds| Cause::of(kinds, &mut sources);
    groups.into_values().map(cause).collect()
}

fn kinds<'a>(input: &Probe, matrix: &'a Matrix, sources: &mut Sources) -> Vec<Kind<'a>> {
    // A loop draws one error many times, and each time counts.
    let mut sayers: IndexMap<(Status, &Diagnostic, usize), Vec<usize>> = IndexMap::new();
    for (index, row) in matrix.configs.iter().enumerate() {
        let cell = row.results.get(input.id());
        let Some(cell) = cell.filter(|cell| cell.status != Status::Error) else {
            continue;
        };
        let errors = cell.errors.iter().map(|error| (cell.status, error));
        let mut times = IndexMap::<_, usize>::new();
        for (status, said) in errors.chain(cell.warnings.iter().map(|it| (Status::Supported, it))) {
            let time = times.entry(said).and_modify(|it| *it += 1).or_default();
            sayers.entry((status, said, *time)).or_default().push(index);
        }
    }
    let mut groups: IndexMap<_, Vec<&Diagnostic>> = IndexMap::new();
    for ((status, error, _), rows) in sayers {
        let shape = sources.statement(error).and_then(|faulty| {
            let written = Written::parse(&faulty.text)?;
            Some((written.shape(), written.part_at(faulty.at)))
        });
        let key = (status, rows, &error.message, shape);
        groups.entry(key).or_default().push(error);
    }
    let kinds = groups.into_iter().map(|((status, rows, ..), errors)| Kind {
        status,
        rows,
        faulty: sources.site(errors[0]).1,
        errors,
        hints: Vec::new(),
        hints_mend_all: false,
    });
    kinds.collect()
}

impl Kind<'_> {
    fn name(&self) -> Option<String> {
        let text = &self.faulty.as_ref()?.text;
        let head = || text.split_whitespace().next().map(String::from);
        Written::parse(text).map(|it| it.name).or_else(head)
    }

    /// Its new mnemonic, if the best replacement changes nothing else.
    fn becomes(&self) -> Option<String> {
        let (Some(Hint::Replacement { text, .. }), Some(faulty)) =
            (self.hints.first(), &self.faulty)
        else {
            return None;
        };
        let old = Written::parse(faulty.template.as_ref().unwrap_or(&faulty.text))?;
        let new = Written::parse(text)?;
        let is_renamed = old.name != new.name && old.operands == new.operands;
        (is_renamed && old.modifiers == new.modifiers).then_some(new.name)
    }

    /// What kinds have in common if one report can speak for them all.
    fn remedy(&self) -> (Vec<Hint>, Vec<String>) {
        match self.hints.first() {
            Some(Hint::Replacement { why, differs, .. }) => {
                let is_particular = why.is_empty() && self.becomes().is_none();
                let name = self.name().filter(|_| is_particular);
                (
                    Vec::new(),
                    [why, differs]
                        .into_iter()
                        .flatten()
                        .cloned()
                        .chain(name)
                        .collect(),
                )
            }
            Some(hint @ (Hint::Flag { .. } | Hint::Advice { .. })) if !self.hints_mend_all => {
                (vec![hint.clone()], Vec::new())
            }
            _ => (self.hints.clone(), vec![self.errors[0].message.clone()]),
        }
    }
}

impl Cause {
    fn of(mut kinds: Vec<Kind>, sources: &mut Sources) -> Self {
        // The example is one with the most help, and of those the commonest.
        kinds.sort_by_key(|kind| std::cmp::Reverse((kind.hints.len(), kind.errors.len())));
        let mut subjects = IndexMap::<_, usize>::new();
        for (kind, name) in kinds.iter().filter_map(|kind| Some((kind, kind.name()?))) {
            *subjects.entry((name, kind.becomes())).or_default() += kind.errors.len();
        }
        subjects.sort_by(|_, a, _, b| b.cmp(a));
        let subjects = subjects
            .into_iter()
            .map(|((name, becomes), count)| Subject {
                name,
                count,
                becomes,
            });

        let firsts = kinds.iter().map(|kind| kind.errors[0]);
        let mut messages = IndexSet::new();
        let mut shown = IndexSet::<&Diagnostic>::from_iter(
            (firsts.clone()).filter(|error| messages.insert(&error.message)),
        );
        let all = kinds.iter().flat_map(|kind| kind.errors.iter().copied());
        for error in firsts.chain(all.clone()) {
            if shown.len() < MAX_SITES {
                shown.insert(error);
            }
        }
        Self {
            status: kinds[0].status,
            rows: kinds[0].rows.clone(),
            count: all.count(),
            sites: shown.iter().map(|error| sources.site(error).0).collect(),
            subjects: subjects.collect(),
            hints: kinds[0].hints.clone(),
            hints_mend_all: kinds[0].hints_mend_all,
        }
    }
}
