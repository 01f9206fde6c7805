//! Projects that use asmcaps.

#[path = "../common/mod.rs"]
mod common;

mod arch_flags;
mod consumers;
mod dispatch;
