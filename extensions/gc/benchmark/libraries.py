"""Runs one command on either collector, and makes sure that it is the one in use."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from tools import bench
from tools.cli import UserError, runfile


@dataclass(frozen=True)
class Collector:
    name: str
    library: Path
    refuse_userfaultfd: bool = False
    env: Mapping[str, str] = field(default_factory=dict)

    def command(self, plain: bench.Command) -> bench.Command:
        launcher = [runfile("extensions/gc/benchmark/no_userfaultfd")] * self.refuse_userfaultfd
        env = {**plain.env, **self.env, "LD_LIBRARY_PATH": str(self.library.parent)}
        return bench.Command([*launcher, *plain.argv], env)

    def with_env(self, **env: str) -> "Collector":
        return replace(self, env={**self.env, **env})

    def check_loaded(self, path: str) -> None:
        if not self.library.samefile(path):
            raise UserError(f"{path} was loaded in place of {self.library}")

    def check_loader(self, program: str | Path) -> None:
        """Asks the loader which library it gives to a program that cannot tell us itself."""
        env = {"LD_LIBRARY_PATH": str(self.library.parent), "LD_TRACE_LOADED_OBJECTS": "1"}
        listing = bench.measure(bench.Command([program], env)).stdout.decode()
        found = re.search(r"libgc\.so\.1 => (.*) \(", listing)
        if not found:
            raise UserError(f"{program} does not use libgc.so.1")
        self.check_loaded(found[1])


def boehm() -> Collector:
    return Collector("Boehm", bench.peer_library("libgc.so.1", "libgc1"))


def heapkit(refuse_userfaultfd: bool = False) -> Collector:
    return Collector("Heapkit", runfile("extensions/gc/libgc.so.1"), refuse_userfaultfd)
