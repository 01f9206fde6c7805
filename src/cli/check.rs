use crate::Outcome;
use crate::options::{TargetOptions, ToolOptions};
use crate::output::{self, OutputOptions, printable};
use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};
use asmcaps::{
    Catalogue, Config, Diagnostic, Error, Format, Lang, Matrix, Probe, Result, Row, Status,
};
use indexmap::IndexMap;
use std::path::PathBuf;

/// How many failing lines are shown for each file and group of targets.
const MAX_SHOWN: usize = 20;

/// Say whether a snippet or kernel assembles, on which targets, and which lines fail
#[derive(clap::Args)]
#[command(after_help = "Examples:
  asmcaps check -e 'v_mov_b64 v[0:1], 0' --target gfx90a,gfx942
  asmcaps check kernel.s -I include -D TILE=16 --target 'gfx11*'")]
pub struct Check {
    /// Files to check; - or none is standard input
    files: Vec<PathBuf>,
    /// Check this text; each use adds a line
    #[arg(short = 'e', long, value_name = "TEXT", allow_hyphen_values = true)]
    text: Vec<String>,
    /// The language [default: by the file's name, or the targets' assembly language]
    #[arg(long)]
    lang: Option<Lang>,
    /// Link a bitcode library: a path, or libdevice
    #[arg(long, value_name = "LIBRARY")]
    link: Vec<PathBuf>,
    /// Save what the tool made of the one input for the one target, such as its PTX
    #[arg(long, value_name = "FILE")]
    save_output: Option<PathBuf>,
    /// Also record the canonical text and bytes
    #[arg(long)]
    encodings: bool,
    #[command(flatten)]
    targets: TargetOptions,
    #[command(flatten)]
    output: OutputOptions,
    #[command(flatten)]
    tools: ToolOptions,
}

impl Check {
    pub fn run(self) -> Result<Outcome> {
        let prober = self
            .tools
            .prober(self.targets.database()?)?
            .encodings(self.encodings);
        let configs = self.targets.configs(&prober)?;
        let inputs = self.inputs(&configs)?;
        if self.save_output.is_some() && (inputs.len() > 1 || configs.len() > 1) {
            return Err(Error::Invalid(
                "--save-output needs one input and one target".into(),
            ));
        }
        let mut catalogue = Catalogue::default();
        catalogue.add(inputs)?;
        let matrix = prober.probe(&catalogue, &configs)?;
        let inputs = catalogue.probes();

        let mut outcome = Outcome::Yes;
        for input in &inputs {
            let mut failures = Vec::new();
            for row in rows_for(input, &matrix)? {
                match row.supports(input.id()) {
                    Ok(supported) => outcome = outcome.max(supported.into()),
                    Err(error) => failures.push(error),
                }
            }
            outcome = failures
                .iter()
                .map(output::complain)
                .fold(outcome, Outcome::max);
        }
        if self.output.format() == Format::Table {
            let renderer = if self.output.render_options(true).color {
                Renderer::styled()
            } else {
                Renderer::plain()
            };
            self.output.write(
                inputs
                    .iter()
                    .map(|input| describe(input, &matrix, &renderer))
                    .collect::<String>(),
            )?;
            matrix.notes.iter().for_each(output::note);
        } else {
            // Any error has been shown above.
            self.output.show(&matrix, true).or_else(|error| {
                if matrix.has_errors() {
                    Ok(())
                } else {
                    Err(error)
                }
            })?;
        }
        if let Some(file) = self.save_output.filter(|_| outcome == Outcome::Yes) {
            output::write(Some(&file), prober.output(&inputs[0], &configs[0])?)?;
        }
        Ok(outcome)
    }

    fn inputs(&self, configs: &[Config]) -> Result<Vec<Probe>> {
        let unnamed = self.lang.unwrap_or(configs[0].target().family.main_lang());
        let stdin = || {
            Ok(Probe::from_text(
                "<stdin>",
                unnamed,
                asmcaps::read_source_from(std::io::stdin(), "<stdin>")?,
            ))
        };
        let mut inputs = Vec::new();
        if !self.text.is_empty() {
            inputs.push(Probe::from_text("<text>", unnamed, self.text.join("\n")));
        }
        for file in &self.files {
            inputs.push(if file == "-" {
                stdin()?
            } else {
                Probe::from_file(file, self.lang.or(Lang::of_file(file)).or(Some(unnamed)))?
            });
        }
        if inputs.is_empty() {
            if std::io::IsTerminal::is_terminal(&std::io::stdin()) {
                return Err(Error::Invalid(
                    "nothing to check: give a file, or -e TEXT".into(),
                ));
            }
            inputs.push(stdin()?);
        }
        inputs
            .into_iter()
            .map(|input| input.with_libraries(&self.link))
            .collect()
    }
}

/// The rows of the input's family. There has to be one, or nothing was checked.
fn rows_for<'a>(input: &Probe, matrix: &'a Matrix) -> Result<Vec<&'a Row>> {
    let rows: Vec<&Row> = matrix
        .configs
        .iter()
        .filter(|row| input.applies_to(row.family))
        .collect();
    if rows.is_empty() {
        return Err(Error::Invalid(format!(
            "{} is {}, which none of the targets takes",
            input.id(),
            input.lang()
        )));
    }
    Ok(rows)
}

/// Each failing line in place, grouped by the targets that reject it, and then a summary.
fn describe(input: &Probe, matrix: &Matrix, renderer: &Renderer) -> String {
    let compares = matrix
        .configs
        .windows(2)
        .any(|rows| rows[0].name == rows[1].name);
    let label = |row: &Row| {
        if compares {
            format!("{} ({})", row.name, row.toolchain)
        } else {
            row.name.clone()
        }
    };
    let (mut accepted, mut rejected) = (Vec::new(), Vec::new());
    let mut rejecters: IndexMap<&Diagnostic, Vec<String>> = IndexMap::new();
    let mut tools = indexmap::IndexSet::new();
    for row in &matrix.configs {
        let Some(cell) = row
            .results
            .get(input.id())
            .filter(|cell| cell.status != Status::Error)
        else {
            continue;
        };
        tools.insert(cell.toolchain.as_deref().unwrap_or(&row.toolchain));
        if cell.status == Status::Supported {
            &mut accepted
        } else {
            &mut rejected
        }
        .push(label(row));
        for error in &cell.errors {
            rejecters.entry(error).or_default().push(label(row));
        }
    }
    let mut groups: IndexMap<Vec<String>, Vec<&Diagnostic>> = IndexMap::new();
    for (error, mut targets) in rejecters {
        targets.dedup();
        groups.entry(targets).or_default().push(error);
    }

    let mut text = String::new();
    for (targets, mut errors) in groups {
        errors.sort_by_key(|error| (&error.file, error.line));
        text += &(in_place(input, &targets, &errors, renderer) + "\n\n");
    }
    let tools = Vec::from_iter(tools).join(", ");
    for (verdict, targets) in [("accepted", accepted), ("rejected", rejected)]
        .iter()
        .filter(|(_, targets)| !targets.is_empty())
    {
        text += &printable(format!(
            "{}: {verdict} by {tools} on {}\n",
            input.id(),
            targets.join(", ")
        ));
    }
    text
}

fn in_place(
    input: &Probe,
    targets: &[String],
    errors: &[&Diagnostic],
    renderer: &Renderer,
) -> String {
    let mut report = annotate_snippets::Group::with_title(
        Level::ERROR.primary_title(format!("rejected on {}", targets.join(", "))),
    );
    let shown = &errors[..errors.len().min(MAX_SHOWN)];
    for errors in shown.chunk_by(|a, b| a.file == b.file) {
        let file = errors[0].file.as_deref();
        let source = file.map_or(input.source().into(), |file| {
            asmcaps::read_source(file).unwrap_or_default()
        });
        let mut placed = Vec::new();
        for error in errors {
            match span(&source, error) {
                Some(span) => placed.push(
                    AnnotationKind::Primary
                        .span(span)
                        .label(printable(&error.message)),
                ),
                None => report = report.element(Level::ERROR.message(printable(&error.message))),
            }
        }
        if !placed.is_empty() {
            report = report.element(
                Snippet::source(source)
                    .path(file.unwrap_or(input.id()))
                    .annotations(placed),
            );
        }
    }
    if errors.len() > shown.len() {
        report = report.element(Level::NOTE.message(format!(
            "and {} more; --format json lists them all",
            errors.len() - shown.len()
        )));
    }
    renderer.render(&[report])
}

/// The word that an error points at, or its whole line.
fn span(source: &str, error: &Diagnostic) -> Option<std::ops::Range<usize>> {
    let mut lines = source.split_inclusive('\n');
    let start: usize = lines
        .by_ref()
        .take(error.line?.checked_sub(1)?)
        .map(str::len)
        .sum();
    let line = lines.next()?.trim_end();
    let word = error
        .column
        .and_then(|column| line.get(column.checked_sub(1)?..))
        .filter(|rest| !rest.is_empty());
    let from = line.len() - word.unwrap_or(line.trim_start()).len();
    Some(
        start + from
            ..start
                + word
                    .and_then(|rest| rest.find([' ', '\t', ',']))
                    .map_or(line.len(), |length| from + length),
    )
}
