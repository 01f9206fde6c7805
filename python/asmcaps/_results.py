"""What the calls return. Each is a view of the command's JSON."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import Any, TypeVar

from ._errors import Error
from ._options import is_one

T = TypeVar("T")
R = TypeVar("R", bound="Record")


class Record:
    """Every field of the JSON is an attribute, even one that is not declared here."""

    def __init__(self, fields: Mapping[str, Any]) -> None:
        vars(self).update(fields)

    def __bool__(self) -> bool:
        raise TypeError(
            f"a {type(self).__name__} is neither true nor false; test one of its fields"
        )

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and vars(other) == vars(self)

    def __repr__(self) -> str:
        fields = ", ".join(f"{name}={value!r}" for name, value in vars(self).items())
        return f"{type(self).__name__}({fields})"

    def _records(self, name: str, kind: type[R]) -> list[R]:
        return [kind(fields) for fields in vars(self).get(name, ())]

    def _record(self, name: str, kind: type[R]) -> R | None:
        fields = vars(self).get(name)
        return None if fields is None else kind(fields)


class Results(list[T]):
    """One result for each question, in order. It has no truth value: use `all` or `any`."""

    def __bool__(self) -> bool:
        raise TypeError("many results are neither true nor false; use all() or any()")


def as_asked(questions: object, results: list[Any]) -> Any:
    """One result for one question, and a list for many."""
    return results[0] if is_one(questions) else Results(results)


class Answer(Record):
    """What an expression comes to on one config. It is true if the expression holds."""

    config: str
    holds: bool
    value: int | str | bool | None = None
    variant: str | None = None
    reasons: Sequence[str] = ()
    toolchain: str | None = None

    def __bool__(self) -> bool:
        return self.holds


class Answers(Record):
    """What an expression comes to on each config. It is true if it holds on all of them."""

    holds: bool

    @property
    def answers(self) -> Results[Answer]:
        """One for each config and toolchain."""
        return Results(self._records("answers", Answer))

    @property
    def qualifying(self) -> list[str]:
        """The names of the configs on which it holds."""
        return [answer.config for answer in self.answers if answer]

    @property
    def value(self) -> int | str | bool | None:
        """The number or text, if every config has the same."""
        return only({answer.value for answer in self.answers}, "value")

    @property
    def variant(self) -> str | None:
        """The variant that won, if every config has the same."""
        return only({answer.variant for answer in self.answers}, "variant")

    def __bool__(self) -> bool:
        return self.holds


def only(found: set[T], what: str) -> T:
    if len(found) > 1:
        raise Error(f"the {what} differs between the configs; take it from each of `answers`")
    return found.pop()


class Diagnostic(Record):
    """Something that a tool said. `file` is set for an included file."""

    message: str
    file: str | None = None
    line: int | None = None
    column: int | None = None

    def __str__(self) -> str:
        place = ":".join(str(part) for part in (self.file, self.line, self.column) if part)
        return f"{place}: {self.message}" if place else self.message


class Occupancy(Record):
    """How many waves of a kernel can be resident at once, and what keeps it from more."""

    waves: int
    max_waves: int
    threads: int
    limited_by: Sequence[str] = ()


class Kernel(Record):
    """A kernel and its resources. One in PTX has only its name."""

    name: str
    demangled: str | None = None
    registers: int | None = None
    agprs: int | None = None
    sgprs: int | None = None
    spills: int | None = None
    scratch_bytes: int | None = None
    shared_bytes: int | None = None
    wave_size: int | None = None

    @property
    def occupancy(self) -> Occupancy | None:
        return self._record("occupancy", Occupancy)


class Cell(Record):
    """One verdict. It is true if supported, false if unsupported, and otherwise raises `Error`."""

    status: str
    value: int | None = None
    variant: str | None = None
    diagnostic: str | None = None
    use_instead: str | None = None
    text: str | None = None
    encoding: str | None = None
    confirmed: bool | None = None
    lowering: str | None = None
    lowering_unknown: str | None = None
    instructions: Mapping[str, int] = MappingProxyType({})
    native_fallbacks: Sequence[str] = ()

    @property
    def native(self) -> bool:
        """Whether it is supported and not emulated. It raises `Error` if that is not known."""
        if self and self.lowering is None:
            why = self.lowering_unknown or "no lowering is recorded"
            raise Error(f"could not tell whether the cell is native: {why}")
        return self.lowering == "native"

    @property
    def errors(self) -> list[Diagnostic]:
        return self._records("errors", Diagnostic)

    @property
    def warnings(self) -> list[Diagnostic]:
        return self._records("warnings", Diagnostic)

    @property
    def kernels(self) -> list[Kernel]:
        """For code that was checked and accepted: what each kernel takes from the chip."""
        return self._records("kernels", Kernel)

    def __bool__(self) -> bool:
        if self.status not in ("supported", "unsupported"):
            raise Error(f"the cell is neither yes nor no, but {self.status}: {self.diagnostic}")
        return self.status == "supported"


class Checked(Record):
    """What the toolchain says of a snippet or file. It is true if every config accepts it."""

    holds: bool

    @property
    def cells(self) -> list[tuple[str, Cell]]:
        """Each config's name, with its cell."""
        return [(config, Cell(fields)) for config, fields in vars(self)["cells"]]

    @property
    def qualifying(self) -> list[str]:
        """The names of the configs that accept it."""
        return [config for config, cell in self.cells if cell]

    @property
    def errors(self) -> dict[str, list[Diagnostic]]:
        """Why each of the others does not."""
        return {config: cell.errors for config, cell in self.cells if not cell}

    def __bool__(self) -> bool:
        return self.holds


class Generated(Record):
    """What a template gave for one config."""

    config: str
    source: str
    toolchain: str | None
    variants: Mapping[str, Sequence[str]]
    warnings: Sequence[str]

    @property
    def object(self) -> bytes:
        """The loadable code object, cubin or SPIR-V module."""
        digits = vars(self)["object"]
        if digits is None:
            raise Error("there is no object; give `generate` the argument `object=True`")
        return bytes.fromhex(digits)


class Tool(Record):
    """The tool that takes a language for a family of targets."""

    lang: str
    family: str
    name: str
    path: str
    why: str


class Archs(Record):
    """The part of a target list on which an expression holds. It is true if there is any.

    With none, `text` and `words` hold a word that the build tool refuses, since with no list at all
    it would choose its own.
    """

    text: str
    words: Sequence[str]
    notes: Sequence[str]

    @property
    def targets(self) -> list[str]:
        """The names of the configs."""
        return [target["config"] for target in vars(self)["targets"]]

    def __bool__(self) -> bool:
        return bool(self.targets)

    def __str__(self) -> str:
        return self.text
