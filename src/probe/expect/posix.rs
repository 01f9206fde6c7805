//! FileCheck's regular expressions, which are POSIX extended ones, on the `regex` crate.
//!
//! The dialects differ in silence: `\d` is the letter d to FileCheck, `[^x]` stops at the end of a
//! line, and a backslash in brackets is itself. So each expression is translated, never passed on.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};

use regex::bytes::{Regex, RegexBuilder};

const CLASSES: [&str; 12] = [
    "alnum", "alpha", "blank", "cntrl", "digit", "graph", "lower", "print", "punct", "space",
    "upper", "xdigit",
];
/// POSIX's `RE_DUP_MAX`.
const MOST_REPEATS: u32 = 255;

pub(super) struct Posix {
    anywhere: Regex,
    /// Matches a whole text but for one byte at each end, which anchors need to see.
    exactly: Regex,
    pub crosses_lines: bool,
}

impl Posix {
    /// Compiles each expression once a process: a catalogue repeats a few of them many times.
    pub(super) fn compile(source: &str) -> Result<Arc<Self>, String> {
        static COMPILED: Mutex<BTreeMap<String, Arc<Posix>>> = Mutex::new(BTreeMap::new());
        let mut compiled = COMPILED.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = compiled.get(source) {
            return Ok(known.clone());
        }
        let new = Self::new(source);
        let new = Arc::new(new.map_err(|why| format!("the regular expression `{source}` {why}"))?);
        compiled.insert(source.to_owned(), new.clone());
        Ok(new)
    }

    fn new(source: &str) -> Result<Self, String> {
        let mut translator = Translator {
            rest: source.as_bytes(),
            crosses_lines: false,
        };
        let translated = translator.translate()?;
        let build = |regex: &str| {
            let built = RegexBuilder::new(regex)
                .unicode(false)
                .multi_line(true)
                .build();
            built.map_err(|_| "is too large".to_owned())
        };
        Ok(Posix {
            anywhere: build(&translated)?,
            exactly: build(&format!(r"\A(?s:.)(?:{translated})(?s:.)\z"))?,
            crosses_lines: translator.crosses_lines,
        })
    }

    /// Where the first match at or after `from` starts.
    pub(super) fn first_start(&self, text: &[u8], from: usize) -> Option<usize> {
        self.anywhere.find_at(text, from).map(|found| found.start())
    }

    /// Whether just `span` matches. The text must have a byte on each side of it.
    pub(super) fn spans(&self, text: &[u8], span: Range<usize>) -> bool {
        self.exactly.is_match(&text[span.start - 1..=span.end])
    }
}

struct Translator<'a> {
    rest: &'a [u8],
    crosses_lines: bool,
}

impl Translator<'_> {
    fn translate(&mut self) -> Result<String, String> {
        const EMPTY_BRANCH: &str = "has an empty alternative; use `?`";
        let mut result = String::new();
        let mut depth = 0_usize;
        let mut repeatable = false;
        let mut previous = None;
        while let Some(byte) = self.next() {
            let is_bound = byte == b'{' && self.rest.first().is_some_and(u8::is_ascii_digit);
            let repeats = is_bound || b"*+?".contains(&byte);
            match (previous, byte) {
                _ if repeats && !repeatable => {
                    return Err(format!("has nothing for `{}` to repeat", byte as char));
                }
                (None | Some(b'(' | b'|'), b'|') | (Some(b'|'), b')') => {
                    return Err(EMPTY_BRANCH.into());
                }
                (_, b'(') => depth += 1,
                (_, b')') => depth = depth.checked_sub(1).ok_or("has a `)` with no `(`")?,
                _ => {}
            }
            result += &match byte {
                _ if is_bound => self.bound()?,
                b'(' => "(?:".into(),
                b')' | b'|' | b'*' | b'+' | b'?' | b'.' | b'^' | b'$' => (byte as char).into(),
                b'[' => self.bracket()?,
                b'\\' => {
                    self.refuse_escaped_letter()?;
                    literal(self.next().ok_or("ends in a backslash")?)
                }
                _ => literal(byte),
            };
            repeatable = !repeats && !b"(|^".contains(&byte);
            previous = Some(byte);
        }
        match previous {
            Some(b'|') => Err(EMPTY_BRANCH.into()),
            _ if depth > 0 => Err("has a `(` with no `)`".into()),
            _ => Ok(result),
        }
    }

    fn next(&mut self) -> Option<u8> {
        self.rest.split_off_first().copied()
    }

    fn eat(&mut self, text: &str) -> bool {
        let rest = self.rest.strip_prefix(text.as_bytes());
        rest.map(|rest| self.rest = rest).is_some()
    }

    /// The text up to `end`, which is passed too.
    fn until(&mut self, end: u8) -> Option<String> {
        let length = self.rest.iter().position(|&byte| byte == end)?;
        let text = String::from_utf8_lossy(&self.rest[..length]).into_owned();
        self.rest = &self.rest[length + 1..];
        Some(text)
    }

    fn refuse_escaped_letter(&self) -> Result<(), String> {
        match self.rest.first().map(|&byte| byte as char) {
            Some(letter) if letter.is_ascii_alphanumeric() => Err(format!(
                "has `\\{letter}`, which POSIX lacks; use a class such as `[0-9]` or \
                 `[[:space:]]`, or `[[:<:]]` and `[[:>:]]` for the ends of a word"
            )),
            _ => Ok(()),
        }
    }

    /// What follows the `{` of `{2}`, `{2,}` or `{2,4}`.
    fn bound(&mut self) -> Result<String, String> {
        let text = self.until(b'}');
        let text = text.ok_or("has a `{` with no `}`; before `}}`, write `(x{2})`")?;
        let count = |digits: &str| {
            let count = digits.parse::<u32>().ok();
            count.filter(|&n| n <= MOST_REPEATS && !digits.starts_with('+'))
        };
        let (least, most) = match text.split_once(',') {
            None => (count(&text), count(&text)),
            Some((least, "")) => (count(least), count(least)),
            Some((least, most)) => (count(least), count(most)),
        };
        match (least, most) {
            (Some(least), Some(most)) if least <= most => Ok(format!("{{{text}}}")),
            _ => Err(format!(
                "has the bad count `{{{text}}}`; counts go from 0 to {MOST_REPEATS}"
            )),
        }
    }

    /// What follows a `[`.
    fn bracket(&mut self) -> Result<String, String> {
        if self.eat("[:<:]]") {
            return Ok(r"(?:\b{start})".into());
        }
        if self.eat("[:>:]]$") || self.eat("[:>:]][[:>:]]") {
            return Err(
                "has an anchor after the end of a word, which FileCheck never matches".into(),
            );
        }
        if self.eat("[:>:]]") {
            return Ok(r"(?:\b{end})".into());
        }
        let negated = self.eat("^");
        let mut members = String::new();
        while members.is_empty() || !self.eat("]") {
            if self.eat("[:") {
                let name = self.until(b':').filter(|_| self.eat("]"));
                let name = name.filter(|name| CLASSES.contains(&name.as_str()));
                let name = name.ok_or("has an unknown character class")?;
                self.crosses_lines |= !negated && matches!(name.as_str(), "space" | "cntrl");
                members += &format!("[:{name}:]");
                continue;
            }
            let low = self.member()?;
            members += &literal(low);
            if low == b'-' {
                if members != literal(b'-') && !self.rest.starts_with(b"]") {
                    return Err("has a `-` that is neither first nor last in its brackets".into());
                }
            } else if !self.rest.starts_with(b"-]") && self.eat("-") {
                let high = self.member()?;
                if high < low {
                    return Err("has a range that runs backwards".into());
                }
                members += &format!("-{}", literal(high));
            }
        }
        Ok(if negated {
            format!(r"[^\n{members}]")
        } else {
            format!("[{members}]")
        })
    }

    fn member(&mut self) -> Result<u8, String> {
        if self.eat("[.") || self.eat("[=") {
            return Err("has a collating element, which is not supported".into());
        }
        let byte = self.next().ok_or("has a `[` with no `]`")?;
        if byte == b'\\' {
            self.refuse_escaped_letter()?;
        }
        Ok(byte)
    }
}

fn literal(byte: u8) -> String {
    format!(r"\x{byte:02X}")
}
