use crate::{Outcome, output};
use asmcaps::Result;
use std::path::PathBuf;

/// Print the CMake module that probes and builds kernels through this command
#[derive(clap::Args)]
#[command(after_help = "Examples:
  asmcaps cmake-module -o cmake/Asmcaps.cmake")]
pub struct CmakeModule {
    /// Write to this file
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

impl CmakeModule {
    pub fn run(self) -> Result<Outcome> {
        output::write(
            self.output.as_deref(),
            include_str!("../../cmake/Asmcaps.cmake"),
        )?;
        Ok(Outcome::Yes)
    }
}
