// LDS, barriers, loads to LDS, atomics and fences.
#include "common.h"

#define REVERSE(name, T)               \
    KERNEL name(T *data) {             \
        SHARED T tile[256];            \
        tile[ID] = data[ID];           \
        SYNC();                        \
        data[ID] = tile[255 - ID];     \
    }
REVERSE(reverse_u8, u8)
REVERSE(reverse_f16, f16)
REVERSE(reverse_double, double)
REVERSE(reverse_int3, int3)
REVERSE(reverse_float8, float8)

KERNEL transpose(const float *in, float *out, int width) {
    SHARED float tile[16][17];
    u32 x = ID & 15, y = ID >> 4;
    tile[y][x] = in[y * width + x];
    SYNC();
    out[y * width + x] = tile[x][y];
}

KERNEL tree_reduction(const float *in, float *out) {
    SHARED float partial[256];
    partial[ID] = in[GROUP * 256 + ID];
    for (u32 step = 128; step; step /= 2) {
        SYNC();
        if (ID < step) partial[ID] += partial[ID + step];
    }
    if (ID == 0) out[GROUP] = partial[0];
}

KERNEL prefix_sum(int *data, u32 n) {
    SHARED int sums[2][256];
    int side = 0;
    sums[0][ID] = data[ID];
    for (u32 step = 1; step < n; step *= 2, side ^= 1) {
        SYNC();
        sums[side ^ 1][ID] = sums[side][ID] + (ID >= step ? sums[side][ID - step] : 0);
    }
    data[ID] = sums[side][ID];
}

KERNEL bitonic_sort(u32 *data, u32 n) {
    SHARED u32 keys[256];
    keys[ID] = data[ID];
    for (u32 size = 2; size <= n; size *= 2)
        for (u32 step = size / 2; step; step /= 2) {
            SYNC();
            u32 other = ID ^ step, a = keys[ID], b = keys[other];
            if (other > ID && (a > b) == !(ID & size)) keys[ID] = b, keys[other] = a;
        }
    SYNC();
    data[ID] = keys[ID];
}

KERNEL tiled_product(const float *a, const float *b, float *c, int n) {
    SHARED float left[8][8], right[8][8];
    u32 x = ID & 7, y = ID >> 3;
    float sum = 0;
    for (int tile = 0; tile < n; tile += 8) {
        left[y][x] = a[y * n + tile + x];
        right[y][x] = b[(tile + y) * n + x];
        SYNC();
        for (int k = 0; k < 8; k++) sum += left[y][k] * right[k][x];
        SYNC();
    }
    c[y * n + x] = sum;
}

KERNEL lds_beside_scalar_loads(const CONSTANT int *table, int *out, int n) {
    SHARED int tile[512];
    int sum = 0;
    tile[out[ID]] = n;
    for (int i = 0; i < n; i++) sum += tile[ID + i] * table[i] + tile[ID * 3 + i];
    out[ID] = sum;
}

KERNEL many_lds_reads_in_flight(int *out, int n) {
    SHARED u16 tile[4096];
    int values[20], sum = 0;
    tile[out[ID]] = n;
#pragma unroll
    for (int i = 0; i < 20; i++) values[i] = tile[ID + i * 67];
    AMD(sched_barrier)(0);
#pragma unroll
    for (int i = 0; i < 20; i++) sum = (sum ^ values[i]) * n;
    out[ID] = sum;
}

KERNEL lds_halves(short2 *out) {
    SHARED i16 tile[512];
    tile[ID] = out[ID].y;
    SYNC();
    out[ID] = short2{tile[ID * 2], tile[ID * 3 + 1]};
}

KERNEL lds_of_any_size(float *data, int n) {
    extern SHARED float sized_at_launch[];
    sized_at_launch[ID * n] = data[ID];
    SYNC();
    data[ID] = sized_at_launch[ID] + sized_at_launch[ID + 64];
}

KERNEL THREADS(32) one_wave_needs_no_barrier(int *data) {
    SHARED int tile[32];
    tile[ID] = data[ID];
    SYNC();
    data[ID] = tile[ID ^ 5];
}

KERNEL histogram(const u8 *in, u32 *out, u32 n) {
    SHARED u32 bins[256];
    bins[ID] = 0;
    SYNC();
    for (u32 i = ID; i < n; i += 256)
        __hip_atomic_fetch_add(bins + in[i], 1, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_WORKGROUP);
    SYNC();
    __hip_atomic_fetch_add(out + ID, bins[ID], __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT);
}

#define ATOMIC(name, T, operation, order, scope)                                                  \
    KERNEL name(T *data, T *out) {                                                                \
        out[ID] = __hip_atomic_##operation(data + ID, out[ID], order, __HIP_MEMORY_SCOPE_##scope); \
    }
ATOMIC(atomic_add, int, fetch_add, __ATOMIC_RELAXED, AGENT)
ATOMIC(atomic_max_u64, u64, fetch_max, __ATOMIC_RELAXED, AGENT)
ATOMIC(atomic_exchange, u32, exchange, __ATOMIC_ACQUIRE, AGENT)
ATOMIC(atomic_or_system, u32, fetch_or, __ATOMIC_SEQ_CST, SYSTEM)
ATOMIC(atomic_add_float, float, fetch_add, __ATOMIC_RELAXED, AGENT)
ATOMIC(atomic_min_double, double, fetch_min, __ATOMIC_RELAXED, WORKGROUP)
ATOMIC(atomic_add_byte, u8, fetch_add, __ATOMIC_RELAXED, AGENT)

KERNEL atomic_on_one_address(int *counter, int *out) {
    out[ID] = __hip_atomic_fetch_add(counter, out[ID], __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT);
}

KERNEL atomics_without_result(u64 *wide, u32 *narrow) {
    __hip_atomic_fetch_xor(wide + ID, narrow[ID], __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT);
    __hip_atomic_fetch_and(narrow + ID, wide[ID + 64], __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT);
}

KERNEL flat_atomic(int **pointers, int *out) {
    out[ID] = __hip_atomic_fetch_min(pointers[ID], ID, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT);
}

KERNEL wrapping_counters(u32 *data) {
    data[ID] = AMD(atomic_inc32)(data + 64 + ID, 9, __ATOMIC_RELAXED, "agent");
}

KERNEL lds_atomics(u64 *wide, float *real) {
    SHARED u64 largest[64];
    SHARED float sums[64];
    wide[ID] = __hip_atomic_fetch_max(largest + ID / 2, wide[ID], __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_WORKGROUP);
    real[ID] = __hip_atomic_fetch_add(sums + ID / 4, real[ID], __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_WORKGROUP);
}

KERNEL hash_table_insert(u64 *table, const u64 *keys, u32 mask) {
    u64 key = keys[ID];
    for (u32 slot = key * 2654435761u;; slot++) {
        u64 empty = 0;
        if (__hip_atomic_compare_exchange_strong(table + (slot & mask), &empty, key, __ATOMIC_RELAXED,
                                                 __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT))
            break;
    }
}

KERNEL publish(int *data, int *flag) {
    data[ID] = ID;
    __hip_atomic_store(flag, 1, __ATOMIC_RELEASE, __HIP_MEMORY_SCOPE_AGENT);
}

KERNEL await(int *data, int *flag) {
    while (!__hip_atomic_load(flag, __ATOMIC_ACQUIRE, __HIP_MEMORY_SCOPE_AGENT)) AMD(s_sleep)(2);
    data[ID] += 1;
}

KERNEL append_and_consume(int *out) {
    SHARED int length;
    out[AMD(ds_append)((LDS int *)&length)] = ID;
    out[ID] = AMD(ds_consume)((LDS int *)&length);
}

#if HAS(s_barrier_signal)
KERNEL split_barrier(int *data) {
    SHARED int tile[256];
    tile[ID] = data[ID];
    AMD(fence)(__ATOMIC_RELEASE, "workgroup", "local");
    AMD(s_barrier_signal)(-1);
    int other = data[ID + 256];
    AMD(s_barrier_wait)(-1);
    AMD(fence)(__ATOMIC_ACQUIRE, "workgroup", "local");
    data[ID] = tile[ID ^ 77] + other;
}

KERNEL first_at_the_barrier(int *data) {
    bool is_first = AMD(s_barrier_signal_isfirst)(-1);
    AMD(s_barrier_wait)(-1);
    if (is_first) data[ID] = AMD(s_get_barrier_state)(-1);
}
#endif

#if HAS(global_load_lds)
KERNEL global_to_lds(GLOBAL int *in, int *out) {
    SHARED int tile[64];
    AMD(global_load_lds)(in + ID, (LDS int *)tile, 4, 0, 0);
    AMD(s_waitcnt)(0); // See miscompiled.hip.
    out[ID] = tile[ID];
}

KERNEL buffer_to_lds(int *in, int *out, int n) {
    SHARED int tile[128];
    auto buffer = AMD(make_buffer_rsrc)(in, 0, n, 0x27000);
    int sum = 0;
    for (int i = 0; i < n; i++) {
        AMD(raw_ptr_buffer_load_lds)(buffer, (LDS int *)tile, 4, ID * 4, i * 512, 0, 0);
        AMD(raw_ptr_buffer_load_lds)(buffer, (LDS int *)tile + 64, 4, ID * 4, i * 512 + 256, 0, 0);
        AMD(s_waitcnt)(0);
        sum += tile[ID] * tile[ID + 64];
    }
    out[ID] = sum;
}

// The compiler knows that the two arrays are apart, and lets one be read while the other fills.
KERNEL two_arrays_to_lds(GLOBAL int *in, int *out) {
    SHARED int first[64], second[64];
    AMD(global_load_lds)(in + ID, (LDS int *)first, 4, 0, 0);
    AMD(global_load_lds)(in + ID + 64, (LDS int *)second, 4, 0, 0);
    int a = first[ID];
    AMD(sched_barrier)(0);
    out[ID] = a + second[ID];
}
#endif

#if HAS(ds_read_tr16_b64_v4i16)
KERNEL lds_read_transposed(short4 *data) {
    SHARED short4 tile[64];
    tile[ID] = data[ID];
    data[ID] = AMD(ds_read_tr16_b64_v4i16)((LDS short4 *)tile + ID);
}
#endif

#if HAS(global_load_async_to_lds_b128)
KERNEL asynchronous_copies(GLOBAL int4 *data, int4 *out) {
    SHARED int4 tile[64];
    AMD(global_load_async_to_lds_b128)(data + ID, (LDS int4 *)tile + ID, 0, 0);
    AMD(s_wait_asynccnt)(0);
    out[ID] = tile[ID];
    AMD(global_store_async_from_lds_b128)(data + ID + 64, (LDS int4 *)tile + ID, 0, 0);
}

KERNEL tensor_copy(int4 first, int8 second, short8 *out) {
    SHARED short8 tile[64];
    tile[ID] = out[ID];
    AMD(tensor_load_to_lds_d2)(first, second, 0);
    AMD(s_wait_tensorcnt)(0);
    out[ID] = AMD(ds_load_tr16_b128_v8i16)((LDS short8 *)tile + ID);
}
#endif
