//! Where the elements of a matrix multiply's operands live, from the facts of its variant.

use super::handle::Handle;
use super::{Rendered, Text};
use crate::amdgpu::operand::File;
use crate::error::{Error, Result};
use minijinja::value::{Object, from_args};
use minijinja::{State, Value};
use serde::Deserialize;
use std::sync::Arc;

/// The rows and columns of a tile.
const SIDE: u32 = 16;

const METHODS: [&str; 5] = ["accumulators", "inputs", "column", "first_row", "first_k"];

/// docs/operations.md explains these.
#[derive(Debug, Deserialize)]
struct Facts {
    k: u32,
    input_regs: u32,
    acc_regs: u32,
    acc_file: String,
    replicated: bool,
    row_steps: [u32; 3],
}

#[derive(Debug)]
struct Layout {
    kernel: Handle,
    facts: Facts,
    wave: u32,
}

impl Handle {
    pub(super) fn matrix(&self, args: &[Value]) -> Result<Value> {
        let usage = || {
            Error::Invalid("write it as k.matrix(\"op.mma_f16\"), with a matrix multiply".into())
        };
        let (id,): (&str,) = from_args(args).map_err(|_| usage())?;
        let variant = self.context.variant(id)?;
        let facts = serde_json::to_value(variant.get_attr("facts").unwrap_or_default());
        Ok(Value::from_object(Layout {
            kernel: self.clone(),
            facts: facts
                .and_then(serde_json::from_value)
                .map_err(|_| usage())?,
            wave: self.with_open(|open| Ok(open.chip.wave))?,
        }))
    }
}

impl Layout {
    /// How many values of k a lane has in each input.
    fn depth(&self) -> u32 {
        match self.facts.replicated {
            true => self.facts.k,
            false => self.facts.k * SIDE / self.wave,
        }
    }

    /// Code that gives each lane its own coordinate.
    fn coordinate(&self, name: &str, args: &[Value]) -> Result<Value> {
        let [dst] = args else {
            return Err(Error::Invalid(format!(
                "`{name}` takes the VGPR for its result"
            )));
        };
        let mut text = Text::default();
        text.line(self.kernel.context.op("lane_id", args)?);
        // What each step of bit 4 and of bit 5 of the lane's number adds.
        let [low, high] = match name {
            "column" => {
                text.line(format!("v_and_b32 {dst}, {}, {dst}", SIDE - 1));
                return Ok(text.0.trim().into());
            }
            "first_row" => [self.facts.row_steps[1], self.facts.row_steps[2]],
            _ if self.facts.replicated => [0, 0],
            _ => [self.depth(), 2 * self.depth()],
        };
        if self.wave == 32 || high == 2 * low {
            text.line(format!("v_lshrrev_b32 {dst}, 4, {dst}"));
            text.line(format!("v_mul_u32_u24 {dst}, {low}, {dst}"));
        } else {
            let upper = self.kernel.with_open(|open| {
                let upper = open.pool.take(name, File::Vector, 1)?;
                open.pool.free(upper);
                Ok(upper)
            })?;
            text.line(format!("v_lshrrev_b32 {upper}, 5, {dst}"));
            text.line(format!("v_bfe_u32 {dst}, {dst}, 4, 1"));
            text.line(format!("v_mul_u32_u24 {dst}, {low}, {dst}"));
            text.line(format!("v_mad_u32_u24 {dst}, {upper}, {high}, {dst}"));
        }
        Ok(text.0.trim().into())
    }
}

impl Object for Layout {
    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        let facts = &self.facts;
        Some(match key.as_str()? {
            "k" => facts.k.into(),
            "depth" => self.depth().into(),
            "input_regs" => facts.input_regs.into(),
            "acc_regs" => facts.acc_regs.into(),
            "acc_file" => facts.acc_file.as_str().into(),
            "rows" => (0..SIDE * SIDE / self.wave)
                .map(|e| e * facts.row_steps[0])
                .collect(),
            _ => return None,
        })
    }

    fn is_true(self: &Arc<Self>) -> bool {
        true
    }

    fn call_method(self: &Arc<Self>, _: &mut State, name: &str, args: &[Value]) -> Rendered<Value> {
        let (kernel, facts) = (&self.kernel, &self.facts);
        let acc_file = if facts.acc_file == "a" {
            File::Accumulator
        } else {
            File::Vector
        };
        kernel.context.stop_on(match name {
            "accumulators" => kernel.registers(acc_file, args, Some(facts.acc_regs)),
            "inputs" => kernel.registers(File::Vector, args, Some(facts.input_regs)),
            _ if METHODS.contains(&name) => self.coordinate(name, args),
            _ => Err(Error::unknown("method of a matrix", name, METHODS)),
        })
    }
}
