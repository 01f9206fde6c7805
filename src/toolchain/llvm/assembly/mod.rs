//! What clang, llvm-mc and rustc's LLVM have in common as assemblers of AMD code.

mod fields;
pub(super) mod includes;
mod review;
mod trace;

pub(super) use review::{inline_findings, with_inline_statements};
pub(crate) use trace::symbols_at;

use super::log::{Said, diagnostics_of};
use super::markers::LineMarkers;
use crate::amdgpu::target;
use crate::matrix::Diagnostic;
use crate::sys::Finished;
use crate::toolchain::{Blame, ConfigFault, Edit, Job, Output, Reads, Run, Want, llvm};

pub(super) trait Assembler {
    /// One run, on the text as it is.
    fn assemble(&self, job: &Job, input: &str, keeps_object: bool) -> Assembled;

    /// What it has to be given in place of a text, the input or an included one.
    fn adapted(&self, _text: &str) -> Option<String> {
        None
    }
}

/// What came of one run of an assembler.
pub(super) struct Assembled {
    pub finished: Finished,
    pub object: Vec<u8>,
    /// Filled for [`Want::Text`].
    pub listing: Result<String, String>,
}

impl Assembled {
    pub(super) fn without_output(finished: Finished) -> Self {
        Self {
            finished,
            object: Vec::new(),
            listing: Ok(String::new()),
        }
    }

    /// Runs a program, which `run` tells where to write its object. That is never standard output,
    /// where `.print` writes too. The listing takes a second run.
    pub(super) fn by_program(
        job: &Job,
        keeps_object: bool,
        run: impl FnOnce(&str) -> Finished,
        list: impl FnOnce() -> Result<Finished, String>,
    ) -> Self {
        let file = match keeps_object.then(crate::sys::scratch_folder).transpose() {
            Ok(scratch) => scratch.map(|scratch| (scratch.path().join("kernel.o"), scratch)),
            Err(error) => return Self::without_output(Finished::not_started(error)),
        };
        let name = file.as_ref().map(|(file, _)| file.to_string_lossy());
        let mut assembled = Self::without_output(run(name.as_deref().unwrap_or("/dev/null")));
        if let Some((file, _)) = &file {
            assembled.object = std::fs::read(file).unwrap_or_default();
        }
        if job.want == Want::Text && assembled.finished.ending.code() == Some(0) {
            assembled.listing = list().and_then(|listed| match listed.ending.code() {
                Some(0) => Ok(listed.stdout_text().into()),
                _ => Err(listed.describe()),
            });
        }
        assembled
    }
}

pub(super) fn run(assembler: &dyn Assembler, job: &Job, input: &str) -> Run {
    run_edited(assembler, job, input, None)
}

pub(super) fn run_edited(
    assembler: &dyn Assembler,
    job: &Job,
    input: &str,
    edit: Option<&Edit>,
) -> Run {
    let keeps_object = job.want == Want::Object || job.reviews || edit.is_some();
    let edit: &Edit = &|file, text| {
        let edited = edit.and_then(|edit| edit(file, text));
        (assembler.adapted(edited.as_deref().unwrap_or(text))).or(edited)
    };
    let assemble = |text: &str| assembler.assemble(job, text, keeps_object);
    let (assembled, reads) = match includes::assemble(job, input, edit, &assemble) {
        Ok(done) => done,
        Err(why) => return Run::Failed(why),
    };
    let accept = |warnings| {
        if keeps_object && !assembled.object.starts_with(b"\x7fELF") {
            return Err("exited with status 0, and wrote no object".into());
        }
        let mut output = Output {
            text: (assembled.listing).map_err(|why| format!("while printing encodings, {why}"))?,
            object: assembled.object,
            warnings,
            ..Output::default()
        };
        if job.reviews {
            review::review(assembler, job, input, &mut output)?;
        }
        Ok(output)
    };
    let run = match verdict_on(job, &assembled.finished, LineMarkers::are_in(input)) {
        Ok(warnings) => accept(warnings).map_or_else(Run::Failed, Run::Accepted),
        Err(run) => run,
    };
    run.having_read(reads)
}

/// The warnings of a run that accepted its input, or else what came of it.
pub(super) fn verdict(job: &Job, finished: &Finished) -> Result<Vec<Diagnostic>, Run> {
    verdict_on(job, finished, false)
}

fn verdict_on(
    job: &Job,
    finished: &Finished,
    is_preprocessed: bool,
) -> Result<Vec<Diagnostic>, Run> {
    if let Some(fault) = llvm::config_fault(job, &finished.stderr) {
        return Err(Run::Config(fault));
    }
    let Said { errors, warnings } = diagnostics_of(&finished.stderr, is_preprocessed);
    let messages = || errors.iter().map(|error| error.message.as_str());
    if let Some(why) = messages().find_map(unread_input) {
        return Err(Run::Failed(why));
    }
    if let Some(why) = messages().find_map(|message| other_chip(job, message)) {
        return Err(Run::Config(ConfigFault::Broken(why)));
    }
    let is_ignored = |line: &str| line.contains("argument unused") || line.contains("(ignoring ");
    let is_about_argument = |line: &str| {
        let mut args = job.probe_args.iter();
        args.any(|arg| line.contains(arg.rsplit(',').next().unwrap_or(arg)))
    };
    let said = (finished.stderr.lines().next()).filter(|_| !job.probe_args.is_empty());
    let blames = |errors: Vec<Diagnostic>| errors.into_iter().map(Blame::from).collect();
    Err(match (finished.ending.code(), said) {
        (Some(0), Some(line)) if is_ignored(line) => {
            Run::rejected(line.rsplit("warning: ").next().unwrap_or(line))
        }
        (Some(0), _) if errors.is_empty() => return Ok(warnings),
        (Some(1), _) if finished.stderr.contains("LLVM ERROR") => Run::Failed(finished.describe()),
        (Some(1), _) if !errors.is_empty() => Run::Rejected {
            errors: blames(errors),
            complete: true,
            reads: Reads::default(),
        },
        (Some(1), Some(line)) if is_about_argument(line) => {
            Run::rejected(line.split_once(": ").map_or(line, |(_, message)| message))
        }
        // Having reported some errors, LLVM goes on into code that it marks as unreachable.
        _ if finished.ending.is_trap() && !errors.is_empty() => Run::stopped(blames(errors)),
        _ => Run::failure(finished),
    })
}

/// Without its included file the tool never saw the whole input.
fn unread_input(message: &str) -> Option<String> {
    if message.starts_with("Could not find inc") || message.ends_with("file not found") {
        return Some(format!("says {message}; name its folder with -I"));
    }
    let is_unread = ["cannot open file", "error opening file", "error reading"];
    (is_unread.iter().any(|start| message.starts_with(start))
        || message.contains("byte order mark"))
    .then(|| format!("says {message}"))
}

/// An argument, a wrapper or a configuration file can overrule our flags. The assembler names its
/// real target in the error that the failing control draws.
fn other_chip(job: &Job, message: &str) -> Option<String> {
    let (_, id) = message.split_once("does not match the specified target id ")?;
    let (id, asked) = (&id[id.find("gfx")?..], job.config.target_id());
    (!target::is_for(job.config, id) && job.probe_args.is_empty())
        .then(|| format!("is assembling for {id} and not {asked}; choose the chip with --target, and in no other argument"))
}
