//! The nearest place where a rejected snippet works. Every hint is a tool's own answer.

use crate::engine::Prober;
use crate::error::Result;
use crate::matrix::{Matrix, Row};
use crate::probe::{Catalogue, Probe};
use crate::report::render::layout::Reading;
use crate::target::{Config, Flags, Lang, Sweep};
use crate::toolchain::Tool;
use indexmap::IndexSet;
use serde::Serialize;
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

/// How many failing lines of one input are followed up.
const MAX_LINES: usize = 20;

/// A way to get a yes.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Hint {
    /// It works on the same target with another value of one flag.
    Flag {
        /// The axis.
        axis: String,
        /// The value.
        value: String,
    },
    /// It works on the same config with another tool that is installed.
    Toolchain {
        /// The tool's kind and version.
        name: String,
        /// The file to name as the toolchain.
        path: PathBuf,
        /// Whether its major version is later.
        is_newer: bool,
    },
    /// It works on the `a` or `f` target of the same NVIDIA chip.
    Siblings {
        /// Their names.
        configs: Vec<String>,
    },
    /// It works on other targets.
    Targets {
        /// Their names, with the wave size where it matters.
        configs: Vec<String>,
    },
    /// An operation has this instruction as one variant, and works here.
    Operation {
        /// Its id.
        id: String,
        /// What it computes.
        doc: String,
    },
}

impl std::fmt::Display for Hint {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Flag { axis, value } => write!(f, "works with {axis}={value}"),
            Self::Toolchain {
                name,
                path,
                is_newer,
            } => {
                let age = if *is_newer { "a newer" } else { "an older" };
                let path = path.display();
                write!(f, "needs {age} toolchain: works with {name} ({path})")
            }
            Self::Siblings { configs } => {
                write!(f, "works on the same chip as {}", configs.join(" or "))
            }
            Self::Targets { configs } => write!(f, "works on {}", configs.join(", ")),
            Self::Operation { id, doc } if doc.is_empty() => {
                write!(f, "can be replaced by the operation `{id}`")
            }
            Self::Operation { id, doc } => {
                write!(f, "can be replaced by the operation `{id}` ({doc})")
            }
        }
    }
}

/// What the probes of a search stand for.
#[derive(Clone, Copy)]
pub(super) enum Asking<'a> {
    Snippets,
    /// The mnemonics that are their ids, with any operands.
    Mnemonics(&'a Catalogue),
}

impl Asking<'_> {
    pub(super) fn matrix(
        self,
        prober: &Prober,
        probes: &[Arc<Probe>],
        configs: &[Config],
    ) -> Result<Matrix> {
        match self {
            Self::Snippets => prober.probe(&probes.iter().cloned().collect(), configs),
            Self::Mnemonics(catalogue) => prober.mnemonics(
                catalogue,
                &probes.iter().map(|probe| probe.id()).collect::<Vec<_>>(),
                configs,
            ),
        }
    }
}

/// A matrix tells two builds of one version apart by a number after `#`.
pub(super) fn has_answered(tool: &Tool, row: &Row) -> bool {
    row.toolchain.split('#').next() == Some(&tool.name())
}

/// A search that starts from one config and its row. A step that fails gives no hint.
#[derive(Clone, Copy)]
pub(super) struct Search<'a> {
    pub prober: &'a Prober,
    pub config: &'a Config,
    pub row: &'a Row,
    pub asking: Asking<'a>,
}

/// Hints for a checked file or text that `row` rejects. Each is for the whole input, or for the
/// line that it comes with.
pub fn hints(
    prober: &Prober,
    input: &Arc<Probe>,
    config: &Config,
    row: &Row,
    operations: &Catalogue,
) -> Vec<(Option<usize>, Hint)> {
    let cell = row.results.get(&input.id);
    let errors = cell.iter().flat_map(|cell| &cell.errors);
    let numbers: IndexSet<usize> = errors
        .filter(|error| error.file.is_none())
        .filter_map(|error| error.line)
        .collect();
    let source: Vec<&str> = input.source().lines().collect();
    let lines = numbers
        .into_iter()
        .filter_map(|number| Some((number, *source.get(number.checked_sub(1)?)?)));
    let (numbers, lines): (Vec<usize>, Vec<&str>) = lines.take(MAX_LINES).unzip();

    let search = Search {
        prober,
        config,
        row,
        asking: Asking::Snippets,
    };
    let whole = search.nearest(std::slice::from_ref(input)).remove(0);
    let mut by_line = search.replacements(&lines, input.lang, operations);
    let is_fixable = whole
        .iter()
        .any(|hint| !matches!(hint, Hint::Targets { .. }));
    // Only a line of assembly means anything on its own.
    if !is_fixable && source.len() > 1 && input.lang == Lang::Amdgcn {
        let alone = numbers.iter().zip(&lines).map(|(number, line)| {
            Arc::new(Probe::from_text(&number.to_string(), input.lang, *line))
        });
        let alone: Vec<_> = alone.collect();
        // A line that passes alone fails because of its neighbours, wherever it is tried.
        let found = search.nearest(&alone).into_iter();
        for (hints, (nearest, passes)) in
            by_line.iter_mut().zip(found.zip(search.work_here(&alone)))
        {
            hints.splice(0..0, nearest.into_iter().filter(|_| !passes));
        }
    }
    let mut all = Vec::from_iter(whole.into_iter().map(|hint| (None, hint)));
    for (number, hints) in numbers.into_iter().zip(by_line) {
        all.extend(hints.into_iter().map(|hint| (Some(number), hint)));
    }
    all
}

impl Search<'_> {
    /// For each probe: another flag or a sibling target or, failing that, another tool and other targets.
    pub(super) fn nearest(self, probes: &[Arc<Probe>]) -> Vec<Vec<Hint>> {
        let (config, target) = (self.config, self.config.target());
        let neighbours: Vec<Config> = config.neighbours().collect();
        let by_flag = self.supporters(probes, &neighbours);
        let mut hints = Vec::from_iter(by_flag.iter().map(|found| flag_hints(config, found)));
        let names = |found: &[&Config]| {
            (!found.is_empty()).then(|| found.iter().map(|other| other.name()).collect())
        };
        let targets = self.prober.target_database();
        let siblings = config.siblings(&targets);
        for (hints, found) in hints.iter_mut().zip(self.supporters(probes, &siblings)) {
            hints.extend(names(&found).map(|configs| Hint::Siblings { configs }));
        }
        let open: Vec<usize> = (0..probes.len())
            .filter(|&index| hints[index].is_empty())
            .collect();
        let probes: Vec<Arc<Probe>> = open.iter().map(|&index| probes[index].clone()).collect();
        let Some(first) = probes.first() else {
            return hints;
        };

        for (tool, is_newer) in self.other_tools(first.lang) {
            let Some(prober) = &self.with_tool(&tool, first.lang) else {
                continue;
            };
            let results = Search { prober, ..self }.work_here(&probes);
            for (&index, works) in open.iter().zip(results) {
                if works && hints[index].is_empty() {
                    hints[index].push(Hint::Toolchain {
                        name: tool.name(),
                        path: tool.path().into(),
                        is_newer,
                    });
                }
            }
        }
        let current = targets.select("current", &Flags::new(Sweep::Waves));
        let mut others = current.unwrap_or_default();
        others.retain(|other| {
            other.target().family == target.family && other.target().name != target.name
        });
        for (&index, mut found) in open.iter().zip(self.supporters(&probes, &others)) {
            found.dedup_by_key(|other| other.target().name.clone());
            hints[index].extend(names(&found).map(|configs| Hint::Targets { configs }));
        }
        hints
    }

    /// The tool that gives a second opinion on a language, if one is there.
    fn confirmer(self, lang: Lang) -> Option<Arc<Tool>> {
        let family = self.config.target().family;
        let lineups = self.prober.toolchains().lineups(family, &[lang]).ok()?;
        lineups.iter().find_map(|lineup| lineup.confirmer(lang))
    }

    /// A prober with another tool for a language, unless its answers would go unconfirmed.
    fn with_tool(self, tool: &Tool, lang: Lang) -> Option<Prober> {
        let alone = self.prober.with_only(tool);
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

    pub(super) fn work_here(self, probes: &[Arc<Probe>]) -> Vec<bool> {
        self.supporters(probes, std::slice::from_ref(self.config))
            .iter()
            .map(|found| !found.is_empty())
            .collect()
    }

    /// For each probe, the configs that support it. Of several toolchains, only the row's counts.
    fn supporters<'c>(self, probes: &[Arc<Probe>], configs: &'c [Config]) -> Vec<Vec<&'c Config>> {
        let matrix = self.asking.matrix(self.prober, probes, configs);
        let mut rows = matrix.unwrap_or_default().configs;
        let work: Vec<&Probe> = probes.iter().map(|probe| &**probe).collect();
        let lineups = self
            .prober
            .toolchains()
            .lineups(self.config.target().family, &work);
        if lineups.is_ok_and(|lineups| lineups.len() > 1) {
            rows.retain(|row| row.toolchain == self.row.toolchain);
        }
        let supporters = |probe: &Arc<Probe>| {
            // Output that is too new for the confirmer has only escaped its verdict.
            let has_escaped = |row: &Row| {
                row.results[&probe.id].confirmed == Some(false)
                    && self.confirmer(probe.lang).is_some()
            };
            let supporting = rows
                .iter()
                .filter(|row| Reading::at(row, &probe.id) == Reading::Yes && !has_escaped(row));
            supporting
                .filter_map(|row| configs.iter().find(|config| config.name() == row.name))
                .collect()
        };
        probes.iter().map(supporters).collect()
    }

    /// One installed tool of each other major version: the newer ones first, each nearest first.
    fn other_tools(self, lang: Lang) -> Vec<(Arc<Tool>, bool)> {
        let family = self.config.target().family;
        let candidates = self.prober.candidates().unwrap_or_default().into_iter();
        let tools: Vec<Arc<Tool>> = candidates
            .filter_map(|candidate| candidate.tool.ok())
            .collect();
        let Some(own) = tools.iter().find(|tool| has_answered(tool, self.row)) else {
            return Vec::new();
        };
        // A substitute, such as llc for libNVVM, is another product with other version numbers.
        let is_peer = |tool: &Tool| tool.fit(lang, family) == own.fit(lang, family);
        let mut by_major = BTreeMap::new();
        for tool in &tools {
            let (is_older, distance) = (
                tool.major() < own.major(),
                tool.major().abs_diff(own.major()),
            );
            if distance > 0 && is_peer(tool) {
                by_major
                    .entry((is_older, distance))
                    .or_insert((tool.clone(), !is_older));
            }
        }
        by_major.into_values().collect()
    }
}

/// For each axis that helps, the working value that is closest to the present one. `default` comes
/// last, since `ptx=8.1` says more.
fn flag_hints(config: &Config, working: &[&Config]) -> Vec<Hint> {
    let axes = config.target().axes.iter().filter_map(|(axis, values)| {
        let position = |config: &Config| {
            values
                .iter()
                .position(|value| Some(value.as_str()) == config.flag(axis))
        };
        let own = position(config)?;
        let others = working
            .iter()
            .filter_map(|other| position(other))
            .filter(|&other| other != own);
        let closest =
            others.min_by_key(|&other| (values[other] == "default", other.abs_diff(own)))?;
        Some(Hint::Flag {
            axis: axis.clone(),
            value: values[closest].clone(),
        })
    });
    axes.collect()
}
