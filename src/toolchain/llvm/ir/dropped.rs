//! Code that a compiler leaves out, and so has not judged.

use super::module::Function;
use super::{Module, Product};
use crate::matrix::Diagnostic;
use crate::text::is_identifier;
use crate::toolchain::{Job, Output, Run};
use std::collections::HashSet;

/// Compiles a module with `compile`. If functions were dropped, it is compiled again with those
/// exported, and has to pass that too.
pub(crate) fn with_all_judged(job: &Job, module: &Module, compile: impl Fn(&str) -> Run) -> Run {
    let mut output = match compile(module.source) {
        Run::Accepted(output) => output,
        other => return other,
    };
    let functions = module.functions();
    if functions.is_empty() && module.assembly().is_empty() {
        output.warnings.push(no_code());
    }
    let dropped = unjudged(job, &functions, &output);
    if dropped.is_empty() {
        return Run::Accepted(output);
    }
    let exported = exporting(job, module, &dropped);
    let whole = match compile(&exported) {
        Run::Accepted(whole) => whole,
        other => return other,
    };
    if let Some(function) = unjudged(job, &Module::read(&exported).functions(), &whole).first() {
        return Run::Failed(format!(
            "left out the function `{}` without compiling it, as LLVM does when its \"target-features\" are not those of {}",
            function.name,
            job.config.target().name
        ));
    }
    output.misleading.clone_from(&whole.misleading);
    job.objection(whole).unwrap_or(Run::Accepted(output))
}

pub(crate) fn no_code() -> Diagnostic {
    Diagnostic::new("there is no device code: the module defines no function")
}

/// The fewest functions that have to be kept for all to be compiled. One that another calls is not
/// among them, since it may be right only where it is inlined.
fn unjudged<'a>(job: &Job, functions: &'a [Function], output: &Output) -> Vec<&'a Function<'a>> {
    let emitted = job.generator().functions(&output.text);
    let is_emitted = |function: &&Function| match job.generator().product() {
        // Nothing is optimised away, and a binary need not name its functions.
        Product::Binary => !function.is_elsewhere,
        // LLVM may spell a name that is no identifier in a way of its own.
        _ if !is_identifier(function.name) => function.discardable.is_none(),
        _ => emitted.contains(function.name),
    };
    let mut reached = HashSet::new();
    let mut reach = |root: &'a Function| {
        let is_new = !reached.contains(root.name);
        let mut waiting = vec![root];
        while let Some(function) = waiting.pop() {
            if reached.insert(function.name) {
                let callees = functions.iter();
                waiting.extend(callees.filter(|callee| function.uses.contains(callee.name)));
            }
        }
        is_new
    };
    let (kept, missing): (Vec<_>, Vec<_>) = (functions.iter()).partition(is_emitted);
    if missing.is_empty() {
        return missing;
    }
    kept.into_iter().for_each(|function| _ = reach(function));
    let is_called =
        |callee: &&Function| (functions.iter()).any(|caller| caller.uses.contains(callee.name));
    let (called, mut roots): (Vec<_>, Vec<_>) = missing.into_iter().partition(is_called);
    roots.extend(called);
    // A function for others to call has no excuse.
    roots.retain(|function| reach(function) || function.discardable.is_none());
    roots
}

/// The module's text, line for line, with a linkage under which these functions are compiled.
fn exporting(job: &Job, module: &Module, functions: &[&Function]) -> String {
    // A shader can export nothing.
    let may_be_shader = job.generator().product() == Product::Binary;
    let linkage = if may_be_shader { "internal" } else { "" };
    let mut edits = Vec::new();
    for (index, function) in functions.iter().enumerate() {
        edits.extend((function.discardable.clone()).map(|place| (place, linkage.into())));
        // PTX allows few characters in an exported name. A number is no name, and has to stay.
        if !is_identifier(function.name) && function.name.parse::<u32>().is_err() {
            let places = module.places_of(function.name);
            edits.extend(places.map(|place| (place, format!("asmcaps_kept_{index}"))));
        }
    }
    module.edited(edits)
}
