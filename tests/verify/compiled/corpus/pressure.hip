// More live values than registers.
#include "common.h"

// Every value is loaded before the loop, changed in it and stored after it.
#define KEEP_LIVE(T, count)                                                      \
    T values[count];                                                             \
    _Pragma("unroll") for (int i = 0; i < count; i++) values[i] = data[i * 64 + ID]; \
    _Pragma("nounroll") for (int round = 0; round < n; round++) {                \
        _Pragma("unroll") for (int i = 0; i < count; i++) values[i] += values[(i + 1) % count]; \
    }                                                                            \
    _Pragma("unroll") for (int i = 0; i < count; i++) data[i * 64 + ID] = values[i]

// Chips with accumulation registers spill to those first.
KERNEL __attribute__((amdgpu_num_vgpr(24))) spill_vectors(float4 *data, int n) { KEEP_LIVE(float4, 9); }

// This needs accumulation registers, or on gfx1250 the registers above v255.
#if HAS(mfma_f32_4x4x1f32) || defined __gfx1250__
KERNEL THREADS(64) more_than_256_registers(float4 *data, int n) { KEEP_LIVE(float4, 68); }
#endif

KERNEL spill_scalars(const CONSTANT int16 *table, int *out, int n) {
    int16 rows[8];
#pragma unroll
    for (int i = 0; i < 8; i++) rows[i] = table[i * n];
    int sum = ID;
#pragma nounroll
    for (int round = 0; round < n; round++) {
#pragma unroll
        for (int i = 0; i < 128; i++) sum = sum * 3 ^ rows[i / 16][i % 16];
    }
    out[ID] = sum;
}

CALLED float4 twice(float4 x) { return x + x; }

CALLED void keep_across_a_call(float4 *data) {
    float4 a = data[0], b = data[9], c = data[20];
    data[1] = twice(a) * b + twice(b) * c + a;
}

KERNEL save_for_the_caller(float4 *data) { keep_across_a_call(data + ID); }

KERNEL far_into_scratch(int *data, int n) {
    int own[5000];
    own[n] = data[ID];
    own[4999] = n;
    own[data[ID + 64]] = 3;
    data[ID] = own[4990] + own[ID];
}
