//! nvcc: the host's preprocessor, NVIDIA's compiler and ptxas, on a user's CUDA source.

mod compile;
mod lines;
mod log;

use super::ptx::NEWEST_PTX;
use super::{cuda, ptxas};
use crate::sys::Stamp;
use crate::target::{Family, Lang};
use crate::toolchain::discovery::{Place, Sighting, files_named_in};
use crate::toolchain::llvm::device_c::preprocessed::Unjudged;
use crate::toolchain::llvm::device_c::{Uncalled, is_lone_control, listing};
use crate::toolchain::{Backend, ConfigFault, Fit, Job, Kind, Output, Run, version_after};
use compile::{Compilation, Input};
use lines::LineTable;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

/// What the source is called in diagnostics.
const INPUT: &str = "<stdin>";

/// The variables that give nvcc or its preprocessor arguments, or choose that preprocessor.
const VARIABLES: [&str; 10] = [
    "NVCC_PREPEND_FLAGS",
    "NVCC_APPEND_FLAGS",
    "NVCC_CCBIN",
    "CUDAFE_FLAGS",
    "PTXAS_FLAGS",
    "INCLUDES",
    "SYSTEM_INCLUDES",
    "CPATH",
    "CPLUS_INCLUDE_PATH",
    "PATH",
];

/// The parts of a toolkit that it runs or reads.
const PARTS: [&str; 4] = [
    "bin/nvcc.profile",
    "bin/ptxas",
    "nvvm/bin/cicc",
    cuda::LIBDEVICE,
];

pub(crate) struct Nvcc;

impl Kind for Nvcc {
    fn name(&self) -> &'static str {
        "nvcc"
    }

    fn install_hint(&self) -> &'static str {
        cuda::INSTALL_HINT
    }

    fn is_file_name(&self, file_name: &str) -> bool {
        file_name == "nvcc"
    }

    fn places(&self) -> Vec<Place> {
        let mut places = cuda::places(&["bin"]);
        places.push(Place::path());
        places
    }

    fn recognise(&self, sighting: &Sighting) -> Option<String> {
        let is_it = sighting.banner.starts_with("nvcc: ");
        version_after(&sighting.banner, ", V").filter(|_| is_it)
    }

    fn extra_identity(&self, sighting: &Sighting, timeout: Duration) -> u128 {
        let ptxas = cuda::ptxas_of(&sighting.path, timeout).unwrap_or_default();
        let parts = PARTS.map(|part| cuda::beside(&ptxas, part).map(Stamp::of));
        let values = VARIABLES.map(|name| crate::env::text(name).unwrap_or_default());
        let words = values.iter().flat_map(|value| value.split_whitespace());
        let files = files_named_in(&Vec::from_iter(words.map(String::from)));
        let host = which::which("gcc").ok().map(Stamp::of);
        crate::text::digest(&(parts, &values, files, host))
    }

    fn companions(&self, path: &Path, timeout: Duration) -> Vec<PathBuf> {
        Vec::from_iter(cuda::ptxas_of(path, timeout))
    }

    fn fit(&self, lang: Lang, _family: Family, _major: u32) -> Option<Fit> {
        (lang == Lang::Cuda).then_some(Fit::Vendor)
    }

    fn open(&self, path: &Path, _major: u32) -> Box<dyn Backend> {
        Box::new(Driver(path.into()))
    }
}

struct Driver(PathBuf);

impl Driver {
    fn assembler(&self, timeout: Duration) -> Result<Box<dyn Backend>, String> {
        let file = cuda::ptxas_of(&self.0, timeout)?;
        Ok(ptxas::Ptxas.open(&file, 0))
    }

    fn compile<'a>(&self, job: &'a Job, input: Input) -> Result<Compilation<'a>, Run> {
        Compilation::of(&self.0, job, input)
            .map_err(|error| Run::Failed(format!("has no scratch: {error}")))
    }

    /// Judges a source's compilation, and then the functions that it left out.
    fn judge(&self, job: &Job, source: &str, first: &Compilation) -> Result<Output, Run> {
        let mut output = first.outcome()?;
        if is_lone_control(source) {
            return Ok(output);
        }
        let unjudged = |text: &str, ptx: &str| {
            let table = LineTable::of(ptx);
            Unjudged::in_text(text, &|file, places| table.has_code(file, places))
        };
        let Unjudged { kept, mut left } = unjudged(&first.preprocessed, &first.ptx);
        if let Some(text) = &kept {
            let second = self.compile(job, Input::Kept(text))?;
            second.outcome().map_err(|run| of_uncalled(run, &second))?;
            left = unjudged(text, &second.ptx).left;
        }
        let has_code = kept.is_some() || listing::has_function(&first.ptx);
        output.warnings.extend(left.into_warnings(has_code)?);
        Ok(output)
    }
}

/// The user's own build shows no such error, so this says where it is from.
fn of_uncalled(mut run: Run, compilation: &Compilation) -> Run {
    if let Run::Rejected { errors, .. } = &mut run {
        if !compilation.has_ptx() {
            return Uncalled::cannot_stand_alone(&errors[0].diagnostic.message);
        }
        for error in errors {
            error.diagnostic.message += " (in a function that nothing calls)";
        }
    }
    run
}

/// Why no run could do what a job asks.
fn refusal(job: &Job) -> Option<Run> {
    let is_foreign = |library: &&PathBuf| !library.ends_with("libdevice.10.bc");
    if let Some(library) = job.libraries.iter().find(is_foreign) {
        return Some(Run::Failed(format!(
            "cannot link {}; name a clang with --toolchain",
            library.display()
        )));
    }
    let own = job.tool.details().ok()?.get(NEWEST_PTX)?;
    let asked = job.config.chosen("ptx").filter(|asked| asked != own)?;
    Some(Run::Config(ConfigFault::UnknownFlag(format!(
        "it writes PTX {own}, and has no option for ptx={asked}"
    ))))
}

impl Backend for Driver {
    fn run(&self, job: &Job, input: &str) -> Run {
        let compile = || self.compile(job, Input::Source(input));
        match refusal(job).map_or_else(compile, Err) {
            Ok(first) => (self.judge(job, input, &first))
                .map_or_else(|run| run, Run::Accepted)
                .having_read(first.reads(input)),
            Err(run) => run,
        }
    }

    /// `--list-gpu-code` leaves out the `a` and `f` targets.
    fn chips(&self, family: Family, timeout: Duration) -> Option<Vec<String>> {
        self.assembler(timeout).ok()?.chips(family, timeout)
    }

    fn details(&self, timeout: Duration) -> Result<BTreeMap<String, String>, String> {
        self.assembler(timeout)?.details(timeout)
    }
}
