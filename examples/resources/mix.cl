// Keeps 20 values live in a loop. For gfx942, LLVM 19 takes 70 registers and LLVM 22 takes 78.
// Seven waves leave room for 72.
#ifndef WAVES
#define WAVES 7
#endif

__attribute__((amdgpu_flat_work_group_size(1, 1024), amdgpu_waves_per_eu(WAVES)))
kernel void mix(global float *d, int n) {
  float a[20];
  int lane = __builtin_amdgcn_workitem_id_x();
#pragma unroll
  for (int i = 0; i < 20; i++) a[i] = d[lane + i * n];
  for (int r = 0; r < n; r++)
#pragma unroll
    for (int i = 0; i < 20; i++) a[i] = a[i] * a[(i + 1) % 20] + d[r];
#pragma unroll
  for (int i = 0; i < 20; i++) d[lane + i * n] = a[i];
}
