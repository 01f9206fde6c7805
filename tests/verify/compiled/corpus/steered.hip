// Code that clang writes only when told to: branches too long for s_branch, and matrix results in
// accumulation registers.
#include "common.h"

KERNEL long_branch_forwards(const float *in, float *out, int which) {
    float x = in[ID];
    if (which) x = x / in[ID + 64] + __builtin_sqrtf(in[ID + 128]);
    out[ID] = x;
}

KERNEL long_branch_backwards(const u32 *in, u32 *out, int n) {
    u32 x = in[ID], next = in[ID + 64];
    for (int i = 0; i < n; i++) {
        x = x / next + x % (next + 3);
        next = in[x];
    }
    out[ID] = x + next;
}

KERNEL long_divergent_branch(const double *in, double *out) {
    double x = in[ID];
    if (x > 0) out[ID] = x / in[ID + 64] / in[ID + 128];
    else out[ID + 64] = __builtin_sqrt(-x);
}

#if HAS(mfma_f32_4x4x1f32)
KERNEL THREADS(256) accumulators_in_a_loop(const half4 *in, float16 *out, int n) {
    float16 c = out[ID];
    for (int i = 0; i < n; i++) c = AMD(mfma_f32_32x32x8f16)(in[i + ID], in[i * 2 + ID], c, 0, 0, 0);
    out[ID] = c * 2;
}

KERNEL THREADS(256) accumulators_read_and_written(const float *in, float4 *out) {
    float4 c = AMD(mfma_f32_4x4x1f32)(in[ID], 1, float4(in[ID + 64]), 0, 0, 0);
    c.y += c.x;
    c = AMD(mfma_f32_16x16x4f32)(c.z, in[ID], c, 0, 0, 0);
    out[ID] = AMD(mfma_f32_4x4x1f32)(c.w, c.x, c.wzyx, 0, 0, 0);
}
#endif
