//! A model of one wave with every lane on, for lane exchanges and a few integer instructions.
//!
//! It follows AMD's instruction set manuals. A value is a text that says where it came from, so one
//! run holds for every input.

use super::listing::Instruction;
use std::collections::HashMap;

pub struct Wave {
    size: usize,
    /// A scalar register has its value in every lane.
    registers: HashMap<String, Vec<String>>,
}

/// Either order of the operands gives the same.
pub fn combined(operation: &str, a: &str, b: &str) -> String {
    format!("{operation}({}, {})", a.min(b), a.max(b))
}

fn number(text: &str) -> u32 {
    let parsed = match text.strip_prefix("0x") {
        Some(digits) => i64::from_str_radix(digits, 16),
        None => text.parse(),
    };
    parsed.unwrap_or_else(|_| panic!("{text} is no number")) as u32
}

/// The lane that `lane` reads under a DPP control.
fn dpp_source(control: &str, lane: usize) -> Option<usize> {
    let (name, argument) = control.split_once(':').unwrap_or((control, ""));
    let amount = || number(argument) as usize;
    Some(match name {
        "quad_perm" => lane & !3 | number(&argument[1 + lane % 4 * 2..][..1]) as usize,
        "row_half_mirror" => lane & !7 | (7 - lane % 8),
        "row_mirror" => lane & !15 | (15 - lane % 16),
        "row_ror" => lane & !15 | ((lane + 16 - amount()) % 16),
        "row_xmask" => lane ^ amount(),
        "wave_shr" => lane.checked_sub(amount())?,
        _ => panic!("the model lacks {control}"),
    })
}

/// The lane that `lane` reads under a swizzle, from the masks in the instruction's first two bytes.
fn swizzle_source(encoding: &str, lane: usize) -> usize {
    let mut bytes = encoding.trim_start_matches([' ', '[']).split(',');
    let [low, high] = [(); 2].map(|()| number(bytes.next().unwrap()) as usize);
    let masks = high << 8 | low;
    assert!(masks < 1 << 15, "the model has only swizzles by masks");
    lane & 32 | (((lane & masks | masks >> 5) ^ masks >> 10) & 31)
}

impl Wave {
    pub fn new(size: usize) -> Self {
        let registers = HashMap::new();
        Self { size, registers }
    }

    pub fn set(&mut self, register: &str, value: impl Fn(usize) -> String) {
        let lanes = (0..self.size).map(value).collect();
        self.registers.insert(register.into(), lanes);
    }

    pub fn get(&self, operand: &str) -> Vec<String> {
        let otherwise = || match operand.starts_with(char::is_alphabetic) {
            true => vec![format!("the old {operand}"); self.size],
            false => vec![number(operand).to_string(); self.size],
        };
        self.registers
            .get(operand)
            .cloned()
            .unwrap_or_else(otherwise)
    }

    pub fn run(&mut self, code: &[Instruction]) {
        let idle = ["s_nop", "v_nop", "s_wait", "s_setreg", "s_endpgm", "v_cmp_"];
        let works = |each: &&Instruction| !idle.iter().any(|it| each.text.starts_with(it));
        code.iter().filter(works).for_each(|each| self.step(each));
    }

    fn step(&mut self, Instruction { text, encoding }: &Instruction) {
        let (mnemonic, rest) = text.split_once(' ').unwrap();
        let mut operands = Vec::from_iter(rest.split(", ").filter(|it| *it != "vcc"));
        let mut fields = operands.pop().unwrap().split(' ');
        operands.extend(fields.next());
        let mut values = Vec::from_iter(operands.iter().map(|it| self.get(it)));
        if mnemonic.ends_with("_dpp") {
            assert!(text.ends_with("row_mask:0xf bank_mask:0xf"), "{text}");
            let control = fields.next().unwrap();
            let read = |lane| {
                dpp_source(control, lane)
                    .map_or("none", |it| &values[1][it])
                    .into()
            };
            values[1] = (0..self.size).map(read).collect();
        }
        let name = ["_dpp", "_e32", "_e64"]
            .iter()
            .fold(mnemonic, |name, end| name.trim_end_matches(end));
        let int = |operand: usize, lane: usize| number(&values[operand][lane]);
        if name.ends_with("_swap_b32") {
            // The upper rows of the first operand change places with the lower rows of the second.
            let far = number(&name["v_permlane".len()..][..2]) as usize;
            for side in [0, 1] {
                self.set(operands[side], |lane| {
                    match usize::from(lane & far != 0) == side {
                        true => values[side][lane].clone(),
                        false => values[1 - side][lane ^ far].clone(),
                    }
                });
            }
            return;
        }
        self.set(operands[0], |lane| match name {
            "v_mov_b32" | "s_mov_b32" => values[1][lane].clone(),
            "v_readlane_b32" => values[1][int(2, 0) as usize].clone(),
            "v_writelane_b32" => values[usize::from(lane == int(2, 0) as usize)][lane].clone(),
            "v_permlane64_b32" => values[1][lane ^ 32].clone(),
            "v_permlanex16_b32" => {
                let digit = int(2 + lane % 16 / 8, 0) >> (lane % 8 * 4) & 15;
                values[1][(lane & !15 ^ 16) + digit as usize].clone()
            }
            "ds_swizzle_b32" => values[1][swizzle_source(encoding, lane)].clone(),
            "ds_bpermute_b32" => values[2][int(1, lane) as usize / 4].clone(),
            "v_mbcnt_lo_u32_b32" => (lane.min(32) as u32 + int(2, lane)).to_string(),
            "v_mbcnt_hi_u32_b32" => (lane.saturating_sub(32) as u32 + int(2, lane)).to_string(),
            "v_xor_b32" => (int(1, lane) ^ int(2, lane)).to_string(),
            "v_lshlrev_b32" => (int(2, lane) << int(1, lane)).to_string(),
            "s_and_b32" => (int(1, 0) & int(2, 0)).to_string(),
            "s_or_b32" => (int(1, 0) | int(2, 0)).to_string(),
            "s_lshl_b32" => (int(1, 0) << int(2, 0)).to_string(),
            "s_lshr_b32" => (int(1, 0) >> int(2, 0)).to_string(),
            // In an xor of three, two that are equal cancel.
            "v_bitop3_b32" if text.ends_with("bitop3:0x96") => {
                let [a, b, c] = [1, 2, 3].map(|it| &values[it][lane]);
                assert!(a == b || a == c, "{text}");
                if a == b { c.clone() } else { b.clone() }
            }
            _ => {
                let operation = name.replace("_nc", "").replace("_num", "");
                combined(&operation, &values[1][lane], &values[2][lane])
            }
        });
    }
}
