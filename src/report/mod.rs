//! Show a matrix to people, compare two, explain a cell, and check probe files.
//!
//! | To | Start at |
//! |---|---|
//! | Write a matrix as a table, Markdown, CSV or a page | [`render()`] |
//! | Find what changed between matrices, toolchains or targets | [`Diff`], [`Comparison`] |
//! | Say why a probe has its answer, and where it works | [`explain()`] |
//! | Group the errors of a checked file, and say what to write instead | [`causes`] |
//! | Find faults in probe files | [`lint()`] |

mod diff;
mod explain;
mod lint;
mod render;

pub use diff::{Change, ChangeKind, Comparison, Diff, FailOn, KernelPair, Side};
pub use explain::{Attempt, Cause, Explanation, Hint, Invocation, Site, Subject, causes, explain};
pub use lint::{Lint, lint};
#[doc(hidden)]
pub use render::kernel::kernel_name;
pub use render::{Format, RenderOptions, render};
