// Global, flat, buffer, scratch and scalar accesses.
#include "common.h"

#define COPY(name, T) \
    KERNEL name(const T *in, T *out) { out[ID] = in[ID] + in[ID * 3 + 1]; }
COPY(copy_u8, u8)
COPY(copy_i16, i16)
COPY(copy_u64, u64)
COPY(copy_int3, int3)
COPY(copy_float4, float4)
COPY(copy_int16, int16)

KERNEL saxpy(float a, const float *x, float *y, u32 n) {
    u32 i = GROUP * AMD(workgroup_size_x)() + ID;
    if (i < n) y[i] = a * x[i] + y[i];
}

KERNEL grid_stride(const float *in, float *out, u32 n) {
    for (u32 i = GROUP * 256 + ID; i < n; i += AMD(grid_size_x)()) out[i] = in[i] * in[n - i];
}

KERNEL three_dimensions(float *out, int width, int height) {
    int x = GROUP * 8 + ID, y = AMD(workgroup_id_y)() * 8 + AMD(workitem_id_y)();
    int z = AMD(workgroup_id_z)() * 4 + AMD(workitem_id_z)();
    out[(z * height + y) * width + x] += 1;
}

KERNEL gather(const int *index, const double *in, double *out) { out[ID] = in[index[index[ID]]]; }

KERNEL scatter(const u16 *index, const float2 *in, float2 *out) { out[index[ID]] = in[ID].yx; }

struct Node {
    Node *next;
    int value;
};

KERNEL chase_pointers(Node **heads, int *out) {
    int sum = 0;
    for (Node *node = heads[ID]; node; node = node->next) sum += node->value;
    out[ID] = sum;
}

KERNEL chase_scalar_pointers(const CONSTANT u32 *next, u32 *out, u32 at) {
    u32 steps = 0;
    for (; at; at = next[at]) steps++;
    out[ID] = steps;
}

KERNEL stencil(const float *__restrict in, float *__restrict out, int width) {
    const float *at = in + GROUP * width + ID;
    out[ID] = 4 * at[0] - at[-1] - at[1] - at[-width] - at[width] + at[width + 1] * at[-width - 1];
}

KERNEL prefetch_in_a_loop(const float4 *in, float4 *out, int n) {
    float4 now = in[ID], next = in[ID + 64], sum = 0;
    for (int i = 2; i < n; i++) {
        float4 later = in[ID + 64 * i];
        sum += now * now;
        now = next;
        next = later;
    }
    out[ID] = sum + now + next;
}

KERNEL many_loads_in_flight(const int *__restrict in, int *__restrict out, int stride) {
    int values[24], sum = 0;
#pragma unroll
    for (int i = 0; i < 24; i++) values[i] = in[ID + i * 70];
    AMD(sched_barrier)(0);
#pragma unroll
    for (int i = 0; i < 24; i++) sum = (sum ^ values[i]) * stride;
    out[ID] = sum;
}

KERNEL loads_between_stores(int *a, int *b, int *c) {
    int x = a[ID];
    b[ID] = 1;
    int y = c[ID];
    b[ID + 64] = x;
    int z = a[ID + 64];
    c[ID] = y;
    b[ID + 128] = z;
}

KERNEL wide_store_then_overwrite(float4 *out, int n) {
    float4 value = ID;
    for (int i = 0; i < n; i++) {
        out[ID + 64 * i] = value;
        value = value * 3 + 1;
    }
}

KERNEL halves_into_one_register(const i16 *in, short2 *out) {
    out[ID] = short2{in[ID], in[ID * 5 + 99]} + short2{1, 2};
}

KERNEL bytes_into_halves(const u8 *in, const i8 *other, short2 *out) {
    short2 value = out[ID];
    value.y = in[ID];
    out[ID] = value;
    value.x = other[ID];
    out[ID + 64] = value;
}

KERNEL store_high_halves(const half2 *in, f16 *out, u8 *bytes) {
    half2 value = in[ID] * in[ID + 64];
    out[ID] = value.y;
    bytes[ID] = AS(u32, value) >> 16;
}

struct __attribute__((packed)) Unaligned {
    u8 tag;
    u32 word;
    u16 half;
    u64 wide;
};

KERNEL unaligned_fields(Unaligned *items) {
    Unaligned *item = items + ID;
    item->wide += item->word * item->half + item->tag;
}

KERNEL copy_a_struct(const char *in, char *out) { __builtin_memcpy(out + ID * 52, in + ID * 60, 52); }

KERNEL copy_any_length(const char *in, char *out, u32 n) { __builtin_memcpy(out + ID * n, in, n); }

KERNEL nontemporal(const float4 *in, float4 *out) {
    __builtin_nontemporal_store(__builtin_nontemporal_load(in + ID) * 2, out + ID);
}

KERNEL volatile_accesses(volatile int *flag, int *out) {
    int first = flag[ID];
    flag[ID + 64] = first;
    out[ID] = flag[0] + first;
}

KERNEL flat_or_shared(float *global, float *out, int which) {
    SHARED float tile[64];
    float *either = ID & which ? global : tile;
    either[ID] = out[ID];
    out[ID] = either[63 - ID] + either[ID / 2];
}

KERNEL flat_among_others(int **pointers, int *out) {
    SHARED int tile[64];
    int *unknown = pointers[ID];
    int a = out[ID], b = *unknown, c = tile[ID];
    tile[63 - ID] = a;
    out[ID] = c;
    unknown[5] = b + unknown[9];
}

KERNEL flat_halves(i16 **pointers, short2 *out) {
    i16 *unknown = pointers[ID];
    out[ID] = short2{unknown[0], unknown[7]};
}

KERNEL flat_or_private(int *global, int *out, int which) {
    int own[4] = {1, 2, 3, which};
    int *either = ID & which ? global : own;
    out[ID] = either[ID & 3];
}

#define PRIVATE_ARRAY(name, T)                               \
    KERNEL name(const int *index, T *data, int n) {          \
        T own[160];                                          \
        for (int i = 0; i < n; i++) own[index[i]] = data[i]; \
        data[ID] = own[index[ID]] + own[n];                  \
    }
PRIVATE_ARRAY(scratch_u8, u8)
PRIVATE_ARRAY(scratch_f16, f16)
PRIVATE_ARRAY(scratch_float, float)
PRIVATE_ARRAY(scratch_int4, int4)

KERNEL scratch_of_any_size(int *data, int n) {
    int *own = (int *)__builtin_alloca(n * 4);
    own[ID % n] = data[ID];
    data[ID] = own[data[0]];
}

struct Arguments {
    int words[20];
    double scale;
    u8 byte;
    i16 half;
};

KERNEL many_arguments(Arguments a, double *out, u8 b, i16 c) {
    out[ID] = (a.words[0] + a.words[7] * a.words[19] + a.byte * b + a.half * c) * a.scale;
}

KERNEL scalar_table(const CONSTANT int16 *table, int *out, int row) {
    int16 a = table[row], b = table[a.s3];
    out[ID] = a.s0 * b.s1 + a.sf * b.se + (a.s7 ^ b.s8) * ID;
}

KERNEL scalar_loads_in_a_loop(const CONSTANT float *weights, float *data, int n) {
    float sum = 0;
    for (int i = 0; i < n; i++) sum += weights[i] * data[ID + i] + weights[2 * i + 9];
    data[ID] = sum;
}

KERNEL scalar_bytes(const CONSTANT u8 *bytes, const CONSTANT i16 *halves, int *out) {
    out[ID] = bytes[GROUP] + halves[bytes[3]];
}

__attribute__((constant, visibility("hidden"))) int primes[8] = {2, 3, 5, 7, 11, 13, 17, 19};
__attribute__((device, visibility("hidden"))) int counters[64];

KERNEL variables(int at) { counters[ID] += primes[at] * primes[ID & 7]; }

KERNEL address_from_a_lane(const u64 *addresses, int *out) {
    u64 address = addresses[ID];
    u64 low = (u32)AMD(readfirstlane)(address), high = AMD(readfirstlane)(address >> 32);
    out[ID] = ((GLOBAL int *)(high << 32 | low))[ID] + *(CONSTANT int *)(high << 32 | low);
}

#define BUFFER(pointer, bytes) AMD(make_buffer_rsrc)((void *)(pointer), 0, bytes, 0x27000)
#define BUFFER_COPY(name, bits)                                                   \
    KERNEL name(char *in, char *out, int n, int offset) {                         \
        auto a = AMD(raw_buffer_load_b##bits)(BUFFER(in, n), ID * 16, 0, 0);      \
        auto b = AMD(raw_buffer_load_b##bits)(BUFFER(in, n), ID * 32, offset, 0); \
        AMD(raw_buffer_store_b##bits)(a + b, BUFFER(out, n), ID * 16, 0, 0);      \
        AMD(raw_buffer_store_b##bits)(a * b, BUFFER(out, n), ID * 32, offset, 0); \
    }
BUFFER_COPY(buffer_b8, 8)
BUFFER_COPY(buffer_b16, 16)
BUFFER_COPY(buffer_b32, 32)
BUFFER_COPY(buffer_b96, 96)
BUFFER_COPY(buffer_b128, 128)

KERNEL buffer_for_each_lane(char **pointers, u32 *out) {
    out[ID] = AMD(raw_buffer_load_b32)(BUFFER(pointers[ID], 256), ID * 4, 0, 0);
}

KERNEL buffer_offset_from_a_lane(char *in, const int *offsets, uint2 *out) {
    out[ID] = AMD(raw_buffer_load_b64)(BUFFER(in, 4096), ID * 8, AMD(readfirstlane)(offsets[ID]), 0);
}

KERNEL buffer_atomic(char *data, int *out) {
    out[ID] = AMD(raw_ptr_buffer_atomic_add_i32)(out[ID], BUFFER(data, 256), ID * 4, 0, 0);
    AMD(raw_ptr_buffer_atomic_add_i32)(1, BUFFER(data, 256), ID * 8, 0, 0);
}

#if HAS(global_load_tr_b128_v8i16)
KERNEL load_transposed(GLOBAL short8 *in, short8 *out) {
    out[ID] = AMD(global_load_tr_b128_v8i16)(in + ID) + AMD(global_load_tr_b128_v8i16)(in + ID + 32);
}
#endif

#if HAS(s_prefetch_data)
KERNEL scalar_prefetch(const int *in, int *out, u32 n) {
    AMD(s_prefetch_data)(in + n, n & 31);
    out[ID] = in[ID];
}
#endif

#if HAS(global_prefetch)
KERNEL vector_prefetch(GLOBAL int *in, int *out) {
    AMD(global_prefetch)(in + out[ID], 8);
    out[ID] = in[ID] + AMD(global_load_monitor_b32)(in + ID * 2, 10);
}
#endif

#if HAS(cluster_load_b64)
KERNEL cluster_load(GLOBAL int2 *in, int2 *out, int mask) {
    out[ID] = AMD(cluster_load_b64)(in + ID, 0, mask) + (int)AMD(cluster_id_x)();
}
#endif
