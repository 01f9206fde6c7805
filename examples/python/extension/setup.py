"""Builds a CUDA source only for the archs that have its instructions.

Run it as `TORCH_CUDA_ARCH_LIST='7.5 8.0 9.0+PTX' pip install .`, and load the result with ctypes.
"""

import os
from pathlib import Path

from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

import asmcaps

# A typo or a missing ptxas raises asmcaps.Error, and so stops the build.
wanted = os.environ.get("TORCH_CUDA_ARCH_LIST") or "all-major"
archs = asmcaps.archs("ptx.cp_async.ca", wanted, form="nvcc")


class BuildWithNvcc(build_ext):
    def build_extension(self, ext: Extension) -> None:
        # The nvcc whose ptxas gave the answers.
        nvcc = Path(asmcaps.tool("ptx", "nvidia").path).with_name("nvcc")
        library = Path(self.get_ext_fullpath(ext.name))
        library.parent.mkdir(parents=True, exist_ok=True)
        flags = ["-shared", "-Xcompiler=-fPIC", f"-L{nvcc.parent.parent / 'lib'}", *archs.words]
        self.spawn([str(nvcc), *flags, *map(str, ext.sources), "-o", str(library)])


setup(
    ext_modules=[Extension("async_copy", ["async_copy.cu"])] if archs else [],
    cmdclass={"build_ext": BuildWithNvcc},
    py_modules=[],
)
