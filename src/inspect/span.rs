//! A stretch of a file or of memory, which is read only when asked. A library can be gigabytes long.

use crate::error::{Error, Result};
use crate::text::binary::{Binary, HEAD_BYTES};
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::Arc;

/// The most that is held in memory as one piece: an image, or a compressed bundle's contents.
const MAX_PIECE_BYTES: u64 = 4 << 30;
/// A pipe has to be read whole.
const MAX_STREAM_BYTES: u64 = 256 << 20;

enum Store {
    File(File),
    Memory(Vec<u8>),
}

#[derive(Clone)]
pub(super) struct Span {
    store: Arc<Store>,
    start: u64,
    pub len: u64,
}

pub(super) fn damaged(what: impl std::fmt::Display) -> Error {
    Error::Invalid(format!("it is cut short or damaged: {what}"))
}

pub(super) fn within_limit(bytes: u64, what: &str) -> Result<()> {
    match bytes <= MAX_PIECE_BYTES {
        true => Ok(()),
        false => Err(Error::Invalid(format!(
            "{what} of {bytes} bytes is past the limit of {} GiB",
            MAX_PIECE_BYTES >> 30
        ))),
    }
}

impl From<Vec<u8>> for Span {
    fn from(bytes: Vec<u8>) -> Self {
        let len = bytes.len() as u64;
        Self::whole(Store::Memory(bytes), len)
    }
}

impl Span {
    fn whole(store: Store, len: u64) -> Self {
        let store = Arc::new(store);
        Self {
            store,
            start: 0,
            len,
        }
    }

    pub(super) fn open(path: &Path) -> Result<Self> {
        crate::text::note_read(path);
        let file = File::open(path).map_err(Error::io(path))?;
        let metadata = file.metadata().map_err(Error::io(path))?;
        if metadata.is_file() {
            return Ok(Self::whole(Store::File(file), metadata.len()));
        }
        let mut bytes = Vec::new();
        (file.take(MAX_STREAM_BYTES + 1).read_to_end(&mut bytes)).map_err(Error::io(path))?;
        match bytes.len() as u64 {
            ..=MAX_STREAM_BYTES => Ok(bytes.into()),
            _ => Err(Error::Invalid(format!(
                "it is past the limit of {} MiB for a pipe; give a file",
                MAX_STREAM_BYTES >> 20
            ))),
        }
    }

    /// `what` names the part in the error, if it does not fit.
    pub(super) fn part(&self, at: u64, len: u64, what: &str) -> Result<Self> {
        match at.checked_add(len) {
            Some(end) if end <= self.len => Ok(Self {
                store: self.store.clone(),
                start: self.start + at,
                len,
            }),
            _ => Err(damaged(format_args!("{what} does not fit in it"))),
        }
    }

    /// Up to `most` bytes from `at` on, or none if that is past the end.
    pub(super) fn window(&self, at: u64, most: u64) -> Self {
        let at = at.min(self.len);
        Self {
            store: self.store.clone(),
            start: self.start + at,
            len: most.min(self.len - at),
        }
    }

    pub(super) fn bytes(&self) -> Result<Vec<u8>> {
        within_limit(self.len, "an image")?;
        let mut bytes = vec![0; self.len as usize];
        let read = self.reader().read_exact(&mut bytes);
        read.map_err(|why| Error::Invalid(format!("it could not be read: {why}")))?;
        Ok(bytes)
    }

    pub(super) fn head(&self) -> Result<Vec<u8>> {
        self.window(0, HEAD_BYTES as u64).bytes()
    }

    pub(super) fn kind(&self) -> Result<Option<Binary>> {
        Ok(Binary::of(&self.head()?))
    }

    /// The little-endian numbers of these widths that follow each other from `at`.
    pub(super) fn numbers<const N: usize>(
        &self,
        at: u64,
        widths: [usize; N],
        what: &str,
    ) -> Result<[u64; N]> {
        let bytes = self
            .part(at, widths.iter().sum::<usize>() as u64, what)?
            .bytes()?;
        let mut next = 0;
        Ok(widths.map(|width| {
            next += width;
            crate::amdgpu::elf::field(&bytes, next - width, width) as u64
        }))
    }

    pub(super) fn reader(&self) -> Reader {
        let span = self.clone();
        Reader { span, position: 0 }
    }
}

pub(super) struct Reader {
    span: Span,
    position: u64,
}

impl Read for Reader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let Span { start, len, .. } = self.span.window(self.position, buffer.len() as u64);
        let buffer = &mut buffer[..len as usize];
        let count = match &*self.span.store {
            Store::File(file) => file.read_at(buffer, start)?,
            Store::Memory(bytes) => (&bytes[start as usize..]).read(buffer)?,
        };
        self.position += count as u64;
        Ok(count)
    }
}

impl Seek for Reader {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(position) => Some(position),
            SeekFrom::End(offset) => self.span.len.checked_add_signed(offset),
            SeekFrom::Current(offset) => self.position.checked_add_signed(offset),
        };
        self.position = position.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.position)
    }
}
