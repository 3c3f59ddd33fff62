"""Runs the timed calls in each runtime, and scores a detector against what the runtime says."""

import contextlib
import io
import os
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from part2_lang.detect_gc.spikes import Indices, Timings
from tools import bench, cli

RUNTIMES = {"python": "Python", "java": "Java", "heapkit": "Heapkit"}
WORKLOADS = ("ring", "tree", "cache")
# Java collects seldom, so it needs more calls for a fair number of collections.
CALLS = {"python": 10_000, "java": 50_000, "heapkit": 10_000}
# What a call allocates, roughly: little enough that most calls hold no collection.
CALL_BYTES = {"python": 4_000, "java": 200_000, "heapkit": 250_000}
# With the collector off nothing is ever freed, so the run is cut to fit in about this much memory.
UNCOLLECTED_MB = 500
BYTES_AN_OBJECT = {"ring": 48, "tree": 48, "cache": 200}


@dataclass(frozen=True)
class Setup:
    workload: str = "ring"
    live: int = 100_000  # long-lived objects beside the garbage; they set the heap's size
    calls: int | None = None  # None: the runtime's entry in CALLS
    objects: int | None = None  # None: as many as make CALL_BYTES
    collector_on: bool = True
    busy: bool = False
    huge_pages: bool = False  # for Heapkit; timed_calls.c says why not


@dataclass(frozen=True)
class Recording:
    timings: Timings  # nanoseconds
    long: Indices  # calls whose collection lasted longer than a median call
    short: Indices  # calls with a shorter one
    csv: bytes


@dataclass(frozen=True)
class Score:
    """Flagging a short collection is neither right nor wrong. None: nothing to divide by."""

    precision: float | None
    recall: float | None


def record(runtime: str, setup: Setup) -> Recording:
    with _other_cores_busy() if setup.busy else contextlib.nullcontext():
        return parse_recording(bench.measure(_command(runtime, setup)).stdout)


def parse_recording(csv: bytes) -> Recording:
    wall, cpu, collections, *pause = np.loadtxt(io.BytesIO(csv), delimiter=",", skiprows=1).T
    # Where the runtime gives no length, the collection is charged all beyond a median call.
    is_long = (pause[0] if pause else wall - np.median(wall)) > np.median(wall)
    long, short = (np.flatnonzero((collections > 0) & kind) for kind in (is_long, ~is_long))
    return Recording(Timings(wall, cpu), long, short, csv)


def score(flagged: Indices, recording: Recording) -> Score:
    right = len(np.intersect1d(flagged, recording.long))
    judged = len(np.setdiff1d(flagged, recording.short))
    return Score(
        precision=right / judged if judged else None,
        recall=right / len(recording.long) if len(recording.long) else None,
    )


def _command(runtime: str, setup: Setup) -> bench.Command:
    objects = setup.objects or CALL_BYTES[runtime] // BYTES_AN_OBJECT[setup.workload]
    calls = setup.calls or CALLS[runtime]
    if not setup.collector_on:
        fitting = UNCOLLECTED_MB * 2**20 // (objects * BYTES_AN_OBJECT[setup.workload])
        calls = min(calls, max(fitting, 100))
    arguments = [setup.workload, str(calls), str(objects), str(setup.live)]
    switch = "on" if setup.collector_on else "off"
    folder = cli.runfile("part2_lang/detect_gc")
    if runtime == "python":
        return bench.Command([sys.executable, folder / "timed_calls.py", *arguments, switch])
    if runtime == "heapkit":
        pages = "huge" if setup.huge_pages else "small"
        return bench.Command([folder / "timed_calls", *arguments, switch, pages])
    return bench.Command([*_java(setup), folder / "TimedCalls.java", *arguments])


def _java(setup: Setup) -> list[str | Path]:
    heap_mb = 64 + setup.live // 4000
    if setup.collector_on:
        collector = ["-XX:+UseG1GC"]
    else:
        # Epsilon never collects. Touching its heap first keeps page faults out of the calls.
        heap_mb += UNCOLLECTED_MB + 100
        collector = ["-XX:+UnlockExperimentalVMOptions", "-XX:+UseEpsilonGC", "-XX:+AlwaysPreTouch"]
    return [
        cli.require_program("java", "openjdk-21-jdk"),
        *("--enable-preview", "--source", "21", "--enable-native-access=ALL-UNNAMED"),
        *("-Xlog:disable", f"-Xms{heap_mb}m", f"-Xmx{heap_mb}m", *collector),
    ]


@contextlib.contextmanager
def _other_cores_busy() -> Iterator[None]:
    # Each spinner also watches for our death, so that none outlives a kill -9.
    spin = [sys.executable, "-c", f"import os\nwhile os.getppid() == {os.getpid()}: pass"]
    with contextlib.ExitStack() as stack:
        for _ in range(max(1, len(os.sched_getaffinity(0)) - 1)):
            spinner = stack.enter_context(subprocess.Popen(spin, stderr=subprocess.DEVNULL))
            stack.callback(spinner.kill)
        yield
