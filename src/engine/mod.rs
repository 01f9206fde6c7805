//! Plans, batches, runs and caches. It knows no tool's flags and no language's syntax.

mod basis;
mod batch;
mod cells;
mod direct;
mod inputs;
mod lowering;
mod lowest;
mod misleading;
mod plan;
mod prober;
mod questions;
mod record;
mod row;
mod session;
mod stages;
mod teams;
mod verdicts;

pub(crate) use batch::Outcome;
pub(crate) use direct::{Findings, Survey};
pub(crate) use lowering::Lowerings;
pub use prober::Prober;
pub(crate) use questions::{Question, folder_for};
pub(crate) use session::Session;
