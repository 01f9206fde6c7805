//! Recognises snippets that can share a translation unit, and renames what they declare.
//!
//! Such a snippet is some vector types and one kernel with no nested block, which calls only
//! builtins. So it declares nothing else that a neighbour could see, and emits only its kernel.
//! Anything that is not listed here runs alone, which costs only time.

use super::names::COMPILER_TYPES;
use crate::target::Lang;
use crate::toolchain::language::syntax_of;
use regex::regex;

pub(super) const KERNEL: &str = "probe";
const TAG: &str = "_asmcaps";

/// Each of these declares or emits something outside the kernel, or changes the prelude.
const REFUSED_WORDS: [&str; 14] = [
    "extern",
    "static",
    "thread_local",
    "struct",
    "class",
    "union",
    "enum",
    "template",
    "operator",
    "new",
    "delete",
    "threadIdx",
    "blockIdx",
    "blockDim",
];
const BUILTINS: [&str; 5] = [
    "__builtin_amdgcn_",
    "__builtin_convertvector",
    "__nvvm_",
    "__hmma_",
    "__hip_atomic_",
];
const MACROS: [&str; 2] = ["__ATOMIC_RELAXED", "__HIP_MEMORY_SCOPE_AGENT"];

pub(super) fn kernel_start(lang: Lang) -> &'static str {
    if lang == Lang::Opencl {
        "kernel void probe("
    } else {
        "__global__ void probe("
    }
}

/// What a snippet declares at the top level, if it is simple. Their form keeps these names from
/// being keywords or macros.
pub(super) fn names(lang: Lang, source: &str) -> Option<Vec<&str>> {
    let vector = regex!(
        r"(?-u)^\s*typedef (?:unsigned )?\w+ ([a-z]+\d+x\d+) __attribute__\(\(ext_vector_type\(\d+\)\)\);"
    );
    let mut names = vec![KERNEL];
    let mut rest = source;
    while let Some(found) = vector.captures(rest) {
        names.push(found.get(1)?.as_str());
        rest = &rest[found.get(0)?.end()..];
    }
    let kernel = rest.trim().strip_prefix(kernel_start(lang))?;
    let (parameters, body) = kernel.strip_suffix('}')?.split_once('{')?;
    let parameters = parameters.trim_end().strip_suffix(')')?;
    let is_simple = !source.contains("asmcaps")
        && !["local", "constant"]
            .iter()
            .any(|space| body.contains(space))
        && is_contained(parameters)
        && is_contained(&without_plain_asm(body));
    is_simple.then_some(names)
}

/// Turns `asm volatile("v_mov_b32 %0, 1" : "=v"(x));` into `sizeof(0 : sizeof(x));`, if the
/// instruction defines no symbol and uses none.
fn without_plain_asm(body: &str) -> String {
    let asm = regex!(r#"(?-u)\basm (?:volatile ?)?\("([ -!#-\[\]-~]*)"([ -:<-~]*);"#);
    let constraint = regex!(r#"(?-u)"[=+]?(?:[vsaI]|\{[vsa]\d+\})"\("#);
    let replaced = asm.replace_all(body, |found: &regex::Captures| {
        let instruction = regex!("%[0-9]+").replace_all(&found[1], "v0");
        if syntax_of(Lang::Amdgcn).can_fail_late(&instruction) {
            return found[0].to_owned();
        }
        format!("sizeof(0{};", constraint.replace_all(&found[2], "sizeof("))
    });
    replaced.into_owned()
}

/// Whether text has no block, string, comment or directive, calls only builtins, and closes its brackets.
fn is_contained(text: &str) -> bool {
    let address_space = regex!(r"__attribute__\(\(address_space\([0-9]\)\)\)");
    let text = &*address_space.replace_all(text, " const ");
    let is_plain = |c: char| c.is_ascii_alphanumeric() || " \t\n_()[],;.*/&+-=<>|^~!:".contains(c);
    if !text.chars().all(is_plain)
        || ["<:", ":>", "::", "[[", "//", "/*"]
            .iter()
            .any(|pair| text.contains(pair))
    {
        return false;
    }
    let is_builtin = |word: &str| BUILTINS.iter().any(|start| word.starts_with(start));
    let mut open = Vec::new();
    let mut previous = "";
    for token in regex!(r"(?-u)\w+|[!-~]").find_iter(text) {
        let token = token.as_str();
        let is_allowed = match token {
            // After a name or `)` it could declare a function.
            "(" => {
                open.push(")");
                let follows_name =
                    previous.ends_with(|c: char| c.is_ascii_alphanumeric() || "_)]".contains(c));
                !follows_name || is_builtin(previous) || previous == "sizeof"
            }
            "[" => {
                open.push("]");
                true
            }
            ")" | "]" => open.pop() == Some(token),
            _ if token.starts_with('_') => {
                is_builtin(token) || COMPILER_TYPES.contains(&token) || MACROS.contains(&token)
            }
            _ => token != KERNEL && !REFUSED_WORDS.contains(&token),
        };
        if !is_allowed {
            return false;
        }
        previous = token;
    }
    open.is_empty()
}

pub(super) fn renamed(name: &str, index: usize) -> String {
    format!("{name}{TAG}{index}_")
}

/// Whether an input is several snippets that were joined.
pub(crate) fn is_batch(input: &str) -> bool {
    input.contains(&format!("#define {KERNEL} {}\n", renamed(KERNEL, 0)))
}

/// The place in its batch of the snippet whose renamed kernel, mangled or not, `text` holds.
pub(super) fn owner(text: &str) -> Option<usize> {
    text.split_once(TAG)?.1.split_once('_')?.0.parse().ok()
}

/// The renamed kernel that `text` holds.
pub(crate) fn kernel_in(text: &str) -> Option<String> {
    owner(text).map(|index| renamed(KERNEL, index))
}

/// Undoes the renaming. A mangled name starts with its length.
pub(super) fn restore(text: &str) -> String {
    let text = regex!("_Z[0-9]+probe_asmcaps").replace_all(text, "_Z5probe_asmcaps");
    regex!("_asmcaps[0-9]+_").replace_all(&text, "").into()
}
