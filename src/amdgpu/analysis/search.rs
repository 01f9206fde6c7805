//! The search from one entry, which follows addresses through registers to find its blocks.

use super::addresses::{Value, Values};
use super::chip::Chip;
use super::classes::Class;
use super::code::{EntryKind, Line, Lost};
use super::flow::{Block, Exit, Flow};
use super::op::{MODE, Op, READ, WRITE};
use super::program::Map;
use super::registers::Regs;
use std::collections::{BTreeMap, BTreeSet, HashMap};

/// How deep subroutines may nest, and how many instructions their copies may add to one entry.
const DEEPEST_CALL: usize = 16;
const MOST_COPIED: usize = 4_000_000;
/// Where LLVM's calling convention keeps the return address.
const LINK: Regs = Regs::SGPRS.part(30, 2);
/// The hardware register that switches off gfx12's own checks between vector instructions.
const SCHEDULING_MODE: u16 = 26;

/// Where a block starts, and all that makes it another block at the same line.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Place {
    address: u64,
    banks: u8,
    /// The subroutines that it is in, outermost first.
    calls: Vec<Call>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Call {
    callee: u64,
    /// The return address, and the register that it was put in.
    back: u64,
    link: Option<Regs>,
}

/// The search from one entry.
pub(super) struct Search<'m, 'a> {
    map: &'m mut Map<'a>,
    kind: EntryKind,
    flow: Flow,
    blocks: HashMap<Place, usize>,
    /// The start of each block, and the values that are known there.
    starts: Vec<(Place, Values)>,
    waiting: BTreeSet<usize>,
    lost: BTreeMap<Option<usize>, String>,
    copied: usize,
}

impl<'m, 'a> Search<'m, 'a> {
    pub(super) fn run(map: &'m mut Map<'a>, entry: usize) -> (Flow, Vec<Lost>) {
        let start = map.code.entries[entry];
        let mut search = Self {
            map,
            kind: start.kind,
            flow: Flow {
                entry,
                ..Flow::default()
            },
            blocks: HashMap::new(),
            starts: Vec::new(),
            waiting: BTreeSet::new(),
            lost: BTreeMap::new(),
            copied: 0,
        };
        let place = Place {
            address: start.address,
            banks: 0,
            calls: Vec::new(),
        };
        if search.map.line_at(start.address).is_none() && !search.is_beyond(start.address) {
            search
                .lost
                .insert(None, "it does not start at an instruction".into());
        }
        search.block_at(place, &Values::default());
        while let Some(block) = search.waiting.pop_first() {
            search.follow(block);
        }
        search.flow.put_in_order();
        let lost = search.lost.into_iter().map(|(line, why)| Lost {
            line,
            entry: Some(entry),
            why,
        });
        (search.flow, lost.collect())
    }

    fn is_beyond(&self, address: u64) -> bool {
        !matches!(self.kind, EntryKind::Kernel | EntryKind::Function)
            && self
                .map
                .code
                .lines
                .last()
                .is_none_or(|last| last.end() == address)
    }

    fn block_at(&mut self, place: Place, values: &Values) -> usize {
        if let Some(&block) = self.blocks.get(&place) {
            if self.starts[block].1.join(values) {
                self.waiting.insert(block);
            }
            return block;
        }
        let block = self.starts.len();
        self.blocks.insert(place.clone(), block);
        self.starts.push((place, values.clone()));
        self.flow.blocks.push(Block::default());
        self.waiting.insert(block);
        block
    }

    fn follow(&mut self, block: usize) {
        let (mut place, mut values) = self.starts[block].clone();
        let code = self.map.code;
        let Some(first) = self.map.line_at(place.address) else {
            self.flow.blocks[block].first = code.lines.len();
            self.flow.blocks[block].exit = Exit::Beyond;
            return;
        };
        let (mut ops, mut ways) = (Vec::new(), Ways::default());
        for (at, line) in code.lines.iter().enumerate().skip(first) {
            let op = self.map.op(at, place.banks);
            if let Some(why) = self.cannot_judge(line, &op) {
                self.lost.insert(Some(at), why);
                break;
            }
            ops.push(op.clone());
            place.address = line.end();
            place.banks = banks_after(line, &op, self.map.chip).unwrap_or(place.banks);
            let is_last =
                op.is(Class::BRANCH | Class::JUMP | Class::CALL | Class::END | Class::TRAP);
            if is_last {
                ways = self.ways_from(at, &op, &place, &values);
            }
            if self.map.has_jumps {
                values.step(line, &op);
            }
            if is_last {
                break;
            }
            let follows = code
                .lines
                .get(at + 1)
                .is_some_and(|next| next.address == place.address);
            if !follows || self.map.is_target[at + 1] || self.map.entries.contains_key(&(at + 1)) {
                ways.places.push(place.clone());
                break;
            }
        }
        if ways.exit == Exit::Call {
            values.call();
        }
        let last = first + ops.len().saturating_sub(1);
        if !place.calls.is_empty() && self.flow.blocks[block].ops.is_empty() {
            self.copied += ops.len();
        }
        let mut next = Vec::new();
        for place in ways.places {
            match self.cannot_reach(&place) {
                None if ways.may_not_return && self.is_padding(place.address) => {}
                None => next.push(self.block_at(place, &values)),
                // A compiler writes nothing after a trap or a call that does not return.
                Some(_) if ways.may_not_return => {}
                Some(why) => drop(self.lost.insert(Some(last), why.into())),
            }
        }
        self.flow.blocks[block] = Block {
            first,
            ops,
            next,
            previous: Vec::new(),
            exit: ways.exit,
        };
    }

    fn cannot_judge(&self, line: &Line, op: &Op) -> Option<String> {
        let units =
            Class::VALU | Class::SALU | Class::SMEM | Class::DS | Class::VMEM | Class::TENSOR;
        let mnemonic = line.mnemonic();
        let sets_schedule = op.is(Class::SETREG)
            && op.hardware_register() == Some(SCHEDULING_MODE)
            && op.immediate >> 6 & 0x1f < 2
            && line.bytes.get(4).is_none_or(|value| value & 3 != 0);
        Some(match () {
            _ if line.text.is_empty() => {
                "these bytes are no instruction that the tool knows".into()
            }
            _ if op.is(Class::CODE_END) => RUNS_OFF.into(),
            _ if !op.is(units)
                || op.is(Class::UNFOLLOWED)
                || op.is(Class::MFMA) && op.passes.is_none() =>
            {
                format!("the rules for `{mnemonic}` are not known")
            }
            _ if sets_schedule && self.map.chip.is_from_gfx12 => {
                "the rules of the expert scheduling mode are not known".into()
            }
            _ => return None,
        })
    }

    /// Whether nothing but filling stands between an address and the end of its function.
    fn is_padding(&self, mut address: u64) -> bool {
        while let Some(at) = self.map.line_at(address) {
            let line = &self.map.code.lines[at];
            if line.text == "s_code_end" {
                break;
            } else if line.text != "s_nop 0" {
                return false;
            } else if self.map.entries.contains_key(&(at + 1)) {
                break;
            }
            address = line.end();
        }
        true
    }

    fn cannot_reach(&self, place: &Place) -> Option<&'static str> {
        let Some(line) = self.map.line_at(place.address) else {
            let lines = &self.map.code.lines;
            let is_end = lines.last().is_some_and(|last| last.end() == place.address);
            let why = if is_end {
                RUNS_OFF
            } else {
                "it leads to an address that holds no instruction"
            };
            return (!self.is_beyond(place.address)).then_some(why);
        };
        let kernel = self.map.entry_at(line, EntryKind::Kernel);
        let own = self.map.code.entries[self.flow.entry].address;
        match () {
            _ if kernel.is_some() && place.address != own => Some(RUNS_OFF),
            _ if place.calls.len() > DEEPEST_CALL => {
                Some("subroutines nest more than 16 deep here")
            }
            _ if self.copied > MOST_COPIED && !place.calls.is_empty() => {
                Some("subroutines come to more than 4,000,000 instructions here")
            }
            _ => None,
        }
    }

    /// `after` is the place that follows the line.
    fn ways_from(&mut self, at: usize, op: &Op, after: &Place, values: &Values) -> Ways {
        let line = &self.map.code.lines[at];
        let to = |address| Place {
            address,
            ..after.clone()
        };
        let mut ways = Ways::default();
        let is_direct = op.is(Class::BRANCH) || line.text.starts_with("s_call");
        let target = match () {
            _ if op.is(Class::END) => return ways,
            _ if op.is(Class::TRAP) => return Ways::back_to(after, Exit::Within),
            _ if is_direct && line.is_unresolved => Some(Value::Imported),
            _ if is_direct => Some(Value::at(line.target())),
            _ if line.text.starts_with("s_add_pc") => values
                .operand(line, 0)
                .and_then(|step| step.plus(Value::at(after.address))),
            _ => values.operand(line, usize::from(op.is(Class::CALL))),
        };
        if op.is(Class::CONDITIONAL) {
            ways.places.push(after.clone());
        }
        let (link, through) = (op.regs(WRITE).next(), op.regs(READ).next());
        let in_function = self.kind == EntryKind::Function && after.calls.is_empty();
        let leaves = match op.is(Class::CALL) {
            true => (link == Some(LINK)).then_some(Exit::Call),
            false => (in_function && op.is(Class::JUMP)).then_some(Exit::TailCall),
        };
        let leave = |exit| match exit {
            Exit::Call => Ways::back_to(after, exit),
            _ => Ways {
                exit,
                ..Ways::default()
            },
        };
        match (target, leaves) {
            (Some(Value::Code(targets)), _) => {
                let high = after.address & !u64::from(u32::MAX);
                let targets = Vec::from_iter(targets.iter().map(|low| high | u64::from(*low)));
                let callees: Option<Vec<_>> = targets
                    .iter()
                    .map(|it| self.conventional(*it, after))
                    .collect();
                if let Some((exit, callees)) = leaves.zip(callees) {
                    self.flow.callees.extend(callees);
                    return leave(exit);
                }
                for mut place in targets.into_iter().map(to) {
                    let callee = place.address;
                    if op.is(Class::CALL) {
                        if self.conventional(callee, after).is_none() {
                            self.map.subroutines.extend(self.map.function_at(callee));
                        }
                        let back = after.address;
                        place.calls.push(Call { callee, back, link });
                    } else if let Some(depth) = place.calls.iter().rposition(|it| it.back == callee)
                    {
                        place.calls.truncate(depth);
                    }
                    ways.places.push(place);
                }
            }
            (None, Some(Exit::TailCall)) if through == Some(LINK) => return leave(Exit::Return),
            (Some(Value::Imported), Some(exit)) => {
                self.flow.calls_unknown = true;
                return leave(exit);
            }
            (None, Some(Exit::Call)) if self.map.has_functions => {
                self.flow.calls_unknown = true;
                return leave(Exit::Call);
            }
            // The return address has been saved and restored.
            (None, _)
                if op.is(Class::JUMP)
                    && after.calls.last().is_some_and(|it| it.link == through) =>
            {
                let mut place = after.clone();
                place.address = place.calls.pop().map_or(0, |call| call.back);
                ways.places.push(place);
            }
            _ => drop(
                self.lost
                    .insert(Some(at), "where this goes is not known".into()),
            ),
        }
        ways
    }

    /// The function at an address, if it keeps the calling convention. It is taken to if it starts with
    /// a wait, or if it is called again before it has returned.
    fn conventional(&mut self, address: u64, from: &Place) -> Option<usize> {
        let (line, entry) = self
            .map
            .line_at(address)
            .zip(self.map.function_at(address))?;
        let recurs = entry == self.flow.entry || from.calls.iter().any(|it| it.callee == address);
        (recurs || self.map.op(line, 0).is(Class::WAIT)).then_some(entry)
    }
}

const RUNS_OFF: &str = "the code runs past its end here, with no s_endpgm or return";

/// Where a block may go.
#[derive(Default)]
struct Ways {
    places: Vec<Place>,
    exit: Exit,
    may_not_return: bool,
}

impl Ways {
    fn back_to(place: &Place, exit: Exit) -> Self {
        Self {
            places: vec![place.clone()],
            exit,
            may_not_return: true,
        }
    }
}

/// The banks of VGPRs that an instruction selects. Writing a constant to any part of the mode
/// register sets them too, from its bits 12 to 19, which have the result's bank first.
fn banks_after(line: &Line, op: &Op, chip: &Chip) -> Option<u8> {
    if line.text.starts_with("s_set_vgpr_msb") {
        return Some(op.immediate as u8);
    }
    let sets_mode =
        op.is(Class::SETREG) && op.hardware_register() == Some(MODE) && chip.is("cdna5");
    let literal = line.word(1).filter(|_| sets_mode)?;
    Some(((literal >> 12) as u8).rotate_right(2))
}
