//! Ask real GPU toolchains what they accept.
#![warn(missing_docs)]

mod diff;
mod error;
mod lang;
mod matrix;
mod render;
mod target;
mod text;

pub use diff::{Change, ChangeKind, Diff, FailOn};
pub use error::{Error, Result};
pub use lang::Lang;
pub use matrix::{
    Cell, Diagnostic, Matrix, ProbeInfo, Row, RowStatus, SnippetInfo, Status, ToolInfo,
};
pub use render::{Format, RenderOptions, render};
pub use target::Family;
pub use text::{read_source, read_source_from};
