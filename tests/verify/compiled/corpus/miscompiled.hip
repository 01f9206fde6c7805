// At -O2 clang 22 reads the tile without waiting for the load to it.
#include "common.h"

KERNEL read_right_after_a_load_to_lds(GLOBAL int *in, int *out) {
    SHARED int tile[64];
    AMD(global_load_lds)(in + ID, (LDS int *)tile, 4, 0, 0);
    out[ID] = tile[ID];
}
