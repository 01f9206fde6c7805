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
#[serde(
    untagged,
    expecting = r#"expected a text, {"file": PATH} or {"bytes": [...]}"#
)]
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
                true => results.extend(
                    some.into_iter()
                        .map(|inputs| mend(&verifier, &inputs?, &listed)),
                ),
                false => results.extend(verify(&verifier, some, given, &listed)),
            }
        }
        Ok(results)
    }

    /// One source, or any number of code objects.
    fn read(
        &self,
        verifier: &Verifier,
        code: &Code,
        index: usize,
        given: &[Config],
    ) -> Result<Vec<Input>> {
        let name = snippet_name(index);
        let inputs = match code {
            Code::Source(Source::File { file }) => {
                verifier.open(file, given).collect::<Result<_>>()?
            }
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
    let (mut objects, mut sources) = (Vec::new(), Vec::new());
    let counts = Vec::from_iter(questions.into_iter().map(|inputs| {
        let (own_objects, own_sources): (Vec<_>, Vec<_>) =
            inputs?.into_iter().partition(Input::is_code_object);
        let counts = (
            own_objects.len(),
            own_sources.len() * for_source.len().max(1),
        );
        objects.extend(own_objects);
        sources.extend(own_sources);
        Result::Ok(counts)
    }));
    let mut of_objects = verifier.verify_all(&objects, for_objects).into_iter();
    let mut of_sources = verifier.verify_all(&sources, for_source).into_iter();
    Vec::from_iter(counts.into_iter().map(|counts| {
        let (objects, sources) = counts?;
        let mut own = Vec::from_iter(of_objects.by_ref().take(objects));
        own.extend(of_sources.by_ref().take(sources));
        Verified::new(own.into_iter().collect::<Result<_>>()?, None)
    }))
}
