//! Recognises instructions that cannot fail late.
//!
//! A late error needs a symbol: an undefined label, or an expression that cannot be relocated.
//! Any word that is not listed here might be one. Leaving a word out costs only a confirming run.

use crate::amdgpu::instruction::Instruction;
use crate::amdgpu::operand::Registers;
use crate::amdgpu::statement::{is_listed, pieces};
use crate::text::is_name_char;

/// Registers and modifiers. Where a literal is expected a modifier does become a symbol, but a bare
/// one there is a valid relocation.
const WORDS: &str = "vcc vcc_lo vcc_hi exec exec_lo exec_hi m0 null scc \
    off glc slc dlc sc0 sc1 nt nv offen idxen lds gds tfe clamp high row_mirror row_half_mirror scale_offset";

/// These take only absolute expressions, which are checked at once.
const FUNCTIONS: &str = "vmcnt lgkmcnt expcnt hwreg sendmsg";

/// Not `1b` or `1f`, which refer to labels.
pub(super) fn is_number(word: &str) -> bool {
    match word.strip_prefix("0x") {
        Some(hex) => hex.bytes().all(|byte| byte.is_ascii_hexdigit()),
        None => {
            word.starts_with(|c: char| c.is_ascii_digit())
                && word.chars().all(|c| c.is_ascii_digit() || c == '.')
        }
    }
}

pub(super) fn is_plain(line: &str) -> bool {
    let is_plain = |instruction: Instruction| {
        let mnemonic = instruction.mnemonic.to_ascii_lowercase();
        let is_mnemonic = mnemonic.contains('_') && mnemonic.chars().all(is_name_char);
        let takes_label = ["branch", "call", "loop"].map(|part| mnemonic.contains(part));
        is_mnemonic && !takes_label.contains(&true) && has_no_symbols(instruction.operand_text())
    };
    line.trim().is_empty() || Instruction::parse(line).all(is_plain)
}

/// Whether a source is one kernel descriptor and nothing else, with a whole number in each field.
/// Those are checked at once, and a kernel that is not defined is a valid relocation.
pub(super) fn is_constant_descriptor(source: &str) -> bool {
    let words = Vec::from_iter(source.split_whitespace());
    let [".amdhsa_kernel", name, fields @ .., ".end_amdhsa_kernel"] = &words[..] else {
        return false;
    };
    let is_word = |word: &str| word.chars().all(is_name_char);
    let is_field = |field: &[&str]| match field {
        [key, value] => {
            key.strip_prefix(".amdhsa_").is_some_and(is_word) && value.parse::<u32>().is_ok()
        }
        _ => false,
    };
    is_word(name) && fields.chunks(2).all(is_field)
}

/// This goes word by word, so that it holds wherever the assembler ends an operand.
fn has_no_symbols(operands: &str) -> bool {
    let has_arithmetic = operands.contains(['-', '|', '&', '(']);
    let mut before = "";
    pieces(operands.trim_end()).all(|(word, after)| {
        let is_safe = word.is_empty()
            || is_number(word)
            || matches!((word, after), ("v" | "s" | "a", "["))
            // `name:` cannot be an expression, and what follows it must be absolute.
            || after == ":" || before == ":"
            || after == "(" && is_listed(FUNCTIONS, word)
            // Inside an expression, such as `1 - v0`, even a register's name is a symbol.
            || !has_arithmetic && (is_register(word) || is_listed(WORDS, word));
        before = after;
        is_safe && after.bytes().all(|byte| b" \t,[]:-|&()".contains(&byte))
    })
}

/// Not a named register, which some releases may not know.
fn is_register(word: &str) -> bool {
    word.starts_with(['v', 's', 'a']) && Registers::parse(word).is_some_and(|it| it.count.is_some())
}

#[test]
fn a_descriptor_with_anything_but_numbers_may_fail_late() {
    let constant = ".amdhsa_kernel k\n  .amdhsa_next_free_vgpr 8\n.end_amdhsa_kernel\n";
    assert!(is_constant_descriptor(constant));
    for (old, new) in [
        (" 8", " later"),
        (" 8", " 1f"),
        (" 8", " 8 + later"),
        (" k\n", " .Lk\n"),
        ("_kernel\n", "_kernel\ns_branch nowhere"),
    ] {
        assert!(
            !is_constant_descriptor(&constant.replace(old, new)),
            "{new}"
        );
    }
}
