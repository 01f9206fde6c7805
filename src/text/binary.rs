//! Tells binary files apart by their first bytes.

/// How many of a file's first bytes [`Binary::of`] needs.
pub(crate) const HEAD_BYTES: usize = 64;

/// A kind of file that is not text.
#[derive(Clone, Copy, Debug, PartialEq)]
#[allow(
    clippy::enum_variant_names,
    reason = "it is LLVM's name for the format"
)]
pub(crate) enum Binary {
    CodeObject,
    Cubin,
    /// ELF for any other machine.
    Host,
    Archive,
    Bundle,
    CompressedBundle,
    OffloadBinary,
    Fatbin,
    Bitcode,
    Spirv,
    Zip,
}

impl Binary {
    pub(crate) fn of(head: &[u8]) -> Option<Self> {
        let starts = |magic: &[u8]| head.starts_with(magic);
        Some(match head.get(18..20) {
            Some([224, 0]) if starts(b"\x7fELF") => Self::CodeObject,
            Some([190, 0]) if starts(b"\x7fELF") => Self::Cubin,
            _ if starts(b"\x7fELF") => Self::Host,
            _ if starts(b"!<arch>\n") || starts(b"!<thin>\n") => Self::Archive,
            _ if starts(b"__CLANG_OFFLOAD_BUNDLE__") => Self::Bundle,
            // The version's second byte tells it from a word.
            _ if starts(b"CCOB") && head.get(5) == Some(&0) => Self::CompressedBundle,
            _ if starts(b"\x10\xff\x10\xad") => Self::OffloadBinary,
            _ if starts(b"\x50\xed\x55\xba") => Self::Fatbin,
            _ if starts(b"BC\xc0\xde") => Self::Bitcode,
            _ if starts(b"\x03\x02\x23\x07") => Self::Spirv,
            _ if starts(b"PK\x03\x04") => Self::Zip,
            _ => return None,
        })
    }

    /// What a user can do with it, having given it to a command that wants text.
    pub(crate) fn advice(self) -> &'static str {
        match self {
            Self::Bitcode => "`llvm-dis` turns it into text",
            Self::Spirv => "`spirv-val` checks it, and `spirv-dis` shows it",
            Self::Zip => "unpack it, and give the files inside",
            Self::CodeObject => {
                "`asmcaps inspect` lists its target and kernels, and `asmcaps verify` checks its code"
            }
            _ => "`asmcaps inspect` lists its targets and kernels",
        }
    }
}

impl std::fmt::Display for Binary {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(match self {
            Self::CodeObject => "an AMD code object",
            Self::Cubin => "a cubin",
            Self::Host => "an object, program or library",
            Self::Archive => "a static library",
            Self::Bundle => "an offload bundle",
            Self::CompressedBundle => "a compressed offload bundle",
            Self::OffloadBinary => "an offload binary",
            Self::Fatbin => "a CUDA fat binary",
            Self::Bitcode => "LLVM bitcode",
            Self::Spirv => "a SPIR-V module",
            Self::Zip => "a zip file or a wheel",
        })
    }
}
