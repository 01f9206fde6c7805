//! Runs a program under a helper, which limits its time, memory and output.

use super::files::{anonymous_file, drain, socket_pair};
use super::helper::Helper;
use super::protocol::OUTPUT_BYTES;
use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{self, BufRead, Seek, Write};
use std::os::fd::AsFd;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::sync::Arc;
use std::time::Duration;

/// A crashing LLVM tool would otherwise name each frame of its stack, which doubles a short run.
/// Diagnostics are read in English.
const SETTINGS: [&str; 3] = [
    "LLVM_DISABLE_SYMBOLIZATION=1",
    "LLVM_ENABLE_SYMBOLIZER_MARKUP=1",
    "LC_ALL=C",
];

/// Has glibc take a tool's heap in huge pages. A short run spends much of its time on page faults.
const HEAP_TUNING: &str =
    "glibc.malloc.hugetlb=1:glibc.malloc.top_pad=16777216:glibc.malloc.mmap_threshold=33554432";

/// A program with its arguments.
#[derive(Clone, Debug)]
pub(crate) struct Command {
    pub program: OsString,
    pub args: Vec<OsString>,
    /// Each as `NAME=VALUE`.
    env: Vec<OsString>,
}

/// How a process ended.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Ending {
    Exited(i32),
    Signalled(i32),
    TimedOut(Duration),
    NotStarted(String),
}

/// A process that has ended, with what it wrote.
#[derive(Clone, Debug)]
pub(crate) struct Finished {
    pub ending: Ending,
    pub stdout: Vec<u8>,
    pub stderr: String,
}

impl Command {
    pub(crate) fn new(program: impl AsRef<OsStr>) -> Self {
        Self {
            program: program.as_ref().into(),
            args: Vec::new(),
            env: SETTINGS.map(Into::into).into(),
        }
    }

    pub(crate) fn arg(self, arg: impl AsRef<OsStr>) -> Self {
        self.args([arg])
    }

    pub(crate) fn args(mut self, args: impl IntoIterator<Item: AsRef<OsStr>>) -> Self {
        self.args
            .extend(args.into_iter().map(|arg| arg.as_ref().into()));
        self
    }

    pub(crate) fn env(mut self, name: &'static str, value: impl AsRef<OsStr>) -> Self {
        self.env
            .push([name.as_ref(), value.as_ref()].join(OsStr::new("=")));
        self
    }

    /// Makes it run in a folder. The program's path has to be absolute.
    pub(crate) fn in_folder(self, folder: &std::path::Path) -> Self {
        self.env("PWD", folder)
    }

    pub(crate) fn run(&self, timeout: Duration) -> Finished {
        self.run_on(b"", timeout)
    }

    /// Runs with `input` on standard input.
    pub(crate) fn run_on(&self, input: &[u8], timeout: Duration) -> Finished {
        let run = || {
            let stdout = anonymous_file()?;
            let (helper, log) = self.start(input, &stdout, timeout)?;
            let mut finished = helper.finish(&log, timeout)?;
            finished.stdout = drain(&stdout)?;
            io::Result::Ok(finished)
        };
        run().unwrap_or_else(Finished::not_started)
    }

    /// Like [`Self::run_on`], but standard output goes to `read` as it comes, for it can be too
    /// large to keep.
    pub(crate) fn run_reading<T>(
        &self,
        input: &[u8],
        timeout: Duration,
        read: impl FnOnce(&mut dyn BufRead) -> io::Result<T>,
    ) -> io::Result<(Finished, T)> {
        let (ours, theirs) = socket_pair()?;
        let (helper, log) = self.start(input, &theirs, timeout)?;
        drop(theirs);
        let mut output = io::BufReader::new(ours);
        let read = read(&mut output)?;
        io::copy(&mut output, &mut io::sink())?;
        Ok((helper.finish(&log, timeout)?, read))
    }

    /// The helper, and its standard error.
    fn start(
        &self,
        input: &[u8],
        stdout: &File,
        timeout: Duration,
    ) -> io::Result<(Arc<Helper>, File)> {
        let (mut stdin, log) = (anonymous_file()?, anonymous_file()?);
        stdin.write_all(input)?;
        stdin.rewind()?;
        let role = ["run".into(), timeout.as_secs_f64().to_string().into()];
        let program = ["--".into(), self.program.clone()];
        // Not through `env::var`: it changes no answer, so no build depends on it.
        let is_tuned = std::env::var_os("GLIBC_TUNABLES").is_some();
        let tuning = (!is_tuned).then(|| format!("GLIBC_TUNABLES={HEAP_TUNING}").into());
        let args = [&role, tuning.as_slice(), &self.env, &program, &self.args].concat();
        let streams = [stdin.as_fd(), stdout.as_fd(), log.as_fd()];
        Ok((Helper::start(&args, streams, libc::SIGTERM)?, log))
    }
}

impl From<ExitStatus> for Ending {
    fn from(status: ExitStatus) -> Self {
        status.code().map_or_else(
            || Self::Signalled(status.signal().unwrap_or(0)),
            Self::Exited,
        )
    }
}

impl Ending {
    /// How `abort` ends a process.
    pub(crate) const ABORTED: Self = Self::Signalled(libc::SIGABRT);

    /// Whether it ran into code that its authors took to be unreachable.
    pub(crate) fn is_trap(&self) -> bool {
        matches!(
            self,
            Self::Signalled(libc::SIGILL | libc::SIGTRAP | libc::SIGSEGV)
        )
    }

    /// The exit code, if it ended by itself.
    pub(crate) fn code(&self) -> Option<i32> {
        if let Self::Exited(code) = self {
            Some(*code)
        } else {
            None
        }
    }
}

impl std::fmt::Display for Ending {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Exited(code) => write!(f, "exited with status {code}"),
            Self::Signalled(libc::SIGXFSZ) => {
                write!(f, "wrote more than the limit of {} MiB", OUTPUT_BYTES >> 20)
            }
            Self::Signalled(signal) => write!(f, "crashed with signal {signal}"),
            Self::TimedOut(limit) => write!(f, "timed out after {} s", limit.as_secs_f64()),
            Self::NotStarted(why) => write!(f, "could not be started: {why}"),
        }
    }
}

impl From<io::Error> for Finished {
    fn from(error: io::Error) -> Self {
        Self::not_started(error)
    }
}

impl Finished {
    pub(crate) fn new(ending: Ending, stderr: String) -> Self {
        Self {
            ending,
            stdout: Vec::new(),
            stderr,
        }
    }

    pub(crate) fn not_started(error: impl ToString) -> Self {
        Self::new(Ending::NotStarted(error.to_string()), String::new())
    }

    pub(crate) fn stdout_text(&self) -> std::borrow::Cow<'_, str> {
        String::from_utf8_lossy(&self.stdout)
    }

    /// How it ended, with the line of its output that best says why.
    pub(crate) fn describe(&self) -> String {
        let lines = || {
            self.stderr
                .lines()
                .map(str::trim)
                .filter(|line| !line.is_empty())
                .take(1000)
        };
        let fatal = lines().find(|line| line.starts_with("LLVM ERROR"));
        let telling = fatal
            .or_else(|| lines().find(|line| line.contains("error")))
            .or_else(|| lines().next());
        match telling {
            Some(line) => format!(
                "{}: {}",
                self.ending,
                line.chars().take(400).collect::<String>()
            ),
            None => self.ending.to_string(),
        }
    }
}
