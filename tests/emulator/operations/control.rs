//! Cases for the operations that compare, and that decide which lanes and instructions run.

use super::arithmetic::field;
use super::case::{Case, Use};
use super::catalogue::{Operation, Variant};
use super::state::{Place, State, place};
use super::values::{DRAWS, Kind};
use crate::machine::EXEC;
use crate::numbers::F32;
use proptest::prelude::RngExt;
use proptest::test_runner::TestRng;

const DST: Place = place('v', 4, 1);
const A: Place = place('v', 8, 1);
const B: Place = place('v', 12, 1);
const SCALARS: [Place; 2] = [place('s', 8, 1), place('s', 12, 1)];
const MASK: usize = 16;
const SAVED: usize = 20;

pub fn holds(test: &str, a: u64, b: u64) -> bool {
    let (condition, kind) = test.split_once('_').unwrap();
    let [a, b] = [a, b].map(|bits| match kind {
        "u32" => f64::from(bits as u32),
        "i32" => field(bits, 32, 0, true) as f64,
        _ => F32.decode(bits),
    });
    match condition {
        "lt" => a < b,
        "le" => a <= b,
        "eq" => a == b,
        "ge" => a >= b,
        "gt" => a > b,
        _ => a != b,
    }
}

/// An input in a register, or a literal.
#[derive(Clone, Copy)]
enum Input {
    In(Place),
    Literal,
}

const LITERAL: u64 = 0x3f80_8000;

impl Input {
    /// Of the first sort that a variant fits.
    fn fitting(variant: &Variant, operand: &str, first: usize) -> Self {
        match variant.fits.get(operand).map_or("v", |it| &it[..1]) {
            "i" => Self::Literal,
            file => Self::In(place(file.parse().unwrap(), first, 1)),
        }
    }

    fn get(self, state: &State, lane: usize) -> u64 {
        match self {
            Self::In(place) => state.get(place, lane),
            Self::Literal => LITERAL,
        }
    }

    fn text(self) -> String {
        match self {
            Self::In(place) => place.to_string(),
            Self::Literal => format!("'{LITERAL:#x}'"),
        }
    }
}

/// `expect` gets the lanes that are on, and where `a test b`. `arguments` has a `?` for those three.
fn comparing(
    arguments: &str,
    test: &str,
    inputs: [Input; 2],
    expect: impl Fn(&mut State, u64) + 'static,
) -> Case {
    let kind = if test.ends_with("f32") {
        Kind::Float(F32)
    } else {
        Kind::U32
    };
    let prepare = move |state: &mut State, random: &mut _, round: usize| {
        for (index, input) in inputs.into_iter().enumerate() {
            if let Input::In(place) = input {
                // Every third draw has the same edge value twice.
                let draw = |it: usize| {
                    if it.is_multiple_of(3) {
                        it % 16 * 17
                    } else {
                        it * 101 % DRAWS
                    }
                };
                state.fill(place, |lane| {
                    kind.draw(random, draw(round * 67 + lane), index)
                });
            }
        }
    };
    let (test, [a, b]) = (test.to_owned(), inputs);
    let arguments = arguments.replace('?', &format!("'{test}', {}, {}", a.text(), b.text()));
    let case = Case::new(arguments, prepare, move |state, _| {
        let lanes = state.active().into_iter();
        let passing = lanes
            .map(|lane| u64::from(holds(&test, a.get(state, lane), b.get(state, lane))) << lane);
        expect(state, passing.sum());
    });
    case.rounds(3)
}

/// The code between the branch and its label sets a register.
fn branches(operation: &Operation, test: &str) -> Case {
    let (label, skipped) = (format!(".L{}_{test}", operation.name()), place('s', 4, 1));
    let jumps_if = operation.name() == "branch_if";
    let case = comparing(
        &format!("?, '{label}'"),
        test,
        SCALARS.map(Input::In),
        move |state, passing| {
            if (passing != 0) != jumps_if {
                state.set(skipped, 0, 7);
            }
        },
    );
    case.between("", format!("s_mov_b32 s4, 7\n{label}:"))
        .rounds(12)
}

pub fn cases(
    Use {
        operation,
        variant,
        chip,
    }: Use,
) -> Option<Vec<Case>> {
    let [mask, saved] = [MASK, SAVED].map(|first| place('s', first, chip.wave / 32));
    let noise = |state: &mut State, random: &mut TestRng, _| {
        for place in [
            A,
            B,
            place('a', 4, 1),
            place('s', 4, 1),
            place('v', 4, 1),
            place('s', MASK, 2),
        ] {
            state.fill(place, |_| random.random());
        }
    };
    let exec = |state: &State| state.wave().mask(EXEC);
    let set_exec = |state: &mut State, lanes| state.wave_mut().set_mask(EXEC, lanes);
    let keep = move |state: &mut State| set_exec(state, exec(state) & state.get(mask, 0));
    let tests = operation.keywords("test");
    Some(match operation.name() {
        "cmpx" => (["lt_u32", "ge_i32", "eq_u32", "gt_f32"].iter())
            .map(|test| comparing("?", test, [A, B].map(Input::In), set_exec))
            .collect(),
        "compare" => {
            let inputs = [
                Input::fitting(variant, "a", A.first),
                Input::fitting(variant, "b", B.first),
            ];
            let set_mask = move |state: &mut State, passing| state.set(mask, 0, passing);
            Vec::from_iter(
                tests.map(|test| comparing(&format!("{mask}, ?"), test, inputs, set_mask)),
            )
        }
        "branch_if" | "branch_unless" => tests.map(|test| branches(operation, test)).collect(),
        "select_b32" => Vec::from([DST, A, B].map(|dst| {
            Case::new(
                format!("{dst}, {mask}, {A}, {B}"),
                noise,
                move |state, _| {
                    for lane in state.active() {
                        let chosen = if state.get(mask, 0) >> lane & 1 == 1 {
                            A
                        } else {
                            B
                        };
                        state.set(dst, lane, state.get(chosen, lane));
                    }
                },
            )
        })),
        "copy_b32" => {
            let dst = place(variant.fits["dst"].parse().unwrap(), 0, 1);
            let src = Input::fitting(variant, "src", 4);
            vec![Case::new(
                format!("{dst}, {}", src.text()),
                noise,
                move |state, _| {
                    for lane in state.active() {
                        state.set(dst, lane, src.get(state, lane));
                    }
                },
            )]
        }
        "mask_lanes" => vec![Case::new(
            format!("{saved}, {mask}"),
            noise,
            move |state, _| {
                state.set(saved, 0, exec(state));
                keep(state);
            },
        )],
        "keep_lanes" => vec![Case::new(mask.to_string(), noise, move |state, _| {
            keep(state)
        })],
        "restore_lanes" => vec![Case::new(mask.to_string(), noise, move |state, _| {
            set_exec(state, state.get(mask, 0))
        })],
        _ => return None,
    })
}
