use super::{Lowerings, Session, plan};
use crate::error::{Error, Result};
use crate::matrix::Matrix;
use crate::probe::{Catalogue, Probe};
use crate::store::{Cache, Pool};
use crate::target::{Config, Family, Flags, Lang, Targets};
use crate::toolchain::discovery::{Toolchains, Work};
use crate::toolchain::{Candidate, ConfigFault, Tool, ToolOptions, Want};
use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

type Progress = dyn Fn(usize, usize) + Send + Sync;

/// Asks toolchains. Tools are looked for when they are first needed, and a clone shares them.
///
/// ```
/// use asmcaps::{Catalogue, Flags, Prober};
///
/// let prober = Prober::new().toolchain("rustc");
/// assert!(prober.accepts("gfx942", "v_mov_b64 v[0:1], 0")?);
///
/// let configs = prober.configs("gfx900,gfx1100", &Flags::default())?;
/// let matrix = prober.probe(&Catalogue::builtin().only(["dpp.*"])?, &configs)?;
/// assert!(!matrix.configs[0].supports("dpp.row_share")?);
/// assert!(matrix.configs[1].supports("dpp.row_share")?);
/// # Ok::<(), asmcaps::Error>(())
/// ```
#[derive(Clone)]
pub struct Prober {
    specs: Vec<String>,
    targets: Option<Targets>,
    jobs: Option<usize>,
    jobserver: Option<jobserver::Client>,
    progress: Option<Arc<Progress>>,
    pub(crate) options: ToolOptions,
    pub(crate) cache: Cache,
    pub(crate) encodings: bool,
    pub(crate) lowerings: Lowerings,
    pub(super) lowest_version: bool,
    pub(super) batches: bool,
    pub(super) runs_controls: bool,
    pub(super) files_read: super::inputs::FilesRead,
    started: Arc<OnceLock<Started>>,
}

struct Started {
    pool: Arc<Pool>,
    toolchains: Toolchains,
    /// The tools, by identity, that ran out of time on a control, and what was said of each.
    hung: Mutex<HashMap<u128, ConfigFault>>,
}

impl Default for Prober {
    fn default() -> Self {
        Self::new()
    }
}

impl Prober {
    /// A prober with the user's cache, that searches for tools.
    pub fn new() -> Self {
        Self {
            specs: Vec::new(),
            targets: None,
            jobs: None,
            jobserver: None,
            progress: None,
            options: ToolOptions {
                args: Vec::new(),
                includes: Vec::new(),
                defines: Vec::new(),
                timeout: Duration::from_secs(60),
            },
            cache: Cache::from_env(),
            encodings: false,
            lowerings: Lowerings::None,
            lowest_version: false,
            batches: true,
            runs_controls: true,
            files_read: Default::default(),
            started: Arc::default(),
        }
    }

    /// After a change that bears on which tools are found, or how.
    fn restarted(self) -> Self {
        Self {
            started: Arc::default(),
            ..self
        }
    }

    /// Names a toolchain: the path of a tool or an install prefix, a name such as `clang-19`, or
    /// `rustc`. Repeat it to compare toolchains, or to name one for each family. With none named,
    /// `ASMCAPS_TOOLCHAIN` may hold a list, separated like `PATH`.
    pub fn toolchain(mut self, spec: impl AsRef<std::path::Path>) -> Self {
        self.specs.push(spec.as_ref().to_string_lossy().into());
        self.restarted()
    }

    /// The same prober with one tool in place of its toolchains.
    pub(crate) fn with_only(&self, tool: &std::path::Path) -> Self {
        Self {
            specs: Vec::new(),
            ..self.clone()
        }
        .toolchain(tool)
    }

    /// The same prober, for hints from tools that have passed their controls on another config. Its
    /// rejections may be the config's fault, so they are no verdicts, and are cached apart.
    pub(crate) fn without_controls(&self) -> Self {
        Self {
            runs_controls: false,
            ..self.clone()
        }
    }

    /// Uses another target database than the built-in one.
    pub fn targets(self, targets: Targets) -> Self {
        Self {
            targets: Some(targets),
            ..self
        }
    }

    /// Uses another cache, or [`Cache::off`].
    pub fn cache(self, cache: Cache) -> Self {
        Self { cache, ..self }.restarted()
    }

    /// Runs at most this many tools at once. The default is one more than there are processors.
    pub fn jobs(self, jobs: usize) -> Self {
        Self {
            jobs: Some(jobs),
            ..self
        }
        .restarted()
    }

    pub(crate) fn jobserver(self, jobserver: Option<jobserver::Client>) -> Self {
        Self { jobserver, ..self }.restarted()
    }

    /// Ends a run of a tool, with all that it started, after this long. The default is a minute.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.options.timeout = timeout.max(Duration::from_millis(1));
        self.restarted()
    }

    /// Passes arguments to the tool as they are, after each config's own flags.
    pub fn args(mut self, args: impl IntoIterator<Item: Into<String>>) -> Self {
        self.options.args.extend(args.into_iter().map(Into::into));
        self
    }

    /// Adds a folder in which to look for included files.
    pub fn include(mut self, folder: impl Into<PathBuf>) -> Self {
        self.options.includes.push(folder.into());
        self
    }

    /// Defines an assembler symbol or, where there is a preprocessor, a macro.
    pub fn define(mut self, name: &str, value: &str) -> Result<Self> {
        let is_name = name.starts_with(|c: char| !c.is_ascii_digit())
            && name
                .chars()
                .all(|c| c.is_ascii_alphanumeric() || "_.$".contains(c));
        if !is_name || value.contains(['\n', '\r']) {
            return Err(Error::Invalid(format!(
                "cannot define {name:?} as {value:?}: give a name and a value on one line"
            )));
        }
        self.options.defines.push((name.into(), value.into()));
        Ok(self)
    }

    /// Also records each accepted snippet's canonical text and bytes.
    pub fn encodings(self, encodings: bool) -> Self {
        Self { encodings, ..self }
    }

    /// Also finds the [`Cell::lowering`](crate::matrix::Cell::lowering) of each supported PTX, HIP
    /// and CUDA probe. For an NVIDIA config that takes another run of ptxas, and one of nvdisasm.
    pub fn lowerings(self, lowerings: bool) -> Self {
        let lowerings = match lowerings {
            true => Lowerings::All,
            false => Lowerings::None,
        };
        Self { lowerings, ..self }
    }

    /// As [`lowerings`](Self::lowerings), but quicker: NVIDIA cells that could not be emulated get none.
    pub fn emulation_marks(self) -> Self {
        let lowerings = Lowerings::Emulated;
        Self { lowerings, ..self }
    }

    /// Also finds [`Cell::lowest_ptx`](crate::matrix::Cell::lowest_ptx) for each supported PTX probe.
    pub fn lowest_ptx(self, lowest_version: bool) -> Self {
        Self {
            lowest_version,
            ..self
        }
    }

    /// With `false`, gives every snippet a run of its own. The answers are the same and come far
    /// more slowly; it is there to check that they are.
    pub fn batching(self, batches: bool) -> Self {
        Self { batches, ..self }
    }

    /// Calls `progress` with the number of rows that are done and the number in all.
    pub fn on_progress(self, progress: impl Fn(usize, usize) + Send + Sync + 'static) -> Self {
        Self {
            progress: Some(Arc::new(progress)),
            ..self
        }
    }

    /// The configs of a target list: see [`Targets::select`]. Here a glob also matches chips that
    /// the toolchain knows and the database does not, nvcc's `all` and `all-major` are the
    /// toolkit's, and a chip that was renamed has the toolchain's name for it.
    pub fn configs(&self, list: &str, flags: &Flags) -> Result<Vec<Config>> {
        self.target_database()
            .select_with(list, flags, self.toolchains())
    }

    /// Asks every probe on every config of its family.
    ///
    /// A tool's failure is recorded in the matrix, whose queries then return it as an error.
    pub fn probe(&self, catalogue: &Catalogue, configs: &[Config]) -> Result<Matrix> {
        plan::matrix(self, &catalogue.probes(), configs)
    }

    /// Whether a snippet in the target's main language (AMD assembly, PTX) is accepted.
    pub fn accepts(&self, target: &str, source: &str) -> Result<bool> {
        let config = self
            .target_database()
            .config_with(target, self.toolchains())?;
        let family = config.target().family;
        self.toolchains().lineup(&config, family.main_lang())?;
        let probe = Probe::from_text("snippet", family.main_lang(), source);
        let matrix = plan::matrix(self, &[Arc::new(probe)], &[config])?;
        let cell = matrix.configs[0].verdict("snippet")?;
        Ok(cell.expect("its tool was found").status == crate::matrix::Status::Supported)
    }

    /// What the tool makes of a probe's text, in readable form: PTX for a compiler that targets
    /// NVIDIA, for instance. A rejection is [`Error::Unsupported`].
    pub fn output(&self, probe: &Probe, config: &Config) -> Result<String> {
        let output = self.session(config, probe)?.compile(probe, Want::Text)?;
        output.map(|output| output.text).map_err(|errors| {
            Error::Unsupported(format!(
                "{} is rejected for {config}: {}",
                probe.id, errors[0].message
            ))
        })
    }

    /// Every tool that was named or can be found, and every file that turned out not to be one.
    pub fn candidates(&self) -> Result<Vec<Candidate>> {
        self.toolchains().all_candidates()
    }

    /// The tool that takes the probes of a language for a family.
    pub fn tool(&self, lang: Lang, family: Family) -> Result<Arc<Tool>> {
        self.tool_for(lang.into(), family)
    }

    /// The tool that takes a file or text to check. It is nvcc for CUDA if there is one, hipcc for
    /// HIP if that was named, and otherwise the same as [`Prober::tool`].
    pub fn tool_for_sources(&self, lang: Lang, family: Family) -> Result<Arc<Tool>> {
        self.tool_for(Work::sources(lang, true), family)
    }

    fn tool_for(&self, work: Work, family: Family) -> Result<Arc<Tool>> {
        self.toolchains().lineups(family, &[work])?[0]
            .tool(work)
            .map_err(|why| why.into_error())
    }

    /// The one tool for a config and language, ready for questions.
    pub(crate) fn session<'a>(
        &'a self,
        config: &'a Config,
        work: impl Into<Work>,
    ) -> Result<Session<'a>> {
        let (family, work) = (config.target().family, work.into());
        self.toolchains()
            .ensure_named_are_used(&[(family, work.lang)])?;
        Session::new(self, &self.toolchains().lineup(config, work)?, config, work)
    }

    /// The target database in use.
    pub fn target_database(&self) -> Targets {
        self.targets.clone().unwrap_or_default()
    }

    fn started(&self) -> &Started {
        self.started.get_or_init(|| {
            // With one to spare, no processor idles while the last tools run.
            let processors = || std::thread::available_parallelism().map_or(1, usize::from);
            let jobs = self.jobs.unwrap_or_else(|| processors() + 1);
            let pool = Arc::new(Pool::new(jobs, self.jobserver.clone()));
            let mut specs = self.specs.clone();
            if specs.is_empty() {
                specs.extend(
                    crate::env::text("ASMCAPS_TOOLCHAIN")
                        .iter()
                        .flat_map(|list| list.split(':'))
                        .map(String::from),
                );
            }
            Started {
                toolchains: Toolchains::new(
                    specs,
                    self.cache.clone(),
                    pool.clone(),
                    self.options.timeout,
                ),
                pool,
                hung: Mutex::default(),
            }
        })
    }

    pub(crate) fn pool(&self) -> &Pool {
        &self.started().pool
    }

    pub(crate) fn toolchains(&self) -> &Toolchains {
        &self.started().toolchains
    }

    pub(crate) fn report_progress(&self, done: usize, total: usize) {
        if let Some(progress) = &self.progress {
            progress(done, total);
        }
    }

    /// Waiting out a tool that hangs on a control once is enough.
    pub(super) fn note_hung(&self, tool: &Tool, why: String) -> ConfigFault {
        let fault = ConfigFault::Broken(why);
        let mut hung = self.started().hung.lock().unwrap();
        hung.insert(tool.identity(), fault.clone());
        fault
    }

    pub(super) fn ensure_not_hung(&self, tool: &Tool) -> Result<(), ConfigFault> {
        self.started()
            .hung
            .lock()
            .unwrap()
            .get(&tool.identity())
            .cloned()
            .map_or(Ok(()), Err)
    }
}
