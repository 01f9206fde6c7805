//! LLVM's tools and languages, and what they have in common: their AMD features, and their
//! complaints about a config.

pub(crate) mod amdgcn;
pub(crate) mod assembly;
pub(crate) mod clang;
pub(crate) mod device_c;
pub(crate) mod doubts;
pub(crate) mod ir;
pub(crate) mod llc;
pub(crate) mod lld;
pub(crate) mod llvm_mc;
pub(crate) mod log;
pub(crate) mod markers;
pub(crate) mod mlir_opt;
pub(crate) mod places;
pub(crate) mod rustc;
pub(crate) mod zig;

use super::discovery::Sighting;
use super::{ConfigFault, Job};
use crate::sys::Command;
use crate::target::{Config, Family};
use log::place_of;
use std::time::Duration;

pub(crate) const AMD_TRIPLE: &str = "amdgcn-amd-amdhsa";

/// Whether `file_name` is `tool` or `tool-22`, and not `llvm-mca` or `clang-cl-22`.
pub(crate) fn is_versioned_name(file_name: &str, tool: &str) -> bool {
    let is_version = |version: &str| version.split('.').all(|part| part.parse::<u32>().is_ok());
    file_name
        .strip_prefix(tool)
        .is_some_and(|rest| rest.is_empty() || rest.strip_prefix('-').is_some_and(is_version))
}

/// The version of an LLVM tool other than clang. They all print the same banner, so the file's
/// name tells them apart or, failing that, the `overview` that `--help` starts with.
pub(crate) fn recognise(sighting: &Sighting, tool: &str, overview: &str) -> Option<String> {
    let is_it = sighting
        .file_names()
        .any(|name| is_versioned_name(&name, tool))
        || sighting.banner.contains(&format!("OVERVIEW: {overview}"));
    super::version_after(&sighting.banner, "LLVM version ")
        .filter(|_| is_it && !sighting.banner.contains("clang version"))
}

/// An AMD config's subtarget features, for `-mattr` and the C API.
pub(crate) fn amd_features(config: &Config) -> String {
    let switch = |axis, feature| {
        config
            .chosen(axis)
            .map(|value| format!("{}{feature}", if value == "on" { '+' } else { '-' }))
    };
    // Wave32 and WGP mode are LLVM's defaults wherever they exist, and are left unsaid so that the
    // user's own arguments can still change them.
    let wave64 = (config.flag("wave") == Some("64")).then(|| "+wavefrontsize64".into());
    let cumode = switch("cumode", "cumode").filter(|feature| feature.starts_with('+'));
    let features = [
        wave64,
        cumode,
        switch("xnack", "xnack"),
        switch("sramecc", "sramecc"),
        switch("true16", "real-true16"),
    ];
    features.into_iter().flatten().collect::<Vec<_>>().join(",")
}

/// The names in the list that `-mcpu=help` prints.
pub(crate) fn listed_chips(help: &str) -> Vec<String> {
    let list = help.split("Available features").next().unwrap_or_default();
    let names = list
        .lines()
        .filter(|line| line.starts_with([' ', '\t']))
        .filter_map(|line| line.split_whitespace().next());
    names.map(String::from).collect()
}

/// For a family with no chips: its architectures, if the program was built with them.
pub(crate) fn architectures(
    family: Family,
    list_targets: Command,
    timeout: Duration,
) -> Option<Vec<String>> {
    let listed = list_targets.run(timeout).stdout_text().into_owned();
    (listed.contains("Registered Targets")).then(|| ir::generator(family).architectures(&listed))
}

/// A target or flag that the tool does not know. For some of these LLVM only warns and goes on.
pub(crate) fn config_fault(job: &Job, stderr: &str) -> Option<ConfigFault> {
    let name = &job.config.target().name;
    // They come before any diagnostic of the input, whose echoed text must not be taken for one.
    stderr
        .lines()
        .take_while(|line| place_of(line).is_none())
        .find_map(|line| {
            let says = |text: &str| line.contains(text);
            let message = || {
                line.split_once("error: ")
                    .map_or(line, |(_, message)| message)
                    .to_owned()
            };
            if says(&format!("'{name}' is not a recognized processor"))
                || says(&format!("invalid target ID '{name}'"))
            {
                Some(ConfigFault::UnknownTarget(format!(
                    "'{name}' is not a recognized processor"
                )))
            } else if says(&format!("invalid target ID '{}'", job.config.target_id())) {
                // Either the chip or its feature: the list of chips tells which.
                let knows_chip = job
                    .tool
                    .chips(Family::Amdgpu)
                    .is_some_and(|chips| chips.contains(name));
                Some(if knows_chip {
                    ConfigFault::UnknownFlag(message())
                } else {
                    ConfigFault::UnknownTarget(format!("'{name}' is not a recognized processor"))
                })
            } else {
                let ignored = [
                    "is not a recognized feature",
                    "is not a recognized processor",
                    "for a processor that does not support it",
                    "(ignoring feature)",
                ];
                let refused = [
                    "in '-mcode-object-version=",
                    "Unsupported AMDHSA Code Object Version",
                    "unknown argument: '-Xclangas'",
                    "unknown argument '-Xclangas'",
                ];
                (ignored.iter().chain(&refused).any(|text| says(text)) && job.probe_args.is_empty())
                    .then(|| ConfigFault::UnknownFlag(message()))
            }
        })
}
