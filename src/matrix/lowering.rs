//! Whether a chip has an instruction for what a snippet does. docs/lowering.md states the rule.

use super::Cell;
use crate::text::counted;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::sync::Arc;

/// How the toolchain turns a supported snippet into machine code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Lowering {
    /// The chip has an instruction for it.
    Native,
    /// The toolchain builds it from other instructions, or from a compare-and-swap loop.
    Emulated,
}

impl std::fmt::Display for Lowering {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(match self {
            Self::Native => "native",
            Self::Emulated => "emulated",
        })
    }
}

/// What came of asking for one snippet's lowering.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Lowered {
    /// The error says why it cannot be told.
    pub lowering: Result<Lowering, Arc<str>>,
    pub instructions: BTreeMap<Arc<str>, u32>,
}

impl Lowered {
    pub(crate) fn unknown(why: impl Into<Arc<str>>) -> Self {
        Self {
            lowering: Err(why.into()),
            instructions: BTreeMap::new(),
        }
    }

    pub(crate) fn record(self, cell: &mut Cell) {
        cell.lowering = self.lowering.as_ref().ok().copied();
        cell.lowering_unknown = self.lowering.err();
        cell.instructions = self.instructions;
    }
}

impl Cell {
    /// Whether it is known to be emulated.
    pub fn is_emulated(&self) -> bool {
        self.lowering == Some(Lowering::Emulated)
    }

    /// Its [`instructions`](Self::instructions) with their counts, the commonest first, as in
    /// `12 F2FP.F16.E4M3.UNPACK_B`.
    pub fn counted_instructions(&self) -> Vec<String> {
        let mut all = Vec::from_iter(&self.instructions);
        all.sort_by_key(|(_, count)| std::cmp::Reverse(**count));
        Vec::from_iter(all.iter().map(|(name, count)| format!("{count} {name}")))
    }

    /// Such as `2 machine instructions: 2 FFMA`. A long list is cut short.
    pub(crate) fn machine_code(&self) -> String {
        const SHOWN: usize = 4;
        let total = self.instructions.values().map(|&count| count as usize);
        let mut all = self.counted_instructions();
        if all.len() > SHOWN {
            all.splice(SHOWN - 1.., ["and others".into()]);
        }
        let total = counted(total.sum(), "machine instruction");
        format!("{total}: {}", all.join(", "))
    }

    /// Whether the lowering was asked for, whatever came of it.
    pub(crate) fn was_lowered(&self) -> bool {
        self.lowering.is_some() || self.lowering_unknown.is_some()
    }
}
