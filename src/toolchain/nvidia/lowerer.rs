//! The lowerings of PTX snippets, from the cache or else from ptxas and nvdisasm.

use super::nvdisasm::{MISSING, Nvdisasm};
use super::ptx::live::Live;
use crate::matrix::Lowered;
use crate::store::Pool;
use crate::sys::Stamp;
use crate::target::{Config, Lang};
use crate::text::digest;
use crate::toolchain::discovery::Toolchains;
use crate::toolchain::{Job, Tool, ToolOptions, Want};
use indexmap::IndexMap;
use std::collections::HashMap;
use std::path::Path;

/// Past this many lowerings, a cache entry starts again from those that are in use.
const MAX_KEPT: usize = 20_000;
/// More kernels than this are lowered in equal parts, side by side. Each part starts nvdisasm, which
/// costs as much as 100 kernels.
const KERNELS_A_RUN: usize = 1000;

pub(crate) struct PtxLowerer<'a> {
    ptxas: &'a Tool,
    nvdisasm: Nvdisasm,
    options: &'a ToolOptions,
}

impl<'a> PtxLowerer<'a> {
    /// The error says how to get nvdisasm.
    pub(crate) fn new(
        ptxas: &'a Tool,
        toolchains: &Toolchains,
        options: &'a ToolOptions,
    ) -> Result<Self, &'static str> {
        let nvdisasm = Nvdisasm::find(ptxas, toolchains).ok_or(MISSING)?;
        Ok(Self {
            ptxas,
            nvdisasm,
            options,
        })
    }

    pub(crate) fn disassembler(&self) -> &Path {
        &self.nvdisasm.0
    }

    /// Each source comes with whether it is known to be one operation. With `only_emulated`, those
    /// that could not be emulated are left out. The error is a tool's failure.
    pub(crate) fn lower(
        &self,
        pool: &Pool,
        config: &Config,
        sources: &[(&str, bool)],
        only_emulated: bool,
    ) -> Result<Vec<Option<Lowered>>, String> {
        // What the chip has does not depend on how the user's own code is built.
        let config = (config.with_flag("debug", "off")).unwrap_or_else(|_| config.clone());
        let Self {
            ptxas, nvdisasm, ..
        } = self;
        let options = self.options.without_args();
        let tools = (ptxas.identity(), &nvdisasm.0, Stamp::of(&nvdisasm.0));
        let entry = (
            "lowerings",
            tools,
            &config.target().name,
            config.chosen("ptx"),
        );
        let mut known: HashMap<u128, Lowered> = self.ptxas.cache.read(&entry).unwrap_or_default();
        if known.len() > MAX_KEPT.max(2 * sources.len()) {
            known.clear();
        }

        let keys = Vec::from_iter(sources.iter().map(digest));
        let mut open = IndexMap::new();
        for (key, &(source, is_one_operation)) in keys.iter().zip(sources) {
            if !known.contains_key(key) {
                match Live::of(source, is_one_operation) {
                    Ok(live) if only_emulated && !live.may_be_emulated => {}
                    Ok(live) => drop(open.insert(*key, live)),
                    Err(why) => drop(known.insert(*key, Lowered::unknown(why))),
                }
            }
        }
        if !open.is_empty() {
            let job = Job::plain(&config, Lang::Ptx, Want::Object, &options, ptxas);
            let kernels = Vec::from_iter(open.values());
            let runs = kernels.len().div_ceil(KERNELS_A_RUN);
            let parts = Vec::from_iter(kernels.chunks(kernels.len().div_ceil(runs)));
            let lowered = pool.map(&parts, |part| nvdisasm.lower(&job, part));
            let lowered: Vec<_> = lowered.into_iter().collect::<Result<_, _>>()?;
            known.extend(open.into_keys().zip(lowered.into_iter().flatten()));
            self.ptxas.cache.write(&entry, &known);
        }
        Ok(keys.iter().map(|key| known.get(key).cloned()).collect())
    }
}
