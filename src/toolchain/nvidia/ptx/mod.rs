//! PTX. Each body becomes a kernel of its own, and the kernels of a batch share one module.

pub(crate) mod live;
#[cfg(feature = "inspect")]
pub(crate) mod outline;
mod scan;

use crate::matrix::ToolInfo;
use crate::target::{Config, Lang};
use crate::toolchain::Job;
use crate::toolchain::language::{Joined, Language};
use scan::{Company, KERNEL, Shape};
use std::borrow::Cow;

/// The key in a tool's details for the newest PTX version that it knows.
pub(crate) const NEWEST_PTX: &str = "newest_ptx";

/// Starts each line that ptxas adds to its text output. The kernel's name and a colon follow.
pub(crate) const USAGE_MARK: &str = "// ptxas: ";

const HEADER_LINES: usize = 3;

/// ptxas compiles one kernel at a time, and a start costs as much as 15 of them. So a longer batch
/// gains next to nothing, and would leave other cores idle.
const BODIES_A_RUN: usize = 512;

pub(crate) struct Ptx;

/// The version that the config names, or else the newest that the tool knows.
pub(crate) fn version<'a>(job: &Job<'a>) -> Result<&'a str, &'a String> {
    let newest = || Ok(job.tool.details()?[NEWEST_PTX].as_str());
    job.config.chosen("ptx").map_or_else(newest, Ok)
}

/// Whether PTX that a compiler wrote has a stretch which, by its own comment, it only copied.
pub(crate) fn holds_inline_assembly(ptx: &str) -> bool {
    let marks = [
        "// begin inline asm",
        "// Start of file scope inline assembly",
    ];
    marks.iter().any(|mark| ptx.contains(mark))
}

impl Language for Ptx {
    fn controls(&self, _job: &Job) -> [Cow<'static, str>; 2] {
        ["ret;".into(), "asmcaps_no_such_instruction;".into()]
    }

    fn comment(&self) -> &'static str {
        "//"
    }

    fn batches(&self, _job: &Job, sources: &[&str]) -> Vec<Vec<usize>> {
        let mut batches = vec![Vec::new(), Vec::new()];
        for (index, source) in sources.iter().enumerate() {
            match scan::company(source) {
                Company::Plain => batches[0].push(index),
                Company::Allocating => batches[1].push(index),
                Company::Alone => batches.push(vec![index]),
            }
        }
        let parts = batches.iter().flat_map(|batch| batch.chunks(BODIES_A_RUN));
        parts.map(<[_]>::to_vec).collect()
    }

    fn join(&self, job: &Job, sources: &[&str]) -> Joined {
        let header = header_for(job);
        let first = scan::with_ascii_comments(sources[0]);
        match scan::shape(&first) {
            Shape::Module { version } => {
                let mut module = first.into_owned();
                // Otherwise the axis would be ignored, and the answer be about another version.
                if let Some(chosen) = job.config.chosen("ptx") {
                    module.replace_range(version, chosen);
                }
                Joined::alone("", &module, "")
            }
            Shape::Definitions => Joined::alone(&header, &first, ""),
            Shape::Body => {
                let mut joined = Joined::default();
                joined.push_own(&header);
                for (index, source) in sources.iter().enumerate() {
                    let name = if index == 0 {
                        KERNEL.into()
                    } else {
                        format!("{KERNEL}_{index}")
                    };
                    joined.push_own(&format!(".visible .entry {name}() {{"));
                    joined
                        .push_snippet(&scan::with_ascii_comments(source))
                        .symbols
                        .push(name);
                    joined.push_own("}");
                }
                joined
            }
        }
    }

    fn split(&self, output: &str, joined: &Joined) -> Vec<String> {
        if joined.parts.len() == 1 || output.is_empty() {
            return vec![output.into(); joined.parts.len()];
        }
        let lines: Vec<&str> = output.split_inclusive('\n').collect();
        let usage = &lines[joined.lines..];
        let shares = joined.parts.iter().map(|part| {
            let own = format!("{USAGE_MARK}{}:", part.symbols[0]);
            let kernel = &lines[part.lines.start - 2..part.lines.end];
            let usage = usage.iter().filter(|line| line.starts_with(&own));
            let share = lines[..HEADER_LINES].iter().chain(kernel).chain(usage);
            self.restore(&share.copied().collect::<String>())
        });
        shares.collect()
    }

    fn restore(&self, message: &str) -> String {
        let numbered = format!("{KERNEL}_");
        let mut pieces = message.split(&numbered);
        let first = pieces.next().unwrap_or_default().to_owned();
        pieces.fold(first, |text, piece| {
            text + KERNEL + piece.trim_start_matches(|c: char| c.is_ascii_digit())
        })
    }

    /// ptxas has no preprocessor.
    fn is_self_contained(&self, _lang: Lang, _source: &str) -> bool {
        true
    }

    fn version_axis(&self) -> Option<&'static str> {
        Some("ptx")
    }

    fn version_in<'a>(&self, source: &'a str) -> Option<&'a str> {
        match scan::shape(source) {
            Shape::Module { version } => source.get(version),
            _ => None,
        }
    }

    fn header(&self, config: &Config, tool: &ToolInfo) -> Option<String> {
        let version = config
            .chosen("ptx")
            .or(tool.details.get(NEWEST_PTX).map(String::as_str))?;
        Some(header(config, version))
    }
}

/// A tool that cannot say its newest version fails every run, before this text is read.
pub(super) fn header_for(job: &Job) -> String {
    header(job.config, version(job).unwrap_or_default())
}

fn header(config: &Config, version: &str) -> String {
    format!(
        ".version {version}\n.target {}\n.address_size 64",
        config.target().name
    )
}
