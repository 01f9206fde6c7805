//! The kinds of outstanding work, and which of them an instruction starts.

use super::super::chip::Chip;
use super::super::classes::Class;
use super::super::counters::Counter;
use super::super::op::Op;

/// Work that one counter counts. What is in one queue finishes in order, unless it says otherwise;
/// between queues there is no order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Queue {
    /// Vector loads, and before gfx10 stores too.
    Vector,
    Store,
    Sample,
    Ray,
    Lds,
    Gds,
    Message,
    /// A barrier that will set SCC.
    BarrierFlag,
    /// In any order.
    Scalar,
    /// Before gfx10 a flat access is on both counters, and leaves the one that it does not need early.
    FlatVector,
    FlatLds,
    Async,
    Tensor,
    /// These hold the registers that an access reads, and not its result.
    GdsSource,
    VectorSource,
    /// In any order.
    ScalarSource,
}

use Queue::*;

impl Queue {
    pub(super) const ALL: [Self; 16] = [
        Vector,
        Store,
        Sample,
        Ray,
        Lds,
        Gds,
        Message,
        BarrierFlag,
        Scalar,
        FlatVector,
        FlatLds,
        Async,
        Tensor,
        GdsSource,
        VectorSource,
        ScalarSource,
    ];

    pub(super) fn counter(self, chip: &Chip) -> Counter {
        match self {
            Vector | FlatVector => Counter::Load,
            Store => Counter::Store,
            Sample => Counter::Sample,
            Ray => Counter::Ray,
            Message | BarrierFlag | Scalar if chip.is_from_gfx12 => Counter::Scalar,
            Lds | Gds | FlatLds | Message | BarrierFlag | Scalar => Counter::Lds,
            Async => Counter::Async,
            Tensor => Counter::Tensor,
            GdsSource => Counter::Export,
            VectorSource | ScalarSource => Counter::Translation,
        }
    }

    pub(super) fn is_in_order(self) -> bool {
        !matches!(self, Scalar | FlatVector | FlatLds | ScalarSource)
    }

    pub(super) fn holds_sources(self) -> bool {
        matches!(self, GdsSource | VectorSource | ScalarSource)
    }

    /// The queues that an instruction joins.
    pub(super) fn of(op: &Op, chip: &Chip) -> [Option<Self>; 3] {
        let translates = chip.limit(Counter::Translation).is_some();
        let is_store =
            op.is(Class::STORE | Class::ATOMIC | Class::WRITE_BACK) && !op.is(Class::RESULT);
        let may_be_lds = || op.is(Class::GENERIC_ADDRESS) && !chip.is("flat_is_global");
        let first = match () {
            _ if op.is(Class::UNCOUNTED) => return [None; 3],
            _ if op.is(Class::TENSOR) => Tensor,
            _ if op.is(Class::ASYNC) => Async,
            _ if op.is(Class::GDS) => return [Some(Gds), Some(GdsSource), None],
            _ if op.is(Class::DS) => Lds,
            _ if op.is(Class::SMEM) => {
                return [Some(Scalar), translates.then_some(ScalarSource), None];
            }
            _ if op.is(Class::BARRIER_STATE) => Scalar,
            _ if op.is(Class::MESSAGE) => Message,
            _ if op.is(Class::BARRIER_FLAG) => BarrierFlag,
            _ if !op.is(Class::VMEM) => return [None; 3],
            _ if !chip.is_from_gfx10 && may_be_lds() => {
                return [Some(FlatVector), Some(FlatLds), None];
            }
            _ if is_store && chip.is_from_gfx10 => Store,
            _ if op.is(Class::SAMPLED) && chip.is_from_gfx12 => Sample,
            _ if op.is(Class::RAY) && chip.is_from_gfx12 => Ray,
            _ => Vector,
        };
        let has_address = matches!(first, Vector | Store | Sample | Ray)
            && !op.is(Class::COUNTED_INVALIDATE | Class::WRITE_BACK);
        [
            Some(first),
            may_be_lds().then_some(Lds),
            (has_address && translates).then_some(VectorSource),
        ]
    }
}
