//! The blocks that one entry reaches, and the way to carry a state through them.

use super::op::Op;
use std::collections::BTreeSet;
use std::rc::Rc;

/// Instructions that run one after another. A subroutine has its blocks once for each call.
#[derive(Default)]
pub(crate) struct Block {
    /// Its first line. The others follow.
    pub first: usize,
    pub ops: Vec<Rc<Op>>,
    /// Indices into [`Flow::blocks`].
    pub next: Vec<usize>,
    pub previous: Vec<usize>,
    pub exit: Exit,
}

impl Block {
    /// Each instruction, with its line.
    pub(crate) fn lines(&self) -> impl DoubleEndedIterator<Item = (usize, &Op)> {
        (self.first..self.end()).zip(self.ops.iter().map(Rc::as_ref))
    }

    /// One past its last line.
    pub(crate) fn end(&self) -> usize {
        self.first + self.ops.len()
    }

    /// Its exit if this line is its last, and otherwise the plain one.
    pub(super) fn exit_at(&self, line: usize) -> Exit {
        match line + 1 == self.end() {
            true => self.exit,
            false => Exit::Within,
        }
    }
}

/// What a block's last instruction does, besides going to the next blocks.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) enum Exit {
    #[default]
    Within,
    /// It calls a function that keeps LLVM's calling convention.
    Call,
    /// It jumps to one, which returns to this function's caller.
    TailCall,
    Return,
    /// The block is empty, and stands for whatever follows a fragment.
    Beyond,
}

/// The code that one entry reaches.
#[derive(Default)]
pub(crate) struct Flow {
    /// An index into the code's entries.
    pub entry: usize,
    /// The first is the entry's. Each comes before those that it leads to, loops aside.
    pub blocks: Vec<Block>,
    /// The entries of the functions that it calls by the convention. Each has a flow of its own.
    pub callees: BTreeSet<usize>,
    /// Whether it also calls functions that are not known.
    pub calls_unknown: bool,
}

/// What an analysis knows at one place.
pub(crate) trait State: Clone + PartialEq {
    /// Takes in what holds on another path, and says whether that is more than it had.
    fn join(&mut self, other: &Self) -> bool;
}

impl Flow {
    /// Puts the blocks in reverse postorder from the first, and drops those that it does not reach.
    pub(super) fn put_in_order(&mut self) {
        let mut place = vec![None; self.blocks.len()];
        let (mut finished, mut path) = (Vec::new(), vec![(0, 0)]);
        place[0] = Some(0);
        while let Some((block, taken)) = path.pop() {
            let Some(&next) = self.blocks[block].next.get(taken) else {
                finished.push(block);
                continue;
            };
            path.push((block, taken + 1));
            if place[next].replace(0).is_none() {
                path.push((next, 0));
            }
        }
        finished.reverse();
        for (new, old) in finished.iter().enumerate() {
            place[*old] = Some(new);
        }
        let take = |old: &usize| std::mem::take(&mut self.blocks[*old]);
        let mut blocks = Vec::from_iter(finished.iter().map(take));
        for at in 0..blocks.len() {
            blocks[at].next = blocks[at].next.iter().flat_map(|old| place[*old]).collect();
            for next in blocks[at].next.clone() {
                blocks[next].previous.push(at);
            }
        }
        self.blocks = blocks;
    }

    /// Carries a state forward until nothing changes. `run` takes a block's index and turns the state
    /// at its start into that at its end. The result has what its last run on each block gave.
    pub(crate) fn solve<S: State, T: Default>(
        &self,
        start: S,
        mut run: impl FnMut(usize, &mut S) -> T,
    ) -> Vec<T> {
        let mut results = Vec::from_iter(self.blocks.iter().map(|_| T::default()));
        let mut ends: Vec<Option<S>> = vec![None; self.blocks.len()];
        // Only the head of a loop keeps its state, which only grows, so that this ends.
        let mut heads: Vec<Option<S>> = vec![None; self.blocks.len()];
        heads[0] = Some(start);
        let (mut waiting, mut at) = (BTreeSet::from([0]), 0);
        // In sweeps, so that the number of runs does not grow with the number of loops.
        while let Some(&next) = waiting.range(at..).next().or(waiting.first()) {
            at = next;
            waiting.remove(&at);
            let block = &self.blocks[at];
            let (mut state, mut has_grown) = (heads[at].take(), ends[at].is_none());
            for end in block.previous.iter().flat_map(|before| &ends[*before]) {
                has_grown |= state.as_mut().is_none_or(|state| state.join(end));
                state.get_or_insert_with(|| end.clone());
            }
            let Some(mut state) = state else { continue };
            if at == 0 || block.previous.iter().any(|before| *before >= at) {
                heads[at] = Some(state.clone());
            }
            if has_grown {
                results[at] = run(at, &mut state);
                if ends[at].as_ref() != Some(&state) {
                    ends[at] = Some(state);
                    waiting.extend(&block.next);
                }
            }
            at += 1;
        }
        results
    }
}
