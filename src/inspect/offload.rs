//! clang's containers, as ClangOffloadBundler.rst and LLVM's OffloadBinary.h lay them out.
//!
//! They are read here, because clang-offload-bundler does not look inside a linked library, and
//! many installations of clang lack it.

use super::span::{Span, damaged, within_limit};
use crate::error::{Error, Result};
use std::io::{BufReader, Read, Seek};

/// A bundle starts with this, and so does the name of each section of a bundled object.
pub(super) const BUNDLE_MARK: &str = "__CLANG_OFFLOAD_BUNDLE__";
/// More entries, strings or bytes in a name than any real container has.
const PLAUSIBLE: u64 = 4096;

/// An image, with the target that its container gives for it.
pub(super) struct Labelled {
    pub label: String,
    pub span: Span,
}

fn plausible(count: u64, what: &str) -> Result<u64> {
    match count {
        ..=PLAUSIBLE => Ok(count),
        _ => Err(damaged(format_args!("it claims {count} {what}"))),
    }
}

/// The entry with an id such as `hipv4-amdgcn-amd-amdhsa--gfx90a:xnack+`, unless it is the host's or empty.
pub(super) fn bundle_entry(id: &str, span: Span) -> Option<Labelled> {
    // Older releases leave out the triple's fourth part, and a generic target has dashes of its own.
    let mut starts = ["-gfx", "-sm_", "-amdgcnspirv", "-"].into_iter();
    let at = starts.find_map(|start| id.find(start));
    let label = id[at.map_or(0, |at| at + 1)..].into();
    (!id.starts_with("host-") && span.len > 0).then_some(Labelled { label, span })
}

/// The entries of the bundle at the start of `span`, and its length.
pub(super) fn bundle(span: &Span) -> Result<(Vec<Labelled>, u64)> {
    const HEADER: &str = "a bundle's header";
    let mut at = BUNDLE_MARK.len() as u64;
    let [count] = span.numbers(at, [8], HEADER)?;
    at += 8;
    let (mut entries, mut end) = (Vec::new(), 0);
    for _ in 0..plausible(count, "entries in a bundle")? {
        let [offset, size, id_bytes] = span.numbers(at, [8; 3], HEADER)?;
        let id = span.part(at + 24, plausible(id_bytes, "bytes in a name")?, HEADER)?;
        let id = String::from_utf8_lossy(&id.bytes()?).into_owned();
        let image = span.part(offset, size, &format!("the entry {id:?} of a bundle"))?;
        entries.extend(bundle_entry(&id, image));
        (at, end) = (at + 24 + id_bytes, end.max(offset + size));
    }
    Ok((entries, end.max(at)))
}

/// The entries of the offload binary at the start of `span`, and its length.
pub(super) fn binary(span: &Span) -> Result<(Vec<Labelled>, u64)> {
    const WHAT: &str = "an offload binary";
    const HEADER_BYTES: u64 = 32;
    const ENTRY_BYTES: u64 = 40;
    let [_, version, size, table, count] = span.numbers(0, [4, 4, 8, 8, 8], WHAT)?;
    // Version 1 has one entry, and gives its size in place of the count.
    let (count, pair_bytes) = match version {
        1 => (1, 16),
        2 => (plausible(count, "entries in an offload binary")?, 24),
        _ => return Err(too_new(WHAT, version)),
    };
    let span = span.part(0, size.max(HEADER_BYTES), WHAT)?;
    let table = span.part(table, count * ENTRY_BYTES, WHAT)?;
    let string = |at| {
        let bytes = span.window(at, 256).bytes()?;
        let text = bytes.split(|&byte| byte == 0).next().unwrap_or_default();
        Ok::<_, Error>(String::from_utf8_lossy(text).into_owned())
    };
    let mut entries = Vec::new();
    for index in 0..count {
        let [_, pairs, pair_count, offset, size] =
            table.numbers(index * ENTRY_BYTES, [8; 5], WHAT)?;
        let pairs = span.part(pairs, plausible(pair_count, "strings")? * pair_bytes, WHAT)?;
        let (mut arch, mut triple) = (String::new(), String::new());
        for index in 0..pair_count {
            let [key, value] = pairs.numbers(index * pair_bytes, [8; 2], WHAT)?;
            match &*string(key)? {
                "arch" => arch = string(value)?,
                "triple" => triple = string(value)?,
                _ => {}
            }
        }
        let label = if arch.is_empty() { triple } else { arch };
        let span = span.part(offset, size, "the image of an offload binary")?;
        entries.extend((size > 0).then_some(Labelled { label, span }));
    }
    Ok((entries, span.len))
}

fn too_new(what: &str, version: u64) -> Error {
    Error::Invalid(format!(
        "it is damaged, or has {what} of version {version}, which is not known"
    ))
}

/// A compressed bundle.
pub(super) struct Compressed {
    method: u64,
    data: Span,
    contents_bytes: u64,
}

impl Compressed {
    /// The one at the start of `span`, and its length.
    pub(super) fn at(span: &Span) -> Result<(Self, u64)> {
        const WHAT: &str = "a compressed bundle";
        let [_, version, method] = span.numbers(0, [4, 2, 2], WHAT)?;
        // The length of the whole, that of the contents, and a hash.
        let widths = match version {
            1 => [0, 4, 8],
            2 => [4, 4, 8],
            3 => [8, 8, 8],
            _ => return Err(too_new(WHAT, version)),
        };
        let [length, contents_bytes, _] = span.numbers(8, widths, WHAT)?;
        let header = 8 + widths.iter().sum::<usize>() as u64;
        let mut bundle = Self {
            method,
            data: span.window(header, u64::MAX),
            contents_bytes,
        };
        // Version 1 does not say where it ends.
        let data_bytes = match version {
            1 => bundle.decompress()?.1,
            _ => length.saturating_sub(header),
        };
        bundle.data = span.part(header, data_bytes, WHAT)?;
        Ok((bundle, header + data_bytes))
    }

    pub(super) fn contents(&self) -> Result<Span> {
        Ok(self.decompress()?.0.into())
    }

    /// The contents, and how many bytes they were made from.
    fn decompress(&self) -> Result<(Vec<u8>, u64)> {
        within_limit(self.contents_bytes, "a compressed bundle")?;
        let unreadable = |why: &dyn std::fmt::Display| {
            damaged(format_args!("a bundle cannot be decompressed ({why})"))
        };
        let mut data = BufReader::with_capacity(1 << 16, self.data.reader());
        let decoder: Box<dyn Read> = match self.method {
            0 => Box::new(flate2::bufread::ZlibDecoder::new(&mut data)),
            1 => {
                let mut frames = ruzstd::decoding::FrameDecoder::new();
                // clang makes the window as large as the bundle.
                frames.set_max_window_size(frames.max_window_size().max(2 * self.contents_bytes));
                let decoder =
                    ruzstd::decoding::StreamingDecoder::new_with_decoder(&mut data, frames);
                Box::new(decoder.map_err(|why| unreadable(&why))?)
            }
            other => return Err(unreadable(&format_args!("method {other} is not known"))),
        };
        let mut contents = Vec::new();
        let read = decoder
            .take(self.contents_bytes + 1)
            .read_to_end(&mut contents);
        if read.map_err(|why| unreadable(&why))? as u64 != self.contents_bytes {
            return Err(unreadable(&"it is not of the size that it states"));
        }
        Ok((
            contents,
            data.stream_position().map_err(|why| unreadable(&why))?,
        ))
    }
}
