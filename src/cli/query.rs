use crate::Outcome;
use crate::options::OracleOptions;
use crate::output::{self, OutputOptions, columns};
use asmcaps::Result;
use asmcaps::plumbing::printable;
use asmcaps::query::Answer;

/// Give one answer, for scripts: a probe id, a feature, an instruction, a builtin, or an expression over them
///
/// An expression has and, or, not and comparisons over probes, limits, flags and target facts.
/// native(ID) holds where a probe is supported and not emulated.
/// It prints yes, no or the value, and exits 0 if it holds on every target.
#[derive(clap::Args)]
#[command(mut_arg("format", |arg| arg.help("table or json [default: by the output file's name, or table]")))]
#[command(after_help = "Examples:
  asmcaps query dpp.row_share --target gfx1030
  asmcaps query 'wgmma and cp.async.bulk' --target h100
  asmcaps query __builtin_amdgcn_sdot4 --target mi300x
  asmcaps query waitcnt.lgkmcnt_max --target mi300x
  asmcaps query 'native(ptx.mma.m16n8k64.s4)' --target a100
  asmcaps query 'op.dot4_i32_i8 and lds_bytes >= 65536' --target 'gfx9*' --qualifying")]
pub struct Query {
    expression: String,
    /// Print only the targets on which it holds, and exit 0 if there is any
    #[arg(long)]
    qualifying: bool,
    /// Leave out the targets of other families than the expression's, as a build for several vendors needs
    #[arg(long)]
    where_it_applies: bool,
    #[command(flatten)]
    output: OutputOptions,
    #[command(flatten)]
    oracle: OracleOptions,
}

impl Query {
    pub fn run(self) -> Result<Outcome> {
        let (oracle, configs) = self.oracle.open()?;
        let (mut answers, mut errors) = (Vec::new(), Vec::new());
        if self.where_it_applies {
            answers = oracle.query_where_it_applies(&self.expression, &configs)?;
        } else {
            for answer in oracle.query(&self.expression, &configs)? {
                match answer {
                    Ok(answer) => answers.push(answer),
                    Err(error) => errors.push(error),
                }
            }
        }
        let all_hold = answers.iter().all(|answer| answer.holds);
        let mut hints = Vec::from_iter(answers.iter().filter_map(Answer::hint));
        if self.qualifying {
            answers.retain(|answer| answer.holds);
            for hint in &mut hints {
                *hint += ", which is left out; `asmcaps archs` would raise it";
            }
        }
        let table = match &answers[..] {
            all if self.qualifying => all.iter().map(|one| one.config.clone() + "\n").collect(),
            [only] if configs.len() == 1 => printable(&value(only)) + "\n",
            all => table(all),
        };
        let text = self.output.table_or_json("query", table, &answers)?;
        if errors.is_empty() || self.output.output.is_none() {
            self.output.write(text)?;
        }
        for answer in &answers {
            for (alias, real) in &answer.aliases {
                output::note(format!(
                    "on {}, `{alias}` is an alias of `{real}`",
                    answer.config
                ));
            }
            // Over many targets these would bury the table.
            for (name, member) in answer.answered_by.iter().filter(|_| answers.len() == 1) {
                output::note(format!("`{name}` is answered by `{member}`"));
            }
            for (id, code) in &answer.emulated {
                let config = &answer.config;
                output::note(format!("on {config}, `{id}` is emulated with {code}"));
            }
        }
        if let [
            Answer {
                holds: false,
                reasons,
                ..
            },
        ] = &answers[..]
        {
            reasons.iter().for_each(output::note);
        }
        hints.iter().for_each(output::note);
        let found = if self.qualifying {
            !answers.is_empty()
        } else {
            all_hold
        };
        Ok(errors
            .iter()
            .map(output::complain)
            .fold(found.into(), Outcome::max))
    }
}

fn value(answer: &Answer) -> String {
    answer.value.as_ref().map_or(
        if answer.holds { "yes" } else { "no" }.into(),
        ToString::to_string,
    )
}

fn table(answers: &[Answer]) -> String {
    let compares = answers
        .windows(2)
        .any(|pair| pair[0].config == pair[1].config);
    columns(answers.iter().map(|answer| {
        let tool = answer
            .toolchain
            .clone()
            .filter(|_| compares)
            .unwrap_or_default();
        [answer.config.clone(), value(answer), tool]
    }))
}
