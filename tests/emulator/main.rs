//! Runs what `gen --object` writes on tinygrad's emulator. docs/emulator.md says how.

mod chip;
mod code_object;
#[path = "../common/mod.rs"]
mod common;
mod examples;
mod launch;
mod machine;
mod numbers;
