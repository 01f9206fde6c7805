//! The tools that a [`Prober`](crate::Prober) finds and runs.

mod confirm;
pub(crate) mod disassembler;
pub(crate) mod discovery;
mod job;
pub(crate) mod language;
pub(crate) mod llvm;
pub(crate) mod lowering;
pub(crate) mod nvidia;
pub(crate) mod resources;
pub(crate) mod spirv;
mod tool;

pub(crate) use job::{Blame, ConfigFault, Edit, Job, Output, Reads, Run, ToolOptions, Want};

use crate::sys::{Command, Finished};
pub use discovery::Candidate;
pub(crate) use llvm::doubts::Doubts;
pub(crate) use llvm::lld::loadable;
pub(crate) use nvidia::lowerer::PtxLowerer;
pub use tool::Tool;

use crate::target::{Family, Lang};
use disassembler::Decoded;
use discovery::{Place, Sighting};
use llvm::{clang, llc, llvm_mc, mlir_opt, rustc, zig};
use nvidia::{libnvvm, nvcc, nvptx, ptxas};
use std::any::Any;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

/// Every kind of tool, each with a [`Backend`]. Of two that fit equally and have the same major version, the earlier wins.
pub(crate) static KINDS: &[&dyn Kind] = &[
    // It prints clang's banner after its own, so it has to be tried first.
    &clang::hipcc::Hipcc,
    &clang::Clang,
    &llvm_mc::LlvmMc,
    &zig::Zig,
    &llc::Llc,
    &libnvvm::LibNvvm,
    &mlir_opt::MlirOpt,
    &nvcc::Nvcc,
    &ptxas::Ptxas,
    &spirv::validator::SpirvVal,
    // The embedded default, which any installed LLVM of its version outranks.
    &rustc::Rustc,
];

/// How well a kind of tool suits a job.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Fit {
    /// It can do it, but is chosen only if named or if nothing better is found.
    Substitute,
    Native,
    /// It is the compiler that its vendor's users build with. It takes their sources as they are,
    /// with its own headers, and never takes a probe.
    Vendor,
}

/// A kind of tool: where it lives, how to know it, and what it can do.
pub(crate) trait Kind: Sync {
    fn name(&self) -> &'static str;

    /// What to tell a user who has none, such as "install clang".
    fn install_hint(&self) -> &'static str;

    /// Whether a file of this name is worth a look. The default takes `name` and `name-22`.
    fn is_file_name(&self, file_name: &str) -> bool {
        llvm::is_versioned_name(file_name, self.name())
    }

    /// Where to look.
    fn places(&self) -> Vec<Place> {
        llvm::places::places()
    }

    /// For a kind that is a shared library: loads it, in a worker, and says what it is. The text
    /// stands in for a program's `--version`.
    fn library_banner(&self, _path: &Path, _timeout: Duration) -> Result<String, String> {
        Err("it is a library that asmcaps cannot use".into())
    }

    /// Its version, if the file is a tool of this kind.
    fn recognise(&self, sighting: &Sighting) -> Option<String>;

    /// Whatever else decides its answers and is not a file that it loads at start-up, such as a
    /// configuration file. It is part of every cache key, and is asked for in every run.
    fn extra_identity(&self, _sighting: &Sighting, _timeout: Duration) -> u128 {
        0
    }

    /// Other tools that come with one that the user named, such as its toolkit's libraries.
    fn companions(&self, _path: &Path, _timeout: Duration) -> Vec<PathBuf> {
        Vec::new()
    }

    /// Where the [vendor's compiler](Fit::Vendor) for a language is, if one came with this tool.
    fn compiler_beside(&self, _path: &Path, _lang: Lang) -> Option<PathBuf> {
        None
    }

    /// Whether a tool of this major version takes a language for a family.
    fn fit(&self, lang: Lang, family: Family, major: u32) -> Option<Fit>;

    /// Whether it gives a second opinion on what other tools make of this language.
    fn confirms(&self, _lang: Lang, _family: Family) -> bool {
        false
    }

    /// Whether there is no verdict at all without its second opinion.
    fn is_indispensable(&self) -> bool {
        false
    }

    /// Why an output gets no yes without its second opinion, if its compiler has not judged it all.
    fn must_see(&self, _output: &Output) -> Option<&'static str> {
        None
    }

    /// Whether no list of chips from it means that it failed.
    fn always_lists_chips(&self) -> bool {
        true
    }

    /// Whether its [`Backend::disassemble`] and [`Backend::decode`] work.
    fn disassembles(&self) -> bool {
        false
    }

    fn open(&self, path: &Path, major: u32) -> Box<dyn Backend>;
}

impl dyn Kind {
    /// Whether it is a [vendor's compiler](Fit::Vendor).
    pub(crate) fn is_vendors(&self) -> bool {
        let fit = |lang: Lang| self.fit(lang, lang.families()[0], u32::MAX);
        Lang::all().any(|lang| fit(lang) == Some(Fit::Vendor))
    }
}

/// One installed tool, ready to run.
pub(crate) trait Backend: Any + Send + Sync {
    /// Gives one input to the tool and reads what it says.
    fn run(&self, job: &Job, input: &str) -> Run;

    /// Runs an AMD assembler on what `edit` makes of the input, after any preprocessing, and of
    /// each file that it includes. The object is kept whatever the job wants.
    fn run_edited(&self, _job: &Job, _input: &str, _edit: &Edit) -> Run {
        Run::Failed("is no assembler".into())
    }

    /// An error if its text for an accepted source may differ from what the language's usual tool
    /// prints, so that expectations would prove nothing.
    fn vouch_for_text(&self, _lang: Lang, _source: &str, _text: &str) -> Result<(), String> {
        Ok(())
    }

    /// The command whose exit status is the verdict on an input on standard input. `None` for a
    /// loaded library.
    fn command(&self, _job: &Job) -> Option<Command> {
        None
    }

    /// The command that writes what expectations are matched against, or what a confirmer takes. A
    /// confirmer's own is the command that turns the other tool's output into text.
    fn output_command(&self, _job: &Job) -> Option<Command> {
        None
    }

    /// The command whose exit status is the second opinion on an output on standard input.
    fn confirm_command(&self, _job: &Job) -> Option<Command> {
        None
    }

    /// The chips that it knows. An empty list means that it was built without the family, and
    /// `None` that it cannot say. The answer is cached.
    fn chips(&self, _family: Family, _timeout: Duration) -> Option<Vec<String>> {
        None
    }

    /// What the matrix should record about it beside its version. The answer is cached.
    fn details(&self, _timeout: Duration) -> Result<BTreeMap<String, String>, String> {
        Ok(BTreeMap::new())
    }

    /// Reads each run of 32-bit words as code, up to the first that is none, and gives one line
    /// for each instruction.
    fn disassemble(&self, _job: &Job, _code: &[Vec<u32>]) -> Result<String, Finished> {
        unreachable!("this kind of tool has no disassembler")
    }

    /// Reads each piece of code to its end, past any word that is no instruction.
    fn decode(&self, _job: &Job, _pieces: &[&[u8]]) -> Result<Decoded, Finished> {
        unreachable!("this kind of tool has no disassembler")
    }

    /// The newest PTX version that it knows. `tool` is the one that this back end belongs to.
    fn newest_ptx(&self, tool: &Tool, _timeout: Duration) -> Option<String> {
        tool.details().ok()?.get(nvptx::NEWEST_PTX).cloned()
    }

    /// The second opinion on another tool's output. An object or text that it returns replaces
    /// the first.
    fn confirm(&self, _job: &Job, _output: &Output) -> Run {
        Run::Failed("this tool confirms nothing".into())
    }
}

/// The dotted number that follows `lead` in a tool's banner.
pub(crate) fn version_after(banner: &str, lead: &str) -> Option<String> {
    let (_, rest) = banner.split_once(lead)?;
    let version = rest
        .split(|c: char| !c.is_ascii_digit() && c != '.')
        .next()?
        .trim_end_matches('.');
    (!version.is_empty()).then(|| version.into())
}

/// The file for a library that a probe links. A vendor's own is the one that came with `tools`.
pub(crate) fn library_file(library: &Path, tools: &[&Path]) -> Result<PathBuf, String> {
    match library == Path::new(crate::probe::LIBDEVICE) {
        true => nvidia::cuda::libdevice(tools.iter().copied()),
        false => Ok(library.into()),
    }
}
