//! Ask real GPU toolchains what they accept, and generate kernels from the answers.
//!
//! ```
//! use asmcaps::{Catalogue, Oracle, Prober};
//!
//! let prober = Prober::new().toolchain("rustc");
//! assert!(!prober.accepts("gfx900", "v_mov_b64 v[0:1], 0")?);
//!
//! let oracle = Oracle::live(prober, Catalogue::builtin());
//! assert!(oracle.holds("op.mma_f16 and lds_bytes >= 65536", "mi300x")?);
//! # Ok::<(), asmcaps::Error>(())
//! ```
//!
//! | To | Start at |
//! |---|---|
//! | Gate a build and build kernels from `build.rs` | [`Build`] |
//! | Ask by name or expression, or expand a [`Template`] | [`Oracle`] |
//! | Try a snippet, or probe a [`Catalogue`] | [`Prober`] |
//! | Read, query, [`render()`] or [`Diff`] saved answers | [`Matrix`] |
//! | Look chips up | [`Targets`] |
//!
//! `false` always means that a working tool, which knows the target, said no. A mistyped name, an
//! unknown target and a tool failure are each an [`Error`].
#![warn(missing_docs)]

mod amdgpu;
pub mod build;
pub mod codegen;
mod engine;
mod env;
mod error;
mod expr;
#[cfg(feature = "inspect")]
mod inspect;
mod isa;
pub mod matrix;
mod probe;
pub mod query;
pub mod report;
mod store;
mod sys;
pub mod target;
mod text;
pub mod toolchain;
mod verify;

pub use build::{Build, Kernel};
pub use codegen::{FactsForm, LitSuite, Template};
pub use engine::Prober;
pub use error::{Error, Result};
pub use matrix::{Matrix, Row};
pub use probe::{Catalogue, Probe};
pub use query::Oracle;
pub use report::{ChangeKind, Diff, FailOn, Format, RenderOptions, render};
pub use store::Cache;
pub use target::{Config, Flags, Lang, Sweep, Targets};

/// What the `asmcaps` command needs of the library's own plumbing. It may change in any release.
#[doc(hidden)]
pub mod plumbing {
    pub use crate::sys::{clean_up_on_interrupt, write_file, write_files};
    pub use crate::text::escape::printable;
    pub use crate::text::{counted, read_source, read_source_from, some_of, was_read};
}
