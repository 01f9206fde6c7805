"""The examples, and the Python that the pages show."""

import re
import shutil
import sys
from pathlib import Path

import pytest
from conftest import CUDA, REPO, python, run

import asmcaps

EXAMPLES = REPO / "examples/python"
WITH_CUDA = {"PYTHONPATH": f"{REPO}/.tools/python:{CUDA}"}


def test_the_generator_picks_for_each_chip():
    chips = ["gfx900", "gfx90a", "gfx942", "gfx1100"]
    output = run(sys.executable, EXAMPLES / "pick_variants.py", *chips)
    old, cdna2, cdna3, rdna3 = re.split(r"^; gfx\w+: ", output, flags=re.MULTILINE)[1:]
    assert "v_fma_f32" in old and "v_mov_b32 v5, 0" in old
    assert "v_pk_mov_b32" in cdna2 and "v_mov_b64" in cdna3
    assert "v_fmac_f32" in rdna3 and "neg_lo:[1,1,0]" in rdna3


@pytest.mark.parametrize(
    ("wanted", "built"), [("7.5 8.0 9.0+PTX", [{"sm_80", "sm_90", "compute_90"}]), ("7.5", [])]
)
def test_setup_py_builds_only_for_the_archs_that_have_the_instruction(wanted, built, monkeypatch):
    monkeypatch.chdir(shutil.copytree(EXAMPLES / "extension", "extension"))
    run(sys.executable, "setup.py", "build", TORCH_CUDA_ARCH_LIST=wanted, **WITH_CUDA)
    found = asmcaps.inspect(Path().glob("build/**/*.so"), toolchain=CUDA)
    assert [set(library.targets) for library in found] == built


@pytest.mark.parametrize("page", ["python.md", "tensile.md"])
def test_the_python_that_is_shown_runs(page):
    Path("examples").symlink_to(REPO / "examples")
    blocks = re.findall(r"```python\n(.*?)```", (REPO / "docs" / page).read_text(), re.DOTALL)
    assert blocks
    python("\n".join(blocks), **WITH_CUDA)
