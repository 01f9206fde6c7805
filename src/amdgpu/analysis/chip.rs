//! What the analysis knows of the chip that the code is for.

use super::counters::Counter;
use crate::amdgpu::statement::is_listed;
use crate::target::{Config, Fact};
use std::collections::HashMap;
use std::sync::LazyLock;

static GROUPS: LazyLock<HashMap<String, String>> =
    LazyLock::new(|| toml::from_str(include_str!("chips.toml")).expect("chips.toml is valid"));

pub(crate) struct Chip {
    /// Its name, its generation, and the groups of chips.toml that hold either.
    names: Vec<String>,
    pub is_wave64: bool,
    /// Whether a memory access may be replayed after a page fault.
    pub may_replay: bool,
    /// Stores have a counter of their own, and flat accesses return in order.
    pub is_from_gfx10: bool,
    /// Each kind of access has a counter of its own, and loads write their registers in any order.
    pub is_from_gfx12: bool,
    limits: [Option<u8>; Counter::ALL.len()],
}

impl Chip {
    /// The error says that nothing is known of it.
    pub(crate) fn of(config: &Config) -> Result<Self, String> {
        let target = config.target();
        let mut names = vec![target.name.clone()];
        names.extend(target.generation.clone());
        let holds_it = |members: &str| names.iter().any(|name| is_listed(members, name));
        let groups = GROUPS.iter().filter(|(_, members)| holds_it(members));
        let groups = Vec::from_iter(groups.map(|(group, _)| group.clone()));
        names.extend(groups);
        let has = |group: &str| names.iter().any(|name| name == group);
        if !has("known") {
            let name = &target.name;
            return Err(format!("the waits and wait states of {name} are not known"));
        }
        let limit = |counter: Counter| {
            let fact = target.facts.get(counter.fact()).and_then(Fact::as_int);
            fact.and_then(|limit| u8::try_from(limit).ok())
        };
        let xnack = config.flag("xnack");
        Ok(Self {
            is_wave64: config.flag("wave") != Some("32"),
            may_replay: has("always_xnack") || xnack.is_some_and(|mode| mode != "off"),
            is_from_gfx10: !has("before_gfx10"),
            is_from_gfx12: has("gfx12"),
            limits: Counter::ALL.map(limit),
            names,
        })
    }

    /// Whether it is among some groups, generations and chips, with spaces between them.
    pub(crate) fn is(&self, list: &str) -> bool {
        self.names.iter().any(|name| is_listed(list, name))
    }

    /// The most that a counter holds, if the chip has it and its width is known.
    pub(super) fn limit(&self, counter: Counter) -> Option<u8> {
        self.limits[counter as usize]
    }
}

/// Whether a word of a rule's `on` names anything.
#[cfg(test)]
pub(super) fn is_group_or_generation(name: &str) -> bool {
    GROUPS.contains_key(name) || is_listed(&GROUPS["known"], name)
}
