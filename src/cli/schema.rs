use crate::{Outcome, output};
use asmcaps::{Matrix, Result};
use std::path::PathBuf;

/// Print the JSON Schema of the matrix
#[derive(clap::Args)]
#[command(after_help = "Example:
  asmcaps schema -o matrix.schema.json")]
pub struct Schema {
    /// Write to this file
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

impl Schema {
    pub fn run(self) -> Result<Outcome> {
        output::write(
            self.output.as_deref(),
            format!("{:#}\n", schemars::schema_for!(Matrix).as_value()),
        )?;
        Ok(Outcome::Yes)
    }
}
