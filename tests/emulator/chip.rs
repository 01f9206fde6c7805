//! The chips whose code the emulator runs. What a wave starts with is from LLVM's AMDGPU guide,
//! and not from `targets.toml`, which is under test.

use crate::code_object::CodeObject;
use crate::common::{Ran, Sandbox, probe, sharing_prober};
use asmcaps::{Catalogue, Matrix};
use std::path::Path;
use std::sync::LazyLock;

pub const TOOLCHAIN: &str = "clang-22";

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Chip {
    pub name: &'static str,
    pub wave: usize,
}

const fn chip(name: &'static str, wave: usize) -> Chip {
    Chip { name, wave }
}

/// It has no global accesses, so it runs operations but no kernel.
pub const GFX803: Chip = chip("gfx803", 64);
pub const GFX90A: Chip = chip("gfx90a", 64);
pub const GFX942: Chip = chip("gfx942", 64);
pub const GFX1100: Chip = chip("gfx1100", 32);
pub const GFX1201: Chip = chip("gfx1201", 32);

pub const CHIPS: [Chip; 11] = [
    chip("gfx900", 64),
    chip("gfx906", 64),
    chip("gfx908", 64),
    GFX90A,
    GFX942,
    chip("gfx950", 64),
    GFX1100,
    chip("gfx1100", 64),
    chip("gfx1151", 32),
    GFX1201,
    chip("gfx1201", 64),
];

/// What each chip has of the operations. It also fills the cache for `gen`, in one batch a chip.
pub static OPERATIONS: LazyLock<Matrix> = LazyLock::new(|| {
    let operations = Catalogue::builtin().only(["op.*"]).unwrap();
    let names = indexmap::IndexSet::<_>::from_iter(CHIPS.iter().chain([&GFX803]).map(|it| it.name));
    let names = Vec::from_iter(names).join(",");
    probe(&sharing_prober(TOOLCHAIN), &operations, &names)
});

impl Chip {
    /// The emulator's name for the instruction set that it runs this chip's code as.
    pub fn model(self) -> &'static str {
        match &self.name[..5] {
            "gfx11" => "rdna3",
            "gfx12" => "rdna4",
            _ => "cdna",
        }
    }

    pub fn is_rdna(self) -> bool {
        self.model() != "cdna"
    }

    /// Whether VGPRs and AGPRs share one file, which `accum_offset` divides.
    pub fn has_unified_registers(self) -> bool {
        ["gfx90a", "gfx942", "gfx950"].contains(&self.name)
    }

    pub fn packs_item_ids(self) -> bool {
        self.is_rdna() || self.has_unified_registers()
    }

    pub fn has_ids_in_trap_registers(self) -> bool {
        self.model() == "rdna4"
    }

    /// How many VGPRs the descriptor counts as one.
    pub fn vgpr_granule(self) -> usize {
        if self.wave == 32 || self.has_unified_registers() {
            8
        } else {
            4
        }
    }

    /// Whether the emulator can run its matrix instructions. gfx908's encoding has no bit that
    /// says that they use AGPRs, and the emulator's WMMA is for 32 lanes.
    pub fn runs_matrix_instructions(self) -> bool {
        self.has_unified_registers() || self.wave == 32
    }

    pub fn null(self) -> Option<usize> {
        self.is_rdna().then_some(124)
    }

    pub fn m0(self) -> usize {
        if self.is_rdna() { 125 } else { 124 }
    }

    /// Runs `gen --object` on a template's text.
    #[track_caller]
    pub fn build(self, template: &str, options: &str) -> CodeObject {
        let folder = Sandbox::new();
        self.build_file(&folder.write("test.s.j2", template), options)
    }

    #[track_caller]
    pub fn build_file(self, template: &Path, options: &str) -> CodeObject {
        LazyLock::force(&OPERATIONS);
        let (sandbox, Self { name, wave }) = (Sandbox::sharing(), self);
        let mut command = sandbox.command(&format!(
            "gen --object -o test.hsaco --toolchain {TOOLCHAIN} --target {name} --flag wave={wave} {options}"
        ));
        let ran = Ran::of(command.arg(template));
        assert_eq!(ran.code, 0, "{self}: {}", ran.stderr);
        CodeObject::load(self, &std::fs::read(sandbox.path("test.hsaco")).unwrap())
    }
}

impl std::fmt::Display for Chip {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(formatter, "{} in wave{}", self.name, self.wave)
    }
}
