//! One tool on one config and language.

use super::Prober;
use super::verdicts::Verdicts;
use crate::error::{Error, Result};
use crate::matrix::Diagnostic;
use crate::probe::Probe;
use crate::store::Pool;
use crate::target::{Config, Lang};
use crate::toolchain::discovery::{Lineup, Work};
use crate::toolchain::language::{Joined, syntax_of};
use crate::toolchain::{ConfigFault, Doubts, Job, Output, Run, Tool, Want, library_file};
use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

pub(crate) struct Session<'a> {
    pub prober: &'a Prober,
    pub config: &'a Config,
    pub lang: Lang,
    pub tool: Arc<Tool>,
    pub doubts: Doubts,
    pub(super) confirmer: Option<Arc<Tool>>,
    /// Whether the tool has passed its controls in this run.
    pub(super) trusted: bool,
    pub(super) known: Option<Verdicts>,
    library_files: Mutex<HashMap<PathBuf, Result<PathBuf, String>>>,
}

impl<'a> Session<'a> {
    pub(crate) fn new(
        prober: &'a Prober,
        lineup: &Lineup,
        config: &'a Config,
        work: impl Into<Work>,
    ) -> Result<Self> {
        let work @ Work { lang, .. } = work.into();
        let tool = lineup.tool(work).map_err(|why| why.into_error())?;
        let confirmer = lineup.confirmer(work);
        prober
            .toolchains()
            .note_use(std::iter::once(&tool).chain(&confirmer));
        Ok(Self {
            prober,
            config,
            lang,
            doubts: Doubts::about(&tool, config, lang),
            tool,
            confirmer,
            trusted: false,
            known: None,
            library_files: Mutex::default(),
        })
    }

    /// The same tools on another config.
    pub(crate) fn on<'b>(&'b self, config: &'b Config) -> Session<'b> {
        Session {
            prober: self.prober,
            config,
            lang: self.lang,
            tool: self.tool.clone(),
            doubts: Doubts::about(&self.tool, config, self.lang),
            confirmer: self.confirmer.clone(),
            trusted: false,
            known: None,
            library_files: Mutex::default(),
        }
    }

    pub(super) fn pool(&self) -> &Pool {
        self.prober.pool()
    }

    pub(super) fn batches(&self) -> bool {
        self.prober.batches
    }

    /// A job with no probe's arguments or libraries.
    pub(crate) fn job(&self, want: Want) -> Job<'_> {
        Job {
            confirmer: self.confirmer.as_deref(),
            ..Job::plain(
                self.config,
                self.lang,
                want,
                &self.prober.options,
                &self.tool,
            )
        }
    }

    /// The files that a probe links, or why one is not there.
    pub(crate) fn libraries(&self, probe: &Probe) -> Result<Vec<PathBuf>, String> {
        let search = |library: &PathBuf| {
            let tools = std::iter::once(&self.tool).chain(&self.confirmer);
            library_file(library, &Vec::from_iter(tools.map(|tool| tool.path())))
        };
        let find = |library| {
            let mut found = self.library_files.lock().unwrap();
            found.entry(library).or_insert_with_key(search).clone()
        };
        probe.libraries().into_iter().map(find).collect()
    }

    /// One run of a source by itself, with a probe's libraries, and where the source was in its input.
    pub(crate) fn run_alone(
        &self,
        job: &Job,
        probe: &Probe,
        source: &str,
    ) -> Result<(Run, Joined)> {
        let libraries = self.libraries(probe).map_err(Error::MissingTool)?;
        let job = Job {
            libraries: &libraries,
            ..*job
        };
        let joined = syntax_of(self.lang).join(&job, &[source]);
        Ok((job.run(&joined.text), joined))
    }

    /// Runs one probe's text alone and keeps the output. The inner error is the tool's rejection,
    /// or what is wrong with code that it took.
    pub(crate) fn compile(
        &mut self,
        probe: &Probe,
        want: Want,
    ) -> Result<Result<Output, Vec<Diagnostic>>> {
        let fault = match self.ask(&[]) {
            Err(fault) => fault,
            Ok(_) => {
                let job = Job {
                    probe_args: &probe.args,
                    folder: probe.place.folder.as_deref(),
                    reviews: true,
                    ..self.job(want)
                };
                let ((run, joined), lang) =
                    (self.run_alone(&job, probe, probe.source())?, self.lang);
                let localised = |said: Vec<Diagnostic>| {
                    Vec::from_iter(said.into_iter().map(|said| joined.localise(0, said, lang)))
                };
                let files = run.reads().files;
                (self.prober.files_read).note(files.iter().map(PathBuf::as_path));
                match run {
                    Run::Accepted(mut output) => {
                        self.ensure_not_misleading(probe, &output.misleading)?;
                        output.warnings = localised(output.warnings);
                        let unloadable = output.unloadable.iter().map(|fault| {
                            Error::Invalid(format!(
                                "{} cannot be loaded on {}: {}",
                                probe.id, self.config, fault.message
                            ))
                        });
                        Error::all(unloadable.collect())?;
                        return Ok(match output.misleading.is_empty() {
                            true => Ok(output),
                            false => Err(localised(output.misleading)),
                        });
                    }
                    Run::Rejected { errors, .. } => {
                        let errors = errors.into_iter().map(|error| error.diagnostic);
                        return Ok(Err(localised(errors.collect())));
                    }
                    Run::Failed(why) | Run::TimedOut(why) => ConfigFault::Broken(why),
                    Run::Config(fault) => fault,
                }
            }
        };
        match fault {
            ConfigFault::Refused(why) => Ok(Err(vec![Diagnostic::new(why)])),
            fault => Err(self.no_verdict(&fault)),
        }
    }

    /// Makes the tool's object loadable.
    pub(crate) fn link(&self, object: Vec<u8>) -> Result<Vec<u8>> {
        crate::toolchain::loadable(&self.job(Want::Object), object)
    }

    pub(super) fn confirmer_without_target(&self) -> Option<&Tool> {
        let target = self.config.target();
        let lacks = |tool: &Tool| {
            (tool.chips(target.family)).is_some_and(|chips| !chips.contains(&target.name))
        };
        let confirmer = self.confirmer.as_deref();
        confirmer.filter(|confirmer| lacks(confirmer) && !lacks(&self.tool))
    }

    pub(crate) fn describe(&self, fault: &ConfigFault) -> String {
        let tool = self.tool.name();
        match fault {
            ConfigFault::UnknownTarget(why) => match self.confirmer_without_target() {
                Some(judge) => format!(
                    "{}, which has to judge what {tool} writes, does not know the target: {why}; name another release with --toolchain",
                    judge.name()
                ),
                None => format!("{tool} does not know the target: {why}"),
            },
            ConfigFault::UnknownFlag(why) => format!("{tool} does not honour a flag: {why}"),
            ConfigFault::Refused(why) => why.clone(),
            ConfigFault::Broken(why) => format!("{tool} {why}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::{Prober, syntax_of};
    use crate::probe::Catalogue;
    use crate::store::Cache;
    use crate::toolchain::{Run, Want};

    #[test]
    #[ignore = "needs clang-16, clang-19 and clang-22"]
    fn a_share_of_a_batch_is_the_listing_that_the_snippet_gives_alone() {
        for (clang, target, patterns) in [
            ("clang-22", "gfx900", "hip.lane hip.constraint.v"),
            (
                "clang-22",
                "gfx1201",
                "hip.dot.sudot8 hip.dot.udot4 hip.wmma.*bf16_w32_gfx12",
            ),
            ("clang-19", "gfx942", "hip.mfma.f64* hip.atomic.global_add*"),
            ("clang-22", "gfx942", "opencl.mfma opencl.dot opencl.dpp"),
            ("clang-16", "sm_80", "cuda.mma cuda.cp_async cuda.kernel"),
            ("clang-22", "sm_90", "cuda.mma cuda.cvt cuda.kernel"),
        ] {
            let prober = Prober::new().toolchain(clang).cache(Cache::off());
            let config = prober.target_database().config(target).unwrap();
            let probes = Catalogue::builtin()
                .only(patterns.split(' '))
                .unwrap()
                .probes();
            let session = prober.session(&config, probes[0].lang).unwrap();
            let (job, syntax) = (session.job(Want::Text), syntax_of(probes[0].lang));
            // The column of a comment depends on the length of the name before it.
            let words = |share: String| Vec::from_iter(share.split_whitespace()).join(" ");
            let shares = |sources: &[&str]| {
                let joined = syntax.join(&job, sources);
                match job.run(&joined.text) {
                    Run::Accepted(output) => {
                        Vec::from_iter(syntax.split(&output.text, &joined).into_iter().map(words))
                    }
                    other => panic!("{other:?}"),
                }
            };
            let sources: Vec<&str> = probes.iter().map(|probe| probe.source()).collect();
            assert_eq!(syntax.batches(&job, &sources).len(), 1);
            for (source, share) in sources.iter().zip(shares(&sources)) {
                assert_eq!(share, shares(&[source])[0], "on {target}");
            }
        }
    }
}
