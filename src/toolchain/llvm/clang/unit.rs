//! Takes one input through clang until all of its own device code has been judged.

use super::compile::EMIT_OBJECT;
use super::runtime::Headers;
use super::{Driver, compile, errors, hipcc, inline, needs, reads, runtime, target};
use crate::matrix::Diagnostic;
use crate::sys::Command;
use crate::target::{Family, Lang};
use crate::toolchain::llvm::assembly::includes;
use crate::toolchain::llvm::assembly::{inline_findings, with_inline_statements};
use crate::toolchain::llvm::device_c;
use crate::toolchain::llvm::device_c::{Uncalled, is_batch, listing, prelude};
use crate::toolchain::llvm::ir::Product;
use crate::toolchain::nvidia::nvptx;
use crate::toolchain::{ConfigFault, Job, Output, Reads, Run, Want};
use std::cell::RefCell;
use std::collections::HashSet;
use std::ffi::OsString;
use std::path::Path;
use std::rc::Rc;

/// An input, with what it is compiled with.
#[derive(Clone)]
pub(super) struct Unit<'a> {
    pub clang: &'a Path,
    pub major: u32,
    pub job: &'a Job<'a>,
    pub input: String,
    /// Whether it is only kernels, of the form that can share a run.
    pub is_simple: bool,
    /// These go before the user's arguments.
    pub flags: Vec<OsString>,
    pub headers: Option<Rc<Headers>>,
    /// Whether functions that no kernel calls reach the back end. In the user's build they do not.
    pub keeps_uncalled: bool,
    /// What all attempts have read. Each decided on the next.
    pub reads: &'a RefCell<Reads>,
}

/// One run of clang.
pub(super) struct Attempt {
    pub result: Result<Vec<u8>, Run>,
    pub stderr: String,
}

impl Attempt {
    pub(super) fn failed(why: String) -> Self {
        Self {
            result: Err(Run::Failed(why)),
            stderr: String::new(),
        }
    }

    pub(super) fn errors(&self) -> impl Iterator<Item = &Diagnostic> {
        let errors = match &self.result {
            Err(Run::Rejected { errors, .. }) => &errors[..],
            _ => &[],
        };
        errors.iter().map(|error| &error.diagnostic)
    }

    /// The first error, if it is a header's own. One that is only included, and not instantiated or
    /// inlined, fails by itself.
    pub(super) fn fault_of_header(&self, is_header: impl Fn(&str) -> bool) -> Option<String> {
        let error = self.errors().next()?;
        let file = error.file.as_deref().filter(|file| is_header(file))?;
        let is_used = error.message.contains("needs target feature")
            || self.stderr.contains(": note: in instantiation of ");
        (!is_used).then(|| format!("{file}: {}", error.message))
    }

    pub(super) fn unknown_names(&self) -> Vec<&str> {
        let errors = self.errors();
        Vec::from_iter(errors.filter_map(|error| errors::unknown_name(&error.message)))
    }
}

/// Compiles one input through the back end, with some flags before the user's arguments.
pub(super) fn run(clang: &Path, major: u32, job: &Job, input: &str, flags: Vec<OsString>) -> Run {
    let reads = RefCell::default();
    let is_simple = prelude::is_simple(job.lang, input) && !job.is_for_vendors_compiler();
    let unit = Unit {
        clang,
        major,
        job,
        input: input.into(),
        is_simple: is_simple || device_c::is_lone_control(input),
        flags,
        headers: None,
        keeps_uncalled: true,
        reads: &reads,
    };
    if let Some(why) = job.generator().refuses_kernels(job.config) {
        return Run::Config(ConfigFault::UnknownTarget(why.into()));
    }
    let run = unit.judge().map_or_else(|run| run, Run::Accepted);
    run.having_read(reads.into_inner())
}

impl Unit<'_> {
    /// Whether the input's text could mean anything but what it says.
    pub(super) fn has_macros(&self) -> bool {
        !self.is_simple
            || !self.job.options.args.is_empty()
            || device_c::arguments_bring_text(self.job)
    }

    fn command(&self) -> Result<Command, String> {
        let mut flags = self.flags.clone();
        if self.keeps_uncalled {
            flags.extend(compile::keep_uncalled_functions(self.major, self.job));
        }
        if self.headers.is_none() {
            flags.extend(compile::early_qualifiers(self.job));
        }
        if !self.is_simple {
            // This shows an `#if` on the runtime's version.
            flags.extend(["-Wundef", "-Wno-error=undef"].map(Into::into));
        }
        compile::command_with(self.clang, self.job, &flags)
    }

    /// Compiles to a listing, or to a binary module.
    pub(super) fn compile(&self) -> Attempt {
        let is_amd = self.job.config.target().family == Family::Amdgpu;
        let names = is_amd && is_batch(&self.input);
        let flags = names.then(|| errors::NAME_EACH_FUNCTION.into());
        self.attempt(flags.as_slice(), self.has_macros())
    }

    fn attempt(&self, flags: &[String], may_read: bool) -> Attempt {
        let command = match self.command() {
            Ok(command) => target::logged(command.args(flags)),
            Err(why) => return Attempt::failed(why),
        };
        let timeout = self.job.options.timeout;
        let (mut finished, mut reads) = match may_read {
            true => reads::run(&command, &self.input, timeout),
            false => (
                command.run_on(self.input.as_bytes(), timeout),
                Reads::default(),
            ),
        };
        if let Some(headers) = &self.headers {
            for files in [&mut reads.files, &mut reads.absent] {
                files.retain(|file| !file.starts_with(headers.scratch.path()));
            }
        }
        match target::check(self.job, &mut finished.stderr) {
            Ok(libraries) if may_read => reads.files.extend(libraries),
            Ok(_) => {}
            Err(why) => return Attempt::failed(why),
        }
        let stderr = finished.stderr.clone();
        let result = errors::outcome(self.job, finished);
        // A failure is never the verdict that is kept.
        if !result.as_ref().is_err_and(Run::is_failure) {
            self.reads.borrow_mut().add(reads);
        }
        Attempt { result, stderr }
    }

    fn judge(self) -> Result<Output, Run> {
        let (unit, attempt) = needs::meet(self);
        if unit.job.is_for_vendors_compiler() {
            hipcc::ensure_source_is_judged(unit.job, &attempt)?;
        }
        let (linked, mut output) = unit.finish(attempt)?;
        linked.measure(&mut output)?;
        if unit.is_simple {
            return Ok(output);
        }
        let uncalled = unit.uncalled()?;
        let mut has_code = listing::has_function(&output.text)
            || unit.job.generator().has_function(&output.object);
        if let Some(input) = uncalled.kept(&unit.input) {
            let kept = unit.with_kept_functions(input, &uncalled)?;
            has_code = true;
            output.misleading = kept.misleading;
            // What is to be loaded stays as the user's own build would make it.
            if unit.job.want != Want::Object || unit.job.lang == Lang::Cuda {
                unit.job.measure_before_change(&mut output);
                (output.text, output.object) = (kept.text, kept.object);
            }
        }
        output.warnings.extend(uncalled.into_warnings(has_code)?);
        Ok(output)
    }

    /// Records the AMD kernels as the user's own build would make them. A function that is kept for
    /// its own sake can change what is inlined.
    fn measure(&self, output: &mut Output) -> Result<(), Run> {
        if !self.job.measures || self.job.config.target().family != Family::Amdgpu {
            return Ok(());
        }
        let as_built = Self {
            keeps_uncalled: false,
            ..self.clone()
        };
        let attempt = as_built.attempt(&EMIT_OBJECT.map(String::from), false);
        output.measure(self.job, &attempt.result?);
        Ok(())
    }

    /// Judges what a first compilation leaves open: undefined symbols, and inline assembly. The unit
    /// that comes back has the libraries that it needs.
    fn finish(&self, attempt: Attempt) -> Result<(Self, Output), Run> {
        let mut warnings = errors::warnings(self.job, &attempt.stderr);
        let compiled = attempt.result?;
        if self.job.generator().product() == Product::Binary {
            let output = Output {
                object: compiled,
                warnings,
                ..Output::default()
            };
            return Ok((self.clone(), output));
        }
        let text = self.listing(compiled)?;
        let (unit, text) = self.with_libraries(text)?;
        let output = match self.job.lang {
            Lang::Cuda => match nvptx::accept(self.job, &text) {
                Run::Accepted(output) => output,
                other => return Err(other),
            },
            _ => Output {
                object: unit.assemble(&text, &mut warnings)?,
                misleading: inline_findings(&Driver::new(self.clang, self.major), self.job, &text)
                    .map_err(Run::Failed)?,
                text,
                ..Output::default()
            },
        };
        Ok((unit, Output { warnings, ..output }))
    }

    fn listing(&self, compiled: Vec<u8>) -> Result<String, Run> {
        let text = String::from_utf8_lossy(&compiled).into_owned();
        if self.job.lang != Lang::Cuda {
            target::check_listing(self.job, &text).map_err(Run::Failed)?;
        }
        // The engine answers a failed batch by dividing it, down to single snippets.
        if is_batch(&self.input) && !listing::can_split(&text) {
            return Err(Run::Failed("wrote a listing that cannot be split".into()));
        }
        Ok(text)
    }

    /// Links the vendor's device libraries if a listing calls them. clang exits 0 with a call to a
    /// function that nothing defines, but no such kernel can run.
    fn with_libraries(&self, mut text: String) -> Result<(Self, String), Run> {
        let mut unit = self.clone();
        let is_theirs = |name: &&str| runtime::is_in_libraries(self.job.lang, name);
        let wanted = listing::undefined_symbols(&text)
            .into_iter()
            .find(is_theirs);
        if let Some(name) = wanted.map(String::from) {
            let lack = |why: &str| {
                Run::Failed(format!(
                    "needs the device libraries for `{name}`, and {why}"
                ))
            };
            let found = runtime::libraries(self.job, &text, &mut self.reads.borrow_mut());
            let libraries = found.map_err(|why| lack(&why))?;
            unit.flags
                .extend(libraries.iter().flat_map(|it| compile::link(it)));
            let unsuited = |why: String| {
                let folder = libraries[0].parent().unwrap_or(&libraries[0]).display();
                let config = self.job.config;
                lack(&format!(
                    "those in {folder} {why}; install a release that suits this clang and {config}"
                ))
            };
            // The input has been through the back end already, so a fault is theirs.
            let compiled = unit
                .attempt(&[], false)
                .result
                .map_err(|run| unsuited(format!("do not compile ({})", errors::reason(&run))))?;
            text = self.listing(compiled)?;
            let mut left = listing::undefined_symbols(&text).into_iter();
            if let Some(name) = left.find(is_theirs) {
                return Err(unsuited(format!("lack `{name}`")));
            }
        }
        match listing::undefined_symbols(&text).first() {
            Some(name) => Err(Run::rejected(format!("`{name}` is left undefined"))),
            None => Ok((unit, text)),
        }
    }

    /// The AMD object, if it is wanted. Inline assembly is copied to a listing unread, and only an
    /// object shows its errors.
    fn assemble(&self, text: &str, warnings: &mut Vec<Diagnostic>) -> Result<Vec<u8>, Run> {
        let job = self.job;
        // Assembly that an argument brings is held against each snippet, and not against the tool.
        let has_assembly =
            listing::may_have_inline_assembly(text) && !device_c::is_lone_control(&self.input);
        if job.want != Want::Object && !has_assembly {
            return Ok(Vec::new());
        }
        let mut flags = Vec::from(EMIT_OBJECT.map(String::from));
        if is_batch(&self.input) {
            flags.extend(device_c::only_kernels_with_assembly(text));
        } else if has_assembly {
            let folders = Vec::from_iter(job.folder.into_iter().chain(job.include_folders()));
            let mut reads = includes::reads_of(text, &folders);
            // Arguments can name more folders.
            reads.is_partial |= !reads.absent.is_empty() && job.extra_args().next().is_some();
            self.reads.borrow_mut().add(reads);
        }
        let attempt = self.attempt(&flags, false);
        let mut more = errors::warnings(job, &attempt.stderr);
        more.retain(|warning| !warnings.contains(warning));
        warnings.extend(more);
        let assembler = Driver::new(self.clang, self.major);
        let object =
            (attempt.result).map_err(|run| with_inline_statements(&assembler, job, text, run))?;
        inline::ensure_defined(&object, text)?;
        Ok(if job.want == Want::Object {
            object
        } else {
            Vec::new()
        })
    }

    /// Asks for the syntax tree, which with a large library's headers is hundreds of megabytes.
    fn uncalled(&self) -> Result<Uncalled, Run> {
        let command = self.command().map_err(Run::Failed)?;
        let command = command.args(["-fno-color-diagnostics", "-Xclang", "-ast-dump"]);
        let reads = self.reads.borrow();
        let names = reads.files.iter().filter_map(|file| file.file_name());
        let headers = HashSet::<_>::from_iter(names);
        let is_header =
            |file: &str| (Path::new(file).file_name()).is_some_and(|name| headers.contains(name));
        let (lang, input) = (self.job.lang, &self.input);
        let read = command.run_reading(input.as_bytes(), self.job.options.timeout, |tree| {
            Uncalled::read(lang, input, tree, &is_header)
        });
        let why = match read {
            Ok((finished, Some(uncalled))) if finished.ending.code() == Some(0) => {
                return Ok(uncalled);
            }
            Ok((finished, _)) => finished.describe(),
            Err(error) => error.to_string(),
        };
        Err(Run::Failed(format!("printed no syntax tree: {why}")))
    }

    /// Compiles `input`, in which the functions that nothing calls are marked to be kept.
    fn with_kept_functions(&self, input: String, uncalled: &Uncalled) -> Result<Output, Run> {
        let mut kept = Self {
            input,
            ..self.clone()
        };
        let is_cpp = |arg: &String| arg.to_lowercase().contains("clc++");
        if self.job.lang == Lang::Opencl && !self.job.extra_args().any(is_cpp) {
            // In C99 an `inline` definition is never compiled by itself.
            kept.flags.push("-fgnu89-inline".into());
        }
        let attempt = kept.compile();
        // Out of its callers, a function can fail for want of a constant argument.
        let is_about_target = |error: &Diagnostic| {
            let says = |text| error.message.contains(text);
            says("needs target feature") || says("support") || says("Cannot select")
        };
        if let Some(error) = attempt.errors().next()
            && !attempt.errors().any(is_about_target)
        {
            return Err(Uncalled::cannot_stand_alone(&error.message));
        }
        kept.finish(attempt)
            .map(|(_, output)| output)
            .map_err(|mut run| {
                if let Run::Rejected { errors, .. } = &mut run {
                    (errors.iter_mut()).for_each(|error| uncalled.restore(&mut error.diagnostic));
                }
                run
            })
    }
}
