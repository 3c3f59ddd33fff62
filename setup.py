"""Builds the package's two C libraries for pip, as extensions/refcount/BUILD does for Bazel."""

# setuptools ships no types.
# mypy: disable-error-code="import-untyped,misc"

import os
import sys
import tempfile
from glob import glob

from setuptools import Extension, setup
from setuptools.command.bdist_wheel import bdist_wheel
from setuptools.command.build_ext import build_ext


def library(name: str, patterns: list[str], link_flags: list[str]) -> Extension:
    return Extension(
        f"heapkit.{name}",
        sources=sorted(path for pattern in patterns for path in glob(pattern)),
        include_dirs=["."],
        extra_compile_args=[
            "-std=gnu11",
            "-O2",
            "-fno-semantic-interposition",
            "-fvisibility=hidden",
        ],
        extra_link_args=["-pthread", f"-Wl,-soname,{name}.so", *link_flags],
    )


class BuildLibraries(build_ext):
    """They are plain shared libraries, for ctypes to load and for C programs to link with."""

    def get_ext_filename(self, fullname: str) -> str:
        return os.path.join(*fullname.split(".")) + ".so"

    def run(self) -> None:
        super().run()
        include = os.path.join(os.path.dirname(self.get_ext_fullpath("heapkit.any")), "include")
        self.mkpath(include)
        self.copy_file("extensions/refcount/refcount.h", include)


class WheelForAnyPython(bdist_wheel):
    def get_tag(self) -> tuple[str, str, str]:
        return "py3", "none", super().get_tag()[2]


# setuptools would leave its work in the checkout, and reuse it after the sources have changed.
with tempfile.TemporaryDirectory() as scratch:
    options = {"build": {"build_base": scratch}}
    if "sdist" not in sys.argv:  # a source distribution can hold only what is in the checkout
        options["egg_info"] = {"egg_base": scratch}
    setup(
        ext_modules=[
            library(
                "libheapkit_refcount",
                [
                    "extensions/refcount/*.c",
                    "part1_c/core/os_process.c",
                    "part1_c/core/pages*.c",
                    "part1_c/core/slab*.c",
                ],
                ["-Wl,-Bsymbolic-functions", "-Wl,-z,nodelete"],
            ),
            library(
                "libheapkit_python",
                [
                    "extensions/refcount/glue/*.c",
                    "part1_c/detect_garbage/*.c",
                    "part1_c/heap_graph/*.c",
                ],
                [],
            ),
        ],
        cmdclass={"build_ext": BuildLibraries, "bdist_wheel": WheelForAnyPython},
        options=options,
    )
