//! Stops a template whose values grow without bound.
//!
//! minijinja counts 64 bytes as one step, so the limit on steps alone would let a string double
//! to a gigabyte. A value can be kept for the next doubling only by a `set`, as a macro's argument
//! or by being written, so each of those checks its size.

use super::jinja::{invalid, statements};
use crate::text::{is_identifier, is_name_char, leading_name};
use minijinja::value::{Rest, ValueKind};
use minijinja::{Environment, Error, Value};

/// The doubling that passes it takes five times as much memory.
const MAX_BYTES: usize = 32 << 20;
const ITEM_BYTES: usize = 32;
const CHECK: &str = "asmcaps_check_size";
/// What goes round the names, at the end of a statement's tag.
const BEFORE: &str = "%}{% do asmcaps_check_size(";
const AFTER: &str = ")\t";

pub(super) fn add_checks(environment: &mut Environment) {
    environment.add_function(CHECK, |values: Rest<Value>| {
        values.iter().try_for_each(check_size)
    });
    environment.set_formatter(|output, state, value| {
        check_size(value)?;
        minijinja::escape_formatter(output, state, value)
    });
}

pub(crate) fn check_size(value: &Value) -> Result<(), Error> {
    let bytes = match value.kind() {
        ValueKind::String => value.as_str().map_or(0, str::len),
        ValueKind::Seq => value.len().unwrap_or(0).saturating_mul(ITEM_BYTES),
        _ => 0,
    };
    match bytes > MAX_BYTES {
        true => Err(invalid(format!(
            "a value in the template passes the limit of {} MiB",
            MAX_BYTES >> 20
        ))),
        false => Ok(()),
    }
}

/// The variables that a statement gives values to, as a list of arguments.
fn assigned(statement: &str) -> Option<String> {
    // Otherwise the tag's end was sought too soon, in a string.
    let open_quote = statement.chars().fold(None, |open, c| match (open, c) {
        (None, '"' | '\'') => Some(c),
        (Some(quote), _) if quote == c => None,
        _ => open,
    });
    let keyword = leading_name(statement);
    let rest = Some(&statement[keyword.len()..]).filter(|_| open_quote.is_none())?;
    match keyword {
        "set" => {
            let targets = rest.split_once('=')?.0.trim();
            let is_plain = |c| is_name_char(c) || ".,() ".contains(c);
            targets.chars().all(is_plain).then(|| targets.into())
        }
        "macro" => {
            let parameters = rest.split_once('(')?.1.split(',');
            let names = parameters.map(|it| leading_name(it.trim_start()));
            Some(Vec::from_iter(names.filter(|it| is_identifier(it) && *it != "not")).join(", "))
        }
        _ => None,
    }
}

/// The source with a check after each such statement.
pub(super) fn checked(source: String) -> String {
    let (mut checked, mut done) = (String::new(), 0);
    for (statement, end) in statements(&source) {
        if let Some(names) = assigned(statement) {
            checked.extend([&source[done..end], BEFORE, &names, AFTER]);
            done = end;
        }
    }
    match done {
        0 => source,
        _ => checked + &source[done..],
    }
}

/// The column that an offset in a checked source has in the author's.
pub(crate) fn column(source: &str, offset: usize) -> usize {
    let before = source.get(..offset).unwrap_or(source);
    let line = before.rsplit('\n').next().unwrap_or_default();
    let mut pieces = Vec::from_iter(line.split(BEFORE));
    for piece in &mut pieces[1..] {
        *piece = piece.split_once(AFTER).map_or("", |(_, rest)| rest);
    }
    pieces.concat().chars().count() + 1
}
