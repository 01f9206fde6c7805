//! Templates, operations, headers and lit tests.

#[path = "../common/mod.rs"]
mod common;

mod emit;
mod kernel;
mod lit;
mod meaning;
mod operations;
mod placing;
mod spirv;
mod templates;
