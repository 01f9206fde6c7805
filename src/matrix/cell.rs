use super::{Lowering, Resources};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::sync::Arc;

/// The verdict on one probe for one config.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Status {
    /// The tool accepts the snippet, and its output meets the expectations.
    Supported,
    /// A working tool that knows the target rejects the snippet.
    Unsupported,
    /// The tool accepts the snippet, but the chip lacks it or does something else.
    Misleading,
    /// The tool failed, so nobody knows.
    #[default]
    Error,
}

/// One answer.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Cell {
    /// The verdict.
    pub status: Status,
    /// The largest accepted number, for a probe that searches for a limit.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub value: Option<i64>,
    /// The first variant that is supported.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub variant: Option<Arc<str>>,
    /// Later variants that are supported too, and that the generator may fall back on.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub fallbacks: Vec<Arc<str>>,
    /// Whether a supported PTX, HIP or CUDA probe is native or emulated. It is absent if that was
    /// not asked, or could not be told.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub lowering: Option<Lowering>,
    /// Why the lowering could not be told.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub lowering_unknown: Option<Arc<str>>,
    /// The machine instructions that do its work, each with how often it is in the code.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub instructions: BTreeMap<Arc<str>, u32>,
    /// For an emulated cell: those of its fallbacks that are native.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub native_fallbacks: Vec<Arc<str>>,
    /// The lowest PTX version that gives this answer on this target, when it was asked for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub lowest_ptx: Option<Arc<str>>,
    /// Why it is unsupported or misleading, or how the tool failed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub diagnostic: Option<Arc<str>>,
    /// Every error, or every use of a misleading instruction, with its place, for a file or text that was checked.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub errors: Vec<Diagnostic>,
    /// For a file or text that was checked and accepted: the tool's warnings, and what else makes
    /// the yes mean less than it seems.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<Diagnostic>,
    /// How the tool spelled what it accepted, when encodings were asked for. For a PTX instruction or
    /// a builtin that was asked about by name, the snippet that decided.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub text: Option<Arc<str>>,
    /// The bytes in hexadecimal, with a space between instructions, when encodings were asked for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub encoding: Option<Arc<str>>,
    /// For a mnemonic in a census: its encodings, such as `e32`, `e64`, `dpp` and `sdwa`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub forms: Vec<Arc<str>>,
    /// For a mnemonic that is an alias: the instruction that it becomes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub alias_of: Option<Arc<str>>,
    /// For a feature or the start of a PTX instruction: the probe or the form whose answer this is.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub answered_by: Option<Arc<str>>,
    /// For a misleading cell: the operation or probe that does what was meant, if there is one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub use_instead: Option<Arc<str>>,
    /// The tool that answered, if it is not the row's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub toolchain: Option<Arc<str>>,
    /// For output that a second tool can judge (PTX, SPIR-V): whether one was there to do so.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub confirmed: Option<bool>,
    /// For a file or text that was checked and accepted: what each of its kernels takes from the chip,
    /// in the order of their names. It is absent if no binary was made that could tell.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub kernels: Option<Vec<Resources>>,
}

impl Cell {
    pub(crate) fn unsupported(why: &str) -> Self {
        Self {
            status: Status::Unsupported,
            diagnostic: Some(why.into()),
            ..Self::default()
        }
    }

    /// Its limit, if this is the variant that has it.
    pub(crate) fn limit_won_by(&self, variant: Option<&str>) -> Option<i64> {
        let has_won = self.status == Status::Supported && self.variant.as_deref() == variant;
        self.value.filter(|_| has_won)
    }

    /// For an accepted text that a probe's `alias` key shows to be one.
    pub(crate) fn mark_as_alias(&mut self) {
        self.status = Status::Misleading;
        self.fallbacks.clear();
        (self.diagnostic)
            .get_or_insert_with(|| "it assembles as an alias that means something else".into());
    }

    /// Why a misleading cell is so, and what to use instead.
    pub(crate) fn reason_and_advice(&self) -> String {
        let why = self
            .diagnostic
            .as_deref()
            .unwrap_or("no reason was recorded");
        match &self.use_instead {
            Some(id) => format!("{why}; use `{id}`"),
            None => why.into(),
        }
    }
}

/// An error that a tool reported.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Diagnostic {
    /// The included file that it is in, if it is not in the snippet itself.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    /// The line, from 1, if the tool gave one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub line: Option<usize>,
    /// The column in bytes, from 1, if the tool gave one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub column: Option<usize>,
    /// The tool's words.
    pub message: String,
    /// The AMD statement that it is about, if a macro, the preprocessor or a compiler made that.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub expanded: Option<Expansion>,
}

/// A statement as the assembler saw it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Expansion {
    /// Its text, with arguments and registers filled in.
    pub text: String,
    /// Where in that the error is, in bytes from 1.
    pub column: usize,
}

impl Diagnostic {
    /// An error with no place.
    pub(crate) fn new(message: impl Into<String>) -> Self {
        Self {
            message: message.into(),
            ..Self::default()
        }
    }
}
