//! What one instruction reads and writes, and the classes that its operands put it in.

use super::chip::Chip;
use super::classes::{Class, passes};
use super::counters::{Counter, Counts, call};
use super::registers::Regs;
use crate::amdgpu::instruction::Instruction;
use crate::amdgpu::number::integer;
use crate::amdgpu::operand::Operand;
use crate::amdgpu::statement::without_comments;

/// How an instruction uses a register: [`READ`] or [`WRITE`], with any of the others.
pub(crate) type Role = u16;
pub(crate) const WRITE: Role = 1;
pub(crate) const READ: Role = 1 << 1;
/// No operand names it.
pub(crate) const IMPLICIT: Role = 1 << 2;
/// It is the result, which is read only to keep some of its bits or lanes.
pub(crate) const KEPT: Role = 1 << 3;
/// The first source, the second or a sparse matrix's index, and the third or the accumulator.
pub(crate) const A: Role = 1 << 4;
pub(crate) const B: Role = 1 << 5;
pub(crate) const C: Role = 1 << 6;
/// What a store or an atomic sends.
pub(crate) const DATA: Role = 1 << 7;
/// It has a bit for each lane.
pub(crate) const MASK: Role = 1 << 8;

/// The ids of hardware registers.
pub(super) const MODE: u16 = 1;
const STATUS_IDS: [u16; 4] = [2, 4, 17, 18];
const SCRATCH_LOW: u16 = 20;
const SCRATCH_HIGH: u16 = 21;
const FREE_VGPRS_MESSAGE: u16 = 3;

/// The fields of `s_waitcnt_depctr`, with their bits.
const DEPCTR_FIELDS: [(&str, u16, Class); 5] = [
    ("depctr_sa_sdst", 0x0001, Class::SA_SDST),
    ("depctr_va_vcc", 0x0002, Class::VA_VCC),
    ("depctr_vm_vsrc", 0x001c, Class::VM_VSRC),
    ("depctr_va_sdst", 0x0e00, Class::VA_SDST),
    ("depctr_va_vdst", 0xf000, Class::VA_VDST),
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Access {
    pub regs: Regs,
    pub role: Role,
}

/// One instruction, or both halves of a dual one.
#[derive(Debug, Default)]
pub(crate) struct Op {
    pub classes: Class,
    /// A register that is both read and written is there twice.
    pub accesses: Vec<Access>,
    /// Its low 16 bits. Of a branch or a literal, read the line's own bytes.
    pub immediate: u16,
    /// Tells its mnemonic, with its suffix, from any other.
    pub(super) opcode: u32,
    pub(super) passes: Option<u8>,
    pub(super) counts: Counts,
    /// What `s_set_vgpr_msb` has set: two bits each for three sources and the result.
    pub(super) banks: u8,
}

impl Op {
    /// `text` is as LLVM prints it. Without `bytes`, the immediate is read from the text.
    pub(crate) fn decode(text: &str, bytes: &[u8], banks: u8, chip: &Chip) -> Self {
        let plain;
        let text = match text.contains('/') {
            true => {
                plain = without_comments(text);
                &plain
            }
            false => text,
        };
        let mut op = Self {
            banks,
            ..Self::default()
        };
        for half in Instruction::parse(text) {
            let (operands, modifiers) =
                (half.operands().enumerate()).partition::<Vec<_>, _>(|(at, it)| {
                    it.follows_comma || *at == 0 && it.name.is_none()
                });
            let parts = Parts {
                operands: operands.into_iter().map(|(_, it)| it.text).collect(),
                modifiers: modifiers.into_iter().map(|(_, it)| it).collect(),
            };
            let mut classes = Class::of(half.base());
            classes.add_if(parts.has("row_mask") || parts.has("dpp8"), Class::DPP);
            classes.add_if(parts.has("gds"), Class::GDS);
            classes.add_if(parts.has("glc"), Class::COHERENT);
            classes.add_if(
                parts.has("lds") && !classes.any(Class::STORE),
                Class::TO_LDS,
            );
            op.classes |= classes;
            op.opcode = xxhash_rust::xxh3::xxh3_64(half.mnemonic.as_bytes()) as u32;
            op.immediate = match bytes {
                [low, high, ..] => u16::from_le_bytes([*low, *high]),
                _ => written_immediate(&parts),
            };
            op.add_operands(classes, &parts, chip);
            op.add_implicit(classes, chip);
            op.add_classes(&parts, bytes.len(), chip);
            if classes.any(Class::MFMA | Class::WMMA) {
                let twice = classes.any(Class::ANY_FORMAT) && parts.has_8_bit_input();
                op.passes = passes(chip, half.base()).map(|passes| passes << u8::from(twice));
            } else if classes.any(Class::WAIT) {
                op.add_counts(Counts::of(half, op.immediate, chip));
            }
        }
        op
    }

    pub(crate) fn is(&self, any: Class) -> bool {
        self.classes.any(any)
    }

    /// The registers that it uses in any of these roles.
    pub(crate) fn regs(&self, any: Role) -> impl Iterator<Item = Regs> {
        let accesses = self.accesses.iter().filter(move |it| it.role & any != 0);
        accesses.map(|access| access.regs)
    }

    pub(crate) fn touches(&self, any: Role, regs: Regs) -> bool {
        self.regs(any).any(|own| own.overlaps(regs))
    }

    /// The id of the hardware register that it gets or sets.
    pub(super) fn hardware_register(&self) -> Option<u16> {
        (self.is(Class::GETREG | Class::SETREG)).then_some(self.immediate & 0x3f)
    }

    pub(super) fn wait_states(&self, chip: &Chip) -> u8 {
        match self.is(Class::NOP) {
            true => (self.immediate as u8 & if chip.is_from_gfx12 { 0x7f } else { 0xf }) + 1,
            false => 1,
        }
    }

    fn add(&mut self, regs: Regs, role: Role) {
        self.accesses.push(Access { regs, role });
    }

    fn add_operands(&mut self, classes: Class, parts: &Parts, chip: &Chip) {
        let is = |any| classes.any(any);
        let count = parts.operands.len();
        let sends_data = is(Class::STORE | Class::ATOMIC) && !is(Class::FROM_LDS);
        let returns = is(Class::ATOMIC) && parts.asks_for_result();
        let results = match () {
            _ if is(Class::NO_RESULT | Class::TO_LDS | Class::FROM_LDS) => 0,
            _ if sends_data => usize::from(returns),
            _ if is(Class::CMPX) && chip.is_from_gfx10 => 0,
            _ if is(Class::SWAPS) || is(Class::CARRY_OUT) && count > 3 => 2,
            _ => 1,
        };
        let data = sends_data.then_some(if is(Class::DATA_FIRST) {
            0
        } else {
            results + 1
        });
        // A dual select names no mask, unless it is in the longer encoding.
        let has_mask = is(Class::MASK_IN) && count > 3;
        if is(Class::MASK_IN) && !has_mask {
            self.add(lanes(Regs::VCC, chip), READ | MASK);
        }
        let is_kept =
            is(Class::KEEPS | Class::DPP) || parts.value("dst_unused") == Some("UNUSED_PRESERVE");
        for (at, text) in parts.operands.iter().enumerate() {
            // Of a buffer's operands, the data takes the result's bank and the address the first.
            let slot = match at.checked_sub(results) {
                _ if is(Class::BUFFER) => [3, 0][at.min(1)],
                None if is(Class::SWAPS) && at == 1 => 0,
                None => 3,
                Some(source @ 0..3) => source,
                Some(_) => 4,
            };
            let bank = (u16::from(self.banks) >> (2 * slot)) as u8 & 3;
            let list = text.strip_prefix('[').and_then(|it| it.strip_suffix(']'));
            let members = list.unwrap_or(text).split(',').map(str::trim);
            for regs in members.filter_map(|member| Regs::parse(member, bank)) {
                if at < results {
                    self.add(regs, WRITE);
                }
                let role = match at.checked_sub(results) {
                    _ if data == Some(at) => DATA,
                    None if is(Class::SWAPS) => A,
                    None if at == 0 && is(Class::ACCUMULATES) => C,
                    None if at == 0
                        && is_kept
                        && !(is(Class::DPP) && Regs::SCALARS.covers(regs)) =>
                    {
                        KEPT
                    }
                    None => continue,
                    Some(_) if has_mask && at + 1 == count => MASK,
                    Some(2) if is(Class::SPARSE) => B,
                    Some(source) => [A, B, C].get(source).copied().unwrap_or(0),
                };
                self.add(regs, READ | role);
            }
        }
    }

    fn add_implicit(&mut self, classes: Class, chip: &Chip) {
        let is = |any| classes.any(any);
        let is_vector = is(Class::VALU | Class::VMEM | Class::DS) && !is(Class::IGNORES_EXEC);
        let is_direct = is(Class::TO_LDS | Class::FROM_LDS) && !is(Class::ASYNC | Class::TENSOR);
        let is_bounded = is(Class::LDS_MEMORY) && chip.is("lds_reads_m0");
        let mask = if is(Class::VALU) { MASK } else { 0 };
        let hardware = Regs::HWREGS.part(self.immediate & 0x3f, 1);
        for (holds, regs, role) in [
            (
                is_vector || is(Class::READS_EXEC),
                lanes(Regs::EXEC, chip),
                READ,
            ),
            (is(Class::WRITES_EXEC), lanes(Regs::EXEC, chip), WRITE),
            (is(Class::READS_VCC), lanes(Regs::VCC, chip), READ | mask),
            (is(Class::READS_SCC), Regs::SCC, READ),
            (is(Class::WRITES_SCC), Regs::SCC, WRITE),
            (
                is(Class::READS_M0 | Class::GDS) || is_direct || is_bounded,
                Regs::M0,
                READ,
            ),
            (is(Class::WRITES_M0), Regs::M0, WRITE),
            (is(Class::GETREG), hardware, READ),
            (is(Class::SETREG), hardware, WRITE),
        ] {
            if holds {
                self.add(regs, role | IMPLICIT);
            }
        }
    }

    fn add_classes(&mut self, parts: &Parts, bytes: usize, chip: &Chip) {
        let is = |any| self.is(any);
        let results = || {
            self.accesses
                .iter()
                .filter(|it| it.role == WRITE)
                .map(|it| it.regs)
        };
        let writes_vcc = self.regs(WRITE).any(|regs| regs.covers(Regs::VCC));
        let has_scalar_offset = is(Class::BUFFER)
            && (parts.operands.get(3)).is_some_and(|offset| Regs::parse(offset, 0).is_some());
        let is_wide = is(Class::BUFFER | Class::FLAT) && self.regs(DATA).any(|it| it.count() > 2);
        let has_list = parts.operands.iter().any(|it| it.starts_with('['));
        let offset = parts.value("offset").and_then(integer).unwrap_or(0);
        let got = self.hardware_register().filter(|_| is(Class::GETREG));
        let names = |name| parts.operands.iter().any(|it| it.ends_with(name));
        let is_plain_message = is(Class::MESSAGE) && results().next().is_none();
        let found = [
            (results().next().is_some(), Class::RESULT),
            (
                is(Class::SETS_SKIP) && parts.operands.first() != Some(&"0"),
                Class::MAY_SKIP,
            ),
            (
                results().any(|regs| self.touches(READ, regs)),
                Class::IN_PLACE,
            ),
            (self.touches(WRITE, Regs::SCALARS), Class::WRITES_SGPR),
            (writes_vcc, Class::WRITES_VCC),
            (
                !writes_vcc && self.touches(WRITE, Regs::VCC),
                Class::WRITES_HALF_VCC,
            ),
            (
                is(Class::VALU) && parts.shifts_result(self.classes),
                Class::PARTIAL_RESULT,
            ),
            (is_wide && !has_scalar_offset, Class::WIDE_STORE),
            (
                is(Class::VMEM) && has_list && bytes >= 16,
                Class::LONG_IMAGE,
            ),
            (is(Class::BUFFER) && offset & 6 != 0, Class::ODD_OFFSET),
            (
                got.is_some_and(|id| STATUS_IDS.contains(&id)),
                Class::READS_STATUS,
            ),
            (
                names("scratch_base_lo") || got == Some(SCRATCH_LOW),
                Class::READS_SCRATCH_LOW,
            ),
            (
                names("scratch_base_hi") || got == Some(SCRATCH_HIGH),
                Class::READS_SCRATCH_HIGH,
            ),
            (
                is(Class::SETREG) && self.immediate == MODE,
                Class::SETS_MODE,
            ),
            (
                is_plain_message && self.immediate == FREE_VGPRS_MESSAGE,
                Class::FREES_VGPRS,
            ),
            (is(Class::DEPCTR) && self.immediate == 0, Class::ALU_IDLE),
            // LLVM gives a transfer between memory and LDS the hazards of a vector instruction too.
            (
                is(Class::TO_LDS | Class::FROM_LDS) && !chip.is_from_gfx12,
                Class::VALU,
            ),
        ];
        let fields = DEPCTR_FIELDS
            .map(|(_, bits, class)| (is(Class::DEPCTR) && self.immediate & bits == 0, class));
        for (holds, class) in found.into_iter().chain(fields) {
            self.classes.add_if(holds, class);
        }
    }

    fn add_counts(&mut self, counts: Counts) {
        let is_idle = |counter| counts.get(counter) == Some(0);
        let all = [Counter::Load, Counter::Export, Counter::Lds];
        self.counts = counts;
        self.classes.add_if(is_idle(Counter::Lds), Class::LGKM_IDLE);
        self.classes
            .add_if(is_idle(Counter::Store), Class::STORES_IDLE);
        self.classes
            .add_if(all.into_iter().all(is_idle), Class::COUNTERS_IDLE);
    }
}

/// As much of a pair as has a bit for each lane.
fn lanes(pair: Regs, chip: &Chip) -> Regs {
    pair.part(0, 1 + u16::from(chip.is_wave64))
}

fn written_immediate(parts: &Parts) -> u16 {
    let words = || (parts.operands.iter().copied()).chain(parts.modifiers.iter().map(|it| it.text));
    let is_zero = |name| words().filter_map(call).any(|field| field == (name, 0));
    let fields = DEPCTR_FIELDS.iter().filter(|(name, ..)| is_zero(*name));
    let number = words().find_map(integer).map(|number| number as u16);
    number.unwrap_or(fields.fold(u16::MAX, |all, (_, bits, _)| all & !bits))
}

/// What follows a mnemonic.
struct Parts<'a> {
    operands: Vec<&'a str>,
    modifiers: Vec<Operand<'a>>,
}

impl Parts<'_> {
    fn value(&self, name: &str) -> Option<&str> {
        let modifier = self.modifiers.iter().find(|it| it.keyword() == name);
        modifier.map(|modifier| modifier.text)
    }

    fn has(&self, name: &str) -> bool {
        self.value(name).is_some() || self.operands == [name]
    }

    fn asks_for_result(&self) -> bool {
        self.has("glc")
            || self.has("sc0")
            || self.value("th").is_some_and(|it| it.contains("RETURN"))
    }

    /// The bits of `op_sel:[0,1]`.
    fn bits(&self, name: &str) -> Option<Vec<bool>> {
        let digits = self.value(name)?.chars().filter(char::is_ascii_digit);
        Some(digits.map(|digit| digit == '1').collect())
    }

    /// As LLVM's `getDstSelForwardingOperand` has it. In a packed instruction the bit that selects the
    /// result's half is the one that selects the first source's high half.
    fn shifts_result(&self, classes: Class) -> bool {
        if classes.any(Class::PACKED | Class::MIXED) {
            let high = self
                .bits("op_sel_hi")
                .and_then(|bits| bits.first().copied());
            return high.unwrap_or(classes.any(Class::PACKED));
        }
        let bits = self.bits("op_sel").unwrap_or_default();
        self.value("dst_sel").is_some_and(|part| part != "DWORD")
            || bits.last() == Some(&true) && !classes.any(Class::MFMA)
            || bits.get(2) == Some(&true) && classes.any(Class::BYTE_RESULT)
            || classes.any(Class::NIBBLE_RESULT)
    }

    /// The formats of a matrix's inputs default to 8 bits.
    fn has_8_bit_input(&self) -> bool {
        let is_narrow = |names: [&str; 2]| {
            let format = names.into_iter().find_map(|name| self.value(name));
            format.is_some_and(|format| !format.ends_with(['0', '1', '8']))
        };
        !is_narrow(["cbsz", "matrix_a_fmt"]) || !is_narrow(["blgp", "matrix_b_fmt"])
    }
}
