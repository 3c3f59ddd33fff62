"""Draws a tree of calls as a flame graph: callees under their caller, and width for time."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from matplotlib.patches import Patch

from extensions.profiling.stacks import KERNEL, Call, Frame
from tools import plot

NARROWEST = 0.005  # share of the samples below which a call is left out
FORWARDS = 0.95  # a function that passes on this share of its time adds nothing to see
CHARACTERS = 160  # that fit across the graph
LAYERS = {"allocator": plot.COLOURS[4], "workload": "#CCCCCC", "C library, kernel": plot.COLOURS[5]}


@dataclass(frozen=True)
class Box:
    frame: Frame
    depth: int
    left: float
    width: float


def layer(frame: Frame) -> str:
    if frame.file == KERNEL or frame.file.startswith(("libc.", "ld-", "[")):
        return "C library, kernel"
    if not frame.file and frame.function.startswith("_"):
        return "C library, kernel"
    return "workload" if frame.file == "workload" else "allocator"


def lay_out(call: Call, total: int, depth: int = 0, left: float = 0) -> Iterator[Box]:
    for frame, callee in sorted(call.callees.items(), key=lambda item: -item[1].samples):
        width = callee.samples / total
        if width < NARROWEST:
            return
        passed_on = max((inner.samples for inner in callee.callees.values()), default=0)
        is_link = callee.samples > FORWARDS * call.samples and passed_on > FORWARDS * callee.samples
        if not is_link:
            yield Box(frame, depth, left, width)
        yield from lay_out(callee, total, depth + (not is_link), left)
        left += width


def draw(trees: Mapping[str, Call], path: Path) -> None:
    layouts = {title: list(lay_out(tree, tree.samples)) for title, tree in trees.items()}
    depths = [1 + max((box.depth for box in boxes), default=0) for boxes in layouts.values()]
    picture, panels = plot.figure(len(trees), 1, (12, 0.8 + 0.6 * len(trees) + 0.2 * sum(depths)))
    if grid := panels[0].get_gridspec():
        grid.set_height_ratios(depths)
    for (title, boxes), panel, depth in zip(layouts.items(), panels, depths, strict=True):
        for box in boxes:
            left, width, colour = 100 * box.left, 100 * box.width, LAYERS[layer(box.frame)]
            panel.barh(box.depth, width, 1, left, color=colour, edgecolor="white")
            name, room = box.frame.function, int(box.width * CHARACTERS)
            if room > 3:
                name = name if len(name) <= room else name[: room - 1] + "…"
                panel.text(left + 0.2, box.depth, name, va="center", size=8)
        panel.set(xlim=(0, 100), ylim=(depth - 0.5, -0.5), yticks=[])
        panel.set_title(title, loc="left")
        panel.grid(False)
    panels[-1].set_xlabel("share of the CPU time (%); callees lie under their callers")
    key = [Patch(color=colour, label=name) for name, colour in LAYERS.items()]
    picture.legend(handles=key, loc="outside upper right", ncols=len(key))
    plot.save(picture, path)
