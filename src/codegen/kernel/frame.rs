//! What stands round a kernel's code: its symbol, descriptor and metadata.

use super::chip::wgp_mode;
use super::entry::Entry;
use super::pool::{end_of, noun, other_than};
use super::{Closed, Open, scan};
use crate::amdgpu::descriptor::WIDE_SHIFTS;
use crate::amdgpu::object::Trait;
use crate::amdgpu::operand::File;
use crate::error::{Error, Result};
use crate::target::{Config, HSA_PREFIX};

/// As many as LLVM puts after the code of any chip, for the instruction prefetcher to read.
const PADDING_WORDS: usize = 288;

/// The code object version of a text that no tool has seen, unless its config has one.
const DEFAULT_VERSION: i64 = 5;

pub(super) struct Frame<'a> {
    open: &'a Open,
    entry: &'a Entry,
    code: String,
    vgprs: u32,
    agprs: u32,
    sgprs: u32,
}

impl<'a> Frame<'a> {
    pub(super) fn of(open: &'a Open, entry: &'a Entry, code: String) -> Result<Self> {
        let (chip, mut spans) = (&open.chip, scan::registers(&code).0);
        spans.extend(open.needs.numbered.iter().chain(&entry.filled));
        let end = |file| end_of(file, spans.iter().copied());
        for file in [File::Vector, File::Accumulator, File::Scalar] {
            let capacity = chip.capacity(file, end(other_than(file)));
            if end(file) > capacity {
                return Err(Error::Unsupported(format!(
                    "`{}` uses {} {}s, and {} has {capacity} for each wave of its work-group",
                    open.signature.name,
                    end(file),
                    noun(file),
                    chip.name
                )));
            }
        }
        let mut vgprs = end(File::Vector);
        let misreads_last = chip.has(Trait::LastVgprShift)
            && vgprs % 8 == 0
            && vgprs < chip.capacity(File::Vector, end(File::Accumulator))
            && WIDE_SHIFTS.iter().any(|shift| code.contains(shift));
        vgprs += u32::from(misreads_last);
        Ok(Self {
            agprs: end(File::Accumulator),
            sgprs: end(File::Scalar),
            open,
            entry,
            code,
            vgprs,
        })
    }

    /// Where the AGPRs start, if they follow the VGPRs in one file.
    fn accum_offset(&self) -> Option<u32> {
        (self.open.chip.has(Trait::UnifiedAgprs)).then(|| self.vgprs.next_multiple_of(4))
    }

    fn vector_registers(&self) -> u32 {
        match self.accum_offset() {
            Some(offset) if self.agprs > 0 => offset + self.agprs,
            _ => self.vgprs.max(self.agprs),
        }
    }

    /// The assembler takes the wave size, the work-group's mode and the xnack mask from the config.
    fn descriptor(&self) -> String {
        let (
            Open {
                signature, chip, ..
            },
            entry,
        ) = (self.open, self.entry);
        let has_flat_scratch =
            chip.has(Trait::CountedSgprs) && !chip.has(Trait::ArchitectedScratch);
        let fields = [
            ("group_segment_fixed_size", Some(self.open.lds_bytes())),
            ("kernarg_size", Some(signature.argument_bytes())),
            (
                "user_sgpr_count",
                (chip.initial_sgprs > 0).then_some(entry.user_sgprs),
            ),
            (
                "user_sgpr_kernarg_segment_ptr",
                Some((!signature.arguments.is_empty()).into()),
            ),
            (
                "system_sgpr_workgroup_id_x",
                Some(entry.group_ids[0].into()),
            ),
            (
                "system_sgpr_workgroup_id_y",
                Some(entry.group_ids[1].into()),
            ),
            (
                "system_sgpr_workgroup_id_z",
                Some(entry.group_ids[2].into()),
            ),
            ("system_vgpr_workitem_id", Some(entry.last_item_axis as u32)),
            ("next_free_vgpr", Some(self.vector_registers())),
            ("next_free_sgpr", Some(self.sgprs)),
            ("accum_offset", self.accum_offset()),
            ("reserve_flat_scratch", has_flat_scratch.then_some(0)),
            ("float_denorm_mode_32", Some(3)),
            ("float_denorm_mode_16_64", Some(3)),
        ];
        let line = |(key, value): (_, Option<u32>)| Some(format!("  .amdhsa_{key} {}\n", value?));
        fields.into_iter().filter_map(line).collect()
    }

    pub(super) fn text(&self, config: &Config) -> String {
        let (name, code, descriptor) = (&self.open.signature.name, &self.code, self.descriptor());
        format!(
            ".amdgcn_target \"{}\"\n.text\n.globl {name}\n.p2align 8\n.type {name}, @function\n{name}:\n\
             {code}  s_endpgm\n.size {name}, . - {name}\n\n\
             .rodata\n.p2align 6\n.amdhsa_kernel {name}\n{descriptor}.end_amdhsa_kernel\n.text\n",
            triple(config)
        )
    }

    /// Its item in the list of kernels. Names are tagged, since YAML would read `n` and `y` as booleans.
    pub(super) fn metadata(&self) -> String {
        let Open {
            signature, chip, ..
        } = self.open;
        let (name, arguments) = (&signature.name, &signature.arguments);
        let mut text = format!("  - .name: !str {name}\n    .symbol: {name}.kd\n");
        text.extend((!arguments.is_empty()).then_some("    .args:\n"));
        for it in arguments {
            let kind = match (it.is_pointer, it.is_const) {
                (true, true) => "global_buffer, .address_space: global, .is_const: true",
                (true, false) => "global_buffer, .address_space: global",
                (false, _) => "by_value",
            };
            let (name, offset, size) = (&it.name, it.offset, it.bytes);
            text += &format!(
                "      - {{ .name: !str {name}, .offset: {offset}, .size: {size}, .value_kind: {kind} }}\n"
            );
        }
        text += &format!("    .reqd_workgroup_size: {:?}\n", signature.group_size);
        let alignment = arguments.iter().map(|it| it.bytes).fold(4, u32::max);
        let fields = [
            ("max_flat_workgroup_size", Some(signature.items())),
            ("kernarg_segment_size", Some(signature.argument_bytes())),
            ("kernarg_segment_align", Some(alignment)),
            ("group_segment_fixed_size", Some(self.open.lds_bytes())),
            ("private_segment_fixed_size", Some(0)),
            ("wavefront_size", Some(chip.wave)),
            ("sgpr_count", Some(self.sgprs + chip.special_sgprs)),
            ("vgpr_count", Some(self.vector_registers())),
            ("agpr_count", chip.has_agprs.then_some(self.agprs)),
        ];
        let line = |(key, value): (_, Option<u32>)| Some(format!("    .{key}: {}\n", value?));
        text.extend(fields.into_iter().filter_map(line));
        text
    }
}

fn triple(config: &Config) -> String {
    format!("{HSA_PREFIX}{}", config.target_id())
}

/// The metadata has to match the code object's `version`. With no tool to ask, the text sets that.
pub(super) fn file(
    text: &str,
    padding: &str,
    kernels: &[Closed],
    version: Option<i64>,
    config: &Config,
) -> String {
    let chosen = (config.flag("cov").and_then(|it| it.parse().ok())).unwrap_or(DEFAULT_VERSION);
    let head = match version {
        Some(_) => String::new(),
        None => format!(".amdhsa_code_object_version {chosen}\n"),
    };
    let is_old = version.unwrap_or(chosen) == 4;
    let minor = if is_old { 1 } else { 2 };
    let mut newer = String::from("    .uniform_work_group_size: 1\n");
    if let Some(is_on) = wgp_mode(config) {
        newer += &format!("    .workgroup_processor_mode: {}\n", u8::from(is_on));
    }
    let newer = if is_old { "" } else { &newer };
    let kernels = String::from_iter(kernels.iter().flat_map(|it| [&it.metadata, newer]));
    format!(
        "{head}{text}\n.text\n.rept {PADDING_WORDS}\n  {padding}\n.endr\n\n\
         .amdgpu_metadata\n---\namdhsa.version: [1, {minor}]\namdhsa.target: \"{}\"\n\
         amdhsa.kernels:\n{kernels}...\n.end_amdgpu_metadata\n",
        triple(config)
    )
}
