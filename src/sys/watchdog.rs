//! Cleans up after this process however it ends, `kill -9` included.
//!
//! Tools run in process groups of their own, so that a time limit can end a wrapper with all that
//! it started. Ctrl-C does not reach such groups, and a library must not take over signals. So a
//! small shell holds a pipe from us, notes the live groups, and ends them when the pipe closes.

use std::ffi::c_int;
use std::io::{self, Write};
use std::os::fd::{AsRawFd, IntoRawFd, RawFd};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::atomic::{AtomicI32, Ordering::SeqCst};
use std::sync::{LazyLock, OnceLock};

const SCRIPT: &str = r#"
trap '' INT TERM HUP
live=' '
while read -r change id; do
  case $change$live in
    +*) live="$live$id " ;;
    -*" $id "*) live="${live%% $id *} ${live#* $id }" ;;
  esac
done
for id in $live; do kill -s KILL -- "-$id"; done
for folder in "$1"*; do [ -e "$folder" ] && command -p rm -rf -- "$folder"; done
"#;

/// How the name of each of this process's scratch folders starts.
pub(super) static SCRATCH_PREFIX: LazyLock<String> = LazyLock::new(|| {
    use std::hash::BuildHasher;
    format!(
        "asmcaps-{:016x}-",
        std::hash::RandomState::new().hash_one(std::process::id())
    )
});

static SCRATCH_ROOT: OnceLock<PathBuf> = OnceLock::new();

/// Puts scratch folders here and not in the system's temporary folder, unless a tool has run already.
pub(crate) fn keep_scratch_in(folder: &Path) {
    let _ = SCRATCH_ROOT.set(folder.into());
}

pub(super) fn scratch_root() -> &'static Path {
    SCRATCH_ROOT.get_or_init(std::env::temp_dir)
}

pub(super) struct Watchdog {
    pid: libc::pid_t,
    pipe: RawFd,
    /// Open for reading only. Put in the pipe's place, it closes it and makes later writes fail.
    plug: std::fs::File,
}

static WATCHDOG: OnceLock<io::Result<Watchdog>> = OnceLock::new();

pub(super) fn get() -> io::Result<&'static Watchdog> {
    WATCHDOG
        .get_or_init(start)
        .as_ref()
        .map_err(|error| io::Error::new(error.kind(), format!("cannot start /bin/sh: {error}")))
}

fn start() -> io::Result<Watchdog> {
    let (reader, writer) = io::pipe()?;
    let shell = std::process::Command::new("/bin/sh")
        .args(["-c", SCRIPT, "watchdog"])
        .arg(scratch_root().join(&*SCRATCH_PREFIX))
        .env_clear()
        .stdin(reader)
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .process_group(0)
        .spawn()?;
    let plug = std::fs::File::open("/dev/null")?;
    // SAFETY: `finish` takes no arguments and does not unwind.
    unsafe { libc::atexit(finish) };
    Ok(Watchdog {
        pid: shell.id() as libc::pid_t,
        pipe: writer.into_raw_fd(),
        plug,
    })
}

impl Watchdog {
    /// In a new child: starts its process group and announces it. Safe to call after a fork.
    pub(super) fn enter_group(&self) -> io::Result<()> {
        // SAFETY: neither call touches memory.
        let pid = unsafe {
            libc::setpgid(0, 0);
            libc::getpid()
        };
        self.tell('+', pid)
    }

    /// Ends whatever is left of a child's process group.
    pub(super) fn end_group(&self, group: libc::pid_t) {
        kill_group(group);
        let _ = self.tell('-', group);
    }

    fn tell(&self, change: char, group: libc::pid_t) -> io::Result<()> {
        let mut line = io::Cursor::new([0; 16]);
        writeln!(line, "{change} {group}")?;
        // SAFETY: the buffer holds `position` bytes. So short a write to a pipe is atomic.
        let written = unsafe {
            libc::write(
                self.pipe,
                line.get_ref().as_ptr().cast(),
                line.position() as usize,
            )
        };
        if written < 0 {
            Err(io::Error::last_os_error())
        } else {
            Ok(())
        }
    }
}

pub(super) fn kill_group(group: libc::pid_t) {
    // SAFETY: `killpg` touches no memory.
    unsafe { libc::killpg(group, libc::SIGKILL) };
}

/// Has the watchdog clean up now, and waits for it. Safe to call in a signal handler.
extern "C" fn finish() {
    if let Some(Ok(watchdog)) = WATCHDOG.get() {
        // SAFETY: both descriptors are ours, and `waitpid` takes a null status.
        unsafe {
            libc::dup2(watchdog.plug.as_raw_fd(), watchdog.pipe);
            libc::waitpid(watchdog.pid, std::ptr::null_mut(), 0);
        }
    }
}

/// How many threads are in the middle of replacing a file.
static WRITERS: AtomicI32 = AtomicI32::new(0);
static SIGNAL: AtomicI32 = AtomicI32::new(0);

/// Runs `work` to its end even if the user interrupts.
pub(super) fn uninterrupted<T>(work: impl FnOnce() -> io::Result<T>) -> io::Result<T> {
    WRITERS.fetch_add(1, SeqCst);
    // After an interrupt our own clean-up fails every tool, and that is nothing to record.
    let result = if SIGNAL.load(SeqCst) == 0 {
        work()
    } else {
        Err(io::ErrorKind::Interrupted.into())
    };
    WRITERS.fetch_sub(1, SeqCst);
    match SIGNAL.load(SeqCst) {
        0 => {}
        signal => on_signal(signal),
    }
    result
}

extern "C" fn on_signal(signal: c_int) {
    SIGNAL.store(signal, SeqCst);
    if WRITERS.load(SeqCst) == 0 {
        finish();
        // SAFETY: both calls are async-signal-safe.
        unsafe {
            libc::signal(signal, libc::SIG_DFL);
            libc::raise(signal);
        }
    }
}

pub(super) const INTERRUPTS: [c_int; 3] = [libc::SIGINT, libc::SIGTERM, libc::SIGHUP];

/// For a program's `main`: on Ctrl-C, finish any file that is being replaced, end the tools and
/// remove their temporary files, and only then die.
///
/// Without it the tools and their files still go, a moment after the program.
pub fn clean_up_on_interrupt() {
    for signal in INTERRUPTS {
        // SAFETY: the handler makes only async-signal-safe calls.
        unsafe {
            // `nohup` and background jobs ignore some of these on purpose.
            if libc::signal(signal, on_signal as *const () as libc::sighandler_t) == libc::SIG_IGN {
                libc::signal(signal, libc::SIG_IGN);
            }
        }
    }
}
