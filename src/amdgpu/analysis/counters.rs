//! The counters of outstanding memory accesses, and the instructions that wait on them.

use super::chip::Chip;
use crate::amdgpu::instruction::Instruction;
use crate::amdgpu::number::integer;

/// Before gfx12 `Load` is `vmcnt`, `Store` is `vscnt`, and `Lds` is `lgkmcnt`, which also counts
/// what `Scalar` counts later.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Counter {
    Load,
    Export,
    Lds,
    Store,
    Sample,
    Ray,
    Scalar,
    Translation,
    Async,
    Tensor,
}

use Counter::*;

impl Counter {
    pub(super) const ALL: [Self; 10] = [
        Load,
        Export,
        Lds,
        Store,
        Sample,
        Ray,
        Scalar,
        Translation,
        Async,
        Tensor,
    ];

    /// Its name from gfx12, its name before, and the target fact that gives its largest value.
    fn names(self) -> [&'static str; 3] {
        match self {
            Load => ["loadcnt", "vmcnt", "load_counter_max"],
            Export => ["expcnt", "expcnt", "export_counter_max"],
            Lds => ["dscnt", "lgkmcnt", "lds_counter_max"],
            Store => ["storecnt", "vscnt", "store_counter_max"],
            Sample => ["samplecnt", "", "sample_counter_max"],
            Ray => ["bvhcnt", "", "bvh_counter_max"],
            Scalar => ["kmcnt", "", "scalar_counter_max"],
            Translation => ["xcnt", "", "translation_counter_max"],
            Async => ["asynccnt", "", "async_counter_max"],
            Tensor => ["tensorcnt", "", "tensor_counter_max"],
        }
    }

    fn name(self, chip: &Chip) -> &'static str {
        self.names()[usize::from(!chip.is_from_gfx12)]
    }

    pub(super) fn fact(self) -> &'static str {
        self.names()[2]
    }

    fn named(name: &str, chip: &Chip) -> Option<Self> {
        Self::ALL
            .into_iter()
            .find(|counter| counter.name(chip) == name)
    }
}

/// For each counter, the value that it must fall to.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Counts([Option<u8>; Counter::ALL.len()]);

impl Counts {
    /// What a wait asks for. `immediate` is its low 16 bits.
    pub(super) fn of(wait: Instruction, immediate: u16, chip: &Chip) -> Self {
        let mut counts = Self::default();
        // The assembler takes 16 bits, and the chip reads as many as the counter has.
        let mut add = |name: &str, count: u16| {
            if let Some(counter) = Counter::named(name, chip) {
                counts.lower(
                    counter,
                    count as u8 & chip.limit(counter).unwrap_or(u8::MAX),
                );
            }
        };
        let mut operands = wait.operands().map(|operand| operand.text);
        match wait.mnemonic {
            "s_wait_idle" => return Self([Some(0); Counter::ALL.len()]),
            // gfx12 still assembles it, but it names none of that chip's counters.
            "s_waitcnt" if chip.is_from_gfx12 => {}
            "s_waitcnt" => {
                for (name, count) in operands.filter_map(call) {
                    add(name, count);
                }
            }
            mnemonic => match mnemonic.splitn(3, '_').collect::<Vec<_>>()[1..] {
                // A register's value is added to the count.
                ["waitcnt", name] if operands.next() == Some("null") => add(name, immediate),
                ["wait", names] => match names.split_once('_') {
                    Some((high, low)) => {
                        add(high, immediate >> 8);
                        add(low, immediate);
                    }
                    None => add(names, immediate),
                },
                _ => {}
            },
        }
        counts
    }

    pub(super) fn get(&self, counter: Counter) -> Option<u8> {
        self.0[counter as usize]
    }

    pub(super) fn iter(self) -> impl Iterator<Item = (Counter, u8)> {
        (Counter::ALL.into_iter()).filter_map(move |counter| Some((counter, self.get(counter)?)))
    }

    pub(super) fn lower(&mut self, counter: Counter, count: u8) {
        let known = self.0[counter as usize].get_or_insert(count);
        *known = count.min(*known);
    }

    /// The instructions that wait for these.
    pub(super) fn lines(mut self, chip: &Chip) -> Vec<String> {
        let mut lines = Vec::new();
        if !chip.is_from_gfx12 {
            let stores = self.0[Store as usize].take();
            let field =
                |(counter, count): (Counter, u8)| format!(" {}({count})", counter.name(chip));
            let fields = String::from_iter(self.iter().map(field));
            lines.extend((!fields.is_empty()).then(|| format!("s_waitcnt{fields}")));
            lines.extend(stores.map(|count| format!("s_waitcnt_vscnt null, {count}")));
            return lines;
        }
        if let (Some(loads), Some(lds)) = (self.get(Load), self.get(Lds)) {
            (self.0[Load as usize], self.0[Lds as usize]) = (None, None);
            let both = u16::from_be_bytes([loads, lds]);
            lines.push(format!("s_wait_loadcnt_dscnt {both:#x}"));
        }
        let line =
            |(counter, count): (Counter, u8)| format!("s_wait_{} {count}", counter.name(chip));
        lines.extend(self.iter().map(line));
        lines
    }
}

/// Splits `name(3)`.
pub(super) fn call(text: &str) -> Option<(&str, u16)> {
    let (name, count) = text.strip_suffix(')')?.split_once('(')?;
    Some((name, u16::try_from(integer(count)?).ok()?))
}
