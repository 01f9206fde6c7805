//! From what a user names to the two matrices that are compared.

use super::is_file;
use crate::engine::Prober;
use crate::error::{Error, Result};
use crate::matrix::Matrix;
use crate::probe::{Catalogue, Probe};
use crate::query::ids_in;
use crate::target::{Config, Flags, Origin, Targets};
use std::path::Path;
use std::sync::Arc;

/// One side of a comparison.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Side {
    /// A matrix that was saved earlier.
    Saved(Matrix),
    /// One config, to compare with another.
    Target(Config),
    /// A toolchain, as for [`Prober::toolchain`].
    Toolchain(String),
    /// One version of a source, to compare with another.
    Source(Arc<Probe>),
    /// The prober's own toolchains.
    Current,
}

/// What a comparison covers.
#[derive(Clone, Default)]
pub struct Comparison {
    /// The probes for a side that is not saved. If they are all [sources](Probe::from_file), a saved
    /// side is narrowed to them.
    pub catalogue: Catalogue,
    /// Whether to take a [census](Prober::census) in place of the catalogue.
    pub census: bool,
    /// Globs that select probes on both sides. With none, all are taken.
    pub only: Vec<String>,
    /// A target list. With none, it is the saved side's configs, or else the current targets.
    pub targets: Option<String>,
    /// The flags for `targets`.
    pub flags: Flags,
}

impl Side {
    /// Reads `text` as a saved matrix if it is a data file, then as a target, then as a toolchain.
    pub fn parse(text: &str, targets: &Targets, flags: &Flags) -> Result<Self> {
        let path = Path::new(text);
        let is_tool = path.is_dir()
            || which::which(text).is_ok()
            || text.contains(".so")
            || text.ends_with(".dylib");
        if text.ends_with(".json") || (path.exists() && !is_tool) {
            return Matrix::load(path).map(Self::Saved);
        }
        let is_kind = crate::toolchain::KINDS
            .iter()
            .any(|kind| kind.is_file_name(text));
        match targets.select(text, flags) {
            Ok(mut configs) if configs.len() == 1 => Ok(Self::Target(configs.remove(0))),
            Ok(configs) => Err(Error::Invalid(format!(
                "`{text}` names {} configs, and a side is one",
                configs.len()
            ))),
            Err(_) if is_tool || is_kind || text.contains('/') || text == "rustc" => {
                Ok(Self::Toolchain(text.into()))
            }
            Err(Error::Unknown {
                what: "target",
                name,
                nearest,
            }) => Err(Error::Unknown {
                what: "file, target or toolchain",
                name,
                nearest,
            }),
            Err(error) => Err(error),
        }
    }

    /// The same side, with a target's answers taken from a saved matrix.
    pub fn answered_by(self, matrix: &Matrix) -> Result<Self> {
        match self {
            Self::Target(config) => one_row(matrix.part(&[config], |_| true)?).map(Self::Saved),
            _ => Err(Error::Invalid(
                "--matrix is for comparing two targets; otherwise give the file as a side".into(),
            )),
        }
    }
}

impl Comparison {
    /// The matrix of each side, ready for [`Diff::new`](super::Diff::new). Probes have encodings and lowerings.
    pub fn matrices(&self, prober: &Prober, sides: &[Side; 2]) -> Result<[Matrix; 2]> {
        let sources = self.sources();
        let matrices = self.answers(prober, sides, &sources)?;
        // Left out in silence, it would be guarded by nothing.
        let rows = || matrices.iter().flat_map(|matrix| &matrix.configs);
        match sources
            .iter()
            .find(|it| !rows().any(|row| row.results.contains_key(it.id())))
        {
            Some(source) => {
                rows().try_for_each(crate::matrix::Row::ensure_ok)?;
                let notes = rows()
                    .flat_map(|row| &row.notes)
                    .chain(&matrices[1].notes)
                    .take(1);
                Err(Error::Invalid(format!(
                    "{} is {}, which was checked on neither side for these targets{}",
                    source.id(),
                    source.lang,
                    String::from_iter(notes.map(|note| format!(": {note}")))
                )))
            }
            None => Ok(matrices),
        }
    }

    /// The catalogue, if it is only sources.
    fn sources(&self) -> Vec<Arc<Probe>> {
        let own = (self.catalogue.is_selection()).then(|| self.catalogue.probes());
        (own.filter(|own| own.iter().all(|probe| probe.is_check))).unwrap_or_default()
    }

    fn answers(
        &self,
        prober: &Prober,
        sides: &[Side; 2],
        sources: &[Arc<Probe>],
    ) -> Result<[Matrix; 2]> {
        let encoding = prober.clone().encodings(sources.is_empty());
        let encoding = encoding.lowerings(sources.is_empty());
        let [first, second] = sides.each_ref().map(|side| match side {
            Side::Toolchain(spec) => encoding.clone().toolchain(spec),
            _ => encoding.clone(),
        });
        let configs = || second.configs(self.targets.as_deref().unwrap_or("current"), &self.flags);
        match sides {
            [Side::Source(before), Side::Source(after)] => {
                let (id, configs) = (format!("{} -> {}", before.id, after.id), configs()?);
                let [before, after] = [before, after].map(|source| {
                    let mut source = Probe::clone(source);
                    source.id = id.as_str().into();
                    prober.probe(&Catalogue::from_iter([Arc::new(source)]), &configs)
                });
                Ok([before?, after?])
            }
            [Side::Source(source), _] | [_, Side::Source(source)] => Err(Error::Invalid(format!(
                "{} is a source, so the other side has to be one; to compare toolchains, give them first",
                source.id
            ))),
            [Side::Target(before), Side::Target(after)] => {
                let configs = [before, after].map(std::slice::from_ref);
                let [before, after] = self.ask_both([&first, &second], configs, &self.probes()?)?;
                Ok([one_row(before)?, one_row(after)?])
            }
            [Side::Target(config), _] | [_, Side::Target(config)] => Err(Error::Invalid(format!(
                "{config} is a target, so the other side has to be one; to narrow a comparison, give --target {config}"
            ))),
            [Side::Saved(before), Side::Saved(after)] => {
                Ok([self.narrow(before, prober)?, self.narrow(after, prober)?])
            }
            [Side::Saved(before), _] => self.ask_again(before, &second),
            [_, Side::Saved(after)] => self
                .ask_again(after, &first)
                .map(|[saved, live]| [live, saved]),
            _ => {
                let (probes, configs) = match sources {
                    [] => where_tools_differ([&first, &second], self.probes()?, configs()?)?,
                    _ => (self.probes()?, configs()?),
                };
                self.ask_both([&first, &second], [&configs, &configs], &probes)
            }
        }
    }

    /// An error if either side could not probe a target that `targets` names outright. One that a
    /// glob selects is only skipped.
    pub fn ensure_targets_known(&self, database: &Targets, sides: [&Matrix; 2]) -> Result<()> {
        let Some(list) = &self.targets else {
            return Ok(());
        };
        let rows = || sides.iter().flat_map(|side| &side.configs);
        let mut named = sides[1].select(database, list, &self.flags)?;
        named.retain(|config| config.origin == Origin::Named);
        rows()
            .filter(|row| named.iter().any(|config| row.is_for(config)))
            .try_for_each(crate::matrix::Row::ensure_ok)
    }

    fn probes(&self) -> Result<Catalogue> {
        self.catalogue
            .narrowed(if self.census { &[] } else { &self.only })
    }

    fn ask_both(
        &self,
        [first, second]: [&Prober; 2],
        configs: [&[Config]; 2],
        probes: &Catalogue,
    ) -> Result<[Matrix; 2]> {
        if !self.census {
            return Ok([
                first.probe(probes, configs[0])?,
                second.probe(probes, configs[1])?,
            ]);
        }
        // Each side is asked about what only the other has, since a missing cell proves nothing.
        let after = second.census_beside(
            configs[1],
            &self.only,
            &first.census(configs[0], &self.only)?,
        )?;
        Ok([first.census_beside(configs[0], &self.only, &after)?, after])
    }

    /// A saved matrix, and today's answers to its questions.
    fn ask_again(&self, saved: &Matrix, prober: &Prober) -> Result<[Matrix; 2]> {
        let saved = self.narrow(saved, prober)?;
        let names: Vec<&str> = saved.configs.iter().map(|row| row.name.as_str()).collect();
        let configs = prober.configs(&names.join(","), &Flags::default())?;
        let ids = ids_in(&saved.configs);
        let mut probes = self.sources();
        let mut cells = saved.configs.iter().flat_map(|row| row.results.values());
        let mut prober = (prober.clone()).lowerings(cells.any(|cell| cell.was_lowered()));
        if probes.is_empty() {
            probes = self.catalogue.probes();
            probes.retain(|probe| ids.contains(probe.id()));
        }
        if probes.is_empty() && !self.census {
            // `check` saved it, so its files are checked again.
            for id in ids.iter().filter(|id| is_file(&saved, id)) {
                probes.push(Arc::new(Probe::from_file(
                    id,
                    Some(saved.probes[*id].lang),
                )?));
            }
            prober = prober.encodings(false);
        }
        let live = match probes[..] {
            _ if self.census => prober.census_beside(&configs, &self.only, &saved)?,
            [] => return Err(Error::Invalid("the catalogue has none of the saved matrix's probes; give --probes, or --isa for a census".into())),
            _ => prober.probe(&Catalogue::from_iter(probes), &configs)?,
        };
        Ok([saved, live])
    }

    /// The part of a matrix that is in scope.
    fn narrow(&self, matrix: &Matrix, prober: &Prober) -> Result<Matrix> {
        let mut matrix = if self.only.is_empty() {
            matrix.clone()
        } else {
            matrix.only(&self.only)?
        };
        let sources = self.sources();
        for row in matrix.configs.iter_mut().filter(|_| !sources.is_empty()) {
            (row.results).retain(|id, _| sources.iter().any(|source| source.id == *id));
        }
        match &self.targets {
            Some(list) => matrix.part(
                &matrix.select(&prober.target_database(), list, &self.flags)?,
                |_| true,
            ),
            None => Ok(matrix),
        }
    }
}

fn one_row(matrix: Matrix) -> Result<Matrix> {
    let [row] = &matrix.configs[..] else {
        return Err(Error::Invalid(
            "two targets are compared with one toolchain; name just one".into(),
        ));
    };
    row.ensure_ok()?;
    Ok(matrix)
}

/// Leaves out what both sides would put to the same tool, such as PTX when two clangs are compared.
fn where_tools_differ(
    probers: [&Prober; 2],
    catalogue: Catalogue,
    configs: Vec<Config>,
) -> Result<(Catalogue, Vec<Config>)> {
    for prober in probers {
        prober.toolchains().named()?;
    }
    let mut known = std::collections::HashMap::new();
    let mut differs = |probe: &Probe, config: &Config| {
        let (lang, family) = (probe.lang, config.target().family);
        let identity = |prober: &Prober| Some(prober.tool(lang, family).ok()?.identity());
        let compare = || identity(probers[0]) != identity(probers[1]);
        probe.applies_to(family) && *known.entry((lang, family)).or_insert_with(compare)
    };
    let (mut probes, mut kept) = (catalogue.probes(), configs.clone());
    kept.retain(|config| probes.iter().any(|probe| differs(probe, config)));
    probes.retain(|probe| kept.iter().any(|config| differs(probe, config)));
    Ok(if kept.is_empty() {
        (catalogue, configs)
    } else {
        (Catalogue::from_iter(probes), kept)
    })
}
