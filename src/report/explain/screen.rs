//! Spares a search for hints the runs that would find none. A mistake here could cost a hint, but
//! could not make one false: each still comes from the tool itself.

use super::hints::{Asking, Search};
use crate::matrix::{Row, Status};
use crate::probe::Probe;
use crate::target::{Config, Lang};
use crate::toolchain::{Tool, disassembler};
use std::sync::Arc;

/// They describe a code object or a kernel's mode, and leave the instructions as they are.
const OBJECT_AXES: [&str; 4] = ["cov", "cumode", "sramecc", "xnack"];
/// What a source would have to hold to depend on one of those.
const MENTIONS: [&str; 5] = [".amd", ".hsa", ".inc", "flags", "xnack"];

impl Search<'_> {
    fn are_amd_snippets(self, probes: &[Arc<Probe>]) -> bool {
        matches!(self.asking, Asking::Snippets) && probes.iter().all(|it| it.lang == Lang::Amdgcn)
    }

    /// Whether another value of an axis could change a verdict.
    pub(super) fn may_matter(self, axis: &str, probes: &[Arc<Probe>]) -> bool {
        let may_depend = |probe: &Arc<Probe>| {
            let mentions = |source: &str| MENTIONS.iter().any(|word| source.contains(word));
            let mut variants = probe.variants().iter();
            probe.definition.harness.is_some()
                || variants.any(|variant| variant.when.is_some() || mentions(&variant.source))
        };
        !OBJECT_AXES.contains(&axis)
            || !self.are_amd_snippets(probes)
            || probes.iter().any(may_depend)
    }

    /// Leaves out the configs on which the libLLVM that `tool` loads rejects every probe. It stays
    /// loaded, and so answers for them all in the time of a few runs.
    pub(super) fn screen(self, tool: &Tool, probes: &[Arc<Probe>], configs: &mut Vec<Config>) {
        let is_able = self.are_amd_snippets(probes) && self.prober.options.args.is_empty();
        let Some(library) = disassembler::libraries(tool).find(|_| is_able) else {
            return;
        };
        let prober = &self.prober.with_only(&library);
        let mut rows = Search { prober, ..self }.rows(probes, configs);
        let rejects = |row: &Row, probe: &Probe| {
            (row.results.get(&probe.id)).is_some_and(|cell| cell.status == Status::Unsupported)
        };
        rows.retain(|row| probes.iter().all(|probe| rejects(row, probe)));
        configs.retain(|config| rows.iter().all(|row| row.name != config.name()));
    }
}
