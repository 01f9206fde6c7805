//! Tells a name that no target has from one that this target lacks.

use super::ptx::grammar;
use super::{Kind, builtin, is_mnemonic, mnemonic, plain_names, ptx, resolve};
use crate::amdgpu::instruction::Instruction;
use crate::amdgpu::misleading::Entry;
use crate::engine::Prober;
use crate::error::{Error, Result};
use crate::matrix::{Cell, Matrix};
use crate::probe::{Catalogue, Probe};
use crate::target::{Config, Family, Flags, Lang, Targets};
use crate::text::is_name_char;
use std::sync::Arc;

impl Prober {
    /// Whether some target has `name`, for when none of its family is being asked.
    pub(crate) fn is_name_anywhere(&self, catalogue: &Catalogue, name: &str, kind: Kind) -> bool {
        let ask = || {
            let anywhere = &current_configs(kind.families()[0])?[..1];
            self.probe_with_names(catalogue, &[], &[name], anywhere, false)?
                .ensure_no_errors()
        };
        // A build for one vendor may have none of the other's tools.
        match kind {
            Kind::Ptx if grammar::has_known_modifiers(name) => true,
            _ => is_real(name, kind) || ask().is_ok(),
        }
    }
}

pub(super) fn ensure_spelled(catalogue: &Catalogue, names: &[&str]) -> Result<()> {
    let others = names.iter().filter(|name| Kind::of(name).is_none());
    refuse(catalogue, others, &Matrix::default())
}

/// An error if no config is of a family that any of the names is for. No names stand for all.
pub(super) fn ensure_some_apply(names: &[&str], configs: &[Config]) -> Result<()> {
    let applies = |config: &Config| {
        let family = config.target().family;
        let mut kinds = names.iter().filter_map(|name| Kind::of(name));
        names.is_empty() && [Family::Amdgpu, Family::Nvidia].contains(&family)
            || kinds.any(|kind| kind.lang(family).is_some())
    };
    match (configs.first(), names.first()) {
        _ if configs.iter().any(applies) => Ok(()),
        (Some(config), Some(name)) => Err(Error::Invalid(format!(
            "`{name}` does not apply to {config}, whose family is {}",
            config.target().family
        ))),
        (Some(config), None) => Err(Error::Invalid(format!(
            "only AMD and NVIDIA instructions can be listed, and {config} is neither's target"
        ))),
        (None, _) => Ok(()),
    }
}

/// Whether asmcaps itself has a name, which a tool that lacks it is then merely too old or new for.
fn is_real(name: &str, kind: Kind) -> bool {
    let in_probes = |has_it: &dyn Fn(&Probe) -> bool| {
        Catalogue::default().mentioning(name).any(|it| has_it(it))
    };
    match kind {
        Kind::Feature(_) => true,
        Kind::Ptx => grammar::is_listed(name) || !grammar::forms_under(name).is_empty(),
        Kind::Builtin(_) => in_probes(&|probe| builtins(probe).any(|word| word == name)),
        Kind::Mnemonic => {
            Entry::any_has(name) || in_probes(&|probe| words(probe).any(|word| word == name))
        }
    }
}

/// A slip of the pen must not read as "no".
pub(super) fn ensure_known(
    prober: &Prober,
    catalogue: &Catalogue,
    names: &[&str],
    matrix: &Matrix,
    configs: &[Config],
) -> Result<()> {
    let is_unknown = |name: &str, matrix: &Matrix| {
        let test = match Kind::of(name) {
            Some(Kind::Builtin(_)) => builtin::is_unknown,
            Some(Kind::Ptx) => ptx::is_unknown,
            _ => mnemonic::is_unknown,
        };
        cells(matrix, name).next().is_some() && cells(matrix, name).all(test)
    };
    let mut doubtful = names.to_vec();
    doubtful.retain(|name| {
        is_unknown(name, matrix) && !Kind::of(name).is_some_and(|kind| is_real(name, kind))
    });
    let (doubtful, slips): (Vec<&str>, Vec<_>) = doubtful.iter().partition(|it| is_mnemonic(it));
    let slip = |name| unknown(prober, catalogue, name, configs);
    Error::all(slips.into_iter().map(slip).collect())?;
    if doubtful.is_empty() {
        return Ok(());
    }
    // The assembler's suggestions, and the halves of dual instructions, depend on the target.
    let configs = current_configs(Family::Amdgpu)?;
    let elsewhere = resolve(prober, catalogue, &[], &doubtful, &configs, false)?;
    let slips = doubtful.iter().filter(|name| is_unknown(name, &elsewhere));
    refuse(catalogue, slips, &elsewhere)
}

/// The error for a builtin or a PTX instruction that the tool does not have.
fn unknown(prober: &Prober, catalogue: &Catalogue, name: &str, configs: &[Config]) -> Error {
    let probes = Vec::from_iter(catalogue.mentioning(""));
    let Some(kind @ Kind::Builtin(lang)) = Kind::of(name) else {
        let ids = probes.iter().map(|probe| probe.id().to_owned());
        return Error::unknown("instruction", name, ids.chain(plain_names(name)));
    };
    let mut configs = configs.iter();
    let config = configs.find(|config| kind.lang(config.target().family).is_some());
    let near = |config| builtin::neighbours(&prober.session(config, lang).ok()?, name).ok();
    match config.and_then(near).filter(|near| !near.is_empty()) {
        Some(near) => Error::unknown("builtin", name, near),
        None => Error::unknown("builtin", name, probes.iter().flat_map(|it| builtins(it))),
    }
}

/// Whether a name could be asked about, as opposed to being a probe id or assembler syntax.
pub(super) fn could_be_mnemonic(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_lowercase())
        && name
            .bytes()
            .all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b'_')
}

fn current_configs(family: Family) -> Result<Vec<Config>> {
    let mut configs = Targets::builtin().select("current", &Flags::default())?;
    configs.retain(|config| config.target().family == family);
    Ok(configs)
}

/// The mnemonics in a probe's AMD assembly.
fn words(probe: &Probe) -> impl Iterator<Item = &str> {
    let variants = (probe.variants().iter()).filter(|_| probe.lang == Lang::Amdgcn);
    let lines = variants.flat_map(|variant| variant.source.lines());
    let mnemonics = lines.flat_map(Instruction::parse).map(|it| it.mnemonic);
    mnemonics.filter(|word| could_be_mnemonic(word))
}

/// The builtins that a probe calls.
fn builtins(probe: &Probe) -> impl Iterator<Item = &str> {
    let calls = (probe.variants().iter()).flat_map(|variant| variant.source.split_inclusive('('));
    let called =
        calls.filter_map(|text| text.strip_suffix('(')?.rsplit(|c| !is_name_char(c)).next());
    called.filter(|word| builtin::lang_of(word).is_some())
}

fn cells<'a>(matrix: &'a Matrix, name: &'a str) -> impl Iterator<Item = &'a Cell> {
    (matrix.configs.iter()).filter_map(move |row| row.results.get(name).map(Arc::as_ref))
}

/// An error for each name, with what the assembler or the catalogue has that is like it.
fn refuse<'a>(
    catalogue: &Catalogue,
    names: impl Iterator<Item = &'a &'a str>,
    asked: &Matrix,
) -> Result<()> {
    let unknown = |name: &&str| {
        let offered = cells(asked, name).flat_map(mnemonic::suggestions);
        let in_probes = (catalogue.mentioning("")).flat_map(|it| words(it).chain([it.id()]));
        let known = offered.chain(in_probes).map(String::from);
        Error::unknown("instruction", name, known.chain(plain_names(name)))
    };
    Error::all(names.map(unknown).collect())
}
