"""The results as tables, as answers to the course's two questions, and as CSV."""

import csv
import math
import re
import textwrap
from collections.abc import Iterator, Sequence
from pathlib import Path

from part1_c.timing.allocators import GLIBC
from part1_c.timing.experiment import FIRST_CALL, MEMORIES, PHASES, Figure, Job, Key, Results
from tools.bench import table
from tools.cli import whole_file

_STATISTICS = ["mean", "median", "std dev", "faults"]


def duration(nanoseconds: float) -> str:
    if math.isnan(nanoseconds):
        return "-"
    for unit, scale in (("ns", 1), ("µs", 1e3), ("ms", 1e6)):
        if nanoseconds < 999.5 * scale:
            return f"{round(nanoseconds / scale, 2):.3g} {unit}"
    return f"{nanoseconds / 1e9:.2f} s"


def _statistics(figure: Figure) -> list[str]:
    times = map(duration, (figure.mean, figure.median, figure.deviation))
    return [*times, f"{figure.mean_faults:,.2f}"]


def size_table(results: Results, jobs: Sequence[Job]) -> str:
    lines = [(FIRST_CALL, "malloc"), *((memory, phase) for memory in MEMORIES for phase in PHASES)]
    rows = []
    for allocator in results.allocators:
        for job in jobs:
            for memory, phase in lines:
                figure = results.of(allocator, job, memory, phase)
                labels = [allocator, f"{job.ints:,}", memory, phase, f"{figure.blocks:,}"]
                rows.append(labels + _statistics(figure))
    return table(["allocator", "ints", "memory", "phase", "blocks", *_STATISTICS], rows)


def chunk_table(results: Results) -> str:
    rows = [
        [allocator, f"{job.chunks:,}"]
        + [duration(results.of(allocator, job, "fresh", phase).median) for phase in PHASES]
        + _statistics(results.of(allocator, job, "fresh", "all"))
        for allocator in results.allocators
        for job in results.asking("chunks")
    ]
    return table(["allocator", "chunks", *PHASES, "all: mean", *_STATISTICS[1:]], rows)


def _size_answers(results: Results) -> Iterator[str]:
    jobs = results.asking("size")
    small, large = jobs[0], jobs[-1]
    for allocator in results.allocators:
        call, touch, again = (
            " to ".join(
                duration(results.of(allocator, job, memory, phase).median)
                for job in dict.fromkeys((small, large))
            )
            for memory, phase in (("fresh", "malloc"), ("fresh", "touch"), ("reused", "malloc"))
        )
        sizes = f"from {small.ints:,} to {large.ints:,}" if jobs[1:] else f"at {small.ints:,}"
        yield (
            f"{allocator}: {sizes} ints, a call takes {call} on fresh memory, and the first touch "
            f"{touch}. On reused memory a call takes {again}."
        )
    reasons = {
        "fresh": "Each block is then a mapping of its own, which costs a system call to make and "
        "another to free.",
        "reused": "Freeing a mapped block raises glibc's threshold to that size, but only up to a "
        "ceiling. Past it nothing is reused, and every page faults again.",
    }
    for memory in MEMORIES:
        if switch := results.switch_to_mmap(GLIBC, memory):
            before, after = (results.of(GLIBC, job, memory, "free").median for job in switch)
            yield (
                f"On {memory} memory glibc switches to mmap between {switch[0].bytes:,} and "
                f"{switch[1].bytes:,} bytes, where free goes from {duration(before)} to "
                f"{duration(after)}. {reasons[memory]}"
            )


def _compare(one: Figure, many: Figure) -> str:
    """Names a winner only if the middle halves of the two sets of samples do not overlap."""
    times = f"{duration(one.median)} against {duration(many.median)}"
    quarter = len(one.nanoseconds) // 4
    for verdict, low, high in (("cheaper", one, many), ("more costly", many, one)):
        if 0 < sorted(low.nanoseconds)[-1 - quarter] < sorted(high.nanoseconds)[quarter]:
            return f"{verdict} ({times})"
    return f"not clearly different ({times})"


def _chunk_answers(results: Results) -> Iterator[str]:
    jobs = results.asking("chunks")
    one, many = jobs[0], jobs[-1]
    for allocator in results.allocators:
        calls, whole = (
            _compare(*(results.of(allocator, job, "fresh", phase) for job in (one, many)))
            for phase in ("malloc", "all")
        )
        yield (
            f"{allocator}: beside {many.chunks:,} chunks, one request for {one.ints:,} ints is "
            f"{calls}. With the touch and the free it is {whole}."
        )


def _bullet(text: str) -> str:
    """Wraps anywhere but between a number and its unit."""
    joined = re.sub(r"(\d) ([nµm]?s)\b", "\\1\0\\2", text)
    return textwrap.fill(joined, 96, initial_indent="- ", subsequent_indent="  ").replace("\0", " ")


def answers(results: Results) -> str:
    sections = {
        "How does time relate to size?": _size_answers(results),
        "Is one large request cheaper than many small ones?": _chunk_answers(results),
    }
    return "\n\n".join(
        "\n".join([question, *map(_bullet, lines)]) for question, lines in sections.items()
    )


def _labels(key: Key) -> dict[str, object]:
    return {
        "question": key.job.question,
        "allocator": key.allocator,
        "ints": key.job.ints,
        "bytes": key.job.bytes,
        "chunks": key.job.chunks,
        "memory": key.memory,
        "phase": key.phase,
    }


def _write_csv(path: Path, rows: Sequence[dict[str, object]]) -> None:
    with whole_file(path) as partial, partial.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        for row in rows:
            writer.writerow({k: round(v, 3) if isinstance(v, float) else v for k, v in row.items()})


def write_summary(results: Results, path: Path) -> None:
    rows = [
        _labels(key)
        | {
            "blocks": figure.blocks,
            "mean_ns": figure.mean,
            "median_ns": figure.median,
            "stdev_ns": "" if math.isnan(figure.deviation) else figure.deviation,
            "min_ns": min(figure.nanoseconds),
            "max_ns": max(figure.nanoseconds),
            "page_faults": figure.mean_faults,
        }
        for key, figure in results.figures.items()
    ]
    _write_csv(path, rows)


def write_samples(results: Results, path: Path) -> None:
    rows = [
        _labels(key) | {"repeat": repeat, "ns": time, "page_faults": faults, "mapped": mapped}
        for key, figure in results.figures.items()
        for repeat, (time, faults, mapped) in enumerate(
            zip(figure.nanoseconds, figure.faults, figure.mapped, strict=True), start=1
        )
    ]
    _write_csv(path, rows)
