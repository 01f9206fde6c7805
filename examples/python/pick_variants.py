"""A kernel generator that asks the toolchain which instructions to write, and names no chip.

Run it as `python pick_variants.py gfx906 gfx942 gfx1100`.
"""

import sys

import asmcaps

# Ways to do v0 += v1 * v2 in f32, the shortest first.
MULTIPLY_ADD = [
    "v_fmac_f32 v0, v1, v2",
    "v_fma_f32 v0, v1, v2, v0",
]
# Ways to clear v[4:5].
CLEAR_PAIR = [
    "v_mov_b64 v[4:5], 0",
    "v_pk_mov_b32 v[4:5], 0, 0",
    "v_mov_b32 v4, 0\nv_mov_b32 v5, 0",
]
STEPS = [MULTIPLY_ADD, CLEAR_PAIR]


def main(targets: list[str]) -> None:
    # One call, and so one batch for each target, however many candidates there are.
    candidates = [way for ways in STEPS for way in ways]
    checked = dict(zip(candidates, asmcaps.check(candidates, targets)))

    for answer in asmcaps.evaluate("op.dot4_i32_i8", targets).answers:
        target = answer.config
        lines = [next(way for way in ways if target in checked[way].qualifying) for ways in STEPS]
        # A built-in operation picks its own variant, and means the same on every chip.
        if answer.holds:
            lines.append("{{ op.dot4_i32_i8('v3', 'v1', 'v2', 'v3', tmp='v6', tmp2='v7') }}")
        print(f"; {target}: the dot product is `{answer.variant}`")
        print(asmcaps.generate("\n".join(lines), target).source)


if __name__ == "__main__":
    main(sys.argv[1:])
