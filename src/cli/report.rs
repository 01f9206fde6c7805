use crate::Outcome;
use crate::options::OracleOptions;
use crate::output::{self, OutputOptions};
use asmcaps::{Format, Matrix, Result, Sweep};

/// Probe the catalogue, and print or save the matrix
#[derive(clap::Args)]
#[command(after_help = "Examples:
  asmcaps report
  asmcaps report --target 'gfx12*' --only 'wmma.*'
  asmcaps report --target mi300x,h100 -o matrix.json")]
pub struct Report {
    /// Also record each accepted snippet's canonical text and bytes
    #[arg(long, conflicts_with = "matrix")]
    encodings: bool,
    /// Also find the lowest PTX version that each supported PTX probe needs
    #[arg(long, conflicts_with = "matrix")]
    lowest_ptx: bool,
    /// Do not find out which cells are native and which emulated, which saves time on NVIDIA targets
    #[arg(long, conflicts_with = "matrix")]
    no_lowerings: bool,
    #[command(flatten)]
    output: OutputOptions,
    #[command(flatten)]
    oracle: OracleOptions,
}

impl Report {
    pub fn run(self) -> Result<Outcome> {
        let probes = &self.oracle.probes;
        let matrix = match &self.oracle.matrix {
            Some(path) => self.saved(Matrix::load(path)?)?,
            None => self.live()?,
        };
        let detail = self.lowest_ptx || probes.no_builtin || !probes.only.is_empty();
        self.output.show(&matrix, detail)?;
        matrix.ensure_no_errors().map(|()| Outcome::Yes)
    }

    fn live(&self) -> Result<Matrix> {
        let OracleOptions { targets, tools, .. } = &self.oracle;
        let prober = tools.prober(targets.database()?)?;
        let prober = prober.encodings(self.encodings).lowest_ptx(self.lowest_ptx);
        let prober = match self.output.format() {
            _ if self.no_lowerings => prober,
            Format::Table | Format::Markdown => prober.emulation_marks(),
            _ => prober.lowerings(true),
        };
        let catalogue = self.oracle.probes.catalogue()?;
        let list = targets.list().unwrap_or("current".into());
        let configs = prober.configs(&list, &targets.flags(Sweep::Waves)?)?;
        prober.probe(&catalogue, &configs)
    }

    /// A whole matrix always opens, as the record that it is. Cells that are asked for by name must
    /// still be answers to those probes.
    fn saved(&self, mut matrix: Matrix) -> Result<Matrix> {
        let OracleOptions {
            targets, probes, ..
        } = &self.oracle;
        if !probes.only.is_empty() {
            matrix = matrix.only(&probes.only)?;
        }
        if let Some(list) = targets.given() {
            let configs =
                matrix.select(&targets.database()?, &list, &targets.flags(Sweep::Waves)?)?;
            matrix = matrix.part(&configs, |_| true)?;
        }
        let mut stale = probes.unfiltered()?.probes();
        stale.retain(|probe| matrix.is_stale(probe));
        if let Some(first) = stale.first().map(|probe| probe.id()) {
            if !probes.only.is_empty() || !probes.probes.is_empty() {
                let advice = "save it again, or give --no-builtin and no --probes to see it as it was recorded";
                return Err(asmcaps::Error::NoVerdict(format!(
                    "the probe `{first}` has changed since the matrix was saved; {advice}"
                )));
            }
            output::note(format!(
                "probes that have changed since the matrix was saved: {}, such as {first}",
                stale.len()
            ));
        }
        Ok(matrix)
    }
}
