use crate::options::OracleOptions;
use crate::{Outcome, output};
use asmcaps::{Config, Error, Lang, Oracle, Result, Template};
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

/// Stands for the config in an output file's name.
const TARGET: &str = "{target}";

/// Expand a kernel template, or write the matrix out as macros or constants
///
/// The toolchain checks the output before anything is written.
#[derive(clap::Args)]
#[command(name = "gen", after_help = "Examples:
  asmcaps gen gemm.s.j2 --target gfx942
  asmcaps gen gemm.s.j2 --target gfx942,gfx1100 --object -o 'gemm-{target}.hsaco'
  asmcaps gen --emit asm --target gfx1201 -o ops.inc")]
pub struct Generate {
    /// A kernel template
    #[arg(required_unless_present = "emit", conflicts_with = "emit")]
    template: Option<PathBuf>,
    /// What to write, in place of a template
    #[arg(long, value_name = "FORM")]
    emit: Option<Emit>,
    /// Write a loadable code object, not the source
    #[arg(long, requires = "output", conflicts_with_all = ["emit", "matrix"])]
    object: bool,
    /// The template's language [default: by its name, or the target's assembly language]
    #[arg(long, conflicts_with = "emit")]
    lang: Option<Lang>,
    /// Give the template a variable
    #[arg(long, value_name = "NAME=VALUE", value_parser = pair, conflicts_with = "emit")]
    set: Vec<(String, String)>,
    /// Use this variant of an operation, not the best one
    #[arg(long, value_name = "ID=NAME", value_parser = pair, conflicts_with = "emit")]
    variant: Vec<(String, String)>,
    /// Link a bitcode library: a path, or libdevice
    #[arg(long, value_name = "LIBRARY", conflicts_with = "emit")]
    link: Vec<PathBuf>,
    /// Write to this file. With several targets, {target} in its name stands for each
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Also write a Makefile rule with every file that the output depends on
    #[arg(long, value_name = "FILE", requires = "output", conflicts_with = "emit")]
    depfile: Option<PathBuf>,
    #[command(flatten)]
    oracle: OracleOptions,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Emit {
    /// An assembler include file with a macro for each operation
    Asm,
}

fn pair(text: &str) -> Result<(String, String), &'static str> {
    text.split_once('=').map(|(name, value)| (name.into(), value.into())).ok_or("it needs an `=`")
}

impl Generate {
    pub fn run(self) -> Result<Outcome> {
        let (oracle, configs) = self.oracle.open()?;
        match (&self.template, self.emit) {
            (Some(path), _) => self.expand(path, &oracle, &configs)?,
            (None, Some(Emit::Asm) | None) => {
                let configs = oracle.usable(Lang::Amdgcn, &configs)?;
                let files = self.files(&configs)?;
                let texts = oracle.for_each(&configs, |config| oracle.macros(config))?;
                files.iter().zip(texts).try_for_each(|(file, text)| output::write(file.as_deref(), text))?;
            }
        }
        Ok(Outcome::Yes)
    }

    /// The output file for each config, or `None` for standard output.
    fn files(&self, configs: &[Config]) -> Result<Vec<Option<PathBuf>>> {
        let pattern = self.output.as_deref().and_then(Path::to_str).filter(|name| name.contains(TARGET));
        if configs.len() > 1 && pattern.is_none() {
            return Err(Error::Invalid(format!("this makes one file for each of {} configs; give -o a name with {TARGET} in it", configs.len())));
        }
        Ok(configs.iter().map(|config| pattern.map(|name| name.replace(TARGET, &config.file_stem()).into()).or(self.output.clone())).collect())
    }

    fn expand(&self, path: &Path, oracle: &Oracle, configs: &[Config]) -> Result<()> {
        let lang = self.lang.or(Lang::of_file(path)).unwrap_or(configs[0].target().family.main_lang());
        let mut template = self.link.iter().fold(Template::from_file(path, Some(lang))?, Template::link);
        template = self.set.iter().fold(template, |template, (name, value)| template.set(name, value));
        template = self.variant.iter().fold(template, |template, (id, name)| template.variant(id, name));
        let configs = oracle.usable(lang, configs)?;
        let files = self.files(&configs)?;
        let results = oracle.for_each(&configs, |config| if self.object { oracle.compile(&template, config) } else { oracle.generate(&template, config) })?;

        let mut inputs: BTreeSet<PathBuf> = results.iter().flat_map(|generated| generated.files.iter().cloned()).collect();
        inputs.extend(self.oracle.files());
        let is_input = |file: &&PathBuf| file.canonicalize().is_ok_and(|file| inputs.iter().any(|input| input.canonicalize().is_ok_and(|input| input == file)));
        if let Some(file) = files.iter().flatten().find(is_input) {
            return Err(Error::Invalid(format!("{} is an input, and would be overwritten", file.display())));
        }
        for (file, generated) in files.iter().zip(results) {
            output::write(file.as_deref(), generated.object.unwrap_or(generated.source.into()))?;
        }
        if let Some(depfile) = &self.depfile {
            inputs.extend(oracle.prober().tool_files());
            output::write(Some(depfile), format!("{}:{}\n", make_words(files.iter().flatten()).trim_start(), make_words(&inputs)))?;
        }
        Ok(())
    }
}

fn make_words<'a>(paths: impl IntoIterator<Item = &'a PathBuf>) -> String {
    let escape = |path: &PathBuf| std::path::absolute(path).unwrap_or_default().to_string_lossy().replace(' ', "\\ ").replace('#', "\\#").replace('$', "$$");
    paths.into_iter().map(|path| format!(" {}", escape(path))).collect()
}
