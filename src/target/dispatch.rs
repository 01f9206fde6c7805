//! The compatibility rule's results as tables, so that generated code needs no rule of its own.

use super::device::{Features, feature_words};
use super::spelling::Sm;
use super::{Config, Device, Family, Target, Targets};
use indexmap::IndexSet;

/// What the HSA runtime puts before a device's name.
pub(crate) const HSA_PREFIX: &str = "amdgcn-amd-amdhsa--";

/// The greatest number that the name of an NVIDIA target can have.
const LAST_VERSION: u32 = 999;

/// For each device, the number of the best config that it surely runs.
pub(crate) struct Dispatch {
    /// Chips by name, each with one result for each of [`Dispatch::endings`]. -1 is no config.
    pub(crate) chips: Vec<(String, Vec<i32>)>,
    /// NVIDIA chips by number, so that PTX also reaches those that do not exist yet.
    pub(crate) spans: Vec<Span>,
}

/// The devices from `sm_FIRST` to `sm_LAST`.
pub(crate) struct Span {
    pub(crate) first: u32,
    pub(crate) last: u32,
    pub(crate) config: i32,
    pub(crate) is_ptx: bool,
}

impl Dispatch {
    /// Takes each config with the number that the tables are to give for it.
    pub(crate) fn new<'a>(
        targets: &Targets,
        numbered: impl IntoIterator<Item = (usize, &'a Config)>,
    ) -> Self {
        let (numbers, configs): (Vec<usize>, Vec<&Config>) = numbered.into_iter().unzip();
        let best = |name: &str, features: Features| {
            let chip = targets.by_name(name)?;
            if chip.family != Family::Amdgpu && features != Features::default() {
                return None;
            }
            let choice = Device::new(chip, features).select(configs.iter().copied());
            let choice = choice.ok()??;
            Some((i32::try_from(numbers[choice.index]).ok()?, choice.is_ptx))
        };
        let built = || configs.iter().map(|config| config.target());

        let by_name = built().filter(|target| Sm::of(target).is_none());
        let names = IndexSet::<&String>::from_iter(by_name.flat_map(chips_of));
        let chips = names.into_iter().map(|name| {
            let results = endings().map(|(_, features)| best(name, features));
            let results = results.map(|result| result.map_or(-1, |(config, _)| config));
            (name.clone(), results.collect())
        });

        let mut spans: Vec<Span> = Vec::new();
        if let Some(oldest) = built().filter_map(Sm::of).map(|sm| sm.version).min() {
            // All chips past the major versions that anyone names are alike.
            let majors = built()
                .chain(targets.iter())
                .filter_map(Sm::of)
                .map(Sm::major);
            let beyond = (majors.max().unwrap_or(0) + 1)
                .saturating_mul(10)
                .min(LAST_VERSION);
            for first in oldest..=beyond {
                let Some((config, is_ptx)) = best(&format!("sm_{first}"), Features::default())
                else {
                    continue;
                };
                let last = if first == beyond { LAST_VERSION } else { first };
                match spans.last_mut() {
                    Some(span)
                        if (span.last + 1, span.config, span.is_ptx) == (first, config, is_ptx) =>
                    {
                        span.last = last
                    }
                    _ => spans.push(Span {
                        first,
                        last,
                        config,
                        is_ptx,
                    }),
                }
            }
        }
        Self {
            chips: chips.collect(),
            spans,
        }
    }

    /// All that can follow the chip in a device's name, such as `:sramecc+:xnack-`.
    pub(crate) fn endings() -> Vec<String> {
        endings().map(|(ending, _)| ending).collect()
    }
}

fn chips_of(target: &Target) -> &[String] {
    match target.is_generic() {
        true => &target.covers,
        false => std::slice::from_ref(&target.name),
    }
}

fn endings() -> impl Iterator<Item = (String, Features)> {
    const STATES: [Option<bool>; 3] = [None, Some(true), Some(false)];
    let all = STATES
        .into_iter()
        .flat_map(|one| STATES.map(|other| [one, other]));
    all.flat_map(|features| {
        let words = Vec::from_iter(feature_words(features).map(|word| format!(":{word}")));
        let orders = IndexSet::from([words.concat(), words.into_iter().rev().collect()]);
        orders.into_iter().map(move |ending| (ending, features))
    })
}
