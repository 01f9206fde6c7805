//! The text that a probe asks about for one config, and the text that an operation emits.

use super::definition::Variant;
use super::expect::Expectations;
use super::jinja::Variables;
use super::{Probe, flag_uses, jinja};
use crate::error::Error;
use crate::target::{Config, Fact};
use std::sync::Arc;

/// A source with what its output must show.
#[derive(Clone, Debug)]
pub(crate) struct Snippet {
    pub source: Arc<str>,
    pub expectations: Arc<Expectations>,
    /// A digest of both.
    pub key: u128,
}

impl Snippet {
    pub(crate) fn new(source: &str, expectations: Expectations) -> Self {
        Self {
            key: crate::text::digest(&(source, &expectations)),
            source: source.into(),
            expectations: Arc::new(expectations),
        }
    }
}

/// Why a variant is not put to the tool.
pub(crate) enum Unasked {
    /// Its `when` is false here.
    Excluded(String),
    /// It reads a fact that the target lacks, so nobody can tell.
    NeedsFact(String),
    Faulty(Error),
}

impl Probe {
    /// The snippet for one variant, with its example operands. `n` is for a limit.
    pub(crate) fn snippet(
        &self,
        index: usize,
        config: &Config,
        n: Option<i64>,
    ) -> Result<Snippet, Unasked> {
        let variant = &self.variants()[index];
        if let Some(when) = &variant.when {
            self.check_guard(when, config)?;
        }
        if let Some(snippet) = self.fixed[index].get() {
            return Ok(snippet.clone());
        }
        let texts = || self.templates(variant);
        let is_mentioned = |name| texts().any(|text| text.contains(name));
        let varies = n.is_some()
            || ["wave", "flags", "target"].into_iter().any(is_mentioned)
            || (self.all_examples(variant).filter_map(|it| it.1.as_str())).any(depends_on_wave);
        if let Some(fact) = texts().find_map(|text| missing_fact(text, config)) {
            return Err(Unasked::NeedsFact(fact));
        }
        let source = texts()
            .try_for_each(|text| flag_uses::check(text, config))
            .and_then(|()| self.probed_text(variant, config, n))
            .map_err(|why| Unasked::Faulty(self.fault(why)))?;
        let snippet = Snippet::new(&source, self.expectations(variant));
        Ok(if varies {
            snippet
        } else {
            self.fixed[index].get_or_init(|| snippet).clone()
        })
    }

    /// A variant's text, if it has been asked and is the same on every config.
    pub(crate) fn fixed_text(&self, index: usize) -> Option<&Arc<str>> {
        Some(&self.fixed[index].get()?.source)
    }

    /// The code of one variant for the given operands, and the declarations that it needs.
    pub(crate) fn emit(
        &self,
        variant: &Variant,
        config: &Config,
        operands: Variables,
    ) -> Result<(String, String), String> {
        if !self.definition.is_template() {
            return Ok((
                variant.source.trim_end().into(),
                variant.declarations.clone().unwrap_or_default(),
            ));
        }
        let scope = self.scope(config, operands);
        let declarations =
            jinja::render(variant.declarations.as_deref().unwrap_or_default(), &scope)?;
        // A helper that gave nothing leaves an empty line.
        let code = jinja::render(&variant.source, &scope)?;
        let lines: Vec<&str> = code
            .lines()
            .map(str::trim_end)
            .filter(|line| !line.is_empty())
            .collect();
        Ok((lines.join("\n"), declarations))
    }

    fn all_examples<'a>(
        &'a self,
        variant: &'a Variant,
    ) -> impl Iterator<Item = (&'a String, &'a Fact)> {
        let own = variant.operands.iter().chain(&variant.scratch);
        self.definition.all_operands().chain(own)
    }

    /// The example for each operand and scratch register of a variant.
    pub(crate) fn examples(&self, variant: &Variant, config: &Config) -> Result<Variables, String> {
        let params = jinja::param_scope(&self.params);
        let fill = |example: &Fact| match example.as_str() {
            Some(text) if depends_on_wave(text) => {
                jinja::render(text, &self.scope(config, Variables::new())).map(Into::into)
            }
            Some(text) if !params.is_empty() => jinja::render(text, &params).map(Into::into),
            _ => Ok(example.into()),
        };
        self.all_examples(variant)
            .map(|(name, example)| Ok((name.clone(), fill(example)?)))
            .collect()
    }

    fn scope(&self, config: &Config, operands: Variables) -> Variables {
        let mut scope = jinja::config_scope(config);
        scope.extend(jinja::param_scope(&self.params));
        scope.extend(operands);
        scope
    }

    fn probed_text(
        &self,
        variant: &Variant,
        config: &Config,
        n: Option<i64>,
    ) -> Result<String, String> {
        if !self.definition.is_template() && variant.declarations.is_none() {
            return Ok(variant.source.clone());
        }
        let mut operands = self.examples(variant, config)?;
        operands.extend(n.map(|n| ("n".into(), n.into())));
        let (body, declarations) = self.emit(variant, config, operands.clone())?;
        self.in_harness(config, operands, body, declarations)
    }

    /// A variant's code, made complete for probing.
    pub(crate) fn in_harness(
        &self,
        config: &Config,
        mut operands: Variables,
        body: String,
        declarations: String,
    ) -> Result<String, String> {
        match &self.definition.harness {
            Some(harness) => {
                operands.extend([
                    ("body".into(), body.into()),
                    ("declarations".into(), declarations.into()),
                ]);
                jinja::render(harness, &self.scope(config, operands))
            }
            None if declarations.is_empty() => Ok(body),
            None => Ok(format!("{declarations}\n{body}")),
        }
    }

    fn expectations(&self, variant: &Variant) -> Expectations {
        let definition = &self.definition;
        let mut expectations = Expectations {
            anywhere: [&definition.expect[..], &variant.expect].concat(),
            in_order: [&definition.expect_in_order[..], &variant.expect_in_order].concat(),
            forbidden: [&definition.forbid[..], &variant.forbid].concat(),
            ..Expectations::default()
        };
        if !expectations.is_empty() {
            for (name, value) in jinja::param_scope(&self.params) {
                let table = self.params[&name].as_object();
                for field in table.into_iter().flat_map(|table| table.keys()) {
                    let text = value.get_attr(field).unwrap_or_default().to_string();
                    expectations.defined.insert(format!("{name}.{field}"), text);
                }
                expectations.defined.insert(name, value.to_string());
            }
        }
        expectations
    }

    /// The texts of a variant that are Jinja.
    pub(super) fn templates<'a>(
        &'a self,
        variant: &'a Variant,
    ) -> impl Iterator<Item = &'a String> {
        std::iter::once(&variant.source)
            .chain(&variant.declarations)
            .chain(&self.definition.harness)
            .filter(|_| self.definition.is_template())
    }

    /// Finds faults in templates and patterns when the file is read, whichever targets are probed.
    pub(super) fn check_syntax(&self) -> Result<(), String> {
        for variant in self.variants() {
            self.expectations(variant).validate()?;
            for text in self.templates(variant) {
                jinja::check_syntax(text)?;
            }
        }
        Ok(())
    }
}

/// The example of a lane mask does.
fn depends_on_wave(example: &str) -> bool {
    example.contains("{{") && example.contains("wave")
}

/// A fact that a template reads as `target.NAME`, with no test or default, and that the target lacks.
fn missing_fact(text: &str, config: &Config) -> Option<String> {
    let is_required = |name: &str| {
        flag_uses::tags(text).any(|(_, tokens)| {
            tokens.iter().zip(1..).any(|(token, next)| {
                *token == name && !matches!(tokens[next..], ["|", "default" | "d", ..])
            })
        }) && !flag_uses::tags(text)
            .any(|(_, tokens)| tokens.windows(2).any(|pair| pair == [name, "is"]))
    };
    let is_missing = |fact: &&str| config.target_value(fact).is_none();
    // Most templates mention no fact that the target lacks, and need not be parsed.
    let mentioned = text.split("target.").skip(1);
    mentioned
        .map(crate::text::leading_name)
        .filter(is_missing)
        .find(|fact| {
            let name = format!("target.{fact}");
            jinja::reads(text, &name) && is_required(&name)
        })
        .map(String::from)
}
