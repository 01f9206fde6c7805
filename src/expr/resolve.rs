//! Decides what each name in an expression stands for.

use super::values::{key_of, value_of};
use super::{Expression, Name, check_literal};
use crate::error::{Error, Result};
use crate::target::{Config, Family, Targets};
use minijinja::Value;

/// The names that the place of an expression adds to the flags and facts: probes and mnemonics for
/// a query, and parameters for a `when`.
pub(crate) trait Vocabulary {
    /// Whether a name is surely one of these. It then hides a flag or fact of that name.
    fn claims(&self, name: &str) -> bool;

    /// The families that a name is about, if it is claimed or is no flag or fact. An unknown name
    /// is an error.
    fn families_of(&self, name: &str) -> Result<Vec<Family>>;
}

/// An expression whose names are all known.
pub(crate) struct Resolved {
    expression: Expression,
    /// One for each name.
    meanings: Vec<Meaning>,
}

struct Meaning {
    /// The families that the name is about.
    families: Vec<Family>,
    /// Whether it is from the vocabulary, as opposed to being a flag or fact.
    is_word: bool,
}

impl Resolved {
    /// Resolves the names of an expression that will be evaluated on some of `configs`.
    pub(crate) fn new(
        text: &str,
        targets: &Targets,
        configs: &[Config],
        vocabulary: &dyn Vocabulary,
    ) -> Result<Self> {
        let expression = Expression::parse(text)?;
        let meanings = expression.names().iter().map(|name| {
            let families = match vocabulary.claims(&name.text) {
                true => Vec::new(),
                false => families_with(name, targets, configs),
            };
            let is_word = families.is_empty();
            if name.wants_native && !is_word {
                return Err(Error::Invalid(format!(
                    "native( ) takes a probe, and `{}` is a flag or fact",
                    name.text
                )));
            }
            let families = match is_word {
                true => vocabulary.families_of(&name.text)?,
                false => families,
            };
            Ok(Meaning { families, is_word })
        });
        Ok(Self {
            meanings: meanings.collect::<Result<_>>()?,
            expression,
        })
    }

    /// Refuses a comparison of a flag or fact with a value that it has on no target.
    pub(crate) fn check_literals(&self, targets: &Targets) -> Result<()> {
        for (name, _) in self.named().filter(|(_, meaning)| !meaning.is_word) {
            let mut literals = name.literals.iter();
            literals.try_for_each(|literal| check_literal(&name.text, literal, targets))?;
        }
        Ok(())
    }

    /// Whether it has a `native( )`, which needs lowerings.
    pub(crate) fn wants_native(&self) -> bool {
        self.expression.names().iter().any(|name| name.wants_native)
    }

    /// Reads `native(NAME)` as `NAME` for the names that are machine code themselves.
    pub(crate) fn with_machine_code(mut self, is_machine_code: impl Fn(&str) -> bool) -> Self {
        for name in self.expression.names_mut() {
            name.wants_native = name.wants_native && !is_machine_code(&name.text);
        }
        self
    }

    pub(crate) fn expression(&self) -> &Expression {
        &self.expression
    }

    fn named(&self) -> impl Iterator<Item = (&Name, &Meaning)> {
        self.expression.names().iter().zip(&self.meanings)
    }

    /// The names from the vocabulary that are about a family.
    pub(crate) fn words_for(&self, family: Family) -> impl Iterator<Item = &str> {
        self.named()
            .filter(move |(_, meaning)| meaning.is_word && meaning.families.contains(&family))
            .map(|(name, _)| name.text.as_str())
    }

    /// An error if a name makes the expression no question for this config's family. A probe of
    /// another family does not, as long as the expression also names one of this family.
    pub(crate) fn ensure_applies_to(&self, config: &Config) -> Result<()> {
        let family = config.target().family;
        let has_own_word = self.words_for(family).next().is_some();
        let foreign = self.named().find(|(_, meaning)| {
            !(meaning.families.contains(&family) || meaning.is_word && has_own_word)
        });
        foreign.map_or(Ok(()), |(name, _)| {
            Err(Error::Invalid(format!(
                "`{}` does not apply to {config}, whose family is {family}",
                name.text
            )))
        })
    }

    /// The configs that it is a question for.
    pub(crate) fn applicable(&self, configs: &[Config]) -> Vec<Config> {
        let applies = |config: &&Config| self.ensure_applies_to(config).is_ok();
        configs.iter().filter(applies).cloned().collect()
    }

    /// A flag or fact that the expression reads and the config lacks.
    pub(crate) fn missing_on(&self, config: &Config) -> Option<&str> {
        self.named()
            .find(|(name, meaning)| {
                !meaning.is_word && value_of(config, &name.text, name.wants_value).is_none()
            })
            .map(|(name, _)| key_of(&name.text))
    }

    /// The value on one config. `word` gives that of each name from the vocabulary which is about
    /// the config's family; one about another family counts as unsupported.
    pub(crate) fn evaluate(
        &self,
        config: &Config,
        mut word: impl FnMut(&Name) -> Result<Value>,
    ) -> Result<Value> {
        let values = self.named().map(|(name, meaning)| {
            if !meaning.is_word {
                value_of(config, &name.text, name.wants_value).ok_or_else(|| {
                    Error::NoVerdict(format!("{config} has no flag or fact `{}`", name.text))
                })
            } else if meaning.families.contains(&config.target().family) {
                word(name)
            } else if name.wants_value {
                Ok(Value::UNDEFINED)
            } else {
                Ok(false.into())
            }
        });
        // Every name is looked up, so that a fault shows even where `and` or `or` would skip it.
        self.expression.evaluate(values.collect::<Result<_>>()?)
    }

    /// The flag's or fact's own value, if the expression is just that name.
    pub(crate) fn sole_value(&self, config: &Config) -> Option<Value> {
        let (name, meaning) = self.named().next()?;
        let is_sole = self.expression.is_one_name() && !meaning.is_word;
        value_of(config, &name.text, true).filter(|_| is_sole)
    }
}

/// The families in which some target has a flag or fact.
fn families_with(name: &Name, targets: &Targets, configs: &[Config]) -> Vec<Family> {
    let key = key_of(&name.text);
    let has_it = |family: &Family| {
        let mut configs = (configs.iter()).filter(|config| config.target().family == *family);
        let mut targets = targets.iter().filter(|target| target.family == *family);
        configs.any(|config| value_of(config, &name.text, name.wants_value).is_some())
            || targets.any(|target| target.facts.contains_key(key) || target.axes.contains_key(key))
    };
    Family::ALL.into_iter().filter(has_it).collect()
}
