use crate::Outcome;
use crate::options::{TargetOptions, ToolOptions};
use crate::output::{self, OutputOptions};
use asmcaps::matrix::{Cell, Status};
use asmcaps::plumbing::some_of;
use asmcaps::target::Family;
use asmcaps::{Format, Result, Row};

/// List every instruction that the toolchain has for an AMD or NVIDIA target
#[derive(clap::Args)]
#[command(after_help = "Examples:
  asmcaps isa --target gfx950 '*fp4*'
  asmcaps isa --target gfx1100,gfx1201 'v_wmma*'
  asmcaps isa --target h100 'redux*' cp.async.cg
  asmcaps isa --target mi300x -o isa.json")]
pub struct Isa {
    /// Take only the instructions that match, and any feature or builtin that is named
    #[arg(value_name = "GLOB")]
    globs: Vec<String>,
    /// The same, as in other commands
    #[arg(long, value_name = "GLOB", value_delimiter = ',')]
    only: Vec<String>,
    /// Changes nothing: encodings are always recorded here
    #[arg(long = "encodings")]
    _encodings: bool,
    #[command(flatten)]
    targets: TargetOptions,
    #[command(flatten)]
    output: OutputOptions,
    #[command(flatten)]
    tools: ToolOptions,
}

impl Isa {
    pub fn run(self) -> Result<Outcome> {
        let prober = self.tools.prober(self.targets.database()?)?;
        let configs = self.targets.configs(&prober)?;
        let only = [self.globs, self.only].concat();
        let matrix = prober.lowerings(true).census(&configs, &only)?;
        let is_listed = |family| [Family::Amdgpu, Family::Nvidia].contains(&family);
        if !configs.iter().all(|it| is_listed(it.target().family)) {
            output::note("only the AMD and NVIDIA targets are listed");
        }
        matrix.configs.iter().try_for_each(Row::ensure_ok)?;
        match &matrix.configs[..] {
            [row] if self.output.format() == Format::Table => {
                self.output.write(listing(row, &only))?;
                matrix.notes.iter().chain(&row.notes).for_each(output::note);
                let (count, name, tool) = (supported(row), &row.name, &row.toolchain);
                output::note(format!("{count} found for {name} by {tool}"));
                matrix.ensure_no_errors()?;
            }
            _ => self
                .output
                .show(&matrix, true)
                .and(matrix.ensure_no_errors())?,
        }
        let mut cells = matrix.configs.iter().flat_map(|row| row.results.values());
        Ok(if matrix.configs.iter().any(|row| supported(row) > 0) {
            Outcome::Yes
        } else if cells.any(|cell| cell.status == Status::Misleading) {
            Outcome::CouldNotTell
        } else {
            Outcome::No
        })
    }
}

fn supported(row: &Row) -> usize {
    row.results
        .values()
        .filter(|cell| cell.status == Status::Supported)
        .count()
}

/// What the target lacks is left out, unless it was named.
fn listing(row: &Row, only: &[String]) -> String {
    let text = |text: &Option<std::sync::Arc<str>>| text.as_deref().unwrap_or_default().to_owned();
    let shown = row.results.iter().filter(|(name, cell)| {
        cell.status != Status::Unsupported || only.iter().any(|it| it.eq_ignore_ascii_case(name))
    });
    let lines = shown.map(|(name, cell)| {
        let (code, example) = match &cell.encoding {
            Some(bytes) => (bytes.to_string(), text(&cell.text)),
            None => (some_of(&cell.counted_instructions()), String::new()),
        };
        [name.to_string(), remark(cell), code, example]
    });
    output::columns(lines)
}

fn remark(cell: &Cell) -> String {
    match (&cell.diagnostic, &cell.alias_of) {
        (Some(why), _) if cell.status == Status::Misleading => {
            let advice = cell.use_instead.as_ref().map(|id| format!("; use `{id}`"));
            format!("misleading: {why}{}", advice.unwrap_or_default())
        }
        (Some(why), _) => why.to_string(),
        (_, Some(mnemonic)) => format!("alias of {mnemonic}"),
        _ => {
            let lowering = cell.lowering.map(|it| it.to_string());
            let member = cell.answered_by.as_ref().map(|id| format!("as {id}"));
            let forms = (!cell.forms.is_empty()).then(|| cell.forms.join(","));
            Vec::from_iter([forms, lowering, member].into_iter().flatten()).join(" ")
        }
    }
}
