//! One run of nvcc, from a source to a cubin, and what is made of it.

use super::INPUT;
use super::lines::LineTable;
use super::log::{self, Said, Severity};
use crate::matrix::Diagnostic;
use crate::sys::{Command, Finished, scratch_folder};
use crate::toolchain::llvm::clang::reads::SearchPath;
use crate::toolchain::llvm::markers::Marker;
use crate::toolchain::nvidia::{nvptx, ptxas};
use crate::toolchain::{Blame, ConfigFault, Job, Output, Reads, Run};
use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

const STEM: &str = "asmcaps-input";
/// A quoted `#include` is first looked for beside the source, and must find nothing, even after `..`.
const EMPTY_FOLDERS: &str = "a/a/a/a/a/a/a/a/a/a/a/a/a/a/a/a";

/// What nvcc is given.
#[derive(Clone, Copy)]
pub(super) enum Input<'a> {
    Source(&'a str),
    /// The preprocessed text of a source, all of whose marked functions are to be compiled.
    Kept(&'a str),
}

/// A run that has ended, with the files that it left. Those of a step that failed are empty.
pub(super) struct Compilation<'a> {
    job: &'a Job<'a>,
    finished: Finished,
    /// What the host's preprocessor was told, the user's arguments included.
    preprocessor_args: Vec<OsString>,
    pub preprocessed: String,
    pub ptx: String,
    cubin: Vec<u8>,
}

impl<'a> Compilation<'a> {
    pub(super) fn of(nvcc: &Path, job: &'a Job, input: Input) -> std::io::Result<Self> {
        let scratch = scratch_folder()?;
        let file = |ending: &str| scratch.path().join(format!("{STEM}.{ending}"));
        let folder = scratch.path().join(EMPTY_FOLDERS);
        std::fs::create_dir_all(&folder)?;
        let (source, text) = match input {
            Input::Source(text) => ("cu", format!("#line 1 \"{INPUT}\"\n{text}")),
            Input::Kept(text) => ("cup", text.into()),
        };
        let source = folder.join(format!("{STEM}.{source}"));
        std::fs::write(&source, text)?;

        // nvcc would split these at commas, and then give them to a shell.
        let mut preprocessor_args = preprocessor_flags(job);
        std::fs::write(file("flags"), response_file(&preprocessor_args))?;
        preprocessor_args.extend(job.extra_args().map(Into::into));

        let config = job.config;
        let finished = Command::new(nvcc)
            .arg(format!("--gpu-architecture={}", config.target().name))
            .args(["--cubin", "--verbose", "--resource-usage", "--keep"])
            .args([Path::new("--keep-dir"), scratch.path()])
            .arg(format!("-Xcompiler=-v,\"@{}\"", file("flags").display()))
            .args(line_table_flag(job))
            .args(config.is_on("fastmath").then_some("--use_fast_math"))
            .args(matches!(input, Input::Kept(_)).then_some("--keep-device-functions"))
            .args(job.extra_args())
            .args([&source, Path::new("-o"), &file("cubin")])
            .env("TMPDIR", scratch.path())
            .run(job.options.timeout);
        let read = |ending| std::fs::read(file(ending)).unwrap_or_default();
        let text = |ending| String::from_utf8_lossy(&read(ending)).into_owned();
        Ok(Self {
            job,
            finished,
            preprocessor_args,
            preprocessed: text("cpp1.ii"),
            ptx: text("ptx"),
            cubin: read("cubin"),
        })
    }

    /// The headers that it read or looked for, and the host compiler.
    pub(super) fn reads(&self, source: &str) -> Reads {
        let stderr = &self.finished.stderr;
        let markers = self.preprocessed.lines().filter_map(Marker::parse);
        let included = markers.filter(|it| it.enters() && !it.file.starts_with('<'));
        let files = BTreeSet::from_iter(included.map(|marker| PathBuf::from(marker.file)));
        let host = log::host_compiler(stderr).and_then(|name| which::which(name).ok());
        match (SearchPath::read(stderr), host) {
            // A name with an escape in it cannot be read, which also leaves the verdict uncached.
            (Some(search), Some(host)) if self.has_preprocessed() => {
                let mut reads = search.reads(&self.preprocessor_args, source, files);
                reads.files.insert(host);
                reads
            }
            _ => Reads::unknown(),
        }
    }

    fn has_preprocessed(&self) -> bool {
        !self.preprocessed.is_empty()
    }

    pub(super) fn has_ptx(&self) -> bool {
        nvptx::directive(&self.ptx, ".target").is_some()
    }

    pub(super) fn outcome(&self) -> Result<Output, Run> {
        let (job, stderr) = (self.job, &self.finished.stderr);
        let assembler = Vec::from_iter(stderr.lines().filter(|it| it.starts_with("ptxas")));
        let assembler = assembler.join("\n");
        let messages = ptxas::log::messages(&assembler);
        self.ensure_config_is_honoured(&messages)?;
        let said = log::diagnostics(stderr);
        let code = self.finished.ending.code();
        if code.is_some_and(|code| code != 0)
            && said.iter().any(|it| it.severity != Severity::Warning)
        {
            return Err(self.front_end_failure(said));
        }
        if !self.has_ptx() || code.is_none() {
            return Err(self.failure());
        }
        let text = match nvptx::accept(job, &self.ptx) {
            Run::Accepted(output) => output.text,
            other => return Err(other),
        };
        let table = LineTable::of(&self.ptx);
        let in_source = |said: Diagnostic| Diagnostic {
            message: format!("ptxas: {}", said.message),
            ..(said.line.and_then(|line| table.place(line))).unwrap_or_default()
        };
        // nvcc ends as its last step did.
        let last_step = Finished {
            stdout: self.cubin.clone(),
            ..Finished::new(self.finished.ending.clone(), log::of_last_step(stderr))
        };
        match ptxas::verdict(job, &last_step, &messages, text) {
            Run::Accepted(mut output) => {
                let own = log::drivers(stderr, "warning").map(Diagnostic::new);
                let own = own.chain(said.into_iter().map(|it| it.diagnostic));
                output.warnings = own
                    .chain(output.warnings.into_iter().map(in_source))
                    .collect();
                output.confirmed = Some(true);
                if let Some(kernels) = &mut output.kernels {
                    kernels
                        .iter_mut()
                        .for_each(|it| it.name = without_file_id(&it.name));
                    kernels.sort_by(|a, b| a.name.cmp(&b.name));
                }
                Ok(output)
            }
            Run::Rejected { errors, .. } => {
                let errors = errors.into_iter().map(|it| in_source(it.diagnostic));
                let errors = indexmap::IndexSet::<_>::from_iter(errors).into_iter();
                Err(Run::stopped(errors.map(Blame::from).collect()))
            }
            other => Err(other),
        }
    }

    fn ensure_config_is_honoured(&self, assembler: &[ptxas::log::Message]) -> Result<(), Run> {
        let (name, stderr) = (&self.job.config.target().name, &self.finished.stderr);
        let unknown = [name.clone(), name.replace("sm_", "compute_")].map(|it| format!("'{it}'"));
        let names_chip = |text: &&str| unknown.iter().any(|name| text.contains(name));
        let is_ignored = |text: &&str| text.contains("ignor");
        let by_ptxas = assembler.iter().filter(|it| it.ignores_option());
        let mut ignored = (log::drivers(stderr, "warning").filter(is_ignored))
            .chain(by_ptxas.map(|it| it.text))
            .filter(|text| !text.contains("--generate-line-info"));
        let is_about_chip =
            |text: &&str| text.contains("rchitecture") && !text.contains("option '-");
        let mut fatal = log::drivers(stderr, "fatal");
        let fault = if let Some(why) = fatal.find(|it| names_chip(it) && is_about_chip(it)) {
            ConfigFault::UnknownTarget(why.into())
        } else if let Some(why) = ignored.next() {
            ConfigFault::UnknownFlag(why.into())
        } else if let Some(fault) = ptxas::other_chip(self.job, assembler) {
            fault
        } else {
            return Ok(());
        };
        Err(Run::Config(fault))
    }

    /// The result if the preprocessor or the front end has reported errors.
    fn front_end_failure(&self, mut said: Vec<Said>) -> Run {
        said.retain(|it| it.severity != Severity::Warning);
        if let Some(fatal) = said.iter().find(|it| it.severity == Severity::Fatal) {
            let message = &fatal.diagnostic.message;
            let is_missing =
                message.ends_with("No such file or directory") || message.ends_with("not found");
            let advice = if is_missing {
                "; name its folder with -I"
            } else {
                ""
            };
            return Run::Failed(format!("says {message}{advice}"));
        }
        let Diagnostic { file, message, .. } = &said[0].diagnostic;
        // A header can refuse a chip with `#error`. Those for a compiler fail the controls too.
        if let Some(file) = file.as_deref().filter(|file| self.is_installed(file))
            && !said[0].is_in_instance
            && (self.has_preprocessed() || !is_about_chip(message))
        {
            return Run::Failed(format!(
                "cannot compile an installed header with this host compiler and these arguments ({file}: {message})"
            ));
        }
        Run::stopped(said.into_iter().map(|it| it.diagnostic.into()).collect())
    }

    /// Whether a header is the toolkit's or the host compiler's.
    fn is_installed(&self, file: &str) -> bool {
        let search = SearchPath::read(&self.finished.stderr);
        search.is_some_and(|search| {
            let folders = search.system_folders(&self.preprocessor_args);
            folders.iter().any(|it| Path::new(file).starts_with(it))
        })
    }

    fn failure(&self) -> Run {
        let stderr = &self.finished.stderr;
        let why = match log::drivers(stderr, "fatal").next() {
            Some(why) if why.contains("host compiler") => {
                return Run::Failed(format!(
                    "cannot run its host compiler ({}); install g++, or name one after `--` with -ccbin",
                    log::of_last_step(stderr).lines().next().unwrap_or(why)
                ));
            }
            Some(why) => why.into(),
            None if self.finished.ending.code() == Some(0) => "it wrote no PTX".into(),
            None => log::of_last_step(stderr),
        };
        Run::failure(&Finished::new(self.finished.ending.clone(), why))
    }
}

/// A kernel's symbol, less the digest of our scratch file's path that nvcc puts in the name of an
/// anonymous namespace, and before that of a `static` kernel in relocatable code.
fn without_file_id(symbol: &str) -> String {
    let without_prefix = || {
        let (length, rest) = symbol.strip_prefix("__nv_static_")?.split_once('_')?;
        rest.get(length.parse().ok()?..)?.strip_prefix('_')
    };
    let mut symbol = without_prefix().unwrap_or(symbol).to_owned();
    // Each such name has a length of two digits before it.
    let span = |symbol: &str| {
        let at = symbol.find("_GLOBAL__N__")?;
        let length: usize = symbol.get(at.checked_sub(2)?..at)?.parse().ok()?;
        Some(at - 2..at + length).filter(|span| length > 12 && symbol.get(span.clone()).is_some())
    };
    while let Some(span) = span(&symbol) {
        symbol.replace_range(span, "12_GLOBAL__N_1");
    }
    symbol
}

/// Whether the text of an `#error` is about what a chip can do.
fn is_about_chip(message: &str) -> bool {
    let message = message.to_lowercase();
    (["sm_", "compute capability", "architecture"].iter()).any(|word| message.contains(word))
}

/// Errors are placed, and uncalled functions found, with the line table.
fn line_table_flag(job: &Job) -> Option<&'static str> {
    let is_debug = |arg: &String| arg == "-G" || arg == "--device-debug";
    match job.config.is_on("debug") {
        true => Some("--device-debug"),
        false => (!job.extra_args().any(is_debug)).then_some("--generate-line-info"),
    }
}

fn preprocessor_flags(job: &Job) -> Vec<OsString> {
    let own = job.folder.unwrap_or(Path::new("."));
    let includes = job.options.includes.iter();
    let folders = includes.flat_map(|folder| [Path::new("-I"), folder]);
    let folders = [Path::new("-iquote"), own].into_iter().chain(folders);
    (folders.map(Into::into))
        .chain(job.options.define_flags().map(Into::into))
        .collect()
}

/// Arguments as gcc and clang read them from `@FILE`.
fn response_file(args: &[OsString]) -> Vec<u8> {
    let mut text = Vec::new();
    for arg in args {
        for &byte in arg.as_encoded_bytes() {
            text.extend(byte.is_ascii_whitespace().then_some(b'\\'));
            text.extend(b"\\'\"".contains(&byte).then_some(b'\\'));
            text.push(byte);
        }
        text.push(b'\n');
    }
    text
}
