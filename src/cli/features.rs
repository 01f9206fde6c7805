use crate::Outcome;
use crate::output::OutputOptions;
use asmcaps::Result;
use asmcaps::query::Feature;

/// List the plain names, such as wgmma and dot4, that a query takes
///
/// A feature holds where any one of its family's probes is supported. It does not apply to a
/// family that is not listed.
#[derive(clap::Args)]
#[command(mut_arg("format", |arg| arg.help("table or json [default: by the output file's name, or table]")))]
#[command(after_help = "Examples:
  asmcaps features
  asmcaps query 'tma and matrix_fp8_ocp' --target current --qualifying")]
pub struct Features {
    #[command(flatten)]
    output: OutputOptions,
}

impl Features {
    pub fn run(self) -> Result<Outcome> {
        let mut table = String::new();
        for feature in Feature::all() {
            table += &format!("{}: {}\n", feature.name, feature.doc);
            for (family, ids) in &feature.probes {
                table += &format!("  {family}  {}\n", ids.join(" or "));
            }
        }
        let text = (self.output).table_or_json("features", table, &Feature::all())?;
        self.output.write(text)?;
        Ok(Outcome::Yes)
    }
}
