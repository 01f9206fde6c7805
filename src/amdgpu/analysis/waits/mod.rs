//! Finds the waits that are missing. The model is that of LLVM's SIInsertWaitcnts.cpp, except that
//! a full counter counts as a wait, and that scalar loads do not disturb the order of LDS accesses.

mod outstanding;
mod queue;

use super::chip::Chip;
use super::classes::Class;
use super::code::{EntryKind, Fault, Rule};
use super::counters::{Counter, Counts};
use super::flow::{Exit, Flow};
use super::op::{KEPT, Op, READ, WRITE};
use super::program::Program;
use super::registers::Regs;
use outstanding::{Outstanding, Pending, Work};
use queue::Queue;
use std::collections::{BTreeMap, BTreeSet};

const LOAD: Rule = Rule::new(
    "load-wait",
    "A register is read before its load has finished",
);
const OVERWRITE: Rule = Rule::new(
    "overwrite-wait",
    "A register is written while a load may still write it",
);
const LDS_ORDER: Rule = Rule::new(
    "lds-overwrite",
    "An LDS load writes a register that an unfinished LDS load writes too",
);
const SOURCE: Rule = Rule::new(
    "source-wait",
    "A register is written while a memory access may still read it",
);
const TO_LDS: Rule = Rule::new(
    "lds-load-wait",
    "LDS is read before a load to it has finished",
);
const BARRIER: Rule = Rule::new(
    "barrier-wait",
    "A barrier is passed before a write to LDS has finished",
);
const IDLE: Rule = Rule::new(
    "barrier-idle",
    "An access is unfinished at a barrier, which this chip cannot leave to handle a fault",
);
const INVALIDATE: Rule = Rule::new(
    "invalidate-wait",
    "A cache is invalidated before a load has finished",
);
const RETURN: Rule = Rule::new(
    "return-wait",
    "A function returns before its loads have finished",
);

/// A compiler knows how far its arrays reach, so this is set aside for its code.
pub(crate) const INDEXED: Rule = Rule::new(
    "indexed-wait",
    "A register is chosen at run time while a load may still write one that it could be",
);

/// Only for [`EntryKind::Operation`], and so not among [`RULES`].
pub(crate) const UNFINISHED: Rule = Rule::new("unfinished", "An access outlasts its operation");

/// Of several at one line, the first names the fault.
pub(super) const RULES: [Rule; 10] = [
    LOAD, INDEXED, TO_LDS, BARRIER, OVERWRITE, LDS_ORDER, RETURN, INVALIDATE, IDLE, SOURCE,
];

/// What one line must wait for, and the chief reason.
struct Need {
    line: usize,
    counts: Counts,
    rule: Rule,
    cause: Pending,
    regs: Regs,
}

/// What the last run on a block found.
#[derive(Default)]
struct Found {
    needs: Vec<Need>,
    /// Loads to LDS: those that a read of LDS overtook, those that one followed, and those that one
    /// overtook when there was nothing else to read.
    overtaken: Vec<usize>,
    read: Vec<usize>,
    awaited: Vec<usize>,
}

struct Pass<'a> {
    chip: &'a Chip,
    allowed: &'a [&'a str],
    kind: EntryKind,
    /// The loads to LDS that must finish before any use of LDS or barrier.
    awaited: BTreeSet<usize>,
}

/// At most one fault a line, whose remedy has all its waits.
pub(super) fn faults(program: &Program, flow: &Flow, allowed: &[&str]) -> Vec<Fault> {
    let (chip, kind) = (&program.chip, program.code.entries[flow.entry].kind);
    let mut start = Outstanding::default();
    let returns =
        (flow.blocks.iter()).any(|block| matches!(block.exit, Exit::Return | Exit::TailCall));
    let queues = match kind {
        // One that never returns is a kernel's body.
        EntryKind::Function if returns => {
            use Queue::*;
            vec![Vector, Store, Sample, Ray, Lds, Scalar, GdsSource]
        }
        EntryKind::OpenFragment => vec![Queue::VectorSource, Queue::ScalarSource],
        EntryKind::Operation => vec![Queue::Store],
        _ => Vec::new(),
    };
    if kind != EntryKind::Kernel {
        start.assume(queues.into_iter().filter(|queue| has(chip, *queue)));
    }
    start.has_filled_lds = kind == EntryKind::Function;
    let mut pass = Pass {
        chip,
        allowed,
        kind,
        awaited: BTreeSet::new(),
    };
    let mut found = pass.solve(flow, start.clone());
    // Which bytes a read of LDS is for is seldom known, and kernels read one buffer while they load
    // the next. So a load counts only if no read can be for it but one that comes too early.
    let read = BTreeSet::from_iter(found.iter().flat_map(|found| &found.read));
    for found in &found {
        pass.awaited
            .extend(found.overtaken.iter().filter(|line| !read.contains(line)));
        pass.awaited.extend(&found.awaited);
    }
    if !pass.awaited.is_empty() {
        found = pass.solve(flow, start);
    }
    let mut by_line = BTreeMap::<usize, Need>::new();
    for need in found.into_iter().flat_map(|found| found.needs) {
        let counts = need.counts;
        let known = by_line.entry(need.line).or_insert(need);
        counts
            .iter()
            .for_each(|(counter, count)| known.counts.lower(counter, count));
    }
    let fault = |need: Need| Fault {
        rule: need.rule.name,
        effect: Some(need.line),
        cause: need.cause.line,
        entry: flow.entry,
        message: need.message(),
        remedy: need.counts.lines(chip),
    };
    by_line.into_values().map(fault).collect()
}

/// Whether the chip has a queue's counter. Before gfx10 stores have none of their own.
fn has(chip: &Chip, queue: Queue) -> bool {
    chip.limit(queue.counter(chip)).is_some() && (queue != Queue::Store || chip.is_from_gfx10)
}

impl Pass<'_> {
    fn solve(&self, flow: &Flow, start: Outstanding) -> Vec<Found> {
        flow.solve(start, |at, state| {
            let (block, mut found) = (&flow.blocks[at], Found::default());
            for (line, op) in block.lines() {
                self.step(state, line, op, block.exit_at(line), &mut found);
            }
            if block.exit == Exit::Beyond && self.kind == EntryKind::OpenFragment {
                let held = |it: &Pending| it.queue.holds_sources() && it.line.is_some();
                let reason = |it: &Pending| held(it).then_some((SOURCE, it.regs));
                found.needs.extend(self.need(state, block.first, reason));
            } else if block.exit == Exit::Beyond && self.kind == EntryKind::Operation {
                let matters =
                    |it: &Pending| it.regs != Regs::NONE || matches!(it.work, Work::ToLds(_));
                let reason = |it: &Pending| matters(it).then_some((UNFINISHED, it.regs));
                found.needs.extend(self.need(state, block.first, reason));
            }
            found
        })
    }

    fn step(&self, state: &mut Outstanding, line: usize, op: &Op, exit: Exit, found: &mut Found) {
        if op.is(Class::WAIT) {
            return state.wait(op.counts, self.chip);
        }
        if op.is(Class::BARRIER_WAIT) {
            state.drain(Queue::BarrierFlag, 0);
        }
        if op.is(Class::VMEM) && !op.is(Class::UNCOUNTED | Class::ASYNC) {
            // Addresses are translated in order, so one access cannot overwrite an earlier one's.
            let held = state
                .pending
                .iter()
                .filter(|it| it.queue.counter(self.chip) == Counter::Translation);
            let hit = held
                .filter(|it| op.touches(WRITE, it.regs))
                .map(|it| (it.younger, it.queue));
            if let Some((younger, queue)) = hit.min() {
                state.drain(queue, younger);
            }
        }
        if !state.pending.is_empty() {
            let is_indexed = op.is(Class::INDEXED) && !op.is(Class::SETS_INDEXING)
                || state.is_indexing && op.is(Class::VALU);
            let reason = |pending: &Pending| {
                let within_reach = || is_indexed && is_above(pending, op);
                (self.reason(pending, op, exit))
                    .or_else(|| within_reach().then_some((INDEXED, pending.regs)))
            };
            found.needs.extend(self.need(state, line, reason));
        }
        if op.is(Class::LDS_READ | Class::FROM_LDS | Class::GENERIC_ADDRESS) && !op.is(Class::GDS) {
            found.read.append(&mut state.landed);
        }
        if op.is(Class::LDS_READ | Class::FROM_LDS) && !op.is(Class::GDS) {
            let list = if state.has_filled_lds {
                &mut found.overtaken
            } else {
                &mut found.awaited
            };
            let loads = state
                .pending
                .iter()
                .filter(|it| matches!(it.work, Work::ToLds(_)));
            list.extend(loads.flat_map(|load| load.line));
        }
        state.issue(op, line, self.chip);
        if exit == Exit::Call {
            for queue in Queue::ALL
                .into_iter()
                .filter(|queue| is_awaited_by_functions(*queue))
            {
                state.drain(queue, 0);
            }
            found.read.append(&mut state.landed);
            state.drain(Queue::VectorSource, 0);
            state.drain(Queue::ScalarSource, 0);
            state.assume(has(self.chip, Queue::Store).then_some(Queue::Store));
        }
    }

    /// Finds what a line must wait for, and goes on as if it did.
    fn need(
        &self,
        state: &mut Outstanding,
        line: usize,
        reason: impl Fn(&Pending) -> Option<(Rule, Regs)>,
    ) -> Option<Need> {
        let mut need: Option<Need> = None;
        // Waiting for results may make it needless to wait for sources.
        for for_sources in [false, true] {
            let mut counts = Counts::default();
            for pending in state
                .pending
                .iter()
                .filter(|it| it.queue.holds_sources() == for_sources)
            {
                let Some((rule, regs)) =
                    reason(pending).filter(|it| !self.allowed.contains(&it.0.name))
                else {
                    continue;
                };
                let (counter, count) = state.count_for(pending, self.chip);
                counts.lower(counter, count);
                let new = Need {
                    line,
                    counts: need.as_ref().map(|need| need.counts).unwrap_or_default(),
                    rule,
                    cause: *pending,
                    regs,
                };
                let chief = need.take().filter(|known| known.rank() <= new.rank());
                need.insert(chief.unwrap_or(new))
                    .counts
                    .lower(counter, count);
            }
            if counts != Counts::default() {
                state.wait(counts, self.chip);
            }
        }
        need
    }

    /// Why an instruction must wait for an access, and on account of which registers.
    fn reason(&self, pending: &Pending, op: &Op, exit: Exit) -> Option<(Rule, Regs)> {
        let Pending {
            queue, work, regs, ..
        } = *pending;
        let shared = |role: u16, unless: u16| {
            let accesses = op
                .accesses
                .iter()
                .filter(|it| it.role & (role | unless) == role);
            accesses
                .filter_map(|access| access.regs.whole().within(regs))
                .next()
        };
        if queue.holds_sources() {
            let held = shared(WRITE, 0)
                .or(Some(regs).filter(|_| exit == Exit::Return && queue == Queue::GdsSource));
            return held.map(|regs| (SOURCE, regs));
        }
        // A load of 16 bits leaves the other half where it is, without reading it.
        let unread = if op.is(Class::VMEM | Class::DS) {
            KEPT
        } else {
            0
        };
        if let Some(regs) = shared(READ, unread) {
            return Some((LOAD, regs));
        }
        if let Some(regs) = shared(WRITE, 0) {
            let is_vector_load = Queue::of(op, self.chip)[0] == Some(Queue::Vector)
                && (!op.is(Class::GENERIC_ADDRESS));
            let keeps_order = is_vector_load && !self.chip.is_from_gfx12 && work == Work::of(op, 0);
            match queue {
                Queue::Vector | Queue::FlatVector if keeps_order && pending.line.is_some() => {}
                Queue::Lds if op.is(Class::DS) && pending.line.is_some() => {
                    return Some((LDS_ORDER, regs));
                }
                _ => return Some((OVERWRITE, regs)),
            }
        }
        let is_barrier = op.is(Class::BARRIER);
        let uses_lds = is_barrier || op.is(Class::LDS_MEMORY | Class::FROM_LDS);
        let rule = match work {
            Work::ToLds(line) if uses_lds && self.awaited.contains(&line) => TO_LDS,
            Work::LdsWrite if is_barrier => BARRIER,
            Work::Invalidate => return None,
            _ if exit == Exit::Return && is_awaited_by_functions(queue) => RETURN,
            _ if op.is(Class::INVALIDATE) && queue.counter(self.chip) == Counter::Load => {
                INVALIDATE
            }
            _ if is_barrier && self.chip.is("idle_barrier") => IDLE,
            _ => return None,
        };
        Some((rule, regs))
    }
}

/// Whether a load writes registers above one that an instruction indexes from.
fn is_above(load: &Pending, op: &Op) -> bool {
    let file = if op.is(Class::VALU) {
        Regs::VGPRS
    } else {
        Regs::SGPRS
    };
    let bases = op
        .regs(READ | WRITE)
        .filter_map(|regs| regs.numbers_in(file).next());
    !load.queue.holds_sources()
        && bases
            .min()
            .is_some_and(|base| base < load.regs.numbers_in(file).end)
}

/// By LLVM's calling convention a function waits for these when it starts and before it returns.
fn is_awaited_by_functions(queue: Queue) -> bool {
    use Queue::*;
    !matches!(queue, Store | Async | Tensor | VectorSource | ScalarSource)
}

impl Need {
    /// The lowest is the one to tell of: the chief rule, and then the youngest access.
    fn rank(&self) -> (Option<usize>, u8) {
        (
            RULES.iter().position(|rule| rule.name == self.rule.name),
            self.cause.younger,
        )
    }

    fn message(&self) -> String {
        let regs = self.regs;
        let (name, is_own) = (self.rule.name, self.cause.line.is_some());
        let load = if is_own {
            "the load that writes it"
        } else {
            "a caller's load to it"
        };
        match () {
            _ if name == LOAD.name => format!("{regs} is read before {load} has finished"),
            _ if name == OVERWRITE.name || name == LDS_ORDER.name => {
                format!("{regs} is overwritten before {load} has finished")
            }
            _ if name == SOURCE.name && regs.count() < 64 => {
                format!("{regs} may be overwritten while a memory access has yet to read it")
            }
            _ => self
                .rule
                .summary
                .replacen("A ", "a ", 1)
                .replacen("An ", "an ", 1),
        }
    }
}
