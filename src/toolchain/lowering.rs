//! The rule that tells native from emulated, for any vendor's machine code. docs/lowering.md states it.

use super::Job;
use super::llvm::device_c::work;
use crate::matrix::{Lowered, Lowering};
use crate::target::Lang;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

/// What a compiler's output gives towards a snippet's lowering.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum Compiled {
    Lowered(Lowered),
    /// ptxas has yet to make machine code of it.
    Ptx(Arc<str>),
}

impl Compiled {
    /// Whether a language's lowering starts from a compiler's listing, and not from the snippet.
    pub(crate) fn needs_listing(lang: Lang) -> bool {
        matches!(lang, Lang::Hip | Lang::Cuda)
    }

    pub(crate) fn from_listing(job: &Job, listing: &str, is_one_operation: bool) -> Self {
        match job.lang {
            Lang::Hip => Self::Lowered(work::lowered(job, listing, is_one_operation)),
            _ => Self::Ptx(listing.into()),
        }
    }
}

/// What the source says of the code that is judged.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Subject {
    /// It is one operation on live operands, so all of the machine code's work is that operation's.
    Operation,
    /// It only moves data or synchronises.
    Transfer,
    /// It may do several things, so several machine instructions prove nothing.
    Unstated,
}

/// What a machine instruction does. Moves, padding and the harness's own instructions have no role.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Role {
    Arithmetic,
    Matrix,
    CompareAndSwap,
    Atomic,
    /// Any other use of memory than a plain load or store, and barriers.
    Memory,
    /// A plain load or store.
    Access,
    /// A wait or a fence.
    Wait,
    Branch,
    /// A call of code that is not in the listing.
    Call,
}

struct Step {
    opcode: String,
    role: Role,
    is_in_loop: bool,
}

/// The machine code of one kernel, in the order of its listing.
#[derive(Default)]
pub(crate) struct MachineCode {
    steps: Vec<Step>,
    labels: HashMap<String, usize>,
}

impl MachineCode {
    pub(crate) fn label(&mut self, name: &str) {
        self.labels.insert(name.into(), self.steps.len());
    }

    pub(crate) fn push(&mut self, opcode: &str, role: Role) {
        self.steps.push(Step {
            opcode: opcode.into(),
            role,
            is_in_loop: false,
        });
    }

    pub(crate) fn branch(&mut self, opcode: &str, label: &str) {
        let start = self.labels.get(label).copied();
        // A branch to itself only pads the end of a kernel.
        if start != Some(self.steps.len()) {
            let body = self.steps.iter_mut().skip(start.unwrap_or(usize::MAX));
            body.for_each(|step| step.is_in_loop = true);
            self.push(opcode, Role::Branch);
        }
    }

    fn with(&self, roles: &[Role]) -> Vec<&Step> {
        Vec::from_iter(self.steps.iter().filter(|step| roles.contains(&step.role)))
    }

    pub(crate) fn lowered(&self, subject: Subject) -> Lowered {
        use Role::*;
        let mut shown = self.with(&[Arithmetic, Matrix, CompareAndSwap, Atomic, Memory, Call]);
        let lowering = self.lowering(subject, &shown).map_err(Into::into);
        if shown.is_empty() && subject == Subject::Transfer {
            shown = self.with(&[Access, Wait]);
        }
        let mut instructions = BTreeMap::new();
        for step in shown {
            *instructions.entry(step.opcode.as_str().into()).or_default() += 1;
        }
        Lowered {
            lowering,
            instructions,
        }
    }

    fn lowering(&self, subject: Subject, work: &[&Step]) -> Result<Lowering, &'static str> {
        use Role::*;
        let has = |role| self.steps.iter().any(|step| step.role == role);
        let atomics = self.with(&[CompareAndSwap, Atomic]);
        let retries = |step: &&Step| step.role == CompareAndSwap && step.is_in_loop;
        if atomics.iter().any(retries) && !has(Atomic) {
            return Ok(Lowering::Emulated);
        }
        if has(CompareAndSwap) && has(Branch) {
            return Err("it chooses at run time between an atomic instruction and other code");
        }
        if has(Call) {
            return Err("it may call code that is not in its listing");
        }
        let unit = |step: &Step| step.opcode.split('.').next().map(str::to_owned);
        let repeats = |step: &&Step| step.role == Matrix && unit(step) == unit(work[0]);
        let computes = has(Arithmetic) || has(Matrix);
        match (subject, work) {
            (Subject::Transfer, []) if has(Access) || has(Wait) => Ok(Lowering::Native),
            (_, []) => Err("no machine instruction is left that works on live operands"),
            _ if work.iter().all(repeats) => Ok(Lowering::Native),
            (Subject::Transfer, _) if !computes && atomics.len() <= 1 => Ok(Lowering::Native),
            (Subject::Transfer, _) => Err(MIXED),
            (_, [_]) => Ok(Lowering::Native),
            (Subject::Unstated, _) => {
                Err("it is several machine instructions, and is not known to be one operation")
            }
            // A compiler may combine the lanes' values before one of them does the atomic.
            _ if atomics.len() == 1 && !has(Memory) && !has(Matrix) => Ok(Lowering::Native),
            _ if has(Memory) || !atomics.is_empty() => Err(MIXED),
            _ => Ok(Lowering::Emulated),
        }
    }
}

const MIXED: &str =
    "it moves data or synchronises with several instructions, which may only prepare its operands";

#[test]
fn the_rule_says_emulated_only_of_what_it_can_blame_on_one_operation() {
    use {Lowering::*, Role::*, Subject::*};
    let judge = |subject, steps: &[(&str, Role)]| {
        let mut code = MachineCode::default();
        code.label("top");
        for &(opcode, role) in steps {
            match role {
                Branch => code.branch("BRA", opcode),
                _ => code.push(opcode, role),
            }
        }
        code.lowered(subject).lowering.ok()
    };
    let (add, store) = (("FADD", Arithmetic), ("STG", Access));
    let (swap, atomic) = (("CAS", CompareAndSwap), ("ATOM", Atomic));
    let (first, second) = (("HMMA.STEP0", Matrix), ("HMMA.STEP1", Matrix));
    for (subject, steps, expected) in [
        (Operation, &[add, store][..], Some(Native)),
        (Operation, &[add, add], Some(Emulated)),
        (Unstated, &[add, add], None),
        (Operation, &[store], None),
        (Transfer, &[store], Some(Native)),
        (Transfer, &[add, store], None),
        (Operation, &[first, second], Some(Native)),
        (Operation, &[first, ("IMMA", Matrix)], Some(Emulated)),
        (Operation, &[add, first], Some(Emulated)),
        (Transfer, &[swap], Some(Native)),
        (Transfer, &[add, swap, ("top", Branch)], Some(Emulated)),
        (Transfer, &[atomic, swap, ("top", Branch)], None),
        (Operation, &[("later", Branch), add, swap], None),
        (Operation, &[add, ("CALL", Call)], None),
    ] {
        assert_eq!(judge(subject, steps), expected, "{subject:?} {steps:?}");
    }
}
