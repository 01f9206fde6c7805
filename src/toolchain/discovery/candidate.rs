//! The files that a search meets. Each is started only when something has to know what it is.

use super::identify::{is_new_to, is_script};
use super::unusable::major_in;
use super::{Toolchains, Unusable, distinct};
use crate::error::Result;
use crate::target::{Family, Lang};
use crate::text::version_numbers;
use crate::toolchain::{KINDS, Kind, Tool};
use indexmap::IndexMap;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

const NAMED: &str = "--toolchain";
/// The rank of every place that is not a preferred one.
const GENERAL: usize = usize::MAX;
/// A lower number in a path may be the release of something else, such as ROCm.
const OLDEST_LLVM: u32 = 14;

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

    pub(super) fn failure(&self, why: &str) -> Unusable {
        let (place, path) = (&self.place, self.path.display());
        Unusable::broken(
            &self.path,
            format!(
                "{place} leads to {path}, which cannot be used: {why}\n  no other tool is taken in its place, unless --toolchain names one"
            ),
        )
    }
}

/// A file in one of a kind's places.
pub(super) struct Found {
    path: PathBuf,
    place: String,
    pub kind: usize,
    pub rank: usize,
    /// The only family that its place is for.
    pub family: Option<Family>,
    pub is_from_sm_90: bool,
    /// Whether a variable leads to it. To pass over such a file would be to ignore the user.
    is_insisted: bool,
    /// Why it stands for a tool that should be there and is not.
    absence: Option<String>,
    release: OnceLock<Option<u32>>,
    candidate: OnceLock<Candidate>,
}

impl Found {
    /// What it has proved to be, if it has been started.
    pub(super) fn known(&self) -> Option<&Candidate> {
        self.candidate.get()
    }

    /// Its [stated release](Toolchains::stated_release), if that has been read.
    pub(super) fn release(&self) -> Option<u32> {
        *self.release.get()?
    }

    /// The highest version that it could have, by what is known so far.
    pub(super) fn best_version(&self) -> Option<Vec<u32>> {
        let unseen = || Some(vec![self.release().unwrap_or(u32::MAX), u32::MAX]);
        self.known().map_or_else(unseen, Candidate::version)
    }
}

impl Toolchains {
    /// Every file of one kind in its places. None has been started.
    pub(super) fn found(&self, kind: usize) -> &[Found] {
        self.found[kind].get_or_init(|| {
            let mut files = Vec::new();
            let places = KINDS[kind].places();
            for (position, place) in places.iter().enumerate() {
                let held = place.files(KINDS[kind], &self.listings).into_iter();
                files.extend(held.map(|path| (position, path, None)));
                let absent = place.broken_promise(KINDS[kind], &self.listings);
                files.extend(absent.map(|(path, why)| (position, path, Some(why))));
            }
            // A ROCm clang that is also on the path is a candidate for other families too.
            let files = [(true, true), (true, false), (false, false), (false, true)].map(|sort| {
                let mut files = files.clone();
                files.retain(|&(position, ..)| {
                    let place = &places[position];
                    (place.is_preferred, place.is_from_sm_90) == sort
                });
                distinct(files, |(_, path, _)| path)
            });
            let found = |(position, path, absence): (usize, _, _)| {
                let place = &places[position];
                let found = Found {
                    path,
                    place: place.label.clone(),
                    kind,
                    rank: match place.is_preferred {
                        true => position,
                        false => GENERAL,
                    },
                    family: place.family,
                    is_from_sm_90: place.is_from_sm_90,
                    is_insisted: place.setting.is_some(),
                    absence,
                    release: OnceLock::new(),
                    candidate: OnceLock::new(),
                };
                // rustc has to be asked where its library is.
                if KINDS[kind].name() != "rustc" {
                    self.stated_release(&found);
                }
                found
            };
            files.into_iter().flatten().map(found).collect()
        })
    }

    /// LLVM's release, where the real path of a program or library states it. A wrapper's name says
    /// nothing of what it runs.
    fn stated_release(&self, found: &Found) -> Option<u32> {
        *found.release.get_or_init(|| {
            let path = Some(&found.path).filter(|_| !found.is_insisted)?;
            let real = self.subject(path).ok()?.canonicalize().ok()?;
            major_in(&real).filter(|&major| major >= OLDEST_LLVM && !is_script(&real))
        })
    }

    /// Finds out the next thing about a file: the release in its path, or else what it is.
    pub(super) fn look_closer(&self, found: &Found, family: Family) {
        match found.release.get() {
            Some(&Some(major)) if self.is_new_program(found) => {
                self.start_and_list_chips(found, major, family);
            }
            None if self.stated_release(found).is_some() => {}
            _ => _ = self.candidate(found),
        }
    }

    fn is_new_program(&self, found: &Found) -> bool {
        self.subject(&found.path).is_ok_and(|it| it == found.path)
            && is_new_to(&self.cache, &found.path)
    }

    /// The search wants the chips next, so both runs go side by side. The list is kept only if
    /// the file proves to be what its path says.
    fn start_and_list_chips(&self, found: &Found, major: u32, family: Family) {
        let kind = KINDS[found.kind];
        let mut lists = self.pool.map(&[false, true], |&lists| match lists {
            true => kind.open(&found.path, major).chips(family, self.timeout),
            false => self.candidate(found).tool.as_ref().ok().and(None),
        });
        if let Ok(tool) = &self.candidate(found).tool
            && (tool.kind.name(), tool.major()) == (kind.name(), major)
        {
            tool.chips_or(family, || lists.pop().flatten());
        }
    }

    fn candidate<'a>(&self, found: &'a Found) -> &'a Candidate {
        found.candidate.get_or_init(|| {
            let tool = match &found.absence {
                Some(why) => Err(Unusable::absent(why)),
                None => self.identify(&found.path),
            };
            let insisted = found.is_insisted.then_some(u32::MAX);
            Candidate {
                path: found.path.clone(),
                place: found.place.clone(),
                could_be: (tool.as_ref().err()).and_then(|why| why.could_be.or(insisted)),
                tool: tool.map_err(|why| why.to_string()),
                rank: found.rank,
            }
        })
    }

    /// What each file of one kind is.
    pub(super) fn candidates(&self, kind: usize) -> Vec<&Candidate> {
        (self.pool).map(self.found(kind), |found| self.candidate(found))
    }

    fn named_tools(&self) -> Result<Vec<Arc<Tool>>> {
        let named = self.named()?.iter().flat_map(|named| &named.tools);
        Ok(named.cloned().chain(self.named_compilers()?).collect())
    }

    /// Everything that was named or can be found.
    pub(crate) fn all_candidates(&self) -> Result<Vec<Candidate>> {
        let named = self.named_tools()?.into_iter().map(|tool| Candidate {
            path: tool.path().into(),
            place: NAMED.into(),
            tool: Ok(tool),
            rank: GENERAL,
            could_be: None,
        });
        let found = Vec::from_iter((0..KINDS.len()).flat_map(|kind| self.found(kind)));
        let mut found = (self.pool).map(&found, |found| self.candidate(found).clone());
        // A variable that leads to nothing does so for every kind.
        let mut seen = std::collections::HashSet::new();
        found.retain(|found| seen.insert((found.place.clone(), found.path.clone())));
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
        let found = kinds.flat_map(|kind| self.found(kind));
        let found = found.filter(|found| self.stated_release(found).is_none_or(|it| it == major));
        for candidate in found.map(|found| self.candidate(found)) {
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

    /// The first tool of each other major version that takes a language as well as `own` does. A
    /// substitute, such as llc for libNVVM, is another product with other version numbers.
    pub(crate) fn other_releases(&self, own: &Tool, lang: Lang, family: Family) -> Vec<Arc<Tool>> {
        let is_peer = |tool: &Arc<Tool>| {
            tool.major() != own.major() && tool.fit(lang, family) == own.fit(lang, family)
        };
        let takes = |kind: &usize| KINDS[*kind].fit(lang, family, u32::MAX).is_some();
        let found = (0..KINDS.len()).filter(takes).flat_map(|it| self.found(it));
        let mut groups = IndexMap::<_, Vec<&Found>>::new();
        for (index, found) in found.enumerate() {
            let release = self.stated_release(found).ok_or(index);
            groups.entry(release).or_default().push(found);
        }
        groups.shift_remove(&Ok(own.major()));
        let groups = Vec::from_iter(groups.into_values());
        let firsts = self.pool.map(&groups, |group| {
            let candidates = group.iter().map(|found| self.candidate(found));
            candidates.flat_map(|it| it.tool.clone()).find(is_peer)
        });
        let mut tools = self.named_tools().unwrap_or_default();
        tools.extend(firsts.into_iter().flatten());
        let mut majors = std::collections::HashSet::new();
        tools.retain(|tool| is_peer(tool) && majors.insert(tool.major()));
        tools
    }
}
