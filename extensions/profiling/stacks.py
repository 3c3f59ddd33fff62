"""Samples a command with perf, and adds its stacks up into a tree of calls."""

import re
import subprocess
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from tools import bench, cli

KERNEL = "kernel"
_FRAME = re.compile(r"\s*(?P<address>[0-9a-f]+) (?P<function>.+?) \((?P<file>.*)\)")
_START_UP = re.compile(r"_start|__libc_start\w*|(__GI_)?_*clone3?|start_thread|main")


@dataclass(frozen=True)
class Frame:
    function: str
    file: str  # the name of its executable or library; KERNEL; or empty if unknown


@dataclass
class Call:
    samples: int = 0  # its own and its callees'
    callees: dict[Frame, "Call"] = field(default_factory=dict)


Stack = list[Frame]  # outermost first


def sample(argv: Sequence[str | Path]) -> tuple[list[Stack], str]:
    """The stacks that the command was seen in, and what it printed."""
    perf = cli.require_program("perf", "linux-perf")
    with tempfile.TemporaryDirectory() as folder:
        data = Path(folder, "perf.data")
        # cpu-clock needs no hardware counters, which virtual machines often lack. Our code has no
        # frame pointers, so each sample copies the stack, to be unwound later from DWARF.
        record = ["record", "--event=cpu-clock", "--freq=1999", "--call-graph=dwarf,8192"]
        record += ["--user-callchains"]  # the kernel's stacks are for root alone
        record += ["--no-buildid", "--no-buildid-cache", "--no-bpf-event", f"--output={data}"]
        printed = bench.measure(bench.Command([perf, *record, "--", *argv])).stdout
        script = [perf, "script", f"--input={data}", "--inline", "--fields=misc,ip,sym,dso"]
        text = subprocess.check_output(script, text=True, stderr=subprocess.DEVNULL)
    return parse_stacks(text), printed.decode()


def parse_stacks(text: str) -> list[Stack]:
    """Reads the output of `perf script`: a paragraph a sample. It starts with K if the kernel was
    running, else with U, and goes on from the innermost frame."""
    stacks = (
        list(_frames(paragraph.strip().splitlines()[::-1])) for paragraph in text.split("\n\n")
    )
    return [stack for stack in stacks if stack]


def _frames(lines: Sequence[str]) -> Iterator[Frame]:
    file = address = ""
    for match in filter(None, map(_FRAME.fullmatch, lines)):
        if match["file"] != "inlined":
            file = Path(match["file"]).name
        elif match["address"] != address:
            file = ""  # perf calls a function with two names inlined too, and hides its file
        address = match["address"]
        function = match["function"].split(".")[0]  # gcc names its copies "name.part.0"
        if not _START_UP.fullmatch(function):
            yield Frame(function, file)
    if lines and lines[-1].strip() == "K":
        yield Frame(KERNEL, KERNEL)


def call_tree(stacks: Sequence[Stack]) -> Call:
    root = Call(len(stacks))
    for stack in stacks:
        call = root
        for frame in stack:
            call = call.callees.setdefault(frame, Call())
            call.samples += 1
    return root


def own_time(stacks: Sequence[Stack]) -> Counter[Frame]:
    return Counter(stack[-1] for stack in stacks)
