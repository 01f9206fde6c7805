//! Runs a loaded library in helpers, so that a fatal error or a hang in it cannot take the caller
//! down. A helper serves many requests, because loading costs the most.

use super::files::{Kept, anonymous_file, drain, socket_pair};
use super::helper::Helper;
use super::{Ending, Finished, Message};
use std::ffi::OsString;
use std::io::{self, Write};
use std::os::fd::{AsFd, AsRawFd};
use std::os::unix::ffi::OsStringExt;
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::Duration;

/// A pool of helpers that have each loaded one library.
pub(crate) struct Workers {
    args: [OsString; 2],
    idle: Mutex<Vec<Worker>>,
}

struct Worker {
    helper: Arc<Helper>,
    socket: Kept,
    /// Its standard output and error.
    log: Kept,
    /// What earlier requests have fixed in the library for good.
    state: Option<&'static str>,
}

impl Workers {
    /// `role` names the helper's module for this kind of library.
    pub(crate) fn new(role: &str, library: &Path) -> Self {
        Self {
            args: [role.into(), library.into()],
            idle: Mutex::default(),
        }
    }

    /// The reply with whatever the library printed, or why there is none.
    pub(crate) fn call(
        &self,
        request: Message,
        timeout: Duration,
    ) -> Result<(Message, String), Finished> {
        self.call_in(None, request, timeout)
    }

    /// Like [`Self::call`], for a request that leaves a `state` in the library. A worker never
    /// serves two different ones.
    pub(crate) fn call_in(
        &self,
        state: Option<&'static str>,
        request: Message,
        timeout: Duration,
    ) -> Result<(Message, String), Finished> {
        let idle = std::iter::from_fn(|| self.take_idle(state)).find(Worker::is_usable);
        let mut worker = idle.map_or_else(|| self.start(), Ok)?;
        worker.state = worker.state.or(state);
        // The host may have moved since the worker started.
        let folder = std::env::current_dir().unwrap_or_default();
        let reply = request
            .with("seconds", timeout.as_secs_f64().to_string())
            .with("folder", folder.into_os_string().into_vec())
            .write_to(&worker.socket)
            .and_then(|()| Message::read_from(&*worker.socket.file));
        let Ok(reply) = reply else {
            let mut finished = worker.helper.finish(&worker.log.file, timeout)?;
            if finished.ending == Ending::Signalled(libc::SIGALRM) {
                finished.ending = Ending::TimedOut(timeout);
            }
            return Err(finished);
        };
        let log = String::from_utf8_lossy(&drain(&worker.log.file)?).into_owned();
        self.idle.lock().unwrap().push(worker);
        match reply.has("error") {
            true => Err(Finished::new(Ending::NotStarted(reply.text("error")), log)),
            false => Ok((reply, log)),
        }
    }

    fn take_idle(&self, state: Option<&str>) -> Option<Worker> {
        let mut idle = self.idle.lock().unwrap();
        let suits = |it: &Worker| state.is_none() || it.state.is_none() || it.state == state;
        let index = idle.iter().rposition(suits)?;
        Some(idle.remove(index))
    }

    fn start(&self) -> io::Result<Worker> {
        let (socket, theirs) = socket_pair()?;
        let (socket, log) = (Kept::new(socket)?, Kept::new(anonymous_file()?)?);
        let streams = [theirs.as_fd(), log.file.as_fd(), log.file.as_fd()];
        Ok(Worker {
            helper: Helper::start(&self.args, streams, libc::SIGTERM)?,
            socket,
            log,
            state: None,
        })
    }
}

impl Worker {
    fn is_usable(&self) -> bool {
        self.helper.is_running() && self.socket.is_ours() && self.log.is_ours()
    }
}

/// A plain `write` to a worker that has died would raise SIGPIPE in the host.
impl Write for &Kept {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let (socket, start) = (self.file.as_raw_fd(), bytes.as_ptr().cast());
        // SAFETY: the length is that of the buffer.
        let sent = unsafe { libc::send(socket, start, bytes.len(), libc::MSG_NOSIGNAL) };
        usize::try_from(sent).map_err(|_| io::Error::last_os_error())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
