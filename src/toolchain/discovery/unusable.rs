//! Why there is no tool: it is not there, or it is there and does not work.

use crate::error::Error;
use std::path::Path;

/// Why a file or a search gave no tool.
#[derive(Clone, Debug)]
pub(crate) struct Unusable {
    why: String,
    /// For a tool that does not work, the highest major version that it could have.
    pub(super) could_be: Option<u32>,
}

impl Unusable {
    /// No such tool is there, so another may be taken.
    pub(crate) fn absent(why: impl Into<String>) -> Self {
        Self {
            why: why.into(),
            could_be: None,
        }
    }

    /// It could not start, crashed or hung. Taking another would change the answer in silence.
    pub(crate) fn broken(file: &Path, why: String) -> Self {
        let real = file.canonicalize().unwrap_or_default();
        let major = major_in(&real).or_else(|| major_in(file));
        Self {
            why,
            could_be: Some(major.unwrap_or(u32::MAX)),
        }
    }

    pub(crate) fn is_broken(&self) -> bool {
        self.could_be.is_some()
    }

    // A `From` would cost users' closures the inference of their error type.
    pub(crate) fn into_error(self) -> Error {
        Error::MissingTool(self.why)
    }
}

/// LLVM's release, where a path states it: `clang-22`, `llvm-22/bin/llc`, `libLLVM.so.22.1`.
pub(super) fn major_in(file: &Path) -> Option<u32> {
    let name = file.file_name()?.to_str()?;
    let of_library = || {
        name.strip_prefix("libLLVM")?
            .trim_start_matches(['-', '.', 's', 'o'])
            .split(['.', '-'])
            .next()
    };
    let of_program = || name.rsplit_once('-')?.1.split('.').next();
    let of_folder = || {
        file.parent()?
            .parent()?
            .file_name()?
            .to_str()?
            .strip_prefix("llvm-")
    };
    [of_library(), of_program(), of_folder()]
        .into_iter()
        .flatten()
        .find_map(|major| major.parse().ok())
}

impl std::fmt::Display for Unusable {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.why)
    }
}
