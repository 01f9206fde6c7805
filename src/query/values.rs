//! A config's flags and facts, as expressions and templates read them.

use super::expression::is_number;
use super::{Expression, Name};
use crate::{Config, Error, Result, Target, Targets};
use minijinja::Value;

/// What every target has beside its facts.
const IDENTITY: [&str; 5] = ["name", "id", "family", "generation", "isa"];

impl Config {
    /// What `target.NAME` gives.
    pub(crate) fn target_value(&self, name: &str) -> Option<Value> {
        let target = self.target();
        match name {
            "name" => Some(target.name.as_str().into()),
            "id" => Some(self.target_id().into()),
            "family" => Some(target.family.name().into()),
            "generation" => target.generation.as_deref().map(Into::into),
            "isa" => target.isa.as_deref().map(Into::into),
            _ => target.facts.get(name).map(Into::into),
        }
    }

    pub(crate) fn target_values(&self) -> impl Iterator<Item = (&str, Value)> {
        let names = IDENTITY
            .into_iter()
            .chain(self.target().facts.keys().map(String::as_str));
        names.filter_map(|name| Some((name, self.target_value(name)?)))
    }

    /// A flag or a fact, with or without its `flags.` or `target.`.
    pub(crate) fn value(&self, name: &Name) -> Option<Value> {
        let fact = || self.target_value(name.text.strip_prefix("target.").unwrap_or(&name.text));
        let value = self
            .flag(name.text.strip_prefix("flags.").unwrap_or(&name.text))
            .map(Value::from)
            .or_else(fact)?;
        Some(match value.as_str() {
            Some(text) if is_number(text) => text
                .parse::<i64>()
                .map(Value::from)
                .or(text.parse::<f64>().map(Value::from))
                .ok()?,
            Some(text) if !name.wants_value => {
                (!matches!(text, "off" | "any" | "default" | "none")).into()
            }
            _ => value,
        })
    }

    /// Every name that [`Config::value`] knows, for suggestions.
    pub(crate) fn value_names(&self) -> Vec<String> {
        let facts = self
            .target_values()
            .flat_map(|(name, _)| [name.to_owned(), format!("target.{name}")]);
        self.flags().keys().cloned().chain(facts).collect()
    }
}

impl Expression {
    /// A flag or fact compared with text that it is on no target is a slip, not a "no".
    pub(crate) fn check_literals(&self, targets: &Targets) -> Result<()> {
        for name in self.names() {
            let Some(literal) = &name.literal else {
                continue;
            };
            let key = name
                .text
                .trim_start_matches("flags.")
                .trim_start_matches("target.");
            crate::target::check_axis_value(key, literal).map_err(Error::Invalid)?;
            let text_of = |target: &Target| match key {
                "generation" => target.generation.clone(),
                "family" => Some(target.family.to_string()),
                _ => target.facts.get(key)?.as_str().map(String::from),
            };
            let known: Vec<String> = targets.iter().filter_map(text_of).collect();
            if !known.is_empty() && !known.contains(literal) {
                return Err(Error::unknown("value", literal, known));
            }
        }
        Ok(())
    }
}
