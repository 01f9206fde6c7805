use crate::{Asmcaps, Outcome, output};
use asmcaps::Result;
use clap::CommandFactory;

/// Print the completion script for a shell
#[derive(clap::Args)]
#[command(after_help = "Examples:
  asmcaps completions bash > ~/.local/share/bash-completion/completions/asmcaps
  asmcaps completions fish > ~/.config/fish/completions/asmcaps.fish")]
pub struct Completions {
    shell: clap_complete::Shell,
}

impl Completions {
    pub fn run(self) -> Result<Outcome> {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Asmcaps::command(), "asmcaps", &mut script);
        output::write(None, script)?;
        Ok(Outcome::Yes)
    }
}
