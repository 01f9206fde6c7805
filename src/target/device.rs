//! GPUs as they name themselves.

use super::config::ID_AXES;
use super::spelling::{Reach, Sm};
use super::{Config, Family, Flags, Origin, Target, Targets};
use crate::error::{Error, Result};
use std::sync::Arc;

/// A GPU: a chip, with whatever its name says of `xnack` and `sramecc`.
///
/// ```
/// use asmcaps::{Flags, Targets};
///
/// let targets = Targets::builtin();
/// let built = targets.select("gfx9-4-generic gfx942:xnack+ 8.0 9.0a", &Flags::default())?;
/// let best = |device: &str| -> asmcaps::Result<_> {
///     Ok(targets.device(device)?.select(&built)?.map(|choice| choice.config.name()))
/// };
/// assert_eq!(best("gfx942:sramecc+:xnack-")?.unwrap(), "gfx9-4-generic");
/// assert_eq!(best("sm_89")?.unwrap(), "sm_80");
/// assert_eq!(best("b200")?, None);
/// # Ok::<(), asmcaps::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Device {
    pub(super) chip: Arc<Target>,
    /// For each of `ID_AXES`, whether it is on, if the name says.
    pub(super) features: Features,
    /// If its name is more likely a slip than a new chip, the complaint about it.
    pub(super) slip: Option<String>,
}

pub(super) type Features = [Option<bool>; ID_AXES.len()];

impl Device {
    pub(super) fn new(chip: Arc<Target>, features: Features) -> Self {
        Self {
            chip,
            features,
            slip: None,
        }
    }

    /// Its chip. An NVIDIA chip is the plain target: `sm_90` for an H100.
    pub fn chip(&self) -> &Target {
        &self.chip
    }
}

impl std::fmt::Display for Device {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(&target_id(&self.chip.name, self.features))
    }
}

/// Such as `gfx90a:sramecc+:xnack-`. `features` are in that order.
pub(crate) fn target_id(chip: &str, features: Features) -> String {
    feature_words(features).fold(chip.into(), |id, word| format!("{id}:{word}"))
}

/// Such as `xnack-`, in the order of a target id.
pub(super) fn feature_words(features: Features) -> impl Iterator<Item = String> {
    let stated = ID_AXES.into_iter().zip(features);
    stated.filter_map(|(axis, on)| Some(format!("{axis}{}", if on? { '+' } else { '-' })))
}

impl Targets {
    /// The one device that `name` stands for: `gfx942:sramecc+:xnack-`, `sm_89`, `8.9` or `h100`.
    pub fn device(&self, name: &str) -> Result<Device> {
        let mut devices = self.devices(name)?;
        if devices.len() > 1 {
            let names = Vec::from_iter(devices.iter().map(|device| device.chip.name.as_str()));
            return Err(Error::Invalid(format!(
                "`{name}` stands for {}, where one device is needed",
                crate::text::some_of(&names)
            )));
        }
        Ok(devices.remove(0))
    }

    /// The devices of a target list, in its order and without repeats. There is at least one.
    pub fn devices(&self, list: &str) -> Result<Vec<Device>> {
        let mut devices = Vec::new();
        for item in &self.items_of(list) {
            let (name, features) = split_id(item)?;
            for config in self.select(name, &Flags::default())? {
                let target = config.target();
                if target.is_generic() && config.origin == Origin::Named {
                    return Err(Error::Invalid(format!(
                        "{} is a generic target and no device; name a chip",
                        target.name
                    )));
                }
                if target.family != Family::Amdgpu && features != Features::default() {
                    return Err(Error::Invalid(format!(
                        "`{item}`: only an AMD device has xnack and sramecc"
                    )));
                }
                let plain = match target.family {
                    Family::Nvidia => target.name.trim_end_matches(['a', 'f']),
                    _ => &target.name,
                };
                let chip = self.by_name(plain).unwrap_or(Arc::new(target.clone()));
                let is_later = |other: &Target| {
                    other.family == chip.family
                        && !other.is_generic()
                        && other.sort_key() > chip.sort_key()
                };
                let is_slip = !chip.listed && self.iter().any(is_later);
                let device = Device {
                    slip: is_slip.then(|| self.unknown(&chip.name).to_string()),
                    ..Device::new(chip, features)
                };
                if !target.is_generic() && !devices.contains(&device) {
                    devices.push(device);
                }
            }
        }
        if devices.is_empty() {
            return Err(Error::Invalid(format!("`{list}` names no device")));
        }
        Ok(devices)
    }

    /// Every listed chip under its newest name, with no feature stated.
    pub(crate) fn listed_devices(&self) -> Vec<Device> {
        let is_renamed = |chip: &Target| {
            self.iter()
                .any(|other| other.formerly.as_ref() == Some(&chip.name))
        };
        let chips = self.listed.values().filter(|target| {
            let is_plain = Sm::of(target).is_none_or(|sm| sm.reach == Reach::Plain);
            is_plain && !target.is_generic() && !is_renamed(target)
        });
        let device = |chip: &Arc<Target>| Device::new(chip.clone(), Features::default());
        chips.map(device).collect()
    }

    /// What a binary says that it was built for: an AMD target id, `sm_90a` for a cubin, or
    /// `compute_90a` for PTX. The binary is right about its features, whatever the database has.
    pub fn built_for(&self, id: &str) -> Result<Config> {
        let id = id.to_lowercase();
        let (name, features) = split_id(&id)?;
        let plain = self.config(name)?;
        let mut target = plain.target().clone();
        let stated = ID_AXES.into_iter().zip(features);
        let stated = Vec::from_iter(stated.filter_map(|(axis, on)| Some((axis, on?))));
        for (axis, _) in &stated {
            let values = ["any", "on", "off"].map(String::from);
            target.axes.insert((*axis).into(), values.into());
        }
        let mut config = Config::new(Arc::new(target), Origin::Named);
        config.code = plain.code;
        stated.into_iter().try_fold(config, |config, (axis, on)| {
            config.with_flag(axis, if on { "on" } else { "off" })
        })
    }
}

/// The chip and the features of a target id. HSA puts a triple before it.
fn split_id(id: &str) -> Result<(&str, Features)> {
    let id = id.split_once("--").map_or(id, |(_triple, id)| id);
    let mut parts = id.split(':');
    let name = parts.next().unwrap_or_default();
    let mut features = Features::default();
    for part in parts {
        let (axis, on) = match part.strip_suffix('+') {
            Some(axis) => (Some(axis), true),
            None => (part.strip_suffix('-'), false),
        };
        let index = ID_AXES.iter().position(|known| Some(*known) == axis);
        if index.is_none_or(|index| features[index].replace(on).is_some()) {
            return Err(Error::Invalid(format!(
                "`{id}` is no device's name: after the chip come only sramecc and xnack, once each and with + or -"
            )));
        }
    }
    Ok((name, features))
}
