use crate::Outcome;
use crate::output::{self, OutputOptions};
use asmcaps::target::{Fit, targets_from_env};
use asmcaps::{Error, Flags, Prober, Result, Targets};
use serde_json::json;
use std::path::PathBuf;

/// Print the best target of a list that a device can run
///
/// If there is none, it prints nothing, says why on standard error, and exits 1.
#[derive(clap::Args)]
#[command(mut_arg("format", |arg| arg.help("table or json [default: by the output file's name, or table]")))]
#[command(after_help = "Examples:
  asmcaps select gfx942:sramecc+:xnack- --from gfx90a,gfx9-4-generic,gfx942:xnack+
  asmcaps select rtx5090 --from '8.0 8.6 9.0+PTX'")]
pub struct Select {
    /// As it names itself, or a product: gfx942:sramecc+:xnack-, sm_89, 8.9, h100, native
    device: String,
    /// The targets that were built [default: from GPU_TARGETS, TORCH_CUDA_ARCH_LIST and their kin]
    #[arg(long, value_name = "LIST", alias = "target", short_alias = 't')]
    from: Vec<String>,
    /// Add targets of your own, or change the built-in ones
    #[arg(long, value_name = "FILE")]
    targets_file: Vec<PathBuf>,
    #[command(flatten)]
    output: OutputOptions,
}

impl Select {
    pub fn run(self) -> Result<Outcome> {
        let targets = crate::options::database(&self.targets_file)?;
        let device = targets.device(&self.device)?;
        let given = (!self.from.is_empty()).then(|| self.from.join(","));
        let list = given.or_else(targets_from_env).ok_or_else(|| {
            Error::Invalid("no list to select from: give --from, or set GPU_TARGETS".into())
        })?;
        Targets::note_on(&list).iter().for_each(output::note);
        let built = Prober::new()
            .targets(targets)
            .configs(&list, &Flags::default())?;
        let choice = device.select(&built)?;

        let name = choice.as_ref().map(|choice| choice.config.name());
        let is_ptx = choice.as_ref().is_some_and(|choice| choice.is_ptx);
        let notes = match choice {
            Some(choice) => choice.doubts,
            None => Vec::from_iter(built.iter().filter_map(|config| match device.fit(config) {
                Fit::No(why) => Some(why),
                _ => None,
            })),
        };
        let json =
            json!({ "device": device.to_string(), "target": name, "ptx": is_ptx, "notes": notes });
        let line = name.iter().map(|name| format!("{name}\n")).collect();
        let text = self.output.table_or_json("select", line, &json)?;
        self.output.write(text)?;
        if is_ptx {
            output::note(format!("the driver compiles its PTX for {device}"));
        }
        notes.iter().for_each(output::note);
        Ok(name.is_some().into())
    }
}
