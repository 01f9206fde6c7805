//! The libLLVM in rustc's sysroot: the toolchain that every Rust user already has.

mod assembler;
mod compiler;
mod listing;
mod sysroot;

pub(crate) use sysroot::library_of;

use super::{AMD_TRIPLE, amd_features, assembly, ir};
use crate::sys::{Finished, Message, Workers};
use crate::target::{Config, Family, Lang};
use crate::toolchain::disassembler::Decoded;
use crate::toolchain::discovery::{Place, Sighting};
use crate::toolchain::nvidia::nvptx;
use crate::toolchain::{Backend, Edit, Fit, Job, Kind, Run};
use std::cell::Cell;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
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
        let answer = library.workers.call(task("version"), timeout);
        let (reply, _) = answer.map_err(|finished| finished.describe())?;
        // The worker that has just loaded the library is worth keeping, and `open` comes next.
        JUST_LOADED.set(Some(library));
        Ok(format!("libLLVM {}", reply.text("output")))
    }

    fn recognise(&self, sighting: &Sighting) -> Option<String> {
        crate::toolchain::version_after(&sighting.banner, "libLLVM ")
    }

    fn fit(&self, lang: Lang, family: Family, _major: u32) -> Option<Fit> {
        match lang {
            Lang::Amdgcn => Some(Fit::Native),
            _ if ir::generator(family).chips_triple().is_none() => None,
            _ => ir::fit(lang),
        }
    }

    fn disassembles(&self) -> bool {
        true
    }

    fn open(&self, path: &Path, _major: u32) -> Box<dyn Backend> {
        let loaded = JUST_LOADED.take().filter(|library| library.path == path);
        Box::new(loaded.unwrap_or_else(|| Library::at(path)))
    }
}

thread_local!(static JUST_LOADED: Cell<Option<Library>> = const { Cell::new(None) });

/// A request to `helper/llvm`.
fn task(name: &str) -> Message {
    Message::default().with("task", name)
}

fn amd_task(name: &str, config: &Config) -> Message {
    task(name)
        .with("triple", AMD_TRIPLE)
        .with("chip", &*config.target().name)
        .with("features", amd_features(config))
}

pub(crate) struct Library {
    path: PathBuf,
    workers: Workers,
}

/// What a request for a chip fixes in LLVM for the life of the process.
fn state_left_by(request: &Message) -> &'static str {
    const BEFORE_GFX10_3: [&str; 6] = ["gfx6", "gfx7", "gfx8", "gfx9", "gfx101", "gfx10-1"];
    let chip = request.text("chip");
    if request.has("option") {
        // LLVM's options are global, and only fast math has any.
        "fast math"
    } else if BEFORE_GFX10_3.iter().any(|start| chip.starts_with(start)) {
        // LLVM keeps the first chip's default for `s_waitcnt_depctr`, which gains a bit in gfx10.3.
        "no hold_cnt"
    } else {
        "plain"
    }
}

impl Library {
    fn at(path: &Path) -> Self {
        Self {
            path: path.into(),
            workers: Workers::new("llvm", path),
        }
    }

    /// Gives a request for a chip to a worker that answers it as a fresh one would.
    fn call(&self, job: &Job, request: Message) -> Result<(Message, String), Finished> {
        let state = Some(state_left_by(&request));
        self.workers.call_in(state, request, job.options.timeout)
    }

    /// The list of a triple's chips and features.
    fn help(&self, triple: &str, timeout: Duration) -> Option<String> {
        let ask = |library: &Self| {
            let request = task("help").with("triple", triple).with("chip", "help");
            let (_, log) = library.workers.call(request, timeout).ok()?;
            log.contains("Available CPUs").then_some(log)
        };
        // LLVM prints one list in a process, so a worker that has done so prints nothing.
        ask(self).or_else(|| ask(&Self::at(&self.path)))
    }
}

impl Backend for Library {
    fn run(&self, job: &Job, input: &str) -> Run {
        if let Some(arg) = job.extra_args().next() {
            let programs = if job.lang == Lang::Amdgcn {
                "a clang or llvm-mc"
            } else {
                "an llc"
            };
            return Run::Failed(format!(
                "cannot take the argument `{arg}`: it is a library; use --flag, or name {programs} with --toolchain"
            ));
        }
        match job.lang {
            Lang::Amdgcn => assembly::run(self, job, input),
            _ => ir::compile(job, input, self),
        }
    }

    fn run_edited(&self, job: &Job, input: &str, edit: &Edit) -> Run {
        assembly::run_edited(self, job, input, Some(edit))
    }

    fn vouch_for_text(&self, lang: Lang, source: &str, text: &str) -> Result<(), String> {
        match listing::difference(source, text).filter(|_| lang == Lang::Amdgcn) {
            Some(what) => Err(format!(
                "lists code by disassembling it, so expectations cannot be judged on a snippet with {what}; name a clang or llvm-mc with --toolchain"
            )),
            None => Ok(()),
        }
    }

    fn disassemble(&self, job: &Job, code: &[Vec<u32>]) -> Result<String, Finished> {
        let bytes =
            |words: &Vec<u32>| Vec::from_iter(words.iter().flat_map(|word| word.to_le_bytes()));
        let request = amd_task("disassemble", job.config).with_all("code", code.iter().map(bytes));
        let (reply, _) = self.call(job, request)?;
        Ok(reply.text("output"))
    }

    fn decode(&self, job: &Job, pieces: &[&[u8]]) -> Result<Decoded, Finished> {
        let request = amd_task("disassemble", job.config)
            .with_flag("skip", true)
            .with_all("code", pieces.iter().copied());
        let (reply, _) = self.call(job, request)?;
        Ok(Decoded {
            text: reply.text("output"),
            lengths: reply.bytes("lengths").into(),
        })
    }

    fn chips(&self, family: Family, timeout: Duration) -> Option<Vec<String>> {
        Some(super::listed_chips(
            &self.help(ir::generator(family).chips_triple()?, timeout)?,
        ))
    }

    fn details(&self, timeout: Duration) -> Result<BTreeMap<String, String>, String> {
        let help = self.help(nvptx::TRIPLE, timeout);
        Ok(nvptx::details(&help.ok_or("it lists no PTX versions")?))
    }
}
