//! Expressions, mnemonics and the census.

#[path = "../common/mod.rs"]
mod common;

mod archs;
mod expressions;
mod isa;
mod names;
