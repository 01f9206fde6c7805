//! Questions about probes, flags and target facts, answered live or from a saved matrix.

mod evaluate;
mod expression;
mod mnemonic;
mod oracle;
mod saved;
mod values;

pub use evaluate::Answer;
pub(crate) use evaluate::evaluate;
pub(crate) use expression::{Expression, Name, tokens};
pub use oracle::Oracle;
