//! What a matrix records of its tools and probes: enough to show each question, and to ask it again.

use super::Prober;
use super::teams::ToolNames;
use crate::matrix::{OtherText, ProbeInfo, Row, SnippetInfo, ToolInfo};
use crate::probe::Probe;
use crate::target::Config;
use indexmap::{IndexMap, IndexSet};
use std::collections::{BTreeMap, HashMap};
use std::path::Path;
use std::sync::Arc;

pub(super) fn tools(prober: &Prober, names: &ToolNames) -> BTreeMap<String, ToolInfo> {
    let targets = prober.target_database();
    let files = targets.files().iter();
    let files = files.map(|file| format!("--targets-file={}", nearby(file)));
    let options = Vec::from_iter(files.chain(prober.options.includes_and_defines()));
    let described = names.0.iter().map(|(name, tool)| {
        let has_namesake = names.0.contains_key(&*format!("{}#2", tool.name()));
        let needs_path = has_namesake || prober.toolchains().is_named_by_place(tool);
        let info = ToolInfo {
            path: needs_path.then(|| nearby(tool.path())),
            options: options.clone(),
            ..tool.info(&prober.options)
        };
        (name.to_string(), info)
    });
    described.collect()
}

/// Relative if it is under the working folder, so that each checkout of a project saves the same matrix.
fn nearby(path: &Path) -> String {
    let here = std::env::current_dir().ok();
    match here.and_then(|here| path.strip_prefix(here).ok()) {
        Some(relative) => Path::new(".").join(relative).display().to_string(),
        None => path.display().to_string(),
    }
}

/// Leaves out the probes that apply to no row.
pub(super) fn probes(
    prober: &Prober,
    probes: &[Arc<Probe>],
    configs: &[Config],
    rows: &[Row],
) -> BTreeMap<Arc<str>, ProbeInfo> {
    let by_name: HashMap<_, _> = configs.iter().map(|it| (it.name(), it)).collect();
    let rows = Vec::from_iter(rows.iter().map(|row| (by_name[&row.name], row)));
    let described = prober.pool().map(probes, |probe| {
        let mut rows = rows.clone();
        rows.retain(|(_, row)| probe.applies_to(row.family));
        let variants = (0..probe.variants().len()).filter(|_| !probe.is_check);
        let is_users = probe.place.folder.is_some() && !probe.is_check;
        let info = (!rows.is_empty()).then(|| ProbeInfo {
            lang: probe.lang,
            hash: probe.hash(),
            doc: probe.doc.clone(),
            link: probe.definition.link.clone(),
            file: is_users.then(|| nearby(Path::new(&*probe.place.file))),
            snippets: variants.map(|index| texts(probe, index, &rows)).collect(),
        });
        Some((probe.id.clone(), info?))
    });
    described.into_iter().flatten().collect()
}

/// What one variant is on each row.
fn texts(probe: &Probe, index: usize, rows: &[(&Config, &Row)]) -> SnippetInfo {
    let (variant, limit) = (&probe.variants()[index], probe.definition.limit);
    // A limit's text is given as it was written, since no one value was the question.
    let mut first = limit.map(|_| Arc::from(&*variant.source));
    let mut others: IndexMap<_, IndexSet<&String>> = IndexMap::new();
    for (config, row) in rows {
        let cell = || row.results.get(&probe.id);
        let value = limit.and_then(|_| cell()?.limit_won_by(variant.name.as_deref()));
        let snippet = probe.snippet(index, config, limit.map(|it| value.unwrap_or(it.min)));
        let text = snippet.ok().map(|snippet| snippet.source);
        if first.is_none() {
            first.clone_from(&text);
        }
        if (text.is_none() || text != first) && cell().is_some() {
            others.entry((value, text)).or_default().insert(&row.name);
        }
    }
    let others = others.into_iter().map(|((value, text), names)| OtherText {
        configs: names.into_iter().cloned().collect(),
        value,
        source: text.map(|text| text.trim_end().into()),
    });
    SnippetInfo {
        variant: variant.name.clone(),
        source: first
            .as_deref()
            .unwrap_or(&variant.source)
            .trim_end()
            .into(),
        elsewhere: Some(others.collect()),
    }
}
