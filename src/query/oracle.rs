use super::named::with_other_names;
use crate::engine::{Lowerings, Prober};
use crate::error::{Error, Result};
use crate::isa::{self, Kind};
use crate::matrix::{Matrix, Row, RowStatus, ToolInfo};
use crate::probe::{Catalogue, Probe};
use crate::target::{Config, Family, Flags, Lang, Origin};
use crate::toolchain::ConfigFault;
use std::sync::Arc;

/// Answers questions by name and generates code, from the toolchain or from a saved matrix. Only
/// the probes that a question names are run.
///
/// ```
/// use asmcaps::{Catalogue, Oracle, Prober};
///
/// let oracle = Oracle::live(Prober::new().toolchain("rustc"), Catalogue::builtin());
/// assert!(oracle.holds("waitcnt.lgkmcnt_max >= 63 and wave == 32", "rx7900xtx")?);
/// assert_eq!(oracle.qualifying("dpp.row_bcast", "gfx942,gfx1100")?, ["gfx942"]);
/// // A slip of the pen is never "no".
/// assert!(oracle.holds("dpp.row_shar", "gfx1100").is_err());
/// # Ok::<(), asmcaps::Error>(())
/// ```
#[derive(Clone)]
pub struct Oracle {
    pub(crate) prober: Prober,
    pub(crate) catalogue: Arc<Catalogue>,
    pub(crate) saved: Option<Arc<Matrix>>,
}

impl Oracle {
    /// Asks the toolchain.
    pub fn live(prober: Prober, catalogue: Catalogue) -> Self {
        Self {
            prober,
            catalogue: Arc::new(catalogue),
            saved: None,
        }
    }

    /// Answers from `matrix`, and runs no tool. A cell whose probe in `catalogue` has changed since
    /// is refused, and generated code says that it is unchecked.
    pub fn saved(matrix: Matrix, catalogue: Catalogue) -> Self {
        Self {
            saved: Some(Arc::new(matrix)),
            ..Self::live(Prober::new(), catalogue)
        }
    }

    /// Uses this prober. An oracle with a saved matrix takes only its target database and its
    /// number of jobs.
    pub fn with_prober(self, prober: Prober) -> Self {
        Self { prober, ..self }
    }

    /// The same oracle, which finds at least these lowerings.
    pub(crate) fn with_lowerings(&self, lowerings: Lowerings) -> Self {
        let mut oracle = self.clone();
        if lowerings > oracle.prober.lowerings {
            oracle.prober.lowerings = lowerings;
        }
        oracle
    }

    /// The same oracle, which finds lowerings if they are `needed`.
    pub(crate) fn lowering_if(&self, needed: bool) -> Self {
        self.with_lowerings(match needed {
            true => Lowerings::All,
            false => Lowerings::None,
        })
    }

    /// Whether a name is an AMD mnemonic or plain AMD assembly, which no tool could emulate. An
    /// operation or a probe with variants may be an emulation itself.
    pub(super) fn is_machine_code(&self, name: &str) -> bool {
        match self.catalogue.find(name) {
            Some(probe) => {
                probe.lang.is_amd_assembly()
                    && !probe.is_one_operation()
                    && probe.variants().len() == 1
            }
            None => isa::is_mnemonic(name) && !self.is_saved_probe(name),
        }
    }

    /// Whether it asks the toolchain.
    pub fn is_live(&self) -> bool {
        self.saved.is_none()
    }

    /// Its prober.
    pub fn prober(&self) -> &Prober {
        &self.prober
    }

    /// Its catalogue.
    pub fn catalogue(&self) -> &Catalogue {
        &self.catalogue
    }

    /// The configs of a target list: see [`Prober::configs`].
    pub fn configs(&self, list: &str, flags: &Flags) -> Result<Vec<Config>> {
        match &self.saved {
            None => self.prober.configs(list, flags),
            Some(matrix) => matrix.select(&self.prober.target_database(), list, flags),
        }
    }

    /// The matrix of the whole catalogue for some configs.
    pub fn matrix(&self, configs: &[Config]) -> Result<Matrix> {
        let Some(matrix) = &self.saved else {
            return self.prober.probe(&self.catalogue, configs);
        };
        ensure_unchanged(matrix, &self.catalogue.probes())?;
        matrix.answers_for(configs, |id| {
            !self.catalogue.is_selection() || self.catalogue.find(id).is_some()
        })
    }

    /// The configs that code in a language can be made for: those of its families, less any that
    /// a glob selected and the toolchain does not know.
    pub fn usable(&self, lang: Lang, configs: &[Config]) -> Result<Vec<Config>> {
        let mut own = configs.to_vec();
        own.retain(|config| lang.families().contains(&config.target().family));
        let usable = self.prober.pool().map(&own, |config| {
            let is_known =
                config.origin != Origin::Pattern || self.why_unknown(lang, config)?.is_none();
            Ok(is_known.then(|| config.clone()))
        });
        usable.into_iter().filter_map(Result::transpose).collect()
    }

    /// What the tools for a language say, if they do not know a config's target. Of a config that
    /// was not named, a saved matrix knows only if it has a row.
    pub(super) fn why_unknown(&self, lang: Lang, config: &Config) -> Result<Option<String>> {
        if self.is_live() {
            let mut session = self.prober.session(config, lang)?;
            return Ok(match session.ask(&[]) {
                Err(fault @ ConfigFault::UnknownTarget(_)) => Some(session.describe(&fault)),
                _ => None,
            });
        }
        let rows = self.saved_rows_for(config);
        Ok(match rows.first() {
            _ if rows
                .iter()
                .any(|row| row.status != RowStatus::UnknownTarget) =>
            {
                None
            }
            Some(row) => Some(format!("{} does not know the target", row.toolchain)),
            None => (config.origin != Origin::Named).then(|| "the matrix has no row for it".into()),
        })
    }

    /// `work` for each config, in parallel within the prober's jobs. The error holds every failure.
    pub fn for_each<T: Send>(
        &self,
        configs: &[Config],
        work: impl Fn(&Config) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let (mut results, mut errors) = (Vec::new(), Vec::<Error>::new());
        for result in self.prober.pool().map(configs, work) {
            match result {
                Ok(value) => results.push(value),
                Err(error) => errors.push(error),
            }
        }
        errors.dedup_by_key(|error| error.to_string());
        self.prober.cache.trim();
        Error::all(errors).map(|()| results)
    }

    pub(super) fn saved_rows(&self) -> &[Row] {
        self.saved.as_ref().map_or(&[], |matrix| &matrix.configs)
    }

    fn saved_rows_for(&self, config: &Config) -> Vec<&Row> {
        (self.saved.as_ref()).map_or(Vec::new(), |matrix| matrix.rows_answering(config))
    }

    /// What the saved matrix says of a config's main tool.
    pub(crate) fn saved_tool(&self, config: &Config) -> Option<ToolInfo> {
        let row = *self.saved_rows_for(config).first()?;
        self.saved.as_ref()?.toolchains.get(&row.toolchain).cloned()
    }

    /// Whether `name` is the id of a probe, in the catalogue or the saved matrix.
    pub(super) fn knows(&self, name: &str) -> bool {
        let mut rows = self.saved_rows().iter();
        self.catalogue.find(name).is_some() || rows.any(|row| row.results.contains_key(name))
    }

    /// The probe that a name in a query or template stands for.
    pub(crate) fn probe_named(&self, name: &str, configs: &[Config]) -> Result<Arc<Probe>> {
        self.catalogue
            .find(name)
            .ok_or_else(|| self.lacks(name, configs))
    }

    pub(super) fn unknown(&self, name: &str, configs: &[Config]) -> Error {
        let probes = self.catalogue.probes();
        let saved = self.saved.iter().flat_map(|matrix| matrix.probes.keys());
        let ids = probes.iter().map(|probe| &probe.id).chain(saved);
        let values = configs.iter().take(1).flat_map(Config::value_names);
        let known = ids.map(|id| id.to_string()).chain(values);
        Error::unknown("probe", name, known.chain(isa::plain_names(name)))
    }

    /// A matrix of just these names. With `explains`, an alias says what it becomes.
    pub(super) fn ask(&self, names: &[&str], configs: &[Config], explains: bool) -> Result<Matrix> {
        if let Some(matrix) = &self.saved {
            return self.look_up(matrix, names, configs);
        }
        let (others, ids): (Vec<&str>, Vec<&str>) =
            names.iter().partition(|name| self.kind_of(name).is_some());
        let probes = ids.iter().map(|id| self.probe_named(id, configs));
        let probes: Catalogue = probes.collect::<Result<_>>()?;
        if others.is_empty() {
            return self.prober.probe(&probes, configs);
        }
        let probes = probes.probes();
        self.prober
            .probe_with_names(&self.catalogue, &probes, &others, configs, explains)
            .map_err(|error| with_other_names(error, configs))
    }

    fn look_up(&self, matrix: &Matrix, names: &[&str], configs: &[Config]) -> Result<Matrix> {
        let is_lacking = |name: &&&str| !self.knows(name) && self.kind_of(name).is_none();
        if let Some(name) = names.iter().find(is_lacking) {
            return Err(self.lacks(name, configs));
        }
        let groups = Vec::from_iter((names.iter().copied()).filter(|it| !self.is_probe(it)));
        let members = (groups.iter()).flat_map(|name| isa::members(name, &Family::ALL));
        let names = [names, &Vec::from_iter(members)].concat();
        let probes = Vec::from_iter(names.iter().filter_map(|name| self.catalogue.find(name)));
        ensure_unchanged(matrix, &probes)?;
        let mut part = matrix.answers_for(configs, |id| names.contains(&id))?;
        isa::add_groups(&mut part, &groups);
        // Without a note, a row takes an id that it has no cell for as a slip of the pen.
        for row in &mut part.configs {
            let family = row.family;
            let probes = probes.iter().filter(|probe| probe.applies_to(family));
            let applies = |name: &&str| Kind::of(name).is_some_and(|it| it.lang(family).is_some());
            for id in (probes.map(|probe| probe.id())).chain(groups.iter().copied().filter(applies))
            {
                if row.status == RowStatus::Ok && !row.results.contains_key(id) {
                    row.notes
                        .push(format!("the matrix was saved without `{id}`"));
                }
            }
        }
        Ok(part)
    }

    /// The only row for a config, with cells for these names.
    pub(crate) fn row(&self, names: &[&str], config: &Config) -> Result<Row> {
        let mut rows = self
            .ask(names, std::slice::from_ref(config), false)?
            .configs;
        if rows.len() > 1 {
            let toolchains: Vec<&str> = rows.iter().map(|row| row.toolchain.as_str()).collect();
            return Err(Error::Invalid(format!(
                "this needs one toolchain for {config}, and there are {}",
                toolchains.join(" and ")
            )));
        }
        let row = rows.remove(0);
        row.ensure_ok().map(|()| row)
    }
}

fn ensure_unchanged(matrix: &Matrix, probes: &[Arc<Probe>]) -> Result<()> {
    match probes.iter().find(|probe| matrix.is_stale(probe)) {
        Some(probe) => Err(Error::NoVerdict(format!(
            "the probe `{}` has changed since the matrix was saved; save it again with `asmcaps report`, or give the probe files that it was made with",
            probe.id
        ))),
        None => Ok(()),
    }
}
