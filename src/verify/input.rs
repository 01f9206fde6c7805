//! What there is to verify.

use super::document::Document;
use super::source::Source;
use crate::amdgpu::object::is_code_object;
use crate::error::{Error, Result};
use crate::probe::Probe;
use crate::target::Lang;
use crate::text::binary::Binary;
use std::path::{Path, PathBuf};

/// The most that is held in memory for one code object.
const MAX_BYTES: u64 = 1 << 30;

/// Source text or an AMD code object, linked or not. Its bytes tell which.
pub struct Input {
    pub(super) name: String,
    /// Which of the code objects in a library or a bundle it is.
    pub(super) member: Option<String>,
    pub(super) bytes: Vec<u8>,
    path: Option<PathBuf>,
    lang: Option<Lang>,
}

impl Input {
    /// Reads a file. Its folder is searched for the files that it includes.
    pub fn from_file(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let bytes = crate::text::read_bytes(path, MAX_BYTES)?;
        Ok(Self {
            path: Some(path.into()),
            ..Self::from_bytes(&path.display().to_string(), bytes)
        })
    }

    /// Bytes that are in no file. `name` stands for them in findings.
    pub fn from_bytes(name: &str, bytes: impl Into<Vec<u8>>) -> Self {
        Self {
            name: name.into(),
            member: None,
            bytes: bytes.into(),
            path: None,
            lang: None,
        }
    }

    /// Sets the language of source. The default is by its name, or else AMD assembly.
    pub fn lang(self, lang: Lang) -> Self {
        let lang = Some(lang);
        Self { lang, ..self }
    }

    /// Whether it is a code object, which needs no target.
    pub fn is_code_object(&self) -> bool {
        is_code_object(&self.bytes)
    }

    /// Its size in bytes.
    pub fn size(&self) -> usize {
        self.bytes.len()
    }

    pub(super) fn fault(&self, why: impl std::fmt::Display) -> Error {
        let name = self.member.as_ref().unwrap_or(&self.name);
        Error::NoVerdict(format!("{name}: {why}"))
    }

    pub(super) fn source(&self) -> Result<Source> {
        if self.bytes.is_empty() {
            return Err(self.fault("it is empty"));
        }
        if let Some(kind) = Binary::of(&self.bytes) {
            return Err(self.fault(format!(
                "it is {kind}, and not source or an AMD code object"
            )));
        }
        let ending = Path::new(&self.name).extension().unwrap_or_default();
        if ending == "j2" || ending == "jinja" {
            return Err(self.fault("it is a template; `asmcaps gen` renders and verifies it"));
        }
        let lang = self.lang.or(Lang::of_file(&self.name));
        if lang.is_none() && Lang::is_c_like(&self.name) {
            return Err(self.fault("its name does not tell its language; give --lang hip"));
        }
        let document = Document::new(&self.name, self.path.clone(), self.bytes.clone())?;
        let probe = Probe::from_text(&self.name, lang.unwrap_or(Lang::Amdgcn), "");
        let probe = match &self.path {
            Some(path) => probe.beside(path),
            None => probe,
        };
        Ok(Source::new(probe, document))
    }
}
