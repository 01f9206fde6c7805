//! LLVM IR for AMD: how each release is told the target, and whether it obeyed.

use super::Module;
use crate::amdgpu::misleading::{Entry, Misleading};
use crate::amdgpu::statement::{Statement, without_comments};
use crate::amdgpu::target;
use crate::matrix::Diagnostic;
use crate::target::Config;
use crate::toolchain::llvm::assembly::{Assembler, inline_findings};
use crate::toolchain::{Job, Output, Reads, Want, llvm};
use std::collections::BTreeSet;

/// From this release on, the triple names the chip, and the [`MODES`] are no longer features.
const FIRST_WITH_SUBARCHITECTURES: u32 = 24;

/// The axes that are part of a target id.
const MODES: [&str; 2] = ["xnack", "sramecc"];

pub(super) fn triple(config: &Config, major: u32) -> String {
    let subarchitecture = subarchitecture(&config.target().name);
    match subarchitecture.filter(|_| major >= FIRST_WITH_SUBARCHITECTURES) {
        Some(version) => format!("amdgpu{version}-amd-amdhsa"),
        None => llvm::AMD_TRIPLE.into(),
    }
}

/// `9.0a` for gfx90a, and `10.3` for gfx10-3-generic.
fn subarchitecture(chip: &str) -> Option<String> {
    let version = chip.strip_prefix("gfx")?;
    if let Some(family) = version.strip_suffix("-generic") {
        return Some(family.replace('-', "."));
    }
    let (major, rest) = version.split_at_checked(version.len().checked_sub(2)?)?;
    major.parse::<u32>().ok()?;
    Some(format!("{major}.{rest}"))
}

/// Whether a triple's architecture, such as `amdgpu9.42`, allows a chip.
pub(super) fn allows(architecture: &str, chip: &str) -> bool {
    let Some(theirs) = architecture.strip_prefix("amdgpu") else {
        return architecture == "amdgcn";
    };
    subarchitecture(chip).is_some_and(|ours| ours.starts_with(theirs))
}

pub(super) fn features(config: &Config, major: u32) -> String {
    let features = llvm::amd_features(config);
    let is_taken = |feature: &&str| {
        major < FIRST_WITH_SUBARCHITECTURES
            || !MODES.contains(&feature.trim_start_matches(['+', '-']))
    };
    Vec::from_iter(features.split(',').filter(is_taken)).join(",")
}

/// The module flags that stand for the config's modes. A release that has them as features ignores these.
pub(crate) fn mode_flags(config: &Config) -> impl Iterator<Item = (String, bool)> {
    let chosen = MODES
        .into_iter()
        .filter(|mode| config.chosen(mode).is_some());
    chosen.map(|mode| (format!("amdgpu.{mode}"), config.is_on(mode)))
}

/// LLVM's assembler names no file that it reads, and only a directive makes it read one.
pub(super) fn reads(module: &Module) -> Reads {
    match module.assembly().iter().any(|text| text.contains('.')) {
        true => Reads::unknown(),
        false => Reads::default(),
    }
}

pub(super) fn misleading(job: &Job, module: &Module) -> Vec<Diagnostic> {
    let known = Misleading::on(&job.config.target().name, &job.tool.name());
    let findings = known.find_in(&module.assembly().join("\n"));
    let reasons = BTreeSet::from_iter(findings.iter().map(|finding| finding.reason()));
    reasons.into_iter().map(Diagnostic::new).collect()
}

/// The numbers in inline assembly that are cut down. [`misleading`] has found the instructions.
pub(super) fn truncated_fields(
    job: &Job,
    assembler: &dyn Assembler,
    listing: &str,
) -> Result<Vec<Diagnostic>, String> {
    let mut found = inline_findings(assembler, job, listing)?;
    found.retain(|finding| Entry::behind(&finding.message).is_none());
    Ok(found)
}

/// Refuses code that an argument or the module itself has steered away from the config.
pub(super) fn check_output(job: &Job, output: &Output) -> Result<(), String> {
    const HSA: u8 = 64;
    let config = job.config;
    let written = target::id_in(&output.text).ok_or("wrote no AMD code")?;
    if !target::is_for(config, written) {
        let asked = config.target_id();
        return Err(format!("wrote code for {written} when asked for {asked}"));
    }
    let [0x7f, b'E', b'L', b'F', _, _, _, os, _, ..] = output.object[..] else {
        return Err("wrote no object".into());
    };
    match target::other_version(config, &output.object) {
        Some((version, asked)) if os == HSA => Err(format!(
            "wrote code object version {version} when asked for {asked}"
        )),
        _ => Ok(()),
    }
}

/// LLVM gives a chip any feature that an attribute or an argument names. Its assembler, which is
/// told of neither, says whether an instruction came of that.
pub(super) fn check_instructions(
    job: &Job,
    assembler: &dyn Assembler,
    module: &Module,
    listing: &str,
) -> Result<(), String> {
    if module.attribute("target-features").is_empty() && job.options.args.is_empty() {
        return Ok(());
    }
    let code = without_comments(listing);
    // The metadata is indented with spaces.
    let lines = code
        .lines()
        .filter(|line| line.starts_with('\t') && !line.contains(['"', '\\']));
    let instructions = lines
        .map(Statement::parse)
        .filter(Statement::is_instruction);
    let lines = BTreeSet::from_iter(instructions.map(|statement| statement.text)).into_iter();
    let source = Vec::from_iter(lines).join("\n");
    let options = job.options.without_args();
    let plain = Job {
        options: &options,
        want: Want::Verdict,
        ..*job
    };
    let finished = assembler.assemble(&plain, &source, false).finished;
    // Other errors come of a missing label, or of a wave size or a mode, which may be chosen in these ways.
    if finished
        .stderr
        .contains("instruction not supported on this GPU")
    {
        return Err(format!(
            "wrote an instruction that {} lacks, since \"target-features\" or an argument gave it another chip's feature",
            job.config.target().name
        ));
    }
    match finished.ending.code() {
        Some(0 | 1) => Ok(()),
        _ => Err(format!(
            "reading back its own code, {}",
            finished.describe()
        )),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// LLVM 24 takes these triples with no warning, and refuses either mode as a feature.
    #[test]
    fn llvm_24_is_told_the_chip_by_triple_and_the_modes_by_flag() {
        let config = |name| crate::target::Targets::builtin().config(name).unwrap();
        for (name, architecture) in [
            ("gfx90a", "amdgpu9.0a"),
            ("gfx1030", "amdgpu10.30"),
            ("gfx11-generic", "amdgpu11"),
            ("gfx9-4-generic", "amdgpu9.4"),
        ] {
            assert_eq!(
                triple(&config(name), 24),
                format!("{architecture}-amd-amdhsa")
            );
            assert_eq!(triple(&config(name), 23), "amdgcn-amd-amdhsa");
            assert!(allows(architecture, name) && !allows(architecture, "gfx1200"));
        }
        let config = config("gfx942:sramecc-:xnack+");
        assert_eq!(features(&config, 23), "+wavefrontsize64,+xnack,-sramecc");
        assert_eq!(features(&config, 24), "+wavefrontsize64");
        assert_eq!(
            Vec::from_iter(mode_flags(&config)),
            [
                ("amdgpu.xnack".into(), true),
                ("amdgpu.sramecc".into(), false)
            ]
        );
    }
}
