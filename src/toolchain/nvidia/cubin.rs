//! Reads a cubin: its target, and the resources of its kernels.
//!
//! NVIDIA documents only that it is ELF. The names here are those that `cuobjdump --dump-elf`
//! prints, and tests/inspect compares the values with cuobjdump's and ptxas's.

use crate::amdgpu::elf::{self, Elf, Section, damaged, field};
use crate::matrix::Resources;
use crate::text::binary::Binary;
use std::collections::HashMap;

const ET_REL: usize = 1;
const SHT_STRTAB: usize = 3;
const SHT_CUDA_INFO: usize = 0x7000_0000;
const SHT_CUDA_COMPAT: usize = 0x7000_0086;
const STT_FUNC: usize = 2;
const STO_CUDA_ENTRY: usize = 0x10;
const NT_TOOLKIT_INFO: usize = 2000;

const EIFMT_SVAL: u8 = 4;
const EIATTR_MAX_THREADS: u8 = 0x05;
const EIATTR_REQNTID: u8 = 0x10;
const EIATTR_FRAME_SIZE: u8 = 0x11;
const EIATTR_MIN_STACK_SIZE: u8 = 0x12;
const EIATTR_REGCOUNT: u8 = 0x2f;
const EIATTR_CUDA_API_VERSION: u8 = 0x37;
const EIATTR_NUM_BARRIERS: u8 = 0x4c;
const EIATTR_ANNOTATIONS: u8 = 0x55;
const EICOMPAT_ACCELERATOR_TARGET: u8 = 0x09;
const ANNOTATION_SPILL_REFILL: usize = 1;
const UNKNOWN_STACK: u32 = u32::MAX;

/// From sm_90, a linked kernel's shared memory starts with the part that the driver keeps.
const RESERVED_SHARED_BYTES: u32 = 1024;
/// The oldest toolkit that is known to mark every spill.
const MARKS_SPILLS: u32 = 129;

#[cfg_attr(not(feature = "inspect"), allow(dead_code))]
pub(crate) struct Cubin {
    /// Such as `sm_90a`.
    pub target: String,
    pub is_linked: bool,
    /// The release that made it: 129 for CUDA 12.9.
    pub toolkit: Option<u32>,
    /// False for the stub, with no code or variable, that nvcc links into every program.
    pub has_contents: bool,
    pub kernels: Vec<Resources>,
}

impl Cubin {
    /// Any bytes may be given. What is wrong with them comes back as a sentence.
    pub(crate) fn read(bytes: &[u8]) -> Result<Self, String> {
        if Binary::of(bytes) != Some(Binary::Cubin) || bytes[4..6] != [2, 1] {
            return Err("it is not a 64-bit cubin".into());
        }
        let elf = Elf::read_some(bytes, |kind| {
            matches!(
                kind,
                elf::SHT_SYMTAB | SHT_STRTAB | elf::SHT_NOTE | SHT_CUDA_INFO | SHT_CUDA_COMPAT
            )
        })?;
        let segments = field(bytes, 0x36, 2) * field(bytes, 0x38, 2);
        if field(bytes, 0x20, 8).saturating_add(segments) > bytes.len() {
            return Err(damaged("its table of segments does not fit in it"));
        }
        let sections = Sections(elf.sections.iter().map(|it| (it.name, it)).collect());
        let (version, suffix) = target(bytes, &elf, &sections)?;
        let is_linked = field(bytes, 0x10, 2) != ET_REL;
        let of_functions = sections.attributes(".nv.info")?.into_iter();
        let of_functions: HashMap<(u8, usize), u32> = of_functions
            .map(|(name, value)| ((name, field(value, 0, 4)), field(value, 4, 4) as u32))
            .collect();

        let (mut kernels, mut toolkit) = (Vec::new(), None);
        for (index, symbol) in elf.symbols()?.iter().enumerate() {
            let is_kernel = symbol.kind == STT_FUNC && symbol.other & STO_CUDA_ENTRY != 0;
            let code = elf.sections.get(symbol.section);
            let Some(code) = code.filter(|_| is_kernel && !symbol.is_undefined()) else {
                continue;
            };
            let name = symbol.name;
            let attributes = sections.attributes(&format!(".nv.info.{name}"))?;
            let all = |wanted| {
                (attributes.iter())
                    .filter(move |it| it.0 == wanted)
                    .map(|it| it.1)
            };
            let threads = |wanted| {
                let sizes = all(wanted)
                    .next()?
                    .chunks(4)
                    .map(|it| field(it, 0, 4) as u32);
                Some(sizes.fold(1, u32::saturating_mul))
            };
            let listed = |wanted| of_functions.get(&(wanted, index)).copied();
            let made_by = all(EIATTR_CUDA_API_VERSION)
                .next()
                .map(|it| field(it, 0, 4) as u32);
            toolkit = toolkit.max(made_by);

            let stack = listed(EIATTR_MIN_STACK_SIZE);
            let known_stack = stack.filter(|&bytes| bytes != UNKNOWN_STACK);
            let scratch_bytes = (known_stack.or(listed(EIATTR_FRAME_SIZE)).unwrap_or(0))
                .saturating_add(sections.size(&format!(".nv.local.{name}")));
            let marks = all(EIATTR_ANNOTATIONS).flat_map(|marks| {
                let is_spill = |mark: &&[u8]| field(mark, 0, 4) == ANNOTATION_SPILL_REFILL;
                marks.chunks_exact(8).take_while(is_spill)
            });
            let spills = marks.count() as u32;
            let declared = sections.size(&format!(".nv.shared.{name}"));
            let reserved = u32::from(is_linked && version >= 90) * RESERVED_SHARED_BYTES;
            // Older toolkits keep the registers and barriers in the header of the code's section.
            let barriers = all(EIATTR_NUM_BARRIERS).next().map(|it| field(it, 0, 1));
            kernels.push(Resources {
                name: name.into(),
                registers: listed(EIATTR_REGCOUNT).unwrap_or((code.info >> 24) as u32),
                spill_instructions: (spills > 0
                    || stack == Some(0)
                    || made_by >= Some(MARKS_SPILLS))
                .then_some(spills),
                scratch_bytes,
                dynamic_stack: stack == Some(UNKNOWN_STACK),
                shared_bytes: declared.checked_sub(reserved).unwrap_or(declared),
                barriers: Some(barriers.unwrap_or(code.flags >> 20 & 0x1f) as u32),
                wave_size: 32,
                max_threads: threads(EIATTR_MAX_THREADS),
                required_threads: threads(EIATTR_REQNTID),
                ..Resources::default()
            });
        }
        let is_content = |section: &Section| {
            let starts = [".text.", ".nv.global", ".nv.constant"];
            section.size > 0 && starts.iter().any(|start| section.name.starts_with(start))
        };
        Ok(Self {
            target: format!("sm_{version}{suffix}"),
            is_linked,
            toolkit,
            has_contents: elf.sections.iter().any(is_content),
            kernels,
        })
    }
}

/// The number in the target's name, and the letter after it. LLVM's ELF.h has the header's flags.
fn target(header: &[u8], elf: &Elf, sections: &Sections) -> Result<(usize, &'static str), String> {
    let flags = field(header, 0x30, 4);
    let (version, is_accelerated) = match header[8] {
        ..=7 => (flags & 0xff, flags & 0x800 != 0),
        8 => (flags >> 8 & 0xff, flags & 0x8 != 0),
        newer => {
            return Err(format!(
                "the cubin has ABI version {newer}, and 8 is the newest known"
            ));
        }
    };
    let compatibility = sections.attributes(".nv.compat")?;
    let says_so = |&(name, value): &(u8, &[u8])| {
        name == EICOMPAT_ACCELERATOR_TARGET && field(value, 0, 1) != 0
    };
    // Only the tool's record of its own arguments tells sm_100f from sm_100.
    let family = format!("sm_{version}f");
    let notes = elf.notes()?;
    let records = notes.iter().filter(|note| note.kind == NT_TOOLKIT_INFO);
    let mut words = records.flat_map(|note| note.contents.split(|byte| b" =\0".contains(byte)));
    match version {
        ..10 => Err(damaged("it names no target")),
        _ if is_accelerated || compatibility.iter().any(says_so) => Ok((version, "a")),
        _ if words.any(|word| word == family.as_bytes()) => Ok((version, "f")),
        _ => Ok((version, "")),
    }
}

struct Sections<'a>(HashMap<&'a str, &'a Section<'a>>);

impl<'a> Sections<'a> {
    fn size(&self, name: &str) -> u32 {
        (self.0.get(name)).map_or(0, |section| section.size.try_into().unwrap_or(u32::MAX))
    }

    /// Each is a format, a name, and two bytes that are the value or else its length.
    fn attributes(&self, name: &str) -> Result<Vec<(u8, &'a [u8])>, String> {
        let mut rest = self.0.get(name).map_or(&[][..], |section| section.contents);
        let mut attributes = Vec::new();
        while let Some((head, after)) = rest.split_at_checked(4) {
            let value;
            (value, rest) = match head[0] {
                EIFMT_SVAL => (after.split_at_checked(field(head, 2, 2)))
                    .ok_or_else(|| damaged(format_args!("an attribute in {name:?} is cut")))?,
                _ => (&head[2..], after),
            };
            attributes.push((head[1], value));
        }
        Ok(attributes)
    }
}
