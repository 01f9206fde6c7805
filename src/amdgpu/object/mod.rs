//! Reads an AMD code object, linked or not: its target, its code, and its kernels.
//!
//! Any bytes may be given. What is wrong with them comes back as a sentence to put after the
//! file's name.

mod chip;
mod descriptor;
mod header;
mod image;
mod metadata;
#[cfg(test)]
mod tests;

pub(crate) use chip::{Trait, Traits};
pub(crate) use descriptor::{Descriptor, Input};
pub(crate) use header::{Header, is_code_object};
pub(crate) use image::Section;
pub(crate) use metadata::Metadata;

use super::elf::{self, Elf, damaged};
use crate::target::{Config, Targets};
use image::Image;
use std::collections::HashMap;
use std::collections::hash_map::Entry;

const CODE_ALIGNMENT: u64 = 256;
const DESCRIPTOR_ALIGNMENT: u64 = 64;
const STT_FUNC: usize = 2;
const STT_FILE: usize = 4;
const STT_AMDGPU_HSA_KERNEL: usize = 10;

pub(crate) struct Object<'a> {
    pub header: Header,
    /// The sections of instructions that are not empty, in the order of their addresses.
    pub code: Vec<Section<'a>>,
    /// The named symbols of all sections that are loaded, in the order of their addresses.
    pub symbols: Vec<Symbol<'a>>,
    /// The symbols that it uses and does not define.
    pub imports: Vec<&'a str>,
    /// In the order of their entries.
    pub kernels: Vec<Kernel<'a>>,
    /// The descriptors that the metadata names and the object lacks.
    pub missing_descriptors: Vec<&'a str>,
    image: Image<'a>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Symbol<'a> {
    pub name: &'a str,
    pub address: u64,
    /// It is 0 where the source gave none.
    pub size: u64,
    pub kind: SymbolKind,
    pub is_global: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum SymbolKind {
    Function,
    /// Such as a descriptor, which may stand among the code.
    Data,
    Label,
}

pub(crate) struct Kernel<'a> {
    /// Its symbol, without `.kd`.
    pub name: &'a str,
    /// The address of its first instruction, or `None` if the descriptor points at no code.
    pub entry: Option<u64>,
    pub descriptor_address: u64,
    /// Whether the code is sure to be loaded at a multiple of 256, and the descriptor at one of 64.
    pub is_aligned: [bool; 2],
    pub descriptor: Descriptor,
    pub metadata: Option<Metadata<'a>>,
}

impl Kernel<'_> {
    /// Whether a compiler wrote it. Only compilers have spills to count.
    pub(crate) fn is_compiled(&self) -> bool {
        let counts_spills = |it: &Metadata| it.vgpr_spills.is_some() && it.sgpr_spills.is_some();
        self.metadata.as_ref().is_some_and(counts_spills)
    }
}

impl<'a> Object<'a> {
    pub(crate) fn read(bytes: &'a [u8]) -> Result<Self, String> {
        let header = Header::read(bytes)?;
        let image = Image::new(Elf::read(bytes)?, header.is_linked)?;
        let sections = image.elf.sections.iter().enumerate();
        let code = sections.filter(|(_, it)| it.is_code() && !it.contents.is_empty());
        let code = code.map(|(index, _)| image.section(index));
        let mut code: Vec<_> = code.collect::<Result<_, _>>()?;
        code.sort_by_key(|section| section.address);
        if (code.windows(2)).any(|pair| pair[0].addresses().end > pair[1].address) {
            return Err(damaged("its sections of code overlap"));
        }
        let named = || image.symbols.iter().filter(|it| !it.name.is_empty());
        let mut symbols: Vec<_> = named().filter_map(|it| Symbol::of(it, &image)).collect();
        symbols.sort_by_key(|symbol| symbol.address);
        let imports = named().filter(|symbol| symbol.is_undefined());
        let mut object = Self {
            header,
            code,
            symbols,
            imports: imports.map(|symbol| symbol.name).collect(),
            kernels: Vec::new(),
            missing_descriptors: Vec::new(),
            image,
        };
        object.read_kernels()?;
        object.read_metadata()?;
        Ok(object)
    }

    /// The section of code that holds an address.
    pub(crate) fn code_at(&self, address: u64) -> Option<&Section<'a>> {
        let index = (self.code).partition_point(|section| section.addresses().end <= address);
        (self.code.get(index)).filter(|section| section.address <= address)
    }

    /// The object's target, in the wave size and CU mode of one of its kernels if the chip has them.
    pub(crate) fn config(
        &self,
        targets: &Targets,
        kernel: Option<&Kernel>,
    ) -> crate::error::Result<Config> {
        let config = targets.config(&self.header.target_id())?;
        let Some(Kernel { descriptor, .. }) = kernel else {
            return Ok(config);
        };
        let cu_mode = if descriptor.is_cu_mode == Some(true) {
            "on"
        } else {
            "off"
        };
        let flags = [
            ("wave", &*descriptor.wave_size.to_string()),
            ("cumode", cu_mode),
        ];
        let with = |config: Config, (axis, value)| config.with_flag(axis, value).unwrap_or(config);
        Ok(flags.into_iter().fold(config, with))
    }

    fn read_kernels(&mut self) -> Result<(), String> {
        let (image, chip) = (&self.image, Traits::of(&self.header.chip));
        let mut sections = HashMap::new();
        for symbol in &image.symbols {
            let (name, size) = match (symbol.kind, symbol.name.strip_suffix(".kd")) {
                (STT_AMDGPU_HSA_KERNEL, _) => (symbol.name, descriptor::VERSION_2_BYTES),
                (elf::STT_OBJECT, Some(name)) => (name, descriptor::BYTES),
                _ if symbol.is_global && symbol.name.ends_with(".kd") => {
                    (&symbol.name[..symbol.name.len() - 3], descriptor::BYTES)
                }
                _ => continue,
            };
            let Some(Symbol { address, .. }) = Symbol::of(symbol, image) else {
                continue;
            };
            let section = match sections.entry(symbol.section) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(place) => place.insert(image.section(symbol.section)?),
            };
            let offset = address.wrapping_sub(section.address) as usize;
            let record = (section.bytes.get(offset..)).and_then(|rest| rest.get(..size));
            let record =
                record.ok_or_else(|| damaged(format_args!("the descriptor of {name:?} is cut")))?;
            let entry = address.wrapping_add(elf::field(record, descriptor::ENTRY_FIELD, 8) as u64);
            let field = address + descriptor::ENTRY_FIELD as u64;
            let is_known = section.unresolved.binary_search(&field).is_err();
            let entry = (is_known && self.code_at(entry).is_some()).then_some(entry);
            let is_code_aligned = (entry.and_then(|entry| self.code_at(entry)).zip(entry))
                .is_none_or(|(code, entry)| code.aligns(entry, CODE_ALIGNMENT));
            self.kernels.push(Kernel {
                name,
                entry,
                descriptor_address: address,
                is_aligned: [
                    is_code_aligned,
                    section.aligns(address, DESCRIPTOR_ALIGNMENT),
                ],
                descriptor: Descriptor::decode(record, chip),
                metadata: None,
            });
        }
        (self.kernels).sort_by_key(|kernel| (kernel.entry, kernel.descriptor_address));
        Ok(())
    }

    fn read_metadata(&mut self) -> Result<(), String> {
        let names = self.kernels.iter().map(|kernel| kernel.name);
        let indices: HashMap<&str, usize> = names.zip(0..).collect();
        let notes = metadata::read(&self.image.elf)?;
        for metadata in notes.into_iter().flat_map(|note| note.kernels) {
            match (metadata.symbol.strip_suffix(".kd")).and_then(|name| indices.get(name)) {
                Some(&index) => self.kernels[index].metadata = Some(metadata),
                None => self.missing_descriptors.push(metadata.symbol),
            }
        }
        Ok(())
    }
}

impl<'a> Symbol<'a> {
    fn of(symbol: &elf::Symbol<'a>, image: &Image) -> Option<Self> {
        (image.elf.sections.get(symbol.section)).filter(|section| section.is_loaded())?;
        let (kind, size) = match symbol.kind {
            STT_FILE => return None,
            STT_FUNC => (SymbolKind::Function, symbol.size),
            STT_AMDGPU_HSA_KERNEL => (SymbolKind::Data, descriptor::VERSION_2_BYTES),
            elf::STT_OBJECT => (SymbolKind::Data, symbol.size),
            _ => (SymbolKind::Label, symbol.size),
        };
        let address = image.value(symbol)?;
        Some(Self {
            name: symbol.name,
            address,
            // So that no caller's sum overflows.
            size: (size as u64).min(u64::MAX - address),
            kind,
            is_global: symbol.is_global,
        })
    }
}
