//! The snippets behind one cell.

use super::Invocation;
use super::command::own_command;
use crate::engine::Session;
use crate::error::Result;
use crate::matrix::{Cell, Status};
use crate::probe::{Catalogue, Probe};
use crate::query::reproduce::{Case, cases, judge};
use crate::target::Lang;
use serde::Serialize;
use std::sync::Arc;

/// One snippet, and what came of it.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Attempt {
    /// The variant's name, if the probe has variants.
    pub variant: Option<Arc<str>>,
    /// The number that was tried, for a limit.
    pub value: Option<i64>,
    /// The snippet. It is empty for a variant whose condition is false here.
    pub source: String,
    /// The verdict on this snippet.
    pub status: Status,
    /// Why it is not supported.
    pub diagnostic: Option<String>,
    /// A shell command that exits 0 if the tool accepts this snippet, and otherwise does not. There
    /// is none where a pattern fails on the output, or a tool ignores an argument.
    pub command: Option<String>,
    /// A shell command that prints the output which the probe's patterns are matched against.
    pub output_command: Option<String>,
}

impl Attempt {
    fn new(session: &Session, case: Case, invocation: &Invocation) -> Self {
        let (question, status) = (&case.question, case.status);
        let has_patterns = !question.snippet.expectations.is_empty();
        // `check` knows no patterns, and takes a refused argument for a failure of the tool.
        let can_check = status == Status::Supported
            || (status != Status::Misleading && !has_patterns && question.probe.args.is_empty());
        let check = |options: &[&str]| invocation.check(session, question, options);
        let command = || own_command(session, &case).or_else(|| can_check.then(|| check(&[])));
        let command = case.is_asked.then(command).flatten();
        let shows_output = has_patterns && (status == Status::Supported || command.is_none());
        Self {
            variant: case.variant.name.clone(),
            value: case.value,
            source: question.snippet.source.trim_end().into(),
            status,
            command,
            output_command: shows_output.then(|| check(&["--save-output", "-"])),
            diagnostic: case.diagnostic,
        }
    }
}

pub(super) fn for_probe(
    session: &mut Session,
    probe: &Probe,
    cell: &Cell,
    invocation: &Invocation,
) -> Result<Vec<Attempt>> {
    let mut cases = cases(probe, cell, session.config)?;
    // After a fault the tool compiles nothing for this config, and the cell says why.
    let _ = judge(session, &mut cases);
    let attempt = |case| Attempt::new(session, case, invocation);
    Ok(cases.into_iter().map(attempt).collect())
}

/// The mnemonic that is the probe's id with valid operands, or alone where the config lacks it.
pub(super) fn for_mnemonic(
    session: &mut Session,
    probe: &Probe,
    cell: &Cell,
    invocation: &Invocation,
) -> Result<Vec<Attempt>> {
    let name = probe.id();
    let source = match (cell.text.as_deref(), &cell.alias_of) {
        (Some(text), None) => text.into(),
        (Some(text), Some(_)) => name.to_owned() + text.find(' ').map_or("", |at| &text[at..]),
        (None, _) => name.into(),
    };
    let example = Probe::from_text(name, Lang::Amdgcn, source);
    let mut attempts = for_probe(session, &example, cell, invocation)?;
    // With no example, a mnemonic that exists is rejected for its lack of operands.
    attempts.retain(|attempt| {
        (attempt.status == Status::Unsupported) == (cell.status == Status::Unsupported)
    });
    Ok(attempts)
}

/// The probe that answered for a feature.
pub(super) fn for_feature(
    session: &mut Session,
    _: &Probe,
    cell: &Cell,
    invocation: &Invocation,
) -> Result<Vec<Attempt>> {
    let member = (cell.answered_by.as_ref()).and_then(|id| Catalogue::builtin().find(id));
    member.map_or(Ok(Vec::new()), |it| {
        for_probe(session, &it, cell, invocation)
    })
}

/// The snippet that decided for a PTX instruction or a builtin.
pub(super) fn for_use(
    session: &mut Session,
    probe: &Probe,
    cell: &Cell,
    invocation: &Invocation,
) -> Result<Vec<Attempt>> {
    let used = (cell.text.as_ref()).map(|text| Probe::plain(probe.id(), probe.lang, text));
    used.map_or(Ok(Vec::new()), |it| {
        for_probe(session, &it, cell, invocation)
    })
}
