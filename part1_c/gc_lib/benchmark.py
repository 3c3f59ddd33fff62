"""The growth benchmark, on gc_lib."""

from tools import cli
from tools.growth import growth

if __name__ == "__main__":
    cli.run(lambda: growth.main("gc_lib", "part1_c/gc_lib"))
