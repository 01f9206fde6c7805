//! Expectations on a tool's output, in a subset of FileCheck's syntax and with its meaning.

mod pattern;
mod posix;
mod search;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use pattern::{Pattern, canonical};
use search::Output;

/// What parameters and captured names stand for.
type Values = BTreeMap<String, Vec<u8>>;

/// The patterns that a snippet's output must and must not hold.
#[derive(Clone, Debug, Default, Hash, PartialEq)]
pub(crate) struct Expectations {
    /// Each must appear somewhere. It sees the last value of each name captured in order.
    pub anywhere: Vec<String>,
    /// Each must appear after the one before it, as `CHECK` lines do.
    pub in_order: Vec<String>,
    /// None may appear. It sees the last value of each name captured in order.
    pub forbidden: Vec<String>,
    /// Parameters, with names such as `type.reg`, which match as literal text.
    pub defined: BTreeMap<String, String>,
}

impl Expectations {
    /// Whether there is nothing to look for.
    pub(crate) fn is_empty(&self) -> bool {
        self.anywhere.is_empty() && self.in_order.is_empty() && self.forbidden.is_empty()
    }

    /// Refuses bad syntax, syntax outside the subset, and names that nothing defines.
    pub(crate) fn validate(&self) -> Result<(), String> {
        let mut values = self.parameters();
        for text in &self.in_order {
            let pattern = Pattern::parse(text, &values)?;
            values.extend(pattern.captures().map(|name| (name.to_owned(), Vec::new())));
        }
        let mut unordered = self.anywhere.iter().chain(&self.forbidden);
        unordered.try_for_each(|text| Pattern::parse(text, &values).map(drop))
    }

    /// Names the first expectation that `output` misses.
    ///
    /// Call [`validate`](Self::validate) first: here a faulty pattern looks like a miss.
    pub(crate) fn check(&self, output: &str) -> Result<(), String> {
        if self.is_empty() {
            return Ok(());
        }
        let output = Output::new(output);
        let mut values = self.parameters();

        let mut rest = output.clone();
        let mut after = String::new();
        for text in &self.in_order {
            let pattern = Pattern::parse(text, &values)?;
            let found = rest.find(&pattern);
            let found = found.ok_or_else(|| format!("the output lacks {pattern}{after}"))?;
            after = format!(" after `{}`", text.trim());
            rest.skip_to(found.span.end);
            values.extend(found.captured);
        }
        for text in &self.anywhere {
            let pattern = Pattern::parse(text, &values)?;
            if output.find(&pattern).is_none() {
                return Err(format!("the output lacks {pattern}"));
            }
        }
        for text in &self.forbidden {
            let pattern = Pattern::parse(text, &values)?;
            if let Some(found) = output.find(&pattern) {
                let line = output.line_at(found.span.start);
                return Err(format!("the output has the forbidden {pattern}: {line}"));
            }
        }
        Ok(())
    }

    fn parameters(&self) -> Values {
        let entries = self.defined.iter();
        entries
            .map(|(name, value)| (name.clone(), canonical(value).into_bytes()))
            .collect()
    }
}
