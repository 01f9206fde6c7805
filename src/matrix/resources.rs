use super::Occupancy;
use serde::{Deserialize, Serialize};

/// What one compiled kernel takes from the chip. A field is absent where the vendor has no such
/// thing, or where the binary does not record it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Resources {
    /// The kernel's symbol, which is mangled for C++.
    pub name: String,
    /// The 32-bit registers that one thread uses. On AMD these are the VGPRs, with the AGPRs.
    pub registers: u32,
    /// AMD: the registers that the descriptor asks for, which is what occupancy depends on.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub allocated_registers: Option<u32>,
    /// AMD: the accumulator registers.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub agprs: Option<u32>,
    /// AMD: the scalar registers of one wave.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sgprs: Option<u32>,
    /// AMD: the VGPRs that the compiler spilled.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub spills: Option<u32>,
    /// AMD: the SGPRs that the compiler spilled.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sgpr_spills: Option<u32>,
    /// NVIDIA: the instructions that spill a register or load it back.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub spill_instructions: Option<u32>,
    /// NVIDIA: the bytes that spills store. Only ptxas's log has this, and no cubin.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub spill_store_bytes: Option<u32>,
    /// NVIDIA: the bytes that spills load back. Only ptxas's log has this, and no cubin.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub spill_load_bytes: Option<u32>,
    /// The private memory of one thread: AMD's scratch, or NVIDIA's stack and local memory.
    pub scratch_bytes: u32,
    /// Whether the stack can grow past `scratch_bytes`, as in recursion.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub dynamic_stack: bool,
    /// The LDS or shared memory that one block declares with a fixed size.
    pub shared_bytes: u32,
    /// NVIDIA: the barriers that one block uses.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub barriers: Option<u32>,
    /// The threads in a wave or warp.
    pub wave_size: u32,
    /// AMD: whether a block may spread over both compute units of a work-group processor.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub wgp_mode: bool,
    /// The most threads that a block may have, if the kernel states it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max_threads: Option<u32>,
    /// The threads that a block must have, if the kernel states it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub required_threads: Option<u32>,
    /// How full it can keep the chip. It is absent for a chip whose limits are not recorded.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub occupancy: Option<Occupancy>,
}
