//! Refuses the uses of flags and facts in a template that would quietly give the wrong answer.
//!
//! In Jinja every string but the empty one is true, `"off"` included, and no string equals a number.

use crate::Config;
use crate::query::tokens;

pub(crate) fn check(source: &str, config: &Config) -> Result<(), String> {
    let starts = source.match_indices("{{").chain(source.match_indices("{%"));
    let tags = starts.filter_map(|(at, open)| {
        Some(
            source[at + 2..]
                .split_once(if open == "{{" { "}}" } else { "%}" })?
                .0,
        )
    });
    for tag in tags.filter(|tag| tag.contains("flags.") || tag.contains("target.")) {
        let tokens = tokens(tag);
        for (index, &name) in tokens.iter().enumerate() {
            let axis = name
                .strip_prefix("flags.")
                .and_then(|axis| config.target().axes.get(axis));
            let is_text_fact = name
                .strip_prefix("target.")
                .and_then(|fact| config.target_value(fact))
                .is_some_and(|value| value.as_str().is_some());
            if axis.is_none() && !is_text_fact {
                continue;
            }
            let before = tokens[..index]
                .iter()
                .rev()
                .find(|token| **token != "(")
                .copied()
                .unwrap_or_default();
            let after = |distance| tokens.get(index + distance).copied().unwrap_or_default();
            let is_tested = ["if", "elif", "not", "and", "or"].contains(&before)
                && ["", ")", "-", "+", "and", "or", "else"].contains(&after(1));
            let is_ordered = [before, after(1)]
                .iter()
                .any(|token| token.starts_with(['<', '>']));
            let is_compared = ["==", "!="].contains(&after(1));
            let meets_no_text = is_compared
                && (after(2).starts_with(|c: char| c.is_ascii_digit())
                    || ["true", "false"].contains(&after(2)));
            if is_tested || is_ordered || meets_no_text {
                return Err(format!(
                    "in `{}`: `{name}` is text; compare it with a quoted value, or test it with `query` or `when`",
                    tag.trim()
                ));
            }
            if let Some(axis) = name
                .strip_prefix("flags.")
                .filter(|_| is_compared && after(2).starts_with(['"', '\'']))
            {
                crate::target::check_axis_value(axis, after(2).trim_matches(['"', '\'']))?;
            }
        }
    }
    Ok(())
}
