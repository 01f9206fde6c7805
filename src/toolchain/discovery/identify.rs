//! Works out what a file is, and everything that its answers depend on.

use super::Unusable;
use crate::store::Cache;
use crate::sys::{Command, Finished, Stamp};
use crate::toolchain::llvm::zig;
use crate::toolchain::{KINDS, Tool};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::Duration;

/// Programs that pass their arguments on to whichever compiler they find.
const LAUNCHERS: [&str; 5] = ["ccache", "sccache", "distcc", "icecc", "buildcache"];

/// What a file said when it was asked what it is.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Sighting {
    pub path: PathBuf,
    /// With symbolic links followed.
    pub real_path: PathBuf,
    /// Its `--version` and, if that was not enough, the start of its `--help`.
    pub banner: String,
    pub stamp: Stamp,
    /// Whether it starts another program. What it reaches is then found out anew in every run.
    pub is_wrapper: bool,
    /// Every file that the loader used or tried on its behalf.
    loaded: BTreeMap<PathBuf, Stamp>,
}

impl Sighting {
    /// The name that it was given by, and the name that it really has.
    pub(crate) fn file_names(&self) -> impl Iterator<Item = std::borrow::Cow<'_, str>> {
        [&self.path, &self.real_path]
            .into_iter()
            .filter_map(|path| Some(path.file_name()?.to_string_lossy()))
    }

    /// The files that it loads when it starts.
    pub(crate) fn loads(&self) -> impl Iterator<Item = (&PathBuf, &Stamp)> {
        self.loaded
            .iter()
            .filter(|(_, stamp)| **stamp != Stamp::default())
    }

    fn is_current(&self) -> bool {
        self.loaded
            .iter()
            .all(|(file, stamp)| Stamp::of(file) == *stamp)
    }
}

fn cache_key(path: &Path) -> impl std::hash::Hash {
    let loader = ["LD_LIBRARY_PATH", "LD_PRELOAD"].map(std::env::var_os);
    let real_path = path.canonicalize().ok();
    ("sighting", path, real_path, Stamp::of(path), loader)
}

/// Whether there is a cache, and it has never seen the file.
pub(super) fn is_new_to(cache: &Cache, path: &Path) -> bool {
    cache.folder().is_some() && cache.read_bytes(&cache_key(path)).is_none()
}

pub(super) fn identify(path: &Path, cache: &Cache, timeout: Duration) -> Result<Tool, Unusable> {
    let real_path = path
        .canonicalize()
        .map_err(|error| Unusable::broken(path, error.to_string()))?;
    let key = cache_key(path);
    let remembered = cache.read::<Sighting>(&key).filter(Sighting::is_current);
    let is_new = remembered.is_none();
    let sighting = remembered.map_or_else(|| sight(path, &real_path, timeout), Ok)?;
    let (kind, version) = KINDS
        .iter()
        .find_map(|kind| Some((*kind, kind.recognise(&sighting)?)))
        .ok_or_else(|| {
            let said = sighting
                .banner
                .lines()
                .find(|line| !line.trim().is_empty())
                .unwrap_or("nothing");
            Unusable::absent(format!(
                "it is no tool that asmcaps knows; to --version it said: {}",
                said.chars().take(200).collect::<String>()
            ))
        })?;
    if is_new && !sighting.is_wrapper {
        cache.write(&key, &sighting);
    }
    Ok(Tool::new(kind, sighting, version, cache.clone(), timeout))
}

fn sight(path: &Path, real_path: &Path, timeout: Duration) -> Result<Sighting, Unusable> {
    let (banner, loaded) = Default::default();
    let is_wrapper = is_script(path) || is_launcher(real_path);
    let mut sighting = Sighting {
        path: path.into(),
        real_path: real_path.into(),
        banner,
        stamp: Stamp::of(path),
        is_wrapper,
        loaded,
    };
    if sighting
        .file_names()
        .any(|name| name.starts_with("lib") && (name.contains(".so") || name.ends_with(".dylib")))
    {
        let is_llvm = sighting
            .file_names()
            .any(|name| name.starts_with("libLLVM"));
        let kind = KINDS.iter().find(|kind| {
            if is_llvm {
                kind.name() == "rustc"
            } else {
                sighting.file_names().any(|name| kind.is_file_name(&name))
            }
        });
        sighting.banner = kind
            .ok_or_else(|| Unusable::absent("it is a library that asmcaps cannot use"))?
            .library_banner(path, timeout)
            .map_err(|why| Unusable::broken(path, why))?;
        return Ok(sighting);
    }

    // glibc's loader then lists each library and program that it starts, through any wrapper.
    let finished = zig::driver(path)
        .arg("--version")
        .env("LD_DEBUG", "libs")
        .run(timeout);
    let mut said = finished.stdout_text().into_owned();
    let mut programs = 0;
    for line in finished.stderr.lines() {
        match line
            .split_once(":\t")
            .filter(|(process, _)| process.trim().parse::<u32>().is_ok())
        {
            Some((_, event)) => {
                let program = event.strip_prefix("initialize program: ");
                programs += usize::from(program.is_some_and(|program| Path::new(program) != path));
                let program = program.and_then(|program| which::which(program).ok());
                let file = ["trying file=", "calling init: ", "search cache="]
                    .iter()
                    .find_map(|lead| event.trim_start().strip_prefix(lead));
                sighting.loaded.extend(
                    file.map(PathBuf::from)
                        .or(program)
                        .map(|file| (file.clone(), Stamp::of(file))),
                );
            }
            None => said += &format!("{line}\n"),
        }
    }
    if finished.ending.code() != Some(0) {
        // Packages of ccache have a link for every compiler, installed or not.
        let leads_nowhere = is_launcher(real_path) && said.contains("Could not find compiler");
        let finished = Finished {
            stderr: said,
            ..finished
        };
        let why = format!("asked for its version, it {}", finished.describe());
        return Err(if leads_nowhere {
            Unusable::absent(why)
        } else {
            Unusable::broken(path, why)
        });
    }
    sighting.is_wrapper |= programs > 0;
    sighting.banner = said.chars().take(16 << 10).collect();
    if sighting.banner.contains("LLVM version")
        && !KINDS.iter().any(|kind| kind.recognise(&sighting).is_some())
    {
        let help = Command::new(path).arg("--help").run(timeout);
        if help.ending.code() != Some(0) {
            let why = format!("asked for its help, it {}", help.describe());
            return Err(Unusable::broken(path, why));
        }
        sighting.banner.extend(help.stdout_text().chars().take(200));
    }
    Ok(sighting)
}

pub(crate) fn is_script(path: &Path) -> bool {
    let mut start = [0; 2];
    std::fs::File::open(path)
        .and_then(|mut file| file.read_exact(&mut start))
        .is_ok()
        && start == *b"#!"
}

pub(crate) fn is_launcher(real_path: &Path) -> bool {
    real_path
        .file_name()
        .is_some_and(|name| LAUNCHERS.iter().any(|launcher| name == *launcher))
}
