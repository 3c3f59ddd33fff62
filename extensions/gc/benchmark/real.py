"""Workloads for six programs that Debian ships with Boehm's collector."""

import random
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from tools.bench import Command, measure
from tools.cli import require_program, runfile

SOURCES = runfile("extensions/gc/benchmark/workloads")


@dataclass(frozen=True)
class Workload:
    executable: str
    package: str
    steps: int  # at scale 1
    prepare: Callable[[Path, int], Command]

    def command(self, folder: Path, scale: float) -> Command:
        """Writes the input to `folder`, which is also the program's home."""
        require_program(self.executable, self.package)
        steps = max(1, round(self.steps * scale))
        plain = self.prepare(folder, steps)
        env = {"HOME": str(folder), "LC_ALL": "C.UTF-8", "STEPS": str(steps), **plain.env}
        return Command(plain.argv, env)


def page_section(number: int, chance: random.Random) -> str:
    def words(count: int) -> str:
        lengths = chance.choices(range(1, 10), k=count)
        return " ".join("".join(chance.choices("etaoinshrdlu", k=n)) for n in lengths)

    cells = ("".join(f"<td>{words(3)}</td>" for _ in range(4)) for _ in range(5))
    return (
        f'<h2 id="s{number}">{words(4)}</h2>\n'
        f'<p>{words(60)} <a href="#s{number // 2}">{words(2)}</a> &amp; <b>{words(9)}</b></p>\n'
        f"<ul>{''.join(f'<li>{words(8)}' for _ in range(4))}</ul>\n"
        f"<table border=1>{''.join(f'<tr>{row}</tr>' for row in cells)}</table>\n"
    )


def w3m(folder: Path, steps: int) -> Command:
    chance = random.Random(1)
    sections = "".join(page_section(number, chance) for number in range(steps))
    page = folder / "page.html"
    page.write_text(f"<html><title>Sections</title><body>\n{sections}</body></html>\n")
    return Command(["w3m", "-dump", "-cols", "100", page])


def guile(folder: Path, steps: int) -> Command:
    compiled = folder / "formulas.go"
    compile_it = "(compile-file (cadr (command-line)) #:output-file (caddr (command-line)))"
    if not compiled.exists():
        measure(Command(["guile", "-c", compile_it, SOURCES / "formulas.scm", compiled]))
    return Command(["guile", "-c", "(load-compiled (cadr (command-line)))", compiled])


def ecl(folder: Path, steps: int) -> Command:
    return Command(["ecl", "--norc", "--shell", SOURCES / "rows.lisp"])


def nix(folder: Path, steps: int) -> Command:
    options = ["--eval", "--readonly-mode", "--store", "dummy://"]
    return Command(["nix-instantiate", *options, SOURCES / "packages.nix"])


def asymptote(folder: Path, steps: int) -> Command:
    return Command(["asy", "-noView", "-user", f"steps={steps}", SOURCES / "curves.asy"])


def neko(folder: Path, steps: int) -> Command:
    measure(Command(["nekoc", shutil.copyfile(SOURCES / "objects.neko", folder / "objects.neko")]))
    return Command(["neko", folder / "objects.n"])


WORKLOADS = {
    "w3m": Workload("w3m", "w3m", 3000, w3m),
    "guile": Workload("guile", "guile-3.0", 1500, guile),
    "ecl": Workload("ecl", "ecl", 1300, ecl),
    "nix": Workload("nix-instantiate", "nix-bin", 80, nix),
    "asymptote": Workload("asy", "asymptote", 50, asymptote),
    "neko": Workload("neko", "neko", 900, neko),
}
