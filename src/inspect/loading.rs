//! Whether a device can load a whole file.

use super::Inspector;
use super::choice::Choice;
use super::image::ImageKind;
use super::kernel::KernelInfo;
use super::unit::Read;
use crate::target::Device;
use indexmap::IndexSet;
use serde::Serialize;
use std::collections::HashSet;

/// Whether a device can load a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Loads {
    /// Every unit has an image for it.
    Yes,
    /// Some units have none, and their kernels fail.
    Partly,
    /// No unit has one.
    No,
    /// It depends on something that neither the file nor the device's name says.
    Unknown,
}

/// What one device makes of a file.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Loading {
    /// The device's name.
    pub device: String,
    /// The verdict.
    pub loads: Loads,
    /// The targets of the images that it loads, each once.
    pub images: Vec<String>,
    /// How many units it needs.
    pub units: usize,
    /// How many of them it surely loads.
    pub loaded_units: usize,
    /// Why it does not load the others, or what that depends on.
    pub reasons: Vec<String>,
    /// What a yes rests on.
    pub notes: Vec<String>,
    /// The oldest CUDA release whose driver loads those images, such as `12.8`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub needs_cuda: Option<String>,
    /// The kernels that it loads, with their occupancy on this device.
    pub kernels: Vec<KernelInfo>,
    /// The kernels of the units that it surely does not load.
    pub failing: Vec<KernelInfo>,
}

impl Inspector {
    /// The verdict for the device that has this position in each unit's loads.
    pub(super) fn loading(&self, position: usize, device: &Device, units: &mut [Read]) -> Loading {
        let relinked = relinked(position, units);
        let is_own = |unit: &Read| !matches!(unit.loads[position].choice, Choice::Foreign);
        let has_own = units.iter().any(is_own);
        let (mut images, mut reasons, mut notes) =
            <(IndexSet<_>, IndexSet<_>, IndexSet<_>)>::default();
        let (mut kernels, mut failing, mut needs_cuda) = (Vec::new(), Vec::new(), None);
        let (mut loaded, mut refused, mut doubted) = (0, 0, 0);
        for (index, unit) in units.iter_mut().enumerate() {
            if has_own && !is_own(unit) {
                notes.insert("the units for other vendors' devices are left out".into());
                continue;
            }
            if unit.unit.spare && relinked.is_empty() {
                continue;
            }
            let load = &mut unit.loads[position];
            let mut refuse = |why: &[String]| {
                refused += 1;
                reasons.extend(why.iter().cloned());
                let asked = unit.names.iter().filter(|it| it.matches(&self.patterns));
                failing.extend(asked.cloned());
            };
            match &load.choice {
                _ if relinked.contains(&index) => {
                    notes.insert(
                        "the driver links the relocatable code again for this device".into(),
                    );
                    loaded += 1;
                }
                Choice::Image(chosen) => {
                    let image = &unit.unit.images[*chosen];
                    images.insert(image.target.clone());
                    notes.extend(unit.modes[position].take());
                    kernels.append(&mut load.kernels);
                    needs_cuda = needs_cuda.max(load.needs_cuda);
                    loaded += usize::from(!unit.unit.spare);
                    if let (ImageKind::Ptx, Some(version)) = (image.kind, &image.version) {
                        notes.insert(format!("the driver has to compile PTX {version}"));
                    }
                    if image.relocatable && !unit.unit.spare {
                        notes.insert(
                            "this holds once the relocatable code is linked for the device".into(),
                        );
                    }
                }
                Choice::No(why) => refuse(why),
                Choice::Foreign => refuse(&[format!(
                    "it has no code for the {} family",
                    device.chip().family
                )]),
                Choice::Unknown(why) => {
                    doubted += 1;
                    reasons.insert(why.clone());
                }
            }
        }
        // The driver could have linked these again, so they are part of why it cannot.
        for unit in units.iter().filter(|unit| unit.unit.spare && refused > 0) {
            if let Choice::No(why) = &unit.loads[position].choice {
                reasons.extend(why.iter().cloned());
            }
        }
        if !relinked.is_empty() && refused > 0 {
            notes.insert("the rest loads only if it calls nothing in the units that do not".into());
        }
        let loads = match (loaded, refused, doubted) {
            (0, 0, 0) => {
                reasons.insert("no GPU code was found in it".into());
                Loads::Unknown
            }
            (_, 0, 0) => Loads::Yes,
            (_, 0, _) => Loads::Unknown,
            (0, _, 0) => Loads::No,
            _ => Loads::Partly,
        };
        Loading {
            device: device.to_string(),
            loads,
            images: images.into_iter().collect(),
            units: loaded + refused + doubted,
            loaded_units: loaded,
            reasons: reasons.into_iter().collect(),
            notes: notes.into_iter().collect(),
            needs_cuda: (needs_cuda.filter(|_| loaded > 0))
                .map(|[major, minor]| format!("{major}.{minor}")),
            kernels,
            failing,
        }
    }
}

/// The linked units that have no image for a device, and that the driver can link again from their
/// parts. It leaves out a part that has no image, as tests/inspect/driver.rs shows.
fn relinked(position: usize, units: &[Read]) -> Vec<usize> {
    let parts = || units.iter().filter(|unit| unit.is_link_input);
    let loads = |unit: &Read| matches!(unit.loads[position].choice, Choice::Image(_));
    if !parts().any(loads) {
        return Vec::new();
    }
    let names: HashSet<&str> = parts()
        .flat_map(|part| &part.names)
        .map(KernelInfo::name)
        .collect();
    let is_relinked = |unit: &Read| {
        matches!(unit.loads[position].choice, Choice::No(_))
            && !unit.is_link_input
            && !unit.names.is_empty()
            && unit
                .names
                .iter()
                .all(|kernel| names.contains(kernel.name()))
    };
    (0..units.len())
        .filter(|&index| is_relinked(&units[index]))
        .collect()
}
