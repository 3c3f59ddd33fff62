"""Measures what malloc costs: the call, the first touch of the pages, and the free."""

import argparse
import tempfile
from pathlib import Path

from part1_c.timing import allocators, experiment, report
from tools import cli

COURSE_SIZES = [100, 10_000, 1_000_000]
# The close pairs lie on each side of 128 KiB and of 32 MiB, where glibc changes its method.
SIZES = [
    *(1, 10, 30, 100, 300, 1_000, 3_000, 10_000, 32_000, 33_000),
    *(100_000, 300_000, 1_000_000, 3_000_000, 8_000_000, 8_500_000),
]
MAX_INTS = 100_000_000


def ints(text: str) -> int:
    count = cli.positive_int(text)
    if count > MAX_INTS:
        raise argparse.ArgumentTypeError(f"{text} is above the limit of {MAX_INTS} ints")
    return count


def list_of_ints(text: str) -> list[int]:
    words = [word.strip() for word in text.split(",") if word.strip()]
    if any(word.startswith("0") for word in words[1:]):
        raise argparse.ArgumentTypeError(f"commas separate sizes, so write {text} without them")
    return [ints(word) for word in words or [text]]


def total_ints(text: str) -> int:
    if ints(text) % 10:
        raise argparse.ArgumentTypeError(f"{text} is not a multiple of 10, so it does not split")
    return ints(text)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="timing", description=__doc__)
    parser.add_argument(
        "--sizes",
        type=list_of_ints,
        nargs="+",
        action="extend",
        metavar="INTS",
        help=f"block sizes, in ints (default: {len(SIZES)} sizes from 1 to {SIZES[-1]})",
    )
    parser.add_argument(
        "--allocators",
        nargs="+",
        action="extend",
        metavar="LIBRARY",
        help="what to put beside glibc: paths of shared libraries, heapkit (the default), or "
        "glibc for nothing else",
    )
    for flag, kind, default, meaning in (
        ("--repeats", cli.positive_int, 9, "processes, and so samples, for each figure"),
        ("--calls", cli.positive_int, 2000, "calls in a process; fewer where blocks are large"),
        ("--total", total_ints, 1_000_000, "ints to ask for at once, and in chunks"),
    ):
        parser.add_argument(
            flag, type=kind, default=default, metavar="N", help=f"{meaning} (default: {default})"
        )
    cli.add_output_option(parser, "timing")
    return parser.parse_args()


def require_writable(folder: Path) -> None:
    """Better to find out before the measurements than after them."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise cli.UserError(f"cannot write in {folder}: {error.strerror}") from error


def write_files(results: experiment.Results, folder: Path) -> None:
    # matplotlib takes most of a second to load, which --help and a refusal need not wait for.
    from part1_c.timing import graphs

    writers = {
        "summary.csv": report.write_summary,
        "samples.csv": report.write_samples,
        "size.png": graphs.draw_size,
        "faults.png": graphs.draw_faults,
        "chunks.png": graphs.draw_chunks,
    }
    for name, write in writers.items():
        write(results, folder / name)
    print(f"Wrote {', '.join(writers)} in {folder.absolute()}")


def main() -> None:
    arguments = parse_arguments()
    preloads = allocators.choose(arguments.allocators or [allocators.HEAPKIT])
    require_writable(arguments.output)
    sizes = sorted({size for group in arguments.sizes or [SIZES] for size in group})
    jobs = [experiment.size_job(size, arguments.calls) for size in sizes]
    shown = [job for job in jobs if arguments.sizes or job.ints in COURSE_SIZES]
    try:
        results = experiment.run(
            preloads, jobs + experiment.chunk_jobs(arguments.total), arguments.repeats
        )
    finally:
        experiment.show_progress("")

    print(f"Cost of one block\n\n{report.size_table(results, shown)}\n")
    print(f"Cost of {arguments.total:,} fresh ints\n\n{report.chunk_table(results)}\n")
    print(f"{report.answers(results)}\n")
    print(f"The largest process held {results.peak_mb:.0f} MiB.", flush=True)
    write_files(results, arguments.output)


if __name__ == "__main__":
    cli.run(main)
