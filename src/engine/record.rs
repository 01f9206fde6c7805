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

/// The text that one config was sent for each variant of a probe, if any. It leaves out the probes
/// whose texts are the same on every config.
pub(super) type Sent = HashMap<Arc<str>, Vec<Option<Arc<str>>>>;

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

/// Leaves out the probes that apply to no row. `asked` has the config and the texts of each row.
pub(super) fn probes(
    probes: &[Arc<Probe>],
    rows: &[Row],
    asked: &[(&Config, Sent)],
) -> BTreeMap<Arc<str>, ProbeInfo> {
    let describe = |probe: &Arc<Probe>| {
        let own = rows.iter().zip(asked);
        let own = Vec::from_iter(own.filter(|(row, _)| probe.applies_to(row.family)));
        let variants = (0..probe.variants().len()).filter(|_| !probe.is_check);
        let is_users = probe.place.folder.is_some() && !probe.is_check;
        let info = (!own.is_empty()).then(|| ProbeInfo {
            lang: probe.lang,
            hash: probe.hash(),
            doc: probe.doc.clone(),
            link: probe.definition.link.clone(),
            file: is_users.then(|| nearby(Path::new(&*probe.place.file))),
            snippets: variants.map(|index| texts(probe, index, &own)).collect(),
        });
        Some((probe.id.clone(), info?))
    };
    probes.iter().filter_map(describe).collect()
}

/// What one variant was on each row.
fn texts(probe: &Probe, index: usize, rows: &[(&Row, &(&Config, Sent))]) -> SnippetInfo {
    let variant = &probe.variants()[index];
    // A limit's text is given as it was written, since no one value was the question.
    let first = (rows.iter().filter(|_| probe.definition.limit.is_none()))
        .take(64)
        .find_map(|(_, (config, _))| probe.snippet(index, config, None).ok());
    let first = first.as_ref().map_or(&*variant.source, |it| &it.source);
    let mut others: IndexMap<_, IndexSet<&String>> = IndexMap::new();
    for (row, (_, sent)) in rows {
        let own = sent.get(&probe.id).map(|texts| texts[index].as_ref());
        let text = own.unwrap_or(probe.fixed_text(index)).map(|text| &**text);
        if text != Some(first)
            && let Some(cell) = row.results.get(&probe.id)
        {
            let value = cell.limit_won_by(variant.name.as_deref());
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
        source: first.trim_end().into(),
        elsewhere: Some(others.collect()),
    }
}
