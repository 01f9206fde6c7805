//! From a target list and flags to configs.

use super::{Config, Family, Origin, Target, Targets, file, native, spelling};
use crate::{Error, Result};
use std::collections::BTreeMap;
use std::sync::Arc;
use wildmatch::WildMatch;

/// Which axes to sweep where no value is given.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Sweep {
    /// None: each target has its defaults.
    #[default]
    Defaults,
    /// Every wave size that the chip has.
    Waves,
    /// Every axis.
    All,
}

/// The flag values to combine with each target.
///
/// ```
/// use asmcaps::{Flags, Sweep, Targets};
/// let flags = Flags::new(Sweep::Waves).with("cumode=on")?;
/// let configs = Targets::builtin().select("gfx1201", &flags)?;
/// assert_eq!(configs[1].name(), "gfx1201:cumode=on:wave=64");
/// # Ok::<(), asmcaps::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Flags {
    sweep: Sweep,
    values: BTreeMap<String, Vec<String>>,
}

impl Flags {
    /// No values yet.
    pub fn new(sweep: Sweep) -> Self {
        Self {
            sweep,
            ..Self::default()
        }
    }

    /// Adds `AXIS=VALUES`, such as `wave=64` or `cumode=on,off`.
    pub fn with(mut self, flag: &str) -> Result<Self> {
        let (axis, values) = parse_flag(&flag.to_lowercase())?;
        self.values.entry(axis).or_default().extend(values);
        Ok(self)
    }
}

fn parse_flag(flag: &str) -> Result<(String, Vec<String>)> {
    let signed = |sign, value| flag.strip_suffix(sign).map(|axis| (axis, value));
    let (axis, values) = flag
        .split_once('=')
        .or(signed('+', "on"))
        .or(signed('-', "off"))
        .unwrap_or((flag, ""));
    let axis = axis.trim();
    if !file::axes().any(|(_, known)| known == axis) {
        return Err(Error::unknown(
            "axis",
            axis,
            file::axes().map(|(_, known)| known),
        ));
    }
    let values: Vec<String> = items(values).map(String::from).collect();
    if values.is_empty() {
        return Err(Error::Invalid(format!(
            "`{flag}` gives no value; write {axis}=VALUE"
        )));
    }
    Ok((axis.into(), values))
}

fn items(list: &str) -> impl Iterator<Item = &str> {
    // Quotes reach us when a list passes through CMake or a Dockerfile.
    list.split(|c: char| c.is_whitespace() || ",;\"'".contains(c))
        .filter(|item| !item.is_empty())
}

/// The target list in the usual variables: the first that is set of `GPU_TARGETS`,
/// `AMDGPU_TARGETS` and `PYTORCH_ROCM_ARCH`, and the first of `TORCH_CUDA_ARCH_LIST` and `CUDAARCHS`.
pub fn targets_from_env() -> Option<String> {
    let amd: &[_] = &["GPU_TARGETS", "AMDGPU_TARGETS", "PYTORCH_ROCM_ARCH"];
    let nvidia: &[_] = &["TORCH_CUDA_ARCH_LIST", "CUDAARCHS"];
    let mut all = Vec::new();
    for (variables, whole_family) in [(amd, "gfx*"), (nvidia, "sm_*")] {
        let list = variables
            .iter()
            .find_map(|name| crate::env::text(name))
            .unwrap_or_default()
            .to_lowercase();
        all.extend(items(&list).map(|item| match item {
            "all" => whole_family.into(),

            item => item.to_owned(),
        }));
    }
    (!all.is_empty()).then(|| all.join(","))
}

impl Targets {
    /// The one config that `spelling` names, such as `gfx942`, `mi300x` or `gfx1201:wave=64`.
    pub fn config(&self, spelling: &str) -> Result<Config> {
        let mut configs = self.select(spelling, &Flags::default())?;
        if configs.len() > 1 {
            return Err(Error::Invalid(format!(
                "`{spelling}` names {} configs where one is needed",
                configs.len()
            )));
        }
        Ok(configs.remove(0))
    }

    /// The configs of a target list, sorted and without repeats. There is at least one.
    ///
    /// A list holds names, aliases, ISA versions, globs, `all`, `current` and `native`, separated
    /// by commas, semicolons or spaces. [`Prober::configs`](crate::Prober::configs) also lets
    /// globs match chips that only the toolchain knows.
    pub fn select(&self, list: &str, flags: &Flags) -> Result<Vec<Config>> {
        self.select_with(list, flags, &|_| Vec::new())
    }

    pub(crate) fn select_with(
        &self,
        list: &str,
        flags: &Flags,
        toolchain_chips: &dyn Fn(Family) -> Vec<String>,
    ) -> Result<Vec<Config>> {
        let (mut configs, mut skipped) = (Vec::new(), None);
        for item in items(&list.to_lowercase()) {
            let mut parts = item.split(':');
            let name = parts.next().unwrap_or_default();
            let mut own = BTreeMap::new();
            for part in parts {
                let (axis, values) = parse_flag(part)?;
                let disagrees =
                    |others: &Vec<String>| values.iter().any(|value| !others.contains(value));
                if own
                    .get(&axis)
                    .into_iter()
                    .chain(flags.values.get(&axis))
                    .any(disagrees)
                {
                    return Err(Error::Invalid(format!(
                        "`{item}` is given conflicting values for `{axis}`"
                    )));
                }
                own.insert(axis, values);
            }
            let (targets, origin) = self.matching(name, toolchain_chips)?;
            for target in targets {
                configs.extend(combine(
                    Config::new(target, origin),
                    flags,
                    &own,
                    &mut skipped,
                )?);
            }
        }
        if configs.is_empty() {
            let why = skipped.map_or("it names no target".into(), |error| error.to_string());
            return Err(Error::Invalid(format!(
                "the target list `{list}` leaves no config: {why}"
            )));
        }
        if let Some(axis) = flags
            .values
            .keys()
            .find(|axis| configs.iter().all(|config| config.flag(axis).is_none()))
        {
            return Err(Error::Invalid(format!(
                "no target in `{list}` has a `{axis}` axis"
            )));
        }
        configs.sort_by_cached_key(|config| {
            let (family, generic, version, name) = config.target().sort_key();
            (
                family,
                generic,
                version,
                name.to_owned(),
                config.flag_order(),
                config.origin,
            )
        });
        configs.dedup();
        Ok(configs)
    }

    fn matching(
        &self,
        name: &str,
        toolchain_chips: &dyn Fn(Family) -> Vec<String>,
    ) -> Result<(Vec<Arc<Target>>, Origin)> {
        let listed = |keep: &dyn Fn(&Target) -> bool| {
            self.listed
                .values()
                .filter(|target| keep(target))
                .cloned()
                .collect::<Vec<_>>()
        };
        let (found, origin) = match name {
            // CMake's word for the first chip of each NVIDIA generation.
            "all-major" => return self.matching("sm_*0", toolchain_chips),
            "current" => (listed(&|target| target.current), Origin::Current),
            "native" => {
                let gpus = native::gpus()?;
                (
                    gpus.iter()
                        .filter_map(|gpu| self.by_name(&spelling::chip_name(gpu)?))
                        .collect(),
                    Origin::Named,
                )
            }
            _ if name == "all" || name.contains(['*', '?']) => {
                let pattern = WildMatch::new(if name == "all" { "*" } else { name });
                let mut found = listed(&|target| pattern.matches(&target.name));
                if found.is_empty() {
                    found =
                        listed(&|target| target.aliases.iter().any(|alias| pattern.matches(alias)));
                }
                found.extend(
                    self.unlisted_chips(name, toolchain_chips)
                        .filter(|target| pattern.matches(&target.name)),
                );
                (found, Origin::Pattern)
            }
            _ if self.listed.contains_key(name) => (vec![self.listed[name].clone()], Origin::Named),
            _ => {
                let alias = spelling::without_cuda_suffix(name);
                let mut found = listed(&|target| {
                    target.aliases.iter().any(|known| known == alias)
                        || target.isa.as_deref() == Some(name)
                });
                if found.is_empty() {
                    found.extend(self.by_name(&spelling::chip_name(name).unwrap_or(name.into())));
                }
                (found, Origin::Named)
            }
        };
        if found.is_empty() {
            return Err(self.unknown(name));
        }
        Ok((found, origin))
    }

    /// Chips that only the toolchain knows, leaving out those older than any that is listed.
    fn unlisted_chips<'a>(
        &'a self,
        pattern: &'a str,
        toolchain_chips: &'a dyn Fn(Family) -> Vec<String>,
    ) -> impl Iterator<Item = Arc<Target>> + 'a {
        let could_match = move |oldest: &&Target| {
            pattern == "all"
                || pattern.starts_with(['*', '?'])
                || pattern.get(..2) == oldest.name.get(..2)
        };
        let oldest_of_each = Family::ALL
            .into_iter()
            .filter_map(|family| self.iter().find(|target| target.family == family));
        oldest_of_each.filter(could_match).flat_map(move |oldest| {
            let chips = toolchain_chips(oldest.family)
                .into_iter()
                .filter_map(|chip| self.by_name(&chip));
            chips.filter(|chip| !chip.listed && chip.sort_key() > oldest.sort_key())
        })
    }
}

/// Every combination of flags for one target. `own` holds those that were written on the target.
fn combine(
    base: Config,
    flags: &Flags,
    own: &BTreeMap<String, Vec<String>>,
    skipped: &mut Option<Error>,
) -> Result<Vec<Config>> {
    let target = base.target().clone();
    let mut configs = vec![base];
    for (family, axis) in file::axes() {
        let given = own
            .get(axis)
            .or(flags.values.get(axis).filter(|_| family == target.family));
        // The wave sizes of an unlisted chip are a guess, and assemblers accept both anyway.
        let sweeps = target.listed
            && (flags.sweep == Sweep::All || flags.sweep == Sweep::Waves && axis == "wave");
        let Some(values) = given.or(target.axes.get(axis).filter(|_| sweeps)) else {
            continue;
        };
        let mut next = Vec::new();
        for config in &configs {
            for (index, value) in values.iter().enumerate() {
                match config.with_flag(axis, value) {
                    Ok(mut config) => {
                        config.swept |= given.is_none() && index > 0;
                        next.push(config);
                    }
                    Err(error) if config.origin == Origin::Named => return Err(error),
                    Err(error) => *skipped = Some(error),
                }
            }
        }
        configs = next;
    }
    Ok(configs)
}
