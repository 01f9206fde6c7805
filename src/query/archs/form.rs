//! How each build tool spells a list of targets.

use crate::error::{Error, Result};
use crate::target::{Config, Family, Sm};
use indexmap::IndexSet;

/// A way to spell a list of targets.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ArchForm {
    /// The configs' names, one a line.
    Names,
    /// nvcc's `-gencode` arguments.
    Nvcc,
    /// The `--offload-arch` arguments of clang and hipcc.
    Clang,
    /// A value for `TORCH_CUDA_ARCH_LIST` or `PYTORCH_ROCM_ARCH`.
    Torch,
    /// A value for CMake's `CUDA_ARCHITECTURES` or `HIP_ARCHITECTURES`.
    Cmake,
}

impl ArchForm {
    const ALL: [Self; 5] = [
        Self::Names,
        Self::Nvcc,
        Self::Clang,
        Self::Torch,
        Self::Cmake,
    ];

    fn name(self) -> &'static str {
        match self {
            Self::Names => "names",
            Self::Nvcc => "nvcc",
            Self::Clang => "clang",
            Self::Torch => "torch",
            Self::Cmake => "cmake",
        }
    }

    pub(super) fn takes(self, family: Family) -> bool {
        match self {
            Self::Names => true,
            Self::Nvcc => family == Family::Nvidia,
            _ => family != Family::Spirv,
        }
    }

    /// `100f` is refused by PyTorch's cpp_extension, by clang 22, and in CMake 3.25's
    /// `CMAKE_CUDA_ARCHITECTURES`.
    pub(super) fn takes_family_targets(self) -> bool {
        matches!(self, Self::Names | Self::Nvcc)
    }

    pub(super) fn separator(self) -> &'static str {
        match self {
            Self::Names => "\n",
            Self::Nvcc | Self::Clang => " ",
            Self::Torch | Self::Cmake => ";",
        }
    }

    pub(super) fn words(self, configs: &[Config], notes: &mut Vec<String>) -> Result<Vec<String>> {
        let family = |config: &Config| config.target().family;
        let is_mixed = (configs.windows(2)).any(|pair| family(&pair[0]) != family(&pair[1]));
        if is_mixed && self != Self::Names {
            return Err(Error::Invalid(format!(
                "one {self} list cannot hold both AMD and NVIDIA targets; ask for one family at a time"
            )));
        }
        let mut words = IndexSet::new();
        for config in configs {
            let id = config.target_id();
            match (self, Sm::of(config.target())) {
                (Self::Names, _) => drop(words.insert(config.name())),
                (_, Some(sm)) => words.extend(self.nvidia_words(config, sm, notes)),
                (Self::Clang, None) => drop(words.insert(format!("--offload-arch={id}"))),
                (_, None) if family(config) == Family::Amdgpu => drop(words.insert(id)),
                (_, None) => {
                    return Err(Error::Invalid(format!("{self} has no spelling for {id}")));
                }
            }
        }
        if configs.is_empty() {
            words.extend(self.refused_word().map(String::from));
        } else if self == Self::Clang && family(&configs[0]) == Family::Nvidia {
            // Whether clang adds PTX unasked depends on its release.
            words.insert("--no-cuda-include-ptx=all".into());
            let with_ptx = configs.iter().filter(|config| config.has_ptx());
            words.extend(with_ptx.map(|one| format!("--cuda-include-ptx={}", one.target().name)));
        }
        Ok(words.into_iter().collect())
    }

    fn nvidia_words(self, config: &Config, sm: Sm, notes: &mut Vec<String>) -> Vec<String> {
        let name = &config.target().name;
        let number = name.trim_start_matches("sm_");
        let letter = number.trim_start_matches(|c: char| c.is_ascii_digit());
        let (cubin, ptx) = (config.has_machine_code(), config.has_ptx());
        if !cubin && matches!(self, Self::Clang | Self::Torch) {
            notes.push(format!(
                "{self} cannot be asked for PTX alone, so {name} gets a cubin too"
            ));
        }
        match self {
            Self::Nvcc => {
                let codes = [cubin.then_some("sm"), ptx.then_some("compute")];
                let gencode = |code| format!("-gencode=arch=compute_{number},code={code}_{number}");
                codes.into_iter().flatten().map(gencode).collect()
            }
            Self::Torch => vec![format!("{sm}{letter}{}", if ptx { "+PTX" } else { "" })],
            Self::Cmake if !ptx => vec![format!("{number}-real")],
            Self::Cmake if !cubin => vec![format!("{number}-virtual")],
            Self::Cmake => vec![number.into()],
            Self::Clang | Self::Names => vec![format!("--offload-arch={name}")],
        }
    }

    /// Given no target, each of these tools builds for a default or for the GPU that it finds.
    fn refused_word(self) -> Option<&'static str> {
        match self {
            Self::Names => None,
            Self::Nvcc => Some("-arch=none"),
            Self::Clang => Some("--offload-arch=none"),
            Self::Torch | Self::Cmake => Some("none"),
        }
    }
}

impl std::fmt::Display for ArchForm {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(self.name())
    }
}

impl std::str::FromStr for ArchForm {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let mut forms = Self::ALL.into_iter();
        let form = forms.find(|form| form.name().eq_ignore_ascii_case(name));
        form.ok_or_else(|| {
            let names = Self::ALL.map(Self::name);
            let unknown = Error::unknown("form", name, names);
            Error::Invalid(format!("{unknown} (the forms are {})", names.join(", ")))
        })
    }
}
