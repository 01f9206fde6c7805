//! An object's sections in one address space, with the work of a linker done on them.

use crate::amdgpu::elf::{self, Elf, Relocation, damaged};
use std::borrow::Cow;

/// A kernel's alignment. As much is left between sections, so that none runs on into the next.
const SECTION_GAP: u64 = 256;
const ADDRESS_LIMIT: u64 = 1 << 48;

/// A section as it would be loaded.
pub(crate) struct Section<'a> {
    pub address: u64,
    /// What a linker will align it to. Once it is linked, its address is final.
    alignment: Option<u64>,
    /// With relocations applied, as far as their symbols are defined.
    pub bytes: Cow<'a, [u8]>,
    /// The addresses, in order, of the words that only a linker or loader can fill in.
    pub unresolved: Vec<u64>,
}

impl Section<'_> {
    /// Whether an address in it is sure to be a multiple of `bytes` when it is loaded.
    pub(super) fn aligns(&self, address: u64, bytes: u64) -> bool {
        address.is_multiple_of(bytes) && self.alignment.is_none_or(|own| own >= bytes)
    }

    pub(crate) fn addresses(&self) -> std::ops::Range<u64> {
        self.address..self.address + self.bytes.len() as u64
    }
}

pub(super) struct Image<'a> {
    pub elf: Elf<'a>,
    pub symbols: Vec<elf::Symbol<'a>>,
    is_linked: bool,
    /// For each section, its address, and the sections that hold its relocations.
    bases: Vec<u64>,
    tables: Vec<Vec<usize>>,
    /// The addresses, in order, that the loader writes to.
    loader_writes: Vec<u64>,
}

impl<'a> Image<'a> {
    /// In an object that is not linked, the code comes first, so `.text` is at 0.
    pub(super) fn new(elf: Elf<'a>, is_linked: bool) -> Result<Self, String> {
        let sections = &elf.sections;
        let mut loaded: Vec<_> = (0..sections.len()).collect();
        loaded.retain(|&index| sections[index].is_loaded());
        loaded.sort_by_key(|&index| (!sections[index].is_code(), sections[index].size == 0));
        let (mut bases, mut next) = (vec![0; sections.len()], 0);
        for index in loaded {
            let section = &sections[index];
            let base = if is_linked {
                section.address as u64
            } else {
                next
            };
            let end = base.saturating_add(section.size as u64);
            if end > ADDRESS_LIMIT {
                let name = section.name;
                return Err(damaged(format_args!(
                    "section {name:?} ends past all memory"
                )));
            }
            (bases[index], next) = (base, end.next_multiple_of(SECTION_GAP) + SECTION_GAP);
        }
        let (mut tables, mut loader_writes) = (vec![Vec::new(); sections.len()], Vec::new());
        for (index, table) in (sections.iter().enumerate()).filter(|it| it.1.is_relocations()) {
            if !is_linked {
                let own = tables.get_mut(table.info);
                (own.ok_or_else(|| damaged("it has relocations for no section"))?).push(index);
            } else if table.is_loaded() {
                loader_writes.extend(elf::relocations(table).map(|it| it.offset as u64));
            }
        }
        loader_writes.sort_unstable();
        Ok(Self {
            symbols: elf.symbols()?,
            elf,
            is_linked,
            bases,
            tables,
            loader_writes,
        })
    }

    /// The address of a symbol, or the number that it was set to.
    pub(super) fn value(&self, symbol: &elf::Symbol) -> Option<u64> {
        let base = match symbol.section {
            _ if symbol.is_undefined() => return None,
            elf::SHN_ABS => 0,
            section => *self.bases.get(section)?,
        };
        Some((symbol.value as u64).wrapping_add(if self.is_linked { 0 } else { base }))
    }

    pub(super) fn section(&self, index: usize) -> Result<Section<'a>, String> {
        let own = &self.elf.sections[index];
        let mut section = Section {
            address: self.bases[index],
            alignment: (!self.is_linked).then_some(own.alignment.max(1) as u64),
            bytes: own.contents.into(),
            unresolved: Vec::new(),
        };
        for &table in &self.tables[index] {
            for relocation in elf::relocations(&self.elf.sections[table]) {
                self.apply(&relocation, &mut section).ok_or_else(|| {
                    damaged(format_args!(
                        "a relocation of {:?} points nowhere",
                        own.name
                    ))
                })?;
            }
        }
        let before = |address| self.loader_writes.partition_point(|&at| at < address);
        let written = before(section.address)..before(section.addresses().end);
        section.unresolved.extend(&self.loader_writes[written]);
        section.unresolved.sort_unstable();
        Ok(section)
    }

    /// The kinds are those of "Relocation Records" in LLVM's AMDGPUUsage.rst.
    fn apply(&self, relocation: &Relocation, section: &mut Section) -> Option<()> {
        let &Relocation { offset, kind, .. } = relocation;
        let width = match kind {
            0 => return Some(()),
            3 | 5 | 13 => 8,
            14 => 2,
            _ => 4,
        };
        let unused = 64 - 8 * width;
        let in_place = (elf::number(&section.bytes, offset, width)? as i64) << unused >> unused;
        let addend = relocation.addend.map_or(in_place, |addend| addend as i64);
        let place = section.address + offset as u64;
        let symbol = self.value(self.symbols.get(relocation.symbol)?);
        let value = symbol.and_then(|symbol| {
            let absolute = (symbol as i64).wrapping_add(addend);
            let relative = absolute.wrapping_sub(place as i64);
            match kind {
                1 | 3 | 6 => Some(absolute),
                2 => Some(absolute >> 32),
                4 | 5 | 10 => Some(relative),
                11 => Some(relative >> 32),
                14 => (i16::try_from(relative.wrapping_sub(4) / 4).ok()).map(i64::from),
                // The others go through a table that the linker makes.
                _ => None,
            }
        });
        match value {
            Some(value) => section.bytes.to_mut()[offset..offset + width]
                .copy_from_slice(&value.to_le_bytes()[..width]),
            None => section.unresolved.push(place),
        }
        Some(())
    }
}
