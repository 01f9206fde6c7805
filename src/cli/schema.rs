use crate::{Outcome, output};
use asmcaps::{Matrix, Result};

/// Print the JSON Schema of the matrix
#[derive(clap::Args)]
#[command(after_help = "Example:
  asmcaps schema > matrix.schema.json")]
pub struct Schema;

impl Schema {
    pub fn run(self) -> Result<Outcome> {
        output::write(
            None,
            format!("{:#}\n", schemars::schema_for!(Matrix).as_value()),
        )?;
        Ok(Outcome::Yes)
    }
}
