//! Finds tools, and chooses one for each language. docs/toolchains.md gives the order.

mod arguments;
mod identify;
mod lineup;
mod named;
mod place;
mod python;
mod search;
mod unusable;
mod vendor;

pub(crate) use arguments::files_named_in;
pub(crate) use identify::{Sighting, is_launcher, is_script};
pub(crate) use lineup::{Lineup, Work};
pub(crate) use place::{Place, files_in, subfolders};
pub(crate) use search::Audience;
pub use search::Candidate;
pub(crate) use unusable::Unusable;

use super::{KINDS, Tool};
use crate::store::{Cache, Pool};
use crate::target::Lang;
use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

type Identified = Result<Arc<Tool>, Unusable>;

/// The tools that one prober has looked at.
pub(crate) struct Toolchains {
    specs: Vec<String>,
    cache: Cache,
    pool: Arc<Pool>,
    timeout: Duration,
    named: OnceLock<Result<Vec<named::Named>, String>>,
    /// For each kind.
    found: Vec<OnceLock<Vec<Candidate>>>,
    identified: Mutex<HashMap<PathBuf, Arc<OnceLock<Identified>>>>,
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
