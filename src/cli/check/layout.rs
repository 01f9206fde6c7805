//! Lays out the causes of an input's errors, as fully as two screens allow.

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use asmcaps::matrix::Status;
use asmcaps::plumbing::printable;
use asmcaps::report::{Cause, Hint, Site, Subject};
use std::collections::HashMap;
use std::ops::Range;

/// Two screens, less the summary.
const MAX_LINES: usize = 96;
/// A longer line is taken to wrap.
const COLUMNS: usize = 120;
/// Past this many causes, the rest are only counted.
const MAX_CAUSES: usize = 200;

/// A cause, with what is to be said under its sites.
struct Entry<'a> {
    cause: &'a Cause,
    /// The input's name.
    input: &'a str,
    title: String,
    helps: Vec<String>,
}

/// `labels` names each row.
pub fn report(input: &str, causes: &[Cause], labels: &[String], color: bool) -> String {
    let renderer = if color {
        Renderer::styled()
    } else {
        Renderer::plain()
    };
    let mut said = HashMap::new();
    let entry = |cause| Entry::new(cause, input, labels, &mut said);
    let entries = Vec::from_iter(causes.iter().take(MAX_CAUSES).map(entry));
    let framed = |is_full, renderer: &Renderer| {
        String::from_iter(entries.iter().map(|it| it.framed(is_full, renderer)))
    };
    let fits = |&is_full: &bool| height(&framed(is_full, &Renderer::plain())) <= MAX_LINES;
    let mut text = match [true, false].into_iter().find(fits) {
        Some(is_full) => framed(is_full, &renderer),
        None => String::from_iter(entries.iter().map(Entry::brief)) + "\n",
    };
    if causes.len() > entries.len() {
        let more = causes.len() - entries.len();
        text += &format!("and {more} more causes; --format json lists every error\n");
    }
    text
}

fn height(text: &str) -> usize {
    let rows = |line: &str| line.chars().count().div_ceil(COLUMNS).max(1);
    text.lines().map(rows).sum()
}

impl<'a> Entry<'a> {
    /// `said` has the place at which each hint was first given.
    fn new(
        cause: &'a Cause,
        input: &'a str,
        labels: &[String],
        said: &mut HashMap<String, String>,
    ) -> Self {
        let verdict = match cause.status {
            Status::Supported => "accepted",
            Status::Misleading => "misleading",
            _ => "rejected",
        };
        let targets = Vec::from_iter(cause.rows.iter().map(|&row| labels[row].as_str()));
        let mut entry = Self {
            cause,
            input,
            title: printable(&format!("{verdict} on {}", targets.join(", "))),
            helps: Vec::new(),
        };
        let mut earlier = None;
        for (index, hint) in cause.hints.iter().enumerate() {
            let is_local = matches!(
                hint,
                Hint::Flag { .. } | Hint::Toolchain { .. } | Hint::Siblings { .. }
            );
            let mut text = hint.to_string();
            if cause.hints_mend_all && (is_local || matches!(hint, Hint::Targets { .. })) {
                text = format!("the whole input {text}");
            }
            if is_local && targets.len() > 1 {
                text = format!("on {}, {text}", targets[0]);
            }
            if let Some(place) = said.get(&text) {
                earlier = Some(format!("see the help for {place}"));
                continue;
            }
            said.insert(text.clone(), entry.place(&cause.sites[0]));
            let is_choice = index > 0 && matches!(hint, Hint::Replacement { .. });
            entry
                .helps
                .push(format!("{}{text}", if is_choice { "or " } else { "" }));
        }
        entry.helps.extend(earlier);
        entry
    }

    fn file(&self, site: &'a Site) -> &'a str {
        site.error.file.as_deref().unwrap_or(self.input)
    }

    fn place(&self, site: &'a Site) -> String {
        let numbers = [site.error.line, site.error.column].into_iter().flatten();
        self.file(site).to_owned() + &String::from_iter(numbers.map(|it| format!(":{it}")))
    }

    /// One site for each message.
    fn telling_sites(&self) -> &'a [Site] {
        let sites = &self.cause.sites;
        let is_told = |(index, site): (usize, &Site)| {
            (sites[..index].iter()).any(|earlier| earlier.error.message == site.error.message)
        };
        &sites[..sites
            .iter()
            .enumerate()
            .position(is_told)
            .unwrap_or(sites.len())]
    }

    /// How often it occurs, and with which instructions.
    fn tally(&self) -> Option<String> {
        let Cause {
            count, subjects, ..
        } = self.cause;
        let subject = |Subject {
                           name,
                           count,
                           becomes,
                           ..
                       }: &Subject| match becomes {
            Some(new) => format!("{count} {name} (write {new})"),
            None => format!("{count} {name}"),
        };
        match &subjects[..] {
            _ if *count == 1 => None,
            [] | [_] => Some(format!("{count} times")),
            all => Some(format!(
                "{count} times: {}",
                Vec::from_iter(all.iter().map(subject)).join(", ")
            )),
        }
    }

    fn framed(&self, is_full: bool, renderer: &Renderer) -> String {
        let level = match self.cause.status {
            Status::Supported => Level::WARNING,
            _ => Level::ERROR,
        };
        let mut report = Group::with_title(level.clone().primary_title(&self.title));
        // Errors that share no hint each need a look of their own.
        let is_few = self.cause.count <= self.cause.sites.len();
        let shows_all = is_few || self.cause.hints.is_empty();
        let sites = if is_full && shows_all {
            &self.cause.sites
        } else {
            self.telling_sites()
        };
        for site in sites {
            let message = printable(&site.error.message);
            report = match (&site.source, site.error.line) {
                (Some((text, span)), Some(line)) => report.element(
                    Snippet::source(text)
                        .line_start(line)
                        .path(printable(self.file(site)))
                        .annotation(AnnotationKind::Primary.span(span.clone()).label(message)),
                ),
                _ => report.element(level.clone().message(message)),
            };
            if let Some(expanded) = &site.expanded {
                let [text, carets] = underlined(expanded);
                let lead = "expands to ";
                let note = format!("{lead}{text}\n{}{carets}", " ".repeat(lead.len()));
                report = report.element(Level::NOTE.message(note));
            }
        }
        let tally = self
            .tally()
            .map(|tally| Level::NOTE.message(printable(&tally)));
        let helps = self
            .helps
            .iter()
            .map(|help| Level::HELP.message(printable(help)));
        renderer.render(&[report.elements(tally.into_iter().chain(helps))]) + "\n\n"
    }

    /// With no frame, and with only the statement that the assembler saw.
    fn brief(&self) -> String {
        let level = if self.cause.status == Status::Supported {
            "warning"
        } else {
            "error"
        };
        let sites = self.telling_sites();
        let mut lines = vec![format!(
            "{level}: {}: {}",
            self.title, sites[0].error.message
        )];
        lines.push(format!(" --> {}", self.place(&sites[0])));
        if let Some(statement) = sites[0].expanded.as_ref().or(sites[0].source.as_ref()) {
            let [text, carets] = underlined(statement);
            lines.push(format!("  | {text}"));
            // The mnemonic needs no pointing out.
            lines.extend(carets.starts_with(' ').then(|| format!("  | {carets}")));
        }
        let others = sites[1..]
            .iter()
            .map(|it| format!("  = also: {}: {}", self.place(it), it.error.message));
        lines.extend(others);
        match self.tally() {
            Some(tally) if self.cause.subjects.len() > 1 => {
                lines.push(format!("  = note: {tally}"))
            }
            Some(tally) => lines[1] += &format!(", {tally}"),
            None => {}
        }
        let helps = self
            .helps
            .iter()
            .map(|help| help.replace('\n', "\n          "));
        lines.extend(helps.map(|help| format!("  = help: {help}")));
        printable(&(lines.join("\n") + "\n"))
    }
}

/// A line without its indent, and the carets to go under it.
fn underlined((text, span): &(String, Range<usize>)) -> [String; 2] {
    let shown = |text: &str| printable(&text.replace('\t', " "));
    let width = |text: &str| shown(text).chars().count();
    let (before, part) = (text[..span.start].trim_start(), &text[span.clone()]);
    let carets = " ".repeat(width(before)) + &"^".repeat(width(part).max(1));
    [shown(text.trim()), carets]
}
