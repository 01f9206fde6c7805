//! The libLLVM in rustc's sysroot: the toolchain that every Rust user already has.

mod api;
mod assembler;
mod elf;
mod includes;
mod sysroot;

pub(crate) use sysroot::library_of;

use super::discovery::{Place, Sighting};
use super::{Backend, Fit, Job, Kind, Run};
use crate::sys::{Ending, Finished, Workers};
use crate::{Family, Lang};
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::Duration;

pub(crate) struct Rustc;

impl Kind for Rustc {
    fn name(&self) -> &'static str {
        "rustc"
    }

    fn install_hint(&self) -> &'static str {
        "install Rust with rustup on Linux, whose sysroot holds libLLVM"
    }

    fn is_file_name(&self, file_name: &str) -> bool {
        file_name == "rustc"
    }

    fn places(&self) -> Vec<Place> {
        // Cargo tells a build script which rustc is in use, and then no other counts.
        match crate::env::var("RUSTC").and_then(|rustc| which::which(rustc).ok()) {
            Some(rustc) => vec![Place::general("$RUSTC", [rustc]).naming_files()],
            None => vec![Place::general("$PATH", which::which("rustc"))],
        }
    }

    fn library_banner(&self, path: &Path, timeout: Duration) -> Result<String, String> {
        let library = Library::at(path);
        let banner = library
            .call(Task::Version, timeout)
            .map(|(reply, _)| reply.text)
            .map_err(|finished| finished.describe());
        // The worker that has just loaded the library is worth keeping for the first job.
        *JUST_LOADED.lock().unwrap() = Some(library);
        banner
    }

    fn recognise(&self, sighting: &Sighting) -> Option<String> {
        super::version_after(&sighting.banner, "libLLVM ")
    }

    fn fit(&self, lang: Lang, _family: Family, _major: u32) -> Option<Fit> {
        (lang == Lang::Amdgcn).then_some(Fit::Native)
    }

    fn open(&self, path: &Path, _major: u32) -> Box<dyn Backend> {
        let loaded = JUST_LOADED
            .lock()
            .unwrap()
            .take_if(|library| library.path == path);
        Box::new(loaded.unwrap_or_else(|| Library::at(path)))
    }
}

static JUST_LOADED: Mutex<Option<Library>> = Mutex::new(None);

/// What a worker can be asked to do.
#[derive(Serialize, Deserialize)]
enum Task {
    Version,
    Chips,
    Assemble(assembler::Request),
}

#[derive(Default, Serialize, Deserialize)]
struct Reply {
    /// As LLVM's tools would print them.
    diagnostics: String,
    failed: bool,
    text: String,
    object: Vec<u8>,
}

pub(crate) struct Library {
    path: PathBuf,
    workers: Workers<(PathBuf, Task), Result<Reply, String>>,
}

/// Runs in a worker.
fn serve((path, task): (PathBuf, Task)) -> Result<Reply, String> {
    let llvm = api::Llvm::load(&path)?;
    match task {
        Task::Version => Ok(Reply {
            text: format!("libLLVM {}", llvm.version()),
            ..Reply::default()
        }),
        Task::Chips => llvm
            .target_machine(super::llvm::AMD_TRIPLE, "help", "")
            .map(|_| Reply::default()),
        Task::Assemble(request) => assembler::assemble(llvm, &request),
    }
}

impl Library {
    fn at(path: &Path) -> Self {
        Self {
            path: path.into(),
            workers: Workers::new(serve),
        }
    }

    /// The reply, with whatever LLVM printed.
    fn call(&self, task: Task, timeout: Duration) -> Result<(Reply, String), Finished> {
        match self.workers.call(&(self.path.clone(), task), timeout)? {
            (Ok(reply), log) => Ok((reply, log)),
            (Err(why), log) => Err(Finished {
                ending: Ending::NotStarted(why),
                stdout: Vec::new(),
                stderr: log,
            }),
        }
    }
}

impl Backend for Library {
    fn run(&self, job: &Job, input: &str) -> Run {
        assembler::run(self, job, input)
    }

    fn chips(&self, family: Family, timeout: Duration) -> Option<Vec<String>> {
        let (_, log) =
            (family == Family::Amdgpu).then(|| self.call(Task::Chips, timeout).ok())??;
        // LLVM prints the list once in a process, so a worker that has done so prints nothing.
        log.contains("Available CPUs")
            .then(|| super::llvm::listed_chips(&log))
    }
}
