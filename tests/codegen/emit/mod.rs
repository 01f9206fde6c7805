//! `gen --emit c|rust|cmake|python`, each read by its real tool.

mod device_passes;
mod forms;
mod selectors;

use crate::common::{Ran, Sandbox};
use std::process::Command;

fn shell(sandbox: &Sandbox, line: &str) -> Ran {
    Ran::of(
        Command::new("sh")
            .args(["-ec", line])
            .current_dir(sandbox.path("")),
    )
}
