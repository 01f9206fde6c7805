//! A kernel's name, arguments and work-group size.

use crate::error::{Error, Result};
use crate::text::is_identifier;
use minijinja::Value;

const MOST_ITEMS: u32 = 1024;

const TYPES: [(&str, u32); 12] = [
    ("i8", 1),
    ("u8", 1),
    ("i16", 2),
    ("u16", 2),
    ("f16", 2),
    ("bf16", 2),
    ("i32", 4),
    ("u32", 4),
    ("f32", 4),
    ("i64", 8),
    ("u64", 8),
    ("f64", 8),
];

/// What else a kernel's handle has.
pub(super) const RESERVED: [&str; 5] = ["item_id", "group_id", "wave_id", "group_size", "waves"];

pub(super) fn bytes_of(kind: &str) -> Result<u32> {
    let known = TYPES.iter().find(|known| known.0 == kind);
    known.map(|known| known.1).ok_or_else(|| {
        let names = TYPES.map(|known| known.0).join(", ");
        Error::Invalid(format!("`{kind}` is no type. The types are {names}"))
    })
}

#[derive(Clone)]
pub(super) struct Signature {
    pub name: String,
    pub arguments: Vec<Argument>,
    pub group_size: [u32; 3],
}

#[derive(Clone)]
pub(super) struct Argument {
    pub name: String,
    pub offset: u32,
    pub bytes: u32,
    pub is_pointer: bool,
    pub is_const: bool,
    pub is_signed: bool,
}

impl Signature {
    pub(super) fn parse(name: &str, arguments: &str, size: Option<Value>) -> Result<Self> {
        if !is_identifier(name) {
            return Err(Error::Invalid(format!(
                "a kernel's name is made of letters, digits and `_`, and `{name}` is not"
            )));
        }
        let mut signature = Self {
            name: name.into(),
            arguments: Vec::new(),
            group_size: group_size(size)?,
        };
        for text in arguments.split(',').filter(|text| !text.trim().is_empty()) {
            let argument = Argument::parse(text.trim(), signature.end())?;
            let name = &*argument.name;
            if RESERVED.contains(&name) || signature.arguments.iter().any(|it| it.name == name) {
                return Err(Error::Invalid(format!(
                    "the kernel has a `{name}` already, so give the argument another name"
                )));
            }
            signature.arguments.push(argument);
        }
        Ok(signature)
    }

    fn end(&self) -> u32 {
        (self.arguments.last()).map_or(0, |last| last.offset + last.bytes)
    }

    /// Scalar loads read whole words.
    pub(super) fn argument_bytes(&self) -> u32 {
        self.end().next_multiple_of(4)
    }

    pub(super) fn items(&self) -> u32 {
        self.group_size.iter().product()
    }
}

impl Argument {
    fn parse(text: &str, after: u32) -> Result<Self> {
        let spaced = text.replace('*', " * ");
        let mut words = Vec::from_iter(spaced.split_whitespace());
        let is_const = words[0] == "const";
        words.drain(..usize::from(is_const));
        let (kind, name, is_pointer) = match words[..] {
            [kind, name] if is_identifier(name) => (kind, name, false),
            [kind, "*", name] if is_identifier(name) => (kind, name, true),
            _ => {
                return Err(Error::Invalid(format!(
                    "`{text}` is no argument. Write them as in \"const f32 *x, u32 n\""
                )));
            }
        };
        let bytes = match (kind, is_pointer) {
            ("void", true) => 8,
            (_, true) => bytes_of(kind).map(|_| 8)?,
            (_, false) => bytes_of(kind)?,
        };
        Ok(Self {
            name: name.into(),
            offset: after.next_multiple_of(bytes),
            is_signed: kind.starts_with('i'),
            bytes,
            is_pointer,
            is_const,
        })
    }
}

/// A whole number from 1 on, or a list of them.
pub(super) fn extents(value: &Value) -> Option<Vec<u32>> {
    let extent = |it: Value| {
        let number = it.as_i64().filter(|_| it.is_integer())?;
        u32::try_from(number).ok().filter(|number| *number > 0)
    };
    match value.is_number() {
        true => Some(vec![extent(value.clone())?]),
        false => (value
            .try_iter()
            .ok()?
            .map(extent)
            .collect::<Option<Vec<_>>>())
        .filter(|extents| !extents.is_empty()),
    }
}

pub(super) fn product(extents: &[u32]) -> u64 {
    (extents.iter()).fold(1, |product, extent| {
        product.saturating_mul((*extent).into())
    })
}

fn group_size(size: Option<Value>) -> Result<[u32; 3]> {
    let fits = |it: &Vec<u32>| it.len() <= 3 && product(it) <= MOST_ITEMS.into();
    let size = size.as_ref().and_then(extents).filter(fits).ok_or_else(|| {
        Error::Invalid(format!(
            "a kernel needs a `group_size` such as 256 or [16, 16], of up to three numbers and {MOST_ITEMS} work-items"
        ))
    })?;
    Ok([0, 1, 2].map(|axis| size.get(axis).copied().unwrap_or(1)))
}
