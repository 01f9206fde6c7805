//! What `verify` found, for a person to read.

use crate::output::columns;
use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};
use asmcaps::plumbing::{counted, printable, some_of};
use asmcaps::query::{Change, Finding, Lost, Place, Position, Verification};
use indexmap::{IndexMap, IndexSet};
use std::collections::HashSet;
use std::sync::Arc;

/// How many groups are shown for each rule: of source, and of code objects.
const MAX_IN_SOURCE: usize = 10;
const MAX_IN_OBJECTS: usize = 3;
/// With more verifications than this, they get one line together.
const MAX_SUMMARIES: usize = 20;

/// What makes findings repeats: the same statements or, with no source, the same mnemonics.
type Key = (&'static str, [Option<String>; 3]);

/// The first of some repeats, and how widely they are spread.
struct Repeats<T> {
    first: T,
    input: String,
    count: usize,
    targets: IndexSet<String>,
    /// Each after the number of its verification.
    kernels: HashSet<(usize, Option<Arc<str>>)>,
}

#[derive(Default)]
pub struct Findings {
    findings: IndexMap<Key, Repeats<Finding>>,
    lost: IndexMap<Key, Repeats<Lost>>,
    /// For each verification, its label, target and verdict.
    summaries: Vec<[String; 3]>,
    /// How many verifications are clean, have findings, and were not followed to the end.
    totals: [usize; 3],
}

fn likeness(place: &Option<Place>) -> Option<String> {
    let place = place.as_ref()?;
    Some(match &place.position {
        Some(position) => position.to_string(),
        None => place.instruction.split(' ').next()?.into(),
    })
}

impl Findings {
    pub fn add(&mut self, verification: Verification) {
        let input = verification.object.unwrap_or(verification.input);
        let (found, number) = (verification.findings.len(), self.summaries.len());
        let (total, verdict) = match (found, verification.lost.is_empty()) {
            (0, true) => (0, "clean".into()),
            (_, true) => (1, counted(found, "finding")),
            (0, false) => (2, "could not tell".into()),
            _ => (2, counted(found, "finding") + ", and could not tell all"),
        };
        self.totals[total] += 1;
        let context = (number, &*input, &*verification.target);
        for finding in verification.findings {
            let setting = (finding.settings.first())
                .map(|it| (it.position.as_ref()).map_or(it.key.into(), Position::to_string));
            let places = [likeness(&finding.effect), likeness(&finding.cause), setting];
            let (key, kernel) = ((finding.rule, places), finding.kernel.clone());
            count(&mut self.findings, key, finding, kernel, context);
        }
        for lost in verification.lost {
            let placeless = lost.place.is_none().then(|| lost.message.clone());
            let (key, kernel) = (
                [likeness(&lost.place), placeless, None],
                lost.kernel.clone(),
            );
            count(&mut self.lost, ("", key), lost, kernel, context);
        }
        self.summaries.push([input, verification.target, verdict]);
    }

    pub fn describe(&self, changes: &[Change], color: bool) -> String {
        let renderer = match color {
            true => Renderer::styled(),
            false => Renderer::plain(),
        };
        let mut text = String::new();
        let mut by_rule = IndexMap::<&str, Vec<&Repeats<Finding>>>::new();
        for repeats in self.findings.values() {
            by_rule.entry(repeats.first.rule).or_default().push(repeats);
        }
        let (mut shown, mut hidden) = (Vec::new(), 0);
        for groups in by_rule.values() {
            let (in_source, mut in_objects): (Vec<&Repeats<_>>, Vec<_>) =
                groups.iter().partition(|it| has_source(&it.first));
            in_objects.sort_by_key(|repeats| std::cmp::Reverse(repeats.count));
            for (groups, most) in [(in_source, MAX_IN_SOURCE), (in_objects, MAX_IN_OBJECTS)] {
                hidden += groups.iter().skip(most).map(|it| it.count).sum::<usize>();
                shown.extend(groups.into_iter().take(most));
            }
        }
        shown.sort_by_key(|repeats| {
            let effect = repeats.first.effect.as_ref();
            let position = effect.and_then(|effect| effect.position.as_ref());
            position.map(|position| (&repeats.input, &position.file, position.line))
        });
        let lost = self.lost.values().take(MAX_IN_SOURCE).map(lost_group);
        for group in shown.into_iter().map(finding_group).chain(lost) {
            text += &(renderer.render(&[group]) + "\n\n");
        }
        let unshown = self.lost.values().skip(MAX_IN_SOURCE);
        hidden += unshown.map(|repeats| repeats.count).sum::<usize>();
        if hidden > 0 {
            text += &format!("{hidden} more are not shown; --format json lists them all\n\n");
        }
        if hidden > 0 || self.summaries.len() > MAX_SUMMARIES && !by_rule.is_empty() {
            let rows = by_rule.iter().map(|(rule, groups)| {
                let count = groups.iter().map(|repeats| repeats.count).sum();
                let kernels = HashSet::<_>::from_iter(groups.iter().flat_map(|it| &it.kernels));
                let kernels = format!("in {}", counted(kernels.len(), "kernel"));
                [(*rule).into(), counted(count, "finding"), kernels]
            });
            text += &(columns(rows) + "\n");
        }
        text + &printable(&(changed(changes) + &self.summary()))
    }

    fn summary(&self) -> String {
        if self.summaries.len() > MAX_SUMMARIES {
            let ([clean, faulty, lost], all) = (self.totals, self.summaries.len());
            return format!(
                "{all} verified: {clean} clean, {faulty} with findings, {lost} could not be told\n"
            );
        }
        let mut targets = IndexMap::<_, Vec<&str>>::new();
        for [input, target, verdict] in &self.summaries {
            targets.entry((input, verdict)).or_default().push(target);
        }
        let lines = targets.into_iter().map(|((input, verdict), targets)| {
            format!("{input}: {verdict} on {}\n", targets.join(", "))
        });
        lines.collect()
    }
}

fn count<T>(
    groups: &mut IndexMap<Key, Repeats<T>>,
    key: Key,
    item: T,
    kernel: Option<Arc<str>>,
    (number, input, target): (usize, &str, &str),
) {
    let repeats = groups.entry(key).or_insert_with(|| Repeats {
        first: item,
        input: input.into(),
        count: 0,
        targets: IndexSet::new(),
        kernels: HashSet::new(),
    });
    repeats.count += 1;
    if repeats.kernels.insert((number, kernel)) {
        repeats.targets.insert(target.into());
    }
}

fn changed(changes: &[Change]) -> String {
    let line = |changes: &[Change]| {
        let inserted = changes.iter().filter(|change| change.is_inserted).count();
        let counts = [
            (inserted, "line", "inserted"),
            (changes.len() - inserted, "value", "changed"),
        ];
        let counts = counts.into_iter().filter(|(count, ..)| *count > 0);
        let counts = counts.map(|(count, noun, verb)| format!("{} {verb}", counted(count, noun)));
        format!(
            "{}: {}\n",
            changes[0].file,
            Vec::from_iter(counts).join(", ")
        )
    };
    let files = changes.chunk_by(|a, b| a.file == b.file);
    files.map(line).collect()
}

fn has_source(finding: &Finding) -> bool {
    let set = finding.settings.first().map(|setting| &setting.position);
    let effect = finding.effect.as_ref().map(|effect| &effect.position);
    set.into_iter().chain(effect).any(Option::is_some)
}

/// Statements to underline, and lines for the instructions that have none.
#[derive(Default)]
struct Sketch<'a> {
    marks: Vec<(&'a Position, AnnotationKind, String)>,
    notes: Vec<String>,
}

impl<'a> Sketch<'a> {
    fn add(&mut self, place: &'a Option<Place>, kind: AnnotationKind, role: &str) {
        let Some(place) = place else {
            return;
        };
        let Some(position) = &place.position else {
            return self.notes.push(format!("{role}: {place}"));
        };
        // A macro's body or a line of HIP does not show what was assembled.
        let (text, span) = position.in_text();
        let is_as_written = place.via.is_empty()
            && !text[span.clone()].contains(['\\', '%'])
            && (text[span].split_whitespace().next())
                .is_some_and(|mnemonic| place.instruction.starts_with(mnemonic));
        let label = match is_as_written || place.instruction.is_empty() {
            true => role.into(),
            false => format!("{role}: {}", place.instruction),
        };
        self.marks.push((position, kind, label));
        for outer in &place.via {
            let is_same = |other: &Position| other.to_string() == outer.to_string();
            match self.marks.iter_mut().find(|mark| is_same(mark.0)) {
                Some(mark) if mark.2.ends_with("from here") => {
                    mark.2 = "both come from here".into()
                }
                Some(_) => {}
                None => {
                    let label = format!("the {role} comes from here");
                    self.marks.push((outer, AnnotationKind::Context, label));
                }
            }
        }
    }

    fn draw<T>(self, group: Group<'a>, repeats: &Repeats<T>, kernel: Option<&str>) -> Group<'a> {
        let mut files = IndexMap::<&str, Vec<_>>::new();
        for mark in &self.marks {
            files.entry(&mark.0.file).or_default().push(mark);
        }
        let snippets = files.values().map(|marks| {
            let position: &'a Position = marks[0].0;
            let annotations = marks.iter().map(|(position, kind, label)| {
                kind.span(position.in_text().1).label(printable(label))
            });
            let snippet = Snippet::source(position.in_text().0).path(printable(&position.file));
            snippet.annotations(annotations)
        });
        let origin = (self.marks.is_empty()).then(|| Origin::path(printable(&repeats.input)));
        let (targets, mut notes) = (Vec::from_iter(&repeats.targets), self.notes);
        let within = kernel.map(|kernel| format!("in {kernel}, "));
        notes.push(format!(
            "{}on {}",
            within.unwrap_or_default(),
            some_of(&targets)
        ));
        if repeats.count > targets.len() {
            let kernels = repeats.kernels.iter().filter(|it| it.1.is_some()).count();
            let spread =
                (kernels > targets.len()).then(|| format!(", in {kernels} kernels in all"));
            let more = repeats.count - 1;
            notes.push(format!("{more} more like it{}", spread.unwrap_or_default()));
        }
        let notes = notes
            .iter()
            .map(|note| Level::NOTE.message(printable(note)));
        group.elements(origin).elements(snippets).elements(notes)
    }
}

fn finding_group(repeats: &Repeats<Finding>) -> Group<'_> {
    let (finding, mut sketch) = (&repeats.first, Sketch::default());
    sketch.add(&finding.effect, AnnotationKind::Primary, "effect");
    sketch.add(&finding.cause, AnnotationKind::Context, "cause");
    let mut help = Vec::new();
    for setting in &finding.settings {
        let kind = match sketch.marks.is_empty() {
            true => AnnotationKind::Primary,
            false => AnnotationKind::Context,
        };
        (sketch.marks).extend((setting.position.iter()).map(|it| (it, kind, "cause".into())));
        help.extend((setting.value).map(|value| format!("set `{}` to {value}", setting.key)));
    }
    if !finding.insert.is_empty() {
        let lines = finding.insert.join("`, `");
        help.push(format!("insert `{lines}` before the effect"));
    }
    help.extend((finding.unmended.iter()).map(|why| format!("--fix left this: {why}")));
    let title = Level::ERROR.primary_title(printable(&finding.message));
    let group = Group::with_title(title.id(finding.rule));
    let help = help.iter().map(|help| Level::HELP.message(printable(help)));
    (sketch.draw(group, repeats, finding.kernel.as_deref())).elements(help)
}

fn lost_group(repeats: &Repeats<Lost>) -> Group<'_> {
    let (lost, mut sketch) = (&repeats.first, Sketch::default());
    sketch.add(&lost.place, AnnotationKind::Primary, "stop");
    let title = printable(&format!("could not tell: {}", lost.message));
    let group = Group::with_title(Level::ERROR.primary_title(title));
    sketch.draw(group, repeats, lost.kernel.as_deref())
}
