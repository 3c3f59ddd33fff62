"""The build backend (PEP 517) that pip runs in the root of the checkout.

It needs only a C compiler, so installing works offline. setuptools would not: a fresh virtual
environment has either none, or one too old to write a wheel.
"""

import base64
import hashlib
import os
import shlex
import shutil
import subprocess
import sys
import sysconfig
import tarfile
import tempfile
import zipfile
from pathlib import Path

# pip reads requires-python only after it has run this file.
if sys.hexversion < 0x030B0000:
    sys.exit("heapkit needs Python 3.11 or later")

import tomllib

PROJECT = tomllib.loads(Path("pyproject.toml").read_text("utf-8"))["project"]
RELEASE = f"{PROJECT['name']}-{PROJECT['version']}"
METADATA = f"""Metadata-Version: 2.2
Name: {PROJECT["name"]}
Version: {PROJECT["version"]}
Summary: {PROJECT["description"]}
Requires-Python: {PROJECT["requires-python"]}
"""

# The libraries use only CPython's stable ABI, so one wheel serves every later Python.
TAG = "py3-none-" + sysconfig.get_platform().replace("-", "_")

PACKAGE = ["extensions/refcount/python/heapkit/*.py", "extensions/refcount/python/heapkit/py.typed"]

# Each library's sources and link flags, as in extensions/refcount/BUILD.
LIBRARIES = {
    "libheapkit_refcount.so": (
        [
            "extensions/refcount/*.c",
            "part1_c/core/os_process.c",
            "part1_c/core/pages*.c",
            "part1_c/core/slab*.c",
        ],
        "-Wl,-Bsymbolic-functions,-z,nodelete,-z,defs",
    ),
    "libheapkit_python.so": (
        ["extensions/refcount/glue/*.c", "part1_c/detect_garbage/*.c", "part1_c/heap_graph/*.c"],
        "",
    ),
}
C_FLAGS = (
    "-std=gnu23 -O2 -I. -shared -fPIC -pthread"
    " -fno-plt -fno-semantic-interposition -fvisibility=hidden"
)


def matching(patterns: list[str]) -> list[Path]:
    return sorted(path for pattern in patterns for path in Path().glob(pattern))


def compile_library(name: str) -> bytes:
    compiler = shlex.split(os.environ.get("CC") or "cc")
    if not shutil.which(compiler[0]):
        sys.exit(f"heapkit needs a C compiler, and {compiler[0]} was not found. Install GCC 16.")
    patterns, link_flags = LIBRARIES[name]
    users_flags = " ".join(os.environ.get(each, "") for each in ("CPPFLAGS", "CFLAGS", "LDFLAGS"))
    flags = shlex.split(f"{C_FLAGS} {link_flags} -Wl,-soname,{name} {users_flags}")
    with tempfile.TemporaryDirectory() as scratch:
        library = Path(scratch, name)
        if subprocess.call([*compiler, *flags, *matching(patterns), "-o", library]):
            sys.exit(f"{compiler[0]} could not build {name}")
        return library.read_bytes()


def record_line(name: str, content: bytes) -> str:
    digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).decode().rstrip("=")
    return f"{name},sha256={digest},{len(content)}\n"


def build_wheel(
    wheel_directory: str, config_settings: object = None, metadata_directory: object = None
) -> str:
    info = f"{RELEASE}.dist-info"
    about = f"Wheel-Version: 1.0\nGenerator: heapkit_build\nRoot-Is-Purelib: false\nTag: {TAG}\n"
    files = {
        **{f"heapkit/{path.name}": path.read_bytes() for path in matching(PACKAGE)},
        **{f"heapkit/{name}": compile_library(name) for name in LIBRARIES},
        "heapkit/include/refcount.h": Path("extensions/refcount/refcount.h").read_bytes(),
        f"{info}/METADATA": METADATA.encode(),
        f"{info}/WHEEL": about.encode(),
    }
    record = "".join(record_line(*file) for file in files.items()) + f"{info}/RECORD,,\n"
    wheel = Path(wheel_directory, f"{RELEASE}-{TAG}.whl")
    with zipfile.ZipFile(wheel, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
        archive.writestr(f"{info}/RECORD", record)
    return wheel.name


def build_sdist(sdist_directory: str, config_settings: object = None) -> str:
    sources = [pattern for patterns, _ in LIBRARIES.values() for pattern in patterns]
    headers = {os.path.join(os.path.dirname(pattern), "*.h") for pattern in sources}
    others = ["README.md", "pyproject.toml", "extensions/refcount/python/heapkit_build.py"]
    sdist = Path(sdist_directory, f"{RELEASE}.tar.gz")
    with tarfile.open(sdist, "w:gz", dereference=True) as archive:
        for path in matching([*sources, *headers, *PACKAGE, *others]):
            archive.add(path, f"{RELEASE}/{path}")
        with tempfile.TemporaryDirectory() as scratch:
            info = Path(scratch, "PKG-INFO")
            info.write_text(METADATA, "utf-8")
            archive.add(info, f"{RELEASE}/{info.name}")
    return sdist.name
