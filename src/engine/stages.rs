//! For a search that needs only a witness for each probe: which configs to ask first.

use super::{Prober, plan};
use crate::error::Result;
use crate::matrix::{Matrix, Row};
use crate::probe::{Catalogue, Probe, Unasked};
use crate::target::{Config, Origin};
use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;

pub(super) struct Stages<'a> {
    /// Whether the rows so far tell all that is wanted of a probe.
    pub is_settled: fn(&Probe, &[&Row]) -> bool,
    /// The configs that were added for their flags.
    switched: &'a [Config],
}

/// The groups of configs, from the likeliest to hold a witness.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Tier {
    Named,
    Current,
    Switched,
    Other,
}

impl Prober {
    /// Like [`Prober::probe`], but stops asking a probe once it is settled. Every config that was
    /// named is asked them all. The matrix starts with the [`switched`] configs.
    pub(crate) fn probe_until(
        &self,
        catalogue: &Catalogue,
        configs: &[Config],
        is_settled: fn(&Probe, &[&Row]) -> bool,
    ) -> Result<Matrix> {
        let switched = &switched(configs);
        let stages = Stages {
            is_settled,
            switched,
        };
        let configs = [switched, configs].concat();
        plan::surveyed(self, &catalogue.probes(), &configs, None, Some(&stages))
    }
}

/// Each family's last current config, with each of its two-way flags turned over. A probe that
/// needs fast math, say, would otherwise fail on every target first.
fn switched(configs: &[Config]) -> Vec<Config> {
    let current = configs
        .iter()
        .filter(|config| tier(config) == Tier::Current);
    let last = BTreeMap::from_iter(current.map(|config| (config.target().family, config)));
    let mut switched = Vec::new();
    for config in last.into_values() {
        let axes = &config.target().axes;
        let is_switched = |other: &Config| {
            (axes.iter()).any(|(axis, all)| all.len() == 2 && other.flag(axis) != config.flag(axis))
        };
        switched.extend(config.neighbours().filter(is_switched));
    }
    switched.retain(|config| !configs.contains(config));
    switched
}

fn tier(config: &Config) -> Tier {
    match config.origin {
        Origin::Named => Tier::Named,
        _ if config.target().current => Tier::Current,
        _ => Tier::Other,
    }
}

impl Stages<'_> {
    /// The indices of the configs in each stage. Neighbours mostly answer alike, so a family's share
    /// of a tier starts with its last config, and each stage halves the gaps that are left.
    pub(super) fn of(&self, configs: &[&Config]) -> Vec<Vec<usize>> {
        let (mut stages, mut counts) = (BTreeMap::<_, Vec<_>>::new(), BTreeMap::new());
        for (index, config) in configs.iter().enumerate().rev() {
            let tier = match self.switched.contains(config) {
                true => Tier::Switched,
                false => tier(config),
            };
            let later: &mut usize = counts.entry((tier, config.target().family)).or_default();
            let gap = match tier {
                Tier::Named | Tier::Switched => 0,
                Tier::Current | Tier::Other => later.trailing_zeros(),
            };
            stages.entry((tier, Reverse(gap))).or_default().push(index);
            *later += 1;
        }
        stages.into_values().collect()
    }
}

/// A template can be at fault on a config for which no tool is asked.
pub(super) fn ensure_askable(
    prober: &Prober,
    config: &Config,
    probes: &[Arc<Probe>],
) -> Result<()> {
    let targets = prober.target_database();
    for probe in probes {
        probe.check_literals(config, &targets)?;
        let least = probe.definition.limit.map(|limit| limit.min);
        for variant in 0..probe.variants().len() {
            if let Err(Unasked::Faulty(error)) = probe.snippet(variant, config, least) {
                return Err(error);
            }
        }
    }
    Ok(())
}
