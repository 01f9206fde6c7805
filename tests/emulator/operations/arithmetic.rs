//! What each operation within a lane computes, from its description.

use super::lanewise::{Function, exactly, one_of};
use super::values::Kind::{self, Below, Exact, Float, Pair, U32, U64};
use crate::numbers::{BF16, E4M3, F16, F32, F64, Format};

const SHIFT: Kind = Below(32);

pub fn function(name: &str) -> Option<Function> {
    integer(name)
        .or_else(|| float(name))
        .or_else(|| conversion(name))
}

/// The `index`th field of so many bits, with or without its sign.
pub fn field(word: u64, bits: u32, index: u32, signed: bool) -> i64 {
    let top = word << (64 - bits * (index + 1));
    if signed {
        top as i64 >> (64 - bits)
    } else {
        (top >> (64 - bits)) as i64
    }
}

fn signed(word: u64) -> i64 {
    field(word, 32, 0, true)
}

fn integer(name: &str) -> Option<Function> {
    let words =
        |count: usize, function: fn(&[u64]) -> u64| exactly(U32, &vec![U32; count], function);
    let dot = |bits: u32, signed: bool| {
        exactly(U32, &[U32; 3], move |x| {
            let product =
                |index| field(x[0], bits, index, signed) * field(x[1], bits, index, signed);
            ((0..32 / bits).map(product).sum::<i64>() + x[2] as i64) as u64
        })
    };
    Some(match name {
        "add_u32" | "s_add_u32" => words(2, |x| x[0] + x[1]),
        "add_co_u32" => words(2, |x| x[0] + x[1]).with_carry(),
        "addc_u32" => words(2, |x| x[0] + x[1] + x[2]).with_carry(),
        "sub_u32" => words(2, |x| x[0].wrapping_sub(x[1])),
        "sub_co_u32" => words(2, |x| x[0].wrapping_sub(x[1])).with_carry(),
        "subb_u32" => words(2, |x| x[0].wrapping_sub(x[1] + x[2])).with_carry(),
        "lshl_add_u32" => exactly(U32, &[U32, SHIFT, U32], |x| (x[0] << x[1]) + x[2]),
        "add_lshl_u32" => exactly(U32, &[U32, U32, SHIFT], |x| (x[0] + x[1]) << x[2]),
        "lshl_or_b32" => exactly(U32, &[U32, SHIFT, U32], |x| x[0] << x[1] | x[2]),
        "s_mul_hi_u32" => words(2, |x| (x[0] * x[1]) >> 32),
        "s_mul_hi_i32" => words(2, |x| ((signed(x[0]) * signed(x[1])) >> 32) as u64),
        "mad_u32" => words(3, |x| x[0] * x[1] + x[2]),
        // The emulator does not drop the high 8 bits of a factor.
        "mad_u24" => exactly(U32, &[Below(1 << 24), Below(1 << 24), U32], |x| {
            x[0] * x[1] + x[2]
        }),
        "min_u32" => words(2, |x| x[0].min(x[1])),
        "max_u32" => words(2, |x| x[0].max(x[1])),
        "min_i32" => words(2, |x| signed(x[0]).min(signed(x[1])) as u64),
        "max_i32" => words(2, |x| signed(x[0]).max(signed(x[1])) as u64),
        "agpr_read" | "agpr_write" | "s_copy_b32" => words(1, |x| x[0]),
        "mov_b64" => exactly(U64, &[U64], |x| x[0]),
        "add_u64" | "s_add_u64" => exactly(U64, &[U64; 2], |x| x[0].wrapping_add(x[1])),
        "s_add_u64_u32" => exactly(U64, &[U64, U32], |x| x[0].wrapping_add(x[1])),
        "mad_u64_u32" | "s_mad_u64_u32" => {
            exactly(U64, &[U32, U32, U64], |x| (x[0] * x[1]).wrapping_add(x[2]))
        }
        "dot4_i32_i8" => dot(8, true),
        "dot4_u32_u8" => dot(8, false),
        "dot8_i32_i4" => dot(4, true),
        "dot8_u32_u4" => dot(4, false),
        _ => return None,
    })
}

/// The emulator leaves it to the host's compiler whether a multiply-add is fused, so both pass.
fn multiply_add(format: Format, [acc, a, b]: [f64; 3]) -> Vec<u64> {
    let both = [a.mul_add(b, acc), format.round(a * b) + acc];
    both.map(|it| format.encode(it)).into()
}

/// -0 is below +0, and a NaN loses to a number.
pub fn extreme(a: f64, b: f64, larger: bool) -> f64 {
    let a_wins = b.is_nan() || !a.is_nan() && a.total_cmp(&b).is_gt() == larger;
    if a_wins { a } else { b }
}

fn float(name: &str) -> Option<Function> {
    let single = Float(F32);
    let accumulate = |format: Format| {
        one_of(Float(format), &[Float(format); 3], move |x| {
            multiply_add(format, [0, 1, 2].map(|it| format.decode(x[it])))
        })
    };
    let accumulate_pairs = |format: Format| {
        one_of(Pair(format), &[Pair(format); 3], move |x| {
            let half =
                |shift| multiply_add(format, [0, 1, 2].map(|it| format.decode(x[it] >> shift)));
            let halves = half(0).into_iter().zip(half(format.bits()));
            halves
                .map(|(low, high)| low | high << format.bits())
                .collect()
        })
    };
    let accumulate_half = |format: Format| {
        let shift = if name.ends_with("_hi") { 16 } else { 0 };
        one_of(single, &[single, Pair(format), Pair(format)], move |x| {
            let [a, b] = [1, 2].map(|it| format.decode(x[it] >> shift));
            multiply_add(F32, [F32.decode(x[0]), a, b])
        })
    };
    let dot = |format: Format| {
        exactly(
            Exact(F32),
            &[Exact(format), Exact(format), Exact(F32)],
            move |x| {
                let product = |shift| format.decode(x[0] >> shift) * format.decode(x[1] >> shift);
                F32.encode(product(0) + product(16) + F32.decode(x[2]))
            },
        )
    };
    let binary = |function: fn(f64, f64) -> f64| {
        exactly(single, &[single; 2], move |x| {
            F32.encode(function(F32.decode(x[0]), F32.decode(x[1])))
        })
    };
    // The emulator has the host's precision, within 2 ulp, and keeps the denormals that a chip drops.
    let near = |function: fn(f64) -> f64| {
        one_of(single, &[single], move |x| {
            let (input, result) = (F32.decode(x[0]), function(F32.decode(x[0])));
            if (input as f32).is_subnormal() || (result as f32).is_subnormal() {
                return Vec::new();
            }
            let steps: &[i64] = if (result as f32).is_normal() {
                &[0, -1, 1, -2, 2]
            } else {
                &[0]
            };
            Vec::from_iter(
                steps
                    .iter()
                    .map(|&it| F32.encode(result).wrapping_add_signed(it)),
            )
        })
    };
    Some(match name {
        "add_f32" => binary(|a, b| a + b),
        "min_f32" => binary(|a, b| extreme(a, b, false)),
        "max_f32" => binary(|a, b| extreme(a, b, true)),
        "exp2_f32" => near(f64::exp2),
        "log2_f32" => near(f64::log2),
        "rcp_f32" => near(f64::recip),
        "rsq_f32" => near(|it| it.sqrt().recip()),
        "fmac_f16" | "mac_f16" => accumulate(F16),
        "fmac_f32" | "mac_f32" => accumulate(F32),
        "fmac_f64" => accumulate(F64),
        "fmac_pk_f16" => accumulate_pairs(F16),
        "fmac_pk_f32" => accumulate_pairs(F32),
        "fmac_mix_lo" | "fmac_mix_hi" | "mac_mix_lo" | "mac_mix_hi" => accumulate_half(F16),
        "fmac_bf16_lo" | "fmac_bf16_hi" => accumulate_half(BF16),
        "dot2_f32_f16" => dot(F16),
        "dot2_f32_bf16" => dot(BF16),
        _ => return None,
    })
}

fn conversion(name: &str) -> Option<Function> {
    let single = Float(F32);
    let narrow = |format: Format, word: u64| format.encode(F32.decode(word));
    let to = |format| exactly(Float(format), &[single], move |x| narrow(format, x[0]));
    let pack = |format| {
        exactly(Pair(format), &[single; 2], move |x| {
            narrow(format, x[0]) | narrow(format, x[1]) << 16
        })
    };
    let from = |format: Format, shift: u32| {
        exactly(single, &[Pair(format)], move |x| {
            F32.encode(format.decode(x[0] >> shift))
        })
    };
    Some(match name {
        "cvt_f16_f32" => to(F16),
        "cvt_bf16_f32" => to(BF16),
        "pack_f16x2" => pack(F16),
        "pack_bf16x2" => pack(BF16),
        "cvt_f32_f16_lo" => from(F16, 0),
        "cvt_f32_f16_hi" => from(F16, 16),
        "cvt_f32_bf16_lo" => from(BF16, 0),
        "cvt_f32_bf16_hi" => from(BF16, 16),
        "cvt_f32_fp8_ocp" => exactly(single, &[U32], |x| F32.encode(fp8(x[0], false))),
        "cvt_f32_fp8_fnuz" => exactly(single, &[U32], |x| F32.encode(fp8(x[0], true))),
        _ => return None,
    })
}

/// The E4M3 number in the low byte. FNUZ has a bias of one more, and its NaN in place of -0.
pub fn fp8(word: u64, is_fnuz: bool) -> f64 {
    let number = match word & 0x78 {
        0x78 => 2.0 * E4M3.decode(word - 8),
        _ => E4M3.decode(word),
    };
    match (is_fnuz, word & 0xff) {
        (true, 0x80) | (false, 0x7f | 0xff) => f64::NAN,
        (true, _) => number / 2.0,
        (false, _) => number,
    }
}
