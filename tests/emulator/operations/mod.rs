//! Runs every variant of every operation, on each emulated chip that has it.
//!
//! A case starts from registers that are set here, and every register and byte is compared after
//! it. So a variant also fails if it overwrites what it does not declare, or a lane that is off.

mod arithmetic;
mod case;
mod catalogue;
mod control;
mod gaps;
pub mod lanes;
mod lanewise;
mod list;
mod matrix;
mod memory;
mod state;
mod values;

use crate::chip::{CHIPS, Chip, GFX803, GFX942, OPERATIONS};
use crate::code_object::CodeObject;
use crate::common::{Sandbox, repo};
use crate::machine::{EXEC, Outcome};
use crate::numbers::seeded;
use case::{Case, Use};
use catalogue::{Operation, Variant};
use gaps::DEPARTURES;
use indexmap::IndexMap;
use proptest::prelude::RngExt;
use state::{Place, State, place};

/// What became of a variant. On several chips, the earliest of these counts.
#[derive(Clone, Debug, PartialEq, PartialOrd)]
enum Mark {
    Ran,
    /// It ran, with the driver moving values between lanes.
    Routed,
    Excused(&'static str),
    /// The emulator lacks this.
    Lacking(String),
}

impl Mark {
    fn why_not_run(&self) -> Option<String> {
        match self {
            Self::Ran | Self::Routed => None,
            Self::Excused(reason) => Some((*reason).into()),
            Self::Lacking(what) => Some(format!("The emulator lacks {what}")),
        }
    }
}

/// By the names of the operation and the variant.
type Marks = IndexMap<[String; 2], Mark>;

fn cases(used: Use) -> Option<Vec<Case>> {
    let function = arithmetic::function(used.operation.name());
    let others = [lanes::cases, matrix::cases, memory::cases, control::cases];
    (function.map(|it| it.cases(used))).or_else(|| others.iter().find_map(|cases| cases(used)))
}

/// Registers that no case uses, in the file of each example.
fn scratch(variant: &Variant) -> impl Iterator<Item = (&String, Place)> {
    variant
        .scratch
        .iter()
        .zip(0..)
        .map(|((name, example), index)| {
            let file = example.chars().next().unwrap();
            let first = 2 * index + if file == 's' { 60 } else { 36 };
            (name, place(file, first, 1 + example.matches(':').count()))
        })
}

/// The variants that a chip's assembler takes, best first.
fn variants_on(chip: Chip, operation: &Operation) -> Vec<Use<'_>> {
    let wave = chip.wave.to_string();
    let mut rows = OPERATIONS.configs.iter();
    let row = rows
        .find(|row| row.target == chip.name && row.flags.get("wave").is_none_or(|it| *it == wave));
    let cell = row.unwrap().answer(&operation.id);
    let names = Vec::from_iter(
        cell.iter()
            .flat_map(|cell| cell.variant.iter().chain(&cell.fallbacks)),
    );
    let variants = operation
        .variants
        .iter()
        .filter(|it| names.iter().any(|name| ***name == it.name));
    Vec::from_iter(variants.map(|variant| Use {
        operation,
        variant,
        chip,
    }))
}

/// One code object for a variant each of many operations, with a symbol for each case.
fn build(uses: &[(Use, Vec<Case>)], options: &str) -> CodeObject {
    let (mut template, mut options) = (String::from(".text\n"), options.to_owned());
    for (
        Use {
            operation, variant, ..
        },
        cases,
    ) in uses
    {
        options += &format!(" --variant {}={}", operation.id, variant.name);
        for (index, case) in cases.iter().enumerate() {
            let (symbol, [before, after]) = (format!("{}.{index}", operation.id), &case.around);
            let scratch = scratch(variant).map(|(name, place)| format!("{name}={place}"));
            let given = Some(case.arguments.clone()).filter(|it| !it.is_empty());
            let call = format!(
                "{}({})",
                operation.id,
                Vec::from_iter(given.into_iter().chain(scratch)).join(", ")
            );
            template += &format!(
                ".globl {symbol}\n{symbol}:\n{before}\n{{{{ {call} }}}}\n{after}\ns_endpgm\n"
            );
        }
    }
    uses[0].0.chip.build(&template, &options)
}

/// The error is the first wrong result.
fn run(
    object: &CodeObject,
    Use {
        operation, variant, ..
    }: Use,
    cases: &[Case],
) -> Result<Mark, String> {
    let (mut random, mut all_routed) = (seeded(), true);
    for (index, case) in cases.iter().enumerate() {
        let start = State::new(object, &format!("{}.{index}", operation.id));
        let masked_rounds = usize::from(case.masks && !operation.needs_all_lanes);
        for round in 0..case.rounds + masked_rounds {
            let mut wanted = start.clone();
            if round >= case.rounds {
                wanted
                    .wave_mut()
                    .set_mask(EXEC, random.random::<u64>() & !1 | 2);
            }
            (case.prepare)(&mut wanted, &mut random, round);
            let (mut got, active) = (wanted.clone(), wanted.active());
            let wrong = |what| format!("({}), round {round}: {what}", case.arguments);
            match got.0.run() {
                Outcome::Ran { routed } => all_routed &= routed,
                Outcome::Lacks(what) => return Ok(Mark::Lacking(what)),
                Outcome::Fault(fault) => return Err(wrong(fault)),
            }
            (case.expect)(&mut wanted, &got);

            let clobbers = variant
                .clobbers
                .iter()
                .filter(|it| *it != "exec" && !operation.gives.contains(it));
            let clobbers = clobbers.map(|name| got.named(name));
            for place in scratch(variant).map(|(_, place)| place).chain(clobbers) {
                for &lane in &active {
                    wanted.set(place, lane, got.get(place, lane));
                }
            }
            if let Some(difference) = got.difference(&wanted) {
                return Err(wrong(difference));
            }
        }
    }
    Ok(if all_routed { Mark::Routed } else { Mark::Ran })
}

#[test]
fn every_operation_has_a_case_or_a_reason() {
    for operation in &catalogue::operations() {
        for variant in &operation.variants {
            let cases = cases(Use {
                operation,
                variant,
                chip: GFX942,
            });
            let (has_case, reason) = (
                cases.is_some_and(|it| !it.is_empty()),
                gaps::unobservable(operation.name()),
            );
            assert_ne!(
                has_case,
                reason.is_some(),
                "{} {}",
                operation.id,
                variant.name
            );
        }
    }
}

#[derive(Default)]
struct Findings {
    marks: Marks,
    wrong: Vec<String>,
    /// The reasons of the departures that have excused a result.
    excuses: Vec<&'static str>,
}

impl Findings {
    /// Tries one variant each of some operations, on one chip.
    fn add<'a>(&mut self, uses: impl IntoIterator<Item = Use<'a>>, options: &str) {
        let uses = uses
            .into_iter()
            .map(|it| (it, cases(it).expect(&it.operation.id)));
        let uses = Vec::from_iter(uses);
        let object = build(&uses, options);
        for (used, cases) in &uses {
            let names = [used.operation.name(), &used.variant.name].map(String::from);
            let departure = DEPARTURES.iter().find(|it| it.covers(*used));
            let mark = match (run(&object, *used, cases), departure) {
                (Ok(mark), _) => mark,
                (Err(_), Some(departure)) => {
                    self.excuses.push(departure.reason);
                    Mark::Excused(departure.reason)
                }
                (Err(what), None) => {
                    self.wrong
                        .push(format!("{} on {} {what}", names.join("."), used.chip));
                    continue;
                }
            };
            if self.marks.get(&names).is_none_or(|known| mark < *known) {
                self.marks.insert(names, mark);
            }
        }
    }
}

/// Only gfx10 gets this variant. Its steps mean the same on gfx942, where a better one supersedes it.
fn try_lane_by_lane(findings: &mut Findings, operations: &[Operation]) {
    let text = std::fs::read_to_string(repo("probes/amdgcn/op/lane_xor.toml")).unwrap();
    let folder = Sandbox::new();
    let probes = folder.write(
        "lane_xor.toml",
        text.replace("\nsupersedes", "\n# supersedes"),
    );
    let options = format!(
        "--probes {}",
        shlex::try_quote(probes.to_str().unwrap()).unwrap()
    );
    let operation = operations
        .iter()
        .find(|it| it.name() == "lane_xor")
        .unwrap();
    let variant = operation
        .variants
        .iter()
        .find(|it| it.name == "lane_by_lane")
        .unwrap();
    findings.add(
        [Use {
            operation,
            variant,
            chip: GFX942,
        }],
        &options,
    );
}

#[test]
#[ignore = "needs tinygrad"]
fn on_emulator_every_variant_is_right_or_listed() {
    let (operations, mut findings) = (catalogue::operations(), Findings::default());
    for chip in CHIPS.into_iter().chain([GFX803]) {
        let observable = operations
            .iter()
            .filter(|it| gaps::unobservable(it.name()).is_none());
        let variants = Vec::from_iter(observable.map(|it| variants_on(chip, it)));
        for rank in 0..variants.iter().map(Vec::len).max().unwrap() {
            findings.add(variants.iter().filter_map(|it| it.get(rank)).copied(), "");
        }
    }
    try_lane_by_lane(&mut findings, &operations);
    assert!(
        findings.wrong.is_empty(),
        "wrong results:\n{}",
        findings.wrong.join("\n")
    );
    for reason in DEPARTURES.iter().map(|it| it.reason) {
        assert!(
            findings.excuses.contains(&reason),
            "this excuses nothing: {reason}"
        );
    }

    let mut marks = Marks::new();
    for operation in &operations {
        let reason = gaps::unobservable(operation.name())
            .unwrap_or("Only chips that the emulator lacks get it");
        for variant in &operation.variants {
            let names = [operation.name(), &variant.name].map(String::from);
            let mark = findings.marks.swap_remove(&names);
            marks.insert(names, mark.unwrap_or(Mark::Excused(reason)));
        }
    }
    list::check(&marks);
}
