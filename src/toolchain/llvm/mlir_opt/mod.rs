//! mlir-opt, which lowers one `gpu.module` with an NVVM target to PTX.

mod printed;
pub(crate) mod syntax;

use super::ir;
use super::ir::dropped;
use crate::sys::{Command, Finished};
use crate::target::{Family, Lang};
use crate::toolchain::discovery::Sighting;
use crate::toolchain::nvidia::nvptx;
use crate::toolchain::{Backend, Fit, Job, Kind, Run, llvm};
use printed::{assemblies, exporting_unused, linked_by, not_one_module, own_target};
use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::Duration;

/// From the dialects that device code is written in down to those that can be serialised.
const LOWERING: [&str; 5] = [
    "--convert-nvgpu-to-nvvm",
    "--convert-scf-to-cf",
    "--convert-gpu-to-nvvm",
    "--convert-nvvm-to-llvm",
    "--reconcile-unrealized-casts",
];

pub(crate) struct MlirOpt;

impl Kind for MlirOpt {
    fn name(&self) -> &'static str {
        "mlir-opt"
    }

    fn install_hint(&self) -> &'static str {
        "install mlir-opt (Debian: mlir-22-tools)"
    }

    fn recognise(&self, sighting: &Sighting) -> Option<String> {
        llvm::recognise(sighting, self.name(), "MLIR modular optimizer driver")
    }

    fn fit(&self, lang: Lang, _family: Family, major: u32) -> Option<Fit> {
        // Target attributes and `--gpu-module-to-binary` came with MLIR 18.
        (lang == Lang::Mlir && major >= 18).then_some(Fit::Native)
    }

    /// It has a list only if it was built with NVPTX.
    fn always_lists_chips(&self) -> bool {
        false
    }

    fn open(&self, path: &Path, _major: u32) -> Box<dyn Backend> {
        Box::new(Lowerer {
            path: path.into(),
            parsed: Mutex::default(),
        })
    }
}

struct Lowerer {
    path: PathBuf,
    /// What came of parsing each input, in which the config has no part.
    parsed: Mutex<HashMap<String, Finished>>,
}

impl Lowerer {
    fn base(&self) -> Command {
        let command = Command::new(&self.path).args([
            "--mlir-disable-threading",
            "--mlir-print-op-on-diagnostic=false",
        ]);
        // It would link the libdevice of a toolkit that one of these names, unasked and unseen by the cache.
        ["CUDA_ROOT", "CUDA_HOME", "CUDA_PATH"]
            .into_iter()
            .fold(command, |command, name| command.env(name, ""))
    }

    /// Prints the generic form, which has no comments, no aliases, and one line for each operation.
    fn parse(&self, job: &Job, input: &str) -> Finished {
        let adds_dialect = |arg: &&String| arg.contains("dialect") || arg.contains("irdl");
        let dialects = Vec::from_iter(job.options.args.iter().filter(adds_dialect));
        let known = self.parsed.lock().unwrap().get(input).cloned();
        if let Some(parsed) = known.filter(|_| dialects.is_empty()) {
            return parsed;
        }
        let parsed = self
            .base()
            .args(["--mlir-print-op-generic", "--mlir-print-local-scope"])
            .args(&dialects)
            .run_on(input.as_bytes(), job.options.timeout);
        // A failure may pass.
        let has_answered = parsed.ending.code() == Some(0) || parsed.stderr.starts_with("<stdin>:");
        if has_answered && dialects.is_empty() {
            (self.parsed.lock().unwrap()).insert(input.into(), parsed.clone());
        }
        parsed
    }

    /// Lowers the input, and again if that drops functions, with those exported.
    fn judge(&self, job: &Job, input: &str, generic: &str) -> Result<Run, String> {
        let target = own_target(job, generic)?;
        let lower = |source| self.lower(job, source, target.is_some());
        let (mut run, exported) = (lower(input)?, exporting_unused(generic));
        if let Run::Accepted(output) = &mut run
            && !output.text.lines().any(|line| line == "{")
        {
            output.warnings.push(dropped::no_code());
        }
        if let (Run::Accepted(_), Some(exported)) = (&run, &exported) {
            run = match lower(exported)? {
                Run::Accepted(whole) => job.objection(whole).unwrap_or(run),
                // Their lines are not those of the input.
                Run::Rejected { errors, .. } => Run::rejected(&errors[0].diagnostic.message),
                other => other,
            };
        }
        Ok(run.having_read(linked_by(target.unwrap_or_default())))
    }

    fn lower(&self, job: &Job, input: &str, has_own_target: bool) -> Result<Run, String> {
        let config = job.config;
        let level = if config.is_on("debug") { 0 } else { 2 };
        let attach = format!(
            "--nvvm-attach-target=chip={} features={} O={level}",
            config.target().name,
            nvptx::feature(job)?
        );
        // MLIR ignores its target's own `fast` and `ftz` flags, but LLVM's options reach the back end.
        let fast_math = nvptx::FAST_MATH_OPTIONS
            .into_iter()
            .chain(["-nvvm-reflect-add=__CUDA_FTZ=1"]);
        let libraries: Vec<String> = job
            .libraries
            .iter()
            .map(|library| link_option(library))
            .collect::<Result<_, _>>()?;
        let finished = self
            .base()
            .args((!has_own_target).then_some(attach))
            .args(fast_math.filter(|_| config.is_on("fastmath")))
            .args(job.extra_args())
            .args(LOWERING)
            .arg(format!(
                "--gpu-module-to-binary=format=isa{}",
                libraries.concat()
            ))
            .run_on(input.as_bytes(), job.options.timeout);
        // It blames the module for a library that it cannot read.
        if ["error: File path: ", "error: Failed loading file"]
            .iter()
            .any(|text| finished.stderr.contains(text))
        {
            return Err(finished.describe());
        }
        Ok(ir::compiler_run(
            job,
            finished,
            |lowered| match &assemblies(&String::from_utf8_lossy(&lowered))[..] {
                [ptx] => nvptx::accept(job, ptx),
                objects => Run::Failed(not_one_module(objects.len())),
            },
        ))
    }

    /// What LLVM prints for the feature `help`.
    fn help(&self, timeout: Duration) -> Result<String, String> {
        let command = self.base().args([
            "--nvvm-attach-target=features=+help",
            "--gpu-module-to-binary=format=isa",
        ]);
        let finished = command.run_on(b"gpu.module @help {}", timeout);
        if finished.stderr.contains("Available CPUs") {
            Ok(finished.stderr)
        } else {
            Err(format!("asked for its chips, it {}", finished.describe()))
        }
    }
}

impl Backend for Lowerer {
    fn run(&self, job: &Job, input: &str) -> Run {
        let run = ir::compiler_run(job, self.parse(job, input), |generic| {
            self.judge(job, input, &String::from_utf8_lossy(&generic))
                .unwrap_or_else(Run::Failed)
        });
        run.having_read(ir::reads_of_arguments(job))
    }

    fn chips(&self, _family: Family, timeout: Duration) -> Option<Vec<String>> {
        Some(llvm::listed_chips(&self.help(timeout).ok()?))
    }

    fn details(&self, timeout: Duration) -> Result<BTreeMap<String, String>, String> {
        Ok(nvptx::details(&self.help(timeout)?))
    }
}

/// One library, as an option of the serialising pass. The braces keep a comma from ending it.
fn link_option(library: &Path) -> Result<String, String> {
    let path = library
        .to_str()
        .filter(|path| !path.contains(['"', '{', '}']));
    Ok(format!(
        " l={{\"{}\"}}",
        path.ok_or_else(|| format!(
            "cannot be given the path {} in a pass option",
            library.display()
        ))?
    ))
}
