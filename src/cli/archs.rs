use crate::Outcome;
use crate::options::OracleOptions;
use crate::output::{self, OutputOptions};
use asmcaps::Result;
use asmcaps::query::{ArchForm, ArchQuery};
use asmcaps::target::Family;
use serde_json::json;

/// Print the part of a target list on which an expression holds, as a build tool spells it
///
/// An NVIDIA target is raised to its `f` or `a` target where only that has it. If no target is left
/// it exits 1, and prints a word that the tool refuses, so that the tool cannot choose its own.
#[derive(clap::Args)]
#[command(mut_arg("format", |arg| arg.help("table or json [default: by the output file's name, or table]")))]
#[command(after_help = "Examples:
  asmcaps archs ptx.wgmma.m64n8k16.f16 --target '8.0 9.0 12.0+PTX' --as torch
  asmcaps archs ptx.tcgen05.mma.f16 --target '90;100-real' --as nvcc
  asmcaps archs op.mma_f16 --target gfx1030,gfx90a:xnack+,gfx1201 --as clang")]
pub struct Archs {
    /// As for `query`; `true` keeps the whole list
    expression: String,
    /// names, nvcc, clang, torch or cmake
    #[arg(long = "as", value_name = "FORM", default_value = "names")]
    form: ArchForm,
    /// Take only the list's amdgpu, nvidia or spirv targets
    #[arg(long)]
    family: Option<Family>,
    /// Raise to `f` targets where they have it, or only to `a` targets [default: f for names and nvcc]
    #[arg(long, value_name = "LETTER", value_parser = ["a", "f"])]
    raise_to: Option<String>,
    /// Leave out, with a note, a target that the toolchain does not know
    #[arg(long)]
    drop_unknown: bool,
    /// Exit 1, not 2, if the list has no target of the expression's family
    #[arg(long)]
    where_it_applies: bool,
    #[command(flatten)]
    output: OutputOptions,
    #[command(flatten)]
    oracle: OracleOptions,
}

impl Archs {
    pub fn run(self) -> Result<Outcome> {
        let (oracle, configs) = self.oracle.open()?;
        let archs = oracle.archs(&self.query(), &configs)?;
        let targets = archs.configs.iter().map(|config| {
            json!({ "config": config.name(), "machine_code": config.has_machine_code(), "ptx": config.has_ptx() })
        });
        let json = json!({ "targets": Vec::from_iter(targets), "words": archs.words, "text": archs.text, "notes": archs.notes });
        let lines = archs.text.lines().map(|line| format!("{line}\n")).collect();
        let text = self.output.table_or_json("archs", lines, &json)?;
        self.output.write(text)?;
        archs.notes.iter().for_each(output::note);
        Ok((!archs.configs.is_empty()).into())
    }

    fn query(&self) -> ArchQuery {
        let mut query = ArchQuery::new(&self.expression).form(self.form);
        if let Some(family) = self.family {
            query = query.family(family);
        }
        if let Some(letter) = &self.raise_to {
            query = query.raise_to_family(letter == "f");
        }
        if self.drop_unknown {
            query = query.drop_unknown();
        }
        if self.where_it_applies {
            query = query.where_it_applies();
        }
        query
    }
}
