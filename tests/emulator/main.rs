//! Runs what `gen --object` writes on tinygrad's emulator. docs/evidence.md says how.

mod block;
mod chip;
mod code_object;
#[path = "../common/mod.rs"]
mod common;
mod examples;
mod faults;
mod launch;
mod machine;
mod numbers;
mod operations;
