//! Reads the assembly or PTX that a compiler wrote.

use super::simple::{owner, restore};
use crate::amdgpu::statement::{Statement, is_word, words};
use std::borrow::Cow;
use std::collections::HashSet;

/// The driver provides these.
const PTX_SYSTEM_CALLS: [&str; 4] = ["vprintf", "malloc", "free", "__assertfail"];

/// LLVM writes this before each statement of inline AMD assembly.
const STATEMENT_MARK: &str = ";#ASMSTART";
/// And this before any that is outside a function, unless comments are turned off.
const FILE_SCOPE_MARK: &str = "file scope inline assembly";

/// Whether an AMD listing holds text that the compiler only copied, or does not say.
pub(crate) fn may_have_inline_assembly(output: &str) -> bool {
    output.contains(STATEMENT_MARK) || output.contains(FILE_SCOPE_MARK) || !can_split(output)
}

/// The text that an AMD listing marks as inline assembly.
pub(crate) fn inline_assembly(output: &str) -> String {
    let copied = inline_lines(output).filter(|(_, is_inline)| *is_inline);
    copied.map(|(line, _)| line).collect()
}

/// Each line of an AMD listing, and whether it is inline assembly.
pub(crate) fn inline_lines(output: &str) -> impl Iterator<Item = (&str, bool)> {
    let mut is_inside = false;
    output.split_inclusive('\n').map(move |line| {
        let starts = line.contains(STATEMENT_MARK) || line.contains("Start of file scope");
        let ends = line.contains(";#ASMEND") || line.contains("End of file scope");
        is_inside = starts || is_inside && !ends;
        (line, is_inside && !starts)
    })
}

/// The places in their batch of the kernels that have inline assembly. `None` if some is in none.
pub(super) fn kernels_with_assembly(output: &str) -> Option<Vec<usize>> {
    let pieces = pieces(output).into_iter();
    let marked = pieces.filter(|it| it.contains(STATEMENT_MARK) || it.contains(FILE_SCOPE_MARK));
    marked.map(owner).collect()
}

/// Whether AMD assembly or PTX defines any function but the one that HIP's headers always do.
pub(crate) fn has_function(output: &str) -> bool {
    output.lines().any(|line| {
        let is_ptx = |word| [".entry", ".func"].contains(&word);
        line.contains(",@function") && !line.contains("\t__assertfail,")
            || line.starts_with('.') && line.split(' ').any(is_ptx)
    })
}

/// For each snippet of a batch, the listing that it gives alone: all but its neighbours' functions
/// and metadata, with its own names and label numbers.
pub(super) fn split(output: &str, count: usize) -> Vec<String> {
    let output: String = output
        .split_inclusive('\n')
        .map(without_batch_marks)
        .collect();
    if count == 1 {
        return vec![output];
    }
    let mut shares = vec![String::new(); count];
    let mut functions = 0;
    for piece in pieces(&output) {
        let Some(share) = owner(piece).and_then(|index| shares.get_mut(index)) else {
            // Between two functions there is only a change of section.
            if piece.trim() != ".text" || functions == 0 {
                shares.iter_mut().for_each(|share| *share += piece);
            }
            continue;
        };
        let mut text = restore(piece);
        if piece.lines().next().is_some_and(starts_function) {
            let own = share.lines().filter(|line| starts_function(line)).count();
            if own > 0 {
                *share += "\t.text\n";
            }
            for label in ["func_end", "BB", "__local_depot"] {
                text = text.replace(&format!("{label}{functions}"), &format!("{label}{own}"));
            }
            functions += 1;
        }
        *share += &text;
    }
    shares
}

/// Drops what depends on a kernel's neighbours: the module's totals, and a PTX comment that has
/// another place in the first function.
fn without_batch_marks(line: &str) -> Cow<'_, str> {
    match line.split_once("// @_Z") {
        Some((code, _)) if code.trim().is_empty() => "".into(),
        Some((code, _)) => format!("{}\n", code.trim_end()).into(),
        None if line.contains(".set amdgpu.max_num_") => "".into(),
        None => line.into(),
    }
}

/// PTX from clang 16 has only the second of these comments.
fn starts_function(line: &str) -> bool {
    line.contains("-- Begin function ") || line.starts_with("\t// .globl\t")
}

/// Whether [`split`] can tell the functions apart. It cannot after `-fno-verbose-asm`, for one.
pub(crate) fn can_split(output: &str) -> bool {
    output.lines().any(starts_function)
}

/// Cuts a listing into functions, each kernel's entry in the metadata, and the text between them.
fn pieces(output: &str) -> Vec<&str> {
    let (mut pieces, mut start, mut end) = (Vec::new(), 0, 0);
    let (mut in_statistics, mut in_entry) = (false, false);
    for line in output.split_inclusive('\n') {
        let starts_entry = line.starts_with("  - .");
        let ends_function = in_statistics && !line.starts_with(';');
        let ends_entry = in_entry && !line.starts_with(' ');
        if starts_function(line) || starts_entry || ends_function || ends_entry {
            pieces.push(&output[start..end]);
            start = end;
        }
        // An AMD function ends with comments in this section.
        in_statistics = in_statistics && !ends_function || line.contains(".AMDGPU.csdata");
        in_entry = in_entry && !ends_entry || starts_entry;
        end += line.len();
    }
    pieces.push(&output[start..]);
    pieces
}

/// The functions and variables that the listing uses and does not define.
pub(crate) fn undefined_symbols(output: &str) -> Vec<&str> {
    let lines = || output.lines().map(str::trim);

    let ptx_functions = lines().filter_map(|line| line.strip_prefix(".extern .func"));
    let external = ptx_functions.filter_map(|rest| {
        let after_result = rest
            .split_once(')')
            .filter(|_| rest.trim_start().starts_with('('));
        words(after_result.map_or(rest, |(_, after)| after))
            .next()
            .filter(|name| !PTX_SYSTEM_CALLS.contains(name))
    });

    let defined = HashSet::<&str>::from_iter(lines().map(Statement::parse).flat_map(|statement| {
        let common = words(statement.operands).take(usize::from(statement.head == ".comm"));
        statement.labels().chain(statement.assigned()).chain(common)
    }));
    let relocated = lines().filter_map(|line| {
        let (before, kind) = line.split([';', '"']).next()?.split_once('@')?;
        let is_relocation = kind.starts_with("rel") || kind.starts_with("gotpcrel");
        is_relocation.then(|| before.rsplit(|c| !is_word(c)).next())?
    });
    let unresolved = relocated.filter(|name| !defined.contains(name));
    external.chain(unresolved).collect()
}
