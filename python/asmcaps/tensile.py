"""A replacement for Tensile's `GetAsmCaps`."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from ._command import batch
from ._options import ToolOptions, spelled, words

if TYPE_CHECKING:
    from typing_extensions import Unpack

__all__ = ["asm_caps"]


def asm_caps(
    isas: Iterable[Sequence[int]], *, probe_source: bool = False, **options: Unpack[ToolOptions]
) -> dict[tuple[int, ...], dict[str, bool | int]]:
    """Tensile's table of capabilities for each ISA version, such as `(9, 4, 2)`.

    `SupportedISA` is false for a chip that the toolchain lacks. As in Tensile, `SupportedSource` is
    taken for granted, unless `probe_source` has it found by compiling HIP for each chip.
    """
    versions = [tuple(isa) for isa in isas]
    with spelled(options, ToolOptions) as rest:
        tables = batch("tensile", versions, words(probe_source=probe_source) + rest, dict)
    return dict(zip(versions, tables))
