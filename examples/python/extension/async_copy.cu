// cp.async first appears in sm_80. setup.py builds this file only for the archs that have it.
extern "C" __global__ void stage(const float *from, float *to) {
  __shared__ float tile[256];
  unsigned slot = __cvta_generic_to_shared(tile + threadIdx.x);
  asm volatile("cp.async.ca.shared.global [%0], [%1], 4;" ::"r"(slot), "l"(from + threadIdx.x));
  asm volatile("cp.async.wait_all;" ::: "memory");
  __syncthreads();
  to[threadIdx.x] = tile[blockDim.x - 1 - threadIdx.x];
}
