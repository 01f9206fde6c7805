//! llvm-mc.

use super::assembly;
use super::assembly::Assembled;
use super::log::assembler_diagnostics;
use crate::amdgpu::listing::Listed;
use crate::sys::{Command, Finished};
use crate::target::{Family, Lang};
use crate::toolchain::disassembler::Decoded;
use crate::toolchain::discovery::Sighting;
use crate::toolchain::{Backend, Edit, Fit, Job, Kind, Run, llvm};
use std::collections::HashSet;
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

pub(crate) struct LlvmMc;

impl Kind for LlvmMc {
    fn name(&self) -> &'static str {
        "llvm-mc"
    }

    fn install_hint(&self) -> &'static str {
        "install LLVM (Debian: llvm-22)"
    }

    fn recognise(&self, sighting: &Sighting) -> Option<String> {
        llvm::recognise(sighting, self.name(), "llvm machine code playground")
    }

    fn fit(&self, lang: Lang, _family: Family, _major: u32) -> Option<Fit> {
        (lang == Lang::Amdgcn).then_some(Fit::Native)
    }

    fn disassembles(&self) -> bool {
        true
    }

    fn open(&self, path: &Path, _major: u32) -> Box<dyn Backend> {
        Box::new(Assembler(path.into()))
    }
}

struct Assembler(PathBuf);

impl Assembler {
    fn command_with(&self, job: &Job, output: &[&str]) -> Command {
        let features = llvm::amd_features(job.config);
        let version = job.config.chosen("cov");
        Command::new(&self.0)
            .args([
                format!("-triple={}", llvm::AMD_TRIPLE),
                format!("-mcpu={}", job.config.target().name),
            ])
            .args((!features.is_empty()).then(|| format!("-mattr={features}")))
            .args(version.map(|version| format!("--amdhsa-code-object-version={version}")))
            .args(job.include_args())
            .args(output)
            .args(job.extra_args())
    }

    fn run_with(&self, job: &Job, output: &[&str], input: &str) -> Finished {
        (self.command_with(job, output)).run_on(input.as_bytes(), job.options.timeout)
    }
}

impl assembly::Assembler for Assembler {
    fn assemble(&self, job: &Job, input: &str, keeps_object: bool) -> Assembled {
        // Only an object shows late errors.
        let run = |object: &str| self.run_with(job, &["-filetype=obj", "-o", object], input);
        let list = || Ok(self.run_with(job, &["-show-encoding"], input));
        Assembled::by_program(job, keeps_object, run, list)
    }
}

impl Backend for Assembler {
    fn run(&self, job: &Job, input: &str) -> Run {
        assembly::run(self, job, input)
    }

    fn run_edited(&self, job: &Job, input: &str, edit: &Edit) -> Run {
        assembly::run_edited(self, job, input, Some(edit))
    }

    fn command(&self, job: &Job) -> Option<Command> {
        Some(self.command_with(job, &["-filetype=obj", "-o", "/dev/null"]))
    }

    fn disassemble(&self, job: &Job, code: &[Vec<u32>]) -> Result<String, Finished> {
        // Brackets keep an instruction from running on into the next one's bytes.
        let group = |words: &Vec<u32>| {
            let bytes: Vec<u8> = words.iter().flat_map(|word| word.to_le_bytes()).collect();
            format!("{bytes:?}\n")
        };
        let input: String = code.iter().map(group).collect();
        let finished = self.run_with(job, &["--disassemble"], &input);
        // It exits with 1 if any group is no instruction.
        match finished.ending.code() {
            Some(0 | 1) if !finished.stderr.contains("LLVM ERROR") => {
                Ok(finished.stdout_text().into())
            }
            _ => Err(finished),
        }
    }

    fn decode(&self, job: &Job, pieces: &[&[u8]]) -> Result<Decoded, Finished> {
        // A word a line, so that a warning names its word. A pair of brackets ends a piece.
        let mut input = String::new();
        for piece in pieces {
            for word in piece.chunks_exact(4) {
                let _ = writeln!(input, "{} {} {} {}", word[0], word[1], word[2], word[3]);
            }
            input += "[]\n";
        }
        let finished = self.run_with(job, &["--disassemble", "-show-encoding"], &input);
        if finished.ending.code() != Some(0) {
            return Err(finished);
        }
        let warnings = assembler_diagnostics(&finished.stderr).warnings.into_iter();
        let invalid = warnings.filter(|warning| warning.message == "invalid instruction encoding");
        let invalid = invalid.filter_map(|warning| warning.line).collect();
        aligned(pieces, &finished.stdout_text(), &invalid).ok_or_else(|| {
            let why = "its listing does not match the code";
            Finished::new(finished.ending.clone(), why.into())
        })
    }

    fn output_command(&self, job: &Job) -> Option<Command> {
        Some(self.command_with(job, &["-show-encoding"]))
    }

    fn chips(&self, _family: Family, timeout: Duration) -> Option<Vec<String>> {
        let finished = Command::new(&self.0)
            .args([&format!("-triple={}", llvm::AMD_TRIPLE), "-mcpu=help"])
            .run(timeout);
        let has_answered = finished.stderr.contains("Available CPUs")
            || finished.stderr.contains("unable to get target");
        has_answered.then(|| llvm::listed_chips(&finished.stderr))
    }
}

/// Finds the bytes of each listed instruction. `invalid` has the lines of input that are none.
fn aligned(pieces: &[&[u8]], listing: &str, invalid: &HashSet<usize>) -> Option<Decoded> {
    let listed = listing.lines().filter_map(Listed::parse);
    let (mut listed, mut decoded, mut line) = (listed.peekable(), Decoded::default(), 1);
    for mut code in pieces.iter().copied() {
        while code.len() >= 4 {
            let (mut text, mut length) = ("", 4);
            if !invalid.contains(&line) {
                let instruction = listed.next()?;
                (text, length) = (instruction.text, instruction.bytes().count());
                // It lists the bytes that it would write, which lack a literal that a constant
                // could replace. Only that changes a field of all ones.
                let mut pairs = instruction.bytes().zip(code);
                let had_literal = pairs.any(|(new, &old)| {
                    let changed = new.unwrap_or(old) ^ old;
                    changed != 0 && changed & old == changed
                });
                let follows = |next: &Listed, at: usize| {
                    let rest = code.get(at..).unwrap_or_default().iter();
                    next.bytes()
                        .take(4)
                        .eq(rest.take(4).map(|&byte| Some(byte)))
                };
                if had_literal
                    && code.len() > length
                    && !listed.peek().is_some_and(|next| follows(next, length))
                    && (code.len() == length + 4 || follows(listed.peek()?, length + 4))
                {
                    length += 4;
                }
            }
            decoded.push(text, length);
            (code, line) = (code.get(length..)?, line + length / 4);
        }
        if !code.is_empty() {
            decoded.push("", code.len());
        }
        line += 1;
    }
    listed.next().is_none().then_some(decoded)
}
