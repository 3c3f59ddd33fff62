"""Says and draws what the detector found."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes

from part2_lang.detect_gc.detector import Detection, detect, three_sigma_rule
from part2_lang.detect_gc.durations import UNIT_SECONDS
from part2_lang.detect_gc.experiment import Recording, Score, score
from part2_lang.detect_gc.spikes import Timings
from tools import bench, plot

SCORE_HEADER = ["Scored", "Shorter", "Precision", "Recall", "3 SD precision", "3 SD recall"]
MOST_MARKS = 200  # with more collections than this, rings would hide the calls


@dataclass(frozen=True)
class Finding:
    timings: Timings
    unit: str | None
    detection: Detection
    truth: Recording | None = None


def examine(recording: Recording) -> Finding:
    """The detector is given the timings, and nothing else from the recording."""
    return Finding(recording.timings, "ns", detect(recording.timings), recording)


def summary(finding: Finding) -> dict[str, float | None]:
    """Times are in the finding's unit."""
    wall, calls, pauses = finding.timings.wall, finding.detection.calls, finding.detection.pauses
    has_period = len(calls) > 1
    return {
        "median_call": float(np.median(wall)),
        "period_calls": float(np.median(np.diff(calls))) if has_period else None,
        "period": float(np.median(np.diff(np.cumsum(wall)[calls]))) if has_period else None,
        "median_pause": float(np.median(pauses)) if len(calls) else None,
        "longest_pause": float(pauses.max()) if len(calls) else None,
        "share_of_run": float(pauses.sum() / wall.sum()),
    }


def as_json(finding: Finding) -> dict[str, object]:
    wall, calls = finding.timings.wall, finding.detection.calls
    usual = three_sigma_rule(finding.timings)
    result: dict[str, object] = {"calls": len(wall), "unit": finding.unit, **summary(finding)}
    result["three_sigma_count"] = len(usual)
    if truth := finding.truth:
        result |= {"scored": len(truth.long), "shorter": len(truth.short)}
        result |= asdict(score(calls, truth)) | {"three_sigma": asdict(score(usual, truth))}
    pairs = zip(calls.tolist(), wall[calls].tolist(), strict=True)
    result["collections"] = [{"index": index, "duration": duration} for index, duration in pairs]
    return result


def summary_table(findings: Mapping[str, Finding]) -> str:
    columns = [_summary_cells(finding) for finding in findings.values()]
    rows = [[label, *(column[label] for column in columns)] for label in columns[0]]
    return bench.table(["", *findings], rows)


def score_cells(finding: Finding, truth: Recording) -> list[object]:
    """One cell for each entry of SCORE_HEADER."""
    scores = (score(finding.detection.calls, truth), score(three_sigma_rule(truth.timings), truth))
    return [len(truth.long), len(truth.short), *(cell for s in scores for cell in ratios(s))]


def longest_calls(finding: Finding, count: int = 10) -> str:
    calls, pauses = finding.detection.calls, finding.detection.pauses
    rows = [
        [calls[i], *(_time(t, finding.unit) for t in (finding.timings.wall[calls[i]], pauses[i]))]
        for i in np.sort(np.argsort(-pauses)[:count])
    ]
    return bench.table(["Call", "Duration", "Pause"], rows)


def draw(findings: Mapping[str, Finding], path: Path) -> None:
    """A row for each finding: the whole run, and a stretch short enough to tell calls apart."""
    picture, panels = plot.figure(len(findings), 2, (12, 0.8 + 3 * len(findings)))
    for (name, finding), whole, close in zip(
        findings.items(), panels[::2], panels[1::2], strict=True
    ):
        count, calls = len(finding.timings.wall), finding.detection.calls
        nearby = calls[len(calls) // 2 :][:12]
        span = range(min(count, 500)) if len(nearby) < 2 else range(nearby[0], nearby[-1] + 1)
        _draw_calls(whole, finding, range(count))
        _draw_calls(close, finding, span)
        close.sharey(whole)
        whole.set_title(f"{plot.literal(name)}: all {count:,} calls", loc="left")
        close.set_title(f"calls {span[0]:,} to {span[-1]:,}", loc="left")
    picture.legend(*panels[1].get_legend_handles_labels(), loc="outside upper center", ncols=3)
    plot.save(picture, path)


def _draw_calls(panel: Axes, finding: Finding, span: range) -> None:
    scale, unit = (UNIT_SECONDS[finding.unit] * 1e6, "µs") if finding.unit else (1, "as given")
    wall = finding.timings.wall * scale

    def mark(chosen: Sequence[int], label: str, size: float, colour: str, face: str) -> None:
        calls = np.array([call for call in chosen if call in span], dtype=int)
        panel.plot(calls, wall[calls], "o", ms=size, mec=colour, mfc=face, mew=0.8, label=label)

    dot = 1.5 if len(span) > 500 else 4
    calls = np.arange(span.start, span.stop)
    panel.plot(calls, wall[calls], ".", ms=dot, color="#999999", label="call")
    found = finding.detection.calls.tolist()
    ring = 8 if sum(call in span for call in found) <= MOST_MARKS else 4
    mark(found, "collection, found from the timings", ring, plot.COLOURS[1], "none")
    if truth := finding.truth:
        true = [*truth.long.tolist(), *truth.short.tolist()]
        mark(true, "collection, by the runtime", ring / 3, plot.COLOURS[0], plot.COLOURS[0])
    panel.set(yscale="log", xlabel="call", ylabel=f"wall time ({unit})")


def _summary_cells(finding: Finding) -> dict[str, str]:
    facts, unit = summary(finding), finding.unit
    calls, found = len(finding.timings.wall), len(finding.detection.calls)
    period = facts["period_calls"]
    return {
        "Calls": f"{calls:,}",
        "Median call": _time(facts["median_call"], unit),
        "Collections found": f"{found:,}",
        "Share of the calls": f"{found / calls:.2%}",
        "Period in calls": "-" if period is None else f"{period:,g}",
        "Period in time": _time(facts["period"], unit),
        "Median pause": _time(facts["median_pause"], unit),
        "Longest pause": _time(facts["longest_pause"], unit),
        "Share of the run": f"{facts['share_of_run']:.1%}",
        "Calls above mean + 3 SD": f"{len(three_sigma_rule(finding.timings)):,}",
    }


def ratios(result: Score) -> list[str]:
    return ["-" if ratio is None else f"{ratio:.3f}" for ratio in (result.precision, result.recall)]


def _time(value: float | None, unit: str | None) -> str:
    if value is None:
        return "-"
    if unit is None:
        return f"{value:.6g}"
    seconds = value * UNIT_SECONDS[unit]
    name = next((name for name, size in UNIT_SECONDS.items() if seconds >= size), "ns")
    return f"{float(f'{seconds / UNIT_SECONDS[name]:.3g}'):g} {name.replace('u', 'µ')}"
