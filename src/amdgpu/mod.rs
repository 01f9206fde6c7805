//! What is known about AMD instructions without asking a tool.
//!
//! There is one parser, and each step reads only as far as its caller asks: a source has
//! [`statement`]s, a statement or a line of a [`listing`] has [`instruction`]s, and those have
//! [`operand`]s.

pub(crate) mod analysis;
pub(crate) mod descriptor;
pub(crate) mod elf;
pub(crate) mod instruction;
pub(crate) mod listing;
pub(crate) mod misleading;
pub(crate) mod number;
pub(crate) mod object;
pub(crate) mod operand;
pub(crate) mod resources;
pub(crate) mod statement;
pub(crate) mod target;
