//! The registers that the code names, against those that the descriptor asks for.

use super::usage::Usage;
use super::{ACCUM_OFFSET, Found, LAST_VGPR_SHIFT, SGPR_COUNT, Setting, Subject, VGPR_COUNT};
use crate::amdgpu::object::Trait;

pub(super) const NEXT_FREE_VGPR: &str = ".amdhsa_next_free_vgpr";

/// Where the AGPRs must start, on the chips that have an offset.
fn accum_offset(subject: &Subject, usage: &Usage) -> Option<u32> {
    let least = usage.vgprs.amount().next_multiple_of(4);
    (subject.descriptor.accum_offset).map(|offset| offset.max(least))
}

/// The least `.amdhsa_next_free_vgpr` that will do.
pub(super) fn vector_registers(subject: &Subject, usage: &Usage) -> u32 {
    let (vgprs, agprs) = (usage.vgprs.amount(), usage.agprs.amount());
    match accum_offset(subject, usage) {
        Some(offset) if agprs > 0 => offset + agprs,
        // The assembler wants the offset to lie within the last four.
        Some(offset) => vgprs.max(offset - 3),
        None => vgprs.max(agprs),
    }
}

/// How many SGPRs follow the numbered ones, as LLVM's `getNumExtraSGPRs` has it. Older releases
/// reserve no mask for `xnack` unless it is on.
pub(super) fn special_sgprs(subject: &Subject, usage: &Usage) -> u32 {
    let always = match subject.object.header.xnack {
        _ if subject.has(Trait::ArchitectedScratch) => 6,
        Some(true) => 4,
        _ => 0,
    };
    match subject.has(Trait::CountedSgprs) {
        true => usage.special_sgprs.max(always),
        false => 0,
    }
}

pub(super) fn check(subject: &Subject, usage: &Usage, found: &mut Found) {
    if !subject.descriptor.has_dynamic_vgprs {
        check_vectors(subject, usage, found);
    }
    let special = special_sgprs(subject, usage);
    if let Some(given) = subject.descriptor.sgprs
        && let Some(line) = usage.sgprs.above(given - special)
    {
        let needed = usage.sgprs.amount();
        let mut message = format!(
            "s{} is used, but the descriptor asks for {given} SGPRs",
            needed - 1
        );
        message += match special {
            0 => "",
            2 => ", and VCC takes the last 2",
            4 => ", and VCC and the xnack mask take the last 4",
            _ => ", and VCC, the xnack mask and flat scratch take the last 6",
        };
        let finding = found.add(SGPR_COUNT, message).at(line);
        finding
            .mended_by(".amdhsa_next_free_sgpr", needed)
            .reservation = match special {
            2 => Some(".amdhsa_reserve_vcc"),
            6 if !subject.has(Trait::ArchitectedScratch) => Some(".amdhsa_reserve_flat_scratch"),
            _ => None,
        };
    }
}

fn check_vectors(subject: &Subject, usage: &Usage, found: &mut Found) {
    let descriptor = subject.descriptor;
    let (given, needed) = (
        descriptor.vector_registers,
        vector_registers(subject, usage),
    );
    let last_vgpr = usage.vgprs.amount().saturating_sub(1);
    let offset = accum_offset(subject, usage);
    let is_moved = offset != descriptor.accum_offset;
    let moved = is_moved.then_some(Setting {
        key: ".amdhsa_accum_offset",
        value: offset,
    });
    // Kernels that AMD ships name VGPRs past the offset, where they use no AGPR.
    let collides = is_moved && usage.agprs.amount() > 0;
    if let Some(line) = usage.vgprs.above(given + descriptor.shared_vgprs) {
        let message = format!("v{last_vgpr} is used, but the descriptor asks for {given} VGPRs");
        (found.add(VGPR_COUNT, message).at(line))
            .mended_by(NEXT_FREE_VGPR, needed)
            .also = moved;
    } else if let Some(line) = usage.vgprs.above(descriptor.vgprs).filter(|_| collides) {
        let start = descriptor.vgprs;
        let message =
            format!("v{last_vgpr} is used, but the descriptor starts the AGPRs at {start}");
        let finding = found.add(ACCUM_OFFSET, message).at(line);
        finding.setting = moved;
        finding.also = Some(Setting {
            key: NEXT_FREE_VGPR,
            value: Some(needed),
        });
    }
    if let Some(line) = usage.agprs.above(descriptor.agprs) {
        let (last, agprs) = (usage.agprs.amount() - 1, descriptor.agprs);
        let mut message = format!("a{last} is used, but the descriptor asks for {agprs} AGPRs");
        if let Some(start) = descriptor.accum_offset {
            message += &format!(": {given} registers, of which the first {start} are VGPRs");
        }
        (found.add(VGPR_COUNT, message).at(line)).mended_by(NEXT_FREE_VGPR, needed);
    }
    let is_last = subject.has(Trait::LastVgprShift) && usage.vgprs.amount() == given;
    if let Some(line) = usage.shift_amounts.above(given - 1).filter(|_| is_last) {
        let message = format!(
            "v{last_vgpr} is the wave's last VGPR, from which {} misreads the amount of a 64-bit shift",
            subject.chip()
        );
        let finding = found.add(LAST_VGPR_SHIFT, message).at(line);
        if subject.fact("vgprs").is_some_and(|most| given < most) {
            finding.mended_by(NEXT_FREE_VGPR, needed + 1);
        }
    }
}
