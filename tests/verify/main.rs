//! `asmcaps verify`.

#[path = "../common/mod.rs"]
mod common;

mod command;

mod compiled;
mod descriptor;
mod rules;
