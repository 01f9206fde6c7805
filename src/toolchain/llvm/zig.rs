//! The clang and lld inside zig's one static program, which PyPI has as `ziglang`.

use super::clang::Clang;
use crate::sys::Command;
use crate::target::{Family, Lang};
use crate::toolchain::discovery::{Place, Sighting};
use crate::toolchain::{Backend, Fit, Kind};
use std::path::{Path, PathBuf};
use std::time::Duration;

pub(crate) const NAME: &str = "zig";
/// Under `site-packages`.
pub(crate) const WHEEL: &str = "ziglang";

pub(crate) struct Zig;

impl Kind for Zig {
    fn name(&self) -> &'static str {
        NAME
    }

    fn install_hint(&self) -> &'static str {
        "run `pip install 'asmcaps[llvm]'`"
    }

    fn is_file_name(&self, file_name: &str) -> bool {
        file_name == NAME
    }

    /// Not the `PATH`: a zig there was installed for another purpose, and is often a version
    /// manager's shim that fails outside its project.
    fn places(&self) -> Vec<Place> {
        let wheels = Place::in_site_packages(WHEEL);
        vec![Place::general("the ziglang wheel", wheels)]
    }

    /// Its version is that of its clang, on which the answers depend.
    fn recognise(&self, sighting: &Sighting) -> Option<String> {
        crate::toolchain::version_after(&sighting.banner, "clang version ")
            .filter(|_| is_zig(&sighting.path))
    }

    fn extra_identity(&self, sighting: &Sighting, timeout: Duration) -> u128 {
        Clang.extra_identity(sighting, timeout)
    }

    /// It ships without the header that declares OpenCL's types and functions.
    fn fit(&self, lang: Lang, family: Family, major: u32) -> Option<Fit> {
        (Clang.fit(lang, family, major)).filter(|_| lang != Lang::Opencl)
    }

    fn open(&self, path: &Path, major: u32) -> Box<dyn Backend> {
        Clang.open(path, major)
    }
}

pub(crate) fn is_zig(program: &Path) -> bool {
    program.ends_with(NAME)
}

/// The command that starts a tool. For zig that is its bare clang driver, which unlike `zig cc`
/// adds no flags and keeps no cache.
pub(crate) fn driver(program: &Path) -> Command {
    Command::new(program).args(is_zig(program).then_some("clang"))
}

/// The flag without which zig's clang finds none of its own headers, such as `stddef.h`.
pub(super) fn resource_flag(program: &Path) -> Option<std::ffi::OsString> {
    let real = is_zig(program).then(|| program.canonicalize().ok())??;
    let mut flag = std::ffi::OsString::from("-resource-dir=");
    flag.push(real.with_file_name("lib"));
    Some(flag)
}

/// A zig from a wheel, to link what another tool has assembled.
pub(super) fn installed() -> Option<PathBuf> {
    let wheels = Place::in_site_packages(WHEEL).into_iter();
    wheels.map(|wheel| wheel.join(NAME)).find(|it| it.is_file())
}
