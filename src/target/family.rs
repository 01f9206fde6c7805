use super::Lang;
use crate::error::Error;
use serde::{Deserialize, Serialize};

/// A group of targets that share languages and tools.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Family {
    /// AMD GPUs.
    #[default]
    Amdgpu,
    /// NVIDIA GPUs.
    Nvidia,
    /// SPIR-V, for OpenCL and Vulkan.
    Spirv,
}

impl Family {
    /// Every family.
    pub const ALL: [Self; 3] = [Self::Amdgpu, Self::Nvidia, Self::Spirv];

    /// The name in target files.
    pub fn name(self) -> &'static str {
        match self {
            Self::Amdgpu => "amdgpu",
            Self::Nvidia => "nvidia",
            Self::Spirv => "spirv",
        }
    }

    /// How the names of its loadable files end.
    pub fn object_extension(self) -> &'static str {
        match self {
            Self::Amdgpu => "hsaco",
            Self::Nvidia => "cubin",
            Self::Spirv => "spv",
        }
    }

    /// The language of a snippet that names none. Its tool is the one that a matrix row is named for.
    pub fn main_lang(self) -> Lang {
        match self {
            Self::Amdgpu => Lang::Amdgcn,
            Self::Nvidia => Lang::Ptx,
            Self::Spirv => Lang::LlvmIr,
        }
    }
}

impl std::fmt::Display for Family {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(self.name())
    }
}

impl std::str::FromStr for Family {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        let mut families = Self::ALL.into_iter();
        let family = families.find(|family| family.name().eq_ignore_ascii_case(name));
        family.ok_or_else(|| Error::unknown("family", name, Self::ALL.map(Self::name)))
    }
}
