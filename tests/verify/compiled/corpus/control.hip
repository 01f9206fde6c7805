// Branches, loops and calls.
#include "common.h"

KERNEL load_on_one_side(const int *a, const int *b, int *out) {
    int value = a[ID];
    if (ID & 1) value = b[ID];
    out[ID] = value;
}

KERNEL uniform_diamond(const float *a, const float *b, float *out, int which) {
    float x = a[ID], y;
    if (which) y = b[ID] + b[ID + 64];
    else y = 2, out[ID + 64] = 0;
    out[ID] = x * y;
}

KERNEL nested_divergence(const int *in, int *out) {
    int x = in[ID];
    if (x > 0) {
        if (in[x] & 1) out[x] = 1;
        else out[in[x + 1]] = x;
    } else if (x < -9) {
        out[ID] = in[-x];
    }
}

KERNEL early_returns(const int *in, int *out, int n) {
    if (GROUP > n) return;
    int x = in[ID];
    if (x == n) return;
    int y = in[x];
    if (y < 0) AMD(endpgm)();
    out[ID] = x + y;
}

KERNEL unused_on_one_path(const int *in, int *out, int which) {
    int x = in[ID];
    AMD(sched_barrier)(0);
    if (which > 3) out[ID + 64] = x;
    out[ID] = ID * which;
}

KERNEL uniform_float_branch(const CONSTANT double *in, double *out, double limit) {
    for (int i = 0; in[i] < limit; i++) out[ID + i] = in[i + 1];
}

KERNEL collatz(const u32 *in, u32 *out) {
    u32 steps = 0;
    for (u32 x = in[ID]; x > 1; steps++) x = x & 1 ? 3 * x + 1 : x / 2;
    out[ID] = steps;
}

KERNEL mandelbrot(const float2 *points, int *out, int limit) {
    float2 c = points[ID], z = 0;
    int i = 0;
    for (; i < limit && z.x * z.x + z.y * z.y < 4; i++) z = float2{z.x * z.x - z.y * z.y, 2 * z.x * z.y} + c;
    out[ID] = i;
}

KERNEL binary_search(const i64 *sorted, const i64 *keys, int *out, int n) {
    int low = 0, high = n;
    while (low < high) {
        int middle = (low + high) / 2;
        if (sorted[middle] < keys[ID]) low = middle + 1;
        else high = middle;
    }
    out[ID] = low;
}

KERNEL sparse_product(const int *rows, const int *columns, const double *values, const double *x, double *y) {
    double sum = 0;
    for (int at = rows[ID]; at < rows[ID + 1]; at++) sum += values[at] * x[columns[at]];
    y[ID] = sum;
}

KERNEL break_and_continue(const i8 *text, int *out, int n) {
    int count = 0;
    for (int i = ID; i < n; i++) {
        if (text[i] == ' ') continue;
        if (!text[i + 1]) break;
        count += text[i + 2];
    }
    out[ID] = count;
}

KERNEL nested_loops(const float *in, float *out, int rows, int columns) {
    for (int row = 0; row < rows; row++) {
        float scale = in[row * 64 + ID], sum = 0;
        for (int column = 0; column < columns; column++) sum += scale * in[column + ID];
        out[row * 64 + ID] = sum;
    }
}

KERNEL load_before_a_storing_loop(const int *__restrict in, int *__restrict out, int n) {
    int x = in[ID];
    for (int i = 0; i < n; i++) out[i * 64 + ID] = x + i;
}

KERNEL insertion_sort(int *data, int n) {
    int *own = data + ID * n;
    for (int i = 1; i < n; i++) {
        int key = own[i], at = i;
        for (; at && own[at - 1] > key; at--) own[at] = own[at - 1];
        own[at] = key;
    }
}

KERNEL loop_with_two_entries(const int *in, int *out, int start) {
    int x = in[ID], i = 0;
    if (start) goto second;
first:
    x += in[x];
second:
    out[i++] = x;
    if (x & 3) goto first;
}

#define SWITCH(name, selector)                       \
    KERNEL name(const int *in, int *out, int mode) { \
        int x = in[ID];                              \
        switch (selector) {                          \
        case 0: x += in[x]; break;                   \
        case 1: out[x] = 1;                          \
        case 2: x *= x; break;                       \
        case 5: x = in[ID + 64] - in[ID + 128]; break; \
        case 9: return;                              \
        default: x = mode;                           \
        }                                            \
        out[ID] = x;                                 \
    }
SWITCH(uniform_switch, mode)
SWITCH(divergent_switch, x & 15)

KERNEL trap_on_bad_input(const int *in, int *out) {
    if (in[ID] < 0) __builtin_trap();
    out[ID] = in[in[ID]];
}

CALLED float polynomial(float x, float y) { return (x * y + 2) * x - y; }
CALLED int fetch(const int *from, int at) { return from[at]; }
CALLED void put(int4 *to, int4 value) { *to = value; }
CALLED int fetch_twice(const int *from, int at) { return fetch(from, fetch(from, at)) + at; }
CALLED int fetch_last(const int *from, int at) { return fetch(from + 1, at * 2); }
CALLED int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }
CALLED float reciprocal(float x) { return AMD(rcpf)(x); }
CALLED int lane_and_group() { return ID + GROUP; }
CALLED int on_the_stack(int32 a, int4 b) { return a.s0 + a[31] + b.x * b.w; }
CALLED void fill(int *to, int n) {
    for (int i = 0; i < n; i++) to[i] = i * n;
}

KERNEL call_arithmetic(float *data) { data[ID] = polynomial(data[ID], data[ID + 64]) + data[ID + 128]; }
KERNEL call_a_load(const int *in, int *out) { out[ID] = fetch(in, ID) + in[ID + 64]; }
KERNEL call_a_store(int4 *data) { put(data + ID, data[ID + 64]); }
KERNEL call_within_a_call(const int *in, int *out) { out[ID] = fetch_twice(in, ID); }
KERNEL call_as_a_tail(const int *in, int *out) { out[ID] = fetch_last(in, ID); }
KERNEL call_recursively(int *data) { data[ID] = fibonacci(data[ID]); }
KERNEL call_for_ids(int *out) { out[lane_and_group()] = 1; }
KERNEL call_with_a_stack(const int32 *a, int4 *b) { b[ID].x = on_the_stack(a[ID], b[ID]); }

KERNEL call_in_a_loop(float *data, int n) {
    for (int i = 0; i < n; i++)
        if (data[i + ID] > 0) data[ID] += reciprocal(data[i + ID]);
}

KERNEL call_with_a_private_array(int *out, int n) {
    int own[12];
    fill(own, n);
    out[ID] = own[ID % 12];
}

KERNEL call_through_a_pointer(const int *in, int *out, int which) {
    out[ID] = (which ? fetch : fetch_twice)(in, ID);
}

KERNEL call_for_each_lane(const int *in, int *out) { out[ID] = (in[ID] ? fetch : fetch_last)(in, ID); }
