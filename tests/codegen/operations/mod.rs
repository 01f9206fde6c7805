//! The built-in AMD operations, against the real tools.

mod lanes;
mod listing;
mod llc;
mod macros;
mod property;
mod wave;

/// The chips that every kernel must build for.
pub const CHIPS: [&str; 11] = [
    "gfx900", "gfx906", "gfx908", "gfx90a", "gfx942", "gfx950", "gfx1030", "gfx1100", "gfx1151",
    "gfx1201", "gfx1250",
];

/// A target and a wave size.
#[derive(Clone, Copy, Debug)]
pub struct Chip {
    pub name: &'static str,
    pub wave: u32,
}

impl Chip {
    /// The targets in each wave size that they have.
    pub fn each(names: &[&'static str]) -> Vec<Self> {
        let waves = |name: &str| match name {
            "gfx1250" => &[32][..],
            _ if name.starts_with("gfx1") => &[32, 64],
            _ => &[64],
        };
        let chips = names
            .iter()
            .flat_map(|&name| waves(name).iter().map(move |&wave| Self { name, wave }));
        chips.collect()
    }

    /// The options that select it in asmcaps.
    pub fn options(self) -> String {
        format!("--target {} --flag wave={}", self.name, self.wave)
    }

    /// The options that select it in LLVM's own tools.
    pub fn llvm_options(self) -> [String; 2] {
        [
            format!("-mcpu={}", self.name),
            format!("-mattr=+wavefrontsize{}", self.wave),
        ]
    }
}

/// Fills the shared cache with every operation in one batch a chip. `gen` alone would start the
/// tool again for each operation that it meets.
pub fn probe_operations(toolchain: &str, chips: &[&str]) {
    let operations = asmcaps::Catalogue::builtin().only(["op.*"]).unwrap();
    let prober = crate::common::sharing_prober(toolchain);
    crate::common::probe(&prober, &operations, &chips.join(","));
}

/// A path in the repository, quoted for `Sandbox::run`.
pub fn quoted(path: &str) -> String {
    shlex::try_quote(crate::common::repo(path).to_str().unwrap())
        .unwrap()
        .into_owned()
}

/// The output of a tool that must succeed.
pub fn output(program: &str, arguments: &[String], input: &str) -> String {
    let command = duct::cmd(program, arguments).stdin_bytes(input);
    let ran = command.stdout_capture().stderr_capture().unchecked().run();
    let ran = ran.unwrap_or_else(|error| panic!("cannot run {program}: {error}"));
    let stderr = String::from_utf8_lossy(&ran.stderr);
    assert!(ran.status.success(), "{program} {arguments:?}: {stderr}");
    String::from_utf8(ran.stdout).unwrap()
}
