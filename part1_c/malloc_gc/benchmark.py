"""The growth benchmark, on hw4."""

from tools import cli
from tools.growth import growth

if __name__ == "__main__":
    cli.run(lambda: growth.main("hw4", "part1_c/malloc_gc"))
