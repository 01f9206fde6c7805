//! How LLVM spells an instruction's mnemonic and form.

/// A mnemonic without the suffix that picks an encoding.
pub(super) fn base(mnemonic: &str) -> &str {
    let suffixes = ["_e32", "_e64_dpp", "_e64", "_dpp", "_sdwa"];
    suffixes
        .iter()
        .find_map(|suffix| mnemonic.strip_suffix(suffix))
        .unwrap_or(mnemonic)
}

/// The mnemonic of an instruction, or those of both halves of a dual one.
pub(super) fn mnemonics(line: &str) -> impl Iterator<Item = &str> {
    line.split("::")
        .filter_map(|half| half.split_whitespace().next())
}

/// LLVM prints a comment in place of an operand that is wrong, even one that it has assembled.
pub(super) fn is_sound(line: &str) -> bool {
    !line.contains("/*")
}

/// An encoding of a vector instruction, plainest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Form {
    /// The only encoding, or the only one without DPP.
    Plain,
    E32,
    E64,
    Dpp,
    Dpp8,
    E64Dpp,
    E64Dpp8,
    Sdwa,
}

impl Form {
    /// Some DPP and SDWA comparisons are printed with no suffix, so the modifiers decide.
    pub(super) fn of(mnemonic: &str, line: &str) -> Self {
        match (
            mnemonic.contains("_e64"),
            line.contains(" dpp8:"),
            line.contains(" row_mask:"),
        ) {
            (true, true, _) => Self::E64Dpp8,
            (true, _, true) => Self::E64Dpp,
            (true, ..) => Self::E64,
            (_, true, _) => Self::Dpp8,
            (_, _, true) => Self::Dpp,
            _ if line.contains(" src0_sel:") => Self::Sdwa,
            _ if mnemonic.ends_with("_e32") => Self::E32,
            _ => Self::Plain,
        }
    }

    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Plain => "plain",
            Self::E32 => "e32",
            Self::E64 => "e64",
            Self::Dpp => "dpp",
            Self::Dpp8 => "dpp8",
            Self::E64Dpp => "e64_dpp",
            Self::E64Dpp8 => "e64_dpp8",
            Self::Sdwa => "sdwa",
        }
    }
}
