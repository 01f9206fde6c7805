"""Checks an access before it runs, since the emulator would use any address as it is."""

import re
from typing import Any

from state import NULL, Fault, Step, Wave

WORDS = {"byte": 1, "short": 2, "dword": 4}


def size_of(name: str) -> int:
    """The bytes that a lane moves."""
    if found := re.search(r"(byte|short|dword)(?:x(\d+))?", name):
        return WORDS[found[1]] * int(found[2] or 1)
    return int(re.findall(r"_b?[biuf](\d+)", name)[0]) // 8 * (2 if "_pk_" in name else 1)


def immediate(inst: Any) -> int:
    name = "ioffset" if hasattr(inst, "ioffset") else "offset"
    sign = (getattr(type(inst), name).mask + 1) // 2
    return int((getattr(inst, name) ^ sign) - sign)


def scalar_addresses(inst: Any, wave: Wave) -> list[int]:
    offset = wave.s[inst.soffset.offset] if getattr(inst, "soffset_en", True) else 0
    return [wave.pair(inst.sbase.offset) + offset + immediate(inst)]


def global_addresses(inst: Any, wave: Wave) -> list[int]:
    vgpr = (inst.vaddr if hasattr(inst, "vaddr") else inst.addr).offset - 256
    if inst.saddr.offset < NULL:
        base = wave.pair(inst.saddr.offset) + immediate(inst)
        return [base + offset for offset in wave.active(vgpr)]
    halves = zip(wave.active(vgpr), wave.active(vgpr + 1))
    return [(low | high << 32) + immediate(inst) for low, high in halves]


def lds_addresses(inst: Any, name: str, wave: Wave) -> list[int]:
    offsets = [inst.offset1 << 8 | inst.offset0]
    if re.search("read2|write2|2addr", name):
        stride = size_of(name) * (64 if re.search("st64|stride64", name) else 1)
        offsets = [inst.offset0 * stride, inst.offset1 * stride]
    return [base + offset for base in wave.active(inst.addr.offset - 256) for offset in offsets]


def checked(inst: Any, name: str, run: Step) -> Step:
    """`run`, after a check if it is a scalar, global or LDS access."""
    if not re.match(r"s_load|global_(load|store|atomic)|ds_(?!b?permute)", name):
        return run
    size = size_of(name)

    def in_lds(wave: Wave) -> None:
        if (last := max(lds_addresses(inst, name, wave), default=-size)) + size > wave.lds_size:
            raise Fault(f"{name} at {last:#x} is outside the {wave.lds_size} bytes of LDS")
        run(wave)

    def in_memory(wave: Wave) -> None:
        addresses = (scalar_addresses if name[0] == "s" else global_addresses)(inst, wave)
        if addresses and not wave.memory.holds(
            min(addresses), max(addresses) - min(addresses) + size
        ):
            span = f"{min(addresses):#x} to {max(addresses):#x}"
            raise Fault(f"{name} at {span} is outside every buffer")
        run(wave)

    return in_lds if name.startswith("ds_") else in_memory
