//! How many waves of a kernel a chip holds at once, from the kernel's resources and the target's facts.

use super::Resources;
use crate::target::{Family, Target};
use serde::{Deserialize, Serialize};

/// The largest block on every chip of both vendors.
const MAX_THREADS: u64 = 1024;

/// How many waves (NVIDIA's warps) of a kernel can be resident at once.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Occupancy {
    /// Waves on one SIMD for AMD, as clang counts them; warps on one multiprocessor for NVIDIA.
    /// It is 0 if such a block cannot be launched.
    pub waves: u32,
    /// The most that the chip can hold of any kernel.
    pub max_waves: u32,
    /// The threads in a block that this was worked out for.
    pub threads: u32,
    /// Everything that keeps `waves` below `max_waves`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub limited_by: Vec<Limit>,
}

/// What runs out first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Limit {
    /// Each thread's registers.
    Registers,
    /// AMD's scalar registers.
    Sgprs,
    /// LDS or shared memory.
    SharedMemory,
    /// NVIDIA's barriers.
    Barriers,
    /// The chip holds only so many blocks, and only whole ones; or the kernel forbids this size.
    BlockSize,
}

impl std::fmt::Display for Limit {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(match self {
            Self::Registers => "registers",
            Self::Sgprs => "SGPRs",
            Self::SharedMemory => "shared memory",
            Self::Barriers => "barriers",
            Self::BlockSize => "block size",
        })
    }
}

impl Resources {
    /// The occupancy on a chip, for blocks of `threads` that each get `dynamic_shared_bytes` more
    /// at launch. It is `None` if the target lacks the facts.
    ///
    /// With no `threads`, the size is the one that the kernel requires. Failing that, on AMD it is
    /// the better of one wave and the largest block, as for clang. On NVIDIA it is the kernel's
    /// launch bound, or else the best size.
    pub fn occupancy_on(
        &self,
        target: &Target,
        threads: Option<u32>,
        dynamic_shared_bytes: u32,
    ) -> Option<Occupancy> {
        let shared = u64::from(self.shared_bytes) + u64::from(dynamic_shared_bytes);
        let wave = u64::from(self.wave_size).max(1);
        let bound = self.max_threads.map(u64::from);
        let sizes = match (threads.or(self.required_threads), target.family, bound) {
            (Some(threads), ..) => vec![threads.into()],
            (None, Family::Nvidia, Some(bound)) => vec![bound],
            (None, Family::Nvidia, None) => (1..=MAX_THREADS / wave).map(|n| n * wave).collect(),
            (None, ..) => {
                let largest = bound.unwrap_or(MAX_THREADS).min(MAX_THREADS);
                vec![wave.min(largest), largest]
            }
        };
        let at = |threads: u64| {
            let block = Block {
                waves: threads.div_ceil(wave).max(1),
                shared,
            };
            let mut room = match target.family {
                Family::Amdgpu => on_a_simd(self, target, block),
                Family::Nvidia => on_a_multiprocessor(self, target, block),
                Family::Spirv => None,
            }?;
            let is_required = (self.required_threads).is_none_or(|only| threads == u64::from(only));
            if !is_required
                || !(1..=bound.unwrap_or(MAX_THREADS).min(MAX_THREADS)).contains(&threads)
            {
                room.limits = vec![(Limit::BlockSize, 0)];
            }
            Some(room.occupancy(threads as u32))
        };
        // Among equals this takes the last, which is the largest block.
        (sizes.into_iter().filter_map(at)).max_by_key(|occupancy| occupancy.waves)
    }
}

#[derive(Clone, Copy)]
struct Block {
    waves: u64,
    shared: u64,
}

/// The waves that each resource would allow if it were the only one.
struct Room {
    max_waves: u64,
    limits: Vec<(Limit, u64)>,
}

impl Room {
    fn waves(&self) -> u64 {
        let each = self.limits.iter().map(|(_, waves)| *waves);
        each.fold(self.max_waves, u64::min)
    }

    fn occupancy(&self, threads: u32) -> Occupancy {
        let waves = self.waves();
        let binding =
            (self.limits.iter()).filter(|(_, own)| *own == waves && waves < self.max_waves);
        Occupancy {
            waves: waves as u32,
            max_waves: self.max_waves as u32,
            threads,
            limited_by: binding.map(|(limit, _)| *limit).collect(),
        }
    }
}

/// A fact that is a count. One that is 0 or absurd, in a user's target file, is as good as absent.
fn count(target: &Target, fact: &str) -> Option<u64> {
    let count = u32::try_from(target.facts.get(fact)?.as_int()?).ok()?;
    (count > 0).then_some(count.into())
}

/// How many takers of `each`, which is handed out in steps of `granule`, fit in `total`.
fn fitting(total: u64, each: u64, granule: u64) -> u64 {
    let fitting = total.checked_div(each.next_multiple_of(granule));
    fitting.unwrap_or(u32::MAX.into())
}

/// The VGPRs of an AMD SIMD, and the step in which it hands them out.
fn vector_store(target: &Target, wave_size: u32) -> Option<(u64, u64)> {
    let fact = |name| Some(count(target, name)? * if wave_size == 32 { 2 } else { 1 });
    fact("simd_vgprs").zip(fact("vgpr_granule"))
}

/// The most that each of a work-group's `waves` can have, if all are to start together.
pub(crate) fn most_vector_registers(
    target: &Target,
    wave_size: u32,
    wgp_mode: bool,
    waves: u32,
) -> Option<u32> {
    let (vgprs, granule) = vector_store(target, wave_size)?;
    let simds = count(target, "cu_simds")? << u32::from(wgp_mode);
    (vgprs / u64::from(waves).div_ceil(simds) / granule * granule)
        .try_into()
        .ok()
}

/// LLVM's figure: `GCNSubtarget::computeOccupancy`.
fn on_a_simd(kernel: &Resources, target: &Target, block: Block) -> Option<Room> {
    let fact = |name| count(target, name);
    let max_waves = fact("simd_waves")?;
    let units = if kernel.wgp_mode { 2 } else { 1 };
    let (simds, lds) = (fact("cu_simds")? * units, fact("lds_bytes")?);
    let on_busiest_simd = |blocks: u64| blocks.saturating_mul(block.waves).div_ceil(simds);
    let by_lds = match block.shared <= lds {
        true => fitting(lds * units, block.shared, 1),
        false => 0,
    };
    let mut by_size = max_waves * simds / block.waves;
    // A block of one wave needs no barrier.
    if block.waves > 1 {
        by_size = by_size.min(fact("cu_barriers")? * units);
    }
    let (vgprs, granule) = vector_store(target, kernel.wave_size)?;
    let by_vgprs = |used: u32| fitting(vgprs, used.into(), granule);
    let mut room = Room {
        max_waves,
        limits: vec![
            (Limit::SharedMemory, on_busiest_simd(by_lds)),
            (Limit::BlockSize, on_busiest_simd(by_size)),
        ],
    };
    if let (Some(total), Some(used)) = (fact("simd_sgprs"), kernel.sgprs) {
        room.limits
            .insert(0, (Limit::Sgprs, fitting(total, used.into(), 1)));
    }
    // The compiler asks for more registers than it uses where something else already sets the limit.
    let allocated = by_vgprs(kernel.allocated_registers.unwrap_or(kernel.registers));
    if allocated < room.waves() || allocated == by_vgprs(kernel.registers) {
        room.limits.insert(0, (Limit::Registers, allocated));
    }
    Some(room)
}

/// NVIDIA's figure, `cudaOccMaxActiveBlocksPerMultiprocessor`, for a kernel that has opted in to
/// all the shared memory that a block can have.
fn on_a_multiprocessor(kernel: &Resources, target: &Target, block: Block) -> Option<Room> {
    /// A block's registers must fit as if its warps were spread over this many partitions.
    const CHECKED_PARTITIONS: u64 = 4;
    let fact = |name| count(target, name);
    let max_waves = fact("sm_warps")?;
    let per_warp =
        (u64::from(kernel.registers) * 32).next_multiple_of(fact("warp_register_granule")?);
    let partitions = fact("sm_partitions")?;
    let checked = per_warp.saturating_mul(block.waves.next_multiple_of(CHECKED_PARTITIONS));
    let by_registers = match checked <= fact("registers_per_block")? {
        true => fitting(fact("sm_registers")? / partitions, per_warp, 1) * partitions / block.waves,
        false => 0,
    };
    let with_reserve = block.shared + fact("reserved_shared_bytes").unwrap_or(0);
    let by_shared = match block.shared <= fact("shared_bytes")? {
        true => fitting(
            fact("sm_shared_bytes")?,
            with_reserve,
            fact("shared_granule")?,
        ),
        false => 0,
    };
    let mut blocks = vec![
        (Limit::Registers, by_registers),
        (Limit::SharedMemory, by_shared),
    ];
    if let (Some(total), Some(used)) = (fact("sm_barriers"), kernel.barriers) {
        blocks.push((Limit::Barriers, fitting(total, used.into(), 1)));
    }
    blocks.push((
        Limit::BlockSize,
        fact("sm_blocks")?.min(max_waves / block.waves),
    ));
    let in_waves = |(limit, blocks): (Limit, u64)| (limit, blocks.saturating_mul(block.waves));
    Some(Room {
        max_waves,
        limits: blocks.into_iter().map(in_waves).collect(),
    })
}
