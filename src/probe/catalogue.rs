//! A set of probes: the built-in ones and the user's.

use super::{Probe, file};
use crate::error::{Error, Result};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use wildmatch::WildMatch;

/// A file under `probes/`, parsed when first needed.
struct BuiltinFile {
    name: &'static str,
    /// Each id in it, up to the first parameter.
    stems: &'static [&'static str],
    text: &'static str,
    probes: OnceLock<Vec<Arc<Probe>>>,
}

include!(concat!(env!("OUT_DIR"), "/builtin.rs"));

impl BuiltinFile {
    const fn new(name: &'static str, stems: &'static [&'static str], text: &'static str) -> Self {
        Self {
            name,
            stems,
            text,
            probes: OnceLock::new(),
        }
    }

    fn probes(&self) -> &[Arc<Probe>] {
        self.probes.get_or_init(|| {
            let probes =
                file::parse_builtin(self.name, self.text).expect("the built-in probes are valid");
            probes.into_iter().map(Arc::new).collect()
        })
    }
}

/// The built-in probes whose id could match `pattern`.
fn builtin(pattern: &str) -> impl Iterator<Item = &Arc<Probe>> {
    let wildcard = pattern.find(['*', '?']);
    let start = &pattern[..wildcard.unwrap_or(pattern.len())];
    let fits =
        move |stem: &&str| start.starts_with(stem) || wildcard.is_some() && stem.starts_with(start);
    BUILTIN
        .iter()
        .filter(move |file| file.stems.iter().any(fits))
        .flat_map(BuiltinFile::probes)
}

/// A set of probes, by id.
///
/// ```
/// let mut catalogue = asmcaps::Catalogue::builtin();
/// catalogue.add_toml("mine.toml", r#"
///     [[probe]]
///     id = "mine.sleep"
///     lang = "amdgcn"
///     source = "s_sleep 1"
/// "#)?;
/// assert!(catalogue.only(["mine.*", "dpp.*"])?.probes().len() > 1);
/// # Ok::<(), asmcaps::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Catalogue {
    has_builtin: bool,
    own: BTreeMap<Arc<str>, Arc<Probe>>,
}

impl Catalogue {
    /// The probes that are compiled in. [`Catalogue::default`] is empty.
    pub fn builtin() -> Self {
        Self {
            has_builtin: true,
            own: BTreeMap::new(),
        }
    }

    /// Adds a probe file, or every `.toml` file under a folder. A probe with the id of a built-in
    /// one replaces it; any other repeated id is an error.
    pub fn add_path(&mut self, path: impl AsRef<Path>) -> Result<()> {
        self.add(read_path(path.as_ref())?)
    }

    /// Adds the probes in a text. `name` stands for it in errors.
    pub fn add_toml(&mut self, name: &str, text: &str) -> Result<()> {
        self.add(file::parse(name, text, None)?)
    }

    /// Adds probes, such as those of [`Probe::from_file`].
    pub fn add(&mut self, probes: impl IntoIterator<Item = Probe>) -> Result<()> {
        let probes: Vec<_> = probes.into_iter().map(Arc::new).collect();
        let earlier = probes.iter().filter_map(|probe| self.own.get(&probe.id));
        // A file that is named twice, or with its folder, says nothing new.
        let is_repeat = |probe: &Probe| {
            self.own
                .get(&probe.id)
                .is_some_and(|own| own.place.file == probe.place.file && own.hash() == probe.hash())
        };
        Error::all(duplicates(
            earlier.chain(probes.iter().filter(|probe| !is_repeat(probe))),
        ))?;
        self.own
            .extend(probes.into_iter().map(|probe| (probe.id.clone(), probe)));
        Ok(())
    }

    /// The probe with this id. An unknown id is an error with the nearest ones.
    pub fn get(&self, id: &str) -> Result<Arc<Probe>> {
        let unknown = || Error::unknown("probe", id, self.matching("*").into_keys());
        self.find(id).ok_or_else(unknown)
    }

    pub(crate) fn find(&self, id: &str) -> Option<Arc<Probe>> {
        self.own
            .get(id)
            .or_else(|| self.builtin_matching(id).find(|probe| *probe.id == *id))
            .cloned()
    }

    fn builtin_matching<'a>(&'a self, pattern: &'a str) -> impl Iterator<Item = &'a Arc<Probe>> {
        let all = self.has_builtin.then(|| builtin(pattern));
        all.into_iter().flatten()
    }

    /// The probes whose source holds `word`, with the built-in ones even if they were left out.
    /// Only the built-in files that hold it are parsed.
    pub(crate) fn mentioning<'a>(&'a self, word: &'a str) -> impl Iterator<Item = &'a Arc<Probe>> {
        let files = BUILTIN.iter().filter(move |file| file.text.contains(word));
        let builtin = files
            .flat_map(BuiltinFile::probes)
            .filter(|probe| !self.own.contains_key(&probe.id));
        let probes = self
            .own
            .values()
            .chain(builtin.map(|probe| -> &'a Arc<Probe> { probe }));
        probes.filter(move |probe| {
            probe
                .variants()
                .iter()
                .any(|variant| variant.source.contains(word))
        })
    }

    /// Whether it is a choice among probes, and so leaves out any others that a saved matrix holds.
    pub(crate) fn is_selection(&self) -> bool {
        !self.has_builtin && !self.own.is_empty()
    }

    /// Every probe, sorted by id.
    pub fn probes(&self) -> Vec<Arc<Probe>> {
        self.matching("*").into_values().collect()
    }

    fn matching(&self, pattern: &str) -> BTreeMap<Arc<str>, Arc<Probe>> {
        let glob = WildMatch::new(pattern);
        let candidates = self.builtin_matching(pattern).chain(self.own.values());
        candidates
            .filter(|probe| glob.matches(&probe.id))
            .map(|probe| (probe.id.clone(), probe.clone()))
            .collect()
    }

    /// The probes whose id matches one of the globs. A subject alone, such as `dpp`, stands for all
    /// of its probes. A glob that matches nothing is an error.
    pub fn only(&self, patterns: impl IntoIterator<Item: AsRef<str>>) -> Result<Self> {
        Ok(Self {
            has_builtin: false,
            own: select(patterns, |pattern| self.matching(pattern))?,
        })
    }

    /// As [`Catalogue::only`], but with no patterns it is the whole catalogue.
    pub(crate) fn narrowed(&self, patterns: &[String]) -> Result<Self> {
        match patterns {
            [] => Ok(self.clone()),
            _ => self.only(patterns),
        }
    }

    /// Every probe as it was written, the built-in ones with their repeats, for lint.
    pub(crate) fn builtin_as_written() -> Vec<Arc<Probe>> {
        builtin("*").cloned().collect()
    }
}

impl FromIterator<Arc<Probe>> for Catalogue {
    /// Of probes with the same id, the last is kept.
    fn from_iter<I: IntoIterator<Item = Arc<Probe>>>(probes: I) -> Self {
        let by_id = probes.into_iter().map(|probe| (probe.id.clone(), probe));
        Self {
            has_builtin: false,
            own: by_id.collect(),
        }
    }
}

/// What some `--only` patterns select, given what a single glob matches.
pub(crate) fn select<T>(
    patterns: impl IntoIterator<Item: AsRef<str>>,
    matching: impl Fn(&str) -> BTreeMap<Arc<str>, T>,
) -> Result<BTreeMap<Arc<str>, T>> {
    let mut selected = BTreeMap::new();
    for pattern in patterns {
        let pattern = pattern.as_ref().trim();
        let mut found = matching(pattern);
        if found.is_empty() {
            found = matching(&format!("{pattern}.*"));
        }
        if found.is_empty() {
            let subject = |id: &str| format!("{}.*", crate::matrix::Matrix::subject(id));
            let ids = matching("*").into_keys();
            let known = ids.flat_map(|id| [id.to_string(), subject(&id)]);
            return Err(Error::unknown("probe", pattern, known));
        }
        selected.append(&mut found);
    }
    Ok(selected)
}

/// A fault for each probe whose id an earlier one has.
pub(crate) fn duplicates<'a>(probes: impl IntoIterator<Item = &'a Arc<Probe>>) -> Vec<Error> {
    let mut first = BTreeMap::new();
    let repeats = probes.into_iter().filter_map(|probe| {
        let earlier: &Arc<Probe> = first.entry(&probe.id).or_insert(probe);
        (!Arc::ptr_eq(earlier, probe)).then(|| {
            probe.fault(format!(
                "duplicate id, first used at {}:{}",
                earlier.place.file, earlier.place.line
            ))
        })
    });
    repeats.collect()
}

/// The probes of a file, or of every `.toml` file under a folder.
pub(crate) fn read_path(path: &Path) -> Result<Vec<Probe>> {
    let (mut probes, mut errors) = (Vec::new(), Vec::new());
    for file in probe_files(path)? {
        let text = crate::text::read_source(&file);
        match text.and_then(|text| {
            file::parse(&file.display().to_string(), &text, super::folder_of(&file))
        }) {
            Ok(parsed) => probes.extend(parsed),
            Err(error) => errors.push(error),
        }
    }
    Error::all(errors)?;
    if probes.is_empty() {
        return Err(Error::Invalid(format!(
            "{} holds no [[probe]]",
            path.display()
        )));
    }
    Ok(probes)
}

fn probe_files(path: &Path) -> Result<Vec<PathBuf>> {
    if !path.is_dir() {
        return Ok(vec![path.into()]);
    }
    let mut files = Vec::new();
    for entry in path.read_dir().map_err(Error::io(path))? {
        let entry = entry.map_err(Error::io(path))?;
        let path = entry.path();
        // Hidden files are editors' and macOS's leavings.
        let is_hidden = entry.file_name().as_encoded_bytes().starts_with(b".");
        let is_toml = path
            .extension()
            .is_some_and(|end| end.eq_ignore_ascii_case("toml"));
        if !is_hidden && (path.is_dir() || is_toml) {
            files.extend(probe_files(&path)?);
        }
    }
    files.sort();
    Ok(files)
}

#[test]
fn every_builtin_probe_is_found_through_the_index() {
    let catalogue = Catalogue::builtin();
    let probes = Catalogue::builtin_as_written();
    assert!(probes.len() > 250);
    for probe in probes {
        assert!(
            catalogue.find(&probe.id).is_some(),
            "write `id = \"{}\"` at the start of a line",
            probe.id
        );
        assert_eq!(probe.check_syntax(), Ok(()), "{}", probe.id);
        assert!(!probe.doc.is_empty(), "{} has no doc", probe.id);
    }
}
