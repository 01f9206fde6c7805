//! The variants of an operation that could take some operands, for those who ask the tool themselves.

use super::operands::Checks;
use super::operation::candidates;
use crate::matrix::Cell;
use crate::probe::Probe;
use crate::probe::definition::Variant;
use crate::probe::jinja::Variables;
use crate::target::Config;

/// Best first, each with the lines by which the assembler checks what the operands' text leaves
/// open. `operands` gives them for a variant, with its scratch registers.
pub(crate) fn variants<'a>(
    operation: &'a Probe,
    cell: &Cell,
    config: &Config,
    operands: impl Fn(&Variant) -> Variables,
) -> Vec<(&'a Variant, String)> {
    let fitting = |variant| {
        let (lang, mut operands) = (operation.lang, operands(variant));
        let checks = Checks::of_use(operation, lang, &mut operands).ok()?;
        let checks = (checks.with_variant(operation, variant, config, lang, &operands)).ok()?;
        let lines = checks.lines.into_iter().map(|line| line.text + "\n");
        (!checks.needs_resolver).then(|| (variant, lines.collect()))
    };
    let supported = candidates(operation, cell, None, config).unwrap_or_default();
    supported.into_iter().filter_map(fitting).collect()
}
