//! Data goes to standard output or a file, and everything else to standard error.

use crate::{Outcome, progress};
use asmcaps::plumbing::{printable, was_read, write_files};
use asmcaps::{Error, Format, Matrix, RenderOptions, Result};
use std::io::{IsTerminal, Write};
use std::path::{Path, PathBuf};

#[derive(clap::Args, Clone)]
#[command(next_help_heading = "Output")]
pub struct OutputOptions {
    /// table, json, markdown, csv or html [default: by the output file's name, or table]
    #[arg(long)]
    format: Option<Format>,
    /// Write to this file. It is replaced in one step, and left as it was if anything fails
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,
}

impl OutputOptions {
    pub fn format(&self) -> Format {
        self.format
            .or_else(|| Format::of_file(self.output.as_ref()?))
            .unwrap_or(Format::Table)
    }

    pub fn render_options(&self, detail: bool) -> RenderOptions {
        let is_terminal = self.output.is_none() && std::io::stdout().is_terminal();
        let color = self.output.is_none()
            && anstream::AutoStream::choice(&std::io::stdout()) != anstream::ColorChoice::Never;
        let columns = std::env::var("COLUMNS")
            .ok()
            .and_then(|columns| columns.parse().ok());
        let width = terminal_size::terminal_size()
            .filter(|_| is_terminal)
            .map(|(width, _)| width.0.into());
        RenderOptions {
            width: width.or(columns).unwrap_or(0),
            color,
            detail,
        }
    }

    pub fn write(&self, data: impl AsRef<[u8]>) -> Result<()> {
        write(self.output.as_deref(), data)
    }

    /// For the commands that write nothing but a table or JSON.
    pub fn table_or_json(
        &self,
        command: &str,
        table: String,
        json: &impl serde::Serialize,
    ) -> Result<String> {
        match self.format() {
            Format::Table => Ok(table),
            Format::Json => Ok(serde_json::to_string_pretty(json).expect("it serialises") + "\n"),
            other => Err(Error::Invalid(format!(
                "`{command}` writes a table or json, not {other}"
            ))),
        }
    }

    /// A report with errors never replaces a file, which may hold the last good one.
    pub fn write_report(&self, report: String, has_errors: bool) -> Result<()> {
        match &self.output {
            Some(file) if has_errors && file.is_file() => Ok(()),
            _ => self.write(report),
        }
    }

    /// Shows a matrix, whether or not it has errors.
    pub fn show(&self, matrix: &Matrix, detail: bool) -> Result<()> {
        let report = asmcaps::render(matrix, self.format(), &self.render_options(detail));
        self.write_report(report, matrix.has_errors())?;
        if self.format() != Format::Table || self.output.is_some() {
            let of_rows = matrix.configs.iter().flat_map(|row| &row.notes);
            let notes = std::collections::BTreeSet::from_iter(of_rows.chain(&matrix.notes));
            notes.into_iter().for_each(note);
        }
        Ok(())
    }
}

pub fn write(file: Option<&Path>, data: impl AsRef<[u8]>) -> Result<()> {
    if let Some(file) = file.filter(|file| *file != "-") {
        return write_all(&[(file, data)]);
    }
    let mut stdout = std::io::stdout();
    match progress::aside(|| {
        stdout
            .write_all(data.as_ref())
            .and_then(|()| stdout.flush())
    }) {
        // A reader such as `head` has all that it wants.
        Err(cause) if cause.kind() != std::io::ErrorKind::BrokenPipe => Err(Error::Io {
            path: "standard output".into(),
            cause,
        }),
        _ => Ok(()),
    }
}

/// Replaces all of the files or none.
pub fn write_all(files: &[(impl AsRef<Path>, impl AsRef<[u8]>)]) -> Result<()> {
    match files.iter().find(|(file, _)| was_read(file)) {
        Some((file, _)) => Err(Error::Invalid(format!(
            "{} is an input, and would be overwritten",
            file.as_ref().display()
        ))),
        None => write_files(files.iter().map(|(file, data)| (file, data))),
    }
}

pub fn note(text: impl ToString) {
    tell("note", text);
}

pub fn warn(text: impl ToString) {
    tell("warning", text);
}

fn tell(kind: &str, text: impl ToString) {
    let text = printable(&text.to_string());
    let line = crate::caller::message(kind, &text).unwrap_or_else(|| format!("{kind}: {text}"));
    let _ = progress::aside(|| writeln!(std::io::stderr(), "{line}"));
}

pub fn complain(error: &Error) -> Outcome {
    match error {
        Error::Several(errors) => errors.iter().for_each(|error| _ = complain(error)),
        _ => tell("error", error),
    }
    error.into()
}

/// Rows of text with their columns lined up.
pub fn columns<const N: usize>(rows: impl IntoIterator<Item = [String; N]>) -> String {
    let rows = Vec::from_iter(rows.into_iter().map(|row| row.map(|text| printable(&text))));
    let widths: [usize; N] = std::array::from_fn(|column| {
        let widths = rows.iter().map(|row| row[column].chars().count());
        widths.max().unwrap_or(0)
    });
    let line = |row: &[String; N]| {
        let padded = row
            .iter()
            .zip(widths)
            .map(|(text, width)| format!("{text:width$}  "));
        padded.collect::<String>().trim_end().to_owned() + "\n"
    };
    rows.iter().map(line).collect()
}
