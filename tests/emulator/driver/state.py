"""The registers and memory that the emulator's compiled instructions work on."""

from __future__ import annotations

import ctypes
import functools
import mmap
from collections.abc import Callable
from typing import Any, BinaryIO

from test.mockgpu.amd import emu

END = emu.ENDPGM_PC
NULL, EXEC, SCC = 124, emu.EXEC_LO.offset, emu.SCC.offset
GUARD = b"\xa5\x7e\xc5\x7f" * 1024
# A GPU's addresses are this process's own, so each region is mapped where the request puts it.
WINDOW = 1 << 24
MAP_NORESERVE = 0x4000
PRIVATE = mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS | MAP_NORESERVE


class Fault(Exception):
    """The code did something that it must not."""


class Lacks(Exception):
    """The emulator cannot run this instruction."""


def address_of(buffer: bytearray | mmap.mmap) -> ctypes.c_void_p:
    return ctypes.c_void_p(ctypes.addressof(ctypes.c_char.from_buffer(buffer)))


@functools.cache
def map_window(index: int) -> None:
    call = ctypes.CDLL(None).mmap
    call.restype = ctypes.c_size_t
    wanted, access = index * WINDOW, mmap.PROT_READ | mmap.PROT_WRITE
    size, offset = ctypes.c_size_t(WINDOW), ctypes.c_long(0)
    if call(ctypes.c_void_p(wanted), size, access, PRIVATE, -1, offset) != wanted:
        raise OSError(f"cannot map memory at {wanted:#x}")


class Memory:
    # The emulator also reads LDS for lanes that are off, whose addresses may be anything.
    lds = mmap.mmap(-1, (1 << 32) + WINDOW, PRIVATE)

    def __init__(self, regions: list[tuple[int, bytes]]) -> None:
        self.regions = [(address, address + len(data)) for address, data in regions]
        for address, data in regions:
            start, guarded = address - len(GUARD), GUARD + data + GUARD
            for index in range(start // WINDOW, (start + len(guarded)) // WINDOW + 1):
                map_window(index)
            ctypes.memmove(start, guarded, len(guarded))

    def holds(self, address: int, size: int) -> bool:
        return any(start <= address <= end - size for start, end in self.regions)

    def fetch(self, pc: int) -> bytes:
        if not self.holds(pc, 4):
            raise Fault(f"a jump to {pc:#x}, outside the code")
        return ctypes.string_at(pc, 16)

    def contents(self) -> list[bytes]:
        for start, end in self.regions:
            if any(ctypes.string_at(at, len(GUARD)) != GUARD for at in (start - len(GUARD), end)):
                raise Fault(f"a store into the guard zone of the buffer at {start:#x}")
        return [ctypes.string_at(start, end - start) for start, end in self.regions]


@functools.cache
def constants() -> bytes:
    """The emulator keeps the inline constants in the scalar file, after the registers."""
    return bytes(emu.WaveState(32)._sgpr_mv)


class Wave:
    def __init__(self, request: dict[str, Any], memory: Memory, source: BinaryIO) -> None:
        self.model: str = request["model"]
        self.size: int = request["wave"]
        self.lds_size: int = request["lds"]
        self.memory = memory
        self.routed = False

        scalars, vectors, accumulators = files = [
            bytearray(constants()),
            *(bytearray(256 * 4 * self.size) for _ in range(2)),
        ]
        self.given = [
            memoryview(scalars)[: 128 * 4],
            memoryview(scalars)[SCC * 4 :][:4],
            memoryview(vectors)[: request["vgprs"] * 4 * self.size],
            memoryview(accumulators)[: request["agprs"] * 4 * self.size],
        ]
        for part in self.given:
            part[:] = source.read(len(part))
        self.s, self.v = memoryview(scalars).cast("I"), memoryview(vectors).cast("I")
        self.counter = memoryview(scalars)[emu.PC_LO_IDX * 4 :][:8].cast("Q")
        self.pc = request["entry"]
        s, v, a = map(address_of, files)
        # In the order of the emulator's parameters. Global memory starts at 0; there is no scratch.
        self.arguments = [s, v, None, address_of(memory.lds), None, a]

    @property
    def pc(self) -> int:
        return self.counter[0]

    @pc.setter
    def pc(self, address: int) -> None:
        self.counter[0] = address

    @property
    def exec(self) -> int:
        return self.pair(EXEC) & ((1 << self.size) - 1)

    @exec.setter
    def exec(self, mask: int) -> None:
        for half in range(self.size // 32):
            self.s[EXEC + half] = mask >> 32 * half & 0xFFFFFFFF

    def pair(self, sgpr: int) -> int:
        return self.s[sgpr] | self.s[sgpr + 1] << 32

    def vgpr(self, number: int) -> memoryview:
        return self.v[number * self.size :][: self.size]

    def active(self, vgpr: int) -> list[int]:
        """The values in the lanes that are on."""
        mask = self.exec
        return [value for lane, value in enumerate(self.vgpr(vgpr)) if mask >> lane & 1]

    def registers(self) -> bytes:
        return b"".join(self.given)


# Runs one instruction.
Step = Callable[[Wave], None]
