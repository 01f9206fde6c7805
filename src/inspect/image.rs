//! One target's code: first what its header says, and on request its kernels.

use super::container::{Packed, Unpacked};
use super::kernel::KernelInfo;
use super::offload::Labelled;
use super::span::{Span, damaged};
use crate::amdgpu::{self, object::Header, object::Object};
use crate::error::{Error, Result};
use crate::target::{Config, Family, Targets};
use crate::text::binary::Binary;
use crate::toolchain::nvidia::cubin::Cubin;
use crate::toolchain::nvidia::cuobjdump::{Cuobjdump, Fatbin, Listed};
use crate::toolchain::nvidia::ptx::outline::{Outline, first_cuda};
use serde::Serialize;
use std::collections::BTreeMap;
use std::sync::Arc;

const MAX_TEXT_BYTES: u64 = 256 << 20;

/// What form an image's code has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ImageKind {
    /// AMD machine code.
    CodeObject,
    /// NVIDIA machine code.
    Cubin,
    /// PTX, which the driver compiles.
    Ptx,
    /// LLVM bitcode, which the linker compiles for the image's target.
    Bitcode,
    /// NVIDIA's form for link-time optimisation.
    LtoIr,
    /// SPIR-V, which a runtime may compile.
    Spirv,
}

impl std::fmt::Display for ImageKind {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(match self {
            Self::CodeObject => "code object",
            Self::Cubin => "cubin",
            Self::Ptx => "PTX",
            Self::Bitcode => "bitcode",
            Self::LtoIr => "LTO IR",
            Self::Spirv => "SPIR-V",
        })
    }
}

/// The code of one unit for one target.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Image {
    /// As compilers spell it: `gfx90a:xnack+`, `sm_90a`, or `compute_80` for PTX.
    pub target: String,
    /// Its form.
    pub kind: ImageKind,
    /// The version of the PTX or of the code object.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub version: Option<String>,
    /// Whether it has yet to be linked for the device.
    pub relocatable: bool,
    /// Its kernels, in the order of their names. They are absent when devices were asked about,
    /// and for the kinds whose kernels cannot be listed: bitcode, LTO IR and SPIR-V.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kernels: Option<Vec<KernelInfo>>,
    #[serde(skip)]
    generic_version: u8,
}

impl Image {
    fn new(target: impl Into<String>, kind: ImageKind) -> Self {
        Self {
            target: target.into(),
            kind,
            version: None,
            relocatable: matches!(kind, ImageKind::Bitcode | ImageKind::LtoIr),
            kernels: None,
            generic_version: 0,
        }
    }

    /// PTX for `sm_80` is `compute_80`.
    fn ptx(target: &str, version: String) -> Self {
        let version = Some(version);
        let image = Self::new(target.replacen("sm_", "compute_", 1), ImageKind::Ptx);
        Self { version, ..image }
    }

    pub(super) fn family(&self) -> Option<Family> {
        let starts = |starts: &[&str]| starts.iter().any(|start| self.target.starts_with(start));
        let amd = starts(&["gfx", "amdgcn"]).then_some(Family::Amdgpu);
        amd.or(starts(&["sm_", "compute_", "lto_", "nvptx"]).then_some(Family::Nvidia))
    }

    /// The build that the compatibility rule takes it for, if its target is a chip's name.
    pub(super) fn config(&self, targets: &Targets) -> Option<Config> {
        let is_plain = |c: char| c.is_ascii_alphanumeric() || "_-+:".contains(c);
        self.family()
            .filter(|_| self.target.chars().all(is_plain))?;
        let config = targets.built_for(&self.target).ok()?;
        Some(match self.generic_version {
            0 => config,
            version => config.with_generic_version(version),
        })
    }
}

/// The targets of some images, each once: machine code before PTX, and the oldest first.
pub(super) fn targets_of<'a>(
    images: impl Iterator<Item = &'a Image>,
    database: &Targets,
) -> Vec<String> {
    let images = BTreeMap::from_iter(images.map(|image| (&image.target, image)));
    let mut images = Vec::from_iter(images.into_values());
    images.sort_by_cached_key(|image| {
        let config = image.config(database);
        let order = config.as_ref().map(|config| config.target().sort_key());
        let order = order.map(|(_, is_generic, version, _)| (is_generic, version));
        (
            image.family(),
            order.is_none(),
            image.kind == ImageKind::Ptx,
            order,
        )
    });
    images.iter().map(|image| image.target.clone()).collect()
}

/// An image, and where its bytes are.
pub(super) struct Entry {
    pub image: Image,
    bytes: Bytes,
}

enum Bytes {
    Here(Span),
    InFatbin(Arc<Fatbin>, Option<String>),
}

/// What it takes a whole image to know.
#[derive(Default)]
pub(super) struct Contents {
    pub kernels: Option<Vec<KernelInfo>>,
    /// Whether it has no code and no variables, like the stub that nvcc links into every program.
    pub is_stub: bool,
    pub is_unlinked: bool,
    /// The oldest CUDA release whose driver loads it.
    pub needs_cuda: Option<[u32; 2]>,
}

/// The images of a unit. `will_read_all` is only a matter of speed.
pub(super) fn entries(
    unit: &Packed,
    cuobjdump: impl Fn() -> Result<Cuobjdump>,
    will_read_all: bool,
) -> Result<Vec<Entry>> {
    let mut entries = Vec::new();
    for unpacked in unit.unpack()? {
        match unpacked {
            Unpacked::Image(image) => entries.push(Entry::of(image)?),
            Unpacked::Fatbin(span) => {
                let fatbin = Arc::new(cuobjdump()?.open(span.reader())?);
                let listed = fatbin.images()?;
                if will_read_all && listed.iter().any(|image| image.file.is_some()) {
                    fatbin.extract_all()?;
                }
                for image in listed {
                    entries.push(Entry::in_fatbin(&fatbin, image)?);
                }
            }
        }
    }
    entries
        .iter_mut()
        .for_each(|entry| entry.image.relocatable |= unit.is_link_input);
    Ok(entries)
}

impl Entry {
    pub(super) fn of(Labelled { label, span }: Labelled) -> Result<Self> {
        let image = match span.kind()? {
            Some(Binary::CodeObject) => code_object(&label, &span)?,
            Some(Binary::Cubin) => {
                let cubin = Cubin::read(&span.bytes()?).map_err(Error::Invalid)?;
                Image::new(cubin.target, ImageKind::Cubin)
            }
            Some(Binary::Bitcode) => Image::new(label, ImageKind::Bitcode),
            Some(Binary::Spirv) => Image::new(label, ImageKind::Spirv),
            kind => {
                let is_text = kind.is_none() && !span.head()?.contains(&0);
                if is_text && span.len > MAX_TEXT_BYTES {
                    return Err(Error::Invalid(format!(
                        "it is text, and past the limit of {} MiB for PTX",
                        MAX_TEXT_BYTES >> 20
                    )));
                }
                let text = is_text.then(|| span.bytes()).transpose()?;
                let outline = text.and_then(|text| Outline::of(&String::from_utf8_lossy(&text)));
                let outline = outline.ok_or_else(|| unreadable(&label, is_text))?;
                let outline = outline.map_err(Error::Invalid)?;
                Image::ptx(&outline.target, outline.version)
            }
        };
        let bytes = Bytes::Here(span);
        Ok(Self { image, bytes })
    }

    fn in_fatbin(fatbin: &Arc<Fatbin>, listed: Listed) -> Result<Self> {
        let image = match &*listed.kind {
            "elf" => Image::new(listed.target, ImageKind::Cubin),
            "ptx" => Image::ptx(&listed.target, listed.version),
            "nvvm" => Image::new(listed.target.replacen("sm_", "lto_", 1), ImageKind::LtoIr),
            other => {
                return Err(Error::Invalid(format!(
                    "a fat binary in it holds {other} code, which is not known"
                )));
            }
        };
        let bytes = Bytes::InFatbin(fatbin.clone(), listed.file);
        Ok(Self { image, bytes })
    }

    pub(super) fn bytes(&self) -> Result<Vec<u8>> {
        match &self.bytes {
            Bytes::Here(span) => span.bytes(),
            Bytes::InFatbin(fatbin, Some(file)) => fatbin.read(file),
            Bytes::InFatbin(_, None) => Err(damaged("an image of a fat binary has no name")),
        }
    }

    pub(super) fn contents(&self) -> Result<Contents> {
        let faulty = |why| super::placed(&self.image.target, Error::Invalid(why));
        let mut contents = Contents::default();
        let mut kernels = match self.image.kind {
            ImageKind::CodeObject => {
                let bytes = self.bytes()?;
                let kernels = Object::read(&bytes).map_err(faulty)?.kernels;
                let resources = kernels.iter().map(amdgpu::resources::of);
                Vec::from_iter(resources.map(KernelInfo::compiled))
            }
            ImageKind::Cubin => {
                let cubin = Cubin::read(&self.bytes()?).map_err(faulty)?;
                (contents.is_stub, contents.is_unlinked) = (!cubin.has_contents, !cubin.is_linked);
                // A driver loads the cubins of every toolkit of its major version.
                contents.needs_cuda = cubin.toolkit.map(|release| [release / 10, 0]);
                cubin
                    .kernels
                    .into_iter()
                    .map(KernelInfo::compiled)
                    .collect()
            }
            ImageKind::Ptx => {
                let outline = Outline::of(&String::from_utf8_lossy(&self.bytes()?));
                let outline = outline.unwrap_or(Err("the PTX is damaged: it has no header".into()));
                let outline = outline.map_err(faulty)?;
                contents.is_stub = !outline.has_contents;
                contents.needs_cuda = first_cuda(&outline.version);
                outline
                    .kernels
                    .iter()
                    .map(|name| KernelInfo::named(name))
                    .collect()
            }
            ImageKind::Bitcode | ImageKind::LtoIr | ImageKind::Spirv => return Ok(contents),
        };
        kernels.sort_by(|a, b| a.name().cmp(b.name()));
        contents.kernels = Some(kernels);
        Ok(contents)
    }
}

/// A runtime chooses by the label, and its loader then judges the header, so both have to fit.
fn code_object(label: &str, span: &Span) -> Result<Image> {
    let header = match Header::read(&span.head()?) {
        Ok(header) => header,
        Err(_) => Header::read(&span.bytes()?).map_err(Error::Invalid)?,
    };
    let mut parts = label.split(':');
    let id = header.target_id();
    let chip = parts.next().filter(|chip| chip.starts_with("gfx"));
    let mut features = Vec::from_iter(id.split(':').skip(1).chain(parts));
    features.sort_unstable();
    features.dedup();
    let axis = |feature: &&str| feature.trim_end_matches(['+', '-']).to_owned();
    let is_at_odds = features
        .windows(2)
        .any(|pair| axis(&pair[0]) == axis(&pair[1]));
    if is_at_odds || chip.is_some_and(|chip| chip != header.chip) {
        return Err(damaged(format_args!(
            "its entry for {label} holds code for {id}"
        )));
    }
    features.insert(0, &header.chip);
    Ok(Image {
        version: header.version.map(|version| version.to_string()),
        relocatable: !header.is_linked,
        generic_version: header.generic_version,
        ..Image::new(features.join(":"), ImageKind::CodeObject)
    })
}

fn unreadable(label: &str, is_text: bool) -> Error {
    Error::Invalid(match (label, is_text) {
        ("", true) => "it is text, and not PTX; `asmcaps check` takes sources".into(),
        ("", false) => {
            "it is no GPU binary, and no ELF file or static library that could hold one".into()
        }
        _ => format!("its entry for {label} is damaged, or is no compiled GPU code"),
    })
}
