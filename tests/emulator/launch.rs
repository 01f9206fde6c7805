//! Launches a kernel from its descriptor and metadata. Whatever they do not ask for is poison.

use crate::chip::Chip;
use crate::code_object::{CodeObject, Descriptor};
use crate::machine::{EXEC, Group, Machine, Outcome, POISON, Wave, poison, region_address};
use object::pod::{Pod, bytes_of_slice, bytes_of_slice_mut};
use serde_json::Value;

const TTMP: usize = 108;
/// Registers past the kernel's own, which must still be poison at its end.
const GUARD_REGISTERS: usize = 16;

pub enum Argument<'a> {
    Input(&'a [u8]),
    /// It starts as poison, so that a missing store shows.
    Output(&'a mut [u8]),
    Value(Vec<u8>),
}

pub fn input<T: Pod>(values: &[T]) -> Argument<'_> {
    Argument::Input(bytes_of_slice(values))
}

pub fn output<T: Pod>(values: &mut [T]) -> Argument<'_> {
    Argument::Output(bytes_of_slice_mut(values))
}

pub fn value<T: Pod>(value: T) -> Argument<'static> {
    Argument::Value(bytes_of_slice(&[value]).into())
}

/// The x, y and z of each place in a block, with x changing fastest.
pub fn places([x, y, z]: [usize; 3]) -> impl Iterator<Item = [u32; 3]> {
    (0..x * y * z).map(move |index| [index % x, index / x % y, index / (x * y)].map(|it| it as u32))
}

fn number(value: &Value) -> usize {
    value.as_u64().unwrap() as usize
}

impl CodeObject {
    pub fn group_size(&self, kernel: &str) -> [usize; 3] {
        let metadata = self.metadata(kernel);
        let size = [0, 1, 2].map(|axis| number(&metadata[".reqd_workgroup_size"][axis]));
        assert!(size.iter().product::<usize>() <= number(&metadata[".max_flat_workgroup_size"]));
        size
    }

    #[track_caller]
    pub fn launch(&self, kernel: &str, grid: [usize; 3], arguments: &mut [Argument]) {
        if let Err(fault) = self.try_launch(kernel, grid, arguments) {
            panic!("{kernel} on {}, grid {grid:?}: {fault}", self.chip);
        }
    }

    /// Runs a grid of work-groups. The error is what the kernel did that it must not.
    pub fn try_launch(
        &self,
        kernel: &str,
        grid: [usize; 3],
        arguments: &mut [Argument],
    ) -> Result<(), String> {
        let (chip, descriptor) = (self.chip, self.descriptor(kernel));
        let items = Vec::from_iter(places(self.group_size(kernel)));
        let groups = places(grid).map(|group| {
            let waves = items.chunks(chip.wave).zip(0..);
            let waves = waves.map(|(items, index)| start(chip, &descriptor, group, index, items));
            Group {
                lds: poison(descriptor.lds_bytes),
                waves: waves.collect(),
            }
        });
        let mut machine = Machine {
            chip,
            entry: descriptor.entry,
            regions: self.memory(kernel, &descriptor, arguments),
            groups: groups.collect(),
        };
        match machine.run() {
            Outcome::Ran { .. } => {}
            Outcome::Fault(fault) => return Err(fault),
            Outcome::Lacks(what) => panic!("{kernel} on {chip}: the emulator lacks {what}"),
        }

        for wave in machine.groups.iter().flat_map(|group| &group.waves) {
            let vgprs = &wave.vectors[descriptor.vgprs * chip.wave..];
            let agprs = &wave.accumulators[descriptor.agprs * chip.wave..];
            if vgprs.iter().chain(agprs).any(|&word| word != POISON) {
                return Err("a write to a register beyond the descriptor's count".into());
            }
        }
        for (argument, after) in arguments.iter_mut().zip(&machine.regions[2..]) {
            match argument {
                Argument::Output(bytes) => bytes.copy_from_slice(after),
                Argument::Input(bytes) if bytes != after => {
                    return Err("a store to an input".into());
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// The code, the arguments at the metadata's offsets, and a region for each argument.
    fn memory(
        &self,
        kernel: &str,
        descriptor: &Descriptor,
        arguments: &[Argument],
    ) -> Vec<Vec<u8>> {
        let declared = self.metadata(kernel)[".args"].as_array();
        let declared = declared.map_or(&[][..], Vec::as_slice);
        assert_eq!(declared.len(), arguments.len(), "arguments of {kernel}");
        // A runtime gives them 16 bytes at a time, and compiled kernels count on that.
        let block = poison(descriptor.argument_bytes.next_multiple_of(16));
        let mut regions = vec![self.image.clone(), block];
        for (declared, argument) in declared.iter().zip(arguments) {
            let pointer = region_address(regions.len()).to_le_bytes();
            let (kind, bytes, region) = match argument {
                Argument::Input(bytes) => ("global_buffer", &pointer[..], bytes.to_vec()),
                Argument::Output(bytes) => ("global_buffer", &pointer[..], poison(bytes.len())),
                Argument::Value(bytes) => ("by_value", &bytes[..], Vec::new()),
            };
            assert_eq!(declared[".value_kind"], kind, "{declared}");
            assert_eq!(declared[".size"], bytes.len(), "{declared}");
            let block = &mut regions[1][..descriptor.argument_bytes];
            block[number(&declared[".offset"])..][..bytes.len()].copy_from_slice(bytes);
            regions.push(region);
        }
        regions
    }
}

/// A wave as the hardware starts it.
fn start(
    chip: Chip,
    descriptor: &Descriptor,
    group: [u32; 3],
    index: u32,
    items: &[[u32; 3]],
) -> Wave {
    let [vgprs, agprs] =
        [descriptor.vgprs, descriptor.agprs].map(|it| (it + GUARD_REGISTERS).min(256));
    let mut wave = Wave::poisoned(chip, vgprs, agprs);
    wave.set_mask(EXEC, u64::MAX >> (64 - items.len()));
    if let Some(sgpr) = descriptor.arguments_sgpr {
        wave.set_pair(sgpr, region_address(1));
    }

    let [x, y, z] = [0, 1, 2].map(|axis| descriptor.group_ids[axis].then_some(group[axis]));
    if chip.has_ids_in_trap_registers() {
        wave.scalars[TTMP + 9] = x.unwrap_or(POISON);
        if y.or(z).is_some() {
            wave.scalars[TTMP + 7] = y.unwrap_or(POISON & 0xffff) | z.unwrap_or(0) << 16;
        }
        wave.scalars[TTMP + 8] = POISON & !(31 << 25) | index << 25;
    } else {
        for (id, sgpr) in [x, y, z].into_iter().flatten().zip(descriptor.user_sgprs..) {
            wave.scalars[sgpr] = id;
        }
    }

    for (lane, item) in items.iter().enumerate() {
        let ids = item[..descriptor.item_ids].iter().enumerate();
        if chip.packs_item_ids() {
            wave.vectors[lane] = ids.map(|(axis, id)| id << (10 * axis)).sum();
        } else {
            ids.for_each(|(axis, &id)| wave.vectors[axis * chip.wave + lane] = id);
        }
    }
    wave
}
