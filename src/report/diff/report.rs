//! A diff in each format.

use super::{ChangeKind, Diff};
use crate::matrix::{Matrix, Row, Status};
use crate::report::render::layout::grouped;
use crate::report::render::terminal::{Style, Terminal, widest_within};
use crate::report::render::{Format, RenderOptions, html, layout};
use crate::text::escape::{
    csv_record, markdown as text, markdown_code as code, markdown_list, markdown_table,
};
use crate::text::{counted, some_of};
use indexmap::{IndexMap, IndexSet};
use serde::Serialize;
use serde_json::json;

/// The same change to one probe: its id, the detail, and all the configs that have it.
type Entry<'a> = (&'a str, String, String);

impl Diff<'_> {
    /// The diff as a report. The HTML page shows both sides of the probes that changed.
    pub fn render(&self, format: Format, options: &RenderOptions) -> String {
        match format {
            Format::Table => self.table(options),
            Format::Json => self.json(),
            Format::Markdown => self.markdown(),
            Format::Csv => self.csv(),
            Format::Html => html::render(
                &self.side_by_side(),
                &[self.before, self.after],
                &self.marks(),
            ),
        }
    }

    fn sides(&self) -> [(&'static str, &Matrix); 2] {
        [("before", self.before), ("after", self.after)]
    }

    fn groups(&self) -> IndexMap<ChangeKind, Vec<Entry<'_>>> {
        let alike = grouped(self.changes.iter().map(|change| {
            (
                (change.kind, change.probe, change.detail()),
                change.config.as_str(),
            )
        }));
        grouped(alike.into_iter().map(|((kind, probe, detail), configs)| {
            let configs = (self.pairs.len() > 1).then(|| configs.join(", "));
            (kind, (probe, detail, configs.unwrap_or_default()))
        }))
    }

    fn marks(&self) -> Vec<html::Mark<'_>> {
        let mark = |change: &super::Change| {
            let pair = self.pairs.iter().find(|pair| pair.name == change.config)?;
            let (title, detail) = (change.kind.title(), change.detail());
            Some(html::Mark {
                probe: change.probe.into(),
                rows: [pair.before?, pair.after?],
                listed: (change.kernel)
                    .map(|_| format!("{} on {}: {detail}", change.probe, change.config)),
                text: match detail.is_empty() {
                    true => title.into(),
                    false => format!("{title}: {detail}"),
                },
            })
        };
        self.changes.iter().filter_map(mark).collect()
    }

    fn summary(&self) -> String {
        let differences = if self.changes.is_empty() {
            "No differences".into()
        } else {
            counted(self.changes.len(), "difference")
        };
        format!(
            "{differences} in {} compared.",
            counted(self.compared, "cell")
        )
    }

    /// What was not compared and why, then each side's own notes.
    fn notes(&self) -> Vec<String> {
        let mut notes = Vec::new();
        let gaps = self.gaps.iter();
        let alike = grouped(gaps.map(|gap| ((&gap.reason, gap.probes.is_empty()), gap)));
        for ((reason, is_whole), gaps) in alike {
            let configs = Vec::from_iter(gaps.iter().map(|gap| gap.config.as_str()));
            let probes: IndexSet<_> = gaps.iter().flat_map(|gap| &gap.probes).collect();
            let places = match is_whole {
                true => configs.join(", "),
                false => some_of(&Vec::from_iter(probes)) + " on " + &some_of(&configs),
            };
            notes.push(format!("not compared, {reason}: {places}"));
        }
        let [before, after] = [self.before, self.after].map(|matrix| {
            let rows = matrix.configs.iter().flat_map(|row| &row.notes);
            matrix.notes.iter().chain(rows).collect::<IndexSet<_>>()
        });
        notes.extend(before.intersection(&after).map(|&note| note.clone()));
        for (side, own, other) in [("before", &before, &after), ("after", &after, &before)] {
            notes.extend(own.difference(other).map(|note| format!("{side}: {note}")));
        }
        let has_bytes = |matrix: &Matrix| {
            let mut cells = matrix.configs.iter().flat_map(|row| row.results.values());
            cells.any(|cell| cell.encoding.is_some())
        };
        if has_bytes(self.before) != has_bytes(self.after) {
            notes.push("bytes were not compared, since one side has no encodings: save a matrix with --encodings".into());
        }
        let rows = (self.pairs.iter()).filter_map(|pair| pair.before.zip(pair.after));
        let cells = rows.flat_map(|(old, new)| {
            (old.results.iter())
                .filter_map(|(id, cell)| Some((&**id, [cell, new.results.get(id)?])))
        });
        let unlowered = cells.filter(|(_, cells)| {
            cells.iter().all(|cell| cell.status == Status::Supported)
                && cells[0].lowering.is_some() != cells[1].lowering.is_some()
        });
        let unlowered = IndexSet::<_>::from_iter(unlowered.map(|(id, _)| id));
        let unmeasured = self.accepted_files().filter(|(.., before, after)| {
            before.is_some_and(|before| {
                before.status == Status::Supported
                    && (before.kernels.is_none() || after.kernels.is_none())
            })
        });
        let unmeasured = IndexSet::<_>::from_iter(unmeasured.map(|(_, id, ..)| id));
        for (ids, lead) in [
            (
                Vec::from_iter(unmeasured),
                "kernels were not compared, since a side recorded no resources",
            ),
            (
                Vec::from_iter(unlowered),
                "lowerings were not compared, since one side has none",
            ),
            (
                Vec::from_iter(self.edited.iter().copied()),
                "the source is not the same on both sides",
            ),
        ] {
            notes.extend((!ids.is_empty()).then(|| format!("{lead}: {}", some_of(&ids))));
        }
        notes
    }

    fn table(&self, options: &RenderOptions) -> String {
        let mut out = Terminal::new(options);
        out.paragraph(Style::Bold, "Before: ", &describe(self.before));
        out.paragraph(Style::Bold, "After:  ", &describe(self.after));
        for (kind, entries) in self.groups() {
            let (sign, style) = match kind {
                ChangeKind::Lost => ('-', Style::Bad),
                ChangeKind::Gained => ('+', Style::Good),
                _ => ('~', Style::Mixed),
            };
            out.end_line();
            out.line(
                Style::Bold,
                &format!("{} ({})", kind.title(), entries.len()),
            );
            let room = (out.width / 2).saturating_sub(1);
            let width = widest_within(room, entries.iter().map(|(probe, ..)| *probe));
            for (probe, detail, configs) in entries {
                let mut parts = vec![configs, detail];
                parts.retain(|part| !part.is_empty());
                let lead = format!("{sign} {probe:width$}  ");
                out.paragraph(style, &lead, &parts.join(": "));
            }
        }
        out.end_line();
        for note in self.notes() {
            out.paragraph(Style::Mixed, "Note: ", &note);
        }
        out.paragraph(Style::Plain, "", &self.summary());
        out.finish()
    }

    fn markdown(&self) -> String {
        let mut blocks = vec![
            "# Differences in GPU capabilities\n".to_owned(),
            format!("Before: {}\n", text(&describe(self.before))),
            format!("After: {}\n", text(&describe(self.after))),
            self.summary() + "\n",
            markdown_list(&self.notes()),
        ];
        let columns = if self.pairs.len() > 1 { 3 } else { 2 };
        let header = ["Probe", "Detail", "Configs"].map(String::from);
        for (kind, entries) in self.groups() {
            let rows = entries.iter().map(|(probe, detail, configs)| {
                [code(probe), text(detail), text(configs)][..columns].to_vec()
            });
            blocks.push(format!("## {} ({})\n", kind.title(), entries.len()));
            blocks.push(markdown_table(&header[..columns], "---", rows));
        }
        blocks.retain(|block| !block.is_empty());
        blocks.join("\n")
    }

    fn csv(&self) -> String {
        let mut out = csv_record(["change", "probe", "config", "detail"]);
        for change in &self.changes {
            let kind = json!(change.kind);
            let kind = kind.as_str().unwrap_or_default();
            out += &csv_record([kind, change.probe, &change.config, &change.detail()]);
        }
        for (side, matrix) in self.sides() {
            out += &csv_record([&format!("# {side}"), "", "", &describe(matrix)]);
        }
        for note in self.notes() {
            out += &csv_record(["# note", "", "", &note]);
        }
        out
    }

    fn json(&self) -> String {
        let mut fields = vec![format!("\"format\": {}", self.after.format)];
        for (side, matrix) in self.sides() {
            fields.push(format!(
                "\"{side}\": {}",
                json!({ "toolchains": matrix.toolchains, "notes": matrix.notes })
            ));
        }
        fields.push(format!("\"compared\": {}", self.compared));
        fields.push(format!("\"changes\": {}", one_a_line(&self.changes)));
        fields.push(format!("\"not_compared\": {}", one_a_line(&self.gaps)));
        format!("{{\n  {}\n}}\n", fields.join(",\n  "))
    }

    /// The rows of the first side and then of the second, with the cells of the probes that changed.
    fn side_by_side(&self) -> Matrix {
        let changed: IndexSet<&str> = self.changes.iter().map(|change| change.probe).collect();
        let (before, after) = (describe(self.before), describe(self.after));
        let headline = format!("From {before} to {after}. {}", self.summary());
        let mut matrix = Matrix {
            notes: [vec![headline], self.notes()].concat(),
            probes: (self.before.probes.iter().chain(&self.after.probes))
                .map(|(id, probe)| (id.clone(), probe.clone()))
                .collect(),
            ..Matrix::default()
        };
        let has_twins = self
            .pairs
            .iter()
            .filter_map(|pair| pair.before.zip(pair.after))
            .any(|(old, new)| old.name == new.name && old.toolchain == new.toolchain);
        for (side, source) in self.sides() {
            let rename = |tool: &str| match has_twins {
                true => format!("{tool} {side}"),
                false => tool.into(),
            };
            for (name, tool) in &source.toolchains {
                matrix.toolchains.insert(rename(name), tool.clone());
            }
            matrix.configs.extend(source.configs.iter().map(|row| Row {
                toolchain: rename(&row.toolchain),
                notes: Vec::new(),
                ..row.with_cells(|id| changed.contains(id))
            }));
        }
        matrix
    }
}

fn describe(matrix: &Matrix) -> String {
    let configs = match &matrix.configs[..] {
        [row] => row.name.clone(),
        rows => counted(rows.len(), "config"),
    };
    format!("{configs} with {}", layout::toolchains(matrix))
}

fn one_a_line(items: &[impl Serialize]) -> String {
    let lines: Vec<String> = items
        .iter()
        .map(|item| serde_json::to_string(item).expect("diff types always serialise"))
        .collect();
    if lines.is_empty() {
        "[]".into()
    } else {
        format!("[\n    {}\n  ]", lines.join(",\n    "))
    }
}
