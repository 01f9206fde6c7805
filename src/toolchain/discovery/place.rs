//! The places where tools are looked for.

use crate::Family;
use crate::toolchain::Kind;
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
    pub(super) from_variable: bool,
    /// The kind of tool that the user, by setting the variable, has said is here.
    promises: Option<&'static str>,
    /// Whether its paths are tools, whatever their names.
    names_files: bool,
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
            from_variable: false,
            promises: None,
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
        let paths = crate::env::var(name).map_or(Vec::new(), |value| paths(Path::new(&value)));
        Self {
            from_variable: true,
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
            promises: Some(kind),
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

    /// A path under the `site-packages` of the active virtual or conda environment.
    pub(crate) fn in_site_packages(path: &str) -> Vec<PathBuf> {
        let roots = ["VIRTUAL_ENV", "CONDA_PREFIX"]
            .into_iter()
            .filter_map(crate::env::var);
        roots
            .flat_map(|root| subfolders(&Path::new(&root).join("lib"), "python"))
            .map(|python| python.join("site-packages").join(path))
            .collect()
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

    /// The file that should have been here.
    pub(super) fn broken_promise(&self, kind: &dyn Kind) -> Option<PathBuf> {
        let path = self
            .paths
            .first()
            .filter(|_| self.promises == Some(kind.name()))?;
        Some(if self.names_files {
            path.clone()
        } else {
            path.join(kind.name())
        })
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
