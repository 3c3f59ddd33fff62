"""Draws the paths of a chunk through glibc's malloc and free."""

import argparse
import subprocess

from tools import cli


def main() -> None:
    parser = argparse.ArgumentParser(prog="diagram", description=__doc__)
    cli.add_output_option(parser, "glibc_malloc")
    picture = parser.parse_args().output / "glibc_malloc.png"
    source = cli.runfile("extensions/glibc_malloc/diagram.dot")
    image = subprocess.check_output([cli.require_program("dot", "graphviz"), "-Tpng", source])
    with cli.whole_file(picture) as path:
        path.write_bytes(image)
    print(f"Wrote {picture.absolute()}")


if __name__ == "__main__":
    cli.run(main)
