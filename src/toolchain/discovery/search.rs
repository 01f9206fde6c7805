//! The search for tools that nobody named.

use super::candidate::Found;
use super::{Identified, Toolchains, Unusable};
use crate::error::Result;
use crate::target::{Answerer, Config, Family, Lang, Targets};
use crate::toolchain::{Fit, KINDS, Kind, Tool};
use std::cmp::Reverse;
use std::sync::Arc;

/// The targets that share their tools: a family, except that Triton has a second ptxas for sm_90 and later.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Audience {
    pub family: Family,
    is_from_sm_90: bool,
}

impl From<Family> for Audience {
    fn from(family: Family) -> Self {
        Self {
            family,
            is_from_sm_90: false,
        }
    }
}

impl From<&Config> for Audience {
    fn from(config: &Config) -> Self {
        let (family, _, version, _) = config.target().sort_key();
        Self {
            family,
            is_from_sm_90: family == Family::Nvidia && version >= 90,
        }
    }
}

/// What a tool is wanted for.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Role {
    Main,
    /// To compile a user's source, as the vendor's compiler does.
    Vendor,
    Confirmer,
}

impl Role {
    pub(super) fn fit(
        self,
        kind: &dyn Kind,
        lang: Lang,
        family: Family,
        major: u32,
    ) -> Option<Fit> {
        match self {
            Self::Main => (kind.fit(lang, family, major)).filter(|fit| *fit != Fit::Vendor),
            Self::Vendor => (kind.fit(lang, family, major)).filter(|fit| *fit == Fit::Vendor),
            Self::Confirmer => kind.confirms(lang, family).then_some(Fit::Native),
        }
    }
}

impl Toolchains {
    /// The best tool that a search finds for a language.
    pub(super) fn search(&self, lang: Lang, role: Role, audience: Audience) -> Identified {
        let known = self
            .chosen
            .lock()
            .unwrap()
            .get(&(lang, role, audience))
            .cloned();
        if known.is_none() {
            crate::sys::ensure_descriptors().map_err(|why| Unusable::broken("".as_ref(), why))?;
        }
        let chosen = known.unwrap_or_else(|| self.best(lang, role, audience));
        self.chosen
            .lock()
            .unwrap()
            .insert((lang, role, audience), chosen.clone());
        chosen
    }

    /// Each file is ranked by the best that it could be, and is started only if that puts it first.
    fn best(&self, lang: Lang, role: Role, audience: Audience) -> Identified {
        let family = audience.family;
        let fit = |kind: usize, major| role.fit(KINDS[kind], lang, family, major);
        let kinds: Vec<usize> = (0..KINDS.len())
            .filter(|&kind| fit(kind, u32::MAX).is_some())
            .collect();
        let mut left = Vec::from_iter(kinds.iter().flat_map(|&kind| self.found(kind)));
        left.retain(|found| found.family.is_none_or(|only| only == family));
        let order = |found: &Found| {
            let version = found.best_version()?;
            let major = version.first().copied().unwrap_or(0);
            let is_last_resort = found.is_from_sm_90 && !audience.is_from_sm_90;
            let tier = (is_last_resort, Reverse(fit(found.kind, major)?), found.rank);
            Some((tier, Reverse(major), found.kind, Reverse(version)))
        };
        loop {
            // Another thread may start a file at any time, so this is read before it is ranked.
            let ranked = (left.iter()).filter_map(|&it| Some((it.known(), order(it)?, it)));
            let mut ranked = Vec::from_iter(ranked);
            ranked.sort_by(|a, b| a.1.cmp(&b.1));
            let Some(&(known, (tier, ..), first)) = ranked.first() else {
                break;
            };
            if let Some(candidate) = known {
                let tool = (candidate.tool.as_ref()).map_err(|why| candidate.failure(why))?;
                let chips = chips_of(tool, family).map_err(|why| candidate.failure(why))?;
                if chips.is_none_or(|chips| !chips.is_empty()) {
                    return Ok(tool.clone());
                }
                left.retain(|found| !std::ptr::eq(*found, first));
                continue;
            }
            // Those whose path states no release go side by side with the likeliest that does.
            let open = (ranked.iter()).take_while(|it| it.0.is_none() && it.1.0 == tier);
            let mut open = Vec::from_iter(open.map(|it| it.2));
            let stated = open.iter().position(|found| found.release().is_some());
            open.truncate(stated.map_or(usize::MAX, |at| at + 1));
            self.pool
                .map(&open, |found| self.look_closer(found, family));
        }
        Err(Unusable::absent(format!(
            "no tool for {lang} on {family} targets: {}",
            self.search_note(&kinds)
        )))
    }

    /// What to install, where we looked, and what we had to pass over.
    pub(super) fn search_note(&self, kinds: &[usize]) -> String {
        let hints: Vec<&str> = kinds
            .iter()
            .map(|&kind| KINDS[kind].install_hint())
            .collect();
        let labels = kinds
            .iter()
            .flat_map(|&kind| KINDS[kind].places())
            .map(|place| place.label);
        let labels: indexmap::IndexSet<String> = labels.collect();
        let mut note = hints.join(", or ");
        if !labels.is_empty() {
            note += &format!("\n  searched: {}", Vec::from_iter(labels).join(", "));
        }
        for candidate in kinds.iter().flat_map(|&kind| self.candidates(kind)) {
            let why = candidate.tool.as_ref().map_or_else(String::clone, |tool| {
                format!("{} cannot do this", tool.name())
            });
            note += &format!("\n  passed over {}: {why}", candidate.path.display());
        }
        note
    }
}

/// None for a kind of tool that has no list.
fn chips_of(tool: &Tool, family: Family) -> Result<Option<Vec<String>>, &'static str> {
    match tool.chips(family) {
        None if tool.kind.always_lists_chips() => Err("asked for its chips, it gave no list"),
        chips => Ok(chips),
    }
}

impl Toolchains {
    /// The chips of each lineup's tool for the family's main language, or why it has no such tool.
    fn chip_lists(&self, audience: Audience) -> Result<Vec<Result<Vec<String>, Unusable>>> {
        let lang = audience.family.main_lang();
        let list = |tool: Arc<Tool>| {
            let chips = chips_of(&tool, audience.family).map(Option::unwrap_or_default);
            chips.map_err(|why| {
                Unusable::broken(
                    tool.path(),
                    format!("{} cannot be used: {why}", tool.path().display()),
                )
            })
        };
        let lineups = self.lineups(audience, &[lang])?;
        Ok(lineups
            .iter()
            .map(|lineup| lineup.tool(lang).and_then(list))
            .collect())
    }
}

impl Answerer for Toolchains {
    fn chips(&self, family: Family) -> Result<Vec<String>> {
        // The chips that the database lacks or that were renamed are recent ones.
        let audience = Audience {
            family,
            is_from_sm_90: family == Family::Nvidia,
        };
        let mut all = Vec::new();
        for list in self.chip_lists(audience)? {
            match list {
                Err(failure) if failure.is_broken() => return Err(failure.into_error()),
                list => all.extend(list.unwrap_or_default()),
            }
        }
        Ok(all)
    }

    fn toolkits(&self, _targets: &Targets) -> Result<Vec<Vec<String>>> {
        let lists = self.chip_lists(Family::Nvidia.into())?.into_iter();
        lists
            .map(|list| list.map_err(Unusable::into_error))
            .collect()
    }
}
