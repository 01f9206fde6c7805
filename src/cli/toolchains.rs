use crate::Outcome;
use crate::options::ToolOptions;
use crate::output::{OutputOptions, columns};
use asmcaps::plumbing::printable;
use asmcaps::target::Family;
use asmcaps::toolchain::Candidate;
use asmcaps::{Lang, Prober, Result, Targets};
use serde_json::json;
use std::sync::Arc;

/// Show the tools that were found, which is chosen for each language, and why
#[derive(clap::Args)]
#[command(mut_arg("format", |arg| arg.help("table or json [default: by the output file's name, or table]")))]
#[command(after_help = "Examples:
  asmcaps toolchains
  asmcaps toolchains --toolchain /opt/rocm")]
pub struct Toolchains {
    #[command(flatten)]
    output: OutputOptions,
    #[command(flatten)]
    tools: ToolOptions,
}

/// A language, or the files in it, and a family, with its tool or the reason that it has none.
type Choice<'a> = (String, Family, Result<&'a Candidate>);

impl Toolchains {
    pub fn run(self) -> Result<Outcome> {
        let prober = self.tools.prober(Targets::builtin())?;
        let candidates = prober.candidates()?;
        let candidate = |tool| {
            let is_it = |candidate: &&Candidate| {
                candidate
                    .tool
                    .as_ref()
                    .is_ok_and(|found| Arc::ptr_eq(found, &tool))
            };
            candidates
                .iter()
                .find(is_it)
                .expect("a chosen tool was a candidate")
        };
        let mut choices: Vec<Choice> = Vec::new();
        for family in Family::ALL {
            for lang in Lang::all().filter(|lang| lang.families().contains(&family)) {
                let [probes, files] = [Prober::tool, Prober::tool_for_sources]
                    .map(|tool| tool(&prober, lang, family).map(candidate));
                let path = |choice: &Result<&Candidate>| Some(choice.as_ref().ok()?.path.clone());
                let differs = path(&probes) != path(&files);
                choices.push((lang.to_string(), family, probes));
                choices.extend(differs.then(|| (format!("{lang} files"), family, files)));
            }
        }
        let (table, json) = (table(&candidates, &choices), to_json(&candidates, &choices));
        let text = self.output.table_or_json("toolchains", table, &json)?;
        self.output.write(text)?;
        if choices.iter().all(|(_, _, choice)| choice.is_err()) {
            choices.swap_remove(0).2?;
        }
        Ok(Outcome::Yes)
    }
}

fn name(candidate: &Candidate) -> String {
    candidate
        .tool
        .as_ref()
        .map_or("unusable".into(), |tool| tool.name())
}

fn table(candidates: &[Candidate], choices: &[Choice]) -> String {
    let mut found = vec![["Found", "in", "at"].map(String::from)];
    found.extend(candidates.iter().map(|candidate| {
        [
            format!("  {}", name(candidate)),
            candidate.place.clone(),
            candidate.path.display().to_string(),
        ]
    }));
    let mut chosen = vec![["Chosen", "for", "because"].map(String::from)];
    chosen.extend(choices.iter().map(|(lang, family, choice)| {
        let (tool, why) = match choice {
            Ok(candidate) => (name(candidate), candidate.why_chosen()),
            Err(error) => (
                "none".into(),
                error.to_string().lines().next().unwrap_or_default().into(),
            ),
        };
        [format!("  {tool}"), format!("{lang} on {family}"), why]
    }));
    let unusable = candidates.iter().filter_map(|candidate| {
        let why = candidate.tool.as_ref().err()?;
        Some(format!("\n{}: {why}\n", candidate.path.display()))
    });
    columns(found) + &printable(&unusable.collect::<String>()) + "\n" + &columns(chosen)
}

fn to_json(candidates: &[Candidate], choices: &[Choice]) -> serde_json::Value {
    let found = candidates.iter().map(|candidate| {
        json!({ "name": name(candidate), "path": candidate.path.to_string_lossy(), "place": candidate.place, "error": candidate.tool.as_ref().err() })
    });
    let chosen = choices.iter().map(|(lang, family, choice)| match choice {
        Ok(candidate) => json!({ "lang": lang, "family": family, "name": name(candidate), "path": candidate.path.to_string_lossy(), "why": candidate.why_chosen() }),
        Err(error) => json!({ "lang": lang, "family": family, "error": error.to_string() }),
    });
    json!({ "found": found.collect::<Vec<_>>(), "chosen": chosen.collect::<Vec<_>>() })
}
