# cmake -S examples/hip-header -B build -DCMAKE_CXX_COMPILER=clang++-22 && cmake --build build
cmake_minimum_required(VERSION 3.21)
project(hip_header CXX)

# In your own project, get the module with `asmcaps cmake-module -o cmake/Asmcaps.cmake`.
include(../../cmake/Asmcaps.cmake)

set(GPU_TARGETS "gfx900;gfx942;gfx1030;gfx1100;gfx12-generic" CACHE STRING "The GPUs to build for")

asmcaps_add_header(caps ONLY "hip.dot.*")
asmcaps_archs(OFFLOAD true LANGUAGE HIP AS clang)

find_path(HIP_HEADERS hip/hip_runtime_api.h HINTS ENV ROCM_PATH /opt/rocm PATH_SUFFIXES include REQUIRED)
find_library(HIP_RUNTIME amdhip64 HINTS ENV ROCM_PATH /opt/rocm PATH_SUFFIXES lib REQUIRED)

add_executable(dot main.cpp dot.hip)
# The kernel needs only clang's builtins, so it is compiled without ROCm's headers and libraries.
set_source_files_properties(dot.hip PROPERTIES LANGUAGE CXX COMPILE_OPTIONS "-xhip;-O2;-nogpuinc;-nogpulib;${OFFLOAD}")
target_compile_definitions(dot PRIVATE __HIP_PLATFORM_AMD__)
target_include_directories(dot SYSTEM PRIVATE "${HIP_HEADERS}")
target_link_libraries(dot PRIVATE caps "${HIP_RUNTIME}")
