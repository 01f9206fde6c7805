//! The 16-bit floats, worked out from their definitions rather than by the kernels' tricks.

#[derive(Clone, Copy)]
pub struct Format {
    fraction_bits: u32,
}

pub const F16: Format = Format { fraction_bits: 10 };
pub const BF16: Format = Format { fraction_bits: 7 };

const SIGN: u16 = 0x8000;

impl Format {
    fn infinity(self) -> u16 {
        !SIGN >> self.fraction_bits << self.fraction_bits
    }

    /// Takes infinity for the next power of two, as rounding does.
    fn magnitude(self, bits: u16) -> f64 {
        let bias = i32::from(self.infinity() >> self.fraction_bits) / 2;
        let fraction = f64::from(bits & !self.infinity()) / f64::from(1 << self.fraction_bits);
        match i32::from(bits >> self.fraction_bits) {
            0 => fraction * 2f64.powi(1 - bias),
            exponent => (1.0 + fraction) * 2f64.powi(exponent - bias),
        }
    }

    pub fn value(self, bits: u16) -> f32 {
        let magnitude = match (bits & !SIGN).cmp(&self.infinity()) {
            std::cmp::Ordering::Less => self.magnitude(bits & !SIGN) as f32,
            std::cmp::Ordering::Equal => f32::INFINITY,
            std::cmp::Ordering::Greater => f32::NAN,
        };
        if bits & SIGN == 0 {
            magnitude
        } else {
            -magnitude
        }
    }

    /// Ties go to even, and every NaN is PTX's one.
    pub fn nearest(self, value: f32) -> u16 {
        if value.is_nan() {
            return 0x7fff;
        }
        let wanted = f64::from(value.abs());
        let (mut below, mut above) = (0u16, self.infinity());
        while above - below > 1 {
            match below + (above - below) / 2 {
                middle if self.magnitude(middle) <= wanted => below = middle,
                middle => above = middle,
            }
        }
        let tie = (self.magnitude(below) + self.magnitude(above)) / 2.0;
        let is_up = wanted > tie || wanted == tie && above.is_multiple_of(2);
        (below + u16::from(is_up)) | if value.is_sign_negative() { SIGN } else { 0 }
    }
}

#[test]
fn the_host_rounds_to_nearest_even() {
    for (format, value, bits) in [
        (F16, 1.0, 0x3c00),
        (F16, -0.0, 0x8000),
        (F16, 2049.0, 0x6800),
        (F16, 2051.0, 0x6802),
        (F16, 65519.0, 0x7bff),
        (F16, 65520.0, 0x7c00),
        (F16, 6e-8, 0x0001),
        (BF16, -257.0, 0xc380),
        (BF16, 259.0, 0x4382),
        (BF16, f32::MAX, 0x7f80),
    ] {
        assert_eq!(format.nearest(value), bits, "{value}");
        assert_eq!(format.nearest(format.value(bits)), bits, "{value}");
    }
}
