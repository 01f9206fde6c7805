//! Targets, probe files and matrices.

#[path = "../common/mod.rs"]
mod common;

mod cmake_variables;
mod compatibility;
mod facts;
mod files;
mod released;
mod spelling;
mod target_lists;
