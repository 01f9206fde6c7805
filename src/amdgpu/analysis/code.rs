//! What the analysis is given, and what it finds.

use crate::target::Config;

/// Machine code in one address space, for one chip and wave size.
pub(crate) struct Code<'a> {
    pub config: &'a Config,
    /// In the order of their addresses. Lines that no entry reaches are never looked at.
    pub lines: Vec<Line<'a>>,
    pub entries: Vec<Entry<'a>>,
    /// Whether a call could leave this code for a function that a linker or loader supplies.
    pub has_imports: bool,
}

/// One instruction, or one word that is none.
#[derive(Clone, Copy)]
pub(crate) struct Line<'a> {
    pub address: u64,
    /// With relocations applied, as far as their symbols are defined. Branch targets, literals and
    /// the fields of waits are read from here, so the text may have symbols in their place.
    pub bytes: &'a [u8],
    /// As LLVM prints it, with no label. It is empty if the bytes are no instruction.
    pub text: &'a str,
    /// Whether its bytes wait for a symbol that is not defined.
    pub is_unresolved: bool,
}

impl<'a> Line<'a> {
    pub(crate) fn mnemonic(&self) -> &'a str {
        self.text.split_whitespace().next().unwrap_or_default()
    }

    /// The address that follows it.
    pub(crate) fn end(&self) -> u64 {
        self.address + self.bytes.len() as u64
    }

    /// One of its 32-bit words. A literal is the second.
    pub(crate) fn word(&self, index: usize) -> Option<u32> {
        let bytes = self.bytes.get(index * 4..)?.first_chunk()?;
        Some(u32::from_le_bytes(*bytes))
    }

    /// Where a branch or an `s_call` goes.
    pub(crate) fn target(&self) -> u64 {
        let words = self.word(0).unwrap_or(0) as i16;
        self.end().wrapping_add_signed(4 * i64::from(words))
    }
}

/// A place where execution may start.
#[derive(Clone, Copy)]
pub(crate) struct Entry<'a> {
    pub name: &'a str,
    pub address: u64,
    pub kind: EntryKind,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum EntryKind {
    /// It starts with nothing outstanding, and must reach `s_endpgm`.
    Kernel,
    /// A function symbol with no descriptor. It keeps LLVM's calling convention, unless only
    /// calls in this code reach it.
    Function,
    /// It starts with nothing outstanding, and may run off the end of the code.
    Fragment,
    /// A fragment that any instruction may precede or follow, so both ends need wait states.
    OpenFragment,
    /// One operation among others that are padded alike, so each hazard is padded at one end only.
    /// It ends by waiting for its memory accesses, unless [`UNFINISHED`](super::UNFINISHED) is allowed.
    Operation,
}

/// Something that makes the code compute wrongly. Lines are indices into [`Code::lines`].
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Fault {
    /// The name that `--allow` takes.
    pub rule: &'static str,
    /// Where it goes wrong. One past the last line stands for whatever follows a fragment.
    pub effect: Option<usize>,
    pub cause: Option<usize>,
    /// An index into [`Code::entries`]: one entry that reaches it.
    pub entry: usize,
    /// One sentence, such as "v1 is read before the load that writes it has finished".
    pub message: String,
    /// The instructions that mend it, to stand just before `effect` and after any label of it.
    /// The faults of one line are in the order in which their remedies go. Each remedy is worked
    /// out as if all earlier ones were in place. It is empty if no insertion will do.
    pub remedy: Vec<String>,
}

/// Code that cannot be followed, so that nothing can be said of it.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Lost {
    pub line: Option<usize>,
    pub entry: Option<usize>,
    pub why: String,
}

/// What came of an analysis. It is clean only if both lists are empty.
#[derive(Debug, Default)]
pub(crate) struct Analysis {
    /// In the order of their effects.
    pub faults: Vec<Fault>,
    pub lost: Vec<Lost>,
}

impl From<Lost> for Analysis {
    fn from(lost: Lost) -> Self {
        Self {
            faults: Vec::new(),
            lost: vec![lost],
        }
    }
}

/// A kind of fault.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Rule {
    pub name: &'static str,
    pub summary: &'static str,
}

impl Rule {
    pub(crate) const fn new(name: &'static str, summary: &'static str) -> Self {
        Self { name, summary }
    }
}
