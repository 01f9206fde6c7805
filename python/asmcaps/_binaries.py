"""`inspect`, and what it finds in a binary."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, TypedDict, overload

from ._command import Ran
from ._errors import Error
from ._options import File, Files, Names, each, spelled, target_list, words
from ._results import Kernel, Record, Results, as_asked

if TYPE_CHECKING:
    from typing_extensions import Unpack


class InspectOptions(TypedDict, total=False):
    """The command's options of the same names."""

    driver: str | None
    kernel: Names
    threads: int | None
    dynamic_shared: int
    toolchain: Files | None
    targets_file: Files


class Image(Record):
    """The code of one translation unit for one target."""

    target: str
    kind: str

    @property
    def kernels(self) -> list[Kernel]:
        """If devices were given, their kernels are under `Loading` and not here."""
        return self._records("kernels", Kernel)


class Loading(Record):
    """Whether one device can load a file. It is true if it can load all of it."""

    device: str
    loads: str
    images: Sequence[str] = ()
    reasons: Sequence[str] = ()
    notes: Sequence[str] = ()

    @property
    def kernels(self) -> list[Kernel]:
        return self._records("kernels", Kernel)

    @property
    def failing(self) -> list[Kernel]:
        """The kernels that the device has no code for."""
        return self._records("failing", Kernel)

    def __bool__(self) -> bool:
        return self.loads == "yes"


class Inspection(Record):
    """What a file holds. If devices were given, it is true if each of them can load all of it."""

    file: str
    targets: Sequence[str]

    @property
    def images(self) -> list[Image]:
        return [Image(image) for unit in vars(self)["units"] for image in unit["images"]]

    @property
    def devices(self) -> Results[Loading]:
        return Results(self._records("devices", Loading))

    def __bool__(self) -> bool:
        return all(self.devices) if len(self.devices) else super().__bool__()


@overload
def inspect(  # type: ignore[overload-overlap]
    file: File, devices: Names | None = None, **options: Unpack[InspectOptions]
) -> Inspection: ...
@overload
def inspect(
    file: Iterable[File], devices: Names | None = None, **options: Unpack[InspectOptions]
) -> Results[Inspection]: ...
def inspect(file: Files, devices: Names | None = None, **options: Unpack[InspectOptions]) -> Any:
    """The targets and kernels in a binary, and whether each of `devices` can load it."""
    files = [os.fsdecode(one) for one in each(file)]
    if not files:
        return Results()
    own = words(target=target_list(devices), format="json")
    with spelled(options, InspectOptions) as rest:
        ran = Ran(["inspect", *own, *rest, "--", *files])
    if ran.errors:
        raise ran.error()
    found = [Inspection(fields) for fields in json.loads(ran.stdout)]
    for one in found:
        for loading in one.devices:
            if loading.loads == "unknown":
                why = "; ".join([*loading.reasons, *loading.notes])
                raise Error(f"could not tell whether {loading.device} loads {one.file}: {why}")
    return as_asked(file, found)
