"""From keyword arguments to the command's options."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, TypedDict, Union

if TYPE_CHECKING:
    from ._matrix import Matrix

File = Union[str, "os.PathLike[str]"]
Files = Union[File, Iterable[File]]
Names = Union[str, Iterable[str]]
Source = Union[str, "os.PathLike[str]"]


class ToolOptions(TypedDict, total=False):
    """How tools are found and run."""

    toolchain: Files | None
    include: Files
    define: Mapping[str, int | str]
    args: Names
    jobs: int | None
    timeout: float | None
    cache: bool


class CheckOptions(ToolOptions, total=False):
    """Those, and what a target list means."""

    flags: Mapping[str, int | str]
    targets_file: Files


class Options(CheckOptions, total=False):
    """Those, and where answers come from."""

    probes: Files
    matrix: Matrix | File | None


def is_one(values: object) -> bool:
    return isinstance(values, (str, bytes, os.PathLike)) or not isinstance(values, Iterable)


def each(values: Any) -> list[Any]:
    """One value or many, as a list."""
    return [values] if is_one(values) else list(values)


def words(**options: Any) -> list[str]:
    """Each keyword as the option of that name. `None` and `False` leave it out."""
    line = []
    for name, values in options.items():
        option = f"-{name}" if len(name) == 1 else f"--{name.replace('_', '-')}"
        if isinstance(values, bool) or values is None:
            line += [option] if values else []
        elif isinstance(values, Mapping):
            line += [f"{option}={key}={value}" for key, value in values.items()]
        else:
            line += [f"{option}={_text(value)}" for value in each(values)]
    return line


def _text(value: object) -> str:
    return os.fsdecode(value) if isinstance(value, (bytes, os.PathLike)) else str(value)


def target_list(targets: Names | None) -> str | None:
    """An empty list stays one, and is an error: it must not become the environment's list."""
    return None if targets is None else ",".join(each(targets))


def source(given: Source) -> object:
    """A text or a path, as a batch takes it."""
    return given if isinstance(given, str) else {"file": os.fspath(given)}


@contextmanager
def temporary(content: bytes) -> Iterator[str]:
    """The name of a file that holds `content`."""
    with tempfile.NamedTemporaryFile(prefix="asmcaps-") as file:
        file.write(content)
        file.flush()
        yield file.name


@contextmanager
def spelled(options: Mapping[str, Any], allowed: type) -> Iterator[list[str]]:
    """The words for some of the `allowed` options. They go last, and hold until the block ends."""
    for name in options.keys() - allowed.__annotations__.keys():
        raise TypeError(f"unexpected keyword argument {name!r}")
    renamed = {"include": "I", "define": "D", "flags": "flag"}
    given = {renamed.get(name, name): value for name, value in options.items()}
    given["no_cache"] = not given.pop("cache", True)
    args = [_text(arg) for arg in each(given.pop("args", ()))]
    rest = ["--", *args] if args else []
    if hasattr(given.get("matrix"), "to_json"):
        with temporary(given.pop("matrix").to_json().encode()) as file:
            yield words(**given, matrix=file) + rest
    else:
        yield words(**given) + rest
