//! Where NVIDIA's tools and libdevice live: in toolkits, conda environments and wheels.

use crate::sys::Command;
use crate::target::Family;
use crate::toolchain::discovery::{Place, Toolchains, is_launcher, is_script};
use std::path::{Path, PathBuf};
use std::time::Duration;

pub(crate) const INSTALL_HINT: &str =
    "install the CUDA toolkit, or run `pip install nvidia-cuda-nvcc` in the active environment";

const VARIABLES: [&str; 2] = ["CUDA_HOME", "CUDA_PATH"];
const DEFAULT_ROOT: &str = "/usr/local/cuda";
pub(crate) const LIBDEVICE: &str = "nvvm/libdevice/libdevice.10.bc";
/// Under `site-packages`. It has `bin/ptxas`, `bin/ptxas-blackwell` and `lib/libdevice.10.bc`.
const TRITON: &str = "triton/backends/nvidia";
const TRITONS_LIBDEVICE: &str = "lib/libdevice.10.bc";

/// The roots that nobody has pointed at, each laid out like a toolkit.
fn general_roots() -> [(&'static str, Vec<PathBuf>); 3] {
    let on_path = ["ptxas", "nvcc"]
        .into_iter()
        .filter_map(|tool| which::which(tool).ok());
    [
        (
            "NVIDIA's wheels",
            ["nvidia/cu13", "nvidia/cuda_nvcc"]
                .into_iter()
                .flat_map(Place::in_site_packages)
                .collect(),
        ),
        (
            "$CONDA_PREFIX",
            crate::env::var("CONDA_PREFIX")
                .map(PathBuf::from)
                .into_iter()
                .collect(),
        ),
        ("$PATH", on_path.flat_map(|tool| roots_of(&tool)).collect()),
    ]
}

/// A root, and the one that its nvcc leads to. What CMake takes for the root of conda's toolkit
/// holds only a link to nvcc.
pub(crate) fn with_real_root(root: &Path) -> Vec<PathBuf> {
    let nvcc = root.join("bin/nvcc");
    let is_only_a_link = nvcc.is_symlink() && !root.join("bin/ptxas").exists();
    let real = roots_of(&nvcc)
        .into_iter()
        .take(usize::from(is_only_a_link));
    std::iter::once(root.into()).chain(real).collect()
}

/// Some folders under every root, in order.
pub(crate) fn places(folders: &[&str]) -> Vec<Place> {
    let under = |root: &Path| {
        let roots = with_real_root(root).into_iter();
        roots
            .flat_map(|root| folders.iter().map(move |folder| root.join(folder)))
            .collect::<Vec<_>>()
    };
    let variable = |name| {
        let place = Place::variable(name, Some(Family::Nvidia), under);
        // The wheel with libNVVM and libdevice is a toolkit with no ptxas.
        match crate::env::var(name) {
            Some(root) if Path::new(&root).join(LIBDEVICE).is_file() => place,
            _ => place.must_hold("ptxas"),
        }
    };
    let mut places = Vec::from(VARIABLES.map(variable));
    places.push(Place::general(DEFAULT_ROOT, under(Path::new(DEFAULT_ROOT))));
    places
        .extend(general_roots().map(|(label, roots)| {
            Place::general(label, roots.iter().flat_map(|root| under(root)))
        }));
    places
}

/// Where ptxas is, in order. Triton has a second one, which it uses from sm_90 up.
pub(crate) fn ptxas_places() -> Vec<Place> {
    let file_in = |name| {
        let place = Place::variable(name, Some(Family::Nvidia), |file| vec![file.into()]);
        place.naming_files().must_hold("ptxas")
    };
    let mut all = vec![
        file_in("TRITON_PTXAS_BLACKWELL_PATH").for_sm_90_up(),
        file_in("TRITON_PTXAS_PATH"),
    ];
    all.extend(places(&["bin"]));
    all.push(Place::path());
    all.extend(tritons_ptxas(&Place::in_site_packages("")));
    all
}

/// Triton's own ptxas files in some `site-packages` folders.
pub(crate) fn tritons_ptxas(site_packages: &[PathBuf]) -> [Place; 2] {
    let place = |label, name| {
        let files = site_packages
            .iter()
            .map(|folder| folder.join(TRITON).join("bin").join(name));
        Place::general(label, files).naming_files()
    };
    [
        place("Triton", "ptxas"),
        place("Triton, for sm_90 up", "ptxas-blackwell").for_sm_90_up(),
    ]
}

/// The ptxas that an nvcc runs.
pub(crate) fn ptxas_of(nvcc: &Path, timeout: Duration) -> Result<PathBuf, String> {
    let real = nvcc.canonicalize().map_err(|error| error.to_string())?;
    let mut nvcc = nvcc.to_owned();
    if is_script(&nvcc) || is_launcher(&real) {
        let plan = Command::new(&nvcc)
            .args(["--dryrun", "-E", "-x", "cu", "/dev/null"])
            .run(timeout);
        let folder = plan
            .stderr
            .lines()
            .find_map(|line| line.strip_prefix("#$ _HERE_="));
        match folder {
            Some(folder) => nvcc = Path::new(folder).join("nvcc"),
            None if plan.ending.code() == Some(0) => {}
            None => return Err(format!("asked where it is, it {}", plan.describe())),
        }
    }
    nvcc.canonicalize()
        .into_iter()
        .chain([nvcc])
        .map(|nvcc| nvcc.with_file_name("ptxas"))
        .find(|ptxas| ptxas.is_file())
        .ok_or_else(|| "there is no ptxas beside it".into())
}

/// The roots that a tool in `bin`, `lib` or `nvvm/lib64` may belong to.
pub(crate) fn roots_of(tool: &Path) -> Vec<PathBuf> {
    let root = |tool: PathBuf| {
        let root = tool.parent()?.parent()?;
        Some(
            if root.ends_with("nvvm") {
                root.parent()?
            } else {
                root
            }
            .to_owned(),
        )
    };
    [tool.canonicalize().ok(), Some(tool.into())]
        .into_iter()
        .flatten()
        .filter_map(root)
        .collect()
}

/// A file of the same installation as a tool.
pub(crate) fn beside(tool: &Path, file: &str) -> Option<PathBuf> {
    roots_of(tool)
        .into_iter()
        .map(|root| root.join(file))
        .find(|file| file.is_file())
}

/// A program that is a wheel of its own, so that a toolkit may well lack it: that which came with
/// `tool`, or with a named toolkit, or else the first in the places of ptxas.
pub(super) fn utility(name: &str, tool: Option<&Path>, toolchains: &Toolchains) -> Option<PathBuf> {
    let named = toolchains.named().into_iter().flatten();
    let named = named.flat_map(|named| &named.tools).map(|tool| tool.path());
    let mut tools = tool.into_iter().chain(named);
    let search = || {
        let places = ptxas_places().into_iter().flat_map(Place::into_paths);
        let mut found = places.map(|place| match place.is_file() {
            true => place.with_file_name(name),
            false => place.join(name),
        });
        found.find(|path| path.is_file())
    };
    let own = tools.find_map(|tool| beside(tool, &format!("bin/{name}")));
    std::path::absolute(own.or_else(search)?).ok()
}

/// The libdevice that came with one of `tools`, or else the first that can be found.
pub(crate) fn libdevice<'a>(tools: impl IntoIterator<Item = &'a Path>) -> Result<PathBuf, String> {
    let search = || {
        let named = VARIABLES
            .into_iter()
            .filter_map(crate::env::var)
            .flat_map(|root| with_real_root(Path::new(&root)));
        let roots = named
            .chain([DEFAULT_ROOT.into()])
            .chain(general_roots().into_iter().flat_map(|(_, roots)| roots));
        roots
            .map(|root| root.join(LIBDEVICE))
            .find(|file| file.is_file())
    };
    let found = tools
        .into_iter()
        .find_map(|tool| beside(tool, LIBDEVICE).or_else(|| beside(tool, TRITONS_LIBDEVICE)))
        .or_else(search);
    found.ok_or_else(|| format!("libdevice was not found; {INSTALL_HINT}"))
}
