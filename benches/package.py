"""The Python package's speed goals, each against its baseline in the same run.

Run it with the Python of an environment that has a release wheel: see docs/benchmarks.md.
"""

from __future__ import annotations

import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import asmcaps
from asmcaps.tensile import asm_caps

CLANG = "clang-22"
ROUNDS = 7
TENSILES_SNIPPETS = 47
ISAS = [
    *[(8, 0, 3), (9, 0, 0), (9, 0, 6), (9, 0, 8), (9, 0, 10), (9, 4, 2), (10, 1, 0), (10, 1, 1)],
    *[(10, 1, 2), (10, 3, 0), (10, 3, 1), (11, 0, 0), (11, 0, 1), (11, 0, 2), (11, 5, 1)],
    *[(12, 0, 0), (12, 0, 1)],
]


def cold(work: Callable[[], object]) -> float:
    """The seconds that it takes with an empty cache."""
    with tempfile.TemporaryDirectory() as cache:
        os.environ["ASMCAPS_CACHE_DIR"] = cache
        start = time.perf_counter()
        work()
        return time.perf_counter() - start


def ratio(what: str, numerator: float, denominator: float) -> None:
    print(f"RATIO {what}: {numerator / denominator:.2f} ({numerator:.4f} s / {denominator:.4f} s)")


def snippets() -> list[str]:
    """As many snippets as Tensile tries on a chip, from the probes that stand for them."""
    table = Path(__file__).parent.parent / "src/query/tensile.toml"
    ids = re.findall(r'probe = "(.+?)"', table.read_text())
    probes = asmcaps.probe("gfx942", only=ids, toolchain=CLANG, cache=False).probes.values()
    ranked = [(rank, one["source"]) for it in probes for rank, one in enumerate(it["snippets"])]
    return [source for _, source in sorted(ranked) if "{" not in source][:TENSILES_SNIPPETS]


def tensile(sources: list[str]) -> None:
    """The two take turns, so that a machine whose speed drifts slows both."""

    def one_clang_a_snippet(major: int, minor: int, stepping: int) -> None:
        command = [CLANG, "-x", "assembler", "-target", "amdgcn-amdhsa", "-"]
        command += [f"-mcpu=gfx{major}{minor}{stepping:x}", "-mwavefrontsize64"]
        with tempfile.TemporaryDirectory() as folder:
            for source in sources:
                subprocess.run(
                    command, input=source.encode(), capture_output=True, cwd=folder, check=False
                )

    theirs, ours = [], []
    for isa in ISAS:
        theirs.append(cold(lambda: one_clang_a_snippet(*isa)))  # noqa: B023
        ours.append(cold(lambda: asm_caps(ISAS, toolchain=CLANG)))
    ratio("Tensile's method to asm_caps, cold", sum(theirs), statistics.median(ours))


def many_snippets(sources: list[str]) -> None:
    lines = [source for source in sources if "\n" not in source]
    many = [f"{lines[n % len(lines)]}\ns_mov_b32 s0, {n}" for n in range(10_000)]
    command = [asmcaps.executable(), "batch", "check", "-t", "gfx942", "--toolchain", CLANG]
    questions = json.dumps(many).encode()

    def by_command() -> None:
        done = subprocess.run(command, input=questions, stdout=subprocess.DEVNULL, check=False)
        assert done.returncode in (0, 1)

    def by_call() -> None:
        asmcaps.check(many, "gfx942", toolchain=CLANG)

    times = [(cold(by_call), cold(by_command)) for _ in range(ROUNDS)]
    ratio("10,000 snippets from Python to the command", *map(statistics.median, zip(*times)))


def importing() -> None:
    code = "import time; t = time.perf_counter(); import asmcaps; print(time.perf_counter() - t)"
    times = [float(subprocess.check_output([sys.executable, "-c", code])) for _ in range(ROUNDS)]
    print(f"import asmcaps: {statistics.median(times) * 1000:.1f} ms")


if __name__ == "__main__":
    importing()
    many_snippets(snippets())
    tensile(snippets())
