//! Links an AMD object into a loadable code object.

use super::discovery::{Place, files_in, subfolders};
use super::{Job, KINDS, Tool, llvm, rustc};
use crate::sys::{Command, scratch_folder};
use crate::{Error, Family, Result};
use std::path::{Path, PathBuf};
use std::time::Duration;

/// The assembler's own linker first, then Rust's, then any other.
fn linkers(tool: &Tool, timeout: Duration) -> impl Iterator<Item = PathBuf> {
    let real = tool.path().canonicalize().unwrap_or_default();
    let in_sysroot = |library: &Path| {
        subfolders(&library.with_file_name("rustlib"), "")
            .into_iter()
            .map(|host| host.join("bin/rust-lld"))
            .collect::<Vec<_>>()
    };
    let own = [
        real.with_file_name("ld.lld"),
        tool.path()
            .with_file_name(format!("ld.lld-{}", tool.major())),
    ]
    .into_iter()
    .chain(in_sysroot(&real));
    let rusts = std::iter::once_with(move || {
        let rustc = which::which(crate::env::var("RUSTC").unwrap_or("rustc".into())).ok()?;
        rustc::library_of(&rustc, &tool.cache, timeout).ok()
    });
    let on_path = std::iter::once_with(|| Place::path().into_paths())
        .flatten()
        .flat_map(|folder| {
            files_in(&folder, |name| llvm::is_versioned_name(name, "ld.lld"))
                .into_iter()
                .rev()
        });
    own.chain(
        rusts
            .flatten()
            .flat_map(move |library| in_sysroot(&library)),
    )
    .chain(on_path)
    .filter(|linker| linker.is_file())
}

/// A cubin or a SPIR-V module is loadable as it is.
pub(crate) fn loadable(job: &Job, object: Vec<u8>) -> Result<Vec<u8>> {
    let (tool, timeout) = (job.tool, job.options.timeout);
    if object.is_empty() {
        let kinds = KINDS
            .iter()
            .filter(|kind| kind.confirms(job.lang, job.config.target().family));
        let hints: Vec<&str> = kinds.map(|kind| kind.install_hint()).collect();
        return Err(Error::MissingTool(format!(
            "{} makes no object for {} by itself; {}",
            tool.name(),
            job.config,
            hints.join(", or ")
        )));
    }
    if job.config.target().family != Family::Amdgpu {
        return Ok(object);
    }
    let missing = || {
        Error::MissingTool(format!(
            "no linker: looked for ld.lld beside {} and on $PATH, and for rust-lld; install lld (Debian: lld-22)",
            tool.path().display()
        ))
    };
    let linker = linkers(tool, timeout).next().ok_or_else(missing)?;
    let scratch = scratch_folder().map_err(Error::io("a temporary folder"))?;
    let (input, output) = (
        scratch.path().join("kernel.o"),
        scratch.path().join("kernel.hsaco"),
    );
    std::fs::write(&input, object).map_err(Error::io(&input))?;
    // A loader has nothing to resolve an undefined symbol against.
    let finished = Command::new(&linker)
        .args([
            "-flavor",
            "gnu",
            "-shared",
            "--no-undefined",
            "--threads=1",
            "-o",
        ])
        .args([&output, &input])
        .run(timeout);
    if finished.ending.code() != Some(0) {
        return Err(Error::NoVerdict(format!(
            "{} {}",
            linker.display(),
            finished.describe()
        )));
    }
    std::fs::read(&output).map_err(Error::io(&output))
}
