//! What a kernel block means for the operations in it.

use super::Open;
use super::pool::Span;
use crate::amdgpu::number::Number;
use crate::amdgpu::operand::{File, Registers};
use crate::codegen::context::Context;
use crate::error::{Error, Result};
use crate::probe::Probe;
use crate::probe::definition::Variant;
use crate::probe::jinja::Variables;
use minijinja::Value;

impl Context {
    /// An operation that the block emits of itself.
    pub(super) fn op(&self, name: &str, args: &[Value]) -> Result<String> {
        let code = self.emit(&self.operation(name)?, args)?;
        let mut attempt = self.attempt();
        let emitted = attempt.uses.last_mut().expect("it was emitted");
        emitted.checks.is_part = true;
        Ok(code.to_string())
    }

    pub(in crate::codegen) fn has_pool(&self) -> bool {
        self.attempt().kernels.open.is_some()
    }

    /// Whether the text is only wanted for the registers that it names.
    pub(in crate::codegen) fn is_survey(&self) -> bool {
        (self.attempt().kernels.open.as_ref()).is_some_and(|open| open.is_survey)
    }

    /// Refuses an operation that needs every lane where the block knows that some may be off.
    pub(in crate::codegen) fn check_lanes(&self, probe: &Probe) -> Result<()> {
        let attempt = self.attempt();
        let Some(open) =
            (attempt.kernels.open.as_ref()).filter(|_| probe.definition.needs_all_lanes)
        else {
            return Ok(());
        };
        let (id, items, wave) = (&probe.id, open.signature.items(), open.chip.wave);
        // A barrier counts waves, so it minds only a wave that jumps over it.
        let counts_lanes = probe.id() != "op.barrier";
        if open.masks > 0 {
            Err(Error::Invalid(format!(
                "`{id}` needs every lane, and here `masked` or a loop over a VGPR may have switched some off. \
                 For a condition that is the same in all lanes, use `when` or a loop over an SGPR"
            )))
        } else if items % wave != 0 && counts_lanes {
            Err(Error::Unsupported(format!(
                "`{id}` needs every lane, and a work-group of {items} does not fill its waves of {wave}"
            )))
        } else {
            Ok(())
        }
    }

    /// The scratch registers that a variant needs and was not given. They are free again at once.
    pub(in crate::codegen) fn lend_scratch(
        &self,
        probe: &Probe,
        variant: &Variant,
        given: &Variables,
    ) -> Result<Variables> {
        let mut attempt = self.attempt();
        let Some(Open { pool, .. }) = attempt
            .kernels
            .open
            .as_mut()
            .filter(|_| !variant.scratch.is_empty())
        else {
            return Ok(Variables::new());
        };
        let mut examples =
            (probe.examples(variant, &self.config)).map_err(|why| probe.fault(why))?;
        examples.retain(|name, _| {
            variant.scratch.contains_key(name) && crate::codegen::operation::lacks(given, name)
        });
        let depth = pool.depth();
        let lent = examples.into_iter().filter_map(|(name, example)| {
            let Span { file, count, .. } = shape(probe, &name, &example.to_string())?;
            let taken = pool.take(&format!("{name} of {}", probe.id), file, count);
            Some(taken.map(|tuple| (name, tuple.to_string().into())))
        });
        let lent = lent.collect();
        pool.end(depth);
        lent
    }
}

/// The file and width of a scratch register: those of its example, or else of its declaration.
fn shape(probe: &Probe, name: &str, example: &str) -> Option<Span> {
    match Registers::parse(example) {
        Some(Registers {
            file: File::Named | File::Trap,
            ..
        }) => None,
        Some(Registers {
            file,
            count: Some(Number::Known(count @ 1..=256)),
            ..
        }) => Some(Span::new(file, 0, count as u32)),
        _ => {
            let (file, count) = crate::codegen::operands::first_of(probe, name)?;
            Some(Span::new(file, 0, count))
        }
    }
}
