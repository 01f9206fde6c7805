// What the kernels share. They are only compiled, never run, and need no header of HIP's.
#pragma once

#define KERNEL extern "C" __attribute__((global)) void
#define INLINE static inline __attribute__((device, always_inline))
#define CALLED extern "C" __attribute__((device, noinline, visibility("hidden")))
#define SHARED __attribute__((shared))
#define GLOBAL __attribute__((address_space(1)))
#define LDS __attribute__((address_space(3)))
#define CONSTANT __attribute__((address_space(4)))
#define THREADS(n) __attribute__((amdgpu_flat_work_group_size(n, n)))

#define AMD(name) __builtin_amdgcn_##name
#define HAS(name) __has_builtin(__builtin_amdgcn_##name)
#define AS(type, value) __builtin_bit_cast(type, value)
#define ID AMD(workitem_id_x)()
#define GROUP AMD(workgroup_id_x)()
#define SYNC()                                 \
    AMD(fence)(__ATOMIC_RELEASE, "workgroup"); \
    AMD(s_barrier)();                          \
    AMD(fence)(__ATOMIC_ACQUIRE, "workgroup")

#if HAS(inverse_ballot_w64)
#define WAVE 64
#define BALLOT AMD(ballot_w64)
#else
#define WAVE 32
#define BALLOT AMD(ballot_w32)
#endif

using i8 = signed char;
using u8 = unsigned char;
using i16 = short;
using u16 = unsigned short;
using u32 = unsigned;
using i64 = long;
using u64 = unsigned long;
using f16 = _Float16;
template <class T, int N> using vec = T __attribute__((ext_vector_type(N)));
using int2 = vec<int, 2>;
using int3 = vec<int, 3>;
using int4 = vec<int, 4>;
using int8 = vec<int, 8>;
using int16 = vec<int, 16>;
using int32 = vec<int, 32>;
using uint2 = vec<u32, 2>;
using uint3 = vec<u32, 3>;
using uint4 = vec<u32, 4>;
using float2 = vec<float, 2>;
using float4 = vec<float, 4>;
using float8 = vec<float, 8>;
using float16 = vec<float, 16>;
using float32 = vec<float, 32>;
using double4 = vec<double, 4>;
using half2 = vec<f16, 2>;
using half4 = vec<f16, 4>;
using half8 = vec<f16, 8>;
using half16 = vec<f16, 16>;
using short2 = vec<i16, 2>;
using short4 = vec<i16, 4>;
using short8 = vec<i16, 8>;
using short16 = vec<i16, 16>;

// A kernel that stores an expression of x, y and z, which differ by lane, and of the uniform s.
#define MAP(name, In, Out, ...)                       \
    KERNEL name(const In *in, Out *out, In s) {       \
        u32 i = ID;                                   \
        In x = in[i], y = in[i + 64], z = in[i + 128]; \
        out[i] = (__VA_ARGS__);                       \
    }
