//! Names in queries and templates that are no probe: features, instructions and builtins.

use super::Oracle;
use crate::error::{Error, Result};
use crate::isa::{Kind, members};
use crate::target::{Config, Family, Lang};

impl Oracle {
    /// Whether the catalogue or the saved matrix has a probe with this id. It hides any other meaning.
    pub(super) fn is_probe(&self, name: &str) -> bool {
        self.catalogue.find(name).is_some() || self.is_saved_probe(name)
    }

    /// Only a probe is saved with a hash.
    pub(super) fn is_saved_probe(&self, name: &str) -> bool {
        let saved = self.saved.as_ref().and_then(|it| it.probes.get(name));
        saved.is_some_and(|info| !info.hash.is_empty())
    }

    /// What a name is, if no probe or saved cell has it and this oracle can answer for it anyway.
    /// A saved matrix can for a group whose members it holds.
    pub(super) fn kind_of(&self, name: &str) -> Option<Kind> {
        let has_members = || (members(name, &Family::ALL).iter()).any(|id| self.knows(id));
        let can_answer = !self.knows(name) && (self.is_live() || has_members());
        can_answer.then(|| Kind::of(name))?
    }

    /// The language in which a family is asked about a probe or any other name.
    pub(super) fn lang_of(&self, name: &str, family: Family) -> Option<Lang> {
        let probe = self.catalogue.find(name);
        (probe.map(|probe| probe.lang)).or_else(|| Kind::of(name)?.lang(family))
    }

    /// With no config of its family the name would never be asked about, and a mistyped flag would
    /// pass for an instruction of another family.
    pub(super) fn families_of_kind(
        &self,
        name: &str,
        kind: Kind,
        configs: &[Config],
    ) -> Result<Vec<Family>> {
        let is_asked = |config: &Config| kind.lang(config.target().family).is_some();
        let is_real = || self.prober.is_name_anywhere(&self.catalogue, name, kind);
        match configs.iter().any(is_asked) || is_real() {
            true => Ok(kind.families()),
            false => Err(self.unknown(name, configs)),
        }
    }

    /// The error for a name that has no probe and no saved cell.
    pub(super) fn lacks(&self, name: &str, configs: &[Config]) -> Error {
        // AMD's manuals write mnemonics in capitals.
        let lower = name.to_ascii_lowercase();
        let is_real = |kind| self.prober.is_name_anywhere(&self.catalogue, &lower, kind);
        if lower != name && self.kind_of(&lower).is_some_and(is_real) {
            return Error::unknown("name", name, [&lower]);
        }
        let unknown = self.unknown(name, configs);
        if self.is_live() || Kind::of(name).is_none() {
            return unknown;
        }
        Error::NoVerdict(format!(
            "{unknown} (a saved matrix has instructions and builtins only if `asmcaps isa` wrote it)"
        ))
    }
}

/// A name that is no instruction may be a slip for a probe, a flag or a fact as well.
pub(super) fn with_other_names(error: Error, configs: &[Config]) -> Error {
    match error {
        Error::Several(errors) => {
            let each = |error| with_other_names(error, configs);
            Error::Several(errors.into_iter().map(each).collect())
        }
        Error::Unknown {
            what: "instruction",
            name,
            mut nearest,
        } => {
            nearest.extend(configs.iter().take(1).flat_map(Config::value_names));
            Error::unknown("probe or instruction", &name, nearest)
        }
        other => other,
    }
}
