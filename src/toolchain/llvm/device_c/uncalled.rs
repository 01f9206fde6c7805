//! The functions of an input that the compiler parsed and did not compile, since nothing calls them.

use super::tree::{Function, Place};
use super::{names, prelude, tree};
use crate::matrix::Diagnostic;
use crate::target::Lang;
use crate::toolchain::Run;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::io::{self, BufRead};

pub(super) const KEEP: &str = "__attribute__((used)) ";

#[derive(Default)]
pub(crate) struct Uncalled {
    /// The line and column at which each that can be compiled is to be marked.
    marks: BTreeSet<(usize, usize)>,
    /// Those that cannot be compiled, and hold code that only some targets may take.
    in_doubt: Vec<Diagnostic>,
    /// The others that cannot be compiled.
    left_out: Vec<Diagnostic>,
}

impl Uncalled {
    /// Reads the input's syntax tree. `None` if the text is no tree.
    pub(crate) fn read(
        lang: Lang,
        input: &str,
        tree: &mut dyn BufRead,
        is_header: &dyn Fn(&str) -> bool,
    ) -> io::Result<Option<Self>> {
        let all = tree::functions(tree, is_header)?;
        Ok(all.map(|mut all| {
            let is_for_device = |it: &Function| it.is_for_device || it.is_kernel;
            all.retain(|it| it.body.is_some() && !it.name.is_empty());
            all.retain(|it| lang == Lang::Opencl || is_for_device(it));
            Self::among(&all, input)
        }))
    }

    fn among(all: &[Function], input: &str) -> Self {
        let own = || all.iter().filter(|function| is_own(function));
        // A template's instances have its places.
        let mut copies: HashMap<_, usize> = HashMap::new();
        own().for_each(|it| *copies.entry((it.place, it.body)).or_default() += 1);
        let bound = bound_to_targets(all);

        let mut uncalled = Self::default();
        for function in own().filter(|it| it.is_lazy && copies[&(it.place, it.body)] == 1) {
            let name = &function.name;
            let calls_it = |other: &Function| other.name != *name && other.calls.contains(name);
            let is_bound = is_bound(function, &bound);
            // Host code can use a function too.
            let is_compiled = function.is_used
                && (function.is_special || function.is_kernel || all.iter().any(calls_it));
            // One that is also for the host need not be valid on the device.
            let is_exempt = function.is_for_host && !is_bound
                || function.is_in_template && function.is_in_function;
            if is_compiled || is_exempt {
                continue;
            }
            if let Some(mark) = mark(function, input).filter(|_| !function.is_in_template) {
                uncalled.marks.insert(mark);
            } else if function.is_in_template || !function.is_used {
                uncalled.leave_out(function, is_bound);
            }
        }
        uncalled
    }

    /// Records a function that cannot be compiled.
    pub(super) fn leave_out(&mut self, function: &Function, is_bound: bool) {
        let name = &function.name;
        let why = match function.is_in_template {
            true => format!("the template `{name}` is never instantiated, so it was not compiled"),
            false => format!("`{name}` is never called, so it was not compiled"),
        };
        let list = match is_bound {
            true => &mut self.in_doubt,
            false => &mut self.left_out,
        };
        list.push(Diagnostic {
            line: function.place.is_own.then_some(function.place.line),
            ..Diagnostic::new(why)
        });
    }

    /// What makes a yes mean less than it seems, or why there can be none.
    pub(crate) fn into_warnings(self, has_code: bool) -> Result<Vec<Diagnostic>, Run> {
        if let Some(function) = self.in_doubt.first() {
            return Err(Run::Failed(format!(
                "cannot judge builtins or inline assembly in code that it does not compile: {}; use it in a kernel, or hide it with #if",
                function.message
            )));
        }
        let empty = "there is no device code, so nothing was compiled for this target";
        let empty = (!has_code).then(|| Diagnostic::new(empty));
        Ok(self.left_out.into_iter().chain(empty).collect())
    }

    /// The result if a function that was kept fails for a reason that a caller could remove.
    pub(crate) fn cannot_stand_alone(why: &str) -> Run {
        Run::Failed(format!(
            "cannot compile by itself a function that nothing calls ({why}); call it from a kernel"
        ))
    }

    /// The input with each function that can be compiled marked so that it is, if there is any.
    pub(crate) fn kept(&self, input: &str) -> Option<String> {
        let mut lines = Vec::from_iter(input.split_inclusive('\n').map(String::from));
        for &(line, column) in self.marks.iter().rev() {
            lines[line - 1].insert_str(column - 1, KEEP);
        }
        (!self.marks.is_empty()).then(|| lines.concat())
    }

    /// Moves a diagnostic about [`Uncalled::kept`] to its column in the input.
    pub(crate) fn restore(&self, said: &mut Diagnostic) {
        for &(line, marked) in &self.marks {
            if let (None, Some(column)) = (&said.file, &mut said.column)
                && said.line == Some(line)
                && *column >= marked + KEEP.len()
            {
                *column -= KEEP.len();
            }
        }
    }
}

fn is_own(function: &Function) -> bool {
    function.place.is_own || function.body.is_some_and(|body| body.is_own)
}

/// Whether a function holds code that only some targets may take, or calls one of `bound`.
pub(super) fn is_bound(function: &Function, bound: &HashSet<&str>) -> bool {
    let is_builtin = |name| names::is_target_builtin(name) && !prelude::reads_index(name);
    let mut calls = function.calls.iter().map(String::as_str);
    function.has_assembly || calls.any(|name| is_builtin(name) || bound.contains(name))
}

/// The names of all functions for which [`is_bound`] holds.
pub(super) fn bound_to_targets(all: &[Function]) -> HashSet<&str> {
    let mut bound = HashSet::new();
    loop {
        let count = bound.len();
        // Every `+` in a template names each `operator+` of the headers.
        for function in all.iter().filter(|it| !it.is_special || is_own(it)) {
            if is_bound(function, &bound) {
                bound.insert(function.name.as_str());
            }
        }
        if bound.len() == count {
            return bound;
        }
    }
}

/// Where an attribute can go: before the function's name and its qualifiers, if the input spells it.
fn mark(function: &Function, input: &str) -> Option<(usize, usize)> {
    let Place { line, column, .. } = Some(function.place).filter(|place| place.is_own)?;
    let text = input.lines().nth(line.checked_sub(1)?)?;
    let (mut before, name) = text.split_at_checked(column.checked_sub(1)?)?;
    let start = match function.name.starts_with("operator") {
        true => "operator",
        false => &function.name,
    };
    while let Some(qualifier) = before.strip_suffix("::") {
        before = qualifier.trim_end_matches(|c: char| c.is_alphanumeric() || c == '_');
    }
    name.starts_with(start).then_some((line, before.len() + 1))
}
