//! A config's flags and facts, as expressions and templates read them.

use super::Config;
use minijinja::Value;
use minijinja::value::{Enumerator, Object};
use std::collections::BTreeSet;
use std::sync::Arc;

/// What every target has beside its facts.
const IDENTITY: [&str; 5] = ["name", "id", "family", "generation", "isa"];

/// Looks each value up when it is read, since a snippet reads few of the many facts.
#[derive(Debug)]
struct TargetObject(Config);

impl Object for TargetObject {
    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        self.0.target_value(key.as_str()?)
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        let names = BTreeSet::from_iter(self.0.target_values().map(|(name, _)| name));
        Enumerator::Values(names.into_iter().map(Value::from).collect())
    }
}

impl Config {
    /// What `target` gives.
    pub(crate) fn target_object(&self) -> Value {
        Value::from_object(TargetObject(self.clone()))
    }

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

    /// Every name of a flag or fact, for suggestions.
    pub(crate) fn value_names(&self) -> Vec<String> {
        let facts = self
            .target_values()
            .flat_map(|(name, _)| [name.to_owned(), format!("target.{name}")]);
        self.flags().keys().cloned().chain(facts).collect()
    }
}
