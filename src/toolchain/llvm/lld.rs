//! Links an AMD object into a loadable code object.

use super::{rustc, zig};
use crate::error::{Error, Result};
use crate::sys::{Command, scratch_folder};
use crate::target::Family;
use crate::toolchain::discovery::{Place, files_in, subfolders};
use crate::toolchain::{Job, KINDS, Tool, llvm};
use std::path::{Path, PathBuf};
use std::time::Duration;

/// The assembler's own linker, or else Rust's, or else any other.
fn linker(tool: &Tool, timeout: Duration) -> Result<Option<PathBuf>> {
    if zig::is_zig(tool.path()) {
        return Ok(Some(tool.path().into()));
    }
    let real = tool.path().canonicalize().unwrap_or_default();
    let in_sysroot = |library: &Path| {
        let hosts = subfolders(&library.with_file_name("rustlib"), "").into_iter();
        hosts
            .map(|host| host.join("bin/rust-lld"))
            .find(|linker| linker.is_file())
    };
    let beside = [
        real.with_file_name("ld.lld"),
        tool.path()
            .with_file_name(format!("ld.lld-{}", tool.major())),
    ];
    let beside = beside.into_iter().find(|linker| linker.is_file());
    if let Some(own) = beside.or_else(|| in_sysroot(&real)) {
        return Ok(Some(own));
    }
    let rusts = match which::which(crate::env::var("RUSTC").unwrap_or("rustc".into())) {
        Ok(rustc) => match rustc::library_of(&rustc, &tool.cache, timeout) {
            Err(failure) if failure.is_broken() => {
                return Err(Error::MissingTool(format!(
                    "the linker would be that of {}, which cannot be used: {failure}",
                    rustc.display()
                )));
            }
            library => library.ok().and_then(|library| in_sysroot(&library)),
        },
        Err(_) => None,
    };
    let mut on_path = Place::path().into_paths().into_iter().flat_map(|folder| {
        files_in(&folder, |name| llvm::is_versioned_name(name, "ld.lld"))
            .into_iter()
            .rev()
    });
    let other = rusts.or_else(|| on_path.find(|linker| linker.is_file()));
    Ok(other.or_else(zig::installed))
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
            "no linker: looked for ld.lld beside {} and on $PATH, and for rust-lld; install lld (Debian: lld-22), or run `pip install 'asmcaps[llvm]'`",
            tool.path().display()
        ))
    };
    let linker = linker(tool, timeout)?.ok_or_else(missing)?;
    let scratch = scratch_folder().map_err(Error::io("a temporary folder"))?;
    let (input, output) = (
        scratch.path().join("kernel.o"),
        scratch.path().join("kernel.hsaco"),
    );
    std::fs::write(&input, object).map_err(Error::io(&input))?;
    let flavor: &[&str] = match zig::is_zig(&linker) {
        true => &["ld.lld"],
        false => &["-flavor", "gnu"],
    };
    // A loader has nothing to resolve an undefined symbol against.
    let finished = Command::new(&linker)
        .args(flavor)
        .args(["-shared", "--no-undefined", "--threads=1", "-o"])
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
