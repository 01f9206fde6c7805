"""Ask real GPU toolchains what they accept, and generate kernels from the answers.

>>> import asmcaps
>>> asmcaps.query("dpp.row_share", "gfx1030")
True

`False` always means that a working tool, which knows the target, said no. A mistyped name, an
unknown target and a tool failure each raise `Error`.
"""

from . import tensile
from ._binaries import Image, Inspection, Loading, inspect
from ._calls import archs, check, evaluate, generate, probe, query, select, tool
from ._command import executable
from ._errors import Error, Unsupported
from ._matrix import Matrix, Row
from ._results import (
    Answer,
    Answers,
    Archs,
    Cell,
    Checked,
    Diagnostic,
    Generated,
    Kernel,
    Occupancy,
    Results,
    Tool,
)
from ._verify import Finding, Place, Verified, verify

__all__ = [
    "Answer",
    "Answers",
    "Archs",
    "Cell",
    "Checked",
    "Diagnostic",
    "Error",
    "Finding",
    "Generated",
    "Image",
    "Inspection",
    "Kernel",
    "Loading",
    "Matrix",
    "Occupancy",
    "Place",
    "Results",
    "Row",
    "Tool",
    "Unsupported",
    "Verified",
    "archs",
    "check",
    "evaluate",
    "executable",
    "generate",
    "inspect",
    "probe",
    "query",
    "select",
    "tensile",
    "tool",
    "verify",
]
