//! The C API cannot print the assembly that it has parsed, so a listing is a disassembly.

use super::Library;
use crate::amdgpu::elf;
use crate::amdgpu::elf::Code;
use crate::amdgpu::listing::Listed;
use crate::amdgpu::statement::{Statement, without_comments};
use crate::sys::Finished;
use crate::toolchain::{Backend, Job};
use std::fmt::Write;
use std::ops::Range;

/// The back end pads the code after the source, and this label shows where that starts.
pub(super) const END: &str = "asmcaps_end";

/// The code as `llvm-mc -show-encoding` would print it.
pub(super) fn of(library: &Library, job: &Job, object: &[u8]) -> Result<String, Finished> {
    let sections = elf::code(object).ok_or(Finished::not_started("its object cannot be read"))?;
    let pieces: Vec<_> = sections.iter().flat_map(pieces).collect();
    let bytes = pieces
        .iter()
        .map(|(code, _, range)| &code.bytes[range.clone()]);
    let decoded = library.decode(job, &Vec::from_iter(bytes))?;
    let mut instructions = decoded.instructions();
    let mut text = String::new();
    for (code, labels, mut range) in pieces {
        let byte = |at: usize| match code.relocated
            [..code.relocated.partition_point(|&word| word <= at)]
        {
            [.., word] if at < word + 4 => "A".into(),
            _ => format!("{:#04x}", code.bytes[at]),
        };
        text += &labels;
        while !range.is_empty()
            && let Some((instruction, length)) = instructions.next()
        {
            let bytes: Vec<String> = range.by_ref().take(length).map(byte).collect();
            let listed = Listed {
                text: instruction,
                encoding: &bytes.join(","),
            };
            let _ = match listed.text {
                "" => writeln!(text, "\t.byte {}", listed.encoding),
                _ => writeln!(text, "{listed}"),
            };
        }
    }
    Ok(text)
}

/// A section's bytes from each symbol to the next, with the labels that come before them.
fn pieces<'a>(code: &'a Code) -> Vec<(&'a Code<'a>, String, Range<usize>)> {
    let end = code.symbols.iter().find(|symbol| symbol.name == END);
    let end = end.map_or(code.bytes.len(), |symbol| {
        symbol.value.min(code.bytes.len())
    });
    let mut symbols = code.symbols.iter().peekable();
    let (mut pieces, mut at) = (Vec::new(), 0);
    while at < end {
        let mut labels = String::new();
        while let Some(symbol) = symbols.next_if(|symbol| symbol.value <= at) {
            let _ = writeln!(labels, "{}:", symbol.name);
            at = at.max(symbol.value + symbol.data_bytes);
        }
        let next = symbols.peek().map_or(end, |symbol| symbol.value.min(end));
        pieces.push((code, labels, at.min(next)..next));
        at = next;
    }
    pieces
}

/// Directives that put nothing between instructions.
const QUIET: [&str; 17] = [
    ".macro",
    ".endm",
    ".exitm",
    ".purgem",
    ".rept",
    ".irp",
    ".endr",
    ".if",
    ".else",
    ".endif",
    ".err",
    ".globl",
    ".global",
    ".type",
    ".size",
    ".protected",
    ".amdgcn_target",
];

/// What a snippet has that makes its disassembly differ from an assembler's own listing.
pub(super) fn difference(source: &str, listing: &str) -> Option<&'static str> {
    let takes_label = |line: &str| {
        ["s_branch", "s_cbranch", "s_call", "s_subvector"]
            .iter()
            .any(|start| line.starts_with(start))
    };
    if listing.contains(",A") || listing.lines().any(takes_label) {
        return Some("a symbol or a branch");
    }
    let (mut in_code, mut has_code, mut in_metadata) = (true, false, false);
    for statement in without_comments(source).lines().map(Statement::parse) {
        let head = statement.head;
        match head {
            ".amdgpu_metadata" | ".end_amdgpu_metadata" => in_metadata = head == ".amdgpu_metadata",
            _ if in_metadata || head.is_empty() || statement.assigned().is_some() => {}
            ".text" | ".rodata" | ".data" | ".section" => {
                in_code = head == ".text" || statement.operands.starts_with(".text");
                if in_code && has_code {
                    return Some("code in several sections");
                }
            }
            _ if statement.is_instruction() && in_code => has_code = true,
            _ if statement.is_instruction() => return Some("code among its data"),
            ".p2align" if !has_code => {}
            _ if QUIET.iter().any(|start| head.starts_with(start)) || head.contains("amdhsa_") => {}
            _ if in_code || statement.is_one_of(&[".include"]) => {
                return Some("padding, data or an included file among its code");
            }
            _ => {}
        }
    }
    None
}
