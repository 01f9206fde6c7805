//! The compatibility rule: which builds a device can run, and which of them is best.
//!
//! AMD's part follows LLVM's AMDGPUUsage.rst and ClangOffloadBundler.rst. NVIDIA's follows the CUDA
//! programming guide, and tests/model/compatibility.rs compares it with ptxas and nvlink.

use super::config::ID_AXES;
use super::device::{Features, feature_words};
use super::spelling::{Reach, Sm};
use super::{Config, Device, Fact, Target};
use crate::error::{Error, Result};
use indexmap::IndexSet;

/// Whether a device can run a build.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Fit {
    /// It can.
    Runs(Rank),
    /// It cannot, and why.
    No(String),
    /// That depends on something that the names do not say, and on what.
    Unknown(String),
}

/// How well a build suits a device. A runtime loads the greatest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Rank {
    is_machine_code: bool,
    /// NVIDIA's version; for AMD, 1 for the chip itself and 0 for a generic target.
    closeness: u32,
    /// `a` before `f` before plain; for AMD, the number of features stated.
    specificity: usize,
}

impl Rank {
    /// Whether the driver has to compile the build's PTX.
    pub fn is_ptx(self) -> bool {
        !self.is_machine_code
    }
}

/// The best build for a device.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Choice<'a> {
    /// Its position among those that were offered.
    pub index: usize,
    /// The build.
    pub config: &'a Config,
    /// Whether the driver has to compile its PTX.
    pub is_ptx: bool,
    /// For each build that was passed over only because it may not run, what that depends on.
    pub doubts: Vec<String>,
}

/// A device runs one of some builds whatever its mode, and its name does not say which.
pub(crate) struct ByMode {
    /// The position of the build for the usual mode.
    #[cfg_attr(not(feature = "inspect"), expect(dead_code))]
    pub usual: usize,
    /// The builds, and how to tell them apart.
    pub doubt: String,
}

/// CUDA 13.2 was the first to run other GPUs' cubins on a Tegra (PyTorch, torch/cuda/__init__.py).
const PTX_OF_CUDA_13_2: &str = "9.2";

impl Device {
    /// Whether it can run what was built for a config: machine code, PTX or both, as the config's
    /// spelling in its target list asked. The driver is taken to be new enough for the toolkit.
    pub fn fit(&self, build: &Config) -> Fit {
        let (chip, target) = (self.chip(), build.target());
        match (Sm::of(chip), Sm::of(target)) {
            _ if chip.family != target.family => Fit::No(format!(
                "{} is for the {} family, and {} is of {}",
                target.name, target.family, chip.name, chip.family
            )),
            (Some(own), Some(built)) => {
                let pair = Nvidia {
                    chip,
                    target,
                    own,
                    built,
                };
                let cubin = build.has_machine_code().then(|| pair.fit(true));
                let ptx = build.has_ptx().then(|| pair.fit(false));
                let both = cubin.into_iter().chain(ptx);
                both.reduce(better).expect("a config has some code")
            }
            _ => self.fit_by_id(build),
        }
    }

    /// The best of the builds that it surely runs; of equals, the first. It is an error if there is
    /// none such, and either it might run one or its name looks like a slip.
    pub fn select<'a>(
        &self,
        builds: impl IntoIterator<Item = &'a Config>,
    ) -> Result<Option<Choice<'a>>> {
        let builds = Vec::from_iter(builds);
        let (mut best, mut doubts) = (None::<(Rank, usize, &Config)>, Vec::new());
        for (index, &config) in builds.iter().enumerate() {
            match self.fit(config) {
                Fit::Runs(rank) if best.is_none_or(|best| rank > best.0) => {
                    best = Some((rank, index, config));
                }
                Fit::Unknown(why) if !doubts.contains(&why) => doubts.push(why),
                _ => {}
            }
        }
        if !doubts.is_empty()
            && let Some(by_mode) = self.by_mode(&builds)
        {
            doubts = vec![by_mode.doubt];
        }
        if let Some(slip) = self.slip.as_ref().filter(|_| best.is_none()) {
            doubts.push(format!(
                "nothing is surely built for it, but it is an {slip}"
            ));
        }
        match best {
            None if !doubts.is_empty() => Err(Error::NoVerdict(doubts.join("; "))),
            _ => Ok(best.map(|(rank, index, config)| Choice {
                index,
                config,
                is_ptx: rank.is_ptx(),
                doubts,
            })),
        }
    }

    /// `None` unless each mode that its name leaves open has a build, and not all have the same.
    pub(crate) fn by_mode(&self, builds: &[&Config]) -> Option<ByMode> {
        let (mut modes, mut advice) = (vec![self.clone()], Vec::new());
        for (index, axis) in ID_AXES.into_iter().enumerate() {
            let is_open = self.features[index].is_none() && self.chip.axes.contains_key(axis);
            if is_open && builds.iter().any(|build| build.chosen(axis).is_some()) {
                let is_usually_on = axis == "sramecc";
                let both = |mode: Self| {
                    [is_usually_on, !is_usually_on].map(|on| {
                        let mut mode = mode.clone();
                        mode.features[index] = Some(on);
                        mode
                    })
                };
                modes = modes.into_iter().flat_map(both).collect();
                advice.push(format!(":{axis}+ or :{axis}-"));
            }
        }
        if advice.is_empty() {
            return None;
        }
        let best = |mode: &Self| Some(mode.select(builds.iter().copied()).ok()??.index);
        let chosen: IndexSet<usize> = modes.iter().map(best).collect::<Option<_>>()?;
        let ids = Vec::from_iter(chosen.iter().map(|&index| builds[index].target_id()));
        (ids.len() > 1).then(|| ByMode {
            usual: chosen[0],
            doubt: format!(
                "`{self}` runs {}, by its mode: add {}, as rocminfo shows it",
                ids.join(" or "),
                advice.join(" and ")
            ),
        })
    }

    fn fit_by_id(&self, build: &Config) -> Fit {
        let (chip, target) = (self.chip(), build.target());
        let (own, name) = (&chip.name, &target.name);
        let mut doubt = None;
        if target.covers.contains(own) {
            let since = chip.facts.get("min_generic_version");
            let since = since.and_then(Fact::as_int).unwrap_or(1);
            if let Some(version) = build.code.generic_version.filter(|&v| i64::from(v) < since) {
                return Fit::No(format!(
                    "this is version {version} of {name}, which covers {own} only from version {since}"
                ));
            }
        } else if own != name {
            if !may_cover(target, chip) {
                return Fit::No(match &target.covers[..] {
                    [] if target.is_generic() => format!("{name} does not cover {own}"),
                    [] => format!("code for {name} runs only on {name}"),
                    chips => format!("{name} covers only {}", chips.join(", ")),
                });
            }
            doubt = Some(format!("no target file says whether {own} runs {name}"));
        }
        let needs = build.features();
        for ((axis, needed), actual) in ID_AXES.into_iter().zip(needs).zip(self.features) {
            let state = |on| if on { "on" } else { "off" };
            let id = build.target_id();
            match (needed, actual) {
                (Some(needed), Some(actual)) if needed != actual => {
                    return Fit::No(format!(
                        "{id} needs {axis} {}, and the device has it {}",
                        state(needed),
                        state(actual)
                    ));
                }
                (Some(needed), None) => doubt = doubt.or(Some(format!(
                    "{id} needs {axis} {}, and `{self}` does not say: add :{axis}+ or :{axis}-, as rocminfo shows it",
                    state(needed)
                ))),
                _ => {}
            }
        }
        let rank = Rank {
            is_machine_code: true,
            closeness: (own == name).into(),
            specificity: feature_words(needs).count(),
        };
        doubt.map_or(Fit::Runs(rank), Fit::Unknown)
    }
}

impl Config {
    /// Itself, and then the configs that state fewer of its features and so run wherever it does.
    pub(crate) fn with_fewer_features(&self) -> Vec<Self> {
        let mut configs = vec![self.clone()];
        for axis in ID_AXES
            .into_iter()
            .filter(|axis| self.chosen(axis).is_some())
        {
            let relaxed = configs
                .iter()
                .filter_map(|one| one.with_flag(axis, "any").ok());
            configs.extend(Vec::from_iter(relaxed));
        }
        configs
    }

    pub(super) fn features(&self) -> Features {
        ID_AXES.map(|axis| self.chosen(axis).map(|value| value == "on"))
    }
}

/// Whether a generic target might cover a chip of its major version, though no file says so.
fn may_cover(target: &Target, chip: &Target) -> bool {
    let major = chip.name.get(..chip.name.len().saturating_sub(2));
    target.is_generic() && !(chip.listed && target.listed) && target.name.split('-').next() == major
}

/// The answer for a build that has both a cubin and PTX.
fn better(cubin: Fit, ptx: Fit) -> Fit {
    match (cubin, ptx) {
        (runs @ Fit::Runs(_), _) | (_, runs @ Fit::Runs(_)) => runs,
        (unknown @ Fit::Unknown(_), _) => unknown,
        // PTX reaches at least as far, so its reason covers the cubin.
        (_, ptx) => ptx,
    }
}

/// An NVIDIA device and a target, each with the version in its name.
struct Nvidia<'a> {
    chip: &'a Target,
    target: &'a Target,
    own: Sm,
    built: Sm,
}

impl Nvidia<'_> {
    fn fit(&self, is_machine_code: bool) -> Fit {
        let (chip, target, own, built) = (self.chip, self.target, self.own, self.built);
        let what = if is_machine_code { "a cubin" } else { "PTX" };
        let (what, name) = (format!("{what} for {}", target.name), &chip.name);
        let was = |target: &Target| Some(Sm::named(target.formerly.as_ref()?)?.version);
        let is_same_chip = own.version == built.version || was(chip) == Some(built.version);
        let runs = Fit::Runs(Rank {
            is_machine_code,
            closeness: built.version,
            specificity: built.reach as usize,
        });
        if is_same_chip {
            return runs;
        }
        if was(target) == Some(own.version) {
            return Fit::Unknown(format!(
                "{what} is for this chip, but a driver that calls it {name} may be too old for that name"
            ));
        }
        if built.reach == Reach::Chip || target.tegra && built.reach == Reach::Family {
            return Fit::No(format!("{what} runs only on compute capability {built}"));
        }
        if !is_machine_code && built.reach == Reach::Plain {
            return match own.version > built.version {
                true => runs,
                false => Fit::No(format!("{what} needs compute capability {built} or later")),
            };
        }
        if own.major() != built.major() || own.version < built.version {
            return Fit::No(format!(
                "{what} runs only on compute capability {built} and later {}.x, and the device has {own}",
                built.major()
            ));
        }
        let mut versions = chip.axes.get("ptx").into_iter().flatten();
        match (chip.tegra, target.tegra) {
            (false, false) => runs,
            (true, false) if versions.any(|version| version == PTX_OF_CUDA_13_2) => Fit::Unknown(
                format!("{name} is a Tegra, and runs {what} only with CUDA 13.2 or later"),
            ),
            (true, _) => Fit::No(format!("{name} is a Tegra, and does not run {what}")),
            (_, true) => Fit::No(format!("{what} runs only on that Tegra")),
        }
    }
}
