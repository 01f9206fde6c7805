//! Cases for loads, stores and atomics. Each lane has a slot of its own, out of order.

use super::case::{Case, Use};
use super::state::{BYTES, Place, State, place};
use super::values::{DRAWS, Kind};
use crate::numbers::{F16, F32, F64, Format};
use proptest::prelude::RngExt;
use proptest::test_runner::TestRng;

const OFFSET: Place = place('v', 12, 1);
const POINTER: Place = place('v', 14, 2);
const BASE: Place = place('s', 20, 2);
const RESOURCE: Place = place('s', 24, 4);
const SOFFSET: Place = place('s', 28, 1);
/// Every way of addressing puts the first slot here.
const START: usize = 96;

fn slot(lane: usize, size: usize) -> usize {
    (lane * 7 + 3) % 64 * size
}

/// Fills memory with noise, and sets the registers of every way of addressing.
fn prepare(state: &mut State, random: &mut TestRng, size: usize) {
    let address = State::memory_address();
    random.fill(state.bytes(false));
    random.fill(state.bytes(true));
    state.fill(OFFSET, |lane| (slot(lane, size) + 16) as u64);
    state.fill(POINTER, |lane| {
        address + (slot(lane, size) + START + 32) as u64
    });
    state.set(BASE, 0, address + 48);
    state.set(place('s', RESOURCE.first, 2), 0, address);
    state.set(
        place('s', RESOURCE.first + 2, 2),
        0,
        0x2_0000 << 32 | BYTES as u64,
    );
    state.set(SOFFSET, 0, 48);
}

/// The arguments that follow the data.
fn addresses(space: &str) -> Vec<String> {
    match space {
        "global" => vec![
            format!("{OFFSET}, {BASE}, imm=32"),
            format!("{POINTER}, 'off', imm=-32"),
        ],
        "buffer" => vec![format!("{OFFSET}, {RESOURCE}, {SOFFSET}, imm=32")],
        _ => vec![format!("{OFFSET}, imm=80")],
    }
}

fn read(bytes: &[u8]) -> u64 {
    bytes
        .iter()
        .rev()
        .fold(0, |value, &byte| value << 8 | u64::from(byte))
}

/// A load, or a store, of `size` bytes a lane.
fn moves(address: &str, in_lds: bool, size: usize, is_load: bool) -> Case {
    let data = place('v', 4, size.div_ceil(4));
    let prepare = move |state: &mut State, random: &mut TestRng, _| {
        prepare(state, random, size);
        for index in 0..data.count {
            state.fill(data.part(index), |_| random.random());
        }
    };
    Case::new(format!("{data}, {address}"), prepare, move |state, _| {
        for (lane, index) in state
            .active()
            .into_iter()
            .flat_map(|lane| (0..data.count).map(move |it| (lane, it)))
        {
            let (at, length) = (START + slot(lane, size) + 4 * index, size.min(4));
            if is_load {
                let value = read(&state.bytes(in_lds)[at..][..length]);
                state.set(data.part(index), lane, value);
            } else {
                let value = state.get(data.part(index), lane).to_le_bytes();
                state.bytes(in_lds)[at..][..length].copy_from_slice(&value[..length]);
            }
        }
    })
}

/// Two lanes add to each slot, so the sums must be exact.
fn adds(address: &str, in_lds: bool, format: Format) -> Case {
    let kind = Kind::Exact(format);
    let (data, size) = (place('v', 4, kind.registers()), 4 * kind.registers());
    let prepare = move |state: &mut State, random: &mut TestRng, _| {
        prepare(state, random, size);
        for place in [OFFSET, POINTER] {
            let before = state.clone();
            state.fill(place, |lane| before.get(place, lane / 2));
        }
        state.fill(data, |_| kind.draw(random, DRAWS, 0));
        for bytes in state.bytes(in_lds).chunks_mut(size) {
            bytes.copy_from_slice(&kind.draw(random, DRAWS, 0).to_le_bytes()[..size]);
        }
    };
    Case::new(format!("{data}, {address}"), prepare, move |state, _| {
        let length = format.bits() as usize / 8;
        for (lane, byte) in state
            .active()
            .into_iter()
            .flat_map(|lane| (0..size).step_by(length).map(move |it| (lane, it)))
        {
            let addend = format.decode(state.get(data, lane) >> (8 * byte));
            let bytes = &mut state.bytes(in_lds)[START + slot(lane / 2, size) + byte..][..length];
            let sum = format.encode(format.decode(read(bytes)) + addend);
            bytes.copy_from_slice(&sum.to_le_bytes()[..length]);
        }
    })
}

fn copies_to_lds(space: &str, size: usize) -> Case {
    let source = if space == "global" {
        BASE.to_string()
    } else {
        format!("{RESOURCE}, {SOFFSET}")
    };
    let prepare = move |state: &mut State, random: &mut _, _| prepare(state, random, size);
    Case::new(
        format!("32, {OFFSET}, {source}"),
        prepare,
        move |state, _| {
            for lane in state.active() {
                // There is no `imm` here.
                let bytes = state.bytes(false)[START - 32 + slot(lane, size)..][..size].to_vec();
                state.bytes(true)[32 + size * lane..][..size].copy_from_slice(&bytes);
            }
        },
    )
}

fn loads_scalars(size: usize) -> Case {
    let data = place('s', 32, size / 4);
    let prepare = |state: &mut State, random: &mut _, _| prepare(state, random, 0);
    // The bytes lie on both sides of a multiple of 2³².
    Case::new(format!("{data}, {BASE}, 204"), prepare, move |state, _| {
        for index in 0..data.count {
            let value = read(&state.bytes(false)[48 + 204 + 4 * index..][..4]);
            state.set(data.part(index), 0, value);
        }
    })
}

/// Loads through the descriptor that the operation makes, for a buffer that ends among the slots.
fn describes() -> Case {
    const END: usize = 128;
    let (made, data) = (place('s', 32, 4), place('v', 4, 1));
    let prepare = |state: &mut State, random: &mut _, _| {
        prepare(state, random, 4);
        state.set(SOFFSET, 0, 0);
    };
    let case = Case::new(
        format!("32, {}, {END}", BASE.first),
        prepare,
        move |state, got| {
            for index in 0..made.count {
                state.set(made.part(index), 0, got.get(made.part(index), 0));
            }
            for lane in state.active() {
                let offset = state.get(OFFSET, lane) as usize;
                let value = read(&state.bytes(false)[48 + offset..][..4]);
                state.set(data, lane, if offset < END { value } else { 0 });
            }
        },
    );
    case.between(
        "",
        format!("{{{{ op.buffer_load_b32({data}, {OFFSET}, {made}, {SOFFSET}) }}}}"),
    )
}

/// The first wave loads what the second stored before the barrier, and the other way round.
fn meets() -> Case {
    let prepare = |state: &mut State, random: &mut TestRng, _| {
        let waves = [0, 256].map(|start| {
            state.fill(place('v', 4, 1), |_| random.random());
            state.fill(place('v', 5, 1), |lane| start + 4 * lane as u64);
            state.fill(place('v', 6, 1), |lane| 256 - start + 4 * lane as u64);
            state.wave().clone()
        });
        state.0.groups[0].waves = waves.into();
    };
    let case = Case::new("", prepare, |state, _| {
        let group = &mut state.0.groups[0];
        let size = group.waves[0].size;
        let stored = Vec::from_iter(
            group
                .waves
                .iter()
                .map(|it| it.vectors[4 * size..][..size].to_vec()),
        );
        for (index, values) in stored.iter().enumerate() {
            group.lds[256 * index..][..4 * size]
                .copy_from_slice(object::pod::bytes_of_slice(values));
            group.waves[1 - index].vectors[7 * size..][..size].copy_from_slice(values);
        }
    });
    case.between("ds_write_b32 v5, v4", "ds_read_b32 v7, v6")
        .with_all_lanes()
}

pub fn cases(Use { operation, .. }: Use) -> Option<Vec<Case>> {
    let bytes = |size: &str| Some(size[1..].parse::<usize>().ok()? / 8);
    let each = |space: &str, case: &dyn Fn(&str, bool) -> Case| {
        Vec::from_iter(
            addresses(space)
                .iter()
                .map(|address| case(address, space == "lds")),
        )
    };
    Some(match Vec::from_iter(operation.name().split('_'))[..] {
        ["s", "load", size] => vec![loads_scalars(bytes(size)?)],
        [space, access @ ("load" | "store"), size]
        | [
            space,
            access @ ("load" | "store"),
            size,
            "stream" | "coherent",
        ] => {
            let size = bytes(size)?;
            each(space, &|address, in_lds| {
                moves(address, in_lds, size, access == "load")
            })
        }
        [space, "atomic", "add", ref name @ ..] => {
            let format = match name {
                ["f32"] => F32,
                ["f64"] => F64,
                ["pk", "f16"] => F16,
                _ => return None,
            };
            each(space, &|address, in_lds| adds(address, in_lds, format))
        }
        [space, "to", "lds", size] => vec![copies_to_lds(space, bytes(size)?)],
        ["buffer", "descriptor"] => vec![describes()],
        ["barrier"] => vec![meets()],
        _ => return None,
    })
}
