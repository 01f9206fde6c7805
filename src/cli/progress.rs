//! A line on standard error, if that is a terminal, while work takes longer than a second.

use asmcaps::Prober;
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use std::io::IsTerminal;
use std::sync::OnceLock;
use std::time::Duration;

const DELAY: Duration = Duration::from_secs(1);
const TICK: Duration = Duration::from_millis(120);

static BAR: OnceLock<ProgressBar> = OnceLock::new();

pub fn watch(prober: Prober) -> Prober {
    if !std::io::stderr().is_terminal() {
        return prober;
    }
    let bar = BAR.get_or_init(start);
    prober.on_progress(|done, total| bar.set_message(format!("{done} of {total} configs, ")))
}

fn start() -> ProgressBar {
    let style = ProgressStyle::with_template("{spinner} asking the toolchain: {msg}{elapsed}")
        .expect("the template is valid");
    let bar = ProgressBar::hidden().with_style(style.tick_chars(r"-\|/ "));
    let delayed = bar.clone();
    std::thread::spawn(move || {
        std::thread::sleep(DELAY);
        delayed.set_draw_target(ProgressDrawTarget::stderr());
        delayed.enable_steady_tick(TICK);
    });
    bar
}

/// Keeps the line off the terminal while something else uses it.
pub fn aside<T>(work: impl FnOnce() -> T) -> T {
    match BAR.get() {
        Some(bar) => bar.suspend(work),
        None => work(),
    }
}

pub fn finish() {
    if let Some(bar) = BAR.get() {
        bar.finish_and_clear();
    }
}
