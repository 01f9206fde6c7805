use super::device::target_id;
use super::spelling::{Reach, Sm};
use super::{Target, Targets};
use crate::error::{Error, Result};
use std::collections::BTreeMap;
use std::sync::Arc;

/// A target with one value for each of its flag axes.
#[derive(Clone, Debug)]
pub struct Config {
    target: Arc<Target>,
    flags: BTreeMap<String, String>,
    pub(crate) origin: Origin,
    /// Whether a sweep, not the user, set one of its flags.
    pub(crate) swept: bool,
    pub(crate) code: Code,
}

/// What a build for a config holds. It changes no answer, so it is no part of the config's name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Code {
    machine: bool,
    ptx: bool,
    /// Of a generic target's code object. A build that is yet to be made has the newest.
    pub(super) generic_version: Option<u8>,
}

impl Code {
    pub(crate) const MACHINE: Self = Self {
        machine: true,
        ptx: false,
        generic_version: None,
    };
    pub(crate) const PTX: Self = Self {
        machine: false,
        ptx: true,
        generic_version: None,
    };
    pub(crate) const BOTH: Self = Self::MACHINE.and(Self::PTX);

    pub(crate) const fn and(self, other: Self) -> Self {
        Self {
            machine: self.machine || other.machine,
            ptx: self.ptx || other.ptx,
            ..self
        }
    }
}

/// How a target was asked for, which decides what happens when it cannot be probed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Origin {
    /// By name: a missing tool is an error, and an unknown target is marked.
    Named,
    /// As one of the current targets: skipped without a tool, marked if unknown.
    Current,
    /// By a glob or `all`: skipped in both cases.
    Pattern,
}

/// The axes that are part of an AMD target id, in the id's order.
pub(crate) const ID_AXES: [&str; 2] = ["sramecc", "xnack"];

impl Config {
    pub(super) fn new(target: Arc<Target>, origin: Origin) -> Self {
        let flags = target
            .axes
            .iter()
            .map(|(axis, values)| (axis.clone(), values[0].clone()))
            .collect();
        Self {
            target,
            flags,
            origin,
            swept: false,
            code: Code::MACHINE,
        }
    }

    /// The target.
    pub fn target(&self) -> &Target {
        &self.target
    }

    /// The value of every axis.
    pub fn flags(&self) -> &BTreeMap<String, String> {
        &self.flags
    }

    /// The value of one axis, if the target has it.
    pub fn flag(&self, axis: &str) -> Option<&str> {
        self.flags.get(axis).map(String::as_str)
    }

    /// Whether its target list asks for machine code. Only `90-virtual` and `compute_90` do not.
    pub fn has_machine_code(&self) -> bool {
        self.code.machine
    }

    /// Whether its target list asks for PTX, as `9.0+PTX`, `90`, `90-virtual` and `compute_90` do.
    pub fn has_ptx(&self) -> bool {
        self.code.ptx
    }

    /// The same, as built into a generic code object of this version.
    pub fn with_generic_version(mut self, version: u8) -> Self {
        self.code.generic_version = Some(version);
        self
    }

    /// The value of an axis, unless it leaves the choice to the tool.
    pub(crate) fn chosen(&self, axis: &str) -> Option<&str> {
        self.flag(axis)
            .filter(|value| !matches!(*value, "default" | "any"))
    }

    /// Whether the target has an axis, and its value is `on`.
    pub(crate) fn is_on(&self, axis: &str) -> bool {
        self.flag(axis) == Some("on")
    }

    /// The same target with another value on one axis. A value that the chip lacks is an error.
    pub fn with_flag(&self, axis: &str, value: &str) -> Result<Self> {
        let name = &self.target.name;
        let values = self
            .target
            .axes
            .get(axis)
            .ok_or_else(|| Error::Invalid(format!("{name} has no `{axis}` axis")))?;
        if !values.iter().any(|known| known == value) {
            return Err(Error::Invalid(format!(
                "{name} has no {axis}={value}; it has {axis}={}",
                values.join(",")
            )));
        }
        let mut config = self.clone();
        config.flags.insert(axis.into(), value.into());
        Ok(config)
    }

    /// The configs that differ from this one in a single flag.
    pub(crate) fn neighbours(&self) -> impl Iterator<Item = Self> {
        let values = self
            .target
            .axes
            .iter()
            .flat_map(|(axis, values)| values.iter().map(move |value| (axis, value)));
        let others = values.filter(|(axis, value)| self.flags[*axis] != **value);
        others
            .filter_map(|(axis, value)| self.with_flag(axis, value).ok())
            .map(|config| Self {
                swept: true,
                ..config
            })
    }

    /// The configs of the same NVIDIA chip that have more: sm_100a and sm_100f for sm_100, and sm_100a
    /// for sm_100f. One that lacks a flag's value, as sm_90a lacks PTX 7.8, is left out.
    pub(crate) fn siblings(&self, targets: &Targets) -> Vec<Self> {
        let Some(sm) = Sm::of(&self.target) else {
            return Vec::new();
        };
        let letters = match sm.reach {
            Reach::Plain => "af",
            Reach::Family => "a",
            Reach::Chip => "",
        };
        let sibling = |letter| self.moved_to(targets, &format!("sm_{}{letter}", sm.version));
        letters.chars().filter_map(sibling).collect()
    }

    /// The config of another target that has the flags which were set on this one, if it can. Only
    /// a chip that no file lists can have relatives that none does.
    pub(crate) fn moved_to(&self, targets: &Targets, name: &str) -> Option<Self> {
        let target = targets.by_name(name);
        let target = target.filter(|target| target.listed || !self.target.listed)?;
        let defaults = Self {
            code: self.code,
            ..Self::new(target, Origin::Pattern)
        };
        let mut set =
            (self.flags.iter()).filter(|(axis, value)| self.target.axes[*axis][0] != **value);
        set.try_fold(defaults, |config, (axis, value)| {
            config.with_flag(axis, value).ok()
        })
    }

    /// The target as compilers name it, with its features: `gfx90a:sramecc+:xnack-`.
    pub fn target_id(&self) -> String {
        target_id(&self.target.name, self.features())
    }

    /// The target id with the other flags that are not its defaults: `gfx1201:wave=64`.
    /// It can be given wherever a target is.
    pub fn name(&self) -> String {
        let mut name = self.target_id();
        for (axis, value) in &self.flags {
            let in_id = ID_AXES.contains(&axis.as_str()) && self.chosen(axis).is_some();
            if !in_id && *value != self.target.axes[axis][0] {
                name += &format!(":{axis}={value}");
            }
        }
        name
    }

    /// Its name in a form that is safe in file names and makefiles: `gfx1201-wave64`.
    pub fn file_stem(&self) -> String {
        self.name().replace(':', "-").replace('=', "")
    }

    /// Orders configs of one target as their axes list the values.
    pub(super) fn flag_order(&self) -> Vec<Option<usize>> {
        self.flags
            .iter()
            .map(|(axis, value)| {
                self.target.axes[axis]
                    .iter()
                    .position(|known| known == value)
            })
            .collect()
    }
}

impl PartialEq for Config {
    fn eq(&self, other: &Self) -> bool {
        self.target.name == other.target.name && self.flags == other.flags
    }
}

impl std::fmt::Display for Config {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(&self.name())
    }
}
