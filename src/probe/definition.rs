//! A `[[probe]]` entry as it is written. docs/probes.md describes each key.
//!
//! The serialised form is what a probe's hash covers: it leaves out what cannot change an answer,
//! and every key that is not set, so that adding a key changes no stored hash.

use crate::target::{Fact, Family, Lang};
use indexmap::{IndexMap, IndexSet};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

/// Operand names in call order, each with its example or default.
pub(crate) type Operands = IndexMap<String, Fact>;

/// What each operand may be, by name, in the words that [`Kind`](super::kind::Kind) reads.
pub(crate) type Declarations = IndexMap<String, String>;

fn unset<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Definition {
    #[serde(skip_serializing)]
    pub id: String,
    #[serde(skip_serializing)]
    pub lang: Option<Lang>,
    #[serde(default, skip_serializing)]
    pub doc: String,
    #[serde(skip_serializing)]
    pub link: Option<String>,
    #[serde(skip_serializing)]
    pub families: Option<Vec<Family>>,
    /// Loading moves it into a variant with no name.
    #[serde(skip_serializing)]
    pub source: Option<String>,
    #[serde(default)]
    pub variant: Vec<Variant>,
    #[serde(default, skip_serializing)]
    pub params: IndexMap<String, Vec<Value>>,
    #[serde(skip_serializing_if = "unset")]
    pub limit: Option<Limit>,
    #[serde(default, skip_serializing_if = "unset")]
    pub expect: Vec<String>,
    #[serde(default, skip_serializing_if = "unset")]
    pub expect_in_order: Vec<String>,
    #[serde(default, skip_serializing_if = "unset")]
    pub forbid: Vec<String>,
    #[serde(skip_serializing_if = "unset")]
    pub operands: Option<Operands>,
    #[serde(default, skip_serializing_if = "unset")]
    pub optional: Operands,
    #[serde(default, skip_serializing)]
    pub takes: Declarations,
    #[serde(default, skip_serializing)]
    pub fits: Declarations,
    #[serde(default, skip_serializing)]
    pub gives: Vec<Implicit>,
    #[serde(default, skip_serializing)]
    pub needs_all_lanes: bool,
    #[serde(skip_serializing_if = "unset")]
    pub harness: Option<String>,
    #[serde(default, skip_serializing_if = "unset")]
    pub args: Vec<String>,
    #[serde(default, skip_serializing_if = "unset")]
    pub libraries: Vec<PathBuf>,
    #[serde(skip_serializing_if = "unset")]
    pub alias: Option<Alias>,
    /// It can only make a lowering known, and never turn one into the other.
    #[serde(default, skip_serializing)]
    pub one_operation: bool,
    #[serde(skip_serializing)]
    pub other_releases: Option<String>,
    #[serde(skip_serializing)]
    pub same_as: Option<String>,
    #[serde(default, skip_serializing)]
    pub differs: Vec<Difference>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Variant {
    /// `None` only for the single variant that a plain `source` becomes.
    #[serde(skip_serializing_if = "unset")]
    pub name: Option<Arc<str>>,
    pub source: String,
    #[serde(skip_serializing_if = "unset")]
    pub when: Option<String>,
    #[serde(default, skip_serializing_if = "unset")]
    pub expect: Vec<String>,
    #[serde(default, skip_serializing_if = "unset")]
    pub expect_in_order: Vec<String>,
    #[serde(default, skip_serializing_if = "unset")]
    pub forbid: Vec<String>,
    #[serde(default, skip_serializing)]
    pub facts: BTreeMap<String, Value>,
    #[serde(default, skip_serializing_if = "unset")]
    pub operands: Operands,
    #[serde(default, skip_serializing_if = "unset")]
    pub scratch: Operands,
    #[serde(default, skip_serializing)]
    pub fits: Declarations,
    #[serde(default, skip_serializing)]
    pub clobbers: Vec<String>,
    #[serde(default, skip_serializing_if = "unset")]
    pub supersedes: Vec<Arc<str>>,
    #[serde(skip_serializing_if = "unset")]
    pub declarations: Option<String>,
}

/// An AMD register that an operation may write although no operand names it.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Implicit {
    Vcc,
    Scc,
    M0,
}

impl Implicit {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Vcc => "VCC",
            Self::Scc => "SCC",
            Self::M0 => "M0",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Limit {
    #[serde(default)]
    pub min: i64,
    pub max: i64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Alias {
    pub of: String,
    #[serde(rename = "use")]
    pub operation: Arc<str>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Difference {
    pub targets: String,
    pub why: String,
}

impl Definition {
    /// The operands and then the optional ones, each with its example or default.
    pub(crate) fn all_operands(&self) -> impl Iterator<Item = (&String, &Fact)> {
        self.operands.iter().flatten().chain(&self.optional)
    }

    /// Every name that a caller can give: the operands, the optional ones, and any variant's scratch.
    pub(crate) fn parameters(&self) -> IndexSet<&String> {
        let scratch = self.variant.iter().flat_map(|variant| &variant.scratch);
        let all = self.all_operands().chain(scratch);
        all.map(|(name, _)| name).collect()
    }

    pub(crate) fn is_template(&self) -> bool {
        !self.params.is_empty() || self.limit.is_some() || self.operands.is_some()
    }
}

impl Variant {
    pub(crate) fn label(&self) -> &str {
        self.name.as_deref().unwrap_or("source")
    }
}
