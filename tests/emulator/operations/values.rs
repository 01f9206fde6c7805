//! What an operand holds, and values of each kind to try.

use crate::numbers::{F64, Format};
use proptest::prelude::RngExt;
use proptest::test_runner::TestRng;

const INTEGERS: [u64; 12] = [
    0,
    1,
    2,
    0x7f,
    0x80_8080,
    0xff_ffff,
    0x100_0000,
    0x7fff_ffff,
    0x8000_0000,
    0x8888_8888,
    0xffff_fffe,
    0xffff_ffff,
];
const EDGES: usize = 16;
/// So many draws give two operands every pair of edge values, and then random ones.
pub const DRAWS: usize = EDGES * EDGES * 3 / 2;

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    U32,
    U64,
    /// An integer from 0 up to this one, which is left out.
    Below(u64),
    /// One float in the low bits. Any bits above it are noise.
    Float(Format),
    /// Floats of 16 or 32 bits, side by side.
    Pair(Format),
    /// A register full of floats so short that their products and sums are exact.
    Exact(Format),
}

impl Kind {
    pub fn registers(self) -> usize {
        match self {
            Self::U64 | Self::Float(F64) | Self::Exact(F64) => 2,
            Self::Pair(format) => format.bits() as usize / 16,
            _ => 1,
        }
    }

    /// The value of an operation's `input`th input in a draw.
    pub fn draw(self, random: &mut TestRng, draw: usize, input: usize) -> u64 {
        let (low, high) = (draw % EDGES, draw / EDGES);
        let edge = [low, high, (low * 3 + high * 5) % EDGES][input % 3];
        self.value(random, (high < EDGES).then_some(edge))
    }

    fn value(self, random: &mut TestRng, edge: Option<usize>) -> u64 {
        let (noise, mask) = (
            random.random::<u64>(),
            u64::MAX >> (64 - 32 * self.registers()),
        );
        let other = edge.map(|_| random.random_range(0..EDGES));
        let integer = |edge: Option<usize>| edge.and_then(|it| INTEGERS.get(it).copied());
        mask & match self {
            Self::U32 => integer(edge).unwrap_or(noise),
            Self::U64 => integer(edge).map_or(noise, |low| low | integer(other).unwrap_or(0) << 32),
            Self::Below(limit) => integer(edge).unwrap_or(noise) % limit,
            Self::Float(format) => float(format, random, edge) | noise.unbounded_shl(format.bits()),
            Self::Pair(format) => {
                float(format, random, edge) | float(format, random, other) << format.bits()
            }
            Self::Exact(format) => {
                (0..64)
                    .step_by(format.bits() as usize)
                    .fold(0, |bits, shift| {
                        bits | format.encode(f64::from(random.random_range(-15..=15)) / 4.0)
                            << shift
                    })
            }
        }
    }

    /// Whether two results are the same. Any NaN is as good as another.
    pub fn same(self, a: u64, b: u64) -> bool {
        let same_float = |format: Format, shift: u32| {
            let [a, b] = [a, b].map(|bits| format.decode(bits >> shift));
            a.to_bits() == b.to_bits() || a.is_nan() && b.is_nan()
        };
        match self {
            Self::Float(format) => same_float(format, 0),
            Self::Pair(format) => same_float(format, 0) && same_float(format, format.bits()),
            // The sign of a zero depends on the order of the sum.
            Self::Exact(format) => format.decode(a) == format.decode(b),
            Self::U64 => a == b,
            Self::U32 | Self::Below(_) => a as u32 == b as u32,
        }
    }
}

fn float(format: Format, random: &mut TestRng, edge: Option<usize>) -> u64 {
    let number = |it: f64| format.encode(it);
    let Some(edge) = edge else {
        return number(random.random_range(-1.0..1.0) * 2f64.powi(random.random_range(-6..7)));
    };
    let (infinity, sign) = (number(f64::INFINITY), number(-0.0));
    let edges: [u64; EDGES] = [
        0,
        sign,
        number(1.0),
        number(-1.5),
        // The least denormal, the greatest finite number, and the NaNs with the fewest and most bits.
        1,
        infinity - 1,
        number(f64::NAN),
        sign | (sign - 1),
        infinity,
        sign | infinity,
        // Halfway between two bf16, and between two f16, with an even and with an odd one below.
        number(1.0 + 1.0 / 256.0),
        number(1.0 + 3.0 / 256.0),
        number(1.0 + 1.0 / 2048.0),
        number(-1.0 - 3.0 / 2048.0),
        // An f16's first overflow, and one of its denormals.
        number(65520.0),
        number(3e-6),
    ];
    edges[edge]
}
