//! Cases for the operations that move values between lanes, or combine them.

use super::arithmetic::extreme;
use super::case::{Case, Use};
use super::state::{Place, State, place};
use super::values::{DRAWS, Kind};
use crate::machine::EXEC;
use crate::numbers::F32;
use proptest::prelude::RngExt;

const DST: Place = place('v', 4, 1);
const SRC: Place = place('v', 8, 1);
const ADDRESS: Place = place('v', 12, 1);
/// Holds a lane's number.
const LANE: Place = place('s', 12, 1);

/// `dst` = `src` of the lane that `source` gives, or as it was for none.
fn copies(
    dst: Place,
    more: &str,
    source: impl Fn(&State, usize) -> Option<usize> + 'static,
) -> Case {
    let prepare = |state: &mut State, random: &mut proptest::test_runner::TestRng, _| {
        let size = state.lanes().len() as u64;
        state.fill(SRC, |_| random.random());
        state.fill(ADDRESS, |_| 4 * random.random_range(0..size));
        state.fill(LANE, |_| random.random_range(0..size));
    };
    Case::new(format!("{dst}, {SRC}{more}"), prepare, move |state, _| {
        let before = state.clone();
        for lane in before.active() {
            if let Some(source) = source(&before, lane) {
                state.set(dst, lane, before.get(SRC, source));
            }
        }
    })
}

/// Into another register, and in place.
fn exchanges(
    more: &str,
    source: impl Fn(&State, usize) -> Option<usize> + Copy + 'static,
) -> Vec<Case> {
    [DST, SRC]
        .map(|dst| copies(dst, more, source).with_all_lanes())
        .into()
}

/// Neighbours first, then neighbouring pairs, and so on.
pub fn tree(values: &[u32], combine: fn(u32, u32) -> u32) -> u32 {
    match values.split_at(values.len() / 2) {
        ([], [value]) => *value,
        (low, high) => combine(tree(low, combine), tree(high, combine)),
    }
}

/// How a reduction such as `max_f32` combines two values.
pub fn combiner(reduction: &str) -> Option<fn(u32, u32) -> u32> {
    fn float(a: u32, b: u32, function: fn(f64, f64) -> f64) -> u32 {
        F32.encode(function(F32.decode(a.into()), F32.decode(b.into()))) as u32
    }
    Some(match reduction {
        "sum_u32" => u32::wrapping_add,
        "min_u32" => u32::min,
        "max_u32" => u32::max,
        "min_i32" => |a, b| (a as i32).min(b as i32) as u32,
        "max_i32" => |a, b| (a as i32).max(b as i32) as u32,
        "sum_f32" => |a, b| float(a, b, |a, b| a + b),
        "min_f32" => |a, b| float(a, b, |a, b| extreme(a, b, false)),
        "max_f32" => |a, b| float(a, b, |a, b| extreme(a, b, true)),
        _ => return None,
    })
}

fn reduces(dst: Place, kind: Kind, combine: fn(u32, u32) -> u32) -> Case {
    // Edge values would hide the others, so only the last lanes of some rounds have any.
    let prepare = move |state: &mut State, random: &mut _, round: usize| {
        let is_edge = |lane| round % 4 == 3 && lane % 16 == 15;
        state.fill(SRC, |lane| {
            kind.draw(
                random,
                if is_edge(lane) {
                    round + lane / 16
                } else {
                    DRAWS
                },
                0,
            )
        });
    };
    let case = Case::new(format!("{dst}, {SRC}"), prepare, move |state, got| {
        let values = Vec::from_iter(state.lanes().map(|lane| state.get(SRC, lane) as u32));
        let result = tree(&values, combine).into();
        state.fill(dst, |lane| {
            Some(got.get(dst, lane))
                .filter(|&it| kind.same(it, result))
                .unwrap_or(result)
        });
    });
    case.rounds(if dst == SRC { 2 } else { 12 })
}

pub fn cases(
    Use {
        operation,
        variant,
        chip,
    }: Use,
) -> Option<Vec<Case>> {
    let xor = |more: &str, distance: usize| exchanges(more, move |_, lane| Some(lane ^ distance));
    let one_lane = |dst: Place| {
        let last = chip.wave - 1;
        let given = |state: &State, _| Some(state.get(LANE, 0) as usize);
        vec![
            copies(dst, &format!(", {last}"), move |_, _| Some(last)),
            copies(dst, &format!(", {LANE}"), given).rounds(4),
        ]
    };
    let name = operation.name();
    if let Some(distance) = name.strip_prefix("lane_xor_") {
        return Some(xor("", distance.parse().ok()?));
    }
    if let Some(reduction) = name.strip_prefix("wave_") {
        let kind = if name.ends_with("f32") {
            Kind::Float(F32)
        } else {
            Kind::U32
        };
        let combine = combiner(reduction)?;
        return Some([DST, SRC].map(|dst| reduces(dst, kind, combine)).into());
    }
    Some(match name {
        "lane_xor" => {
            let (low, high) = variant.fits["distance"].split_once("..").unwrap();
            let distances = low.parse().unwrap()..=high.parse().unwrap();
            distances
                .flat_map(|it: usize| xor(&format!(", {it}"), it))
                .collect()
        }
        "mov_dpp" => {
            let shifted = |_: &State, lane| (lane % 16 >= 3 && lane / 16 != 1).then(|| lane - 3);
            let mut cases = exchanges(", 'row_mirror'", |_, lane| Some(lane ^ 15));
            cases.extend(exchanges(", 'row_shr:3 row_mask:0xd'", shifted));
            cases
        }
        "lane_gather" => exchanges(&format!(", {ADDRESS}"), |state, lane| {
            Some(state.get(ADDRESS, lane) as usize / 4)
        }),
        "read_lane" => one_lane(place('s', 4, 1)),
        "broadcast" => [DST, SRC].into_iter().flat_map(one_lane).collect(),
        "lane_id" => vec![Case::new(
            DST.to_string(),
            |_, _, _| {},
            |state, _| {
                for lane in state.active() {
                    state.set(DST, lane, lane as u64);
                }
            },
        )],
        "all_lanes" => vec![Case::new(
            "",
            |_, _, _| {},
            |state, _| state.wave_mut().set_mask(EXEC, u64::MAX),
        )],
        _ => return None,
    })
}
