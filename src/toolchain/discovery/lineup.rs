//! Which tool takes which language in one row of a matrix.

use super::named::Named;
use super::search::Role;
use super::{Audience, Identified, Toolchains, Unusable};
use crate::error::{Error, Result};
use crate::probe::Probe;
use crate::target::{Family, Lang};
use crate::toolchain::{KINDS, Kind, Tool};
use std::cmp::Reverse;
use std::path::Path;
use std::sync::Arc;

/// What a tool is wanted for.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Work {
    pub lang: Lang,
    /// Whether it is a user's source to check, for which a vendor's compiler comes first.
    pub is_source: bool,
}

impl From<Lang> for Work {
    fn from(lang: Lang) -> Self {
        Self {
            lang,
            is_source: false,
        }
    }
}

impl From<&Probe> for Work {
    fn from(probe: &Probe) -> Self {
        Self::sources(probe.lang, probe.is_check)
    }
}

impl Work {
    /// In a language that has no vendor's compiler, sources and probes are the same work.
    pub(crate) fn sources(lang: Lang, are_users: bool) -> Self {
        let family = lang.families()[0];
        let compiles = |kind: &&dyn Kind| Role::Vendor.fit(*kind, lang, family, u32::MAX).is_some();
        Self {
            lang,
            is_source: are_users && KINDS.iter().any(compiles),
        }
    }
}

/// The tools for one family. There are several lineups when the user names toolchains to compare.
#[derive(Clone)]
pub(crate) struct Lineup<'a> {
    toolchains: &'a Toolchains,
    audience: Audience,
    /// The named toolchains that it draws on, its own first.
    named: Vec<&'a Named>,
    /// Every named toolchain. A rival lends only its assembler or confirmer, to one that has none.
    all: &'a [Named],
    /// Whether a search may fill the gaps. It may not once the user has named a toolchain for the
    /// family's main language, since the row is then a statement about that toolchain.
    searches: bool,
}

pub(super) fn best_for(named: &Named, lang: Lang, family: Family) -> Option<&Arc<Tool>> {
    named
        .tools
        .iter()
        .filter(|tool| tool.fit(lang, family).is_some())
        .min_by_key(|tool| Reverse((tool.fit(lang, family), tool.major())))
}

impl Toolchains {
    /// One lineup for each named toolchain that competes for some of `work`, and at least one.
    pub(crate) fn lineups(
        &self,
        audience: impl Into<Audience>,
        work: &[impl Into<Work> + Copy],
    ) -> Result<Vec<Lineup<'_>>> {
        let audience = audience.into();
        let family = audience.family;
        let named = self.named()?;
        let main = self.speakers(named, family.main_lang().into(), family);
        let rivals = (work.iter().map(|&work| work.into()))
            .map(|work: Work| (self.speakers(named, work, family), work.lang))
            .max_by_key(|(specs, lang)| (specs.len(), *lang == family.main_lang()));
        let rivals = rivals.map(|(specs, _)| specs).unwrap_or_default();
        let others = (0..named.len()).filter(|spec| !rivals.contains(spec));
        let lineup = |own: Option<usize>| Lineup {
            toolchains: self,
            audience,
            named: own
                .into_iter()
                .chain(others.clone())
                .map(|spec| &named[spec])
                .collect(),
            all: named,
            searches: main.is_empty(),
        };
        Ok(if rivals.is_empty() {
            vec![lineup(None)]
        } else {
            rivals.iter().map(|&spec| lineup(Some(spec))).collect()
        })
    }

    /// The named toolchains that take a language. A substitute, as llc is for NVVM IR, gives way
    /// to the proper tool, unless that tool's own file was named and so is there to be compared.
    fn speakers(&self, named: &[Named], work: Work, family: Family) -> Vec<usize> {
        let lang = work.lang;
        let compiles = |spec: usize| named[spec].compiler_for(work, family, named).is_some();
        let fit = |spec: usize| best_for(&named[spec], lang, family)?.fit(lang, family);
        let mut specs: Vec<usize> = (0..named.len())
            .filter(|&spec| fit(spec).is_some() || compiles(spec))
            .collect();
        if work.is_source {
            return specs;
        }
        let best = specs.iter().filter_map(|&spec| fit(spec)).max();
        let is_named_itself = |&spec: &usize| {
            !Path::new(&self.specs[spec]).is_dir() && named[spec].tools[0].fit(lang, family) == best
        };
        if !specs.iter().any(is_named_itself) {
            specs.retain(|&spec| fit(spec) == best);
        }
        specs
    }

    /// The only lineup, for work that has one answer.
    pub(crate) fn lineup(
        &self,
        audience: impl Into<Audience>,
        work: impl Into<Work>,
    ) -> Result<Lineup<'_>> {
        let work @ Work { lang, .. } = work.into();
        let mut lineups = self.lineups(audience, &[work])?;
        if lineups.len() > 1 {
            return Err(Error::Invalid(format!(
                "{} toolchains were named for {lang}, and this needs one",
                lineups.len()
            )));
        }
        Ok(lineups.remove(0))
    }

    /// An error if toolchains were named and none of them has anything to do with the work.
    pub(crate) fn ensure_named_are_used(&self, work: &[(Family, Lang)]) -> Result<()> {
        let tools: Vec<_> = self
            .named()?
            .iter()
            .flat_map(|named| &named.tools)
            .collect();
        let is_used = |tool: &&Arc<Tool>| {
            work.iter().any(|&(family, lang)| {
                tool.fit(lang, family).is_some() || tool.kind.confirms(lang, family)
            })
        };
        match (tools.first(), work.first()) {
            (Some(tool), Some((family, lang))) if !tools.iter().any(is_used) => {
                for named in self.named()? {
                    named
                        .ensure_none_failed(*lang, *family, Role::Main)
                        .map_err(Unusable::into_error)?;
                }
                Err(Error::MissingTool(cannot_take(tool, *lang, *family)))
            }
            _ => Ok(()),
        }
    }
}

fn cannot_take(tool: &Tool, lang: Lang, family: Family) -> String {
    let able: Vec<&str> = KINDS
        .iter()
        .filter(|kind| Role::Main.fit(**kind, lang, family, u32::MAX).is_some())
        .map(|kind| kind.name())
        .collect();
    let what = if lang == Lang::AmdgcnCpp {
        "preprocess a .S file".into()
    } else {
        format!("take {lang} for {family} targets")
    };
    format!(
        "{} cannot {what}; name a recent {} with --toolchain",
        tool.name(),
        able.join(" or ")
    )
}

impl Lineup<'_> {
    /// The tool for a language, or why there is none. The reason's first line is enough for a note.
    pub(crate) fn tool(&self, work: impl Into<Work>) -> Identified {
        let work @ Work { lang, .. } = work.into();
        if let Some(compiler) = self.vendors_compiler(work) {
            return compiler;
        }
        let tool = self.first_tool(lang)?;
        let family = self.audience.family;
        let mut needed = KINDS.iter().filter(|kind| kind.is_indispensable());
        let needed = needed.find(|kind| kind.confirms(lang, family));
        match (self.find_confirmer(lang), needed) {
            (Some(Err(failure)), _) if failure.is_broken() => Err(failure),
            (Some(Err(_)), Some(kind)) => Err(Unusable::absent(format!(
                "no {} for {family} targets: {}",
                kind.name(),
                kind.install_hint()
            ))),
            _ => Ok(tool),
        }
    }

    /// The first named toolchain that takes the language decides. A search prefers one to clang.
    fn vendors_compiler(&self, work: Work) -> Option<Identified> {
        let family = self.audience.family;
        for named in &self.named {
            if let Some(file) = named.compiler_for(work, family, self.all) {
                return Some(self.toolchains.identify_compiler(&file));
            }
            if best_for(named, work.lang, family).is_some() {
                return None;
            }
        }
        let search = || (self.toolchains).search(work.lang, Role::Vendor, self.audience);
        let found = (work.is_source && self.searches).then(search);
        found.filter(|found| found.as_ref().err().is_none_or(Unusable::is_broken))
    }

    fn first_tool(&self, lang: Lang) -> Identified {
        let family = self.audience.family;
        for named in self.all {
            named.ensure_none_failed(lang, family, Role::Main)?;
        }
        let offered = self
            .named
            .iter()
            .filter_map(|named| best_for(named, lang, family));
        if let Some(tool) = offered.min_by_key(|tool| Reverse(tool.fit(lang, family))) {
            return Ok(tool.clone());
        }
        if lang == family.main_lang()
            && let Some(tool) = self
                .all
                .iter()
                .find_map(|named| best_for(named, lang, family))
        {
            return Ok(tool.clone());
        }
        if self.searches {
            return self.toolchains.search(lang, Role::Main, self.audience);
        }
        Err(Unusable::absent(cannot_take(
            &self.named[0].tools[0],
            lang,
            family,
        )))
    }

    /// The tool for a second opinion, if the language needs one and it is installed. One that does
    /// not work is an error of [`Self::tool`].
    pub(crate) fn confirmer(&self, work: impl Into<Work>) -> Option<Arc<Tool>> {
        let work = work.into();
        // A vendor's compiler runs its own.
        let is_wanted = self.vendors_compiler(work).is_none();
        is_wanted.then(|| self.find_confirmer(work.lang)?.ok())?
    }

    fn find_confirmer(&self, lang: Lang) -> Option<Identified> {
        let family = self.audience.family;
        let find = || {
            for named in self.named.iter().copied().chain(self.all) {
                named.ensure_none_failed(lang, family, Role::Confirmer)?;
                if let Some(tool) = named
                    .tools
                    .iter()
                    .find(|tool| tool.kind.confirms(lang, family))
                {
                    return Ok(tool.clone());
                }
            }
            self.toolchains.search(lang, Role::Confirmer, self.audience)
        };
        KINDS
            .iter()
            .any(|kind| kind.confirms(lang, family))
            .then(find)
    }
}
