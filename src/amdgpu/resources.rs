//! What the kernels of a code object take from the chip.

use super::object::Kernel;
use crate::matrix::Resources;

/// The chip obeys the descriptor. The metadata adds exact counts, and what only the compiler knew.
pub(crate) fn of(kernel: &Kernel) -> Resources {
    let (descriptor, metadata) = (&kernel.descriptor, kernel.metadata.as_ref());
    let stated = |field: fn(&super::object::Metadata) -> Option<u32>| metadata.and_then(field);
    let required = metadata.and_then(|metadata| metadata.required_group_size);
    Resources {
        name: kernel.name.into(),
        registers: stated(|it| it.vgprs).unwrap_or(descriptor.vector_registers),
        allocated_registers: Some(descriptor.vector_registers),
        agprs: stated(|it| it.agprs).or((descriptor.agprs > 0).then_some(descriptor.agprs)),
        sgprs: stated(|it| it.sgprs).or(descriptor.sgprs),
        spills: stated(|it| it.vgpr_spills),
        sgpr_spills: stated(|it| it.sgpr_spills),
        scratch_bytes: descriptor.scratch_bytes,
        dynamic_stack: descriptor.has_dynamic_stack,
        shared_bytes: descriptor.lds_bytes,
        wave_size: descriptor.wave_size,
        wgp_mode: descriptor.is_cu_mode == Some(false),
        max_threads: stated(|it| it.max_group_size).filter(|&threads| threads > 0),
        required_threads: required
            .map(|sizes| sizes.into_iter().fold(1, u32::saturating_mul))
            .filter(|&threads| threads > 0),
        ..Resources::default()
    }
}
