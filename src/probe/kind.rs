//! What an operand may be, as `takes` and `fits` declare it. docs/probes.md lists the words.

use crate::error::Error;
use std::fmt;
use std::str::FromStr;

/// One operand's declaration.
#[derive(Clone, Debug)]
pub(crate) enum Kind {
    /// Registers or a constant.
    Value(Choices),
    /// On or off.
    Flag,
    /// A DPP control with its masks.
    Dpp,
    /// Part of a mnemonic.
    Word,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Choices {
    pub registers: Vec<Registers>,
    pub constants: Vec<Constant>,
    /// Taken as they are, such as `off`.
    pub keywords: Vec<String>,
    /// The caller gives the first register's number, or in PTX the prefix of numbered registers.
    pub by_first: bool,
    /// Whether a register may be negated, or taken by its absolute value.
    pub modifiers: bool,
    pub aliasing: Aliasing,
}

/// Consecutive 32-bit registers.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Registers {
    pub class: Class,
    pub count: i64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Class {
    Vector,
    Accumulator,
    /// SGPRs, and named registers such as VCC and M0.
    Scalar,
    /// SGPRs only, which no variant overwrites unasked.
    Sgpr,
    /// PTX registers that an integer instruction takes.
    PtxInteger,
    PtxFloat,
    /// PTX registers of any 32-bit type.
    PtxBits,
    /// PTX registers that a 64-bit integer instruction takes.
    PtxWide,
    PtxPredicate,
}

const CLASSES: [(&str, Class, &str); 9] = [
    ("v", Class::Vector, "VGPR"),
    ("a", Class::Accumulator, "AGPR"),
    ("s", Class::Scalar, "scalar register"),
    ("sgpr", Class::Sgpr, "numbered SGPR"),
    (".s32", Class::PtxInteger, ".b32, .s32 or .u32 register"),
    (".f32", Class::PtxFloat, ".b32 or .f32 register"),
    (".b32", Class::PtxBits, "32-bit register"),
    (".u64", Class::PtxWide, ".b64, .s64 or .u64 register"),
    (".pred", Class::PtxPredicate, "predicate"),
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Constant {
    /// A whole number that fits in 32 bits, signed or not.
    I32,
    /// The multiples of `step` from `min` to `max`.
    Range {
        min: i64,
        max: i64,
        step: i64,
    },
    F16,
    F32,
    F64,
    /// Two 16-bit floats, as one bit pattern.
    Halves,
}

/// Which registers an operand may share with another.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Aliasing {
    #[default]
    Any,
    /// All of them, or none.
    Exact,
    /// None.
    Apart,
}

impl FromStr for Kind {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.trim() {
            "flag" => return Ok(Self::Flag),
            "dpp" => return Ok(Self::Dpp),
            "word" => return Ok(Self::Word),
            _ => {}
        }
        let mut choices = Choices::default();
        for word in text.split_whitespace() {
            choices.add(word).ok_or_else(|| {
                let known =
                    "v a s sgpr .s32 .f32 .b32 .u64 .pred i32 f16 f32 f64 halves first modifiers exact apart";
                Error::unknown("word in a declaration", word, known.split(' ')).to_string()
            })?;
        }
        if choices.by_first && (choices.registers.len() != 1 || !choices.constants.is_empty()) {
            return Err("`first` needs one class of registers, and no constant".into());
        }
        if choices.registers.len() + choices.constants.len() + choices.keywords.len() == 0 {
            return Err("the declaration allows no register and no constant".into());
        }
        Ok(Self::Value(choices))
    }
}

impl Choices {
    fn add(&mut self, word: &str) -> Option<()> {
        match word {
            "first" => self.by_first = true,
            "modifiers" => self.modifiers = true,
            "exact" => self.aliasing = Aliasing::Exact,
            "apart" => self.aliasing = Aliasing::Apart,
            "i32" => self.constants.push(Constant::I32),
            "f16" => self.constants.push(Constant::F16),
            "f32" => self.constants.push(Constant::F32),
            "f64" => self.constants.push(Constant::F64),
            "halves" => self.constants.push(Constant::Halves),
            _ if word.starts_with('\'') => self.keywords.push(word[1..].strip_suffix('\'')?.into()),
            _ if word.contains("..") => {
                let (range, step) = word.split_once('/').unwrap_or((word, "1"));
                let (min, max) = range.split_once("..")?;
                let (min, max, step) = (min.parse().ok()?, max.parse().ok()?, step.parse().ok()?);
                let range = Constant::Range { min, max, step };
                self.constants
                    .push((min <= max && step > 0).then_some(range)?);
            }
            _ => {
                let (name, count) = word.split_once('*').unwrap_or((word, "1"));
                self.registers.push(Registers {
                    class: CLASSES.iter().find(|class| class.0 == name)?.1,
                    count: count
                        .parse()
                        .ok()
                        .filter(|count| (1..=1024).contains(count))?,
                });
            }
        }
        Some(())
    }
}

impl fmt::Display for Registers {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let class = CLASSES.iter().find(|class| class.1 == self.class);
        let name = class.expect("every class is listed").2;
        match self.count {
            1 => write!(f, "one {name}"),
            count => write!(f, "{count} {name}s"),
        }
    }
}

impl fmt::Display for Constant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::I32 => f.write_str("a 32-bit integer"),
            Self::Range { min, max, step: 1 } => write!(f, "an integer from {min} to {max}"),
            Self::Range { min, max, step } => write!(f, "a multiple of {step} from {min} to {max}"),
            Self::F16 => f.write_str("an f16 such as 2.0"),
            Self::F32 => f.write_str("an f32 such as 2.0"),
            Self::F64 => f.write_str("an f64 whose low 32 bits are zero, such as 1.5"),
            Self::Halves => {
                f.write_str("the 32 bits of two unequal halves, with a high one that is not zero")
            }
        }
    }
}

/// Completes "it must be".
impl fmt::Display for Choices {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let registers = self.registers.iter().map(Registers::to_string);
        let constants = self.constants.iter().map(Constant::to_string);
        let keywords = self.keywords.iter().map(|word| format!("`{word}`"));
        let all: Vec<_> = registers.chain(constants).chain(keywords).collect();
        f.write_str(&all.join(" or "))
    }
}
