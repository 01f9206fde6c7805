//! Every register of a wave, numbered in one row.

use crate::amdgpu::number::Number;
use crate::amdgpu::operand::{File, Registers};
use std::fmt;

/// Where each file starts. Scalar registers have the numbers that instructions encode.
const TRAP: u16 = 108;
const HARDWARE: u16 = 192;
const VECTOR: u16 = 256;
const ACCUMULATOR: u16 = VECTOR + 1024;

const NAMED: [(&str, Regs); 14] = [
    ("vcc", Regs::VCC),
    ("vcc_lo", Regs::at(106, 1)),
    ("vcc_hi", Regs::at(107, 1)),
    ("m0", Regs::M0),
    ("exec", Regs::EXEC),
    ("exec_lo", Regs::at(126, 1)),
    ("exec_hi", Regs::at(127, 1)),
    ("scc", Regs::SCC),
    // Only gfx8 and gfx9 have these names. Later chips use the numbers for s102 to s105.
    ("flat_scratch", Regs::at(102, 2)),
    ("flat_scratch_lo", Regs::at(102, 1)),
    ("flat_scratch_hi", Regs::at(103, 1)),
    ("xnack_mask", Regs::at(104, 2)),
    ("xnack_mask_lo", Regs::at(104, 1)),
    ("xnack_mask_hi", Regs::at(105, 1)),
];

/// Consecutive registers. They are counted in halves, since `v0.l` and `v0.h` do not overlap.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Regs {
    start: u16,
    end: u16,
}

impl Regs {
    pub(crate) const NONE: Self = Self::at(0, 0);
    pub(crate) const ALL: Self = Self::at(0, ACCUMULATOR + 256);
    /// `s0` to `s105`.
    pub(crate) const SGPRS: Self = Self::at(0, 106);
    /// Those, with VCC, the trap registers, M0 and EXEC.
    pub(crate) const SCALARS: Self = Self::at(0, 128);
    pub(crate) const VCC: Self = Self::at(106, 2);
    pub(crate) const TTMPS: Self = Self::at(TRAP, 16);
    pub(crate) const M0: Self = Self::at(124, 1);
    pub(crate) const EXEC: Self = Self::at(126, 2);
    pub(crate) const SCC: Self = Self::at(128, 1);
    /// What `s_getreg` and `s_setreg` reach.
    pub(crate) const HWREGS: Self = Self::at(HARDWARE, 64);
    pub(crate) const VGPRS: Self = Self::at(VECTOR, 1024);
    pub(crate) const AGPRS: Self = Self::at(ACCUMULATOR, 256);
    /// VGPRs and AGPRs.
    pub(crate) const VECTORS: Self = Self::at(VECTOR, 1024 + 256);

    const fn at(first: u16, count: u16) -> Self {
        Self {
            start: first * 2,
            end: (first + count) * 2,
        }
    }

    /// Some of these, counted from the first: `Regs::VGPRS.part(4, 2)` is `v[4:5]`.
    pub(crate) const fn part(self, first: u16, count: u16) -> Self {
        Self::at(self.start / 2 + first, count)
    }

    /// An operand as LLVM prints it. A constant, `off` and `null` are no registers. `bank` is the
    /// number of 256 VGPRs that `s_set_vgpr_msb` adds.
    pub(super) fn parse(text: &str, bank: u8) -> Option<Self> {
        let inner = text.strip_prefix("sext(");
        let text = inner.and_then(|it| it.strip_suffix(')')).unwrap_or(text);
        let registers = Registers::parse(text)?;
        let file = match registers.file {
            File::Vector => Self::VGPRS.part(256 * u16::from(bank), 256),
            File::Accumulator => Self::AGPRS,
            File::Scalar => Self::SGPRS,
            File::Trap => Self::TTMPS,
            File::Named => {
                let name = text.trim_matches(['-', '|']);
                let name = name.strip_prefix("src_").unwrap_or(name);
                let name = match name {
                    "vccz" => "vcc",
                    "execz" => "exec",
                    name => name,
                };
                return Some(NAMED.iter().find(|named| named.0 == name)?.1);
            }
        };
        let small = |number: &Number| match number {
            Number::Known(number @ 0..1024) => Some(*number as u16),
            _ => None,
        };
        let (first, count) = (small(&registers.first)?, small(&registers.count?)?);
        let mut regs = file.part(first, count);
        regs.start += u16::from(registers.is_high);
        regs.end -= u16::from(text.contains(".l"));
        Some(regs)
    }

    pub(crate) fn overlaps(self, other: Self) -> bool {
        self.start < other.end && other.start < self.end
    }

    pub(crate) fn covers(self, other: Self) -> bool {
        self.start <= other.start && other.end <= self.end
    }

    /// What the two have in common.
    pub(crate) fn within(self, other: Self) -> Option<Self> {
        self.overlaps(other).then(|| Self {
            start: self.start.max(other.start),
            end: self.end.min(other.end),
        })
    }

    /// With the other half of a 16-bit register.
    pub(crate) fn whole(self) -> Self {
        Self {
            start: self.start & !1,
            end: self.end.next_multiple_of(2),
        }
    }

    /// The numbers that those in a file have there: `4..6` for `v[4:5]` in [`Regs::VGPRS`].
    pub(crate) fn numbers_in(self, file: Self) -> std::ops::Range<u16> {
        let Some(common) = self.whole().within(file) else {
            return 0..0;
        };
        (common.start - file.start) / 2..(common.end - file.start) / 2
    }

    pub(crate) fn count(self) -> usize {
        self.numbers_in(Self::ALL).len()
    }
}

impl fmt::Display for Regs {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let files = [
            ("v", Self::VGPRS),
            ("a", Self::AGPRS),
            ("s", Self::SGPRS),
            ("ttmp", Self::TTMPS),
        ];
        let Some((prefix, file)) = files.iter().find(|(_, file)| file.covers(*self)) else {
            let named = NAMED.iter().find(|(_, regs)| regs == self);
            return f.write_str(named.map_or("a hardware register", |(name, _)| name));
        };
        let numbers = self.numbers_in(*file);
        match numbers.len() {
            1 => write!(f, "{prefix}{}", numbers.start),
            _ => write!(f, "{prefix}[{}:{}]", numbers.start, numbers.end.max(1) - 1),
        }
    }
}

#[test]
fn registers_are_named_as_they_were_written_and_halves_stay_apart() {
    let regs = |text| Regs::parse(text, 0).unwrap();
    for text in ["v7", "a[0:15]", "s[4:5]", "ttmp9", "vcc_hi", "exec", "m0"] {
        assert_eq!(regs(text).to_string(), text);
    }
    assert!(!regs("v1.l").overlaps(regs("-|v1.h|")));
    assert!(regs("v1.l").whole().overlaps(regs("sext(v1)")));
    assert_eq!(
        Regs::parse("v[254:257]", 1).unwrap().to_string(),
        "v[510:513]"
    );
    assert_eq!(
        ["null", "off", "4", "src_shared_base"].map(|it| Regs::parse(it, 0)),
        [None; 4]
    );
}
