//! For build scripts: `cfg`s and kernels that follow what the targets and the toolchain can do.
//!
//! Describe them with a [`Build`] and its [`Kernel`]s, then call [`Build::run`].

mod kernel;
mod table;

pub use kernel::Kernel;
pub use table::{Built, BuiltKernel, SkippedKernel};

use crate::engine::Prober;
use crate::error::{Error, Result};
use crate::matrix::Matrix;
use crate::probe::Catalogue;
use crate::query::{ArchQuery, Oracle};
use crate::store::Cache;
use crate::target::{Config, Flags, Sweep, Targets};
use crate::text::{is_identifier, single_spaced};
use crate::toolchain::discovery::files_named_in;
use std::collections::BTreeSet;
use std::path::PathBuf;

/// What a build script asks for. docs/gating.md is the guide.
///
/// ```no_run
/// // build.rs
/// use asmcaps::{Build, Kernel};
///
/// fn main() -> asmcaps::Result<()> {
///     Build::new()
///         .default_targets("gfx942,gfx1100")
///         .cfg("has_row_share", "dpp.row_share")
///         .kernel(Kernel::new("kernels/sum.s.j2"))
///         .kernel(Kernel::new("kernels/gemm.s.j2").requires("op.mma_f16").optional())
///         .run()?;
///     Ok(())
/// }
/// ```
#[derive(Default)]
pub struct Build {
    prober: Prober,
    targets: Option<String>,
    default_targets: Option<String>,
    flags: Vec<String>,
    probe_paths: Vec<PathBuf>,
    target_files: Vec<PathBuf>,
    matrix: Option<PathBuf>,
    cfgs: Vec<Cfg>,
    archs: Vec<(String, ArchQuery)>,
    requirements: Vec<String>,
    kernels: Vec<Kernel>,
}

struct Cfg {
    name: String,
    expression: String,
    needs_every_target: bool,
}

impl Build {
    /// Nothing to do yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Builds for this target list, whatever the environment says.
    pub fn targets(self, list: &str) -> Self {
        Self {
            targets: Some(list.into()),
            ..self
        }
    }

    /// Builds for this target list unless `GPU_TARGETS` or one of its kin is set.
    pub fn default_targets(self, list: &str) -> Self {
        Self {
            default_targets: Some(list.into()),
            ..self
        }
    }

    /// Sets a flag axis, or builds for several of its values: `wave=32,64`.
    pub fn flag(mut self, flag: &str) -> Self {
        self.flags.push(flag.into());
        self
    }

    /// Uses this prober, for a named toolchain, include folders or a time limit. Its cache, jobs
    /// and target database are set by the build.
    pub fn prober(self, prober: Prober) -> Self {
        Self { prober, ..self }
    }

    /// Adds a probe file, or a folder of them.
    pub fn probes(mut self, path: impl Into<PathBuf>) -> Self {
        self.probe_paths.push(path.into());
        self
    }

    /// Adds a file of targets.
    pub fn targets_file(mut self, path: impl Into<PathBuf>) -> Self {
        self.target_files.push(path.into());
        self
    }

    /// Answers from a committed matrix and runs no tool, as `ASMCAPS_MATRIX` does. Kernels then
    /// have their source and no code object.
    pub fn matrix(self, path: impl Into<PathBuf>) -> Self {
        Self {
            matrix: Some(path.into()),
            ..self
        }
    }

    /// Sets `cfg(name)` if the expression holds on every target of its family, and there is one.
    pub fn cfg(self, name: &str, expression: &str) -> Self {
        self.with_cfg(name, expression, true)
    }

    /// Sets `cfg(name)` if the expression holds on any target.
    pub fn cfg_any(self, name: &str, expression: &str) -> Self {
        self.with_cfg(name, expression, false)
    }

    fn with_cfg(mut self, name: &str, expression: &str, needs_every_target: bool) -> Self {
        self.cfgs.push(Cfg {
            name: name.into(),
            expression: expression.into(),
            needs_every_target,
        });
        self
    }

    /// Finds the targets to compile some code for, and gives them in [`Built::archs`] under `name`.
    /// It sets `cfg(name)` if there is any.
    ///
    /// ```no_run
    /// use asmcaps::query::{ArchForm, ArchQuery};
    ///
    /// let wgmma = ArchQuery::new("ptx.wgmma.m64n8k16.f16").form(ArchForm::Nvcc);
    /// let built = asmcaps::Build::new().archs("has_wgmma", wgmma).run()?;
    /// let archs = &built.archs["has_wgmma"];
    /// if !archs.configs.is_empty() {
    ///     std::process::Command::new("nvcc").args(&archs.words).args(["-c", "gemm.cu"]);
    /// }
    /// # Ok::<(), asmcaps::Error>(())
    /// ```
    pub fn archs(mut self, name: &str, query: ArchQuery) -> Self {
        self.archs.push((name.into(), query.where_it_applies()));
        self
    }

    /// Fails the build, with the reason, unless the expression holds on every target of its family.
    pub fn require(mut self, expression: &str) -> Self {
        self.requirements.push(expression.into());
        self
    }

    /// Builds a kernel for each target of its language's family.
    pub fn kernel(mut self, kernel: Kernel) -> Self {
        self.kernels.push(kernel);
        self
    }

    /// Does it all, prints Cargo's instructions, and writes the table `kernels.rs` into `OUT_DIR`.
    pub fn run(self) -> Result<Built> {
        let out = std::env::var_os("OUT_DIR")
            .map(PathBuf::from)
            .ok_or_else(|| {
                Error::Invalid("OUT_DIR is not set: `Build` is for build scripts".into())
            })?;
        crate::sys::keep_scratch_in(&out);
        let of_archs = self.archs.iter().map(|(name, _)| name);
        for name in self.cfgs.iter().map(|cfg| &cfg.name).chain(of_archs) {
            if !is_identifier(name) {
                return Err(Error::Invalid(format!(
                    "the cfg name {name:?} is not a Rust identifier"
                )));
            }
            println!("cargo::rustc-check-cfg=cfg({name})");
        }
        let mut files = BTreeSet::new();
        let oracle = self.oracle(out.join("asmcaps-cache"), &mut files)?;
        let configs = self.configs(&oracle)?;

        let mut unmet = Vec::new();
        for expression in &self.requirements {
            for answer in oracle.query_where_it_applies(expression, &configs)? {
                unmet.extend((!answer.holds).then(|| Error::Unsupported(answer.unmet(expression))));
            }
        }
        Error::all(unmet)?;
        let mut built = Built::default();
        for cfg in &self.cfgs {
            let answers = oracle.query_where_it_applies(&cfg.expression, &configs)?;
            let holding = answers.iter().filter(|answer| answer.holds).count();
            if holding > 0 && (holding == answers.len() || !cfg.needs_every_target) {
                built.cfgs.push(cfg.name.clone());
            }
        }
        for (name, query) in &self.archs {
            let archs = oracle.archs(query, &configs)?;
            built
                .cfgs
                .extend(archs.configs.first().map(|_| name.clone()));
            for note in &archs.notes {
                warn(&format!("{name}: {note}"));
            }
            if built.archs.insert(name.clone(), archs).is_some() {
                return Err(Error::Invalid(format!(
                    "`archs` is given the name {name} twice"
                )));
            }
        }
        for name in &built.cfgs {
            println!("cargo::rustc-cfg={name}");
        }
        let mut outputs = kernel::build_all(
            &self.kernels,
            &oracle,
            &configs,
            &out.join("kernels"),
            &mut built,
            &mut files,
        )?;
        let table = table::to_rust(&built, &oracle.prober().target_database());
        outputs.push((out.join("kernels.rs"), table.into()));
        crate::sys::write_files(outputs)?;

        for skipped in &built.skipped {
            let (name, target, why) = (&skipped.name, &skipped.target, &skipped.reason);
            warn(&format!("skipped the kernel {name} for {target}: {why}"));
        }
        // A folder that holds the build's own output would always have changed.
        let tools = oracle.prober().tool_files();
        for file in files
            .iter()
            .chain(&tools)
            .filter(|file| !out.starts_with(file))
        {
            let file = file.display().to_string().replace('\n', "");
            println!("cargo::rerun-if-changed={file}");
        }
        for name in crate::env::names_read() {
            println!("cargo::rerun-if-env-changed={name}");
        }
        Ok(built)
    }

    fn oracle(&self, cache: PathBuf, files: &mut BTreeSet<PathBuf>) -> Result<Oracle> {
        let matrix = crate::env::var("ASMCAPS_MATRIX")
            .map(PathBuf::from)
            .or(self.matrix.clone());
        let given = [&self.probe_paths[..], &self.target_files, matrix.as_slice()];
        files.extend(given.concat());
        files.extend(crate::env::var("ASMCAPS_TARGETS_FILE").map(PathBuf::from));
        files.extend(files_named_in(&self.prober.options.args).into_keys());

        let (mut targets, mut catalogue) = (Targets::from_env()?, Catalogue::builtin());
        for file in &self.target_files {
            targets = targets.with_file(file)?;
        }
        for path in &self.probe_paths {
            catalogue.add_path(path)?;
        }
        // SAFETY: Cargo passes the jobserver's descriptors to a build script, and nothing has closed them.
        let jobserver = unsafe { jobserver::Client::from_env() };
        let mut prober = self
            .prober
            .clone()
            .targets(targets)
            .cache(Cache::at(cache))
            .jobserver(jobserver);
        if let Some(jobs) = std::env::var("NUM_JOBS")
            .ok()
            .and_then(|jobs| jobs.parse().ok())
        {
            prober = prober.jobs(jobs);
        }
        Ok(match matrix {
            Some(path) => Oracle::saved(Matrix::load(path)?, catalogue).with_prober(prober),
            None => Oracle::live(prober, catalogue),
        })
    }

    fn configs(&self, oracle: &Oracle) -> Result<Vec<Config>> {
        let given = self
            .targets
            .clone()
            .or_else(crate::target::targets_from_env);
        let is_default = given.is_none();
        let list = given.or(self.default_targets.clone());
        let list = list.ok_or_else(|| Error::Invalid("no targets: set GPU_TARGETS or TORCH_CUDA_ARCH_LIST, or call `default_targets` in build.rs".into()))?;
        if let Some(note) = Targets::note_on(&list) {
            warn(&note);
        }
        let mut flags = Flags::new(Sweep::Defaults);
        for flag in &self.flags {
            flags = flags.with(flag)?;
        }
        let mut configs = oracle.configs(&list, &flags)?;
        configs.retain(|config| {
            !(is_default && crate::target::is_switched_off(config.target().family))
        });
        if configs.is_empty() {
            return Err(Error::Invalid(format!(
                "no targets: the target variables switch off all of `{list}`"
            )));
        }
        Ok(configs)
    }
}

/// Cargo takes one line for a warning.
fn warn(text: &str) {
    println!("cargo::warning={}", single_spaced(text));
}
