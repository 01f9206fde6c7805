//! HIP, CUDA and OpenCL C.

mod listing;
mod prelude;
mod simple;

pub(crate) use listing::undefined_symbol;
pub(crate) use simple::{is_batch, kernel_in};

use super::{Joined, Language};
use crate::Lang;
use crate::toolchain::Job;
use simple::{KERNEL, Simple};
use std::borrow::Cow;

/// HIP or CUDA, which differ only in their prelude.
pub(super) struct Offload;

impl Language for Offload {
    fn controls(&self, _job: &Job) -> [Cow<'static, str>; 2] {
        [
            "__global__ void probe(int *d) { *d = 1; }".into(),
            "__global__ void probe(int *d) { *d = undeclared; }".into(),
        ]
    }

    fn comment(&self) -> &'static str {
        "//"
    }

    fn batches(&self, job: &Job, sources: &[&str]) -> Vec<Vec<usize>> {
        // Debug information holds line numbers, and the user's macros and headers could hold anything.
        let may_share = job.config.flag("debug") != Some("on")
            && job.options.defines.is_empty()
            && job.libraries.is_empty()
            && job.extra_args().next().is_none();
        let (shared, alone): (Vec<_>, Vec<_>) = (0..sources.len())
            .partition(|&index| may_share && Simple::parse(sources[index]).is_some());
        let shared = (!shared.is_empty()).then_some(shared);
        shared
            .into_iter()
            .chain(alone.into_iter().map(|index| vec![index]))
            .collect()
    }

    fn join(&self, job: &Job, sources: &[&str]) -> Joined {
        let prelude = prelude::for_sources(job.lang == Lang::Cuda, sources);
        if let [source] = sources {
            return Joined::alone(&prelude, source, "");
        }
        let mut joined = Joined::default();
        joined.push_own(&prelude);
        // After an error clang generates no code for later declarations, so it would report one
        // missing target feature a run. This makes them all one declaration.
        joined.push_own("extern \"C++\" {");
        for (index, source) in sources.iter().enumerate() {
            let names = Simple::parse(source)
                .map(|simple| simple.names)
                .unwrap_or_default();
            for name in &names {
                joined.push_own(&format!("#define {name} {}", simple::renamed(name, index)));
            }
            joined
                .push_snippet(source)
                .symbols
                .push(simple::renamed(KERNEL, index));
            for name in &names {
                joined.push_own(&format!("#undef {name}"));
            }
        }
        joined.push_own("}");
        joined
    }

    fn split(&self, output: &str, joined: &Joined) -> Vec<String> {
        match joined.parts.len() {
            1 => vec![output.into()],
            count => listing::split(output, count),
        }
    }

    fn restore(&self, message: &str) -> String {
        simple::restore(message)
    }
}

/// OpenCL C. Each snippet runs alone.
pub(super) struct Opencl;

impl Language for Opencl {
    fn controls(&self, _job: &Job) -> [Cow<'static, str>; 2] {
        [
            "kernel void probe(global int *d) { *d = 1; }".into(),
            "kernel void probe(global int *d) { *d = undeclared; }".into(),
        ]
    }

    fn comment(&self) -> &'static str {
        "//"
    }
}

/// Whether an input may hold an error that only writing an object finds, such as an undefined label
/// in inline assembly.
pub(crate) fn needs_object(input: &str) -> bool {
    !is_batch(input) && (input.contains("asm") || input.contains("include"))
}
