//! Aliases with another meaning in a user's own assembly.

use super::{could_be_mnemonic, spelling};
use crate::{Catalogue, Config, Lang, Probe, Prober, Result};
use indexmap::{IndexMap, IndexSet};
use std::collections::BTreeSet;

impl Prober {
    /// A note for each mnemonic in AMD assembly that some of `configs` take as an alias with
    /// another meaning. No tool runs unless the text holds a mnemonic that has an `alias` probe.
    pub fn alias_notes(&self, input: &Probe, configs: &[Config]) -> Result<Vec<String>> {
        if !matches!(input.lang, Lang::Amdgcn | Lang::AmdgcnCpp) || configs.is_empty() {
            return Ok(Vec::new());
        }
        let (catalogue, mut notes) = (Catalogue::builtin(), Vec::new());
        for name in mnemonics_in(input.source()) {
            let probes = catalogue.mentioning(&name);
            for probe in probes.filter(|probe| is_alias_probe_for(probe, &name)) {
                let matrix = self.probe(&Catalogue::from_iter([probe.clone()]), configs)?;
                matrix.ensure_no_errors()?;
                let mut places: IndexMap<&str, IndexSet<&str>> = IndexMap::new();
                for row in &matrix.configs {
                    let cell = row.results.get(&probe.id);
                    if let Some(operation) = cell.and_then(|cell| cell.use_instead.as_deref()) {
                        places.entry(operation).or_default().insert(&row.name);
                    }
                }
                notes.extend(places.into_iter().map(|(operation, configs)| {
                    format!(
                        "on {}, `{name}` is an alias that means something else; use `{operation}`",
                        Vec::from_iter(configs).join(", ")
                    )
                }));
            }
        }
        Ok(notes)
    }
}

/// Whether a probe tells if `name`, with no suffix, is an alias with another meaning.
pub(super) fn is_alias_probe_for(probe: &Probe, name: &str) -> bool {
    let names = spelling::mnemonics(probe.source()).map(spelling::base);
    probe.definition.alias.is_some() && names.eq([name])
}

/// The word that starts each instruction, without its suffix.
fn mnemonics_in(source: &str) -> BTreeSet<String> {
    let first_words = source.lines().filter_map(|line| {
        let code = line.split(';').next()?.split("//").next()?;
        let mut words = code
            .split_whitespace()
            .flat_map(|word| word.split_inclusive(':'))
            .skip_while(|word| word.ends_with(':'));
        words.next().filter(|_| words.next() != Some("="))
    });
    first_words
        .map(str::to_ascii_lowercase)
        .filter(|word| could_be_mnemonic(word))
        .map(|word| spelling::base(&word).into())
        .collect()
}
