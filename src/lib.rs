//! Ask real GPU toolchains what they accept.
#![warn(missing_docs)]

mod build;
mod codegen;
mod diff;
mod engine;
mod env;
mod error;
mod explain;
mod isa;
mod lang;
mod lint;
mod matrix;
mod probe;
mod query;
mod render;
mod sys;
mod target;
mod text;
mod toolchain;

pub use build::{Build, Built, BuiltKernel, Kernel, SkippedKernel};
pub use codegen::{FactsForm, Generated, LitSuite, Template};
pub use diff::{Change, ChangeKind, Diff, FailOn, Scope, Side};
pub use engine::{Cache, Prober};
pub use error::{Error, Result};
pub use explain::{Attempt, Explanation, Hint, Invocation};
pub use lang::Lang;
pub use lint::Lint;
pub use matrix::{
    Cell, Diagnostic, Matrix, ProbeInfo, Row, RowStatus, SnippetInfo, Status, ToolInfo,
};
pub use probe::{Catalogue, Probe};
pub use query::{Answer, Oracle};
pub use render::{Format, RenderOptions, render};
pub use sys::{clean_up_on_interrupt, write_file};
pub use target::{Config, Fact, Family, Flags, Sweep, Target, Targets, targets_from_env};
pub use text::{read_source, read_source_from, was_read};
pub use toolchain::{Tool, discovery::Candidate};
