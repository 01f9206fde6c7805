//! From an address to the statement of the user's that gave it.

use super::document::Document;
use super::inline::{InString, Origins, Template};
use super::marks::{Map, Spot};
use super::report::Position;
use super::setting::{self, Field};
use super::source::Source;
use crate::matrix::Diagnostic;
use crate::toolchain::language::Joined;
use std::cell::RefCell;
use std::collections::{BTreeMap, HashSet};
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

/// A statement of the source.
pub(super) struct Site {
    pub document: Arc<Document>,
    pub span: Range<usize>,
    /// In a compiled language, where the instruction starts and where its `asm` statement ends, as
    /// far as they are in strings.
    pub in_strings: [Option<InString>; 2],
    /// Whether someone wrote the instruction, and not a compiler.
    pub is_written: bool,
}

impl Site {
    fn position(&self) -> Position {
        self.document.position(self.span.clone())
    }
}

/// Finds addresses in the source.
pub(crate) struct Finder<'a> {
    source: &'a Source,
    joined: &'a Joined,
    pub(super) map: &'a Map,
    /// For a compiled language, whose map is of its listing.
    origins: Option<Origins<'a>>,
    /// By the name that the tool gave.
    documents: RefCell<BTreeMap<Arc<Path>, Option<Arc<Document>>>>,
}

impl<'a> Finder<'a> {
    /// `listing` is what a compiler made of the source.
    pub(super) fn new(
        source: &'a Source,
        joined: &'a Joined,
        map: &'a Map,
        listing: Option<&'a str>,
    ) -> Self {
        Self {
            source,
            joined,
            map,
            origins: listing.map(Origins::of),
            documents: RefCell::default(),
        }
    }

    /// The statement that gave an address, and then the invocations that led to it.
    pub(crate) fn positions(&self, address: u64) -> Vec<Position> {
        let steps = self.map.steps_at(address);
        let sites = steps.flat_map(|step| self.sites(&step.spot));
        let mut positions = Vec::from_iter(sites.map(|site| site.position()));
        // A repeat and its body in one `asm` statement were inlined by the same calls.
        let mut seen = HashSet::new();
        positions.retain(|position| seen.insert((position.file.clone(), position.span.start)));
        positions
    }

    /// The document and the line in it.
    fn line(&self, spot: &Spot) -> Option<(Arc<Document>, usize)> {
        if let Some(file) = &spot.file {
            let mut documents = self.documents.borrow_mut();
            let document = documents.entry(file.clone());
            let document = document.or_insert_with(|| self.source.document(file));
            return Some((document.clone()?, spot.line));
        }
        let joined = Diagnostic {
            line: Some(spot.line),
            ..Diagnostic::default()
        };
        let line = self.joined.localise(0, joined, self.source.lang()).line?;
        Some((self.source.main.clone(), line))
    }

    /// The statement at a line of assembly or, for a listing, its source and the inlined calls.
    pub(super) fn sites(&self, spot: &Spot) -> Vec<Site> {
        let Some(origins) = self.origins.as_ref().filter(|_| spot.file.is_none()) else {
            let site = self.line(spot).and_then(|(document, line)| {
                Some(Site {
                    span: document.statement(line)?.1,
                    document,
                    in_strings: [None; 2],
                    is_written: true,
                })
            });
            return Vec::from_iter(site);
        };
        let origin = origins.of_line(spot.line).cloned().unwrap_or_default();
        let site = |(depth, (spot, column)): (usize, (Spot, usize))| {
            let (document, line) = self.line(&spot)?;
            let line = document.line(line)?;
            let text = document.text[line.clone()].trim_end();
            let rest = column.checked_sub(1).and_then(|column| text.get(column..));
            let end = line.start + text.len();
            let start = end - rest.unwrap_or(text.trim_start()).len();
            let inline = origin.inline.filter(|_| depth == 0);
            let template = inline.and_then(|_| Template::at(&document.text, start));
            let own = (template.as_ref().zip(inline))
                .and_then(|(template, (index, count))| template.line(index, count));
            let (before, span) = own.unzip();
            Some(Site {
                span: span.unwrap_or(start..end),
                in_strings: [before, template.and_then(|template| template.end)],
                is_written: inline.is_some(),
                document,
            })
        };
        origin.places().enumerate().filter_map(site).collect()
    }

    /// Where assembly sets a field of a kernel's descriptor or metadata.
    pub(super) fn field(&self, kernel: &str, key: &str) -> Option<(Arc<Document>, Field)> {
        let spot = self.map.descriptors.get(kernel);
        let (document, line) = self.line(spot.filter(|_| self.origins.is_none())?)?;
        if key.starts_with(".amdhsa_") {
            return setting::in_descriptor(&document, line, key).map(|field| (document, field));
        }
        let mut documents = [self.source.main.clone(), document].into_iter();
        documents.find_map(|it| setting::in_metadata(&it, kernel, key).map(|field| (it, field)))
    }
}
