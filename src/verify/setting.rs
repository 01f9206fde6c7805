//! Finds a field of a kernel's descriptor or metadata in its source.

use super::document::Document;
use std::ops::Range;

/// Where a field is written.
pub(super) struct Field {
    /// Its statement or, if it is absent, the one that starts the descriptor.
    pub span: Range<usize>,
    pub value: Option<Range<usize>>,
}

/// `start` is the line of the `.amdhsa_kernel`.
pub(super) fn in_descriptor(document: &Document, start: usize, key: &str) -> Option<Field> {
    let statements = (start + 1..).map_while(|line| document.statement(line));
    let mut fields = statements.take_while(|(it, _)| !it.is_one_of(&[".end_amdhsa_kernel"]));
    Some(match fields.find(|(it, _)| it.is_one_of(&[key])) {
        Some((statement, span)) => Field {
            value: Some(span.end - statement.operands.len()..span.end),
            span,
        },
        None => Field {
            span: document.statement(start)?.1,
            value: None,
        },
    })
}

/// A line of YAML.
struct Pair<'a> {
    key: &'a str,
    value: &'a str,
    column: usize,
    /// Whether a dash before it starts an item of a list.
    is_first: bool,
    span: Range<usize>,
}

/// It has to be in block style, with the kernel's name spelled out.
pub(super) fn in_metadata(document: &Document, kernel: &str, key: &str) -> Option<Field> {
    let lines = (1..).map_while(|line| document.code(line));
    let lines = lines.skip_while(|(code, _)| code.trim() != ".amdgpu_metadata");
    let pairs = Vec::from_iter(lines.filter_map(|(code, start)| {
        let text = code.trim_start_matches([' ', '\t', '-']);
        let ((key, value), column) = (text.split_once(':')?, code.len() - text.len());
        Some(Pair {
            key,
            value: value.trim(),
            column,
            is_first: code[..column].contains('-'),
            span: start + column..start + code.len(),
        })
    }));
    let symbol = pairs.iter().position(|pair| {
        let name = pair.value.trim_matches(['"', '\'']).strip_suffix(".kd");
        pair.key == ".symbol" && name == Some(kernel)
    })?;
    let column = pairs[symbol].column;
    let starts_item = |pair: &Pair| pair.column < column || pair.column == column && pair.is_first;
    let first = pairs[..=symbol].iter().rposition(starts_item)?;
    let rest = pairs[first + 1..].iter().take_while(|it| !starts_item(it));
    let mut item = std::iter::once(&pairs[first]).chain(rest);
    let Pair { span, value, .. } = item.find(|pair| pair.column == column && pair.key == key)?;
    Some(Field {
        span: span.clone(),
        value: Some(span.end - value.len()..span.end),
    })
}
