//! Finds the line of a template that gave a line of its output.
//!
//! Jinja keeps no such record. So when an error needs one, the template is rendered again with a
//! mark at the end of each line.

use super::placement::line_mark;

/// Each line that has been marked, by its mark's number, as `file:line`.
#[derive(Default)]
pub(super) struct TemplateLines(pub Vec<String>);

impl TemplateLines {
    /// The source with a mark on each line whose end goes into the output.
    pub(super) fn mark(&mut self, file: &str, source: &str) -> String {
        let mut marked = String::with_capacity(source.len() * 2);
        let mut is_in_tag = false;
        for (line, number) in source.split_inclusive('\n').zip(1..) {
            let text = line.trim_end_matches('\n');
            let last = |ends: [&str; 3]| ends.iter().filter_map(|end| text.rfind(end)).max();
            let (opened, closed) = (last(["{{", "{%", "{#"]), last(["}}", "%}", "#}"]));
            is_in_tag = opened > closed || is_in_tag && closed.is_none();
            let ends_with = |ends: &[&str]| ends.iter().any(|end| text.ends_with(end));
            let is_trimmed = ends_with(&["%}", "#}", "-}}"]) && !ends_with(&["+%}", "+#}"]);
            marked += text;
            if !is_in_tag && !is_trimmed && !text.trim().is_empty() {
                marked += &line_mark(self.0.len());
                self.0.push(format!("{file}:{number}"));
            }
            marked += &line[text.len()..];
        }
        marked
    }
}
