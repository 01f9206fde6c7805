//! The note in which a code object describes its kernels to the runtime.

use crate::amdgpu::elf::{Elf, damaged};
use serde::Deserialize;

const NT_AMDGPU_METADATA: usize = 32;
const MAX_DEPTH: usize = 32;

#[derive(Deserialize)]
pub(super) struct Note<'a> {
    #[serde(rename = "amdhsa.target")]
    pub target: Option<&'a str>,
    #[serde(rename = "amdhsa.kernels", default, borrow)]
    pub kernels: Vec<Metadata<'a>>,
}

/// What the metadata says of one kernel. The chip obeys the descriptor, and not this.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub(crate) struct Metadata<'a> {
    /// The name of its descriptor.
    #[serde(rename = ".symbol")]
    pub symbol: &'a str,
    /// Where AGPRs share a file with VGPRs, it counts both. On gfx908 it is the larger count.
    #[serde(rename = ".vgpr_count")]
    pub vgprs: Option<u32>,
    #[serde(rename = ".agpr_count")]
    pub agprs: Option<u32>,
    /// With VCC, flat scratch and the xnack mask.
    #[serde(rename = ".sgpr_count")]
    pub sgprs: Option<u32>,
    #[serde(rename = ".vgpr_spill_count")]
    pub vgpr_spills: Option<u32>,
    #[serde(rename = ".sgpr_spill_count")]
    pub sgpr_spills: Option<u32>,
    #[serde(rename = ".group_segment_fixed_size")]
    pub lds_bytes: Option<u32>,
    #[serde(rename = ".private_segment_fixed_size")]
    pub scratch_bytes: Option<u32>,
    #[serde(rename = ".uses_dynamic_stack")]
    pub has_dynamic_stack: Option<bool>,
    #[serde(rename = ".kernarg_segment_size")]
    pub kernarg_bytes: Option<u32>,
    #[serde(rename = ".wavefront_size")]
    pub wave_size: Option<u32>,
    #[serde(rename = ".max_flat_workgroup_size")]
    pub max_group_size: Option<u32>,
    #[serde(rename = ".reqd_workgroup_size")]
    pub required_group_size: Option<[u32; 3]>,
    #[serde(rename = ".args", borrow)]
    pub arguments: Vec<Argument<'a>>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub(crate) struct Argument<'a> {
    #[serde(rename = ".name")]
    pub name: Option<&'a str>,
    /// Such as `global_buffer`, `by_value` or `hidden_block_count_x`.
    #[serde(rename = ".value_kind")]
    pub kind: &'a str,
    #[serde(rename = ".offset")]
    pub offset: u32,
    #[serde(rename = ".size")]
    pub size: u32,
}

/// An object that was linked from several has several notes. Version 2 has YAML, which is not read.
pub(super) fn read<'a>(elf: &Elf<'a>) -> Result<Vec<Note<'a>>, String> {
    let notes = elf.notes()?.into_iter();
    let notes = notes.filter(|note| note.owner == b"AMDGPU\0" && note.kind == NT_AMDGPU_METADATA);
    let parse = |contents: &'a [u8]| {
        let mut reader = rmp_serde::Deserializer::from_read_ref(contents);
        reader.set_max_depth(MAX_DEPTH);
        Note::deserialize(&mut reader)
            .map_err(|why| damaged(format_args!("its metadata cannot be read ({why})")))
    };
    notes.map(|note| parse(note.contents)).collect()
}
