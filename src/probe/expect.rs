//! Expectations on a tool's output, in a subset of FileCheck's syntax and with its meaning.

mod pattern;
mod posix;
mod search;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

pub(crate) use pattern::literal_pattern;
use pattern::{Pattern, Token, canonical};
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

    /// The same expectations with no parameters, as FileCheck itself can take them.
    pub(crate) fn with_parameters_filled_in(&self) -> Self {
        let mut parameters = self.defined.clone();
        let fill = |text: &String, parameters: &mut BTreeMap<String, String>| {
            let tokens = pattern::tokens(text.trim_ascii()).unwrap_or_default();
            let write = |token| match token {
                Token::Text(text) => text.into(),
                Token::Regex(regex) => format!("{{{{{regex}}}}}"),
                Token::Capture { name, regex } => {
                    parameters.remove(name);
                    format!("[[{name}:{regex}]]")
                }
                Token::Use(name) => match parameters.get(name) {
                    Some(value) => literal_pattern(value),
                    None => format!("[[{name}]]"),
                },
            };
            tokens.into_iter().map(write).collect::<String>()
        };
        let in_order = self.in_order.iter();
        let in_order = in_order.map(|text| fill(text, &mut parameters)).collect();
        let unordered = |texts: &[String]| {
            let texts = texts.iter();
            texts
                .map(|text| fill(text, &mut parameters.clone()))
                .collect()
        };
        Self {
            in_order,
            anywhere: unordered(&self.anywhere),
            forbidden: unordered(&self.forbidden),
            defined: BTreeMap::new(),
        }
    }

    fn parameters(&self) -> Values {
        let entries = self.defined.iter();
        entries
            .map(|(name, value)| (name.clone(), canonical(value).into_bytes()))
            .collect()
    }
}
