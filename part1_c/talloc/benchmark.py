"""Times talloc beside malloc with a list, Samba's talloc_pool and glibc's obstack."""

import argparse
from typing import NamedTuple

from tools import bench, cli


class Workload(NamedTuple):
    least: int  # bytes
    most: int
    blocks: int  # between two releases
    rounds: int

    def label(self) -> str:
        sizes = f"{self.least:,}" + (f" to {self.most:,}" if self.most > self.least else "")
        return f"{self.blocks:,} of {sizes} bytes"


WORKLOADS = {
    "tiny": Workload(24, 24, 10, 400_000),
    "few": Workload(24, 24, 1000, 5000),
    "many": Workload(24, 24, 100_000, 100),
    "once": Workload(24, 24, 4_000_000, 1),
    "mixed": Workload(1, 512, 10_000, 200),
    "large": Workload(4096, 65_536, 1000, 20),
    "huge": Workload(1 << 20, 16 << 20, 16, 3),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--only", nargs="+", choices=WORKLOADS, default=list(WORKLOADS), help="the workloads to run"
    )
    parser.add_argument(
        "--repeats", type=cli.positive_int, default=3, help="runs of each (default: %(default)s)"
    )
    args = parser.parse_args()

    allocators = {
        "talloc": "talloc",
        "malloc + list": "list",
        "talloc_pool": str(bench.peer_library("libtalloc.so.2", "libtalloc2")),
        "obstack": "obstack",
    }
    program = cli.runfile("part1_c/talloc/blocks")
    times, totals = [], []
    for workload in (WORKLOADS[name] for name in args.only):
        commands = {
            name: bench.Command([program, allocator, *map(str, workload)])
            for name, allocator in allocators.items()
        }
        runs = bench.compare(commands, args.repeats).values()
        ours, *peers = (float(run.stdout) for run in runs)
        cells = (f"{peer:,.1f} ({peer / ours:.1f}x)" for peer in peers)
        times.append([workload.label(), f"{ours:,.1f}", *cells])
        totals.append(
            [workload.label(), *(f"{run.cpu:.2f} s, {run.peak_mb:.0f} MiB" for run in runs)]
        )

    header = ["Blocks between releases", *allocators]
    print("Nanoseconds for a block and its release (and as a multiple of talloc's time)\n")
    print(bench.table(header, times))
    print("\nCPU time and peak RSS of the whole run\n")
    print(bench.table(header, totals))


if __name__ == "__main__":
    cli.run(main)
