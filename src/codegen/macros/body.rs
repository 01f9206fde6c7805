//! What an operation's macro holds: the best variant, or one for each range of a constant operand.

use crate::amdgpu::number::{Condition, Number};
use crate::codegen::inert;
use crate::codegen::operands::{Checks, takes_integer};
use crate::codegen::padding::{Padding, Waits};
use crate::error::Result;
use crate::probe::Probe;
use crate::probe::definition::Variant;
use crate::probe::jinja::Variables;
use crate::probe::kind::{Choices, Constant, Kind};
use crate::target::Config;

/// Ends an argument's name where text follows it directly.
pub(super) const SEPARATOR: &str = "\\()";

pub(super) struct Case<'a> {
    pub variant: &'a Variant,
    pub padding: Padding,
    /// For `.if`. `None` if the variant serves every constant.
    condition: Option<String>,
}

impl<'a> Case<'a> {
    /// The candidates up to the first that serves every constant.
    pub(super) fn all(
        probe: &Probe,
        candidates: &[&'a Variant],
        config: &Config,
    ) -> Result<Vec<Self>> {
        let mut cases = Vec::new();
        for &variant in candidates {
            let condition = condition(probe, variant);
            let is_last = condition.is_none();
            cases.push(Self {
                variant,
                padding: Padding::of(probe, variant, config, &Variables::new(), Waits::Left)?,
                condition,
            });
            if is_last {
                break;
            }
        }
        Ok(cases)
    }

    pub(super) fn needs(&self, probe: &Probe, parameter: &str) -> bool {
        let mut operands = probe.definition.all_operands().chain(&self.variant.scratch);
        operands.any(|(name, _)| name == parameter)
    }
}

/// A declaration that allows ranges of integers and nothing else.
fn ranges(declaration: &str) -> Option<Choices> {
    let Ok(Kind::Value(choices)) = declaration.parse() else {
        return None;
    };
    let is_range = |constant: &Constant| matches!(constant, Constant::Range { .. });
    let has_others = !choices.registers.is_empty() || !choices.keywords.is_empty();
    (!has_others && choices.constants.iter().all(is_range)).then_some(choices)
}

/// When the variant fits the operands that are always integers, which are all that `.if` can read.
fn condition(probe: &Probe, variant: &Variant) -> Option<String> {
    let each = variant.fits.iter().filter_map(|(name, declaration)| {
        ranges(probe.definition.takes.get(name)?)?;
        Some(takes_integer(
            &ranges(declaration)?,
            &Number::of(&reference(name)),
        ))
    });
    match each.reduce(|all, one| all & one)? {
        Condition::Symbolic(text) => Some(text),
        Condition::Known(_) => None,
    }
}

fn reference(parameter: &str) -> String {
    format!("\\{parameter}{SEPARATOR}")
}

pub(super) fn error_line(why: &str) -> String {
    format!(".error \"{}\"", inert(why))
}

/// With and without the lines that check operands.
pub(super) fn bodies(
    probe: &Probe,
    cases: &[Case],
    config: &Config,
) -> Result<[String; 2], String> {
    let names = probe.definition.parameters().into_iter();
    let arguments: Variables = names
        .map(|name| (name.clone(), reference(name).into()))
        .collect();
    let mut operands = arguments.clone();
    let shared = Checks::of_use(probe, probe.lang, &mut operands)?;
    let mut checked = Vec::from_iter(shared.lines.iter().map(|line| line.text.clone()));
    let mut unchecked = Vec::new();
    let is_choice = cases[0].condition.is_some();
    for (index, case) in cases.iter().enumerate() {
        let opening = match (&case.condition, index) {
            (Some(condition), 0) => Some(format!(".if {condition}")),
            (Some(condition), _) => Some(format!(".elseif {condition}")),
            (None, _) => is_choice.then(|| ".else".into()),
        };
        checked.extend(opening.clone());
        unchecked.extend(opening);

        let is_optional = |name: &&String| !cases.iter().all(|it| it.needs(probe, name));
        for name in case.variant.scratch.keys().filter(is_optional) {
            let why = format!("`{}` needs the scratch register `{name}` here", probe.id);
            checked.push(format!(".ifb \\{name}\n{}\n.endif", error_line(&why)));
        }
        let own = shared.with_variant(probe, case.variant, config, probe.lang, &operands)?;
        let own = own.lines.into_iter().skip(shared.lines.len());
        checked.extend(own.map(|line| line.text));
        for (lines, operands) in [(&mut checked, &operands), (&mut unchecked, &arguments)] {
            let (code, _) = probe.emit(case.variant, config, operands.clone())?;
            lines.push(case.padding.around(&code, operands));
        }
    }
    Ok([checked, unchecked].map(|mut lines| {
        if cases.iter().all(|case| case.condition.is_some()) {
            let why = format!(
                "no variant of `{}` fits these operands on {config}",
                probe.id
            );
            lines.extend([".else".into(), error_line(&why)]);
        }
        lines.extend(is_choice.then(|| ".endif".into()));
        lines.join("\n")
    }))
}
