//! Notes on which devices will load a build, where that is not what its list suggests.

use super::Standing;
use crate::expr::Resolved;
use crate::query::Oracle;
use crate::target::{Config, Device, Fit, Targets};
use crate::text::some_of;
use indexmap::IndexMap;

fn runs(device: &Device, config: &Config) -> bool {
    matches!(device.fit(config), Fit::Runs(_))
}

/// Says that a target was raised, and which devices are left without the code by that.
pub(super) fn raised(targets: &Targets, from: &Config, to: &Config, kept: &[Config]) -> String {
    let mut lost = targets.listed_devices();
    lost.retain(|device| runs(device, from) && !kept.iter().any(|config| runs(device, config)));
    let lost = Vec::from_iter(lost.iter().map(|device| device.chip().name.as_str()));
    let mut note = format!("raised {from} to {to}");
    if from.has_ptx() {
        note += ", whose PTX does not run on later generations";
    }
    if !lost.is_empty() {
        note += &format!("; that leaves nothing for {}", some_of(&lost));
    }
    note
}

impl Oracle {
    /// For each config, the other chips that will load its build though the expression does not hold
    /// on them. A chip that cannot be asked about is passed over.
    pub(super) fn overreach(&self, resolved: &Resolved, kept: &[Config]) -> Vec<String> {
        let targets = self.prober.target_database();
        let loaders = self.prober.pool().map(&targets.listed_devices(), |device| {
            let choice = device.select(kept).ok()??;
            let own = choice.config.moved_to(&targets, &device.chip().name)?;
            let forms = [vec![own.clone()], own.siblings(&targets)].concat();
            let fails = |form| matches!(self.standing(resolved, form), Ok(Standing::Fails));
            let is_kept = |form: &Config| form.target().name == choice.config.target().name;
            (!forms.iter().any(is_kept) && forms.iter().all(fails))
                .then(|| (choice.index, device.chip().name.clone()))
        });
        let mut chips = IndexMap::<usize, Vec<String>>::new();
        for (index, chip) in loaders.into_iter().flatten() {
            chips.entry(index).or_default().push(chip);
        }
        let note = |(index, chips): (usize, Vec<String>)| {
            format!(
                "the build for {} also loads on {}, where this does not hold",
                kept[index],
                chips.join(", ")
            )
        };
        chips.into_iter().map(note).collect()
    }
}
