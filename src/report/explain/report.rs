//! Explanations as text, Markdown and JSON.

use super::{Attempt, Explanation};
use crate::error::{Error, Result};
use crate::matrix::Status;
use crate::report::render::terminal::{Style, Terminal};
use crate::report::render::{Format, RenderOptions};
use crate::text::escape;

enum Block {
    Title(Style, String),
    Heading(String),
    Field(&'static str, String),
    /// Text that is shown under its label, line for line.
    Code(&'static str, String),
    /// The same, but never indented, since a here-document has to be pasted as it is.
    Command(&'static str, String),
}

impl Explanation {
    /// Explanations as a table (plain text), Markdown or JSON. The other formats are an error.
    pub fn render_all(
        explanations: &[Self],
        format: Format,
        options: &RenderOptions,
    ) -> Result<String> {
        let blocks = explanations.iter().map(Self::blocks);
        let parts: Vec<String> = match format {
            Format::Table => blocks.map(|blocks| text(&blocks, options)).collect(),
            Format::Markdown => blocks.flatten().map(|block| markdown(&block)).collect(),
            Format::Json => {
                let json = serde_json::to_string_pretty(explanations);
                return Ok(json.map_err(|error| Error::Invalid(error.to_string()))? + "\n");
            }
            Format::Csv | Format::Html => {
                return Err(Error::Invalid(format!(
                    "an explanation has no {format} form; use table, markdown or json"
                )));
            }
        };
        Ok(parts.join("\n"))
    }

    fn blocks(&self) -> Vec<Block> {
        let (probe, config, tool, cell) = (&self.probe, &self.config, &self.toolchain, &self.cell);
        let (style, verdict) = match cell.status {
            Status::Supported if cell.is_emulated() => {
                (Style::Mixed, "is supported, but emulated,")
            }
            Status::Supported => (Style::Good, "is supported"),
            Status::Misleading => (Style::Mixed, "is misleading"),
            Status::Unsupported => (Style::Bad, "is unsupported"),
            Status::Error => (Style::Alarm, "has no verdict"),
        };
        let title = format!("{probe} {verdict} on {config} with {tool}");
        let mut blocks = vec![Block::Title(style, title)];
        let mut field = |label, value: Option<&str>| {
            let value = value.filter(|value| !value.is_empty());
            blocks.extend(value.map(|value| Block::Field(label, value.into())));
        };
        field("About", Some(&self.doc));
        field("Specification", self.link.as_deref());
        field("Limit", cell.value.map(|n| n.to_string()).as_deref());
        field("Variant", cell.variant.as_deref());
        field("Also works", Some(&cell.fallbacks.join(", ")));
        let unknown = (cell.lowering_unknown.as_ref()).map(|why| format!("unknown: {why}"));
        let lowering = cell.lowering.map(|lowering| lowering.to_string());
        field("Lowering", lowering.or(unknown).as_deref());
        field("Native variants", Some(&cell.native_fallbacks.join(", ")));
        field("Alias of", cell.alias_of.as_deref());
        field("Use instead", cell.use_instead.as_deref());
        if self.attempts.is_empty() || cell.status == Status::Misleading {
            field("Reason", cell.diagnostic.as_deref());
        }
        if cell.confirmed == Some(false) {
            let why = "no second tool was there to check the output";
            field("Unconfirmed", Some(why));
        }
        for hint in &self.hints {
            field("Hint", Some(&hint.to_string()));
        }
        let command = |label, line: &Option<String>| Some(Block::Command(label, line.clone()?));
        for attempt in &self.attempts {
            blocks.extend(heading(attempt));
            let mut code = |label, text: Option<&str>| {
                blocks.extend(text.map(|text| Block::Code(label, text.into())));
            };
            let is_chosen = attempt.variant == cell.variant;
            if !attempt.source.is_empty() {
                code("Snippet", Some(&attempt.source));
            }
            if attempt.status != Status::Misleading || !is_chosen {
                code("Diagnostic", attempt.diagnostic.as_deref());
            }
            if matches!(attempt.status, Status::Supported | Status::Misleading) && is_chosen {
                let bytes = cell.encoding.as_ref().map(|bytes| bytes.replace(' ', "\n"));
                code("As the tool spells it", cell.text.as_deref());
                code("Encoding", bytes.as_deref());
                let instructions = Some(cell.counted_instructions().join("\n"));
                code(
                    "Machine instructions",
                    instructions.as_deref().filter(|it| !it.is_empty()),
                );
            }
            blocks.extend(command("To see the output", &attempt.output_command));
            blocks.extend(command("To reproduce", &attempt.command));
        }
        blocks.extend(command("To reproduce", &self.command));
        blocks
    }
}

fn heading(attempt: &Attempt) -> Option<Block> {
    let subject = match (&attempt.variant, attempt.value) {
        (Some(name), Some(value)) => format!("Variant {name}, n = {value}"),
        (Some(name), None) => format!("Variant {name}"),
        (None, value) => format!("n = {}", value?),
    };
    let verdict = match attempt.status {
        Status::Supported => "accepted",
        Status::Misleading => "accepted, but misleading",
        Status::Unsupported if attempt.source.is_empty() => "not tried",
        Status::Unsupported => "rejected",
        Status::Error => "the tool failed",
    };
    Some(Block::Heading(format!("{subject}: {verdict}")))
}

fn text(blocks: &[Block], options: &RenderOptions) -> String {
    let mut out = Terminal::new(options);
    for block in blocks {
        match block {
            Block::Title(style, title) => out.line(*style, title),
            Block::Field(label, value) => out.paragraph(Style::Bold, &format!("{label}: "), value),
            Block::Heading(heading) => {
                out.end_line();
                out.line(Style::Bold, &format!("== {heading}"));
            }
            Block::Code(label, code) | Block::Command(label, code) => {
                out.end_line();
                out.line(Style::Bold, &format!("{label}:"));
                let is_here_document = matches!(block, Block::Command(..)) && code.contains('\n');
                out.verbatim(if is_here_document { "" } else { "  " }, code);
            }
        }
    }
    out.finish()
}

fn markdown(block: &Block) -> String {
    match block {
        Block::Title(_, title) => format!("## {}\n", escape::markdown(title)),
        Block::Heading(heading) => format!("### {}\n", escape::markdown(heading)),
        Block::Field(label, value) => format!("**{label}:** {}\n", escape::markdown(value)),
        Block::Code(label, code) | Block::Command(label, code) => {
            let longest_run = code.split(|c| c != '`').map(str::len).max().unwrap_or(0);
            let fence = "`".repeat(longest_run.max(2) + 1);
            format!(
                "{label}:\n\n{fence}\n{}\n{fence}\n",
                escape::printable(code)
            )
        }
    }
}
