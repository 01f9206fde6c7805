//! Hints for what no flag mends: other tools, and other targets.

use super::hints::{Hint, Search, names};
use crate::engine::Prober;
use crate::probe::Probe;
use crate::target::{Config, Flags, Lang, Sweep};
use crate::toolchain::Tool;
use crate::toolchain::discovery::Work;
use std::sync::Arc;

impl Search<'_> {
    /// For each probe, the nearest other tool and the other targets with which it works.
    pub(super) fn elsewhere(self, probes: &[Arc<Probe>]) -> Vec<Vec<Hint>> {
        let Some(first) = probes.first() else {
            return Vec::new();
        };
        let work = Work::from(&**first);
        let own = self.lineup(work).and_then(|lineup| lineup.tool(work).ok());
        let searches = [Self::with_other_tools, Self::on_other_targets];
        let pool = self.prober.pool();
        let found = pool.map(&searches, |search| search(self, own.as_deref(), probes));
        let hints = |index: usize| Vec::from_iter(found.iter().filter_map(|it| it[index].clone()));
        (0..probes.len()).map(hints).collect()
    }

    /// One installed tool of each other major version is tried. The newer ones come first, each
    /// nearest first.
    fn with_other_tools(self, own: Option<&Tool>, probes: &[Arc<Probe>]) -> Vec<Option<Hint>> {
        let Some(own) = own else {
            return vec![None; probes.len()];
        };
        let (lang, family) = (probes[0].lang, self.config.target().family);
        let mut tools = self.prober.toolchains().other_releases(own, lang, family);
        tools.sort_by_key(|it| (it.major() < own.major(), it.major().abs_diff(own.major())));
        let mut hints = vec![None; probes.len()];
        for tool in &tools {
            let is_open = hints.contains(&None);
            let Some(prober) = &is_open.then(|| self.with_tool(tool, lang)).flatten() else {
                continue;
            };
            let results = Search { prober, ..self }.work_here(probes);
            for (hint, _) in hints.iter_mut().zip(results).filter(|(_, works)| *works) {
                hint.get_or_insert_with(|| Hint::Toolchain {
                    name: tool.name(),
                    path: tool.path().into(),
                    is_newer: tool.major() > own.major(),
                });
            }
        }
        hints
    }

    fn on_other_targets(self, own: Option<&Tool>, probes: &[Arc<Probe>]) -> Vec<Option<Hint>> {
        let (target, targets) = (self.config.target(), self.prober.target_database());
        let current = targets.select("current", &Flags::new(Sweep::Waves));
        let mut others = current.unwrap_or_default();
        others.retain(|other| {
            other.target().family == target.family && other.target().name != target.name
        });
        if let Some(own) = own {
            self.screen(own, probes, &mut others);
        }
        let hint = |found: &Vec<&Config>| names(found).map(|configs| Hint::Targets { configs });
        self.on_targets(probes, &others).iter().map(hint).collect()
    }

    /// For each probe, the first config of each target that supports it. A target's later configs
    /// are asked only if its first fails.
    fn on_targets<'c>(self, probes: &[Arc<Probe>], configs: &'c [Config]) -> Vec<Vec<&'c Config>> {
        let by_target = || configs.chunk_by(|a, b| a.target().name == b.target().name);
        let firsts = Vec::from_iter(by_target().map(|own| own[0].clone()));
        let early = self.other_supporters(probes, &firsts);
        let open = by_target().filter(|own| early.iter().any(|found| !found.contains(&&own[0])));
        let rest = Vec::from_iter(open.flat_map(|own| &own[1..]).cloned());
        let late = self.other_supporters(probes, &rest);
        let merge = |(early, late): (&Vec<&Config>, &Vec<&Config>)| {
            let works = |config: &&Config| early.contains(config) || late.contains(config);
            Vec::from_iter(by_target().filter_map(|own| own.iter().find(works)))
        };
        early.iter().zip(&late).map(merge).collect()
    }

    /// A prober with another tool for a language, unless its answers would go unconfirmed.
    fn with_tool(self, tool: &Tool, lang: Lang) -> Option<Prober> {
        let alone = self.prober.with_only(tool.path());
        let Some(confirmer) = self.confirmer(lang).filter(|_| !tool.kind.is_vendors()) else {
            return Some(alone);
        };
        // The libNVVM that comes with a ptxas could take the tool's place.
        let both = alone.clone().toolchain(confirmer.path());
        [both, alone].into_iter().find(|prober| {
            let lineup = prober
                .toolchains()
                .lineup(self.config.target().family, lang);
            lineup.is_ok_and(|lineup| {
                lineup.tool(lang).is_ok_and(|own| own.path() == tool.path())
                    && lineup.confirmer(lang).is_some()
            })
        })
    }
}
