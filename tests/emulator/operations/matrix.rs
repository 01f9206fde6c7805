//! Cases for the matrix multiplies, laid out as each variant's facts say.

use super::arithmetic::{field, fp8};
use super::case::{Case, Use};
use super::state::{Place, State, place};
use super::values::Kind;
use crate::numbers::{BF16, E4M3, F16, F32, F64, Format};
use serde::Deserialize;

#[derive(Clone, Copy, Deserialize)]
struct Facts {
    k: usize,
    input_regs: usize,
    acc_regs: usize,
    acc_file: char,
    replicated: bool,
    row_steps: [usize; 3],
}

/// A type of element. `None` is an integer.
#[derive(Clone, Copy)]
struct Element {
    format: Option<Format>,
    bits: usize,
    is_fnuz: bool,
}

impl Element {
    fn kind(self) -> Kind {
        self.format.map_or(Kind::U32, Kind::Exact)
    }

    /// The register, or pair, that holds a fragment's `index`th element.
    fn holder(self, fragment: Place, index: usize) -> Place {
        place(
            fragment.file,
            fragment.first + index * self.bits / 32,
            self.kind().registers(),
        )
    }

    fn read(self, state: &State, fragment: Place, lane: usize, index: usize) -> f64 {
        let bits = state.get(self.holder(fragment, index), lane) >> (index * self.bits % 32);
        match self.format {
            Some(E4M3) => fp8(bits, self.is_fnuz),
            Some(format) => format.decode(bits),
            None => field(bits, self.bits as u32, 0, true) as f64,
        }
    }
}

pub fn cases(
    Use {
        operation,
        variant,
        chip,
    }: Use,
) -> Option<Vec<Case>> {
    let is_fnuz = operation.name().ends_with("fnuz");
    let float = |format: Format| Element {
        format: Some(format),
        bits: format.bits() as usize,
        is_fnuz,
    };
    let integer = |bits| Element {
        format: None,
        bits,
        is_fnuz,
    };
    let (input, output) = match operation.name().strip_prefix("mma_")? {
        "f16" => (float(F16), float(F32)),
        "bf16" => (float(BF16), float(F32)),
        "fp8_ocp" | "fp8_fnuz" => (float(E4M3), float(F32)),
        "f32" => (float(F32), float(F32)),
        "f64" => (float(F64), float(F64)),
        "i8" => (integer(8), integer(32)),
        _ => return None,
    };
    let facts = Facts::deserialize(&variant.facts).unwrap();
    let acc = place(facts.acc_file, 0, facts.acc_regs);
    let [a, b] = [8, 16].map(|first| place('v', first, facts.input_regs));

    let prepare = move |state: &mut State, random: &mut _, _| {
        for (fragment, element) in [(acc, output), (a, input), (b, input)] {
            for index in 0..fragment.count * 32 / element.bits {
                let values = Vec::from_iter(
                    state
                        .lanes()
                        .map(|lane| element.kind().draw(random, 256 + lane, 0)),
                );
                let period = if facts.replicated && fragment != acc {
                    16
                } else {
                    chip.wave
                };
                state.fill(element.holder(fragment, index), |lane| {
                    values[lane % period]
                });
            }
        }
    };
    let expect = move |state: &mut State, got: &State| {
        let (before, each) = (state.clone(), facts.input_regs * 32 / input.bits);
        let read = |fragment, line: usize, k: usize| {
            input.read(&before, fragment, line + k / each * 16, k % each)
        };
        let [r, p, q] = facts.row_steps;
        for (lane, index) in before
            .lanes()
            .flat_map(|lane| (0..256 / chip.wave).map(move |index| (lane, index)))
        {
            let row = index * r + lane / 16 % 2 * p + lane / 32 * q;
            let products = (0..facts.k).map(|k| read(a, row, k) * read(b, lane % 16, k));
            let sum = products.sum::<f64>() + output.read(&before, acc, lane, index);
            let wanted = output.format.map_or(sum as i64 as u64, |it| it.encode(sum));
            let holder = output.holder(acc, index);
            let got = Some(got.get(holder, lane)).filter(|&it| output.kind().same(it, wanted));
            state.set(holder, lane, got.unwrap_or(wanted));
        }
    };
    Some(vec![
        Case::new("0, 8, 16", prepare, expect)
            .rounds(3)
            .with_all_lanes(),
    ])
}
