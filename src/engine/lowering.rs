//! Adds to supported cells whether they are native or emulated.

use super::row::Share;
use super::{Prober, Question, Session};
use crate::matrix::{Cell, Lowered, Lowering, Status};
use crate::probe::Probe;
use crate::sys::Stamp;
use crate::target::{Config, Lang};
use crate::text::digest;
use crate::toolchain::nvidia::nvdisasm::{MISSING, Nvdisasm};
use crate::toolchain::nvidia::ptx::live::Live;
use crate::toolchain::{Job, Tool, ToolOptions, Want};
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use std::collections::HashMap;
use std::sync::Arc;

/// Past this many lowerings, a cache entry starts again from those that are in use.
const MAX_KEPT: usize = 20_000;

/// Which lowerings a prober finds.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(crate) enum Lowerings {
    None,
    /// Enough to mark every emulated cell.
    Emulated,
    All,
}

/// What a compiler's output gives towards a snippet's lowering.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum Compiled {
    Lowered(Lowered),
    /// ptxas has yet to make machine code of it.
    Ptx(Arc<str>),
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
        self.prober.lowerings != Lowerings::None && matches!(self.lang, Lang::Hip | Lang::Cuda)
    }

    pub(super) fn compiled(&self, probe: &Probe, output: &str) -> Compiled {
        if self.lang == Lang::Cuda {
            return Compiled::Ptx(output.into());
        }
        let job = Job {
            probe_args: &probe.args,
            ..self.job(Want::Text)
        };
        let lowered = crate::toolchain::llvm::device_c::work::lowered;
        Compiled::Lowered(lowered(&job, output, probe.is_one_operation()))
    }

    /// The ptxas that makes this session's machine code.
    pub(super) fn ptxas(&self) -> Option<Arc<Tool>> {
        match self.lang {
            Lang::Ptx => Some(self.tool.clone()),
            Lang::Cuda => self.confirmer.clone(),
            _ => None,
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
            let compiled = match self.lang {
                Lang::Ptx => Some(Compiled::Ptx(snippet.source)),
                _ => verdicts.get(index).and_then(|it| it.compiled.clone()),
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
    let mut by_tool: IndexMap<Option<u128>, (Option<&Tool>, Vec<(&str, bool)>)> = IndexMap::new();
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
    /// All that the cache lacks take one run of ptxas and one of nvdisasm. Only with
    /// [`Lowerings::Emulated`] is any left out. The error says which tool is missing or failed.
    pub(crate) fn lower_ptx(
        &self,
        ptxas: &Tool,
        config: &Config,
        sources: &[(&str, bool)],
    ) -> Result<Vec<Option<Lowered>>, String> {
        let nvdisasm = Nvdisasm::find(ptxas, self.toolchains()).ok_or(MISSING)?;
        self.files_read.note(std::iter::once(&*nvdisasm.0));
        // What the chip has does not depend on how the user's own code is built.
        let config = (config.with_flag("debug", "off")).unwrap_or_else(|_| config.clone());
        let options = ToolOptions {
            args: Vec::new(),
            ..self.options.clone()
        };
        let tools = (ptxas.identity(), &nvdisasm.0, Stamp::of(&nvdisasm.0));
        let entry = (
            "lowerings",
            tools,
            &config.target().name,
            config.chosen("ptx"),
        );
        let mut known: HashMap<u128, Lowered> = self.cache.read(&entry).unwrap_or_default();
        if known.len() > MAX_KEPT.max(2 * sources.len()) {
            known.clear();
        }

        let keys = Vec::from_iter(sources.iter().map(digest));
        let mut open = IndexMap::new();
        for (key, &(source, is_one_operation)) in keys.iter().zip(sources) {
            if !known.contains_key(key) {
                match Live::of(source, is_one_operation) {
                    Ok(live) if self.lowerings == Lowerings::Emulated && !live.may_be_emulated => {}
                    Ok(live) => drop(open.insert(*key, live)),
                    Err(why) => drop(known.insert(*key, Lowered::unknown(why))),
                }
            }
        }
        if !open.is_empty() {
            let job = Job::plain(&config, Lang::Ptx, Want::Object, &options, ptxas);
            let lowered = nvdisasm.lower(&job, &Vec::from_iter(open.values()))?;
            known.extend(open.into_keys().zip(lowered));
            self.cache.write(&entry, &known);
        }
        Ok(keys.iter().map(|key| known.get(key).cloned()).collect())
    }
}
