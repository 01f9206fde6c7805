//! Ask whether a probe, a mnemonic or an expression holds on some targets.
//!
//! An [`Oracle`] answers from the toolchain or from a saved matrix, with an [`Answer`] for each config.

mod archs;
mod evaluate;
mod load;
mod many;
mod migration;
mod named;
mod oracle;
pub(crate) mod reproduce;
mod row;
mod saved;
mod siblings;
mod tensile;

#[cfg(feature = "inspect")]
pub use crate::inspect::{
    Image, ImageKind, Inspection, Inspector, KernelInfo, Loading, Loads, Unit,
};
pub use crate::isa::Feature;
pub use crate::verify::{
    Change, Finding, Input, Lost, Mended, Place, Position, Setting, Verification, Verifier,
};
pub use archs::{ArchForm, ArchQuery, Archs};
pub use evaluate::Answer;
pub(crate) use evaluate::evaluate;
pub use many::Checked;
pub use oracle::Oracle;
pub(crate) use saved::ids_in;
