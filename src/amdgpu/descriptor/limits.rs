//! The descriptor against the chip.

use super::memory::{LDS_KEY, SCRATCH_KEY};
use super::registers::NEXT_FREE_VGPR;
use super::{ALIGNMENT, CHIP_LIMIT, Found, Subject};
use crate::amdgpu::object::Trait;

const CODE_ALIGNMENT: u64 = 256;
const DESCRIPTOR_ALIGNMENT: u64 = 64;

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
    for (what, address, alignment) in [
        ("code", subject.kernel.entry.unwrap_or(0), CODE_ALIGNMENT),
        (
            "descriptor",
            subject.kernel.descriptor_address,
            DESCRIPTOR_ALIGNMENT,
        ),
    ] {
        if !address.is_multiple_of(alignment) {
            let power = alignment.ilog2();
            let message = format!(
                "the kernel's {what} must start at a multiple of {alignment} bytes: put `.p2align {power}` before it"
            );
            found.add(ALIGNMENT, message);
        }
    }
}
