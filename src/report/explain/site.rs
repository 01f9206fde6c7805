//! Where an error is in its source, and which statement it is about.

use super::written::Written;
use crate::amdgpu::statement::{Statement, without_comments};
use crate::matrix::Diagnostic;
use crate::probe::Probe;
use crate::target::Lang;
use crate::verify::inline::Template;
use std::collections::HashMap;
use std::ops::Range;

/// One error, with the text that it points at.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Site {
    /// What the tool said, and where.
    pub error: Diagnostic,
    /// Its line of the source, and the bytes of that which are at fault.
    pub source: Option<(String, Range<usize>)>,
    /// The same for the statement that the assembler saw, where that is another text.
    pub expanded: Option<(String, Range<usize>)>,
}

/// The AMD statement that an error is about, with no label or comment.
#[derive(Clone)]
pub(super) struct Faulty {
    pub text: String,
    /// The offset in it that the tool points at.
    pub at: usize,
    /// The same statement in the strings of an `asm` statement.
    pub template: Option<String>,
}

/// The input and the files that it includes, each with the start of every line.
pub(super) struct Sources<'a> {
    input: &'a Probe,
    files: HashMap<Option<String>, (String, Vec<usize>)>,
}

impl<'a> Sources<'a> {
    pub(super) fn of(input: &'a Probe) -> Self {
        let files = HashMap::new();
        Self { input, files }
    }

    /// The error's file, and the range of its line there.
    fn line(&mut self, error: &Diagnostic) -> Option<(&str, Range<usize>)> {
        let (text, starts) = (self.files.entry(error.file.clone())).or_insert_with_key(|file| {
            let read = |file| crate::text::read_source(file).unwrap_or_default();
            let text = file.as_ref().map_or(self.input.source().into(), read);
            let ends = text.match_indices('\n').map(|(at, _)| at + 1);
            let starts = std::iter::once(0).chain(ends).collect();
            (text, starts)
        });
        let start = *starts.get(error.line?.checked_sub(1)?)?;
        let length = text[start..].lines().next()?.trim_end().len();
        Some((text, start..start + length))
    }

    fn is_assembly(&self) -> bool {
        matches!(self.input.lang, Lang::Amdgcn | Lang::AmdgcnCpp)
    }

    /// It has no template, which only [`Self::site`] looks for.
    pub(super) fn statement(&mut self, error: &Diagnostic) -> Option<Faulty> {
        let is_assembly = self.is_assembly();
        let (line, column) = match &error.expanded {
            Some(expanded) => (expanded.text.as_str(), expanded.column),
            None if is_assembly => {
                let (source, line) = self.line(error)?;
                (&source[line], error.column.unwrap_or(usize::MAX))
            }
            None => return None,
        };
        let code = without_comments(line);
        let text = Statement::parse(&code).text;
        (!text.is_empty()).then(|| Faulty {
            text: text.into(),
            at: column.saturating_sub(1 + code.trim_end().len() - text.len()),
            template: None,
        })
    }

    pub(super) fn site(&mut self, error: &Diagnostic) -> (Site, Option<Faulty>) {
        let (mut faulty, is_assembly) = (self.statement(error), self.is_assembly());
        let mut site = Site {
            error: error.clone(),
            source: None,
            expanded: (faulty.as_ref().filter(|_| error.expanded.is_some()))
                .map(|it| (it.text.clone(), it.span())),
        };
        let Some((source, line)) = self.line(error) else {
            return (site, faulty);
        };
        let offset = (error.column).and_then(|column| Some(line.start + column.checked_sub(1)?));
        let offset = offset.filter(|at| line.contains(at) && source.is_char_boundary(*at));
        let mut span = match offset {
            Some(offset) => word_at(&source[..line.end], offset),
            None => line.end - source[line.clone()].trim_start().len()..line.end,
        };
        if let Some(faulty) = &mut faulty {
            let code = without_comments(&source[line.clone()]);
            if is_assembly && Statement::parse(&code).text == faulty.text {
                let start = line.start + code.trim_end().len() - faulty.text.len();
                span = start + faulty.span().start..start + faulty.span().end;
                site.expanded = None;
            } else if !is_assembly && let Some(offset) = offset {
                span = faulty.in_template(source, offset).unwrap_or(span);
            }
        }
        // The strings of an `asm` statement may go on over several lines.
        let start = source[..span.start].rfind('\n').map_or(0, |at| at + 1);
        let text = source[start..].lines().next().unwrap_or_default();
        site.error.line = (error.line).map(|number| {
            number
                + source[line.start..start.max(line.start)]
                    .matches('\n')
                    .count()
        });
        site.error.column = error.column.map(|_| span.start - start + 1);
        let span = span.start - start..(span.end - start).min(text.len());
        site.source = Some((text.into(), span));
        (site, faulty)
    }
}

impl Faulty {
    /// The operand or modifier that the tool points at, or else the word.
    fn span(&self) -> Range<usize> {
        let part =
            Written::parse(&self.text).and_then(|it| Some(it.spans[it.part_at(self.at)?].clone()));
        match part {
            Some(span) => span,
            None if self.at < self.text.len() && self.text.is_char_boundary(self.at) => {
                word_at(&self.text, self.at)
            }
            None => 0..self.text.len(),
        }
    }

    /// Finds its template, whose line starts at an offset of C source, and the faulty part in that.
    fn in_template(&mut self, source: &str, offset: usize) -> Option<Range<usize>> {
        let line = Template::line_at(source, offset)?;
        // `%=` becomes a number, as part of a label.
        let code = without_comments(&line.text().replace("%=", "00"));
        let end = code.trim_end().len();
        let start = end - Statement::parse(&code).text.len();
        let text = line.text().get(start..end)?;
        let (real, written) = (Written::parse(&self.text)?, Written::parse(text)?);
        if real.name != written.name || real.spans.len() != written.spans.len() {
            return None;
        }
        self.template = Some(text.into());
        let part = &written.spans[real.part_at(self.at)?];
        line.in_source(start + part.start..start + part.end)
    }
}

fn word_at(text: &str, start: usize) -> Range<usize> {
    let length = text[start..].find([' ', '\t', ',']);
    start..length.map_or(text.len(), |length| start + length)
}
