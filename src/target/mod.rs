//! Targets and their configs.

mod family;

pub use family::Family;
