//! Reads what nvcc and its steps write to standard error.

use super::INPUT;
use crate::matrix::Diagnostic;
use crate::toolchain::llvm::log::place_of;
use regex::regex;

/// How `--verbose` starts each variable that it sets, and each command that it runs.
const STEP: &str = "#$ ";

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Severity {
    Warning,
    Error,
    /// The step could not read a file, or broke down.
    Fatal,
}

/// A diagnostic from the host's preprocessor or from NVIDIA's front end.
pub(super) struct Said {
    pub severity: Severity,
    /// At the innermost line of the input that led to it, if it is in a header's template.
    pub diagnostic: Diagnostic,
    /// Whether it is in a template that something instantiates.
    pub is_in_instance: bool,
}

impl Said {
    /// `file:line:column: error: text`
    fn by_preprocessor(line: &str) -> Option<Self> {
        let without_column = || {
            let (place, rest) = line.split_once(": ")?;
            let (place, _) = place_of(&format!("{place}:0: error: "))?;
            Some((place, rest))
        };
        let (place, rest) = place_of(line).or_else(without_column)?;
        let (label, message) = rest.split_once(": ")?;
        let severity = match label {
            "warning" => Severity::Warning,
            "error" => Severity::Error,
            "fatal error" => Severity::Fatal,
            _ => return None,
        };
        Some(Self {
            severity,
            diagnostic: Diagnostic {
                message: message.into(),
                column: place.column.filter(|column| *column > 0),
                ..place
            },
            is_in_instance: false,
        })
    }

    /// `file(line): error #20-D: text`. It marks a column too, but of the expanded line.
    fn by_front_end(line: &str) -> Option<Self> {
        let form = regex!(r"^[^:]*?\(([0-9]+)\): ([A-Za-z ]*(?:rror|arning))(?: #[-0-9D]+)?: ");
        let found = form.captures(line)?;
        let (number, end) = (found.get(1)?, found.get(0)?.end());
        let (file, message) = (&line[..number.start() - 1], &line[end..]);
        let severity = match &found[2] {
            "warning" | "Warning" => Severity::Warning,
            "error" | "Error" if !message.starts_with("Internal Compiler Error") => Severity::Error,
            _ => Severity::Fatal,
        };
        Some(Self {
            severity,
            diagnostic: Diagnostic {
                file: (file != INPUT && !file.ends_with(&format!("/{INPUT}"))).then(|| file.into()),
                line: number.as_str().parse().ok(),
                ..Diagnostic::new(message)
            },
            is_in_instance: false,
        })
    }

    /// Takes in a line such as `instantiation of "f<int>" at line 4 of a.cu`.
    fn add_context(&mut self, line: &str) {
        let Some((_, place)) = line.rsplit_once(" at line ") else {
            return;
        };
        self.is_in_instance = true;
        let own = place.strip_suffix(&format!(" of {INPUT}"));
        let said = &mut self.diagnostic;
        if let (Some(file), Some(Ok(number))) = (&said.file, own.map(str::parse)) {
            said.message += &format!(" (in {file}:{})", said.line.unwrap_or_default());
            (said.file, said.line) = (None, Some(number));
        }
    }
}

pub(super) fn diagnostics(stderr: &str) -> Vec<Said> {
    let (mut all, mut is_context) = (Vec::<Said>::new(), false);
    for line in stderr.lines().filter(|line| !line.starts_with(STEP)) {
        // The echo of the source is indented, and so is what led to an instance.
        if line.starts_with(' ') {
            is_context |= line.trim_start().starts_with("detected during");
            (all.last_mut().filter(|_| is_context).into_iter()).for_each(|it| it.add_context(line));
        } else {
            is_context = false;
            all.extend(Said::by_front_end(line).or_else(|| Said::by_preprocessor(line)));
        }
    }
    all
}

/// The driver's own messages of one severity, as in `nvcc fatal   : Unknown option`.
pub(super) fn drivers<'a>(stderr: &'a str, severity: &str) -> impl Iterator<Item = &'a str> {
    stderr.lines().filter_map(move |line| {
        let rest = line.strip_prefix("nvcc ")?.strip_prefix(severity)?;
        rest.trim_start().strip_prefix(": ")
    })
}

/// The program that preprocessed the source.
pub(super) fn host_compiler(stderr: &str) -> Option<String> {
    let mut steps = stderr.lines().filter_map(|line| line.strip_prefix(STEP));
    let words = shlex::split(steps.find(|step| step.contains(" -E "))?)?;
    words.into_iter().next()
}

/// What the last step wrote, or nvcc itself if it ran none.
pub(super) fn of_last_step(stderr: &str) -> String {
    let lines = stderr.lines().rev().take_while(|it| !it.starts_with(STEP));
    let mut lines = Vec::from_iter(lines.filter(|line| !line.starts_with("# --error ")));
    lines.reverse();
    lines.join("\n")
}
