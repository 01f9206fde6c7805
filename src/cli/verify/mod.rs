mod findings;

use crate::Outcome;
use crate::options::{TargetOptions, ToolOptions};
use crate::output::{self, OutputOptions};
use asmcaps::query::{Change, Input, Verification, Verifier};
use asmcaps::{Config, Error, Format, Lang, Prober, Result};
use findings::Findings;
use indexmap::IndexSet;
use std::io::{IsTerminal, Read};
use std::path::{Path, PathBuf};

/// How much is read before it is verified. Findings take some times as much.
const BATCH_BYTES: usize = 16 << 20;
const MAX_PIPED_BYTES: u64 = 1 << 30;

/// Say whether AMD code will run rightly: its waits, wait states and kernel descriptors
#[derive(clap::Args)]
#[command(after_help = "Examples:
  asmcaps verify kernel.s --target gfx942
  asmcaps verify kernel.hip --target gfx942 --fix
  asmcaps verify -e 'ds_read_b32 v1, v0' -e 'v_mov_b32 v2, v1' --target gfx942 --format json")]
pub struct Verify {
    /// Assembly, HIP, code objects, or programs and libraries that hold them; - or none is standard input
    files: Vec<PathBuf>,
    /// Verify this text; each use adds a line
    #[arg(short = 'e', long, value_name = "TEXT", allow_hyphen_values = true)]
    text: Vec<String>,
    /// The language of source [default: by the file's name, or amdgcn]
    #[arg(long)]
    lang: Option<Lang>,
    /// Set a rule aside
    #[arg(long, value_name = "RULE", value_delimiter = ',')]
    allow: Vec<String>,
    /// List the rules
    #[arg(long, conflicts_with_all = ["files", "text", "fix"])]
    rules: bool,
    /// Mend the source in place, or into the file that -o names. Text goes to standard output
    #[arg(long)]
    fix: bool,
    /// Let --fix change included files too
    #[arg(long, requires = "fix", conflicts_with = "output")]
    fix_includes: bool,
    #[command(flatten)]
    targets: TargetOptions,
    #[command(flatten)]
    output: OutputOptions,
    #[command(flatten)]
    tools: ToolOptions,
}

/// What has come of the inputs so far.
struct Report {
    outcome: Outcome,
    /// Each verification as a line of JSON, if that is the format.
    json: Option<String>,
    findings: Findings,
    errors: Vec<String>,
    changes: Vec<Change>,
    /// Mended source for standard output.
    mended: Option<Vec<u8>>,
}

impl Verify {
    pub fn run(self) -> Result<Outcome> {
        let rules = Verifier::rules().map(|(name, summary)| [name.into(), summary.into()]);
        let named = Verifier::rules().collect::<indexmap::IndexMap<_, _>>();
        // This also refuses a format that is neither.
        let rules = (self.output).table_or_json("verify", output::columns(rules), &named)?;
        if self.rules {
            return self.output.write(rules).map(|()| Outcome::Yes);
        }
        if let Some(file) = &self.output.output
            && !self.fix
            && !self.files.contains(file)
            && Lang::of_file(file).is_some()
        {
            return Err(Error::Invalid(format!(
                "without --fix, -o takes the report, and {} is named like source",
                file.display()
            )));
        }
        let prober = self.tools.prober(self.targets.database()?)?;
        let verifier = Verifier::new(&prober).mend_includes(self.fix_includes);
        let verifier = (self.allow.iter()).try_fold(verifier, |it, rule| it.allow(rule))?;
        let mut report = Report {
            outcome: Outcome::Yes,
            json: (self.output.format() == Format::Json).then(String::new),
            findings: Findings::default(),
            errors: Vec::new(),
            changes: Vec::new(),
            mended: None,
        };
        match self.fix {
            true => self.mend(&verifier, &prober, &mut report)?,
            false => self.verify(&verifier, &prober, &mut report)?,
        }
        self.show(report)
    }

    /// Each input's file. `None` stands for the text.
    fn inputs(&self) -> Result<Vec<Option<&Path>>> {
        let files = IndexSet::<&Path>::from_iter(self.files.iter().map(PathBuf::as_path));
        let text = (!self.text.is_empty()).then_some(None);
        let mut inputs = Vec::from_iter(text.into_iter().chain(files.into_iter().map(Some)));
        if inputs.is_empty() {
            if std::io::stdin().is_terminal() {
                let advice = "nothing to verify: give a file, or -e TEXT";
                return Err(Error::Invalid(advice.into()));
            }
            inputs.push(Some(Path::new("-")));
        }
        Ok(inputs)
    }

    fn read(&self, file: Option<&Path>) -> Result<Input> {
        Ok(match file {
            None => Input::from_bytes("<text>", self.text.join("\n") + "\n"),
            Some(file) if file == "-" => {
                let (mut bytes, path) = (Vec::new(), "<stdin>".into());
                let read = std::io::stdin()
                    .take(MAX_PIPED_BYTES)
                    .read_to_end(&mut bytes);
                read.map_err(|cause| Error::Io { path, cause })?;
                Input::from_bytes("<stdin>", bytes)
            }
            Some(file) => Input::from_file(file)?,
        })
    }

    fn in_language(&self, input: Input) -> Input {
        self.lang.into_iter().fold(input, Input::lang)
    }

    fn verify(&self, verifier: &Verifier, prober: &Prober, report: &mut Report) -> Result<()> {
        // A build's variables speak for source, and say nothing of a code object.
        let given = self.targets.given().map(|_| self.targets.configs(prober));
        let given = given.transpose()?;
        let mut for_source = given.clone();
        let mut flush = |batch: &mut Vec<Input>, report: &mut Report| {
            for inputs in batch.chunk_by(|a, b| a.is_code_object() == b.is_code_object()) {
                let configs: &[Config] = match &mut for_source {
                    _ if inputs[0].is_code_object() => given.as_deref().unwrap_or_default(),
                    Some(configs) => configs,
                    none if self.targets.list().is_some() => {
                        none.insert(self.targets.configs(prober)?)
                    }
                    None => &[],
                };
                let results = verifier.verify_all(inputs, configs);
                results.into_iter().for_each(|result| report.add(result));
            }
            batch.clear();
            Ok(())
        };
        let (mut batch, mut bytes) = (Vec::new(), 0);
        for file in self.inputs()? {
            let named = file.filter(|file| *file != "-");
            let piped = named.is_none().then(|| self.read(file));
            let asked = given.as_deref().unwrap_or_default();
            let opened = named.into_iter().flat_map(|it| verifier.open(it, asked));
            for input in piped.into_iter().chain(opened) {
                match input {
                    Ok(input) => {
                        bytes += input.size();
                        batch.push(self.in_language(input));
                    }
                    Err(error) => report.add(Err(error)),
                }
                if bytes >= BATCH_BYTES {
                    bytes = 0;
                    flush(&mut batch, report)?;
                }
            }
        }
        flush(&mut batch, report)
    }

    /// One input after another, since two may include the same file.
    fn mend(&self, verifier: &Verifier, prober: &Prober, report: &mut Report) -> Result<()> {
        let (inputs, elsewhere) = (self.inputs()?, self.output.output.as_deref());
        let is_piped = |file: &Option<&Path>| file.is_none_or(|file| file == "-");
        if inputs.len() > 1 && (elsewhere.is_some() || inputs.iter().any(is_piped)) {
            return Err(Error::Invalid(
                "--fix takes one input, unless all are files to be mended in place".into(),
            ));
        }
        let configs = self.targets.list().map(|_| self.targets.configs(prober));
        let configs = configs.transpose()?.unwrap_or_default();
        for file in inputs {
            let written = self.read(file).and_then(|input| {
                let mended = verifier.mend(&self.in_language(input), &configs)?;
                match elsewhere {
                    None => mended.save()?,
                    Some(file) if file == "-" => {}
                    Some(file) => output::write(Some(file), mended.bytes())?,
                }
                Ok(mended)
            });
            match written {
                Ok(mended) => {
                    if is_piped(&elsewhere.or(file)) {
                        report.mended = Some(mended.bytes().into());
                    }
                    report.changes.extend(mended.changes());
                    (mended.verifications.into_iter()).for_each(|it| report.add(Ok(it)));
                }
                Err(error) => report.add(Err(error)),
            }
        }
        Ok(())
    }

    fn show(&self, report: Report) -> Result<Outcome> {
        // With --fix, -o is for the source.
        let write = |text: String| match self.fix {
            true => output::write(None, text),
            false => self.output.write_report(text, !report.errors.is_empty()),
        };
        if let Some(lines) = report.json {
            let mut rest = serde_json::json!({ "errors": report.errors });
            if self.fix {
                rest["changes"] = serde_json::json!(report.changes);
            }
            if let Some(mended) = report.mended {
                rest["mended"] = String::from_utf8_lossy(&mended).into();
            }
            let mut json = lines;
            json.insert_str(0, "{\"verifications\":[");
            write(json + "\n]," + &rest.to_string()[1..] + "\n")?;
        } else if let Some(mended) = report.mended {
            output::write(None, mended)?;
            eprint!("{}", report.findings.describe(&report.changes, false));
        } else {
            let color = self.output.render_options(true).color;
            write(report.findings.describe(&report.changes, color))?;
        }
        Ok(report.outcome)
    }
}

impl Report {
    fn add(&mut self, result: Result<Verification>) {
        let verification = match result {
            Ok(verification) => verification,
            Err(error) => {
                output::complain(&error);
                self.outcome = Outcome::CouldNotTell;
                return self.errors.push(error.to_string());
            }
        };
        self.outcome = self.outcome.max(match verification.lost.is_empty() {
            true => verification.findings.is_empty().into(),
            false => Outcome::CouldNotTell,
        });
        match &mut self.json {
            Some(lines) => {
                *lines += if lines.is_empty() { "\n" } else { ",\n" };
                *lines += &serde_json::to_string(&verification).expect("it serialises");
            }
            None => self.findings.add(verification),
        }
    }
}
