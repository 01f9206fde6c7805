"""Has the emulator decode and compile each instruction, and keeps what it compiled on disk."""

import functools
import hashlib
import os
import pickle
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import lanes
from bounds import checked
from state import NULL, Lacks, Step, Wave
from test.mockgpu.amd import emu
from tinygrad.device import Device

SOURCES = b"".join(map(Path.read_bytes, sorted(Path(emu.__file__).parent.glob("*.py"))))
VERSION = hashlib.sha256(SOURCES + Path(__file__).read_bytes()).hexdigest()[:16]
CACHE = Path(os.environ["CACHEDB"]).parent / VERSION


@dataclass
class Instruction:
    run: Step
    is_barrier: bool = False


@dataclass
class Compiled:
    """Host code for the instructions whose bits under `mask` are `bits`."""

    bits: int
    mask: int
    parameters: tuple[int, ...]
    elf: Any

    @functools.cached_property
    def program(self) -> Any:
        return Device["CPU"].runtime(self.elf)


@functools.cache
def compiled_in(folder: Path) -> list[Compiled]:
    folder.mkdir(parents=True, exist_ok=True)
    return [pickle.loads(file.read_bytes()) for file in folder.glob("*.pickle")]


def compile_anew(inst: Any, code: bytes, model: str, wave_size: int, folder: Path) -> Compiled:
    # The emulator ties the wave size to the model, and the width of a lane mask to that.
    if wave_size == 64 and "CNDMASK" in inst.op_name:
        inst.canonical_op_bits["s2"] = 64
    # With vector stores, the C that it writes for an integer MFMA does not compile.
    Device["CPU"].renderer.supports_float4 = False
    emu._wave_size, decoder = lambda _: wave_size, emu.decode_inst
    emu.decode_inst = lambda *_: inst
    try:
        program, _ = emu._get_runner.__wrapped__(code, model)
    except (AssertionError, KeyError, RuntimeError, TypeError, ValueError) as error:
        raise Lacks(f"`{name_of(inst)}`") from error
    finally:
        emu.decode_inst = decoder
    _, bits, mask, _, _ = emu._canonical_runner_cache.pop()
    compiled = Compiled(bits, mask, tuple(program.arg.globals), program.to_elf())
    compiled_in(folder).append(compiled)
    unfinished = folder / str(os.getpid())
    unfinished.write_bytes(pickle.dumps(compiled))
    unfinished.rename(folder / f"{bits:x}.pickle")
    return compiled


def name_of(inst: Any) -> str:
    return str(emu._op_name(inst)).lower().removesuffix("_e32").removesuffix("_e64")


def parse(code: bytes, model: str) -> Any:
    try:
        inst = emu.decode_inst(code, model)
        name_of(inst)
    except ValueError as error:
        raise Lacks(f"this encoding on {model[:4].upper()}") from error
    return inst


def emulated(code: bytes, model: str, wave_size: int) -> Step:
    inst = parse(code, model)
    is_widened = wave_size == 64 and model != "cdna"
    if is_widened and "wmma" in name_of(inst):
        raise Lacks("WMMA in a wave of 64")
    folder = CACHE / f"{model}-{wave_size}" / f"{type(inst).__name__}-{inst.size()}"
    bits = int.from_bytes(code, "little")
    known = (it for it in compiled_in(folder) if bits & it.mask == it.bits)
    compiled = next(known, None) or compile_anew(inst, code, model, wave_size, folder)
    function, parameters = compiled.program.fxn, compiled.parameters

    def run(wave: Wave) -> None:
        function(*[wave.arguments[index] for index in parameters])

    # In a wave of 64 the emulator takes `null` and the register after it for a pair of SGPRs.
    def run_and_discard(wave: Wave) -> None:
        kept = wave.s[NULL + 1]
        run(wave)
        wave.s[NULL], wave.s[NULL + 1] = 0, kept

    discards = is_widened and getattr(getattr(inst, "sdst", None), "offset", None) == NULL
    return checked(inst, name_of(inst), run_and_discard if discards else run)


@functools.cache
def decode(code: bytes, model: str, wave_size: int) -> Instruction:
    inst, emulate = (
        parse(code, model),
        functools.partial(emulated, model=model, wave_size=wave_size),
    )
    if name_of(inst) == "v_nop":
        return Instruction(lambda wave: setattr(wave, "pc", wave.pc + inst.size()))
    run = lanes.routed(inst, name_of(inst), code, emulate) or emulate(code)
    return Instruction(run, is_barrier=name_of(inst) in ("s_barrier", "s_barrier_wait"))
