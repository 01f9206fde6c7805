//! The data on instructions that have been renamed or have changed: `renames.toml` and `rewrites.toml`.

use super::replacement::Candidate;
use super::written::{Written, scratch_note, spare_registers};
use crate::amdgpu::number::integer;
use crate::amdgpu::statement::words;
use crate::probe::jinja::{self, Variables};
use crate::target::Config;
use minijinja::Value;
use serde::Deserialize;
use std::sync::LazyLock;
use wildmatch::WildMatch;

/// Instructions that differ only in name.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Family {
    prefixes: Vec<String>,
    /// Each lists the endings of one instruction.
    names: Vec<String>,
    /// How many operands it has, where a name has had two meanings.
    operands: Option<usize>,
    #[cfg_attr(not(test), expect(dead_code, reason = "it is there for the reader"))]
    source: String,
}

/// The head of `rewrites.toml` describes the keys.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Rule {
    mnemonics: Vec<String>,
    #[serde(default)]
    targets: Vec<String>,
    when: Option<String>,
    #[serde(default)]
    drops: Vec<String>,
    write: Option<String>,
    why: Option<String>,
    differs: Option<String>,
    say: Option<String>,
    witness: Option<String>,
    #[cfg_attr(not(test), expect(dead_code, reason = "it is there for the reader"))]
    source: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Data {
    family: Vec<Family>,
    rewrite: Vec<Rule>,
    caveat: Vec<Rule>,
    advice: Vec<Rule>,
}

static DATA: LazyLock<Data> = LazyLock::new(|| {
    let text = concat!(include_str!("renames.toml"), include_str!("rewrites.toml"));
    toml::from_str(text).expect("the built-in data is valid")
});

/// What is known of a rejection, besides its instruction.
#[derive(Clone, Copy)]
pub(super) struct Context<'a> {
    pub config: &'a Config,
    pub message: &'a str,
    /// The index among the instruction's spans of what the tool points at.
    pub part: Option<usize>,
}

impl Family {
    fn other_names<'a>(&'a self, written: &'a Written) -> impl Iterator<Item = String> {
        let fits = self
            .operands
            .is_none_or(|count| count == written.operands.len());
        let prefixes = self.prefixes.iter().filter(move |_| fits);
        let endings = prefixes.filter_map(|it| Some((it, written.name.strip_prefix(it)?)));
        endings.flat_map(move |(prefix, ending)| {
            let sets = self.names.iter().map(|set| set.split(' '));
            let same = sets
                .filter(move |set| set.clone().any(|it| it == ending))
                .flatten();
            same.filter(move |it| *it != ending)
                .map(move |it| format!("{prefix}{it}"))
        })
    }
}

impl Context<'_> {
    /// What one rename or rewrite makes of a candidate.
    pub(super) fn rewrites(self, from: &Candidate) -> Vec<Candidate> {
        let (Some(real), Some(shown)) = (Written::parse(&from.text), Written::parse(&from.shown))
        else {
            return Vec::new();
        };
        let renamed = |text: &str, written: &Written, name: &str| {
            format!("{name}{}{}", written.suffix, &text[written.spans[0].end..])
        };
        let names = DATA.family.iter().flat_map(|it| it.other_names(&real));
        let renames = names.map(|name| Candidate {
            text: tidy(&renamed(&from.text, &real, &name)),
            shown: tidy(&renamed(&from.shown, &shown, &name)),
            ..from.clone()
        });
        let rewrites = self
            .rules(&DATA.rewrite, &real)
            .into_iter()
            .filter_map(|(rule, scope)| {
                let (template, mut next) = (rule.write.as_ref()?, from.clone());
                let [vector, scalar] =
                    ['v', 's'].map(|file| spare_registers(file, &from.text).next());
                let scratch = [("tmp", vector?), ("stmp", scalar?)];
                let write = |mut scope: Variables| {
                    scope.extend(
                        scratch
                            .iter()
                            .map(|(name, it)| (name.to_string(), it.into())),
                    );
                    Some(tidy(&render(template, &scope)?))
                };
                (next.text, next.shown) = (write(scope.clone())?, write(self.scope(rule, &shown))?);
                let used = scratch
                    .iter()
                    .filter(|(name, _)| words(template).any(|it| it == *name));
                let filled = |text: &Option<String>| {
                    render(text.as_ref()?, &scope).filter(|it| !it.is_empty())
                };
                next.why.extend(filled(&rule.why));
                next.differs.extend(filled(&rule.differs));
                (next.differs).extend(scratch_note(&Vec::from_iter(
                    used.map(|(_, it)| it.clone()),
                )));
                Some(next)
            });
        renames.chain(rewrites).collect()
    }

    /// What to say of a statement, each with any code that has to assemble for it to be true.
    pub(super) fn advice(self, written: &Written) -> Vec<(String, Option<String>)> {
        let advice = self
            .rules(&DATA.advice, written)
            .into_iter()
            .filter_map(|(rule, scope)| {
                let witness = match &rule.witness {
                    Some(witness) => Some(render(witness, &scope)?),
                    None => None,
                };
                Some((render(rule.say.as_ref()?, &scope)?, witness))
            });
        advice.collect()
    }

    /// The rules that apply, each with the names that its templates can read.
    fn rules(self, rules: &'static [Rule], written: &Written) -> Vec<(&'static Rule, Variables)> {
        let matches =
            |globs: &[String], name| globs.iter().any(|it| WildMatch::new(it).matches(name));
        let target = &self.config.target().name;
        let rules = rules.iter().filter(move |rule| {
            (rule.targets.is_empty() || matches(&rule.targets, target))
                && matches(&rule.mnemonics, &written.name)
        });
        let scoped = rules.map(move |rule| (rule, self.scope(rule, written)));
        let holding = scoped.filter(|(rule, scope)| {
            let holds = |when| render(&format!("{{% if {when} %}}yes{{% endif %}}"), scope);
            (rule.when.as_ref()).is_none_or(|when| holds(when).is_some_and(|it| it == "yes"))
        });
        holding.collect()
    }

    fn scope(self, rule: &Rule, written: &Written) -> Variables {
        let operands = &written.operands;
        let numbers = operands.iter().map(|it| Value::from(integer(it)));
        let modifiers = written.modifiers.iter().map(|(keyword, value)| {
            (
                keyword.clone(),
                value.as_deref().unwrap_or_default().replace(' ', ""),
            )
        });
        let blamed = (self.part)
            .and_then(|part| part.checked_sub(1))
            .filter(|it| *it < operands.len());
        let kept = written.modifiers_where(|it| !rule.drops.iter().any(|dropped| dropped == it));
        let own = [
            ("name", written.name.clone().into()),
            ("suffix", written.suffix.clone().into()),
            ("o", Value::from_iter(operands.iter().cloned())),
            ("n", Value::from_iter(numbers)),
            ("operands", operands.join(", ").into()),
            ("m", Value::from_pairs(modifiers)),
            ("modifiers", kept.into()),
            ("blamed", blamed.into()),
            ("message", self.message.into()),
        ];
        let mut scope = jinja::config_scope(self.config);
        scope.extend(own.map(|(name, value)| (name.into(), value)));
        scope
    }
}

/// What is to be said of some code on a config, however it came about.
pub(super) fn caveats(candidate: &Candidate, config: &Config) -> Vec<String> {
    let context = Context {
        config,
        message: "",
        part: None,
    };
    // An operation means the same everywhere.
    let lines = candidate
        .text
        .lines()
        .filter(|_| candidate.operation.is_none());
    let found = lines.filter_map(Written::parse).flat_map(|written| {
        let rules = context.rules(&DATA.caveat, &written).into_iter();
        rules.filter_map(|(rule, scope)| render(rule.differs.as_ref()?, &scope))
    });
    found.collect()
}

/// `None` where a template does not fit the instruction, as when that lacks an operand.
fn render(template: &str, scope: &Variables) -> Option<String> {
    Some(jinja::render(template, scope).ok()?.trim().into())
}

fn tidy(code: &str) -> String {
    Vec::from_iter(code.lines().map(crate::text::single_spaced)).join("\n")
}

#[test]
fn every_entry_has_a_source_and_sound_templates() {
    assert!(DATA.family.iter().all(|family| !family.source.is_empty()));
    let kinds = [&DATA.rewrite, &DATA.caveat, &DATA.advice]
        .into_iter()
        .enumerate();
    for (kind, rule) in kinds.flat_map(|(kind, rules)| rules.iter().map(move |it| (kind, it))) {
        let needed = [&rule.write, &rule.differs, &rule.say][kind];
        assert!(
            needed.is_some() && !rule.source.is_empty(),
            "{:?}",
            rule.mnemonics
        );
        let when = rule.when.as_ref().map(|when| format!("{{{{ {when} }}}}"));
        let templates = [
            &when,
            &rule.write,
            &rule.why,
            &rule.differs,
            &rule.say,
            &rule.witness,
        ];
        for template in templates.into_iter().flatten() {
            assert_eq!(jinja::check_syntax(template), Ok(()), "{template}");
        }
    }
}
