//! Answers a session's questions from the cache, and the rest from the tool.

use super::Session;
use super::batch::{self, Outcome};
use super::verdicts::{Verdict, Verdicts};
use crate::probe::Snippet;
use crate::sys::Stamp;
use crate::text::digest;
use crate::toolchain::discovery::files_named_in;
use crate::toolchain::{ConfigFault, Job, Want};
use crate::{Diagnostic, Probe, Result, Status};
use indexmap::{IndexMap, IndexSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// Past this many verdicts, a cache entry starts again from those that are in use.
const MAX_KEPT: usize = 50_000;

/// A snippet, with the probe whose arguments, libraries and folder it is run with.
#[derive(Clone)]
pub(crate) struct Question<'a> {
    pub probe: &'a Probe,
    pub snippet: Snippet,
}

/// Questions can share a run only if they agree on this.
type Setting<'a> = (&'a [String], Vec<PathBuf>, Option<&'a Path>);

impl Session<'_> {
    pub(super) fn cache_key(&self) -> u128 {
        let options = &self.prober.options;
        let tools = (
            self.tool.identity(),
            self.confirmer
                .as_ref()
                .map(|tool| tool.as_ref().map(|tool| tool.identity())),
        );
        let target = self.config.target();
        let arguments = (
            &options.args,
            files_named_in(&options.args),
            &options.includes,
            &options.defines,
        );
        digest(&(
            "verdicts",
            tools,
            self.lang,
            (&target.name, &target.facts, self.config.flags()),
            arguments,
        ))
    }

    /// The question's key in the cache, and whether it may be stored.
    fn key(&self, question: &Question) -> (u128, bool) {
        let Question { probe, snippet } = question;
        let reads_files = self.lang.syntax().reads_files(&snippet.source);
        let mut key =
            snippet.key ^ u128::from(self.prober.encodings) ^ (u128::from(probe.is_check) << 1);
        if reads_files || !probe.args.is_empty() || !probe.definition.libraries.is_empty() {
            let libraries: Vec<_> = self
                .libraries(probe)
                .into_iter()
                .flatten()
                .map(|library| (Stamp::of(&library), library))
                .collect();
            key = digest(&(
                key,
                &probe.args,
                files_named_in(&probe.args),
                libraries,
                reads_files.then_some(&probe.place.folder),
            ));
        }
        (
            key,
            !reads_files
                && !self
                    .prober
                    .options
                    .args
                    .iter()
                    .chain(&probe.args)
                    .any(|arg| arg.contains("include")),
        )
    }

    /// The verdict on each question. With no questions it still checks the controls, once.
    pub(crate) fn ask(&mut self, questions: &[Question]) -> Result<Vec<Arc<Verdict>>, ConfigFault> {
        let (cache, cache_key) = (&self.prober.cache, self.cache_key());
        let stored = || {
            cache
                .read_bytes(&cache_key)
                .and_then(|bytes| Verdicts::from_bytes(&bytes))
        };
        let known = self.known.take().or_else(stored);
        let is_first_time = known.is_none();
        let mut known = known.unwrap_or_default();
        if let Some(fault) = known.fault {
            return Err(fault);
        }

        let keys: Vec<(u128, bool)> = questions
            .iter()
            .map(|question| self.key(question))
            .collect();
        let open = questions
            .iter()
            .zip(&keys)
            .filter(|(_, (key, _))| !known.by_key.contains_key(key));
        let open: IndexMap<u128, &Question> =
            open.map(|(question, (key, _))| (*key, question)).collect();
        let mut fresh = IndexMap::new();
        if is_first_time || !open.is_empty() {
            fresh = self.answer(&open).inspect_err(|fault| {
                if !matches!(fault, ConfigFault::Broken(_)) {
                    cache.write_bytes(&cache_key, || {
                        Verdicts {
                            fault: Some(fault.clone()),
                            ..Verdicts::default()
                        }
                        .to_bytes()
                    });
                }
            })?;
        }
        let verdicts: Vec<_> = keys
            .iter()
            .map(|(key, _)| fresh.get(key).unwrap_or_else(|| &known.by_key[key]).clone())
            .collect();

        if is_first_time || !fresh.is_empty() {
            if known.by_key.len() > MAX_KEPT.max(2 * keys.len()) {
                known.by_key.clear();
            }
            let storable = keys
                .iter()
                .zip(&verdicts)
                .filter(|((_, may_store), verdict)| *may_store && verdict.status != Status::Error);
            known
                .by_key
                .extend(storable.map(|((key, _), verdict)| (*key, verdict.clone())));
            cache.write_bytes(&cache_key, || known.to_bytes());
        }
        self.known = Some(known);
        Ok(verdicts)
    }

    fn answer(
        &mut self,
        open: &IndexMap<u128, &Question>,
    ) -> Result<IndexMap<u128, Arc<Verdict>>, ConfigFault> {
        let mut groups: IndexMap<Setting, Vec<(u128, &Question)>> =
            IndexMap::from([(Setting::default(), Vec::new())]);
        for (&key, &question) in open {
            let probe = question.probe;
            let folder = probe
                .place
                .folder
                .as_deref()
                .filter(|_| self.lang.syntax().reads_files(&question.snippet.source));
            groups
                .entry((
                    &probe.args,
                    self.libraries(probe).unwrap_or_default(),
                    folder,
                ))
                .or_default()
                .push((key, question));
        }
        let groups: Vec<_> = groups.into_iter().collect();
        // The controls ride along with the first group, which has no special setting.
        let mut verdicts = self.answer_group(&groups[0].0, &groups[0].1)?;
        self.trusted = true;
        for group in self.pool().map(&groups[1..], |(setting, questions)| {
            self.answer_group(setting, questions)
        }) {
            verdicts.extend(group?);
        }
        Ok(verdicts.into_iter().collect())
    }

    fn answer_group(
        &self,
        setting: &Setting,
        questions: &[(u128, &Question)],
    ) -> Result<Vec<(u128, Arc<Verdict>)>, ConfigFault> {
        self.prober.ensure_not_hung(&self.tool)?;
        let wants_text = self.prober.encodings
            || questions
                .iter()
                .any(|(_, question)| !question.snippet.expectations.is_empty());
        let job = Job {
            probe_args: setting.0,
            libraries: &setting.1,
            folder: setting.2,
            ..self.job(if wants_text {
                Want::Text
            } else {
                Want::Verdict
            })
        };
        let controls = (!self.trusted).then(|| self.lang.syntax().controls(&job));
        // Questions that differ only in their expectations share one outcome.
        let mut sources = IndexSet::new();
        let places: Vec<usize> = questions
            .iter()
            .map(|(_, question)| sources.insert_full(&*question.snippet.source).0)
            .collect();
        let sources = Vec::from_iter(sources);
        let outcomes = match batch::outcomes(
            self,
            &job,
            &sources,
            controls.as_ref().map(|[pass, fail]| [&**pass, &**fail]),
        ) {
            Ok(outcomes) => outcomes,
            // The controls have passed without this group's arguments, so only its cells are touched.
            Err(ConfigFault::Refused(why)) if self.trusted => {
                vec![Outcome::Rejected(vec![Diagnostic::new(why)]); sources.len()]
            }
            Err(ConfigFault::UnknownTarget(why) | ConfigFault::UnknownFlag(why))
                if self.trusted =>
            {
                vec![Outcome::Failed(why); sources.len()]
            }
            Err(fault) => return Err(self.prober.note_fault(&self.tool, fault)),
        };
        Ok(questions
            .iter()
            .zip(places.into_iter().map(|place| outcomes[place].clone()))
            .map(|(&(key, question), outcome)| (key, Arc::new(self.verdict(question, outcome))))
            .collect())
    }

    fn verdict(&self, question: &Question, outcome: Outcome) -> Verdict {
        match outcome {
            Outcome::Failed(why) => {
                Verdict::not_supported(Status::Error, format!("{} {why}", self.tool.name()))
            }
            Outcome::Rejected(errors) if question.probe.is_check => Verdict {
                status: Status::Unsupported,
                errors,
                ..Verdict::default()
            },
            Outcome::Rejected(mut errors) => {
                Verdict::not_supported(Status::Unsupported, errors.swap_remove(0).message)
            }
            Outcome::Accepted(output) => match question.snippet.expectations.check(&output.text) {
                Err(missed) => Verdict::not_supported(Status::Unsupported, missed),
                Ok(()) => {
                    let encoding = self
                        .prober
                        .encodings
                        .then(|| self.lang.syntax().encoding(&output.text))
                        .flatten();
                    Verdict {
                        status: Status::Supported,
                        errors: Vec::new(),
                        encoding,
                        confirmed: output.confirmed,
                    }
                }
            },
        }
    }
}
