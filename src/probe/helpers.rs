//! Template helpers whose result is right both for real operands and inside an assembler macro,
//! where an operand is only the text `\name`.

use minijinja::value::ValueKind;
use minijinja::{Environment, Error, ErrorKind, Value};

/// `s_nop N` waits N + 1 states, and every chip honours N up to 7.
const STATES_A_NOP: u16 = 8;

/// Starts the value of a flag that only the assembler can work out. A symbol that holds it follows.
pub(crate) const DECIDED_BY: &str = "\\?";

pub(crate) fn add_template_helpers(environment: &mut Environment) {
    environment.add_filter("at_most", at_most);
    for (name, blank) in [("if_given", false), ("unless_given", true)] {
        environment.add_function(name, move |operand: Value, text: String| {
            if operand.is_undefined() {
                return Err(Error::from(ErrorKind::UndefinedError));
            }
            Ok(when_blank(blank, &operand, text))
        });
    }
    environment.add_function("nops", nops);
}

fn at_most(value: String, most: i64) -> Value {
    match value.trim().parse::<i64>() {
        // The assembler reads a leading zero as octal.
        Ok(number) if number.to_string() == value.trim() => number.min(most).into(),
        // A true comparison is -1, so it masks the excess.
        _ => format!("(({value})-((({value})>{most})&(({value})-{most})))").into(),
    }
}

/// The text if the operand is blank, or if it is not: at once, or by a test for the assembler.
pub(crate) fn when_blank(blank: bool, operand: &Value, text: String) -> String {
    let is_false = operand.kind() == ValueKind::Bool && !operand.is_true();
    let operand = operand.to_string();
    if text.is_empty() {
        text
    } else if let Some(symbol) = operand.strip_prefix(DECIDED_BY) {
        let directive = if blank { ".ifeq" } else { ".ifne" };
        format!("{directive} {symbol}\n{text}\n.endif")
    } else if operand.starts_with('\\') {
        let directive = if blank { ".ifb" } else { ".ifnb" };
        format!("{directive} {operand}\n{text}\n.endif")
    } else if (is_false || operand.trim().is_empty()) == blank {
        text
    } else {
        String::new()
    }
}

fn nops(states: u16) -> String {
    let nops = (0..states)
        .step_by(STATES_A_NOP.into())
        .map(|done| format!("s_nop {}", (states - done).min(STATES_A_NOP) - 1));
    nops.collect::<Vec<_>>().join("\n")
}
