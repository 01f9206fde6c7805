//! Languages: what the engine needs to know about each one's syntax.

mod name;

pub use name::Lang;
