//! Evaluates an expression on each config.

use super::{Expression, Name, Oracle};
use crate::target::Origin;
use crate::{Config, Error, Fact, Family, Flags, Matrix, Result, Row, Status};
use minijinja::Value;
use std::collections::BTreeMap;

/// What an expression comes to on one config.
#[derive(Clone, Debug, PartialEq, serde::Serialize)]
#[non_exhaustive]
pub struct Answer {
    /// The config's name.
    pub config: String,
    /// The toolchain, if the expression names a probe.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub toolchain: Option<String>,
    /// Yes or no. A limit holds if it is supported at all.
    pub holds: bool,
    /// The number or text, if the expression is more than yes or no.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub value: Option<Fact>,
    /// The variant that won, if the expression is one probe's id.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub variant: Option<String>,
    /// What the tool said of each probe in the expression that is unsupported.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub reasons: Vec<String>,
    /// From each mnemonic in the expression that is an alias to the instruction that it becomes.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub aliases: BTreeMap<String, String>,
}

impl Answer {
    /// Why a requirement that does not hold is not met.
    pub(crate) fn unmet(&self, expression: &str) -> String {
        let reasons = self.reasons.iter().map(|reason| format!("; {reason}"));
        format!(
            "{} does not meet `{expression}`{}",
            self.config,
            reasons.collect::<String>()
        )
    }
}

impl Oracle {
    /// Evaluates an expression on each config: a probe id, an AMD mnemonic, or `and`, `or`, `not` and comparisons
    /// over probes, limits, flags and target facts. The inner errors are those of single configs.
    ///
    /// A probe for another family counts as unsupported, as long as the expression also names one
    /// for the config's own. Otherwise a config that a glob selected is left out, and a named one
    /// is an error.
    pub fn query(&self, expression: &str, configs: &[Config]) -> Result<Vec<Result<Answer>>> {
        let query = Query::new(self, expression, configs, true)?;
        let mut answers = Vec::new();
        for config in configs {
            match query.foreign_name(config) {
                Some(name) if config.origin == Origin::Named => {
                    answers.push(Err(does_not_apply(name, config)))
                }
                Some(_) => {}
                None => answers.extend(query.answers(config)),
            }
        }
        match (configs.first(), query.expression.names().first()) {
            (Some(config), Some(name)) if answers.is_empty() => Err(does_not_apply(name, config)),
            _ => Ok(answers),
        }
    }

    /// As [`Oracle::query`], but any config that the expression is not about is left out.
    pub fn query_where_it_applies(
        &self,
        expression: &str,
        configs: &[Config],
    ) -> Result<Vec<Answer>> {
        let query = Query::new(self, expression, configs, false)?;
        configs
            .iter()
            .filter(|config| query.foreign_name(config).is_none())
            .flat_map(|config| query.answers(config))
            .collect()
    }

    /// Whether an expression holds on every target of a list.
    pub fn holds(&self, expression: &str, targets: &str) -> Result<bool> {
        Ok(self
            .answers_for(expression, targets)?
            .iter()
            .all(|answer| answer.holds))
    }

    /// The names of the configs of a target list on which an expression holds.
    pub fn qualifying(&self, expression: &str, targets: &str) -> Result<Vec<String>> {
        Ok(self
            .answers_for(expression, targets)?
            .into_iter()
            .filter(|answer| answer.holds)
            .map(|answer| answer.config)
            .collect())
    }

    fn answers_for(&self, expression: &str, targets: &str) -> Result<Vec<Answer>> {
        self.query(expression, &self.configs(targets, &Flags::default())?)?
            .into_iter()
            .collect()
    }
}

fn does_not_apply(name: &Name, config: &Config) -> Error {
    Error::Invalid(format!(
        "`{}` does not apply to {config}, whose family is {}",
        name.text,
        config.target().family
    ))
}

/// An expression with the cells that it needs.
struct Query {
    expression: Expression,
    /// For each name, the families that it is about, and whether it is a probe.
    names: Vec<(Vec<Family>, bool)>,
    /// `None` if it names no probe.
    matrix: Option<Matrix>,
}

impl Query {
    fn new(oracle: &Oracle, text: &str, configs: &[Config], explains: bool) -> Result<Self> {
        let expression = Expression::parse(text)?;
        let targets = oracle.prober.target_database();
        expression.check_literals(&targets)?;
        let mut names = Vec::new();
        for name in expression.names() {
            let has_it = |family: &Family| {
                let short = name
                    .text
                    .rsplit_once('.')
                    .filter(|(start, _)| ["target", "flags"].contains(start))
                    .map_or(&*name.text, |(_, short)| short);
                configs
                    .iter()
                    .any(|config| config.target().family == *family && config.value(name).is_some())
                    || targets.iter().any(|target| {
                        target.family == *family
                            && (target.facts.contains_key(short) || target.axes.contains_key(short))
                    })
            };
            let with_value: Vec<Family> = Family::ALL.into_iter().filter(has_it).collect();
            names.push(if with_value.is_empty() || oracle.knows(&name.text) {
                (oracle.families_of(&name.text, configs)?, true)
            } else {
                (with_value, false)
            });
        }
        let mut query = Self {
            expression,
            names,
            matrix: None,
        };
        let probes: Vec<&str> = query
            .named()
            .filter(|(_, _, is_probe)| *is_probe)
            .map(|(name, ..)| name.text.as_str())
            .collect();
        let relevant: Vec<Config> = configs
            .iter()
            .filter(|config| query.foreign_name(config).is_none())
            .cloned()
            .collect();
        if !probes.is_empty() && !relevant.is_empty() {
            query.matrix = Some(oracle.ask(&probes, &relevant, explains)?);
        }
        Ok(query)
    }

    fn named(&self) -> impl Iterator<Item = (&Name, &[Family], bool)> {
        self.expression
            .names()
            .iter()
            .zip(&self.names)
            .map(|(name, (families, is_probe))| (name, families.as_slice(), *is_probe))
    }

    /// A name that makes the expression no question for this config's family.
    fn foreign_name(&self, config: &Config) -> Option<&Name> {
        let family = config.target().family;
        let has_own_probe = self
            .named()
            .any(|(_, families, is_probe)| is_probe && families.contains(&family));
        self.named()
            .find(|(_, families, is_probe)| {
                !(families.contains(&family) || *is_probe && has_own_probe)
            })
            .map(|(name, ..)| name)
    }

    /// One answer for each toolchain.
    fn answers(&self, config: &Config) -> Vec<Result<Answer>> {
        let is_foreign = |name: &Name| {
            self.named().any(|(other, families, _)| {
                other.text == name.text && !families.contains(&config.target().family)
            })
        };
        match &self.matrix {
            None => vec![evaluate(&self.expression, config, None, &is_foreign)],
            Some(matrix) => {
                let rows: Vec<_> = matrix
                    .configs
                    .iter()
                    .filter(|row| row.is_for(config))
                    .map(|row| evaluate(&self.expression, config, Some(row), &is_foreign))
                    .collect();
                let lost = || {
                    Err(Error::NoVerdict(format!(
                        "there is no answer for {config}: {}",
                        matrix.notes.join("; ")
                    )))
                };
                if rows.is_empty() && config.origin == Origin::Named && !config.swept {
                    vec![lost()]
                } else {
                    rows
                }
            }
        }
    }
}

impl Oracle {
    fn families_of(&self, name: &str, configs: &[Config]) -> Result<Vec<Family>> {
        let saved = self
            .saved
            .iter()
            .flat_map(|matrix| &matrix.configs)
            .filter(|row| row.results.contains_key(name));
        let saved: Vec<Family> = saved.map(|row| row.family).collect();
        if !saved.is_empty() {
            return Ok(saved);
        }
        if self.takes_as_mnemonic(name) {
            return self.mnemonic_families(name, configs);
        }
        let probe = self.probe_named(name, configs)?;
        Ok(Family::ALL
            .into_iter()
            .filter(|family| probe.applies_to(*family))
            .collect())
    }
}

/// The answer on one config, whose row holds a cell for each probe that is not foreign to it.
pub(crate) fn evaluate(
    expression: &Expression,
    config: &Config,
    row: Option<&Row>,
    is_foreign: &dyn Fn(&Name) -> bool,
) -> Result<Answer> {
    let mut answer = Answer {
        config: config.name(),
        toolchain: row.map(|row| row.toolchain.clone()),
        holds: false,
        value: None,
        variant: None,
        reasons: Vec::new(),
        aliases: BTreeMap::new(),
    };
    let value = expression.evaluate(|name| {
        if is_foreign(name) {
            return Ok(if name.wants_value {
                Value::UNDEFINED
            } else {
                false.into()
            });
        }
        let row = row.filter(|row| {
            row.results.contains_key(name.text.as_str()) || config.value(name).is_none()
        });
        let Some(row) = row else {
            answer.value = config
                .value(&name.for_value())
                .as_ref()
                .and_then(plain_value);
            return config.value(name).ok_or_else(|| {
                Error::NoVerdict(format!("{config} has no flag or fact `{}`", name.text))
            });
        };
        let cell = row.answer(&name.text)?;
        answer.reasons.extend(
            cell.diagnostic
                .iter()
                .map(|why| format!("{}: {why}", name.text)),
        );
        answer.aliases.extend(
            cell.alias_of
                .iter()
                .map(|real| (name.text.clone(), real.to_string())),
        );
        (answer.value, answer.variant) = (
            cell.value.map(Fact::Int),
            cell.variant.as_deref().map(String::from),
        );
        Ok(if name.wants_value {
            row.limit(&name.text)?.map_or(Value::UNDEFINED, Value::from)
        } else {
            (cell.status == Status::Supported).into()
        })
    })?;
    if !expression.is_one_name() {
        (answer.value, answer.variant) = (plain_value(&value), None);
    }
    Ok(Answer {
        holds: value.is_true(),
        ..answer
    })
}

fn plain_value(value: &Value) -> Option<Fact> {
    match value.kind() {
        minijinja::value::ValueKind::Bool => None,
        _ if value.is_integer() => value.as_i64().map(Fact::Int),
        _ => Some(Fact::Text(value.to_string())),
    }
}
