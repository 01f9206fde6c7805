//! A use of an operation, with its inputs and what it must leave.

use super::catalogue::{Operation, Variant};
use super::state::State;
use crate::chip::Chip;
use proptest::test_runner::TestRng;

/// The variant that cases are wanted for.
#[derive(Clone, Copy)]
pub struct Use<'a> {
    pub operation: &'a Operation,
    pub variant: &'a Variant,
    pub chip: Chip,
}

type Prepare = Box<dyn Fn(&mut State, &mut TestRng, usize)>;
type Expect = Box<dyn Fn(&mut State, &State)>;

pub struct Case {
    /// The operation's arguments, without its scratch.
    pub arguments: String,
    /// Assembly before and after the operation.
    pub around: [String; 2],
    /// How often it runs with every lane on.
    pub rounds: usize,
    /// Whether it also runs with some lanes off, unless the operation needs them all.
    pub masks: bool,
    /// Sets the inputs for a round.
    pub prepare: Prepare,
    /// Turns the state before into the state that is wanted. It is given the emulator's too, for
    /// where more than one result is right.
    pub expect: Expect,
}

impl Case {
    pub fn new(
        arguments: impl Into<String>,
        prepare: impl Fn(&mut State, &mut TestRng, usize) + 'static,
        expect: impl Fn(&mut State, &State) + 'static,
    ) -> Self {
        Self {
            arguments: arguments.into(),
            around: Default::default(),
            rounds: 1,
            masks: true,
            prepare: Box::new(prepare),
            expect: Box::new(expect),
        }
    }

    pub fn rounds(self, rounds: usize) -> Self {
        Self { rounds, ..self }
    }

    pub fn with_all_lanes(self) -> Self {
        Self {
            masks: false,
            ..self
        }
    }

    pub fn between(self, before: impl Into<String>, after: impl Into<String>) -> Self {
        let around = [before.into(), after.into()];
        Self { around, ..self }
    }
}
