"""Moves values between lanes where the emulator cannot. The arithmetic stays the emulator's.

It lacks `ds_swizzle_b32`, the swaps, and some DPP controls. It also runs DPP a lane at a time, so
that a result in place feeds later lanes, and writes to lanes that the control leaves out.
"""

from __future__ import annotations

import array
import struct
from collections.abc import Callable
from typing import Any

from state import Lacks, Step, Wave, address_of

DPP, LITERAL, IDENTITY = 0xFA, 0xFF, 0xE4
# Holds the routed operand for one instruction. A 16-bit instruction can name no higher VGPR.
SPARE = 127


def dpp_source(control: int, lane: int, size: int) -> int | None:
    """The lane that a DPP control has `lane` read, if there is one."""
    row, place, count = lane & ~15, lane & 15, control & 15
    if control < 0x100:
        return lane & ~3 | control >> 2 * (lane & 3) & 3
    sources = {
        0x100 + count: lane + count if place + count < 16 else None,
        0x110 + count: lane - count if place >= count else None,
        0x120 + count: row | (place - count) & 15,
        0x130: lane + 1 if lane + 1 < size else None,
        0x134: (lane + 1) % size,
        0x138: lane - 1 if lane else None,
        0x13C: (lane - 1) % size,
        0x140: lane ^ 15,
        0x141: lane ^ 7,
        0x142: row - 1 if row else None,
        0x143: 31 if lane > 31 else None,
        0x150 + count: row | count,
        0x160 + count: lane ^ count,
    }
    return sources[control]


def dpp(code: bytes, is_vop3: bool, emulate: Callable[[bytes], Step]) -> Step:
    first, second, third = struct.unpack_from("<3I", code)
    word = third if is_vop3 else second
    vgpr, control, masks = word & 255, word >> 8 & 0x1FF, word >> 24
    fetches_inactive, reads_zero = word >> 18 & 1, word >> 19 & 1
    if is_vop3:
        plain = struct.pack("<2I8x", first, second & ~0x1FF | 256 + SPARE)
    else:
        plain = struct.pack("<2I8x", first, 0xFF000000 | word & 0xF00000 | IDENTITY << 8 | SPARE)
    is_total = control < 0x100 or control >> 4 == 0x12 or control in (0x140, 0x141)
    is_emulated = is_total and masks == 0xFF and not is_vop3 and first >> 17 & 255 != vgpr
    whole, arithmetic = emulate(code) if is_emulated else None, emulate(plain)
    text = bytearray(plain)

    def run(wave: Wave) -> None:
        pc, mask, values = wave.pc, wave.exec, wave.vgpr(vgpr).tolist()
        if whole and mask + 1 == 1 << wave.size:
            return whole(wave)
        spare, written = wave.vgpr(SPARE), 0
        kept = array.array("I", spare)
        for lane in range(wave.size):
            source = dpp_source(control, lane, wave.size)
            if source is not None and not (fetches_inactive or mask >> source & 1):
                source = None
            spare[lane] = 0 if source is None else values[source]
            is_enabled = masks >> 4 + lane // 16 & masks >> lane // 4 % 4 & 1
            written |= (is_enabled and (reads_zero or source is not None)) << lane
        wave.pc, wave.exec = address_of(text).value or 0, mask & written
        arithmetic(wave)
        wave.pc, wave.exec, spare[:] = pc + (12 if is_vop3 else 8), mask, kept
        wave.routed = True

    return run


def moves(size: int, sources: Callable[[int], list[tuple[int, int, int]]]) -> Step:
    """An instruction that copies. `sources` gives a lane's: to a VGPR, from a VGPR and a lane."""

    def run(wave: Wave) -> None:
        mask = wave.exec
        values = [
            (to, lane, wave.vgpr(vgpr)[source] if mask >> source & 1 else 0)
            for lane in range(wave.size)
            if mask >> lane & 1
            for to, vgpr, source in sources(lane)
        ]
        for to, lane, value in values:
            wave.vgpr(to)[lane] = value
        wave.pc += size
        wave.routed = True

    return run


def with_literal(code: bytes, emulated: Step) -> Step:
    """The emulator looks for a permlane's literal among the inline constants."""

    def run(wave: Wave) -> None:
        (wave.s[LITERAL],) = struct.unpack_from("<I", code, 8)
        emulated(wave)

    return run


def routed(inst: Any, name: str, code: bytes, emulate: Callable[[bytes], Step]) -> Step | None:
    """How to run an instruction that needs help, or None for any other."""
    kind = type(inst).__name__
    if kind.endswith("DPP16") or (kind.startswith("VOP3") and inst.src0.offset == DPP):
        return dpp(code, kind.startswith("VOP3"), emulate)
    if name in ("v_permlane16_b32", "v_permlanex16_b32"):
        return with_literal(code, emulate(code))
    if name == "ds_swizzle_b32":
        pattern = inst.offset1 << 8 | inst.offset0
        if pattern >> 15:
            raise Lacks("this mode of `ds_swizzle_b32`")
        keep, add, flip = pattern & 31 | 32, pattern >> 5 & 31, pattern >> 10
        to, vgpr = inst.vdst.offset - 256, inst.addr.offset - 256
        return moves(8, lambda lane: [(to, vgpr, (lane & keep | add) ^ flip)])
    if name in ("v_permlane16_swap_b32", "v_permlane32_swap_b32"):
        # The upper lanes of the first operand change places with the lower lanes of the second.
        far, upper, lower = int(name[10:12]), inst.vdst.offset - 256, inst.src0.offset - 256
        return moves(
            inst.size(),
            lambda lane: [(upper, lower, lane ^ far) if lane & far else (lower, upper, lane ^ far)],
        )
    return None
