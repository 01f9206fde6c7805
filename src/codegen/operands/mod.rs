//! Checks the operands of one use of an operation against their declarations.

mod amdgcn;
mod dpp;
mod ptx;

pub(super) use amdgcn::{first_of, takes_integer, to_first_numbers};
pub(super) use ptx::without_shadows;

use super::inert;
use crate::amdgpu::number::Condition;
use crate::probe::definition::{Declarations, Variant};
use crate::probe::jinja::Variables;
use crate::probe::kind::{Aliasing, Choices, Kind};
use crate::probe::{Probe, jinja};
use crate::target::{Config, Lang};
use minijinja::value::Serde;
use std::fmt;

/// Defines the assembler macro that reads an operand which is not known when the code is written.
pub(super) const RESOLVER: &str = include_str!("resolve.s");

/// The words for off, and those for on.
const FLAG_WORDS: [[&str; 4]; 2] = [
    ["false", "False", "no", "off"],
    ["true", "True", "yes", "on"],
];

/// A declared operand with what the caller gave for it.
struct Given<'a> {
    name: &'a str,
    text: String,
    kind: Kind,
    /// Whether a declaration for the chip or the variant is still to come.
    is_provisional: bool,
}

impl fmt::Display for Given<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // A message is written before a macro's argument is known.
        match self.text.contains('\\') {
            true => write!(f, "`{}`", self.name),
            false => write!(f, "`{}` ({})", self.name, self.text),
        }
    }
}

/// What is left to check once the operands' text has passed.
#[derive(Clone, Debug, Default)]
pub(super) struct Checks {
    operation: String,
    /// For the assembler, before the operation's code.
    pub lines: Vec<Line>,
    /// Whether they use [`RESOLVER`].
    pub needs_resolver: bool,
    /// To compare with the `.reg` lines that are in scope.
    pub typed: Vec<TypedRegister>,
    /// Whether a kernel block emits it among other lines, which a comment would not take in.
    pub is_part: bool,
}

#[derive(Clone, Debug)]
pub(super) struct Line {
    pub text: String,
    /// What an error here means.
    pub why: String,
    /// Whether that rules out only this variant on this chip.
    pub is_misfit: bool,
}

impl Line {
    /// Whether this is the line that gives the assembler this error.
    pub(super) fn raises(&self, message: &str) -> bool {
        self.text == format!(".error \"{message}\"")
    }
}

#[derive(Clone, Debug)]
pub(super) struct TypedRegister {
    pub name: String,
    pub types: Vec<&'static str>,
    pub why: String,
}

impl Checks {
    /// Checks what holds on every chip, and gives each flag the form that `if_given` reads.
    /// `lang` is that of the text in which the use stands.
    pub(super) fn of_use(
        probe: &Probe,
        lang: Lang,
        operands: &mut Variables,
    ) -> Result<Self, String> {
        let mut checks = Self {
            operation: probe.id().into(),
            ..Self::default()
        };
        let given = given(probe, &probe.definition.takes, operands, Variables::new)?;
        checks.check(&given, lang)?;
        if lang == Lang::Ptx {
            ptx::spell_floats(&given, operands);
        }
        for operand in given
            .iter()
            .filter(|operand| matches!(operand.kind, Kind::Flag))
        {
            let value = match (lang, flag_value(&operand.text)) {
                (Lang::Amdgcn | Lang::AmdgcnCpp, _) => amdgcn::flag(operand, &mut checks)?,
                (_, Some(false)) => "".into(),
                _ => "1".into(),
            };
            operands.insert(operand.name.into(), value.into());
        }
        Ok(checks)
    }

    /// The same with what one variant needs on one chip, or why the operands do not fit it.
    pub(super) fn with_variant(
        &self,
        probe: &Probe,
        variant: &Variant,
        config: &Config,
        lang: Lang,
        operands: &Variables,
    ) -> Result<Self, String> {
        let mut checks = self.clone();
        let scope = || {
            let mut scope = jinja::config_scope(config);
            scope.insert("facts".into(), Serde(&variant.facts).into());
            scope
        };
        for declarations in [&probe.definition.fits, &variant.fits] {
            checks.check(&given(probe, declarations, operands, scope)?, lang)?;
        }
        for line in &mut checks.lines[self.lines.len()..] {
            line.is_misfit = true;
        }
        Ok(checks)
    }

    fn check(&mut self, given: &[Given], lang: Lang) -> Result<(), String> {
        let is_in_word = |c: char| c.is_ascii_alphanumeric() || "_.\\()".contains(c);
        for operand in given {
            match &operand.kind {
                Kind::Word if operand.text.is_empty() || !operand.text.chars().all(is_in_word) => {
                    return Err(format!("{operand} must be one word"));
                }
                // It would be read as the name of a symbol.
                Kind::Value(choices)
                    if ["true", "false"].contains(&&*operand.text.to_lowercase()) =>
                {
                    return Err(misfit(operand, choices));
                }
                _ => {}
            }
        }
        match lang {
            Lang::Ptx => ptx::check(given, self),
            _ => amdgcn::check(given, lang == Lang::AmdgcnCpp, self),
        }
    }

    fn refuse_if(&mut self, condition: Condition, why: &str) -> Result<(), String> {
        match condition {
            Condition::Known(true) => return Err(why.into()),
            Condition::Known(false) => {}
            Condition::Symbolic(text) => {
                self.add(format!(".if {text}"), why);
                self.add_error(why);
                self.add(".endif", why);
            }
        }
        Ok(())
    }

    fn add_error(&mut self, why: &str) {
        let message = inert(&format!("`{}`: {why}", self.operation));
        self.add(format!(".error \"{message}\""), why);
    }

    fn add(&mut self, text: impl Into<String>, why: &str) {
        self.lines.push(Line {
            text: text.into(),
            why: why.into(),
            is_misfit: false,
        });
    }
}

/// The declared operands that the caller gave. `scope` has what else a declaration may read.
fn given<'a>(
    probe: &Probe,
    declarations: &'a Declarations,
    operands: &Variables,
    scope: impl Fn() -> Variables,
) -> Result<Vec<Given<'a>>, String> {
    let whole = std::cell::LazyCell::new(|| {
        let mut whole = scope();
        whole.extend(jinja::param_scope(&probe.params));
        whole.extend(operands.clone());
        whole
    });
    let mut given = Vec::new();
    for (name, declaration) in declarations {
        let Some(value) = operands
            .get(name)
            .filter(|value| !value.is_none() && !value.is_undefined())
        else {
            continue;
        };
        let kind = match declaration.contains('{') {
            true => jinja::render(declaration, &whole).and_then(|text| text.parse()),
            false => declaration.parse(),
        };
        let mut kind =
            kind.map_err(|why| format!("the declaration of `{name}` is faulty: {why}"))?;
        let text = value.to_string();
        if let Kind::Value(choices) = &mut kind {
            let is_scratch = (probe.variants().iter()).any(|it| it.scratch.contains_key(name));
            let default = probe.definition.optional.get(name);
            let may_be_empty = is_scratch || default.is_some_and(|it| it.as_str() == Some(""));
            if text.is_empty() && may_be_empty {
                continue;
            } else if is_scratch {
                choices.aliasing = Aliasing::Apart;
            }
        }
        let is_provisional = std::ptr::eq(declarations, &probe.definition.takes)
            && (probe
                .variants()
                .iter()
                .map(|it| &it.fits)
                .chain([&probe.definition.fits]))
            .any(|fits| fits.contains_key(name));
        given.push(Given {
            name,
            text,
            kind,
            is_provisional,
        });
    }
    Ok(given)
}

fn flag_value(text: &str) -> Option<bool> {
    let value = FLAG_WORDS.iter().position(|words| words.contains(&text));
    value
        .map(|value| value == 1)
        .or(["", "0"].contains(&text).then_some(false))
}

fn misfit(operand: &Given, choices: &Choices) -> String {
    format!("{operand} must be {choices}")
}

fn overlap(operand: &Given, other: &Given, aliasing: Aliasing) -> String {
    match aliasing {
        Aliasing::Exact => format!("{operand} must not partly overlap {other}"),
        _ => format!("{operand} must not share a register with {other}"),
    }
}

/// Why a variant's own examples break its declarations, if they do.
pub(crate) fn fault_in_examples(
    probe: &Probe,
    variant: &Variant,
    config: &Config,
) -> Option<String> {
    let check = |mut examples: Variables| {
        Checks::of_use(probe, probe.lang, &mut examples)?
            .with_variant(probe, variant, config, probe.lang, &examples)
    };
    probe.examples(variant, config).and_then(check).err()
}
