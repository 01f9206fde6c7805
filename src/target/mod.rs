//! Targets, their flag axes and facts, the configs that a target list selects, and which
//! of those a device can run.

mod config;
mod device;
mod dispatch;
mod fact;
mod family;
mod file;
mod fit;
mod lang;
mod native;
mod select;
mod spelling;
mod values;
mod variables;
mod words;

pub use config::Config;
pub(crate) use config::{Code, ID_AXES, Origin};
pub use device::Device;
pub(crate) use device::target_id;
pub(crate) use dispatch::{Dispatch, HSA_PREFIX};
pub use fact::Fact;
pub use family::Family;
pub(crate) use file::check_axis_value;
pub use fit::{Choice, Fit, Rank};
pub use lang::Lang;
pub(crate) use select::merge_repeats;
pub use select::{Flags, Sweep};
pub(crate) use spelling::Sm;
pub(crate) use variables::is_switched_off;
pub use variables::targets_from_env;
pub(crate) use words::Answerer;

use crate::error::Result;
use indexmap::IndexMap;
use serde::Serialize;
use std::collections::BTreeMap;
use std::path::Path;
use std::sync::{Arc, LazyLock};
use wildmatch::WildMatch;

/// A chip or a generic target.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Target {
    /// The toolchain's name for it, such as `gfx942` or `sm_90a`.
    pub name: String,
    /// Its family.
    pub family: Family,
    /// Its ISA version, such as `9.4.2`.
    pub isa: Option<String>,
    /// Its generation, such as `cdna3`.
    pub generation: Option<String>,
    /// Product names.
    pub aliases: Vec<String>,
    /// The name that older toolchains have for the same chip.
    pub formerly: Option<String>,
    /// Whether a report takes it when no target is named.
    pub current: bool,
    /// The chips that a generic target runs on.
    pub covers: Vec<String>,
    /// Whether it is one of NVIDIA's Tegra chips, which share no machine code with other GPUs.
    pub tegra: bool,
    /// The values of each flag axis, default first.
    pub axes: BTreeMap<String, Vec<String>>,
    /// What no assembler can tell, by name.
    pub facts: BTreeMap<String, Fact>,
    /// Where each fact comes from.
    pub sources: BTreeMap<String, String>,
    /// False for a chip that no target file lists, whose axes are a guess and which has no facts.
    pub listed: bool,
}

/// The target database.
///
/// ```
/// let targets = asmcaps::Targets::builtin();
/// let config = targets.config("MI300X:xnack+")?;
/// assert_eq!(config.name(), "gfx942:xnack+");
/// assert_eq!(config.target().facts["lds_bytes"].as_int(), Some(65536));
/// # Ok::<(), asmcaps::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Targets {
    /// Kept so that a user's file can inherit from, and change, what came before it.
    definitions: Arc<file::Definitions>,
    listed: Arc<IndexMap<String, Arc<Target>>>,
    /// Name patterns, each with the template for chips that match it.
    unlisted: Arc<Vec<(WildMatch, Target)>>,
}

impl Default for Targets {
    fn default() -> Self {
        Self::builtin()
    }
}

impl Targets {
    /// The targets that are compiled in.
    pub fn builtin() -> Self {
        static BUILTIN: LazyLock<Targets> = LazyLock::new(|| {
            file::Definitions::default()
                .extend("targets.toml", include_str!("../../targets.toml"))
                .expect("the built-in targets are valid")
        });
        BUILTIN.clone()
    }

    /// The built-in targets, extended by the file that `ASMCAPS_TARGETS_FILE` names, if any.
    pub fn from_env() -> Result<Self> {
        match crate::env::var("ASMCAPS_TARGETS_FILE") {
            Some(path) => Self::builtin().with_file(path),
            None => Ok(Self::builtin()),
        }
    }

    /// Adds the targets of a file, or changes those of the same name.
    pub fn with_file(&self, path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let mut definitions = (*self.definitions).clone();
        definitions.files.push(path.into());
        definitions.extend(
            &path.display().to_string(),
            &crate::text::read_source(path)?,
        )
    }

    /// The user's files that it was extended by.
    pub(crate) fn files(&self) -> &[std::path::PathBuf] {
        &self.definitions.files
    }

    /// The names that stand for several targets at once, each with their names.
    pub(crate) fn groups(&self) -> &BTreeMap<String, Vec<String>> {
        &self.definitions.groups
    }

    /// Every listed target, by family and then by version.
    pub fn iter(&self) -> impl Iterator<Item = &Target> {
        self.listed.values().map(Arc::as_ref)
    }

    /// The target with exactly this name, or one made up for a well-formed name that is not listed.
    fn by_name(&self, name: &str) -> Option<Arc<Target>> {
        self.listed.get(name).cloned().or_else(|| {
            let (_, template) = self
                .unlisted
                .iter()
                .rev()
                .find(|(pattern, _)| pattern.matches(name))?;
            spelling::is_chip_name(name).then(|| {
                Arc::new(Target {
                    name: name.into(),
                    ..template.clone()
                })
            })
        })
    }

    /// The error for a name that no target has, with the nearest ones.
    pub fn unknown(&self, name: &str) -> crate::error::Error {
        let generations = self.iter().filter_map(|target| target.generation.as_ref());
        let groups = self.definitions.groups.keys();
        crate::error::Error::unknown(
            "target",
            name,
            self.names().chain(generations).chain(groups),
        )
    }

    /// Every name and alias, for suggestions.
    pub(crate) fn names(&self) -> impl Iterator<Item = &String> {
        self.iter()
            .flat_map(|target| std::iter::once(&target.name).chain(&target.aliases))
    }
}

impl Target {
    /// Whether it is one of AMD's generic targets, which are no chip and run on several.
    pub(crate) fn is_generic(&self) -> bool {
        !self.covers.is_empty() || self.name.ends_with("-generic")
    }

    /// Sorts by family, then by version, with generic targets after the chips.
    pub(crate) fn sort_key(&self) -> (Family, bool, u32, &str) {
        (
            self.family,
            self.name.ends_with("generic"),
            spelling::version_order(&self.name),
            &self.name,
        )
    }
}
