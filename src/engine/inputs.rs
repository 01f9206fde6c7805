//! The files that answers depend on, for build systems to watch.

use super::Prober;
use crate::Probe;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

impl Prober {
    /// The libraries of a probe, and the files that its text could include, at any depth.
    pub(crate) fn files_read_by(&self, probe: &Probe) -> BTreeSet<PathBuf> {
        let mut files: BTreeSet<PathBuf> = probe
            .libraries()
            .into_iter()
            .filter(|library| library.is_file())
            .collect();
        let mut waiting = vec![(
            probe.source().to_owned(),
            probe.place.folder.as_deref().map(PathBuf::from),
        )];
        while let Some((text, beside)) = waiting.pop() {
            let folders = [Path::new("")]
                .into_iter()
                .chain(self.options.includes.iter().map(PathBuf::as_path))
                .chain(probe.place.folder.as_deref())
                .chain(beside.as_deref());
            let folders: Vec<&Path> = folders.collect();
            let names = text
                .lines()
                .filter(|line| probe.lang.syntax().reads_files(line))
                .filter_map(|line| line.split(['"', '<', '>']).nth(1));
            for file in names.flat_map(|name| {
                folders
                    .iter()
                    .filter_map(move |folder| folder.join(name).canonicalize().ok())
            }) {
                if file.is_file() && files.insert(file.clone()) {
                    waiting.extend(
                        crate::read_source(&file)
                            .ok()
                            .map(|text| (text, file.parent().map(PathBuf::from))),
                    );
                }
            }
        }
        files
    }

    /// The files of every tool that has answered so far, for a build system to watch.
    pub fn tool_files(&self) -> BTreeSet<PathBuf> {
        self.toolchains()
            .used()
            .iter()
            .flat_map(|tool| tool.files())
            .collect()
    }
}
