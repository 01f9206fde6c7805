//! Answers a session's questions from the cache, and the rest from the tool.

use super::basis::Basis;
use super::batch::Outcome;
use super::verdicts::{Verdict, Verdicts};
use super::{Session, batch};
use crate::error::Result;
use crate::matrix::{Diagnostic, Status};
use crate::probe::{Probe, Snippet};
use crate::sys::Stamp;
use crate::text::digest;
use crate::toolchain::discovery::files_named_in;
use crate::toolchain::language::syntax_of;
use crate::toolchain::{ConfigFault, Job, Output, Reads, Tool, Want};
use indexmap::{IndexMap, IndexSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

/// Past this many verdicts, a cache entry starts again from those that are in use.
const MAX_KEPT: usize = 50_000;

/// A snippet, with the probe whose arguments, libraries and folder it is run with.
#[derive(Clone)]
pub(crate) struct Question<'a> {
    pub probe: &'a Probe,
    pub snippet: Snippet,
}

/// Questions can share a run only if they agree on this.
#[derive(Default, PartialEq, Eq, Hash)]
struct Setting<'a> {
    args: &'a [String],
    libraries: Vec<PathBuf>,
    folder: Option<&'a Path>,
    /// With batching off, the key of the one question.
    alone: Option<u128>,
}

/// The folder in which a probe's snippet looks for files, unless it is known to read none.
pub(crate) fn folder_for<'a>(probe: &'a Probe, source: &str) -> Option<&'a Path> {
    let may_read = |_: &&Path| !syntax_of(probe.lang).is_self_contained(probe.lang, source);
    probe.place.folder.as_deref().filter(may_read)
}

impl Session<'_> {
    pub(crate) fn cache_key(&self) -> u128 {
        let options = &self.prober.options;
        let confirmer = self.confirmer.as_deref();
        let tools = (self.tool.identity(), confirmer.map(Tool::identity));
        let target = self.config.target();
        let arguments = (
            &options.args,
            files_named_in(&options.args),
            &options.includes,
            &options.defines,
        );
        digest(&(
            ("verdicts", self.prober.runs_controls),
            tools,
            self.lang,
            (&target.name, &target.facts, self.config.flags()),
            arguments,
        ))
    }

    /// The question's key in the cache.
    fn key(&self, question: &Question) -> u128 {
        let Question { probe, snippet } = question;
        let wants = [
            self.prober.encodings,
            probe.is_check,
            self.lowers(),
            self.lowers() && probe.is_one_operation(),
        ];
        let key = snippet.key ^ (wants.iter()).fold(0, |bits, &bit| bits << 1 | u128::from(bit));
        let folder = probe.place.folder.as_deref().map(Path::as_os_str);
        if folder.is_none() && probe.args.is_empty() && probe.definition.libraries.is_empty() {
            return key;
        }
        let libraries = self.libraries(probe).into_iter().flatten();
        let libraries: Vec<_> = libraries
            .map(|library| (Stamp::of(&library), library))
            .collect();
        digest(&(
            key,
            &probe.args,
            files_named_in(&probe.args),
            libraries,
            folder,
        ))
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

        let keys: Vec<u128> = questions
            .iter()
            .map(|question| self.key(question))
            .collect();
        let is_known = |key| (known.by_key.get(key)).is_some_and(|kept| kept.basis.is_current());
        let open = keys
            .iter()
            .zip(questions)
            .filter(|(key, _)| !is_known(*key));
        let open: IndexMap<u128, &Question> =
            open.map(|(key, question)| (*key, question)).collect();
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
            .map(|key| fresh.get(key).unwrap_or_else(|| &known.by_key[key]).clone())
            .collect();

        if is_first_time || !fresh.is_empty() {
            if known.by_key.len() > MAX_KEPT.max(2 * keys.len()) {
                known.by_key.clear();
            }
            for (key, verdict) in keys.iter().zip(&verdicts) {
                if verdict.status != Status::Error && !verdict.basis.is_unsure {
                    known.by_key.insert(*key, verdict.clone());
                }
            }
            cache.write_bytes(&cache_key, || known.to_bytes());
        }
        self.known = Some(known);
        let files = verdicts.iter().flat_map(|verdict| verdict.basis.files());
        self.prober.files_read.note(files);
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
            let setting = Setting {
                args: &probe.args,
                libraries: self.libraries(probe).unwrap_or_default(),
                folder: folder_for(probe, &question.snippet.source),
                alone: (!self.batches()).then_some(key),
            };
            groups.entry(setting).or_default().push((key, question));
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
        let start = SystemTime::now();
        let needs_text = |question: &Question| {
            self.prober.encodings
                || self.lowers()
                || !question.snippet.expectations.is_empty()
                || self.doubts.need_listing()
        };
        let wants_text = questions.iter().any(|(_, question)| needs_text(question));
        let reviews = questions.iter().any(|(_, it)| it.probe.is_check);
        let job = Job {
            probe_args: setting.args,
            libraries: &setting.libraries,
            folder: setting.folder,
            reviews,
            measures: reviews,
            ..self.job(if wants_text {
                Want::Text
            } else {
                Want::Verdict
            })
        };
        // Questions that differ only in their expectations share one outcome.
        let mut sources = IndexSet::new();
        let places: Vec<usize> = questions
            .iter()
            .map(|(_, question)| sources.insert_full(&*question.snippet.source).0)
            .collect();
        let outcomes = self.group_outcomes(&job, &Vec::from_iter(sources))?;
        let answered = questions
            .iter()
            .zip(places)
            .map(|(&(key, question), place)| {
                let mut outcome = outcomes[place].clone();
                // Only a neighbour needed the text, and printing it can fail where assembling does not.
                if matches!(outcome, Outcome::Failed(_)) && wants_text && !needs_text(question) {
                    let job = Job {
                        want: Want::Verdict,
                        ..job
                    };
                    outcome = self
                        .group_outcomes(&job, &[&question.snippet.source])?
                        .remove(0);
                }
                Ok((key, Arc::new(self.verdict(question, outcome, start))))
            });
        answered.collect()
    }

    fn group_outcomes(&self, job: &Job, sources: &[&str]) -> Result<Vec<Outcome>, ConfigFault> {
        let needs_controls = self.prober.runs_controls && !self.trusted;
        let controls = needs_controls.then(|| syntax_of(self.lang).controls(job));
        let controls = controls.as_ref().map(|[pass, fail]| [&**pass, &**fail]);
        let outcome = match batch::outcomes(self, job, sources, controls) {
            Ok(outcomes) => return Ok(outcomes),
            // The controls have passed without this group's arguments, so only its cells are touched.
            Err(ConfigFault::Refused(why)) if self.trusted => {
                Outcome::Rejected(vec![Diagnostic::new(why)], Reads::default())
            }
            Err(ConfigFault::UnknownTarget(why) | ConfigFault::UnknownFlag(why))
                if self.trusted =>
            {
                Outcome::Failed(why)
            }
            Err(fault) => return Err(fault),
        };
        Ok(vec![outcome; sources.len()])
    }

    fn verdict(&self, question: &Question, outcome: Outcome, start: SystemTime) -> Verdict {
        let (verdict, reads) = match outcome {
            Outcome::Failed(why) => (self.failure(&why), Reads::default()),
            Outcome::Rejected(errors, reads) if question.probe.is_check => {
                let status = Status::Unsupported;
                (
                    Verdict {
                        status,
                        errors,
                        ..Verdict::default()
                    },
                    reads,
                )
            }
            Outcome::Rejected(mut errors, reads) => {
                let message = errors.swap_remove(0).message;
                (Verdict::not_supported(Status::Unsupported, message), reads)
            }
            Outcome::Accepted(mut output) => {
                let reads = std::mem::take(&mut output.reads);
                (self.acceptance(question, output), reads)
            }
        };
        Verdict {
            basis: Basis::of(reads, start),
            ..verdict
        }
    }

    fn failure(&self, why: &str) -> Verdict {
        Verdict::not_supported(Status::Error, format!("{} {why}", self.tool.name()))
    }

    fn acceptance(&self, question: &Question, output: Output) -> Verdict {
        let Question { probe, snippet } = question;
        if !snippet.expectations.is_empty() {
            if let Err(why) =
                self.tool
                    .backend
                    .vouch_for_text(self.lang, &snippet.source, &output.text)
            {
                return self.failure(&why);
            }
            if let Err(missed) = snippet.expectations.check(&output.text) {
                return Verdict::not_supported(Status::Unsupported, missed);
            }
        }
        let encoding = || syntax_of(self.lang).encoding(&output.text);
        let mut verdict = Verdict {
            status: Status::Supported,
            encoding: self.prober.encodings.then(encoding).flatten(),
            confirmed: output.confirmed,
            compiled: self.lowers().then(|| self.compiled(probe, &output.text)),
            ..Verdict::default()
        };
        if probe.is_check {
            (verdict.errors, verdict.warnings) = (output.misleading, output.warnings);
            verdict.kernels = output.kernels;
        }
        verdict.errors.extend(self.doubts.in_listing(&output.text));
        if !verdict.errors.is_empty() {
            verdict.status = Status::Misleading;
        }
        verdict
    }
}
