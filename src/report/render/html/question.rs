//! What was asked for each cell of the page, and the `asmcaps explain` line that asks it again.

use crate::matrix::{Matrix, ProbeInfo, Row};
use crate::probe::Catalogue;
use crate::report::render::layout::Column;
use crate::target::Lang;
use crate::text::{escape, shell};
use crate::toolchain::KINDS;
use indexmap::IndexSet;
use serde_json::{Value, json};
use std::collections::BTreeMap;

/// The page's longer texts, each once.
#[derive(Default)]
pub(super) struct Texts(pub IndexSet<String>);

impl Texts {
    pub(super) fn add(&mut self, text: &str) -> usize {
        (self.0.get_index_of(text)).unwrap_or_else(|| self.0.insert_full(text.into()).0)
    }
}

/// A column's row, in the matrix that recorded it.
#[derive(Clone, Copy)]
pub(super) struct Origin<'a> {
    matrix: &'a Matrix,
    pub row: &'a Row,
}

impl<'a> Origin<'a> {
    pub(super) fn of_each(
        columns: &[&Column],
        shown: &Matrix,
        sources: &[&'a Matrix],
    ) -> Vec<Self> {
        let rows =
            |&matrix: &&'a Matrix| matrix.configs.iter().map(move |row| Self { matrix, row });
        let pairs = Vec::from_iter(shown.configs.iter().zip(sources.iter().flat_map(rows)));
        let origin = |column: &&Column| {
            let found = pairs.iter().find(|(row, _)| std::ptr::eq(*row, column.row));
            found.expect("each row comes from a source").1
        };
        columns.iter().map(origin).collect()
    }

    /// For each language, the end of its `explain` lines.
    pub(super) fn options(&self) -> BTreeMap<&'static str, String> {
        let mut tools = BTreeMap::from([(self.row.family.main_lang(), &*self.row.toolchain)]);
        for (id, cell) in &self.row.results {
            if let Some(probe) = self.matrix.probes.get(id).filter(|it| !it.is_checked()) {
                let tool = cell.toolchain.as_deref().unwrap_or(&self.row.toolchain);
                tools.insert(probe.lang, tool);
            }
        }
        let line = |(lang, tool): (Lang, _)| Some((lang.name(), pasted(self.words(lang, tool))?));
        tools.into_iter().filter_map(line).collect()
    }

    fn words(&self, lang: Lang, tool: &'a str) -> Vec<&'a str> {
        let recorded = &self.matrix.toolchains;
        let mut words = vec!["--target", &self.row.name];
        for name in std::iter::once(tool).chain(self.confirmer(lang, tool)) {
            let path = recorded.get(name).and_then(|it| it.path.as_deref());
            if !name.is_empty() {
                words.extend(["--toolchain", path.unwrap_or(name)]);
            }
        }
        if let Some(tool) = recorded.get(tool) {
            words.extend(tool.options.iter().map(String::as_str));
            words.extend((!tool.args.is_empty()).then_some("--"));
            words.extend(tool.args.iter().map(String::as_str));
        }
        words
    }

    /// The tool that gave the second opinion, unless it comes with `tool`, as one of the same toolkit does.
    fn confirmer(&self, lang: Lang, tool: &str) -> Option<&'a str> {
        let kind = (KINDS.iter()).find(|kind| kind.confirms(lang, self.row.family))?;
        let version = self.matrix.toolchains.get(tool).map(|it| &it.version);
        let recorded = self.matrix.toolchains.iter();
        let able = recorded.filter(|(_, it)| it.kind == kind.name());
        let (name, best) = able.min_by_key(|(name, it)| {
            (**name != self.row.toolchain, Some(&it.version) != version)
        })?;
        (Some(&best.version) != version).then_some(name)
    }
}

/// The words for a shell, unless they hold a character that a terminal would act on.
fn pasted(words: Vec<&str>) -> Option<String> {
    let line = shell::line(words);
    (escape::printable(&line) == line && !line.contains('\n')).then_some(line)
}

/// The distinct questions that a probe is on some columns, and which of them each column was asked.
pub(super) fn all(id: &str, origins: &[Origin], texts: &mut Texts) -> (Vec<Value>, Vec<usize>) {
    let (mut seen, mut questions) = (IndexSet::new(), Vec::new());
    let mut asked = |Origin { matrix, row }: Origin| {
        let (probe, cell) = (matrix.probes.get(id)?, row.results.get(id)?);
        let sent = probe.snippets.iter().map(|it| it.sent(&row.name, cell));
        let sent = Vec::from_iter(sent.map(|text| text.map(|text| texts.add(text))));
        let (index, is_new) = seen.insert_full((probe.hash.clone(), probe.file.clone(), sent));
        questions.extend(is_new.then(|| describe(id, matrix, probe, &seen[index].2)));
        Some(index)
    };
    let asked = Vec::from_iter(origins.iter().map(|&it| asked(it).unwrap_or(0)));
    (questions, asked)
}

fn describe(id: &str, matrix: &Matrix, probe: &ProbeInfo, sent: &[Option<usize>]) -> Value {
    let variants = probe.snippets.iter().map(|snippet| &snippet.variant);
    let file = probe.file.as_ref();
    let file = file.map(|file| pasted(vec!["--probes", file]));
    let is_builtin = || (Catalogue::builtin().find(id)).is_some_and(|it| !matrix.is_stale(&it));
    let is_foreign = file.is_none() && !probe.snippets.is_empty() && !is_builtin();
    let is_sample = probe.snippets.iter().any(|it| it.elsewhere.is_none());
    super::without_nulls(json!({
        // The page offers no command without it.
        "lang": (!probe.is_checked() && file != Some(None)).then_some(probe.lang),
        "file": file,
        "snippets": Vec::from_iter(variants.zip(sent)),
        "isForeign": is_foreign.then_some(true),
        "isSample": is_sample.then_some(true),
    }))
}
