"""Finds the calls that held a garbage collection, from the calls' durations alone.

A collection is a spike: one call that works far longer than its neighbours. Interrupts and page
faults make spikes too. Collections differ from those by keeping a beat, or else by standing clear
of the noise. No step depends on the unit of time.
"""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from part2_lang.detect_gc.rhythm import alike_gaps, find_rhythm, follow_beat, keeps_time
from part2_lang.detect_gc.spikes import (
    INTERRUPT,
    LOW,
    STEPS_PER_DOUBLING,
    TALL,
    Floats,
    Indices,
    Relief,
    Timings,
    measure_relief,
    size_steps,
)

TIMER_BURDEN = 0.01  # the most that the kernel's timer adds to a run
KERNEL_BURDEN = 0.05  # the most that any periodic job of the kernel's adds
NOISE_BURDEN = 0.15  # the most that all noise together adds
STRICT_BEAT = 0.85  # this share of alike gaps makes a beat strict
SWEEP_STEPS = 8  # the most calls over which one collection's lazy sweep is taken to spread
DWARF = 20  # spikes this many times smaller than the main kind have another cause
HEAVIEST_TAIL = 8  # a bound on how fast noise is taken to grow as it gets rarer


@dataclass(frozen=True)
class Detection:
    calls: Indices  # those that held a collection, ascending
    pauses: Floats  # for each, what it cost above its baseline


def detect(timings: Timings) -> Detection:
    relief = measure_relief(timings)
    calls = _choose_spikes(relief, preempted=timings.cpu is None)
    if _is_warm_up(calls, relief):
        calls = calls[:0]
    return Detection(calls, relief.excess[calls])


def three_sigma_rule(timings: Timings) -> Indices:
    """The usual rule, for comparison: wall time above the mean plus three standard deviations."""
    return np.flatnonzero(timings.wall > timings.wall.mean() + 3 * timings.wall.std())


def _choose_spikes(relief: Relief, preempted: bool) -> Indices:
    lowest = 1.0
    if (beat := find_rhythm(relief.spikes(), relief)) is not None:
        calls = follow_beat(_without_sweeping(beat, relief), relief, preempted)
        if len(calls) > 2 and _is_a_collectors_beat(calls, relief):
            earlier = _their_likes(calls, relief)
            return np.union1d(calls, earlier[earlier < min(calls[0], relief.warm_up_end())])
        height = float(np.median(relief.height[beat]))
        is_kernels = height < INTERRUPT or keeps_time(beat, relief)
        if is_kernels and relief.burden(beat) < KERNEL_BURDEN:
            lowest = 1.5 * height  # the kernel's beat must not come back in by its size
    calls = _clear_of_noise(relief, lowest)
    return np.union1d(calls, _their_likes(calls, relief)) if len(calls) > 2 else calls


def _their_likes(calls: Indices, relief: Relief) -> Indices:
    """Spikes as long as these. Among slow calls a collection is no shorter, but stands out less."""
    size = relief.excess / np.median(relief.excess[calls])
    return np.flatnonzero((relief.height > 1) & (size > 0.7) & (size < 2))


def _without_sweeping(beat: Indices, relief: Relief) -> Indices:
    """A lazy sweep, such as Ruby's, leaves a few low and uneven spikes after each collection."""
    if np.median(relief.height[beat]) > LOW or alike_gaps(beat).mean() > STRICT_BEAT:
        return beat
    tall = find_rhythm(np.flatnonzero(relief.height > TALL), relief)
    if tall is None or not len(beat) / SWEEP_STEPS < len(tall) < len(beat) / 2:
        return beat
    return tall


def _is_a_collectors_beat(calls: Indices, relief: Relief) -> bool:
    """The kernel keeps beats too: its timer, and its restocking of pages for a growing heap.
    Those are cheap, and hardly taller than the other noise, which blurs them."""
    others = np.setdiff1d(np.flatnonzero(relief.height > LOW), calls)
    if len(others) > len(calls) and relief.burden(others) > NOISE_BURDEN:
        return False  # the beat is that of major collections, among minor ones that keep none
    height, burden = np.median(relief.height[calls]), relief.burden(calls)
    if burden < KERNEL_BURDEN and height < 2 * INTERRUPT and keeps_time(calls, relief):
        return False
    spread = np.ptp(np.quantile(calls, [0.25, 0.75])) / len(relief.height)  # 0.5 if they are even
    if height < TALL and spread < 0.15:
        return False  # a faint beat in one short stretch is a phase of the program
    is_strict, lasts = alike_gaps(calls).mean() > STRICT_BEAT, spread > 0.4
    is_clear = height > 3 * np.quantile(np.delete(relief.height, calls), 0.999)
    if height < LOW:
        return bool(burden > KERNEL_BURDEN or (is_clear and lasts))
    if height < TALL:
        is_strict &= lasts and burden > TIMER_BURDEN
    return bool(burden > KERNEL_BURDEN or is_clear or is_strict)


def _is_warm_up(calls: Indices, relief: Relief) -> bool:
    """A collector works to the end of the run. A JIT stops once the calls have become fast."""
    early, pauses = calls < relief.warm_up_end(), relief.excess[calls]
    if early.sum() > len(calls) / 2 and np.median(relief.height[calls]) < TALL:
        return True
    return bool(pauses[~early].sum() < 0.03 * pauses.sum())


def _clear_of_noise(relief: Relief, lowest: float) -> Indices:
    """Without a beat, only size is left to go by."""
    height = relief.height
    limit = max(lowest, _first_valley(height))
    calls = np.flatnonzero(height > limit)
    if len(calls) == 0:
        return calls
    if relief.burden(calls) > NOISE_BURDEN:
        dwarfed = relief.excess[calls] < relief.main_size(calls) / DWARF
        is_noise = dwarfed.any() and relief.burden(calls[dwarfed]) < NOISE_BURDEN
        return calls[~dwarfed] if is_noise else calls
    noise = height[height <= limit]
    lower, median = np.quantile(height[calls], [0.25, 0.5])
    if median > _reach(noise) and lower > 2 * noise.max():
        return calls
    affordable = KERNEL_BURDEN if median < INTERRUPT else TIMER_BURDEN
    if lower > max(LOW, 1.4 * limit) and relief.burden(calls) > affordable:
        return calls  # a group of its own beyond the valley, and too costly for the kernel
    # Most of these spikes are noise. Counting them as such shows that noise reaches further still.
    while (reach := _reach(height[height <= limit])) > limit:
        limit = reach
    return np.flatnonzero(height > limit)


def _first_valley(height: Floats) -> float:
    """Noise gets rarer as it gets taller. Gives the height where it dies out or spikes get
    commoner again: what lies beyond has another cause."""
    lowest = 0.5  # start among ordinary calls, to see whether their tail reaches the spikes at all
    width = STEPS_PER_DOUBLING // 2
    histogram = np.bincount(size_steps(height[height >= lowest] / lowest), minlength=1)
    counts = sliding_window_view(np.pad(histogram, (0, width)), width).sum(axis=1)
    fewest = np.minimum.accumulate(counts)
    risen = counts - fewest > 3 * np.sqrt(counts + fewest)  # by more than counts vary by chance
    end = np.argmax(risen | (counts == 0))
    valley = int(np.argmin(counts[: end + 1]))
    return float(lowest * 2 ** ((valley + width / 2) / STEPS_PER_DOUBLING))


def _reach(noise: Floats) -> float:
    """How tall one call in 100,000 would be, if noise grows from there as it did from one call in
    ten to one in a thousand."""
    common, rare = np.quantile(noise, [0.9, 0.999])
    reach = rare * rare / max(common, rare / HEAVIEST_TAIL) if rare > 0 else 0
    # In a short run the rare calls are the collections themselves, so the estimate needs a bound.
    return float(min(reach, 2 * INTERRUPT))
