//! Runs the whole command, and the tools that it is compared with.

use crate::common::seconds;
use criterion::Criterion;
use std::fs::File;
use std::path::Path;
use std::process::{Command, Stdio};
use tempfile::TempDir;

pub const CLANG: &str = "clang-22";

/// Runs a program to its end, and gives its verdict. There has to be one.
pub fn run(command: &mut Command) -> bool {
    run_on(command, Stdio::null())
}

fn run_on(command: &mut Command, input: Stdio) -> bool {
    let status = command
        .stdin(input)
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .status()
        .unwrap();
    assert!(
        matches!(status.code(), Some(0 | 1)),
        "{command:?}: {status}"
    );
    status.success()
}

/// A folder with input files, in which the whole command is run.
pub struct Project(pub TempDir);

impl Project {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub fn write(&self, name: &str, text: &str) {
        std::fs::write(self.0.path().join(name), text).unwrap();
    }

    pub fn write_probes(&self, name: &str, sources: impl IntoIterator<Item = String>) {
        let entry = |(index, source)| {
            format!(
                "[[probe]]\nid = \"bench.p{index}\"\nlang = \"amdgcn\"\nsource = '''\n{source}'''\n"
            )
        };
        self.write(
            name,
            &sources
                .into_iter()
                .enumerate()
                .map(entry)
                .collect::<String>(),
        );
    }

    /// The arguments may end with `< FILE`.
    pub fn run_with_cache(&self, cache: &Path, arguments: &str) {
        let open = |name| File::open(self.0.path().join(name)).unwrap().into();
        let (arguments, input) = match arguments.split_once(" < ") {
            Some((arguments, name)) => (arguments, open(name)),
            None => (arguments, Stdio::null()),
        };
        let mut command = Command::new(env!("CARGO_BIN_EXE_asmcaps"));
        command.args(arguments.split(' ')).current_dir(&self.0);
        run_on(command.env("ASMCAPS_CACHE_DIR", cache), input);
    }

    /// With an empty cache, which the run fills.
    pub fn cold(&self, arguments: &str) -> TempDir {
        let cache = TempDir::new().unwrap();
        self.run_with_cache(cache.path(), arguments);
        cache
    }

    pub fn time_cold(
        &self,
        criterion: &mut Criterion,
        group: &str,
        name: &str,
        arguments: &str,
    ) -> f64 {
        seconds(criterion, group, &format!("{name}, cold"), || {
            self.cold(arguments)
        })
    }

    pub fn time_warm(
        &self,
        criterion: &mut Criterion,
        group: &str,
        name: &str,
        arguments: &str,
    ) -> f64 {
        let cache = std::cell::LazyCell::new(|| self.cold(arguments));
        seconds(criterion, group, &format!("{name}, warm"), || {
            self.run_with_cache(cache.path(), arguments)
        })
    }
}

fn empty_clang_run(target: &str) {
    run(Command::new(CLANG).args([
        "--target=amdgcn-amd-amdhsa",
        &format!("-mcpu={target}"),
        "-x",
        "assembler",
        "-c",
        "-o",
        "/dev/null",
        "-",
    ]));
}

/// One empty run for each target, as many at once as there are processors.
pub fn floor(targets: &[String]) {
    let queue = std::sync::Mutex::new(targets.iter());
    let next = || queue.lock().unwrap().next();
    std::thread::scope(|scope| {
        for _ in 0..std::thread::available_parallelism().unwrap().get() {
            scope.spawn(|| std::iter::from_fn(next).for_each(|target| empty_clang_run(target)));
        }
    });
}
