//! Adds to supported cells whether they are native or emulated.

use super::row::Share;
use super::{Prober, Question, Session};
use crate::matrix::{Cell, Lowered, Lowering, Status};
use crate::probe::Probe;
use crate::target::Config;
use crate::toolchain::lowering::Compiled;
use crate::toolchain::{Job, PtxLowerer, Tool, Want};
use indexmap::IndexMap;
use std::collections::HashMap;
use std::sync::Arc;

/// Which lowerings a prober finds.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(crate) enum Lowerings {
    None,
    /// Enough to mark every emulated cell.
    Emulated,
    All,
}

/// One supported variant of a cell.
pub(super) struct Pending {
    id: Arc<str>,
    /// `None` for the variant that won.
    fallback: Option<Arc<str>>,
    is_one_operation: bool,
    compiled: Compiled,
}

impl Session<'_> {
    /// Whether the verdicts have to keep what the compiler made.
    pub(super) fn lowers(&self) -> bool {
        self.prober.lowerings != Lowerings::None && Compiled::needs_listing(self.lang)
    }

    pub(super) fn compiled(&self, probe: &Probe, output: &str) -> Compiled {
        let job = Job {
            probe_args: &probe.args,
            ..self.job(Want::Text)
        };
        Compiled::from_listing(&job, output, probe.is_one_operation())
    }

    /// The tool that makes machine code of this session's PTX, if it has any.
    pub(super) fn ptxas(&self) -> Option<Arc<Tool>> {
        match Compiled::needs_listing(self.lang) {
            true => self.confirmer.clone(),
            false => Some(self.tool.clone()),
        }
    }

    /// The supported variants of some cells, which this session has just answered.
    pub(super) fn pending<'a>(
        &mut self,
        cells: impl Iterator<Item = (&'a Probe, &'a Cell)>,
    ) -> Vec<Pending> {
        if self.prober.lowerings == Lowerings::None || !self.lang.has_lowering() {
            return Vec::new();
        }
        let (mut questions, mut fallbacks) = (Vec::new(), Vec::new());
        for (probe, cell) in cells.filter(|(_, cell)| cell.status == Status::Supported) {
            for (index, variant) in probe.variants().iter().enumerate() {
                // Only the winner's limit is known.
                let stands_in = |it: &Arc<str>| cell.value.is_none() && cell.fallbacks.contains(it);
                let fallback = variant.name.clone().filter(stands_in);
                if (fallback.is_some() || variant.name == cell.variant)
                    && let Ok(snippet) = probe.snippet(index, self.config, cell.value)
                {
                    questions.push(Question { probe, snippet });
                    fallbacks.push(fallback);
                }
            }
        }
        let verdicts = match self.lowers() && !questions.is_empty() {
            true => self.ask(&questions).unwrap_or_default(),
            false => Vec::new(),
        };
        let all = questions.into_iter().zip(fallbacks).enumerate();
        Vec::from_iter(all.map(|(index, (Question { probe, snippet }, fallback))| {
            let compiled = match self.lowers() {
                false => Some(Compiled::Ptx(snippet.source)),
                true => verdicts.get(index).and_then(|it| it.compiled.clone()),
            };
            let unknown = || Compiled::Lowered(Lowered::unknown("the compiler gave no listing"));
            Pending {
                id: probe.id.clone(),
                fallback,
                is_one_operation: probe.is_one_operation(),
                compiled: compiled.unwrap_or_else(unknown),
            }
        }))
    }
}

/// Records the lowerings of one row. The PTX of all its languages shares one run of nvdisasm. It
/// returns what a reader of the matrix has to know: why a tool gave none.
pub(super) fn add(prober: &Prober, config: &Config, shares: &mut [Share]) -> Vec<String> {
    let mut by_tool: IndexMap<_, (_, Vec<(&str, bool)>)> = IndexMap::new();
    let identity = |share: &Share| share.ptxas.as_deref().map(Tool::identity);
    for share in shares.iter() {
        for pending in &share.pending {
            if let Compiled::Ptx(source) = &pending.compiled {
                let start = || (share.ptxas.as_deref(), Vec::new());
                let (_, sources) = by_tool.entry(identity(share)).or_insert_with(start);
                sources.push((source, pending.is_one_operation));
            }
        }
    }
    let mut notes = Vec::new();
    let answers = by_tool.into_iter().map(|(identity, (ptxas, sources))| {
        let ptxas = ptxas.ok_or_else(|| "no ptxas was found".to_owned());
        let lowered = ptxas.and_then(|ptxas| prober.lower_ptx(ptxas, config, &sources));
        let lowered = lowered.unwrap_or_else(|why| {
            notes.push(format!(
                "some NVIDIA cells may be emulated, and not marked: {why}"
            ));
            vec![Some(Lowered::unknown(why)); sources.len()]
        });
        (identity, lowered.into_iter())
    });
    let mut answers: HashMap<_, _> = answers.collect();
    for share in shares.iter_mut().filter(|it| !it.pending.is_empty()) {
        let mut answers = answers.get_mut(&identity(share));
        let mut cells: HashMap<_, _> = share.cells.iter_mut().map(|(id, it)| (&*id, it)).collect();
        for pending in std::mem::take(&mut share.pending) {
            let lowered = match pending.compiled {
                Compiled::Lowered(lowered) => Some(lowered),
                Compiled::Ptx(_) => answers.as_mut().and_then(|all| all.next()?),
            };
            let (Some(lowered), Some(cell)) = (lowered, cells.get_mut(&pending.id)) else {
                continue;
            };
            let cell = Arc::make_mut(cell);
            match pending.fallback {
                None => lowered.record(cell),
                Some(name) if cell.is_emulated() && lowered.lowering == Ok(Lowering::Native) => {
                    cell.native_fallbacks.push(name);
                }
                Some(_) => {}
            }
        }
    }
    notes
}

impl Prober {
    /// The lowering of each PTX snippet, which `ptxas` has to accept as it is. Each comes with
    /// whether it is known to be one operation, however many instructions it has.
    ///
    /// Those that the cache lacks share runs of ptxas and nvdisasm. Only with
    /// [`Lowerings::Emulated`] is any left out. The error says which tool is missing or failed.
    fn lower_ptx(
        &self,
        ptxas: &Tool,
        config: &Config,
        sources: &[(&str, bool)],
    ) -> Result<Vec<Option<Lowered>>, String> {
        let lowerer = PtxLowerer::new(ptxas, self.toolchains(), &self.options)?;
        self.files_read
            .note(std::iter::once(lowerer.disassembler()));
        let only_emulated = self.lowerings == Lowerings::Emulated;
        lowerer.lower(self.pool(), config, sources, only_emulated)
    }
}
