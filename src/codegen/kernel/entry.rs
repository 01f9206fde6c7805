//! The instructions that bring a kernel's arguments and ids into named registers.

use super::named::Tuple;
use super::pool::Span;
use super::{Open, Text};
use crate::amdgpu::object::Trait;
use crate::amdgpu::operand::File;
use crate::codegen::context::Context;
use crate::codegen::padding::Waits;
use crate::error::Result;
use std::collections::BTreeMap;

pub(super) const AXES: [&str; 3] = ["x", "y", "z"];

/// Where an id is packed in v0.
const ITEM_ID_BITS: usize = 10;
const MOST_WORDS_A_LOAD: u32 = 8;

/// The start of a kernel, and what the descriptor must enable for it.
#[derive(Default)]
pub(super) struct Entry {
    pub code: String,
    pub inputs: BTreeMap<String, Tuple>,
    pub user_sgprs: u32,
    pub group_ids: [bool; 3],
    /// The last axis whose work-item id is set.
    pub last_item_axis: usize,
    /// The registers that the chip fills.
    pub filled: Vec<Span>,
    /// Where in LDS the waves leave their parts of a reduction.
    pub partials: u32,
}

impl Context {
    pub(super) fn enter(&self) -> Result<Entry> {
        let (mut entry, mut text, mut after_loads): (Entry, Text, Text) = Default::default();
        let (address, loads) = self.with_open(|open| {
            entry = open.lay_out()?;
            open.prologue(&mut text);
            let filled =
                Vec::from_iter(entry.filled.iter().map(|it| open.pool.claim("an id", *it)));
            let address = Span::new(File::Scalar, 0, 2);
            let address = open.pool.claim("the arguments' address", address);
            let loads = open.arguments(&mut entry, &mut after_loads)?;
            let mut ids = Text::default();
            open.group_ids(&mut entry, &mut ids)?;
            open.wave_id(&mut entry, &mut ids)?;
            open.item_ids(&mut entry, &mut ids)?;
            after_loads.0.insert_str(0, &ids.0);
            filled.into_iter().for_each(|it| open.pool.free(it));
            Ok((address, loads))
        })?;
        // Where `gen` places no waits, the author would not know of these loads.
        let waits = std::mem::replace(&mut self.padded.lock().unwrap().waits, Waits::AtOnce);
        for (words, offset) in loads {
            let load = format!("s_load_b{}", 32 * words.span.count);
            text.line(self.op(&load, &[words.into(), address.into(), offset.into()])?);
        }
        self.padded.lock().unwrap().waits = waits;
        entry.code = text.0 + &after_loads.0;
        Ok(entry)
    }
}

impl Open {
    fn wants(&self, input: &str) -> bool {
        self.needs.inputs.contains(input)
    }

    fn wanted_axes(&self, id: &str) -> [bool; 3] {
        AXES.map(|axis| self.wants(&format!("{id}.{axis}")))
    }

    pub(super) fn waves(&self) -> u32 {
        self.signature.items().div_ceil(self.chip.wave)
    }

    /// The axes along which work-items differ.
    fn long_axes(&self) -> impl Iterator<Item = usize> + use<> {
        let size = self.signature.group_size;
        (0..3).filter(move |axis| size[*axis] > 1)
    }

    /// Whether v0 may hold more than the id in x.
    fn is_packed(&self) -> bool {
        self.chip.has(Trait::PackedIds) && self.long_axes().any(|axis| axis > 0)
    }

    fn lay_out(&mut self) -> Result<Entry> {
        let mut group_ids = self.wanted_axes("group_id");
        // LLVM always enables it, and runtimes are used to that.
        group_ids[0] = true;
        let system_sgprs = match self.chip.has(Trait::ArchitectedIds) {
            true => 0,
            false => group_ids.iter().filter(|id| **id).count() as u32,
        };
        let pointers = if self.signature.arguments.is_empty() {
            0
        } else {
            2
        };
        let user_sgprs = (self.chip.initial_sgprs.saturating_sub(system_sgprs)).max(pointers);
        let wanted = self.wanted_axes("item_id");
        let all = self.wants("wave_id") && self.waves() > 1;
        let last_item_axis =
            (self.long_axes().filter(|axis| all || wanted[*axis]).last()).unwrap_or(0);
        let vgprs = if self.chip.has(Trait::PackedIds) {
            1
        } else {
            last_item_axis + 1
        };
        let partials = match self.needs.reduces {
            true => self.add_lds("reductions", 4 * u64::from(self.waves() + 1))?,
            false => 0,
        };
        Ok(Entry {
            filled: vec![
                Span::new(File::Scalar, user_sgprs, system_sgprs),
                Span::new(File::Vector, 0, vgprs as u32),
            ],
            user_sgprs,
            group_ids,
            last_item_axis,
            partials,
            ..Entry::default()
        })
    }

    /// What compiled kernels start with.
    fn prologue(&self, text: &mut Text) {
        if self.chip.counts_translations {
            text.line(
                "s_setreg_imm32_b32 hwreg(HW_REG_MODE, 25, 1), 1 // replay faulting accesses",
            );
        }
        if self.chip.needs_prefetch {
            text.line("s_mov_b64 s[64:65], 0");
            text.line("v_nop");
            text.line("global_prefetch_b8 v0, s[64:65] scope:SCOPE_SE");
        }
    }

    /// The loads of the wanted arguments, each with its offset. `text` widens those that are less than a word.
    fn arguments(&mut self, entry: &mut Entry, text: &mut Text) -> Result<Vec<(Tuple, u32)>> {
        let mut wanted = self.signature.arguments.clone();
        wanted.retain(|argument| self.wants(&argument.name));
        let (mut loads, mut start) = (Vec::new(), 0);
        // Each load is no wider than the last, so none cuts an argument in two.
        while start < self.signature.argument_bytes() {
            let left = (self.signature.argument_bytes() - start) / 4;
            let words = (1 << left.ilog2()).min(MOST_WORDS_A_LOAD);
            let place = start..start + 4 * words;
            start = place.end;
            let own = Vec::from_iter(wanted.iter().filter(|it| place.contains(&it.offset)));
            if own.is_empty() {
                continue;
            }
            let names = Vec::from_iter(own.iter().map(|it| &*it.name)).join(", ");
            let loaded = self.pool.take(&names, File::Scalar, words)?;
            loads.push((loaded, place.start));
            for argument in own {
                let at = (argument.offset - place.start) / 4;
                let mut value = loaded.part(at, argument.bytes.div_ceil(4));
                if argument.bytes < 4 {
                    let (word, sign) = (value, if argument.is_signed { 'i' } else { 'u' });
                    value = self.pool.take(&argument.name, File::Scalar, 1)?;
                    let field = field(
                        8 * (argument.offset as usize % 4),
                        8 * argument.bytes as usize,
                    );
                    text.line(format!("s_bfe_{sign}32 {value}, {word}, {field}"));
                }
                entry.inputs.insert(argument.name.clone(), value);
            }
        }
        Ok(loads)
    }

    /// An id stays where it arrives, unless the author uses that register by number.
    fn place(&mut self, name: &str, arrival: Span) -> Result<Tuple> {
        match self.pool.is_numbered(arrival) {
            true => self.pool.take(name, arrival.file, 1),
            false => Ok(self.pool.claim(name, arrival)),
        }
    }

    fn group_ids(&mut self, entry: &mut Entry, text: &mut Text) -> Result<()> {
        let wanted = self.wanted_axes("group_id");
        for axis in (0..3).filter(|axis| wanted[*axis]) {
            let name = format!("group_id.{}", AXES[axis]);
            let id = if self.chip.has(Trait::ArchitectedIds) {
                let id = self.pool.take(&name, File::Scalar, 1)?;
                text.line(match axis {
                    0 => format!("s_mov_b32 {id}, ttmp9"),
                    1 => format!("s_and_b32 {id}, ttmp7, 0xffff"),
                    _ => format!("s_lshr_b32 {id}, ttmp7, 16"),
                });
                if self.chip.has(Trait::Clusters) {
                    self.leave_cluster(id, axis, text)?;
                }
                id
            } else {
                let before = entry.group_ids[..axis].iter().filter(|id| **id).count();
                let arrival = Span::new(File::Scalar, entry.user_sgprs + before as u32, 1);
                let id = self.place(&name, arrival)?;
                if id.span != arrival {
                    text.line(format!("s_mov_b32 {id}, {arrival}"));
                }
                id
            };
            entry.inputs.insert(name, id);
        }
        Ok(())
    }

    /// In a launch with clusters `id` is the cluster's, and ttmp6 has the place in it and its size less 1.
    fn leave_cluster(&mut self, id: Tuple, axis: usize, text: &mut Text) -> Result<()> {
        let pair = self.pool.take("an id", File::Scalar, 2)?;
        let (flat, part) = (pair.part(0, 1), pair.part(1, 1));
        text.line(format!(
            "s_bfe_u32 {flat}, ttmp6, {}",
            field(12 + 4 * axis, 4)
        ));
        text.line(format!("s_add_u32 {flat}, {flat}, 1"));
        text.line(format!("s_mul_i32 {flat}, {flat}, {id}"));
        text.line(format!("s_bfe_u32 {part}, ttmp6, {}", field(4 * axis, 4)));
        text.line(format!("s_add_u32 {flat}, {flat}, {part}"));
        text.line(format!("s_getreg_b32 {part}, hwreg(HW_REG_IB_STS2, 6, 4)"));
        text.line(format!("s_cmp_eq_u32 {part}, 0"));
        text.line(format!("s_cselect_b32 {id}, {id}, {flat}"));
        self.pool.free(pair);
        Ok(())
    }

    /// From the number of the wave's first work-item, which counts along x first.
    fn wave_id(&mut self, entry: &mut Entry, text: &mut Text) -> Result<()> {
        if !self.wants("wave_id") {
            return Ok(());
        }
        let id = self.pool.take("wave_id", File::Scalar, 1)?;
        entry.inputs.insert("wave_id".into(), id);
        if self.waves() == 1 {
            text.line(format!("s_mov_b32 {id}, 0"));
            return Ok(());
        }
        let (spare, mut stride) = (self.pool.take("an id", File::Scalar, 1)?, 1);
        for axis in self.long_axes() {
            let part = if stride == 1 { id } else { spare };
            let register = if self.is_packed() { 0 } else { axis };
            text.line(format!("v_readfirstlane_b32 {part}, v{register}"));
            if self.is_packed() {
                let field = field(ITEM_ID_BITS * axis, ITEM_ID_BITS);
                text.line(format!("s_bfe_u32 {part}, {part}, {field}"));
            }
            if stride > 1 {
                text.line(format!("s_mul_i32 {part}, {part}, {stride}"));
                text.line(format!("s_add_u32 {id}, {id}, {part}"));
            }
            stride *= self.signature.group_size[axis];
        }
        text.line(format!("s_lshr_b32 {id}, {id}, {}", self.chip.wave.ilog2()));
        self.pool.free(spare);
        Ok(())
    }

    fn item_ids(&mut self, entry: &mut Entry, text: &mut Text) -> Result<()> {
        let (wanted, is_packed) = (self.wanted_axes("item_id"), self.is_packed());
        // The lowest comes last, so that it can take the place of those that are packed.
        for axis in (0..3).rev().filter(|axis| wanted[*axis]) {
            let name = format!("item_id.{}", AXES[axis]);
            let is_zero = axis > 0 && self.signature.group_size[axis] == 1;
            let arrival = Span::new(File::Vector, if is_packed { 0 } else { axis as u32 }, 1);
            let id = match is_zero || is_packed && wanted[..axis].contains(&true) {
                true => self.pool.take(&name, File::Vector, 1)?,
                false => self.place(&name, arrival)?,
            };
            if is_zero {
                text.line(format!("v_mov_b32 {id}, 0"));
            } else if is_packed {
                let first = ITEM_ID_BITS * axis;
                text.line(format!("v_bfe_u32 {id}, v0, {first}, {ITEM_ID_BITS}"));
            } else if id.span != arrival {
                text.line(format!("v_mov_b32 {id}, {arrival}"));
            }
            entry.inputs.insert(name, id);
        }
        Ok(())
    }
}

/// The operand of `s_bfe`.
fn field(first: usize, bits: usize) -> String {
    format!("{:#x}", bits << 16 | first)
}
