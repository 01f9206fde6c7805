//! The accesses that may not have finished at one place in the code.

use super::super::chip::Chip;
use super::super::classes::Class;
use super::super::counters::{Counter, Counts};
use super::super::flow::State;
use super::super::op::{KEPT, Op, READ, WRITE};
use super::super::registers::Regs;
use super::queue::Queue;

/// What an access does, as far as a rule asks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Work {
    Plain,
    /// These write their registers in an order of their own, though one counter counts them.
    Sampled,
    Ray,
    LdsWrite,
    /// A load to LDS, with its line.
    ToLds(usize),
    /// It has no result that anything waits for.
    Invalidate,
}

impl Work {
    pub(super) fn of(op: &Op, line: usize) -> Self {
        match () {
            _ if op.is(Class::TO_LDS) => Self::ToLds(line),
            _ if op.is(Class::LDS_WRITE) && !op.is(Class::GDS) => Self::LdsWrite,
            _ if op.is(Class::SAMPLED) => Self::Sampled,
            _ if op.is(Class::RAY) => Self::Ray,
            _ if op.is(Class::COUNTED_INVALIDATE) => Self::Invalidate,
            _ => Self::Plain,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Pending {
    pub queue: Queue,
    pub work: Work,
    /// Those that it will write, or has yet to read.
    pub regs: Regs,
    /// The fewest accesses that have joined its queue after it, on any path.
    pub younger: u8,
    /// Whether it comes after the last `s_setvskip`, which may have had it skipped.
    is_skippable: bool,
    /// `None` for what a caller left.
    pub line: Option<usize>,
}

impl Pending {
    /// Of two with one key only the younger matters.
    fn key(&self) -> (Queue, Work, Regs, bool) {
        (self.queue, self.work, self.regs, self.is_skippable)
    }
}

#[derive(Clone, Default, PartialEq)]
pub(super) struct Outstanding {
    /// In the order of their keys.
    pub pending: Vec<Pending>,
    /// A bit for each queue that has been used since its counter was last waited down to zero.
    used: u16,
    /// The lines of the loads to LDS that have finished since LDS was last read, in order.
    pub landed: Vec<usize>,
    /// Whether anything may have been put in LDS.
    pub has_filled_lds: bool,
    /// Whether `s_set_gpr_idx_on` may be in force.
    pub is_indexing: bool,
    may_skip: bool,
}

impl State for Outstanding {
    fn join(&mut self, other: &Self) -> bool {
        let mut has_grown =
            other.used & !self.used != 0 || other.has_filled_lds && !self.has_filled_lds;
        has_grown |= other.may_skip && !self.may_skip || other.is_indexing && !self.is_indexing;
        self.may_skip |= other.may_skip;
        self.is_indexing |= other.is_indexing;
        self.used |= other.used;
        self.has_filled_lds |= other.has_filled_lds;
        for pending in &other.pending {
            has_grown |= self.add(*pending);
        }
        for line in &other.landed {
            has_grown |= self.land(*line);
        }
        has_grown
    }
}

impl Outstanding {
    /// Unknown code has left work in these queues, on any register.
    pub(super) fn assume(&mut self, queues: impl IntoIterator<Item = Queue>) {
        self.has_filled_lds = true;
        for queue in queues {
            self.used |= 1 << queue as u16;
            let regs = match queue {
                Queue::Store => Regs::NONE,
                Queue::Scalar => Regs::SGPRS,
                Queue::VectorSource | Queue::ScalarSource => Regs::ALL,
                _ => Regs::VECTORS,
            };
            self.add(Pending {
                queue,
                work: Work::Plain,
                regs,
                younger: 0,
                is_skippable: false,
                line: None,
            });
        }
    }

    fn add(&mut self, new: Pending) -> bool {
        match self.pending.binary_search_by_key(&new.key(), Pending::key) {
            Ok(at) if self.pending[at].younger <= new.younger => return false,
            Ok(at) => self.pending[at] = new,
            Err(at) => self.pending.insert(at, new),
        }
        true
    }

    fn land(&mut self, line: usize) -> bool {
        self.has_filled_lds = true;
        let place = self.landed.binary_search(&line);
        place.map_err(|at| self.landed.insert(at, line)).is_err()
    }

    fn has_used(&self, queue: Queue) -> bool {
        self.used & 1 << queue as u16 != 0
    }

    pub(super) fn finish(&mut self, is_done: impl Fn(&Pending) -> bool) {
        let done = self.pending.extract_if(.., |pending| is_done(pending));
        let lines = done.filter_map(|pending| match pending.work {
            Work::ToLds(line) => Some(line),
            _ => None,
        });
        for line in Vec::from_iter(lines) {
            self.land(line);
        }
    }

    /// Finishes all of a queue's work but the last `count`.
    pub(super) fn drain(&mut self, queue: Queue, count: u8) {
        if count == 0 {
            self.used &= !(1 << queue as u16);
        }
        if count == 0 || queue.is_in_order() {
            self.finish(|pending| pending.queue == queue && pending.younger >= count);
        }
    }

    pub(super) fn wait(&mut self, counts: Counts, chip: &Chip) {
        for queue in Queue::ALL {
            if let Some(count) = counts
                .get(queue.counter(chip))
                .filter(|_| self.has_used(queue))
            {
                self.drain(queue, count);
            }
        }
        // An access that has finished has been translated.
        if counts.get(Counter::Scalar) == Some(0) {
            self.drain(Queue::ScalarSource, 0);
        }
        if let Some(count) = counts
            .get(Counter::Load)
            .filter(|_| !self.has_used(Queue::Store))
        {
            self.drain(Queue::VectorSource, count);
        }
    }

    /// The weakest wait that LLVM takes to finish an access. Where queues share a counter it asks for
    /// zero, although a count of the younger ones in the same queue is enough.
    pub(super) fn count_for(&self, pending: &Pending, chip: &Chip) -> (Counter, u8) {
        let counter = pending.queue.counter(chip);
        let shares = |queue: Queue| queue != pending.queue && queue.counter(chip) == counter;
        let has_flat = self.has_used(Queue::FlatVector) || self.has_used(Queue::FlatLds);
        let is_mixed = Queue::ALL
            .into_iter()
            .any(|queue| self.has_used(queue) && shares(queue));
        match pending.queue.is_in_order() && !is_mixed && !has_flat {
            true => (counter, pending.younger),
            false => (counter, 0),
        }
    }

    pub(super) fn issue(&mut self, op: &Op, line: usize, chip: &Chip) {
        if op.is(Class::SETS_INDEXING) {
            self.is_indexing = op.is(Class::INDEXED);
        }
        if op.is(Class::SETS_SKIP) {
            self.may_skip = op.is(Class::MAY_SKIP);
            for pending in std::mem::take(&mut self.pending) {
                self.add(Pending {
                    is_skippable: false,
                    ..pending
                });
            }
        }
        let work = Work::of(op, line);
        let is_skippable = self.may_skip && op.is(Class::VMEM | Class::DS);
        self.has_filled_lds |=
            work == Work::LdsWrite || op.is(Class::GENERIC_ADDRESS) && op.is(Class::STORE);
        for queue in Queue::of(op, chip).into_iter().flatten() {
            // The chip waits between a scalar access's translation and a vector one's.
            let sources = [Queue::VectorSource, Queue::ScalarSource];
            if sources.contains(&queue)
                && sources.iter().any(|it| *it != queue && self.has_used(*it))
            {
                sources.into_iter().for_each(|source| self.drain(source, 0));
            }
            self.used |= 1 << queue as u16;
            if queue.is_in_order() {
                // What may be skipped is surely younger only than what is skipped with it.
                let is_older =
                    |it: &Pending| it.queue == queue && (it.is_skippable || !is_skippable);
                for older in self.pending.iter_mut().filter(|it| is_older(it)) {
                    older.younger = older.younger.saturating_add(1);
                }
                // A full counter stalls the wave until its oldest access has finished.
                if let Some(limit) = chip.limit(queue.counter(chip)) {
                    self.drain(queue, limit);
                }
            }
            let (role, work) = match queue.holds_sources() {
                true => (READ, Work::Plain),
                false => (WRITE, work),
            };
            let held = op
                .accesses
                .iter()
                .filter(|it| it.role & (role | KEPT) == role);
            let held = held.map(|access| access.regs.whole());
            // GDS takes M0 at once.
            let mut held =
                (held.filter(|regs| queue != Queue::GdsSource || *regs != Regs::M0)).peekable();
            let none = held.peek().is_none().then_some(Regs::NONE);
            for regs in held.chain(none) {
                self.add(Pending {
                    queue,
                    work,
                    regs,
                    younger: 0,
                    is_skippable,
                    line: Some(line),
                });
            }
        }
    }
}
