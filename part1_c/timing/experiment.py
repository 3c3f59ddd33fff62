"""Plans the measurements, and takes each sample in a process of its own."""

import itertools
import statistics
import sys
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from tools import bench
from tools.cli import runfile

INT_BYTES = 4
PHASES = ("malloc", "touch", "free")
MEMORIES = ("fresh", "reused")
FIRST_CALL = "first call"

# What one process may use, unless a single block is larger.
_REQUESTED_BYTES = 1 << 30
_TOUCHED_BYTES = 16 << 20
_UNTOUCHED_BYTES = 64 << 20  # a header in front of each block makes up to a page of it resident
_OVERHEAD_BYTES = 32  # that header, and the block's entry in the list
# Half of what makes glibc shrink its heap, which would turn reused memory into fresh.
_REUSED_BYTES = 64 << 10
_REUSED_BLOCKS = 100


class Job(NamedTuple):
    """Blocks of one size. A figure is for `chunks` of them together."""

    question: str  # "size" or "chunks"
    ints: int
    chunks: int
    calls: int
    touched: int
    batch: int

    @property
    def bytes(self) -> int:
        return self.ints * INT_BYTES


def size_job(ints: int, calls: int) -> Job:
    size = ints * INT_BYTES

    def fitting(budget: int) -> int:
        return max(1, min(calls, budget // size))

    calls = min(fitting(_REQUESTED_BYTES), _UNTOUCHED_BYTES // (min(size, 4096) + _OVERHEAD_BYTES))
    batch = min(fitting(_REUSED_BYTES), _REUSED_BLOCKS)
    # The last block stays in use, so that at no size does the free include shrinking the heap.
    touched = max(1, min(calls - 1, fitting(_TOUCHED_BYTES)))
    return Job("size", ints, 1, calls, touched, batch)


def chunk_jobs(total_ints: int) -> list[Job]:
    """The same ints in 1, 10, 100... chunks, for as long as they divide evenly."""
    counts = (10**power for power in range(6))
    return [Job("chunks", total_ints // n, n, n, n, n) for n in counts if total_ints % n == 0]


class Key(NamedTuple):
    allocator: str
    job: Job
    memory: str
    phase: str


@dataclass
class Figure:
    """What was measured for one key. Each list has an entry for each process."""

    blocks: int = 0
    nanoseconds: list[float] = field(default_factory=list)
    faults: list[float] = field(default_factory=list)
    mapped: list[float] = field(default_factory=list)  # share of blocks outside the sbrk heap

    def add(self, blocks: int, nanoseconds: float, faults: float, mapped: float) -> None:
        self.blocks += blocks
        self.nanoseconds.append(nanoseconds)
        self.faults.append(faults)
        self.mapped.append(mapped)

    @property
    def mean(self) -> float:
        return statistics.fmean(self.nanoseconds)

    @property
    def median(self) -> float:
        return statistics.median(self.nanoseconds)

    @property
    def deviation(self) -> float:
        return statistics.stdev(self.nanoseconds) if len(self.nanoseconds) > 1 else float("nan")

    @property
    def mean_faults(self) -> float:
        return statistics.fmean(self.faults)


@dataclass
class Results:
    allocators: Sequence[str]
    jobs: Sequence[Job]
    figures: dict[Key, Figure] = field(default_factory=lambda: defaultdict(Figure))
    peak_mb: float = 0

    def of(self, allocator: str, job: Job, memory: str, phase: str) -> Figure:
        return self.figures[Key(allocator, job, memory, phase)]

    def asking(self, question: str) -> list[Job]:
        return [job for job in self.jobs if job.question == question]

    def switch_to_mmap(self, allocator: str, memory: str) -> tuple[Job, Job] | None:
        """The last size whose blocks mostly lay in the sbrk heap, and the size after it."""
        for before, after in reversed(list(itertools.pairwise(self.asking("size")))):
            shares = (self.of(allocator, job, memory, "malloc").mapped for job in (before, after))
            if [statistics.fmean(share) > 0.5 for share in shares] == [False, True]:
                return before, after
        return None


def _sample(results: Results, allocator: str, preload: str, job: Job) -> None:
    numbers = map(str, (job.bytes, job.calls, job.touched, job.batch))
    command = bench.Command([runfile("part1_c/timing/measure"), *numbers], {"LD_PRELOAD": preload})
    process = bench.measure(command)
    results.peak_mb = max(results.peak_mb, process.peak_mb)
    for line in process.stdout.decode(errors="replace").splitlines():
        if not line.startswith((FIRST_CALL, *MEMORIES)):
            continue  # the allocator's own words
        memory, phase, blocks, nanoseconds, faults, mapped = line.rsplit(maxsplit=5)
        scale = 1 if memory == FIRST_CALL else job.chunks
        results.of(allocator, job, memory, phase).add(
            int(blocks), float(nanoseconds) * scale, float(faults) * scale, float(mapped)
        )
    for memory in MEMORIES:
        parts = [results.of(allocator, job, memory, phase) for phase in PHASES]
        whole = results.of(allocator, job, memory, "all")
        whole.add(
            parts[-1].blocks - whole.blocks,
            sum(part.nanoseconds[-1] for part in parts),
            sum(part.faults[-1] for part in parts),
            parts[0].mapped[-1],
        )


def show_progress(text: str) -> None:
    """Replaces the line of progress, which only a terminal gets."""
    if sys.stderr.isatty():
        print(f"\r\033[K{text}", end="", file=sys.stderr, flush=True)


def run(preloads: Mapping[str, str], jobs: Sequence[Job], repeats: int) -> Results:
    """Allocators take turns and repeats lie far apart, so a busy moment spoils no figure whole."""
    results = Results(list(preloads), jobs)
    for repeat in range(repeats):
        for job, (allocator, preload) in itertools.product(jobs, preloads.items()):
            show_progress(f"repeat {repeat + 1} of {repeats}: {allocator}, {job.ints:,} ints")
            _sample(results, allocator, preload, job)
    return results
