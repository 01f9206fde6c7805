"""The functions of the package. Each is one run of the command."""

from __future__ import annotations

import json
import warnings
from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any, overload

from ._command import Ran, batch
from ._errors import Error
from ._matrix import Matrix
from ._options import (
    CheckOptions,
    Files,
    Names,
    Options,
    Source,
    ToolOptions,
    each,
    source,
    spelled,
    target_list,
    words,
)
from ._results import Answers, Archs, Checked, Generated, Results, Tool, as_asked

if TYPE_CHECKING:
    from typing_extensions import Unpack


@overload
def query(  # type: ignore[overload-overlap]
    expression: str, targets: Names | None = None, **options: Unpack[Options]
) -> bool: ...
@overload
def query(
    expression: Iterable[str], targets: Names | None = None, **options: Unpack[Options]
) -> Results[bool]: ...
def query(expression: Names, targets: Names | None = None, **options: Unpack[Options]) -> Any:
    """Whether a probe, feature, instruction, builtin or expression holds on every target."""
    return _query(expression, targets, options, lambda reply: reply["holds"])


@overload
def evaluate(  # type: ignore[overload-overlap]
    expression: str, targets: Names | None = None, **options: Unpack[Options]
) -> Answers: ...
@overload
def evaluate(
    expression: Iterable[str], targets: Names | None = None, **options: Unpack[Options]
) -> Results[Answers]: ...
def evaluate(expression: Names, targets: Names | None = None, **options: Unpack[Options]) -> Any:
    """As `query`, but with each config's answer: its value, its variant, or the reasons for a no."""
    return _query(expression, targets, options, Answers)


def _query(
    expression: Names, targets: Names | None, options: Options, make: Callable[[Any], Any]
) -> Any:
    with spelled(options, Options) as rest:
        arguments = words(target=target_list(targets)) + rest
        return as_asked(expression, batch("query", each(expression), arguments, make))


@overload
def check(  # type: ignore[overload-overlap]
    code: Source,
    targets: Names | None = None,
    *,
    lang: str | None = None,
    link: Files = (),
    encodings: bool = False,
    **options: Unpack[CheckOptions],
) -> Checked: ...
@overload
def check(
    code: Iterable[Source],
    targets: Names | None = None,
    *,
    lang: str | None = None,
    link: Files = (),
    encodings: bool = False,
    **options: Unpack[CheckOptions],
) -> Results[Checked]: ...
def check(
    code: Source | Iterable[Source],
    targets: Names | None = None,
    *,
    lang: str | None = None,
    link: Files = (),
    encodings: bool = False,
    **options: Unpack[CheckOptions],
) -> Any:
    """Whether the toolchain accepts some code. A `str` is the code itself, and a `Path` a file."""
    own = words(target=target_list(targets), lang=lang, link=link, encodings=encodings)
    with spelled(options, CheckOptions) as rest:
        return as_asked(code, batch("check", [*map(source, each(code))], own + rest, Checked))


@overload
def generate(  # type: ignore[overload-overlap]
    template: Source,
    targets: str,
    *,
    object: bool = False,
    variables: Mapping[str, int | str] | None = None,
    variants: Mapping[str, str] | None = None,
    allow: Names = (),
    lang: str | None = None,
    link: Files = (),
    **options: Unpack[Options],
) -> Generated: ...
@overload
def generate(
    template: Source,
    targets: Iterable[str] | None = None,
    *,
    object: bool = False,
    variables: Mapping[str, int | str] | None = None,
    variants: Mapping[str, str] | None = None,
    allow: Names = (),
    lang: str | None = None,
    link: Files = (),
    **options: Unpack[Options],
) -> Results[Generated]: ...
def generate(
    template: Source,
    targets: Names | None = None,
    *,
    object: bool = False,
    variables: Mapping[str, int | str] | None = None,
    variants: Mapping[str, str] | None = None,
    allow: Names = (),
    lang: str | None = None,
    link: Files = (),
    **options: Unpack[Options],
) -> Any:
    """Expands a template, and has the toolchain check it. A `str` is the template itself.

    One target gives one result, and a list gives one for each config. It raises `Unsupported` if a
    target cannot have the template.
    """
    order = {
        "template": source(template),
        "set": dict(variables or {}),
        "variant": dict(variants or {}),
        "allow": each(allow),
    }
    own = words(target=target_list(targets), object=object, lang=lang, link=link)
    with spelled(options, Options) as rest:
        [outputs] = batch("gen", [order], own + rest, lambda reply: reply["outputs"])
    if isinstance(targets, str) and len(outputs) > 1:
        raise Error(f"`{targets}` names {len(outputs)} configs; give it in a list, to get a list")
    results = Results(map(Generated, outputs))
    return results[0] if isinstance(targets, str) else results


def probe(
    targets: Names | None = None,
    *,
    only: Names = (),
    builtin: bool = True,
    encodings: bool = False,
    lowerings: bool = True,
    **options: Unpack[Options],
) -> Matrix:
    """The matrix of the whole catalogue, or of the probes that the globs in `only` select."""
    own = words(target=target_list(targets), only=only, no_builtin=not builtin, encodings=encodings)
    own += words(no_lowerings=not lowerings)
    with spelled(options, Options) as rest:
        return Matrix(Ran(["report", "--format=json", *own, *rest]).told().decode())


def archs(
    expression: str,
    targets: Names | None = None,
    *,
    form: str = "names",
    family: str | None = None,
    raise_to: str | None = None,
    drop_unknown: bool = False,
    where_it_applies: bool = False,
    **options: Unpack[Options],
) -> Archs:
    """The targets on which an expression holds, as `names`, `nvcc`, `clang`, `torch` or `cmake`."""
    own = words(target=target_list(targets), family=family, raise_to=raise_to)
    own += words(drop_unknown=drop_unknown, where_it_applies=where_it_applies)
    own += words(format="json", **{"as": form})
    # The space keeps it from being read as an option.
    operand = f" {expression}" if expression.startswith("-") else expression
    with spelled(options, Options) as rest:
        return Archs(json.loads(Ran(["archs", operand, *own, *rest]).told()))


def select(device: str, built: Names | None = None, *, targets_file: Files = ()) -> str | None:
    """The best of the `built` targets that a device can run, or `None` if it can run none."""
    own = words(targets_file=targets_file, format="json", **{"from": target_list(built)})
    reply = json.loads(Ran(["select", *own, "--", device]).told())
    target: str | None = reply["target"]
    for doubt in reply["notes"] if target else ():
        warnings.warn(doubt, stacklevel=2)
    return target


def tool(lang: str, family: str, **options: Unpack[ToolOptions]) -> Tool:
    """The tool that answers for a language and family, such as `ptx` on `nvidia`."""
    with spelled(options, ToolOptions) as rest:
        chosen = json.loads(Ran(["toolchains", "--format=json", *rest]).told())["chosen"]
    choices = {(choice["lang"], choice["family"]): choice for choice in chosen}
    known = ", ".join(" on ".join(pair) for pair in choices)
    choice = choices.get((lang, family), {"error": f"{lang} on {family} is none of: {known}"})
    if "error" in choice:
        raise Error(choice["error"])
    return Tool(choice)
