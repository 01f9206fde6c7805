//! Follows code addresses through scalar registers, to tell where a jump or a call goes.

use super::classes::Class;
use super::code::Line;
use super::op::{Op, WRITE};
use super::registers::Regs;
use crate::amdgpu::instruction::Instruction;
use crate::amdgpu::number::integer;
use std::collections::{BTreeMap, BTreeSet};

/// A register that may hold more addresses than this holds an unknown one.
const MOST_TARGETS: usize = 64;

/// The value of one register. Of an address only the low word is followed.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Value {
    Number(u32),
    /// One of these places in the code.
    Code(BTreeSet<u32>),
    /// An address that a linker or a loader supplies.
    Imported,
}

impl Value {
    pub(super) fn at(address: u64) -> Self {
        Self::Code([address as u32].into())
    }

    fn either(&self, other: &Self) -> Option<Self> {
        match (self, other) {
            (Self::Code(a), Self::Code(b)) => Some(a | b)
                .filter(|all| all.len() <= MOST_TARGETS)
                .map(Self::Code),
            _ => (self == other).then(|| self.clone()),
        }
    }

    pub(super) fn plus(self, other: Self) -> Option<Self> {
        Some(match (self, other) {
            (Self::Number(a), Self::Number(b)) => Self::Number(a.wrapping_add(b)),
            (Self::Code(places), Self::Number(step)) | (Self::Number(step), Self::Code(places)) => {
                Self::Code(
                    places
                        .iter()
                        .map(|place| place.wrapping_add(step))
                        .collect(),
                )
            }
            (Self::Code(_), Self::Imported) | (Self::Imported, Self::Code(_)) => Self::Imported,
            _ => return None,
        })
    }

    fn signed(self, change: fn(i32) -> i32) -> Option<Self> {
        match self {
            Self::Number(number) => Some(Self::Number(change(number as i32) as u32)),
            _ => None,
        }
    }
}

/// The SGPRs whose values are known, by their numbers.
#[derive(Clone, Debug, Default)]
pub(super) struct Values(BTreeMap<u16, Value>);

impl Values {
    /// Keeps what holds on either path, and says whether that changed anything.
    pub(super) fn join(&mut self, other: &Self) -> bool {
        let either =
            |(number, own): (&u16, &Value)| Some((*number, own.either(other.0.get(number)?)?));
        let joined: BTreeMap<_, _> = self.0.iter().filter_map(either).collect();
        std::mem::replace(&mut self.0, joined) != self.0
    }

    /// The value of a line's operand, counted from 0.
    pub(super) fn operand(&self, line: &Line, at: usize) -> Option<Value> {
        let text = Instruction::parse(line.text)
            .next()?
            .operands()
            .nth(at)?
            .text;
        if let Some(regs) = Regs::parse(text, 0) {
            return self.0.get(&regs.numbers_in(Regs::SCALARS).next()?).cloned();
        }
        let literal = line.word(1);
        match integer(text) {
            Some(inline @ -16..=64) if literal.is_none() || !text.starts_with("0x") => {
                Some(Value::Number(inline as u32))
            }
            _ if line.is_unresolved => Some(Value::Imported),
            _ => literal.map(Value::Number),
        }
    }

    pub(super) fn step(&mut self, line: &Line, op: &Op) {
        if !op.is(Class::WRITES_SGPR) {
            return;
        }
        let result = self.result(line, op);
        for regs in op.regs(WRITE) {
            let written = regs.numbers_in(Regs::SCALARS);
            self.0.retain(|number, _| !written.contains(number));
        }
        let first = op.regs(WRITE).next();
        let first = first.and_then(|regs| regs.numbers_in(Regs::SCALARS).next());
        self.0.extend(first.zip(result));
    }

    fn result(&self, line: &Line, op: &Op) -> Option<Value> {
        let source = |at| self.operand(line, at);
        let next = || Value::at(line.end());
        match Instruction::parse(line.text).next()?.mnemonic {
            "s_getpc_b64" | "s_get_pc_i64" => Some(next()),
            _ if op.is(Class::CALL) => Some(next()),
            "s_mov_b32" | "s_mov_b64" => source(1),
            "s_movk_i32" => Some(Value::Number(op.immediate as i16 as u32)),
            "s_cselect_b32" | "s_cselect_b64" => source(1)?.either(&source(2)?),
            "s_abs_i32" => source(1)?.signed(i32::wrapping_abs),
            "s_add_u32" | "s_add_i32" | "s_add_co_u32" | "s_add_co_i32" | "s_add_nc_u64" => {
                source(1)?.plus(source(2)?)
            }
            "s_sub_u32" | "s_sub_i32" | "s_sub_co_u32" | "s_sub_co_i32" | "s_sub_nc_u64" => {
                source(1)?.plus(source(2)?.signed(i32::wrapping_neg)?)
            }
            // An entry of the global offset table.
            "s_load_dwordx2" | "s_load_b64" => match source(1)? {
                Value::Code(_) | Value::Imported => Some(Value::Imported),
                Value::Number(_) => None,
            },
            _ => None,
        }
    }

    /// Forgets all that a function may overwrite: by LLVM's convention, s0 to s29 at least.
    pub(super) fn call(&mut self) {
        self.0.retain(|number, _| *number >= 32);
    }
}
