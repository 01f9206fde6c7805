use crate::Outcome;
use crate::options::{ProbeOptions, TargetOptions, ToolOptions};
use crate::output::OutputOptions;
use asmcaps::Result;
use asmcaps::matrix::Status;
use asmcaps::report::{Explanation, Invocation, explain};

/// Say why a probe has its answer: the snippet, a command to paste, and where it does work
///
/// Exit status: 0 supported, 1 unsupported, 2 misleading or no verdict.
#[derive(clap::Args)]
#[command(mut_arg("format", |arg| arg.help("table, json or markdown [default: by the output file's name, or table]")))]
#[command(after_help = "Examples:
  asmcaps explain dpp.row_share --target gfx942
  asmcaps explain v_pk_add_f32 --target gfx1100
  asmcaps explain waitcnt.lgkmcnt_max --target gfx1030 --format markdown")]
pub struct Explain {
    /// A probe's id, a feature, an instruction or a builtin
    id: String,
    /// Changes nothing: encodings are always recorded here
    #[arg(long = "encodings")]
    _encodings: bool,
    #[command(flatten)]
    targets: TargetOptions,
    #[command(flatten)]
    probes: ProbeOptions,
    #[command(flatten)]
    output: OutputOptions,
    #[command(flatten)]
    tools: ToolOptions,
}

impl Explain {
    pub fn run(self) -> Result<Outcome> {
        let prober = self.tools.prober(self.targets.database()?)?;
        let catalogue = self.probes.catalogue()?;
        let files = self.targets.targets_file.iter();
        let invocation = Invocation {
            program: std::env::args_os()
                .next()
                .map_or("asmcaps".into(), |path| path.to_string_lossy().into()),
            options: files
                .map(|file| format!("--targets-file={}", file.display()))
                .collect(),
        };
        let configs = self.targets.configs(&prober)?;
        let explanations = explain(&prober, &self.id, &configs, &catalogue, &invocation)?;
        let options = self.output.render_options(true);
        let report = Explanation::render_all(&explanations, self.output.format(), &options)?;
        self.output.write(report)?;
        let outcomes = explanations
            .iter()
            .map(|Explanation { cell, .. }| match cell.status {
                Status::Supported => Outcome::Yes,
                Status::Unsupported => Outcome::No,
                _ => Outcome::CouldNotTell,
            });
        Ok(outcomes.max().unwrap_or(Outcome::CouldNotTell))
    }
}
