//! Cuts a preprocessor's output into tokens, each with its place in the file that it came from.

use crate::toolchain::llvm::markers::Marker;
use regex::regex;

/// A word, a literal or one mark of punctuation.
#[derive(Clone, Copy)]
pub(super) struct Token<'a> {
    pub text: &'a str,
    /// In the preprocessed text.
    pub offset: usize,
    pub file: &'a str,
    /// The line in `file`, and the column after macros were expanded.
    pub place: (usize, usize),
    /// Whether it is in the input, and not in a header.
    pub is_own: bool,
    /// The index of the bracket that closes it, or else its own.
    pub end: usize,
}

impl Token<'_> {
    pub(super) fn is_name(&self) -> bool {
        (self.text).starts_with(|c: char| c.is_alphabetic() || c == '_') && !self.text.contains('"')
    }
}

pub(super) fn tokens(text: &str) -> Vec<Token<'_>> {
    let (mut tokens, mut open) = (Vec::<Token>::new(), Vec::new());
    let (mut file, mut line, mut line_start, mut depth) = ("", 1, 0, 0);
    let mut offset = 0;
    while let Some(&first) = text.as_bytes().get(offset) {
        let piece = &text[offset..offset + length(&text[offset..])];
        let index = tokens.len();
        match first {
            b'#' => {
                if let Some(marker) = Marker::parse(piece) {
                    // Its own line break is still to come.
                    (file, line) = (marker.file, marker.line.wrapping_sub(1));
                    depth += i32::from(marker.enters()) - i32::from(marker.leaves());
                }
            }
            _ if first.is_ascii_whitespace() => {}
            _ => tokens.push(Token {
                text: piece,
                offset,
                file,
                place: (line, offset - line_start + 1),
                is_own: depth == 0,
                end: index,
            }),
        }
        match first {
            b'(' | b'[' | b'{' => open.push(index),
            b')' | b']' | b'}' => open.pop().into_iter().for_each(|it| tokens[it].end = index),
            _ => {}
        }
        for (at, _) in piece.match_indices('\n') {
            (line, line_start) = (line.wrapping_add(1), offset + at + 1);
        }
        offset += piece.len();
    }
    tokens
}

/// The length of the token, directive or space that a text starts with.
fn length(text: &str) -> usize {
    let bytes = text.as_bytes();
    let run = |is_part: fn(&u8) -> bool| bytes.iter().take_while(|byte| is_part(byte)).count();
    match bytes[0] {
        b'#' => run(|byte| *byte != b'\n'),
        b'"' | b'\'' => {
            let literal = regex!(r#"^(?:"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*')"#).find(text);
            literal.map_or(1, |it| it.len())
        }
        b'0'..=b'9' => run(|byte| byte.is_ascii_alphanumeric() || b"._'".contains(byte)),
        _ if text.starts_with("::") || text.starts_with("->") => 2,
        first if first.is_ascii_whitespace() => run(u8::is_ascii_whitespace),
        _ => {
            let word = run(|byte| byte.is_ascii_alphanumeric() || *byte == b'_' || *byte > 127);
            let raw_string = || {
                let (mark, rest) = text[word..].strip_prefix('"')?.split_once('(')?;
                let (_, after) = rest.split_once(&format!("){mark}\""))?;
                Some(text.len() - after.len())
            };
            let is_raw = ["R", "LR", "uR", "UR", "u8R"].contains(&&text[..word]);
            is_raw.then(raw_string).flatten().unwrap_or(word.max(1))
        }
    }
}
