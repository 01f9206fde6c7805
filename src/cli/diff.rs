use crate::Outcome;
use crate::options::OracleOptions;
use crate::output::{self, OutputOptions};
use asmcaps::report::{Comparison, Side};
use asmcaps::{Catalogue, Error, FailOn, Lang, Matrix, Probe, Result, Sweep};
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// Compare two saved matrices, two toolchains, two targets or two versions of a source
///
/// With source files, it compares their verdicts and their kernels' registers, spills and occupancy.
///
/// Exit status: 0 no differences that count, 1 differences, 2 could not tell.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  asmcaps diff gfx942 gfx950
  asmcaps diff clang-19 clang-22 --target 'gfx11*'
  asmcaps diff gfx1100 gfx1201 --isa --only 'v_wmma*'
  asmcaps diff matrix.json --fail-on loss
  asmcaps diff clang-19 clang-22 kernel.hip --target gfx942 --fail-on spills,occupancy
  asmcaps diff old/kernel.cu kernel.cu --target sm_90a")]
pub struct Diff {
    /// A saved matrix, a toolchain, a target or a source
    before: String,
    /// The same [default: the toolchain in use]
    after: Option<String>,
    /// Source files to check on both sides, in place of the catalogue
    files: Vec<String>,
    /// The language of the sources [default: by each file's name]
    #[arg(long)]
    lang: Option<Lang>,
    /// Link the sources with a bitcode library: a path, or libdevice
    #[arg(long, value_name = "LIBRARY")]
    link: Vec<PathBuf>,
    /// Compare every AMD or PTX instruction that the toolchain has, in place of the catalogue
    #[arg(long)]
    isa: bool,
    /// Which differences give exit status 1
    #[arg(
        long,
        value_name = "WHAT",
        default_value = "change",
        value_delimiter = ','
    )]
    fail_on: Vec<Failure>,
    /// Fail only if one of these probes is lost, or is supported nowhere
    #[arg(
        long,
        value_name = "GLOB",
        value_delimiter = ',',
        conflicts_with = "fail_on"
    )]
    require: Vec<String>,
    /// The same, from a file with an id or glob on each line, and # for comments
    #[arg(long, value_name = "FILE", conflicts_with = "fail_on")]
    require_file: Option<PathBuf>,
    /// Changes nothing: encodings are always recorded here
    #[arg(long = "encodings")]
    _encodings: bool,
    #[command(flatten)]
    output: OutputOptions,
    #[command(flatten)]
    oracle: OracleOptions,
}

#[derive(clap::ValueEnum, Clone, Copy)]
enum Failure {
    /// Any difference
    Change,
    /// A lost probe, a lower limit, or a new alias with another meaning
    Loss,
    /// A loss, or a kernel that spills more
    Spills,
    /// A loss, or a kernel of which the chip holds fewer waves
    Occupancy,
}

impl Diff {
    pub fn run(self) -> Result<Outcome> {
        let fail_on = self.fail_on()?;
        let OracleOptions {
            targets,
            probes,
            tools,
            matrix,
        } = &self.oracle;
        let (database, flags) = (targets.database()?, targets.flags(Sweep::Defaults)?);
        let side = |text: &String| match self.is_source(text) {
            true => self.source(text).map(Side::Source),
            false => Side::parse(text, &database, &flags),
        };
        let (after, files) = self.second_side_and_files()?;
        let mut sides = [side(&self.before)?, after.map_or(Ok(Side::Current), side)?];
        let sources = files.iter().map(|file| self.source(file));
        let sources = sources.collect::<Result<Catalogue>>()?;
        if let Some(path) = matrix {
            let ([before, after], matrix) = (sides, Matrix::load(path)?);
            sides = [before.answered_by(&matrix)?, after.answered_by(&matrix)?];
        }
        // A variable in the environment must not narrow a guard.
        let has_saved = sides.iter().any(|side| matches!(side, Side::Saved(_)));
        let has_sources = !files.is_empty() || matches!(sides[0], Side::Source(_));
        let list = match sides[0] {
            Side::Target(_) => targets.list(),
            _ if has_sources && !has_saved => Some(targets.required_list()?),
            _ => (targets.list()).filter(|_| !has_saved || !targets.target.is_empty()),
        };
        let sweep = match (has_saved, has_sources) {
            (true, _) => Sweep::All,
            (_, true) => Sweep::Defaults,
            _ => Sweep::Waves,
        };
        let scope = Comparison {
            catalogue: if has_sources {
                sources
            } else {
                probes.unfiltered()?
            },
            census: self.isa,
            only: probes.only.clone(),
            targets: list,
            flags: targets.flags(sweep)?,
        };
        let [before, after] = scope.matrices(&tools.prober(database.clone())?, &sides)?;

        let diff = asmcaps::Diff::new(&before, &after);
        let verdict = diff.passes(&fail_on).and_then(|passes| {
            scope.ensure_targets_known(&database, [&before, &after])?;
            Ok(passes)
        });
        let report = diff.render(self.output.format(), &self.output.render_options(true));
        self.output.write_report(report, verdict.is_err())?;
        let passes = verdict?;
        for pattern in diff.unmet(&fail_on) {
            output::note(format!(
                "`{pattern}` is required, and no config supports it"
            ));
        }
        Ok(passes.into())
    }

    /// Whether a word in the place of a side names a source.
    fn is_source(&self, word: &str) -> bool {
        let is_text =
            || !word.ends_with(".json") && !word.contains(".so") && which::which(word).is_err();
        let has_lang = Lang::of_file(word).is_some() && !Path::new(word).is_dir();
        has_lang || self.lang.is_some() && Path::new(word).is_file() && is_text()
    }

    fn source(&self, file: &str) -> Result<Arc<Probe>> {
        let source = Probe::from_file(file, self.lang)?;
        source.with_libraries(&self.link).map(Arc::new)
    }

    /// After a side that is no source, a source is the first of the files.
    fn second_side_and_files(&self) -> Result<(Option<&String>, Vec<&String>)> {
        let has_versions = self.is_source(&self.before);
        let is_side = |word: &&String| has_versions || !self.is_source(word);
        let (side, mut files): (Vec<_>, Vec<_>) = self.after.iter().partition(is_side);
        files.extend(&self.files);
        let probes = &self.oracle.probes;
        let asks_probes = self.isa || !probes.only.is_empty() || !probes.probes.is_empty();
        let fault = match (has_versions, files.is_empty()) {
            (true, false) => {
                "two versions of a source take no more files; to compare toolchains, give them first"
            }
            (true, _) | (_, false) if asks_probes => {
                "--isa, --only and --probes do not go with source files"
            }
            _ => return Ok((side.first().copied(), files)),
        };
        Err(Error::Invalid(fault.into()))
    }

    fn fail_on(&self) -> Result<FailOn> {
        let mut required = self.require.clone();
        if let Some(file) = &self.require_file {
            let text = asmcaps::plumbing::read_source(file)?;
            let lines = text.lines().filter_map(|line| line.split('#').next());
            required.extend(lines.flat_map(str::split_whitespace).map(String::from));
        }
        if self.require_file.is_some() || !required.is_empty() {
            return Ok(FailOn::Required(required));
        }
        let each = self.fail_on.iter().map(|failure| match failure {
            Failure::Change => FailOn::Change,
            Failure::Loss => FailOn::Loss,
            Failure::Spills => FailOn::Spills,
            Failure::Occupancy => FailOn::Occupancy,
        });
        Ok(FailOn::Any(each.collect()))
    }
}
