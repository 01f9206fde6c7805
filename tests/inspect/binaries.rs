//! Builds binaries with real tools, and asks about them.

use crate::common::{Ran, Sandbox, cuda13, repo, without_ambient_settings};
use asmcaps::query::{Inspection, Inspector, KernelInfo, Loading};
use asmcaps::{Cache, Prober};
use std::path::{Path, PathBuf};

/// The toolkit that `scripts/test` installs, or else the machine's.
pub fn toolkit() -> PathBuf {
    let on_path = which::which("nvcc").map(|nvcc| nvcc.canonicalize().unwrap());
    let on_path = on_path
        .ok()
        .and_then(|nvcc| Some(nvcc.parent()?.parent()?.into()));
    let named = std::env::var_os("CUDA_HOME").map(PathBuf::from);
    let roots = [
        Some(cuda13().into()),
        named,
        on_path,
        Some("/usr/local/cuda".into()),
    ];
    let mut roots = roots.into_iter().flatten();
    (roots.find(|root: &PathBuf| root.join("bin/nvcc").exists())).expect("a CUDA toolkit")
}

/// Runs a command line that must succeed.
#[track_caller]
pub fn tool(sandbox: &Sandbox, line: &str) -> Ran {
    let words = shlex::split(line).unwrap();
    let mut command = without_ambient_settings(std::process::Command::new(&words[0]));
    Ran::of(command.args(&words[1..]).current_dir(sandbox.path(""))).exits(0)
}

/// The same for a tool of the CUDA toolkit.
#[track_caller]
pub fn cuda(sandbox: &Sandbox, line: &str) -> Ran {
    tool(sandbox, &format!("{}/bin/{line}", toolkit().display()))
}

/// Compiles a unit with two kernels called `name`, for targets with spaces between them.
#[track_caller]
pub fn hip(sandbox: &Sandbox, name: &str, targets: &str, rest: &str) {
    let file = format!("{name}.hip");
    sandbox.write(&file, include_str!("../fixtures/inspect/unit.hip"));
    let targets = targets.replace(' ', ",");
    let flags = format!("-nogpuinc -nogpulib -O1 -fPIC -DNAME={name} --offload-arch={targets}");
    tool(sandbox, &format!("clang-22 -c {file} {flags} {rest}"));
}

/// Runs nvcc on a unit with the kernel `name`, for a list such as `sm_80,compute_90a`.
#[track_caller]
pub fn nvcc(sandbox: &Sandbox, name: &str, targets: &str, rest: &str) {
    let file = format!("{name}.cu");
    sandbox.write(&file, include_str!("../fixtures/inspect/which.cu"));
    cuda(
        sandbox,
        &format!("nvcc {file} -DNAME={name} {} {rest}", gencode(targets)),
    );
}

/// With where the wheel keeps the runtime.
pub fn gencode(targets: &str) -> String {
    let flag = |code: &str| {
        format!(
            "-gencode arch={},code={code} ",
            code.replace("sm_", "compute_")
        )
    };
    String::from_iter(targets.split(',').map(flag)) + &format!("-L{}/lib", toolkit().display())
}

/// A folder in which `gen` has written `k.hsaco` for gfx942.
pub fn with_our_code_object() -> Sandbox {
    let (sandbox, template) = (Sandbox::sharing(), repo("examples/kernels/wave_sum.s.j2"));
    let options = "-t gfx942 --toolchain rustc --object -o k.hsaco";
    sandbox
        .run(&format!("gen {} {options}", template.display()))
        .exits(0);
    sandbox
}

/// One that needs no NVIDIA tool.
pub fn inspector() -> Inspector {
    Inspector::new(Prober::new().cache(Cache::off()))
}

pub fn cuda_inspector() -> Inspector {
    Inspector::new(Prober::new().toolchain(toolkit()))
}

#[track_caller]
pub fn loading(inspector: Inspector, file: &Path, device: &str) -> Loading {
    let found = inspector.devices(device).unwrap().inspect(file);
    found.unwrap().devices.remove(0)
}

pub fn kernels(found: &Inspection) -> impl Iterator<Item = &KernelInfo> {
    let images = found.units.iter().flat_map(|unit| &unit.images);
    images.flat_map(|image| image.kernels.iter().flatten())
}

pub fn names(kernels: &[KernelInfo]) -> Vec<String> {
    let name = |kernel: &KernelInfo| kernel.demangled().unwrap_or(kernel.name().into());
    kernels.iter().map(name).collect()
}

/// A kernel to build PTX for.
pub struct Shape {
    /// How many values are live at once.
    pub live: u32,
    pub shared: u32,
    pub barriers: u32,
    /// Such as `.maxntid 256`.
    pub bounds: &'static str,
}

/// A module whose kernels are `k000`, `k001` and so on.
pub fn ptx(shapes: &[Shape]) -> String {
    let mut text = String::from(".version 8.0\n.target sm_75\n.address_size 64\n");
    for (index, shape) in shapes.iter().enumerate() {
        let Shape {
            live,
            shared,
            barriers,
            bounds,
        } = *shape;
        text += &format!(".visible .entry k{index:03}(.param .u64 p) {bounds} {{\n");
        text += &format!(".reg .b32 %r<{live}>; .reg .b64 %p; ld.param.u64 %p, [p];\n");
        text.extend((0..live).map(|n| format!("ld.volatile.global.b32 %r{n}, [%p];\n")));
        if shared > 0 {
            text +=
                &format!(".shared .align 4 .b8 s[{shared}]; st.volatile.shared.b32 [s], %r0;\n");
        }
        text.extend((0..barriers).map(|n| format!("bar.sync {n};\n")));
        text.extend(
            (0..live)
                .rev()
                .map(|n| format!("st.volatile.global.b32 [%p], %r{n};\n")),
        );
        text += "}\n";
    }
    text
}
