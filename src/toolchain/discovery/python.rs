//! The folders into which Python's wheels are installed.

use super::subfolders;
use indexmap::IndexSet;
use std::path::{Path, PathBuf};

/// Folders of wheels, separated as in `PATH`. The Python package sets it to its `sys.path`.
const VARIABLE: &str = "ASMCAPS_PYTHON_PATH";
/// A file of our own wheel.
const MARKER: &str = "asmcaps/py.typed";

/// Those of the calling interpreter, the one that this program was installed into, and those of the
/// active virtual or conda environment.
pub(super) fn wheel_folders() -> IndexSet<PathBuf> {
    let list = crate::env::var(VARIABLE).unwrap_or_default();
    let callers = std::env::split_paths(&list).filter(|folder| folder.is_absolute());
    let active = ["VIRTUAL_ENV", "CONDA_PREFIX"].map(crate::env::var);
    let active = active.iter().flatten().map(Path::new);
    (callers.chain(own_folder()))
        .chain(active.flat_map(site_packages))
        .collect()
}

/// pip puts a command in `PREFIX/bin`, and with `--target` the packages in `PREFIX` itself.
fn own_folder() -> Option<PathBuf> {
    let program = std::env::current_exe().ok()?;
    let prefix = program.parent()?.parent()?;
    let mut folders = std::iter::once(prefix.into()).chain(site_packages(prefix));
    folders.find(|folder: &PathBuf| folder.join(MARKER).is_file())
}

/// The folders of packages under a prefix. Debian has its own name for them, and Fedora uses `lib64`.
pub(super) fn site_packages(prefix: &Path) -> Vec<PathBuf> {
    // In a virtual environment, `lib64` is a link to `lib`.
    let lib64 = Some(prefix.join("lib64")).filter(|folder| !folder.is_symlink());
    let libs = std::iter::once(prefix.join("lib")).chain(lib64);
    let pythons = libs.flat_map(|lib| subfolders(&lib, "python"));
    let folders =
        pythons.flat_map(|python| ["site-packages", "dist-packages"].map(|it| python.join(it)));
    folders.filter(|folder| folder.is_dir()).collect()
}
