"""Runs one command on each of several mallocs."""

import contextlib
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from tools import bench, cli
from tools.bench import Command, Run

OURS = "heapkit"
PEERS = {
    "glibc": ("libc.so.6", "libc6"),
    "mimalloc": ("libmimalloc.so.2", "libmimalloc2.0"),
    "jemalloc": ("libjemalloc.so.2", "libjemalloc2"),
    "tcmalloc": ("libtcmalloc_minimal.so.4", "libtcmalloc-minimal4"),
}
PATTERNS = cli.runfile("extensions/malloc/benchmark/patterns")

Libraries = dict[str, Path]


def _preloaded(command: Command, name: str, library: Path) -> Command:
    preload = "" if name == "glibc" else str(library)
    return Command(command.argv, {**command.env, "LD_PRELOAD": preload})


@contextlib.contextmanager
def libraries(peers: Sequence[str]) -> Iterator[Libraries]:
    """Ours, and then the peers, once each has been seen to take over malloc."""
    with tempfile.TemporaryDirectory() as scratch:
        # LD_PRELOAD cannot hold a path with a space in it.
        found = {OURS: Path(scratch, "libheapkit_malloc.so")}
        found[OURS].symlink_to(cli.runfile("extensions/malloc/libheapkit_malloc.so"))
        found |= {name: bench.peer_library(*PEERS[name]) for name in peers}
        for name, library in found.items():
            probe = _preloaded(Command([PATTERNS, "hot", "0"]), name, library)
            in_use = bench.measure(probe).stderr.decode()
            if Path(in_use).resolve() != library.resolve():
                raise cli.UserError(f"{name} is not in use: malloc comes from {in_use}")
        yield found


def compare(command: Command, found: Libraries, repeats: int) -> dict[str, Run]:
    commands = {name: _preloaded(command, name, library) for name, library in found.items()}
    return bench.compare(commands, repeats)


def outputs_agree(runs: dict[str, Run]) -> bool:
    return len({run.stdout for run in runs.values()}) == 1
