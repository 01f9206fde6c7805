//! Hands out a kernel's registers, lowest first.

use super::chip::Chip;
use super::named::Tuple;
use crate::amdgpu::operand::File;
use crate::error::{Error, Result};
use std::collections::BTreeSet;
use std::fmt;
use std::ops::Range;

/// Consecutive registers.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Span {
    pub file: File,
    pub first: u32,
    pub count: u32,
}

impl Span {
    pub(super) fn new(file: File, first: u32, count: u32) -> Self {
        Self { file, first, count }
    }

    pub(super) fn numbers(self) -> Range<u32> {
        self.first..self.first + self.count
    }

    pub(super) fn overlaps(self, other: Self) -> bool {
        self.file == other.file
            && self.first < other.numbers().end
            && other.first < self.numbers().end
    }

    /// `mark` goes before the first number.
    pub(super) fn write(self, f: &mut fmt::Formatter<'_>, mark: &str) -> fmt::Result {
        let (letter, first) = (char::from(self.file as u8), self.first);
        match self.count {
            1 => write!(f, "{letter}{mark}{first}"),
            count => write!(f, "{letter}[{mark}{first}:{}]", first + count - 1),
        }
    }
}

impl fmt::Display for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.write(f, "")
    }
}

/// One past the highest register of a file.
pub(super) fn end_of(file: File, spans: impl IntoIterator<Item = Span>) -> u32 {
    let own = spans.into_iter().filter(|span| span.file == file);
    own.map(|span| span.numbers().end).max().unwrap_or(0)
}

/// The other file of vector registers, which may take from the same store.
pub(super) fn other_than(file: File) -> File {
    match file {
        File::Vector => File::Accumulator,
        _ => File::Vector,
    }
}

pub(super) fn noun(file: File) -> &'static str {
    match file {
        File::Vector => "VGPR",
        File::Accumulator => "AGPR",
        _ => "SGPR",
    }
}

pub(super) struct Pool {
    chip: Chip,
    numbered: Vec<Span>,
    /// Ids go on from those of earlier kernels.
    first_id: usize,
    all: Vec<(String, Span)>,
    /// Oldest first.
    live: Vec<Tuple>,
    /// How many VGPRs and how many AGPRs have been in use.
    peaks: [u32; 2],
}

impl Pool {
    pub(super) fn new(chip: Chip, numbered: &BTreeSet<Span>, first_id: usize) -> Self {
        Self {
            chip,
            peaks: [File::Vector, File::Accumulator].map(|it| end_of(it, numbered.clone())),
            numbered: Vec::from_iter(numbered.iter().copied()),
            first_id,
            all: Vec::new(),
            live: Vec::new(),
        }
    }

    pub(super) fn next_id(&self) -> usize {
        self.first_id + self.all.len()
    }

    pub(super) fn find(&self, id: usize) -> Option<&(String, Span)> {
        self.all.get(id.checked_sub(self.first_id)?)
    }

    pub(super) fn is_numbered(&self, span: Span) -> bool {
        self.numbered.iter().any(|it| it.overlaps(span))
    }

    /// Names these very registers, whatever else has them.
    pub(super) fn claim(&mut self, name: &str, span: Span) -> Tuple {
        let tuple = Tuple::new(self.next_id(), span);
        if span.file != File::Scalar {
            let peak = &mut self.peaks[usize::from(span.file == File::Accumulator)];
            *peak = span.numbers().end.max(*peak);
        }
        self.all.push((name.into(), span));
        self.live.push(tuple);
        tuple
    }

    pub(super) fn take(&mut self, name: &str, file: File, count: u32) -> Result<Tuple> {
        let capacity = (self.chip).capacity(file, self.peaks[usize::from(file == File::Vector)]);
        let mut is_free = vec![true; capacity as usize];
        let live = self.live.iter().map(|tuple| &tuple.span);
        for span in live.chain(&self.numbered).filter(|it| it.file == file) {
            for number in span.numbers().take_while(|number| *number < capacity) {
                is_free[number as usize] = false;
            }
        }
        let step = self.chip.alignment(file, count) as usize;
        let mut places = is_free.windows(count as usize).enumerate().step_by(step);
        match places.find(|(_, place)| !place.contains(&false)) {
            Some((first, _)) => Ok(self.claim(name, Span::new(file, first as u32, count))),
            None => Err(self.ran_out(name, file, count, capacity)),
        }
    }

    fn ran_out(&self, name: &str, file: File, count: u32, capacity: u32) -> Error {
        let wanted = crate::text::counted(count as usize, noun(file));
        let mut text = format!(
            "no room for `{name}`, of {wanted}: {} has {capacity}",
            self.chip.name
        );
        if file != File::Scalar && capacity > 0 && self.chip.is_crowded() {
            text += " for each wave of a work-group of this size";
        }
        let named = self.live.iter().map(|it| &self.all[it.id - self.first_id]);
        let mut holders = Vec::from_iter(named.map(|(name, span)| (*span, &**name)));
        holders.extend(self.numbered.iter().map(|span| (*span, "used by number")));
        holders.retain(|(span, _)| span.file == file);
        holders.sort();
        // The tuples of an array stand on one line.
        holders.dedup_by(|(next, name), (span, same)| {
            let joins = name == same && next.first <= span.numbers().end;
            if joins {
                span.count = span.count.max(next.numbers().end - span.first);
            }
            joins
        });
        text.extend((!holders.is_empty()).then_some(", and these are live:"));
        text.extend(
            holders
                .iter()
                .map(|(span, name)| format!("\n  {span}: {name}")),
        );
        Error::Unsupported(text)
    }

    /// What [`Pool::end`] goes back to.
    pub(super) fn depth(&self) -> usize {
        self.live.len()
    }

    /// Frees all that was taken since. The text marks where their lives end.
    pub(super) fn end(&mut self, depth: usize) -> String {
        self.live.drain(depth..).map(Tuple::mark).collect()
    }

    pub(super) fn free(&mut self, tuple: Tuple) {
        self.live.retain(|live| live.id != tuple.id);
    }
}
