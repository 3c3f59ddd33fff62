"""The one style of our graphs."""

from pathlib import Path

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler

from tools.cli import whole_file

# Okabe and Ito's palette, which readers with any colour vision can tell apart.
COLOURS = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#555555"]
MARKERS = ["o", "s", "^", "D", "v", "P", "X"]

matplotlib.rcParams.update(
    {
        "axes.axisbelow": True,
        "axes.grid": True,
        "axes.prop_cycle": cycler(color=COLOURS),
        "axes.spines.right": False,
        "axes.spines.top": False,
        "grid.alpha": 0.3,
        "legend.frameon": False,
        "lines.markersize": 4,
        "savefig.dpi": 110,
    }
)


def figure(
    rows: int = 1, columns: int = 1, size: tuple[float, float] = (9, 4.5)
) -> tuple[Figure, list[Axes]]:
    """A figure, and its panels in reading order."""
    result = Figure(figsize=size, layout="constrained")
    return result, list(result.subplots(rows, columns, squeeze=False).flat)


def save(picture: Figure, path: Path) -> None:
    with whole_file(path) as partial:
        picture.savefig(partial)


def literal(text: str) -> str:
    """A user's text as a label. Unescaped, matplotlib reads "$" as the start of a formula."""
    return text.replace("$", r"\$")
