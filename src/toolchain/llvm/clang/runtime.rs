//! A vendor's runtime headers and device libraries: where they are, and how clang is given them.
//!
//! clang's driver looks only for a whole installation, and refuses one that lacks any file.

use crate::sys::scratch_folder;
use crate::target::Lang;
use crate::toolchain::discovery::{Place, subfolders};
use crate::toolchain::nvidia::cuda;
use crate::toolchain::{Job, Reads};
use std::ffi::OsString;
use std::path::{Path, PathBuf};

const ROCM_VARIABLES: [&str; 3] = ["ROCM_PATH", "ROCM_HOME", "HIP_PATH"];
const LIBRARY_VARIABLE: &str = "HIP_DEVICE_LIB_PATH";
const HIP_HEADER: &str = "hip/hip_runtime.h";
const CUDA_HEADER: &str = "cuda_runtime.h";

/// The headers define these in every file, and they need the device libraries. Declared `inline`
/// first, they are compiled only where they are called.
const HIP_OPENING: &str = r#"#pragma clang system_header
extern "C" {
inline __attribute__((device)) void __cxa_pure_virtual(), __cxa_deleted_virtual(),
    __assert_fail(const char *, const char *, unsigned, const char *);
}
#ifndef __AMDGCN_WAVEFRONT_SIZE
#define __AMDGCN_WAVEFRONT_SIZE WAVE
#endif
#ifndef __HIP_PLATFORM_AMD__
#define __HIP_PLATFORM_AMD__ 1
#endif
#include <__clang_hip_runtime_wrapper.h>
#include <hip/hip_runtime.h>
"#;

/// The variables and wheels that decide which headers and libraries clang gets.
pub(super) fn environment() -> Vec<Option<OsString>> {
    let others = [
        LIBRARY_VARIABLE,
        "CUDA_HOME",
        "CUDA_PATH",
        "CONDA_PREFIX",
        "C_INCLUDE_PATH",
        "CPLUS_INCLUDE_PATH",
    ];
    // Only those that exist, since a Python program's own folder is among the places.
    let wheels = ["nvidia", "_rocm_sdk_core"].map(Place::in_site_packages);
    let wheels = wheels.into_iter().flatten().filter(|it| it.is_dir());
    (ROCM_VARIABLES.into_iter().chain(others))
        .map(crate::env::var)
        .chain(wheels.map(|folder| Some(folder.into())))
        .collect()
}

pub(super) fn headers_hint(lang: Lang) -> &'static str {
    match lang {
        Lang::Cuda => {
            "install the CUDA toolkit, or `pip install nvidia-cuda-runtime nvidia-cuda-crt nvidia-cuda-cccl` beside ptxas"
        }
        _ => "install ROCm's HIP headers (Debian: libamdhip64-dev), or set ROCM_PATH",
    }
}

/// The header that every source of the vendor's own compiler starts with.
pub(super) fn main_header(lang: Lang) -> &'static str {
    match lang {
        Lang::Cuda => CUDA_HEADER,
        _ => HIP_HEADER,
    }
}

/// The runtime's headers.
pub(super) struct Headers {
    pub folder: PathBuf,
    pub flags: Vec<OsString>,
    /// Holds the files of ours that the flags name.
    pub scratch: tempfile::TempDir,
}

/// The folder that one of clang's own options names. No other is then searched.
fn named(job: &Job, option: &str) -> Option<PathBuf> {
    let folders = job.extra_args().filter_map(|arg| arg.strip_prefix(option));
    folders.last().map(PathBuf::from)
}

fn rocm_roots(job: &Job) -> Vec<PathBuf> {
    if let Some(root) = named(job, "--rocm-path=") {
        return vec![root];
    }
    let variable = |name| crate::env::var(name).map(PathBuf::from);
    let clang = job.tool.path().canonicalize().unwrap_or_default();
    (ROCM_VARIABLES.into_iter().filter_map(variable))
        .chain(clang.ancestors().skip(2).take(3).map(PathBuf::from))
        .chain(["/opt/rocm".into()])
        .chain(Place::in_site_packages("_rocm_sdk_core"))
        .chain(variable("CONDA_PREFIX"))
        .chain(["/usr/local".into(), "/usr".into()])
        .collect()
}

/// For each CUDA installation, the folders that may hold its headers.
fn cuda_folders(job: &Job) -> Vec<Vec<PathBuf>> {
    let roots = named(job, "--cuda-path=").map(|root| vec![root]);
    let roots = roots.unwrap_or_else(|| {
        let own = job.confirmer.map(|ptxas| cuda::roots_of(ptxas.path()));
        let others = cuda::places(&[""]).into_iter().flat_map(Place::into_paths);
        own.into_iter().flatten().chain(others).collect()
    });
    let folders = |root: PathBuf| {
        // CUDA 12's wheels have a folder each, and conda has one for each platform.
        let wheels = ["cuda_runtime", "cuda_cccl"].map(|wheel| root.with_file_name(wheel));
        let wheels = wheels.into_iter().filter(|_| root.ends_with("cuda_nvcc"));
        let parts = (wheels.chain([root.clone()])).chain(subfolders(&root.join("targets"), ""));
        parts.map(|part| part.join("include")).collect()
    };
    roots.into_iter().map(folders).collect()
}

/// Whether a file is there. Either way, the verdict rests on it.
fn exists(file: PathBuf, reads: &mut Reads) -> bool {
    let is_there = file.exists();
    match is_there {
        true => reads.files.insert(file),
        false => reads.absent.insert(file),
    };
    is_there
}

impl Headers {
    /// Those that the input has read by itself, or else the first that are installed.
    pub(super) fn find(job: &Job, major: u32, reads: &mut Reads) -> std::io::Result<Option<Self>> {
        let main = Path::new(main_header(job.lang));
        let read = reads.files.iter().filter(|file| file.ends_with(main));
        let read = read.filter_map(|file| file.ancestors().nth(main.iter().count()));
        let given = read.chain(job.options.includes.iter().map(PathBuf::as_path));
        let mut candidates = Vec::from_iter(given.map(|folder| vec![folder.to_owned()]));
        let needed: &[&str] = if job.lang == Lang::Cuda {
            candidates.extend(cuda_folders(job));
            &[CUDA_HEADER, "crt/host_defines.h"]
        } else {
            let roots = rocm_roots(job).into_iter();
            candidates.extend(roots.map(|root| vec![root.join("include")]));
            &[HIP_HEADER]
        };
        let is_whole = |folders: &Vec<PathBuf>| {
            (needed.iter()).all(|name| folders.iter().any(|it| exists(it.join(name), reads)))
        };
        let found = candidates.into_iter().find(is_whole);
        (found.map(|folders| Self::in_folders(job, major, folders))).transpose()
    }

    /// Whether a file is one of them, or one of clang's own that adapt them.
    pub(super) fn hold(&self, file: &str) -> bool {
        Path::new(file).starts_with(&self.folder) || file.contains("/lib/clang/")
    }

    fn in_folders(job: &Job, major: u32, folders: Vec<PathBuf>) -> std::io::Result<Self> {
        let scratch = scratch_folder()?;
        let mut flags: Vec<OsString> = Vec::new();
        let mut add = |flag: &str, value: &Path| flags.extend([flag.into(), value.into()]);
        if major < 15 {
            // Later drivers add these even with `-nogpuinc`.
            let clang = job.tool.path().canonicalize()?;
            let resources = clang.with_file_name("../lib/clang").join(&job.tool.version);
            add("-isystem", &resources.join("include/cuda_wrappers"));
        }
        for folder in &folders {
            // Moved forward, the C library would hide itself from the C++ library.
            if folder != Path::new("/usr/include") {
                add("-isystem", folder);
            }
            if job.lang == Lang::Cuda {
                add("-isystem", &folder.join("cccl"));
            }
        }
        if job.lang == Lang::Cuda {
            // clang's wrapper includes this header of cuRAND, which is a package of its own.
            std::fs::write(scratch.path().join("curand_mtgp32_kernel.h"), "")?;
            add("-idirafter", scratch.path());
            add("-include", Path::new("__clang_cuda_runtime_wrapper.h"));
            // With no version, `<<<>>>` calls a function that CUDA 10 dropped.
            add("-Xclang", Path::new("-target-sdk-version=11.0"));
        } else {
            let opening = scratch.path().join("hip.h");
            let wave = job.config.flag("wave").unwrap_or("64");
            std::fs::write(&opening, HIP_OPENING.replace(" WAVE", &format!(" {wave}")))?;
            add("-include", &opening);
        }
        Ok(Self {
            folder: folders[0].clone(),
            flags,
            scratch,
        })
    }
}

/// Whether the device libraries may define a symbol. OpenCL's own functions are mangled.
pub(super) fn is_in_libraries(lang: Lang, symbol: &str) -> bool {
    let starts: &[&str] = match lang {
        Lang::Cuda => &["__nv_"],
        Lang::Opencl => &["__ockl_", "__ocml_", "__oclc_", "__printf_", "printf", "_Z"],
        _ => &["__ockl_", "__ocml_", "__oclc_"],
    };
    starts.iter().any(|start| symbol.starts_with(start))
}

/// The device libraries for a job whose `listing` needs them, or what to install.
pub(super) fn libraries(
    job: &Job,
    listing: &str,
    reads: &mut Reads,
) -> Result<Vec<PathBuf>, String> {
    if job.lang == Lang::Cuda {
        let libdevice = match named(job, "--cuda-path=") {
            Some(root) => root.join(cuda::LIBDEVICE),
            None => cuda::libdevice(job.confirmer.map(|ptxas| ptxas.path()))?,
        };
        return (exists(libdevice.clone(), reads).then(|| vec![libdevice]))
            .ok_or_else(|| format!("libdevice was not found; {}", cuda::INSTALL_HINT));
    }
    let folder = (bitcode_folders(job).into_iter())
        .find(|folder| exists(folder.join("ockl.bc"), reads))
        .ok_or("they were not found; install ROCm's (Debian: rocm-device-libs), or set HIP_DEVICE_LIB_PATH")?;
    let config = job.config;
    let chip = config.target().name.trim_start_matches("gfx");
    let is_wave64 = config.flag("wave") == Some("64");
    // Versions 5 and 6 lay out a kernel's hidden arguments alike.
    let is_version_5 = [5, 6].map(|it| format!(".amdhsa_code_object_version {it}"));
    let is_version_5 = is_version_5.iter().any(|line| listing.contains(line))
        || config.chosen("cov").is_some_and(|version| version != "4");
    let names = [
        job.lang.name(),
        "ocml",
        "ockl",
        "oclc_daz_opt_off",
        "oclc_unsafe_math_off",
        "oclc_finite_only_off",
        "oclc_correctly_rounded_sqrt_on",
        &format!("oclc_wavefrontsize64_{}", ["off", "on"][is_wave64 as usize]),
        &format!("oclc_isa_version_{chip}"),
        &format!("oclc_abi_version_{}", [400, 500][is_version_5 as usize]),
    ];
    // One that is missing matters only if its symbol is then left undefined.
    let files = names.map(|name| folder.join(format!("{name}.bc")));
    Ok(Vec::from_iter(
        files.into_iter().filter(|file| exists(file.clone(), reads)),
    ))
}

fn bitcode_folders(job: &Job) -> Vec<PathBuf> {
    if let Some(folder) = named(job, "--rocm-device-lib-path=") {
        return vec![folder];
    }
    let resources = format!("lib/clang/{}", job.tool.major());
    let parents = [
        String::new(),
        "lib/llvm".into(),
        format!("{resources}/lib"),
        resources,
        "lib".into(),
        "lib64".into(),
        format!("lib/{}-linux-gnu", std::env::consts::ARCH),
    ];
    let in_root = |root: PathBuf| (parents.clone()).map(|it| root.join(it).join("amdgcn/bitcode"));
    let variable = crate::env::var(LIBRARY_VARIABLE).map(PathBuf::from);
    (variable.into_iter())
        .chain(rocm_roots(job).into_iter().flat_map(in_root))
        .collect()
}
