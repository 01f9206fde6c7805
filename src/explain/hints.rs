//! The nearest place where a rejected snippet works. Every hint is a tool's own answer.

use crate::render::layout::Answer;
use crate::{Catalogue, Config, Flags, Probe, Prober, Row, Sweep, Tool};
use indexmap::{IndexMap, IndexSet};
use serde::Serialize;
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
                write!(
                    f,
                    "needs {age} toolchain: works with {name} ({})",
                    path.display()
                )
            }
            Self::Targets { configs } => write!(f, "works on {}", configs.join(", ")),
            Self::Operation { id, doc } if doc.is_empty() => {
                write!(f, "the operation `{id}` works here")
            }
            Self::Operation { id, doc } => write!(f, "the operation `{id}` works here ({doc})"),
        }
    }
}

impl Prober {
    /// Hints for a checked file or text that `row` rejects. Each is for the whole input, or for the
    /// line that it comes with. A search that fails gives no hint.
    pub fn hints(
        &self,
        input: &Arc<Probe>,
        config: &Config,
        row: &Row,
        operations: &Catalogue,
    ) -> Vec<(Option<usize>, Hint)> {
        let errors = row
            .results
            .get(&input.id)
            .into_iter()
            .flat_map(|cell| &cell.errors);
        let numbers: IndexSet<usize> = errors
            .filter(|error| error.file.is_none())
            .filter_map(|error| error.line)
            .collect();
        let source: Vec<&str> = input.source().lines().collect();
        let lines = numbers
            .into_iter()
            .filter_map(|number| Some((number, *source.get(number.checked_sub(1)?)?)));
        let (numbers, lines): (Vec<usize>, Vec<&str>) = lines.take(MAX_LINES).unzip();

        let whole = self
            .nearest(std::slice::from_ref(input), config, row)
            .remove(0);
        let mut by_line = self.replacements(&lines, input.lang, config, row, operations);
        let is_fixable = whole
            .iter()
            .any(|hint| !matches!(hint, Hint::Targets { .. }));
        if !is_fixable && source.len() > 1 {
            let alone = numbers.iter().zip(&lines).map(|(number, line)| {
                Arc::new(Probe::from_text(&number.to_string(), input.lang, *line))
            });
            let alone: Vec<_> = alone.collect();
            // A line that passes alone fails because of its neighbours, wherever it is tried.
            let passes_alone = self.supporters(&alone, std::slice::from_ref(config), Some(row));
            for ((hints, nearest), here) in by_line
                .iter_mut()
                .zip(self.nearest(&alone, config, row))
                .zip(passes_alone)
            {
                hints.splice(0..0, nearest.into_iter().filter(|_| here.is_empty()));
            }
        }
        let by_line = numbers
            .iter()
            .zip(by_line)
            .flat_map(|(&number, hints)| hints.into_iter().map(move |hint| (Some(number), hint)));
        whole
            .into_iter()
            .map(|hint| (None, hint))
            .chain(by_line)
            .collect()
    }

    /// For each probe: another flag or, failing that, another tool and other targets.
    pub(super) fn nearest(
        &self,
        probes: &[Arc<Probe>],
        config: &Config,
        row: &Row,
    ) -> Vec<Vec<Hint>> {
        let neighbours: Vec<Config> = config.neighbours().collect();
        let by_flag = self
            .supporters(probes, &neighbours, Some(row))
            .into_iter()
            .map(|found| flag_hints(config, &found));
        let mut hints: Vec<Vec<Hint>> = by_flag.collect();
        let open: Vec<usize> = (0..probes.len())
            .filter(|&index| hints[index].is_empty())
            .collect();
        let probes: Vec<Arc<Probe>> = open.iter().map(|&index| probes[index].clone()).collect();
        let Some(first) = probes.first() else {
            return hints;
        };

        for (tool, is_newer) in self.other_tools(first, config, row) {
            let found =
                self.with_only(&tool)
                    .supporters(&probes, std::slice::from_ref(config), None);
            for (&index, found) in open.iter().zip(found) {
                if !found.is_empty() && hints[index].is_empty() {
                    hints[index].push(Hint::Toolchain {
                        name: tool.name(),
                        path: tool.path().into(),
                        is_newer,
                    });
                }
            }
        }
        let mut others = self
            .target_database()
            .select("current", &Flags::new(Sweep::Waves))
            .unwrap_or_default();
        others.retain(|other| {
            other.target().family == config.target().family
                && other.target().name != config.target().name
        });
        for (&index, mut found) in open
            .iter()
            .zip(self.supporters(&probes, &others, Some(row)))
        {
            found.dedup_by_key(|other| other.target().name.clone());
            hints[index].extend((!found.is_empty()).then(|| Hint::Targets {
                configs: found.iter().map(|other| other.name()).collect(),
            }));
        }
        hints
    }

    /// For each probe, the configs that support it, by the toolchain of `like` if that is given.
    pub(super) fn supporters<'c>(
        &self,
        probes: &[Arc<Probe>],
        configs: &'c [Config],
        like: Option<&Row>,
    ) -> Vec<Vec<&'c Config>> {
        let matrix = self
            .probe(&probes.iter().cloned().collect(), configs)
            .unwrap_or_default();
        let is_single = matrix
            .configs
            .iter()
            .all(|row| row.toolchain == matrix.configs[0].toolchain);
        let rows = || {
            matrix
                .configs
                .iter()
                .filter(|row| is_single || like.is_none_or(|like| like.toolchain == row.toolchain))
        };
        let supporters = |probe: &Arc<Probe>| {
            let supporting = rows().filter(|row| Answer::at(row, &probe.id) == Answer::Yes);
            supporting
                .filter_map(|row| configs.iter().find(|config| config.name() == row.name))
                .collect()
        };
        probes.iter().map(supporters).collect()
    }

    /// One installed tool of each other major version: the newer ones first, each nearest first.
    fn other_tools(&self, probe: &Probe, config: &Config, row: &Row) -> Vec<(Arc<Tool>, bool)> {
        let candidates = self
            .candidates()
            .unwrap_or_default()
            .into_iter()
            .filter_map(|candidate| candidate.tool.ok());
        let tools: Vec<Arc<Tool>> = candidates
            .filter(|tool| tool.fit(probe.lang, config.target().family).is_some())
            .collect();
        let Some(own) = tools
            .iter()
            .find(|tool| row.toolchain.starts_with(&tool.name()))
        else {
            return Vec::new();
        };
        // Versions of different products, such as libNVVM and llc, cannot be ranked.
        let is_related = |tool: &Tool| {
            tool.fit(probe.lang, config.target().family)
                == own.fit(probe.lang, config.target().family)
        };
        let mut by_major = IndexMap::new();
        for tool in tools
            .iter()
            .filter(|tool| tool.major() != own.major() && is_related(tool))
        {
            by_major
                .entry((
                    tool.major() < own.major(),
                    tool.major().abs_diff(own.major()),
                ))
                .or_insert(tool);
        }
        by_major.sort_keys();
        by_major
            .into_iter()
            .map(|((is_older, _), tool)| (tool.clone(), !is_older))
            .collect()
    }
}

/// For each axis that helps, the working value that is closest to the present one.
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
        let closest = others.min_by_key(|other| other.abs_diff(own))?;
        Some(Hint::Flag {
            axis: axis.clone(),
            value: values[closest].clone(),
        })
    });
    axes.collect()
}
