//! Reports that people read.

mod csv;
pub(super) mod html;
pub(crate) mod kernel;
pub(crate) mod layout;
mod markdown;
mod table;
pub(crate) mod terminal;

use crate::error::Error;
use crate::matrix::Matrix;

/// The form of a report.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// Text for a terminal.
    #[default]
    Table,
    /// The matrix itself, for programs and for version control.
    Json,
    /// GitHub-flavoured Markdown.
    Markdown,
    /// Comma-separated values that are safe to open in a spreadsheet.
    Csv,
    /// One self-contained page with search and filters.
    Html,
}

impl Format {
    /// Every format.
    pub const ALL: [Self; 5] = [
        Self::Table,
        Self::Json,
        Self::Markdown,
        Self::Csv,
        Self::Html,
    ];

    /// The name that `--format` takes.
    pub fn name(self) -> &'static str {
        match self {
            Self::Table => "table",
            Self::Json => "json",
            Self::Markdown => "markdown",
            Self::Csv => "csv",
            Self::Html => "html",
        }
    }

    /// The format that a file's name implies, such as [`Format::Markdown`] for `caps.md`.
    pub fn of_file(path: impl AsRef<std::path::Path>) -> Option<Self> {
        path.as_ref().extension()?.to_str()?.parse().ok()
    }
}

impl std::fmt::Display for Format {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(self.name())
    }
}

impl std::str::FromStr for Format {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        let name = if name.eq_ignore_ascii_case("md") {
            "markdown"
        } else {
            name
        };
        Self::ALL
            .into_iter()
            .find(|format| format.name().eq_ignore_ascii_case(name))
            .ok_or_else(|| Error::unknown("format", name, Self::ALL.map(Self::name)))
    }
}

/// How to lay a report out.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RenderOptions {
    /// The width of the terminal in columns. 0 means unknown, and is taken as 80.
    pub width: usize,
    /// Whether a table may use ANSI colours.
    pub color: bool,
    /// One line for each probe, in place of a summary of each subject.
    pub detail: bool,
}

impl Default for RenderOptions {
    fn default() -> Self {
        Self {
            width: terminal::DEFAULT_WIDTH,
            color: false,
            detail: false,
        }
    }
}

/// A matrix as a report.
///
/// ```
/// use asmcaps::{Format, Matrix, RenderOptions, render};
///
/// let matrix = Matrix::from_json(r#"{ "format": 1, "configs": [
///     { "target": "gfx1030", "status": "ok", "results": { "dpp.row_share": { "status": "supported" } } }
/// ] }"#)?;
/// assert!(render(&matrix, Format::Csv, &RenderOptions::default()).contains("dpp.row_share,,yes"));
/// # Ok::<(), asmcaps::Error>(())
/// ```
pub fn render(matrix: &Matrix, format: Format, options: &RenderOptions) -> String {
    match format {
        Format::Table => table::render(matrix, options),
        Format::Json => matrix.to_json(),
        Format::Markdown => markdown::render(matrix, options),
        Format::Csv => csv::render(matrix),
        Format::Html => html::render(matrix, &[matrix], &[]),
    }
}
