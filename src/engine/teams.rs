//! Which probes each family is asked, and by which tools.

use super::Prober;
use crate::error::Result;
use crate::matrix::Cell;
use crate::probe::Probe;
use crate::target::{Family, Lang};
use crate::toolchain::Tool;
use crate::toolchain::discovery::{Audience, Lineup, Work};
use std::collections::{BTreeMap, HashSet};
use std::sync::{Arc, Mutex};

/// One family's probes, or users' sources, in one language.
pub(super) struct Subset {
    pub lang: Lang,
    pub work: Work,
    pub probes: Vec<Arc<Probe>>,
    /// Each probe's distinct cells, so that rows share them.
    pub cells: Vec<Mutex<HashSet<Arc<Cell>>>>,
}

impl Subset {
    fn new(work: Work, probes: Vec<Arc<Probe>>) -> Self {
        Self {
            lang: work.lang,
            work,
            cells: probes.iter().map(|_| Mutex::default()).collect(),
            probes,
        }
    }

    pub(super) fn without(&self, ids: &HashSet<Arc<str>>) -> Self {
        let kept = self.probes.iter().filter(|probe| !ids.contains(&probe.id));
        Self::new(self.work, kept.cloned().collect())
    }
}

/// The tools behind one row of each config in an audience.
pub(super) struct Team<'a> {
    pub lineup: Lineup<'a>,
    /// Each language with its tool's name. The main language comes first, and names the row.
    pub work: Vec<(&'a Subset, Arc<str>)>,
    pub notes: Vec<String>,
}

pub(super) fn subsets(probes: &[Arc<Probe>], family: Family) -> Vec<Subset> {
    let mut by_lang: BTreeMap<(bool, Work), Vec<Arc<Probe>>> = BTreeMap::new();
    for probe in probes.iter().filter(|probe| probe.applies_to(family)) {
        by_lang
            .entry((probe.lang != family.main_lang(), Work::from(&**probe)))
            .or_default()
            .push(probe.clone());
    }
    by_lang
        .into_iter()
        .map(|((_, work), probes)| Subset::new(work, probes))
        .collect()
}

pub(super) fn first_line(text: &str) -> String {
    text.lines().next().unwrap_or_default().into()
}

/// Names for the tools in a matrix. Two builds with the same version get different ones.
#[derive(Default)]
pub(super) struct ToolNames(pub BTreeMap<Arc<str>, Arc<Tool>>);

impl ToolNames {
    fn name(&mut self, tool: &Arc<Tool>) -> Arc<str> {
        let mut names = (1..)
            .map(|copy| {
                if copy == 1 {
                    tool.name()
                } else {
                    format!("{}#{copy}", tool.name())
                }
            })
            .map(Arc::<str>::from);
        let name = names
            .find(|name| {
                self.0
                    .get(name)
                    .is_none_or(|other| other.identity() == tool.identity())
            })
            .expect("the numbers do not run out");
        self.0.insert(name.clone(), tool.clone());
        name
    }
}

/// The inner error says which tool is missing, if the family cannot be probed at all. A tool that
/// is there and does not work is the outer error.
pub(super) fn family_teams<'a>(
    prober: &'a Prober,
    audience: Audience,
    subsets: &'a [Subset],
    is_named: bool,
    names: &mut ToolNames,
) -> Result<Result<Vec<Team<'a>>, String>> {
    let wanted: Vec<Work> = subsets.iter().map(|subset| subset.work).collect();
    let mut teams = Vec::new();
    for lineup in prober.toolchains().lineups(audience, &wanted)? {
        let (mut work, mut missing) = (Vec::new(), Vec::new());
        for subset in subsets {
            match lineup.tool(subset.work) {
                Err(failure) if failure.is_broken() => return Err(failure.into_error()),
                // Nobody asked for this family, and without its main tool its rows would be mostly holes.
                Err(why) if !is_named && subset.lang == audience.family.main_lang() => {
                    return Ok(Err(why.to_string()));
                }
                Err(why) => missing.push(why.to_string()),
                Ok(tool) => work.push((subset, names.name(&tool))),
            }
        }
        // A second opinion decides cells too, so the matrix records whose it was.
        for confirmer in work
            .iter()
            .filter_map(|(subset, _)| lineup.confirmer(subset.work))
        {
            names.name(&confirmer);
        }
        if work.is_empty() {
            return Ok(Err(missing.swap_remove(0)));
        }
        teams.push(Team {
            lineup,
            work,
            notes: missing.iter().map(|why| first_line(why)).collect(),
        });
    }
    Ok(Ok(teams))
}
