//! Decides where in the source each remedy goes.

use super::distances::{Group, group_around, offset_lines};
use super::layout::{Style, lines_at};
use super::remedy::{self, Remedy};
use crate::amdgpu::analysis::Line;
use crate::amdgpu::number::integer;
use crate::amdgpu::statement::words;
use crate::error::Result;
use crate::toolchain::language::syntax_of;
use crate::verify::document::{Document, Splice};
use crate::verify::finder::{Finder, Site};
use crate::verify::report::{Finding, Setting};
use crate::verify::source::Source;
use indexmap::{IndexMap, IndexSet};
use std::ops::Range;
use std::sync::Arc;

/// Every remedy is an instruction of one word.
const REMEDY_BYTES: usize = 4;
/// The key of a value that is added to a symbol.
const ADDEND: &str = "+";

struct Insertion {
    document: Arc<Document>,
    style: Style,
    /// What each execution of the statement needs, by the address that it then has.
    needs: IndexMap<u64, Vec<Remedy>>,
    /// The numbers in the same file that grow by the size of the new lines.
    addends: IndexSet<Range<usize>>,
}

struct NewValue {
    document: Arc<Document>,
    /// The old value or, for a field that is absent, the place for it.
    range: Range<usize>,
    key: &'static str,
    value: u32,
    rule: &'static str,
}

/// What may be done.
#[derive(Clone, Default)]
pub(super) struct Limits {
    pub mends_includes: bool,
    /// Whether to stay at an instruction's own statement, and not go out to an invocation.
    pub stays_inside: bool,
    /// Nothing may be inserted before these addresses.
    pub fixed: Vec<Range<u64>>,
}

pub(super) struct Plan<'a> {
    source: &'a Source,
    finder: &'a Finder<'a>,
    lines: &'a [Line<'a>],
    limits: &'a Limits,
    /// By file and offset.
    insertions: IndexMap<(Arc<str>, usize), Insertion>,
    /// By file, offset and key.
    values: IndexMap<(Arc<str>, usize, &'static str), NewValue>,
}

impl<'a> Plan<'a> {
    pub(super) fn new(
        source: &'a Source,
        finder: &'a Finder,
        lines: &'a [Line],
        limits: &'a Limits,
    ) -> Self {
        Self {
            source,
            finder,
            lines,
            limits,
            insertions: IndexMap::new(),
            values: IndexMap::new(),
        }
    }

    /// The error says why a finding cannot be mended.
    pub(super) fn add(&mut self, finding: &Finding) -> Result<(), String> {
        if !finding.settings.is_empty() {
            let values = finding.settings.iter().map(|it| self.value(finding, it));
            // All of them or none.
            for new in values.collect::<Result<Vec<_>, _>>()? {
                let (key, value) = (
                    (new.document.name.clone(), new.range.start, new.key),
                    new.value,
                );
                let known = self.values.entry(key).or_insert(new);
                known.value = known.value.max(value);
            }
            return Ok(());
        }
        let effect = finding.effect.as_ref();
        let effect = effect.filter(|_| !finding.insert.is_empty());
        let effect = effect.ok_or("no wait or wait state mends it")?.address;
        let index = |address| self.lines.partition_point(|line| line.address < address);
        let cause = finding.cause.as_ref().map(|cause| cause.address);
        let (mut at, mut addends) = (index(effect), Vec::new());
        if let Some((first, group)) = group_around(self.lines, at) {
            let holds_cause = cause.is_some_and(|cause| (first..at).contains(&index(cause)));
            match group {
                _ if !holds_cause => at = first,
                Group::Clause => return Err("the cause and the effect are both in an `s_clause`, where nothing may be inserted".into()),
                Group::Sum => addends = self.addends(first, at).ok_or("an insertion there would change the offset that is added to the program counter")?,
            }
        }
        // Neither group's first line is counted by a wait.
        let mut distance = (index(effect) - at).saturating_sub(1) as u32;
        let mut address = self.lines.get(at).map_or(effect, |line| line.address);
        let (document, offset, style) = match self.place_before(address) {
            Some(place) => place,
            None if at == self.lines.len() && self.source.is_assembly() => {
                let main = self.source.main.clone();
                let end = main.text.trim_end().len();
                (main, end, Style::After)
            }
            None => {
                (address, distance) = (cause.unwrap_or(effect), u32::MAX);
                self.place_after(cause, effect)?
            }
        };
        self.ensure_editable(&document)?;
        if self.limits.fixed.iter().any(|it| it.contains(&address)) {
            return Err("a branch or an address spans it by a number of bytes, which an insertion would make wrong; use a label there".into());
        }
        let insertion = self.insertions.entry((document.name.clone(), offset));
        let insertion = insertion.or_insert_with(|| Insertion {
            document,
            style,
            needs: IndexMap::new(),
            addends: IndexSet::new(),
        });
        insertion.addends.extend(addends);
        let remedies = finding.insert.iter();
        let remedies = remedies.map(|text| (remedy::earlier(text, distance), finding.rule));
        let needs = insertion.needs.entry(effect).or_default();
        needs.extend(remedies);
        Ok(())
    }

    /// In the sum that starts at line `first`, the `N` of each `symbol@rel32@lo+N` from line `at` on.
    /// It is the distance from that start. `None` if a line has some other distance in it.
    fn addends(&self, first: usize, at: usize) -> Option<Vec<Range<usize>>> {
        let address = |line: usize| self.lines[line].address;
        let outer = |line| {
            let outer = self.finder.map.steps_at(address(line)).nth(1);
            outer.map(std::ptr::from_ref)
        };
        // A macro for a part of the sum could have other uses.
        let is_beside = |line| self.source.is_assembly() && outer(line) == outer(first);
        let (file, mut addends) = (self.site(address(at))?.document, Vec::new());
        for add in offset_lines(self.lines, first).filter(|&add| add >= at) {
            let Site { document, span, .. } = self.site(address(add))?;
            if !is_beside(at) || !is_beside(add) || !Arc::ptr_eq(&document, &file) {
                return None;
            }
            let text = &document.text[span.clone()];
            if text.contains('@') {
                let number = text.rsplit_once('+')?.1.trim_start();
                integer(number)?;
                addends.push(span.end - number.len()..span.end);
                continue;
            }
            // The difference of two labels takes care of itself.
            let symbols = words(text.rsplit(',').next()?).filter(|it| integer(it).is_none());
            let symbols = Vec::from_iter(symbols);
            if symbols.len() < 2 || symbols.contains(&".") {
                return None;
            }
        }
        Some(addends)
    }

    fn ensure_editable(&self, document: &Arc<Document>) -> Result<(), String> {
        match self.limits.mends_includes || Arc::ptr_eq(document, &self.source.main) {
            true => Ok(()),
            false => Err(format!(
                "it needs a change in the included file {}; --fix-includes allows that",
                document.name
            )),
        }
    }

    fn site(&self, address: u64) -> Option<Site> {
        let step = self.finder.map.steps_at(address).next()?;
        self.finder.sites(&step.spot).into_iter().next()
    }

    /// The outermost statement that starts with the instruction, so that a macro's other uses do
    /// not pay for this one.
    fn place_before(&self, address: u64) -> Option<(Arc<Document>, usize, Style)> {
        let depth = if self.limits.stays_inside {
            1
        } else {
            usize::MAX
        };
        let steps = self.finder.map.steps_starting(address).take(depth);
        let sites = steps.filter_map(|step| self.finder.sites(&step.spot).into_iter().next());
        let place = |site: Site| match site.in_strings[0] {
            _ if self.source.is_assembly() => Some((site.document, site.span.start, Style::Before)),
            Some(place) => Some((site.document, place.offset, Style::BeforeInString(place))),
            None => None,
        };
        sites.filter_map(place).last()
    }

    /// The end of the `asm` statement that holds the cause.
    fn place_after(
        &self,
        cause: Option<u64>,
        effect: u64,
    ) -> Result<(Arc<Document>, usize, Style), String> {
        if self.source.is_assembly() {
            return Err("no statement starts with that instruction".into());
        }
        let (cause, effect) = (cause.and_then(|it| self.site(it)), self.site(effect));
        let is_written = |site: &Option<Site>| site.as_ref().is_some_and(|site| site.is_written);
        let end = |site: &Site| Some((site.document.name.clone(), site.in_strings[1]?.offset));
        if let Some(cause) = &cause
            && let Some(place) = cause.in_strings[1]
            && effect.as_ref().and_then(end) != end(cause)
        {
            let document = cause.document.clone();
            return Ok((document, place.offset, Style::AfterInString(place)));
        }
        Err(match is_written(&cause) || is_written(&effect) {
            true => "a macro makes that inline assembly, so add the line by hand".into(),
            false => "neither instruction is in an `asm` statement".into(),
        })
    }

    fn value(&self, finding: &Finding, setting: &Setting) -> Result<NewValue, String> {
        let (key, kernel) = (setting.key, finding.kernel.as_deref().unwrap_or_default());
        let value = setting.value.ok_or("no number is sure to mend it")?;
        let (document, field) = (self.finder.field(kernel, key))
            .ok_or_else(|| format!("the source does not spell out `{key}` for this kernel"))?;
        self.ensure_editable(&document)?;
        let range = match field.value {
            Some(old) if integer(&document.text[old.clone()]).is_some() => old,
            Some(_) => return Err(format!("`{key}` is an expression; make it come to {value}")),
            None => {
                let line = document.position(field.span).line;
                let end = document.line(line).unwrap_or_default().end;
                end..end
            }
        };
        Ok(NewValue {
            document,
            range,
            key,
            value,
            rule: finding.rule,
        })
    }

    /// The mended source, unless there is nothing to do.
    pub(super) fn carry_out(mut self) -> Result<Option<Source>> {
        let comment = match self.source.is_assembly() {
            true => syntax_of(self.source.lang()).comment(),
            false => ";",
        };
        let mut by_file = IndexMap::<Arc<str>, (Arc<Document>, Vec<Splice>)>::new();
        let mut add = |document: Arc<Document>, splice| {
            let file = by_file.entry(document.name.clone());
            file.or_insert((document, Vec::new())).1.push(splice);
        };
        for ((_, offset), insertion) in self.insertions {
            let remedies = remedy::strongest(insertion.needs.into_values().collect());
            let document = insertion.document;
            for range in insertion.addends {
                let addend = self
                    .values
                    .entry((document.name.clone(), range.start, ADDEND));
                let addend = addend.or_insert_with(|| NewValue {
                    value: integer(&document.text[range.clone()]).unwrap_or_default() as u32,
                    document: document.clone(),
                    range,
                    key: ADDEND,
                    rule: remedies[0].1,
                });
                addend.value += (remedies.len() * REMEDY_BYTES) as u32;
            }
            let splice = lines_at(&document, offset, insertion.style, remedies, comment);
            add(document, splice);
        }
        for new in self.values.into_values() {
            let line = format!("{} {}", new.key, new.value);
            let splice = if new.range.is_empty() {
                let (offset, remedy) = (new.range.start, vec![(line, new.rule)]);
                lines_at(&new.document, offset, Style::After, remedy, comment)
            } else {
                Splice {
                    range: new.range,
                    text: new.value.to_string(),
                    lines: vec![(0, line, new.rule)],
                }
            };
            add(new.document, splice);
        }
        if by_file.is_empty() {
            return Ok(None);
        }
        let mut source = self.source.clone();
        source.edits += 1;
        for (document, splices) in by_file.into_values() {
            let mended = Arc::new(document.with(splices)?);
            match &document.path {
                Some(path) if !Arc::ptr_eq(&document, &self.source.main) => {
                    source.included.get_mut().insert(path.clone(), mended);
                }
                _ => source.main = mended,
            }
        }
        Ok(Some(source))
    }
}
