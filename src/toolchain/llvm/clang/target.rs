//! Checks that clang compiled for the config. Arguments, response files, configuration files and
//! wrappers can each change the target, so this reads what the driver told the compiler.

use crate::amdgpu::target::{id_in, is_for};
use crate::sys::Command;
use crate::target::Config;
use crate::toolchain::Job;
use std::collections::BTreeMap;
use std::path::PathBuf;

/// The features that an axis sets, by the axis's name.
const AXES: [(&str, &str); 4] = [
    ("cumode", "cumode"),
    ("xnack", "xnack"),
    ("sramecc", "sramecc"),
    ("true16", "real-true16"),
];

/// Modes of running, which give a chip no instruction.
const HARMLESS_FEATURES: [&str; 3] = ["tgsplit", "precise-memory", "wavefrontsize16"];

/// Has the driver print each command that it runs.
pub(super) fn logged(command: Command) -> Command {
    command.env("CC_PRINT_OPTIONS", "1")
}

/// Cuts the commands out of the standard error of a [`logged`] run. An error if one is not for the
/// job's config, and otherwise the bitcode files that they link.
pub(super) fn check(job: &Job, stderr: &mut String) -> Result<Vec<PathBuf>, String> {
    let mut commands = Vec::new();
    let mut rest = String::new();
    let mut lines = stderr.split_inclusive('\n');
    while let Some(line) = lines.next() {
        if line.starts_with("[Logging clang options]") {
            commands.extend(lines.find(|line| line.starts_with(" \"")));
        } else {
            rest += line;
        }
    }
    let mut compilations = Vec::from_iter(commands.into_iter().filter_map(shlex::split));
    compilations.retain(|words| words.iter().any(|word| word == "-cc1"));
    *stderr = rest;
    let differences = (compilations.iter()).filter_map(|words| difference(job, words));
    if let Some(what) = differences.min() {
        return Err(changed(job.config, &what));
    }
    let pairs = compilations.iter().flat_map(|words| words.windows(2));
    let links = pairs.filter(|pair| pair[0] == "-mlink-builtin-bitcode");
    Ok(links.map(|pair| PathBuf::from(&pair[1])).collect())
}

/// An error unless a listing is AMD assembly for the job's chip.
pub(super) fn check_listing(job: &Job, listing: &str) -> Result<(), String> {
    let id = id_in(listing).ok_or("exited with status 0, and wrote no assembly")?;
    match is_for(job.config, id) {
        true => Ok(()),
        false => Err(changed(job.config, id)),
    }
}

fn changed(config: &Config, what: &str) -> String {
    format!(
        "was told to compile for {what}, and the target is {config}; choose it with --target and --flag, not in clang's arguments"
    )
}

/// What a compiler's arguments ask for that the config does not.
fn difference(job: &Job, words: &[String]) -> Option<String> {
    let (config, target) = (job.config, job.config.target());
    let values = |option: &'static str| {
        let pairs = words.windows(2).filter(move |pair| pair[0] == option);
        pairs.map(|pair| pair[1].as_str())
    };
    let triple = values("-triple").next_back()?;
    let expected = job.generator().driver_triple(config);
    if triple != expected && !triple.starts_with(&format!("{expected}-")) {
        return Some(triple.into());
    }
    job.generator().chips_triple()?;
    if let Some(chip) = values("-target-cpu").next_back()
        && chip != target.name
    {
        return Some(chip.into());
    }

    let features = values("-target-feature").flat_map(|list| list.split(','));
    let features: BTreeMap<&str, bool> = features
        .filter_map(|feature| feature.split_at_checked(1))
        .map(|(sign, name)| (name, sign == "+"))
        .collect();
    let is_wave64 = config.flag("wave") == Some("64");
    // Without the feature, a chip that has both sizes runs waves of 32.
    let has_both = target.axes.get("wave").is_some_and(|all| all.len() > 1);
    if is_wave64 && has_both && !features.contains_key("wavefrontsize64") {
        return Some("waves of 32".into());
    }
    for (axis, feature) in AXES {
        // WGP mode needs no feature.
        let chosen = config
            .chosen(axis)
            .filter(|it| axis != "cumode" || *it == "on");
        if chosen.is_some() && !features.contains_key(feature) {
            return Some(format!("the default of `{axis}`"));
        }
    }
    let is_foreign = |&(&name, &is_on): &(&&str, &bool)| {
        let axis = AXES.iter().find(|(_, feature)| *feature == name);
        match (name, axis.map(|(axis, _)| config.chosen(axis))) {
            ("wavefrontsize64", _) => is_on != is_wave64,
            ("wavefrontsize32", _) => is_on == is_wave64,
            (_, Some(Some(value))) => is_on != (value == "on"),
            // A chip that has no other mode.
            ("cumode", _) => false,
            _ if HARMLESS_FEATURES.contains(&name) || name.starts_with("ptx") => false,
            // The controls showed no other, so it is what the probe asks about.
            _ => job.probe_args.is_empty(),
        }
    };
    if let Some((name, is_on)) = features.iter().find(is_foreign) {
        let sign = if *is_on { '+' } else { '-' };
        return Some(format!("the feature {sign}{name}"));
    }

    let mut versions = words.iter().filter_map(|word| {
        word.strip_prefix("-mcode-object-version=")
            .or(word.strip_prefix("--amdhsa-code-object-version="))
    });
    let asked = config.chosen("cov").filter(|_| job.probe_args.is_empty())?;
    let other = versions.find(|version| *version != asked)?;
    Some(format!("code object version {other}"))
}
