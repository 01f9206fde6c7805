//! Many questions in one call, as JSON. The Python package is built on it.

mod input;
mod verify;

use crate::Outcome;
use crate::options::{OracleOptions, TargetOptions, ToolOptions};
use crate::output;
use asmcaps::codegen::Generated;
use asmcaps::plumbing::read_source_from;
use asmcaps::{Config, Error, Oracle, Result, Targets};
use input::{Order, Reading, Source};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::json;

/// For programs: answer a JSON list of questions on standard input, with a list of results
///
/// A question with no answer has an `error` in its place, and spoils no other.
#[derive(clap::Args)]
#[command(after_help = r#"Examples:
  echo '["dpp.row_share", "waitcnt.lgkmcnt_max > 15"]' | asmcaps batch query --target gfx1030
  echo '["s_nop 0", {"file": "kernel.s"}]' | asmcaps batch check --target 'gfx95*'"#)]
pub struct Batch {
    #[command(subcommand)]
    kind: Kind,
}

#[derive(clap::Subcommand)]
enum Kind {
    /// Each question is an expression
    #[command(after_help = r#"Example:
  echo '["dot4", "v_mov_b64"]' | asmcaps batch query --target gfx942"#)]
    Query {
        #[command(flatten)]
        oracle: OracleOptions,
    },
    /// Each question is a snippet, or {"file": PATH}
    #[command(after_help = r#"Example:
  echo '["s_nop 0", {"file": "kernel.s"}]' | asmcaps batch check --target gfx942"#)]
    Check {
        #[command(flatten)]
        reading: Reading,
        /// Also record the canonical text and bytes
        #[arg(long)]
        encodings: bool,
        #[command(flatten)]
        targets: TargetOptions,
        #[command(flatten)]
        tools: ToolOptions,
    },
    /// Each question is a snippet, {"file": PATH}, or a code object as {"bytes": [127, 69, ...]}
    #[command(after_help = r#"Example:
  echo '[{"file": "kernel.s"}]' | asmcaps batch verify --target gfx942"#)]
    Verify(verify::Verify),
    /// Each question is {"template": TEXT or {"file": PATH}}, perhaps with "set", "variant" and "allow"
    #[command(after_help = r#"Example:
  echo '[{"template": "{{ op.barrier() }}"}]' | asmcaps batch gen --target gfx942"#)]
    Gen {
        #[command(flatten)]
        reading: Reading,
        /// Also give a loadable code object, in hexadecimal
        #[arg(long, conflicts_with = "matrix")]
        object: bool,
        #[command(flatten)]
        oracle: OracleOptions,
    },
    /// Each question is an ISA version such as [9, 4, 2], and its result is Tensile's table
    #[command(after_help = "Example:
  echo '[[9, 4, 2], [11, 0, 0]]' | asmcaps batch tensile")]
    Tensile {
        /// Compile HIP to find SupportedSource, which Tensile takes for granted
        #[arg(long)]
        probe_source: bool,
        #[command(flatten)]
        tools: ToolOptions,
    },
}

impl Batch {
    pub fn run(self) -> Result<Outcome> {
        match self.kind {
            Kind::Query { oracle } => {
                let expressions: Vec<String> = questions()?;
                let (oracle, configs) = oracle.open()?;
                let results = oracle.query_each(&expressions, &configs).into_iter();
                reply(results.map(|answers| {
                    let answers = answers?;
                    let holds = answers.iter().all(|answer| answer.holds);
                    Ok((holds, json!({ "holds": holds, "answers": answers })))
                }))
            }
            Kind::Check {
                reading,
                encodings,
                targets,
                tools,
            } => {
                let sources: Vec<Source> = questions()?;
                let prober = tools.prober(targets.database()?)?.encodings(encodings);
                let configs = targets.configs(&prober)?;
                let read = |(index, source)| reading.probe(source, index, &configs);
                let inputs = Vec::from_iter(sources.iter().enumerate().map(read));
                let readable = inputs.iter().flatten().cloned();
                let mut results = prober.check_each(readable, &configs)?.into_iter();
                reply(inputs.into_iter().map(|input| {
                    let checked = input.and_then(|_| results.next().expect("each has one"))?;
                    Ok((checked.holds, checked))
                }))
            }
            Kind::Verify(verify) => {
                let results = verify.run(&questions()?)?.into_iter();
                reply(results.map(|result| result.map(|it| (it.holds, it))))
            }
            Kind::Gen {
                reading,
                object,
                oracle,
            } => {
                let orders: Vec<Order> = questions()?;
                let (oracle, configs) = oracle.open()?;
                reply(orders.iter().map(|order| {
                    let outputs = generate(&oracle, &configs, &reading, order, object)?;
                    Ok((true, json!({ "outputs": outputs })))
                }))
            }
            Kind::Tensile {
                probe_source,
                tools,
            } => {
                let isas: Vec<[u32; 3]> = questions()?;
                let prober = tools.prober(Targets::from_env()?)?;
                let tables = prober.tensile_caps(&isas, probe_source)?;
                reply(tables.into_iter().map(|table| Ok((true, table))))
            }
        }
    }
}

fn generate(
    oracle: &Oracle,
    configs: &[Config],
    reading: &Reading,
    order: &Order,
    wants_object: bool,
) -> Result<Vec<serde_json::Value>> {
    let template = reading.template(order, configs)?;
    let configs = oracle.usable(template.lang(), configs)?;
    if configs.is_empty() {
        return Err(Error::Invalid(format!(
            "none of the targets takes {} with this toolchain",
            template.lang()
        )));
    }
    oracle.for_each(&configs, |config| {
        let made: Generated = match wants_object {
            true => oracle.compile(&template, config),
            false => oracle.generate(&template, config),
        }?;
        let hex = |bytes: Vec<u8>| String::from_iter(bytes.iter().map(|it| format!("{it:02x}")));
        Ok(json!({
            "config": config.name(),
            "source": made.source,
            "object": made.object.map(hex),
            "toolchain": made.toolchain,
            "variants": made.variants,
            "warnings": made.warnings,
        }))
    })
}

fn questions<T: DeserializeOwned>() -> Result<Vec<T>> {
    let text = crate::progress::aside(|| read_source_from(std::io::stdin(), "<stdin>"))?;
    serde_json::from_str(&text)
        .map_err(|error| Error::Invalid(format!("not a JSON list of questions: {error}")))
}

/// Writes one line for each result, which comes with whether it is a yes.
fn reply(results: impl Iterator<Item = Result<(bool, impl Serialize)>>) -> Result<Outcome> {
    let mut outcome = Outcome::Yes;
    let line = |result: Result<(bool, _)>| {
        let (own, line) = match result {
            Ok((holds, result)) => (holds.into(), serde_json::to_string(&result)),
            Err(error) => {
                let own = Outcome::from(&error);
                let fault = json!({ "error": error.to_string(), "status": own as u8 });
                (own, serde_json::to_string(&fault))
            }
        };
        outcome = outcome.max(own);
        line.expect("it serialises")
    };
    let lines = Vec::from_iter(results.map(line));
    output::write(None, format!("[\n{}\n]\n", lines.join(",\n")))?;
    Ok(outcome)
}
