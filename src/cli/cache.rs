use crate::{Outcome, output};
use asmcaps::Result;

/// Show where the cache is and how large, or clear it
#[derive(clap::Args)]
#[command(after_help = "Examples:
  asmcaps cache
  asmcaps cache clear")]
pub struct Cache {
    action: Option<Action>,
}

#[derive(Clone, clap::ValueEnum)]
enum Action {
    /// Remove every entry
    Clear,
}

impl Cache {
    pub fn run(self) -> Result<Outcome> {
        let cache = asmcaps::Cache::from_env();
        if let Some(Action::Clear) = self.action {
            cache.clear()?;
        }
        let folder = cache
            .folder()
            .map_or("no folder".into(), |folder| folder.display().to_string());
        output::write(
            None,
            format!("{folder}: {} KiB\n", cache.size().div_ceil(1024)),
        )?;
        Ok(Outcome::Yes)
    }
}
