//! mlir-opt, which lowers one `gpu.module` with an NVVM target to PTX.

use super::discovery::Sighting;
use super::{Backend, Fit, Job, Kind, Run, llvm, llvm_ir, nvptx};
use crate::sys::Command;
use crate::{Family, Lang};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

/// From the dialects that device code is written in down to those that can be serialised.
const LOWERING: [&str; 5] = [
    "--convert-nvgpu-to-nvvm",
    "--convert-scf-to-cf",
    "--convert-gpu-to-nvvm",
    "--convert-nvvm-to-llvm",
    "--reconcile-unrealized-casts",
];

pub(crate) struct MlirOpt;

impl Kind for MlirOpt {
    fn name(&self) -> &'static str {
        "mlir-opt"
    }

    fn install_hint(&self) -> &'static str {
        "install mlir-opt (Debian: mlir-22-tools)"
    }

    fn recognise(&self, sighting: &Sighting) -> Option<String> {
        llvm::recognise(sighting, self.name(), "MLIR modular optimizer driver")
    }

    fn fit(&self, lang: Lang, _family: Family, major: u32) -> Option<Fit> {
        // Target attributes and `--gpu-module-to-binary` came with MLIR 18.
        (lang == Lang::Mlir && major >= 18).then_some(Fit::Native)
    }

    fn open(&self, path: &Path, _major: u32) -> Box<dyn Backend> {
        Box::new(Lowerer(path.into()))
    }
}

struct Lowerer(PathBuf);

impl Lowerer {
    fn base(&self) -> Command {
        let command = Command::new(&self.0).args([
            "--mlir-disable-threading",
            "--mlir-print-op-on-diagnostic=false",
        ]);
        // It would link the libdevice of a toolkit that one of these names, unasked and unseen by the cache.
        ["CUDA_ROOT", "CUDA_HOME", "CUDA_PATH"]
            .into_iter()
            .fold(command, |command, name| command.env(name, ""))
    }

    fn lower(&self, job: &Job, input: &str, has_own_target: bool) -> Result<Run, String> {
        let config = job.config;
        let level = if config.is_on("debug") { 0 } else { 2 };
        let attach = format!(
            "--nvvm-attach-target=chip={} features={} O={level}",
            config.target().name,
            nvptx::feature(job)?
        );
        // MLIR ignores its target's own `fast` and `ftz` flags, but LLVM's options reach the back end.
        let fast_math = nvptx::FAST_MATH_OPTIONS
            .into_iter()
            .chain(["-nvvm-reflect-add=__CUDA_FTZ=1"]);
        let libraries: Vec<String> = job
            .libraries
            .iter()
            .map(|library| link_option(library))
            .collect::<Result<_, _>>()?;
        let finished = self
            .base()
            .args((!has_own_target).then_some(attach))
            .args(fast_math.filter(|_| config.is_on("fastmath")))
            .args(job.extra_args())
            .args(LOWERING)
            .arg(format!(
                "--gpu-module-to-binary=format=isa{}",
                libraries.concat()
            ))
            .run_on(input.as_bytes(), job.options.timeout);
        // It blames the module for a library that it cannot read.
        if ["error: File path: ", "error: Failed loading file"]
            .iter()
            .any(|text| finished.stderr.contains(text))
        {
            return Err(finished.describe());
        }
        Ok(llvm_ir::compiler_run(
            job,
            finished,
            |lowered| match &assemblies(&String::from_utf8_lossy(&lowered))[..] {
                [ptx] => nvptx::accept(job, ptx),
                objects => Run::Failed(not_one_module(objects.len())),
            },
        ))
    }

    /// What LLVM prints for the feature `help`.
    fn help(&self, timeout: Duration) -> Result<String, String> {
        let command = self.base().args([
            "--nvvm-attach-target=features=+help",
            "--gpu-module-to-binary=format=isa",
        ]);
        let finished = command.run_on(b"gpu.module @help {}", timeout);
        if finished.stderr.contains("Available CPUs") {
            Ok(finished.stderr)
        } else {
            Err(format!("asked for its chips, it {}", finished.describe()))
        }
    }
}

impl Backend for Lowerer {
    fn run(&self, job: &Job, input: &str) -> Run {
        let lower = |has_own_target| self.lower(job, input, has_own_target);
        // Without a `#` there is no dialect attribute, and so no target.
        if !input.contains('#') {
            return lower(false).unwrap_or_else(Run::Failed);
        }
        // The generic form has no comments and no aliases, and one line for each operation.
        let parser = self
            .base()
            .args(["--mlir-print-op-generic", "--mlir-print-local-scope"])
            .args(
                job.options
                    .args
                    .iter()
                    .filter(|arg| arg.contains("dialect")),
            );
        llvm_ir::compiler_run(
            job,
            parser.run_on(input.as_bytes(), job.options.timeout),
            |generic| {
                has_own_target(job, &String::from_utf8_lossy(&generic))
                    .and_then(lower)
                    .unwrap_or_else(Run::Failed)
            },
        )
    }

    fn chips(&self, _family: Family, timeout: Duration) -> Option<Vec<String>> {
        Some(llvm::listed_chips(&self.help(timeout).ok()?))
    }

    fn details(&self, timeout: Duration) -> Result<BTreeMap<String, String>, String> {
        Ok(nvptx::details(&self.help(timeout)?))
    }
}

/// One library, as an option of the serialising pass. The braces keep a comma from ending it.
fn link_option(library: &Path) -> Result<String, String> {
    let path = library
        .to_str()
        .filter(|path| !path.contains(['"', '{', '}']));
    Ok(format!(
        " l={{\"{}\"}}",
        path.ok_or_else(|| format!(
            "cannot be given the path {} in a pass option",
            library.display()
        ))?
    ))
}

fn not_one_module(count: usize) -> String {
    match count {
        0 => "was given no gpu.module at the top level".into(),
        _ => format!("was given {count} gpu.modules, and needs exactly one"),
    }
}

/// Whether the one `gpu.module` names its target, which must then be the config's.
fn has_own_target(job: &Job, generic: &str) -> Result<bool, String> {
    let modules: Vec<&str> = generic
        .lines()
        .filter(|line| line.trim_start().starts_with("\"gpu.module\""))
        .collect();
    let [module] = modules[..] else {
        return Err(not_one_module(modules.len()));
    };
    let target = match module
        .split_once("targets = [")
        .map_or(Vec::new(), |(_, list)| list_items(list))[..]
    {
        [] => return Ok(false),
        [target] if target.starts_with("#nvvm.target") => target,
        [target] => {
            return Err(format!(
                "was given a gpu.module whose target is not NVVM: {target}"
            ));
        }
        ref several => {
            return Err(format!(
                "was given a gpu.module with {} targets, and needs exactly one: {}",
                several.len(),
                several.join(", ")
            ));
        }
    };
    // A value that is the attribute's default is not printed.
    let value = |key: &str| {
        target
            .split_once(&format!("{key} = "))?
            .1
            .split([',', '>'])
            .next()
            .map(|value| value.trim_matches('"'))
    };
    let config = job.config;
    let is_other_version = config.chosen("ptx").is_some()
        && !value("features")
            .unwrap_or_default()
            .contains(&nvptx::feature(job)?);
    let is_other_chip = value("chip").is_some_and(|chip| chip != config.target().name);
    if is_other_chip || is_other_version || (config.is_on("debug") && value("O") != Some("0")) {
        return Err(format!(
            "was given a gpu.module for {target}, which is not {config}; leave its target out to have it follow --target"
        ));
    }
    Ok(true)
}

/// The items of a printed list, from just after its opening bracket.
fn list_items(list: &str) -> Vec<&str> {
    let (mut items, mut start, mut depth, mut is_quoted) = (Vec::new(), 0, 0, false);
    for (at, c) in list.char_indices() {
        match c {
            '"' => is_quoted = !is_quoted,
            _ if is_quoted => {}
            ',' | ']' if depth == 0 => {
                items.push(list[start..at].trim());
                start = at + 1;
                if c == ']' {
                    break;
                }
            }
            '<' | '[' | '{' => depth += 1,
            '>' | ']' | '}' => depth -= 1,
            _ => {}
        }
    }
    items.retain(|item| !item.is_empty());
    items
}

/// The text of each object in the lowered module. The rest holds timings, and is dropped.
fn assemblies(lowered: &str) -> Vec<String> {
    let binaries = lowered
        .lines()
        .filter(|line| line.trim_start().starts_with("gpu.binary"));
    let strings = binaries.flat_map(|line| line.split("assembly = \"").skip(1));
    strings
        .map(|rest| unescape(rest.split('"').next().unwrap_or_default()))
        .collect()
}

/// MLIR doubles a backslash, and writes a quote or an unprintable byte as `\` and two hex digits.
fn unescape(mut text: &str) -> String {
    let mut bytes = Vec::new();
    while let Some((plain, rest)) = text.split_once('\\') {
        bytes.extend(plain.bytes());
        let byte = rest
            .get(..2)
            .and_then(|digits| u8::from_str_radix(digits, 16).ok());
        bytes.push(byte.unwrap_or(b'\\'));
        text = rest
            .get(if byte.is_some() { 2 } else { 1 }..)
            .unwrap_or_default();
    }
    bytes.extend(text.bytes());
    String::from_utf8_lossy(&bytes).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn assembly_is_unescaped() {
        let lowered =
            r#"  gpu.binary @k [#gpu.object<#nvvm.target, assembly = "a\0A\09\22\\0A\C3\A9">]"#;
        assert_eq!(assemblies(lowered), ["a\n\t\"\\0Aé"]);
    }

    #[test]
    fn lists_split_only_at_their_own_commas() {
        assert_eq!(
            list_items(r#"#a<x = "],", y = [1, 2]>, #b]}> ({"#),
            [r#"#a<x = "],", y = [1, 2]>"#, "#b"]
        );
    }
}
