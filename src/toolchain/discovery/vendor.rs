//! The vendors' own compilers in named toolchains. None is run until a source needs it.

use super::lineup::{Work, best_for};
use super::named::Named;
use super::{Identified, Toolchains, Unusable};
use crate::error::Result;
use crate::target::{Family, Lang};
use crate::toolchain::Tool;
use std::path::{Path, PathBuf};
use std::sync::Arc;

impl Named {
    /// The one that was named, or else the one that came with its tools.
    fn compiler(&self, lang: Lang, family: Family) -> Option<PathBuf> {
        let beside = |tool: &Arc<Tool>| tool.kind.compiler_beside(tool.path(), lang);
        // nvcc stands for a ptxas and hipcc for a clang, so this tells whose language it is.
        let is_for_family = self.tools[0].fit(family.main_lang(), family).is_some();
        match &self.compiler {
            Some(file) => is_for_family.then(|| file.clone()),
            None => self.tools.iter().find_map(beside),
        }
    }

    /// The compiler that takes some work. One that only came with a toolkit gives way to a clang
    /// that is named among `all`, to which the toolkit then lends its headers and its ptxas.
    pub(super) fn compiler_for(&self, work: Work, family: Family, all: &[Self]) -> Option<PathBuf> {
        let lang = Some(work.lang).filter(|_| work.is_source)?;
        let is_clang = |other: &Self| {
            best_for(other, lang, family).is_some() && other.compiler(lang, family).is_none()
        };
        let gives_way = self.compiler.is_none() && all.iter().any(is_clang);
        self.compiler(lang, family).filter(|_| !gives_way)
    }
}

impl Toolchains {
    /// Another compiler in its place would change the answer in silence.
    pub(super) fn identify_compiler(&self, file: &Path) -> Identified {
        let broken = |why: &str| {
            let path = file.display();
            let why = format!("{path} is part of a named toolchain, and cannot be used: {why}");
            Unusable::broken(file, why)
        };
        let tool = self
            .identify(file)
            .map_err(|why| broken(&why.to_string()))?;
        match tool.kind.is_vendors() {
            true => Ok(tool),
            false => Err(broken(&format!("it is {}", tool.name()))),
        }
    }

    /// Those that work.
    pub(super) fn named_compilers(&self) -> Result<Vec<Arc<Tool>>> {
        let sources = Lang::all().filter(|&lang| Work::sources(lang, true).is_source);
        let sources = Vec::from_iter(sources);
        let files = self.named()?.iter().flat_map(|named| {
            (sources.iter()).filter_map(|&lang| named.compiler(lang, lang.families()[0]))
        });
        Ok(Vec::from_iter(
            files.filter_map(|file| self.identify_compiler(&file).ok()),
        ))
    }
}
