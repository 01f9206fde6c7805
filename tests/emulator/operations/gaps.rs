//! Why a variant that an emulated chip has may still not be run.

use super::case::Use;
use wildmatch::WildMatch;

/// Why an operation has no case.
pub fn unobservable(name: &str) -> Option<&'static str> {
    match name {
        _ if name.starts_with("wait_") => {
            Some("The emulator has no timing, so a wait does nothing")
        }
        "code_end" => Some("It is padding, which no wave reaches"),
        _ => None,
    }
}

/// Where the emulator runs an instruction, but not as the chip's manual has it. Only these excuse a
/// wrong result, and each must excuse one.
pub struct Departure {
    /// Patterns for `OPERATION.VARIANT`, and for chips.
    variants: &'static str,
    chips: &'static str,
    pub reason: &'static str,
}

impl Departure {
    pub fn covers(
        &self,
        Use {
            operation,
            variant,
            chip,
        }: Use,
    ) -> bool {
        let matches = |patterns: &str, text: &str| {
            patterns
                .split(' ')
                .any(|it| WildMatch::new(it).matches(text))
        };
        matches(
            self.variants,
            &format!("{}.{}", operation.name(), variant.name),
        ) && matches(self.chips, chip.name)
    }
}

const fn departure(variants: &'static str, chips: &'static str, reason: &'static str) -> Departure {
    Departure {
        variants,
        chips,
        reason,
    }
}

pub const DEPARTURES: &[Departure] = &[
    departure(
        "mac_f32.mac mma_i8.mfma mma_i8.mfma_agpr global_to_lds_b32.modifier",
        "gfx8* gfx90?",
        "The emulator is a gfx950, on which these bits mean something else",
    ),
    departure(
        "mma_*.mfma_agpr",
        "gfx908",
        "The emulator needs a bit that gfx908 lacks to take the accumulator from AGPRs",
    ),
    departure(
        "mma_fp8_ocp.wmma",
        "gfx1201",
        "The emulator reads the fp8 operands of a WMMA as f16",
    ),
    departure("*_fnuz.*", "gfx942", "The emulator reads fp8 as OCP"),
    departure(
        "mma_f64.*",
        "gfx9*",
        "The emulator reads the f64 operands of an MFMA as f16",
    ),
    departure(
        "buffer_load_u16.* buffer_store_b16.* buffer_atomic_*",
        "*",
        "The emulator takes every buffer access for a load or store of whole words",
    ),
    departure(
        "cmpx.vcc",
        "*",
        "The emulator's `v_cmpx` switches every lane off on CDNA",
    ),
    departure(
        "min_f32.plain max_f32.plain",
        "gfx8* gfx9*",
        "The emulator does not tell -0 from +0 on CDNA",
    ),
    departure(
        "cvt_bf16_f32.packed pack_bf16x2.packed",
        "gfx950",
        "The emulator rounds some NaNs to a bf16 zero",
    ),
    departure(
        "dot2_f32_bf16.*",
        "gfx950",
        "The emulator reads these bf16 as integers on CDNA",
    ),
    departure(
        "fmac_f16.fma",
        "gfx803",
        "The emulator makes an integer of the result of gfx8's `v_fma_f16`",
    ),
];
