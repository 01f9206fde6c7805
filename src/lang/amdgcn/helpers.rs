//! Template helpers whose result is right both for real operands and inside an assembler macro,
//! where an operand is only the text `\name`.

use minijinja::{Environment, Value};

/// `s_nop N` waits N + 1 states, and every chip honours N up to 7.
const STATES_A_NOP: u16 = 8;

pub(crate) fn add_template_helpers(environment: &mut Environment) {
    environment.add_filter("at_most", at_most);
    environment.add_function("if_given", |operand: String, text: String| {
        when_blank(false, &operand, text)
    });
    environment.add_function("unless_given", |operand: String, text: String| {
        when_blank(true, &operand, text)
    });
    environment.add_function("nops", nops);
}

fn at_most(value: String, most: i64) -> Value {
    match value.trim().parse::<i64>() {
        Ok(number) => number.min(most).into(),
        // A true comparison is -1, so it masks the excess.
        Err(_) => format!("(({value})-((({value})>{most})&(({value})-{most})))").into(),
    }
}

fn when_blank(blank: bool, operand: &str, text: String) -> String {
    if operand.starts_with('\\') && !text.is_empty() {
        let directive = if blank { ".ifb" } else { ".ifnb" };
        format!("{directive} {operand}\n{text}\n.endif")
    } else if operand.trim().is_empty() == blank {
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
