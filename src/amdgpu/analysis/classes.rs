//! The classes that an instruction is in, as instructions.toml gives them.

use super::chip::Chip;
use indexmap::IndexMap;
use serde::Deserialize;
use std::collections::HashMap;
use std::ops::{BitOr, BitOrAssign};
use std::sync::{LazyLock, RwLock};
use wildmatch::WildMatch;

/// A set of classes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Class(u128);

/// Gives a constant to each class that code names. Data may name more.
macro_rules! classes {
    ($($(#[$doc:meta])* $name:ident)*) => {
        #[allow(non_camel_case_types, clippy::upper_case_acronyms)]
        enum Bit { $($name),* }
        impl Class { $($(#[$doc])* pub(crate) const $name: Self = Self(1 << Bit::$name as u32);)* }
        const NAMED: &[&str] = &[$(stringify!($name)),*];
    };
}

classes! {
    VALU SMEM DS VMEM TENSOR UNFOLLOWED
    BRANCH CONDITIONAL JUMP CALL END TRAP CODE_END SETS_SKIP
    NO_RESULT CMPX CARRY_OUT MASK_IN SWAPS ACCUMULATES KEEPS INDEXED SETS_INDEXING
    IGNORES_EXEC READS_EXEC WRITES_EXEC READS_VCC READS_SCC WRITES_SCC READS_M0 WRITES_M0
    DATA_FIRST BUFFER FLAT GENERIC_ADDRESS STORE ATOMIC SAMPLED RAY TO_LDS FROM_LDS ASYNC
    UNCOUNTED INVALIDATE COUNTED_INVALIDATE WRITE_BACK LDS_MEMORY LDS_READ LDS_WRITE
    MESSAGE BARRIER_STATE BARRIER_FLAG BARRIER BARRIER_WAIT
    NOP WAIT DEPCTR PACKED MIXED BYTE_RESULT NIBBLE_RESULT MFMA WMMA SPARSE ANY_FORMAT GETREG SETREG

    // The rest are not in instructions.toml.
    SALU DPP GDS
    /// It has `glc`, with which a scalar store goes through to memory.
    COHERENT
    /// It may make the wave skip the vector instructions that follow.
    MAY_SKIP
    /// It writes a register that an operand names.
    RESULT
    /// It writes a register that it also reads.
    IN_PLACE
    WRITES_SGPR WRITES_VCC WRITES_HALF_VCC
    /// Its result is shifted or merged into place.
    PARTIAL_RESULT
    /// It stores more than 64 bits, and reads them late.
    WIDE_STORE
    /// An image access with its address in a list, of 16 bytes or more.
    LONG_IMAGE
    /// A buffer access with bit 1 or 2 set in its offset.
    ODD_OFFSET
    READS_SCRATCH_LOW READS_SCRATCH_HIGH READS_STATUS SETS_MODE FREES_VGPRS
    // Waits until these are zero.
    SA_SDST VA_VCC VM_VSRC VA_SDST VA_VDST ALU_IDLE LGKM_IDLE STORES_IDLE COUNTERS_IDLE
}

impl Class {
    /// Whether it has any of these.
    pub(crate) fn any(self, of: Self) -> bool {
        self.0 & of.0 != 0
    }

    pub(super) fn add_if(&mut self, holds: bool, class: Self) {
        if holds {
            *self |= class;
        }
    }

    /// The classes that a mnemonic, less its suffix, puts an instruction in.
    pub(super) fn of(mnemonic: &str) -> Self {
        static KNOWN: LazyLock<RwLock<HashMap<String, Class>>> = LazyLock::new(RwLock::default);
        if let Some(known) = KNOWN.read().unwrap().get(mnemonic) {
            return *known;
        }
        let mut classes = Self::default();
        for (name, patterns) in &TABLE.classes {
            if patterns.matches(mnemonic) {
                classes |= Self::named(name).expect("each class of the table has a bit");
            }
        }
        classes.add_if(
            mnemonic.starts_with("s_") && !classes.any(Self::SMEM),
            Self::SALU,
        );
        KNOWN.write().unwrap().insert(mnemonic.into(), classes);
        classes
    }

    fn named(name: &str) -> Option<Self> {
        static NAMES: LazyLock<indexmap::IndexSet<String>> = LazyLock::new(|| {
            let in_code = NAMED.iter().map(|name| name.to_lowercase());
            in_code.chain(TABLE.classes.keys().cloned()).collect()
        });
        let bit = NAMES.get_index_of(name)?;
        1u128.checked_shl(bit as u32).map(Self)
    }
}

impl BitOr for Class {
    type Output = Self;
    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitOrAssign for Class {
    fn bitor_assign(&mut self, other: Self) {
        self.0 |= other.0;
    }
}

/// Some instructions, as in `valu !mfma | vmem`: alternatives, of which each has classes that an
/// instruction must be in, and with `!` those that it must not be in.
#[derive(Default, Deserialize)]
#[serde(try_from = "String")]
pub(super) struct Kinds(Vec<[Class; 2]>);

impl Kinds {
    pub(super) fn hold(&self, classes: Class) -> bool {
        let fits = |[all, none]: &[Class; 2]| classes.0 & all.0 == all.0 && !classes.any(*none);
        self.0.iter().any(fits)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl TryFrom<String> for Kinds {
    type Error = String;
    fn try_from(text: String) -> Result<Self, String> {
        let alternative = |text: &str| {
            let mut sides = [Class::default(); 2];
            for word in text.split_whitespace().filter(|word| *word != "any") {
                let class = Class::named(word.trim_start_matches('!'));
                sides[usize::from(word.starts_with('!'))] |=
                    class.ok_or(format!("no class {word}"))?;
            }
            Ok(sides)
        };
        text.split('|')
            .map(alternative)
            .collect::<Result<_, _>>()
            .map(Self)
    }
}

/// The passes of a matrix instruction, on a chip whose hazards depend on them.
pub(super) fn passes(chip: &Chip, mnemonic: &str) -> Option<u8> {
    let tables = TABLE.passes.iter().filter(|table| chip.is(&table.on));
    let mut rows = tables.flat_map(|table| &table.of);
    Some(rows.find(|(_, patterns)| patterns.matches(mnemonic))?.0)
}

static TABLE: LazyLock<Table> = LazyLock::new(|| {
    toml::from_str(include_str!("instructions.toml")).expect("instructions.toml is valid")
});

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Table {
    classes: IndexMap<String, Patterns>,
    passes: Vec<Passes>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Passes {
    on: String,
    of: Vec<(u8, Patterns)>,
}

/// Each with whether it takes a mnemonic in.
#[derive(Deserialize)]
#[serde(from = "String")]
struct Patterns(Vec<(WildMatch, bool)>);

impl From<String> for Patterns {
    fn from(text: String) -> Self {
        let pattern = |word: &str| {
            (
                WildMatch::new(word.trim_start_matches('!')),
                !word.starts_with('!'),
            )
        };
        Self(text.split_whitespace().map(pattern).collect())
    }
}

impl Patterns {
    fn matches(&self, mnemonic: &str) -> bool {
        let last = self
            .0
            .iter()
            .rfind(|(pattern, _)| pattern.matches(mnemonic));
        last.is_some_and(|(_, takes)| *takes)
    }
}

#[test]
fn every_class_has_a_bit_and_the_last_pattern_decides() {
    assert!(
        TABLE
            .classes
            .keys()
            .all(|name| Class::named(name).is_some())
    );
    let writes_scc = |mnemonic| Class::of(mnemonic).any(Class::WRITES_SCC);
    assert!(writes_scc("s_add_i32") && !writes_scc("s_add_f32") && writes_scc("s_cmp_lt_f32"));
}
