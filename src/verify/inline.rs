//! From a line of a compiler's listing to the source, and into the strings of an `asm` statement.

use super::marks::Spot;
use crate::amdgpu::statement::{Statement, without_comments};
use crate::text::leading_name;
use crate::toolchain::llvm::device_c::listing::inline_lines;
use std::ops::Range;
use std::path::Path;

/// With these, a listing has a comment with the source's place before each statement's code.
pub(super) const LINE_FLAGS: [&str; 2] = ["-gline-tables-only", "-fdebug-compilation-dir=."];
/// Stands for a macro among the strings.
const UNKNOWN: char = '\0';

/// Where the lines of a listing came from.
pub(super) struct Origins<'a>(Vec<Origin<'a>>);

#[derive(Clone, Default)]
pub(super) struct Origin<'a> {
    /// As in `a.h:2:3 @[ <stdin>:4:47 ]`.
    comment: &'a str,
    /// For inline assembly, which of the statement's lines it is, and of how many. Blank ones do
    /// not count.
    pub inline: Option<(usize, usize)>,
}

impl<'a> Origins<'a> {
    pub(super) fn of(listing: &'a str) -> Self {
        let (mut origins, mut comment, mut open) = (Vec::<Origin>::new(), "", Vec::<usize>::new());
        for (line, is_inline) in inline_lines(listing) {
            if !is_inline {
                let count = open.len();
                for (index, at) in open.drain(..).enumerate() {
                    origins[at].inline = Some((index, count));
                }
                match line.split_whitespace().next() {
                    Some(".loc") => comment = line.split_once("; ").unwrap_or_default().1.trim(),
                    Some(".size") => comment = "",
                    _ => {}
                }
            } else if !line.trim().is_empty() {
                open.push(origins.len());
            }
            let inline = None;
            origins.push(Origin { comment, inline });
        }
        Self(origins)
    }

    pub(super) fn of_line(&self, line: usize) -> Option<&Origin<'a>> {
        self.0.get(line.checked_sub(1)?)
    }
}

impl Origin<'_> {
    /// Its own place and then those of the calls that were inlined, each with its column.
    pub(super) fn places(&self) -> impl Iterator<Item = (Spot, usize)> {
        self.comment.split(" @[ ").filter_map(|place| {
            let mut parts = place.trim_end_matches([' ', ']']).rsplitn(3, ':');
            let (column, line) = (parts.next()?.parse().ok()?, parts.next()?.parse().ok()?);
            let file = Some(parts.next()?).filter(|file| *file != "<stdin>");
            let file = file.map(|file| Path::new(file).into());
            (line > 0).then_some((Spot { file, line }, column))
        })
    }
}

/// A place inside a string of C.
#[derive(Clone, Copy)]
pub(super) struct InString {
    pub offset: usize,
    /// The offset of the string's first quote, unless it is a raw one.
    pub quote: Option<usize>,
}

/// The assembly in the strings of an `asm` statement.
#[derive(Default)]
pub(crate) struct Template {
    text: String,
    /// For each byte of the text.
    places: Vec<Option<InString>>,
    /// Just before the last quote.
    pub(super) end: Option<InString>,
}

impl Template {
    /// Reads the statement at an offset of C source. `None` if a macro, say, stands there.
    pub(super) fn at(source: &str, start: usize) -> Option<Self> {
        if !["asm", "__asm", "__asm__"].contains(&leading_name(source.get(start..)?)) {
            return None;
        }
        let mut at = start + source[start..].find('(')? + 1;
        let (mut template, mut depth) = (Self::default(), 0);
        loop {
            let rest = &source[at..];
            at = match rest.chars().next()? {
                ':' | ')' if depth == 0 => return Some(template),
                '"' if depth == 0 => template.read_string(source, at)?,
                'R' if depth == 0 && rest.starts_with("R\"") => template.read_raw(source, at)?,
                '/' if rest.starts_with("//") => at + rest.find('\n')?,
                '/' if rest.starts_with("/*") => at + rest.find("*/")? + 2,
                c if c.is_whitespace() || c == '\\' => at + c.len_utf8(),
                c => {
                    depth += i32::from(c == '(') - i32::from(c == ')');
                    template.push(UNKNOWN, None);
                    template.end = None;
                    at + c.len_utf8()
                }
            };
        }
    }

    /// The line of assembly that starts at an offset of C source, if that is in the strings of an
    /// `asm` statement.
    pub(crate) fn line_at(source: &str, offset: usize) -> Option<Self> {
        let starts = source.get(..offset)?.rmatch_indices("asm");
        let mut starts = starts.map(|(at, _)| source[..at].trim_end_matches('_').len());
        let whole = starts.find_map(|start| Self::at(source, start))?;
        let is_there = |place: &Option<InString>| place.is_some_and(|it| it.offset >= offset);
        let first = whole.places.iter().position(is_there)?;
        let text = whole.text[first..].split('\n').next()?;
        let is_inside = whole.places[first]?.offset <= offset + 1;
        (is_inside && !text.contains(UNKNOWN)).then(|| Self {
            text: text.into(),
            places: whole.places[first..first + text.len()].into(),
            end: None,
        })
    }

    pub(crate) fn text(&self) -> &str {
        &self.text
    }

    /// Where a part of its text is in the source.
    pub(crate) fn in_source(&self, part: Range<usize>) -> Option<Range<usize>> {
        let places = self.places.get(part.clone())?;
        let (first, last) = ((*places.first()?)?, places.iter().flatten().last()?);
        let width = self.text[part].chars().last()?.len_utf8();
        Some(first.offset..last.offset + width)
    }

    fn push(&mut self, c: char, place: Option<InString>) {
        self.text.push(c);
        self.places.resize(self.text.len(), place);
    }

    /// Gives the offset after it.
    fn read_string(&mut self, source: &str, start: usize) -> Option<usize> {
        let quote = Some(start);
        let mut chars = source[start..].char_indices().skip(1);
        loop {
            let (at, c) = chars.next()?;
            let offset = start + at;
            let place = Some(InString { offset, quote });
            match c {
                '"' => {
                    self.end = place;
                    return Some(offset + 1);
                }
                '\\' => match chars.next()?.1 {
                    'n' => self.push('\n', place),
                    't' | 'r' => self.push(' ', place),
                    '\n' => {}
                    _ => self.push(UNKNOWN, None),
                },
                c => self.push(c, place),
            }
        }
    }

    fn read_raw(&mut self, source: &str, start: usize) -> Option<usize> {
        let (delimiter, rest) = source[start + 2..].split_once('(')?;
        let (first, closing) = (source.len() - rest.len(), format!("){delimiter}\""));
        let (length, quote) = (rest.find(&closing)?, None);
        let place = |offset| Some(InString { offset, quote });
        for (at, c) in rest[..length].char_indices() {
            self.push(c, place(first + at));
        }
        self.end = place(first + length);
        Some(first + length + closing.len())
    }

    /// Where the statement on one of `count` lines starts, and its range in the source. `None` if
    /// a macro hides that.
    pub(super) fn line(&self, index: usize, count: usize) -> Option<(InString, Range<usize>)> {
        // `%=` becomes a number, as part of a label.
        let code = without_comments(&self.text.replace("%=", "00"));
        let (mut lines, mut start) = (Vec::new(), 0);
        for line in self.text.split_inclusive('\n') {
            let code = code[start..start + line.len()].trim_end();
            let end = start + code.len();
            if !line.trim().is_empty() {
                lines.push(end - Statement::parse(code).text.len()..end);
            }
            start += line.len();
        }
        let line = lines.get(index).filter(|_| lines.len() == count)?;
        let range = self.in_source(line.clone())?;
        Some((self.places[line.start]?, range))
    }
}

#[test]
fn each_line_of_a_template_is_found_in_its_string() {
    let source = "asm volatile(\"a 1\\n\\t\" /* ) */\n \"\\nL%=: b \" N(2) \" ; c\\n\" OP \" 3\" R\"x(\n d\n)x\" : \"=v\"(x));";
    let template = Template::at(source, 0).unwrap();
    let line = |index| Some(&source[template.line(index, 4)?.1]);
    let lines = Vec::from_iter((0..4).map(line));
    assert_eq!(lines, [Some("a 1"), Some("b "), None, Some("d")]);
    assert!(source[template.end.unwrap().offset..].starts_with(")x\" :"));
    assert!(template.line(0, 5).is_none() && Template::at("LOAD(\"a\")", 0).is_none());
}
