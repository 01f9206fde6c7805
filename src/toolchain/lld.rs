//! Links an AMD object into a loadable code object.

use super::discovery::{Place, files_in, subfolders};
use super::{Tool, llvm, rustc};
use crate::sys::{Command, scratch_folder};
use crate::{Error, Result};
use std::path::{Path, PathBuf};
use std::time::Duration;

/// The assembler's own linker first, then Rust's, then any other.
fn linkers(tool: &Tool, timeout: Duration) -> impl Iterator<Item = PathBuf> {
    let real = tool.path().canonicalize().unwrap_or_default();
    let in_sysroot = |library: &Path| subfolders(&library.with_file_name("rustlib"), "").into_iter().map(|host| host.join("bin/rust-lld")).collect::<Vec<_>>();
    let own = [real.with_file_name("ld.lld"), tool.path().with_file_name(format!("ld.lld-{}", tool.major()))].into_iter().chain(in_sysroot(&real));
    let rusts = std::iter::once_with(move || {
        let rustc = which::which(crate::env::var("RUSTC").unwrap_or("rustc".into())).ok()?;
        rustc::library_of(&rustc, &tool.cache, timeout).ok()
    });
    let on_path = std::iter::once_with(|| Place::path().into_paths()).flatten().flat_map(|folder| files_in(&folder, |name| llvm::is_versioned_name(name, "ld.lld")).into_iter().rev());
    own.chain(rusts.flatten().flat_map(move |library| in_sysroot(&library))).chain(on_path).filter(|linker| linker.is_file())
}

pub(crate) fn link(tool: &Tool, object: &[u8], timeout: Duration) -> Result<Vec<u8>> {
    let missing = || Error::MissingTool(format!("no linker: looked for ld.lld beside {} and on $PATH, and for rust-lld; install lld (Debian: lld-22)", tool.path().display()));
    let linker = linkers(tool, timeout).next().ok_or_else(missing)?;
    let scratch = scratch_folder().map_err(Error::io("a temporary folder"))?;
    let (input, output) = (scratch.path().join("kernel.o"), scratch.path().join("kernel.hsaco"));
    std::fs::write(&input, object).map_err(Error::io(&input))?;
    // A loader has nothing to resolve an undefined symbol against.
    let finished = Command::new(&linker).args(["-flavor", "gnu", "-shared", "--no-undefined", "--threads=1", "-o"]).args([&output, &input]).run(timeout);
    if finished.ending.code() != Some(0) {
        return Err(Error::NoVerdict(format!("{} {}", linker.display(), finished.describe())));
    }
    std::fs::read(&output).map_err(Error::io(&output))
}
