//! Reads one unit: every image, or only those that some devices load.

use super::Inspector;
use super::choice::{Choice, Offer};
use super::container::Packed;
use super::image::{Contents, Entry, Image, ImageKind};
use super::kernel::KernelInfo;
use crate::error::Result;
use crate::target::{Device, Family, Target};
use serde::Serialize;
use std::collections::BTreeMap;

/// The GPU code of one source file, or of several that were linked for the device. A device needs
/// an image from each unit.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Unit {
    /// The member of a static library that it is in.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub member: Option<String>,
    /// Its code for each target.
    pub images: Vec<Image>,
    /// Whether it is relocatable code that is already linked into another unit. NVIDIA's driver
    /// links such units again for a device that the other has no image for.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub spare: bool,
}

/// A unit, with what the verdicts on the whole file need to know of it.
pub(super) struct Read {
    pub unit: Unit,
    pub is_link_input: bool,
    pub is_stub: bool,
    /// The names of all its kernels, if devices were asked about.
    pub names: Vec<KernelInfo>,
    /// For each device.
    pub loads: Vec<Load>,
    /// For each device, the images that it may load, if that depends on its mode.
    pub modes: Vec<Option<String>>,
}

pub(super) struct Load {
    pub choice: Choice,
    /// Those of the chosen image that were asked for, with their occupancy on the device.
    pub kernels: Vec<KernelInfo>,
    pub needs_cuda: Option<[u32; 2]>,
}

impl Inspector {
    pub(super) fn read_unit(&self, packed: &Packed, mut entries: Vec<Entry>) -> Result<Read> {
        let targets = self.prober.target_database();
        let images = entries
            .iter()
            .map(|it| (&it.image, it.image.config(&targets)));
        let offer = Offer {
            images: images.collect(),
            targets: &targets,
        };
        let choices = Vec::from_iter(self.devices.iter().map(|device| offer.choice(device)));
        let modes = Vec::from_iter(self.devices.iter().map(|it| Some(offer.by_mode(it)?.1)));
        let configs = Vec::from_iter(offer.images.into_iter().map(|(_, config)| config));

        let mut wanted = Vec::from_iter(choices.iter().filter_map(|choice| match choice {
            Choice::Image(index) => Some(*index),
            _ => None,
        }));
        if self.devices.is_empty() {
            wanted.extend(0..entries.len());
        } else if wanted.is_empty() {
            // Any image can say which kernels would fail.
            wanted.extend((0..entries.len()).min_by_key(|&index| entries[index].image.kind));
        }
        wanted.sort_unstable();
        wanted.dedup();
        let mut read = BTreeMap::new();
        for index in wanted {
            let contents = entries[index].contents()?;
            entries[index].image.relocatable |= contents.is_unlinked;
            read.insert(index, contents);
        }

        let load = |(device, choice): (&Device, Choice)| match choice {
            Choice::Image(index) => {
                let (image, contents) = (&entries[index].image, &read[&index]);
                let obstacle = self.obstacle(packed, image, contents);
                let kernels = self.shown(image, contents, Some(device.chip()));
                Load {
                    kernels: kernels.filter(|_| obstacle.is_none()).unwrap_or_default(),
                    choice: obstacle.unwrap_or(choice),
                    needs_cuda: contents.needs_cuda,
                }
            }
            _ => Load {
                choice,
                kernels: Vec::new(),
                needs_cuda: None,
            },
        };
        let loads = self.devices.iter().zip(choices).map(load).collect();
        let mut names = Vec::new();
        let is_stub = read.values().all(|contents| contents.is_stub);
        if self.devices.is_empty() {
            for (index, contents) in read {
                let (image, config) = (&mut entries[index].image, configs[index].as_ref());
                image.kernels = self.shown(image, &contents, config.map(|it| it.target()));
            }
        } else if let Some(kernels) = read.values().find_map(|it| it.kernels.as_ref()) {
            names.extend(
                kernels
                    .iter()
                    .map(|kernel| KernelInfo::named(kernel.name())),
            );
        }
        Ok(Read {
            unit: Unit {
                member: packed.member.clone(),
                images: entries.into_iter().map(|entry| entry.image).collect(),
                spare: packed.is_spare,
            },
            is_link_input: packed.is_link_input,
            is_stub,
            names,
            loads,
            modes,
        })
    }

    /// The kernels that were asked for, with their occupancy on a chip.
    fn shown(
        &self,
        image: &Image,
        contents: &Contents,
        chip: Option<&Target>,
    ) -> Option<Vec<KernelInfo>> {
        let kernels = contents.kernels.as_ref()?.iter();
        let mut kernels = Vec::from_iter(kernels.filter(|it| it.matches(&self.patterns)).cloned());
        // nvlink has yet to add the registers and memory of the functions that a kernel calls.
        if let Some(chip) = chip.filter(|it| !(image.relocatable && it.family == Family::Nvidia)) {
            for kernel in kernels.iter_mut().filter_map(KernelInfo::resources_mut) {
                kernel.occupancy =
                    kernel.occupancy_on(chip, self.threads, self.dynamic_shared_bytes);
            }
        }
        Some(kernels)
    }

    /// What keeps an image from loading though its target fits.
    fn obstacle(&self, packed: &Packed, image: &Image, contents: &Contents) -> Option<Choice> {
        let what = format!("the {} for {}", image.kind, image.target);
        if image.relocatable && !packed.is_embedded {
            return Some(match image.family() {
                Some(Family::Amdgpu) => Choice::No(vec![format!("{what} fits, but is not linked")]),
                _ => Choice::Unknown(format!("{what} fits, but is not linked; nvlink does that")),
            });
        }
        if image.kind == ImageKind::CodeObject && image.version.is_none() {
            return Some(Choice::Unknown(format!(
                "{what} fits, but is not for the HSA runtime that HIP uses"
            )));
        }
        let (needed @ [major, minor], driver) = contents.needs_cuda.zip(self.driver)?;
        (needed > driver).then(|| {
            Choice::No(vec![format!(
                "{what} needs a driver for CUDA {major}.{minor} or later, and this one is for {}.{}",
                driver[0], driver[1]
            )])
        })
    }
}
