//! Gives an input what clang says that it lacks: `threadIdx` and its like, or the runtime's headers.
//!
//! An input is compiled without them first. That is many times quicker, needs nothing installed,
//! and leaves a source free to declare those names itself.

use super::runtime::Headers;
use super::unit::{Attempt, Unit};
use super::{errors, runtime};
use crate::matrix::Diagnostic;
use crate::target::Lang;
use crate::toolchain::llvm::device_c::{is_batch, names, prelude};
use crate::toolchain::{Blame, Run};
use std::rc::Rc;

/// How much an attempt's result depends on its having had no headers.
enum Need {
    None,
    /// They could change it.
    Possible,
    /// It says nothing without them, since the input uses this.
    Sure(String),
}

/// The unit as it is to be judged, with its first compilation.
pub(super) fn meet(unit: Unit) -> (Unit, Attempt) {
    let mut attempt = unit.compile();
    if unit.job.lang == Lang::Opencl || unit.job.is_for_vendors_compiler() {
        return (unit, attempt);
    }
    if is_batch(&unit.input) {
        if let Err(Run::Rejected { errors, .. }) = &mut attempt.result {
            leave_in_doubt(errors);
        }
        return (unit, attempt);
    }
    let (unit, attempt) = with_indices(unit, attempt);
    match need(&unit, &attempt) {
        Need::None => (unit, attempt),
        need => with_headers(unit, attempt, need),
    }
}

/// Has each snippet of a batch that headers could help compiled again, alone.
fn leave_in_doubt(errors: &mut [Blame]) {
    for error in errors {
        let name = errors::unknown_name(&error.diagnostic.message);
        error.sure &= name.is_none_or(names::is_compilers);
    }
}

/// Corrects the prelude's guess at which indices the input uses and does not declare.
fn with_indices(unit: Unit, attempt: Attempt) -> (Unit, Attempt) {
    if !attempt.errors().any(may_lack_declaration) || !unit.has_macros() {
        return (unit, attempt);
    }
    let mut indices = prelude::indices(unit.job.lang);
    let mut bare = unit.clone();
    bare.input = prelude::without(unit.job.lang, &unit.input, &indices);
    let second = (bare.input != unit.input).then(|| bare.compile());
    let unknown = second.as_ref().unwrap_or(&attempt).unknown_names();
    indices.retain(|(name, _)| unknown.contains(name));
    if indices.is_empty() {
        return second.map_or((unit, attempt), |second| (bare, second));
    }
    let definitions = indices
        .iter()
        .map(|(name, text)| format!("-D{name}={text}"));
    bare.flags.extend(definitions.map(Into::into));
    let third = bare.compile();
    (bare, third)
}

/// Whether an error could follow from a missing declaration.
fn may_lack_declaration(error: &Diagnostic) -> bool {
    let is_about_compiler = error.message.contains("needs target feature")
        || errors::unknown_name(&error.message).is_some_and(names::is_compilers);
    error.line.is_some() && !is_about_compiler
}

fn need(unit: &Unit, attempt: &Attempt) -> Need {
    if let Some(header) = errors::missing_header(&attempt.stderr) {
        return match names::is_runtime_header(header) {
            true => Need::Sure(header.into()),
            false => Need::Possible,
        };
    }
    let unknown = attempt.unknown_names();
    // No header gives a chip a builtin.
    if unknown.iter().any(|name| names::is_compilers(name)) && !unit.has_macros() {
        return Need::None;
    }
    let versions = errors::undefined_macros(&attempt.stderr).filter(|name| {
        ["CUDART_VERSION", "CUDA_VERSION", "HIP_VERSION"]
            .iter()
            .any(|start| name.starts_with(start))
    });
    let attributes = attempt.errors().filter_map(|error| {
        let line = error.line.filter(|_| error.file.is_none())?;
        let text = unit.input.lines().nth(line.checked_sub(1)?)?;
        names::runtime_attribute(text).filter(|_| may_lack_declaration(error))
    });
    let in_headers = attempt.errors().filter_map(|error| {
        let file = error.file.as_deref()?;
        let folders = ["/include/hip/", "/include/crt/", "/cuda_wrappers/"];
        folders.iter().any(|it| file.contains(it)).then_some(file)
    });
    let runtimes = unknown.iter().filter(|name| names::is_runtimes(name));
    let mut uses = (in_headers.chain(runtimes.copied()).chain(versions))
        .chain(attributes.map(|name| -> &str { name }));
    if let Some(name) = uses.next() {
        return Need::Sure(name.into());
    }
    let main = runtime::main_header(unit.job.lang);
    let is_possible = match unit.is_simple {
        true => !unknown.is_empty(),
        false => attempt.errors().any(may_lack_declaration),
    };
    // The header alone is not all that the vendor's compiler would give it.
    match is_possible
        || unit
            .reads
            .borrow()
            .files
            .iter()
            .any(|it| it.ends_with(main))
    {
        true => Need::Possible,
        false => Need::None,
    }
}

fn with_headers(unit: Unit, attempt: Attempt, need: Need) -> (Unit, Attempt) {
    let lang = unit.job.lang;
    let without = |unit, attempt, why: &str| match &need {
        Need::Sure(name) => {
            let hint = runtime::headers_hint(lang);
            let why = format!("needs the runtime's headers for `{name}`, and {why}; {hint}");
            (unit, Attempt::failed(why))
        }
        _ => (unit, attempt),
    };
    let found = Headers::find(unit.job, unit.major, &mut unit.reads.borrow_mut());
    let headers = match found {
        Ok(Some(headers)) => Rc::new(headers),
        Ok(None) => return without(unit, attempt, "they were not found"),
        Err(error) => return (unit, Attempt::failed(format!("has no scratch: {error}"))),
    };
    let ours = [prelude::qualifiers(lang), prelude::indices(lang)].concat();
    let full = Unit {
        input: prelude::without(lang, &unit.input, &ours),
        flags: headers.flags.clone(),
        headers: Some(headers.clone()),
        ..unit.clone()
    };
    let second = full.compile();
    if second.result.is_ok() {
        return (full, second);
    }

    let unsuited = |reason: &str| {
        let folder = headers.folder.display();
        format!("those in {folder} do not suit this clang or target ({reason})")
    };
    let control = Unit {
        input: String::new(),
        ..full.clone()
    };
    // The headers are read first, so they parse if every error is in the input.
    let is_in_input = |error: &Diagnostic| error.file.is_none() && error.line.is_some();
    let have_parsed = second.errors().next().is_some() && second.errors().all(is_in_input);
    if !have_parsed && let Err(run) = control.compile().result {
        let why = unsuited(&errors::reason(&run));
        // A failure may pass, and the answer with it.
        unit.reads.borrow_mut().is_partial |= run.is_failure();
        return without(unit, attempt, &why);
    }
    if let Some(fault) = second.fault_of_header(|file| headers.hold(file))
        && (matches!(need, Need::Sure(_)) || attempt.errors().all(|it| it.file.is_some()))
    {
        let why = unsuited(&fault);
        let why = format!("needs the runtime's headers, and {why}");
        return (unit, Attempt::failed(why));
    }
    // The headers may clash with names that the input declares, which says nothing new.
    let still_unknown = second.unknown_names();
    let has_helped = matches!(need, Need::Sure(_))
        || second.result.as_ref().is_err_and(Run::is_failure)
        || attempt.result.as_ref().is_err_and(Run::is_failure)
        || (attempt.unknown_names().iter()).any(|name| !still_unknown.contains(name));
    match has_helped {
        true => (full, second),
        false => (unit, attempt),
    }
}
