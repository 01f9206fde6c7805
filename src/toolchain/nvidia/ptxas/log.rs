//! Reads what ptxas writes to standard error.

use crate::matrix::{Diagnostic, Resources};
use crate::toolchain::Blame;
use crate::toolchain::nvidia::ptx::USAGE_MARK;

/// The name that ptxas is given for its input. With `-` it would copy it to a temporary file.
pub(crate) const INPUT: &str = "/dev/stdin";

/// Fatal errors with no line that are about the input. Any other is about the tool or its options.
const FATAL_FOR_INPUT: [&str; 7] = [
    "Unresolved ",
    "PTX with .target",
    "Program with .target",
    "SM version specified by .target",
    "Unexpected non-ASCII character",
    "Unexpected EOF",
    "Register allocation failed",
];

/// In lower case, what ptxas says when it is at fault itself, with or without a line.
const BREAKDOWNS: [&str; 4] = [
    "internal compiler error",
    "internal error",
    "assertion failure",
    "allocation failure",
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Severity {
    Info,
    Warning,
    Error,
    /// It stopped here.
    Fatal,
}

/// One line: `ptxas [FILE, line N;] SEVERITY : TEXT`.
#[derive(Debug)]
pub(crate) struct Message<'a> {
    pub severity: Severity,
    place: Option<(&'a str, usize)>,
    pub text: &'a str,
}

/// Every message but the one that ends each failed run.
pub(crate) fn messages(stderr: &str) -> Vec<Message<'_>> {
    let all = stderr.lines().filter_map(Message::parse);
    all.filter(|message| message.text != "Ptx assembly aborted due to errors")
        .collect()
}

impl<'a> Message<'a> {
    fn parse(line: &'a str) -> Option<Self> {
        let labels = [
            (" info    : ", Severity::Info),
            (" warning : ", Severity::Warning),
            (" error   : ", Severity::Error),
            (" fatal   : ", Severity::Fatal),
        ];
        let (head, text, severity) = labels
            .into_iter()
            .filter_map(|(label, severity)| {
                line.split_once(label)
                    .map(|(head, text)| (head, text, severity))
            })
            .min_by_key(|(head, ..)| head.len())?;
        let place = || {
            let (file, line) = head
                .split_once(' ')?
                .1
                .strip_suffix(';')?
                .rsplit_once(", line ")?;
            Some((file, line.parse().ok()?))
        };
        // Some have a code in front, such as `(C7508)`.
        let text = text
            .strip_prefix("(C")
            .and_then(|rest| rest.split_once(") "))
            .map_or(text, |(_, text)| text);
        Some(Self {
            severity,
            place: place(),
            text: text.trim(),
        })
    }

    pub(crate) fn is_error(&self) -> bool {
        matches!(self.severity, Severity::Error | Severity::Fatal)
    }

    pub(crate) fn is_warning(&self) -> bool {
        self.severity == Severity::Warning
    }

    /// The chip for which `--verbose` says that it compiles a kernel.
    pub(crate) fn chip(&self) -> Option<&'a str> {
        let (_, chip) = self
            .text
            .strip_prefix("Compiling entry function ")?
            .rsplit_once(" for '")?;
        chip.strip_suffix('\'')
    }

    /// Whether it is an error that the input, and not the tool, is to blame for.
    pub(crate) fn faults_input(&self) -> bool {
        let lower = self.text.to_lowercase();
        let is_about_input = self.severity == Severity::Error
            || self.place.is_some()
            || FATAL_FOR_INPUT
                .iter()
                .any(|start| self.text.starts_with(start));
        self.is_error() && is_about_input && !BREAKDOWNS.iter().any(|text| lower.contains(text))
    }

    /// Whether it says that an accepted instruction was left out of the code.
    pub(crate) fn drops_instruction(&self) -> bool {
        self.severity == Severity::Info && self.text.contains("' ignored")
    }

    pub(crate) fn is_about_option(&self) -> bool {
        let words = [
            "option",
            "Option",
            "argument expected",
            "maxrregcount value",
        ];
        self.place.is_none() && words.iter().any(|word| self.text.contains(word))
    }

    pub(crate) fn ignores_option(&self) -> bool {
        self.severity == Severity::Warning && self.is_about_option() && self.text.contains("ignor")
    }

    pub(crate) fn blame(&self) -> Blame {
        let mut diagnostic = Diagnostic::new(self.text);
        if let Some((file, line)) = self.place {
            // Code generation calls the input by another name.
            diagnostic.file =
                (![INPUT, "application ptx input"].contains(&file)).then(|| file.into());
            diagnostic.line = Some(line);
        } else if let Some((message, line)) = self.text.split_once(" encountered on line ") {
            diagnostic.line = line.parse().ok();
            diagnostic.message = message.into();
        }
        Blame {
            diagnostic,
            symbol: self.text.split('\'').nth(1).map(String::from),
            // A fatal error may be blamed on the next line, and a late one may have several causes.
            sure: self.severity == Severity::Error
                && self.place.is_some_and(|(file, _)| file == INPUT),
        }
    }
}

/// Each line of figures that `--verbose` writes: its kernel, whether it is about that and not about
/// a function which it calls, and its text.
fn figures(stderr: &str) -> impl Iterator<Item = (&str, bool, &str)> {
    let (mut kernel, mut function) = ("", "");
    stderr.lines().filter_map(move |line| {
        let text = Message::parse(line).map_or(line.trim(), |message| message.text);
        if let Some(rest) = text.strip_prefix("Compiling entry function '") {
            kernel = rest.split('\'').next().unwrap_or_default();
        } else if let Some(name) = text.strip_prefix("Function properties for ") {
            function = name;
        }
        let is_total = text.starts_with("Used ");
        (is_total || text.contains("bytes stack frame")).then_some((
            kernel,
            is_total || function == kernel,
            text,
        ))
    })
}

/// What `--verbose` says that each kernel uses, as PTX comments.
pub(crate) fn usage(stderr: &str) -> String {
    let own = figures(stderr).filter(|(_, is_own, _)| *is_own);
    own.map(|(kernel, _, text)| format!("{USAGE_MARK}{kernel}: {text}\n"))
        .collect()
}

/// Adds the bytes that each kernel spills, with the functions that it calls. No cubin has them.
pub(crate) fn add_spills(stderr: &str, kernels: &mut [Resources]) {
    for (name, _, text) in figures(stderr) {
        let Some(kernel) = kernels.iter_mut().find(|kernel| kernel.name == name) else {
            continue;
        };
        for (total, label) in [
            (&mut kernel.spill_store_bytes, " bytes spill stores"),
            (&mut kernel.spill_load_bytes, " bytes spill loads"),
        ] {
            let mut parts = text.split(", ");
            if let Some(bytes) = parts.find_map(|it| it.strip_suffix(label)?.parse().ok()) {
                *total = Some(total.unwrap_or(0).saturating_add(bytes));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_breakdown_is_not_the_fault_of_the_input() {
        let faults_input = |line| messages(line)[0].faults_input();
        assert!(faults_input(
            "ptxas /dev/stdin, line 7; error   : Unknown symbol 'x'"
        ));
        assert!(faults_input(
            "ptxas fatal   : Unresolved extern function 'f'"
        ));
        assert!(!faults_input("ptxas fatal   : Memory allocation failure"));
        assert!(!faults_input(
            "ptxas fatal   : Output file 'x' could not be opened"
        ));
        assert!(!faults_input(
            "ptxas application ptx input, line 4; fatal   : (C7907) Internal compiler error."
        ));
    }
}
