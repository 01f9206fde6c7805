//! `verify` for each input of a batch.

use super::input::{Source, clean, snippet_name};
use crate::options::{TargetOptions, ToolOptions};
use asmcaps::query::{Input, Verification, Verifier};
use asmcaps::{Config, Error, Lang, Result};
use serde::{Deserialize, Serialize};

/// How many inputs are read before they are verified, for a library can be large.
const AT_ONCE: usize = 64;

#[derive(clap::Args)]
pub struct Verify {
    /// The language of source [default: by a file's name, or amdgcn]
    #[arg(long)]
    lang: Option<Lang>,
    /// Set a rule aside
    #[arg(long, value_name = "RULE", value_delimiter = ',')]
    allow: Vec<String>,
    /// Give the mended source too. No file is changed
    #[arg(long)]
    fix: bool,
    #[command(flatten)]
    targets: TargetOptions,
    #[command(flatten)]
    tools: ToolOptions,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = r#"expected a text, {"file": PATH} or {"bytes": [...]}"#)]
pub enum Code {
    Source(Source),
    Bytes { bytes: Vec<u8> },
}

#[derive(Serialize)]
pub struct Verified {
    pub holds: bool,
    verifications: Vec<Verification>,
    source: Option<String>,
}

impl Verified {
    /// Code that was not followed to its end is neither clean nor faulty.
    fn new(verifications: Vec<Verification>, source: Option<String>) -> Result<Self> {
        let mut lost = (verifications.iter()).filter_map(|it| Some((it, it.lost.first()?)));
        if let Some((Verification { input, target, .. }, why)) = lost.next() {
            let why = format!("could not follow {input} on {target}: {why}");
            return Err(Error::NoVerdict(why));
        }
        Ok(Self {
            holds: verifications.iter().all(Verification::is_clean),
            verifications,
            source,
        })
    }
}

impl Verify {
    pub fn run(&self, codes: &[Code]) -> Result<Vec<Result<Verified>>> {
        let prober = self.tools.prober(self.targets.database()?)?;
        let verifier = Verifier::new(&prober);
        let verifier = (self.allow.iter()).try_fold(verifier, |it, rule| it.allow(rule))?;
        let listed = self.targets.list().map(|_| self.targets.configs(&prober));
        let listed = listed.transpose()?.unwrap_or_default();
        // A build's variables speak for source, and say nothing of a code object.
        let given = self.targets.given().map_or(&[][..], |_| &listed);

        let read = |(index, code)| self.read(&verifier, code, index, given);
        let mut read = codes.iter().enumerate().map(read).peekable();
        let mut results = Vec::new();
        while read.peek().is_some() {
            let some = Vec::from_iter(read.by_ref().take(AT_ONCE));
            match self.fix {
                true => results.extend(some.into_iter().map(|inputs| mend(&verifier, &inputs?, &listed))),
                false => results.extend(verify(&verifier, some, given, &listed)),
            }
        }
        Ok(results)
    }

    /// One source, or any number of code objects.
    fn read(&self, verifier: &Verifier, code: &Code, index: usize, given: &[Config]) -> Result<Vec<Input>> {
        let name = snippet_name(index);
        let inputs = match code {
            Code::Source(Source::File { file }) => verifier.open(file, given).collect::<Result<_>>()?,
            Code::Source(Source::Text(text)) => vec![Input::from_bytes(&name, clean(text, &name)?)],
            Code::Bytes { bytes } => vec![Input::from_bytes(&name, bytes.clone())],
        };
        let in_language = |input| self.lang.into_iter().fold(input, Input::lang);
        Ok(Vec::from_iter(inputs.into_iter().map(in_language)))
    }
}

fn mend(verifier: &Verifier, inputs: &[Input], configs: &[Config]) -> Result<Verified> {
    let mended = verifier.mend(&inputs[0], configs)?;
    let source = String::from_utf8_lossy(mended.bytes()).into();
    Verified::new(mended.verifications, Some(source))
}

/// All the inputs run in parallel, and each question takes its share of the results.
fn verify(
    verifier: &Verifier,
    questions: Vec<Result<Vec<Input>>>,
    for_objects: &[Config],
    for_source: &[Config],
) -> Vec<Result<Verified>> {
    let configs = [for_source, for_objects];
    let mut by_kind = [Vec::new(), Vec::new()];
    let shares = Vec::from_iter(questions.into_iter().map(|inputs| {
        let inputs = inputs?;
        let (kind, count) = match inputs[0].is_code_object() {
            true => (1, inputs.len()),
            false => (0, for_source.len().max(1)),
        };
        by_kind[kind].extend(inputs);
        Result::Ok((kind, count))
    }));
    let mut results = [0, 1].map(|kind| verifier.verify_all(&by_kind[kind], configs[kind]).into_iter());
    Vec::from_iter(shares.into_iter().map(|share| {
        let (kind, count) = share?;
        let own = Vec::from_iter(results[kind].by_ref().take(count));
        Verified::new(own.into_iter().collect::<Result<_>>()?, None)
    }))
}
