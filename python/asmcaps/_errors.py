from __future__ import annotations

from typing import Any


class Error(Exception):
    """asmcaps could not tell: a tool is missing or failed, a name is unknown, or code misleads.

    After a call with many questions, `results` has those that were answered and `failures` says
    why each of the others was not. Both are keyed by the question's position.
    """

    def __init__(self, message: str) -> None:
        super().__init__(message)
        self.results: dict[int, Any] = {}
        self.failures: dict[int, str] = {}


class Unsupported(Error):
    """A working tool said no to something that had to work, such as an operation in a template."""
