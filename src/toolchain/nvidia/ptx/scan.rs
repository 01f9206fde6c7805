//! Reads just enough PTX to tell what a snippet is, and whether it can share a run.

use regex::regex;
use std::borrow::Cow;
use std::ops::Range;

/// Every kernel that a body is put in has a name that starts with this.
pub(super) const KERNEL: &str = "asmcaps_probe";

/// What a snippet is.
#[derive(Debug, PartialEq)]
pub(super) enum Shape {
    /// A whole module, with the place of its version number.
    Module { version: Range<usize> },
    /// Kernels, functions and whatever else follows a module's header.
    Definitions,
    /// The body of a kernel.
    Body,
}

/// Which other snippets one can share a run with.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Company {
    Plain,
    /// It reserves memory, so it may well fail late. That would have every plain body compiled twice.
    Allocating,
    Alone,
}

/// The source with spaces in place of its closed comments, so that every offset stays.
pub(super) fn without_comments(source: &str) -> String {
    let mut code = String::with_capacity(source.len());
    let mut rest = source;
    while let Some(start) = rest.find(['/', '"']) {
        code += &rest[..start];
        rest = &rest[start..];
        let (length, is_comment) = if rest.starts_with("//") {
            (rest.find('\n').unwrap_or(rest.len()), true)
        } else if let Some(inside) = rest.strip_prefix("/*") {
            (inside.find("*/")).map_or((rest.len(), false), |end| (end + 4, true))
        } else if let Some(inside) = rest.strip_prefix('"') {
            (inside.find(['"', '\n']).map_or(1, |end| end + 2), false)
        } else {
            (1, false)
        };
        let (token, after) = rest.split_at(length);
        if is_comment {
            code.extend(
                token
                    .bytes()
                    .map(|byte| if byte == b'\n' { '\n' } else { ' ' }),
            );
        } else {
            code += token;
        }
        rest = after;
    }
    code + rest
}

/// How many braces are open after `code`, or `None` if it closes one that it did not open.
pub(super) fn depth(code: &str) -> Option<usize> {
    code.bytes().try_fold(0usize, |depth, byte| match byte {
        b'{' => Some(depth + 1),
        b'}' => depth.checked_sub(1),
        _ => Some(depth),
    })
}

pub(super) fn shape(source: &str) -> Shape {
    const DEFINITIONS: [&str; 2] = [".entry", ".func"];
    if !source.contains(".version") && !DEFINITIONS.iter().any(|word| source.contains(word)) {
        return Shape::Body;
    }
    let code = without_comments(source);
    let mut line_start = 0;
    for line in code.split_inclusive('\n') {
        line_start += line.len();
        if let Some(rest) = line.trim_start().strip_prefix(".version") {
            let number = code[line_start - rest.len()..].trim_start();
            let start = code.len() - number.len();
            let after = number.trim_start_matches(|c: char| c.is_ascii_digit() || c == '.');
            return Shape::Module {
                version: start..code.len() - after.len(),
            };
        }
    }
    let first = DEFINITIONS.iter().filter_map(|word| code.find(word)).min();
    // A body may declare a function that it calls, but cannot define one.
    let defines = |at: usize| {
        let mut rests = code[at..].split(".func").skip(1);
        code.contains(".entry")
            || rests.any(|rest| rest.split(';').take(1).any(|head| head.contains('{')))
    };
    match first {
        Some(at) if depth(&code[..at]) == Some(0) && defines(at) => Shape::Definitions,
        _ => Shape::Body,
    }
}

/// The source with `?` for each character of a comment that is not ASCII, which ptxas 12 refuses.
pub(super) fn with_ascii_comments(source: &str) -> Cow<'_, str> {
    if source.is_ascii() {
        return source.into();
    }
    let code = without_comments(source);
    let shown = |(at, c): (usize, char)| {
        if !c.is_ascii() && code.as_bytes()[at] == b' ' {
            '?'
        } else {
            c
        }
    };
    source.char_indices().map(shown).collect()
}

/// Only a body that is known to keep to its own kernel shares a run.
pub(super) fn company(source: &str) -> Company {
    let is_ordinary = |c: char| c.is_ascii_graphic() || " \t\n".contains(c);
    let code = without_comments(source);
    // Strings and `#` lines can move ptxas's idea of where it is, and `__` starts the names that it
    // defines for a whole module. It drops setmaxnreg without saying whose.
    let reaches_out = ["\"", "#", "/*", "__", KERNEL, "setmaxnreg"];
    if !source.chars().all(is_ordinary)
        || source.contains('\\')
        || reaches_out.iter().any(|text| code.contains(text))
        || depth(&code) != Some(0)
        || shape(source) != Shape::Body
    {
        return Company::Alone;
    }
    let declarations = code
        .split([';', '{', '}', ':'])
        .filter_map(|statement| statement.trim_start().strip_prefix('.'));
    let mut company = Company::Plain;
    for declaration in declarations {
        match declaration
            .split(|c: char| !c.is_ascii_alphanumeric())
            .next()
        {
            // Whether a vector register as an operand crashes ptxas depends on what it read before.
            Some("reg") if !declaration.contains(".v") => {}
            // So large an array is likely a test of the limit, and its late error spoils a whole run.
            Some("shared") if regex!(r"(?-u)\[\s*\d{5}").is_match(declaration) => {
                return Company::Alone;
            }
            Some("shared" | "local") => company = Company::Allocating,
            _ => return Company::Alone,
        }
    }
    company
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_version_line_makes_a_module_unless_it_is_a_comment() {
        let module = "// é\n  .version /* new */ 8.7 .target sm_90";
        let Shape::Module { version } = shape(module) else {
            panic!("{module} is a module")
        };
        assert_eq!(&module[version], "8.7");
        assert_eq!(shape("/*\n.version 8.7\n*/ ret; // .entry"), Shape::Body);
        assert_eq!(
            shape(".func f() {}\n.visible .entry k() {}"),
            Shape::Definitions
        );
        assert_eq!(shape("} .entry k() {"), Shape::Body);
    }

    #[test]
    fn only_bodies_that_keep_to_their_kernel_share_a_run() {
        assert_eq!(
            company("{ .reg .b32 %r; } // } .global\nld.shared::cta.b32 %r, [0];"),
            Company::Plain
        );
        assert_eq!(company("l: .shared .b8 x[4];"), Company::Allocating);
        for source in [
            "{",
            "} {",
            "/* a",
            "/*/",
            "// é",
            "ret;\r",
            "l: .target sm_80",
            ".const .b8 x;",
            ".shared .b8 x[65536];",
            ".reg .v2 .b32 v;",
            "# 1 \"a\"",
        ] {
            assert_eq!(company(source), Company::Alone, "{source}");
        }
    }
}
