//! One use of an operation: its operands, and the variants that it may take.

use crate::error::{Error, Result};
use crate::matrix::{Cell, Status};
use crate::probe::Probe;
use crate::probe::definition::Variant;
use crate::probe::jinja::Variables;
use crate::target::Config;
use minijinja::value::{Kwargs, from_args};
use minijinja::{State, Value};

/// Jinja's complaint about the arguments of a call.
pub(super) fn invalid(error: minijinja::Error) -> Error {
    Error::Invalid(crate::probe::jinja::describe(&error))
}

/// Jinja tells where an undefined value came from only when that is written out.
pub(super) fn ensure_defined(state: &mut State, args: &[Value]) -> Result<(), minijinja::Error> {
    let mut undefined = args.iter().filter(|value| value.is_undefined());
    undefined.try_for_each(|value| state.format(value.clone()).map(drop))
}

/// The operands of a call by name, with the defaults filled in.
pub(super) fn bind(probe: &Probe, args: &[Value]) -> Result<Variables> {
    let (id, definition) = (&probe.id, &probe.definition);
    let (positional, keywords): (&[Value], Kwargs) = from_args(args).map_err(invalid)?;
    let names = definition.parameters();
    let usage = || Vec::from_iter(names.iter().map(|name| name.as_str())).join(", ");
    let misused = |how: String| Err(Error::Invalid(format!("`{id}` {how}")));
    let count = positional.len();
    if count > definition.all_operands().count() {
        return misused(format!(
            "was given {count} operands, and takes: {}",
            usage()
        ));
    }
    let in_order = names.iter().map(|&name| name.clone());
    let mut operands: Variables = in_order.zip(positional.iter().cloned()).collect();
    for name in keywords.args() {
        if !names.iter().any(|known| *known == name) {
            return misused(format!("has no operand `{name}`; it takes: {}", usage()));
        }
        let value = keywords.get(name).map_err(invalid)?;
        if operands.insert(name.into(), value).is_some() {
            return misused(format!("was given its operand `{name}` twice"));
        }
    }
    for value in operands.values_mut() {
        if let Some(registers) = super::kernel::joined(value) {
            *value = registers.into();
        }
    }
    for (name, default) in &definition.optional {
        operands.entry(name.clone()).or_insert(default.into());
    }
    match definition
        .all_operands()
        .find(|(name, _)| lacks(&operands, name))
    {
        Some((name, _)) => misused(format!("needs its operand `{name}`; it takes: {}", usage())),
        None => Ok(operands),
    }
}

pub(super) fn lacks(operands: &Variables, name: &str) -> bool {
    operands
        .get(name)
        .is_none_or(|value| value.is_undefined() || value.is_none())
}

/// The variants to try, best first. After the winner come only those with the same facts, since
/// the template may have built on these. If the winner is emulated, native ones come before it.
pub(super) fn candidates<'a>(
    probe: &'a Probe,
    cell: &Cell,
    forced: Option<&String>,
    config: &Config,
) -> Result<Vec<&'a Variant>> {
    let id = &probe.id;
    if cell.status != Status::Supported {
        return Err(Error::Unsupported(format!(
            "no variant of `{id}` fits {config}: {}",
            cell.diagnostic.as_deref().unwrap_or_default()
        )));
    }
    let is_supported = |variant: &&Variant| {
        let is_fallback = |name| cell.fallbacks.contains(name);
        variant.name == cell.variant || variant.name.as_ref().is_some_and(is_fallback)
    };
    let mut supported: Vec<&Variant> = probe.variants().iter().filter(is_supported).collect();
    let best = *supported.first().ok_or_else(|| {
        Error::NoVerdict(format!(
            "the matrix names a variant that `{id}` does not have"
        ))
    })?;
    let Some(name) = forced else {
        supported.retain(|variant| variant.facts == best.facts);
        let is_native = |name: &_| cell.native_fallbacks.contains(name);
        supported.sort_by_key(|variant| !variant.name.as_ref().is_some_and(is_native));
        return Ok(supported);
    };
    let labels = || probe.variants().iter().map(Variant::label);
    match supported.iter().find(|variant| variant.label() == name) {
        Some(variant) => Ok(vec![variant]),
        None if labels().any(|label| label == name) => Err(Error::Unsupported(format!(
            "the variant `{name}` of `{id}` cannot be used on {config}"
        ))),
        None => Err(Error::unknown("variant", name, labels())),
    }
}

/// Why a variant cannot take these operands, if it lacks a scratch register.
pub(super) fn missing_scratch(variant: &Variant, operands: &Variables) -> Option<String> {
    let (name, example) = variant
        .scratch
        .iter()
        .find(|(name, _)| lacks(operands, name))?;
    Some(format!(
        "it needs a scratch register, such as {name}=\"{example}\""
    ))
}
