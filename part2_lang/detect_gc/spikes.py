"""The first step of detection: how far each call stands above the calls around it."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]

MIN_CALLS = 30
SIDE_CALLS = 15  # neighbours on each side that set a call's baseline
BURST_CALLS = 4  # this many slow calls in a row are a slow phase, not spikes
MIN_RISE = 0.7  # a spike exceeds its baseline by at least this share of it
GIANTS = 4  # so many spikes may be accidents, whatever their size
WARM = 1.2  # early calls this much slower than later ones are still warming up
STEPS_PER_DOUBLING = 8  # how finely sizes are told apart

# Landmarks on the scale of heights, where anything above 1 is a spike.
FAINT = 0.7  # nearly a spike
LOW = 2  # page faults and the kernel's restocking of pages stay below this
TALL = 3.5  # the noise of ordinary calls stays below this
INTERRUPT = 8  # even interrupts seldom reach this


@dataclass(frozen=True)
class Timings:
    wall: Floats
    cpu: Floats | None = None  # of the whole process, in the same unit


@dataclass(frozen=True)
class Relief:
    """Four figures for every call."""

    baseline: Floats  # what it would cost without a collection
    excess: Floats  # what it cost beyond that
    height: Floats  # the excess, over what an ordinary call may have: above 1 it is a spike
    clock: Floats  # the wall time of all calls up to its end

    def spikes(self) -> Indices:
        return np.flatnonzero(self.height > 1)

    def burden(self, calls: Indices) -> float:
        """What these spikes add to the run, as a share of it, counting their main kind alone."""
        size, sizes = self.main_size(calls), self.excess[calls]
        return float(sizes[sizes > size / 2].clip(max=2 * size).sum() / self.baseline.sum())

    def main_size(self, calls: Indices) -> float:
        """The excess that gives most when multiplied by the number of spikes that reach it.
        Neither a crowd of tiny spikes nor a few giants can move it."""
        sizes = np.sort(self.excess[calls])[::-1]
        giants = min(GIANTS, len(sizes) // 2)
        return float(sizes[giants + np.argmax((sizes * np.arange(1, len(sizes) + 1))[giants:])])

    def warm_up_end(self) -> int:
        """Where the first stretch ends in which many calls are clearly slower than later ones."""
        early, late = np.split(self.baseline, [len(self.baseline) // 3])
        slow = early > WARM * np.quantile(late, 0.75)
        return int(np.argmax(np.cumsum(np.append(0, slow - 0.2))))


def measure_relief(timings: Timings) -> Relief:
    cost = _cost(timings)
    step = _clock_step(cost)
    baseline = _baseline(cost)
    # Scatter is measured on the fast side, which collections cannot touch. In normal noise these
    # two quantiles are one standard deviation apart.
    relative = np.divide(cost, baseline, out=np.ones_like(cost), where=baseline > 0)
    fast, usual = np.quantile(relative, [0.05, 0.25])
    allowance = np.maximum(max(MIN_RISE, 4 * (usual - fast)) * baseline, 1.01 * step)
    excess = cost - baseline
    return Relief(np.maximum(baseline, step / 2), excess, excess / allowance, timings.wall.cumsum())


def running_rank(values: Floats, width: int, rank: int) -> Floats:
    """For each `width` values in a row, the one that has `rank` others below it."""
    return np.partition(sliding_window_view(values, width), rank)[:, rank].copy()


def size_steps(sizes: Floats) -> Indices:
    return np.array(np.floor(np.log2(sizes) * STEPS_PER_DOUBLING), dtype=np.intp)


def _cost(timings: Timings) -> Floats:
    """Preemption adds only wall time, a background thread only CPU time. A pause adds both."""
    if timings.cpu is None:
        return timings.wall
    # A CPU clock that is too coarse to see most calls may be short by one step.
    slack = _clock_step(timings.cpu) if np.median(timings.cpu) == 0 else 0
    return np.minimum(timings.wall, timings.cpu + slack)


def _clock_step(durations: Floats) -> float:
    """The clock's step is no longer than this. It is infinite if the clock never moved."""
    return float(np.diff(np.union1d(durations, [0])).min(initial=np.inf))


def _baseline(cost: Floats) -> Floats:
    """The highest of three levels: of the calls before, of those after, and of a burst.

    So drift, either edge of a step and a run of slow calls are all baseline. The first call pays
    for start-up: it is repeated as its own past, and so is never a spike.
    """
    count = len(cost)
    padded = np.pad(np.pad(cost, (0, SIDE_CALLS), "reflect"), (SIDE_CALLS, 0), "edge")
    # Below the median, because up to half of the neighbours may hold collections.
    sides = running_rank(padded, SIDE_CALLS, SIDE_CALLS // 3)
    floors = running_rank(np.pad(cost, BURST_CALLS - 1), BURST_CALLS, 0)
    bursts = running_rank(floors, BURST_CALLS, BURST_CALLS - 1)
    return np.maximum(np.maximum(sides[:count], sides[-count:]), bursts)
