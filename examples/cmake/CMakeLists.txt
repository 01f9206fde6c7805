# cmake -S examples/cmake -B build -DGPU_TARGETS='gfx942;gfx1100' && cmake --build build
cmake_minimum_required(VERSION 3.21)
project(gated_kernels C)

# In your own project, get the module with `asmcaps cmake-module -o cmake/Asmcaps.cmake`.
include(../../cmake/Asmcaps.cmake)

set(GPU_TARGETS "gfx906;gfx942;gfx1100;gfx1201" CACHE STRING "The GPUs to build for")

asmcaps_require("op.add_u32")
asmcaps_query(HAS_MATRIX_CORES "op.mma_f16" ANY)
message(STATUS "Matrix cores on: ${HAS_MATRIX_CORES_TARGETS}")

asmcaps_add_kernel(wave_sum ../kernels/wave_sum.s.j2)
asmcaps_add_kernel(dot_i8 ../kernels/dot_i8.s.j2)
asmcaps_add_kernel(gemm_f16 ../kernels/gemm_f16.s.j2 OPTIONAL)
