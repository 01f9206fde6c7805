//! The command line on which clang compiles HIP, CUDA and OpenCL C.

use super::{amd_flags, preprocessor_flags, true16_feature};
use crate::sys::Command;
use crate::target::{Family, Lang};
use crate::toolchain::llvm::device_c::{arguments_bring_text, prelude};
use crate::toolchain::llvm::ir::{Product, generator};
use crate::toolchain::nvidia::nvptx;
use crate::toolchain::{Fit, Job, llvm};
use std::ffi::OsString;
use std::path::Path;

/// With `-c` the HIP driver would also link and bundle, which takes tools that may be missing.
pub(super) const EMIT_OBJECT: [&str; 2] = ["-Xclang", "-emit-obj"];

/// Whether this release of clang compiles a language for a family.
pub(super) fn fit(lang: Lang, family: Family, major: u32) -> Option<Fit> {
    let fits = match (lang, family) {
        (Lang::Hip, Family::Amdgpu) => true,
        // Before `--cuda-feature`, the PTX version came only from an installed toolkit.
        (Lang::Cuda, Family::Nvidia) => major >= 15,
        (Lang::Opencl, _) => lang.families().contains(&family) && generator(family).is_in(major),
        _ => false,
    };
    fits.then_some(Fit::Native)
}

/// The command that compiles standard input to assembly, or a binary module, on standard output.
pub(super) fn command(clang: &Path, major: u32, job: &Job) -> Result<Command, String> {
    let flags = [keep_uncalled_functions(major, job), early_qualifiers(job)];
    command_with(clang, job, &flags.concat())
}

/// A file that an argument includes comes before the prelude, so its qualifiers go here too.
pub(super) fn early_qualifiers(job: &Job) -> Vec<OsString> {
    let all = prelude::qualifiers(job.lang).into_iter();
    all.filter(|_| arguments_bring_text(job) && !job.is_for_vendors_compiler())
        .map(|(name, text)| format!("-D{name}={text}").into())
        .collect()
}

/// The flags that link what the input uses of a bitcode file.
pub(super) fn link(library: &Path) -> [OsString; 4] {
    let flag = "-mlink-builtin-bitcode";
    [
        "-Xclang".into(),
        flag.into(),
        "-Xclang".into(),
        library.into(),
    ]
}

/// [`command`], with some flags before the user's arguments.
pub(super) fn command_with(clang: &Path, job: &Job, flags: &[OsString]) -> Result<Command, String> {
    let is_binary = job.generator().product() == Product::Binary;
    // hipcc's flags have its own level of optimisation, and the user's arguments.
    let is_ours = !job.is_for_vendors_compiler();
    let command = llvm::zig::driver(clang)
        .args(llvm::zig::resource_flag(clang))
        .args(is_ours.then_some("-O2"))
        .args([
            if is_binary { "-c" } else { "-S" },
            "-o",
            "-",
            "-fno-crash-diagnostics",
        ])
        .args(target_flags(job)?)
        // A suggested spelling would depend on what else is in the batch.
        .args([
            "-fno-caret-diagnostics",
            "-fno-spell-checking",
            "-ferror-limit=0",
        ])
        .args(preprocessor_flags(job))
        .args(job.libraries.iter().flat_map(|library| link(library)))
        .args(flags);
    let language = if job.lang == Lang::Opencl {
        "cl"
    } else {
        job.lang.name()
    };
    let arguments = job.extra_args().filter(|_| is_ours);
    Ok(command.args(arguments).args(["-x", language, "-"]))
}

/// The command whose exit status is the verdict, inline assembly included.
pub(super) fn verdict_command(clang: &Path, major: u32, job: &Job) -> Option<Command> {
    let command = command(clang, major, job).ok()?;
    Some(match job.config.target().family {
        Family::Amdgpu => command.args(EMIT_OBJECT).args(["-o", "/dev/null"]),
        _ => command,
    })
}

/// The flags for the config.
fn target_flags(job: &Job) -> Result<Vec<String>, String> {
    let (config, id) = (job.config, job.config.target_id());
    if job.generator().chips_triple().is_none() {
        return Ok(vec![format!(
            "--target={}",
            job.generator().driver_triple(config)
        )]);
    }
    // hipcc's driver finds the runtime's headers and libraries by itself.
    let is_bare = !job.is_for_vendors_compiler();
    let mut flags = Vec::from_iter(is_bare.then(|| "-nogpulib".to_owned()));
    let mut add = |more: &[&str]| flags.extend(more.iter().map(|flag| (*flag).to_owned()));
    if job.lang == Lang::Opencl {
        add(&[
            &format!("--target={}", llvm::AMD_TRIPLE),
            &format!("-mcpu={id}"),
        ]);
    } else {
        // The compilation unit's id would be a digest of the command line.
        add(&["--cuda-device-only"]);
        add(is_bare.then_some("-nogpuinc").as_slice());
        add(&["-fuse-cuid=none", &format!("--offload-arch={id}")]);
    }
    if job.lang == Lang::Cuda {
        // The version of a toolkit that happens to be installed would change the code.
        add(&[
            "--cuda-path=/nonexistent",
            &format!("--cuda-feature={}", nvptx::feature(job)?),
        ]);
    }
    if config.is_on("fastmath") {
        add(&["-fgpu-flush-denormals-to-zero"]);
        nvptx::FAST_MATH_OPTIONS
            .iter()
            .for_each(|option| add(&["-mllvm", option]));
    }
    if config.is_on("debug") {
        add(&["-g", "-O0"]);
    }
    if let Some(feature) = true16_feature(config) {
        add(&["-Xclang", "-target-feature", "-Xclang", feature]);
    }
    flags.extend(amd_flags(config));
    Ok(flags)
}

/// The HIP driver has LLVM drop each function that no kernel calls, before the back end sees it.
pub(super) fn keep_uncalled_functions(major: u32, job: &Job) -> Vec<OsString> {
    let flags: &[&str] = if job.lang != Lang::Hip {
        &[]
    } else if major >= 15 {
        &[
            "-Xclang",
            "-mllvm",
            "-Xclang",
            "-amdgpu-internalize-symbols=0",
        ]
    } else {
        // LLVM 14 refuses an option that is given twice. For relocatable code the driver leaves
        // its own out, but asks for IR.
        &["-fgpu-rdc", "-Xclang", "-S"]
    };
    flags.iter().map(Into::into).collect()
}
