"""The package inside programs that use threads, processes and signals."""

import multiprocessing
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from conftest import CLANG, python, script

import asmcaps

TARGETS = ["gfx900", "gfx1030", "gfx942", "gfx1100"]


def wait_until(condition):
    for _ in range(3000):
        if condition():
            return
        time.sleep(0.02)
    pytest.fail("it never happened")


def has_ended(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rsplit(") ")[1].startswith("Z")
    except (FileNotFoundError, ProcessLookupError):
        return True


def test_threads_get_their_own_answers():
    with ThreadPoolExecutor(8) as pool:
        answers = pool.map(lambda target: asmcaps.query("dpp.row_share", target), TARGETS * 4)
    assert list(answers) == [False, True] * 8


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_results_and_errors_cross_between_processes(method):
    asmcaps.query("dpp.row_share", "gfx900")
    with multiprocessing.get_context(method).Pool(2) as pool:
        checked = pool.starmap(asmcaps.check, [("v_mov_b64 v[0:1], 0", one) for one in TARGETS])
        assert [bool(one) for one in checked] == [False, False, True, False]
        with pytest.raises(asmcaps.Error, match=r"dpp\.row_shar"):
            pool.apply(asmcaps.query, ("dpp.row_shar", "gfx900"))


def test_the_interpreter_is_never_forked():
    code = """
import asmcaps, sys
events = set()
sys.addaudithook(lambda event, _: events.add(event))
asmcaps.query("dpp.row_share", "gfx900", toolchain="rustc")
print("os.posix_spawn" in events, "os.fork" in events, "LLVM" in open("/proc/self/maps").read())
"""
    assert python(code) == "True False False\n"


def test_ignoring_sigchld_does_not_turn_an_error_into_an_answer():
    code = """
import asmcaps, signal
signal.signal(signal.SIGCHLD, signal.SIG_IGN)
print(asmcaps.query("dpp.row_share", "gfx900"))
try:
    asmcaps.probe("gfx999", only="dpp")
except asmcaps.Error as error:
    print(error)
"""
    assert python(code).startswith("False\nunknown target")


@pytest.mark.parametrize(
    ("number", "whole_group"),
    [(signal.SIGINT, True), (signal.SIGINT, False), (signal.SIGKILL, False)],
)
def test_the_tools_end_with_the_call(number, whole_group):
    hang = 'case "$*" in *-mcpu=*) echo $$ $PPID >new; mv new pids; exec sleep 600;; esac'
    clang = script("clang", f'{hang}; exec {CLANG} "$@"')
    code = f"""
import asmcaps, signal
signal.signal(signal.SIGINT, signal.default_int_handler)
try:
    asmcaps.query("dpp.row_share", "gfx942", toolchain={str(clang)!r}, timeout=600)
except KeyboardInterrupt:
    print("interrupted")
"""
    command = [sys.executable, "-c", code]
    with subprocess.Popen(command, stdout=subprocess.PIPE, start_new_session=True) as host:
        wait_until(Path("pids").exists)
        (os.killpg if whole_group else os.kill)(host.pid, number)
        said = host.communicate(timeout=60)[0]
    assert said == (b"interrupted\n" if number == signal.SIGINT else b"")
    wait_until(lambda: all(map(has_ended, Path("pids").read_text().split())))


def test_importing_loads_nothing_slow():
    code = "import sys; old = {*sys.modules}; import asmcaps; print(*sys.modules.keys() - old)"
    slow = {"asyncio", "dataclasses", "importlib.metadata", "inspect", "logging", "sysconfig"}
    assert not slow & set(python(code).split())
