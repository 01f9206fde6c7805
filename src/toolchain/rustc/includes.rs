//! Include folders for the C API, which has no way to set them: each name is replaced by a full
//! path, in the input and in copies of the files that it includes.

use crate::toolchain::Job;
use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};

pub(super) struct Includes<'a> {
    folders: Vec<&'a Path>,
    scratch: Option<tempfile::TempDir>,
    /// From each included file to its copy.
    copies: HashMap<PathBuf, PathBuf>,
}

impl<'a> Includes<'a> {
    pub(super) fn new(job: &'a Job) -> Self {
        Self {
            folders: job.include_folders().collect(),
            scratch: None,
            copies: HashMap::new(),
        }
    }

    pub(super) fn resolve(&mut self, source: &str) -> io::Result<String> {
        let mut resolved = String::with_capacity(source.len());
        let mut rest = source;
        while let Some((before, after)) = rest.split_once('"') {
            resolved += before;
            resolved.push('"');
            rest = after;
            let directive = before
                .trim_end_matches([' ', '\t'])
                .rsplit([' ', '\t', '\n', ':'])
                .next()
                .unwrap_or_default()
                .to_ascii_lowercase();
            let name = after.split(['"', '\n']).next().unwrap_or_default();
            if [".include", ".incbin"].contains(&directive.as_str())
                && let Some(file) = self.find(name)
            {
                let path = if directive == ".include" {
                    self.copy(file)?
                } else {
                    std::path::absolute(file)?
                };
                resolved += &path
                    .display()
                    .to_string()
                    .replace('\\', "\\\\")
                    .replace('"', "\\\"");
                rest = &after[name.len()..];
            }
        }
        Ok(resolved + rest)
    }

    /// As LLVM searches: the working directory, then each folder.
    fn find(&self, name: &str) -> Option<PathBuf> {
        std::iter::once(PathBuf::from(name))
            .chain(self.folders.iter().map(|folder| folder.join(name)))
            .find(|path| path.is_file())
    }

    fn copy(&mut self, file: PathBuf) -> io::Result<PathBuf> {
        if let Some(copy) = self.copies.get(&file) {
            return Ok(copy.clone());
        }
        let scratch = match &mut self.scratch {
            Some(scratch) => scratch,
            none => none.insert(crate::sys::scratch_folder()?),
        };
        let copy = scratch.path().join(format!("{}.inc", self.copies.len()));
        self.copies.insert(file.clone(), copy.clone());
        let source = String::from_utf8_lossy(&std::fs::read(file)?).into_owned();
        std::fs::write(&copy, self.resolve(&source)?)?;
        Ok(copy)
    }

    /// Puts the real files' names back into diagnostics.
    pub(super) fn restore(&self, diagnostics: String) -> String {
        self.copies.iter().fold(diagnostics, |text, (file, copy)| {
            text.replace(&*copy.to_string_lossy(), &file.to_string_lossy())
        })
    }
}
