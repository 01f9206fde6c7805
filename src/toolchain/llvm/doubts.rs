//! What is known against code that a tool has accepted: AMD's misleading instructions.

use crate::amdgpu::misleading::{Entry, Finding, Misleading, with_advice};
use crate::amdgpu::statement::{Statement, is_word, without_comments};
use crate::matrix::Diagnostic;
use crate::target::{Config, Lang};
use crate::toolchain::Tool;
use indexmap::IndexSet;

/// The doubts about one tool's work for a config and language.
pub(crate) struct Doubts {
    pub known: Misleading,
    mended: Misleading,
    lang: Lang,
}

impl Doubts {
    pub(crate) fn about(tool: &Tool, config: &Config, lang: Lang) -> Self {
        let (target, release) = (config.target(), tool.name());
        Self {
            known: Misleading::on(&target.name, &release),
            mended: Misleading::mended_on(&target.name, &release),
            lang,
        }
    }

    fn is_compiled(&self) -> bool {
        !self.lang.is_amd_assembly()
    }

    /// Those that a source raises, or `None` if only the tool's review of it can tell.
    pub(crate) fn in_source(&self, source: &str) -> Option<Vec<Diagnostic>> {
        if self.known.is_empty() || self.is_compiled() {
            return Some(Vec::new());
        }
        let written = self.known.find_in(source);
        let is_plain = self.lang == Lang::Amdgcn && is_as_written(source, !written.is_empty());
        is_plain.then(|| written.iter().map(Finding::diagnostic).collect())
    }

    /// Those among a review's findings. A probe may ask on purpose for a number that is cut down,
    /// as a limit does.
    pub(crate) fn in_review(findings: &[Diagnostic]) -> Vec<Diagnostic> {
        let is_listed = |finding: &&Diagnostic| Entry::behind(&finding.message).is_some();
        findings.iter().filter(is_listed).cloned().collect()
    }

    /// Whether the tool is a compiler that could emit something doubtful.
    pub(crate) fn need_listing(&self) -> bool {
        self.is_compiled() && !self.known.is_empty()
    }

    /// Those that a compiler's listing raises. Its lines are not the user's.
    pub(crate) fn in_listing(&self, listing: &str) -> Vec<Diagnostic> {
        let found = self.need_listing().then(|| self.known.find_in(listing));
        let reasons = IndexSet::<String>::from_iter(found.iter().flatten().map(Finding::reason));
        reasons.into_iter().map(Diagnostic::new).collect()
    }

    /// Whether this release gives its own meaning to a name that was once an alias.
    pub(crate) fn are_mended(&self, source: &str) -> bool {
        !self.mended.find_in(source).is_empty()
    }

    /// What to use in place of that which a message speaks of.
    pub(crate) fn replacement(message: &str) -> Option<&'static str> {
        Entry::behind(message)?.use_instead.as_deref()
    }

    /// A message with its [`Self::replacement`].
    pub(crate) fn with_advice(message: &str) -> String {
        with_advice(message)
    }
}

/// Whether the statements of a text tell, with no assembler, which misleading instructions it uses.
/// They do not if one could come from another file or be put together by a macro, nor if there is
/// a `suspect` that a directive could skip or redefine.
fn is_as_written(source: &str, has_suspect: bool) -> bool {
    without_comments(source)
        .lines()
        .map(Statement::parse)
        .all(|statement| {
            let Statement { text, head, .. } = statement;
            let is_plain = head == "---"
                || head == "-"
                || head.chars().all(is_word) && head.is_empty() == text.is_empty();
            let matters = has_suspect && head.starts_with('.')
                || statement.is_one_of(&[".include", ".altmacro"]);
            is_plain && !matters
        })
}
