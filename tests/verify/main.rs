//! `asmcaps verify`.

#[path = "../common/mod.rs"]
mod common;

mod compiled;
mod rules;
