//! One tool on one config and language.

use super::verdicts::Verdicts;
use super::{Pool, Prober};
use crate::probe::LIBDEVICE;
use crate::toolchain::discovery::Lineup;
use crate::toolchain::{ConfigFault, Job, Output, Run, Tool, Want, cuda};
use crate::{Config, Diagnostic, Error, Lang, Probe, Result};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

pub(crate) struct Session<'a> {
    pub prober: &'a Prober,
    pub config: &'a Config,
    pub lang: Lang,
    pub tool: Arc<Tool>,
    /// `None` if the language needs no second opinion.
    pub(super) confirmer: Option<Option<Arc<Tool>>>,
    /// Whether the tool has passed its controls in this run.
    pub(super) trusted: bool,
    pub(super) known: Option<Verdicts>,
    libdevice: OnceLock<Result<PathBuf, String>>,
}

impl<'a> Session<'a> {
    pub(crate) fn new(
        prober: &'a Prober,
        lineup: &Lineup,
        config: &'a Config,
        lang: Lang,
    ) -> Result<Self> {
        let tool = lineup.tool(lang).map_err(Error::MissingTool)?;
        let confirmer = lineup.confirmer(lang);
        prober
            .toolchains()
            .note_use(std::iter::once(&tool).chain(confirmer.iter().flatten()));
        Ok(Self {
            prober,
            config,
            lang,
            tool,
            confirmer,
            trusted: false,
            known: None,
            libdevice: OnceLock::new(),
        })
    }

    pub(super) fn pool(&self) -> &Pool {
        self.prober.pool()
    }

    pub(super) fn batches(&self) -> bool {
        self.prober.batches
    }

    /// A job with no probe's arguments or libraries.
    pub(crate) fn job(&self, want: Want) -> Job<'_> {
        let confirmer = self.confirmer.as_ref().and_then(Option::as_deref);
        Job {
            config: self.config,
            lang: self.lang,
            want,
            options: &self.prober.options,
            tool: &self.tool,
            confirmer,
            probe_args: &[],
            libraries: &[],
            folder: None,
        }
    }

    /// The files that a probe links, or why one is not there.
    pub(crate) fn libraries(&self, probe: &Probe) -> Result<Vec<PathBuf>, String> {
        let find = |library: PathBuf| {
            if library == Path::new(LIBDEVICE) {
                let tools = [&self.tool]
                    .into_iter()
                    .chain(self.confirmer.iter().flatten());
                self.libdevice
                    .get_or_init(|| cuda::libdevice(tools.map(|tool| tool.path())))
                    .clone()
            } else {
                Ok(library)
            }
        };
        probe.libraries().into_iter().map(find).collect()
    }

    /// One run of the tool, and of the confirmer if there is one.
    pub(crate) fn run(&self, job: &Job, input: &str) -> Run {
        let run = self.tool.backend.run(job, input);
        let Run::Accepted(mut output) = run else {
            return run;
        };
        output.confirmed = self.confirmer.as_ref().map(|_| false);
        if let Some(confirmer) = job.confirmer {
            match confirmer.backend.confirm(job, &output) {
                Run::Accepted(second) => {
                    output.confirmed = Some(true);
                    output.object = Some(second.object)
                        .filter(|object| !object.is_empty())
                        .unwrap_or(output.object);
                    if !second.text.is_empty() {
                        output.text = second.text;
                    }
                }
                Run::Config(ConfigFault::UnknownTarget(_) | ConfigFault::UnknownFlag(_)) => {}
                Run::Failed(why) => {
                    return Run::Failed(format!(
                        "was being confirmed by {}, which {why}",
                        confirmer.name()
                    ));
                }
                other => return other,
            }
        }
        Run::Accepted(output)
    }

    /// Runs one probe's text alone and keeps the output. The inner error is the tool's rejection.
    pub(crate) fn compile(
        &mut self,
        probe: &Probe,
        want: Want,
    ) -> Result<Result<Output, Vec<Diagnostic>>> {
        let fault = match self.ask(&[]) {
            Err(fault) => fault,
            Ok(_) => {
                let libraries = self.libraries(probe).map_err(Error::MissingTool)?;
                let job = Job {
                    probe_args: &probe.args,
                    libraries: &libraries,
                    folder: probe.place.folder.as_deref(),
                    ..self.job(want)
                };
                let joined = self.lang.syntax().join(&job, &[probe.source()]);
                match self.run(&job, &joined.text) {
                    Run::Accepted(output) => return Ok(Ok(output)),
                    Run::Rejected { errors, .. } => {
                        return Ok(Err(errors
                            .into_iter()
                            .map(|error| joined.localise(0, error.diagnostic, self.lang))
                            .collect()));
                    }
                    Run::Failed(why) => ConfigFault::Broken(why),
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

    pub(crate) fn describe(&self, fault: &ConfigFault) -> String {
        let tool = self.tool.name();
        match fault {
            ConfigFault::UnknownTarget(why) => format!("{tool} does not know the target: {why}"),
            ConfigFault::UnknownFlag(why) => format!("{tool} does not honour a flag: {why}"),
            ConfigFault::Refused(why) => why.clone(),
            ConfigFault::Broken(why) => format!("{tool} {why}"),
        }
    }
}
