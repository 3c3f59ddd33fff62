"""Installs Heapkit's programs, libraries, headers and single files under PREFIX."""

import argparse
import re
import shutil
from pathlib import Path

from tools import cli

VERSION = "0.1.0"

# Folder under the prefix: patterns of files in the runfiles.
TREE = {
    "bin": ["part1_c/detect_garbage/detect_garbage", "extensions/find_leaks/find_leaks"],
    "include/heapkit": [
        "extensions/gc/include/*.h",
        "extensions/refcount/refcount.h",
        "part1_c/my_malloc/my_malloc.h",
    ],
    "include/heapkit/gc": ["extensions/gc/include/gc/*.h"],
    "lib": [
        "extensions/malloc/libheapkit_malloc.so",
        "extensions/refcount/libheapkit_refcount.so",
        "part1_c/my_malloc/libmymalloc.so",
    ],
    "lib/heapkit": ["extensions/gc/libgc.so.1", "extensions/find_leaks/libfind_leaks.so"],
    "share/heapkit/single-file/gc_lib": ["part1_c/gc_lib/single-file/*"],
    "share/heapkit/single-file/hw4": ["part1_c/malloc_gc/single-file/*"],
    "share/heapkit/single-file/my_malloc": ["part1_c/my_malloc/single-file/*"],
    "share/heapkit/single-file/talloc": ["part1_c/talloc/single-file/*"],
}

# Name: description, folder of the library, linker flags.
PACKAGES = {
    "gc": ("Garbage collector with Boehm's API", "lib/heapkit", "-l:libgc.so.1"),
    # A program may allocate only through other libraries, and must get this one all the same.
    "malloc": (
        "Replacement for malloc",
        "lib",
        "-Wl,--push-state,--no-as-needed -lheapkit_malloc -Wl,--pop-state",
    ),
    "refcount": ("Reference counting with a cycle collector", "lib", "-lheapkit_refcount"),
}


def package_text(name: str, prefix: Path) -> str:
    description, folder, flags = PACKAGES[name]
    escaped = re.sub(r"""([\s"'\\#])""", r"\\\1", str(prefix))
    return f"""prefix={escaped}
libdir=${{prefix}}/{folder}
includedir=${{prefix}}/include

Name: heapkit-{name}
Description: {description}
Version: {VERSION}
Cflags: -I${{includedir}}/heapkit -I${{includedir}}
Libs: -Wl,-rpath,${{libdir}} -L${{libdir}} {flags}
"""


def copy(source: Path, folder: Path) -> None:
    """A new file takes the old one's place, so that running programs keep their library."""
    with cli.whole_file(folder / source.name) as partial:
        shutil.copyfile(source, partial)
        partial.chmod(0o644 if source.suffix in (".c", ".h") else 0o755)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prefix", metavar="PREFIX", type=Path, help="for example ~/.local")
    prefix = parser.parse_args().prefix.expanduser().resolve()
    for folder, patterns in TREE.items():
        for pattern in patterns:
            for source in cli.runfile(".").glob(pattern):
                copy(source, prefix / folder)
    for name in PACKAGES:
        with cli.whole_file(prefix / f"lib/pkgconfig/heapkit-{name}.pc") as partial:
            partial.write_text(package_text(name, prefix))
    print(f"Installed in {prefix}. For pkg-config, add {prefix}/lib/pkgconfig to PKG_CONFIG_PATH.")


if __name__ == "__main__":
    cli.run(main)
