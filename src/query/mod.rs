//! Expressions over probes, flags and target facts.

mod expression;
mod values;

pub(crate) use expression::{Expression, Name};
