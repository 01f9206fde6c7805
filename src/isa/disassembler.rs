//! Runs the sweep past the disassembler's crashes.

use crate::engine::Session;
use crate::error::{Error, Result};
use crate::store::Pool;
use crate::sys::Ending;
use crate::toolchain::{Job, Tool, Want, disassembler};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// Ends every input. Without it in the output, the tool did not get that far.
const CONTROL: (u32, &str) = (0xbf80_0000, "s_nop 0");
const CANDIDATES_A_RUN: usize = 12_000;
/// Finding one candidate that crashes takes about 14 failed runs.
const MAX_FAILED_RUNS: usize = 300;

pub(super) fn find(session: &Session) -> Result<Arc<Tool>> {
    let assembler = &session.tool;
    if let Some(library) = super::assembler::library(session) {
        return Ok(library);
    }
    disassembler::of(session.prober.toolchains(), assembler)?.ok_or_else(|| {
        let lack = disassembler::lack(assembler);
        Error::MissingTool(format!("a census needs a disassembler, and {lack}"))
    })
}

/// What a disassembler makes of the sweep, and how many candidates it crashes on.
pub(super) fn run(session: &Session, tool: &Tool) -> Result<(String, usize)> {
    // The user's arguments are for the assembler.
    let mut options = session.prober.options.clone();
    if tool.identity() != session.tool.identity() {
        options.args.clear();
    }
    let sweep = Sweep {
        pool: session.prober.pool(),
        job: Job {
            tool,
            options: &options,
            ..session.job(Want::Text)
        },
        failed_runs: AtomicUsize::new(0),
        crashes: AtomicUsize::new(0),
    };
    let text = sweep.in_parts(&super::sweep::candidates(), CANDIDATES_A_RUN)?;
    Ok((text, sweep.crashes.into_inner()))
}

struct Sweep<'a> {
    pool: &'a Pool,
    job: Job<'a>,
    failed_runs: AtomicUsize,
    crashes: AtomicUsize,
}

impl Sweep<'_> {
    fn in_parts(&self, candidates: &[Vec<u32>], size: usize) -> Result<String> {
        let parts: Vec<_> = candidates.chunks(size).collect();
        let texts = self.pool.map(&parts, |part| self.read(part));
        texts.into_iter().collect()
    }

    fn read(&self, candidates: &[Vec<u32>]) -> Result<String> {
        if self.failed_runs.load(Relaxed) > MAX_FAILED_RUNS {
            return Err(self.failure("crashes on too many opcodes"));
        }
        let code = [candidates, &[vec![CONTROL.0]]].concat();
        let finished = match self.job.tool.backend.disassemble(&self.job, &code) {
            Ok(text) if text.trim_end().ends_with(CONTROL.1) => return Ok(text),
            Ok(_) => return Err(self.failure("does not disassemble a control that is valid")),
            Err(finished) => finished,
        };
        if candidates.is_empty()
            || matches!(finished.ending, Ending::TimedOut(_) | Ending::NotStarted(_))
        {
            return Err(self.failure(&finished.describe()));
        }
        // The candidates are to blame only if the tool works without them.
        self.read(&[])?;
        self.failed_runs.fetch_add(1, Relaxed);
        if candidates.len() > 1 {
            return self.in_parts(candidates, candidates.len().div_ceil(2));
        }
        self.crashes.fetch_add(1, Relaxed);
        Ok(String::new())
    }

    fn failure(&self, why: &str) -> Error {
        let (config, tool) = (self.job.config, self.job.tool.name());
        Error::NoVerdict(format!("no census of {config}: {tool} {why}"))
    }
}
