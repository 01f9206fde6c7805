// A signed int8 dot product for several chips, with no chip named. See README.md.
#include "caps.h"

// clang defines this unless it is given -nogpuinc.
#ifdef __CLANG_HIP_RUNTIME_WRAPPER_INCLUDED__
#include <hip/hip_runtime.h>
#else
// What clang needs from the runtime's header, so that this file needs no ROCm.
#define __global__ __attribute__((global))
#define __device__ __attribute__((device))
struct dim3 { unsigned x, y, z; };
extern "C" int hipLaunchKernel(const void *, dim3, dim3, void **, unsigned long, struct ihipStream_t *);
#endif

// `sum` plus the products of the four signed bytes of `a` and `b`.
__device__ static int dot4(int a, int b, int sum) {
#if ASMCAPS_HAS(HIP_DOT_SDOT4)
  return __builtin_amdgcn_sdot4(a, b, sum, false);
#elif ASMCAPS_HAS(HIP_DOT_SUDOT4)
  return __builtin_amdgcn_sudot4(true, a, true, b, sum, false);
#else
  for (int shift = 0; shift < 32; shift += 8)
    sum += (signed char)(a >> shift) * (signed char)(b >> shift);
  return sum;
#endif
}

// Launch one wave. `a` and `b` each hold `4 * words` bytes.
extern "C" __global__ void dot(const int *a, const int *b, int words, int *result) {
  int lane = __builtin_amdgcn_workitem_id_x();
  int sum = 0;
  for (int at = lane; at < words; at += ASMCAPS_FLAG_WAVE)
    sum = dot4(a[at], b[at], sum);
  for (int step = 1; step < 32; step *= 2)
    sum += __builtin_amdgcn_ds_bpermute(4 * (lane ^ step), sum);
  // On some chips ds_bpermute stays within each half of a wave64.
  if (ASMCAPS_FLAG_WAVE == 64)
    sum = __builtin_amdgcn_readlane(sum, 0) + __builtin_amdgcn_readlane(sum, 32);
  if (lane == 0)
    *result = sum;
}

#if !ASMCAPS_DEVICE_PASS
// What main.cpp gives to hipLaunchKernel.
extern const void *const dot_kernel = reinterpret_cast<const void *>(dot);
#endif
