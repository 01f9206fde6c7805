//! Reads the diagnostics that LLVM prints.

use crate::matrix::{Diagnostic, Expansion};

/// Splits `file:line:column: rest`.
pub(crate) fn place_of(line: &str) -> Option<(Diagnostic, &str)> {
    let (place, _) = [": error: ", ": fatal error: ", ": warning: ", ": note: "]
        .iter()
        .filter_map(|severity| line.split_once(severity))
        .min_by_key(|(place, _)| place.len())?;
    let rest = &line[place.len() + 2..];
    if place == "<unknown>:0" {
        return Some((Diagnostic::default(), rest));
    }
    let mut parts = place.rsplitn(3, ':');
    let (column, number, file) = (
        parts.next()?.parse().ok()?,
        parts.next()?.parse().ok()?,
        parts.next()?,
    );
    let file = (!["<stdin>", "<inline asm>", "-"].contains(&file)).then(|| file.to_owned());
    Some((
        Diagnostic {
            file,
            line: Some(number),
            column: Some(column),
            ..Diagnostic::default()
        },
        rest,
    ))
}

/// What LLVM's assembler said of its input.
#[derive(Default)]
pub(super) struct Said {
    pub errors: Vec<Diagnostic>,
    pub warnings: Vec<Diagnostic>,
}

/// A diagnostic inside a macro is placed where the outermost macro was invoked, and keeps the
/// statement that the macro made.
pub(super) fn assembler_diagnostics(stderr: &str) -> Said {
    diagnostics_of(stderr, false)
}

/// If the input `is_made` by another program, every diagnostic keeps its statement.
pub(super) fn diagnostics_of(stderr: &str, is_made: bool) -> Said {
    let mut said = Said::default();
    let mut statement = None;
    let mut in_broken_descriptor = false;
    // Whether the diagnostic that a note would belong to is an error, if it was kept.
    let mut last_is_error = None;
    let mut lines = stderr.lines();
    while let Some(line) = lines.next() {
        let Some((place, rest)) = place_of(line) else {
            continue;
        };
        // The echo of the source line could itself look like a diagnostic.
        let mut ahead = lines.clone();
        let indented = ahead.next().unwrap_or_default();
        let echo = indented.trim_start();
        let marks = ahead.next().unwrap_or_default();
        let is_marked =
            place.line.is_some() && marks.trim_start_matches([' ', '~']).starts_with('^');
        if is_marked {
            lines = ahead;
        }
        if !rest.starts_with("note: ") {
            // The echo has spaces for tabs, so the caret tells the place and the column does not.
            // Under a line that is not ASCII there is no caret.
            let caret = marks.find('^').filter(|_| is_marked);
            let caret = caret.or((!echo.is_ascii()).then_some(0));
            statement =
                caret.map(|caret| (echo, caret.saturating_sub(indented.len() - echo.len())));
        }
        let expanded = || {
            statement.map(|(text, at): (&str, usize)| Expansion {
                text: text.trim_end().into(),
                column: at + 1,
            })
        };

        if let Some(message) = rest
            .strip_prefix("error: ")
            .or(rest.strip_prefix("fatal error: "))
        {
            // After one error in a kernel descriptor, LLVM calls each of its other lines unknown.
            let is_field = echo.starts_with(".amdhsa_");
            let is_fallout = in_broken_descriptor
                && message == "unknown directive"
                && (is_field || echo.starts_with(".end_amdhsa_kernel"));
            (last_is_error, in_broken_descriptor) = ((!is_fallout).then_some(true), is_field);
            if !is_fallout {
                said.errors.push(Diagnostic {
                    message: message.into(),
                    expanded: is_made.then(expanded).flatten(),
                    ..place
                });
            }
        } else if let Some(message) = rest.strip_prefix("warning: ") {
            last_is_error = Some(false);
            said.warnings.push(Diagnostic {
                message: message.into(),
                ..place
            });
        } else if rest == "note: while in macro instantiation" {
            let last = match last_is_error {
                Some(true) => said.errors.last_mut(),
                Some(false) => said.warnings.last_mut(),
                None => None,
            };
            if let Some(last) = last {
                *last = Diagnostic {
                    message: std::mem::take(&mut last.message),
                    expanded: expanded(),
                    ..place
                };
            }
        }
    }
    said
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(3), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn errors_are_read_back_whatever_their_text(
            said in prop::collection::vec((any::<bool>(), "<stdin>|[a-z]( é|:1|/)[a-z]", 1..999usize, 1..99usize, "[a-z](: error: |:1:2|[ a-zé'^]){0,5}", "(<stdin>:1:1: error: x|[ ^~;a-z]){0,5}"), 0..6),
        ) {
            let (mut stderr, mut expected) = (String::new(), Vec::new());
            for (is_error, file, line, column, message, echo) in said {
                let severity = if is_error { "error" } else { "warning" };
                stderr += &format!("{file}:{line}:{column}: {severity}: {message}\n{echo}\n  ~^~\n");
                let file = Some(file).filter(|file| file != "<stdin>");
                expected.extend(is_error.then_some(Diagnostic { file, line: Some(line), column: Some(column), message, expanded: None }));
            }
            prop_assert_eq!(assembler_diagnostics(&stderr).errors, expected);
        }
    }
}
