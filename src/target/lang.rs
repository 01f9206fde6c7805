use super::Family;
use crate::error::Error;
use serde::{Deserialize, Serialize};
use std::path::Path;

/// The language of a snippet.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Lang {
    /// AMD assembly.
    Amdgcn,
    /// AMD assembly that goes through the C preprocessor first: a `.S` file.
    AmdgcnCpp,
    /// NVIDIA PTX.
    Ptx,
    /// LLVM IR.
    LlvmIr,
    /// The dialect of LLVM IR that libNVVM takes.
    NvvmIr,
    /// MLIR with a `gpu.module`.
    Mlir,
    /// OpenCL C.
    Opencl,
    /// HIP device code.
    Hip,
    /// CUDA device code.
    Cuda,
}

/// Each language with its name, its file endings and the families that it serves.
const LANGS: [(Lang, &str, &[&str], &[Family]); 9] = {
    use Family::{Amdgpu, Nvidia, Spirv};
    [
        (Lang::Amdgcn, "amdgcn", &[".s", ".asm", ".inc"], &[Amdgpu]),
        (Lang::AmdgcnCpp, "amdgcn-cpp", &[".S"], &[Amdgpu]),
        (Lang::Ptx, "ptx", &[".ptx"], &[Nvidia]),
        (Lang::NvvmIr, "nvvm-ir", &[".nvvm.ll", ".nvvm"], &[Nvidia]),
        (Lang::LlvmIr, "llvm-ir", &[".ll"], &[Amdgpu, Nvidia, Spirv]),
        (Lang::Mlir, "mlir", &[".mlir"], &[Nvidia]),
        (Lang::Opencl, "opencl", &[".cl"], &[Amdgpu, Spirv]),
        (Lang::Hip, "hip", &[".hip"], &[Amdgpu]),
        (Lang::Cuda, "cuda", &[".cu", ".cuh"], &[Nvidia]),
    ]
};

impl Lang {
    /// Whether its supported cells can be told to be native or emulated.
    pub(crate) fn has_lowering(self) -> bool {
        matches!(self, Self::Ptx | Self::Hip | Self::Cuda)
    }

    /// Every language.
    pub fn all() -> impl Iterator<Item = Self> {
        LANGS.iter().map(|entry| entry.0)
    }

    fn entry(
        self,
    ) -> &'static (
        Lang,
        &'static str,
        &'static [&'static str],
        &'static [Family],
    ) {
        LANGS
            .iter()
            .find(|entry| entry.0 == self)
            .expect("every language is in the table")
    }

    /// The name in probe files.
    pub fn name(self) -> &'static str {
        self.entry().1
    }

    /// The usual file ending, with its dot.
    pub fn extension(self) -> &'static str {
        self.entry().2[0]
    }

    /// The families of targets that it can be compiled for.
    pub fn families(self) -> &'static [Family] {
        self.entry().3
    }

    pub(crate) fn is_amd_assembly(self) -> bool {
        matches!(self, Self::Amdgcn | Self::AmdgcnCpp)
    }

    /// Whether a file's name is one of C or C++, which does not tell HIP from CUDA. An assembler
    /// would take its preprocessor's lines for comments.
    pub fn is_c_like(path: impl AsRef<Path>) -> bool {
        let ending = path.as_ref().extension().unwrap_or_default();
        let mut known = "c cc cpp cxx c++ h hh hpp inl".split(' ');
        known.any(|known| ending.eq_ignore_ascii_case(known))
    }

    /// The language that a file's name implies. A template's `.j2`, `.jinja` or `.in` is ignored.
    pub fn of_file(path: impl AsRef<Path>) -> Option<Self> {
        let name = path.as_ref().file_name()?.to_string_lossy();
        let name = [".j2", ".jinja", ".in"]
            .iter()
            .find_map(|end| name.strip_suffix(end))
            .unwrap_or(&name);
        let ending = |name: &str| {
            let mut entries = LANGS.iter();
            entries.find(|entry| entry.2.iter().any(|end| name.ends_with(end)))
        };
        // Only between `.s` and `.S` does the letter case matter.
        let entry = ending(name).or_else(|| ending(&name.to_lowercase()));
        entry.map(|entry| entry.0)
    }
}

impl std::fmt::Display for Lang {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(self.name())
    }
}

impl std::str::FromStr for Lang {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        Self::all()
            .find(|lang| lang.name().eq_ignore_ascii_case(name))
            .ok_or_else(|| Error::unknown("language", name, Self::all().map(Self::name)))
    }
}
