//! The census, and the names that need no probe.

mod builtins;
mod census;
mod features;
mod mnemonics;
mod ptx;

use crate::common::catalogue;
use asmcaps::{Catalogue, Config, Flags, Lang, Matrix, Prober};

fn configs(prober: &Prober, targets: &str) -> Vec<Config> {
    prober.configs(targets, &Flags::default()).unwrap()
}

fn ask(prober: &Prober, names: &[&str], targets: &str) -> asmcaps::Result<Matrix> {
    prober.mnemonics(&Catalogue::default(), names, &configs(prober, targets))
}

/// Checks that each name has the answer that the tool gives to a use of it that was written by hand.
/// Each use has to be valid on one of the targets. It returns how many answers were no.
fn agree(prober: &Prober, lang: Lang, uses: &[(&str, String)], targets: &str) -> usize {
    let names = Vec::from_iter(uses.iter().map(|(name, _)| *name));
    let entry = |(at, (_, source)): (usize, &(&str, String))| {
        format!("[[probe]]\nid = 'use.n{at}'\nlang = '{lang}'\nsource = '''{source}'''\n")
    };
    let written = catalogue(&uses.iter().enumerate().map(entry).collect::<String>());
    let by_hand = prober.probe(&written, &configs(prober, targets)).unwrap();
    let by_name = ask(prober, &names, targets).unwrap();
    let mut refusals = 0;
    for (at, name) in names.iter().enumerate() {
        let id = format!("use.n{at}");
        let why = &by_hand.configs.last().unwrap().results[&*id].diagnostic;
        assert!(
            !by_hand.supporting(&id).unwrap().is_empty(),
            "{name}: {why:?}"
        );
        for (ours, theirs) in by_name.configs.iter().zip(&by_hand.configs) {
            let expected = theirs.supports(&id).unwrap();
            assert_eq!(
                ours.supports(name).unwrap(),
                expected,
                "{name} on {}",
                ours.name
            );
            refusals += usize::from(!expected);
        }
    }
    refusals
}
