//! Temporary files, atomic writes and file identity.

use super::watchdog;
use crate::{Error, Result};
use serde::{Deserialize, Serialize};
use std::fs::{self, File};
use std::io::{self, Read, Seek, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::Path;

/// A file with no name, for a tool's input or output. LLVM writes each diagnostic in a dozen
/// pieces, and through a pipe every piece would wake a reader.
pub(super) fn anonymous_file() -> io::Result<File> {
    #[cfg(target_os = "linux")]
    // SAFETY: the name is a C string, and a descriptor that the call returns is ours alone.
    return match unsafe { libc::memfd_create(c"asmcaps".as_ptr(), libc::MFD_CLOEXEC) } {
        -1 => Err(io::Error::last_os_error()),
        descriptor => Ok(unsafe { std::os::fd::FromRawFd::from_raw_fd(descriptor) }),
    };
    #[cfg(not(target_os = "linux"))]
    tempfile::tempfile()
}

/// Takes what has been written to an anonymous file, and leaves it empty.
pub(super) fn drain(mut file: &File) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.read_to_end(&mut bytes)?;
    file.set_len(0)?;
    file.rewind()?;
    Ok(bytes)
}

/// A folder for a tool that needs named files. It goes when dropped, or when this process dies.
pub(crate) fn scratch_folder() -> io::Result<tempfile::TempDir> {
    watchdog::get()?;
    tempfile::Builder::new()
        .prefix(&*watchdog::SCRATCH_PREFIX)
        .tempdir_in(watchdog::scratch_root())
}

/// Replaces a file in one step, so that a failure or an interrupt leaves the old one whole.
/// Its permissions stay, a symbolic link is followed, and missing folders are made.
pub fn write_file(path: impl AsRef<Path>, contents: impl AsRef<[u8]>) -> Result<()> {
    let path = path.as_ref();
    replace(path, contents.as_ref()).map_err(Error::io(path))
}

fn replace(path: &Path, contents: &[u8]) -> io::Result<()> {
    let old = fs::metadata(path).ok();
    if old.as_ref().is_some_and(|old| !old.is_file()) || path.starts_with("/dev/stdout") {
        return File::options().append(true).open(path)?.write_all(contents);
    }
    let path = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
    let folder = path.parent().ok_or(io::ErrorKind::InvalidInput)?;
    fs::create_dir_all(folder)?;
    watchdog::uninterrupted(|| {
        let mut new = tempfile::Builder::new()
            .prefix(".asmcaps-")
            .permissions(PermissionsExt::from_mode(0o666))
            .tempfile_in(folder)?;
        if let Some(old) = old {
            new.as_file().set_permissions(old.permissions())?;
        }
        new.write_all(contents)?;
        new.persist(&path)?;
        Ok(())
    })
}

/// Changes whenever the file at a path does, even if its size and modification time are put back.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Stamp(u64);

impl Stamp {
    /// Follows symbolic links. A missing file has the default stamp.
    pub(crate) fn of(path: impl AsRef<Path>) -> Self {
        fs::metadata(path).map_or(Self::default(), |file| {
            let times = (
                file.mtime(),
                file.mtime_nsec(),
                file.ctime(),
                file.ctime_nsec(),
            );
            Self(crate::text::digest(&(file.dev(), file.ino(), file.len(), times)) as u64)
        })
    }
}
