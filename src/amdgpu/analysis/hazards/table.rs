//! The hazards as data: the keys of hazards.toml and matrix.toml.

use super::super::chip::Chip;
use super::super::classes::Kinds;
use super::super::code::Rule;
use super::super::op::{self, Op};
use super::super::registers::Regs;
use indexmap::IndexMap;
use serde::Deserialize;
use std::sync::LazyLock;

static TABLE: LazyLock<Table> = LazyLock::new(|| {
    let text = concat!(include_str!("hazards.toml"), include_str!("matrix.toml"));
    toml::from_str(text).expect("the hazards are valid")
});

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Table {
    rules: IndexMap<String, String>,
    hazard: Vec<Hazard>,
    primer: Vec<Primer>,
}

pub(in super::super) fn rules() -> impl Iterator<Item = Rule> {
    (TABLE.rules.iter()).map(|(name, summary)| Rule { name, summary })
}

/// Those that hold on a chip, less the rules that are allowed.
pub(super) fn hazards(chip: &Chip, allowed: &[&str]) -> Vec<&'static Hazard> {
    let holds =
        |it: &&Hazard| chip.is(&it.on) && it.needs.is_met(chip) && !allowed.contains(&&*it.rule);
    TABLE.hazard.iter().filter(holds).collect()
}

pub(super) fn primer(chip: &Chip) -> Option<&'static Primer> {
    (TABLE.primer.iter()).find(|primer| chip.is(&primer.on) && primer.needs.is_met(chip))
}

/// A consumer must not follow a producer until enough has come between them. With no distance, only
/// `ended_by` is enough.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Hazard {
    pub rule: String,
    /// Groups of chips.toml, or generations.
    on: String,
    #[serde(default)]
    needs: Mode,
    pub producer: Kinds,
    pub consumer: Kinds,
    /// The two must share one of these. Without any, it is enough that one follows the other.
    pub registers: Option<File>,
    /// How each uses the shared register.
    #[serde(default = "Use::writes")]
    pub produces: Use,
    #[serde(default = "Use::reads")]
    pub consumes: Use,
    pub when: Option<When>,
    /// Only a register that the chip's primer has marked counts. Such a hazard must also be over
    /// before a call or a return.
    #[serde(default)]
    pub is_primed: bool,
    /// One of these must come between them for there to be a hazard. The producer itself counts.
    #[serde(default)]
    pub via: Kinds,
    /// That one must be a later instruction that writes the producer's register.
    #[serde(default)]
    pub via_overwrites: bool,
    /// The distance in wait states: one for an instruction, and N + 1 for `s_nop N`.
    pub states: Option<Distance>,
    /// The distance in vector instructions.
    pub vector_slots: Option<Distance>,
    /// It is over after so many of these, or so many of those.
    #[serde(default)]
    pub unless: Vec<(u8, Kinds)>,
    #[serde(default)]
    pub ended_by: Kinds,
    /// It is over when one of these reads any primed register among `registers`.
    #[serde(default)]
    pub ended_by_read: Kinds,
    /// It is over when a later producer under the same rule, also with this key, has its registers.
    #[serde(default)]
    pub nearest: bool,
    /// What to insert, if not `s_nop` for wait states or `v_nop` for slots. `{a}` is the consumer's
    /// first source.
    pub remedy: Option<String>,
    /// A fragment's ends are not padded for it.
    #[serde(default)]
    pub is_local: bool,
    /// Where an operation is padded for it when its neighbours are not known.
    #[serde(default)]
    pub padded: Padded,
    #[cfg_attr(
        not(test),
        expect(dead_code, reason = "it is for whoever checks the data")
    )]
    source: String,
}

impl Hazard {
    /// What must pass after a producer of so many passes, or after the slowest: the distance or
    /// the first of `unless`, and the second. Zero is no hazard.
    pub(super) fn distances(&self, passes: Option<u8>) -> [u8; 2] {
        let unless = |at: usize| self.unless.get(at).map_or(u8::MAX, |(count, _)| *count);
        let first = match (self.states.or(self.vector_slots), passes) {
            (None, _) => unless(0),
            (Some(Distance::Always(distance)), _) => distance,
            (Some(Distance::ByPasses(list)), Some(passes)) => list[passes.ilog2() as usize - 1],
            (Some(Distance::ByPasses(list)), None) => list.into_iter().max().unwrap_or(0),
        };
        [first, unless(1)]
    }
}

/// Whichever of producer and consumer is the rarer should carry the padding. For VCC that is always
/// the consumer, since many an instruction writes a carry that nothing reads.
#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Padded {
    #[default]
    AfterProducer,
    BeforeConsumer,
    /// It takes an instruction that is no operation, or the padding for another hazard covers it.
    Never,
}

/// Marks the SGPRs whose next write is a hazard.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Primer {
    on: String,
    #[serde(default)]
    needs: Mode,
    pub reader: Kinds,
    pub reads: Use,
    /// The mark is on an aligned pair, holds for the reader's own write, and stays for good, even
    /// across calls. Otherwise the next write takes it away.
    pub lasts: bool,
    #[cfg_attr(
        not(test),
        expect(dead_code, reason = "it is for whoever checks the data")
    )]
    source: String,
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Mode {
    #[default]
    Any,
    Wave64,
    /// Unless xnack is off.
    Xnack,
}

impl Mode {
    fn is_met(self, chip: &Chip) -> bool {
        match self {
            Self::Any => true,
            Self::Wave64 => chip.is_wave64,
            Self::Xnack => chip.may_replay,
        }
    }
}

#[derive(Clone, Copy, Deserialize)]
#[serde(untagged)]
pub(super) enum Distance {
    Always(u8),
    /// For 2, 4, 8 and 16 passes.
    ByPasses([u8; 4]),
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum When {
    /// The consumer's operand is just what the producer's was.
    SameRegisters,
    OtherRegisters,
    OtherOpcode,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum File {
    Any,
    Vector,
    Vgpr,
    Agpr,
    /// SGPRs, VCC, M0 and EXEC.
    Scalar,
    Sgpr,
    Vcc,
    M0,
    Exec,
    Hwreg,
    S102,
    S103,
}

impl File {
    pub(super) fn regs(self) -> Regs {
        match self {
            Self::Any => Regs::ALL,
            Self::Vector => Regs::VECTORS,
            Self::Vgpr => Regs::VGPRS,
            Self::Agpr => Regs::AGPRS,
            Self::Scalar => Regs::SCALARS,
            Self::Sgpr => Regs::SGPRS,
            Self::Vcc => Regs::VCC,
            Self::M0 => Regs::M0,
            Self::Exec => Regs::EXEC,
            Self::Hwreg => Regs::HWREGS,
            Self::S102 => Regs::SGPRS.part(102, 1),
            Self::S103 => Regs::SGPRS.part(103, 1),
        }
    }
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Use {
    /// A consumer need not use the register.
    Nothing,
    Touches,
    Writes,
    Reads,
    /// What its operands name.
    Results,
    Sources,
    /// Its sources but the third or the accumulator, and those with its results.
    Inputs,
    AllButC,
    #[serde(rename = "a_b")]
    AOrB,
    B,
    C,
    Data,
    Mask,
}

impl Use {
    fn writes() -> Self {
        Self::Writes
    }

    fn reads() -> Self {
        Self::Reads
    }

    pub(super) fn of(self, op: &Op) -> impl Iterator<Item = op::Access> {
        use op::{A, B, C, DATA, IMPLICIT, MASK, READ, WRITE};
        let (any, none) = match self {
            Self::Nothing => (0, 0),
            Self::Touches => (READ | WRITE, 0),
            Self::Writes => (WRITE, 0),
            Self::Reads => (READ, 0),
            Self::Results => (WRITE, IMPLICIT),
            Self::Sources => (READ, IMPLICIT),
            Self::Inputs => (READ, IMPLICIT | C),
            Self::AllButC => (READ | WRITE, IMPLICIT | C),
            Self::AOrB => (A | B, 0),
            Self::B => (B, 0),
            Self::C => (C, 0),
            Self::Data => (DATA, 0),
            Self::Mask => (MASK, 0),
        };
        let accesses = op.accesses.iter().copied();
        accesses.filter(move |access| access.role & any != 0 && access.role & none == 0)
    }
}

#[test]
fn each_hazard_has_a_rule_a_chip_a_source_and_a_way_to_end() {
    use super::super::chip::is_group_or_generation;
    for hazard in &TABLE.hazard {
        let has_distance = hazard.states.or(hazard.vector_slots).is_some();
        assert!(TABLE.rules.contains_key(&hazard.rule), "{}", hazard.rule);
        assert!(
            hazard.on.split(' ').all(is_group_or_generation),
            "{}",
            hazard.on
        );
        assert!(!hazard.source.is_empty());
        assert!(has_distance != hazard.remedy.is_some(), "{}", hazard.source);
        assert!(
            has_distance || !hazard.ended_by.is_empty(),
            "{}",
            hazard.source
        );
    }
    assert!(TABLE.primer.iter().all(|primer| !primer.source.is_empty()));
    assert!(rules().all(|rule| TABLE.hazard.iter().any(|hazard| hazard.rule == rule.name)));
}
