//! Languages: what the engine needs to know about each one's syntax.

use super::Job;
use super::llvm::{amdgcn, device_c, ir, mlir_opt};
use super::nvidia::{nvvm_ir, ptx};
use crate::matrix::{Diagnostic, ToolInfo};
use crate::target::Config;
use crate::target::Lang;
use std::borrow::Cow;
use std::ops::Range;

/// The syntax of one language. The defaults run every snippet alone, as it is.
pub(crate) trait Language: Sync {
    /// A snippet that every working tool accepts for this config, and one that it rejects.
    fn controls(&self, job: &Job) -> [Cow<'static, str>; 2];

    /// How a comment that runs to the end of the line starts.
    fn comment(&self) -> &'static str;

    /// Splits snippets, by index and keeping their order, into groups that can share a run:
    /// no member of a group may change what the tool says about another.
    fn batches(&self, _job: &Job, sources: &[&str]) -> Vec<Vec<usize>> {
        (0..sources.len()).map(|index| vec![index]).collect()
    }

    /// The tool's input for one group, or for any part of one.
    fn join(&self, _job: &Job, sources: &[&str]) -> Joined {
        Joined::alone("", sources[0], "")
    }

    /// Whether an error in this snippet could be hidden by another's, so that only a run with no
    /// errors proves that it is accepted.
    fn can_fail_late(&self, _source: &str) -> bool {
        true
    }

    /// Each snippet's share of the tool's text output, which its expectations are matched against.
    fn split(&self, output: &str, _joined: &Joined) -> Vec<String> {
        vec![output.into()]
    }

    /// Takes any name that [`Language::join`] made up out of a diagnostic.
    fn restore(&self, message: &str) -> String {
        message.into()
    }

    /// The canonical text and the bytes, from a snippet's share of the output.
    fn encoding(&self, _output: &str) -> Option<(String, String)> {
        None
    }

    /// Whether the snippet is known to read no file, so that its folder does not matter and it can
    /// share a run with those from other folders.
    fn is_self_contained(&self, _lang: Lang, _source: &str) -> bool {
        false
    }

    /// The flag axis whose values are versions of the language.
    fn version_axis(&self) -> Option<&'static str> {
        None
    }

    /// The value of that axis which a source names for itself.
    fn version_in<'a>(&self, _source: &'a str) -> Option<&'a str> {
        None
    }

    /// The lines that a module starts with, for `header()` in a template. `None` if they
    /// depend on something that is not recorded about the tool.
    fn header(&self, _config: &Config, _tool: &ToolInfo) -> Option<String> {
        Some(String::new())
    }
}

/// Snippets joined into one input.
#[derive(Debug, Default)]
pub(crate) struct Joined {
    pub text: String,
    pub parts: Vec<Part>,
    pub lines: usize,
}

/// Where one snippet is in a joined input.
#[derive(Debug, Default)]
pub(crate) struct Part {
    /// Its lines, from 1.
    pub lines: Range<usize>,
    /// The functions that are its own, for errors that name one and give no line.
    pub symbols: Vec<String>,
}

impl Joined {
    /// One snippet between two texts of ours.
    pub(crate) fn alone(before: &str, source: &str, after: &str) -> Self {
        let mut joined = Self::default();
        joined.push_own(before);
        joined.push_snippet(source);
        joined.push_own(after);
        joined
    }

    /// Adds whole lines that belong to no snippet.
    pub(crate) fn push_own(&mut self, text: &str) {
        self.text += text;
        self.lines += text.bytes().filter(|&byte| byte == b'\n').count();
        if !text.is_empty() && !text.ends_with('\n') {
            self.push_own("\n");
        }
    }

    /// An error in the joined input as one of the snippet at `part`, with the line counted from
    /// that snippet's start.
    pub(crate) fn localise(&self, part: usize, mut error: Diagnostic, lang: Lang) -> Diagnostic {
        let lines = &self.parts[part].lines;
        if error.file.is_none() {
            // An error at the end of the input is placed just past the last line.
            error.line = error
                .line
                .filter(|line| *line >= lines.start)
                .map(|line| line.min(lines.end - 1).max(lines.start) - lines.start + 1);
        }
        error.message = syntax_of(lang).restore(&error.message);
        if let Some(expanded) = &mut error.expanded {
            let before = (expanded.text.get(..expanded.column - 1)).unwrap_or_default();
            expanded.column = syntax_of(lang).restore(before).len() + 1;
            expanded.text = syntax_of(lang).restore(&expanded.text);
        }
        error
    }

    pub(crate) fn push_snippet(&mut self, source: &str) -> &mut Part {
        let first = self.lines + 1;
        self.push_own(source);
        self.parts.push(Part {
            lines: first..self.lines + 1,
            symbols: Vec::new(),
        });
        self.parts.last_mut().expect("one was just added")
    }
}

pub(crate) fn syntax_of(lang: Lang) -> &'static dyn Language {
    match lang {
        Lang::Amdgcn => &amdgcn::Amdgcn,
        Lang::AmdgcnCpp => &amdgcn::Preprocessed,
        Lang::Ptx => &ptx::Ptx,
        Lang::LlvmIr => &ir::syntax::LlvmIr,
        Lang::NvvmIr => &nvvm_ir::NvvmIr,
        Lang::Mlir => &mlir_opt::syntax::Mlir,
        Lang::Opencl | Lang::Hip | Lang::Cuda => &device_c::DeviceC,
    }
}
