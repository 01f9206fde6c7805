//! Build tools' variables. A word in one means what that tool compiles for it.

use super::Family;
use super::select::items;
use crate::error::{Error, Result};

/// Whose rules a variable follows.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Builder {
    Rocm,
    /// nvcc, through CMake.
    Nvcc,
    Torch,
}

/// For each family, the variables in the order in which they are tried.
const ENVIRONMENT: [&[(&str, Builder)]; 2] = [
    &[
        ("GPU_TARGETS", Builder::Rocm),
        ("AMDGPU_TARGETS", Builder::Rocm),
        ("PYTORCH_ROCM_ARCH", Builder::Rocm),
    ],
    &[
        ("TORCH_CUDA_ARCH_LIST", Builder::Torch),
        ("CUDAARCHS", Builder::Nvcc),
    ],
];

const CMAKE: [(&str, Builder); 2] = [
    ("CMAKE_HIP_ARCHITECTURES", Builder::Rocm),
    ("CMAKE_CUDA_ARCHITECTURES", Builder::Nvcc),
];

/// HIP's portable target, which the runtime compiles for whichever chip it meets.
const NO_CHIP: &str = "amdgcnspirv";

/// What a word of a target list stands for.
#[derive(PartialEq)]
pub(super) enum Meaning<'a> {
    Nothing,
    /// A name, an alias or a glob.
    Name(&'a str),
    /// This machine's GPUs, each with all that it has.
    Native,
    /// The GPUs that one vendor's compiler sees, as it names them.
    Visible(Family),
    /// The same for PyTorch, which adds PTX.
    VisibleToTorch,
    /// nvcc's `all`.
    Toolkit,
    /// nvcc's `all-major`.
    ToolkitMajors,
}

impl<'a> Meaning<'a> {
    /// Of `word` or `variable=word`, in lower case.
    pub(super) fn of(item: &'a str) -> Result<Self> {
        let Some((variable, word)) = item.split_once('=') else {
            return Ok(match item {
                "native" => Self::Native,
                "all-major" => Self::ToolkitMajors,
                NO_CHIP => Self::Nothing,
                name => Self::Name(name),
            });
        };
        let variables = || ENVIRONMENT.into_iter().flatten().chain(&CMAKE);
        let (variable, builder) = variables()
            .find(|(name, _)| name.eq_ignore_ascii_case(variable))
            .ok_or_else(|| {
                let names = variables().map(|(name, _)| name);
                Error::unknown("target variable", variable, names)
            })?;
        Ok(match (builder, word) {
            _ if is_false(word) => Self::Nothing,
            (Builder::Rocm, "all") => Self::Name("gfx*"),
            (Builder::Rocm, "native") => Self::Visible(Family::Amdgpu),
            (Builder::Rocm, "all-major") => {
                return Err(Error::Invalid(format!(
                    "`all-major` is nvcc's word, and {variable} is for AMD targets"
                )));
            }
            (Builder::Nvcc, "all") => Self::Toolkit,
            (Builder::Nvcc, "native") => Self::Visible(Family::Nvidia),
            (Builder::Torch, "native" | "auto") => Self::VisibleToTorch,
            (Builder::Torch, "all" | "common") => {
                return Err(Error::Invalid(format!(
                    "what `{word}` in {variable} compiles depends on PyTorch's release; list the versions, such as 8.0;9.0a"
                )));
            }
            _ if word.contains('=') => Self::Name(word),
            _ => Self::of(word)?,
        })
    }
}

/// CMake's false constants, which switch a list of architectures off.
fn is_false(word: &str) -> bool {
    ["", "0", "off", "no", "false", "n", "ignore", "notfound"].contains(&word)
        || word.ends_with("-notfound")
}

/// The target list in the usual variables: the first that names a target of `GPU_TARGETS`,
/// `AMDGPU_TARGETS` and `PYTORCH_ROCM_ARCH`, and the first of `TORCH_CUDA_ARCH_LIST` and `CUDAARCHS`.
///
/// A word that means something else in its variable than in a target list is given with the
/// variable's name, as in `CUDAARCHS=all`.
pub fn targets_from_env() -> Option<String> {
    let read = |&(variable, _): &(&'static str, Builder)| {
        let list = crate::env::text(variable)?.to_lowercase();
        let words = items(&list).filter(|word| !is_false(word)).map(|word| {
            let name = word.split(':').next().unwrap_or_default();
            let qualified = format!("{variable}={name}");
            match (Meaning::of(&qualified), Meaning::of(name)) {
                (Ok(there), Ok(alone)) if there == alone => word.to_owned(),
                _ => format!("{variable}={word}"),
            }
        });
        Some(words.collect::<Vec<_>>()).filter(|words| !words.is_empty())
    };
    let lists = ENVIRONMENT.map(|variables| variables.iter().find_map(read).unwrap_or_default());
    Some(lists.concat().join(",")).filter(|list| !list.is_empty())
}

/// Whether a variable says that none of a family's targets is wanted, as `CUDAARCHS=OFF` does.
pub(crate) fn is_switched_off(family: Family) -> bool {
    let mut families = [Family::Amdgpu, Family::Nvidia]
        .into_iter()
        .zip(ENVIRONMENT);
    families.any(|(own, variables)| {
        let mut values = variables
            .iter()
            .filter_map(|(name, _)| crate::env::text(name));
        own == family && values.any(|value| is_false(&value.to_lowercase()))
    })
}

/// What a user should know about the part of a target list that selects nothing.
pub(super) fn note(list: &str) -> Option<String> {
    let is_skipped = |item: &str| item.rsplit('=').next() == Some(NO_CHIP);
    items(&list.to_lowercase())
        .any(is_skipped)
        .then(|| format!("skipped {NO_CHIP}: it is no chip, and is compiled for one at run time"))
}
