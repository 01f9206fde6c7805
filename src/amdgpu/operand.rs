//! Operands and modifiers: where each ends, and what it stands for.

use super::number::{Number, float, integer};
use super::statement::{is_listed, is_word, split_word};
use std::ops::Range;

/// Scalar registers that have a name and no number.
const NAMED: &str = "vcc vcc_lo vcc_hi exec exec_lo exec_hi m0 null scc vccz execz flat_scratch \
    flat_scratch_lo flat_scratch_hi xnack_mask xnack_mask_lo xnack_mask_hi tba tba_lo tba_hi tma tma_lo tma_hi \
    shared_base shared_limit private_base private_limit pops_exiting_wave_id flat_scratch_base_lo flat_scratch_base_hi";

/// An operand or a modifier.
pub(crate) struct Operand<'a> {
    /// The `offset` of `offset:4`.
    pub name: Option<&'a str>,
    /// What follows any name, for [`Value::parse`].
    pub text: &'a str,
    /// Where that is in the statement.
    pub span: Range<usize>,
    /// LLVM prints no comma before the first operand, or before a modifier.
    pub follows_comma: bool,
}

impl<'a> Operand<'a> {
    /// What a modifier is called, whether it is `offset:4` or `glc`.
    pub(crate) fn keyword(&self) -> &'a str {
        self.name.unwrap_or(self.text)
    }
}

/// The operands of a text, from the offset `at` on.
pub(crate) fn list(whole: &str, mut at: usize) -> impl Iterator<Item = Operand<'_>> {
    std::iter::from_fn(move || {
        let rest = whole[at..].trim_start_matches(|c: char| c == ',' || c.is_whitespace());
        rest.chars().next()?;
        let follows_comma = whole[at..].trim_start().starts_with(',');
        let (name, rest) = named(rest).map_or((None, rest), |(name, rest)| (Some(name), rest));
        let text = rest[..value_length(rest)].trim_end();
        let start = whole.len() - rest.len();
        at = start + text.len();
        Some(Operand {
            name,
            text,
            span: start..at,
            follows_comma,
        })
    })
}

/// Splits `name: rest`.
fn named(text: &str) -> Option<(&str, &str)> {
    let (name, rest) = split_word(text);
    let rest = rest.trim_start().strip_prefix(':')?;
    (!name.is_empty()).then(|| (name, rest.trim_start()))
}

/// A value ends at a comma, or at a space that is beside no operator.
fn value_length(text: &str) -> usize {
    let is_operator = |c: char| "+-*/%&|^<>=!~".contains(c);
    let is_absolute_value = text.trim_start_matches('-').starts_with('|');
    let mut depth = 0usize;
    for (at, c) in text.char_indices() {
        match c {
            '(' | '[' => depth += 1,
            ')' | ']' => depth = depth.saturating_sub(1),
            ',' if depth == 0 => return at,
            ' ' | '\t' if depth == 0 => {
                let (before, after) = (text[..at].trim_end(), text[at..].trim_start());
                let is_closed = is_absolute_value && before.matches('|').count() == 2;
                let goes_on = before.ends_with(is_operator) && !is_closed
                    || after.starts_with(is_operator)
                    || after.starts_with(['[', '(']);
                if !goes_on || named(after).is_some() {
                    return at;
                }
            }
            _ => {}
        }
    }
    text.len()
}

#[derive(Debug, PartialEq)]
pub(crate) enum Value {
    Registers(Registers),
    /// `[v4, v0]`. In an image's address they need not be consecutive.
    List(Vec<Registers>),
    /// A constant, a symbol or an expression.
    Integer(Number),
    Float(f64),
}

impl Value {
    pub(crate) fn parse(text: &str) -> Option<Self> {
        let number = call("lit", text).unwrap_or(text);
        let list =
            between("[", text, "]").and_then(|it| it.split(',').map(Registers::parse).collect());
        list.map(Self::List)
            .or_else(|| Registers::parse(text).map(Self::Registers))
            .or_else(|| float(number).map(Self::Float))
            .or_else(|| expression(number).map(Self::Integer))
    }
}

/// A register file. The values are those that the generator's resolve.s gives.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[repr(u8)]
pub(crate) enum File {
    Vector = b'v',
    Accumulator = b'a',
    Scalar = b's',
    Trap = b't',
    Named = b'x',
}

#[derive(Debug, PartialEq)]
pub(crate) struct Registers {
    pub file: File,
    pub first: Number,
    /// `None` for a named register, whose width is for the assembler to judge.
    pub count: Option<Number>,
    pub is_negated: bool,
    pub is_absolute: bool,
    /// Whether it is the upper 16 bits, as `v0.h` is.
    pub is_high: bool,
}

impl Registers {
    /// A list is taken to be consecutive, which the assembler sees to outside an image's address.
    pub(crate) fn parse(text: &str) -> Option<Self> {
        let negated = call("neg", text).or(text.strip_prefix('-'));
        let text = negated.unwrap_or(text).trim();
        let absolute = between("|", text, "|").or(call("abs", text));
        let text = absolute.unwrap_or(text).trim();
        let high = text.strip_suffix(".h");
        let (file, first, count) = registers(high.or(text.strip_suffix(".l")).unwrap_or(text))?;
        Some(Self {
            file,
            first,
            count,
            is_negated: negated.is_some(),
            is_absolute: absolute.is_some(),
            is_high: high.is_some(),
        })
    }

    pub(crate) fn is_modified(&self) -> bool {
        self.is_negated || self.is_absolute
    }
}

fn between<'a>(open: &str, text: &'a str, close: &str) -> Option<&'a str> {
    text.strip_prefix(open)?.strip_suffix(close)
}

fn call<'a>(function: &str, text: &'a str) -> Option<&'a str> {
    between("(", text.strip_prefix(function)?, ")")
}

fn registers(text: &str) -> Option<(File, Number, Option<Number>)> {
    let is_named = || is_listed(NAMED, text.strip_prefix("src_").unwrap_or(text));
    numbered(text).or_else(|| is_named().then(|| (File::Named, 0.into(), None)))
}

fn numbered(text: &str) -> Option<(File, Number, Option<Number>)> {
    if let Some(list) = between("[", text, "]") {
        let members = list.split(',').map(|member| registers(member.trim()));
        let members: Vec<_> = members.collect::<Option<_>>()?;
        let (file, first, _) = members[0].clone();
        return Some((file, first, Some((members.len() as i64).into())));
    }
    let prefixes = [
        ("v", File::Vector),
        ("s", File::Scalar),
        ("acc", File::Accumulator),
        ("a", File::Accumulator),
        ("ttmp", File::Trap),
    ];
    let (file, rest) = prefixes
        .iter()
        .find_map(|(prefix, file)| Some((*file, text.strip_prefix(prefix)?)))?;
    let Some(range) = between("[", rest.trim_start(), "]") else {
        let number: u32 = rest.parse().ok().filter(|_| !rest.starts_with('+'))?;
        return Some((file, i64::from(number).into(), Some(1.into())));
    };
    Some(match range.split_once(':') {
        None => (file, expression(range)?, Some(1.into())),
        Some((first, last)) => {
            let first = expression(first)?;
            let count = expression(last)?.minus(&first).plus(1);
            (file, first, Some(count))
        }
    })
}

/// `v[8:11]` for `v[8:8+3]`.
pub(crate) fn added_up(text: &str) -> String {
    let parts = text.split_inclusive(['[', ':', ']']).map(|part| {
        let terms = part.strip_suffix([':', ']'])?;
        let sum: Option<i64> = terms.split('+').map(|term| integer(term.trim())).sum();
        Some(format!("{}{}", sum?, &part[terms.len()..]))
    });
    let written = text.split_inclusive(['[', ':', ']']);
    (parts
        .zip(written)
        .map(|(sum, part)| sum.unwrap_or(part.into())))
    .collect()
}

/// One integer expression, with nothing after it. Its value is left to the assembler.
pub(crate) fn expression(text: &str) -> Option<Number> {
    let is_name = |c: char| is_word(c) || "@\\".contains(c);
    let plain = text.replace("\\()", "");
    let (mut rest, mut depth, mut follows_term) = (plain.trim(), 0u32, false);
    while let Some(next) = rest.chars().next() {
        let length = rest.find(|c| !is_name(c)).unwrap_or(rest.len());
        let (token, after) = rest.split_at(length.max(next.len_utf8()));
        let is_modifier = is_listed("abs neg sext lit lit64", token) && after.starts_with('(');
        follows_term = match next {
            _ if length > 0 => {
                let is_other = is_modifier
                    || token == "off"
                    || float(token).is_some()
                    || registers(token).is_some();
                (!follows_term && !is_other).then_some(true)?
            }
            '(' => {
                depth += 1;
                false
            }
            ')' => {
                depth = depth.checked_sub(1)?;
                true
            }
            ',' if depth > 0 => false,
            '-' | '+' | '~' | '!' => false,
            '*' | '/' | '%' | '^' if follows_term => false,
            '<' | '>' | '=' | '&' | '|' if rest.len() < plain.trim().len() => false,
            _ => return None,
        };
        rest = after.trim_start();
    }
    (follows_term && depth == 0).then(|| Number::of(text))
}

#[test]
fn operands_end_where_the_assembler_ends_them() {
    let line = "v[a : a+1], -|v1| clamp offset: K * 4 + 1 op_sel:[0,1] glc \n";
    let read = list(line, 0).map(|it| format!("{}={}", it.name.unwrap_or(""), &line[it.span]));
    let expected = "=v[a : a+1]; =-|v1|; =clamp; offset=K * 4 + 1; op_sel=[0,1]; =glc";
    assert_eq!(Vec::from_iter(read).join("; "), expected);
}

#[test]
fn an_operand_has_the_same_value_however_it_is_spelled() {
    let value = |text| Value::parse(text).unwrap();
    assert_eq!(value("neg(abs([acc4, a5]))"), value("-|a[4:0x5]|"));
    let integers = ["-0x10", "010", "lit(0b11)"].map(value);
    assert_eq!(integers, [-16, 8, 3].map(|it| Value::Integer(it.into())));
    assert_eq!(value("-1.0"), Value::Float(-1.0));
    assert_eq!(
        value("v + 1"),
        Value::Integer(Number::Symbolic("(v + 1)".into()))
    );
    assert_eq!(
        ["1 - v0", "1 2", "off"].map(Value::parse),
        [None, None, None]
    );
}
