//! Just enough of 64-bit little-endian ELF for AMD code objects. Any bytes may be given: what is
//! wrong with them comes back as a sentence.

use std::ffi::CStr;

pub(crate) const HEADER_BYTES: usize = 64;
const SECTION_HEADER_BYTES: usize = 64;
const SECTION_SIZE_FIELD: usize = 32;
const SYMBOL_BYTES: usize = 24;
const SHT_NULL: usize = 0;
pub(crate) const SHT_SYMTAB: usize = 2;
const SHT_RELA: usize = 4;
pub(crate) const SHT_NOTE: usize = 7;
const SHT_NOBITS: usize = 8;
const SHT_REL: usize = 9;
const SHT_DYNSYM: usize = 11;
const SHT_CREL: usize = 0x4000_0014;
const SHF_ALLOC: usize = 2;
const SHF_EXECINSTR: usize = 4;
const SHN_UNDEF: usize = 0;
const SHN_XINDEX: usize = 0xffff;
pub(crate) const SHN_ABS: usize = 0xfff1;
pub(crate) const STT_OBJECT: usize = 1;

/// The little-endian number of `width` bytes at `at`.
pub(crate) fn number(bytes: &[u8], at: usize, width: usize) -> Option<usize> {
    let bytes = bytes.get(at..)?.get(..width)?.iter();
    Some(bytes.rfold(0, |number, &byte| number << 8 | usize::from(byte)))
}

/// A field of a record that is known to be whole.
pub(crate) fn field(record: &[u8], at: usize, width: usize) -> usize {
    number(record, at, width).unwrap_or_default()
}

fn string(table: &[u8], at: usize) -> Option<&str> {
    let string = CStr::from_bytes_until_nul(table.get(at..)?).ok()?;
    string.to_str().ok()
}

pub(crate) fn damaged(what: impl std::fmt::Display) -> String {
    format!("the code object is cut short or damaged: {what}")
}

pub(crate) struct Section<'a> {
    pub name: &'a str,
    pub address: usize,
    /// It is more than the contents for a section that the loader fills with zeros.
    pub size: usize,
    pub contents: &'a [u8],
    /// For relocations, the section that they apply to.
    pub info: usize,
    pub kind: usize,
    pub alignment: usize,
    header: usize,
    pub flags: usize,
    link: usize,
}

impl Section<'_> {
    pub(crate) fn is_code(&self) -> bool {
        self.flags & SHF_EXECINSTR != 0
    }

    pub(crate) fn is_loaded(&self) -> bool {
        self.flags & (SHF_ALLOC | SHF_EXECINSTR) != 0
    }

    pub(crate) fn is_relocations(&self) -> bool {
        matches!(self.kind, SHT_RELA | SHT_REL)
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Symbol<'a> {
    pub name: &'a str,
    /// Its offset in its section, or the number that it was set to. Once linked, its address.
    pub value: usize,
    /// How many bytes from here on are data, such as a kernel descriptor, and not code.
    pub data_bytes: usize,
    pub size: usize,
    pub kind: usize,
    /// Its visibility, and what a vendor adds.
    pub other: usize,
    pub is_global: bool,
    pub section: usize,
}

impl Symbol<'_> {
    pub(crate) fn is_undefined(&self) -> bool {
        self.section == SHN_UNDEF
    }
}

pub(crate) struct Relocation {
    pub offset: usize,
    pub kind: usize,
    /// An index into [`Elf::symbols`], unless the loader applies it.
    pub symbol: usize,
    /// `None` if it stands in the place that is relocated.
    pub addend: Option<usize>,
}

pub(crate) struct Note<'a> {
    pub owner: &'a [u8],
    pub kind: usize,
    pub contents: &'a [u8],
    offset: usize,
}

pub(crate) struct Elf<'a> {
    pub sections: Vec<Section<'a>>,
}

impl<'a> Elf<'a> {
    pub(crate) fn read(object: &'a [u8]) -> Result<Self, String> {
        Self::read_some(object, |kind| !matches!(kind, SHT_NULL | SHT_NOBITS))
    }

    /// With the contents of only some kinds of section. Those of a cubin overlap, and several of
    /// its own kinds take no room in the file.
    pub(crate) fn read_some(object: &'a [u8], is_read: fn(usize) -> bool) -> Result<Self, String> {
        let header = (object.get(..HEADER_BYTES)).ok_or_else(|| damaged("its header is cut"))?;
        let (table, count) = (field(header, 0x28, 8), field(header, 0x3c, 2));
        if count == 0 {
            return Err("the code object lists no sections, or more than 65,279".into());
        }
        let slice = |start: usize, size: usize| object.get(start..)?.get(..size);
        let headers = slice(table, count * SECTION_HEADER_BYTES)
            .filter(|_| field(header, 0x3a, 2) == SECTION_HEADER_BYTES)
            .ok_or_else(|| damaged("its table of sections does not fit in it"))?;
        let headers: Vec<_> = headers.chunks_exact(SECTION_HEADER_BYTES).collect();
        let contents = |index: usize| {
            let header = headers.get(index)?;
            match is_read(field(header, 4, 4)) {
                false => Some(&[][..]),
                true => slice(field(header, 24, 8), field(header, SECTION_SIZE_FIELD, 8)),
            }
        };
        let names = contents(field(header, 0x3e, 2)).unwrap_or_default();
        let section = |(index, header): (usize, &&[u8])| {
            let name = string(names, field(header, 0, 4))
                .ok_or_else(|| damaged(format_args!("section {index} has no name")))?;
            let contents = contents(index)
                .ok_or_else(|| damaged(format_args!("section {name:?} does not fit in it")))?;
            Ok(Section {
                name,
                address: field(header, 16, 8),
                size: field(header, SECTION_SIZE_FIELD, 8),
                contents,
                info: field(header, 44, 4),
                header: table + index * SECTION_HEADER_BYTES,
                kind: field(header, 4, 4),
                alignment: field(header, 48, 8),
                flags: field(header, 8, 8),
                link: field(header, 40, 4),
            })
        };
        let sections = headers.iter().enumerate().map(section);
        let sections: Vec<_> = sections.collect::<Result<_, String>>()?;
        // So no work or memory spent on each section can add up to more than the file's worth.
        if sections.iter().map(|it| it.contents.len()).sum::<usize>() > object.len() {
            return Err(damaged("its sections overlap"));
        }
        if sections.iter().any(|section| section.kind == SHT_CREL) {
            return Err("the code object has compact relocations; build it without --crel".into());
        }
        Ok(Self { sections })
    }

    /// Every symbol, in the order in which relocations count them. A stripped object still has
    /// those that the loader needs.
    pub(crate) fn symbols(&self) -> Result<Vec<Symbol<'a>>, String> {
        let of_kind = |kind| self.sections.iter().find(|section| section.kind == kind);
        let Some(table) = of_kind(SHT_SYMTAB).or_else(|| of_kind(SHT_DYNSYM)) else {
            return Ok(Vec::new());
        };
        let names = self.sections.get(table.link).map(|it| it.contents);
        let symbol = |(index, entry): (usize, &[u8])| {
            let (info, size) = (field(entry, 4, 1), field(entry, 16, 8));
            let name = string(names.unwrap_or_default(), field(entry, 0, 4));
            let section = field(entry, 6, 2);
            let is_sound = section < self.sections.len() || (0xff00..SHN_XINDEX).contains(&section);
            Ok(Symbol {
                name: (name.filter(|_| is_sound))
                    .ok_or_else(|| damaged(format_args!("symbol {index} cannot be read")))?,
                value: field(entry, 8, 8),
                data_bytes: if info & 0xf == STT_OBJECT { size } else { 0 },
                size,
                kind: info & 0xf,
                other: field(entry, 5, 1),
                is_global: info >> 4 != 0,
                section,
            })
        };
        let entries = table.contents.chunks_exact(SYMBOL_BYTES);
        entries.enumerate().map(symbol).collect()
    }

    /// Every note, in the order of the file.
    pub(crate) fn notes(&self) -> Result<Vec<Note<'a>>, String> {
        let mut notes = Vec::new();
        for section in &self.sections {
            if section.kind == SHT_NOTE {
                notes.extend(notes_in(section).ok_or_else(|| damaged("a note is cut"))?);
            }
        }
        Ok(notes)
    }
}

pub(crate) fn relocations<'a>(table: &Section<'a>) -> impl Iterator<Item = Relocation> + use<'a> {
    let bytes = if table.kind == SHT_RELA { 24 } else { 16 };
    table.contents.chunks_exact(bytes).map(|entry| Relocation {
        offset: field(entry, 0, 8),
        kind: field(entry, 8, 4),
        symbol: field(entry, 12, 4),
        addend: number(entry, 16, 8),
    })
}

fn notes_in<'a>(section: &Section<'a>) -> Option<Vec<Note<'a>>> {
    const NOTE_HEADER_BYTES: usize = 12;
    let (mut notes, mut offset) = (Vec::new(), 0);
    while offset + NOTE_HEADER_BYTES <= section.contents.len() {
        let note = &section.contents[offset..];
        let (owner_bytes, bytes) = (field(note, 0, 4), field(note, 4, 4));
        let start = NOTE_HEADER_BYTES + owner_bytes.next_multiple_of(4);
        notes.push(Note {
            owner: note[NOTE_HEADER_BYTES..].get(..owner_bytes)?,
            kind: field(note, 8, 4),
            contents: note.get(start..start + bytes)?,
            offset,
        });
        offset += start + bytes.next_multiple_of(4);
    }
    Some(notes)
}

/// Every symbol that has a name.
pub(crate) fn symbols(object: &[u8]) -> Option<Vec<Symbol<'_>>> {
    let mut symbols = Elf::read(object).ok()?.symbols().ok()?;
    symbols.retain(|symbol| !symbol.name.is_empty());
    Some(symbols)
}

/// A section of instructions, as the assembler left it.
pub(crate) struct Code<'a> {
    pub bytes: &'a [u8],
    /// In the order of their offsets.
    pub symbols: Vec<Symbol<'a>>,
    /// The offsets, in order, of the 32-bit words that a linker fills in.
    pub relocated: Vec<usize>,
}

/// Every section of instructions, `.text` first.
pub(crate) fn code(object: &[u8]) -> Option<Vec<Code<'_>>> {
    let (Elf { sections }, all) = (Elf::read(object).ok()?, symbols(object)?);
    let code = |index: usize| {
        let mut symbols = all.clone();
        symbols.retain(|symbol| symbol.section == index);
        symbols.sort_by_key(|symbol| (symbol.value, symbol.data_bytes));
        let tables = sections
            .iter()
            .filter(|table| table.is_relocations() && table.info == index);
        let mut relocated: Vec<usize> = tables.flat_map(relocations).map(|it| it.offset).collect();
        relocated.sort_unstable();
        Code {
            bytes: sections[index].contents,
            symbols,
            relocated,
        }
    };
    let is_code = |index: &usize| sections[*index].is_code();
    Some((0..sections.len()).filter(is_code).map(code).collect())
}

/// The code object version that the header gives.
pub(crate) fn version(object: &[u8]) -> Option<usize> {
    const EI_ABIVERSION: usize = 8;
    number(object, EI_ABIVERSION, 1).map(|abi| abi + 2)
}

/// Removes the note that the back end adds for the empty module. It lists no kernels, and would
/// stand beside the source's own metadata, where a loader expects only one.
pub(crate) fn drop_last_note(object: &mut [u8]) -> Option<()> {
    let Elf { sections } = Elf::read(object).ok()?;
    let notes = sections.iter().find(|section| section.name == ".note")?;
    let last = notes_in(notes)?.last().map_or(0, |note| note.offset);
    let size = notes.header + SECTION_SIZE_FIELD;
    object[size..size + 8].copy_from_slice(&(last as u64).to_le_bytes());
    Some(())
}
