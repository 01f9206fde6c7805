//! The AMD code in any file, a unit at a time.

use super::container::{self, Packed, Unpacked};
use super::image::{Entry, ImageKind};
use super::placed;
use crate::error::Result;
use crate::target::Family;
use std::path::Path;

/// An AMD image in a file. Its bytes are read only when asked for.
pub(crate) struct AmdImage {
    /// The file, with the member of a static library, and the unit's number if there are several:
    /// `libk.a(gemm.o)`, `libk.so, unit 3`.
    pub place: String,
    entry: Entry,
}

impl AmdImage {
    /// Such as `gfx90a:xnack+`.
    pub(crate) fn target(&self) -> &str {
        &self.entry.image.target
    }

    /// Only a [`ImageKind::CodeObject`] has machine code.
    pub(crate) fn kind(&self) -> ImageKind {
        self.entry.image.kind
    }

    pub(crate) fn bytes(&self) -> Result<Vec<u8>> {
        self.entry.bytes().map_err(|why| placed(&self.place, why))
    }
}

/// The AMD images in a code object or in any container. It passes over NVIDIA's, and runs no tool.
pub(crate) fn amd_images(path: &Path) -> Result<impl Iterator<Item = Result<AmdImage>> + use<>> {
    let file = path.display().to_string();
    let units = container::units(path).map_err(|why| placed(&file, why))?;
    let count = units.len();
    Ok(units
        .into_iter()
        .enumerate()
        .flat_map(move |(index, unit)| {
            let place = super::place(&file, &unit, index, count);
            match entries(&unit) {
                Ok(entries) => Vec::from_iter(entries.into_iter().map(|entry| {
                    let place = place.clone();
                    Ok(AmdImage { place, entry })
                })),
                Err(why) => vec![Err(placed(&place, why))],
            }
        }))
}

fn entries(unit: &Packed) -> Result<Vec<Entry>> {
    let mut entries = Vec::new();
    for unpacked in unit.unpack()? {
        if let Unpacked::Image(image) = unpacked {
            entries.push(Entry::of(image)?);
        }
    }
    entries.retain(|entry| entry.image.family() == Some(Family::Amdgpu));
    Ok(entries)
}
