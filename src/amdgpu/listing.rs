//! Assembly as LLVM prints it with `-show-encoding`.

use std::fmt;

const ENCODING: &str = "; encoding: [";

/// An instruction with its bytes.
pub(crate) struct Listed<'a> {
    pub text: &'a str,
    /// What is between the brackets.
    pub encoding: &'a str,
}

impl<'a> Listed<'a> {
    pub(crate) fn parse(line: &'a str) -> Option<Self> {
        let (text, rest) = line.split_once(ENCODING)?;
        Some(Self {
            text: text.trim(),
            encoding: rest.trim_end().trim_end_matches(']'),
        })
    }

    /// A byte that waits for a symbol's value is printed with a letter, and is `None`.
    pub(crate) fn bytes(&self) -> impl Iterator<Item = Option<u8>> + use<'a> {
        let byte = |text: &str| u8::from_str_radix(text.strip_prefix("0x")?, 16).ok();
        self.encoding.split(',').map(byte)
    }
}

impl fmt::Display for Listed<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {ENCODING}{}]", self.text, self.encoding)
    }
}

pub(crate) fn instructions(listing: &str) -> impl Iterator<Item = Listed<'_>> {
    listing.lines().filter_map(Listed::parse)
}

/// LLVM prints a comment in place of an operand that is wrong, even one that it has assembled.
pub(crate) fn is_sound(line: &str) -> bool {
    !line.contains("/*")
}

#[test]
fn a_byte_that_waits_for_a_symbol_is_not_known() {
    let line = "\ts_branch x ; encoding: [A,0b0000AAAA,0x82,0xbf]\n ; fixup A\n";
    let bytes = Vec::from_iter(instructions(line).flat_map(|listed| listed.bytes()));
    assert_eq!(bytes, [None, None, Some(0x82), Some(0xbf)]);
}
