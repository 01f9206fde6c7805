//! The registers that the code takes to be set at its start, against those that are.

use super::held::{Held, Missing, Registers};
use super::memory::SCRATCH_RESOURCE_END;
use super::usage::Usage;
use super::{Found, Subject, UNSET_INPUT};
use crate::amdgpu::analysis::registers::Regs;
use crate::amdgpu::object::{Input, Trait};
use std::collections::BTreeSet;

const GROUP_ID_X: Regs = Regs::TTMPS.part(9, 1);
const GROUP_ID_YZ: Regs = Regs::TTMPS.part(7, 1);
const ITEM_IDS_KEY: &str = ".amdhsa_system_vgpr_workitem_id";
const MOST_SYSTEM_SGPRS: u32 = 5;

fn sgprs(input: &Input) -> Regs {
    Regs::SGPRS.part(input.first as u16, input.count as u16)
}

/// Of the registers that some descriptor would have set, those that this one does not.
pub(super) fn at_start(subject: &Subject) -> Registers {
    let descriptor = subject.descriptor;
    let (mut held, unset) = (Registers::default(), Held::Unset { is_excused: false });
    let has_resource = (descriptor.inputs.iter()).any(|it| it.name.ends_with("segment_buffer"));
    let end = descriptor
        .inputs
        .last()
        .map_or(0, |it| it.first + it.count)
        .max(descriptor.user_sgprs);
    for number in 0..super::limits::most_user_sgprs(subject) + MOST_SYSTEM_SGPRS {
        let regs = Regs::SGPRS.part(number as u16, 1);
        if !descriptor.inputs.iter().any(|it| sgprs(it).covers(regs)) {
            // LLVM adds the wave's offset in scratch before it knows that it needs no scratch.
            let is_excused = has_resource && number == end;
            held.set(regs, Held::Unset { is_excused });
        }
    }
    if has_resource {
        held.set(SCRATCH_RESOURCE_END, Held::ScratchResource);
    }
    let [x, y, z] = descriptor
        .group_ids
        .map(|id| id && subject.has(Trait::ArchitectedIds));
    if !x {
        held.set(GROUP_ID_X, unset);
    }
    if !z {
        held.set(GROUP_ID_YZ, if y { Held::GroupIdY } else { unset });
    }
    let (fields, registers) = match subject.has(Trait::PackedIds) {
        true => (descriptor.item_ids as u8, 1),
        false => (1, descriptor.item_ids as u16),
    };
    held.set(Regs::VGPRS.part(0, 1), Held::ItemIds(fields));
    held.set(Regs::VGPRS.part(registers, 3 - registers), unset);
    held
}

pub(super) fn check(subject: &Subject, usage: &Usage, found: &mut Found) {
    let mut misuses = usage.misuses.clone();
    misuses.retain(|misuse| misuse.has_effect || !subject.kernel.is_compiled());
    misuses.sort_unstable();
    let mut seen = BTreeSet::new();
    for misuse in misuses.iter().filter(|misuse| seen.insert(misuse.missing)) {
        let (message, key, value) = explain(subject, misuse.missing);
        let finding = found.add(UNSET_INPUT, message).at(misuse.line);
        finding.setting = key.map(|key| super::Setting { key, value });
    }
}

/// The message, the directive at fault, and its right value where the code leaves no doubt.
fn explain(subject: &Subject, missing: Missing) -> (String, Option<&'static str>, Option<u32>) {
    let chip = subject.chip();
    let (is_packed, is_architected) = (
        subject.has(Trait::PackedIds),
        subject.has(Trait::ArchitectedIds),
    );
    let regs = match missing {
        Missing::Register(regs) => regs,
        Missing::GroupField => {
            let message = "this takes the work-group's id in z from ttmp7, but the descriptor does not enable it";
            return (
                message.into(),
                Some(".amdhsa_system_sgpr_workgroup_id_z"),
                Some(1),
            );
        }
        Missing::ItemField(axis) => {
            let taken = format!(
                "this takes the work-item's id in {} from v0",
                char::from(b'x' + axis)
            );
            return match is_packed {
                true => (
                    taken + ", but the descriptor does not enable it",
                    Some(ITEM_IDS_KEY),
                    Some(axis.into()),
                ),
                false => (
                    format!("{taken}, but {chip} passes it in v{axis}"),
                    None,
                    None,
                ),
            };
        }
    };
    let disabled = |id| format!("the descriptor does not enable the {id}");
    let (why, key, value) = match regs {
        GROUP_ID_X if is_architected => (
            disabled("work-group's id in x"),
            Some(".amdhsa_system_sgpr_workgroup_id_x"),
            Some(1),
        ),
        GROUP_ID_YZ if is_architected => (
            disabled("work-group's id in y or z"),
            Some(".amdhsa_system_sgpr_workgroup_id_y"),
            None,
        ),
        _ if Regs::VGPRS.covers(regs) && is_packed => (
            format!("{chip} packs the work-item's ids into v0, 10 bits each"),
            None,
            None,
        ),
        _ if regs == Regs::VGPRS.part(1, 1) => {
            (disabled("work-item's id in y"), Some(ITEM_IDS_KEY), None)
        }
        _ if Regs::VGPRS.covers(regs) => {
            (disabled("work-item's id in z"), Some(ITEM_IDS_KEY), None)
        }
        _ => (layout(subject), None, None),
    };
    (
        format!("{regs} is read, but nothing has set it: {why}"),
        key,
        value,
    )
}

/// What the SGPRs do hold.
fn layout(subject: &Subject) -> String {
    let place = |input: &Input| {
        let name = input
            .name
            .split_once("_sgpr_")
            .map_or(input.name, |it| it.1);
        format!("{name} in {}", sgprs(input))
    };
    let places = Vec::from_iter(subject.descriptor.inputs.iter().map(place));
    let mut text = match places.is_empty() {
        true => "the descriptor fills no SGPR".into(),
        false => format!("the descriptor puts {}", places.join(", ")),
    };
    if subject.has(Trait::ArchitectedIds) {
        text += &format!(
            ", and {} passes the work-group's ids in ttmp9 (x) and ttmp7 (y, z)",
            subject.chip()
        );
    }
    text
}
