use crate::options::OracleOptions;
use crate::{Outcome, output};
use asmcaps::{Config, Error, FactsForm, Lang, LitSuite, Oracle, Result, Template};
use serde_json::json;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

/// Stands for the config in an output file's name.
const TARGET: &str = "{target}";

/// Expand a kernel template, or write the matrix out as macros or constants
///
/// The toolchain checks the output before anything is written. In AMD assembly, missing waits and
/// wait states are put in, each with a comment, and the result has passed `verify`.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  asmcaps gen gemm.s.j2 --target gfx942
  asmcaps gen gemm.s.j2 --target gfx942,gfx1100 --object -o 'gemm-{target}.hsaco'
  asmcaps gen --emit asm --target gfx1201 -o ops.inc
  asmcaps gen --emit c --target gfx942,gfx1100,sm_90a -o caps.h")]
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
    /// Make a condition of the template, as its `require` does
    #[arg(long, value_name = "EXPRESSION", conflicts_with = "emit")]
    require: Vec<String>,
    /// Set a rule of `verify` aside. `unfollowed` lets through AMD code that cannot be followed
    #[arg(
        long,
        value_name = "RULE",
        value_delimiter = ',',
        conflicts_with = "emit"
    )]
    allow: Vec<String>,
    /// For build systems: print as JSON which targets can have the template, and what it depends on
    #[arg(long, conflicts_with_all = ["emit", "object"])]
    plan: bool,
    #[command(flatten)]
    oracle: OracleOptions,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Emit {
    /// An assembler include file with a macro for each operation
    Asm,
    /// A header of feature macros for C, C++, HIP and CUDA
    C,
    /// Rust constants
    Rust,
    /// CMake variables
    Cmake,
    /// A Python module
    Python,
    /// Tests for LLVM's lit, one file a case, in the folder that -o names
    Lit,
}

fn pair(text: &str) -> Result<(String, String), &'static str> {
    text.split_once('=')
        .map(|(name, value)| (name.into(), value.into()))
        .ok_or("it needs an `=`")
}

impl Generate {
    pub fn run(self) -> Result<Outcome> {
        let (oracle, configs) = self.oracle.open()?;
        match (&self.template, self.emit) {
            (Some(path), _) => self.expand(path, &oracle, &configs)?,
            (None, Some(Emit::C)) => self.facts(FactsForm::C, &oracle, &configs)?,
            (None, Some(Emit::Rust)) => self.facts(FactsForm::Rust, &oracle, &configs)?,
            (None, Some(Emit::Cmake)) => self.facts(FactsForm::Cmake, &oracle, &configs)?,
            (None, Some(Emit::Python)) => self.facts(FactsForm::Python, &oracle, &configs)?,
            (None, Some(Emit::Lit)) => self.lit(&oracle, &configs)?,
            (None, Some(Emit::Asm) | None) => {
                let configs = oracle.usable(Lang::Amdgcn, &configs)?;
                self.write_each(&oracle, &configs, |config| oracle.macros(config))?;
            }
        }
        Ok(Outcome::Yes)
    }

    /// One file for all the configs, unless its name asks for one each.
    fn facts(&self, form: FactsForm, oracle: &Oracle, configs: &[Config]) -> Result<()> {
        if !self
            .output
            .as_ref()
            .is_some_and(|name| name.to_string_lossy().contains(TARGET))
        {
            return output::write(self.output.as_deref(), oracle.facts(form, configs)?);
        }
        self.write_each(oracle, configs, |config| {
            oracle.facts(form, std::slice::from_ref(config))
        })
    }

    fn lit(&self, oracle: &Oracle, configs: &[Config]) -> Result<()> {
        let folder = self.output.as_deref().filter(|_| oracle.is_live());
        let folder = folder.ok_or_else(|| {
            Error::Invalid(
                "--emit lit needs -o FOLDER, and a toolchain in place of --matrix".into(),
            )
        })?;
        let suite = LitSuite::new(oracle.prober(), oracle.catalogue(), configs)?;
        suite.notes().iter().for_each(output::note);
        suite.write(folder)
    }

    /// Makes one output for each config, and writes none of them unless all succeed.
    fn write_each<T: AsRef<[u8]> + Send>(
        &self,
        oracle: &Oracle,
        configs: &[Config],
        make: impl Fn(&Config) -> Result<T> + Sync,
    ) -> Result<()> {
        let files = self.files(configs)?;
        let outputs = oracle.for_each(configs, make)?;
        match (&files[..], &outputs[..]) {
            ([file], [data]) => output::write(file.as_deref(), data),
            _ => output::write_all(&Vec::from_iter(files.iter().flatten().zip(outputs))),
        }
    }

    /// The output file for each config, or `None` for standard output.
    fn files(&self, configs: &[Config]) -> Result<Vec<Option<PathBuf>>> {
        let pattern = self
            .output
            .as_deref()
            .and_then(Path::to_str)
            .filter(|name| name.contains(TARGET));
        if configs.is_empty() {
            return Err(Error::Invalid(
                "none of the targets takes this language with this toolchain".into(),
            ));
        }
        if configs.len() > 1 && pattern.is_none() {
            return Err(Error::Invalid(format!(
                "this makes one file for each of {} configs; give -o a name with {TARGET} in it",
                configs.len()
            )));
        }
        let file = |config: &Config| match pattern {
            Some(name) => Some(name.replace(TARGET, &config.file_stem()).into()),
            None => self.output.clone(),
        };
        Ok(configs.iter().map(file).collect())
    }

    fn expand(&self, path: &Path, oracle: &Oracle, configs: &[Config]) -> Result<()> {
        let lang = self
            .lang
            .or(Lang::of_file(path))
            .unwrap_or(configs[0].target().family.main_lang());
        let mut template = Template::from_file(path, Some(lang))?;
        template = self.link.iter().fold(template, Template::link);
        for (name, value) in &self.set {
            template = template.set(name, value);
        }
        for (id, name) in &self.variant {
            template = template.variant(id, name);
        }
        for expression in &self.require {
            template = template.require(expression);
        }
        for rule in &self.allow {
            template = template.allow(rule);
        }
        let configs = oracle.usable(lang, configs)?;
        if self.plan {
            return self.plan(&template, oracle, &configs);
        }
        self.write_each(oracle, &configs, |config| {
            let generated = if self.object {
                oracle.compile(&template, config)
            } else {
                oracle.generate(&template, config)
            }?;
            generated.warnings.iter().for_each(output::warn);
            Ok(generated.object.unwrap_or(generated.source.into()))
        })
    }

    fn plan(&self, template: &Template, oracle: &Oracle, configs: &[Config]) -> Result<()> {
        let results =
            oracle.for_each(configs, |config| match oracle.generate(template, config) {
                Ok(generated) => Ok((generated.files, String::new())),
                Err(Error::Unsupported(why)) => Ok((BTreeSet::new(), why)),
                Err(error) => Err(error),
            })?;
        let outputs = configs.iter().zip(&results).map(|(config, (_, why))| {
            let ending = if oracle.is_live() { config.target().family.object_extension() } else { &template.lang().extension()[1..] };
            let flags: String = config.flags().iter().map(|(axis, value)| format!(":{axis}={value}")).collect();
            json!({ "config": config.name(), "exact": format!("{}{flags}", config.target().name), "ending": format!("{}.{ending}", config.file_stem()), "unsupported": why })
        });
        let files = results.iter().flat_map(|(files, _)| files.iter().cloned());
        let inputs = files
            .chain(template.files())
            .chain(self.oracle.files())
            .chain(oracle.prober().tool_files());
        let inputs: BTreeSet<String> = inputs
            .filter_map(|file| Some(std::path::absolute(file).ok()?.to_string_lossy().into()))
            .collect();
        let plan = json!({ "inputs": inputs, "outputs": outputs.collect::<Vec<_>>() });
        output::write(self.output.as_deref(), format!("{plan:#}\n"))
    }
}
