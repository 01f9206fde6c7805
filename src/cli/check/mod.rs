mod findings;
mod layout;

use crate::Outcome;
use crate::options::{TargetOptions, ToolOptions};
use crate::output::{self, OutputOptions};
use asmcaps::matrix::Status;
use asmcaps::plumbing::read_source_from;
use asmcaps::{Catalogue, Config, Error, Format, Lang, Matrix, Probe, Result, Row};
use findings::Findings;
use indexmap::IndexSet;
use std::collections::HashSet;
use std::path::{Component, Path, PathBuf};

/// Say whether a snippet or kernel assembles, on which targets, and which lines fail
#[derive(clap::Args)]
#[command(after_help = "Examples:
  asmcaps check -e 'v_mov_b64 v[0:1], 0' --target gfx90a,gfx942
  asmcaps check kernel.s -I include -D TILE=16 --target 'gfx11*'
  asmcaps check kernel.cu --target sm_80,sm_90a --resources -- -std=c++20")]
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
    /// Show each kernel's registers, spills, memory and occupancy. JSON and HTML always have them
    #[arg(long)]
    resources: bool,
    /// Do not look for what to write instead, or for flags, toolchains and targets that work
    #[arg(long)]
    no_hints: bool,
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
        if self.resources && matches!(self.output.format(), Format::Markdown | Format::Csv) {
            let why = "--resources needs the format table, json or html";
            return Err(Error::Invalid(why.into()));
        }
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
        (inputs.iter()).try_for_each(|input| self.ensure_kind_is_known(input, &matrix))?;

        let shows_lines = self.output.format() == Format::Table;
        let mut outcome = Outcome::Yes;
        for input in &inputs {
            for row in rows_for(input, &matrix)? {
                let status = row.results.get(input.id()).map(|cell| cell.status);
                outcome = outcome.max(match row.supports(input.id()) {
                    Ok(supported) => supported.into(),
                    Err(_) if status == Some(Status::Misleading) && shows_lines => {
                        Outcome::CouldNotTell
                    }
                    Err(error) => output::complain(&error),
                });
            }
        }
        if shows_lines {
            let color = self.output.render_options(true).color;
            let search = (!self.no_hints).then_some((&prober, &configs[..]));
            let findings = Findings::new(&matrix, color, search);
            let described = inputs.iter().map(|input| {
                let kernels = self.resources.then(|| findings.kernels(input));
                findings.describe(input) + &kernels.unwrap_or_default()
            });
            self.output.write(described.collect::<String>())?;
            matrix.notes.iter().for_each(output::note);
            for input in &inputs {
                unconfirmed(input, &matrix).iter().for_each(output::note);
            }
        } else {
            self.output.show(&matrix, true)?;
        }
        if let Some(file) = self.save_output.filter(|_| outcome == Outcome::Yes) {
            output::write(Some(&file), prober.output(&inputs[0], &configs[0])?)?;
        }
        Ok(outcome)
    }

    /// A file whose name tells no language is tried as assembly. That it is none proves nothing.
    fn ensure_kind_is_known(&self, input: &Probe, matrix: &Matrix) -> Result<()> {
        let file = Path::new(input.id());
        if self.lang.is_some() || !file.is_file() || Lang::of_file(file).is_some() {
            return Ok(());
        }
        let mut cells = matrix
            .configs
            .iter()
            .filter_map(|row| row.results.get(input.id()));
        if Lang::is_c_like(file) || cells.all(|cell| cell.status == Status::Unsupported) {
            let langs = Vec::from_iter(Lang::all().map(Lang::name)).join(", ");
            return Err(Error::Invalid(format!(
                "the name {} does not tell its language; give --lang with one of {langs}",
                input.id()
            )));
        }
        Ok(())
    }

    fn inputs(&self, configs: &[Config]) -> Result<Vec<Probe>> {
        let unnamed = self.lang.unwrap_or(configs[0].target().family.main_lang());
        let stdin = || {
            let text = crate::progress::aside(|| read_source_from(std::io::stdin(), "<stdin>"));
            text.map(|text| Probe::from_text("<stdin>", unnamed, text))
        };
        let mut inputs = Vec::new();
        if !self.text.is_empty() {
            inputs.push(Probe::from_text("<text>", unnamed, self.text.join("\n")));
        }
        let mut seen = HashSet::new();
        for file in self
            .files
            .iter()
            .filter(|file| seen.insert(without_dots(file)))
        {
            ensure_not_template(file)?;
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

pub fn ensure_not_template(file: &Path) -> Result<()> {
    if (file.extension()).is_some_and(|end| end == "j2" || end == "jinja") {
        return Err(Error::Invalid(format!(
            "{} is a template; `asmcaps gen` renders it and checks the result",
            file.display()
        )));
    }
    Ok(())
}

/// Links are not followed, since a file's includes depend on the folder that it is named in.
fn without_dots(file: &Path) -> PathBuf {
    file.components()
        .filter(|part| *part != Component::CurDir)
        .collect()
}

/// A note on where an input was accepted with no second opinion.
fn unconfirmed(input: &Probe, matrix: &Matrix) -> Option<String> {
    let is_unconfirmed = |row: &&Row| {
        (row.results.get(input.id())).is_some_and(|cell| cell.confirmed == Some(false))
    };
    let rows = matrix.configs.iter().filter(is_unconfirmed);
    let names: IndexSet<&str> = rows.map(|row| row.name.as_str()).collect();
    (!names.is_empty()).then(|| {
        format!(
            "{}: unconfirmed on {}: no ptxas could judge the output; name a recent one with --toolchain",
            input.id(),
            Vec::from_iter(names).join(", ")
        )
    })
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
