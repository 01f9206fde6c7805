mod table;

use crate::Outcome;
use crate::output::{self, OutputOptions};
use asmcaps::query::{Inspector, Loads};
use asmcaps::{Error, Prober, Result};
use std::path::PathBuf;
use table::{Table, rows};

/// List the targets and kernels in a binary, and say whether a device can load it
///
/// It reads AMD code objects, cubins, PTX, offload bundles and fat binaries, on their own or inside
/// objects, static libraries, programs and shared libraries.
#[derive(clap::Args)]
#[command(mut_arg("format", |arg| arg.help("table or json [default: by the output file's name, or table]")))]
#[command(after_help = "Examples:
  asmcaps inspect libmine.a
  asmcaps inspect libmine.a --target mi300x,h100
  asmcaps inspect libmine.a --target mi300x --kernel 'gemm*float' --threads 256")]
pub struct Inspect {
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Say whether each of these devices can load each file: gfx942:sramecc+:xnack- h100 sm_89 native
    #[arg(short, long, value_name = "LIST")]
    target: Vec<String>,
    /// The CUDA release that NVIDIA's driver is for, as nvidia-smi shows it [default: new enough]
    #[arg(long, value_name = "VERSION", requires = "target")]
    driver: Option<String>,
    /// List only the kernels whose symbol or C++ name holds this; * stands for any text
    #[arg(short, long, value_name = "PATTERN")]
    kernel: Vec<String>,
    /// List every kernel with its whole name, however many there are
    #[arg(long)]
    all: bool,
    /// Work out occupancy for blocks of this many threads
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=1024))]
    threads: Option<u32>,
    /// Work out occupancy with this much more LDS or shared memory for each block
    #[arg(long, value_name = "BYTES", default_value = "0")]
    dynamic_shared: u32,
    /// Take cuobjdump from this CUDA toolkit
    #[arg(long, value_name = "SPEC")]
    toolchain: Vec<String>,
    /// Add targets of your own, or change the built-in ones
    #[arg(long, value_name = "FILE")]
    targets_file: Vec<PathBuf>,
    #[command(flatten)]
    output: OutputOptions,
}

impl Inspect {
    pub fn run(self) -> Result<Outcome> {
        let inspector = self.inspector()?;
        let (mut found, mut outcome) = (Vec::new(), Outcome::Yes);
        for file in &self.files {
            match inspector.inspect(file) {
                Ok(inspection) => found.push(inspection),
                Err(error) => outcome = output::complain(&error),
            }
        }
        let has_errors = outcome != Outcome::Yes;
        let verdicts = found.iter().flat_map(|it| &it.devices);
        let verdicts = verdicts.map(|loading| match loading.loads {
            Loads::Yes => Outcome::Yes,
            Loads::Partly | Loads::No => Outcome::No,
            Loads::Unknown => Outcome::CouldNotTell,
        });
        let outcome = verdicts.fold(outcome, Outcome::max);
        let is_all_read = outcome != Outcome::CouldNotTell;
        if is_all_read && !self.kernel.is_empty() && found.iter().all(|it| rows(it) == 0) {
            let patterns = self.kernel.join("` or `");
            return Err(Error::Invalid(format!(
                "no kernel's name holds `{patterns}`"
            )));
        }
        if !found.is_empty() {
            let table =
                Vec::from_iter(found.iter().map(|it| Table { all: self.all }.of(it))).join("\n");
            let text = self.output.table_or_json("inspect", table, &found)?;
            self.output.write_report(text, has_errors)?;
        }
        Ok(outcome)
    }

    fn inspector(&self) -> Result<Inspector> {
        let prober = Prober::new().targets(crate::options::database(&self.targets_file)?);
        let prober = self.toolchain.iter().fold(prober, Prober::toolchain);
        let mut inspector = Inspector::new(prober).launch(self.threads, self.dynamic_shared);
        if !self.target.is_empty() {
            inspector = inspector.devices(&self.target.join(","))?;
        }
        if let Some(driver) = &self.driver {
            inspector = inspector.driver(driver)?;
        }
        Ok((self.kernel.iter()).fold(inspector, |inspector, pattern| inspector.kernel(pattern)))
    }
}
