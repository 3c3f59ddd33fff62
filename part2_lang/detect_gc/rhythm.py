"""Finds the spikes that keep a beat.

Allocation triggers collections, so like calls bring them at like gaps. Gaps are compared only with
their neighbours, because the period changes as the heap is resized.
"""

import numpy as np
from numpy.typing import NDArray

from part2_lang.detect_gc.spikes import Floats, Indices, running_rank, size_steps

ALIKE = 0.25  # two gaps are alike if they differ by less than this share of their sum
MIN_LEAD = 6  # chance rarely gives this many more alike pairs of gaps than unlike ones
PERIOD_GAPS = 15  # the local period is the median of this many gaps
MAJOR = 5  # off the beat, a spike this many times the usual one is always kept
MINOR = 0.33  # and one below this share of it never is


def alike_gaps(calls: Indices) -> NDArray[np.bool_]:
    """For each two successive gaps, whether they are alike. By chance, one pair in four is."""
    gaps = np.diff(calls)
    return np.abs(np.diff(gaps)) < ALIKE * (gaps[1:] + gaps[:-1])


def find_rhythm(spikes: Indices, excess: Floats) -> Indices | None:
    """The spikes above whichever size leaves the steadiest beat, or None if no size leaves one.

    Too low a size lets noise split some gaps, and too high a size doubles some.
    """
    steps = size_steps(excess[spikes])
    best, best_lead = None, MIN_LEAD - 1
    for step in np.unique(steps):
        chosen = spikes[steps >= step]
        lead = int(np.where(alike_gaps(chosen), 1, -1).sum())
        if lead > best_lead:
            best, best_lead = chosen, lead
    return None if best is None else _without_strays(best, excess[best])


def _without_strays(calls: Indices, sizes: Floats) -> Indices:
    """Noise as long as a collection shows by its place: it falls between two beats."""
    gaps = np.diff(calls).astype(np.float64)
    around = np.pad(gaps, (PERIOD_GAPS // 2 + 1, PERIOD_GAPS // 2), "reflect")
    # Above the median, because strays only ever shorten gaps.
    period = running_rank(around, PERIOD_GAPS, PERIOD_GAPS * 2 // 3)
    tolerance = np.maximum(1, 4 * np.median(np.abs(gaps / period[1:] - 1)) * period)

    def distance_to_spike(places: Floats) -> Floats:
        after = np.searchsorted(calls, places).clip(1, len(calls) - 1)
        nearest: Floats = np.abs(calls[[after - 1, after]] - places).min(axis=0)
        return nearest

    before, after = distance_to_spike(calls - period), distance_to_spike(calls + period)
    on_beat = np.maximum(before, after) <= tolerance
    # Of two spikes on one beat, the one that fits worse is a stray.
    rivals = np.flatnonzero(on_beat[:-1] & on_beat[1:] & (gaps < period[1:] / 3))
    misfit = before + after
    on_beat[rivals + (misfit[rivals + 1] > misfit[rivals])] = False

    beats = np.concatenate([[-np.inf], calls[on_beat], [np.inf]])
    next_beat = np.searchsorted(beats, calls)
    between_beats = beats[next_beat] - beats[next_beat - 1] <= period + tolerance
    least = np.where(between_beats, MAJOR, MINOR) * np.median(sizes)
    return np.extract(on_beat | (sizes > least), calls)
