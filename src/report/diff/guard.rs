//! Whether a diff should fail a build.

use super::{ChangeKind, Diff, KernelPair, is_file, supported};
use crate::error::{Error, Result};
use crate::matrix::Status;
use crate::query::ids_in;
use crate::text::some_of;
use std::collections::BTreeSet;
use wildmatch::WildMatch;

/// Which differences count as a failure.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum FailOn {
    /// Any difference.
    #[default]
    Change,
    /// Any [loss](super::Change::is_loss).
    Loss,
    /// A loss among these ids or globs, or one of them that no config supports afterwards.
    Required(Vec<String>),
    /// Any loss, or a kernel of a checked file that spills more than it did.
    Spills,
    /// Any loss, or a kernel of a checked file of which the chip holds fewer waves.
    Occupancy,
    /// What any of these fails on.
    Any(Vec<FailOn>),
}

impl Diff<'_> {
    /// `true` if nothing that `fail_on` names has happened.
    ///
    /// It is an error, never a pass, if a tool failed, if nothing could be compared, if a required
    /// probe was compared nowhere, or if a probe that was supported has no verdict afterwards.
    /// For spills and occupancy it is also one if a side did not record them.
    pub fn passes(&self, fail_on: &FailOn) -> Result<bool> {
        let on_kernels = |kind| {
            self.ensure_no_tool_failed(|_| true)?;
            all([self.keeps_verdicts(&FailOn::Loss), self.keeps_figures(kind)])
        };
        match fail_on {
            FailOn::Spills => on_kernels(ChangeKind::Spills),
            FailOn::Occupancy => on_kernels(ChangeKind::Occupancy),
            FailOn::Any(each) if each.is_empty() => Err(Error::Invalid(
                "the list of things to fail on is empty".into(),
            )),
            FailOn::Any(each) => all(each.iter().map(|fail_on| self.passes(fail_on))),
            _ => self.keeps_verdicts(fail_on),
        }
    }

    /// Whether no kernel is worse in one respect.
    fn keeps_figures(&self, kind: ChangeKind) -> Result<bool> {
        let what = if kind == ChangeKind::Spills {
            "spills"
        } else {
            "occupancy"
        };
        let unknown = |place: &str, why: &str| {
            Error::NoVerdict(format!("cannot compare the {what} of {place}: {why}"))
        };
        let mut verdicts = Vec::new();
        let mut unseen =
            BTreeSet::from_iter(self.ids().into_iter().filter(|id| is_file(self.after, id)));
        for (config, id, before, after) in self.accepted_files() {
            if before.is_some_and(|cell| cell.status == Status::Unsupported) {
                continue;
            }
            unseen.remove(id);
            let unknown = |why: &str| unknown(&format!("{id} on {config}"), why);
            match (
                before.and_then(|cell| cell.kernels.as_ref()),
                &after.kernels,
            ) {
                (Some(old), Some(new)) => {
                    let pairs = KernelPair::all(old, new).into_iter();
                    let is_worse = pairs.map(|it| it.is_worse(kind).map_err(|why| unknown(&why)));
                    verdicts.extend(is_worse.map(|is_worse| Ok(!is_worse?)));
                }
                (None, _) => verdicts.push(Err(unknown(
                    "none were recorded before; check it again, and save that",
                ))),
                (_, None) => verdicts.push(Err(unknown("none were recorded after"))),
            }
        }
        let unseen = unseen
            .first()
            .map(|id| unknown(id, "no config accepts it on both sides"));
        verdicts.extend(unseen.map(Err));
        if verdicts.is_empty() {
            return Err(unknown(
                "any kernel",
                "neither side has one; give source files, or results that `check` saved",
            ));
        }
        all(verdicts)
    }

    fn ensure_no_tool_failed(&self, counts: impl Fn(&str) -> bool) -> Result<()> {
        let is_failure = |gap: &&super::Gap| {
            gap.is_error && (gap.probes.is_empty() || gap.probes.iter().any(|id| counts(id)))
        };
        self.gaps.iter().find(is_failure).map_or(Ok(()), |gap| {
            let (config, reason) = (&gap.config, &gap.reason);
            Err(Error::NoVerdict(format!(
                "could not compare {config}: {reason}"
            )))
        })
    }

    fn keeps_verdicts(&self, fail_on: &FailOn) -> Result<bool> {
        let required = match fail_on {
            FailOn::Required(patterns) => Some(self.required(patterns)?),
            _ => None,
        };
        let counts = |id: &str| {
            required
                .as_ref()
                .is_none_or(|globs| globs.iter().any(|glob| glob.matches(id)))
        };
        self.ensure_no_tool_failed(counts)?;
        let mut changes = self.changes.iter().filter(|change| counts(change.probe));
        if changes.any(|change| *fail_on == FailOn::Change || change.is_loss()) {
            return Ok(false);
        }
        for gap in &self.gaps {
            let at_risk = Vec::from_iter(gap.at_risk.iter().filter(|id| counts(id)));
            if !at_risk.is_empty() {
                return Err(Error::NoVerdict(format!(
                    "cannot tell whether {} still has {}: {}",
                    gap.config,
                    some_of(&at_risk),
                    gap.reason
                )));
            }
        }
        if required.is_some() {
            let is_open = |id: &&str| counts(id) && !self.compared_probes.contains(id);
            if let Some(id) = self.ids().into_iter().find(is_open) {
                let gap = self.gaps.iter().find(|gap| gap.probes.contains(&id));
                let why = gap.map_or("no config has it on both sides", |gap| &gap.reason);
                return Err(Error::NoVerdict(format!(
                    "`{id}` is required, and was not compared: {why}"
                )));
            }
        }
        if self.compared == 0 {
            return Err(Error::NoVerdict(
                "nothing was compared: no cell has a verdict on both sides".into(),
            ));
        }
        Ok(self.unmet(fail_on).is_empty())
    }

    /// The required ids or globs that no config supports afterwards.
    pub fn unmet<'f>(&self, fail_on: &'f FailOn) -> Vec<&'f str> {
        let patterns = match fail_on {
            FailOn::Required(patterns) => patterns,
            FailOn::Any(each) => return each.iter().flat_map(|it| self.unmet(it)).collect(),
            _ => return Vec::new(),
        };
        let is_met = |pattern: &str| {
            let glob = WildMatch::new(pattern);
            let mut kept = self.after.configs.iter().flat_map(supported);
            kept.any(|id| glob.matches(id))
        };
        let patterns = patterns.iter().map(String::as_str);
        patterns.filter(|pattern| !is_met(pattern)).collect()
    }

    /// The probes that have a cell on either side.
    fn ids(&self) -> BTreeSet<&str> {
        ids_in(self.before.configs.iter().chain(&self.after.configs))
    }

    /// A mistyped requirement would guard nothing.
    fn required(&self, patterns: &[String]) -> Result<Vec<WildMatch>> {
        if patterns.is_empty() {
            return Err(Error::Invalid(
                "the list of required probes is empty".into(),
            ));
        }
        let ids = self.ids();
        let globs = patterns.iter().map(|pattern| {
            let glob = WildMatch::new(pattern);
            if ids.iter().any(|id| glob.matches(id)) {
                Ok(glob)
            } else {
                Err(Error::unknown("probe", pattern, &ids))
            }
        });
        globs.collect()
    }
}

/// One sure failure decides, whatever else cannot be told.
fn all(verdicts: impl IntoIterator<Item = Result<bool>>) -> Result<bool> {
    let mut so_far = Ok(true);
    for verdict in verdicts {
        match verdict {
            Ok(false) => return verdict,
            Err(_) if so_far.is_ok() => so_far = verdict,
            _ => {}
        }
    }
    so_far
}
