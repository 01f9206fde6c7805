//! What a name that is no probe's id stands for.

use super::names::could_be_mnemonic;
use super::ptx::grammar;
use super::{Feature, builtin};
use crate::target::{Family, Lang};

/// The kinds of name that need no probe. The spelling alone decides.
#[derive(Clone, Copy)]
pub(crate) enum Kind {
    Feature(&'static Feature),
    /// With the language that has it.
    Builtin(Lang),
    /// A PTX instruction, whole or as a prefix.
    Ptx,
    /// An AMD instruction.
    Mnemonic,
}

impl Kind {
    pub(crate) fn of(name: &str) -> Option<Self> {
        let feature = Feature::all().iter().find(|feature| feature.name == name);
        (feature.map(Self::Feature))
            .or_else(|| builtin::lang_of(name).map(Self::Builtin))
            .or_else(|| grammar::could_be_ptx(name).then_some(Self::Ptx))
            .or_else(|| could_be_mnemonic(name).then_some(Self::Mnemonic))
    }

    /// The language in which a family is asked, unless the name does not apply to it.
    pub(crate) fn lang(self, family: Family) -> Option<Lang> {
        let lang = match self {
            Self::Feature(feature) => feature.probes.get(&family).map(|_| family.main_lang())?,
            Self::Builtin(lang) => lang,
            Self::Ptx => Lang::Ptx,
            Self::Mnemonic => Lang::Amdgcn,
        };
        lang.families().contains(&family).then_some(lang)
    }

    pub(crate) fn families(self) -> Vec<Family> {
        Vec::from_iter((Family::ALL.into_iter()).filter(|family| self.lang(*family).is_some()))
    }
}

pub(crate) fn is_mnemonic(name: &str) -> bool {
    matches!(Kind::of(name), Some(Kind::Mnemonic))
}

/// The names that stand for the features and for every PTX instruction, as suggestions for a slip.
pub(crate) fn plain_names(name: &str) -> Vec<String> {
    let features = Feature::all().iter().map(|feature| feature.name.clone());
    let rest = name.find('.').map_or("", |at| &name[at..]);
    let instructions = grammar::opcodes().map(|opcode| format!("{opcode}{rest}"));
    let instructions = instructions.filter(|it| grammar::has_known_modifiers(it));
    let mended = grammar::could_be_ptx(name).then(|| grammar::neighbours(name));
    let all = features
        .chain(instructions)
        .chain(mended.into_iter().flatten());
    // A word of three letters is near to too many others.
    Vec::from_iter(all.filter(|other| other != name && other.len() > 3))
}
