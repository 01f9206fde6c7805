//! Loads a code object as a runtime would. It shares no code with the library's reader.

use crate::chip::Chip;
use crate::machine::region_address;
use object::elf::FileHeader64;
use object::read::elf::{ElfFile64, SectionHeader};
use object::{LittleEndian, Object, ObjectSegment, ObjectSymbol};
use serde_json::Value;
use std::collections::BTreeMap;

pub struct CodeObject {
    pub chip: Chip,
    /// The segments, each at its address. It is the first region of memory.
    pub image: Vec<u8>,
    /// The dynamic symbols, which are all that a loader sees.
    symbols: BTreeMap<String, u64>,
    metadata: Option<Value>,
}

impl CodeObject {
    pub fn load(chip: Chip, bytes: &[u8]) -> Self {
        let file = ElfFile64::<LittleEndian>::parse(bytes).unwrap();
        let mut image = Vec::new();
        for segment in file.segments() {
            let (start, data) = (segment.address() as usize, segment.data().unwrap());
            image.resize(image.len().max(start + segment.size() as usize), 0);
            image[start..][..data.len()].copy_from_slice(data);
        }
        let symbols = file.dynamic_symbols();
        let symbols = symbols.map(|symbol| (symbol.name().unwrap().into(), symbol.address()));
        let mut sections = file.elf_section_table().iter();
        let metadata = sections.find_map(|section| {
            let notes = section.notes(LittleEndian, bytes).unwrap()?;
            let is_metadata =
                |note: &object::read::elf::Note<FileHeader64<_>>| note.name() == b"AMDGPU";
            let note = notes.map(Result::unwrap).find(is_metadata)?;
            Some(rmp_serde::from_slice(note.desc()).unwrap())
        });
        Self {
            chip,
            image,
            symbols: symbols.collect(),
            metadata,
        }
    }

    pub fn address_of(&self, symbol: &str) -> u64 {
        region_address(0) + self.symbols[symbol]
    }

    /// A kernel's entry in the metadata.
    pub fn metadata(&self, kernel: &str) -> &Value {
        let metadata = self.metadata.as_ref().expect("there is no metadata");
        let mut kernels = metadata["amdhsa.kernels"].as_array().unwrap().iter();
        let found = kernels.find(|it| it[".name"] == kernel);
        found.unwrap_or_else(|| panic!("the metadata has no kernel {kernel}"))
    }

    pub fn descriptor(&self, kernel: &str) -> Descriptor {
        let symbol = self.metadata(kernel)[".symbol"].as_str().unwrap();
        let bytes = &self.image[self.symbols[symbol] as usize..][..64];
        let field = |byte: usize, low: usize, bits: usize| {
            let word = u32::from_le_bytes(bytes[byte..][..4].try_into().unwrap());
            (word as usize >> low) & ((1 << bits) - 1)
        };
        let to_entry = i64::from_le_bytes(bytes[16..24].try_into().unwrap());
        let (rsrc3, rsrc1, rsrc2, properties) = (44, 48, 52, 56);
        let is_set = |byte, bit| field(byte, bit, 1) == 1;

        assert_eq!(field(4, 0, 32), 0, "the harness has no scratch memory");
        assert_eq!(field(properties, 16, 7), 0, "the harness preloads nothing");
        assert_eq!(
            field(rsrc1, 12, 8),
            0xf0,
            "the emulator rounds to even, and keeps denormals"
        );
        assert_eq!(is_set(properties, 10), self.chip.wave == 32, "wave size");

        let total = (field(rsrc1, 0, 6) + 1) * self.chip.vgpr_granule();
        let (vgprs, agprs) = if self.chip.has_unified_registers() {
            let first_agpr = (field(rsrc3, 0, 6) + 1) * 4;
            (first_agpr, total - first_agpr)
        } else {
            (total, if self.chip.name == "gfx908" { total } else { 0 })
        };
        // Before the arguments come the private segment's buffer, the dispatch and the queue.
        let earlier = [4, 2, 2].into_iter().zip(0..);
        let earlier = earlier.map(|(sgprs, bit)| sgprs * field(properties, bit, 1));
        Descriptor {
            entry: self.address_of(symbol).wrapping_add_signed(to_entry),
            lds_bytes: field(0, 0, 32),
            argument_bytes: field(8, 0, 32),
            arguments_sgpr: is_set(properties, 3).then(|| earlier.sum()),
            user_sgprs: field(rsrc2, 1, 5),
            group_ids: [7, 8, 9].map(|bit| is_set(rsrc2, bit)),
            item_ids: field(rsrc2, 11, 2) + 1,
            vgprs,
            agprs,
        }
    }
}

/// What a kernel descriptor asks the hardware for.
pub struct Descriptor {
    pub entry: u64,
    pub lds_bytes: usize,
    pub argument_bytes: usize,
    /// The pair that holds the address of the arguments.
    pub arguments_sgpr: Option<usize>,
    pub user_sgprs: usize,
    /// Whether the work-group's x, y and z are enabled.
    pub group_ids: [bool; 3],
    /// How many of the work-item's x, y and z are.
    pub item_ids: usize,
    pub vgprs: usize,
    pub agprs: usize,
}
