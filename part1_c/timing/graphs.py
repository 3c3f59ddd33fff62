"""The experiment's three graphs. Each has a row for fresh memory and a row for reused memory."""

import itertools
import math
from collections.abc import Callable, Sequence
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, NullLocator

from part1_c.timing.allocators import GLIBC
from part1_c.timing.experiment import MEMORIES, PHASES, Figure, Job, Results
from part1_c.timing.report import duration
from tools import plot

_TITLES = {
    "malloc": "malloc",
    "touch": "first touch",
    "free": "free",
    "all": "total with free",
}
_SHORTEST = 0.1  # nanoseconds; a logarithmic axis has no place for 0


def _plot_times(panel: Axes, places: Sequence[int], figures: Sequence[Figure], index: int) -> None:
    (line,) = panel.plot(
        places,
        [max(figure.median, _SHORTEST) for figure in figures],
        marker=plot.MARKERS[index % len(plot.MARKERS)],
    )
    low = [max(min(figure.nanoseconds), _SHORTEST) for figure in figures]
    high = [max(*figure.nanoseconds, _SHORTEST) for figure in figures]
    panel.fill_between(places, low, high, color=line.get_color(), alpha=0.15, linewidth=0)
    panel.set_yscale("log")
    panel.yaxis.set_major_formatter(FuncFormatter(lambda value, _: duration(value)))


def _plot_faults(panel: Axes, places: Sequence[int], figures: Sequence[Figure], index: int) -> None:
    faults = [figure.mean_faults for figure in figures]
    panel.plot(places, faults, marker=plot.MARKERS[index % len(plot.MARKERS)])
    panel.set_yscale("symlog", linthresh=1)
    panel.yaxis.set_major_formatter("{x:,.0f}")


def _mark_switch(panel: Axes, results: Results, memory: str) -> None:
    if switch := results.switch_to_mmap(GLIBC, memory):
        place = math.sqrt(switch[0].ints * switch[1].ints)
        panel.axvline(place, color="0.35", linestyle="--", linewidth=1)
        panel.annotate(
            "glibc switches\nto mmap",
            (place, 0.97),
            xycoords=("data", "axes fraction"),
            xytext=(-4, 0),
            textcoords="offset points",
            ha="right",
            va="top",
            fontsize=9,
        )


def _grid(
    results: Results,
    question: str,
    phases: Sequence[str],
    draw: Callable[[Axes, Sequence[int], Sequence[Figure], int], None],
    title: str,
    path: Path,
) -> None:
    jobs: list[Job] = results.asking(question)
    by_size = question == "size"
    places = [job.ints if by_size else job.chunks for job in jobs]
    picture, panels = plot.figure(2, len(phases), (11, 6.6))
    for panel, (memory, phase) in zip(panels, itertools.product(MEMORIES, phases), strict=True):
        if panel is not panels[0]:
            panel.sharey(panels[0])
        for index, allocator in enumerate(results.allocators):
            draw(panel, places, [results.of(allocator, job, memory, phase) for job in jobs], index)
        panel.set_title(f"{_TITLES[phase]}, {memory} memory", fontsize=11)
        panel.set_xscale("log")
        panel.xaxis.set_major_formatter(FuncFormatter(_count))
        panel.xaxis.set_minor_locator(NullLocator())
        panel.yaxis.set_minor_locator(NullLocator())
        if by_size:
            _mark_switch(panel, results, memory)
    lines = panels[0].lines[: len(results.allocators)]
    picture.legend(lines, results.allocators, loc="outside right center")
    picture.suptitle(title)
    picture.supxlabel("ints in a block" if by_size else "number of chunks", fontsize=11)
    plot.save(picture, path)


def _count(value: float, _position: int) -> str:
    for suffix, scale in (("M", 1e6), ("k", 1e3)):
        if value >= scale:
            return f"{value / scale:g}{suffix}"
    return f"{value:g}"


def draw_size(results: Results, path: Path) -> None:
    title = "Time for one block (median; the band runs from fastest to slowest repeat)"
    _grid(results, "size", PHASES, _plot_times, title, path)


def draw_faults(results: Results, path: Path) -> None:
    _grid(results, "size", PHASES[:2], _plot_faults, "Page faults for one block (mean)", path)


def draw_chunks(results: Results, path: Path) -> None:
    total = results.asking("chunks")[0].ints
    title = f"Time for {total:,} ints, as one request or as many chunks (median and range)"
    _grid(results, "chunks", ("malloc", "touch", "all"), _plot_times, title, path)
