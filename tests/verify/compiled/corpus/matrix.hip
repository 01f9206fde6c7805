// Matrix instructions of each length. Each is tried in one or more of these settings, where
// `product` is an expression of a, b and the accumulator c.
#include "common.h"

// The format of a factor: 0 is fp8, 2 is fp6 and 4 is fp4. At -O0 clang keeps the registers of fp8
// for the others, and its own assembler refuses that.
#ifdef __OPTIMIZE__
#define FORMAT(number) number
#else
#define FORMAT(number) 0
#endif

#define OPERANDS(A, B, C) const A *as, const B *bs, C *cs, int n
#define LOAD(A, B, C) \
    A a = as[ID];     \
    B b = bs[ID];     \
    C c = cs[ID]

// The result goes straight to memory.
#define STORED(name, A, B, C, product)        \
    KERNEL name##_stored(OPERANDS(A, B, C)) { \
        LOAD(A, B, C);                        \
        cs[ID] = product;                     \
    }

// Vector instructions write the operands, and read and overwrite the result.
#define MIXED(name, A, B, C, product)        \
    KERNEL name##_mixed(OPERANDS(A, B, C)) { \
        LOAD(A, B, C);                       \
        a += a;                              \
        c = product;                         \
        c += c;                              \
        cs[ID] = product;                    \
    }

// One accumulator goes round a loop.
#define LOOPED(name, A, B, C, product)                       \
    KERNEL THREADS(256) name##_looped(OPERANDS(A, B, C)) {   \
        C c = 0;                                             \
        for (int i = 0; i < n; i++) {                        \
            A a = as[i * 64 + ID];                           \
            B b = bs[i * 64 + ID];                           \
            c = product;                                     \
            c = product;                                     \
        }                                                    \
        cs[ID] = c;                                          \
    }

// The result is the next one's factor, as in attention, and then goes to LDS.
#define FED(name, A, B, C, product)        \
    KERNEL name##_fed(OPERANDS(A, B, C)) { \
        SHARED C tile[64];                 \
        LOAD(A, B, C);                     \
        C first = product;                 \
        __builtin_memcpy(&a, &first, sizeof a < sizeof first ? sizeof a : sizeof first); \
        tile[ID] = product;                \
        cs[ID] = tile[n];                  \
    }

#define EVERY_WAY(...) STORED(__VA_ARGS__) MIXED(__VA_ARGS__) LOOPED(__VA_ARGS__) FED(__VA_ARGS__)
#define MFMA(way, name, A, C) way(mfma_##name, A, A, C, AMD(mfma_##name)(a, b, c, 0, 0, 0))
#define SMFMAC(way, name, A, B, C) way(smfmac_##name, A, B, C, AMD(smfmac_##name)(a, b, c, n, 0, 0))

#if HAS(mfma_f32_4x4x1f32)
MFMA(EVERY_WAY, f32_4x4x1f32, float, float4)
MFMA(EVERY_WAY, f32_16x16x16f16, half4, float4)
MFMA(EVERY_WAY, f32_32x32x2f32, float, float16)
MFMA(MIXED, f32_16x16x4f32, float, float4)
MFMA(LOOPED, f32_32x32x8f16, half4, float16)
MFMA(FED, f32_16x16x4f16, half4, float16)
MFMA(STORED, f32_32x32x1f32, float, float32)
MFMA(MIXED, i32_4x4x4i8, int, int4)
MFMA(STORED, i32_16x16x4i8, int, int16)

KERNEL THREADS(256) mfma_tile(const half4 *as, const half4 *bs, float4 *cs, int n) {
    SHARED half4 left[512], right[512];
    float4 c[2][2] = {};
    for (int k = 0; k < n; k++) {
        left[ID] = as[k * 256 + ID], right[ID] = bs[k * 256 + ID];
        SYNC();
        for (int i = 0; i < 2; i++)
            for (int j = 0; j < 2; j++)
                c[i][j] = AMD(mfma_f32_16x16x16f16)(left[ID ^ i * 64], right[ID ^ j * 64], c[i][j], 0, 0, 0);
        SYNC();
    }
    for (int i = 0; i < 4; i++) cs[i * 256 + ID] = c[i / 2][i % 2];
}

KERNEL mfma_of_two_shapes(const float *in, float16 *cs) {
    float16 wide = AMD(mfma_f32_16x16x1f32)(in[ID], in[ID + 64], cs[ID], 0, 0, 0);
    wide.s0123 = AMD(mfma_f32_4x4x1f32)(in[ID], in[ID + 64], wide.s0123, 0, 0, 0);
    cs[ID] = AMD(mfma_f32_32x32x2f32)(in[ID], in[ID + 64], wide, 0, 0, 0);
}

KERNEL mfma_under_a_branch(const float *in, float4 *cs, int which) {
    float4 c = cs[ID];
    if (which) c = AMD(mfma_f32_16x16x4f32)(in[ID], 2, c, 0, 0, 0);
    if (c.x > 0) cs[ID] = AMD(mfma_f32_4x4x1f32)(c.y, c.z, c, 0, 0, 0);
}
#endif

// These builtins claim to exist on every chip that has any MFMA.
#if defined __gfx90a__ || defined __gfx942__ || defined __gfx950__
MFMA(EVERY_WAY, f64_16x16x4f64, double, double4)
MFMA(EVERY_WAY, f64_4x4x4f64, double, double)
MFMA(MIXED, f32_16x16x16bf16_1k, short4, float4)
#endif
#if defined __gfx942__ || defined __gfx950__
MFMA(LOOPED, i32_16x16x32_i8, i64, int4)
MFMA(MIXED, f32_32x32x16_fp8_bf8, i64, float16)
SMFMAC(EVERY_WAY, f32_16x16x32_f16, half4, half8, float4)
SMFMAC(MIXED, i32_32x32x32_i8, int2, int4, int16)
#endif
#ifdef __gfx942__
MFMA(FED, f32_16x16x8_xf32, float2, float4)
MFMA(MIXED, f32_32x32x4_xf32, float2, float16)
#endif

#if HAS(mfma_f32_16x16x32_f16)
MFMA(EVERY_WAY, f32_16x16x32_f16, half8, float4)
MFMA(MIXED, i32_32x32x32_i8, int4, int16)
SMFMAC(FED, f32_32x32x32_f16, half8, half16, float16)
// The formats of the factors decide how long these take.
#define SCALED(shape, first, second, scale) AMD(mfma_scale_f32_##shape##_f8f6f4)(a, b, c, FORMAT(first), FORMAT(second), 0, scale, 0, scale)
MIXED(mfma_fp8, int8, int8, float4, SCALED(16x16x128, 0, 0, 0))
MIXED(mfma_fp4_scaled, int8, int8, float4, SCALED(16x16x128, 4, 4, n))
STORED(mfma_fp8_by_fp4, int8, int8, float16, SCALED(32x32x64, 0, 4, n))
FED(mfma_fp6, int8, int8, float16, SCALED(32x32x64, 2, 2, 0))
#endif

#define WMMA(way, name, A, C, ...) way(wmma_##name, A, A, C, AMD(wmma_##name)(__VA_ARGS__))
#define SWMMAC(way, name, A, B, C, ...) way(swmmac_##name, A, B, C, AMD(swmmac_##name)(__VA_ARGS__))

#if defined __GFX11__ && WAVE == 32
WMMA(EVERY_WAY, f32_16x16x16_f16_w32, half16, float8, a, b, c)
WMMA(FED, f16_16x16x16_f16_w32, half16, half16, a, b, c, true)
WMMA(LOOPED, f32_16x16x16_bf16_w32, short16, float8, a, b, c)
WMMA(MIXED, i32_16x16x16_iu8_w32, int4, int8, true, a, false, b, c, false)
WMMA(FED, i32_16x16x16_iu4_w32, int2, int8, true, a, true, b, c, true)
#elif defined __GFX11__
WMMA(EVERY_WAY, f32_16x16x16_f16_w64, half16, float4, a, b, c)
WMMA(MIXED, f16_16x16x16_f16_w64, half16, half8, a, b, c, false)
WMMA(FED, i32_16x16x16_iu8_w64, int4, int4, true, a, false, b, c, false)
#elif HAS(wmma_f32_16x16x32_f16)
WMMA(EVERY_WAY, f32_16x16x32_f16, half16, float8, false, a, false, b, 0, c, false, false)
WMMA(EVERY_WAY, i32_16x16x64_iu8, int8, int8, true, a, false, b, c, false, false)
WMMA(MIXED, f32_16x16x4_f32, float2, float8, false, a, false, b, 0, c, false, false)
WMMA(FED, f32_16x16x64_fp8_bf8, int8, float8, a, b, 0, c, false, false)
WMMA(MIXED, f32_16x16x128_fp8_fp8, int16, float8, a, b, 0, c, false, false)
WMMA(FED, f32_16x16x128_f8f6f4, int16, float8, 0, a, FORMAT(4), b, 0, c)
WMMA(MIXED, scale_f32_16x16x128_f8f6f4, int16, float8, FORMAT(4), a, FORMAT(4), b, 0, c, 0, 0, n, 0, 0, n, false, false)
SWMMAC(MIXED, f32_16x16x128_fp8_fp8, int8, int16, float8, a, b, c, n, false, false)
SWMMAC(FED, i32_16x16x128_iu8, int8, int16, int8, true, a, true, b, c, n, false, false)
#elif defined __GFX12__ && WAVE == 32
WMMA(EVERY_WAY, f32_16x16x16_f16_w32_gfx12, half8, float8, a, b, c)
WMMA(FED, f16_16x16x16_f16_w32_gfx12, half8, half8, a, b, c)
WMMA(MIXED, f32_16x16x16_fp8_bf8_w32_gfx12, int2, float8, a, b, c)
WMMA(LOOPED, i32_16x16x32_iu4_w32_gfx12, int2, int8, true, a, true, b, c, false)
SWMMAC(EVERY_WAY, f32_16x16x32_bf16_w32, short8, short16, float8, a, b, c, n)
SWMMAC(FED, i32_16x16x32_iu8_w32, int2, int4, int8, true, a, true, b, c, a.x, false)
#elif defined __GFX12__
WMMA(EVERY_WAY, f32_16x16x16_f16_w64_gfx12, half4, float4, a, b, c)
WMMA(FED, i32_16x16x16_iu8_w64_gfx12, int, int4, true, a, true, b, c, false)
SWMMAC(EVERY_WAY, f32_16x16x32_bf16_w64, short4, short8, float4, a, b, c, n)
#endif
