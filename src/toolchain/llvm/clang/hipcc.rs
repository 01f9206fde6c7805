//! hipcc, which adds flags to a clang command and hands it to a shell. It is asked for that
//! command, which is then judged as any other clang's is.

use super::unit::Attempt;
use super::{Clang, Driver, errors, unit};
use crate::sys::Command;
use crate::target::{Family, Lang};
use crate::toolchain::discovery::{Place, Sighting};
use crate::toolchain::{Backend, ConfigFault, Fit, Job, Kind, Run, version_after};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

const VERSION: &str = "HIP version: ";
/// Without a chip, hipcc runs a program that looks for this machine's.
const ANY_CHIP: &str = "gfx906";

pub(crate) struct Hipcc;

impl Kind for Hipcc {
    fn name(&self) -> &'static str {
        "hipcc"
    }

    fn install_hint(&self) -> &'static str {
        "install ROCm (Debian: hipcc), and put hipcc on $PATH or give its path"
    }

    /// None: the search finds ROCm's clang itself, and a distribution's hipcc is often far older
    /// than its newest clang.
    fn places(&self) -> Vec<Place> {
        Vec::new()
    }

    /// Its version is that of its clang, on which the answers depend.
    fn recognise(&self, sighting: &Sighting) -> Option<String> {
        version_after(sighting.banner.split_once(VERSION)?.1, "clang version ")
    }

    /// Its command shows what all of its variables do.
    fn extra_identity(&self, sighting: &Sighting, timeout: Duration) -> u128 {
        let command = command_of(&sighting.path, ANY_CHIP, &[], timeout);
        crate::text::digest(&(command, Clang.extra_identity(sighting, timeout)))
    }

    fn companions(&self, path: &Path, timeout: Duration) -> Vec<PathBuf> {
        let command = command_of(path, ANY_CHIP, &[], timeout);
        Vec::from_iter(command.map(|(clang, _)| plain_driver(clang)))
    }

    fn fit(&self, lang: Lang, _family: Family, _major: u32) -> Option<Fit> {
        (lang == Lang::Hip).then_some(Fit::Vendor)
    }

    fn open(&self, path: &Path, major: u32) -> Box<dyn Backend> {
        Box::new(Wrapper(path.into(), major))
    }
}

/// The path, and the major version of its clang.
struct Wrapper(PathBuf, u32);

impl Backend for Wrapper {
    fn run(&self, job: &Job, input: &str) -> Run {
        // hipcc would leave a copy of each response file in /tmp.
        let (files, args): (Vec<_>, Vec<_>) = job.extra_args().partition(|it| it.starts_with('@'));
        match command_of(&self.0, &job.config.target_id(), &args, job.options.timeout) {
            Ok((clang, flags)) => {
                let flags = flags.iter().chain(files).map(Into::into).collect();
                unit::run(&clang, self.1, job, input, flags)
            }
            Err(why) => Run::Failed(why),
        }
    }

    fn chips(&self, family: Family, timeout: Duration) -> Option<Vec<String>> {
        let (clang, _) = command_of(&self.0, ANY_CHIP, &[], timeout).ok()?;
        Driver::new(&clang, self.1).chips(family, timeout)
    }

    fn details(&self, timeout: Duration) -> Result<BTreeMap<String, String>, String> {
        let chip = format!("--offload-arch={ANY_CHIP}");
        let finished = Command::new(&self.0)
            .args(["--version", &chip])
            .run(timeout);
        let version = version_after(&finished.stdout_text(), VERSION);
        let version = version.ok_or_else(|| finished.describe())?;
        Ok(BTreeMap::from([("hip".into(), version)]))
    }
}

/// The clang that hipcc would run on a HIP source, and its flags.
fn command_of(
    hipcc: &Path,
    chip: &str,
    args: &[&String],
    timeout: Duration,
) -> Result<(PathBuf, Vec<String>), String> {
    // With the first it runs nothing, and it adds no flags unless there is a file.
    let own = ["--cxxflags", "-c", "asmcaps-input.hip"];
    let finished = Command::new(hipcc)
        .arg(format!("--offload-arch={chip}"))
        .args(args)
        .args(["-x", "hip"].into_iter().chain(own))
        .env("HIPCC_VERBOSE", "1")
        .env("HIP_CLANG_LAUNCHER", "")
        .run(timeout);
    let said = finished.stdout_text();
    let line = said.lines().find_map(|it| it.strip_prefix("hipcc-cmd: "));
    let mut words = line.and_then(shlex::split).unwrap_or_default();
    words.retain(|word| !own.contains(&word.as_str()));
    match words.split_first() {
        Some((clang, flags)) if finished.ending.code() == Some(0) => {
            Ok((clang.into(), flags.into()))
        }
        _ => Err(format!("showed no command: {}", finished.describe())),
    }
}

/// `clang` for `clang++`, which takes C for C++.
fn plain_driver(clang: PathBuf) -> PathBuf {
    let name = clang.file_name().unwrap_or_default().to_string_lossy();
    let plain = clang.with_file_name(name.replace("++", ""));
    if plain.is_file() { plain } else { clang }
}

/// An error if a compilation with hipcc's flags says nothing of the source.
pub(super) fn ensure_source_is_judged(job: &Job, attempt: &Attempt) -> Result<(), Run> {
    let is_ignored = |line: &&str| {
        let names = |arg: &String| arg.starts_with('-') && line.contains(arg);
        let says = ["unused", "ignor", "is not supported"].map(|text| line.contains(text));
        line.contains("warning: ") && says.contains(&true) && job.extra_args().any(names)
    };
    if let Some(line) = errors::unplaced(&attempt.stderr).find(is_ignored) {
        let why = errors::message_of(line).into();
        return Err(Run::Config(ConfigFault::UnknownFlag(why)));
    }
    let folders = ["/include/hip/", "/lib/clang/", "/include/c++/"];
    match attempt.fault_of_header(|file| folders.iter().any(|it| file.contains(it))) {
        Some(fault) => Err(Run::Failed(format!(
            "cannot compile an installed header ({fault})"
        ))),
        None => Ok(()),
    }
}
