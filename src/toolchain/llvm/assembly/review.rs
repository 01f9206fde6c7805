//! What is wrong with a user's code that the assembler has taken.

use super::{Assembler, fields, trace};
use crate::amdgpu::misleading::Misleading;
use crate::amdgpu::{elf, target};
use crate::matrix::Diagnostic;
use crate::target::Lang;
use crate::toolchain::llvm::device_c::listing::inline_assembly;
use crate::toolchain::llvm::log::diagnostics_of;
use crate::toolchain::{Job, Output, Run, Want};
use indexmap::IndexSet;

pub(super) fn review(
    assembler: &dyn Assembler,
    job: &Job,
    input: &str,
    output: &mut Output,
) -> Result<(), String> {
    let symbols = elf::symbols(&output.object).ok_or("wrote an object that cannot be read")?;
    let undefined = symbols.iter().filter(|symbol| symbol.is_undefined());
    let undefined = undefined.map(|elf::Symbol { name, .. }| {
        format!("`{name}` is undefined, so only a linker could give it a value")
    });
    // A directive in the source overrules the flag.
    let config = job.config;
    let version = target::other_version(config, &output.object).map(|(written, asked)| {
        format!("the code object has version {written}, and {config} needs version {asked}")
    });
    let faults = Vec::from_iter(undefined.chain(version).map(Diagnostic::new));
    if job.want == Want::Object || symbols.iter().any(|symbol| symbol.name.ends_with(".kd")) {
        output.unloadable.clone_from(&faults);
    }
    output.warnings.extend(faults);
    output.misleading = findings(assembler, job, input)?;
    Ok(())
}

/// The [`findings`] in what a compiler's listing marks as inline assembly. Out of its functions that may
/// not assemble as a whole, as when it branches to one of their labels.
pub(in crate::toolchain::llvm) fn inline_findings(
    assembler: &dyn Assembler,
    job: &Job,
    listing: &str,
) -> Result<Vec<Diagnostic>, String> {
    let inline = inline_assembly(listing);
    if !job.reviews || inline.trim().is_empty() {
        return Ok(Vec::new());
    }
    let found = as_assembly(job, |job| findings(assembler, job, &inline))
        .map_err(|why| format!("while reviewing inline assembly, {why}"))?;
    // Its lines are not those of the source.
    let unplaced =
        |found: Diagnostic| Diagnostic::new(format!("in inline assembly, {}", found.message));
    Ok(found.into_iter().map(unplaced).collect())
}

/// Gives each of a compiler's errors in inline assembly its statement, with the registers that the
/// compiler chose. The assembler finds the same errors in the listing, in the same order.
pub(in crate::toolchain::llvm) fn with_inline_statements(
    assembler: &dyn Assembler,
    job: &Job,
    listing: &str,
    mut run: Run,
) -> Run {
    if let Run::Rejected { errors, .. } = &mut run
        && job.reviews
    {
        // After some errors the parser skips the next line as well.
        let inline = inline_assembly(listing).replace('\n', "\n\n");
        let assembled = as_assembly(job, |job| assembler.assemble(job, &inline, false));
        let again = diagnostics_of(&assembled.finished.stderr, true).errors;
        let messages = errors.iter().map(|error| &error.diagnostic.message);
        if messages.eq(again.iter().map(|error| &error.message)) {
            for (error, again) in errors.iter_mut().zip(again) {
                error.diagnostic.expanded = again.expanded;
            }
        }
    }
    run
}

/// Does some work with a compiler's job turned into one for its assembler.
fn as_assembly<T>(job: &Job, work: impl FnOnce(&Job) -> T) -> T {
    let options = job.options.without_args();
    work(&Job {
        lang: Lang::Amdgcn,
        options: &options,
        probe_args: &[],
        libraries: &[],
        ..*job
    })
}

/// The numbers that are cut down, and the misleading instructions.
fn findings(assembler: &dyn Assembler, job: &Job, input: &str) -> Result<Vec<Diagnostic>, String> {
    let job = &Job {
        want: Want::Verdict,
        ..*job
    };
    let steps = trace::executed(assembler, job, input)?;
    let mut findings = fields::truncated(assembler, job, &steps)?;
    // A listing would not do, since it shows only what an alias became.
    let known = Misleading::on(&job.config.target().name, &job.tool.name());
    findings.extend(steps.into_iter().filter_map(|step| {
        let message = known.find_in(&step.message).first()?.reason();
        Some(Diagnostic { message, ..step })
    }));
    findings.sort_by(|a, b| (&a.file, a.line).cmp(&(&b.file, b.line)));
    Ok(Vec::from_iter(IndexSet::<Diagnostic>::from_iter(findings)))
}
