"""The wheel, and the ways in which pip lays it out."""

import json
import os
import re
import sys
import tarfile
import venv
import zipfile
from importlib import metadata
from pathlib import Path

import pytest
from conftest import CUDA, REPO, ZIG, run

WHEEL = Path(os.environ["ASMCAPS_TEST_WHEEL"])
BASE_PYTHON = Path(sys.base_prefix) / "bin/python3"
PACKAGES = "lib/python{}.{}/site-packages".format(*sys.version_info)
# Nothing is activated, and no tool is on the path.
BARE = {"PATH": "/nonexistent", "PYTHONPATH": ""}


def new_interpreter():
    venv.create("venv", symlinks=True)
    return Path("venv/bin/python").absolute()


def pip(interpreter, *arguments, **variables):
    """The environments have no pip of their own, and nothing is downloaded."""
    words = ["-m", "pip", "--python", interpreter, "--isolated", *arguments, "--no-index"]
    return run(BASE_PYTHON, *words, PYTHONPATH="", **variables)


def found_by(*command, **variables):
    listed = run(*command, "toolchains", "--format=json", **{**BARE, **variables})
    return {Path(tool["path"]) for tool in json.loads(listed)["found"]}


@pytest.mark.parametrize("way", ["venv", "user", "target"])
def test_the_command_and_the_tools_beside_it_are_found(way):
    root = Path(way).absolute()
    interpreter, packages, variables = new_interpreter(), root / PACKAGES, {}
    if way == "venv":
        pip(interpreter, "install", WHEEL)
    elif way == "user":
        interpreter, variables = BASE_PYTHON, {"PYTHONUSERBASE": root}
        flags = ["--user", "--ignore-installed", "--break-system-packages"]
        pip(interpreter, "install", *flags, WHEEL, **variables)
    else:
        packages, variables = root, {"PYTHONPATH": root}
        pip(interpreter, "install", "--target", root, WHEEL)
    # As the extras would install them.
    (packages / "ziglang").symlink_to(ZIG)
    (packages / "nvidia").symlink_to(CUDA / "nvidia")

    tools = {packages / "ziglang/zig", packages / "nvidia/cu13/bin/ptxas"}
    assert tools <= found_by(root / "bin/asmcaps")
    assert tools <= found_by(interpreter, "-m", "asmcaps", **variables)
    code = "import asmcaps; print(asmcaps.executable())"
    assert run(interpreter, "-c", code, **{**BARE, **variables}) == f"{root}/bin/asmcaps\n"


def test_tools_anywhere_on_the_interpreters_path_are_found():
    assert ZIG / "zig" not in found_by(sys.executable, "-m", "asmcaps")
    assert ZIG / "zig" in found_by(sys.executable, "-m", "asmcaps", PYTHONPATH=ZIG.parent)


def test_an_isolated_build_finds_the_command_and_the_tools_that_it_requires():
    # The real wheel would have to be downloaded, so this one holds a script that starts its zig.
    with zipfile.ZipFile("ziglang-99-py3-none-any.whl", "w") as wheel:
        zig = zipfile.ZipInfo("ziglang/zig")
        zig.external_attr = 0o100755 << 16
        wheel.writestr(zig, f'#!/bin/sh\nexec {ZIG}/zig "$@"\n')
        record = "ziglang-99.dist-info"
        wheel.writestr(f"{record}/METADATA", "Metadata-Version: 2.1\nName: ziglang\nVersion: 99\n")
        wheel.writestr(f"{record}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        wheel.writestr(f"{record}/RECORD", "")
    Path("project").mkdir()
    Path("project/pyproject.toml").write_text(
        '[build-system]\nrequires = ["asmcaps[llvm]"]\nbuild-backend = "b"\nbackend-path = ["."]\n'
    )
    Path("project/b.py").write_text("""
import subprocess
def build_wheel(*_, **__):
    import asmcaps
    assert asmcaps.query("dpp.row_share", "gfx1030", toolchain="zig")
    subprocess.run("asmcaps query dpp.row_share -t gfx1030 --toolchain zig".split(), check=True)
    raise SystemExit("found " + asmcaps.tool("amdgcn", "amdgpu", toolchain="zig").path)
""")
    links = ["--find-links", WHEEL.parent, "--find-links", "."]
    with pytest.raises(AssertionError, match=r"found /\S*pip-build-env\S*/ziglang/zig"):
        pip(new_interpreter(), "wheel", "./project", *links)


def test_the_platform_tag_covers_the_command_and_the_helper_inside_it():
    major, minor = re.search(r"-py3-none-manylinux_(\d+)_(\d+)_", WHEEL.name).groups()
    with zipfile.ZipFile(WHEEL) as wheel:
        [command] = [name for name in wheel.namelist() if name.endswith("scripts/asmcaps")]
        needed = re.findall(rb"\0GLIBC_(\d+)\.(\d+)", wheel.read(command))
    assert max((int(one), int(two)) for one, two in needed) <= (int(major), int(minor))


def test_nothing_is_required_and_the_package_is_typed():
    assert all("extra ==" in requirement for requirement in metadata.requires("asmcaps"))
    assert "asmcaps/py.typed" in map(str, metadata.files("asmcaps"))


def test_the_source_archive_holds_all_that_the_build_reads():
    run(REPO / ".tools/python/bin/maturin", "sdist", "-m", REPO / "Cargo.toml", "--out", ".")
    with tarfile.open(next(Path().glob("*.tar.gz"))) as archive:
        held = {name.split("/", 1)[1] for name in archive.getnames()}
    read = [file for top in ("src", "probes", "cmake") for file in (REPO / top).rglob("*.*")]
    tops = {"build.rs", "Cargo.lock", "targets.toml", "python/asmcaps/py.typed"}
    assert tops | {str(file.relative_to(REPO)) for file in read} <= held
