//! The functions of a kernel template that ask about a name.

use super::context::Context;
use crate::error::{Error, Result};
use crate::expr::Resolved;
use crate::matrix::{Cell, Row, Status};
use crate::query::{Answer, evaluate};
use crate::target::Fact;
use minijinja::Value;
use std::collections::BTreeSet;
use std::sync::MutexGuard;

impl Context {
    /// Asks in one batch about every probe that a source seems to name. What this misses, or fails
    /// on, is asked about again if it is reached.
    pub(super) fn prefetch(&self, source: &str) {
        let implied = super::kernel::operations_in(source);
        let words: BTreeSet<&str> = source
            .split(|c: char| !crate::text::is_name_char(c) && c != '.')
            .filter(|word| word.contains('.') && !word.starts_with('.'))
            .chain(implied.iter().map(String::as_str))
            .collect();
        let named = words
            .into_iter()
            .filter_map(|word| match word.strip_prefix("op.") {
                Some(name) => self.find_operation(name),
                None => self.oracle.catalogue.find(word).filter(|_| {
                    source.contains(&format!("{word}\""))
                        || source.contains(&format!("\"{word}"))
                        || source.contains(&format!("'{word}"))
                        || source.contains(&format!("native({word}"))
                }),
            });
        let probes: Vec<_> = named
            .filter(|probe| probe.applies_to(self.config.target().family))
            .collect();
        drop(self.row_with(&probes.iter().map(|probe| probe.id()).collect::<Vec<_>>()));
        let asks_native = source.contains("native(");
        let lowered = probes.iter().filter(|probe| {
            probe.lang.has_lowering()
                && (asks_native || probe.is_operation() && self.has_choice(probe))
        });
        drop(self.row_with_lowerings(&Vec::from_iter(lowered.map(|probe| probe.id()))));
    }

    /// The config's row, once it has been asked about these names.
    pub(super) fn row_with(&self, names: &[&str]) -> Result<MutexGuard<'_, Row>> {
        self.row_for(names, false)
    }

    /// The same, with their lowerings.
    pub(super) fn row_with_lowerings(&self, names: &[&str]) -> Result<MutexGuard<'_, Row>> {
        self.row_for(names, true)
    }

    fn row_for(&self, names: &[&str], lowers: bool) -> Result<MutexGuard<'_, Row>> {
        let mut row = self.row.lock().unwrap();
        let is_enough =
            |cell: &Cell| !lowers || cell.status != Status::Supported || cell.was_lowered();
        let mut missing = names.to_vec();
        missing.retain(|name| !row.results.get(*name).is_some_and(|cell| is_enough(cell)));
        if !missing.is_empty() {
            let mut fresh = (self.oracle.lowering_if(lowers)).row(&missing, &self.config)?;
            row.results.append(&mut fresh.results);
            fresh.results = std::mem::take(&mut row.results);
            *row = fresh;
        }
        Ok(row)
    }

    pub(super) fn native(&self, name: &str) -> Result<Value> {
        self.has(&format!("native({name})"))
    }

    pub(super) fn has(&self, text: &str) -> Result<Value> {
        Ok(self.query(text)?.1.holds.into())
    }

    pub(super) fn limit(&self, name: &str) -> Result<Value> {
        let (_, answer) = self.query(name)?;
        match answer.value {
            Some(Fact::Int(number)) => Ok(number.into()),
            _ if !answer.holds && !answer.reasons.is_empty() => Err(Error::Unsupported(format!(
                "`{name}` is unsupported on {} and so has no limit",
                self.config
            ))),
            _ => Err(Error::Invalid(format!(
                "`{name}` is no number, and so has no limit"
            ))),
        }
    }

    pub(super) fn require(&self, text: &str) -> Result<Value> {
        let (resolved, mut answer) = self.query(text)?;
        if answer.holds {
            return Ok("".into());
        }
        let configs = std::slice::from_ref(&self.config);
        (self.oracle).add_siblings(&resolved, configs, std::iter::once(&mut answer));
        Err(Error::Unsupported(answer.unmet(text)))
    }

    fn query(&self, text: &str) -> Result<(Resolved, Answer)> {
        let config = &self.config;
        let resolved = self.oracle.resolve(text, std::slice::from_ref(config))?;
        resolved.ensure_applies_to(config)?;
        let words = Vec::from_iter(resolved.words_for(config.target().family));
        let row = self.row_for(&words, resolved.wants_native())?;
        let answer = evaluate(&resolved, config, Some(&row))?;
        Ok((resolved, answer))
    }
}
