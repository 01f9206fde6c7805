//! Which image of one unit a device loads, or why it loads none.

use super::image::{Image, ImageKind};
use crate::target::{Config, Device, Family, Fit, Targets};

pub(super) enum Choice {
    Image(usize),
    No(Vec<String>),
    Unknown(String),
    /// The unit has code for another vendor alone.
    Foreign,
}

/// The images of a unit, each with its config if it has one.
pub(super) struct Offer<'a> {
    pub images: Vec<(&'a Image, Option<Config>)>,
    pub targets: &'a Targets,
}

impl Offer<'_> {
    pub(super) fn choice(&self, device: &Device) -> Choice {
        let family = device.chip().family;
        let is_foreign = |image: &Image| image.family().is_some_and(|own| own != family);
        if self.images.iter().all(|(image, _)| is_foreign(image)) {
            return Choice::Foreign;
        }
        match self.best(device) {
            Ok(Some(index)) => return Choice::Image(index),
            Ok(None) => {}
            Err(doubt) => {
                let usual = self.by_mode(device).map(|(index, _)| index);
                return usual.map_or(Choice::Unknown(doubt), Choice::Image);
            }
        }
        let mut unjudged =
            (self.images.iter()).filter(|(image, config)| config.is_none() && !is_foreign(image));
        match unjudged.next() {
            Some((Image { kind, target, .. }, _)) => Choice::Unknown(match kind {
                ImageKind::Spirv => format!(
                    "only the SPIR-V for {target} is left, and that depends on the runtime's compiler"
                ),
                ImageKind::LtoIr => format!(
                    "only the LTO IR for {target} is left, and that depends on the target of the link"
                ),
                _ => format!("it is not known which devices run the {kind} for {target}"),
            }),
            None => Choice::No(self.reasons(device)),
        }
    }

    fn configs(&self) -> impl Iterator<Item = (usize, &Config)> {
        let numbered = self.images.iter().enumerate();
        numbered.filter_map(|(index, (_, config))| Some((index, config.as_ref()?)))
    }

    fn best(&self, device: &Device) -> Result<Option<usize>, String> {
        let choice = device.select(self.configs().map(|(_, config)| config));
        let choice = choice.map_err(|doubt| doubt.to_string())?;
        Ok(choice.and_then(|choice| Some(self.configs().nth(choice.index)?.0)))
    }

    /// A unit with both `xnack+` and `xnack-` loads whichever mode the device is in. This is the
    /// image for the usual mode, and the note that names them all.
    pub(super) fn by_mode(&self, device: &Device) -> Option<(usize, String)> {
        let (indices, configs): (Vec<_>, Vec<_>) = self.configs().unzip();
        let by_mode = device.by_mode(&configs)?;
        Some((indices[by_mode.usual], by_mode.doubt))
    }

    /// What it has, and what is wrong with the images that come nearest.
    fn reasons(&self, device: &Device) -> Vec<String> {
        let chip = device.chip();
        let own = || {
            self.configs()
                .map(|(_, config)| config)
                .filter(|it| it.target().family == chip.family)
        };
        let distance = |config: &&Config| {
            let (built, own) = (config.target().sort_key().2, chip.sort_key().2);
            (built / 10 != own / 10, built > own, built.abs_diff(own))
        };
        let nearest: Vec<&Config> = match chip.family {
            Family::Nvidia => [false, true]
                .into_iter()
                .filter_map(|is_ptx| {
                    own()
                        .filter(|it| it.has_ptx() == is_ptx)
                        .min_by_key(distance)
                })
                .collect(),
            _ => own()
                .filter(|it| it.target().name == chip.name || !it.target().covers.is_empty())
                .collect(),
        };
        let names =
            super::image::targets_of(self.images.iter().map(|(image, _)| *image), self.targets);
        let lacks_ptx = chip.family == Family::Nvidia && !own().any(Config::has_ptx);
        let ending = if lacks_ptx { ", with no PTX" } else { "" };
        let mut reasons = vec![format!(
            "a unit is built only for {}{ending}",
            names.join(", ")
        )];
        reasons.extend(
            nearest
                .into_iter()
                .filter_map(|config| match device.fit(config) {
                    Fit::No(why) => Some(why),
                    _ => None,
                }),
        );
        reasons
    }
}
