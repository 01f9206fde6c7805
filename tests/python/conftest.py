"""scripts/test-wheel runs these in an environment that has the wheel installed."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

REPO = Path(__file__).parents[2]
ZIG = REPO / ".tools/zig/ziglang"
CUDA = REPO / ".tools/cuda13"
CLANG = "/usr/bin/clang-22"


@pytest.fixture(autouse=True)
def _nothing_ambient(monkeypatch, tmp_path):
    """No variable chooses a tool or a target, and each test has its own folder and cache."""
    for name in os.environ.keys() - {"PATH", "HOME", "PYTHONPATH", "RUSTUP_HOME", "CARGO_HOME"}:
        if not name.startswith(("PYTEST", "ASMCAPS_TEST")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("ASMCAPS_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.chdir(tmp_path)


def run(*command, **variables):
    """The output of a command that must succeed."""
    env = {**os.environ, **{name: str(value) for name, value in variables.items()}}
    done = subprocess.run(
        command, env=env, capture_output=True, text=True, timeout=300, check=False
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def python(code, **variables):
    return run(sys.executable, "-c", code, **variables)


def script(name, body):
    file = Path(name).absolute()
    file.write_text(f"#!/bin/sh\n{body}\n")
    file.chmod(0o755)
    return file
