//! From one word of a target list to targets.

use super::spelling::Sm;
use super::variables::Meaning;
use super::{Code, Config, Family, Origin, Target, Targets, native, spelling};
use crate::error::{Error, Result};
use std::sync::Arc;
use wildmatch::WildMatch;

/// Where the answers will come from, live tools or a saved matrix. Some words depend on it.
pub(crate) trait Answerer {
    /// The chips that it knows, as far as it can say.
    fn chips(&self, family: Family) -> Result<Vec<String>>;

    /// The chips of each of its CUDA toolkits. There is at least one toolkit.
    fn toolkits(&self, targets: &Targets) -> Result<Vec<Vec<String>>>;
}

/// With no tool to ask, the newest toolkit that the database describes.
pub(super) struct NewestRelease;

impl Answerer for NewestRelease {
    fn chips(&self, _family: Family) -> Result<Vec<String>> {
        Ok(Vec::new())
    }

    fn toolkits(&self, targets: &Targets) -> Result<Vec<Vec<String>>> {
        let versions = targets.iter().filter_map(|target| target.axes.get("ptx"));
        let newest = versions
            .flatten()
            .max_by_key(|version| crate::text::version_numbers(version));
        Ok(vec![targets.taking_ptx(newest.map_or("", String::as_str))])
    }
}

type Selection = (Vec<Arc<Target>>, Origin);

impl Targets {
    /// The chips of a toolkit whose newest PTX version is this.
    pub(crate) fn taking_ptx(&self, version: &str) -> Vec<String> {
        let takes = |target: &Target| {
            let mut versions = target.axes.get("ptx").into_iter().flatten();
            versions.any(|known| known == version)
        };
        let chips = self.iter().filter(|target| takes(target));
        chips.map(|target| target.name.clone()).collect()
    }

    /// The default configs of `word`, which is in lower case and has no flags.
    pub(super) fn matching(&self, word: &str, answerer: &dyn Answerer) -> Result<Vec<Config>> {
        let meaning = Meaning::of(word)?;
        let (targets, origin) = self.meant(&meaning, answerer)?;
        let versions = || targets.iter().filter_map(|target| Sm::of(target));
        let newest = versions().max_by_key(|sm| sm.version);
        // The one that the word's own build tool adds PTX for.
        let with_ptx = match meaning {
            Meaning::VisibleToTorch => newest,
            Meaning::Toolkit | Meaning::ToolkitMajors => versions()
                .filter(|sm| Some(sm.major()) == newest.map(Sm::major))
                .min_by_key(|sm| sm.version),
            Meaning::Name(name) => newest.filter(|_| {
                let mut generations = targets.iter().filter_map(|one| one.generation.as_deref());
                generations.any(|generation| generation == name)
            }),
            _ => None,
        };
        let spelled = match meaning {
            Meaning::Name(name) => spelling::code(name),
            _ => None,
        };
        let config = |target: &Arc<Target>| {
            let mut config = Config::new(target.clone(), origin);
            if let Some(sm) = Sm::of(target) {
                let adds_ptx = with_ptx.is_some_and(|with| with.version == sm.version);
                config.code = spelled.unwrap_or(if adds_ptx { Code::BOTH } else { Code::MACHINE });
            }
            config
        };
        Ok(targets.iter().map(config).collect())
    }

    fn meant(&self, meaning: &Meaning, answerer: &dyn Answerer) -> Result<Selection> {
        match *meaning {
            Meaning::Nothing => Ok((Vec::new(), Origin::Named)),
            Meaning::Name(name) => {
                let selection = self.named(name, answerer)?;
                if selection.0.is_empty() {
                    return Err(self.unknown(name));
                }
                Ok(selection)
            }
            Meaning::Native => {
                let whole = |chip: String| {
                    let specific = format!("{chip}a");
                    let has_more = chip.starts_with("sm_") && self.listed.contains_key(&specific);
                    if has_more { specific } else { chip }
                };
                let chips = self.each_by_name(native::chips()?.into_iter().map(whole))?;
                self.as_toolchain_names(chips, answerer)
            }
            Meaning::Visible(family) => self
                .as_toolchain_names(self.each_by_name(native::visible_chips(family)?)?, answerer),
            Meaning::VisibleToTorch => self.meant(&Meaning::Visible(Family::Nvidia), answerer),
            Meaning::Toolkit => self.of_toolkits(false, answerer),
            Meaning::ToolkitMajors => self.of_toolkits(true, answerer),
        }
    }

    fn listed_where(&self, keep: impl Fn(&Target) -> bool) -> Vec<Arc<Target>> {
        let kept = self.listed.values().filter(|target| keep(target));
        kept.cloned().collect()
    }

    fn each_by_name(&self, names: impl IntoIterator<Item: AsRef<str>>) -> Result<Vec<Arc<Target>>> {
        let find = |name: &str| self.by_name(name).ok_or_else(|| self.unknown(name));
        names.into_iter().map(|name| find(name.as_ref())).collect()
    }

    fn named(&self, name: &str, answerer: &dyn Answerer) -> Result<Selection> {
        if name == "current" {
            return Ok((self.listed_where(|target| target.current), Origin::Current));
        }
        if name == "all" || name.contains(['*', '?']) {
            return Ok((self.globbed(name, answerer)?, Origin::Pattern));
        }
        if let Some(target) = self.listed.get(name) {
            return Ok((vec![target.clone()], Origin::Named));
        }
        if let Some(members) = self.definitions.groups.get(name) {
            return Ok((self.each_by_name(members)?, Origin::Named));
        }
        let alias = spelling::without_cuda_suffix(name);
        let products =
            self.listed_where(|target| target.aliases.iter().any(|known| known == alias));
        if !products.is_empty() {
            return self.as_toolchain_names(products, answerer);
        }
        let mut chips = self.listed_where(|target| target.isa.as_deref() == Some(name));
        if chips.is_empty() {
            chips.extend(self.by_name(&spelling::chip_name(name).unwrap_or(name.into())));
        }
        if !chips.is_empty() {
            return Ok((chips, Origin::Named));
        }
        // No one release knows every chip of a generation: gfx940 has left LLVM.
        let generation = self.listed_where(|target| {
            let mut generation = target.generation.iter();
            target.covers.is_empty() && generation.any(|known| known.eq_ignore_ascii_case(name))
        });
        Ok((generation, Origin::Pattern))
    }

    fn globbed(&self, glob: &str, answerer: &dyn Answerer) -> Result<Vec<Arc<Target>>> {
        let glob = if glob == "all" { "*" } else { glob };
        let pattern = WildMatch::new(glob);
        let mut found = self.listed_where(|target| pattern.matches(&target.name));
        if found.is_empty() {
            let products = self
                .listed_where(|target| target.aliases.iter().any(|alias| pattern.matches(alias)));
            found = self.as_toolchain_names(products, answerer)?.0;
        }
        // Then the chips that only the toolchain knows, leaving out those older than any that is listed.
        let oldest_of_each = Family::ALL
            .into_iter()
            .filter_map(|family| self.iter().find(|target| target.family == family));
        for oldest in oldest_of_each {
            if glob.starts_with(['*', '?']) || glob.get(..2) == oldest.name.get(..2) {
                let chips = answerer.chips(oldest.family)?.into_iter();
                found.extend(chips.filter_map(|chip| self.by_name(&chip)).filter(|chip| {
                    !chip.listed
                        && chip.sort_key() > oldest.sort_key()
                        && pattern.matches(&chip.name)
                }));
            }
        }
        Ok(found)
    }

    /// Gives each chip that was renamed between releases the name that the toolchain knows.
    fn as_toolchain_names(
        &self,
        chips: Vec<Arc<Target>>,
        answerer: &dyn Answerer,
    ) -> Result<Selection> {
        let (mut found, mut origin) = (Vec::new(), Origin::Named);
        for chip in chips {
            let mut names = self.listed_where(|other| {
                other.name == chip.name
                    || other.formerly.as_ref() == Some(&chip.name)
                    || chip.formerly.as_ref() == Some(&other.name)
            });
            if names.len() > 1 {
                let known = answerer.chips(chip.family)?;
                names.retain(|target| known.contains(&target.name));
            }
            // Toolchains that are being compared each answer under their own name.
            if names.len() > 1 {
                origin = Origin::Pattern;
            }
            found.extend(if names.is_empty() { vec![chip] } else { names });
        }
        Ok((found, origin))
    }

    /// nvcc's `all` is every plain target of its toolkit, and `all-major` the first of each major version.
    fn of_toolkits(&self, only_majors: bool, answerer: &dyn Answerer) -> Result<Selection> {
        let toolkits = answerer.toolkits(self).map_err(|why| {
            let word = if only_majors { "all-major" } else { "all" };
            Error::MissingTool(format!(
                "nvcc's `{word}` depends on the CUDA release, so list the targets instead, or mend this: {why}"
            ))
        })?;
        let mut names = Vec::new();
        for chips in &toolkits {
            let plain = |chip: &String| chip.strip_prefix("sm_")?.parse::<u32>().ok();
            let mut versions: Vec<u32> = chips.iter().filter_map(plain).collect();
            versions.sort();
            if only_majors {
                versions.dedup_by_key(|version| *version / 10);
            }
            names.extend(versions.iter().map(|version| format!("sm_{version}")));
        }
        let origin = match toolkits.len() {
            1 => Origin::Named,
            _ => Origin::Pattern,
        };
        Ok((self.each_by_name(names)?, origin))
    }
}
