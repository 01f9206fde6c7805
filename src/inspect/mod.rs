//! The targets and kernels in a binary, and whether a device can load it.
//!
//! A file has [`container`]s, each for one [`unit`]. A unit has an [`image`] for each of its
//! targets, and an image has [`kernel`]s. A device makes a [`choice`] in each unit, and those add up
//! to its [`loading`] of the file.

mod choice;
mod code_objects;
mod container;
mod image;
mod kernel;
mod loading;
mod offload;
mod span;
mod unit;

pub(crate) use code_objects::{AmdImage, amd_images};
pub use image::{Image, ImageKind};
pub use kernel::KernelInfo;
pub(crate) use kernel::demangled;
pub use loading::{Loading, Loads};
pub use unit::Unit;

use crate::engine::Prober;
use crate::error::{Error, Result};
use crate::target::Device;
use crate::toolchain::nvidia::cuobjdump::Cuobjdump;
use container::Packed;
use serde::Serialize;
use std::path::Path;
use wildmatch::WildMatch;

/// Each unit that is being read holds an image in memory, however many processors there are.
const UNITS_AT_ONCE: usize = 8;

/// Reads binaries: AMD code objects, cubins, PTX, and whatever holds them.
///
/// ```
/// use asmcaps::query::{Inspector, Loads};
///
/// # let folder = tempfile::tempdir().unwrap();
/// # let file = folder.path().join("k.ptx");
/// std::fs::write(&file, ".version 8.7\n.target sm_80\n.entry scale() { ret; }").unwrap();
/// let inspector = Inspector::new(asmcaps::Prober::new());
/// assert_eq!(inspector.inspect(&file)?.targets, ["compute_80"]);
///
/// let found = inspector.devices("t4,h100")?.inspect(&file)?;
/// assert_eq!(found.devices[0].loads, Loads::No);
/// assert_eq!(found.devices[0].failing[0].name(), "scale");
/// assert_eq!(found.devices[1].needs_cuda.as_deref(), Some("12.8"));
/// # Ok::<(), asmcaps::Error>(())
/// ```
#[derive(Clone, Default)]
pub struct Inspector {
    prober: Prober,
    devices: Vec<Device>,
    patterns: Vec<WildMatch>,
    threads: Option<u32>,
    dynamic_shared_bytes: u32,
    driver: Option<[u32; 2]>,
}

/// What is in one file.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Inspection {
    /// The file, as it was named.
    pub file: String,
    /// Every target that some unit has an image for, oldest first.
    pub targets: Vec<String>,
    /// Its units, in the order of the file. The empty one that nvcc links in is left out.
    pub units: Vec<Unit>,
    /// For each device that was asked about, whether it can load the file.
    pub devices: Vec<Loading>,
}

impl Inspector {
    /// The prober has the target database, and finds cuobjdump for CUDA's fat binaries.
    pub fn new(prober: Prober) -> Self {
        Self {
            prober,
            ..Self::default()
        }
    }

    /// Asks whether each device of a target list can load the file. Only the images that they load
    /// are then read.
    pub fn devices(self, list: &str) -> Result<Self> {
        let devices = self.prober.target_database().devices(list)?;
        Ok(Self { devices, ..self })
    }

    /// Lists only the kernels whose symbol or C++ name holds this text, or that of another call.
    /// `*` stands for any text, and `?` for a character. Verdicts are still on the whole file.
    pub fn kernel(mut self, pattern: &str) -> Self {
        self.patterns.push(WildMatch::new(&format!("*{pattern}*")));
        self
    }

    /// Works out occupancy for blocks of this size, if one is given, with this much more shared memory.
    pub fn launch(self, threads: Option<u32>, dynamic_shared_bytes: u32) -> Self {
        Self {
            threads,
            dynamic_shared_bytes,
            ..self
        }
    }

    /// Takes NVIDIA's driver to be for this CUDA release, such as `12.8`, and not for the newest.
    pub fn driver(self, cuda: &str) -> Result<Self> {
        let numbers = crate::text::version_numbers(cuda);
        let driver = match numbers[..] {
            [major @ 1..100, minor, ..] => Some([major, minor]),
            _ => {
                return Err(Error::Invalid(format!(
                    "`{cuda}` is no CUDA release; give what nvidia-smi shows as the CUDA version, such as 12.8"
                )));
            }
        };
        Ok(Self { driver, ..self })
    }

    /// Reads a file. It is an error if any part that the answer needs is damaged.
    pub fn inspect(&self, path: impl AsRef<Path>) -> Result<Inspection> {
        let file = path.as_ref().display().to_string();
        let packed = container::units(path.as_ref()).map_err(|why| placed(&file, why))?;
        let cuobjdump = || Cuobjdump::find(self.prober.toolchains(), self.prober.options.timeout);
        let read = |&(index, unit): &(usize, &Packed)| {
            let entries = image::entries(unit, cuobjdump, self.devices.is_empty());
            let read = entries.and_then(|entries| self.read_unit(unit, entries));
            read.map_err(|why| placed(&place(&file, unit, index, packed.len()), why))
        };
        let mut units = Vec::new();
        for some in Vec::from_iter(packed.iter().enumerate()).chunks(UNITS_AT_ONCE) {
            for unit in self.prober.pool().map(some, read) {
                units.push(unit?);
            }
        }
        let has_contents = units.iter().any(|unit| !unit.is_stub);
        units.retain(|read| !(read.unit.images.is_empty() || read.is_stub && has_contents));

        let devices = self.devices.iter().enumerate();
        let devices = devices.map(|(position, device)| self.loading(position, device, &mut units));
        let devices = devices.collect();
        let units = Vec::from_iter(units.into_iter().map(|read| read.unit));
        let images = units.iter().flat_map(|unit| &unit.images);
        Ok(Inspection {
            file,
            targets: image::targets_of(images, &self.prober.target_database()),
            units,
            devices,
        })
    }
}

/// How a unit is named in messages.
fn place(file: &str, unit: &Packed, index: usize, count: usize) -> String {
    match &unit.member {
        Some(member) => format!("{file}({member})"),
        None if count > 1 => format!("{file}, unit {}", index + 1),
        None => file.into(),
    }
}

/// The error, with where it arose before it.
fn placed(place: &str, error: Error) -> Error {
    match error {
        Error::Invalid(why) => Error::Invalid(format!("{place}: {why}")),
        Error::NoVerdict(why) => Error::NoVerdict(format!("{place}: {why}")),
        Error::MissingTool(why) => Error::MissingTool(format!("{place}: {why}")),
        other => other,
    }
}
