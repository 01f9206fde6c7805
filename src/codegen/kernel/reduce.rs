//! Reductions across a work-group: within each wave, and then through LDS.

use super::Text;
use super::handle::Handle;
use crate::amdgpu::operand::File;
use crate::error::{Error, Result};
use minijinja::Value;

/// Each has an operation `wave_KIND`. A sum has the value that adds nothing, which for floats is -0.
pub(super) const KINDS: [(&str, Option<&str>); 8] = [
    ("sum_f32", Some("0x80000000")),
    ("sum_u32", Some("0")),
    ("min_f32", None),
    ("min_i32", None),
    ("min_u32", None),
    ("max_f32", None),
    ("max_i32", None),
    ("max_u32", None),
];

impl Handle {
    pub(super) fn reduce(&self, args: &[Value]) -> Result<Value> {
        let [kind, dst, src] = args else {
            return Err(Error::Invalid(
                "write it as k.reduce(\"sum_f32\", DST, SRC)".into(),
            ));
        };
        let kind = kind.to_string();
        let (_, nothing) = (KINDS.into_iter().find(|known| known.0 == kind))
            .ok_or_else(|| Error::unknown("reduction", &kind, KINDS.map(|known| known.0)))?;
        let op = |name: &str, args: &[Value]| self.context.op(name, args);
        let in_wave = |src: &Value| op(&format!("wave_{kind}"), &[dst.clone(), src.clone()]);
        let mut text = Text::default();
        text.line(in_wave(src)?);
        if self.waves > 1 {
            let at = self.with_open(|open| {
                open.needs.reduces = true;
                open.pool.take("a reduction's address", File::Vector, 1)
            })?;
            let access = |name, slot: u32| {
                op(
                    name,
                    &[dst.clone(), at.into(), (self.partials + 4 * slot).into()],
                )
            };
            let wave_id = self.input("wave_id", File::Scalar, 1).unwrap_or_default();
            text.line(format!("v_lshlrev_b32 {at}, 2, {wave_id}"));
            text.line(access("lds_store_b32", 0)?);
            // Lanes beyond the number of waves read the last slot.
            let mut last = self.waves - 1;
            if let Some(nothing) = nothing {
                last += 1;
                text.line(format!("v_mov_b32 {at}, 0"));
                text.line(op("copy_b32", &[dst.clone(), nothing.into()])?);
                text.line(access("lds_store_b32", last)?);
            }
            text.line(op("lane_id", &[at.into()])?);
            text.line(format!("v_min_u32 {at}, {last}, {at}"));
            text.line(format!("v_lshlrev_b32 {at}, 2, {at}"));
            text.line(op("barrier", &[])?);
            text.line(access("lds_load_b32", 0)?);
            // The next reduction uses the same slots.
            text.line(op("barrier", &[])?);
            self.with_open(|open| {
                open.pool.free(at);
                Ok(())
            })?;
            text.line(in_wave(dst)?);
        }
        Ok(text.0.trim().into())
    }
}
