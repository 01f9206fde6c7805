// Launches the kernel of dot.hip on any GPU that it was built for, with no chip named. See README.md.
#include "caps.h"

#include <cstdio>
#include <cstdlib>
#include <hip/hip_runtime_api.h>

extern const void *const dot_kernel;

static void check(hipError_t status) {
  if (status != hipSuccess) {
    std::fprintf(stderr, "%s\n", hipGetErrorString(status));
    std::exit(2);
  }
}

static const asmcaps_config *describe(const char *device) {
  const asmcaps_config *config = asmcaps_select(device);
  if (!config) {
    std::printf("%s: this program was not built for it\n", device);
    std::exit(1);
  }
  bool has_dot = ASMCAPS_OF(config, HAS_HIP_DOT_SDOT4) || ASMCAPS_OF(config, HAS_HIP_DOT_SUDOT4);
  std::printf("%s: code for %s, %d lanes, %s\n", device, config->name, ASMCAPS_OF(config, FLAG_WAVE),
              has_dot ? "dot instructions" : "multiplies and adds");
  return config;
}

int main(int argc, char **argv) {
  if (argc > 1) {
    describe(argv[1]);
    return 0;
  }
  hipDeviceProp_t properties;
  check(hipGetDeviceProperties(&properties, 0));
  const asmcaps_config *config = describe(properties.gcnArchName);

  int words = 1000, sum = 0, *a, *b, *result;
  check(hipMalloc(&a, 4 * words));
  check(hipMalloc(&b, 4 * words));
  check(hipMalloc(&result, sizeof sum));
  check(hipMemset(a, 0xff, 4 * words));
  check(hipMemset(b, 3, 4 * words));
  void *arguments[] = {&a, &b, &words, &result};
  check(hipLaunchKernel(dot_kernel, dim3(1), dim3(ASMCAPS_OF(config, FLAG_WAVE)), arguments, 0, nullptr));
  check(hipMemcpy(&sum, result, sizeof sum, hipMemcpyDeviceToHost));
  std::printf("%d products of -1 and 3 sum to %d\n", 4 * words, sum);
  return sum != -3 * 4 * words;
}
