// Work across lanes, and the special registers.
#include "common.h"

#define DPP(old, value, control) AMD(update_dpp)(old, value, control, 0xf, 0xf, false)
#define DPP_OR_ZERO(value, control) AMD(update_dpp)(0, value, control, 0xf, 0xf, true)

MAP(dpp_of_a_load, int, int, DPP(y, x, 0xb1))
MAP(dpp_of_a_sum, int, int, DPP(z, x + y, 0x111))
MAP(dpp_of_dpp, int, int, DPP(x, DPP(y, DPP(z, x * s, 0x140), 0x141), 0x1b))
MAP(dpp_of_a_wide_value, i64, i64, DPP(z, x + y, 0x121))
MAP(dpp_of_a_root, float, float, x + AS(float, DPP_OR_ZERO(AS(int, AMD(sqrtf)(y)), 0x101)))
MAP(dpp_with_masks, int, int, AMD(update_dpp)(x ^ y, z - s, 0x114, 0xa, 0x6, false))

KERNEL row_sum(int *data) {
    int x = data[ID];
    x += DPP_OR_ZERO(x, 0x111);
    x += DPP_OR_ZERO(x, 0x112);
    x += DPP_OR_ZERO(x, 0x114);
    x += DPP_OR_ZERO(x, 0x118);
    data[ID] = AMD(readlane)(x, 15) + AMD(readlane)(x, 31);
}

KERNEL dpp_round_a_loop(int *data, int n) {
    int x = data[ID];
#pragma nounroll
    for (int i = 0; i < n; i++) x = DPP_OR_ZERO(x, 0x122) * 3 + i;
    data[ID] = x;
}

KERNEL dpp_after_a_branch(int *data, int which) {
    int x = data[ID];
    if (x > which) x = DPP(x, x * 5, 0x4e), data[ID + 64] = x;
    data[ID] = DPP(x, x, 0x128);
}

#if HAS(permlane16)
MAP(dpp8, int, int, AMD(mov_dpp8)(x + y, 0x53977) + z)
MAP(dpp_row_share, int, int, DPP(x, y * z, 0x153) ^ DPP(y, x + s, 0x165))
MAP(permlane_in_a_row, u32, u32, AMD(permlane16)(x, y + z, s, 0x76543210, false, true))
MAP(permlane_across_rows, u32, u32, AMD(permlanex16)(x, x * y, AMD(readfirstlane)(z), s, true, false))

KERNEL permlane_under_a_comparison(u32 *data, u32 s) {
    u32 x = data[ID];
    if (x < ID) data[ID] = AMD(permlanex16)(x, x, s, s, false, false);
}
#else
MAP(dpp_across_the_wave, int, int, DPP(x, DPP(y, DPP(z, x + y, 0x142), 0x143), 0x138))
#endif
#if HAS(permlane64)
MAP(permlane_halves, u32, u32, AMD(permlane64)(x + y) + z)
#endif
#if HAS(permlane16_var)
MAP(permlane_by_lane, u32, u32, AMD(permlane16_var)(x, y * s, z + 1, false, false))
#endif
#if HAS(permlane16_swap)
MAP(swap_rows, u32, uint2, AMD(permlane16_swap)(x + s, y * z, false, false) + 1)
#endif
#if HAS(permlane32_swap)
MAP(swap_halves, u32, uint2, AMD(permlane32_swap)(x ^ y, z + s, false, false) * 3)
#endif
#if HAS(permlane_xor)
MAP(permlane_butterfly, int, int, AMD(permlane_xor)(x + y, s, 32) + AMD(permlane_bcast)(z, AMD(readfirstlane)(x), 16))
#endif

MAP(swizzle, int, int, AMD(ds_swizzle)(x + y, 0x041f) + AMD(ds_swizzle)(z, 0x801b))
MAP(pull_from_lanes, int, int, AMD(ds_bpermute)(x * 4, y) - AMD(ds_bpermute)(s, z))
MAP(push_to_lanes, int, int, AMD(ds_permute)(AMD(ds_permute)(x, y), z))

KERNEL butterfly_maximum(float *data) {
    float x = data[ID];
    for (int step = WAVE / 2; step; step /= 2)
        x = __builtin_fmaxf(x, AS(float, AMD(ds_bpermute)((ID ^ step) * 4, AS(int, x))));
    data[ID] = x;
}

extern "C" __attribute__((device)) int write_lane(int value, int lane, int old) __asm("llvm.amdgcn.writelane.i32");

MAP(first_lane, int, int, AMD(readfirstlane)(x + y) * z)
MAP(first_lane_to_scalar_work, int, int, (AMD(readfirstlane)(x * y) * s >> 3) + z)
MAP(lane_chosen_by_a_lane, int, int, AMD(readlane)(x, AMD(readfirstlane)(y)) + AMD(readlane)(z + 1, s))
MAP(lane_chosen_by_a_chain, int, int, AMD(readlane)(x, AMD(readlane)(y, AMD(readlane)(z, 3))))
MAP(write_a_lane, int, int, write_lane(s, 5, x + y) + z)
MAP(write_a_chosen_lane, int, int, write_lane(AMD(readlane)(x, 7), AMD(readfirstlane)(y), z))
MAP(count_votes, int, int, __builtin_popcountl(BALLOT(x < y)) + __builtin_ctzl(BALLOT(z == s) | 256))
MAP(rank_among_voters, float, u32, AMD(mbcnt_hi)((u64)BALLOT(x > y) >> 32, AMD(mbcnt_lo)(BALLOT(x > y), 0)))
MAP(vote_as_a_value, int, int, (int)BALLOT(x != y) + z)
MAP(wave_maximum, u32, u32, AMD(wave_reduce_max_u32)(x + y, 0) + z)

KERNEL any_and_all(int *data) {
    int x = data[ID];
    if (BALLOT(x < 0)) x = data[ID + 64];
    if (BALLOT(x > 9) == BALLOT(true)) data[ID] = x;
}

KERNEL each_distinct_value(const int *keys, int *out) {
    for (int key = keys[ID];;) {
        int first = AMD(readfirstlane)(key);
        if (first == key) {
            out[ID] = keys[first];
            break;
        }
    }
}

KERNEL compact(const int *in, int *out, int *length) {
    int x = in[ID], base = 0;
    u64 kept = BALLOT(x > 0);
    if (ID == 0) base = __hip_atomic_fetch_add(length, __builtin_popcountl(kept), __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT);
    if (x > 0) out[AMD(readfirstlane)(base) + AMD(mbcnt_hi)(kept >> 32, AMD(mbcnt_lo)(kept, 0))] = x;
}

#define INDEXED(name, index)                    \
    KERNEL name(float16 *data, float *out, int at) { \
        float16 values = data[ID];              \
        values[(index) & 15] = out[ID];         \
        out[ID] = values[((index) * 3) & 15];   \
        data[ID] = values;                      \
    }
INDEXED(index_registers, at)
INDEXED(index_registers_by_lane, at + ID)

KERNEL index_many_registers(int32 *data, int *out, int at) {
    int32 values = data[ID];
    values[at & 31] += 5;
    out[ID] = values[AMD(readfirstlane)(out[ID]) & 31];
}

KERNEL index_scalar_registers(const CONSTANT int16 *table, int *out, int at) {
    int16 values = *table + at;
    values[at & 15] = 7;
    out[ID] = values[GROUP & 15];
}

// A hardware register's field, as s_getreg and s_setreg name it. Register 1 is MODE.
#define FIELD(id, offset, size) ((id) | (offset) << 6 | ((size) - 1) << 11)

KERNEL read_the_mode(u32 *out) { out[ID] = AMD(s_getreg)(FIELD(1, 0, 8)) + AMD(s_getreg)(FIELD(2, 0, 4)); }

KERNEL set_then_read_the_mode(u32 *out, u32 mode) {
    AMD(s_setreg)(FIELD(1, 0, 3), AMD(readfirstlane)(mode));
    out[ID] = AMD(s_getreg)(FIELD(1, 0, 8));
}

KERNEL set_the_mode_twice(float *data) {
    AMD(s_setreg)(FIELD(1, 0, 2), 1);
    AMD(s_setreg)(FIELD(1, 4, 2), GROUP);
    data[ID] *= 3;
}

KERNEL round_upwards(float *data, int mode) {
    __builtin_set_flt_rounds(mode);
    data[ID] += __builtin_flt_rounds();
}

KERNEL interrupt_the_host(int *data, int code) {
    data[ID] = code;
    AMD(s_sendmsg)(1, code);
    AMD(s_sendmsg)(1, AMD(readfirstlane)(data[ID + 64]));
}

KERNEL trace(int *data, int code) {
    AMD(s_setprio)(2);
    AMD(s_ttracedata)(code + 1);
    data[ID] += 1;
    AMD(s_setprio)(0);
}

KERNEL time_a_load(const int *in, u64 *out) {
    u64 start = __builtin_readcyclecounter();
    int x = in[ID];
    out[x] = __builtin_readcyclecounter() - start + __builtin_readsteadycounter();
}

#if HAS(s_sendmsg_rtn)
KERNEL ask_by_message(u64 *out) { out[ID] = AMD(s_sendmsg_rtn)(128) + AMD(s_sendmsg_rtnl)(131); }
#endif

KERNEL where_am_i(u64 *out, int **pointers) {
    out[ID] = AMD(s_getpc)() + AMD(read_exec)() + AMD(is_shared)(pointers[ID]) + *(CONSTANT u32 *)AMD(dispatch_ptr)();
}
