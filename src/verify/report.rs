//! What came of verifying one input for one target.

use serde::Serialize;
use std::fmt;
use std::ops::Range;
use std::sync::Arc;

/// What a [`Verifier`](super::Verifier) found in one input, for one target.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Verification {
    /// The input's name.
    pub input: String,
    /// For a code object in a program, library or bundle, its place: `libk.a(gemm.o)`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub object: Option<String>,
    /// The config's name.
    pub target: String,
    /// How many kernels it has. A fragment has none.
    pub kernels: usize,
    /// How many instructions it has.
    pub instructions: usize,
    /// What makes it compute wrongly.
    pub findings: Vec<Finding>,
    /// Where it could not be followed.
    pub lost: Vec<Lost>,
}

impl Verification {
    /// Whether all of it was followed, and nothing was found.
    pub fn is_clean(&self) -> bool {
        self.findings.is_empty() && self.lost.is_empty()
    }

    /// A file with no code is not clean, since nothing was judged. A library may well hold one.
    pub(super) fn insisting_on_code(mut self) -> Self {
        if self.instructions == 0 && self.object.is_none() && self.is_clean() {
            self.lost.push(Lost::of(None, "there is no code to verify"));
        }
        self
    }
}

/// A breach of a rule.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Finding {
    /// The name that [`Verifier::allow`](super::Verifier::allow) takes.
    pub rule: &'static str,
    /// What goes wrong.
    pub message: String,
    /// One kernel or function in which it does.
    pub kernel: Option<Arc<str>>,
    /// The instruction that goes wrong.
    pub effect: Option<Place>,
    /// The earlier instruction that it has to wait for.
    pub cause: Option<Place>,
    /// The instructions to insert just before the effect. They count on those of earlier findings.
    pub insert: Vec<String>,
    /// The field of the descriptor or the metadata that is at fault, and any that must change with it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub settings: Vec<Setting>,
    /// After mending, why this was left.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unmended: Option<String>,
    /// A directive that joins the settings if the source turns it off.
    #[serde(skip)]
    pub(super) reservation: Option<&'static str>,
}

/// Code of which nothing can be said.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Lost {
    /// Why not.
    pub message: String,
    /// One kernel or function that reaches it.
    pub kernel: Option<Arc<str>>,
    /// The instruction at which the trail ends.
    pub place: Option<Place>,
}

impl Lost {
    pub(crate) fn of(kernel: Option<&str>, message: &str) -> Self {
        Self {
            message: message.into(),
            kernel: kernel.map(Into::into),
            place: None,
        }
    }
}

/// An instruction.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Place {
    /// Its address in the code object. If that is not linked, `.text` starts at 0.
    pub address: u64,
    /// As LLVM prints it. It is empty for data, and for the end of a fragment.
    pub instruction: String,
    /// The statement that gave it, if there is source.
    #[serde(flatten)]
    pub position: Option<Position>,
    /// The macro invocations, repeats, includes or inlined calls that led there, innermost first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub via: Vec<Position>,
}

/// A field of a kernel's descriptor or metadata.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Setting {
    /// Its directive or key, such as `.amdhsa_next_free_vgpr`.
    pub key: &'static str,
    /// The value that it needs, if any will do.
    pub value: Option<u32>,
    /// Its line or, if it is left to its default, the start of the descriptor.
    #[serde(flatten)]
    pub position: Option<Position>,
}

/// A statement in a source file.
#[derive(Clone, Serialize)]
pub struct Position {
    /// The file's name.
    pub file: Arc<str>,
    /// The line, from 1.
    pub line: usize,
    /// The column in characters, from 1.
    pub column: usize,
    #[serde(skip)]
    pub(super) text: Arc<str>,
    #[serde(skip)]
    pub(super) span: Range<usize>,
}

impl Position {
    /// The file's text, with each line ending as `\n`, and the statement's bytes in it.
    pub fn in_text(&self) -> (&str, Range<usize>) {
        (&self.text, self.span.clone())
    }
}

/// A line that mending added or changed.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Change {
    /// The file's name.
    pub file: Arc<str>,
    /// The line in the mended file, from 1.
    pub line: usize,
    /// The instruction or directive.
    pub text: String,
    /// The rule that asked for it.
    pub rule: &'static str,
    /// Whether it is a new line, and not a new value.
    pub is_inserted: bool,
}

impl fmt::Display for Position {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}:{}", self.file, self.line, self.column)
    }
}

impl fmt::Debug for Position {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.position {
            Some(position) => write!(f, "{position}"),
            None => write!(f, "{:#x}", self.address),
        }?;
        match &*self.instruction {
            "" => Ok(()),
            instruction => write!(f, " `{instruction}`"),
        }
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(effect) = &self.effect {
            write!(f, "{effect}: ")?;
        }
        write!(f, "{} [{}]", self.message, self.rule)?;
        if let Some(cause) = &self.cause {
            write!(f, "; the cause is {cause}")?;
        }
        match &self.unmended {
            Some(why) => write!(f, "; not mended: {why}"),
            None => Ok(()),
        }
    }
}

impl fmt::Display for Lost {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(place) = &self.place {
            write!(f, "{place}: ")?;
        }
        f.write_str(&self.message)
    }
}
