//! Target files: parsing, merging and inheritance.

use super::{Fact, Family, Target, Targets};
use crate::error::{Error, Result};
use indexmap::IndexMap;
use serde::Deserialize;
use std::collections::BTreeMap;
use std::sync::Arc;
use toml::Spanned;
use wildmatch::WildMatch;

/// The axes that tools can pass, each with its values if they are a closed set. Any other axis
/// would be ignored, and its configs would claim a flag that was never set.
const AXES: [(Family, &str, &[&str]); 10] = [
    (Family::Amdgpu, "wave", &["32", "64"]),
    (Family::Amdgpu, "cumode", &["off", "on"]),
    (Family::Amdgpu, "xnack", &["any", "on", "off"]),
    (Family::Amdgpu, "sramecc", &["any", "on", "off"]),
    (Family::Amdgpu, "true16", &["default", "on", "off"]),
    (Family::Amdgpu, "cov", &[]),
    (Family::Nvidia, "ptx", &[]),
    (Family::Nvidia, "fastmath", &["off", "on"]),
    (Family::Nvidia, "debug", &["off", "on"]),
    (Family::Spirv, "spirv", &[]),
];

/// Every axis, with the family that has it.
pub(super) fn axes() -> impl Iterator<Item = (Family, &'static str)> {
    AXES.iter().map(|&(family, axis, _)| (family, axis))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    #[serde(default)]
    sources: BTreeMap<String, String>,
    #[serde(default)]
    base: IndexMap<String, Spanned<Entry>>,
    #[serde(default)]
    target: IndexMap<String, Spanned<Entry>>,
    #[serde(default)]
    groups: BTreeMap<String, Spanned<Vec<String>>>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Entry {
    inherits: Option<String>,
    family: Option<Family>,
    generation: Option<String>,
    isa: Option<String>,
    aliases: Option<Vec<String>>,
    formerly: Option<String>,
    current: Option<bool>,
    covers: Option<Vec<String>>,
    tegra: Option<bool>,
    #[serde(default)]
    unlisted: Vec<String>,
    #[serde(default)]
    axes: BTreeMap<String, Vec<Fact>>,
    #[serde(default)]
    facts: BTreeMap<String, BTreeMap<String, Fact>>,
}

/// Every entry read so far. A name has several when later files change it.
#[derive(Clone, Debug, Default)]
pub(super) struct Definitions {
    sources: BTreeMap<String, String>,
    entries: IndexMap<String, Definition>,
    /// The user's files among them.
    pub(super) files: Vec<std::path::PathBuf>,
    /// Names for several targets at once.
    pub(super) groups: BTreeMap<String, Vec<String>>,
}

#[derive(Clone, Debug, Default)]
struct Definition {
    is_target: bool,
    layers: Vec<Entry>,
}

impl Definitions {
    pub(super) fn extend(mut self, file: &str, text: &str) -> Result<Targets> {
        let parsed: File = crate::text::parse_toml(file, text)?;
        self.sources.extend(parsed.sources);
        let mut offsets = BTreeMap::new();
        for (is_target, entries) in [(false, parsed.base), (true, parsed.target)] {
            for (name, entry) in entries {
                let name = name.to_lowercase();
                offsets.insert(name.clone(), entry.span().start);
                let definition = self.entries.entry(name).or_default();
                definition.is_target |= is_target;
                definition.layers.push(entry.into_inner());
            }
        }

        let (mut listed, mut unlisted, mut errors) = (Vec::new(), Vec::new(), Vec::new());
        for (name, definition) in &self.entries {
            match self.resolve(name) {
                Ok(target) => {
                    let patterns = definition.layers.iter().flat_map(|entry| &entry.unlisted);
                    unlisted.extend(patterns.map(|pattern| {
                        let template = Target {
                            family: target.family,
                            axes: target.axes.clone(),
                            ..Target::default()
                        };
                        (WildMatch::new(pattern), template)
                    }));
                    listed.extend(definition.is_target.then(|| Arc::new(target)));
                }
                // An entry of an earlier file can only fail through one of this file.
                Err(why) => errors.extend(
                    offsets
                        .get(name)
                        .map(|&offset| Error::at(file, text, offset, format!("`{name}`: {why}"))),
                ),
            }
        }
        for (name, members) in parsed.groups {
            let offset = members.span().start;
            let members: Vec<String> = members
                .get_ref()
                .iter()
                .map(|member| member.to_lowercase())
                .collect();
            let unknown = members
                .iter()
                .filter_map(|member| self.ensure_target(member).err());
            errors.extend(
                unknown.map(|why| Error::at(file, text, offset, format!("`{name}`: {why}"))),
            );
            self.groups.insert(name.to_lowercase(), members);
        }
        Error::all(errors)?;
        listed.sort_by(|a, b| a.sort_key().cmp(&b.sort_key()));
        let listed = listed
            .into_iter()
            .map(|target| (target.name.clone(), target))
            .collect();
        Ok(Targets {
            definitions: Arc::new(self),
            listed: Arc::new(listed),
            unlisted: Arc::new(unlisted),
        })
    }

    fn ensure_target(&self, name: &str) -> Result<(), String> {
        match self.entries.get(name) {
            Some(definition) if definition.is_target => Ok(()),
            _ => Err(Error::unknown("target", name, self.entries.keys()).to_string()),
        }
    }

    /// The definitions that `name` is built from, itself first.
    fn ancestry(&self, name: &str) -> Result<Vec<&Definition>, String> {
        let mut chain = vec![&self.entries[name]];
        while let Some(parent) = chain[chain.len() - 1]
            .layers
            .iter()
            .rev()
            .find_map(|entry| entry.inherits.as_ref())
        {
            let unknown =
                || Error::unknown("base or target", parent, self.entries.keys()).to_string();
            chain.push(
                self.entries
                    .get(&parent.to_lowercase())
                    .ok_or_else(unknown)?,
            );
            if chain.len() > self.entries.len() {
                return Err("it inherits from itself".into());
            }
        }
        Ok(chain)
    }

    fn resolve(&self, name: &str) -> Result<Target, String> {
        if !name
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "_-".contains(c))
            || name.is_empty()
        {
            return Err("a name is made of letters, digits, `_` and `-`".into());
        }
        let mut target = Target {
            name: name.into(),
            listed: true,
            ..Target::default()
        };
        let mut family = None;
        let chain = self.ancestry(name)?;
        for entry in chain.iter().rev().flat_map(|definition| &definition.layers) {
            family = entry.family.or(family);
            target.generation = entry.generation.clone().or(target.generation);
            target.tegra = entry.tegra.unwrap_or(target.tegra);
            for (axis, values) in &entry.axes {
                target
                    .axes
                    .insert(axis.clone(), values.iter().map(Fact::to_string).collect());
            }
            for (group, facts) in &entry.facts {
                let source = facts
                    .get("source")
                    .ok_or(format!("`facts.{group}` needs a `source`"))?
                    .to_string();
                let source = self.sources.get(&source).unwrap_or(&source);
                for (fact, value) in facts.iter().filter(|(fact, _)| *fact != "source") {
                    target.facts.insert(fact.clone(), value.clone());
                    target.sources.insert(fact.clone(), source.clone());
                }
            }
        }
        for entry in &chain[0].layers {
            target.isa = entry.isa.clone().or(target.isa);
            target.aliases = entry.aliases.clone().unwrap_or(target.aliases);
            target.formerly = entry
                .formerly
                .as_deref()
                .map(str::to_lowercase)
                .or(target.formerly);
            target.current = entry.current.unwrap_or(target.current);
            target.covers = entry.covers.clone().unwrap_or(target.covers);
        }
        target
            .aliases
            .iter_mut()
            .for_each(|alias| alias.make_ascii_lowercase());
        target
            .formerly
            .iter()
            .try_for_each(|name| self.ensure_target(name))?;
        target.axes.retain(|_, values| !values.is_empty());
        match family {
            Some(family) => target.family = family,
            None if chain[0].is_target => return Err("it needs `inherits` or `family`".into()),
            None => return Ok(target),
        }
        check_axes(&target)?;
        Ok(target)
    }
}

fn check_axes(target: &Target) -> Result<(), String> {
    let known = || {
        axes()
            .filter(|(family, _)| *family == target.family)
            .map(|(_, axis)| axis)
    };
    for (axis, values) in &target.axes {
        if !known().any(|known| known == axis) {
            return Err(Error::unknown("axis", axis, known()).to_string());
        }
        values
            .iter()
            .try_for_each(|value| check_axis_value(axis, value))?;
    }
    Ok(())
}

/// An error if `axis` is one and no target could have this value on it.
pub(crate) fn check_axis_value(axis: &str, value: &str) -> Result<(), String> {
    let is_version = value == "default" || value.split('.').all(|part| part.parse::<u8>().is_ok());
    match AXES
        .iter()
        .find(|entry| entry.1 == axis)
        .map(|entry| entry.2)
    {
        Some([]) if !is_version => Err(format!(
            "`{value}` is no value of the axis `{axis}`, which takes a version"
        )),
        Some(allowed @ [_, ..]) if !allowed.contains(&value) => Err(format!(
            "`{value}` is no value of the axis `{axis}`, which takes {}",
            allowed.join(", ")
        )),
        _ => Ok(()),
    }
}
