"""Finds and runs the `asmcaps` command."""

from __future__ import annotations

import json
import os
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from ._errors import Error, Unsupported

T = TypeVar("T")

NO = 1
COULD_NOT_TELL = 2
_FAILURES_QUOTED = 5
_PACKAGES = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))


def executable() -> str:
    """The path of the `asmcaps` command that was installed with this package."""
    # With `--target`, then in any prefix, and then beside the interpreter for an editable install.
    prefix = os.path.normpath(os.path.join(_PACKAGES, "../../.."))
    roots = [_PACKAGES, prefix, sys.prefix]
    files = [os.path.join(root, "bin", "asmcaps") for root in roots]
    for file in files:
        if os.path.isfile(file):
            return file
    raise Error(f"the asmcaps command is not at {' or '.join(files)}; install the package again")


def environment() -> dict[str, str]:
    """Ours, with the folders in which this interpreter would find a wheel's tools."""
    name = "ASMCAPS_PYTHON_PATH"
    folders = [os.environ.get(name, ""), *map(str, sys.path)]
    return {**os.environ, name: os.pathsep.join(filter(None, folders))}


class Ran:
    """A run of the command, to its end."""

    def __init__(self, arguments: Sequence[str], stdin: bytes = b"") -> None:
        returncode, self.stdout, log = _run([executable(), "--for-program", *arguments], stdin)
        self.errors: list[str] = []
        self.status = COULD_NOT_TELL
        has_ended = False
        for line in log.split("\n"):
            # Complaints about the arguments are plain text.
            said: Any = json.loads(line) if line.startswith('{"kind":') else {"message": line}
            kind = said.get("kind", "error")
            if kind == "exit":
                self.status, has_ended = said["status"], True
            elif kind == "warning":
                warnings.warn(said["message"], stacklevel=2)
            elif kind == "error" and said["message"]:
                self.errors.append(said["message"])
        if not has_ended:
            usage = ("Usage: ", "For more information")
            lines = [line for line in self.errors if not line.startswith(usage)]
            why = "\n".join(lines).removeprefix("error: ")
            raise Error(why or f"asmcaps was ended by signal {-returncode}")

    def error(self) -> Error:
        kind = Unsupported if self.status == NO else Error
        return kind("\n".join(self.errors) or "asmcaps could not tell")

    def told(self) -> bytes:
        """Its output, if the answer is a yes or a no."""
        if self.status == COULD_NOT_TELL or (self.errors and not self.stdout):
            raise self.error()
        return self.stdout


def _run(command: list[str], stdin: bytes) -> tuple[int, bytes, str]:
    # Not pipes: a fork in another thread would hold their ends open, and so hang this call.
    file = tempfile.TemporaryFile
    with file() as questions, file() as output, file() as log:
        questions.write(stdin)
        questions.seek(0)
        # Without `close_fds`, subprocess uses posix_spawn and so does not fork the interpreter.
        with subprocess.Popen(
            command, stdin=questions, stdout=output, stderr=log, env=environment(), close_fds=False
        ) as process:
            try:
                process.wait()
            except BaseException:
                process.terminate()
                process.wait()
                raise
        output.seek(0)
        log.seek(0)
        return process.returncode, output.read(), log.read().decode(errors="replace")


def batch(
    kind: str, questions: Sequence[object], arguments: Sequence[str], make: Callable[[Any], T]
) -> list[T]:
    """`make` of the result for each question. It is an error if any has none."""
    ran = Ran(["batch", kind, *arguments], json.dumps(questions).encode())
    if ran.errors:
        raise ran.error()
    replies = json.loads(ran.stdout)
    failures = {index: reply for index, reply in enumerate(replies) if "error" in reply}
    if not failures:
        return [make(reply) for reply in replies]
    messages = [failure["error"] for failure in failures.values()]
    if len(messages) > _FAILURES_QUOTED:
        messages[_FAILURES_QUOTED:] = [f"and {len(messages) - _FAILURES_QUOTED} more"]
    is_no = all(failure["status"] == NO for failure in failures.values())
    error = (Unsupported if is_no else Error)("\n".join(messages))
    error.failures = {index: failure["error"] for index, failure in failures.items()}
    error.results = {at: make(reply) for at, reply in enumerate(replies) if at not in failures}
    raise error
