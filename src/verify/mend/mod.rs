//! Inserts what the findings ask for, and verifies the result, until nothing more can be done.

mod distances;
mod layout;
mod plan;
mod remedy;

use super::document::Document;
use super::program::Program;
use super::report::{Change, Verification};
use super::source::Source;
use crate::amdgpu::analysis::EntryKind;
use crate::engine::Session;
use crate::error::{Error, Result};
use distances::Reference;
use plan::{Limits, Plan};
use std::collections::HashSet;
use std::sync::Arc;

/// One mends nearly all. It may shift padding, or raise a count that the metadata repeats.
const MAX_ROUNDS: usize = 8;

/// A source with its faults mended, as far as they can be. It comes from
/// [`Verifier::mend`](super::Verifier::mend).
pub struct Mended {
    /// What is still found in it, for each config.
    pub verifications: Vec<Verification>,
    /// The input, and then the included files that have been looked at.
    documents: Vec<Arc<Document>>,
}

impl Mended {
    fn new(source: Source, verifications: Vec<Verification>) -> Self {
        let included = source.included.into_inner().into_values();
        Self {
            verifications,
            documents: std::iter::once(source.main).chain(included).collect(),
        }
    }

    /// The mended input. Every byte that is not new is as it was.
    pub fn bytes(&self) -> &[u8] {
        &self.documents[0].bytes
    }

    /// What was added or changed, in the order of files and lines.
    pub fn changes(&self) -> Vec<Change> {
        let documents = self.documents.iter();
        documents.flat_map(|document| document.changes()).collect()
    }

    /// Replaces the files that have changed: all of them or none. One that is read-only, or that
    /// something else has written to since it was read, is an error.
    pub fn save(&self) -> Result<()> {
        let changed = self.documents.iter().filter(|it| it.is_changed());
        let files = Vec::from_iter(changed.filter_map(|it| Some((it.path.as_ref()?, it))));
        for (path, document) in &files {
            let file = std::fs::metadata(path).map_err(Error::io(path))?;
            let why = if !file.is_file() {
                "it is not a regular file"
            } else if file.permissions().readonly() {
                "it is read-only"
            } else if std::fs::read(path).map_err(Error::io(path))? != *document.original {
                "it has changed since it was read"
            } else {
                continue;
            };
            let name = &document.name;
            return Err(Error::Invalid(format!("{name} is not mended: {why}")));
        }
        crate::sys::write_files(files.iter().map(|(path, it)| (path, &it.bytes)))
    }
}

/// Mends a program for its own config. If it is clean, no tool is run.
pub(crate) fn mend(program: Program, allowed: &[&str]) -> Result<Mended> {
    let (source, verification) = settle(program, allowed, false)?;
    Ok(Mended::new(source, vec![verification]))
}

/// Mends for each session in turn, until the text is the same for all.
pub(super) fn for_all(
    sessions: &[Session],
    mut source: Source,
    allowed: &[&str],
    mends_includes: bool,
) -> Result<Mended> {
    let unmended = source.clone();
    let mut verifications = vec![Verification::default(); sessions.len()];
    // How many sessions in a row have seen the present text, and the last one that changed it.
    let (mut agreed, mut changer) = (0, None);
    for (turn, index) in (0..sessions.len()).cycle().enumerate() {
        if agreed == sessions.len() {
            break;
        }
        let session = &sessions[index];
        let conflict = |why: &str| {
            Error::NoVerdict(format!(
                "{} is not mended: what {} needs {why} {}; mend a copy for each with -o",
                source.name(),
                changer.unwrap_or(session.config),
                session.config
            ))
        };
        if turn > sessions.len() * 4 {
            return Err(conflict("brings new faults on"));
        }
        let program = match Program::build(session, source.clone(), EntryKind::Fragment) {
            Err(_) if changer.is_some() => {
                Program::build(session, unmended, EntryKind::Fragment)?;
                return Err(conflict("does not assemble for"));
            }
            program => program?,
        };
        let (mended, verification) = settle(program, allowed, mends_includes)?;
        agreed += 1;
        if mended.edits != source.edits {
            (agreed, changer) = (1, Some(session.config));
        }
        (source, verifications[index]) = (mended, verification.insisting_on_code());
    }
    Ok(Mended::new(source, verifications))
}

/// A round is kept only if it leaves fewer findings of some rule, and moves no branch's target.
fn settle(
    mut program: Program,
    allowed: &[&str],
    mends_includes: bool,
) -> Result<(Source, Verification)> {
    let mut verification = program.verify(allowed)?;
    let mut limits = Limits {
        mends_includes,
        ..Limits::default()
    };
    let mut rounds = 0;
    let why = loop {
        let Some(source) = attempt(&program, &mut verification, &limits)? else {
            break match program.source.is_ir() {
                true => "IR is never changed, so add it to the `asm` string by hand".into(),
                false => "its place in the source cannot be told".into(),
            };
        };
        let next = match Program::build(program.session, source, program.fragment) {
            Ok(next) => next,
            Err(error) => break format!("the mended text fails: {error}").replace('\n', "; "),
        };
        let (old, new) = (references(&program)?, references(&next)?);
        let moved = old
            .iter()
            .zip(&new)
            .filter(|(a, b)| a.distance != b.distance);
        let mut moved = Vec::from_iter(moved.map(|(old, _)| old.spans.clone()));
        if !moved.is_empty() || old.len() != new.len() {
            moved.retain(|spans| !limits.fixed.contains(spans));
            if moved.is_empty() || old.len() != new.len() {
                break "an insertion would change where a branch or an address leads".into();
            }
            limits.fixed.extend(moved);
            continue;
        }
        let left = next.verify(allowed)?;
        let count =
            |it: &Verification, rule| it.findings.iter().filter(|it| it.rule == rule).count();
        let rules = HashSet::<_>::from_iter(verification.findings.iter().map(|it| it.rule));
        let is_better = rules
            .into_iter()
            .any(|rule| count(&left, rule) < count(&verification, rule));
        if is_better && left.lost.len() <= verification.lost.len() && rounds < MAX_ROUNDS {
            rounds += 1;
            // The addresses have changed.
            limits.fixed.clear();
            (program, verification) = (next, left);
        } else if limits.stays_inside {
            break "the change did not mend it".into();
        }
        limits.stays_inside = true;
    };
    for finding in &mut verification.findings {
        finding.unmended.get_or_insert_with(|| why.clone());
    }
    Ok((program.source, verification))
}

fn references(program: &Program) -> Result<Vec<Reference>> {
    program.with_code(|codes| distances::references(&codes[0].lines))
}

/// The source with every remedy that has a place. The other findings are told why they have none.
fn attempt(
    program: &Program,
    verification: &mut Verification,
    limits: &Limits,
) -> Result<Option<Source>> {
    let findings = &mut verification.findings;
    if findings.is_empty() {
        return Ok(None);
    }
    let Some(finder) = program.finder()? else {
        return Ok(None);
    };
    program.with_code(|codes| {
        let mut plan = Plan::new(&program.source, &finder, &codes[0].lines, limits);
        (findings.iter_mut()).for_each(|finding| finding.unmended = plan.add(finding).err());
        plan.carry_out()
    })?
}
