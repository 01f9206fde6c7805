//! For a program that runs the command, as the Python package does.

use crate::Outcome;
use serde_json::json;
use std::io::Write;
use std::os::unix::process::parent_id;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

const OPTION: &str = "for-program";
const WATCH_EVERY: Duration = Duration::from_millis(50);

static IS_PROGRAM: AtomicBool = AtomicBool::new(false);

pub fn option() -> clap::Arg {
    clap::Arg::new(OPTION)
        .long(OPTION)
        .action(clap::ArgAction::SetTrue)
        .help("Write messages and the exit status as JSON lines, and end if the parent does")
}

pub fn attend(matches: &clap::ArgMatches) {
    if !matches.get_flag(OPTION) {
        return;
    }
    IS_PROGRAM.store(true, Relaxed);
    let parent = parent_id();
    // Without the thread the work still ends, only later.
    let _ = std::thread::Builder::new().spawn(move || {
        while parent_id() == parent {
            std::thread::sleep(WATCH_EVERY);
        }
        std::process::exit(Outcome::CouldNotTell as i32);
    });
}

/// A note, warning or error as a program wants it, if one is calling.
pub fn message(kind: &str, text: &str) -> Option<String> {
    (IS_PROGRAM.load(Relaxed)).then(|| json!({ "kind": kind, "message": text }).to_string())
}

/// A caller that ignores `SIGCHLD` never learns the exit status, and must not take it for 0.
pub fn report(outcome: Outcome) {
    if IS_PROGRAM.load(Relaxed) {
        let line = json!({ "kind": "exit", "status": outcome as u8 });
        let _ = writeln!(std::io::stderr(), "{line}");
    }
}
