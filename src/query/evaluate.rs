//! Evaluates an expression on each config.

use super::Oracle;
use crate::engine::Lowerings;
use crate::error::{Error, Result};
use crate::expr::{Resolved, Vocabulary};
use crate::matrix::{Matrix, Row, Status};
use crate::target::{Config, Fact, Family, Flags, Origin};
use minijinja::Value;
use std::collections::{BTreeMap, BTreeSet};

/// What an expression comes to on one config.
#[derive(Clone, Debug, Default, PartialEq, serde::Serialize)]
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
    /// From each feature or start of a PTX instruction that is supported to the probe or form that is.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub answered_by: BTreeMap<String, String>,
    /// From each probe in the expression that is emulated to a summary of its machine code.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub emulated: BTreeMap<String, String>,
    /// Where it does not hold on an NVIDIA target: the `a` and `f` targets of the same chip on
    /// which it does.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub siblings: Vec<String>,
}

impl Answer {
    /// Why a requirement that does not hold is not met.
    pub(crate) fn unmet(&self, expression: &str) -> String {
        let reasons = self.reasons.iter().map(|reason| format!("; {reason}"));
        let hint = self.hint().map(|hint| format!("; {hint}"));
        format!(
            "{} does not meet `{expression}`{}",
            self.config,
            reasons.chain(hint).collect::<String>()
        )
    }

    /// A sentence that names the [`siblings`](Self::siblings), if there are any.
    pub fn hint(&self) -> Option<String> {
        let verb = match self.siblings.len() {
            0 => return None,
            1 => "has",
            _ => "have",
        };
        let (siblings, config) = (self.siblings.join(" and "), &self.config);
        let name = config.split(':').next().unwrap_or_default();
        let plain = if name.ends_with('f') { "" } else { "plain " };
        Some(format!("{siblings} {verb} it, but not {plain}{config}"))
    }
}

impl Oracle {
    /// Evaluates an expression on each config: a probe id, a name that [`Prober::mnemonics`](crate::engine::Prober::mnemonics)
    /// takes, or `and`, `or`, `not` and comparisons
    /// over probes, limits, flags and target facts. `native(ID)` holds where a probe is supported and
    /// not emulated. The inner errors are those of single configs.
    ///
    /// A probe for another family counts as unsupported, as long as the expression also names one
    /// for the config's own. Otherwise a config that a glob selected is left out, and a named one
    /// is an error.
    pub fn query(&self, expression: &str, configs: &[Config]) -> Result<Vec<Result<Answer>>> {
        let resolved = self.resolve(expression, configs)?;
        let mut answers = self.answers(&resolved, configs, true)?;
        self.add_siblings(&resolved, configs, answers.iter_mut().flatten());
        Ok(answers)
    }

    /// As [`Oracle::query`], but any config that the expression is not about is left out.
    pub fn query_where_it_applies(
        &self,
        expression: &str,
        configs: &[Config],
    ) -> Result<Vec<Answer>> {
        let resolved = self.resolve(expression, configs)?;
        let configs = resolved.applicable(configs);
        let answers = self.answers(&resolved, &configs, false)?.into_iter();
        let mut answers: Vec<Answer> = answers.collect::<Result<_>>()?;
        self.add_siblings(&resolved, &configs, answers.iter_mut());
        Ok(answers)
    }

    /// Whether an expression holds on every target of a list.
    pub fn holds(&self, expression: &str, targets: &str) -> Result<bool> {
        let answers = self.answers_for(expression, targets)?;
        Ok(answers.iter().all(|answer| answer.holds))
    }

    /// The names of the configs of a target list on which an expression holds.
    pub fn qualifying(&self, expression: &str, targets: &str) -> Result<Vec<String>> {
        let mut answers = self.answers_for(expression, targets)?;
        answers.retain(|answer| answer.holds);
        Ok(answers.into_iter().map(|answer| answer.config).collect())
    }

    fn answers_for(&self, expression: &str, targets: &str) -> Result<Vec<Answer>> {
        let configs = self.configs(targets, &Flags::default())?;
        let answers = self.answers(&self.resolve(expression, &configs)?, &configs, false)?;
        answers.into_iter().collect()
    }

    /// What the names of an expression stand for.
    pub(crate) fn resolve(&self, text: &str, configs: &[Config]) -> Result<Resolved> {
        let targets = self.prober.target_database();
        let probes = Probes {
            oracle: self,
            configs,
        };
        let resolved = Resolved::new(text, &targets, configs, &probes)?;
        let resolved = resolved.with_machine_code(|name| self.is_machine_code(name));
        resolved.check_literals(&targets).map(|()| resolved)
    }

    /// One answer for each config and toolchain. With `explains`, an alias says what it becomes,
    /// and an emulated probe that it is.
    pub(super) fn answers(
        &self,
        resolved: &Resolved,
        configs: &[Config],
        explains: bool,
    ) -> Result<Vec<Result<Answer>>> {
        let relevant = resolved.applicable(configs);
        let words = super::many::words(resolved, &relevant);
        let oracle = self.with_lowerings(match resolved.wants_native() {
            true => Lowerings::All,
            false if explains => Lowerings::Emulated,
            false => Lowerings::None,
        });
        let matrix = oracle.ask_if_any(words.collect(), &relevant, explains)?;
        answers_in(matrix.as_ref(), resolved, configs)
    }

    pub(super) fn ask_if_any(
        &self,
        names: BTreeSet<&str>,
        configs: &[Config],
        explains: bool,
    ) -> Result<Option<Matrix>> {
        (!names.is_empty())
            .then(|| self.ask(&Vec::from_iter(names), configs, explains))
            .transpose()
    }
}

/// `matrix` has the expression's probes, if it names any.
pub(super) fn answers_in(
    matrix: Option<&Matrix>,
    resolved: &Resolved,
    configs: &[Config],
) -> Result<Vec<Result<Answer>>> {
    let mut answers = Vec::new();
    for config in configs {
        let is_named = config.origin == Origin::Named;
        match (resolved.ensure_applies_to(config), matrix) {
            (Err(foreign), _) => answers.extend(is_named.then_some(Err(foreign))),
            (Ok(()), None) => answers.push(evaluate(resolved, config, None)),
            (Ok(()), Some(matrix)) => {
                let rows = || matrix.configs.iter().filter(|row| row.is_for(config));
                answers.extend(rows().map(|row| evaluate(resolved, config, Some(row))));
                if rows().next().is_none() && is_named && !config.swept {
                    answers.push(Err(Error::NoVerdict(format!(
                        "there is no answer for {config}: {}",
                        matrix.notes.join("; ")
                    ))));
                }
            }
        }
    }
    if let Some(config) = configs.first().filter(|_| answers.is_empty()) {
        resolved.ensure_applies_to(config)?;
        return Err(Error::NoVerdict(format!("there is no answer for {config}")));
    }
    Ok(answers)
}

/// The probes and other names that an oracle can be asked about.
struct Probes<'a> {
    oracle: &'a Oracle,
    configs: &'a [Config],
}

impl Vocabulary for Probes<'_> {
    fn claims(&self, name: &str) -> bool {
        self.oracle.knows(name)
    }

    fn families_of(&self, name: &str) -> Result<Vec<Family>> {
        let Self { oracle, configs } = self;
        let saved = super::saved::families_asked(oracle.saved_rows(), name);
        if !saved.is_empty() {
            return Ok(saved);
        }
        if let Some(kind) = oracle.kind_of(name) {
            return oracle.families_of_kind(name, kind, configs);
        }
        let probe = oracle.probe_named(name, configs)?;
        Ok(Family::ALL
            .into_iter()
            .filter(|family| probe.applies_to(*family))
            .collect())
    }
}

/// The answer on one config. `row` has a cell for each probe of its family, if any is named.
pub(crate) fn evaluate(resolved: &Resolved, config: &Config, row: Option<&Row>) -> Result<Answer> {
    let mut answer = Answer {
        config: config.name(),
        toolchain: row.map(|row| row.toolchain.clone()),
        value: resolved.sole_value(config).as_ref().and_then(plain_value),
        ..Answer::default()
    };
    let value = resolved.evaluate(config, |name| {
        let row = row.expect("a probe is named, so there is a row");
        let cell = row.answer(&name.text)?;
        if let Some(why) = &cell.diagnostic {
            answer.reasons.push(format!("{}: {why}", name.text));
        }
        if let Some(real) = &cell.alias_of {
            answer.aliases.insert(name.text.clone(), real.to_string());
        }
        if let (Some(member), Status::Supported) = (&cell.answered_by, cell.status) {
            (answer.answered_by).insert(name.text.clone(), member.to_string());
        }
        if cell.is_emulated() && name.wants_native {
            let (id, code) = (&name.text, cell.machine_code());
            answer.reasons.push(format!("{id}: emulated with {code}"));
        } else if cell.is_emulated() {
            (answer.emulated).insert(name.text.clone(), cell.machine_code());
        }
        answer.value = cell.value.map(Fact::Int);
        answer.variant = cell.variant.as_deref().map(String::from);
        Ok(if name.wants_native {
            row.is_native(&name.text)?.into()
        } else if name.wants_value {
            row.limit(&name.text)?.map_or(Value::UNDEFINED, Value::from)
        } else {
            (cell.status == Status::Supported).into()
        })
    })?;
    if !resolved.expression().is_one_name() {
        (answer.value, answer.variant) = (plain_value(&value), None);
    }
    answer.holds = value.is_true();
    Ok(answer)
}

fn plain_value(value: &Value) -> Option<Fact> {
    match value.kind() {
        minijinja::value::ValueKind::Bool => None,
        _ if value.is_integer() => value.as_i64().map(Fact::Int),
        _ => Some(Fact::Text(value.to_string())),
    }
}
