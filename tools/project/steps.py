"""One run of a task's program, as the tour, the benchmarks and the pictures list them."""

import os
import shlex
import shutil
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from tools import cli


@dataclass(frozen=True)
class Step:
    name: str
    target: str
    arguments: Sequence[str] = ()
    program: str = ""  # its path in the runfiles, where an alias hides it
    needs: str = ""  # a program that bazelw does not install

    def command_line(self) -> str:
        """What a user would type to get the same."""
        arguments = ["--", *self.arguments] if self.arguments else []
        return shlex.join(["./bazelw", "run", self.target, *arguments])

    def is_possible(self) -> bool:
        return not self.needs or shutil.which(self.needs) is not None

    def run(self, folder: Path) -> str:
        """Runs in `folder`, and gives all that was printed."""
        package, _, name = self.target.removeprefix("//").partition(":")
        program = cli.runfile(self.program or f"{package}/{name or Path(package).name}")
        folder.mkdir(parents=True, exist_ok=True)
        done = subprocess.run(
            [program, *self.arguments],
            cwd=folder,
            env={**os.environ, "BUILD_WORKING_DIRECTORY": str(folder.absolute())},  # as Bazel does
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            check=False,
        )
        output = done.stdout.decode(errors="replace")
        if done.returncode:
            raise cli.UserError(
                f"{self.command_line()} ended with status {done.returncode}\n{output[-2000:]}"
            )
        return output

    def run_and_keep(self, folder: Path) -> tuple[str, Path]:
        """Also saves the output in a file, and gives its path."""
        output, log = self.run(folder), folder / f"{self.name}.txt"
        with cli.whole_file(log) as partial:
            partial.write_text(output)
        return output, log
