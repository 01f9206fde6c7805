//! From a target list and flags to configs.

use super::words::{Answerer, NewestRelease};
use super::{Config, Origin, Targets, file, variables};
use crate::error::{Error, Result};
use std::collections::BTreeMap;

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

pub(super) fn items(list: &str) -> impl Iterator<Item = &str> {
    // Quotes reach us when a list passes through CMake or a Dockerfile.
    list.split(|c: char| c.is_whitespace() || ",;\"'".contains(c))
        .filter(|item| !item.is_empty())
}

impl Targets {
    /// The one config that `spelling` names, such as `gfx942`, `mi300x` or `gfx1201:wave=64`.
    pub fn config(&self, spelling: &str) -> Result<Config> {
        self.config_with(spelling, &NewestRelease)
    }

    pub(crate) fn config_with(&self, spelling: &str, answerer: &dyn Answerer) -> Result<Config> {
        let mut configs = self.select_with(spelling, &Flags::default(), answerer)?;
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
    /// A list holds names, aliases, generations, ISA versions, globs, `all`, `current` and `native`,
    /// separated by commas, semicolons or spaces. This asks no toolchain, so `all-major` is that of
    /// the newest CUDA that the database describes. [`Prober::configs`](crate::engine::Prober::configs) asks.
    pub fn select(&self, list: &str, flags: &Flags) -> Result<Vec<Config>> {
        self.select_with(list, flags, &NewestRelease)
    }

    /// What to tell the user if a list holds a name that is understood and is no chip.
    ///
    /// ```
    /// assert!(asmcaps::Targets::note_on("gfx942;amdgcnspirv").is_some());
    /// ```
    pub fn note_on(list: &str) -> Option<String> {
        variables::note(list)
    }

    /// The items of a list in lower case. The words of a product, such as `RX 7900 XTX`, are one item.
    pub(super) fn items_of(&self, list: &str) -> Vec<String> {
        const MOST_WORDS: usize = 4;
        let list = list.to_lowercase();
        let words = Vec::from_iter(items(&list));
        let is_product = |item: &str| {
            let name = item.split(':').next().unwrap_or_default();
            let mut aliases = self.iter().flat_map(|target| &target.aliases);
            aliases.any(|alias| alias == name)
        };
        let (mut rest, mut joined) = (&words[..], Vec::new());
        while !rest.is_empty() {
            let count = (2..=rest.len().min(MOST_WORDS)).rfind(|&count| {
                !rest[..count - 1].concat().contains(':') && is_product(&rest[..count].concat())
            });
            let (item, later) = rest.split_at(count.unwrap_or(1));
            joined.push(item.concat());
            rest = later;
        }
        joined
    }

    pub(crate) fn select_with(
        &self,
        list: &str,
        flags: &Flags,
        answerer: &dyn Answerer,
    ) -> Result<Vec<Config>> {
        let (mut configs, mut skipped) = (Vec::new(), None);
        for item in &self.items_of(list) {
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
            for config in self.matching(name, answerer)? {
                configs.extend(combine(config, flags, &own, &mut skipped)?);
            }
        }
        if configs.is_empty() {
            let why = skipped.map(|error| error.to_string());
            let why = why
                .or(variables::note(list))
                .unwrap_or("it names no target".into());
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
        merge_repeats(&mut configs);
        Ok(configs)
    }
}

/// Sorts configs, and makes one of those that differ only in asking for machine code or PTX.
pub(crate) fn merge_repeats(configs: &mut Vec<Config>) {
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
    configs.dedup_by(|again, first| {
        let is_repeat = again == first;
        if is_repeat {
            first.code = first.code.and(again.code);
        }
        is_repeat
    });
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
