//! What a code object is for.

use super::{chip, metadata};
use crate::amdgpu::elf::{self, Elf, damaged, field};
use crate::target::{Targets, target_id};
use crate::text::binary::Binary;

const ELFOSABI_AMDGPU_HSA: u8 = 64;
const ET_REL: usize = 1;
const NEWEST_VERSION: usize = 6;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Header {
    /// Such as `gfx942` or `gfx11-generic`.
    pub chip: String,
    /// The mode that the code needs. `None` if either will do, or the chip has no such mode.
    pub xnack: Option<bool>,
    pub sramecc: Option<bool>,
    /// The version of a generic target, and 0 for a chip.
    pub generic_version: u8,
    /// The code object version. An object that is not for the HSA runtime has none.
    pub version: Option<usize>,
    pub is_linked: bool,
}

/// Whether a file starts as an AMD code object does.
pub(crate) fn is_code_object(bytes: &[u8]) -> bool {
    Binary::of(bytes) == Some(Binary::CodeObject)
}

impl Header {
    /// It looks past the first 64 bytes only for a chip whose number is not known.
    pub(crate) fn read(object: &[u8]) -> Result<Self, String> {
        let header =
            (object.get(..elf::HEADER_BYTES)).ok_or_else(|| damaged("its header is cut"))?;
        if !is_code_object(header) {
            return Err("it is not an AMD code object".into());
        }
        if header[4..6] != [2, 1] {
            return Err("the code object is not 64-bit and little-endian, as amdgcn's are".into());
        }
        let version = elf::version(header).filter(|_| header[7] == ELFOSABI_AMDGPU_HSA);
        if let Some(version) = version.filter(|&version| version > NEWEST_VERSION) {
            return Err(format!(
                "the code object has version {version}, and only 2 to {NEWEST_VERSION} are known"
            ));
        }
        let flags = field(header, 0x30, 4);
        let chip = chip_of(object, flags & 0xff)?;
        let has_axis = |axis| {
            let config = Targets::builtin().config(&chip);
            config.is_ok_and(|config| config.flag(axis).is_some())
        };
        // Before version 4 a mode has one bit. Outside HSA, that is also set for "any".
        let old_mode = |axis, is_set: bool| {
            (has_axis(axis) && (version.is_some() || !is_set)).then_some(is_set)
        };
        let mode = |shift: usize| (flags >> shift & 2 != 0).then_some(flags >> shift & 1 != 0);
        let (xnack, sramecc) = match version {
            Some(4..) => (mode(8), mode(10)),
            _ => (
                old_mode("xnack", flags & 0x100 != 0),
                old_mode("sramecc", flags & 0x200 != 0),
            ),
        };
        Ok(Self {
            xnack,
            sramecc,
            generic_version: (flags >> 24) as u8,
            version,
            is_linked: field(header, 0x10, 2) != ET_REL,
            chip,
        })
    }

    /// The target as compilers and [`Targets::config`] spell it: `gfx90a:sramecc+:xnack-`.
    pub(crate) fn target_id(&self) -> String {
        target_id(&self.chip, [self.sramecc, self.xnack])
    }
}

fn chip_of(object: &[u8], machine: usize) -> Result<String, String> {
    let stated = || {
        let notes = metadata::read(&Elf::read(object).ok()?).ok()?;
        let id = notes.iter().find_map(|note| note.target)?;
        let chip = id[id.find("-gfx")? + 1..].split(':').next()?;
        let is_plain = chip.bytes().all(|c| c.is_ascii_alphanumeric() || c == b'-');
        is_plain.then_some(chip)
    };
    match chip::name(machine).or_else(stated) {
        Some(chip) => Ok(chip.into()),
        None if machine == 0 => Err("the code object names no chip".into()),
        None => Err(format!(
            "the code object is for a chip that is not known, with the number {machine:#x}"
        )),
    }
}
