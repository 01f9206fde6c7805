//! The snippets, files and templates of a batch.

use asmcaps::plumbing::read_source_from;
use asmcaps::{Config, Error, Lang, Probe, Result, Template};
use serde::Deserialize;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

#[derive(Deserialize)]
#[serde(untagged, expecting = r#"expected a text, or {"file": PATH}"#)]
pub enum Source {
    Text(String),
    File { file: PathBuf },
}

/// A template, with what `gen` takes as options.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Order {
    template: Source,
    #[serde(default)]
    set: BTreeMap<String, asmcaps::target::Fact>,
    #[serde(default)]
    variant: BTreeMap<String, String>,
    #[serde(default)]
    allow: Vec<String>,
}

#[derive(clap::Args)]
pub struct Reading {
    /// The language [default: by a file's name, and the targets' assembly language for a text]
    #[arg(long)]
    lang: Option<Lang>,
    /// Link a bitcode library: a path, or libdevice
    #[arg(long, value_name = "LIBRARY")]
    link: Vec<PathBuf>,
}

impl Reading {
    pub fn probe(&self, source: &Source, index: usize, configs: &[Config]) -> Result<Probe> {
        let probe = match source {
            Source::File { file } => {
                crate::check::ensure_not_template(file)?;
                Probe::from_file(file, self.lang)?
            }
            Source::Text(text) => {
                let name = snippet_name(index);
                Probe::from_text(&name, self.lang_of_text(configs), clean(text, &name)?)
            }
        };
        probe.with_libraries(&self.link)
    }

    pub fn template(&self, order: &Order, configs: &[Config]) -> Result<Template> {
        const NAME: &str = "<template>";
        let mut template = match &order.template {
            Source::File { file } => Template::from_file(file, self.lang)?,
            Source::Text(text) => {
                Template::from_text(NAME, self.lang_of_text(configs), clean(text, NAME)?)
            }
        };
        for (name, value) in &order.set {
            template = template.set(name, value);
        }
        for (id, name) in &order.variant {
            template = template.variant(id, name);
        }
        template = order.allow.iter().fold(template, |it, rule| it.allow(rule));
        Ok(self.link.iter().fold(template, Template::link))
    }

    fn lang_of_text(&self, configs: &[Config]) -> Lang {
        self.lang.unwrap_or(configs[0].target().family.main_lang())
    }
}

pub fn snippet_name(index: usize) -> String {
    format!("<snippet {index}>")
}

/// A text as it would be read from a file. A file's name in its place would only earn a wrong "no".
pub fn clean(text: &str, name: &str) -> Result<String> {
    let is_one_word = !text.contains(char::is_whitespace);
    if Lang::of_file(text).is_some() && (is_one_word || Path::new(text).is_file()) {
        return Err(Error::Invalid(format!(
            r#"{name} is the name of a file, and not code: give {{"file": {text:?}}}, or in Python a Path"#
        )));
    }
    read_source_from(text.as_bytes(), name)
}
