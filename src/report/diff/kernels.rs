//! How the kernels of one checked file differ in what they take from the chip.

use super::ChangeKind;
use crate::matrix::Resources;
use crate::report::render::kernel::{Figure, OCCUPANCY, SPILLS, USAGE, kernel_name, summary};
use std::collections::BTreeMap;

/// One kernel on each side. It is on at least one.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct KernelPair<'a> {
    /// The kernel on the first side.
    pub before: Option<&'a Resources>,
    /// The kernel on the second side.
    pub after: Option<&'a Resources>,
}

impl<'a> KernelPair<'a> {
    pub(super) fn all(before: &'a [Resources], after: &'a [Resources]) -> Vec<Self> {
        let mut pairs = BTreeMap::<_, [Option<_>; 2]>::new();
        for (side, kernels) in [before, after].into_iter().enumerate() {
            for kernel in kernels {
                // Only clang marks a `static` kernel's symbol, which the C++ name does not show.
                let is_static = kernel.name.strip_prefix("_ZL");
                let name = is_static.map_or(kernel.name.clone(), |rest| format!("_Z{rest}"));
                pairs.entry(name).or_default()[side] = Some(kernel);
            }
        }
        let pairs = pairs.into_values();
        pairs
            .map(|[before, after]| Self { before, after })
            .collect()
    }

    pub(super) fn either(&self) -> &'a Resources {
        (self.after.or(self.before)).expect("it is on one side")
    }

    /// Those of some figures that both sides have.
    fn values(&self, figures: &[Figure]) -> impl Iterator<Item = (&'static str, u32, u32)> {
        (figures.iter())
            .filter_map(|(label, of)| Some((*label, of(self.before?)?, of(self.after?)?)))
    }

    fn changed(&self, kind: ChangeKind) -> impl Iterator<Item = (&'static str, u32, u32)> {
        (self.values(figures(kind))).filter(|(_, before, after)| before != after)
    }

    pub(super) fn changes(&self) -> Vec<ChangeKind> {
        if self.before.is_none() || self.after.is_none() {
            return vec![ChangeKind::Kernels];
        }
        let kinds = [ChangeKind::Spills, ChangeKind::Occupancy, ChangeKind::Usage];
        Vec::from_iter((kinds.into_iter()).filter(|&kind| self.changed(kind).next().is_some()))
    }

    /// Whether it spills more, or has fewer waves. A new kernel spilled nothing before. The error
    /// says why that cannot be told.
    pub(super) fn is_worse(&self, kind: ChangeKind) -> Result<bool, String> {
        let (figures, name) = (figures(kind), || kernel_name(self.either()));
        let after =
            (self.after).ok_or_else(|| format!("`{}` is gone, or has another name", name()))?;
        let is_spills = kind == ChangeKind::Spills;
        let values = match self.before {
            Some(_) => Vec::from_iter(self.values(figures)),
            None if !is_spills => return Ok(false),
            None => {
                Vec::from_iter((figures.iter()).filter_map(|(it, of)| Some((*it, 0, of(after)?))))
            }
        };
        let is_worse = |&(_, before, after): &(_, u32, u32)| match is_spills {
            true => after > before,
            false => after < before,
        };
        match values.is_empty() {
            true => Err(format!("a side has no such figure for `{}`", name())),
            false => Ok(values.iter().any(is_worse)),
        }
    }

    /// Such as `gemm(float*): VGPR spills 1 -> 4`.
    pub(super) fn detail(&self, kind: ChangeKind) -> String {
        let mut parts = match (self.before, self.after) {
            (None, Some(after)) => vec!["new".into(), summary(after)],
            (_, None) => vec!["gone".into()],
            _ => (self.changed(kind))
                .map(|(label, before, after)| format!("{label} {before} -> {after}"))
                .collect(),
        };
        let occupancy = self.after.and_then(|after| after.occupancy.as_ref());
        if let Some(occupancy) = occupancy.filter(|_| kind == ChangeKind::Occupancy) {
            let limits = Vec::from_iter(occupancy.limited_by.iter().map(ToString::to_string));
            parts.extend(
                (!limits.is_empty()).then(|| format!("limited by {}", limits.join(" and "))),
            );
        }
        format!("{}: {}", kernel_name(self.either()), parts.join(", "))
    }
}

fn figures(kind: ChangeKind) -> &'static [Figure] {
    match kind {
        ChangeKind::Spills => &SPILLS,
        ChangeKind::Occupancy => &OCCUPANCY,
        _ => &USAGE,
    }
}
