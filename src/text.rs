//! Text on its way in from users' files, and on its way out to people and shells.

pub(crate) mod binary;
pub(crate) mod escape;
pub(crate) mod shell;

use crate::error::{Error, Result};
use std::collections::BTreeSet;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

/// The largest probe file, target file, template or kernel.
pub(crate) const MAX_SOURCE_BYTES: u64 = 64 << 20;

/// Reads a source file as people save it: a byte-order mark and CRLF are dropped, and bytes that
/// are not UTF-8 (a Latin-1 comment) become U+FFFD.
pub fn read_source(path: impl AsRef<Path>) -> Result<String> {
    read_file(path.as_ref(), MAX_SOURCE_BYTES)
}

/// [`read_source`] for a stream, such as standard input. `name` stands for it in errors.
pub fn read_source_from(reader: impl Read, name: &str) -> Result<String> {
    read(reader, Path::new(name), 0, MAX_SOURCE_BYTES)
}

static READ: Mutex<BTreeSet<PathBuf>> = Mutex::new(BTreeSet::new());

/// Whether this process has read a file as a kernel, template, matrix, probe or target file. A
/// program can ask before it writes there.
pub fn was_read(path: impl AsRef<Path>) -> bool {
    path.as_ref()
        .canonicalize()
        .is_ok_and(|path| path.is_file() && READ.lock().unwrap().contains(&path))
}

pub(crate) fn note_read(path: &Path) {
    READ.lock().unwrap().extend(path.canonicalize());
}

pub(crate) fn read_file(path: &Path, limit: u64) -> Result<String> {
    note_read(path);
    let file = std::fs::File::open(path).map_err(Error::io(path))?;
    let size = file.metadata().map_err(Error::io(path))?.len();
    read(file, path, size, limit)
}

/// Reads an input that need not be text.
pub(crate) fn read_bytes(path: &Path, limit: u64) -> Result<Vec<u8>> {
    note_read(path);
    let file = std::fs::File::open(path).map_err(Error::io(path))?;
    within(file.metadata().map_err(Error::io(path))?.len(), limit, path)?;
    let mut bytes = Vec::new();
    let read = file.take(limit + 1).read_to_end(&mut bytes);
    within(read.map_err(Error::io(path))? as u64, limit, path)?;
    Ok(bytes)
}

/// `size` is what is known of it beforehand.
fn read(reader: impl Read, path: &Path, size: u64, limit: u64) -> Result<String> {
    let (mut bytes, mut reader) = (Vec::new(), reader.take(limit + 1));
    let mut head = reader.by_ref().take(binary::HEAD_BYTES as u64);
    head.read_to_end(&mut bytes).map_err(Error::io(path))?;
    if let Some(kind) = binary::Binary::of(&bytes) {
        return Err(Error::Invalid(format!(
            "{} is {kind}, and text is needed here; {}",
            path.display(),
            kind.advice()
        )));
    }
    within(size, limit, path)?;
    reader.read_to_end(&mut bytes).map_err(Error::io(path))?;
    within(bytes.len() as u64, limit, path)?;
    if bytes.contains(&0) {
        let path = path.display();
        return Err(Error::Invalid(format!(
            "{path} holds NUL bytes: it is binary or UTF-16; save it as UTF-8 text"
        )));
    }
    let text = String::from_utf8_lossy(&bytes);
    let text = text.trim_start_matches('\u{feff}');
    Ok(match text.contains('\r') {
        true => text.replace("\r\n", "\n").replace('\r', "\n"),
        false => text.into(),
    })
}

fn within(size: u64, limit: u64, path: &Path) -> Result<()> {
    if size > limit {
        return Err(Error::Invalid(format!(
            "{} is past the file size limit of {} MiB",
            path.display(),
            limit >> 20
        )));
    }
    Ok(())
}

/// Parses TOML, with the place of any fault.
pub(crate) fn parse_toml<T: serde::de::DeserializeOwned>(file: &str, text: &str) -> Result<T> {
    toml::from_str(text).map_err(|error| {
        Error::at(
            file,
            text,
            error.span().map_or(0, |span| span.start),
            error.message(),
        )
    })
}

/// A stable 128-bit digest of anything hashable, for cache keys and probe hashes.
pub(crate) fn digest(value: &(impl std::hash::Hash + ?Sized)) -> u128 {
    let mut hasher = xxhash_rust::xxh3::Xxh3Default::new();
    value.hash(&mut hasher);
    hasher.digest128()
}

pub(crate) fn version_numbers(version: &str) -> Vec<u32> {
    version
        .split('.')
        .map_while(|part| part.parse().ok())
        .collect()
}

/// Whether it may be in a name: a letter, a digit or `_`.
pub(crate) fn is_name_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

pub(crate) fn is_identifier(text: &str) -> bool {
    text.starts_with(|c: char| !c.is_ascii_digit()) && text.chars().all(is_name_char)
}

pub(crate) fn leading_name(text: &str) -> &str {
    text.split(|c| !is_name_char(c)).next().unwrap_or_default()
}

/// The words of a text, with one space between each two.
pub(crate) fn single_spaced(text: &str) -> String {
    Vec::from_iter(text.split_whitespace()).join(" ")
}

/// How many items of a list are spelled out.
pub(crate) const MAX_LISTED: usize = 8;

/// A list that stays short.
pub fn some_of<S: AsRef<str>>(names: &[S]) -> String {
    let listed: Vec<&str> = names.iter().take(MAX_LISTED).map(AsRef::as_ref).collect();
    match names.len() - listed.len() {
        0 => listed.join(", "),
        more => format!("{} and {more} more", listed.join(", ")),
    }
}

/// A number with its noun, such as "2 lines".
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
