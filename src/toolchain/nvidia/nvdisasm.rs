//! nvdisasm, which shows the machine code that ptxas has made.

use super::ptx::live::{Live, is_harness};
use super::roles::ROLES;
use super::{cuda, ptx};
use crate::matrix::Lowered;
use crate::sys::{Command, scratch_folder};
use crate::toolchain::discovery::Toolchains;
use crate::toolchain::lowering::{MachineCode, Role};
use crate::toolchain::{Job, Run, Tool};
use std::collections::HashMap;
use std::path::PathBuf;

pub(crate) const MISSING: &str = "no nvdisasm was found; install the CUDA toolkit, or run `pip install nvidia-cuda-nvdisasm` in the active environment";

const KERNEL: &str = "asmcaps_live_";
const INPUT: &str = "live.cubin";

pub(crate) struct Nvdisasm(pub PathBuf);

impl Nvdisasm {
    /// The one that came with `ptxas` if there is one, since it surely reads that release's cubins.
    pub(crate) fn find(ptxas: &Tool, toolchains: &Toolchains) -> Option<Self> {
        cuda::utility("nvdisasm", Some(ptxas.path()), toolchains).map(Self)
    }

    /// The lowering of each kernel, from one run of the job's ptxas and one of nvdisasm. The error
    /// is a tool's failure.
    pub(crate) fn lower(&self, job: &Job, kernels: &[&Live]) -> Result<Vec<Lowered>, String> {
        let mut refusals = HashMap::new();
        let mut kept = Vec::from_iter(0..kernels.len());
        let mut cubin = assemble(job, kernels, &kept)?;
        if cubin.is_err() {
            find_refused(job, kernels, &kept, &mut refusals)?;
            kept.retain(|index| !refusals.contains_key(index));
            cubin = assemble(job, kernels, &kept)?;
        }
        let cubin = cubin.map_err(|why| format!("{} rejects a batch: {why}", job.tool.name()))?;
        let listing = match kept.is_empty() {
            true => String::new(),
            false => self.listing(job, &cubin)?,
        };
        let start = format!("\n.text.{KERNEL}");
        let sections = listing.split(&start).skip(1);
        let sections = sections.filter_map(|section| section.split_once(':'));
        let sections: HashMap<&str, &str> = sections.collect();
        let lowered = kernels.iter().enumerate().map(|(index, kernel)| {
            if let Some(why) = refusals.get(&index) {
                let why = format!("ptxas rejects it once its operands are live: {why}");
                return Ok(Lowered::unknown(why));
            }
            let code = sections.get(&*index.to_string()).and_then(|it| read(it));
            let code = code.ok_or("nvdisasm wrote a listing that is not understood")?;
            Ok(code.lowered(kernel.subject))
        });
        lowered.collect()
    }

    fn listing(&self, job: &Job, cubin: &[u8]) -> Result<String, String> {
        // It has to seek in its input.
        let folder = scratch_folder()
            .and_then(|folder| std::fs::write(folder.path().join(INPUT), cubin).map(|()| folder))
            .map_err(|error| format!("a temporary file for nvdisasm failed: {error}"))?;
        let command = Command::new(&self.0).in_folder(folder.path());
        let command = command.args(["--print-code", "--no-dataflow", INPUT]);
        let finished = command.run(job.options.timeout);
        match finished.ending.code() {
            Some(0) => Ok(finished.stdout_text().into()),
            _ => Err(format!("nvdisasm {}", finished.describe())),
        }
    }
}

/// The cubin of some of the kernels. The inner error is ptxas's rejection.
fn assemble(
    job: &Job,
    kernels: &[&Live],
    which: &[usize],
) -> Result<Result<Vec<u8>, String>, String> {
    let mut module = ptx::header_for(job) + "\n";
    for index in which {
        module += &kernels[*index].kernel(&format!("{KERNEL}{index}"));
    }
    let name = job.tool.name();
    match job.run(&module) {
        Run::Accepted(output) => Ok(Ok(output.object)),
        Run::Rejected { mut errors, .. } => Ok(Err(errors.swap_remove(0).diagnostic.message)),
        Run::Failed(why) | Run::TimedOut(why) => Err(format!("{name} {why}")),
        Run::Config(_) => Err(format!("{name} cannot assemble for this config")),
    }
}

/// Halves a batch that ptxas rejects, down to the kernels that it rejects alone.
fn find_refused(
    job: &Job,
    kernels: &[&Live],
    which: &[usize],
    refusals: &mut HashMap<usize, String>,
) -> Result<(), String> {
    for half in which.chunks(which.len().div_ceil(2).max(1)) {
        match (assemble(job, kernels, half)?, half) {
            (Ok(_), _) => {}
            // The name of a kernel depends on its place in the batch.
            (Err(why), &[index]) => {
                refusals.insert(index, why.replace(&format!("{KERNEL}{index}"), "kernel"));
            }
            (Err(_), _) => find_refused(job, kernels, half, refusals)?,
        }
    }
    Ok(())
}

/// The code in one kernel's section, with the subroutines that follow it there. `None` if it has no end.
fn read(section: &str) -> Option<MachineCode> {
    let sass = &ROLES.sass;
    let takes_turns = section.contains(" R2UR");
    let (mut code, mut has_end) = (MachineCode::default(), false);
    for line in section.lines().map(str::trim) {
        if let Some(label) = line.strip_suffix(':') {
            code.label(label);
        }
        let Some((_, text)) = line.strip_prefix("/*").and_then(|it| it.split_once("*/")) else {
            continue;
        };
        let mut words = text.trim_end_matches(';').split_whitespace().peekable();
        let guard = words.next_if(|word| word.starts_with('@'));
        let opcode = words.next()?;
        let operands = String::from_iter(words);
        has_end |= opcode == "EXIT" || opcode.starts_with("BRA");
        // ptxas pads with instructions that no thread runs.
        if matches!(guard, Some("@!PT" | "@!UPT"))
            || is_harness(&operands)
            || is_move(opcode, &operands)
            || takes_turns && sass.taking_turns.has(opcode)
        {
            continue;
        }
        let role = sass.roles.iter().find(|(_, globs)| globs.has(opcode));
        match role.map_or(Role::Arithmetic, |(role, _)| *role) {
            Role::Branch => {
                let label = operands.rsplit('(').next().unwrap_or_default();
                code.branch(opcode, label.trim_end_matches(')'));
            }
            role => code.push(opcode, role),
        }
    }
    has_end.then_some(code)
}

/// ptxas also moves with arithmetic on the zero register, and moves halves with a byte permutation.
fn is_move(opcode: &str, operands: &str) -> bool {
    let operands = Vec::from_iter(operands.split(','));
    let is_half = |bytes: &str| ["10", "32", "54", "76"].contains(&bytes);
    match (opcode, &operands[..]) {
        ("IMAD.U32" | "HFMA2" | "HFMA2.MMA", [_, "RZ" | "-RZ", "RZ", ..]) => true,
        ("PRMT", [_, _, selector, _]) => (selector.strip_prefix("0x"))
            .and_then(|digits| digits.split_at_checked(2))
            .is_some_and(|(high, low)| is_half(high) && is_half(low)),
        _ => ROLES.sass.moves.has(opcode),
    }
}
