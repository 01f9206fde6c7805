//! Finds tools, and chooses one for each language. docs/toolchains.md gives the order.

mod arguments;
mod candidate;
mod identify;
mod lineup;
mod named;
mod place;
mod python;
mod search;
mod unusable;
mod vendor;

pub(crate) use arguments::files_named_in;
pub use candidate::Candidate;
pub(crate) use identify::{Sighting, is_launcher, is_script};
pub(crate) use lineup::{Lineup, Work};
pub(crate) use place::{Place, files_in, subfolders};
pub(crate) use search::Audience;
pub(crate) use unusable::Unusable;

use super::llvm::rustc;
use super::{KINDS, Tool};
use crate::store::{Cache, Pool};
use crate::target::Lang;
use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

type Identified = Result<Arc<Tool>, Unusable>;

type ByPath<T> = Mutex<HashMap<PathBuf, Arc<OnceLock<T>>>>;

/// Does the work once for each path, while that for others goes on.
fn once<T: Clone>(known: &ByPath<T>, path: &Path, work: impl FnOnce() -> T) -> T {
    let slot = Arc::clone(known.lock().unwrap().entry(path.into()).or_default());
    slot.get_or_init(work).clone()
}

/// The tools that one prober has looked at.
pub(crate) struct Toolchains {
    specs: Vec<String>,
    cache: Cache,
    pool: Arc<Pool>,
    timeout: Duration,
    named: OnceLock<Result<Vec<named::Named>, String>>,
    /// For each kind.
    found: Vec<OnceLock<Vec<candidate::Found>>>,
    libraries: ByPath<Result<PathBuf, Unusable>>,
    identified: ByPath<Identified>,
    chosen: Mutex<HashMap<(Lang, search::Role, Audience), Identified>>,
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
        let (named, libraries, identified, chosen, listings, used) = Default::default();
        Self {
            specs,
            cache,
            pool,
            timeout,
            named,
            found,
            libraries,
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
        let file = self.subject(path)?;
        once(&self.identified, &file, || {
            identify::identify(&file, &self.cache, self.timeout).map(Arc::new)
        })
    }

    /// The file that a path stands for: itself, or a rustc's libLLVM.
    fn subject(&self, path: &Path) -> Result<PathBuf, Unusable> {
        let is_rustc = |file: &Path| file.ends_with("rustc");
        match (path.canonicalize()).is_ok_and(|real| is_rustc(path) || is_rustc(&real)) {
            true => once(&self.libraries, path, || {
                rustc::library_of(path, &self.cache, self.timeout)
            }),
            false => Ok(path.into()),
        }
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
