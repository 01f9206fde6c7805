//! A source file as tools see it, with the bytes that it was saved as.

use super::report::{Change, Position};
use crate::amdgpu::statement::{Statement, without_comments};
use crate::error::Result;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

pub(super) struct Document {
    pub name: Arc<str>,
    pub path: Option<PathBuf>,
    pub bytes: Vec<u8>,
    /// The bytes before any edit.
    pub original: Arc<[u8]>,
    /// As [`read_source`](crate::text::read_source) gives it. All offsets are in this.
    pub text: Arc<str>,
    line_starts: Vec<usize>,
    code: OnceLock<String>,
    /// In order, each after its offset.
    changes: Vec<(usize, Change)>,
}

/// New text for a range, which is empty for an insertion.
pub(super) struct Splice {
    pub range: Range<usize>,
    pub text: String,
    /// Each line that it brings: its offset in `text`, the instruction or directive, and the rule.
    pub lines: Vec<(usize, String, &'static str)>,
}

impl Document {
    pub(super) fn new(name: &str, path: Option<PathBuf>, bytes: Vec<u8>) -> Result<Self> {
        let text = crate::text::read_source_from(&bytes[..], name)?;
        let later_starts = text.match_indices('\n').map(|(at, _)| at + 1);
        Ok(Self {
            name: name.into(),
            path,
            original: bytes[..].into(),
            bytes,
            line_starts: std::iter::once(0).chain(later_starts).collect(),
            text: text.into(),
            code: OnceLock::new(),
            changes: Vec::new(),
        })
    }

    /// The range of a line, from 1, without its ending.
    pub(super) fn line(&self, number: usize) -> Option<Range<usize>> {
        let start = *self.line_starts.get(number.checked_sub(1)?)?;
        let end = self.line_starts.get(number).map(|next| next - 1);
        Some(start..end.unwrap_or(self.text.len()))
    }

    fn line_of(&self, offset: usize) -> usize {
        self.line_starts.partition_point(|&start| start <= offset)
    }

    /// A line of assembly with spaces for its comments, and its offset.
    pub(super) fn code(&self, number: usize) -> Option<(&str, usize)> {
        let line = self.line(number)?;
        let code = self.code.get_or_init(|| without_comments(&self.text));
        Some((code[line.clone()].trim_end(), line.start))
    }

    /// The statement on a line of assembly, and its range without labels or comments.
    pub(super) fn statement(&self, number: usize) -> Option<(Statement<'_>, Range<usize>)> {
        let (code, start) = self.code(number)?;
        let (statement, end) = (Statement::parse(code), start + code.len());
        Some((statement, end - statement.text.len()..end))
    }

    /// What comes before an offset in its line.
    fn before(&self, offset: usize) -> &str {
        &self.text[self.line_starts[self.line_of(offset) - 1]..offset]
    }

    /// White space that reaches the column of an offset.
    pub(super) fn indent(&self, offset: usize) -> String {
        let blank = |c| if c == '\t' { c } else { ' ' };
        self.before(offset).chars().map(blank).collect()
    }

    pub(super) fn position(&self, span: Range<usize>) -> Position {
        Position {
            file: self.name.clone(),
            line: self.line_of(span.start),
            column: self.before(span.start).chars().count() + 1,
            text: self.text.clone(),
            span,
        }
    }

    pub(super) fn is_changed(&self) -> bool {
        *self.bytes != *self.original
    }

    pub(super) fn changes(&self) -> impl Iterator<Item = Change> {
        self.changes.iter().map(|(offset, change)| Change {
            line: self.line_of(*offset),
            ..change.clone()
        })
    }

    /// For each offset in the text, and for its end, the offset in the bytes.
    fn byte_offsets(&self) -> Vec<usize> {
        let mut at = 0;
        while self.bytes[at..].starts_with("\u{feff}".as_bytes()) {
            at += '\u{feff}'.len_utf8();
        }
        let mut offsets = Vec::with_capacity(self.text.len() + 1);
        for chunk in self.bytes[at..].utf8_chunks() {
            let valid = at..at + chunk.valid().len();
            at = valid.end;
            offsets.extend(valid.filter(|&at| !self.bytes[..=at].ends_with(b"\r\n")));
            if !chunk.invalid().is_empty() {
                offsets.extend([at; char::REPLACEMENT_CHARACTER.len_utf8()]);
                at += chunk.invalid().len();
            }
        }
        offsets.push(at);
        offsets
    }

    /// The ending of the line that holds a byte or, for a last line with none, of the one before.
    fn ending_at(&self, at: usize) -> &'static str {
        let is_ending = |byte: &u8| matches!(byte, b'\r' | b'\n');
        let next = self.bytes[at..].iter().position(is_ending).map(|n| at + n);
        match next.or_else(|| self.bytes[..at].iter().rposition(is_ending)) {
            Some(at) if self.bytes[at..].starts_with(b"\r\n") => "\r\n",
            Some(at) if self.bytes[..=at].ends_with(b"\r\n") => "\r\n",
            Some(at) if self.bytes[at] == b'\r' => "\r",
            _ => "\n",
        }
    }

    /// Every other byte stays as it is. The splices do not overlap.
    pub(super) fn with(&self, mut splices: Vec<Splice>) -> Result<Self> {
        splices.sort_by_key(|splice| splice.range.start);
        let (offsets, mut bytes, mut copied) = (self.byte_offsets(), Vec::new(), 0);
        let (mut old, mut changes) = (self.changes.iter().cloned().peekable(), Vec::new());
        let mut growth = 0;
        for Splice { range, text, lines } in splices {
            let moved = |offset: usize| offset.saturating_add_signed(growth);
            while let Some((offset, change)) = old.next_if(|(offset, _)| *offset < range.start) {
                changes.push((moved(offset), change));
            }
            changes.extend(lines.into_iter().map(|(offset, text, rule)| {
                let change = Change {
                    file: self.name.clone(),
                    line: 0,
                    text,
                    rule,
                    is_inserted: range.is_empty(),
                };
                (moved(range.start) + offset, change)
            }));
            growth += text.len() as isize - range.len() as isize;
            let start = offsets[range.start];
            bytes.extend(&self.bytes[copied..start]);
            bytes.extend(text.replace('\n', self.ending_at(start)).bytes());
            copied = offsets[range.end];
        }
        bytes.extend(&self.bytes[copied..]);
        changes.extend(old.map(|(offset, change)| (offset.saturating_add_signed(growth), change)));
        Ok(Self {
            original: self.original.clone(),
            changes,
            ..Self::new(&self.name, self.path.clone(), bytes)?
        })
    }
}

#[test]
fn a_splice_keeps_every_other_byte_and_takes_its_lines_ending() {
    let bytes = b"\xef\xbb\xbfa\r\n/*\xe9\xff*/ b\rc\nd";
    let document = Document::new("k.s", None, bytes.into()).unwrap();
    let before = |line| {
        let start = document.statement(line).unwrap().1.start;
        Splice {
            range: start..start,
            text: "x\n".into(),
            lines: vec![(0, "x".into(), "rule")],
        }
    };
    let mended = document.with((1..=4).map(before).collect()).unwrap();
    let expected = b"\xef\xbb\xbfx\r\na\r\n/*\xe9\xff*/ x\rb\rx\nc\nx\nd";
    assert_eq!(mended.bytes, expected);
    let lines = Vec::from_iter(mended.changes().map(|change| change.line));
    assert_eq!(lines, [1, 3, 5, 7]);
}
