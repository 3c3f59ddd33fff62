"""The study's graphs, and its picture of the heaps."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.patches import Patch
from numpy.typing import NDArray

from part1_c.my_malloc.study.result import Result
from tools import plot

HEADER = 16  # bytes before each payload
ROWS, COLUMNS = 40, 400  # cells in the picture of a heap
IN_USE, FREE = "#DCE6EE", plot.COLOURS[1]

MEASURES: list[tuple[str, str, Callable[[Result], float]]] = [
    ("ns a block", "{:,.0f}", lambda result: result.nanoseconds),
    ("segment, MiB", "{:.1f}", lambda result: result.segment / 2**20),
    ("free share", "{:.3f}", lambda result: result.fragmentation),
]


def label(result: Result, first: Result) -> str:
    share = result.allocations / first.allocations
    return result.allocator + (f" ({share:.0%} of the run)" if share < 1 else "")


def draw_results(results: list[Result], path: Path) -> None:
    """A row of panels for each pattern, and a column for each measure."""
    patterns = list(dict.fromkeys(result.pattern for result in results))
    colours = dict(zip(dict.fromkeys(r.allocator for r in results), plot.COLOURS, strict=False))
    picture, panels = plot.figure(len(patterns), len(MEASURES), (10, 0.3 + 1.7 * len(patterns)))
    for number, panel in enumerate(panels):
        row, column = divmod(number, len(MEASURES))
        title, style, measure = MEASURES[column]
        shown = [result for result in results if result.pattern == patterns[row]]
        bars = panel.barh(
            [label(result, shown[0]) for result in shown],
            list(map(measure, shown)),
            color=[colours[result.allocator] for result in shown],
        )
        panel.bar_label(bars, fmt=style, padding=3)
        panel.set_title(f"{patterns[row]}: {title}", loc="left", fontsize="medium")
        panel.margins(x=0.25)
        if column == 0:
            panel.set(xscale="log", xlim=(1, 100 * max(map(measure, results))))
        else:
            panel.locator_params(axis="x", nbins=4)
        panel.invert_yaxis()
        panel.grid(axis="y", visible=False)
        panel.tick_params(left=False, labelleft=column == 0)
    plot.save(picture, path)


def free_shares(result: Result, size: int) -> NDArray[np.float64]:
    """How much of each cell is free, with `size` bytes spread over all cells."""
    starts, sizes = np.array(result.blocks).T
    edges = np.column_stack([starts, starts + sizes + HEADER]).ravel()
    used_below = np.cumsum(np.column_stack([0 * sizes, sizes + HEADER]))
    cells = np.linspace(0, size, ROWS * COLUMNS + 1)
    shares = 1 - np.diff(np.interp(cells, edges, used_below)) / np.diff(cells)
    return np.where(cells[:-1] < result.segment, shares, np.nan).reshape(ROWS, COLUMNS)


def draw_layouts(results: list[Result], path: Path) -> None:
    """`results` holds the two policies for each pattern. A pair is drawn to one scale."""
    rows = len(results) // 2
    picture, panels = plot.figure(rows, 2, (10, 0.7 + 2.2 * rows))
    shades = LinearSegmentedColormap.from_list("free", [IN_USE, FREE])
    for result, panel in zip(results, panels, strict=True):
        size = max(other.segment for other in results if other.pattern == result.pattern)
        panel.imshow(
            free_shares(result, size),
            cmap=shades,
            vmin=0,
            vmax=1,
            aspect="auto",
            interpolation="nearest",
            extent=(0, 1, size / 2**20, 0),
        )
        title = f"{result.pattern}, {result.allocator}: {result.fragmentation:.1%} free"
        panel.set_title(title, loc="left", fontsize="medium")
        panel.set(xticks=[], ylabel="MiB")
        panel.grid(visible=False)
    picture.suptitle("The segment, read like a page: addresses rise along each line, then down")
    key = [Patch(color=IN_USE, label="in use"), Patch(color=FREE, label="free")]
    picture.legend(handles=key, loc="outside lower center", ncols=2)
    plot.save(picture, path)
