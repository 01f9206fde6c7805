//! Runs one child within limits, and ends it when its time is up, when asked to, or when the host dies.
//!
//! The child has a process group of its own, so that a wrapper ends with all that it started.

use super::protocol::{ENDING, OUTPUT_BYTES, TIMED_OUT};
use std::ffi::{OsStr, OsString, c_int};
use std::io::{self, Seek, Write};
use std::os::fd::FromRawFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::{CommandExt, parent_id};
use std::sync::atomic::{AtomicBool, AtomicI32, Ordering::SeqCst};
use std::time::{Duration, Instant};

const MEMORY_BYTES: u64 = 4 << 30;
/// How often to look for the host. A pipe would not show its death while a fork of it lives.
const TICK: Duration = Duration::from_millis(50);

const SIGKILL: c_int = 9;
const SIGSEGV: c_int = 11;
/// SIGHUP, SIGINT and SIGTERM.
const INTERRUPTS: [c_int; 3] = [1, 2, 15];
const SIG_DFL: usize = 0;
const SIG_IGN: usize = 1;
const SIG_SETMASK: c_int = if cfg!(target_os = "linux") { 2 } else { 3 };
const SHUT_RDWR: c_int = 2;

#[cfg(target_env = "gnu")]
type Limit = std::ffi::c_ulong;
#[cfg(not(target_env = "gnu"))]
type Limit = u64;

unsafe extern "C" {
    #[link_name = "fork"]
    fn c_fork() -> c_int;
    fn waitpid(pid: c_int, status: &mut c_int, options: c_int) -> c_int;
    fn signal(signal: c_int, handler: usize) -> usize;
    fn sigprocmask(how: c_int, set: &[u64; 16], old: Option<&mut [u64; 16]>) -> c_int;
    fn close(descriptor: c_int) -> c_int;
    #[cfg(target_os = "linux")]
    fn prctl(option: c_int, ...) -> c_int;
    safe fn getrlimit(resource: c_int, limit: &mut [Limit; 2]) -> c_int;
    safe fn setrlimit(resource: c_int, limit: &[Limit; 2]) -> c_int;
    safe fn setpgid(pid: c_int, group: c_int) -> c_int;
    safe fn killpg(group: c_int, signal: c_int) -> c_int;
    safe fn shutdown(socket: c_int, how: c_int) -> c_int;
}

static CHILD: AtomicI32 = AtomicI32::new(0);
static IS_STOPPED: AtomicBool = AtomicBool::new(false);
static IS_LATE: AtomicBool = AtomicBool::new(false);

extern "C" fn stop(_signal: c_int) {
    IS_STOPPED.store(true, SeqCst);
    if let child @ 1.. = CHILD.load(SeqCst) {
        killpg(child, SIGKILL);
    }
}

/// Undoes what the host ignores or blocks, which a new program inherits.
fn reset_signals(on_interrupt: usize) {
    // SAFETY: the only handler is `stop`, which is async-signal-safe. No set is larger than this one.
    unsafe {
        // Rust's handler for SIGSEGV tells a stack overflow from a trap.
        for number in (1..=64).filter(|&number| number != SIGSEGV) {
            let is_interrupt = INTERRUPTS.contains(&number);
            signal(number, if is_interrupt { on_interrupt } else { SIG_DFL });
        }
        sigprocmask(SIG_SETMASK, &[0; 16], None);
    }
}

/// A process that lives long must not hold the host's pipes open.
fn close_inherited() {
    let entries = std::fs::read_dir("/dev/fd").into_iter().flatten().flatten();
    let open = entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
    for descriptor in Vec::from_iter(open.filter(|&descriptor| descriptor > 2)) {
        // SAFETY: nothing in this process owns a descriptor yet.
        unsafe { close(descriptor) };
    }
}

/// In a new child. Past a limit it dies, and its snippet gets an `error` cell.
fn confine() -> io::Result<()> {
    setpgid(0, 0);
    #[cfg(target_os = "linux")]
    // SAFETY: this is PR_SET_PDEATHSIG, which takes a number. Without us it would have no time limit.
    unsafe {
        prctl(1, SIGKILL as std::ffi::c_ulong)
    };
    // RLIMIT_FSIZE, RLIMIT_DATA and RLIMIT_CORE.
    for (resource, most) in [(1, OUTPUT_BYTES), (2, MEMORY_BYTES), (4, 0)] {
        let mut limit = [0; 2];
        getrlimit(resource, &mut limit);
        limit[0] = limit[0].min(Limit::try_from(most).unwrap_or(Limit::MAX));
        setrlimit(resource, &limit);
    }
    Ok(())
}

/// Starts a program, from words of the form `NAME=VALUE... -- PROGRAM ARGUMENT...`. It runs in the
/// folder that `PWD` names, if that is among them.
pub fn spawn(words: &[OsString]) -> io::Result<c_int> {
    let mut parts = words.splitn(2, |word| word == "--");
    let (Some(variables), Some([program, args @ ..])) = (parts.next(), parts.next()) else {
        return Err(io::ErrorKind::InvalidInput.into());
    };
    let variables = variables.iter().filter_map(|variable| {
        let mut halves = variable.as_bytes().splitn(2, |&byte| byte == b'=');
        Some((halves.next()?, halves.next()?))
    });
    let mut command = std::process::Command::new(program);
    for (name, value) in variables {
        command.env(OsStr::from_bytes(name), OsStr::from_bytes(value));
        if name == b"PWD" {
            command.current_dir(OsStr::from_bytes(value));
        }
    }
    // SAFETY: this process has one thread.
    Ok(unsafe { command.args(args).pre_exec(confine) }
        .spawn()?
        .id() as c_int)
}

/// Starts a child that does `work`.
pub fn fork(work: impl FnOnce() -> io::Result<()>) -> io::Result<c_int> {
    close_inherited();
    // SAFETY: this process has one thread.
    match unsafe { c_fork() } {
        -1 => Err(io::Error::last_os_error()),
        0 => {
            reset_signals(SIG_DFL);
            std::process::exit(confine().and_then(|()| work()).is_err().into())
        }
        child => Ok(child),
    }
}

/// Starts a child, waits for it, and reports how it ended.
pub fn supervise(host: u32, limit: Duration, start: impl FnOnce() -> io::Result<c_int>) {
    reset_signals(stop as *const () as usize);
    let ending = start().and_then(|child| wait(host, limit, child));
    let ending = match ending {
        Ok(_) if IS_LATE.load(SeqCst) => TIMED_OUT.into(),
        Ok(status) => status.to_string(),
        Err(error) => error.to_string(),
    };
    // SAFETY: nothing else uses standard error from here on.
    let mut log = unsafe { std::fs::File::from_raw_fd(2) };
    let _ = log.seek(io::SeekFrom::End(0));
    let _ = log.write_all(format!("{ENDING}{ending}\n").as_bytes());
    // Where this is a socket, its reader now sees the end, even if a fork of the host has a copy.
    shutdown(0, SHUT_RDWR);
    shutdown(1, SHUT_RDWR);
}

fn wait(host: u32, limit: Duration, child: c_int) -> io::Result<c_int> {
    // The child may not have come that far yet.
    setpgid(child, child);
    CHILD.store(child, SeqCst);
    let start = Instant::now();
    let watcher = std::thread::Builder::new().spawn(move || {
        while parent_id() == host && !IS_STOPPED.load(SeqCst) && start.elapsed() < limit {
            std::thread::sleep(TICK.min(limit.saturating_sub(start.elapsed())));
        }
        IS_LATE.store(start.elapsed() >= limit, SeqCst);
        stop(0);
    });
    if watcher.is_err() {
        stop(0);
    }
    let mut status = 0;
    // SAFETY: it only writes the status. Our handler restarts the call.
    if unsafe { waitpid(child, &mut status, 0) } != child {
        return Err(io::Error::last_os_error());
    }
    // Whatever it left running.
    stop(0);
    watcher.map(|_| status)
}

/// Returns when the host has died.
pub fn outlive(host: u32) {
    reset_signals(SIG_IGN);
    close_inherited();
    while parent_id() == host {
        std::thread::sleep(TICK);
    }
}
