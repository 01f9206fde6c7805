//! The places where tools are looked for.

use crate::target::Family;
use crate::toolchain::{KINDS, Kind};
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

/// Some folders or files, under one label.
pub(crate) struct Place {
    pub(super) label: String,
    paths: Vec<PathBuf>,
    /// The only family that tools from here are used for.
    pub(super) family: Option<Family>,
    /// Whether a tool from here wins whatever its version.
    pub(super) is_preferred: bool,
    /// Whether its tools are only for sm_90 and later.
    pub(super) is_from_sm_90: bool,
    /// The value of the variable that gives it.
    pub(super) setting: Option<PathBuf>,
    promise: Promise,
    /// Whether its paths are tools, whatever their names.
    names_files: bool,
}

/// What the user, by setting a variable, has said is in its place.
enum Promise {
    Nothing,
    AnyTool,
    Kind(&'static str),
}

impl Place {
    /// A place whose tools compete by version.
    pub(crate) fn general(label: &str, paths: impl IntoIterator<Item = PathBuf>) -> Self {
        let paths = paths.into_iter().collect();
        Self {
            label: label.into(),
            paths,
            family: None,
            is_preferred: false,
            is_from_sm_90: false,
            setting: None,
            promise: Promise::Nothing,
            names_files: false,
        }
    }

    /// A place that outranks every later one.
    pub(crate) fn preferred(label: &str, family: Option<Family>, paths: Vec<PathBuf>) -> Self {
        Self {
            family,
            is_preferred: true,
            ..Self::general(label, paths)
        }
    }

    /// A preferred place that a variable gives. A tool there that does not work is an error.
    pub(crate) fn variable(
        name: &'static str,
        family: Option<Family>,
        paths: impl Fn(&Path) -> Vec<PathBuf>,
    ) -> Self {
        let setting = crate::env::var(name).map(PathBuf::from);
        let paths = setting.as_deref().map_or(Vec::new(), paths);
        Self {
            setting,
            ..Self::preferred(&format!("${name}"), family, paths)
        }
    }

    pub(crate) fn path() -> Self {
        let folders = std::env::split_paths(&crate::env::var("PATH").unwrap_or_default())
            .filter(|folder| folder.is_absolute())
            .collect::<Vec<_>>();
        Self::general("$PATH", folders)
    }

    /// Makes it an error for the variable to be set with no tool of this kind there.
    pub(crate) fn must_hold(self, kind: &'static str) -> Self {
        Self {
            promise: Promise::Kind(kind),
            ..self
        }
    }

    /// Makes it an error for the variable to be set with no tool at all there.
    pub(crate) fn must_hold_a_tool(self) -> Self {
        Self {
            promise: Promise::AnyTool,
            ..self
        }
    }

    /// Keeps its tools for sm_90 and later.
    pub(crate) fn for_sm_90_up(self) -> Self {
        Self {
            is_from_sm_90: true,
            ..self
        }
    }

    pub(crate) fn into_paths(self) -> Vec<PathBuf> {
        self.paths
    }

    /// Takes its paths as tools, whatever their names.
    pub(crate) fn naming_files(self) -> Self {
        Self {
            names_files: true,
            ..self
        }
    }

    /// A path under the `site-packages` of each Python environment that is in play.
    pub(crate) fn in_site_packages(path: &str) -> Vec<PathBuf> {
        let folders = super::python::wheel_folders().into_iter();
        folders.map(|folder| folder.join(path)).collect()
    }

    pub(super) fn files(&self, kind: &dyn Kind, listings: &Listings) -> Vec<PathBuf> {
        let mut files = Vec::new();
        for path in &self.paths {
            if path.is_file() {
                let is_named = self.names_files
                    || path
                        .file_name()
                        .is_some_and(|name| kind.is_file_name(&name.to_string_lossy()));
                files.extend(is_named.then(|| path.clone()));
            } else {
                let names = listings.of(path);
                let mut found: Vec<_> = names
                    .iter()
                    .filter(|name| kind.is_file_name(name))
                    .map(|name| path.join(name))
                    .collect();
                found.sort();
                files.extend(found.into_iter().filter(|file| file.is_file()));
            }
        }
        files
    }

    /// If a tool of this kind is missing from it against the user's word: the variable's value, and why.
    pub(super) fn broken_promise(
        &self,
        kind: &dyn Kind,
        listings: &Listings,
    ) -> Option<(PathBuf, String)> {
        let setting = self.setting.clone()?;
        let lacks = |kind: &dyn Kind| self.files(kind, listings).is_empty();
        let what = match self.promise {
            Promise::Kind(name) if name == kind.name() && lacks(kind) => name,
            Promise::AnyTool if KINDS.iter().all(|kind| lacks(*kind)) => "tool",
            _ => return None,
        };
        let fault = if setting.exists() {
            format!("holds no {what}")
        } else {
            "does not exist".into()
        };
        Some((
            setting,
            format!("it {fault}; correct or unset the variable"),
        ))
    }
}

/// The names in each folder, read once for all kinds of tool.
#[derive(Default)]
pub(super) struct Listings(Mutex<HashMap<PathBuf, Arc<Vec<String>>>>);

impl Listings {
    fn of(&self, folder: &Path) -> Arc<Vec<String>> {
        let Ok(real) = folder.canonicalize() else {
            return Arc::default();
        };
        self.0
            .lock()
            .unwrap()
            .entry(real)
            .or_insert_with(|| Arc::new(names_in(folder).collect()))
            .clone()
    }
}

fn names_in(folder: &Path) -> impl Iterator<Item = String> {
    folder
        .read_dir()
        .into_iter()
        .flatten()
        .flatten()
        .filter_map(|entry| entry.file_name().into_string().ok())
}

/// The entries of a folder whose names pass a test, sorted. A folder that cannot be read has none.
pub(crate) fn files_in(folder: &Path, keep: impl Fn(&str) -> bool) -> Vec<PathBuf> {
    let mut files: Vec<_> = names_in(folder)
        .filter(|name| keep(name))
        .map(|name| folder.join(name))
        .collect();
    files.sort();
    files
}

/// The entries of a folder whose names start with `start`.
pub(crate) fn subfolders(folder: &Path, start: &str) -> Vec<PathBuf> {
    files_in(folder, |name| name.starts_with(start))
}
