//! The record from which the chip sets up a kernel's waves.

use super::chip::{Trait, Traits};
use crate::amdgpu::elf::field;

pub(super) const BYTES: usize = 64;
/// Version 2 has `amd_kernel_code_t` before the code, with the registers' fields in the same places.
pub(super) const VERSION_2_BYTES: usize = 256;
pub(super) const ENTRY_FIELD: usize = 16;

/// What a descriptor may ask to find in SGPRs: the directive after `.amdhsa_`, and how many it takes.
const USER_INPUTS: [(&str, u32); 7] = [
    ("user_sgpr_private_segment_buffer", 4),
    ("user_sgpr_dispatch_ptr", 2),
    ("user_sgpr_queue_ptr", 2),
    ("user_sgpr_kernarg_segment_ptr", 2),
    ("user_sgpr_dispatch_id", 2),
    ("user_sgpr_flat_scratch_init", 2),
    ("user_sgpr_private_segment_size", 1),
];
const GROUP_IDS: [&str; 3] = [
    "system_sgpr_workgroup_id_x",
    "system_sgpr_workgroup_id_y",
    "system_sgpr_workgroup_id_z",
];

/// SGPRs that hold something when a wave starts.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Input {
    /// The directive that enables it, without `.amdhsa_`.
    pub name: &'static str,
    pub first: u32,
    pub count: u32,
}

/// A kernel descriptor. It stores registers in blocks, so its counts are rounded up.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Descriptor {
    /// What `.amdhsa_next_free_vgpr` counts: with the AGPRs, where they share a file.
    pub vector_registers: u32,
    /// How many VGPRs and how many AGPRs the code may name.
    pub vgprs: u32,
    pub agprs: u32,
    /// Where the AGPRs start, if they share a file with the VGPRs.
    pub accum_offset: Option<u32>,
    /// The VGPRs past `vgprs` that the halves of a wave of 64 share.
    pub shared_vgprs: u32,
    /// Whether the code asks for more VGPRs as it runs.
    pub has_dynamic_vgprs: bool,
    /// With VCC, flat scratch and the xnack mask. From gfx10, every wave has all of them.
    pub sgprs: Option<u32>,
    /// A launch may add to it.
    pub lds_bytes: u32,
    /// For each work-item.
    pub scratch_bytes: u32,
    pub has_scratch: bool,
    pub has_dynamic_stack: bool,
    /// 0 leaves it unsaid.
    pub kernarg_bytes: u32,
    pub user_sgprs: u32,
    /// The user SGPRs and then the system SGPRs.
    pub inputs: Vec<Input>,
    /// Whether the work-group's id is asked for, in x, y and z.
    pub group_ids: [bool; 3],
    /// How many of the work-item's ids are set: 1 for x, up to 3.
    pub item_ids: u32,
    pub wave_size: u32,
    /// Whether a work-group stays on one compute unit, on chips that have the choice.
    pub is_cu_mode: Option<bool>,
}

impl Descriptor {
    /// `record` has [`BYTES`] or [`VERSION_2_BYTES`].
    pub(super) fn decode(record: &[u8], chip: Traits) -> Self {
        let is_old = record.len() == VERSION_2_BYTES;
        let word = |at| field(record, at, 4) as u32;
        let bits = |word: u32, low: u32, count: u32| word >> low & ((1 << count) - 1);
        let bit = |word: u32, at: u32| bits(word, at, 1) != 0;
        let (rsrc1, rsrc2, properties) = (word(48), word(52), word(56));
        let rsrc3 = if is_old { 0 } else { word(44) };
        let is_gcn = chip.has(Trait::CountedSgprs);
        let (is_unified, is_wide) = (
            chip.has(Trait::UnifiedAgprs),
            chip.has(Trait::WideRegisters),
        );
        let is_gfx12 = chip.has(Trait::ArchitectedIds);

        let is_wave32 = is_wide || bit(properties, 10);
        let block = match (is_wide, is_unified || (is_wave32 && !is_gcn)) {
            (true, _) => 16,
            (false, true) => 8,
            (false, false) => 4,
        };
        let vector_registers = (bits(rsrc1, 0, 6) + 1) * block;
        let accum_offset = (is_unified && !is_old).then(|| (bits(rsrc3, 0, 6) + 1) * 4);
        let vgprs = vector_registers.min(accum_offset.unwrap_or(u32::MAX));

        let preloaded = if is_old { 0 } else { bits(properties, 16, 7) };
        let user_sgprs = bits(rsrc2, 1, if is_wide { 6 } else { 5 });
        let (group_ids, has_scratch) = ([7, 8, 9].map(|at| bit(rsrc2, at)), bit(rsrc2, 0));
        let asked = (0..)
            .zip(USER_INPUTS)
            .filter(|&(at, _)| bit(properties, at));
        let user = (asked.map(|(_, input)| input))
            .chain([("user_sgpr_kernarg_preload_length", preloaded)]);
        let has_offset = has_scratch && !chip.has(Trait::ArchitectedScratch);
        let system = (GROUP_IDS
            .into_iter()
            .zip(group_ids.map(|id| id && !is_gfx12)))
        .chain([("system_sgpr_workgroup_info", bit(rsrc2, 10))])
        .chain([("system_sgpr_private_segment_wavefront_offset", has_offset)])
        .map(|(name, is_enabled)| (name, u32::from(is_enabled)));

        Self {
            vector_registers,
            vgprs,
            agprs: match chip.has(Trait::MirroredAgprs) {
                true => vgprs,
                false => vector_registers - vgprs,
            },
            accum_offset,
            shared_vgprs: u32::from(!is_gcn && !is_gfx12) * bits(rsrc3, 0, 4) * 8,
            has_dynamic_vgprs: is_gfx12
                && if is_wide {
                    bit(rsrc3, 17)
                } else {
                    bit(rsrc2, 6)
                },
            sgprs: is_gcn.then(|| (bits(rsrc1, 6, 4) + 1) * 8),
            lds_bytes: word(if is_old { 64 } else { 0 }),
            scratch_bytes: word(if is_old { 60 } else { 4 }),
            has_scratch,
            has_dynamic_stack: bit(properties, if is_old { 20 } else { 11 }),
            kernarg_bytes: word(if is_old { 72 } else { 8 }),
            inputs: placed(0, user).chain(placed(user_sgprs, system)).collect(),
            user_sgprs,
            group_ids,
            item_ids: bits(rsrc2, 11, 2).min(2) + 1,
            wave_size: if is_wave32 { 32 } else { 64 },
            is_cu_mode: (!is_gcn && !is_wide).then(|| !bit(rsrc1, 29)),
        }
    }
}

/// The inputs that take any registers, one after another.
fn placed(
    mut next: u32,
    inputs: impl Iterator<Item = (&'static str, u32)>,
) -> impl Iterator<Item = Input> {
    inputs
        .filter(|input| input.1 > 0)
        .map(move |(name, count)| {
            let first = next;
            next += count;
            Input { name, first, count }
        })
}
