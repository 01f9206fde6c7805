//! What `check` found, for a person to read.

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};
use asmcaps::matrix::{Diagnostic, Status};
use asmcaps::plumbing::printable;
use asmcaps::report::{Hint, kernel_name};
use asmcaps::{Catalogue, Config, Matrix, Probe, Prober, Row};
use indexmap::{IndexMap, IndexSet};
use std::sync::Arc;

/// How many failing lines are shown for each file and group of targets.
const MAX_SHOWN: usize = 20;
/// How many groups of failing lines get hints, each of which takes some dozens of runs.
const MAX_HINTED: usize = 6;

/// What a diagnostic means for its input.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Kind {
    /// It is accepted all the same.
    Warning,
    Misleading,
    Rejection,
}

pub struct Findings<'a> {
    matrix: &'a Matrix,
    renderer: Renderer,
    /// What to look for hints with, if they are wanted.
    search: Option<(&'a Prober, &'a [Config])>,
    hinted: usize,
}

impl<'a> Findings<'a> {
    pub fn new(
        matrix: &'a Matrix,
        color: bool,
        search: Option<(&'a Prober, &'a [Config])>,
    ) -> Self {
        let renderer = if color {
            Renderer::styled()
        } else {
            Renderer::plain()
        };
        Self {
            matrix,
            renderer,
            search,
            hinted: 0,
        }
    }

    /// Each failing line in place, grouped by the targets that reject it, and then a summary.
    pub fn describe(&mut self, input: &Arc<Probe>) -> String {
        let rows = &self.matrix.configs;
        let labels = labels(rows);
        let label = |&index: &usize| labels[index].clone();
        let mut verdicts =
            [Kind::Warning, Kind::Misleading, Kind::Rejection].map(|kind| (kind, Vec::new()));
        let mut sayers: IndexMap<(Kind, &Diagnostic), Vec<usize>> = IndexMap::new();
        let mut tools = IndexSet::new();
        for (index, row) in rows.iter().enumerate() {
            let Some(cell) = row.results.get(input.id()) else {
                continue;
            };
            let kind = match cell.status {
                Status::Supported => Kind::Warning,
                Status::Misleading => Kind::Misleading,
                Status::Unsupported => Kind::Rejection,
                Status::Error => continue,
            };
            verdicts[kind as usize].1.push(label(&index));
            tools.insert(cell.toolchain.as_deref().unwrap_or(&row.toolchain));
            let errors = cell.errors.iter().map(|error| (kind, error));
            for said in errors.chain(cell.warnings.iter().map(|warning| (Kind::Warning, warning))) {
                sayers.entry(said).or_default().push(index);
            }
        }
        let mut groups: IndexMap<(Kind, Vec<usize>), Vec<&Diagnostic>> = IndexMap::new();
        for ((kind, said), mut group) in sayers {
            group.dedup();
            groups.entry((kind, group)).or_default().push(said);
        }

        let mut text = String::new();
        for ((kind, group), mut errors) in groups {
            errors.sort_by_key(|error| (&error.file, error.line));
            let targets: Vec<String> = group.iter().map(label).collect();
            let hints = match kind {
                Kind::Rejection => self.hints(input, &rows[group[0]], group.len() > 1, &errors),
                _ => Vec::new(),
            };
            text += &(in_place(input, kind, &targets, &errors, &hints, &self.renderer) + "\n\n");
        }
        let tools = Vec::from_iter(tools).join(", ");
        for (kind, targets) in verdicts {
            if !targets.is_empty() {
                let verdict = match kind {
                    Kind::Warning => format!("accepted by {tools}"),
                    Kind::Misleading => format!("assembled by {tools}, but misleading,"),
                    Kind::Rejection => format!("rejected by {tools}"),
                };
                text += &printable(&format!(
                    "{}: {verdict} on {}\n",
                    input.id(),
                    targets.join(", ")
                ));
            }
        }
        text
    }

    /// A table of its kernels for each target that accepts it.
    pub fn kernels(&self, input: &Probe) -> String {
        let rows = &self.matrix.configs;
        let table = |(row, label): (&Row, String)| {
            let cell = row.results.get(input.id())?;
            let table = match cell.kernels.as_deref() {
                None if cell.status != Status::Supported => return None,
                None => "  no resources were recorded\n".into(),
                Some([]) => "  no kernels\n".into(),
                Some(all) => crate::kernels::table(
                    all.iter().map(|it| (Some(it), kernel_name(it))).collect(),
                ),
            };
            Some(printable(&format!("\n{} on {label}\n", input.id())) + &table)
        };
        rows.iter().zip(labels(rows)).filter_map(table).collect()
    }

    /// They are found for one row of a group, and need not hold for the others.
    fn hints(
        &mut self,
        input: &Arc<Probe>,
        row: &Row,
        is_one_of_many: bool,
        errors: &[&Diagnostic],
    ) -> Vec<String> {
        let Some((prober, configs)) = self.search.filter(|_| self.hinted < MAX_HINTED) else {
            return Vec::new();
        };
        let Some(config) = configs.iter().find(|config| config.name() == row.name) else {
            return Vec::new();
        };
        self.hinted += 1;
        let hints = asmcaps::report::hints(prober, input, config, row, &Catalogue::builtin());
        let is_one_line = input.source().trim_end().lines().count() == 1;
        let is_shown =
            |line: &Option<usize>| line.is_none() || errors.iter().any(|error| error.line == *line);
        let shown = hints
            .iter()
            .filter(|(line, _)| is_shown(line))
            .map(|(line, hint)| {
                let part = match line {
                    _ if is_one_line => String::new(),
                    Some(number) => format!("line {number}: "),
                    None => "the whole input ".into(),
                };
                let is_local = is_one_of_many && !matches!(hint, Hint::Targets { .. });
                let target = if is_local {
                    format!("on {}, ", row.name)
                } else {
                    String::new()
                };
                format!("{target}{part}{hint}")
            });
        shown.collect()
    }
}

/// Each row's name, with its toolchain if several are compared.
fn labels(rows: &[Row]) -> Vec<String> {
    let compares = rows.windows(2).any(|rows| rows[0].name == rows[1].name);
    let label = |row: &Row| match compares {
        true => format!("{} ({})", row.name, row.toolchain),
        false => row.name.clone(),
    };
    rows.iter().map(label).collect()
}

fn in_place(
    input: &Probe,
    kind: Kind,
    targets: &[String],
    errors: &[&Diagnostic],
    hints: &[String],
    renderer: &Renderer,
) -> String {
    let (level, verdict) = match kind {
        Kind::Warning => (Level::WARNING, "accepted"),
        Kind::Misleading => (Level::ERROR, "misleading"),
        Kind::Rejection => (Level::ERROR, "rejected"),
    };
    let title = printable(&format!("{verdict} on {}", targets.join(", ")));
    let mut report = annotate_snippets::Group::with_title(level.clone().primary_title(title));
    let shown = &errors[..errors.len().min(MAX_SHOWN)];
    for errors in shown.chunk_by(|a, b| a.file == b.file) {
        let file = errors[0].file.as_deref();
        let source = file.map_or(input.source().into(), |file| {
            asmcaps::plumbing::read_source(file).unwrap_or_default()
        });
        let mut placed = Vec::new();
        for error in errors {
            match span(&source, error) {
                Some(span) => placed.push(
                    AnnotationKind::Primary
                        .span(span)
                        .label(printable(&error.message)),
                ),
                None => report = report.element(level.clone().message(printable(&error.message))),
            }
        }
        if !placed.is_empty() {
            report = report.element(
                Snippet::source(source)
                    .path(printable(file.unwrap_or(input.id())))
                    .annotations(placed),
            );
        }
    }
    if errors.len() > shown.len() {
        report = report.element(Level::NOTE.message(format!(
            "and {} more; --format json lists them all",
            errors.len() - shown.len()
        )));
    }
    renderer.render(&[report.elements(
        hints
            .iter()
            .map(|hint| Level::HELP.message(printable(hint))),
    )])
}

/// The word that an error points at, or its whole line.
fn span(source: &str, error: &Diagnostic) -> Option<std::ops::Range<usize>> {
    let mut lines = source.split_inclusive('\n');
    let start: usize = lines
        .by_ref()
        .take(error.line?.checked_sub(1)?)
        .map(str::len)
        .sum();
    let line = lines.next()?.trim_end();
    let word = error
        .column
        .and_then(|column| line.get(column.checked_sub(1)?..));
    let word = word.filter(|rest| !rest.is_empty());
    let from = line.len() - word.unwrap_or(line.trim_start()).len();
    let length = word.and_then(|rest| rest.find([' ', '\t', ',']));
    Some(start + from..start + length.map_or(line.len(), |length| from + length))
}
