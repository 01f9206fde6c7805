//! For a search that needs only a witness for each probe: which configs to ask first.

use super::{Prober, plan};
use crate::error::Result;
use crate::matrix::{Matrix, Row};
use crate::probe::{Catalogue, Probe, Unasked};
use crate::target::{Config, Origin};
use std::collections::BTreeMap;
use std::sync::Arc;

/// Whether the rows so far tell all that is wanted of a probe.
pub(super) type IsSettled = dyn Fn(&Probe, &[&Row]) -> bool;

impl Prober {
    /// Like [`Prober::probe`], but stops asking a probe once it is settled. Every config that was
    /// named is asked them all.
    pub(crate) fn probe_until(
        &self,
        catalogue: &Catalogue,
        configs: &[Config],
        is_settled: &IsSettled,
    ) -> Result<Matrix> {
        plan::surveyed(self, &catalogue.probes(), configs, None, Some(is_settled))
    }
}

/// The indices of configs, in the order in which to ask them. Neighbours mostly answer alike, so
/// each family starts with its last, and each stage halves the gaps that are left.
pub(super) fn stages<'a>(configs: impl Iterator<Item = &'a Config>) -> Vec<Vec<usize>> {
    let (mut stages, mut counts) = (BTreeMap::<_, Vec<_>>::new(), BTreeMap::new());
    for (index, config) in Vec::from_iter(configs).into_iter().enumerate().rev() {
        let later = counts.entry(config.target().family).or_insert(0_usize);
        let urgency = match config.origin {
            Origin::Named => usize::BITS,
            _ => later.trailing_zeros(),
        };
        stages.entry(urgency).or_default().push(index);
        *later += 1;
    }
    stages.into_values().rev().collect()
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
