//! The metadata, which the runtime reads, against the descriptor, which the chip reads.

use super::memory::{LDS_KEY, SCRATCH_KEY};
use super::registers::{special_sgprs, vector_registers};
use super::usage::Usage;
use super::{Found, METADATA, Subject};

pub(super) fn check(subject: &Subject, usage: &Usage, found: &mut Found) {
    let (descriptor, Some(metadata)) = (subject.descriptor, &subject.kernel.metadata) else {
        return;
    };
    let differ = |what: &str, stated, given| {
        format!("the metadata says {stated} {what}, but the descriptor asks for {given}")
    };
    // A descriptor may leave the size of the arguments unsaid.
    let kernarg_bytes = metadata
        .kernarg_bytes
        .filter(|_| descriptor.kernarg_bytes > 0);
    for (what, (key, stated), (directive, given)) in [
        (
            "bytes of LDS",
            (".group_segment_fixed_size", metadata.lds_bytes),
            (LDS_KEY, descriptor.lds_bytes),
        ),
        (
            "bytes of scratch",
            (".private_segment_fixed_size", metadata.scratch_bytes),
            (SCRATCH_KEY, descriptor.scratch_bytes),
        ),
        (
            "bytes of arguments",
            (".kernarg_segment_size", kernarg_bytes),
            (".amdhsa_kernarg_size", descriptor.kernarg_bytes),
        ),
    ] {
        if let Some(stated) = stated.filter(|stated| *stated != given) {
            // The larger size is safe, whichever was meant.
            let smaller = if stated < given { key } else { directive };
            found
                .add(METADATA, differ(what, stated, given))
                .mended_by(smaller, stated.max(given));
        }
    }
    if let Some(stated) = metadata
        .wave_size
        .filter(|size| *size != descriptor.wave_size)
    {
        let message = differ("lanes in a wave", stated, descriptor.wave_size);
        found.add(METADATA, message).because_of(".wavefront_size");
    }
    if metadata.has_dynamic_stack == Some(false) && descriptor.has_dynamic_stack {
        let message =
            "the descriptor has a dynamic stack, but the metadata says that there is none";
        found
            .add(METADATA, message.into())
            .because_of(".uses_dynamic_stack");
    }
    let ends = metadata
        .arguments
        .iter()
        .map(|it| it.offset.saturating_add(it.size));
    if let Some((end, size)) = ends
        .max()
        .zip(metadata.kernarg_bytes)
        .filter(|(end, size)| end > size)
    {
        let message = format!(
            "the metadata says {size} bytes of arguments, but lists one that ends at {end}"
        );
        found
            .add(METADATA, message)
            .mended_by(".kernarg_segment_size", end);
    }

    // Writers differ in whether the counts take in AGPRs and VCC, so either is accepted.
    let vectors = (!descriptor.has_dynamic_vgprs)
        .then_some(descriptor.vector_registers + descriptor.shared_vgprs);
    let sgprs = usage.sgprs.amount() + special_sgprs(subject, usage);
    for (what, key, stated, used, right, given) in [
        (
            "VGPRs",
            ".vgpr_count",
            metadata.vgprs,
            usage.vgprs,
            vector_registers(subject, usage),
            vectors,
        ),
        (
            "AGPRs",
            ".agpr_count",
            metadata.agprs,
            usage.agprs,
            usage.agprs.amount(),
            Some(descriptor.agprs),
        ),
        (
            "SGPRs",
            ".sgpr_count",
            metadata.sgprs,
            usage.sgprs,
            sgprs,
            descriptor.sgprs,
        ),
    ] {
        let Some(stated) = stated else { continue };
        if let Some(line) = used.above(stated) {
            let message = format!(
                "the metadata says {stated} {what}, but the code uses {}",
                used.amount()
            );
            found.add(METADATA, message).at(line).mended_by(key, right);
        } else if let Some(given) = given.filter(|given| stated > *given && right <= *given) {
            found
                .add(METADATA, differ(what, stated, given))
                .mended_by(key, right);
        }
    }
}
