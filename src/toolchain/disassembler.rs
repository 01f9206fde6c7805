//! Finds the disassembler that belongs to an assembler or a compiler.

use super::Tool;
use super::discovery::Toolchains;
use crate::error::{Error, Result};
use std::path::PathBuf;
use std::sync::Arc;

/// Code as text.
#[derive(Default)]
pub(crate) struct Decoded {
    /// A line for each instruction, and an empty one for each word that is none.
    pub text: String,
    /// How many bytes each line stands for.
    pub lengths: Vec<u8>,
}

impl Decoded {
    pub(crate) fn push(&mut self, text: &str, length: usize) {
        self.text.extend([text, "\n"]);
        self.lengths.push(length as u8);
    }

    pub(crate) fn instructions(&self) -> impl Iterator<Item = (&str, usize)> {
        let lengths = self.lengths.iter().map(|&length| length.into());
        self.text.split('\n').zip(lengths)
    }
}

/// The tool itself or, for clang, another part of the same LLVM.
pub(crate) fn of(toolchains: &Toolchains, tool: &Arc<Tool>) -> Result<Option<Arc<Tool>>> {
    if tool.kind.disassembles() {
        return Ok(Some(tool.clone()));
    }
    let real = tool.path().canonicalize();
    let program = real.map(|path| path.with_file_name("llvm-mc"));
    let installed = program.into_iter().chain(libraries(tool));
    match first_among(toolchains, tool, installed)? {
        // Any LLVM of the same release is the next best.
        None => toolchains.of_release(tool.major(), |kind| kind.disassembles()),
        found => Ok(found),
    }
}

/// As [`of`], but the libLLVM that the tool loads comes first. It stays loaded between calls.
pub(crate) fn fastest_of(toolchains: &Toolchains, tool: &Arc<Tool>) -> Result<Option<Arc<Tool>>> {
    library_of(toolchains, tool).map_or_else(|| of(toolchains, tool), |library| Ok(Some(library)))
}

/// The libLLVM that the tool loads, if it can be used by itself.
pub(crate) fn library_of(toolchains: &Toolchains, tool: &Tool) -> Option<Arc<Tool>> {
    first_among(toolchains, tool, libraries(tool)).ok()?
}

/// What to say when a tool has none.
pub(crate) fn lack(tool: &Tool) -> String {
    format!(
        "no llvm-mc or libLLVM was found for {}; install one (Debian: llvm-{}), or use --toolchain rustc",
        tool.name(),
        tool.major()
    )
}

fn first_among(
    toolchains: &Toolchains,
    owner: &Tool,
    files: impl Iterator<Item = PathBuf>,
) -> Result<Option<Arc<Tool>>> {
    for file in files.filter(|file| file.is_file()) {
        match toolchains.identify(&file) {
            Ok(tool) if tool.kind.disassembles() && tool.major() == owner.major() => {
                return Ok(Some(tool));
            }
            Err(failure) if failure.is_broken() => {
                return Err(Error::MissingTool(format!(
                    "the disassembler of {} is {}, which cannot be used: {failure}",
                    owner.name(),
                    file.display()
                )));
            }
            _ => {}
        }
    }
    Ok(None)
}

/// The libLLVM that a tool loads, unless it is linked statically.
pub(crate) fn libraries(tool: &Tool) -> impl Iterator<Item = PathBuf> {
    let is_llvm = |file: &&PathBuf| {
        file.file_name()
            .is_some_and(|name| name.to_string_lossy().starts_with("libLLVM"))
    };
    tool.loads().filter(is_llvm).cloned()
}
