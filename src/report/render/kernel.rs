//! A kernel's name and resources in words.

use crate::matrix::Resources;

/// The C++ declaration that a kernel's symbol stands for, or else the symbol.
pub fn kernel_name(kernel: &Resources) -> String {
    #[cfg(feature = "inspect")]
    if let Some(name) = crate::inspect::demangled(&kernel.name) {
        return name;
    }
    kernel.name.clone()
}

/// A kind of figure with its label. One that a kernel lacks is not recorded, or is another vendor's.
pub(crate) type Figure = (&'static str, fn(&Resources) -> Option<u32>);

pub(crate) const SPILLS: [Figure; 5] = [
    ("VGPR spills", |it| it.spills),
    ("SGPR spills", |it| it.sgpr_spills),
    ("spill store bytes", |it| it.spill_store_bytes),
    ("spill load bytes", |it| it.spill_load_bytes),
    // The bytes say the same, and more exactly.
    ("spill instructions", |it| {
        it.spill_instructions
            .filter(|_| it.spill_store_bytes.is_none())
    }),
];

pub(crate) const OCCUPANCY: [Figure; 1] = [("waves", |it| Some(it.occupancy.as_ref()?.waves))];

pub(crate) const USAGE: [Figure; 7] = [
    ("registers", |it| Some(it.registers)),
    ("AGPRs", |it| it.agprs),
    ("SGPRs", |it| it.sgprs),
    ("scratch bytes", |it| Some(it.scratch_bytes)),
    ("dynamic stack", |it| Some(it.dynamic_stack.into())),
    ("shared bytes", |it| Some(it.shared_bytes)),
    ("barriers", |it| it.barriers),
];

/// Each figure that is not 0, as in `registers 24, waves 8`.
pub(crate) fn summary(kernel: &Resources) -> String {
    let figures = USAGE.iter().chain(&SPILLS).chain(&OCCUPANCY);
    let shown = figures.filter_map(|(label, of)| {
        let value = of(kernel).filter(|value| *value > 0 || *label == OCCUPANCY[0].0)?;
        Some(format!("{label} {value}"))
    });
    Vec::from_iter(shown).join(", ")
}
