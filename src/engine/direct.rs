//! For work whose next question depends on the last answer, such as a census.

use super::batch::Outcome;
use super::{Prober, Session, batch, cells, plan};
use crate::error::{Error, Result};
use crate::matrix::{Cell, Matrix};
use crate::probe::Probe;
use crate::target::{Config, Lang};
use crate::toolchain::language::syntax_of;
use crate::toolchain::{ConfigFault, Job, Tool, Want};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::sync::Arc;

/// What a survey found for one row.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Findings {
    pub cells: BTreeMap<Arc<str>, Arc<Cell>>,
    pub notes: Vec<String>,
    /// For some cells, a probe of the same id with the snippet that answered, to find a lowering from.
    #[serde(skip)]
    pub probes: Vec<Probe>,
}

pub(crate) type Survey<'a> = dyn Fn(&mut Session) -> Result<Findings> + Sync + 'a;

impl Prober {
    /// The matrix of `probes`, with the cells that `survey` finds in `langs` for each row whose
    /// tool works and knows the target. Each language comes with a snippet that does nothing.
    pub(crate) fn survey(
        &self,
        probes: &[Arc<Probe>],
        configs: &[Config],
        langs: &[(Lang, &str)],
        survey: &Survey,
    ) -> Result<Matrix> {
        // Rows are planned by the languages of their probes, so an empty one stands for the survey.
        let empty = |&(lang, source): &(Lang, &str)| Probe::plain("", lang, source);
        let probes = [
            probes,
            &Vec::from_iter(langs.iter().map(empty).map(Arc::new)),
        ]
        .concat();
        let in_lang = |session: &mut Session| match langs.iter().any(|it| it.0 == session.lang) {
            true => survey(session),
            false => Ok(Findings::default()),
        };
        let mut matrix = plan::surveyed(self, &probes, configs, Some(&in_lang), None)?;
        matrix.probes.remove("");
        for row in &mut matrix.configs {
            row.results.remove("");
        }
        Ok(matrix)
    }
}

impl Session<'_> {
    /// What a tool of the session's language says about each source. Nothing is cached, so that
    /// thousands of passing questions do not slow down every later look at this config's verdicts.
    pub(crate) fn outcomes(&self, tool: &Tool, sources: &[&str]) -> Result<Vec<Outcome>> {
        if sources.is_empty() {
            return Ok(Vec::new());
        }
        let job = Job {
            tool,
            ..self.job(Want::Verdict)
        };
        let [pass, fail] = syntax_of(self.lang).controls(&job);
        batch::outcomes(self, &job, sources, Some([&pass, &fail]))
            .map_err(|fault| self.no_verdict(&fault))
    }

    /// The same from the session's own tool, with its text, for sources that should all pass. A
    /// failing control would only have them run twice.
    pub(crate) fn listings(&self, sources: &[&str]) -> Result<Vec<Outcome>> {
        batch::outcomes(self, &self.job(Want::Text), sources, None)
            .map_err(|fault| self.no_verdict(&fault))
    }

    /// Each probe's cell, unless it needs a fact that the target lacks.
    pub(crate) fn cells(&mut self, probes: &[Arc<Probe>]) -> Result<Vec<Option<Cell>>> {
        match cells::answers(self, self.config, probes) {
            Ok(answers) => Ok(answers.into_iter().map(Result::ok).collect()),
            Err(cells::Stop::Probe(error)) => Err(error),
            Err(cells::Stop::Config(fault)) => Err(self.no_verdict(&fault)),
        }
    }

    /// The result of `work`, cached for this tool, config and `key`.
    pub(crate) fn remember<T: Serialize + DeserializeOwned>(
        &self,
        key: impl std::hash::Hash,
        work: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        self.prober.cache.remember(&(self.cache_key(), key), work)
    }

    pub(crate) fn no_verdict(&self, fault: &ConfigFault) -> Error {
        Error::NoVerdict(format!(
            "could not tell for {}: {}",
            self.config,
            self.describe(fault)
        ))
    }
}
