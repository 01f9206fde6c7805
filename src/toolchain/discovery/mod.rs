//! Finds tools, and chooses one for each language. docs/toolchains.md gives the order.

mod identify;
mod lineup;
mod place;

pub(crate) use identify::{Sighting, files_named_in, is_script};
pub(crate) use lineup::Lineup;
pub(crate) use place::{Place, files_in, subfolders};

use super::{Fit, KINDS, Kind, Tool, version_numbers};
use crate::engine::{Cache, Pool};
use crate::{Error, Family, Lang, Result};
use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

/// Where tools are under an install prefix.
const PREFIX_FOLDERS: [&str; 12] = [
    "",
    "bin",
    "lib/llvm/bin",
    "llvm/bin",
    "lib",
    "lib64",
    "nvvm/lib64",
    "nvidia/cu13/bin",
    "nvidia/cu13/lib",
    "nvidia/cuda_nvcc/bin",
    "nvidia/cuda_nvcc/nvvm/lib64",
    "_rocm_sdk_core/lib/llvm/bin",
];

const NAMED: &str = "--toolchain";

type Identified = Result<Arc<Tool>, String>;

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
    /// Its position among the preferred places, if it is in one.
    rank: Option<usize>,
    /// The only family that its place is for.
    family: Option<Family>,
    /// Whether a variable led to it, so that passing it over would ignore the user.
    from_variable: bool,
}

impl Candidate {
    /// Why it would be chosen over the other candidates.
    pub fn why_chosen(&self) -> String {
        match self.rank {
            Some(_) => format!("{} comes first in the search", self.place),
            None if self.place == NAMED => "it was named".into(),
            None => "it is the newest found".into(),
        }
    }
}

/// The tools that one prober has looked at.
pub(crate) struct Toolchains {
    specs: Vec<String>,
    cache: Cache,
    pool: Arc<Pool>,
    timeout: Duration,
    named: OnceLock<Result<Vec<Vec<Arc<Tool>>>, String>>,
    /// For each kind.
    found: Vec<OnceLock<Vec<Candidate>>>,
    identified: Mutex<HashMap<PathBuf, Arc<OnceLock<Identified>>>>,
    chosen: Mutex<HashMap<(Lang, Family), Identified>>,
    listings: place::Listings,
    used: Mutex<Vec<Arc<Tool>>>,
}

impl Toolchains {
    pub(crate) fn new(
        specs: Vec<String>,
        cache: Cache,
        pool: Arc<Pool>,
        timeout: Duration,
    ) -> Self {
        let found = KINDS.iter().map(|_| OnceLock::new()).collect();
        let (named, identified, chosen, listings, used) = Default::default();
        Self {
            specs,
            cache,
            pool,
            timeout,
            named,
            found,
            identified,
            chosen,
            listings,
            used,
        }
    }

    pub(crate) fn note_use<'a>(&self, tools: impl Iterator<Item = &'a Arc<Tool>>) {
        let mut used = self.used.lock().unwrap();
        for tool in tools {
            if !used.iter().any(|known| Arc::ptr_eq(known, tool)) {
                used.push(tool.clone());
            }
        }
    }

    /// The tools that have been given work.
    pub(crate) fn used(&self) -> Vec<Arc<Tool>> {
        self.used.lock().unwrap().clone()
    }

    pub(crate) fn identify(&self, path: &Path) -> Identified {
        let slot = self
            .identified
            .lock()
            .unwrap()
            .entry(path.into())
            .or_default()
            .clone();
        slot.get_or_init(|| identify::identify(path, &self.cache, self.timeout).map(Arc::new))
            .clone()
    }

    /// The tools of each toolchain that the user named, in order.
    pub(crate) fn named(&self) -> Result<&[Vec<Arc<Tool>>]> {
        let resolve = |spec: &String| {
            self.resolve(spec)
                .map_err(|why| format!("the toolchain `{spec}` {why}"))
        };
        let named = self
            .named
            .get_or_init(|| self.pool.map(&self.specs, resolve).into_iter().collect());
        named
            .as_deref()
            .map_err(|why| Error::MissingTool(why.clone()))
    }

    fn resolve(&self, spec: &str) -> Result<Vec<Arc<Tool>>, String> {
        let path = Path::new(spec);
        if !spec.contains('/') {
            // `which` reads it too, but not through us.
            crate::env::var("PATH");
        }
        let file = match KINDS
            .iter()
            .position(|kind| kind.name().eq_ignore_ascii_case(spec))
        {
            _ if spec.contains('/') && !path.exists() => return Err("does not exist".into()),
            _ if spec.contains('/') && !path.is_dir() => path.into(),
            _ if spec.contains('/') => return self.in_prefix(path),
            Some(kind) if spec == "rustc" || which::which(spec).is_err() => {
                let newest = self.candidates(kind).iter().min_by_key(|candidate| {
                    (
                        candidate.rank.unwrap_or(usize::MAX),
                        Reverse(candidate.tool.as_ref().ok().map(|tool| tool.major())),
                    )
                });
                newest
                    .ok_or_else(|| format!("was not found; {}", self.search_note(&[kind])))?
                    .path
                    .clone()
            }
            _ => match which::which(spec) {
                Ok(file) => file,
                Err(_) if path.is_dir() => return self.in_prefix(path),
                Err(_) if path.is_file() => Path::new(".").join(path),
                Err(_) => return Err(format!("is not on $PATH{}", self.suggestion(spec))),
            },
        };
        let tool = self
            .identify(&std::path::absolute(&file).unwrap_or(file))
            .map_err(|why| format!("cannot be used: {why}"))?;
        let companions: Vec<_> = tool
            .kind
            .companions(tool.path())
            .iter()
            .filter_map(|path| self.identify(path).ok())
            .collect();
        Ok([tool].into_iter().chain(companions).collect())
    }

    fn suggestion(&self, spec: &str) -> String {
        let files = KINDS.iter().flat_map(|kind| {
            kind.places()
                .into_iter()
                .flat_map(|place| place.files(*kind, &self.listings))
        });
        let names: Vec<String> = files
            .filter_map(|file| Some(file.file_name()?.to_string_lossy().into_owned()))
            .collect();
        let hint = KINDS
            .iter()
            .find(|kind| kind.is_file_name(spec))
            .map_or(String::new(), |kind| format!("; {}", kind.install_hint()));
        hint + &crate::error::did_you_mean(&crate::error::nearest(spec, names))
    }

    /// The newest tool of each kind under an install prefix.
    fn in_prefix(&self, prefix: &Path) -> Result<Vec<Arc<Tool>>, String> {
        let prefix = std::path::absolute(prefix).map_err(|error| error.to_string())?;
        let place = Place::general("", PREFIX_FOLDERS.map(|folder| prefix.join(folder)));
        let (mut tools, mut failures) = (Vec::new(), String::new());
        for kind in KINDS {
            let files = distinct(place.files(*kind, &self.listings), |file| file);
            let usable = files.iter().filter_map(|file| {
                self.identify(file)
                    .map_err(|why| failures += &format!("; {}: {why}", file.display()))
                    .ok()
            });
            tools.extend(usable.min_by_key(|tool| Reverse(version_numbers(&tool.version))));
        }
        if tools.is_empty() {
            return Err(format!(
                "holds no tool: looked in it and in {}{failures}",
                PREFIX_FOLDERS[1..7].join(", ")
            ));
        }
        Ok(tools)
    }

    /// Every file of one kind in its places.
    fn candidates(&self, kind: usize) -> &[Candidate] {
        self.found[kind].get_or_init(|| {
            let kind = KINDS[kind];
            let mut files = Vec::new();
            let places = kind.places();
            for (position, place) in places.iter().enumerate() {
                let held = place.files(kind, &self.listings);
                let absent = place.broken_promise(kind).filter(|_| held.is_empty());
                files.extend(held.into_iter().chain(absent).map(|path| (position, path)));
            }
            // A ROCm clang that is also on the path is a candidate for other families too.
            let (preferred, general): (Vec<_>, Vec<_>) = files
                .into_iter()
                .partition(|(position, _)| places[*position].is_preferred);
            let files = [
                distinct(preferred, |(_, path)| path),
                distinct(general, |(_, path)| path),
            ]
            .concat();
            self.pool.map(&files, |(position, path)| {
                let Place {
                    label,
                    family,
                    is_preferred,
                    from_variable,
                    ..
                } = &places[*position];
                let rank = is_preferred.then_some(*position);
                Candidate {
                    path: path.clone(),
                    place: label.clone(),
                    tool: self.identify(path),
                    rank,
                    family: *family,
                    from_variable: *from_variable,
                }
            })
        })
    }

    /// Everything that was named or can be found.
    pub(crate) fn all_candidates(&self) -> Result<Vec<Candidate>> {
        let named = self.named()?.iter().flatten().map(|tool| Candidate {
            path: tool.path().into(),
            place: NAMED.into(),
            tool: Ok(tool.clone()),
            rank: None,
            family: None,
            from_variable: false,
        });
        Ok(named
            .chain((0..KINDS.len()).flat_map(|kind| self.candidates(kind).iter().cloned()))
            .collect())
    }

    /// The best tool that a search finds for a language.
    fn search(&self, lang: Lang, family: Family) -> Result<Arc<Tool>, String> {
        let known = self.chosen.lock().unwrap().get(&(lang, family)).cloned();
        let chosen = known.unwrap_or_else(|| {
            let found = self.best(family, &|kind, major| kind.fit(lang, family, major));
            found.map_err(|why| format!("no tool for {lang} on {family} targets: {why}"))
        });
        self.chosen
            .lock()
            .unwrap()
            .insert((lang, family), chosen.clone());
        chosen
    }

    fn best(
        &self,
        family: Family,
        fit: &dyn Fn(&dyn Kind, u32) -> Option<Fit>,
    ) -> Result<Arc<Tool>, String> {
        let kinds: Vec<usize> = (0..KINDS.len())
            .filter(|&kind| fit(KINDS[kind], u32::MAX).is_some())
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
                let version = match &candidate.tool {
                    Ok(tool) => version_numbers(&tool.version),
                    Err(_) if candidate.from_variable => vec![u32::MAX],
                    Err(_) => continue,
                };
                let major = version.first().copied().unwrap_or(0);
                let order = |fit| {
                    (
                        Reverse(fit),
                        candidate.rank.unwrap_or(usize::MAX),
                        Reverse(major),
                        kind,
                        Reverse(version),
                    )
                };
                ranked.extend(fit(KINDS[kind], major).map(|fit| (order(fit), candidate)));
            }
        }
        ranked.sort_by(|a, b| a.0.cmp(&b.0));
        for (_, candidate) in ranked {
            let tool = candidate.tool.as_ref().map_err(|why| {
                format!(
                    "{} leads to {}, which cannot be used: {why}",
                    candidate.place,
                    candidate.path.display()
                )
            })?;
            if tool.chips(family).is_none_or(|chips| !chips.is_empty()) {
                return Ok(tool.clone());
            }
        }
        Err(self.search_note(&kinds))
    }

    /// What to install, where we looked, and what we had to pass over.
    fn search_note(&self, kinds: &[usize]) -> String {
        let hints: Vec<&str> = kinds
            .iter()
            .map(|&kind| KINDS[kind].install_hint())
            .collect();
        let labels = kinds
            .iter()
            .flat_map(|&kind| KINDS[kind].places())
            .map(|place| place.label);
        let labels: indexmap::IndexSet<String> = labels.collect();
        let mut note = format!(
            "{}\n  searched: {}",
            hints.join(", or "),
            Vec::from_iter(labels).join(", ")
        );
        for candidate in kinds.iter().flat_map(|&kind| self.candidates(kind)) {
            let why = candidate.tool.as_ref().map_or_else(String::clone, |tool| {
                format!("{} cannot do this", tool.name())
            });
            note += &format!("\n  passed over {}: {why}", candidate.path.display());
        }
        note
    }
}

/// Drops items whose file an earlier one leads to as well.
fn distinct<T>(items: Vec<T>, path: impl Fn(&T) -> &PathBuf) -> Vec<T> {
    let mut seen = HashSet::new();
    let is_new = |item: &T| {
        let real = path(item)
            .canonicalize()
            .unwrap_or_else(|_| path(item).clone());
        // Each of ccache's links leads to another compiler.
        seen.insert(if identify::is_launcher(&real) {
            path(item).clone()
        } else {
            real
        })
    };
    items.into_iter().filter(is_new).collect()
}
