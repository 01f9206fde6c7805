//! Probes: their files, the catalogue, and the snippet that each asks for a config.

mod catalogue;
pub(crate) mod definition;
pub(crate) mod expect;
mod file;
pub(crate) mod flag_uses;
pub(crate) mod growth;
mod guard;
pub(crate) mod helpers;
pub(crate) mod jinja;
pub(crate) mod kind;
mod snippet;

pub use catalogue::Catalogue;
pub(crate) use catalogue::{duplicates, read_path, select};
pub(crate) use snippet::{Snippet, Unasked};

use crate::error::{Error, Result};
use crate::target::{Family, Lang};
use definition::{Definition, Variant};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

/// A question for a toolchain: one snippet, or ordered variants of one operation.
#[derive(Clone, Debug)]
pub struct Probe {
    pub(crate) id: Arc<str>,
    pub(crate) lang: Lang,
    pub(crate) doc: String,
    pub(crate) args: Vec<String>,
    pub(crate) same_as: Option<String>,
    /// Shared by all that one entry's parameters expand to. It has at least one variant.
    pub(crate) definition: Arc<Definition>,
    pub(crate) params: BTreeMap<String, serde_json::Value>,
    pub(crate) place: Place,
    /// Whether this is a user's text to check, whose cells keep every error with its line.
    pub(crate) is_check: bool,
    /// For each variant, its snippet if that is the same on every config.
    fixed: Vec<OnceLock<Snippet>>,
}

/// Where a probe was written.
#[derive(Clone, Debug, Default)]
pub(crate) struct Place {
    pub file: Arc<str>,
    pub line: usize,
    pub column: usize,
    /// What its relative paths start from.
    pub folder: Option<Arc<Path>>,
}

impl Place {
    fn start_of(file: &str, folder: Option<Arc<Path>>) -> Self {
        Self {
            file: file.into(),
            line: 1,
            column: 1,
            folder,
        }
    }

    fn fault(&self, id: &str, message: impl std::fmt::Display) -> Error {
        Error::At {
            file: self.file.to_string(),
            line: self.line,
            column: self.column,
            message: format!("`{id}`: {message}"),
        }
    }
}

impl Probe {
    /// A snippet or a whole kernel to check, as it is. `name` is its id in the matrix.
    pub fn from_text(name: &str, lang: Lang, source: impl Into<String>) -> Self {
        let variant = Variant {
            source: source.into(),
            ..Variant::default()
        };
        let definition = Definition {
            variant: vec![variant],
            ..Definition::default()
        };
        Self {
            is_check: true,
            ..Self::new(
                name,
                lang,
                Arc::new(definition),
                Place::start_of(name, None),
            )
        }
    }

    /// A snippet that asmcaps wrote, and so needs no review.
    pub(crate) fn plain(id: &str, lang: Lang, source: &str) -> Self {
        Self {
            is_check: false,
            ..Self::from_text(id, lang, source)
        }
    }

    /// A file to check. Its name gives the language unless `lang` does, and its folder is searched
    /// for includes.
    pub fn from_file(path: impl AsRef<Path>, lang: Option<Lang>) -> Result<Self> {
        let path = path.as_ref();
        let source = crate::text::read_source(path)?;
        let name = path.display().to_string();
        let lang = lang.or(Lang::of_file(path)).ok_or_else(|| {
            Error::Invalid(format!(
                "the name {name} does not tell its language; give --lang"
            ))
        })?;
        Ok(Self::from_text(&name, lang, source).beside(path))
    }

    /// The same probe, linked with bitcode libraries: `libdevice`, or paths.
    pub fn with_libraries(
        mut self,
        libraries: impl IntoIterator<Item: AsRef<Path>>,
    ) -> Result<Self> {
        for library in libraries {
            let library = library.as_ref();
            let library = if library == LIBDEVICE {
                library.into()
            } else {
                library.canonicalize().map_err(Error::io(library))?
            };
            Arc::make_mut(&mut self.definition).libraries.push(library);
        }
        Ok(self)
    }

    /// The same probe, with includes looked for beside `file`.
    pub(crate) fn beside(mut self, file: &Path) -> Self {
        self.place.folder = folder_of(file);
        self
    }

    fn new(id: &str, lang: Lang, definition: Arc<Definition>, place: Place) -> Self {
        let fixed = definition.variant.iter().map(|_| OnceLock::new()).collect();
        let (doc, args, params) = Default::default();
        Self {
            id: id.into(),
            lang,
            doc,
            args,
            same_as: None,
            definition,
            params,
            place,
            is_check: false,
            fixed,
        }
    }

    /// Its id.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// Its language.
    pub fn lang(&self) -> Lang {
        self.lang
    }

    /// Its one-line description.
    pub fn doc(&self) -> &str {
        &self.doc
    }

    /// The text of its first variant, as it was written.
    pub fn source(&self) -> &str {
        &self.variants()[0].source
    }

    /// Whether it has operands, so that a template can emit it.
    pub fn is_operation(&self) -> bool {
        self.definition.operands.is_some()
    }

    /// Whether all the work in its machine code is that of one operation.
    pub(crate) fn is_one_operation(&self) -> bool {
        self.definition.one_operation || self.is_operation()
    }

    /// Whether it is a question for this family of targets.
    pub fn applies_to(&self, family: Family) -> bool {
        let named = self.definition.families.as_ref();
        self.lang.families().contains(&family) && named.is_none_or(|only| only.contains(&family))
    }

    pub(crate) fn variants(&self) -> &[Variant] {
        &self.definition.variant
    }

    /// Its libraries, with paths resolved.
    pub(crate) fn libraries(&self) -> Vec<PathBuf> {
        let resolve = |library: &PathBuf| match &self.place.folder {
            Some(folder) if library != LIBDEVICE => folder.join(library),
            _ => library.clone(),
        };
        self.definition.libraries.iter().map(resolve).collect()
    }

    /// Changes when anything that could change an answer does. Saved matrices hold it, so it must
    /// stay the same from release to release.
    pub(crate) fn hash(&self) -> String {
        let json =
            serde_json::to_vec(&(self.lang, &self.definition, &self.params)).unwrap_or_default();
        format!("{:016x}", xxhash_rust::xxh3::xxh3_64(&json))
    }

    /// A fault in this probe, at the place where it was written.
    pub(crate) fn fault(&self, message: impl std::fmt::Display) -> Error {
        self.place.fault(&self.id, message)
    }
}

/// The library name that stands for the libdevice of the toolkit in use.
pub(crate) const LIBDEVICE: &str = "libdevice";

fn folder_of(file: &Path) -> Option<Arc<Path>> {
    Some(std::path::absolute(file).ok()?.parent()?.into())
}
