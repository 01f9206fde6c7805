//! `asmcaps inspect`: containers, verdicts, resources and occupancy.

#[path = "../common/mod.rs"]
mod common;
#[path = "../cuda/mod.rs"]
mod cuda;

mod amd;
mod binaries;
mod damage;
mod driver;
mod nvidia;
mod occupancy;
mod plain;
