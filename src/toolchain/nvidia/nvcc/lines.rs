//! The line table of PTX: the place in the source of each of its own lines.

use super::INPUT;
use crate::matrix::Diagnostic;
use std::collections::{BTreeSet, HashMap};
use std::ops::RangeInclusive;
use std::path::Path;

/// A file's number, a line and a column.
type Spot = (usize, usize, usize);

#[derive(Default)]
pub(super) struct LineTable<'a> {
    files: HashMap<usize, &'a Path>,
    /// Each `.loc` by its line in the PTX, with the call that its code was inlined at.
    entries: Vec<(usize, Spot, Option<Spot>)>,
    spots: BTreeSet<Spot>,
}

impl<'a> LineTable<'a> {
    pub(super) fn of(ptx: &'a str) -> Self {
        fn spot(text: &str) -> Option<Spot> {
            let mut numbers = text.split([' ', '\t', ',']).filter(|it| !it.is_empty());
            let mut next = || numbers.next()?.parse().ok();
            Some((next()?, next()?, next()?))
        }
        fn file(text: &str) -> Option<(usize, &Path)> {
            let mut parts = text.split('"');
            Some((parts.next()?.trim().parse().ok()?, Path::new(parts.next()?)))
        }
        let mut table = Self::default();
        for (index, line) in ptx.lines().map(str::trim_start).enumerate() {
            table
                .files
                .extend(line.strip_prefix(".file").and_then(file));
            if let Some(own) = line.strip_prefix(".loc").and_then(spot) {
                let caller = line.split_once("inlined_at").and_then(|it| spot(it.1));
                table.entries.push((index + 1, own, caller));
                table.spots.extend([own].into_iter().chain(caller));
            }
        }
        table
    }

    /// Whether any code is from between two places of a file.
    pub(super) fn has_code(&self, file: &str, places: RangeInclusive<(usize, usize)>) -> bool {
        let (from, to) = places.into_inner();
        let mut numbers = self.files.iter().filter(|(_, path)| path.ends_with(file));
        numbers.any(|(&number, _)| {
            let mut later = self.spots.range((number, from.0, from.1)..);
            later.next().is_some_and(|it| *it <= (number, to.0, to.1))
        })
    }

    /// The innermost place in the input that a line of the PTX is from, or else the outermost in a
    /// header.
    pub(super) fn place(&self, line: usize) -> Option<Diagnostic> {
        let mut earlier = self.entries.iter().rev().filter(|entry| entry.0 < line);
        let &(_, mut spot, mut caller) = earlier.next()?;
        let is_input = |spot: Spot| {
            self.files
                .get(&spot.0)
                .is_some_and(|it| it.ends_with(INPUT))
        };
        while let Some(call) = caller.filter(|_| !is_input(spot)) {
            (spot, caller) = (call, earlier.find(|it| it.1 == call).and_then(|it| it.2));
        }
        let file = self.files.get(&spot.0)?.display().to_string();
        Some(Diagnostic {
            file: (!is_input(spot)).then_some(file),
            line: Some(spot.1).filter(|line| *line > 0),
            ..Diagnostic::default()
        })
    }
}
