//! Looking configs up in a matrix.

use crate::error::{Error, Result};
use crate::matrix::{Matrix, Row, RowStatus};
use crate::probe::Probe;
use crate::target::{Answerer, Config, Family, Flags, Origin, Targets};
use crate::toolchain::nvidia::ptx::NEWEST_PTX;
use std::collections::BTreeSet;
use wildmatch::WildMatch;

const UNPADDED: &str = include_str!("unpadded.txt");

/// The probes that any of these rows has a cell for.
pub(crate) fn ids_in<'a>(rows: impl IntoIterator<Item = &'a Row>) -> BTreeSet<&'a str> {
    let ids = rows.into_iter().flat_map(|row| row.results.keys());
    ids.map(|id| &**id).collect()
}

/// The family of each row that has a cell for a probe.
pub(super) fn families_asked(rows: &[Row], id: &str) -> Vec<Family> {
    let asked = rows.iter().filter(|row| row.results.contains_key(id));
    asked.map(|row| row.family).collect()
}

impl Row {
    /// Whether this is the row of a config. An axis that the row does not record was at its default,
    /// as was one that it records as `default`.
    pub(crate) fn is_for(&self, config: &Config) -> bool {
        let target = config.target();
        self.target == target.name
            && config.flags().iter().all(|(axis, value)| {
                let values = &target.axes[axis];
                let is_set =
                    |recorded: &&String| *recorded != "default" || values.contains(recorded);
                self.flags.get(axis).filter(is_set).unwrap_or(&values[0]) == value
            })
    }
}

impl Answerer for Matrix {
    fn chips(&self, family: Family) -> Result<Vec<String>> {
        let rows = self.configs.iter();
        let known =
            rows.filter(|row| row.family == family && row.status != RowStatus::UnknownTarget);
        Ok(known.map(|row| row.target.clone()).collect())
    }

    /// The rows are only the chips that were asked about. The newest PTX version tells the release.
    fn toolkits(&self, targets: &Targets) -> Result<Vec<Vec<String>>> {
        /// CUDA 11 has chips that the database leaves out.
        const PTX_OF_CUDA_12: u32 = 8;
        let chips = |tool: &crate::matrix::ToolInfo| {
            let version = tool.details.get(NEWEST_PTX)?;
            let is_described = *crate::text::version_numbers(version).first()? >= PTX_OF_CUDA_12;
            Some(targets.taking_ptx(version)).filter(|chips| is_described && !chips.is_empty())
        };
        let assemblers = self.toolchains.values().filter(|tool| tool.kind == "ptxas");
        let toolkits: Option<Vec<_>> = assemblers.map(chips).collect();
        toolkits
            .filter(|toolkits| !toolkits.is_empty())
            .ok_or_else(|| {
                Error::NoVerdict(
                    "the matrix records no ptxas of a release that asmcaps knows".into(),
                )
            })
    }
}

impl Matrix {
    /// The configs of a target list, as the toolchains that made the matrix would read it.
    pub fn select(&self, targets: &Targets, list: &str, flags: &Flags) -> Result<Vec<Config>> {
        targets.select_with(list, flags, self)
    }

    /// The row for a target, in any spelling that names one config: `gfx942`, `mi300x`,
    /// `gfx1201:wave=64`. Where `xnack` or `sramecc` is stated and has no row of its own, as in a
    /// device's name, the row that leaves it open answers.
    ///
    /// ```
    /// # use asmcaps::{Catalogue, Flags, Matrix, Prober};
    /// # let prober = Prober::new().toolchain("rustc");
    /// # let configs = prober.configs("gfx942,gfx1100", &Flags::default())?;
    /// # let json = prober.probe(&Catalogue::builtin().only(["waitcnt", "dpp"])?, &configs)?.to_json();
    /// let matrix = Matrix::from_json(&json)?;
    /// assert_eq!(matrix.config("mi300x")?.limit("waitcnt.lgkmcnt_max")?, Some(15));
    /// assert_eq!(matrix.config("gfx942:sramecc+:xnack-")?.name, "gfx942");
    /// assert_eq!(matrix.supporting("dpp.row_share")?[0].target, "gfx1100");
    /// assert!(matrix.config("gfx900").is_err());
    /// # Ok::<(), asmcaps::Error>(())
    /// ```
    pub fn config(&self, target: &str) -> Result<&Row> {
        let rows = self.configs.iter();
        let mut rows: Vec<&Row> = rows.filter(|row| row.name == target).collect();
        if rows.is_empty() {
            let config = Targets::builtin().config_with(target, self)?;
            rows = self.rows_answering(&config);
            if rows.is_empty() {
                return Err(self.lacks(&config));
            }
        }
        match rows[..] {
            [first, second, ..] => Err(Error::Invalid(format!(
                "the matrix has {target} from both {} and {}; pick one from `configs`",
                first.toolchain, second.toolchain
            ))),
            _ => Ok(rows[0]),
        }
    }

    /// The row of the best config that a device can run, if there is one: see
    /// [`Device::select`](crate::target::Device::select). Its answers are about that build, which
    /// may be for a generic target or an older chip.
    pub fn for_device(&self, targets: &Targets, device: &str) -> Result<Option<&Row>> {
        let built = self.built(targets);
        let choice = targets.device(device)?.select(&built)?;
        (choice.map(|choice| self.config(&choice.config.name()))).transpose()
    }

    /// The configs of the rows whose target the toolchain and `targets` both know.
    fn built(&self, targets: &Targets) -> Vec<Config> {
        let known = (self.configs.iter()).filter(|row| row.status != RowStatus::UnknownTarget);
        known
            .filter_map(|row| targets.config(&row.name).ok())
            .collect()
    }

    /// A named config's own rows or, failing those, the rows of code that runs wherever it does.
    pub(super) fn rows_answering(&self, config: &Config) -> Vec<&Row> {
        let mut candidates = config.with_fewer_features();
        if config.origin != Origin::Named || config.swept {
            candidates.truncate(1);
        }
        let mut rows = candidates.iter().map(|config| self.rows_for(config));
        rows.find(|rows| !rows.is_empty()).unwrap_or_default()
    }

    /// One row for each toolchain. A format 1 matrix can have a generic target with both `cov=default`
    /// and `cov=6`, and the second is the closer.
    fn rows_for(&self, config: &Config) -> Vec<&Row> {
        let rows = || self.configs.iter().filter(|row| row.is_for(config));
        let is_exact = |row: &Row| row.flags.get("cov") == config.flags().get("cov");
        let has_closer = |row: &Row| {
            !is_exact(row)
                && rows().any(|other| other.toolchain == row.toolchain && is_exact(other))
        };
        rows().filter(|row| !has_closer(row)).collect()
    }

    fn lacks(&self, config: &Config) -> Error {
        let names: Vec<&str> = self.configs.iter().map(|row| row.name.as_str()).collect();
        let name = &config.target().name;
        let plain = name.strip_suffix('a').filter(|plain| {
            let mut rows = self.configs.iter();
            rows.any(|row| row.family == Family::Nvidia && row.target == *plain)
        });
        let targets = Targets::builtin();
        let built = self.built(&targets);
        let runner = (targets.device(&config.target_id()).ok())
            .and_then(|device| device.select(&built).ok()?)
            .filter(|choice| choice.config.target().name != *name);
        let advice = match (plain, runner) {
            (Some(plain), _) => format!(
                ". {plain} is only the portable part of that chip: record {name} too, or name {plain} to ask about that part"
            ),
            (None, Some(runner)) => format!(
                ". That chip runs code for {0}: name {0} to ask about that code",
                runner.config
            ),
            (None, None) => String::new(),
        };
        Error::NoVerdict(format!(
            "the matrix has no row for {config}; it has {}{advice}",
            crate::text::some_of(&names)
        ))
    }

    /// The rows that support a probe, out of those of the families that it is for. It is an error
    /// if any of those cannot tell.
    pub fn supporting(&self, id: &str) -> Result<Vec<&Row>> {
        let families = families_asked(&self.configs, id);
        if families.is_empty() {
            return Err(Error::unknown("probe", id, ids_in(&self.configs)));
        }
        let mut rows = Vec::new();
        for row in &self.configs {
            if families.contains(&row.family) && row.supports(id)? {
                rows.push(row);
            }
        }
        Ok(rows)
    }

    /// Whether the probe has changed since its cells were recorded.
    pub fn is_stale(&self, probe: &Probe) -> bool {
        let saved = self.probes.get(&probe.id);
        saved.is_some_and(|saved| {
            let (old, new) = (&saved.hash, probe.hash());
            !old.is_empty() && *old != new && !UNPADDED.contains(&format!(" {old} {new}"))
        })
    }

    /// The rows for some configs, with the cells whose ids pass a test. A config that was named and
    /// has no row is an error.
    pub fn part(&self, configs: &[Config], keep: impl Fn(&str) -> bool) -> Result<Self> {
        let rows = self.gather(configs, Self::rows_for)?;
        Ok(self.with_rows(rows.into_iter().map(|(row, _)| row).collect(), keep))
    }

    /// As [`Matrix::part`], but a row also answers, under their names, for the configs that only add
    /// `xnack` or `sramecc` to its own.
    pub(super) fn answers_for(
        &self,
        configs: &[Config],
        keep: impl Fn(&str) -> bool,
    ) -> Result<Self> {
        let (rows, asked): (Vec<_>, Vec<_>) = self
            .gather(configs, Self::rows_answering)?
            .into_iter()
            .unzip();
        let mut part = self.with_rows(rows, keep);
        for (row, config) in part.configs.iter_mut().zip(asked) {
            if !row.is_for(config) {
                (row.name, row.flags) = (config.name(), config.flags().clone());
            }
        }
        Ok(part)
    }

    fn gather<'c>(
        &self,
        configs: &'c [Config],
        find: for<'m> fn(&'m Self, &Config) -> Vec<&'m Row>,
    ) -> Result<Vec<(&Row, &'c Config)>> {
        let mut rows = Vec::new();
        for config in configs {
            let is_skipped = |row: &Row| {
                row.status == RowStatus::UnknownTarget && config.origin == Origin::Pattern
            };
            let mut found = find(self, config);
            found.retain(|row| !is_skipped(row));
            if found.is_empty() && config.origin == Origin::Named && !config.swept {
                return Err(self.lacks(config));
            }
            rows.extend(found.into_iter().map(|row| (row, config)));
        }
        match configs.first() {
            Some(config) if rows.is_empty() => Err(self.lacks(config)),
            _ => Ok(rows),
        }
    }

    /// Every row, with the cells that some globs select, as in [`Catalogue::only`](crate::probe::Catalogue::only).
    pub fn only(&self, patterns: impl IntoIterator<Item: AsRef<str>>) -> Result<Self> {
        let ids = ids_in(&self.configs);
        let matching = |pattern: &str| {
            let glob = WildMatch::new(pattern);
            let found = ids.iter().filter(|id| glob.matches(id));
            found.map(|&id| (id.into(), ())).collect()
        };
        let selected = crate::probe::select(patterns, matching)?;
        Ok(self.with_rows(self.configs.iter().collect(), |id| {
            selected.contains_key(id)
        }))
    }

    fn with_rows(&self, rows: Vec<&Row>, keep: impl Fn(&str) -> bool) -> Self {
        let kept = self.probes.iter().filter(|(id, _)| keep(id));
        Self {
            format: self.format,
            toolchains: self.toolchains.clone(),
            notes: self.notes.clone(),
            probes: kept.map(|(id, info)| (id.clone(), info.clone())).collect(),
            configs: rows.into_iter().map(|row| row.with_cells(&keep)).collect(),
        }
    }
}
