//! Seeded inputs, and the small float formats that Rust lacks.

use proptest::prelude::RngExt;
use proptest::test_runner::{RngAlgorithm, TestRng};

pub fn seeded() -> TestRng {
    TestRng::deterministic_rng(RngAlgorithm::XorShift)
}

/// Numbers of both signs, below `limit` in size.
pub fn floats(random: &mut TestRng, count: usize, limit: f32) -> Vec<f32> {
    Vec::from_iter((0..count).map(|_| random.random_range(-limit..limit)))
}

/// A binary float, by the widths of its fields.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Format {
    exponent: u32,
    fraction: u32,
}

pub const F64: Format = Format::new(11, 52);
pub const F32: Format = Format::new(8, 23);
pub const F16: Format = Format::new(5, 10);
pub const BF16: Format = Format::new(8, 7);
/// Right below 256: OCP's E4M3 has finite numbers where the others have infinities.
pub const E4M3: Format = Format::new(4, 3);

impl Format {
    const fn new(exponent: u32, fraction: u32) -> Self {
        Self { exponent, fraction }
    }

    pub fn bits(self) -> u32 {
        1 + self.exponent + self.fraction
    }

    fn bias(self) -> i32 {
        (1 << (self.exponent - 1)) - 1
    }

    fn infinity(self) -> u64 {
        ((1 << self.exponent) - 1) << self.fraction
    }

    /// The number in the low bits.
    pub fn decode(self, bits: u64) -> f64 {
        if self == F64 {
            return f64::from_bits(bits);
        }
        let sign = 1 << (self.bits() - 1);
        let (magnitude, one) = (bits & (sign - 1), 1 << self.fraction);
        let exponent = (magnitude >> self.fraction).max(1);
        let steps = magnitude - (exponent - 1) * one;
        let size = match magnitude.cmp(&self.infinity()) {
            std::cmp::Ordering::Less => steps as f64 * self.step(exponent as i32),
            std::cmp::Ordering::Equal => f64::INFINITY,
            std::cmp::Ordering::Greater => f64::NAN,
        };
        if bits & sign == 0 { size } else { -size }
    }

    /// Rounds to nearest even.
    pub fn encode(self, number: f64) -> u64 {
        if self == F64 {
            return number.to_bits();
        }
        let exponent = ((number.abs().to_bits() >> 52) as i32 - 1023 + self.bias()).max(1);
        let magnitude = if number.is_finite() {
            let steps = (number.abs() / self.step(exponent)).round_ties_even() as u64;
            (((exponent as u64 - 1) << self.fraction) + steps).min(self.infinity())
        } else {
            self.infinity() | u64::from(number.is_nan()) << (self.fraction - 1)
        };
        u64::from(number.is_sign_negative()) << (self.bits() - 1) | magnitude
    }

    pub fn round(self, number: f64) -> f64 {
        self.decode(self.encode(number))
    }

    /// The distance between neighbours that have this biased exponent.
    fn step(self, exponent: i32) -> f64 {
        2f64.powi(exponent - self.bias() - self.fraction as i32)
    }
}

#[test]
fn formats_agree_with_rusts_f32_and_with_known_halves() {
    let mut random = seeded();
    for _ in 0..10_000 {
        let single = f32::from_bits(random.random::<u32>() & 0xff7f_ffff);
        assert_eq!(F32.decode(single.to_bits().into()), f64::from(single));
        let double = f64::from(single) * random.random_range(0.0..8.0);
        assert_eq!(F32.encode(double), u64::from((double as f32).to_bits()));
    }
    let halves = [1.0, -65504.0, 65520.0, 6e-8, 2049.0, 2051.0].map(|it| F16.encode(it));
    assert_eq!(halves, [0x3c00, 0xfbff, 0x7c00, 1, 0x6800, 0x6802]);
}
