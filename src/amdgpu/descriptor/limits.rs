//! The descriptor against the chip.

use super::memory::{LDS_KEY, SCRATCH_KEY};
use super::registers::NEXT_FREE_VGPR;
use super::{ALIGNMENT, CHIP_LIMIT, Found, Subject};
use crate::amdgpu::object::Trait;

pub(super) fn most_user_sgprs(subject: &Subject) -> u32 {
    if subject.has(Trait::WideRegisters) {
        32
    } else {
        16
    }
}

pub(super) fn check(subject: &Subject, found: &mut Found) {
    let (descriptor, chip) = (subject.descriptor, subject.chip());
    let agprs = descriptor
        .accum_offset
        .and(subject.fact("agprs"))
        .unwrap_or(0);
    let vectors = subject.fact("vgprs").map(|vgprs| vgprs + agprs);
    let scratch = subject
        .traits
        .wave_scratch_bytes
        .map(|bytes| bytes / descriptor.wave_size);
    for (key, asked, limit, what) in [
        (
            NEXT_FREE_VGPR,
            descriptor.vector_registers,
            vectors,
            "vector registers",
        ),
        (
            LDS_KEY,
            descriptor.lds_bytes,
            subject.fact("lds_bytes"),
            "bytes of LDS",
        ),
        (
            SCRATCH_KEY,
            descriptor.scratch_bytes,
            scratch,
            "bytes of scratch",
        ),
        (
            ".amdhsa_user_sgpr_count",
            descriptor.user_sgprs,
            Some(most_user_sgprs(subject)),
            "user SGPRs",
        ),
    ] {
        if let Some(limit) = limit.filter(|limit| asked > *limit) {
            let message =
                format!("the descriptor asks for {asked} {what}, and {chip} allows {limit}");
            found.add(CHIP_LIMIT, message).because_of(key);
        }
    }
    let parts = [("code", 8), ("descriptor", 6)].into_iter();
    for ((what, power), _) in parts.zip(subject.kernel.is_aligned).filter(|it| !it.1) {
        let bytes = 1 << power;
        let message = format!(
            "the kernel's {what} must start at a multiple of {bytes} bytes: put `.p2align {power}` before it"
        );
        found.add(ALIGNMENT, message);
    }
}
