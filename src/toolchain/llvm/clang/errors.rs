//! Reads what clang says when it compiles.

use crate::matrix::Diagnostic;
use crate::sys::Finished;
use crate::toolchain::llvm::device_c::prelude::Definition;
use crate::toolchain::llvm::device_c::{kernel_in, prelude};
use crate::toolchain::llvm::ir;
use crate::toolchain::llvm::log::place_of;
use crate::toolchain::{Blame, ConfigFault, Job, Run, llvm};

/// The printer's errors have no place. This makes it follow each function with a remark that has.
pub(super) const NAME_EACH_FUNCTION: &str = "-Rpass-analysis=asm-printer";

const PRINTER_ERRORS: [&str; 2] = [
    "Illegal instruction detected",
    "doesn't have a target-specific version",
];

/// Other errors about the input that have no place. Any that is not listed is the tool's failure.
const PLACELESS_ERRORS: [&str; 5] = [
    "exceeds limit",
    "limit exceeded",
    "in function",
    "not supported",
    "couldn't allocate",
];

/// How an error starts that is about a file which clang could not use, and not about its text.
const UNREAD_FILE: [&str; 6] = [
    "cannot open file ",
    "error opening file ",
    "error reading ",
    "could not acquire lock file",
    "Could not find inc",
    "UTF-",
];

/// How an error starts whose first quoted word is a name that a header could have declared.
const UNKNOWN_NAME: [&str; 8] = [
    "use of undeclared identifier ",
    "unknown type name ",
    "no template named ",
    "no type named ",
    "no member named ",
    "no matching function for call to ",
    "reference to __host__ function ",
    "use of undeclared ",
];

/// What clang wrote, or why it wrote nothing.
pub(super) fn outcome(job: &Job, finished: Finished) -> Result<Vec<u8>, Run> {
    let stderr = &finished.stderr;
    if let Some(fault) = unknown_chip(job, stderr).or_else(|| llvm::config_fault(job, stderr)) {
        return Err(Run::Config(fault));
    }
    if let Some(why) = unread_file(stderr).filter(|_| finished.ending.code() != Some(0)) {
        return Err(Run::Failed(why));
    }
    let code = finished.ending.code();
    let is_fatal = stderr.contains("error in backend: ") || stderr.contains("Stack dump");
    if let Some(why) =
        refused_argument(job, stderr).filter(|_| matches!(code, Some(0 | 1)) && !is_fatal)
    {
        return Err(Run::rejected(why));
    }
    let errors = match code {
        Some(0) => return Ok(finished.stdout),
        // The driver exits with 1 or 70 for a fatal error, depending on whether it forked.
        Some(1 | 70) if is_fatal => fatal_error(stderr)?.map(|last| {
            let earlier = errors(stderr).unwrap_or_default();
            earlier.into_iter().chain([last]).collect()
        }),
        Some(1) => errors(stderr),
        _ => None,
    };
    Err(match errors.filter(|errors| !errors.is_empty()) {
        Some(errors) => Run::stopped(errors),
        None => Run::failure(&finished),
    })
}

/// Why a run gave no output, in a few words.
pub(super) fn reason(run: &Run) -> String {
    match run {
        Run::Rejected { errors, .. } => errors[0].diagnostic.message.clone(),
        Run::Failed(why) | Run::TimedOut(why) => format!("it {why}"),
        _ => "it refuses the target".into(),
    }
}

fn error_messages(stderr: &str) -> impl Iterator<Item = &str> {
    (stderr.lines()).filter_map(|line| Some(line.split_once("error: ")?.1))
}

/// The header that an `#include` or `#embed` did not find.
pub(super) fn missing_header(stderr: &str) -> Option<&str> {
    error_messages(stderr).find_map(|message| {
        Some(
            message
                .strip_prefix('\'')?
                .split_once("' file not found")?
                .0,
        )
    })
}

/// What to say if clang never saw the whole input.
fn unread_file(stderr: &str) -> Option<String> {
    if let Some(name) = missing_header(stderr) {
        let advice = match name.starts_with("__clang_") {
            true => {
                "that header comes with a whole clang, and not with zig: name one with --toolchain"
            }
            false => "name its folder with -I",
        };
        return Some(format!("says '{name}' file not found; {advice}"));
    }
    let is_unread = |message: &&str| {
        UNREAD_FILE.iter().any(|start| message.starts_with(start))
            || message.ends_with("modified since it was first processed")
    };
    let message = error_messages(stderr).find(is_unread)?;
    Some(format!("could not read a file: {message}"))
}

/// The name that an error says is not declared, or not for the device.
pub(super) fn unknown_name(message: &str) -> Option<&str> {
    let rest = (UNKNOWN_NAME.iter()).find_map(|start| message.strip_prefix(start))?;
    // A member of a class is not the headers' to declare.
    let is_member = message.starts_with("no member") && !message.contains(" namespace");
    let name = rest.trim_start_matches('\'').split(['\'', ' ']).next();
    name.filter(|_| !is_member)
}

/// The names that `#if` took for 0, under `-Wundef`.
pub(super) fn undefined_macros(stderr: &str) -> impl Iterator<Item = &str> {
    stderr.lines().filter_map(|line| {
        let (_, rest) = line.split_once(": warning: '")?;
        Some(rest.split_once("' is not defined, evaluates to 0")?.0)
    })
}

/// The warnings about the input and the user's headers, less those that our own doing draws.
pub(super) fn warnings(job: &Job, stderr: &str) -> Vec<Diagnostic> {
    let is_ours = |message: &str| {
        let redefines = |(name, _): &Definition| message.starts_with(&format!("'{name}' macro re"));
        message.ends_with("[-Wundef]") && !job.extra_args().any(|arg| arg == "-Wundef")
            || prelude::qualifiers(job.lang).iter().any(redefines)
    };
    let warning = |line| {
        let (place, rest) = placed(line)?;
        let message = rest.strip_prefix("warning: ").filter(|it| !is_ours(it))?;
        Some(Diagnostic {
            message: message.into(),
            ..place
        })
    };
    stderr.lines().filter_map(warning).collect()
}

/// A diagnostic's place in the source. Assembly from a library or from outside any function has
/// only a line of its own text.
fn placed(line: &str) -> Option<(Diagnostic, &str)> {
    let (place, rest) = place_of(line)?;
    let is_in_source = !line.starts_with("<inline asm>:");
    Some((
        Some(place).filter(|_| is_in_source).unwrap_or_default(),
        rest,
    ))
}

fn unknown_chip(job: &Job, stderr: &str) -> Option<ConfigFault> {
    let ending = format!(" gpu architecture: {}", job.config.target().name);
    let line = unplaced(stderr).find(|line| line.contains(&ending))?;
    Some(ConfigFault::UnknownTarget(message_of(line).into()))
}

/// What the driver said of an argument under test. It only warns of one that it ignores.
fn refused_argument(job: &Job, stderr: &str) -> Option<String> {
    /// `-mllvm` options are quoted with one dash or two, and with or without their value.
    fn option_name(word: &str) -> Option<&str> {
        let name = word.strip_prefix(['-', '+'])?.trim_start_matches('-');
        name.split('=').next().filter(|name| !name.is_empty())
    }
    let is_tested = |name: &str| {
        job.probe_args
            .iter()
            .any(|arg| option_name(arg) == Some(name))
    };
    let is_named = |line: &&str| {
        line.split([' ', '\'', ':'])
            .filter_map(option_name)
            .any(is_tested)
    };
    // A flag can stand for a feature of another name. The controls showed no ignored one.
    let is_ignored =
        |line: &str| !job.probe_args.is_empty() && line.ends_with("(ignoring feature)");
    unplaced(stderr)
        .find(|line| is_named(line) || is_ignored(line))
        .map(|line| message_of(line).into())
}

/// The lines before any that is about the input.
pub(super) fn unplaced(stderr: &str) -> impl Iterator<Item = &str> {
    stderr.lines().take_while(|line| place_of(line).is_none())
}

pub(super) fn message_of(line: &str) -> &str {
    let split = ["error: ", "warning: ", "): "]
        .iter()
        .find_map(|lead| line.split_once(lead));
    split.map_or(line, |(_, message)| message)
}

/// The back end's refusal of one function. `None` for a crash.
fn fatal_error(stderr: &str) -> Result<Option<Blame>, Run> {
    let Some(why) = ir::refusal(stderr) else {
        return Ok(None);
    };
    let why = why.map_err(Run::Config)?;
    let function = stderr
        .lines()
        .find_map(|line| Some(line.split_once(" on function '@")?.1));
    // In a batch, the remarks make the back end print each node's place.
    let why = why.split(", <stdin>:").next().unwrap_or_default();
    Ok(Some(Blame {
        diagnostic: Diagnostic::new(why),
        symbol: function.and_then(kernel_in),
        sure: true,
    }))
}

/// The errors in the input. `None` if one is about something else.
fn errors(stderr: &str) -> Option<Vec<Blame>> {
    let mut errors: Vec<Blame> = Vec::new();
    let mut unowned = Vec::new();
    for line in stderr
        .lines()
        .take_while(|line| !line.contains("error in backend: "))
    {
        if let Some((place, rest)) = placed(line) {
            let message = rest
                .strip_prefix("error: ")
                .or(rest.strip_prefix("fatal error: "));
            errors.extend(message.map(|message| {
                Diagnostic {
                    message: message.into(),
                    ..place
                }
                .into()
            }));
        } else if let Some(message) = line
            .strip_prefix("error: ")
            .or(line.strip_prefix("fatal error: "))
        {
            let says = |texts: &[&str]| texts.iter().any(|text| message.contains(text));
            if says(&PRINTER_ERRORS) {
                unowned.push(errors.len());
            } else if !says(&PLACELESS_ERRORS) {
                return None;
            }
            errors.push(Diagnostic::new(message).into());
        } else if let Some(number) = remark_line(line) {
            for index in unowned.drain(..) {
                errors[index].diagnostic.line = Some(number);
            }
        }
    }
    Some(errors)
}

fn remark_line(line: &str) -> Option<usize> {
    let (place, _) = line.strip_prefix("<stdin>:")?.split_once(": remark: ")?;
    place.split(':').next()?.parse().ok()
}
