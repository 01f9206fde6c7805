//! What code objects mean on each chip, from `chips.toml`.

use serde::Deserialize;
use std::collections::BTreeMap;
use std::sync::LazyLock;
use wildmatch::WildMatch;

/// A way in which chips differ. `chips.toml` explains each.
#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Eq, PartialOrd, Ord)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Trait {
    CountedSgprs,
    MirroredAgprs,
    UnifiedAgprs,
    WideRegisters,
    PackedIds,
    ArchitectedScratch,
    ArchitectedIds,
    LastVgprShift,
    AlignedTuples,
    Clusters,
}

#[derive(Deserialize)]
struct Chips {
    traits: BTreeMap<Trait, Vec<String>>,
    wave_scratch_bytes: BTreeMap<String, u32>,
    machines: BTreeMap<String, usize>,
}

static CHIPS: LazyLock<Chips> =
    LazyLock::new(|| toml::from_str(include_str!("chips.toml")).expect("chips.toml is valid"));

/// The traits of one chip.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Traits {
    bits: u32,
    /// The most scratch that a wave may have.
    pub wave_scratch_bytes: Option<u32>,
}

impl Traits {
    pub(crate) fn of(chip: &str) -> Self {
        let matches = |pattern: &String| WildMatch::new(pattern).matches(chip);
        let own = (CHIPS.traits.iter()).filter(|(_, chips)| chips.iter().any(matches));
        let scratch = CHIPS.wave_scratch_bytes.iter().find(|it| matches(it.0));
        Self {
            bits: own.map(|(&it, _)| 1 << it as u32).sum(),
            wave_scratch_bytes: scratch.map(|it| *it.1),
        }
    }

    pub(crate) fn has(self, it: Trait) -> bool {
        self.bits >> it as u32 & 1 != 0
    }
}

/// The name of the chip with a machine number.
pub(super) fn name(machine: usize) -> Option<&'static str> {
    let mut machines = CHIPS.machines.iter();
    machines.find_map(|(name, &own)| (own == machine).then_some(name.as_str()))
}
