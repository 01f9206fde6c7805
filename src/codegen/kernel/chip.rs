//! What a kernel block has to know of its config.

use crate::amdgpu::object::{Trait, Traits};
use crate::amdgpu::operand::File;
use crate::error::{Error, Result};
use crate::matrix::most_vector_registers;
use crate::target::Config;

/// The registers of a file that an instruction can name.
const NAMEABLE: u32 = 256;

/// Whether work-groups may span two compute units, where there is the choice.
pub(super) fn wgp_mode(config: &Config) -> Option<bool> {
    let traits = Traits::of(&config.target().name);
    let has_choice = !traits.has(Trait::CountedSgprs) && !traits.has(Trait::WideRegisters);
    has_choice.then(|| !config.is_on("cumode"))
}

#[derive(Clone)]
pub(super) struct Chip {
    pub name: String,
    pub wave: u32,
    pub lds_bytes: u32,
    /// User and system SGPRs that a kernel must enable.
    pub initial_sgprs: u32,
    pub has_agprs: bool,
    /// Whether faulting accesses are replayed by a counter of their own.
    pub counts_translations: bool,
    pub needs_prefetch: bool,
    /// How many SGPRs follow the numbered ones: VCC, the xnack mask and flat scratch.
    pub special_sgprs: u32,
    traits: Traits,
    sgprs: u32,
    /// The most VGPRs and AGPRs that each wave can have, if a whole work-group is to start.
    vectors: u32,
}

impl Chip {
    pub(super) fn of(config: &Config, items: u32) -> Result<Self> {
        let (target, name) = (config.target(), config.name());
        let lacks = |fact: &str| {
            Error::NoVerdict(format!(
                "a kernel block needs the fact `{fact}`, which {name} lacks"
            ))
        };
        let fact = |fact: &str| {
            let number = target.facts.get(fact).and_then(|it| it.as_int());
            (number.and_then(|it| u32::try_from(it).ok())).ok_or_else(|| lacks(fact))
        };
        let wave =
            (config.flag("wave").and_then(|it| it.parse().ok())).ok_or_else(|| lacks("wave"))?;
        let traits = Traits::of(&target.name);
        let is_wgp_mode = wgp_mode(config) == Some(true);
        let waves = items.div_ceil(wave);
        Ok(Self {
            lds_bytes: fact("lds_bytes")?,
            initial_sgprs: u32::from(wave == 32) * fact("min_initial_sgprs")?,
            has_agprs: fact("agprs")? > 0,
            counts_translations: fact("translation_counter_max").is_ok(),
            needs_prefetch: (config.target_value("needs_entry_prefetch"))
                .is_some_and(|it| it.is_true()),
            special_sgprs: match config.flag("xnack") {
                _ if !traits.has(Trait::CountedSgprs) => 2,
                _ if traits.has(Trait::ArchitectedScratch) => 6,
                Some("any" | "on") => 4,
                _ => 2,
            },
            sgprs: fact("sgprs")?,
            vectors: most_vector_registers(target, wave, is_wgp_mode, waves)
                .ok_or_else(|| lacks("simd_vgprs"))?,
            name,
            wave,
            traits,
        })
    }

    pub(super) fn has(&self, it: Trait) -> bool {
        self.traits.has(it)
    }

    /// What the first register of a tuple is a multiple of.
    pub(super) fn alignment(&self, file: File, count: u32) -> u32 {
        match file {
            File::Scalar => count.next_power_of_two().min(4),
            _ if self.has(Trait::AlignedTuples) => count.min(2),
            _ => 1,
        }
    }

    /// How many registers a file has, once `other` are taken from the other file of vector registers.
    pub(super) fn capacity(&self, file: File, other: u32) -> u32 {
        let room = match (file, self.has(Trait::UnifiedAgprs)) {
            (File::Scalar, _) => return self.sgprs,
            (File::Accumulator, _) if !self.has_agprs => 0,
            // The AGPRs start at a multiple of 4.
            (File::Accumulator, true) => self.vectors.saturating_sub(other.next_multiple_of(4)),
            (_, true) => self.vectors.saturating_sub(other) / 4 * 4,
            (_, false) => self.vectors,
        };
        room.min(NAMEABLE)
    }

    /// Whether the size of the work-group is what limits the vector registers.
    pub(super) fn is_crowded(&self) -> bool {
        self.vectors < NAMEABLE << u32::from(self.has(Trait::UnifiedAgprs))
    }
}
