//! The toolchains that the user named.

use super::python::site_packages;
use super::search::Role;
use super::{Place, Toolchains, Unusable, distinct};
use crate::error::{Error, Result};
use crate::target::{Family, Lang};
use crate::text::version_numbers;
use crate::toolchain::llvm::zig;
use crate::toolchain::nvidia::cuda;
use crate::toolchain::{KINDS, Kind, Tool};
use std::cmp::Reverse;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// Where tools are under an install prefix.
const PREFIX_FOLDERS: [&str; 8] = [
    "",
    "bin",
    "lib/llvm/bin",
    "llvm/bin",
    "lib64/rocm/llvm/bin",
    "lib",
    "lib64",
    "nvvm/lib64",
];

/// Where tools are in a folder of wheels.
const WHEEL_FOLDERS: [&str; 6] = [
    "nvidia/cu13/bin",
    "nvidia/cu13/lib",
    "nvidia/cuda_nvcc/bin",
    "nvidia/cuda_nvcc/nvvm/lib64",
    "_rocm_sdk_core/lib/llvm/bin",
    zig::WHEEL,
];

/// One `--toolchain`.
#[derive(Default)]
pub(crate) struct Named {
    /// At least one. A file that was named comes first.
    pub(crate) tools: Vec<Arc<Tool>>,
    /// The vendor's compiler, if that is what was named. Its `tools` take all but users' sources.
    pub(super) compiler: Option<PathBuf>,
    /// The parts of it that do not work. Each is an error only for work that it would have had.
    failures: Vec<(&'static dyn Kind, PathBuf, Unusable)>,
}

impl Named {
    pub(super) fn ensure_none_failed(
        &self,
        lang: Lang,
        family: Family,
        role: Role,
    ) -> Result<(), Unusable> {
        let standing = |kind: &dyn Kind, major| {
            let position = KINDS.iter().position(|known| known.name() == kind.name());
            Some((
                role.fit(kind, lang, family, major)?,
                major,
                Reverse(position),
            ))
        };
        let working = self
            .tools
            .iter()
            .map(|tool| standing(tool.kind, tool.major()));
        let best = working.max().flatten();
        let rival = self.failures.iter().find(|(kind, _, failure)| {
            let own = failure.could_be.and_then(|major| standing(*kind, major));
            own.is_some() && own >= best
        });
        rival.map_or(Ok(()), |(_, file, failure)| {
            let why = format!(
                "{} is part of a named toolchain, and cannot be used: {failure}",
                file.display()
            );
            Err(Unusable::broken(file, why))
        })
    }
}

impl Toolchains {
    /// Each toolchain that the user named, in order.
    pub(crate) fn named(&self) -> Result<&[Named]> {
        if self.named.get().is_none() {
            crate::sys::ensure_descriptors().map_err(Error::NoVerdict)?;
        }
        let resolve = |spec: &String| {
            self.resolve(spec)
                .map_err(|why| format!("the toolchain `{spec}` {why}"))
        };
        let named = self
            .named
            .get_or_init(|| self.pool.map(&self.specs, resolve).into_iter().collect());
        named
            .as_deref()
            .map_err(|why| Error::MissingTool(why.clone()))
    }

    fn resolve(&self, spec: &str) -> Result<Named, String> {
        let path = Path::new(spec);
        if !spec.contains('/') {
            // `which` reads it too, but not through us.
            crate::env::var("PATH");
        }
        let file = match KINDS
            .iter()
            .position(|kind| kind.name().eq_ignore_ascii_case(spec))
        {
            _ if spec.contains('/') && !path.exists() => return Err("does not exist".into()),
            _ if spec.contains('/') && !path.is_dir() => path.into(),
            _ if spec.contains('/') => return self.in_prefix(path),
            Some(kind) if spec == "rustc" || which::which(spec).is_err() => {
                let newest = self
                    .candidates(kind)
                    .into_iter()
                    .min_by_key(|candidate| (candidate.rank, Reverse(candidate.version())));
                newest
                    .ok_or_else(|| format!("was not found; {}", self.search_note(&[kind])))?
                    .path
                    .clone()
            }
            _ => match which::which(spec) {
                Ok(file) => file,
                Err(_) if path.is_dir() => return self.in_prefix(path),
                Err(_) if path.is_file() => Path::new(".").join(path),
                Err(_) => (self.found_as(spec))
                    .ok_or_else(|| format!("is not on $PATH{}", self.suggestion(spec)))?,
            },
        };
        let cannot_be_used = |why: String| format!("cannot be used: {why}");
        let mut file = std::path::absolute(&file).unwrap_or(file);
        let mut compiler = None;
        if file.ends_with("nvcc") {
            let ptxas = cuda::ptxas_of(&file, self.timeout).map_err(cannot_be_used)?;
            compiler = Some(std::mem::replace(&mut file, ptxas));
        }
        let tool = self
            .identify(&file)
            .map_err(|why| cannot_be_used(why.to_string()))?;
        let companions = tool.kind.companions(tool.path(), self.timeout);
        let mut named = Named::default();
        match tool.kind.is_vendors() {
            true => compiler = Some(file),
            false => named.tools.push(tool),
        }
        for file in companions {
            let name = file.file_name().unwrap_or_default().to_string_lossy();
            let kind = KINDS.iter().find(|kind| kind.is_file_name(&name));
            match self.identify(&file) {
                Ok(tool) => named.tools.push(tool),
                Err(failure) => named
                    .failures
                    .extend(kind.map(|kind| (*kind, file, failure))),
            }
        }
        if named.tools.is_empty() {
            return Err(cannot_be_used("the tool that it runs was not found".into()));
        }
        Ok(Named { compiler, ..named })
    }

    /// The file of the tool that a matrix calls `name`, such as `clang-19.1.7`, if a search finds one.
    fn found_as(&self, name: &str) -> Option<PathBuf> {
        let kinds = (0..KINDS.len()).filter(|&kind| name.starts_with(KINDS[kind].name()));
        let found = kinds.flat_map(|kind| self.candidates(kind));
        let found = found.filter(|it| it.tool.as_ref().is_ok_and(|tool| tool.name() == name));
        Some(found.min_by_key(|it| it.rank)?.path.clone())
    }

    /// Whether a tool came from a place that the user named, and that a search may not look in.
    pub(crate) fn is_named_by_place(&self, tool: &Tool) -> bool {
        let is_plain = |spec: &str| {
            // No search looks on the `PATH` for zig, or behind a vendor's compiler there.
            let mut kinds = KINDS.iter().filter(|kind| !kind.is_vendors());
            spec != zig::NAME && kinds.any(|kind| kind.name() == spec || kind.is_file_name(spec))
        };
        let mut named = self.specs.iter().zip(self.named().unwrap_or_default());
        named.any(|(spec, named)| {
            !is_plain(spec)
                && *spec != tool.name()
                && named.tools.iter().any(|own| own.path() == tool.path())
        })
    }

    fn suggestion(&self, spec: &str) -> String {
        let files = KINDS.iter().flat_map(|kind| {
            kind.places()
                .into_iter()
                .flat_map(|place| place.files(*kind, &self.listings))
        });
        let names: Vec<String> = files
            .filter_map(|file| Some(file.file_name()?.to_string_lossy().into_owned()))
            .collect();
        let hint = KINDS
            .iter()
            .find(|kind| kind.is_file_name(spec))
            .map_or(String::new(), |kind| format!("; {}", kind.install_hint()));
        hint + &crate::error::did_you_mean(&crate::error::nearest(spec, names))
    }

    /// The newest tool of each kind under an install prefix, or in a Python environment.
    fn in_prefix(&self, prefix: &Path) -> Result<Named, String> {
        let prefix = std::path::absolute(prefix).map_err(|error| error.to_string())?;
        let wheels = [vec![prefix.clone()], site_packages(&prefix)].concat();
        let under = |roots: &[PathBuf], folders: &[&str]| {
            let paths = roots
                .iter()
                .flat_map(|root| folders.iter().map(|folder| root.join(folder)));
            Place::general("", paths)
        };
        let places = [
            under(&cuda::with_real_root(&prefix), &PREFIX_FOLDERS),
            under(&wheels, &WHEEL_FOLDERS),
        ];
        let tritons = cuda::tritons_ptxas(&wheels);
        let mut named = Named::default();
        for &kind in KINDS.iter().filter(|kind| !kind.is_vendors()) {
            // zig only stands in for a clang, so ROCm's wheels win over it whatever their version.
            let has_clang = || named.tools.iter().any(|tool| tool.kind.name() == "clang");
            if kind.name() == zig::NAME && has_clang() {
                continue;
            }
            let places = places
                .iter()
                .chain(tritons.iter().filter(|_| kind.name() == "ptxas"));
            let files = places.flat_map(|place| place.files(kind, &self.listings));
            let mut usable = Vec::new();
            for file in distinct(files.collect(), |file| file) {
                match self.identify(&file) {
                    Ok(tool) => usable.push(tool),
                    Err(failure) => named.failures.push((kind, file, failure)),
                }
            }
            let newest = usable
                .into_iter()
                .min_by_key(|tool| Reverse(version_numbers(&tool.version)));
            named.tools.extend(newest);
        }
        if named.tools.is_empty() {
            let failures = named
                .failures
                .iter()
                .map(|(_, file, why)| format!("; {}: {why}", file.display()));
            return Err(format!(
                "holds no tool: looked in it, in {} and in its wheels{}",
                PREFIX_FOLDERS[1..].join(", "),
                failures.collect::<String>()
            ));
        }
        Ok(named)
    }
}
