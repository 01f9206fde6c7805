//! A query such as `wmma.f32_16x16x16_f16 and wave == 32`.
//!
//! minijinja does the parsing and evaluation. Probe ids are not Jinja names (a part may start with
//! a digit, and one id may be the start of another), so each is swapped for a variable first.

use super::compared_with;
use crate::error::{Error, Result};
use crate::text::is_name_char;
use minijinja::{Environment, UndefinedBehavior, Value};
use std::sync::LazyLock;

const KEYWORDS: [&str; 8] = ["and", "or", "not", "in", "if", "else", "true", "false"];

/// Every word is swapped for a variable, so an expression can call no function or filter.
static ENVIRONMENT: LazyLock<Environment> = LazyLock::new(|| {
    let mut environment = Environment::empty();
    environment.set_undefined_behavior(UndefinedBehavior::Strict);
    environment
});

#[derive(Clone, Debug)]
pub(crate) struct Expression {
    text: String,
    jinja: String,
    names: Vec<Name>,
}

/// A name in an expression.
#[derive(Clone, Debug)]
pub(crate) struct Name {
    pub text: String,
    /// Whether it is compared or calculated with. If not, it stands for yes or no.
    pub wants_value: bool,
    /// Whether it is written in `native( )`.
    pub wants_native: bool,
    /// Whether it is ordered or calculated with, which text cannot be.
    wants_number: bool,
    /// The literals that it is tested for being equal to, as they are written.
    pub(super) literals: Vec<String>,
}

impl Expression {
    pub(crate) fn parse(text: &str) -> Result<Self> {
        let (tokens, natives) = without_native_calls(text)?;
        let (mut jinja, mut names) = (String::new(), Vec::new());
        for (index, &token) in tokens.iter().enumerate() {
            let unquoted = token.trim_matches(['"', '\'']);
            let lower = token.to_ascii_lowercase();
            match token {
                "&&" => jinja += "and",
                "||" => jinja += "or",
                "!" => jinja += "not",
                // Flag values that look like numbers are numbers, however the query writes them.
                _ if is_number(unquoted) => jinja += unquoted,
                // Alone, these are PTX opcodes.
                _ if KEYWORDS.contains(&lower.as_str())
                    && !matches!(tokens[..], ["and" | "or" | "not"]) =>
                {
                    jinja += &lower
                }
                _ if token.starts_with(is_name_char) => {
                    let before = tokens[..index].iter().rev().find(|token| **token != "(");
                    let after = tokens[index + 1..].iter().find(|token| **token != ")");
                    let neighbours = || before.into_iter().chain(after).copied();
                    let is_one_of = |token: &str, signs: &str| {
                        token != "!" && token.starts_with(|c| signs.contains(c))
                    };
                    let is_operator = |token| token == "in" || is_one_of(token, "<>=!+-*/%[]~,");
                    let literals = compared_with(&tokens, index).into_iter();
                    let wants_native = natives.contains(&index);
                    jinja += &format!("name{}", names.len());
                    names.push(Name {
                        text: token.into(),
                        wants_value: !wants_native
                            && (neighbours().any(is_operator) || after == Some(&"not")),
                        wants_native,
                        wants_number: neighbours().any(|token| is_one_of(token, "<>+-*/%")),
                        literals: literals.map(String::from).collect(),
                    });
                }
                _ => jinja += token,
            }
            jinja.push(' ');
        }
        let expression = Self {
            text: text.trim().into(),
            jinja,
            names,
        };
        if !expression.is_one_name() {
            ENVIRONMENT
                .compile_expression(&expression.jinja)
                .map_err(|error| expression.fault(&error))?;
        }
        Ok(expression)
    }

    pub(crate) fn names(&self) -> &[Name] {
        &self.names
    }

    pub(super) fn names_mut(&mut self) -> &mut [Name] {
        &mut self.names
    }

    pub(crate) fn is_one_name(&self) -> bool {
        matches!(&self.names[..], [name] if name.text == self.text)
    }

    /// `values` has one for each name.
    pub(super) fn evaluate(&self, mut values: Vec<Value>) -> Result<Value> {
        if self.is_one_name() {
            return Ok(values.remove(0));
        }
        let mut scope = Vec::new();
        for (index, (name, value)) in self.names.iter().zip(&values).enumerate() {
            if name.wants_number && value.as_str().is_some() {
                return Err(Error::Invalid(format!(
                    "`{}` is \"{value}\" here, which is no number; compare it with == or in",
                    name.text
                )));
            }
            scope.push((format!("name{index}"), value.clone()));
        }
        let value = ENVIRONMENT
            .compile_expression(&self.jinja)
            .and_then(|compiled| compiled.eval(Value::from_pairs(scope)));
        value.map_err(|error| match values.iter().position(Value::is_undefined) {
            Some(index) if error.kind() == minijinja::ErrorKind::UndefinedError => {
                let name = &self.names[index].text;
                Error::NoVerdict(format!("`{name}` is unsupported and so has no value; put `{name} and` before the comparison"))
            }
            _ => self.fault(&error),
        })
    }

    fn fault(&self, error: &minijinja::Error) -> Error {
        let why = match (error.kind(), error.detail()) {
            (minijinja::ErrorKind::InvalidOperation, Some(detail)) => detail.into(),
            (kind, Some(detail)) => format!("{kind}: {detail}"),
            (kind, None) => kind.to_string(),
        };
        let advice = advice(&tokens(&self.text));
        Error::Invalid(format!("in the expression `{}`: {why}{advice}", self.text))
    }
}

fn is_name(token: &str) -> bool {
    token.starts_with(is_name_char) && !KEYWORDS.contains(&&*token.to_ascii_lowercase())
}

/// For a faulty expression that looks like a pattern, an instruction or a call.
fn advice(tokens: &[&str]) -> &'static str {
    let is_operand = |token: &str| is_name(token) || ["%", "[", "{", "(", ";"].contains(&token);
    match *tokens {
        ["*", name] | [name, "*"] | ["*", name, "*"] | [name, ".", "*"] if is_name(name) => {
            "; `asmcaps isa` lists the instructions that match a pattern"
        }
        [name, next, ..] if is_name(name) && is_operand(next) => {
            "; give a name alone, join names with `and` or `or`, or give whole code to `asmcaps check -e`"
        }
        _ => "",
    }
}

/// The tokens with each `native(ID)` as just its `ID`, and the places of those.
fn without_native_calls(text: &str) -> Result<(Vec<&str>, Vec<usize>)> {
    let (all, mut kept, mut natives) = (tokens(text), Vec::new(), Vec::new());
    let is_id = |token: &str| is_name(token) && !is_number(token);
    let mut rest = &all[..];
    loop {
        rest = match rest {
            ["native", "(", name, ")", rest @ ..] if is_id(name.trim_matches(['"', '\''])) => {
                natives.push(kept.len());
                kept.push(name.trim_matches(['"', '\'']));
                rest
            }
            ["native", "(", ..] => {
                return Err(Error::Invalid(format!(
                    "in the expression `{}`: native( ) takes one probe, as in native(ptx.mma.m16n8k64.s4)",
                    text.trim()
                )));
            }
            [token, rest @ ..] => {
                kept.push(*token);
                rest
            }
            [] => return Ok((kept, natives)),
        };
    }
}

pub(super) fn is_number(token: &str) -> bool {
    let is_digits = |text: &str, radix| !text.is_empty() && text.chars().all(|c| c.is_digit(radix));
    token
        .strip_prefix("0x")
        .is_some_and(|hex| is_digits(hex, 16))
        || token.splitn(2, '.').all(|part| is_digits(part, 10))
}

pub(crate) fn tokens(text: &str) -> Vec<&str> {
    let mut tokens = Vec::new();
    let mut rest = text.trim_start();
    while let Some(first) = rest.chars().next() {
        let length = match first {
            '"' | '\'' => rest[1..].find(first).map_or(rest.len(), |end| end + 2),
            _ if is_name_char(first) => {
                let joins = |at: usize, c| {
                    let is_followed = |by: usize| rest[at + by..].starts_with(is_name_char);
                    match c {
                        '.' => is_followed(1),
                        '-' => is_followed(1) && !is_number(&rest[..at]),
                        // A PTX modifier, such as `.shared::cta` or `.sp::2:4`.
                        ':' => {
                            rest[..at].contains('.')
                                && (rest[at..].starts_with("::") && is_followed(2)
                                    || rest[..=at].contains("::") && is_followed(1))
                        }
                        _ => false,
                    }
                };
                rest.char_indices()
                    .find(|&(at, c)| !is_name_char(c) && !joins(at, c))
                    .map_or(rest.len(), |(at, _)| at)
            }
            _ if ["&&", "||", "==", "!=", "<=", ">=", "//", "**"]
                .iter()
                .any(|pair| rest.starts_with(pair)) =>
            {
                2
            }
            _ => first.len_utf8(),
        };
        tokens.push(&rest[..length]);
        rest = rest[length..].trim_start();
    }
    tokens
}
