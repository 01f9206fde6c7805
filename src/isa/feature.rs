//! Plain names for what a chip can do.

use crate::target::Family;
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use std::sync::LazyLock;

/// A plain name, such as `wgmma`, that holds where any one of some built-in probes is supported.
///
/// ```
/// use asmcaps::query::Feature;
/// use asmcaps::{Catalogue, Oracle, Prober};
///
/// assert!(Feature::all().iter().any(|feature| feature.name == "mfma"));
/// let oracle = Oracle::live(Prober::new().toolchain("rustc"), Catalogue::builtin());
/// assert_eq!(oracle.qualifying("mfma", "gfx942,gfx1100")?, ["gfx942"]);
/// # Ok::<(), asmcaps::Error>(())
/// ```
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Feature {
    /// Its name in an expression.
    #[serde(default)]
    pub name: String,
    /// What it means.
    pub doc: String,
    /// The ids of its probes, for each family that it applies to.
    #[serde(flatten)]
    pub probes: IndexMap<Family, Vec<String>>,
}

impl Feature {
    /// Every feature.
    pub fn all() -> &'static [Self] {
        static ALL: LazyLock<Vec<Feature>> = LazyLock::new(|| {
            let all: IndexMap<String, Feature> =
                toml::from_str(include_str!("features.toml")).expect("the features are valid");
            Vec::from_iter((all.into_iter()).map(|(name, feature)| Feature { name, ..feature }))
        });
        &ALL
    }
}

#[test]
fn every_probe_of_a_feature_is_in_its_familys_assembly_and_no_name_is_taken() {
    let catalogue = crate::probe::Catalogue::builtin();
    let targets = crate::target::Targets::builtin();
    for Feature { name, probes, .. } in Feature::all() {
        assert!(catalogue.find(name).is_none(), "{name}");
        let has_it = |it: &crate::target::Target| {
            it.facts.contains_key(name) || it.axes.contains_key(name.as_str())
        };
        assert!(!targets.iter().any(has_it), "{name}");
        for (family, ids) in probes {
            for id in ids {
                assert_eq!(catalogue.get(id).unwrap().lang, family.main_lang());
            }
        }
    }
}
