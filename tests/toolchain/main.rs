//! Finding the tools, and what each of them says.

#[path = "../common/mod.rs"]
mod common;

mod amd;
mod assemblers;
mod builtins;
mod compilers;
mod discovery;
mod ir;
mod lowering;
mod ptx;
mod zig;
