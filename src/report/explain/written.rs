//! One AMD instruction in the parts that a replacement is made from.

use crate::amdgpu::instruction::Instruction;
use crate::amdgpu::number::Number;
use crate::amdgpu::operand::{File, Operand, Value};
use crate::amdgpu::statement::{is_listed, words};
use std::ops::Range;

/// The modifiers that have no value. Commas do not tell them from operands, since the assembler
/// needs none and allows them anywhere.
const FLAGS: &str = "glc slc dlc noglc noslc nodlc sc0 sc1 nt nv offen idxen addr64 lds gds tfe clamp \
    high row_mirror row_half_mirror scale_offset unorm da r128 a16 d16 lwe";

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Written {
    /// The mnemonic in lower case, without its suffix.
    pub name: String,
    pub suffix: String,
    pub operands: Vec<String>,
    /// Each one's keyword, and its value if it has one.
    pub modifiers: Vec<(String, Option<String>)>,
    /// Where the mnemonic, and then each operand and modifier, is in the text.
    pub spans: Vec<Range<usize>>,
}

impl Written {
    /// `None` for a dual instruction, or for several. The text may be that of an `asm` statement.
    pub(super) fn parse(text: &str) -> Option<Self> {
        if text.contains("::") || text.contains('\n') {
            return None;
        }
        // `%0` would be read as a remainder.
        let plain = text.replace('%', "_");
        let instruction = Instruction::parse(&plain).next()?;
        let (mnemonic, base) = (instruction.mnemonic, instruction.base());
        let start = text.len() - text.trim_start().len();
        let mut written = Self {
            name: base.to_ascii_lowercase(),
            suffix: mnemonic[base.len()..].to_ascii_lowercase(),
            operands: Vec::new(),
            modifiers: Vec::new(),
            spans: Vec::from_iter(std::iter::once(start..start + mnemonic.len())),
        };
        for operand in instruction.operands() {
            let Operand { name, span, .. } = &operand;
            let value = text[span.clone()].to_owned();
            if name.is_some() || is_listed(FLAGS, operand.text) {
                (written.modifiers).push((operand.keyword().into(), name.map(|_| value)));
            } else {
                written.operands.push(value);
            }
            let named = name.and_then(|name| plain[..span.start].rfind(name));
            written.spans.push(named.unwrap_or(span.start)..span.end);
        }
        Some(written)
    }

    /// The index among its spans of the part that holds an offset.
    pub(super) fn part_at(&self, offset: usize) -> Option<usize> {
        self.spans.iter().position(|span| span.contains(&offset))
    }

    /// The modifiers that `keeps` takes, as text.
    pub(super) fn modifiers_where(&self, keeps: impl Fn(&str) -> bool) -> String {
        let kept = self.modifiers.iter().filter(|(keyword, _)| keeps(keyword));
        let texts = kept.map(|(keyword, value)| match value {
            Some(value) => format!("{keyword}:{value}"),
            None => keyword.clone(),
        });
        Vec::from_iter(texts).join(" ")
    }

    /// What is left without register numbers and constants. Instructions of one shape that draw
    /// the same error are taken to have the same cause.
    pub(super) fn shape(&self) -> String {
        let class = |text: &String| match Value::parse(text) {
            Some(Value::Registers(it)) if it.file != File::Named => {
                format!("{:?} {} {}", it.file, text.contains(':'), it.is_modified())
            }
            Some(Value::Integer(Number::Known(0))) => "0".into(),
            Some(Value::Integer(_) | Value::Float(_)) => "constant".into(),
            _ => text.clone(),
        };
        let keywords = self.modifiers.iter().map(|(keyword, _)| keyword.clone());
        let parts = Vec::from_iter(self.operands.iter().map(class).chain(keywords));
        format!("{}{} {}", self.name, self.suffix, parts.join(","))
    }
}

/// The registers of the file `v` or `s` to show as scratch, which a text does not name. They count
/// down from the last, where they are least likely to be in use.
pub(super) fn spare_registers(file: char, text: &str) -> impl Iterator<Item = String> {
    let last = if file == 'v' { 255 } else { 95 };
    let numbers = (0..=last).rev();
    let is_named = move |number: &u32| {
        words(text).any(|word| word.strip_prefix(file).unwrap_or(word) == number.to_string())
    };
    (numbers.filter(move |it| !is_named(it))).map(move |number| format!("{file}{number}"))
}

/// What to tell of a replacement that uses these.
pub(super) fn scratch_note(registers: &[String]) -> Option<String> {
    match registers {
        [] => None,
        [one] => Some(format!("it needs a free register in place of {one}")),
        all => Some(format!(
            "it needs free registers in place of {}",
            all.join(", ")
        )),
    }
}

#[test]
fn operands_are_told_from_modifiers_whatever_the_commas() {
    let text = "Buffer_load_dword_e64 %0 %[a], s[0:3], 0, offen offset : %2";
    let written = Written::parse(text).unwrap();
    assert_eq!(
        [&written.name, &written.suffix],
        ["buffer_load_dword", "_e64"]
    );
    assert_eq!(written.operands, ["%0", "%[a]", "s[0:3]", "0"]);
    assert_eq!(written.modifiers_where(|_| true), "offen offset:%2");
    assert_eq!(&text[written.spans[6].clone()], "offset : %2");
}
