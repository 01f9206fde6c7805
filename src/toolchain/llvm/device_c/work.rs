//! Finds the work in the assembly of a HIP kernel: what computes its stored values from its loaded ones.

use crate::amdgpu::analysis::chip::Chip;
use crate::amdgpu::analysis::classes::Class;
use crate::amdgpu::analysis::op::{DATA, IMPLICIT, MASK, Op, READ, WRITE};
use crate::amdgpu::analysis::registers::Regs;
use crate::amdgpu::instruction::base;
use crate::amdgpu::statement::{Statement, without_comments};
use crate::matrix::Lowered;
use crate::toolchain::Job;
use crate::toolchain::lowering::{MachineCode, Role, Subject};
use regex::regex;

/// One instruction, or one half of a dual one.
struct Line<'a> {
    statement: Statement<'a>,
    op: Op,
    /// `None` for a move, and for what only steers the wave.
    role: Option<Role>,
}

/// The lowering of the one kernel in a listing.
pub(crate) fn lowered(job: &Job, listing: &str, is_one_operation: bool) -> Lowered {
    let level = job.extra_args().filter(|arg| arg.starts_with("-O")).last();
    if job.config.is_on("debug") || level.is_some_and(|it| !["-O2", "-O3"].contains(&&**it)) {
        return Lowered::unknown("it is not compiled with -O2 or -O3");
    }
    let Ok(chip) = Chip::of(job.config) else {
        return Lowered::unknown("what this chip's instructions read and write is not known");
    };
    let listing = without_comments(listing);
    let Some(body) = kernel_of(&listing) else {
        return Lowered::unknown("it is not one kernel");
    };
    let halves = body.lines().flat_map(|line| line.split("::"));
    let mut lines = Vec::from_iter(halves.map(|text| Line::new(Statement::parse(text), &chip)));
    let has = |role| lines.iter().any(|line| line.role == Some(role));
    match (
        has(Role::Branch),
        has(Role::Atomic) || has(Role::CompareAndSwap),
    ) {
        (false, _) => keep_work(&mut lines),
        // The rule for atomics counts nothing else.
        (true, true) => {}
        (true, false) => return Lowered::unknown("it branches, so its work cannot be counted"),
    }

    let mut code = MachineCode::default();
    for Line {
        statement, role, ..
    } in lines
    {
        statement.labels().for_each(|label| code.label(label));
        match role {
            Some(Role::Branch) => code.branch(statement.head, statement.operands),
            // The suffix of a DPP move is all that tells what it does.
            Some(role) if statement.head.ends_with("_dpp") => code.push(statement.head, role),
            Some(role) => code.push(base(statement.head), role),
            None => {}
        }
    }
    code.lowered(match is_one_operation {
        true => Subject::Operation,
        false => Subject::Unstated,
    })
}

fn kernel_of(listing: &str) -> Option<&str> {
    let (_, named) = listing.split_once(".amdhsa_kernel ")?;
    let name = named.split_whitespace().next()?;
    let (_, code) = listing.split_once(&format!("\n{name}:"))?;
    let (body, _) = code.split_once(".amdhsa_kernel ")?;
    (!named.contains(".amdhsa_kernel ")).then_some(body)
}

impl<'a> Line<'a> {
    fn new(statement: Statement<'a>, chip: &Chip) -> Self {
        let op = match statement.is_instruction() {
            true => Op::decode(statement.text, &[], 0, chip),
            false => Op::default(),
        };
        let name = base(statement.head);
        let moves = regex!(
            r"(?-u)^(?:[sv]_(?:dual_)?movk?_[bi]\d+|v_pk_mov_b32|v_accvgpr_\w+|v_readfirstlane_b32)$"
        );
        let steers = regex!(
            r"(?-u)^(?:v_nop|s_(?:delay_alu|clause|setreg_imm32_b32|set_vgpr_msb|sendmsg|code_end|inst_prefetch|set_inst_prefetch_distance))$"
        );
        let accesses = regex!(
            r"(?-u)^(?:s|global|flat|scratch|ds)_(?:load|store|read2?|write2?)(?:_(?:2addr|d16|hi|[bui]\d+|dword(?:x\d+)?|[su]?(?:byte|short)))+$"
        );
        let role = match () {
            _ if !statement.is_instruction() || steers.is_match(name) => None,
            _ if op.is(Class::NOP | Class::END) => None,
            _ if op.is(Class::CALL | Class::JUMP) => Some(Role::Call),
            _ if op.is(Class::BRANCH | Class::CONDITIONAL) => Some(Role::Branch),
            _ if op.is(Class::WAIT | Class::DEPCTR | Class::INVALIDATE | Class::WRITE_BACK)
                || name.starts_with("s_wait") =>
            {
                Some(Role::Wait)
            }
            _ if name.contains("cmpswap") || name.contains("cmpst") => Some(Role::CompareAndSwap),
            _ if op.is(Class::TO_LDS | Class::MESSAGE) => Some(Role::Memory),
            _ if accesses.is_match(name) => Some(Role::Access),
            _ if name.contains("permute") || name.contains("swizzle") => Some(Role::Arithmetic),
            _ if op.is(Class::ATOMIC) || is_lds_atomic(name) => Some(Role::Atomic),
            _ if op.is(Class::MFMA | Class::WMMA) => Some(Role::Matrix),
            _ if op.is(Class::SMEM | Class::VMEM | Class::DS)
                || !op.is(Class::RESULT) && !op.is(Class::WRITES_SCC) =>
            {
                Some(Role::Memory)
            }
            _ if moves.is_match(name) && !op.is(Class::DPP) => None,
            _ => Some(Role::Arithmetic),
        };
        Self {
            statement,
            op,
            role,
        }
    }

    /// The registers whose values it uses. The mask of active lanes is none of them.
    fn inputs(&self) -> impl Iterator<Item = Regs> {
        let reads = self.op.accesses.iter().filter(|it| it.role & READ != 0);
        let is_exec =
            |role, regs: Regs| role & (IMPLICIT | MASK) == IMPLICIT && regs.overlaps(Regs::EXEC);
        reads.filter_map(move |it| (!is_exec(it.role, it.regs)).then_some(it.regs))
    }

    fn computes(&self) -> bool {
        matches!(self.role, None | Some(Role::Arithmetic | Role::Matrix))
    }
}

fn is_lds_atomic(name: &str) -> bool {
    regex!(r"(?-u)^ds_(?:pk_)?(?:add|r?sub|inc|dec|min|max|and|or|xor|mskor|wrxchg|storexchg)_")
        .is_match(name)
}

/// Takes the role from arithmetic that no loaded value reaches, or that reaches no stored one.
/// That leaves out addresses, constants and the lane's number. The lines have no branch.
fn keep_work(lines: &mut [Line]) {
    let mut loaded = Registers::default();
    let is_live = Vec::from_iter(lines.iter().map(|line| {
        let is_live = !line.computes() || line.inputs().any(|regs| loaded.has(regs));
        for regs in line.op.regs(WRITE) {
            loaded.set(regs, is_live);
        }
        is_live
    }));
    let mut stored = Registers::default();
    for (line, is_live) in lines.iter_mut().zip(is_live).rev() {
        let is_stored = line.op.regs(WRITE).any(|regs| stored.has(regs));
        line.op.regs(WRITE).for_each(|regs| stored.set(regs, false));
        line.op.regs(DATA).for_each(|regs| stored.set(regs, true));
        if line.computes() && is_stored {
            line.inputs().for_each(|regs| stored.set(regs, true));
        }
        if line.computes() && !(is_live && is_stored) {
            line.role = None;
        }
    }
}

/// A set of registers.
#[derive(Default)]
struct Registers(Vec<Regs>);

impl Registers {
    fn has(&self, regs: Regs) -> bool {
        self.0.iter().any(|own| own.overlaps(regs))
    }

    fn set(&mut self, regs: Regs, is_member: bool) {
        self.0.retain(|own| !regs.covers(*own));
        match (is_member, regs.count()) {
            (false, _) => {}
            (_, ..2) => self.0.push(regs),
            (_, count) => self.0.extend((0..count as u16).map(|at| regs.part(at, 1))),
        }
    }
}
