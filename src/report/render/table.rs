//! The matrix in a terminal: subjects or probes down, configs across, in bands that fit.

use super::layout::{Column, Reading, Section};
use super::terminal::{Style, Terminal, widest_within, width_of};
use super::{RenderOptions, layout};
use crate::matrix::{Matrix, Row};
use crate::text::counted;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

struct Mark {
    text: String,
    style: Style,
    /// What the legend has to explain.
    answer: Option<Reading>,
}

impl Mark {
    fn new(text: impl Into<String>, style: Style) -> Self {
        Self {
            text: text.into(),
            style,
            answer: None,
        }
    }

    fn of(answer: Reading) -> Self {
        let (text, style) = match answer {
            Reading::Yes => ("yes", Style::Good),
            Reading::Misleading => ("misleading", Style::Mixed),
            Reading::No => ("no", Style::Dim),
            Reading::Error => ("ERR", Style::Alarm),
            Reading::UnknownTarget => ("?", Style::Mixed),
            Reading::Missing => (".", Style::Dim),
        };
        Self {
            answer: Some(answer),
            ..Self::new(text, style)
        }
    }
}

struct Grid {
    /// The lines of each column's heading.
    headings: Vec<Vec<String>>,
    lines: Vec<(String, Vec<Mark>)>,
    /// Of each column, with the gap before it.
    widths: Vec<usize>,
    /// The configs that share a column, each list led by the one that heads it.
    twins: Vec<Vec<String>>,
}

pub(super) fn render(matrix: &Matrix, options: &RenderOptions) -> String {
    let mut out = Terminal::new(options);
    let sections = Section::all(matrix);
    let mut shown = BTreeSet::new();
    out.paragraph(Style::Bold, "Toolchains: ", &layout::toolchains(matrix));
    for section in &sections {
        let title = format!("{}: ", layout::title(section.family));
        let probes = counted(section.ids().count(), "probe");
        let configs = counted(section.columns.len(), "config");
        out.end_line();
        out.paragraph(Style::Bold, &title, &format!("{probes} on {configs}"));
        let grid = Grid::fitted(section, options.detail, out.width);
        grid.write(&mut out);
        if !grid.twins.is_empty() {
            let twins: Vec<String> = grid.twins.iter().map(|twins| twins.join(" = ")).collect();
            out.paragraph(Style::Bold, "Same: ", &twins.join("; "));
        }
        let marks = grid.lines.iter().flat_map(|(_, marks)| marks);
        shown.extend(marks.filter_map(|mark| mark.answer));
    }

    let subjects = || sections.iter().flat_map(|section| &section.subjects);
    let largest = subjects()
        .max_by_key(|(_, ids)| ids.len())
        .filter(|_| !options.detail);
    let mut key = Vec::from_iter(largest.map(|_| "supported/probed".to_owned()));
    if largest.is_some() && matrix.has_errors() {
        key.push("! some probes had errors".into());
    }
    if layout::has_emulated(matrix) {
        key.push(match options.detail {
            true => format!("emulated {}", layout::EMULATED),
            false => layout::SOME_EMULATED.into(),
        });
    }
    let unusual = shown
        .into_iter()
        .filter(|answer| !matches!(answer, Reading::Yes | Reading::No));
    key.extend(unusual.map(|answer| format!("{} {}", Mark::of(answer).text, answer.meaning())));
    let notes = layout::notes(matrix);
    if !key.is_empty() || !notes.is_empty() {
        out.end_line();
    }
    if !key.is_empty() {
        out.paragraph(Style::Bold, "Key:  ", &key.join("; "));
    }
    for note in notes {
        out.paragraph(Style::Mixed, "Note: ", &note);
    }
    if let Some((subject, ids)) = largest {
        let separator: String = ids[0][subject.len()..].chars().take(1).collect();
        let advice = format!(
            "--only '{subject}{separator}*' lists a subject's probes; `asmcaps explain ID` says why; --format html shows it all"
        );
        out.paragraph(Style::Bold, "More: ", &advice);
    }
    out.finish()
}

impl Grid {
    /// The most spacious layout of those that take the fewest bands.
    fn fitted(section: &Section, detail: bool, width: usize) -> Self {
        let layouts = [(false, false), (true, false), (false, true), (true, true)];
        let layouts = layouts
            .into_iter()
            .filter(|(_, shares)| !(detail && *shares));
        let grids = layouts.map(|(compact, shares)| Self::new(section, detail, compact, shares));
        grids
            .min_by_key(|grid| grid.bands(width).len())
            .expect("there are layouts")
    }

    /// A `compact` grid breaks its headings up and gives each variant a line of its own. With
    /// `shares`, configs that agree on every probe have one column.
    fn new(section: &Section, detail: bool, compact: bool, shares: bool) -> Self {
        let mut groups: Vec<Vec<&Column>> = Vec::new();
        for column in &section.columns {
            match groups
                .iter_mut()
                .find(|group| shares && agree(group[0].row, column.row))
            {
                Some(group) => group.push(column),
                None => groups.push(vec![column]),
            }
        }
        let columns: Vec<&Column> = groups.iter().map(|group| group[0]).collect();
        let mut lines = Vec::new();
        if detail {
            lines.extend(
                section
                    .ids()
                    .flat_map(|id| probe_lines(&columns, id, compact)),
            );
        } else {
            for (topic, ids) in topics(section) {
                let marks = columns.iter().map(|column| summary(column, &ids));
                lines.push((topic.to_owned(), marks.collect()));
            }
        }
        let headings = Vec::from_iter(columns.iter().map(|column| heading(column, compact)));
        let widths = headings.iter().enumerate().map(|(index, heading)| {
            let marks = lines.iter().map(|(_, marks)| &marks[index].text);
            let widest = heading.iter().chain(marks).map(|text| width_of(text)).max();
            widest.unwrap_or(0) + if compact { 1 } else { 2 }
        });
        let twins = groups.iter().filter(|group| group.len() > 1);
        let labels = |group: &Vec<&Column>| group.iter().map(|column| column.label()).collect();
        Self {
            widths: widths.collect(),
            headings,
            lines,
            twins: twins.map(labels).collect(),
        }
    }

    /// A name that would crowd the columns out is not counted: it gets a line to itself.
    fn name_width(&self, width: usize) -> usize {
        let spare = width.saturating_sub(self.widths.iter().sum());
        let names = self.lines.iter().map(|(name, _)| name.as_str());
        widest_within(spare.max(width / 2), names)
    }

    fn bands(&self, width: usize) -> Vec<Range<usize>> {
        bands(&self.widths, width - self.name_width(width))
    }

    fn write(&self, out: &mut Terminal) {
        if self.lines.is_empty() {
            return;
        }
        let name_width = self.name_width(out.width);
        for band in self.bands(out.width) {
            let write_line = |out: &mut Terminal, name: &str, marks: &[Mark]| {
                out.put(Style::Plain, name);
                let padding = name_width.checked_sub(width_of(name)).unwrap_or_else(|| {
                    out.end_line();
                    name_width
                });
                out.pad(padding);
                for (mark, width) in marks.iter().zip(&self.widths[band.clone()]) {
                    out.pad(width - width_of(&mark.text));
                    out.put(mark.style, &mark.text);
                }
                out.end_line();
            };
            if band.start > 0 {
                out.end_line();
            }
            let headings = &self.headings[band.clone()];
            for depth in 0..headings.iter().map(Vec::len).max().unwrap_or(0) {
                let parts = headings.iter().map(|lines| lines.get(depth).cloned());
                let marks = parts.map(|part| Mark::new(part.unwrap_or_default(), Style::Bold));
                write_line(out, "", &Vec::from_iter(marks));
            }
            for (name, marks) in &self.lines {
                let marks = &marks[band.clone()];
                if marks.iter().any(|mark| !mark.text.is_empty()) {
                    write_line(out, name, marks);
                }
            }
        }
    }
}

/// Splits the columns into as few runs as fit in `room`, of about equal width.
fn bands(widths: &[usize], room: usize) -> Vec<Range<usize>> {
    let pack = |room: usize| {
        let mut bands: Vec<Range<usize>> = Vec::new();
        for index in 0..widths.len() {
            match bands.last_mut() {
                Some(band) if widths[band.start..=index].iter().sum::<usize>() <= room => {
                    band.end += 1
                }
                _ => bands.push(index..index + 1),
            }
        }
        bands
    };
    let fewest = pack(room).len();
    let least_room = widths.iter().sum::<usize>() / fewest.max(1);
    (least_room..room)
        .map(pack)
        .find(|bands| bands.len() == fewest)
        .unwrap_or_else(|| pack(room))
}

fn agree(a: &Row, b: &Row) -> bool {
    fn answers(row: &Row) -> impl Iterator<Item = impl PartialEq> {
        row.results.iter().map(|(id, cell)| {
            let choice = (cell.value, &cell.variant, cell.is_emulated());
            (id, Reading::of(cell), choice)
        })
    }
    a.status == b.status && a.toolchain == b.toolchain && answers(a).eq(answers(b))
}

/// The lines of a summary: each subject, but only one for each language beside the family's own.
fn topics<'a>(section: &Section<'a>) -> BTreeMap<&'a str, Vec<&'a str>> {
    let mut topics: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
    for (&subject, ids) in &section.subjects {
        let language = subject
            .split('.')
            .next()
            .filter(|&name| name != section.family.main_lang().name());
        topics
            .entry(language.unwrap_or(subject))
            .or_default()
            .extend(ids);
    }
    topics
}

fn heading(column: &Column, compact: bool) -> Vec<String> {
    let mut words = column.words();
    if compact {
        let digits = words[0].find(|c: char| c.is_ascii_digit()).unwrap_or(0);
        let (prefix, number) = words[0].split_at(digits);
        let parts = [prefix, number].into_iter().chain(words.drain(1..));
        words = parts
            .flat_map(|part| part.split_inclusive(['=', '-']))
            .collect();
    }
    words.into_iter().map(str::to_owned).collect()
}

fn summary(column: &Column, ids: &[&str]) -> Mark {
    let tally = column.tally(ids);
    let style = match tally.supported {
        _ if tally.errors > 0 => Style::Alarm,
        0 => Style::Dim,
        all if all == tally.answered && !tally.has_emulated => Style::Good,
        _ => Style::Mixed,
    };
    tally
        .instead()
        .map_or_else(|| Mark::new(tally.to_string(), style), Mark::of)
}

fn probe_lines(columns: &[&Column], id: &str, compact: bool) -> Vec<(String, Vec<Mark>)> {
    let cells = Vec::from_iter(columns.iter().map(|column| column.row.results.get(id)));
    let has_limit = cells.iter().flatten().any(|cell| cell.value.is_some());
    let marks = columns.iter().zip(&cells).map(|(column, cell)| {
        let version = cell.and_then(|cell| cell.lowest_ptx.as_deref());
        let is_emulated = column.is_emulated(id);
        let style = if is_emulated {
            Style::Mixed
        } else {
            Style::Good
        };
        match (column.particular(id), version) {
            (Some(text), _) if has_limit || !compact => Mark::new(column.marked(id, text), style),
            (_, Some(version)) => Mark::new(column.marked(id, version.into()), style),
            _ if is_emulated => Mark::new("emulated", style),
            _ => Mark::of(Reading::at(column.row, id)),
        }
    });
    let mut lines = vec![(id.to_owned(), marks.collect())];
    if has_limit || compact {
        let chosen = Vec::from_iter(cells.iter().map(|cell| (*cell)?.variant.as_deref()));
        for variant in chosen.iter().flatten().collect::<indexmap::IndexSet<_>>() {
            let marks = chosen
                .iter()
                .map(|name| Mark::new(if *name == Some(variant) { "*" } else { "" }, Style::Good));
            lines.push((format!("  as {variant}"), marks.collect()));
        }
    }
    lines
}
