//! Compiles LLVM IR, and makes each step end as llvm-link's or llc's would.

use super::{Library, task};
use crate::sys::{Ending, Finished, Message};
use crate::toolchain::Job;
use crate::toolchain::llvm::ir::{Compiler, Machine};
use crate::toolchain::nvidia::nvptx;
use std::os::unix::ffi::OsStrExt;

impl Library {
    /// The error is that a library cannot be linked.
    fn step(&self, job: &Job, machine: &Machine, request: Message) -> Result<Finished, String> {
        let options = match machine.is_fast_math {
            true => &nvptx::FAST_MATH_OPTIONS[..],
            false => &[],
        };
        let version = machine.code_object_version.as_ref().map(u64::to_string);
        let request = request
            .with("triple", &*machine.triple)
            .with("chip", &*machine.chip)
            .with("features", &*machine.features)
            .with_all("code_object_version", version)
            .with_all("option", options.iter().copied())
            .with_flag("flush_denormals", machine.is_fast_math)
            .with_flag("debug", machine.is_debug);
        match self.call(job, request) {
            Ok((reply, _)) if reply.has("unlinked") => Err(reply.text("unlinked")),
            Ok((reply, log)) => Ok(Finished {
                ending: Ending::Exited(reply.has("failed").into()),
                stdout: reply.bytes("output").into(),
                stderr: reply.text("diagnostics") + &log,
            }),
            Err(finished) => Ok(finished),
        }
    }
}

impl Compiler for Library {
    fn link(&self, job: &Job, machine: &Machine, source: &str) -> Result<Finished, String> {
        let libraries = job.libraries.iter().map(|path| path.as_os_str().as_bytes());
        let request = task("compile")
            .with("source", source)
            .with_flag("link", true);
        self.step(job, machine, request.with_all("library", libraries))
    }

    fn emit(&self, job: &Job, machine: &Machine, source: &str, is_object: bool) -> Finished {
        let request = task("compile").with("source", source);
        let emitted = self.step(job, machine, request.with_flag("object", is_object));
        emitted.unwrap_or_else(Finished::not_started)
    }
}
