//! The search for tools that nobody named.

use super::{Identified, Toolchains, Unusable, distinct};
use crate::error::Result;
use crate::target::{Answerer, Config, Family, Lang, Targets};
use crate::text::version_numbers;
use crate::toolchain::{Fit, KINDS, Kind, Tool};
use std::cmp::Reverse;
use std::path::PathBuf;
use std::sync::Arc;

const NAMED: &str = "--toolchain";
/// The rank of every place that is not a preferred one.
const GENERAL: usize = usize::MAX;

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

/// A file that was looked at in a search.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Candidate {
    /// The file.
    pub path: PathBuf,
    /// Where it was found, such as `$ROCM_PATH` or `--toolchain`.
    pub place: String,
    /// The tool, or why the file is not a usable one.
    pub tool: Result<Arc<Tool>, String>,
    /// Its position among the preferred places, or [`GENERAL`].
    pub(super) rank: usize,
    /// The only family that its place is for.
    family: Option<Family>,
    is_from_sm_90: bool,
    /// If it is unusable and must not be passed over, the highest major version that it could have.
    could_be: Option<u32>,
}

impl Candidate {
    /// Why it would be chosen over the other candidates.
    pub fn why_chosen(&self) -> String {
        match self.rank {
            _ if self.place == NAMED => "it was named".into(),
            GENERAL => "it is the newest found".into(),
            _ => format!("{} comes first in the search", self.place),
        }
    }

    /// The version with which it competes. A file that is simply no tool has none.
    pub(super) fn version(&self) -> Option<Vec<u32>> {
        match &self.tool {
            Ok(tool) => Some(version_numbers(&tool.version)),
            Err(_) => self.could_be.map(|major| vec![major, u32::MAX]),
        }
    }

    fn failure(&self, why: &str) -> Unusable {
        let (place, path) = (&self.place, self.path.display());
        Unusable::broken(
            &self.path,
            format!(
                "{place} leads to {path}, which cannot be used: {why}\n  no other tool is taken in its place, unless --toolchain names one"
            ),
        )
    }
}

impl Toolchains {
    /// Every file of one kind in its places.
    pub(super) fn candidates(&self, kind: usize) -> &[Candidate] {
        self.found[kind].get_or_init(|| {
            let kind = KINDS[kind];
            let mut files = Vec::new();
            let places = kind.places();
            for (position, place) in places.iter().enumerate() {
                let held = place.files(kind, &self.listings).into_iter();
                files.extend(held.map(|path| (position, path, None)));
                let absent = place.broken_promise(kind, &self.listings);
                files.extend(absent.map(|(path, why)| (position, path, Some(why))));
            }
            // A ROCm clang that is also on the path is a candidate for other families too.
            let files = [(true, true), (true, false), (false, false), (false, true)].map(|sort| {
                let mut files = files.clone();
                files.retain(|&(position, ..)| {
                    (
                        places[position].is_preferred,
                        places[position].is_from_sm_90,
                    ) == sort
                });
                distinct(files, |(_, path, _)| path)
            });
            self.pool.map(&files.concat(), |(position, path, absence)| {
                let place = &places[*position];
                let tool = match absence {
                    Some(why) => Err(Unusable::absent(why)),
                    None => self.identify(path),
                };
                // To pass over what a variable leads to would be to ignore the user.
                let insisted = place.setting.as_ref().map(|_| u32::MAX);
                Candidate {
                    path: path.clone(),
                    place: place.label.clone(),
                    could_be: tool
                        .as_ref()
                        .err()
                        .and_then(|why| why.could_be.or(insisted)),
                    tool: tool.map_err(|why| why.to_string()),
                    rank: if place.is_preferred {
                        *position
                    } else {
                        GENERAL
                    },
                    family: place.family,
                    is_from_sm_90: place.is_from_sm_90,
                }
            })
        })
    }

    /// Everything that was named or can be found.
    pub(crate) fn all_candidates(&self) -> Result<Vec<Candidate>> {
        let named = self.named()?.iter().flat_map(|named| &named.tools);
        let compilers = self.named_compilers()?;
        let named = named.chain(&compilers).map(|tool| Candidate {
            path: tool.path().into(),
            place: NAMED.into(),
            tool: Ok(tool.clone()),
            rank: GENERAL,
            family: None,
            is_from_sm_90: false,
            could_be: None,
        });
        let found = (0..KINDS.len()).flat_map(|kind| self.candidates(kind).iter().cloned());
        // A variable that leads to nothing does so for every kind.
        let mut seen = std::collections::HashSet::new();
        let found = found.filter(|found| seen.insert((found.place.clone(), found.path.clone())));
        Ok(named.chain(found).collect())
    }

    /// The first tool of some kinds that has a major version.
    pub(crate) fn of_release(
        &self,
        major: u32,
        is_wanted: impl Fn(&dyn Kind) -> bool,
    ) -> Result<Option<Arc<Tool>>> {
        let suits = |tool: &Tool| is_wanted(tool.kind) && tool.major() == major;
        let mut named = self.named()?.iter().flat_map(|named| &named.tools);
        if let Some(tool) = named.find(|tool| suits(tool)) {
            return Ok(Some(tool.clone()));
        }
        let kinds = (0..KINDS.len()).filter(|&kind| is_wanted(KINDS[kind]));
        for candidate in kinds.flat_map(|kind| self.candidates(kind)) {
            match (&candidate.tool, candidate.could_be) {
                (Ok(tool), _) if suits(tool) => return Ok(Some(tool.clone())),
                (Err(why), Some(own))
                    if [major, u32::MAX].contains(&own) && candidate.path.is_file() =>
                {
                    return Err(candidate.failure(why).into_error());
                }
                _ => {}
            }
        }
        Ok(None)
    }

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

    fn best(&self, lang: Lang, role: Role, audience: Audience) -> Identified {
        let family = audience.family;
        let fit = |kind: usize, major| role.fit(KINDS[kind], lang, family, major);
        let kinds: Vec<usize> = (0..KINDS.len())
            .filter(|&kind| fit(kind, u32::MAX).is_some())
            .collect();
        let mut ranked = Vec::new();
        for (&kind, candidates) in kinds
            .iter()
            .zip(self.pool.map(&kinds, |&kind| self.candidates(kind)))
        {
            for candidate in candidates
                .iter()
                .filter(|candidate| candidate.family.is_none_or(|only| only == family))
            {
                let Some(version) = candidate.version() else {
                    continue;
                };
                let major = version.first().copied().unwrap_or(0);
                let is_last_resort = candidate.is_from_sm_90 && !audience.is_from_sm_90;
                let order = |fit| {
                    (
                        is_last_resort,
                        Reverse(fit),
                        candidate.rank,
                        Reverse(major),
                        kind,
                        Reverse(version),
                    )
                };
                ranked.extend(fit(kind, major).map(|fit| (order(fit), candidate)));
            }
        }
        ranked.sort_by(|a, b| a.0.cmp(&b.0));
        for (_, candidate) in ranked {
            let tool = candidate
                .tool
                .as_ref()
                .map_err(|why| candidate.failure(why))?;
            let chips = chips_of(tool, family).map_err(|why| candidate.failure(why))?;
            if chips.is_none_or(|chips| !chips.is_empty()) {
                return Ok(tool.clone());
            }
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
