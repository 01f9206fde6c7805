//! A variant's `when`.

use super::jinja::Variables;
use super::{Probe, Unasked, flag_uses, jinja};
use crate::error::{Error, Result};
use crate::expr::{Resolved, Vocabulary};
use crate::target::{Config, Family, Targets};
use minijinja::Value;

/// What a `when` can name beside flags and facts.
struct Parameters<'a> {
    values: Variables,
    config: &'a Config,
}

impl Parameters<'_> {
    fn value(&self, name: &str) -> Option<Value> {
        let mut parts = name.split('.');
        let value = self.values.get(parts.next()?)?.clone();
        parts.try_fold(value, |value, field| value.get_attr(field).ok())
    }

    fn resolve(&self, when: &str, targets: &Targets) -> Result<Resolved> {
        let resolved = Resolved::new(when, targets, std::slice::from_ref(self.config), self)?;
        match resolved.wants_native() {
            true => Err(Error::Invalid(
                "a `when` cannot ask about probes, as native( ) does".into(),
            )),
            false => Ok(resolved),
        }
    }
}

impl Vocabulary for Parameters<'_> {
    fn claims(&self, name: &str) -> bool {
        self.value(name).is_some()
    }

    fn families_of(&self, name: &str) -> Result<Vec<Family>> {
        // A probe may be for a fact that only another target file records.
        if self.claims(name) || name.starts_with("target.") {
            return Ok(Family::ALL.into());
        }
        let known = self.values.keys().cloned().chain(self.config.value_names());
        Err(Error::unknown("flag or fact", name, known))
    }
}

impl Probe {
    fn parameters<'a>(&self, config: &'a Config) -> Parameters<'a> {
        Parameters {
            values: jinja::param_scope(&self.params),
            config,
        }
    }

    pub(super) fn check_guard(&self, when: &str, config: &Config) -> Result<(), Unasked> {
        let faulty = |error| Unasked::Faulty(self.fault(error));
        let parameters = self.parameters(config);
        let resolved = parameters
            .resolve(when, &Targets::builtin())
            .map_err(faulty)?;
        let mut words = resolved.words_for(config.target().family);
        let unrecorded = words.find_map(|name| name.strip_prefix("target."));
        if let Some(fact) = resolved.missing_on(config).or(unrecorded) {
            return Err(Unasked::NeedsFact(fact.into()));
        }
        let parameter =
            |name: &crate::expr::Name| Ok(parameters.value(&name.text).unwrap_or_default());
        match resolved.evaluate(config, parameter).map_err(faulty)? {
            value if value.is_true() => Ok(()),
            _ => Err(Unasked::Excluded(format!("needs {when}"))),
        }
    }

    /// Refuses a `when` or a template that compares a flag or fact with a value which it has on
    /// none of `targets`.
    pub(crate) fn check_literals(&self, config: &Config, targets: &Targets) -> Result<()> {
        let mut checks = self.variants().iter().map(|variant| {
            if let Some(when) = &variant.when {
                let resolved = self.parameters(config).resolve(when, targets)?;
                resolved.check_literals(targets)?;
            }
            self.templates(variant)
                .try_for_each(|text| flag_uses::check_literals(text, targets))
        });
        checks.try_for_each(|checked| checked.map_err(|error| self.fault(error)))
    }
}
