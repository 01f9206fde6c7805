//! Fits each operation into the text around it: its line's indentation, a comment, a PTX guard.
//!
//! A template's expression cannot see where its value goes. So an operation's code travels with
//! marks in it, and is placed once the whole text is there.

use super::operands::{Checks, Line, TypedRegister};
use super::reader::{Reader, Within};
use crate::target::Lang;
use std::collections::{BTreeMap, HashMap};
use std::ops::RangeInclusive;

// Unicode sets these aside for a program's own use.
const START: char = '\u{fdd0}';
const NEXT_LINE: char = '\u{fdd1}';
const END: char = '\u{fdd2}';
const TEMPLATE_LINE: char = '\u{fdd3}';
/// Ends the mark of a named register.
pub(super) const NAMED: char = '\u{fdd4}';
/// The first of ten digits for a use's number, which a template's `replace` must not touch.
const ZERO: u32 = 0xfde0;

pub(super) fn digit(mark: char) -> Option<usize> {
    (mark as u32)
        .checked_sub(ZERO)
        .filter(|digit| *digit < 10)
        .map(|digit| digit as usize)
}

pub(super) fn digits(number: usize) -> String {
    let digits = number.to_string().into_bytes().into_iter();
    digits
        .filter_map(|digit| char::from_u32(ZERO + u32::from(digit - b'0')))
        .collect()
}

/// Whether any place suits this code, so that it needs no marks.
pub(super) fn is_plain(code: &str, checks: &Checks) -> bool {
    let is_one_statement = !code.contains('\n') && code.matches(';').count() < 2;
    code.is_empty() || is_one_statement && checks.lines.is_empty() && checks.typed.is_empty()
}

/// An operation's code as it goes into the template.
pub(super) fn marked(number: usize, code: &str) -> String {
    let code = code.replace('\n', &format!("\n{NEXT_LINE}"));
    format!("{}{START}{code}{END}", digits(number))
}

/// Ends a line of a template, so that [`Placed::template_lines`] tells where it went.
pub(super) fn line_mark(number: usize) -> String {
    format!("{}{TEMPLATE_LINE}", digits(number))
}

/// The indices of the lines of a use, and its number.
pub(super) type Span = (RangeInclusive<usize>, usize);

/// The finished text.
#[derive(Default)]
pub(super) struct Placed {
    pub text: String,
    /// The lines that check operands, by their index in the text, each with its use's number.
    pub checks: HashMap<usize, (usize, Line)>,
    /// Those that are in no comment, in order.
    pub spans: Vec<Span>,
    /// The number of the first [`line_mark`] in each line, by its index.
    pub template_lines: BTreeMap<usize, usize>,
    /// The first use that cannot stand where it does, and why.
    pub refused: Option<(usize, String)>,
}

/// `uses` has the checks of each use, by its number.
pub(super) fn place(text: &str, lang: Lang, uses: &[&Checks]) -> Placed {
    let mut placed = Placed::default();
    let mut out = Reader::new(lang);
    let (mut number, mut guards) = (0usize, 0);
    // What starts each further line of the operation in hand, and what follows its last.
    let (mut lead, mut ending) = (String::new(), String::new());
    let mut started = None;
    for (at, next) in text.char_indices() {
        match next {
            START => {
                let number = std::mem::take(&mut number);
                let Some(checks) = uses.get(number) else {
                    continue;
                };
                let code = text[at..].split(END).next().unwrap_or_default();
                let line = out.line();
                lead = line[..line.len() - line.trim_start().len()].into();
                let mut refuse = |why: String| _ = placed.refused.get_or_insert((number, why));
                match out.within() {
                    Within::LineComment(_) if checks.is_part => {
                        refuse("it is in a comment, and the lines that the kernel block writes after it would still run. Leave them out with {# … #}".into());
                    }
                    Within::LineComment(opener) => lead += &format!("{opener} "),
                    Within::BlockComment => {}
                    Within::Directive if code.contains('\n') => {
                        refuse(
                            "it takes several lines here, and a preprocessor directive has one"
                                .into(),
                        );
                    }
                    Within::Directive => {}
                    Within::Code => {
                        for TypedRegister { name, types, why } in &checks.typed {
                            if let Some(kind) = out.type_of(name).filter(|it| !types.contains(it)) {
                                refuse(format!("{why}, and {name} is declared {kind}"));
                            }
                        }
                        if !checks.lines.is_empty() && out.line() != lead {
                            out.push(&format!("\n{lead}"));
                        }
                        for line in &checks.lines {
                            placed.checks.insert(out.lines(), (number, line.clone()));
                            out.push(&format!("{}\n{lead}", line.text));
                        }
                        // A guard holds for one instruction, so it gets a branch to all of them.
                        if out.is_guarded()
                            && (code.matches(';').count() > 1
                                || code[START.len_utf8()..].starts_with('{'))
                        {
                            guards += 1;
                            let label = format!("$asmcaps_guard_{guards}");
                            out.push(&format!(
                                "bra {label};\n{lead}bra {label}_end;\n{lead}{label}:\n{lead}"
                            ));
                            ending = format!("\n{lead}{label}_end:");
                        }
                    }
                }
                let is_code = matches!(out.within(), Within::Code | Within::Directive);
                started = is_code.then_some((out.lines(), number));
            }
            // A template that put something before the line has placed it itself.
            NEXT_LINE if out.line().is_empty() => out.push(&lead),
            NEXT_LINE if out.line().trim().is_empty() => out.push(lead.trim_start()),
            NEXT_LINE => {}
            END => {
                let span = |(first, number)| (first..=out.lines(), number);
                placed.spans.extend(started.take().map(span));
                out.push(&std::mem::take(&mut ending));
            }
            TEMPLATE_LINE => {
                let number = std::mem::take(&mut number);
                placed.template_lines.entry(out.lines()).or_insert(number);
            }
            _ => match digit(next) {
                Some(digit) => number = number.saturating_mul(10).saturating_add(digit),
                None => out.push(next.encode_utf8(&mut [0; 4])),
            },
        }
    }
    placed.text = out.into_text();
    placed
}
