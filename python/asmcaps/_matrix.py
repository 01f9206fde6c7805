"""The capability matrix."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from typing import Any

from ._command import Ran
from ._errors import Error
from ._options import File, temporary, words
from ._results import Cell, Record

_PROBES_LISTED = 60


class Row(Record):
    """The answers for one config from one toolchain. `row[probe_id]` is a `Cell`."""

    name: str
    target: str
    family: str
    flags: Mapping[str, str]
    toolchain: str
    status: str
    diagnostic: str | None = None
    notes: Sequence[str] = ()

    @property
    def results(self) -> dict[str, Cell]:
        """The cells, by probe id."""
        return {probe: Cell(fields) for probe, fields in vars(self)["results"].items()}

    def __getitem__(self, probe: str) -> Cell:
        fields = vars(self)["results"].get(probe)
        if fields is None:
            why = "".join(f"; {note}" for note in (self.diagnostic, *self.notes) if note)
            raise Error(f"the row of {self.name} has no cell `{probe}`{why}")
        return Cell(fields)

    def __contains__(self, probe: str) -> bool:
        raise TypeError("a cell that is there may be a no; test row[probe], or look in row.results")

    def __repr__(self) -> str:
        return f"<Row {self.name} from {self.toolchain}>"


class Matrix:
    """The answer for each config and probe, from `probe` or `Matrix.load`.

    Give it to `query`, `evaluate`, `archs` or `generate` as `matrix=`, and they run no tool.
    """

    def __init__(self, text: str) -> None:
        self._text = text
        fields = json.loads(text)
        self.rows = [Row(row) for row in fields["configs"]]
        self.toolchains: Mapping[str, Mapping[str, Any]] = fields["toolchains"]
        self.probes: Mapping[str, Mapping[str, Any]] = fields["probes"]
        self.notes: Sequence[str] = fields["notes"]

    @classmethod
    def load(cls, file: File) -> Matrix:
        """Reads a matrix of any format."""
        return cls(_report(file, format="json"))

    def save(self, file: File) -> None:
        """Writes it as JSON, in one step. One with errors in it never replaces a file."""
        with temporary(self._text.encode()) as own:
            Ran(["report", *words(matrix=own, format="json", output=file)]).told()

    def render(self, format: str = "table", *, detail: bool = False) -> str:
        """It as `markdown`, `csv`, `html` or a `table`, which without `detail` sums subjects up."""
        with temporary(self._text.encode()) as own:
            return _report(own, format=format, no_builtin=detail)

    def to_json(self) -> str:
        return self._text

    def __getitem__(self, config: str) -> Row:
        """The row with this name, such as `gfx1201:wave=64`."""
        rows = [row for row in self.rows if row.name == config]
        if len(rows) != 1:
            names = ", ".join(row.name for row in self.rows)
            raise Error(f"the matrix has {len(rows)} rows named {config}, among {names}")
        return rows[0]

    __iter__ = None

    def __bool__(self) -> bool:
        raise TypeError("a Matrix is neither true nor false; test one of its cells")

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Matrix) and other._text == self._text

    def __str__(self) -> str:
        return self.render(detail=len(self.probes) <= _PROBES_LISTED).rstrip("\n")

    def __repr__(self) -> str:
        return f"<Matrix of {len(self.probes)} probes on {len(self.rows)} configs>"


def _report(matrix: File, **options: object) -> str:
    """A record with errors in it is still shown. Its cells raise when they are tested."""
    ran = Ran(["report", *words(matrix=matrix, **options)])
    if not ran.stdout:
        raise ran.error()
    return ran.stdout.decode()
