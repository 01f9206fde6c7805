//! The capability matrix: the answer for each config and probe.

mod cell;
mod json;
mod lowering;
mod occupancy;
mod resources;
mod row;

pub use cell::{Cell, Diagnostic, Expansion, Status};
pub(crate) use lowering::Lowered;
pub use lowering::Lowering;
pub(crate) use occupancy::most_vector_registers;
pub use occupancy::{Limit, Occupancy};
pub use resources::Resources;
pub use row::{Row, RowStatus};

use crate::target::Lang;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::sync::Arc;

/// The version of the JSON format that this release writes.
pub(crate) const FORMAT: u32 = 2;

/// The answer for each config and probe, with the toolchains that gave them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Matrix {
    /// The version of the format. A matrix in an older one is brought up to date as it is read.
    pub format: u32,
    /// The tools that answered, by name, such as `clang-22.1.8`.
    #[serde(default)]
    pub toolchains: BTreeMap<String, ToolInfo>,
    /// What could not be asked and why, such as a tool that is not installed.
    #[serde(default)]
    pub notes: Vec<String>,
    /// The questions, by id.
    #[serde(default)]
    pub probes: BTreeMap<Arc<str>, ProbeInfo>,
    /// One row for each config and toolchain.
    pub configs: Vec<Row>,
}

impl Default for Matrix {
    fn default() -> Self {
        Self {
            format: FORMAT,
            toolchains: BTreeMap::new(),
            notes: Vec::new(),
            probes: BTreeMap::new(),
            configs: Vec::new(),
        }
    }
}

/// A tool as a matrix records it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct ToolInfo {
    /// Which tool it is, such as `clang`, `llvm-mc`, `rustc` or `ptxas`.
    pub kind: String,
    /// Its version. For `rustc` this is the version of its LLVM.
    pub version: String,
    /// The arguments that the user added.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub args: Vec<String>,
    /// Its file, if it was named by a path or its name would not find it. A file under the working
    /// folder has a relative path.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub path: Option<String>,
    /// The other options of `asmcaps` that its answers depend on: `--targets-file`, `-I` and `-D`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub options: Vec<String>,
    /// What else it says of itself, such as its newest PTX version.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub details: BTreeMap<String, String>,
}

/// A probe as a matrix records it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct ProbeInfo {
    /// Its language.
    pub lang: Lang,
    /// Changes when anything that could change its answer does.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub hash: String,
    /// Its one-line description.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub doc: String,
    /// The address of its specification.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub link: Option<String>,
    /// The user's probe file that defines it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    /// Its snippets in order of priority, as they were sent for the first config that used each.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub snippets: Vec<SnippetInfo>,
}

impl ProbeInfo {
    /// Whether it is a checked file or text, of which a matrix keeps no snippet.
    pub(crate) fn is_checked(&self) -> bool {
        self.snippets.is_empty() && !self.hash.is_empty()
    }
}

/// The text of one variant of a probe.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct SnippetInfo {
    /// The variant's name, if the probe has variants.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub variant: Option<Arc<str>>,
    /// The text. That of a limit is as it was written, with no value filled in.
    pub source: String,
    /// The configs that were sent another text, or none. Format 1 did not record them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub elsewhere: Option<Vec<OtherText>>,
}

/// What some configs were sent in place of a variant's [`source`](SnippetInfo::source).
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct OtherText {
    /// The configs' names.
    pub configs: Vec<String>,
    /// The limit that this variant won with, which the text holds. Without one, a limit's text holds
    /// its least value.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub value: Option<i64>,
    /// The text. It is absent where none was sent, as when the variant's condition is false.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source: Option<String>,
}

impl SnippetInfo {
    /// The text behind a config's cell, unless this variant was not sent there.
    pub(crate) fn sent(&self, config: &str, cell: &Cell) -> Option<&str> {
        let value = cell.limit_won_by(self.variant.as_deref());
        let mut others = self.elsewhere.iter().flatten();
        others
            .find(|other| other.value == value && other.configs.iter().any(|name| name == config))
            .map_or(Some(&self.source), |other| other.source.as_deref())
    }
}

impl Matrix {
    /// The subject of a probe id: its first part, or its first two after a language name.
    ///
    /// ```
    /// assert_eq!(asmcaps::Matrix::subject("dpp.row_share"), "dpp");
    /// assert_eq!(asmcaps::Matrix::subject("ptx.mma.m16n8k8.f16"), "ptx.mma");
    /// ```
    pub fn subject(id: &str) -> &str {
        let mut dots = id.match_indices('.').map(|(at, _)| at);
        let Some(first) = dots.next() else { return id };
        let names_language =
            Lang::all().any(|lang| lang.name().split('-').next() == Some(&id[..first]));
        &id[..dots.next().filter(|_| names_language).unwrap_or(first)]
    }

    /// Whether any config or cell is an `error`.
    pub fn has_errors(&self) -> bool {
        self.ensure_no_errors().is_err()
    }

    /// The first config or cell that is an `error`, as an error.
    pub fn ensure_no_errors(&self) -> crate::error::Result<()> {
        for row in self
            .configs
            .iter()
            .filter(|row| row.status != RowStatus::UnknownTarget)
        {
            row.ensure_ok()?;
            if let Some((id, _)) = row
                .results
                .iter()
                .find(|(_, cell)| cell.status == Status::Error)
            {
                row.verdict(id)?;
            }
        }
        Ok(())
    }
}
