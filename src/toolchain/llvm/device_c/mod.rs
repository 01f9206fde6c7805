//! HIP, CUDA and OpenCL C.

pub(crate) mod listing;
pub(crate) mod names;
pub(crate) mod prelude;
pub(crate) mod preprocessed;
mod simple;
mod tree;
mod uncalled;
pub(crate) mod work;

pub(crate) use simple::{is_batch, kernel_in};
pub(crate) use uncalled::Uncalled;

use crate::target::Lang;
use crate::toolchain::Job;
use crate::toolchain::language::{Joined, Language};
use simple::KERNEL;
use std::borrow::Cow;

/// Defining this leaves out each kernel of a batch for which it is not defined with the kernel's number.
const ONLY: &str = "__asmcaps_only";

/// The body of the control that must fail. No header is tried for a builtin.
const UNDECLARED: &str = "*d = __builtin_amdgcn_undeclared";

/// Ends a control that is compiled with text from the arguments.
const LONE_CONTROL: &str = " // asmcaps control\n";

/// Arguments that start so can bring in macros or declarations, or put line numbers in the output.
const UNSHAREABLE_ARGUMENTS: [&str; 9] = [
    "-D", "-i", "-g", "-X", "-Wp", "@", "--config", "--def", "--in",
];

/// All three languages, which differ only in their prelude and in how a kernel is marked.
pub(crate) struct DeviceC;

impl Language for DeviceC {
    fn controls(&self, job: &Job) -> [Cow<'static, str>; 2] {
        let start = simple::kernel_start(job.lang);
        let space = if job.lang == Lang::Opencl {
            "global "
        } else {
            ""
        };
        let mark = if arguments_bring_text(job) || job.is_for_vendors_compiler() {
            LONE_CONTROL
        } else {
            ""
        };
        let fault = match job.lang {
            // Only nvcc's last step finds this, so no argument can have left one out.
            Lang::Cuda if job.is_for_vendors_compiler() => "asm(\"bogus;\")",
            _ => UNDECLARED,
        };
        ["*d = 1", fault].map(|body| format!("{start}{space}int *d) {{ {body}; }}{mark}").into())
    }

    fn comment(&self) -> &'static str {
        "//"
    }

    fn batches(&self, job: &Job, sources: &[&str]) -> Vec<Vec<usize>> {
        let may_share = job.generator().product() != super::ir::Product::Binary
            && !job.config.is_on("debug")
            && job.options.defines.is_empty()
            && job.libraries.is_empty()
            && !job.measures
            && !job.is_for_vendors_compiler()
            && !arguments_bring_text(job);
        let (shared, alone): (Vec<_>, Vec<_>) = (0..sources.len())
            .partition(|&index| may_share && simple::names(job.lang, sources[index]).is_some());
        let shared = (!shared.is_empty()).then_some(shared);
        shared
            .into_iter()
            .chain(alone.into_iter().map(|index| vec![index]))
            .collect()
    }

    fn join(&self, job: &Job, sources: &[&str]) -> Joined {
        let prelude = match job.is_for_vendors_compiler() {
            true => String::new(),
            false => prelude::for_sources(job.lang, sources),
        };
        if let [source] = sources {
            return Joined::alone(&prelude, source, "");
        }
        let mut joined = Joined::default();
        joined.push_own(&prelude);
        // After an error clang generates no code for later declarations, so it would report one
        // missing target feature a run. In C++ they can all be one declaration.
        let (open, close) = if job.lang == Lang::Opencl {
            ("", "")
        } else {
            ("extern \"C++\" {", "}")
        };
        joined.push_own(open);
        for (index, source) in sources.iter().enumerate() {
            // Inside that declaration, the control's error would hide all of theirs.
            if source.contains(UNDECLARED) {
                joined.push_own(&[close, open].concat());
            }
            let names = simple::names(job.lang, source).unwrap_or_default();
            joined.push_own(&format!("#if !defined({ONLY}) || defined({ONLY}{index})"));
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
            joined.push_own("#endif");
        }
        joined.push_own(close);
        joined
    }

    fn split(&self, output: &str, joined: &Joined) -> Vec<String> {
        listing::split(output, joined.parts.len())
    }

    fn is_self_contained(&self, lang: Lang, source: &str) -> bool {
        simple::names(lang, source).is_some()
    }

    fn restore(&self, message: &str) -> String {
        simple::restore(message)
    }
}

pub(crate) fn is_lone_control(input: &str) -> bool {
    input.ends_with(LONE_CONTROL)
}

/// Whether a job's arguments may add to the input's text, or to the listing's.
pub(crate) fn arguments_bring_text(job: &Job) -> bool {
    let mut arguments = job.extra_args();
    arguments.any(|arg| {
        UNSHAREABLE_ARGUMENTS
            .iter()
            .any(|start| arg.starts_with(start))
    })
}

/// The flags that leave out the kernels of a batch whose `listing` shows no inline assembly.
pub(crate) fn only_kernels_with_assembly(listing: &str) -> Vec<String> {
    let Some(kernels) = listing::kernels_with_assembly(listing) else {
        return Vec::new();
    };
    let kept = kernels.iter().map(|index| format!("-D{ONLY}{index}"));
    kept.chain([format!("-D{ONLY}")]).collect()
}
