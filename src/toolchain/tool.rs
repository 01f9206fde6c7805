use super::discovery::Sighting;
use super::{Backend, Fit, Kind, ToolOptions};
use crate::matrix::ToolInfo;
use crate::store::Cache;
use crate::target::{Family, Lang};
use crate::text::version_numbers;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::Duration;

/// A tool that was found and identified.
pub struct Tool {
    pub(crate) kind: &'static dyn Kind,
    pub(crate) backend: Box<dyn Backend>,
    pub(super) version: String,
    pub(super) cache: Cache,
    sighting: Sighting,
    timeout: Duration,
    identity: OnceLock<u128>,
    details: OnceLock<Result<BTreeMap<String, String>, String>>,
}

impl Tool {
    pub(super) fn new(
        kind: &'static dyn Kind,
        sighting: Sighting,
        version: String,
        cache: Cache,
        timeout: Duration,
    ) -> Self {
        let backend = kind.open(&sighting.path, major_of(&version));
        Self {
            kind,
            backend,
            version,
            cache,
            sighting,
            timeout,
            identity: OnceLock::new(),
            details: OnceLock::new(),
        }
    }

    /// Its kind and version, such as `clang-22.1.8`.
    pub fn name(&self) -> String {
        format!("{}-{}", self.kind.name(), self.version)
    }

    /// The file that is run or loaded, as it was named.
    pub fn path(&self) -> &Path {
        &self.sighting.path
    }

    pub(crate) fn major(&self) -> u32 {
        major_of(&self.version)
    }

    pub(crate) fn fit(&self, lang: Lang, family: Family) -> Option<Fit> {
        self.kind.fit(lang, family, self.major())
    }

    /// Changes whenever the tool could answer differently. Most candidates are never asked for it.
    pub(crate) fn identity(&self) -> u128 {
        *self.identity.get_or_init(|| {
            let Sighting {
                path,
                stamp,
                banner,
                ..
            } = &self.sighting;
            let loads: Vec<_> = self.sighting.loads().collect();
            crate::text::digest(&(
                path,
                stamp,
                banner,
                loads,
                self.kind.extra_identity(&self.sighting, self.timeout),
            ))
        })
    }

    /// The files that it loads when it starts.
    pub(crate) fn loads(&self) -> impl Iterator<Item = &PathBuf> {
        self.sighting.loads().map(|(file, _)| file)
    }

    /// What a build system should watch to notice a change in it.
    pub(crate) fn files(&self) -> impl Iterator<Item = PathBuf> {
        let is_llvms = |file: &&PathBuf| {
            let name = file
                .file_name()
                .unwrap_or_default()
                .to_string_lossy()
                .to_lowercase();
            name.contains("llvm") || name.contains("clang")
        };
        // A package keeps its files' old modification times, so only their folder shows an upgrade.
        let folder = self
            .sighting
            .real_path
            .parent()
            .filter(|_| !self.sighting.is_wrapper);
        self.loads()
            .filter(is_llvms)
            .map(PathBuf::as_path)
            .chain([self.path()])
            .chain(folder)
            .map(PathBuf::from)
    }

    /// See [`Backend::chips`].
    pub(crate) fn chips(&self, family: Family) -> Option<Vec<String>> {
        self.chips_or(family, || self.backend.chips(family, self.timeout))
    }

    /// The chips that are remembered, or else those from `ask`.
    pub(super) fn chips_or(
        &self,
        family: Family,
        ask: impl FnOnce() -> Option<Vec<String>>,
    ) -> Option<Vec<String>> {
        let key = ("chips", self.identity(), family);
        self.cache.remember(&key, || ask().ok_or(())).ok()
    }

    /// See [`Backend::details`].
    pub(crate) fn details(&self) -> Result<&BTreeMap<String, String>, &String> {
        let details = self.details.get_or_init(|| {
            let key = ("details", self.identity());
            // A tool with nothing to say has not been run, and may yet prove to be broken.
            let store = |details: &BTreeMap<_, _>| {
                if !details.is_empty() {
                    self.cache.write(&key, details);
                }
            };
            self.cache
                .read(&key)
                .map_or_else(|| self.backend.details(self.timeout).inspect(store), Ok)
        });
        details.as_ref()
    }

    pub(crate) fn info(&self, options: &ToolOptions) -> ToolInfo {
        ToolInfo {
            kind: self.kind.name().into(),
            version: self.version.clone(),
            args: options.args.clone(),
            details: self.details().cloned().unwrap_or_default(),
            ..ToolInfo::default()
        }
    }
}

impl std::fmt::Debug for Tool {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} at {}", self.name(), self.path().display())
    }
}

fn major_of(version: &str) -> u32 {
    version_numbers(version).first().copied().unwrap_or(0)
}
