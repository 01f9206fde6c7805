//! Writes new lines in the manner of the text around them.

use super::remedy::Remedy;
use crate::verify::document::{Document, Splice};
use crate::verify::inline::InString;

/// What stands between new lines and the text that is there.
#[derive(Clone, Copy)]
pub(super) enum Style {
    Before,
    /// At the end of a text or a statement.
    After,
    BeforeInString(InString),
    AfterInString(InString),
}

/// New lines, each with a comment that names its rule.
pub(super) fn lines_at(
    document: &Document,
    offset: usize,
    style: Style,
    remedies: Vec<Remedy>,
    comment: &str,
) -> Splice {
    // That of the line which ends here or, in a descriptor, of the next.
    let own_indent = || {
        let line = document.position(offset..offset).line;
        let starts_block = |line| Some(document.statement(line)?.0.head == ".amdhsa_kernel");
        let line = line + usize::from(starts_block(line) == Some(true));
        let start = document.statement(line).map_or(offset, |it| it.1.start);
        document.indent(start)
    };
    let joint = match style {
        Style::Before => format!("\n{}", document.indent(offset)),
        Style::After => format!("\n{}", own_indent()),
        Style::BeforeInString(place) | Style::AfterInString(place) => match place.quote {
            Some(quote) => format!("\\n\\t\"\n{}\"", document.indent(quote)),
            None => format!("\n{}", document.indent(offset)),
        },
    };
    let is_after = matches!(style, Style::After | Style::AfterInString(_));
    let (before, after) = if is_after {
        (&*joint, "")
    } else {
        ("", &*joint)
    };
    let (mut text, mut lines) = (String::new(), Vec::new());
    for (instruction, rule) in remedies {
        text += before;
        let line = format!("{instruction} {comment} asmcaps: {rule}{after}");
        lines.push((text.len(), instruction, rule));
        text += &line;
    }
    let range = offset..offset;
    Splice { range, text, lines }
}
