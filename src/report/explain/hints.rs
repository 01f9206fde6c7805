//! The nearest place where a rejected snippet works. Every hint is a tool's own answer.

use crate::engine::Prober;
use crate::error::Result;
use crate::matrix::{Cell, Matrix, Row, RowStatus};
use crate::probe::{Catalogue, Probe};
use crate::report::render::layout::Reading;
use crate::target::{Config, Lang};
use crate::text::version_numbers;
use crate::toolchain::Tool;
use crate::toolchain::discovery::{Lineup, Work};
use crate::toolchain::language::syntax_of;
use serde::Serialize;
use std::path::PathBuf;
use std::sync::Arc;

/// How many values of an axis are tried before the rest.
const NEAR_VALUES: usize = 4;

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
    /// This code can stand in its place. The tool has assembled it for this config.
    Replacement {
        /// The instructions, one on a line, with the rejected one's operands.
        text: String,
        /// Why it is written so, unless only the name has changed.
        why: Vec<String>,
        /// How it differs in meaning. It is empty if it does not.
        differs: Vec<String>,
        /// The operation that it is a variant of, if any.
        operation: Option<String>,
    },
    /// No one text can stand in its place, and this is what to do.
    Advice {
        /// A sentence or two.
        text: String,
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
            Self::Replacement {
                text,
                why,
                differs,
                operation,
            } => {
                write!(f, "write `{}`", text.replace('\n', "`, then `"))?;
                if let Some(id) = operation {
                    write!(f, " ({id})")?;
                }
                if !why.is_empty() {
                    write!(f, ", as {}", why.join(", and "))?;
                }
                if !differs.is_empty() {
                    write!(f, "\ndiffers: {}", differs.join("; "))?;
                }
                Ok(())
            }
            Self::Advice { text } => f.write_str(text),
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

impl<'a> Search<'a> {
    /// For each probe: another flag or a sibling target or, failing that, another tool and other targets.
    pub(super) fn nearest(self, probes: &[Arc<Probe>]) -> Vec<Vec<Hint>> {
        let mut hints = self.on_same_chip(probes);
        let open = hints.iter().zip(probes).filter(|(it, _)| it.is_empty());
        let open = Vec::from_iter(open.map(|(_, probe)| probe.clone()));
        let unhinted = hints.iter_mut().filter(|hints| hints.is_empty());
        (unhinted.zip(self.elsewhere(&open))).for_each(|(hints, found)| *hints = found);
        hints
    }

    /// For each probe, the flags and sibling targets with which it works.
    pub(super) fn on_same_chip(self, probes: &[Arc<Probe>]) -> Vec<Vec<Hint>> {
        let mut hints = vec![Vec::new(); probes.len()];
        let mut axes = Vec::from_iter(self.config.target().axes.keys());
        axes.retain(|axis| self.may_matter(axis, probes));
        for by_axis in (self.prober.pool()).map(&axes, |axis| self.nearest_values(probes, axis)) {
            (hints.iter_mut().zip(by_axis)).for_each(|(hints, hint)| hints.extend(hint));
        }
        let siblings = self.config.siblings(&self.prober.target_database());
        for (hints, found) in hints
            .iter_mut()
            .zip(self.other_supporters(probes, &siblings))
        {
            hints.extend(names(&found).map(|configs| Hint::Siblings { configs }));
        }
        hints
    }

    /// For each probe, the nearest value of an axis that works. The far ones are tried only if
    /// the near ones fail.
    fn nearest_values(self, probes: &[Arc<Probe>], axis: &str) -> Vec<Option<Hint>> {
        let declared = match probes {
            [probe] if syntax_of(probe.lang).version_axis() == Some(axis) => {
                syntax_of(probe.lang).version_in(probe.source())
            }
            _ => None,
        };
        let mut others = Vec::from_iter(self.config.neighbours());
        others.retain(|other| other.flag(axis) != self.config.flag(axis));
        let (values, own) = (&self.config.target().axes[axis], self.config.chosen(axis));
        others.sort_by_key(|other| distance(values, own.or(declared), &other.flags()[axis]));
        let mut hints = vec![None; probes.len()];
        let (near, far) = others.split_at(others.len().min(NEAR_VALUES));
        for others in [near, far] {
            if hints.iter().all(Option::is_some) {
                break;
            }
            for (hint, found) in hints.iter_mut().zip(self.other_supporters(probes, others)) {
                let nearest = others.iter().find(|other| found.contains(other));
                *hint = hint.take().or(nearest.map(|other| Hint::Flag {
                    axis: axis.into(),
                    value: other.flags()[axis].clone(),
                }));
            }
        }
        hints
    }

    /// The lineup whose tool made the row.
    pub(super) fn lineup(self, work: Work) -> Option<Lineup<'a>> {
        let toolchains = self.prober.toolchains();
        let lineups = toolchains.lineups(self.config, &[work]).ok()?;
        let is_own = |tool: Arc<_>| has_answered(&tool, self.row);
        let own = lineups.iter().find(|it| it.tool(work).is_ok_and(is_own));
        own.or(lineups.first()).cloned()
    }

    /// [`Self::supporters`], with the row's own tool. That has passed its controls, which take a
    /// compiler runs of their own, and a rejection elsewhere is never shown.
    pub(super) fn other_supporters<'c>(
        self,
        probes: &[Arc<Probe>],
        configs: &'c [Config],
    ) -> Vec<Vec<&'c Config>> {
        let assembly = self.config.target().family.main_lang();
        let is_trusted = self.row.status == RowStatus::Ok
            && matches!(self.asking, Asking::Snippets)
            && probes.iter().all(|probe| probe.lang != assembly);
        let unchecked = is_trusted.then(|| self.prober.without_controls());
        let prober = unchecked.as_ref().unwrap_or(self.prober);
        Search { prober, ..self }.supporters(probes, configs)
    }

    /// The tool that gives a second opinion on a language, if one is there.
    pub(super) fn confirmer(self, lang: Lang) -> Option<Arc<Tool>> {
        let family = self.config.target().family;
        let lineups = self.prober.toolchains().lineups(family, &[lang]).ok()?;
        lineups.iter().find_map(|lineup| lineup.confirmer(lang))
    }

    pub(super) fn work_here(self, probes: &[Arc<Probe>]) -> Vec<bool> {
        self.supporters(probes, std::slice::from_ref(self.config))
            .iter()
            .map(|found| !found.is_empty())
            .collect()
    }

    /// Each probe's cell on the config, where there is one.
    pub(super) fn cells(self, probes: &[Arc<Probe>]) -> Vec<Option<Arc<Cell>>> {
        let rows = self.rows(probes, std::slice::from_ref(self.config));
        let cell = |probe: &Arc<Probe>| rows.first()?.results.get(&probe.id).cloned();
        probes.iter().map(cell).collect()
    }

    /// Of several toolchains, only the row's counts.
    pub(super) fn rows(self, probes: &[Arc<Probe>], configs: &[Config]) -> Vec<Row> {
        if probes.is_empty() || configs.is_empty() {
            return Vec::new();
        }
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
        rows
    }

    /// For each probe, the configs that support it.
    fn supporters<'c>(self, probes: &[Arc<Probe>], configs: &'c [Config]) -> Vec<Vec<&'c Config>> {
        let rows = self.rows(probes, configs);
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
}

pub(super) fn names(configs: &[&Config]) -> Option<Vec<String>> {
    (!configs.is_empty()).then(|| configs.iter().map(|config| config.name()).collect())
}

/// How many of an axis's versions lie between two of them. A tool that is left to choose takes its
/// newest. Values that are no versions keep their order, and `default` comes last, since
/// `ptx=8.1` says more.
fn distance(values: &[String], own: Option<&str>, other: &str) -> usize {
    if other == "default" {
        return usize::MAX;
    }
    let own = own.map_or(vec![u32::MAX], version_numbers);
    let other = version_numbers(other);
    let between = (&own).min(&other)..=(&own).max(&other);
    let versions = values.iter().map(|value| version_numbers(value));
    versions
        .filter(|it| *it != own && between.contains(&it))
        .count()
}
