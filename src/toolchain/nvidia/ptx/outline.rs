//! What a whole module says of itself.

use super::scan::{depth, without_comments};
use crate::text::version_numbers;
use std::collections::BTreeSet;

pub(crate) struct Outline {
    /// Such as `8.7`.
    pub version: String,
    /// Such as `sm_90a`.
    pub target: String,
    pub kernels: BTreeSet<String>,
    /// Whether it has any kernel, function or variable.
    pub has_contents: bool,
}

impl Outline {
    /// `None` for text that does not start as a module does.
    pub(crate) fn of(source: &str) -> Option<Result<Self, String>> {
        let code = without_comments(source);
        let is_break = |c: char| c.is_whitespace() || "(){},;\0\u{feff}".contains(c);
        let lines = code
            .lines()
            .filter(|line| !line.trim_start().starts_with('#'));
        let mut words = lines
            .flat_map(|line| line.split(is_break))
            .filter(|word| !word.is_empty());
        words.next().filter(|word| *word == ".version")?;
        let version = words.next().filter(|it| version_numbers(it).len() == 2);
        let (mut target, mut kernels, mut has_contents) = (None, BTreeSet::new(), false);
        let mut before = ["", ""];
        for word in words {
            match before {
                [_, ".target"] => target = target.or(Some(word)),
                [linkage, ".entry"] if linkage != ".extern" => _ = kernels.insert(word.into()),
                _ => {}
            }
            has_contents |= matches!(word, ".entry" | ".func" | ".global" | ".const");
            before = [before[1], word];
        }
        // A file's name may hold a brace.
        let unquoted: String = code.split('"').step_by(2).collect();
        Some(match (version, target.filter(|it| it.starts_with("sm_"))) {
            _ if depth(&unquoted) != Some(0) => {
                Err("the PTX is cut short or damaged: its braces do not match".into())
            }
            (Some(version), Some(target)) => Ok(Self {
                version: version.into(),
                target: target.into(),
                kernels,
                has_contents,
            }),
            _ => Err("the PTX is cut short or damaged: it states no version or no target".into()),
        })
    }
}

/// The first CUDA release whose driver compiles a PTX version, by the release notes in the PTX ISA.
/// Versions before 7.0 are left out, for every driver in use takes them.
pub(crate) fn first_cuda(version: &str) -> Option<[u32; 2]> {
    match version_numbers(version)[..] {
        // CUDA 12.6 brought no new version.
        [8, minor @ 6..=8] => Some([12, minor + 1]),
        [major @ 7..100, minor] => Some([major + 4, minor]),
        _ => None,
    }
}
