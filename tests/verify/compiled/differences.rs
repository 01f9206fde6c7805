//! Where asmcaps and llc are known to differ, and why. Anything else fails a test.

use super::chip::Chip;
use super::gaps::Spaced;

/// Which of the two asks for more.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Side {
    Llc,
    Ours,
}

/// One thing that one side asks for and the other does not.
pub struct Case<'a> {
    pub chip: Chip,
    pub side: Side,
    /// The code to which it is added, and the step before which.
    pub code: &'a Spaced,
    pub at: usize,
    /// Such as `vmcnt(0)`.
    pub what: &'a str,
    pub is_kernel: bool,
}

impl Case<'_> {
    /// The name of the known difference that this is.
    pub fn explanation(&self) -> Option<&'static str> {
        None
    }
}
