//! Finds a pattern as FileCheck does: the leftmost match, and of those the longest.
//!
//! The `regex` crate prefers the first alternative to the longest and has no back references, so a
//! pattern is matched piece by piece. Captured text then never needs an expression compiled for it.

use std::collections::HashSet;
use std::ops::Range;

use super::pattern::{Pattern, Piece, canonical};

/// What is left to search of a tool's output.
#[derive(Clone)]
pub(super) struct Output {
    /// Has a line end before `from` and one more at its end, so every match has two neighbours.
    text: Vec<u8>,
    from: usize,
}

pub(super) struct Found {
    pub span: Range<usize>,
    pub captured: Vec<(String, Vec<u8>)>,
}

impl Output {
    pub(super) fn new(output: &str) -> Self {
        Output {
            text: format!("\n{}\n", canonical(output)).into_bytes(),
            from: 1,
        }
    }

    /// Leaves out what is before `position`. As in FileCheck, `^` matches there.
    pub(super) fn skip_to(&mut self, position: usize) {
        self.from = position;
        self.text[position - 1] = b'\n';
    }

    /// The start of the line that holds `position`, for a message.
    pub(super) fn line_at(&self, position: usize) -> String {
        let before = self.text[..position].iter().rposition(|&b| b == b'\n');
        let line = &self.text[before.unwrap_or(0)..self.end_of_line(position)];
        let line = String::from_utf8_lossy(line);
        line.trim().chars().take(160).collect()
    }

    pub(super) fn find(&self, pattern: &Pattern) -> Option<Found> {
        // FileCheck never finds a pattern that is only a name with an empty value.
        if matches!(&pattern.pieces[..], [Piece::Text(text)] if text.is_empty()) {
            return None;
        }
        let crosses_lines = pattern.pieces.iter().any(|piece| match piece {
            Piece::Text(text) => text.contains(&b'\n'),
            Piece::Regex(regex, _) => regex.crosses_lines,
            Piece::SameAs(_) => false,
        });
        let mut start = self.from;
        while start < self.text.len() {
            let end = match crosses_lines {
                true => self.text.len() - 1,
                false => self.end_of_line(start),
            };
            if let Some(found) = find_within(&self.text[start - 1..=end], &pattern.pieces) {
                let span = found.span.start + start - 1..found.span.end + start - 1;
                return Some(Found { span, ..found });
            }
            start = end + 1;
        }
        None
    }

    fn end_of_line(&self, position: usize) -> usize {
        let length = self.text[position..].iter().position(|&b| b == b'\n');
        position + length.unwrap_or(0)
    }
}

/// Searches all of `text` but its first and last byte.
fn find_within(text: &[u8], pieces: &[Piece]) -> Option<Found> {
    let first_start = |piece: &Piece, from: usize| match piece {
        Piece::Text(wanted) => (from..text.len()).find(|&at| text[at..].starts_with(wanted)),
        Piece::Regex(regex, _) => regex.first_start(text, from),
        Piece::SameAs(_) => Some(from),
    };
    // Most lines lack one of the texts, which is the cheapest thing to find out.
    let is_text = |piece: &&Piece| matches!(piece, Piece::Text(_));
    let texts = pieces.iter().filter(is_text);
    for piece in texts.chain(pieces.iter().filter(|piece| !is_text(piece))) {
        first_start(piece, 1)?;
    }

    let mut walk = Walk {
        text,
        pieces,
        bounds: Vec::new(),
        tried: HashSet::new(),
        longest: None,
    };
    let mut from = 1;
    let bounds = loop {
        let start = first_start(&pieces[0], from).filter(|&start| start < text.len())?;
        walk.bounds = vec![start];
        walk.extend();
        if let Some(bounds) = walk.longest.take() {
            break bounds;
        }
        from = start + 1;
    };
    let captured = pieces.iter().zip(bounds.windows(2));
    let captured = captured.filter_map(|(piece, span)| {
        Some((piece.name()?.to_owned(), text[span[0]..span[1]].to_vec()))
    });
    Some(Found {
        span: bounds[0]..bounds[pieces.len()],
        captured: captured.collect(),
    })
}

/// Tries the ways to match from one start, giving the earlier pieces as much as they can take.
struct Walk<'a> {
    text: &'a [u8],
    pieces: &'a [Piece],
    /// Where each piece matched so far starts, and where the next one does.
    bounds: Vec<usize>,
    /// Without this, several `{{.*}}` would take exponential time.
    tried: HashSet<Vec<usize>>,
    longest: Option<Vec<usize>>,
}

impl Walk<'_> {
    fn extend(&mut self) {
        let index = self.bounds.len() - 1;
        let at = self.bounds[index];
        let limit = self.text.len() - 1;
        let Some(piece) = self.pieces.get(index) else {
            if self.longest_end() < at {
                self.longest = Some(self.bounds.clone());
            }
            return;
        };
        let wanted = match piece {
            Piece::Text(text) => text,
            Piece::SameAs(other) => &self.text[self.bounds[*other]..self.bounds[other + 1]],
            Piece::Regex(regex, _) => {
                for end in (at..=limit).rev() {
                    if self.longest_end() == limit {
                        break;
                    }
                    let may_follow = match self.pieces.get(index + 1) {
                        Some(Piece::Text(next)) => self.text[end..].starts_with(next),
                        Some(_) => true,
                        None => self.longest_end() < end,
                    };
                    if may_follow {
                        self.step(end, |text| regex.spans(text, at..end));
                    }
                }
                return;
            }
        };
        if self.text[at..limit].starts_with(wanted) {
            self.step(at + wanted.len(), |_| true);
        }
    }

    /// Goes on with the present piece ending at `end`, if that is new and it `fits` there.
    fn step(&mut self, end: usize, fits: impl Fn(&[u8]) -> bool) {
        self.bounds.push(end);
        let state = self.state();
        if !self.tried.contains(&state) && fits(self.text) {
            self.tried.insert(state);
            self.extend();
        }
        self.bounds.pop();
    }

    /// All that the rest of a match depends on: the place, and the captures yet to be repeated.
    fn state(&self) -> Vec<usize> {
        let index = self.bounds.len() - 1;
        let mut state = vec![index, self.bounds[index]];
        for piece in &self.pieces[index..] {
            if let Piece::SameAs(other) = piece {
                state.extend(self.bounds.iter().skip(*other).take(2));
            }
        }
        state
    }

    fn longest_end(&self) -> usize {
        let bounds = self.longest.as_ref();
        bounds.map_or(0, |bounds| bounds[self.pieces.len()])
    }
}
