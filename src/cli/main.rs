//! The `asmcaps` command. Each subcommand's file holds its options and how its result is shown.

mod archs;
mod batch;
mod cache;
mod caller;
mod check;
mod cmake_module;
mod completions;
mod diff;
mod explain;
mod features;
mod generate;
mod inspect;
mod isa;
mod kernels;
mod lint;
mod options;
mod output;
mod progress;
mod query;
mod report;
mod schema;
mod select;
mod targets;
mod toolchains;
mod verify;

use asmcaps::Error;
use clap::{CommandFactory, FromArgMatches, Parser};
use std::process::ExitCode;

/// Ask real GPU toolchains what they accept, and generate kernels from the answers.
///
/// Exit status: 0 yes or done, 1 no, 2 could not tell.
#[derive(Parser)]
#[command(version, max_term_width = 100, arg = caller::option())]
#[command(after_help = "Examples:
  asmcaps query v_pk_add_f32 --target mi300x
  asmcaps archs op.mma_f16 --target 'gfx906;gfx942' --as clang
  asmcaps gen gemm.s.j2 --target gfx942
  asmcaps verify kernel.s --target gfx942
  asmcaps inspect libmine.a --target mi300x

A probe is a piece of code that a tool is asked about, and the catalogue is all of them. A config is \
a target with its flags. The matrix holds the answer for each probe and config.")]
enum Asmcaps {
    Report(report::Report),
    Check(check::Check),
    Verify(verify::Verify),
    Query(query::Query),
    Archs(archs::Archs),
    Select(select::Select),
    Gen(generate::Generate),

    Inspect(inspect::Inspect),
    Isa(isa::Isa),
    Features(features::Features),
    Explain(explain::Explain),
    Diff(diff::Diff),
    Lint(lint::Lint),
    Targets(targets::Targets),
    Toolchains(toolchains::Toolchains),
    Cache(cache::Cache),
    Batch(batch::Batch),
    Schema(schema::Schema),
    Completions(completions::Completions),
    CmakeModule(cmake_module::CmakeModule),
}

/// What a command found, as its exit status. Of two, the greater speaks for both.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Outcome {
    Yes = 0,
    No = 1,
    CouldNotTell = 2,
}

impl From<bool> for Outcome {
    fn from(yes: bool) -> Self {
        if yes { Self::Yes } else { Self::No }
    }
}

impl From<&Error> for Outcome {
    fn from(error: &Error) -> Self {
        match error {
            Error::Unsupported(_) => Self::No,
            Error::Several(errors) => errors
                .iter()
                .map(Self::from)
                .max()
                .unwrap_or(Self::CouldNotTell),
            _ => Self::CouldNotTell,
        }
    }
}

fn main() -> ExitCode {
    asmcaps::plumbing::clean_up_on_interrupt();
    let matches = Asmcaps::command().get_matches();
    caller::attend(&matches);
    let command = Asmcaps::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    let result = match command {
        Asmcaps::Report(command) => command.run(),
        Asmcaps::Check(command) => command.run(),
        Asmcaps::Verify(command) => command.run(),
        Asmcaps::Query(command) => command.run(),
        Asmcaps::Archs(command) => command.run(),
        Asmcaps::Select(command) => command.run(),
        Asmcaps::Gen(command) => command.run(),

        Asmcaps::Inspect(command) => command.run(),
        Asmcaps::Isa(command) => command.run(),
        Asmcaps::Features(command) => command.run(),
        Asmcaps::Explain(command) => command.run(),
        Asmcaps::Diff(command) => command.run(),
        Asmcaps::Lint(command) => command.run(),
        Asmcaps::Targets(command) => command.run(),
        Asmcaps::Toolchains(command) => command.run(),
        Asmcaps::Cache(command) => command.run(),
        Asmcaps::Batch(command) => command.run(),
        Asmcaps::Schema(command) => command.run(),
        Asmcaps::Completions(command) => command.run(),
        Asmcaps::CmakeModule(command) => command.run(),
    };
    progress::finish();
    let outcome = result.unwrap_or_else(|error| output::complain(&error));
    caller::report(outcome);
    ExitCode::from(outcome as u8)
}
