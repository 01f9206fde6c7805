// Carries, division, transcendentals, parts of registers and dot products.
#include "common.h"

using u128 = unsigned __int128;
using ushort2 = vec<u16, 2>;
using byte4 = vec<u8, 4>;

MAP(add_u64, u64, u64, x + y - z + s)
MAP(add_u128, u128, u128, x + y - z)
MAP(multiply_u64, u64, u64, x * y + z * s)
MAP(multiply_high_u64, u64, u64, (u128)x * y >> 64)
MAP(multiply_wide, u32, u64, (u64)x * y + (u64)z * s)
MAP(shift_u64, u64, u64, (x << (y & 63)) ^ ((i64)z >> (s & 63)) ^ (y >> 7))
MAP(compare_i64, i64, i64, x < y ? z : x == s ? y : s)
MAP(saturate, u32, u32, __builtin_elementwise_sub_sat(__builtin_elementwise_add_sat(x, y), z))
MAP(add_comparisons, int, int, x + (y < z) - (x > s) + (y == s))
MAP(combine_masks, float, float, (x < y && y < z) || (x > s) != (z > s) ? x : y)
MAP(divide_u32, u32, u32, x / y + z % s)
MAP(divide_i16, i16, i16, x / y)
MAP(divide_u64, u64, u64, x / y)
MAP(divide_uniform, int, int, x + (int)GROUP / s)
MAP(divide_float, float, float, x / y + s / z)
MAP(divide_double, double, double, x / y)
MAP(divide_half, f16, f16, x / y + z)
MAP(root_float, float, float, __builtin_sqrtf(x * y))
MAP(root_double, double, double, __builtin_sqrt(x) + y)
MAP(bit_tricks, u32, u32, __builtin_clz(x | 1) + __builtin_bitreverse32(y) + __builtin_rotateleft32(z, s) + __builtin_bswap32(x))

KERNEL add_long_numbers(const u32 *a, u32 *b, int n) {
    u32 carry = 0;
    for (int i = 0; i < n; i++) b[i * 64 + ID] = __builtin_addc(a[i * 64 + ID], b[i * 64 + ID], carry, &carry);
}

KERNEL scalar_arithmetic(u64 *out, u64 a, u64 b, float c) {
    out[ID] = a * b + (a >> (b & 63)) + (u64)(c * c + 1) + (a < b);
}

KERNEL random_numbers(u32 *state, int n) {
    u32 a = state[ID], b = state[ID + 64];
    for (int i = 0; i < n; i++) {
        u64 product = (u64)a * 0xd2511f53;
        a = product >> 32 ^ b ^ i, b = product;
    }
    state[ID] = a + b;
}

MAP(reciprocal_then_use, float, float, AMD(rcpf)(x) * y + AMD(rsqf)(z))
MAP(transcendental_chain, float, float, AMD(exp2f)(AMD(logf)(AMD(sqrtf)(x))) + y)
MAP(sine_and_cosine, float, float2, float2{AMD(sinf)(x), AMD(cosf)(x)} * y)
MAP(transcendental_stored, float, float, AMD(rcpf)(x + y))
MAP(transcendental_half, f16, f16, AMD(rcph)(x) * AMD(sqrth)(y) + AMD(sinh)(z))
MAP(transcendental_double, double, double, AMD(rcp)(x) * AMD(rsq)(y) + AMD(trig_preop)(z, 1))
MAP(transcendental_uniform, float, float, x + AMD(exp2f)(s) * AMD(rcpf)(s + 1))
MAP(transcendental_to_a_lane, float, int, AMD(readfirstlane)(AS(int, AMD(logf)(x))))
MAP(sigmoid, float, float, 1 / (1 + __builtin_expf(-x)))
MAP(logarithm, float, float, __builtin_logf(x) * y)
MAP(take_apart, double, double, AMD(ldexp)(AMD(frexp_mant)(x), AMD(frexp_exp)(y)) + AMD(fract)(z))
MAP(classify, float, float, AMD(classf)(x, 0x207) ? y : AMD(fmed3f)(x, y, z))
MAP(round_double, double, i64, __builtin_floor(x) + __builtin_rint(y * z))
MAP(integer_to_float, i64, float, (float)x + (double)y)
MAP(fused_double, double, double, __builtin_fma(x, y, z) * s)

KERNEL softmax(float *data, int n) {
    float top = -1e30f, sum = 0;
    for (int i = 0; i < n; i++) {
        float x = data[i * 64 + ID], next = __builtin_fmaxf(top, x);
        sum = sum * AMD(exp2f)(top - next) + AMD(exp2f)(x - next);
        top = next;
    }
    data[ID] = top + AMD(logf)(sum);
}

KERNEL gravity(const float4 *bodies, float4 *forces, int n) {
    float4 own = bodies[ID], force = 0;
    for (int i = 0; i < n; i++) {
        float4 d = bodies[i] - own;
        float inverse = AMD(rsqf)(d.x * d.x + d.y * d.y + d.z * d.z + 1e-9f);
        force += d * (inverse * inverse * inverse);
    }
    forces[ID] = force;
}

MAP(packed_half, half2, half2, x * y + z * s)
MAP(packed_half_crossed, half2, half2, x.yx * y.xx - z.yy)
MAP(packed_half_divided, half2, half2, x / y)
MAP(packed_short, short2, short2, __builtin_elementwise_max(x * y, z >> 3) + s)
MAP(packed_float, float2, float2, (x * y + z) * x.yx + s)
MAP(four_bytes, byte4, byte4, x * y + z)
MAP(select_bytes, u32, u32, (x >> 8 & 255) * (y >> 16) + (i8)(z >> 16))
MAP(bytes_to_floats, byte4, float4, __builtin_convertvector(x, float4) * y.w)
MAP(floats_to_halves, float2, half2, __builtin_convertvector(x * y, half2) + __builtin_convertvector(z, half2))
MAP(mixed_precision, half2, half2, half2{(f16)((float)x.x * y.y + z.x), (f16)((float)x.y * y.x + z.y)} * s)
MAP(high_half_then_use, half2, u32, AS(u32, (half2{x.x, (f16)AMD(rcph)(y.y)})) + AS(u32, z))
MAP(compare_halves, half2, half2, half2{x.x < y.y ? z.x : z.y, x.y > s.x ? y.x : y.y})
MAP(brain_floats, __bf16, __bf16, x * y + z)
MAP(pack_towards_zero, float, u32, AS(u32, AMD(cvt_pkrtz)(x, y)) + AMD(cvt_pk_u8_f32)(z, 1, AS(u32, s)))
MAP(permute_bytes, u32, u32, AMD(perm)(x, y, 0x05010400) + AMD(alignbyte)(y, z, s) + AMD(msad_u8)(x, z, y))

#if HAS(cvt_pk_fp8_f32)
MAP(to_fp8, float, int, AMD(cvt_pk_fp8_f32)(z, s, AMD(cvt_pk_fp8_f32)(x, y, 0, false), true) + 1)
MAP(from_fp8, int, float2, AMD(cvt_pk_f32_fp8)(x, true) * AMD(cvt_f32_bf8)(y + z, 2))
MAP(to_fp8_at_random, int, int, AMD(cvt_sr_fp8_f32)(x, y, AMD(cvt_sr_bf8_f32)(y, z, x, 1), 3) ^ z)
#endif
#if HAS(cvt_scalef32_pk_fp4_f32)
MAP(to_fp4, float, u32, AMD(cvt_scalef32_pk_fp4_f32)(AMD(cvt_scalef32_pk_fp4_f32)(0, x, y, s, 1), y, z, s, 2) + 1)
MAP(from_fp4, u32, float2, AMD(cvt_scalef32_pk_f32_fp4)(x + y, AS(float, z), 3) * 3)
MAP(to_scaled_fp8, float, short2, AMD(cvt_scalef32_pk_fp8_f32)(AS(short2, z), x, y, s, true) + short2{1, 1})
MAP(to_half_at_random, float, half2, AMD(cvt_sr_f16_f32)(AS(half2, z), x, AS(u32, y), true) * AS(half2, s))
#endif
#if HAS(cvt_scale_pk8_f32_fp4)
MAP(from_eight_fp4, u32, float8, AMD(cvt_scale_pk8_f32_fp4)(x + y, z, 1) * 3)
#endif
#if HAS(tanhf)
MAP(hyperbolic_tangent, float, float, AMD(tanhf)(x) * y + AMD(tanhf)(z))
#endif
#if HAS(prng_b32)
MAP(hardware_random, u32, u32, AMD(bitop3_b32)(AMD(prng_b32)(x), y, z, 0x96))
#endif

#if HAS(fdot2)
MAP(dot_halves, half2, float, AMD(fdot2)(x, y, AMD(fdot2)(z, s, 1, false), false) * 3)
#endif
#if HAS(udot4)
MAP(dot_bytes, u32, u32, AMD(udot4)(x, y, AMD(udot4)(y, z, s, false), false))
MAP(dot_of_a_dot, u32, u32, AMD(udot8)(AMD(udot4)(x, y, z, false), y, AMD(udot4)(z, z, x, true), false) + 1)

KERNEL dot_rows(const uint4 *a, const uint4 *b, u32 *out, int n) {
    u32 sum = 0;
    for (int i = 0; i < n; i++) {
        uint4 x = a[i * 64 + ID], y = b[i];
        for (int k = 0; k < 4; k++) sum = AMD(udot4)(x[k], y[k], sum, false);
    }
    out[ID] = sum;
}
#endif
#if HAS(sdot4)
MAP(dot_signed_bytes, int, int, AMD(sdot4)(x, y, AMD(sdot8)(y, z, s, false), false) >> 2)
#endif
#if HAS(sdot2)
MAP(dot_shorts, short2, int, AMD(readfirstlane)(AMD(sdot2)(x, y, AS(int, z), false)))
#endif
#if HAS(sudot4)
MAP(dot_mixed_signs, int, int, AMD(sudot4)(true, x, false, y, z, true) - s)
#endif
#if HAS(fdot2_f16_f16)
MAP(dot_to_a_half, half2, f16, AMD(fdot2_f16_f16)(x, y, z.y) * s.x)
#endif
#if HAS(dot4_f32_fp8_fp8)
MAP(dot_fp8, u32, float, AMD(dot4_f32_fp8_fp8)(x, y, AMD(dot4_f32_bf8_fp8)(y, z, 0)) + 1)
#endif
