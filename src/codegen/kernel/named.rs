//! Named registers as a template sees them.
//!
//! One prints with a mark in it. That tells it from a register that the author numbered, and shows
//! where in the text it lives. The marks are gone once its kernel's block has ended.

use super::pool::{Pool, Span};
use super::signature::{extents, product};
use crate::amdgpu::operand::File;
use crate::codegen::placement::{NAMED, digit, digits};
use crate::error::{Error, Result};
use crate::text::is_identifier;
use minijinja::Value;
use minijinja::value::{DynObject, Enumerator, Kwargs, Object, ObjectRepr, ValueKind};
use std::borrow::Cow;
use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

/// The registers of an allocation, or some of them.
#[derive(Clone, Copy)]
pub(super) struct Tuple {
    pub id: usize,
    pub span: Span,
}

impl Tuple {
    pub(super) fn new(id: usize, span: Span) -> Self {
        Self { id, span }
    }

    pub(super) fn part(self, at: u32, count: u32) -> Self {
        Self::new(
            self.id,
            Span::new(self.span.file, self.span.first + at, count),
        )
    }

    pub(super) fn mark(self) -> String {
        format!("{}{NAMED}", digits(self.id))
    }
}

impl From<Tuple> for Value {
    fn from(tuple: Tuple) -> Self {
        Self::from_object(tuple)
    }
}

impl fmt::Display for Tuple {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.span.write(f, &self.mark())
    }
}

impl fmt::Debug for Tuple {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl Object for Tuple {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        ObjectRepr::Seq
    }

    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        let at = key.as_usize().filter(|at| *at < self.span.count as usize)?;
        Some(self.part(at as u32, 1).into())
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        Enumerator::Seq(self.span.count as usize)
    }

    /// Jinja would compare the elements, and a register is its own element for ever.
    fn custom_cmp(self: &Arc<Self>, other: &DynObject) -> Option<Ordering> {
        let other = other.downcast_ref::<Self>()?;
        Some((self.span, self.id).cmp(&(other.span, other.id)))
    }

    fn render(self: &Arc<Self>, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// The text of a tuple, or of a slice of one, which to Jinja is a list.
pub(in crate::codegen) fn joined(value: &Value) -> Option<String> {
    if !matches!(value.kind(), ValueKind::Seq | ValueKind::Iterable) {
        return None;
    }
    let mut parts = (value.try_iter().ok()?).map(|it| it.downcast_object_ref::<Tuple>().copied());
    let first = parts.next()??;
    let whole = parts.try_fold(first, |whole, next| {
        let is_next = |it: &Tuple| it.id == whole.id && it.span.first == whole.span.numbers().end;
        Some(whole.part(0, whole.span.count + next.filter(is_next)?.span.count))
    });
    whole.map(|whole| whole.to_string())
}

/// Each mark's id, and where it is in the text.
pub(super) fn marks(text: &str) -> impl Iterator<Item = (usize, std::ops::Range<usize>)> {
    text.match_indices(NAMED).map(|(at, mark)| {
        let start = text[..at].trim_end_matches(|c| digit(c).is_some()).len();
        let digits = text[start..at].chars().filter_map(digit);
        let id = digits.fold(0usize, |id, it| id.saturating_mul(10).saturating_add(it));
        (id, start..at + mark.len())
    })
}

pub(in crate::codegen) fn unmarked(text: &str) -> Cow<'_, str> {
    let (mut plain, mut done) = (String::new(), 0);
    for (_, place) in marks(text) {
        plain += &text[done..place.start];
        done = place.end;
    }
    match done {
        0 => text.into(),
        _ => (plain + &text[done..]).into(),
    }
}

/// The names in a call such as `("x y", quad=4, tile=[2, 2, 8])`, each with its extents.
pub(super) fn shapes(singles: &[Value], shaped: &Kwargs) -> Result<Vec<(String, Vec<u32>)>> {
    let mut shapes = Vec::new();
    for names in singles {
        let usage = || Error::Invalid(format!("expected names in quotes, and found {names}"));
        let names = names.as_str().ok_or_else(usage)?.replace(',', " ");
        shapes.extend(names.split_whitespace().map(|name| (name.into(), vec![1])));
    }
    for name in shaped.args() {
        let value: Value = shaped.get(name).map_err(super::invalid)?;
        let extents = extents(&value).ok_or_else(|| {
            Error::Invalid(format!(
                "the size of `{name}` must be a whole number from 1 on or a list of them, and is {value}"
            ))
        })?;
        shapes.push((name.to_owned(), extents));
    }
    for (at, (name, _)) in shapes.iter().enumerate() {
        if !is_identifier(name) {
            return Err(Error::Invalid(format!(
                "`{name}` is no name. Give a size by keyword, as in quad=4"
            )));
        } else if shapes[..at].iter().any(|other| other.0 == *name) {
            return Err(Error::Invalid(format!("`{name}` is named twice")));
        }
    }
    Ok(shapes)
}

/// Takes registers for each name. The last extent is a tuple's width, and any others make lists.
pub(super) fn allocate(
    pool: &mut Pool,
    file: File,
    mut shapes: Vec<(String, Vec<u32>)>,
) -> Result<Value> {
    fn nested(pool: &mut Pool, name: &str, file: File, extents: &[u32]) -> Result<Value> {
        match extents {
            [count] => pool.take(name, file, *count).map(Value::from),
            _ => (0..extents[0])
                .map(|_| nested(pool, name, file, &extents[1..]))
                .collect(),
        }
    }
    // Narrow ones then fill the gaps that alignment leaves.
    shapes.sort_by_key(|(_, it)| std::cmp::Reverse((it.last().copied(), product(it))));
    let named = shapes.into_iter().map(|(name, extents)| {
        let value = nested(pool, &name, file, &extents)?;
        Ok((name, value))
    });
    named.collect::<Result<BTreeMap<_, _>>>().map(Value::from)
}
