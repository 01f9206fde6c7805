//! Questions to one row of a matrix.

use crate::error::{Error, Result, did_you_mean, nearest};
use crate::matrix::{Cell, Lowering, Row, Status};
use crate::probe::Catalogue;

const NOT_LOWERED: &str =
    "no lowering is recorded; `asmcaps report` records one for PTX, HIP and CUDA probes";

impl Row {
    /// The cell for a probe, which is `supported` or `unsupported`.
    ///
    /// An unknown id, an unknown target, a tool failure and a `misleading` cell are errors,
    /// never "no".
    pub fn answer(&self, id: &str) -> Result<&Cell> {
        self.verdict(id)?.ok_or_else(|| self.why_no_cell(id))
    }

    /// Whether the config supports a probe. See [`Row::answer`] for the errors.
    pub fn supports(&self, id: &str) -> Result<bool> {
        Ok(self.answer(id)?.status == Status::Supported)
    }

    /// Whether the config supports a probe, and does not emulate it. It is also an error if the probe
    /// is supported and has no [lowering](Cell::lowering).
    ///
    /// ```
    /// let matrix = asmcaps::Matrix::from_json(r#"{ "format": 2, "configs": [
    ///     { "name": "sm_90a", "target": "sm_90a", "status": "ok", "results": {
    ///         "ptx.mma.m16n8k64.s4": { "status": "supported", "lowering": "emulated" },
    ///         "ptx.mma.m16n8k32.s8": { "status": "supported" } } }
    /// ] }"#)?;
    /// assert!(!matrix.configs[0].is_native("ptx.mma.m16n8k64.s4")?);
    /// assert!(matrix.configs[0].is_native("ptx.mma.m16n8k32.s8").is_err());
    /// # Ok::<(), asmcaps::Error>(())
    /// ```
    pub fn is_native(&self, id: &str) -> Result<bool> {
        let cell = self.answer(id)?;
        match (cell.status, cell.lowering) {
            (Status::Supported, Some(lowering)) => Ok(lowering == Lowering::Native),
            (Status::Supported, None) => Err(Error::NoVerdict(format!(
                "could not tell whether `{id}` is native on {}: {}",
                self.name,
                cell.lowering_unknown.as_deref().unwrap_or(NOT_LOWERED)
            ))),
            _ => Ok(false),
        }
    }

    /// The limit that a probe found, or `None` if the config accepts no value at all.
    pub fn limit(&self, id: &str) -> Result<Option<i64>> {
        let cell = self.answer(id)?;
        if cell.status == Status::Supported && cell.value.is_none() {
            return Err(Error::Invalid(format!(
                "`{id}` is a yes-or-no probe and has no limit"
            )));
        }
        Ok(cell.value)
    }

    /// The name of the variant that won, or `None` if the config supports none.
    pub fn variant(&self, id: &str) -> Result<Option<&str>> {
        let cell = self.answer(id)?;
        if cell.status == Status::Supported && cell.variant.is_none() {
            return Err(Error::Invalid(format!("`{id}` has no variants")));
        }
        Ok(cell.variant.as_deref())
    }

    fn why_no_cell(&self, id: &str) -> Error {
        if self.notes.is_empty() {
            return match Catalogue::builtin().find(id) {
                Some(_) => Error::NoVerdict(format!("`{id}` was not probed on {}", self.name)),
                None => Error::unknown("probe", id, self.results.keys()),
            };
        }
        let nearest = did_you_mean(&nearest(id, self.results.keys()));
        Error::NoVerdict(format!(
            "`{id}` has no answer on {} ({}){nearest}",
            self.name,
            self.notes.join("; ")
        ))
    }
}
