//! Whether machine code runs rightly: its waits, its wait states and its descriptors.
//!
//! | Stage | Does | With the data in |
//! |---|---|---|
//! | [`chip`] | Says which rules hold | chips.toml |
//! | [`op`] | Reads what an instruction touches, and its [`classes`] | instructions.toml |
//! | [`program`] | Finds the [`flow`] of blocks that each entry reaches | |
//! | [`waits`] | Follows the counters | |
//! | [`hazards`] | Follows wait states, with those waits in place | hazards.toml, matrix.toml |

mod addresses;
pub(crate) mod chip;
pub(crate) mod classes;
mod code;
mod counters;
pub(crate) mod flow;
mod hazards;
pub(crate) mod op;
pub(crate) mod program;
pub(crate) mod registers;
mod search;
mod waits;

pub(crate) use code::{Analysis, Code, Entry, EntryKind, Fault, Line, Rule};
pub(crate) use waits::{INDEXED, UNFINISHED};

use indexmap::IndexMap;
use program::Program;

/// The rules of waits and wait states.
pub(crate) fn rules() -> Vec<Rule> {
    waits::RULES.into_iter().chain(hazards::rules()).collect()
}

/// The rules in `allowed` are set aside: they give no faults, and their remedies are not counted on.
pub(crate) fn analyse(code: &Code, allowed: &[&str]) -> Analysis {
    Program::new(code).map_or_else(Analysis::from, |program| program.analyse(allowed))
}

impl Program<'_> {
    /// As [`analyse`].
    pub(crate) fn analyse(&self, allowed: &[&str]) -> Analysis {
        // Entries that share code would each find its faults.
        let mut faults = IndexMap::new();
        for flow in &self.flows {
            let waits = waits::faults(self, flow, allowed);
            let hazards = hazards::faults(self, flow, &waits, allowed);
            for fault in waits.into_iter().chain(hazards) {
                faults
                    .entry((fault.effect, fault.rule, fault.remedy.clone()))
                    .or_insert(fault);
            }
        }
        let mut faults = Vec::from_iter(faults.into_values());
        faults.sort_by_key(|fault| fault.effect);
        Analysis {
            faults,
            lost: self.lost.clone(),
        }
    }
}
