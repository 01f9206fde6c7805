//! Just enough of 64-bit little-endian ELF to read and tidy an object that LLVM has made for us.

const SECTION_HEADER_BYTES: usize = 64;
const SYMBOL_BYTES: usize = 24;
const SECTION_SIZE_FIELD: usize = 32;
const SHT_SYMTAB: usize = 2;
const STT_OBJECT: usize = 1;

fn number(bytes: &[u8], at: usize, width: usize) -> Option<usize> {
    Some(
        bytes
            .get(at..at + width)?
            .iter()
            .rev()
            .fold(0, |number, &byte| number << 8 | usize::from(byte)),
    )
}

fn string(table: &[u8], at: usize) -> Option<&str> {
    std::ffi::CStr::from_bytes_until_nul(table.get(at..)?)
        .ok()?
        .to_str()
        .ok()
}

struct Section<'a> {
    header: usize,
    name: usize,
    kind: usize,
    link: usize,
    contents: &'a [u8],
}

fn sections(object: &[u8]) -> Option<Vec<Section<'_>>> {
    let (table, count) = (number(object, 0x28, 8)?, number(object, 0x3c, 2)?);
    let section = |index| {
        let header = table + index * SECTION_HEADER_BYTES;
        let field = |at, width| number(object, header + at, width);
        let (start, size) = (field(24, 8)?, field(SECTION_SIZE_FIELD, 8)?);
        let contents = object.get(start..start + size).unwrap_or_default();
        Some(Section {
            header,
            name: field(0, 4)?,
            kind: field(4, 4)?,
            link: field(40, 4)?,
            contents,
        })
    };
    (0..count).map(section).collect()
}

fn index_of(object: &[u8], sections: &[Section], name: &str) -> Option<usize> {
    let names = sections.get(number(object, 0x3e, 2)?)?.contents;
    sections
        .iter()
        .position(|section| string(names, section.name) == Some(name))
}

pub(super) struct Symbol<'a> {
    pub name: &'a str,
    pub offset: usize,
    /// How many bytes from here on are data, such as a kernel descriptor, and not code.
    pub data_bytes: usize,
}

/// The `.text` section, with its symbols in order.
pub(super) fn code(object: &[u8]) -> Option<(&[u8], Vec<Symbol<'_>>)> {
    let sections = sections(object)?;
    let text = index_of(object, &sections, ".text")?;
    let table = sections.iter().find(|section| section.kind == SHT_SYMTAB)?;
    let names = sections.get(table.link)?.contents;
    let in_text = table
        .contents
        .chunks_exact(SYMBOL_BYTES)
        .filter(|entry| number(entry, 6, 2) == Some(text));
    let symbols = in_text.map(|entry| {
        let data_bytes = if number(entry, 4, 1)? & 0xf == STT_OBJECT {
            number(entry, 16, 8)?
        } else {
            0
        };
        Some(Symbol {
            name: string(names, number(entry, 0, 4)?)?,
            offset: number(entry, 8, 8)?,
            data_bytes,
        })
    });
    let mut symbols: Vec<Symbol> = symbols.collect::<Option<_>>()?;
    symbols.sort_by_key(|symbol| (symbol.offset, symbol.data_bytes));
    Some((sections[text].contents, symbols))
}

/// Removes the note that the back end adds for the empty module. It lists no kernels, and would
/// stand beside the source's own metadata, where a loader expects only one.
pub(super) fn drop_last_note(object: &mut [u8]) -> Option<()> {
    let sections = sections(object)?;
    let notes = &sections[index_of(object, &sections, ".note")?];
    let (mut last, mut next) = (0, 0);
    while next < notes.contents.len() {
        let (name, description) = (
            number(notes.contents, next, 4)?,
            number(notes.contents, next + 4, 4)?,
        );
        (last, next) = (
            next,
            next + 12 + name.next_multiple_of(4) + description.next_multiple_of(4),
        );
    }
    let size = notes.header + SECTION_SIZE_FIELD;
    object[size..size + 8].copy_from_slice(&(last as u64).to_le_bytes());
    Some(())
}
