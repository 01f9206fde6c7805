use crate::Outcome;
use crate::options::{ProbeOptions, TargetOptions, ToolOptions};
use crate::output::OutputOptions;
use asmcaps::{Result, Sweep};

/// Probe the catalogue, and print or save the matrix
#[derive(clap::Args)]
#[command(after_help = "Examples:
  asmcaps report
  asmcaps report --target 'gfx12*' --only 'wmma.*'
  asmcaps report --target mi300x,h100 -o matrix.json")]
pub struct Report {
    /// Also record each accepted snippet's canonical text and bytes
    #[arg(long)]
    encodings: bool,
    /// Also find the lowest PTX version that each supported PTX probe needs
    #[arg(long)]
    lowest_ptx: bool,
    #[command(flatten)]
    targets: TargetOptions,
    #[command(flatten)]
    probes: ProbeOptions,
    #[command(flatten)]
    output: OutputOptions,
    #[command(flatten)]
    tools: ToolOptions,
}

impl Report {
    pub fn run(self) -> Result<Outcome> {
        let prober = self
            .tools
            .prober(self.targets.database()?)?
            .encodings(self.encodings)
            .lowest_ptx(self.lowest_ptx);
        let catalogue = self.probes.catalogue()?;
        let configs = prober.configs(
            &self.targets.list().unwrap_or("current".into()),
            &self.targets.flags(Sweep::Waves)?,
        )?;
        let matrix = prober.probe(&catalogue, &configs)?;
        self.output.show(
            &matrix,
            self.lowest_ptx || self.probes.no_builtin || !self.probes.only.is_empty(),
        )?;
        Ok(Outcome::Yes)
    }
}
