//! A source as it stands while it is verified and mended.

use super::document::Document;
use super::inline::LINE_FLAGS;
use crate::engine::Session;
use crate::error::{Error, Result};
use crate::probe::Probe;
use crate::target::Lang;
use crate::toolchain::ToolOptions;
use std::cell::RefCell;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// A text, with the included files that have been looked at or mended.
#[derive(Clone)]
pub(crate) struct Source {
    /// It has the language, folder, arguments and libraries.
    pub(super) probe: Probe,
    pub(super) main: Arc<Document>,
    /// By real path.
    pub(super) included: RefCell<BTreeMap<PathBuf, Arc<Document>>>,
    /// How often it has been mended.
    pub(super) edits: usize,
}

impl Source {
    pub(super) fn new(probe: Probe, main: Document) -> Self {
        Self {
            probe,
            main: Arc::new(main),
            included: RefCell::default(),
            edits: 0,
        }
    }

    pub(crate) fn of(probe: &Probe) -> Result<Self> {
        let main = Document::new(probe.id(), None, probe.source().into())?;
        Ok(Self::new(probe.clone(), main))
    }

    pub(crate) fn name(&self) -> &str {
        &self.main.name
    }

    pub(crate) fn text(&self) -> &str {
        &self.main.text
    }

    pub(super) fn lang(&self) -> Lang {
        self.probe.lang
    }

    pub(super) fn is_assembly(&self) -> bool {
        self.lang().is_amd_assembly()
    }

    /// Its instructions are not traced to lines, and it is never mended.
    pub(super) fn is_ir(&self) -> bool {
        self.lang() == Lang::LlvmIr
    }

    pub(super) fn document(&self, file: &Path) -> Option<Arc<Document>> {
        let real = file.canonicalize().ok()?;
        let own = self.main.path.as_ref();
        if own.is_some_and(|own| own.canonicalize().is_ok_and(|own| own == real)) {
            return Some(self.main.clone());
        }
        let mut included = self.included.borrow_mut();
        if !included.contains_key(&real) {
            let bytes = crate::text::read_bytes(file, crate::text::MAX_SOURCE_BYTES).ok()?;
            let document = Document::new(&shortened(file), Some(real.clone()), bytes).ok()?;
            included.insert(real.clone(), Arc::new(document));
        }
        included.get(&real).cloned()
    }

    /// The text of an included file, if that has been mended.
    pub(super) fn mended(&self, file: &Path) -> Option<Arc<str>> {
        let included = self.included.borrow();
        let document = included.get(&file.canonicalize().ok()?)?;
        document.is_changed().then(|| document.text.clone())
    }

    /// The session's options, with the arguments that have a preprocessor read mended files from
    /// copies in a folder, which is returned too.
    pub(super) fn options(
        &self,
        session: &Session,
    ) -> Result<(ToolOptions, Option<tempfile::TempDir>)> {
        let (mut options, mut scratch) = (session.prober.options.clone(), None);
        if matches!(self.lang(), Lang::Hip | Lang::Opencl) {
            options.args.splice(..0, LINE_FLAGS.map(String::from));
        }
        for (index, (file, document)) in self.included.borrow().iter().enumerate() {
            if self.lang() == Lang::Amdgcn || !document.is_changed() {
                continue;
            }
            let folder = match &mut scratch {
                Some(folder) => folder,
                none => none
                    .insert(crate::sys::scratch_folder().map_err(Error::io("a temporary folder"))?),
            };
            let copy = folder.path().join(index.to_string());
            std::fs::write(&copy, &document.bytes).map_err(Error::io(&copy))?;
            let pair = format!("{};{}", file.display(), copy.display());
            (options.args).extend(["-Xclang", "-remap-file", "-Xclang", &pair].map(String::from));
        }
        Ok((options, scratch))
    }
}

/// A path from the working directory, if it is below that.
pub(super) fn shortened(file: &Path) -> String {
    let here = std::env::current_dir().unwrap_or_default();
    let short = file.strip_prefix(here).or(file.strip_prefix("."));
    short.unwrap_or(file).display().to_string()
}
