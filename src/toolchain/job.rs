//! What a tool is asked to do, and what can come of it.

use super::Tool;
use crate::matrix::{Diagnostic, Resources};
use crate::sys::{Ending, Finished};
use crate::target::{Config, Lang};
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

/// What the user asked of every tool.
#[derive(Clone, Debug)]
pub(crate) struct ToolOptions {
    /// Passed as they are, after the config's own flags.
    pub args: Vec<String>,
    pub includes: Vec<PathBuf>,
    pub defines: Vec<(String, String)>,
    pub timeout: Duration,
}

impl ToolOptions {
    /// For a run that the user's arguments are not meant for.
    pub(crate) fn without_args(&self) -> Self {
        Self {
            args: Vec::new(),
            ..self.clone()
        }
    }

    /// As a preprocessor takes them, and `asmcaps` too.
    pub(crate) fn define_flags(&self) -> impl Iterator<Item = String> {
        (self.defines.iter()).map(|(name, value)| format!("-D{name}={value}"))
    }

    /// As options of `asmcaps`.
    pub(crate) fn includes_and_defines(&self) -> impl Iterator<Item = String> {
        let includes = (self.includes.iter()).map(|folder| format!("-I{}", folder.display()));
        includes.chain(self.define_flags())
    }
}

/// What is needed from a run besides the verdict.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Want {
    Verdict,
    /// Readable output: assembly, with encodings where there are any.
    Text,
    /// The binary.
    Object,
}

/// Everything about a run but its input.
#[derive(Clone, Copy)]
pub(crate) struct Job<'a> {
    pub config: &'a Config,
    pub lang: Lang,
    pub want: Want,
    /// Whether the input is a user's own code, so that [`Output::warnings`] and the like are wanted.
    pub reviews: bool,
    /// Whether [`Output::kernels`] is wanted.
    pub measures: bool,
    pub options: &'a ToolOptions,
    /// The tool that runs it.
    pub tool: &'a Tool,
    /// The tool that gives a second opinion on the output, if one is needed and was found.
    pub confirmer: Option<&'a Tool>,
    /// Arguments under test. Controls never have any, so refusing one is a rejection.
    pub probe_args: &'a [String],
    /// The bitcode files to link.
    pub libraries: &'a [PathBuf],
    /// The folder of the file that the input came from.
    pub folder: Option<&'a Path>,
}

impl<'a> Job<'a> {
    /// A job for one tool, with no probe's arguments or libraries.
    pub(crate) fn plain(
        config: &'a Config,
        lang: Lang,
        want: Want,
        options: &'a ToolOptions,
        tool: &'a Tool,
    ) -> Self {
        Self {
            config,
            lang,
            want,
            reviews: false,
            measures: false,
            options,
            tool,
            confirmer: None,
            probe_args: &[],
            libraries: &[],
            folder: None,
        }
    }

    /// Whether a [vendor's compiler](super::Fit::Vendor) runs it.
    pub(crate) fn is_for_vendors_compiler(&self) -> bool {
        self.tool.kind.is_vendors()
    }

    /// Where to look for included files, in order, after the working directory.
    pub(crate) fn include_folders(&self) -> impl Iterator<Item = &Path> {
        self.options
            .includes
            .iter()
            .map(PathBuf::as_path)
            .chain(self.folder)
    }

    /// The same as LLVM's tools take them.
    pub(crate) fn include_args(&self) -> impl Iterator<Item = &Path> {
        (self.include_folders()).flat_map(|folder| [Path::new("-I"), folder])
    }

    /// The arguments that follow the config's own flags.
    pub(crate) fn extra_args(&self) -> impl Iterator<Item = &String> {
        self.probe_args.iter().chain(&self.options.args)
    }
}

/// Takes the text of an included file, or with no path that of the input. It gives the text to use
/// in its place, if any.
pub(crate) type Edit<'a> = dyn Fn(Option<&Path>, &str) -> Option<String> + 'a;

/// What came of one run.
#[derive(Debug)]
pub(crate) enum Run {
    Accepted(Output),
    /// The tool worked, and found fault with the input.
    Rejected {
        /// At least one.
        errors: Vec<Blame>,
        /// Whether the tool read all of the input and reported every early error, so that a
        /// snippet which is not blamed and cannot fail late is accepted.
        complete: bool,
        reads: Reads,
    },
    /// The tool crashed, or failed in a way that is not about the input.
    Failed(String),
    /// It ran out of time. If that was on a control, it is not waited for again.
    TimedOut(String),
    /// No input would have done better.
    Config(ConfigFault),
}

impl Run {
    /// The result for a process whose ending says nothing of the input.
    pub(crate) fn failure(finished: &Finished) -> Self {
        match finished.ending {
            Ending::TimedOut(_) => Self::TimedOut(finished.describe()),
            _ => Self::Failed(finished.describe()),
        }
    }

    pub(crate) fn is_failure(&self) -> bool {
        matches!(self, Self::Failed(_) | Self::TimedOut(_))
    }

    /// A rejection that blames no particular snippet.
    pub(crate) fn rejected(message: impl Into<String>) -> Self {
        Self::stopped(vec![Diagnostic::new(message).into()])
    }

    /// A rejection by a tool that may have left other errors unreported.
    pub(crate) fn stopped(errors: Vec<Blame>) -> Self {
        Self::Rejected {
            errors,
            complete: false,
            reads: Reads::default(),
        }
    }

    /// The files on which it depends. A failure has none, since it is never kept.
    pub(crate) fn reads(&self) -> Reads {
        match self {
            Self::Accepted(Output { reads, .. }) | Self::Rejected { reads, .. } => reads.clone(),
            _ => Reads::default(),
        }
    }

    /// The same result, which also depends on these files.
    pub(crate) fn having_read(mut self, more: Reads) -> Self {
        if let Self::Accepted(Output { reads, .. }) | Self::Rejected { reads, .. } = &mut self {
            reads.add(more);
        }
        self
    }
}

/// The files, beside its input, on which the result of a run depends.
#[derive(Clone, Debug, Default)]
pub(crate) struct Reads {
    /// Those that the tool read, absolute or relative to the working directory.
    pub files: BTreeSet<PathBuf>,
    /// Those that it would have read in their place, had they existed.
    pub absent: BTreeSet<PathBuf>,
    /// Whether there may be others. The verdict is then not cached.
    pub is_partial: bool,
}

impl Reads {
    /// For a run that may have read files, of which the tool names none.
    pub(crate) fn unknown() -> Self {
        Self {
            is_partial: true,
            ..Self::default()
        }
    }

    pub(crate) fn add(&mut self, more: Self) {
        self.files.extend(more.files);
        self.absent.extend(more.absent);
        self.is_partial |= more.is_partial;
    }
}

/// What a tool made of an input that it accepted.
#[derive(Clone, Debug, Default)]
pub(crate) struct Output {
    /// Filled for [`Want::Text`], and whenever a confirmer needs it.
    pub text: String,
    /// Filled for [`Want::Object`], and whenever a confirmer needs it.
    pub object: Vec<u8>,
    /// Whether a second tool judged it, where one could.
    pub confirmed: Option<bool>,
    /// The tool's warnings, and our own about what it wrote. Their lines are those of the joined input.
    pub warnings: Vec<Diagnostic>,
    /// Where the code will not do what it says, although the tool took it.
    pub misleading: Vec<Diagnostic>,
    /// Why no loader would take it, although it is a whole kernel.
    pub unloadable: Vec<Diagnostic>,
    /// What each kernel takes from the chip, if that was wanted and a binary was made.
    pub kernels: Option<Vec<Resources>>,
    pub reads: Reads,
}

/// One error in a run, with what is known of whose it is.
#[derive(Clone, Debug)]
pub(crate) struct Blame {
    /// Its line is a line of the joined input, unless it names a file.
    pub diagnostic: Diagnostic,
    /// The function that it names, if it has no line.
    pub symbol: Option<String>,
    /// False if the place is only a hint, as with a syntax error that stops the tool. The snippet
    /// that it points at is then run alone.
    pub sure: bool,
}

impl From<Diagnostic> for Blame {
    fn from(diagnostic: Diagnostic) -> Self {
        Self {
            diagnostic,
            symbol: None,
            sure: true,
        }
    }
}

/// Why a tool can give no verdicts for a config.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum ConfigFault {
    UnknownTarget(String),
    /// It does not have, or ignores, one of the config's flags. A sweep skips such a config.
    UnknownFlag(String),
    /// It works and knows the target, but compiles nothing in this language with these flags.
    /// Every cell is `unsupported`, for this reason.
    Refused(String),
    /// It failed a control. The engine decides this, and never caches it.
    Broken(String),
}
