"""Runs waves on tinygrad's emulator for tests/emulator/machine.rs, which gives their whole state.

A request is a line of JSON, then the bytes of each region of memory, then for each work-group its
LDS and each wave's registers. The reply is a line of JSON, then the same bytes after the run.
"""

import json
import sys
from typing import Any, BinaryIO

from instructions import Instruction, decode
from state import END, Fault, Lacks, Memory, Wave

MAX_STEPS = 200_000


def run_group(waves: list[Wave], program: dict[int, Instruction]) -> None:
    """Runs one wave at a time as far as it can go, so that a missing barrier shows."""
    for _ in range(MAX_STEPS):
        waves = [wave for wave in waves if wave.pc != END]
        if not waves:
            return
        for wave in waves:
            run_to_barrier(wave, program)
    raise Fault("the work-group does not end")


def run_to_barrier(wave: Wave, program: dict[int, Instruction]) -> None:
    for _ in range(MAX_STEPS):
        if (pc := wave.pc) == END:
            return
        if pc not in program:
            program[pc] = decode(wave.memory.fetch(pc), wave.model, wave.size)
        program[pc].run(wave)
        if program[pc].is_barrier:
            return
    raise Fault("a wave does not end")


def serve(request: dict[str, Any], requests: BinaryIO, replies: BinaryIO) -> None:
    memory = Memory([(address, requests.read(size)) for address, size in request["regions"]])
    groups = []
    for _ in range(request["groups"]):
        lds = requests.read(request["lds"])
        waves = [Wave(request, memory, requests) for _ in range(request["waves"])]
        groups.append((lds, waves))

    program: dict[int, Instruction] = {}
    reply: dict[str, Any] = {}
    after = []
    try:
        for index, (lds, waves) in enumerate(groups):
            memory.lds[: len(lds)] = lds
            # Either end of a group may be ahead.
            run_group(waves[:: -1 if index % 2 else 1], program)
            after += [memory.lds[: len(lds)], *(wave.registers() for wave in waves)]
        after = memory.contents() + after
        reply["Ran"] = {"routed": any(wave.routed for _, waves in groups for wave in waves)}
    except (Fault, Lacks) as stop:
        reply[type(stop).__name__], after = str(stop), []
    replies.write(b"".join([json.dumps(reply).encode(), b"\n", *after]))
    replies.flush()


while line := sys.stdin.buffer.readline():
    serve(json.loads(line), sys.stdin.buffer, sys.stdout.buffer)
