//! clang, under any file name, and its assembler.

mod compile;
mod errors;
pub(crate) mod hipcc;
mod inline;
mod needs;
pub(crate) mod reads;
mod runtime;
mod target;
mod unit;

use super::assembly::Assembled;
use super::{assembly, zig};
use crate::sys::{Command, Finished};
use crate::target::{Config, Family, Lang};
use crate::toolchain::discovery::{Sighting, files_in, files_named_in, subfolders};
use crate::toolchain::nvidia::nvptx;
use crate::toolchain::{Backend, Edit, Fit, Job, Kind, Run, Tool, llvm};
use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::Duration;

pub(crate) struct Clang;

impl Kind for Clang {
    fn name(&self) -> &'static str {
        "clang"
    }

    fn install_hint(&self) -> &'static str {
        "install clang (Debian: clang-22) or ROCm"
    }

    fn is_file_name(&self, file_name: &str) -> bool {
        llvm::is_versioned_name(file_name, "clang") || file_name == "amdclang"
    }

    fn recognise(&self, sighting: &Sighting) -> Option<String> {
        crate::toolchain::version_after(&sighting.banner, "clang version ")
            .filter(|_| !zig::is_zig(&sighting.path))
    }

    /// clang reads `*.cfg` files beside itself and in folders that were chosen when it was built.
    fn extra_identity(&self, sighting: &Sighting, timeout: Duration) -> u128 {
        // Only the driver can say what flags a wrapper adds, and where the clang behind it looks.
        let probe = [
            "-v",
            "-###",
            "-target",
            llvm::AMD_TRIPLE,
            "-c",
            "-x",
            "assembler",
            "-",
        ];
        let plan = if sighting.is_wrapper {
            zig::driver(&sighting.path).args(probe).run(timeout).stderr
        } else {
            String::new()
        };
        let said = sighting.banner.lines().chain(plan.lines());
        let folders = said.clone().filter_map(|line| {
            line.strip_prefix("InstalledDir: ").or(line
                .split_once(" configuration file directory: ")
                .map(|(_, folder)| folder))
        });
        let named = said
            .filter_map(|line| line.strip_prefix("Configuration file: "))
            .map(PathBuf::from);
        // Without `-v` it does not say which system folders it was built with, so these are the usual ones.
        let system =
            std::iter::once("/etc/clang".into()).chain(subfolders(Path::new("/etc/clang"), ""));
        let user = std::env::home_dir().map(|home| home.join(".config/clang"));
        let beside = named
            .clone()
            .chain([sighting.real_path.clone()])
            .filter_map(|file| file.parent().map(PathBuf::from));
        let folders: BTreeSet<PathBuf> = folders
            .map(PathBuf::from)
            .chain(beside)
            .chain(system)
            .chain(user)
            .collect();
        let configs = folders
            .iter()
            .flat_map(|folder| files_in(folder, |name| name.ends_with(".cfg")));
        let configs: Vec<String> = configs
            .chain(named)
            .map(|path| path.display().to_string())
            .collect();
        let variables =
            ["CCC_OVERRIDE_OPTIONS", "CLANG_NO_DEFAULT_CONFIG", "CPATH"].map(crate::env::var);
        let working_directory = std::env::current_dir().unwrap_or_default();
        crate::text::digest(&(
            plan.replace(&*working_directory.to_string_lossy(), ""),
            files_named_in(&configs),
            variables,
            runtime::environment(),
        ))
    }

    fn fit(&self, lang: Lang, family: Family, major: u32) -> Option<Fit> {
        lang.is_amd_assembly()
            .then_some(Fit::Native)
            .or_else(|| compile::fit(lang, family, major))
    }

    fn open(&self, path: &Path, major: u32) -> Box<dyn Backend> {
        Box::new(Driver::new(path, major))
    }
}

/// The driver flags for an AMD config's axes, apart from the target id and true16.
pub(super) fn amd_flags(config: &Config) -> impl Iterator<Item = String> {
    let switch = |axis, on, name| {
        let is_on = config.flag(axis)? == on;
        Some(format!("-m{}{name}", if is_on { "" } else { "no-" }))
    };
    let version = (config.chosen("cov")).map(|version| format!("-mcode-object-version={version}"));
    let flags = [
        switch("wave", "64", "wavefrontsize64"),
        switch("cumode", "on", "cumode"),
        version,
    ];
    flags.into_iter().flatten()
}

pub(super) fn true16_feature(config: &Config) -> Option<&'static str> {
    config.chosen("true16").map(|value| match value {
        "on" => "+real-true16",
        _ => "-real-true16",
    })
}

fn preprocessor_flags<'a>(job: &'a Job) -> impl Iterator<Item = OsString> + 'a {
    let own = job.folder.map(|folder| [Path::new("-iquote"), folder]);
    let folders = own.into_iter().flatten().chain(job.include_args());
    (folders.map(Into::into)).chain(job.options.define_flags().map(Into::into))
}

/// The path, the newest PTX version once that has been asked for, and the major version.
struct Driver(PathBuf, OnceLock<Option<String>>, u32);

impl Driver {
    fn new(path: &Path, major: u32) -> Self {
        Self(path.into(), OnceLock::new(), major)
    }

    /// Without `-c` clang would link, and a missing linker would look like a rejection.
    fn assembler(&self, job: &Job, output: &str) -> Command {
        let true16 = true16_feature(job.config);
        let (language, flags) = if job.lang == Lang::AmdgcnCpp {
            let quiet = ["-nogpulib", "-fno-crash-diagnostics"].map(Into::into);
            (
                "assembler-with-cpp",
                Vec::from_iter(preprocessor_flags(job).chain(quiet)),
            )
        } else {
            (
                "assembler",
                Vec::from_iter(job.include_args().map(Into::into)),
            )
        };
        zig::driver(&self.0)
            .args([
                format!("--target={}", llvm::AMD_TRIPLE),
                format!("-mcpu={}", job.config.target_id()),
            ])
            .args(amd_flags(job.config))
            .args(
                true16
                    .into_iter()
                    .flat_map(|feature| ["-Xclangas", "-target-feature", "-Xclangas", feature]),
            )
            .args(flags)
            .args(["-c", "-o", output])
            .args(job.extra_args())
            .args(["-x", language, "-"])
    }

    /// The preprocessor runs by itself, so that its output can be treated as any other assembly.
    fn preprocess_and_assemble(&self, job: &Job, input: &str, edit: Option<&Edit>) -> Run {
        // Each of the two steps has no use for the other's arguments.
        let mut options = job.options.clone();
        options.args.push("-Qunused-arguments".into());
        let job = &Job {
            options: &options,
            ..*job
        };
        let preprocessor = self.assembler(job, "-").arg("-E");
        let (finished, reads) = reads::run(&preprocessor, input, options.timeout);
        let text = finished.stdout_text().into_owned();
        let job = &Job {
            lang: Lang::Amdgcn,
            ..*job
        };
        let run = match assembly::verdict(job, &finished) {
            Ok(warnings) => match assembly::run_edited(self, job, &text, edit) {
                Run::Accepted(mut output) => {
                    output.warnings.splice(..0, warnings);
                    Run::Accepted(output)
                }
                other => other,
            },
            Err(run) => run,
        };
        run.having_read(reads)
    }

    /// Only the driver's assembler prints encodings. An older driver cannot pass it options, so it
    /// is asked for the assembler's arguments, and that is run directly.
    fn listing(&self, job: &Job, input: &str) -> Result<Finished, String> {
        // The last `-filetype` wins.
        const OPTIONS: [&str; 3] = ["-filetype", "asm", "-show-encoding"];
        let timeout = job.options.timeout;
        if self.2 >= 22 {
            let options = OPTIONS.into_iter().flat_map(|it| ["-Xclangas", it]);
            return Ok((self.assembler(job, "-").args(options)).run_on(input.as_bytes(), timeout));
        }
        let plan = self.assembler(job, "-").arg("-###").run(timeout);
        let words = (plan.stderr.lines())
            .find(|line| line.contains("\"-cc1as\""))
            .and_then(shlex::split)
            .ok_or_else(|| format!("no assembler command was shown: {}", plan.describe()))?;
        Ok(Command::new(&self.0)
            .args(&words[1..])
            .args(OPTIONS)
            .run_on(input.as_bytes(), timeout))
    }
}

impl assembly::Assembler for Driver {
    fn assemble(&self, job: &Job, input: &str, keeps_object: bool) -> Assembled {
        let run = |object: &str| {
            (self.assembler(job, object)).run_on(input.as_bytes(), job.options.timeout)
        };
        Assembled::by_program(job, keeps_object, run, || self.listing(job, input))
    }
}

impl Backend for Driver {
    fn run(&self, job: &Job, input: &str) -> Run {
        match job.lang {
            Lang::Amdgcn => assembly::run(self, job, input),
            Lang::AmdgcnCpp => self.preprocess_and_assemble(job, input, None),
            _ => unit::run(&self.0, self.2, job, input, Vec::new()),
        }
    }

    fn run_edited(&self, job: &Job, input: &str, edit: &Edit) -> Run {
        match job.lang {
            Lang::AmdgcnCpp => self.preprocess_and_assemble(job, input, Some(edit)),
            _ => assembly::run_edited(self, job, input, Some(edit)),
        }
    }

    fn output_command(&self, job: &Job) -> Option<Command> {
        (!job.lang.is_amd_assembly()).then(|| compile::command(&self.0, self.2, job).ok())?
    }

    fn command(&self, job: &Job) -> Option<Command> {
        if job.lang.is_amd_assembly() {
            Some(self.assembler(job, "/dev/null"))
        } else {
            compile::verdict_command(&self.0, self.2, job)
        }
    }

    /// Not one of its details, which every AMD run would then pay for.
    fn newest_ptx(&self, _tool: &Tool, timeout: Duration) -> Option<String> {
        let ask = || {
            let help = zig::driver(&self.0)
                .arg(format!("--target={}", nvptx::TRIPLE))
                .args("-Xclang -target-feature -Xclang +help -S -o - -x c -".split(' '));
            nvptx::details(&help.run(timeout).stderr).remove(nvptx::NEWEST_PTX)
        };
        self.1.get_or_init(ask).clone()
    }

    fn chips(&self, family: Family, timeout: Duration) -> Option<Vec<String>> {
        let Some(triple) = llvm::ir::generator(family).chips_triple() else {
            let list = zig::driver(&self.0).arg("--print-targets");
            return llvm::architectures(family, list, timeout);
        };
        let finished = zig::driver(&self.0)
            .args([&format!("--target={triple}"), "--print-supported-cpus"])
            .arg("-nogpulib")
            .run(timeout);
        let has_answered = finished.stderr.contains("Available CPUs")
            || finished.stderr.contains("No available targets");
        has_answered.then(|| llvm::listed_chips(&finished.stderr))
    }
}
