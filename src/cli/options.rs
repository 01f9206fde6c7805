//! The options that mean the same in every command.

use asmcaps::{
    Cache, Catalogue, Config, Error, Flags, Matrix, Oracle, Prober, Result, Sweep, Targets,
};
use std::path::PathBuf;
use std::time::Duration;

#[derive(clap::Args, Clone)]
#[command(next_help_heading = "Targets")]
pub struct TargetOptions {
    /// Names, products, generations or globs: gfx942,gfx90a:xnack+ h100 cdna3 'gfx12*' 9.0a all native
    ///
    /// Without it, GPU_TARGETS, AMDGPU_TARGETS, PYTORCH_ROCM_ARCH, TORCH_CUDA_ARCH_LIST and
    /// CUDAARCHS are read.
    #[arg(short, long, value_name = "LIST")]
    pub target: Vec<String>,
    /// Set a flag axis, or sweep some of its values: wave=64, cumode=on,off
    #[arg(long, value_name = "AXIS=VALUES")]
    flag: Vec<String>,
    /// Sweep every flag axis
    #[arg(long)]
    all_flags: bool,
    /// Add targets of your own, or change the built-in ones
    #[arg(long, value_name = "FILE")]
    pub targets_file: Vec<PathBuf>,
}

/// The built-in targets, with those of the environment's file and of these.
pub fn database(files: &[PathBuf]) -> Result<Targets> {
    (files.iter()).try_fold(Targets::from_env()?, |targets, file| {
        targets.with_file(file)
    })
}

impl TargetOptions {
    pub fn database(&self) -> Result<Targets> {
        database(&self.targets_file)
    }

    pub fn flags(&self, sweep: Sweep) -> Result<Flags> {
        self.flag.iter().try_fold(
            Flags::new(if self.all_flags { Sweep::All } else { sweep }),
            |flags, flag| flags.with(flag),
        )
    }

    /// The target list from the options alone.
    pub fn given(&self) -> Option<String> {
        (!self.target.is_empty()).then(|| self.target.join(","))
    }

    /// The target list from the options or the environment.
    pub fn list(&self) -> Option<String> {
        let list = self.given().or_else(asmcaps::target::targets_from_env)?;
        Targets::note_on(&list).iter().for_each(crate::output::note);
        Some(list)
    }

    /// The configs, with each target's default flags. There has to be a target list.
    pub fn configs(&self, prober: &Prober) -> Result<Vec<Config>> {
        prober.configs(&self.required_list()?, &self.flags(Sweep::Defaults)?)
    }

    pub fn required_list(&self) -> Result<String> {
        let advice = "give --target (gfx942, mi300x, sm_90a, native, all, ...) or set GPU_TARGETS";
        self.list()
            .ok_or_else(|| Error::Invalid(format!("no target: {advice}")))
    }
}

#[derive(clap::Args, Clone)]
#[command(next_help_heading = "Tools")]
pub struct ToolOptions {
    /// A tool, an install prefix, a name such as clang-19, or rustc. Repeat it to compare
    /// toolchains, or to name one for each family
    #[arg(long, value_name = "SPEC")]
    pub toolchain: Vec<String>,
    /// Look for included files here too
    #[arg(short = 'I', value_name = "FOLDER")]
    include: Vec<PathBuf>,
    /// Define an assembler symbol or, where there is a preprocessor, a macro
    #[arg(short = 'D', value_name = "NAME[=VALUE]")]
    define: Vec<String>,
    /// Run at most this many tools at once [default: one more than there are processors]
    #[arg(short, long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    jobs: Option<u16>,
    /// End any run of a tool after this long
    #[arg(long, value_name = "SECONDS", default_value = "60", value_parser = seconds)]
    timeout: Duration,
    /// Neither read nor write the cache
    #[arg(long)]
    no_cache: bool,
    /// Passed to the tool as they are, after the config's own flags
    #[arg(last = true)]
    args: Vec<String>,
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let seconds = text
        .parse::<f64>()
        .ok()
        .filter(|seconds| *seconds > 0.0 && *seconds < 1e9);
    seconds
        .map(Duration::from_secs_f64)
        .ok_or("give a positive number of seconds")
}

impl ToolOptions {
    pub fn prober(&self, targets: Targets) -> Result<Prober> {
        let mut prober = crate::progress::watch(Prober::new())
            .targets(targets)
            .timeout(self.timeout)
            .args(&self.args);
        prober = self.toolchain.iter().fold(prober, Prober::toolchain);
        prober = self.include.iter().fold(prober, Prober::include);
        for define in &self.define {
            let (name, value) = define.split_once('=').unwrap_or((define, "1"));
            prober = prober.define(name, value)?;
        }
        if let Some(jobs) = self.jobs {
            prober = prober.jobs(jobs.into());
        }
        Ok(if self.no_cache {
            prober.cache(Cache::off())
        } else {
            prober
        })
    }
}

#[derive(clap::Args, Clone)]
#[command(next_help_heading = "Probes")]
pub struct ProbeOptions {
    /// Add a probe file, or a folder of them
    #[arg(long, value_name = "PATH")]
    pub probes: Vec<PathBuf>,
    /// Leave out the built-in catalogue
    #[arg(long)]
    pub no_builtin: bool,
    /// Take only the probes whose id matches: 'wmma.*'
    #[arg(long, value_name = "GLOB", value_delimiter = ',')]
    pub only: Vec<String>,
}

impl ProbeOptions {
    pub fn unfiltered(&self) -> Result<Catalogue> {
        let mut catalogue = if self.no_builtin {
            Catalogue::default()
        } else {
            Catalogue::builtin()
        };
        for path in &self.probes {
            catalogue.add_path(path)?;
        }
        Ok(catalogue)
    }

    pub fn catalogue(&self) -> Result<Catalogue> {
        let catalogue = self.unfiltered()?;
        if self.only.is_empty() {
            Ok(catalogue)
        } else {
            catalogue.only(&self.only)
        }
    }
}

/// For commands that can answer from a saved matrix as well as from a tool.
#[derive(clap::Args, Clone)]
pub struct OracleOptions {
    #[command(flatten)]
    pub targets: TargetOptions,
    #[command(flatten)]
    pub probes: ProbeOptions,
    #[command(flatten)]
    pub tools: ToolOptions,
    /// Answer from a saved matrix, and run no tool
    #[arg(long, value_name = "FILE", conflicts_with_all = ["toolchain", "args"])]
    pub matrix: Option<PathBuf>,
}

impl OracleOptions {
    /// The oracle, and the configs with each target's default flags.
    pub fn open(&self) -> Result<(Oracle, Vec<Config>)> {
        let prober = self.tools.prober(self.targets.database()?)?;
        let catalogue = self.probes.catalogue()?;
        let oracle = match &self.matrix {
            Some(path) => Oracle::saved(Matrix::load(path)?, catalogue).with_prober(prober),
            None => Oracle::live(prober, catalogue),
        };
        let list = self.targets.required_list()?;
        let configs = oracle.configs(&list, &self.targets.flags(Sweep::Defaults)?)?;
        Ok((oracle, configs))
    }

    /// The files that these options name.
    pub fn files(&self) -> impl Iterator<Item = PathBuf> {
        let files = self.probes.probes.iter().chain(&self.targets.targets_file);
        files.chain(&self.matrix).cloned()
    }
}
