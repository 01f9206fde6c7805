//! AMD assembly.

mod names;
mod plain;

use crate::amdgpu::listing::{self, Listed};
use crate::matrix::ToolInfo;
use crate::target::{Config, Lang};
use crate::toolchain::language::{Joined, Language};
use crate::toolchain::{Job, Want};
use names::{Names, RENAMED};
use std::borrow::Cow;
use std::collections::HashSet;

/// A label before each snippet of a batch, by which a listing is split.
const MARKER: &str = "asmcaps_snippet_";
/// A real mnemonic, because LLVM spends a long time looking for one like an unknown one. The
/// directive makes it say which chip it is assembling for.
const FAILING_CONTROL: &str = "s_mov_b32 v0, 0\n\n.amdgcn_target \"\"";
const CONTROLS: [Cow<'static, str>; 2] = [Cow::Borrowed("s_nop 0"), Cow::Borrowed(FAILING_CONTROL)];
/// How many batches a snippet is tried in before it gets one of its own, which keeps planning linear.
const BATCHES_TRIED: usize = 16;

pub(crate) struct Amdgcn;

#[derive(Default)]
struct Batch<'a> {
    members: Vec<usize>,
    defined: HashSet<&'a str>,
    used: HashSet<&'a str>,
}

impl Language for Amdgcn {
    fn controls(&self, _job: &Job) -> [Cow<'static, str>; 2] {
        CONTROLS
    }

    fn comment(&self) -> &'static str {
        ";"
    }

    fn batches(&self, job: &Job, sources: &[&str]) -> Vec<Vec<usize>> {
        let scope = |source| match source {
            FAILING_CONTROL => Some(Names::default()),
            // A disassembly shows padding, and that depends on where the snippet starts.
            _ if job.want == Want::Text && source.contains(".p2align") => None,
            _ => Names::of(source),
        };
        let scopes: Vec<Option<Names>> = sources.iter().copied().map(scope).collect();
        let contested: HashSet<&str> = scopes.iter().flatten().flat_map(Names::defined).collect();
        let (mut shared, mut alone) = (Vec::<Batch>::new(), Vec::new());
        for (index, scope) in scopes.iter().enumerate() {
            let Some(scope) = scope else {
                alone.push(vec![index]);
                continue;
            };
            let used = scope.used_among(&contested);
            let fits = |batch: &Batch| {
                !scope.defined().any(|name| batch.used.contains(name))
                    && !used.iter().any(|name| batch.defined.contains(name))
            };
            let at = shared.iter().take(BATCHES_TRIED).position(fits);
            let at = at.unwrap_or_else(|| {
                shared.push(Batch::default());
                shared.len() - 1
            });
            shared[at].members.push(index);
            shared[at].defined.extend(scope.defined());
            shared[at].used.extend(used);
        }
        let shared = shared.into_iter().map(|batch| batch.members);
        shared.chain(alone).collect()
    }

    fn join(&self, job: &Job, sources: &[&str]) -> Joined {
        // Not every back end has a flag for symbols, and those that do take only integers.
        let symbols: String = job
            .options
            .defines
            .iter()
            .map(|(name, value)| format!(".set {name}, {value}\n"))
            .collect();
        if let [source] = sources {
            return Joined::alone(&symbols, source, "");
        }
        let mut joined = Joined::default();
        joined.push_own(&symbols);
        for (index, source) in sources.iter().enumerate() {
            if job.want == Want::Text {
                joined.push_own(&format!("{MARKER}{index}:"));
            }
            match Names::of(source).filter(|scope| !scope.is_empty()) {
                Some(scope) => joined.push_snippet(&scope.renamed(index)),
                None => joined.push_snippet(source),
            };
            // After some errors the parser skips the next line as well.
            joined.push_own(if source.contains(".rodata") {
                "\n\n.text\n"
            } else {
                "\n\n"
            });
        }
        joined
    }

    fn can_fail_late(&self, source: &str) -> bool {
        !source.lines().all(plain::is_plain) && !plain::is_constant_descriptor(source)
    }

    /// Only instructions are kept, so that every back end gives the same text, alone or in a batch.
    fn split(&self, output: &str, joined: &Joined) -> Vec<String> {
        let mut shares = vec![String::new(); joined.parts.len()];
        let mut current = 0;
        for line in output.lines().map(str::trim) {
            let marked = line
                .strip_prefix(MARKER)
                .and_then(|rest| rest.strip_suffix(':')?.parse().ok());
            if let Some(index) = marked.filter(|&index| index < shares.len()) {
                current = index;
            } else if let Some(listed) = Listed::parse(line) {
                shares[current] += &self.restore(&format!("{listed}\n"));
            }
        }
        shares
    }

    fn restore(&self, message: &str) -> String {
        let mut pieces = message.split(RENAMED);
        let first = pieces.next().unwrap_or_default().to_owned();
        pieces.fold(first, |text, piece| {
            text + piece.trim_start_matches(|c: char| c.is_ascii_digit())
        })
    }

    fn encoding(&self, output: &str) -> Option<(String, String)> {
        let hex = |byte: Option<u8>| byte.map_or("??".into(), |byte| format!("{byte:02x}"));
        let (texts, encodings): (Vec<_>, Vec<String>) = listing::instructions(output)
            .map(|listed| (listed.text, listed.bytes().map(hex).collect::<String>()))
            .unzip();
        (!texts.is_empty()).then(|| (texts.join("\n"), encodings.join(" ")))
    }

    fn is_self_contained(&self, _lang: Lang, source: &str) -> bool {
        Names::of(source).is_some()
    }

    fn header(&self, config: &Config, _tool: &ToolInfo) -> Option<String> {
        Some(format!(
            ".amdgcn_target \"amdgcn-amd-amdhsa--{}\"",
            config.target_id()
        ))
    }
}

/// A `.S` file. The preprocessor can do anything to a neighbour, so each runs alone.
pub(crate) struct Preprocessed;

impl Language for Preprocessed {
    fn controls(&self, _job: &Job) -> [Cow<'static, str>; 2] {
        CONTROLS
    }

    fn comment(&self) -> &'static str {
        "//"
    }

    fn split(&self, output: &str, joined: &Joined) -> Vec<String> {
        Amdgcn.split(output, joined)
    }

    fn encoding(&self, output: &str) -> Option<(String, String)> {
        Amdgcn.encoding(output)
    }

    fn header(&self, config: &Config, tool: &ToolInfo) -> Option<String> {
        Amdgcn.header(config, tool)
    }
}
