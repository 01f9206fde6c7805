"""`verify`, and what it finds."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, Union, overload

from ._command import batch
from ._errors import Error
from ._options import CheckOptions, Names, Source, each, source, spelled, target_list, words
from ._results import Record, Results, as_asked

if TYPE_CHECKING:
    from typing_extensions import Unpack

Code = Union[Source, bytes]


class Place(Record):
    """An instruction. It has a file, line and column if there is source."""

    address: int
    instruction: str
    file: str | None = None
    line: int | None = None
    column: int | None = None


class Finding(Record):
    """A breach of a rule on one target. `insert` has the instructions that go before the effect."""

    target: str
    rule: str
    message: str
    kernel: str | None
    insert: Sequence[str]

    @property
    def effect(self) -> Place | None:
        """The instruction that goes wrong."""
        return self._record("effect", Place)

    @property
    def cause(self) -> Place | None:
        """The earlier instruction that it has to wait for."""
        return self._record("cause", Place)


class Verified(Record):
    """What `verify` found. It is true if all of the code was followed, and nothing was found."""

    holds: bool

    @property
    def findings(self) -> Results[Finding]:
        return Results(
            Finding({"target": part["target"], "object": part.get("object"), **finding})
            for part in vars(self)["verifications"]
            for finding in part["findings"]
        )

    @property
    def source(self) -> str:
        """The mended source, of which the findings are then what is left."""
        mended: str | None = vars(self)["source"]
        if mended is None:
            raise Error("there is no mended source; give `verify` the argument `fix=True`")
        return mended

    def __bool__(self) -> bool:
        return self.holds


@overload
def verify(  # type: ignore[overload-overlap]
    code: Code,
    targets: Names | None = None,
    *,
    fix: bool = False,
    allow: Names = (),
    lang: str | None = None,
    **options: Unpack[CheckOptions],
) -> Verified: ...
@overload
def verify(
    code: Iterable[Code],
    targets: Names | None = None,
    *,
    fix: bool = False,
    allow: Names = (),
    lang: str | None = None,
    **options: Unpack[CheckOptions],
) -> Results[Verified]: ...
def verify(
    code: Code | Iterable[Code],
    targets: Names | None = None,
    *,
    fix: bool = False,
    allow: Names = (),
    lang: str | None = None,
    **options: Unpack[CheckOptions],
) -> Any:
    """Whether AMD code will run rightly: its waits, wait states and kernel descriptors.

    A `str` is source, `bytes` are a code object, and a `Path` is a file of either. With `fix`, the
    result has the mended source. No file is changed.
    """
    own = words(target=target_list(targets), fix=fix, allow=allow, lang=lang)
    inputs = [{"bytes": list(one)} if isinstance(one, bytes) else source(one) for one in each(code)]
    with spelled(options, CheckOptions) as rest:
        return as_asked(code, batch("verify", inputs, own + rest, Verified))
