//! Finds the translation units in a file, and reads no more of it than that takes.

use super::offload::{self, BUNDLE_MARK, Compressed, Labelled};
use super::span::{Span, damaged};
use crate::error::{Error, Result};
use crate::text::binary::Binary;
use object::read::archive::ArchiveFile;
use object::read::elf::{FileHeader, SectionHeader};
use object::{Endianness, ReadCache, elf};
use std::path::Path;

/// nvcc's section for relocatable device code.
const RELOCATABLE_FATBINS: &str = "__nv_relfatbin";
const CONTAINER_SECTIONS: [&str; 4] = [
    ".hip_fatbin",
    ".llvm.offloading",
    ".nv_fatbin",
    RELOCATABLE_FATBINS,
];
/// Containers nest three deep at most, in the files that compilers write.
const MAX_DEPTH: usize = 4;

/// The GPU code of one translation unit, or of several that were linked for the device.
#[derive(Default)]
pub(super) struct Packed {
    /// The member of a static library that it is in.
    pub member: Option<String>,
    /// Whether it is in a host's file or a static library, and so on its way through a linker.
    pub is_embedded: bool,
    /// Whether it is one of the parts of an NVIDIA device link.
    pub is_link_input: bool,
    /// Whether that link is done, and the part is kept only so that the driver can do it again.
    pub is_spare: bool,
    items: Vec<Item>,
}

enum Item {
    Image(Labelled),
    Compressed(Compressed),
    Fatbin(Span),
}

/// What is left when clang's containers are undone.
pub(super) enum Unpacked {
    Image(Labelled),
    Fatbin(Span),
}

impl Packed {
    fn of(items: Vec<Item>) -> Self {
        Self {
            items,
            ..Self::default()
        }
    }

    pub(super) fn unpack(&self) -> Result<Vec<Unpacked>> {
        self.unpack_at(0)
    }

    fn unpack_at(&self, depth: usize) -> Result<Vec<Unpacked>> {
        if depth > MAX_DEPTH {
            return Err(damaged("its containers nest without end"));
        }
        let mut all = Vec::new();
        for item in &self.items {
            let inner = match item {
                Item::Compressed(bundle) => bundle.contents()?,
                Item::Image(Labelled { span, .. }) if is_container(span.kind()?) => span.clone(),
                Item::Image(Labelled { label, span }) => {
                    let (label, span) = (label.clone(), span.clone());
                    all.push(Unpacked::Image(Labelled { label, span }));
                    continue;
                }
                Item::Fatbin(span) => {
                    all.push(Unpacked::Fatbin(span.clone()));
                    continue;
                }
            };
            for unit in in_sequence(&inner)? {
                all.extend(unit.unpack_at(depth + 1)?);
            }
        }
        Ok(all)
    }
}

fn is_container(kind: Option<Binary>) -> bool {
    use Binary::{Bundle, CompressedBundle, Fatbin, OffloadBinary};
    matches!(
        kind,
        Some(Bundle | CompressedBundle | OffloadBinary | Fatbin)
    )
}

/// The units of a file, in its order. One that is no container is its own only image.
pub(super) fn units(path: &Path) -> Result<Vec<Packed>> {
    let span = Span::open(path)?;
    match span.kind()? {
        Some(Binary::Archive) => in_archive(&span, path),
        None if span.len == 0 => Err(Error::Invalid("it is empty".into())),
        None => Ok(vec![bare(span)]),
        Some(kind) => in_binary(span, kind),
    }
}

fn bare(span: Span) -> Packed {
    let label = String::new();
    Packed::of(vec![Item::Image(Labelled { label, span })])
}

fn in_binary(span: Span, kind: Binary) -> Result<Vec<Packed>> {
    match kind {
        Binary::CodeObject | Binary::Cubin => Ok(vec![bare(span)]),
        Binary::Host => in_host(&span),
        _ if is_container(Some(kind)) => in_sequence(&span),
        Binary::Bitcode => Err(Error::Invalid(format!(
            "it is {kind}, which has yet to be compiled; give what the linker makes of it"
        ))),
        Binary::Archive => Err(Error::Invalid(format!(
            "it is {kind} inside another; extract it"
        ))),
        _ => Err(Error::Invalid(format!("it is {kind}; {}", kind.advice()))),
    }
}

fn in_archive(span: &Span, path: &Path) -> Result<Vec<Packed>> {
    let file = ReadCache::new(span.reader());
    let archive = ArchiveFile::parse(&file).map_err(damaged)?;
    // Only the index shows that an archive was cut between two members.
    for symbol in archive.symbols().map_err(damaged)?.into_iter().flatten() {
        span.part(
            symbol.map_err(damaged)?.offset().0,
            1,
            "a member in its index",
        )?;
    }
    let mut all = Vec::new();
    for member in archive.members() {
        let member = member.map_err(damaged)?;
        let name = String::from_utf8_lossy(member.name()).into_owned();
        let (at, len) = member.file_range();
        let contents = match member.is_thin() {
            true => Span::open(&path.parent().unwrap_or(path).join(&name))?,
            false => span.part(at, len, &format!("the member {name:?}"))?,
        };
        let Some(kind) = contents.kind()? else {
            continue;
        };
        let units = in_binary(contents, kind).map_err(|why| super::placed(&name, why))?;
        all.extend(units.into_iter().map(|unit| Packed {
            member: Some(name.clone()),
            is_embedded: true,
            ..unit
        }));
    }
    Ok(all)
}

fn in_host(span: &Span) -> Result<Vec<Packed>> {
    if span.head()?.get(4) == Some(&1) {
        return Err(Error::Invalid(
            "it is 32-bit ELF, and only 64-bit is read".into(),
        ));
    }
    let file = ReadCache::new(span.reader());
    let header = elf::FileHeader64::<Endianness>::parse(&file).map_err(damaged)?;
    let endian = header.endian().map_err(damaged)?;
    let is_linked = header.e_type(endian) != elf::ET_REL;
    let sections = header.sections(endian, &file).map_err(damaged)?;
    if sections.is_empty() {
        return Err(Error::Invalid(
            "it lists no sections, so its GPU code cannot be found".into(),
        ));
    }
    let (mut units, mut bundled) = (Vec::new(), Vec::new());
    for section in sections.iter() {
        let name =
            String::from_utf8_lossy(sections.section_name(endian, section).map_err(damaged)?);
        let id = name.strip_prefix(BUNDLE_MARK);
        if id.is_none() && !CONTAINER_SECTIONS.contains(&&*name) {
            continue;
        }
        let (at, len) = section.file_range(endian).ok_or_else(|| {
            Error::Invalid(format!(
                "the contents of its section {name} are kept in another file, as with split debug information or ROCm's kpack"
            ))
        })?;
        let contents = span.part(at, len, &format!("the section {name:?}"))?;
        match id {
            Some(id) => bundled.extend(offload::bundle_entry(id, contents).map(Item::Image)),
            None => units.extend(in_sequence(&contents)?.into_iter().map(|unit| Packed {
                is_link_input: name == RELOCATABLE_FATBINS,
                is_spare: name == RELOCATABLE_FATBINS && is_linked,
                ..unit
            })),
        }
    }
    units.extend((!bundled.is_empty()).then(|| Packed::of(bundled)));
    units.iter_mut().for_each(|unit| unit.is_embedded = true);
    Ok(units)
}

/// Containers as a linker leaves them: one after another, with zeros between.
fn in_sequence(span: &Span) -> Result<Vec<Packed>> {
    let (mut units, mut at) = (Vec::<Packed>::new(), 0);
    // An offload binary has one target, so a unit is a run of them in which no target comes twice.
    let mut run: Vec<(String, Option<Binary>)> = Vec::new();
    while let Some(start) = next_nonzero(span, at)? {
        let rest = span.window(start, u64::MAX);
        let images = |images: Vec<Labelled>| Vec::from_iter(images.into_iter().map(Item::Image));
        let mut earlier = std::mem::take(&mut run);
        let (items, length) = match rest.kind()? {
            Some(Binary::Bundle) => offload::bundle(&rest).map(|(all, len)| (images(all), len))?,
            Some(Binary::CompressedBundle) => {
                Compressed::at(&rest).map(|(bundle, len)| (vec![Item::Compressed(bundle)], len))?
            }
            Some(Binary::Fatbin) => {
                let [_, _, header, size] = rest.numbers(0, [4, 2, 2, 8], "a fat binary")?;
                let length = size.saturating_add(header.max(16));
                (
                    vec![Item::Fatbin(rest.part(0, length, "a fat binary")?)],
                    length,
                )
            }
            Some(Binary::OffloadBinary) => {
                let (entries, length) = offload::binary(&rest)?;
                for entry in &entries {
                    run.push((entry.label.clone(), entry.span.kind()?));
                }
                let mut items = images(entries);
                if !earlier.is_empty() && !run.iter().any(|target| earlier.contains(target)) {
                    run.append(&mut earlier);
                    items.splice(..0, units.pop().into_iter().flat_map(|unit| unit.items));
                }
                (items, length)
            }
            _ => {
                return Err(damaged(
                    "there are stray bytes where a container should start",
                ));
            }
        };
        units.extend((!items.is_empty()).then(|| Packed::of(items)));
        at = start + length;
    }
    Ok(units)
}

fn next_nonzero(span: &Span, mut at: u64) -> Result<Option<u64>> {
    const STEP: u64 = 4096;
    while at < span.len {
        let bytes = span.window(at, STEP).bytes()?;
        if let Some(offset) = bytes.iter().position(|&byte| byte != 0) {
            return Ok(Some(at + offset as u64));
        }
        at += STEP;
    }
    Ok(None)
}
