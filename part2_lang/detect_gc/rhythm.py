"""Finds the spikes that keep a beat.

Allocation triggers collections, so like calls bring them at like gaps. Gaps are compared only with
their neighbours, because the period changes as the heap is resized.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from part2_lang.detect_gc.spikes import (
    FAINT,
    GIANTS,
    INTERRUPT,
    TALL,
    Floats,
    Indices,
    Relief,
    running_rank,
    size_steps,
)

ALIKE = 0.25  # two gaps are alike if they differ by less than this share of their sum
MIN_LEAD = 6  # chance rarely gives this many more alike pairs of gaps than unlike ones
PERIOD_GAPS = 15  # the local period is the median of this many gaps
MAJOR = 5  # off the beat, a spike this many times the usual one may be a major collection
MINOR = 0.33  # and one below this share of it is noise


def alike_gaps(calls: Indices) -> NDArray[np.bool_]:
    """For each two successive gaps, whether they are alike. By chance, one pair in four is."""
    gaps = np.diff(calls)
    return np.abs(np.diff(gaps)) < ALIKE * (gaps[1:] + gaps[:-1])


def keeps_time(calls: Indices, relief: Relief) -> bool:
    """A timer's beat is steadier by the clock than by the count of calls. A collector's is not."""

    def unsteadiness(places: Floats) -> float:
        gaps = np.diff(places)
        return float(np.median(np.abs(np.diff(gaps)) / gaps[1:]))

    by_calls = unsteadiness(calls.astype(np.float64))
    return len(calls) > PERIOD_GAPS and unsteadiness(relief.clock[calls]) < by_calls / 2


def find_rhythm(spikes: Indices, relief: Relief) -> Indices | None:
    """The spikes above whichever size leaves the steadiest beat, or None if no size leaves one.

    Too low a size lets noise split some gaps, and too high a size doubles some. Size is tried both
    as it is and against the baseline, because a slow phase may or may not slow the collector too.
    """
    best, best_lead = None, MIN_LEAD - 1
    for sizes in (relief.excess, relief.height):
        steps = size_steps(sizes[spikes])
        for step in np.unique(steps):
            chosen = spikes[steps >= step]
            lead = int(np.where(alike_gaps(chosen), 1, -1).sum())
            if lead > best_lead:
                best, best_lead = chosen, lead
    return best


def follow_beat(calls: Indices, relief: Relief, preempted: bool) -> Indices:
    """Mends what size alone got wrong: drops spikes between beats, and adds the missing beats.
    `preempted` says that the timings include waits for the CPU."""
    calls = _without_strays(calls, relief, preempted)
    if len(calls) < 3:
        return calls
    ends = [
        *_beats_beyond(calls[1], calls[0], relief),
        *_beats_beyond(calls[-2], calls[-1], relief),
    ]
    return np.union1d(calls, np.array([*_missed_beats(calls, relief), *ends], dtype=np.intp))


def _local_period(calls: Indices, rank: int) -> tuple[Floats, Floats]:
    """For each call, the gap of this rank among those near it, and how far a beat may stray."""
    gaps = np.diff(calls).astype(np.float64)
    around = np.pad(gaps, (PERIOD_GAPS // 2 + 1, PERIOD_GAPS // 2), "reflect")
    period = running_rank(around, PERIOD_GAPS, rank)
    return period, np.maximum(1, 4 * np.median(np.abs(gaps / period[1:] - 1)) * period)


def _without_strays(calls: Indices, relief: Relief, preempted: bool) -> Indices:
    """Noise as long as a collection shows by its place: it falls between two beats."""
    # Above the median, because strays only ever shorten gaps.
    period, tolerance = _local_period(calls, PERIOD_GAPS * 2 // 3)

    def distance_to_spike(places: Floats) -> Floats:
        after = np.searchsorted(calls, places).clip(1, len(calls) - 1)
        nearest: Floats = np.abs(calls[[after - 1, after]] - places).min(axis=0)
        return nearest

    before, after = distance_to_spike(calls - period), distance_to_spike(calls + period)
    on_beat = np.maximum(before, after) <= tolerance
    # Of two spikes on one beat, the one that fits worse is a stray.
    rivals = np.flatnonzero(on_beat[:-1] & on_beat[1:] & (np.diff(calls) < period[1:] / 3))
    misfit = before + after
    on_beat[rivals + (misfit[rivals + 1] > misfit[rivals])] = False

    beats = np.concatenate([[-np.inf], calls[on_beat], [np.inf]])
    next_beat = np.searchsorted(beats, calls)
    between_beats = beats[next_beat] - beats[next_beat - 1] <= period + tolerance
    size = relief.excess[calls] / np.median(relief.excess[calls])

    # While a JIT warms up, its stalls come in all sizes. Only spikes like the later ones count.
    warming = calls < relief.warm_up_end()
    is_alike = np.where(on_beat, size > MINOR / 2, size < MAJOR)
    kept = (on_beat | (~between_beats & (size > MINOR))) & (is_alike | ~warming)

    if not preempted:
        extra = (size > MAJOR) | ((size > MINOR) & (relief.height[calls] > INTERRUPT))
        return np.extract(kept | (extra & ~warming), calls)
    # Major collections are few, or keep a beat of their own. Waits for the CPU do neither.
    major = ~kept & (size > MAJOR) & ~warming
    are_waits = major.sum() > GIANTS and alike_gaps(calls[major]).mean() < 0.75
    return np.extract(kept if are_waits else kept | major, calls)


def _missed_beats(calls: Indices, relief: Relief) -> Indices:
    """In each gap of several periods, the tallest call near each beat, if it is nearly a spike."""
    period, tolerance = _local_period(calls, PERIOD_GAPS // 2)
    gaps = np.diff(calls)
    beats = np.round(gaps / period[1:])
    candidates = np.flatnonzero(relief.height > FAINT)
    candidates = candidates[(candidates > calls[0]) & (candidates < calls[-1])]
    # For each candidate: the gap that it lies in, and the beat within that gap that is nearest.
    gap = np.searchsorted(calls, candidates) - 1
    step = (gaps / np.maximum(beats, 1))[gap]
    offset = candidates - calls[gap]
    beat = np.round(offset / step)
    near = (beat > 0) & (beat < beats[gap]) & (np.abs(offset - beat * step) <= tolerance[gap])
    near &= relief.excess[candidates] > MINOR**2 * np.median(relief.excess[calls])
    candidates, place = candidates[near], (calls[gap] + beat * step)[near]
    tallest_first = np.argsort(-relief.excess[candidates])
    _, first = np.unique(place[tallest_first], return_index=True)
    return np.take(candidates, tallest_first[first])


def _beats_beyond(previous: int, last: int, relief: Relief) -> Iterator[int]:
    """Follows the beat past one of its ends: in a young heap, collections are short."""
    while True:
        gap = last - previous
        low, high = sorted((last + gap // 2, last + gap * 3 // 2))
        near = np.arange(max(low, 0), min(high + 1, len(relief.height)))
        near = near[(near != last) & (relief.height[near] > TALL)]
        if len(near) == 0:
            return
        previous, last = last, int(near[np.argmax(relief.excess[near])])
        if not MINOR / 2 < relief.excess[last] / relief.excess[previous] < MAJOR:
            return
        yield last
