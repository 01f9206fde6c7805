//! What the integration tests share.
// Each test file uses its own part of this.
#![allow(dead_code)]

use asmcaps::{Cache, Catalogue, Flags, Matrix, Prober, Sweep};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

/// Variables that would change which targets or tools a test gets.
const AMBIENT: &str = "GPU_TARGETS AMDGPU_TARGETS PYTORCH_ROCM_ARCH TORCH_CUDA_ARCH_LIST CUDAARCHS HIP_CLANG_PATH ROCM_PATH \
    ROCM_HOME HIP_PATH CUDA_HOME CUDA_PATH TRITON_PTXAS_PATH VIRTUAL_ENV CONDA_PREFIX ASMCAPS_TOOLCHAIN ASMCAPS_TARGETS_FILE \
    TRITON_PTXAS_BLACKWELL_PATH CUDA_VISIBLE_DEVICES CUDA_DEVICE_ORDER ASMCAPS_PYTHON_PATH";

pub fn without_ambient_settings(mut command: std::process::Command) -> std::process::Command {
    for name in AMBIENT.split_whitespace() {
        command.env_remove(name);
    }
    command
}

/// A probe file whose one probe every AMD chip accepts.
pub const PROBE: &str = "[[probe]]\nid = \"mine.nop\"\nlang = \"amdgcn\"\nsource = '''\ns_nop 0 ; caf\u{e9}\ns_nop 1\n'''\n";

/// A path in the repository.
pub fn repo(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// The install prefix of CUDA 12.9, where `scripts/test` puts it.
pub fn cuda12() -> String {
    repo(".tools/cuda12/nvidia/cuda_nvcc").display().to_string()
}

/// The install prefix of CUDA 13.5, where `scripts/test` puts it.
pub fn cuda13() -> String {
    repo(".tools/cuda13/nvidia/cu13").display().to_string()
}

/// A prober with no cache. If the toolchain is missing, its first use is an error.
pub fn prober(toolchain: &str) -> Prober {
    Prober::new().toolchain(toolchain).cache(Cache::off())
}

/// A prober that keeps its answers in the [`shared_cache`].
pub fn sharing_prober(toolchain: &str) -> Prober {
    prober(toolchain).cache(Cache::at(shared_cache()))
}

/// One cache for all the test programs of a `cargo test`, so that the built-in catalogue and each
/// census go to a tool once. Every run starts with an empty one.
///
/// It is for tests of what is done with the answers. A test of batches, faults, discovery or the
/// cache itself has to run the tool, and must not use it.
pub fn shared_cache() -> &'static Path {
    static FOLDER: LazyLock<PathBuf> = LazyLock::new(|| {
        // A run is known by its cargo: the process id, and the start time since ids are reused.
        let cargo = std::os::unix::process::parent_id();
        let stat = std::fs::read_to_string(format!("/proc/{cargo}/stat")).unwrap();
        let started = stat
            .rsplit_once(") ")
            .unwrap()
            .1
            .split(' ')
            .nth(19)
            .unwrap();
        let runs = Path::new(env!("CARGO_TARGET_TMPDIR")).join("answers");
        let folder = runs.join(format!("{cargo}-{started}"));
        if !folder.exists() {
            let _ = std::fs::remove_dir_all(runs);
            std::fs::create_dir_all(&folder).unwrap();
        }
        folder
    });
    &FOLDER
}

/// The probes in a TOML text, and no others.
pub fn catalogue(toml: &str) -> Catalogue {
    let mut catalogue = Catalogue::default();
    catalogue.add_toml("test.toml", toml).unwrap();
    catalogue
}

/// The matrix for some targets, in every wave size.
pub fn probe(prober: &Prober, catalogue: &Catalogue, targets: &str) -> Matrix {
    let configs = prober.configs(targets, &Flags::new(Sweep::Waves)).unwrap();
    prober.probe(catalogue, &configs).unwrap()
}

/// A temporary working directory in which to run the command.
pub struct Sandbox {
    folder: tempfile::TempDir,
    cache: PathBuf,
}

/// What a run of the command gave.
#[derive(Debug)]
pub struct Ran {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Sandbox {
    /// With a cache of its own, in `cache`.
    pub fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let cache = folder.path().join("cache");
        Self { folder, cache }
    }

    /// With the [`shared_cache`].
    pub fn sharing() -> Self {
        let cache = shared_cache().into();
        Self {
            cache,
            ..Self::new()
        }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> PathBuf {
        asmcaps::plumbing::write_file(self.path(name), contents).unwrap();
        self.path(name)
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    /// Writes an executable shell script.
    pub fn script(&self, name: &str, body: &str) -> PathBuf {
        // A file that this process wrote could still be open in another thread's fork, and so be
        // "busy" when it is run. A copy made by another process cannot.
        let text = self.write(&format!("{name}.text"), format!("#!/bin/sh\n{body}\n"));
        let _ = std::fs::remove_file(self.path(name));
        duct::cmd!("cp", &text, self.path(name)).run().unwrap();
        std::fs::set_permissions(self.path(name), PermissionsExt::from_mode(0o755)).unwrap();
        self.path(name)
    }

    /// The command, with its arguments split as a shell would split them.
    pub fn command(&self, arguments: &str) -> std::process::Command {
        let mut command = std::process::Command::new(env!("CARGO_BIN_EXE_asmcaps"));
        command
            .args(shlex::split(arguments).unwrap())
            .current_dir(self.folder.path())
            .env("ASMCAPS_CACHE_DIR", &self.cache);
        without_ambient_settings(command)
    }

    pub fn run(&self, arguments: &str) -> Ran {
        Ran::of(&mut self.command(arguments))
    }
}

impl Ran {
    pub fn of(command: &mut std::process::Command) -> Self {
        let output = command.output().unwrap();
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        Self {
            code: output.status.code().unwrap_or(-1),
            stdout: text(&output.stdout),
            stderr: text(&output.stderr),
        }
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(
            self.code, code,
            "\nstdout:\n{}\nstderr:\n{}",
            self.stdout, self.stderr
        );
        self
    }

    /// Asserts that standard output or standard error holds `text`.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(
            self.stdout.contains(text) || self.stderr.contains(text),
            "no {text:?} in\nstdout:\n{}\nstderr:\n{}",
            self.stdout,
            self.stderr
        );
        self
    }

    pub fn matrix(&self) -> Matrix {
        Matrix::from_json(&self.stdout).unwrap()
    }
}
