//! The hazards that are not yet over at one place in the code.

use super::super::chip::Chip;
use super::super::classes::Class;
use super::super::flow::State;
use super::super::op::{Access, Op, READ, WRITE};
use super::super::registers::Regs;
use super::table::{self, Hazard, Padded, Primer, Use, When};

/// A producer that a consumer could still follow too soon.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Open {
    /// An index into [`Hazards::all`].
    pub hazard: u8,
    pub regs: Regs,
    /// Whether what it needs between producer and consumer has come.
    pub is_armed: bool,
    /// The producer's, if the hazard asks.
    opcode: u32,
    /// What has yet to pass, as [`Hazard::distances`] counts it, on the shortest path.
    pub left: [u8; 2],
    /// The first of those at the start.
    pub distance: u8,
    /// `None` for whatever comes before a fragment.
    pub line: Option<usize>,
}

impl Open {
    fn is_like(&self, other: &Self) -> bool {
        let key = |open: &Self| (open.hazard, open.regs, open.is_armed, open.opcode);
        key(self) == key(other)
    }
}

#[derive(Clone, Default, PartialEq)]
pub(super) struct Recent {
    pub open: Vec<Open>,
    /// A bit for each scalar register that the primer has marked.
    primed: u128,
}

impl State for Recent {
    fn join(&mut self, other: &Self) -> bool {
        let mut has_grown = other.primed & !self.primed != 0;
        self.primed |= other.primed;
        for open in &other.open {
            has_grown |= self.add(*open);
        }
        has_grown
    }
}

impl Recent {
    fn add(&mut self, new: Open) -> bool {
        let Some(known) = self.open.iter_mut().find(|known| known.is_like(&new)) else {
            self.open.push(new);
            return true;
        };
        let left = [0, 1].map(|at| known.left[at].max(new.left[at]));
        let has_grown = left != known.left;
        if has_grown {
            *known = Open { left, ..new };
        }
        has_grown
    }
}

/// A bit for each of the registers that a primer can mark.
fn bits(regs: Regs) -> u128 {
    let markable = [Regs::SGPRS, Regs::VCC, Regs::TTMPS]
        .into_iter()
        .filter_map(|file| regs.within(file));
    let numbers = markable.flat_map(|regs| regs.numbers_in(Regs::SCALARS));
    numbers.fold(0, |bits, number| bits | 1 << number)
}

/// The hazards of one chip.
pub(super) struct Hazards<'a> {
    pub chip: &'a Chip,
    pub all: Vec<&'static Hazard>,
    primer: Option<&'static Primer>,
}

impl<'a> Hazards<'a> {
    pub(super) fn new(chip: &'a Chip, allowed: &[&str]) -> Self {
        Self {
            chip,
            all: table::hazards(chip, allowed),
            primer: table::primer(chip),
        }
    }

    pub(super) fn of(&self, open: &Open) -> &'static Hazard {
        self.all[usize::from(open.hazard)]
    }

    /// The state after any instruction at all.
    pub(super) fn worst(&self) -> Recent {
        let hazards = (0..).zip(&self.all).filter(|(_, hazard)| !hazard.is_local);
        let open = hazards.map(|(at, hazard)| Open {
            hazard: at,
            regs: hazard.registers.map_or(Regs::ALL, table::File::regs),
            is_armed: true,
            opcode: 0,
            left: hazard.distances(None),
            distance: hazard.distances(None)[0],
            line: None,
        });
        Recent {
            open: open.collect(),
            primed: bits(Regs::ALL),
        }
    }

    /// The state after any operation, with its padding.
    pub(super) fn after_operation(&self) -> Recent {
        let mut recent = self.worst();
        recent.open.retain_mut(|open| {
            let hazard = self.of(open);
            let writes = matches!(hazard.produces, Use::Writes) && hazard.registers.is_some();
            match (hazard.padded, open.regs.within(Regs::VCC)) {
                (Padded::AfterProducer, Some(vcc)) if writes => {
                    open.regs = vcc;
                    true
                }
                (padded, _) => padded == Padded::BeforeConsumer,
            }
        });
        recent
    }

    /// Whether the end of an operation has to be padded for it.
    pub(super) fn is_producers(&self, open: &Open) -> bool {
        self.of(open).padded == Padded::AfterProducer && !Regs::VCC.covers(open.regs)
    }

    /// Notes that another function has run.
    pub(super) fn meet_function(&self, recent: &mut Recent) {
        if self.primer.is_some_and(|primer| primer.lasts) {
            recent.primed = bits(Regs::ALL);
        }
    }

    /// Whether an instruction follows a producer too soon, and the access by which it does.
    pub(super) fn consumes(&self, open: &Open, op: &Op) -> Option<Option<Access>> {
        let hazard = self.of(open);
        if !open.is_armed || !hazard.consumer.hold(op.classes) {
            return None;
        }
        if hazard.registers.is_none() || hazard.consumes == Use::Nothing {
            return Some(None);
        }
        let counts = |access: &Access| {
            access.regs.overlaps(open.regs)
                && match hazard.when.filter(|_| open.line.is_some()) {
                    None => true,
                    Some(When::SameRegisters) => access.regs == open.regs,
                    Some(When::OtherRegisters) => access.regs != open.regs,
                    Some(When::OtherOpcode) => op.opcode != open.opcode,
                }
        };
        hazard.consumes.of(op).find(counts).map(Some)
    }

    /// Lets an instruction pass. One that we insert has the line that it stands before.
    pub(super) fn pass(&self, recent: &mut Recent, op: &Op, line: usize) {
        let primed = recent.primed;
        recent
            .open
            .retain_mut(|open| self.outlasts(open, op, primed));
        let marks = self.primer.filter(|primer| primer.reader.hold(op.classes));
        let marks = marks.map_or(0, |primer| {
            primer.reads.of(op).fold(0, |all, it| all | bits(it.regs))
        });
        let lasts = self.primer.is_some_and(|primer| primer.lasts);
        if lasts {
            const EVEN: u128 = u128::MAX / 3;
            recent.primed |= ((marks | marks >> 1) & EVEN) * 3;
        }
        self.produce(recent, op, line);
        if self.primer.is_some() && !lasts {
            let written = op.regs(WRITE).fold(0, |all, regs| all | bits(regs));
            recent.primed = recent.primed & !written | marks;
        }
    }

    fn outlasts(&self, open: &mut Open, op: &Op, primed: u128) -> bool {
        let hazard = self.of(open);
        let reads_primed = || {
            let file = hazard.registers.map_or(0, |file| bits(file.regs()));
            op.regs(READ).any(|regs| bits(regs) & file & primed != 0)
        };
        if hazard.ended_by.hold(op.classes)
            || hazard.ended_by_read.hold(op.classes) && reads_primed()
        {
            return false;
        }
        open.is_armed |=
            hazard.via.hold(op.classes) && (!hazard.via_overwrites || op.touches(WRITE, open.regs));
        if hazard.states.is_some() {
            open.left[0] = open.left[0].saturating_sub(op.wait_states(self.chip));
        } else if hazard.vector_slots.is_some() {
            open.left[0] -= u8::from(op.is(Class::VALU));
        }
        for (left, (_, counted)) in open.left.iter_mut().zip(&hazard.unless) {
            *left -= u8::from(counted.hold(op.classes));
        }
        !open.left.contains(&0)
    }

    fn produce(&self, recent: &mut Recent, op: &Op, line: usize) {
        for (at, hazard) in (0..)
            .zip(&self.all)
            .filter(|(_, it)| it.producer.hold(op.classes))
        {
            let left = hazard.distances(op.passes);
            let new = |regs| Open {
                hazard: at,
                regs,
                is_armed: hazard.via.is_empty()
                    || hazard.via.hold(op.classes) && !hazard.via_overwrites,
                opcode: if hazard.when == Some(When::OtherOpcode) {
                    op.opcode
                } else {
                    0
                },
                left,
                distance: left[0],
                line: Some(line),
            };
            let Some(file) = hazard.registers else {
                recent.add(new(Regs::ALL));
                continue;
            };
            let primed = recent.primed;
            let shared = hazard
                .produces
                .of(op)
                .filter_map(|it| it.regs.within(file.regs()));
            for regs in shared.filter(|regs| !hazard.is_primed || bits(*regs) & primed != 0) {
                if hazard.nearest {
                    let is_older =
                        |open: &Open| open.line != Some(line) || open.left[0] < open.distance;
                    let is_kin = |other: &Hazard| other.nearest && other.rule == hazard.rule;
                    (recent.open).retain(|it| {
                        !(regs.covers(it.regs) && is_older(it) && is_kin(self.of(it)))
                    });
                }
                if left[0] > 0 {
                    recent.add(new(regs));
                }
            }
        }
    }
}
