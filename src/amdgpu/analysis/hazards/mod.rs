//! Finds the instructions that follow another too soon, and what to put between them.

mod forwarding;
mod open;
mod table;

pub(super) use table::rules;

use super::code::{Code, EntryKind, Fault};
use super::flow::{Exit, Flow};
use super::op::{A, Access, Op, WRITE};
use super::program::Program;
use crate::text::counted;
use open::{Hazards, Open, Recent};
use std::collections::BTreeMap;

/// Assemblers take more, and gfx12 honours more, but every chip honours this many in one `s_nop`.
const LONGEST_NOP: u8 = 16;

struct Pass<'a> {
    hazards: Hazards<'a>,
    code: &'a Code<'a>,
    flow: &'a Flow,
}

/// `waits` has the faults whose remedies go first, in the order of their lines.
pub(super) fn faults(
    program: &Program,
    flow: &Flow,
    waits: &[Fault],
    allowed: &[&str],
) -> Vec<Fault> {
    let pass = Pass {
        hazards: Hazards::new(&program.chip, allowed),
        code: program.code,
        flow,
    };
    let kind = program.code.entries[flow.entry].kind;
    let mut start = match kind {
        EntryKind::OpenFragment => pass.hazards.worst(),
        EntryKind::Operation => pass.hazards.after_operation(),
        _ => Recent::default(),
    };
    if kind == EntryKind::Function {
        pass.hazards.meet_function(&mut start);
    }
    let found = flow.solve(start, |at, recent| {
        let (block, mut faults) = (&flow.blocks[at], Vec::new());
        let mut waits = &waits[waits.partition_point(|wait| wait.effect < Some(block.first))..];
        let mut wait_before = |line, recent: &mut Recent| {
            if let Some((wait, rest)) = waits.split_first().filter(|it| it.0.effect == Some(line)) {
                pass.insert(recent, &wait.remedy, line);
                waits = rest;
            }
        };
        for (line, op) in block.lines() {
            wait_before(line, recent);
            let leaves = block.exit_at(line) != Exit::Within;
            let consumed = |open: &Open| {
                let hazard = pass.hazards.of(open);
                let is_due = leaves && hazard.is_primed;
                let access = pass.hazards.consumes(open, op).or(is_due.then_some(None))?;
                (hazard.rule != forwarding::RULE || forwarding::holds(flow, at, line, op))
                    .then_some(access)
            };
            pass.mend(recent, line, Some(op), consumed, &mut faults);
            pass.hazards.pass(recent, op, line);
        }
        if block.exit == Exit::Call {
            pass.hazards.meet_function(recent);
        }
        if block.exit == Exit::Beyond && kind != EntryKind::Fragment {
            wait_before(block.first, recent);
            let is_own = |open: &Open| open.line.is_some_and(|line| line < block.first);
            let is_padded = |open: &Open| match kind {
                EntryKind::Operation => pass.hazards.is_producers(open),
                _ => !pass.hazards.of(open).is_local,
            };
            let is_left = |open: &Open| is_own(open) && open.is_armed && is_padded(open);
            pass.mend(
                recent,
                block.first,
                None,
                |open| is_left(open).then_some(None),
                &mut faults,
            );
        }
        faults
    });
    // A subroutine's line is met once for each call, and gets the most that any needs.
    let mut merged = BTreeMap::<_, (u8, Fault)>::new();
    for (fault, amount) in found.into_iter().flatten() {
        let kind = fault
            .remedy
            .first()
            .map(|line| line.trim_end_matches(char::is_numeric).to_owned());
        let is_nop = kind.as_ref().is_some_and(|kind| kind == "s_nop ");
        let key = (
            fault.effect,
            is_nop,
            if is_nop {
                kind
            } else {
                fault.remedy.first().cloned()
            },
        );
        if merged.get(&key).is_none_or(|(known, _)| *known < amount) {
            merged.insert(key, (amount, fault));
        }
    }
    merged.into_values().map(|(_, fault)| fault).collect()
}

impl Pass<'_> {
    fn insert(&self, recent: &mut Recent, remedy: &[String], line: usize) {
        for text in remedy {
            self.hazards
                .pass(recent, &Op::decode(text, &[], 0, self.hazards.chip), line);
        }
    }

    /// Finds what must go before a line, and goes on as if it were there. Each fault comes with the
    /// distance that it makes up. Wait states come last, since any other remedy gives some.
    fn mend(
        &self,
        recent: &mut Recent,
        line: usize,
        op: Option<&Op>,
        consumed: impl Fn(&Open) -> Option<Option<Access>>,
        faults: &mut Vec<(Fault, u8)>,
    ) {
        loop {
            let met = recent
                .open
                .iter()
                .filter_map(|open| Some((*open, consumed(open)?)));
            let urgency = |(open, _): &(Open, _)| {
                let hazard = self.hazards.of(open);
                let is_nop = hazard
                    .remedy
                    .as_ref()
                    .map_or(hazard.states.is_some(), |it| it.starts_with("s_nop"));
                (
                    !is_nop,
                    if hazard.remedy.is_some() {
                        1
                    } else {
                        open.left[0]
                    },
                )
            };
            let Some((open, access)) = met.max_by_key(urgency) else {
                return;
            };
            let remedy = self.remedy(&open, op);
            self.insert(recent, &remedy, line);
            if remedy.is_empty() {
                recent.open.retain(|other| *other != open);
            }
            let fault = Fault {
                rule: &self.hazards.of(&open).rule,
                effect: Some(line),
                cause: open.line,
                entry: self.flow.entry,
                message: self.message(&open, op.map(|_| line), access),
                remedy,
            };
            faults.push((fault, urgency(&(open, access)).1));
        }
    }

    fn remedy(&self, open: &Open, consumer: Option<&Op>) -> Vec<String> {
        let (hazard, left) = (self.hazards.of(open), open.left[0]);
        match &hazard.remedy {
            // At a fragment's end any register may be waiting for a load, so this names none.
            Some(text) if text.contains("{a}") && consumer.is_none() => {
                vec!["v_cmp_eq_u32_e64 null, 0, 0".into()]
            }
            Some(text) if text.contains("{a}") => {
                // In another bank the same number would be another register.
                let has_one_bank = |banks: u8| banks & 3 == banks >> 6;
                let source = consumer.and_then(|op| op.regs(A).next());
                let numbers = source.map(|regs| regs.numbers_in(super::registers::Regs::VGPRS));
                let number = numbers.and_then(|mut numbers| numbers.next()).unwrap_or(0) % 256;
                let is_safe = consumer.is_none_or(|op| has_one_bank(op.banks));
                Vec::from_iter(is_safe.then(|| text.replace("{a}", &format!("v{number}"))))
            }
            Some(text) => vec![text.clone()],
            None if hazard.vector_slots.is_some() => vec!["v_nop".into(); left.into()],
            None => {
                let nop = |done: u8| format!("s_nop {}", (left - done).min(LONGEST_NOP) - 1);
                (0..left).step_by(LONGEST_NOP.into()).map(nop).collect()
            }
        }
    }

    fn message(&self, open: &Open, line: Option<usize>, access: Option<Access>) -> String {
        let hazard = self.hazards.of(open);
        let name = |line: Option<usize>, otherwise| {
            let text = line
                .and_then(|line| self.code.lines.get(line))
                .map(|line| line.text);
            text.and_then(|text| text.split_whitespace().next())
                .unwrap_or(otherwise)
        };
        let consumer = name(line, "what follows");
        let producer = name(open.line, "what comes before");
        let does = match access {
            Some(Access { regs, role }) => {
                let verb = if role & WRITE == 0 { "reads" } else { "writes" };
                format!("{verb} {}", regs.within(open.regs).unwrap_or(regs))
            }
            None => "comes".into(),
        };
        let unit = match () {
            _ if hazard.states.is_some() => "wait state",
            _ if hazard.vector_slots.is_some() => "vector instruction",
            _ => return format!("{consumer} {does} too soon after {producer}"),
        };
        let (needs, has) = (
            open.distance,
            open.distance - open.left[0].min(open.distance),
        );
        let needs = counted(needs.into(), unit);
        format!(
            "{consumer} {does} too soon after {producer}: it needs {needs} between them, and has {has}"
        )
    }
}
