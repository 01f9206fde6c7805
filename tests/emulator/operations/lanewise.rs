//! Cases for an operation whose result in each lane is a function of that lane's inputs.

use super::case::{Case, Use};
use super::state::{Place, State, place};
use super::values::{DRAWS, Kind};
use crate::machine::VCC;
use proptest::prelude::RngExt;
use std::rc::Rc;

/// A DPP control, and the lane that it has each lane of a quad read.
const DPP: (&str, [usize; 4]) = ("quad_perm:[2,0,3,1]", [2, 0, 3, 1]);

type Results = Rc<dyn Fn(&[u64]) -> Vec<u64>>;

#[derive(Clone)]
pub struct Function {
    result: Kind,
    inputs: Vec<Kind>,
    /// Each result that is right, or none if the operation leaves it open.
    results: Results,
    /// Whether the lane's bit of VCC is one more input, and bit 32 of the result goes back there.
    carries: bool,
}

pub fn one_of(
    result: Kind,
    inputs: &[Kind],
    results: impl Fn(&[u64]) -> Vec<u64> + 'static,
) -> Function {
    Function {
        result,
        inputs: inputs.into(),
        results: Rc::new(results),
        carries: false,
    }
}

pub fn exactly(
    result: Kind,
    inputs: &[Kind],
    function: impl Fn(&[u64]) -> u64 + 'static,
) -> Function {
    one_of(result, inputs, move |inputs| vec![function(inputs)])
}

impl Function {
    pub fn with_carry(self) -> Self {
        Self {
            carries: true,
            ..self
        }
    }

    /// With registers of their own, with the result over each input, with an SGPR, and with DPP.
    pub fn cases(
        &self,
        Use {
            operation,
            variant,
            chip,
        }: Use,
    ) -> Vec<Case> {
        let names = Vec::from_iter(operation.operands.keys().map(String::as_str));
        // An accumulator is the result and the first input.
        let first_input = names.len() - self.inputs.len();
        let kinds = [self.result]
            .into_iter()
            .chain(self.inputs[1 - first_input..].iter().copied());
        let own = Vec::from_iter(kinds.zip(&names).zip(1..).map(|((kind, name), index)| {
            let has = |file: &char| {
                ["", "*2"]
                    .iter()
                    .any(|it| operation.takes(name, &format!("{file}{it}")))
            };
            place(
                ['v', 'a'].into_iter().find(has).unwrap_or('s'),
                4 * index,
                kind.registers(),
            )
        }));
        let case = |places: &[Place], dpp: bool| {
            let spelled = places.iter().zip(&names).map(|(place, name)| {
                match operation.takes(name, "first") {
                    true => place.first.to_string(),
                    false => place.to_string(),
                }
            });
            let arguments = Vec::from_iter(spelled.chain(dpp.then(|| format!("dpp='{}'", DPP.0))));
            let inputs = places[first_input..].to_vec();
            self.clone()
                .case(arguments.join(", "), places[0], inputs, dpp)
        };
        let changed = |index: usize, to: Place| {
            let mut places = own.clone();
            places[index] = to;
            case(&places, false)
        };

        // A scalar has one value a round, where a vector has one a lane.
        let rounds = if own[0].file == 's' {
            DRAWS / 5
        } else {
            DRAWS / chip.wave
        };
        let mut cases = vec![case(&own, false).rounds(rounds)];
        if !operation.takes(names[0], "apart") {
            let alike = own[1..]
                .iter()
                .filter(|it| (it.file, it.count) == (own[0].file, own[0].count));
            cases.extend(alike.map(|&input| changed(0, input)));
        }
        let fits_scalar = |words: &String| words.split(' ').any(|it| it == "s");
        let takes_scalar =
            operation.takes(names[1], "s") && variant.fits.get(names[1]).is_none_or(fits_scalar);
        // Before RDNA, an SGPR beside a literal or a carry has no encoding.
        if takes_scalar && chip.is_rdna() && own[0].file == 'v' {
            cases.push(
                changed(
                    1,
                    Place {
                        file: 's',
                        ..own[1]
                    },
                )
                .rounds(2),
            );
        }
        if operation.optional.contains_key("dpp") {
            cases.push(case(&own, true).with_all_lanes());
        }
        cases
    }

    fn case(self, arguments: String, result: Place, inputs: Vec<Place>, dpp: bool) -> Case {
        let drawn = Vec::from_iter(inputs.iter().copied().zip(self.inputs.clone()));
        let prepare = move |state: &mut State, random: &mut _, round: usize| {
            // The steps share no factor with DRAWS, so that one round has edges and random values.
            let size = state.lanes().len();
            let draw = |lane| if result.file == 's' { round * 5 } else { (round * size + lane) * 101 } % DRAWS;
            for (index, (place, kind)) in drawn.iter().enumerate() {
                state.fill(*place, |lane| kind.draw(random, draw(lane), index));
            }
            state.wave_mut().set_mask(VCC, random.random());
        };
        let expect = move |state: &mut State, got: &State| {
            let before = state.clone();
            // A chip clears the carries of lanes that are off, and the emulator may not.
            let mut carries = got.wave().mask(VCC);
            for lane in before.active() {
                let mut values = Vec::from_iter(inputs.iter().map(|&it| before.get(it, lane)));
                if dpp {
                    values[0] = before.get(inputs[0], lane & !3 | DPP.1[lane & 3]);
                }
                values.extend(self.carries.then(|| before.wave().mask(VCC) >> lane & 1));
                let (right, got) = ((self.results)(&values), got.get(result, lane));
                let is_right =
                    right.is_empty() || right.iter().any(|&it| self.result.same(it, got));
                state.set(result, lane, if is_right { got } else { right[0] });
                if self.carries {
                    carries = carries & !(1 << lane) | (right[0] >> 32 & 1) << lane;
                }
            }
            if self.carries {
                state.wave_mut().set_mask(VCC, carries);
            }
        };
        Case::new(arguments, prepare, expect)
    }
}
