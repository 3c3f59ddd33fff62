"""Times find_leaks, valgrind and LeakSanitizer on the same programs, and compares their totals."""

import argparse
import functools
import json
import re
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path

from tools import bench, cli
from tools.bench import Command

DEPTH = 30  # the default of both find_leaks and LeakSanitizer; valgrind keeps its own, 12
TOOLS = ("alone", "find_leaks", "LeakSanitizer", "valgrind")
WORKLOADS = cli.runfile("extensions/find_leaks/workloads")


def python(scale: int, _folder: Path) -> Command:
    script = f"""
import ast, inspect, json
source = inspect.getsource(inspect)
for _ in range({scale}):
    tree = ast.parse(source)
    rows = [dict(kind=type(node).__name__, at=[str(i), i]) for i, node in enumerate(ast.walk(tree))]
    print(len(ast.unparse(tree)), len(json.loads(json.dumps(rows))))
"""
    cli.require_program("/usr/bin/python3", "python3")
    return Command(["/usr/bin/python3", "-S", "-c", script], {"PYTHONMALLOC": "malloc"})


def perl(scale: int, _folder: Path) -> Command:
    script = f"""for (1..{4 * scale}) {{
        my %h; $h{{"key$_"}} = [split /,/, "a,b$_,c"] for 1..25000;
        print length join("", map {{ $h{{$_}}[1] }} sort keys %h), "\\n" }}"""
    return Command([cli.require_program("perl", "perl"), "-e", script])


def jq(scale: int, _folder: Path) -> Command:
    rows = '[range(10000) | {id: ., name: "n\\(.)", tags: [.%7, "x"]}]'
    query = f"range({2 * scale}) | {rows} | tojson | fromjson | group_by(.tags[0]) | length"
    return Command([cli.require_program("jq", "jq"), "-n", query])


def sqlite(scale: int, _folder: Path) -> Command:
    query = f"""create table t as with recursive n(i) as
            (select 1 union all select i + 1 from n limit {100000 * scale})
        select i, printf('%d-%x', i % 977, i) as s from n;
        select count(distinct upper(s) || replace(s, '-', '+')) from t;"""
    return Command([cli.require_program("sqlite3", "sqlite3"), ":memory:", query])


def compiler(scale: int, folder: Path) -> Command:
    source, expanded = folder / "source.cc", folder / "source.ii"
    uses = (f"std::map<std::string, std::array<int, {n}>> map{n};\n" for n in range(20 * scale))
    source.write_text("#include <array>\n#include <map>\n#include <string>\n" + "".join(uses))
    subprocess.run(["g++", "-E", source, "-o", expanded], check=True)
    cc1plus = subprocess.check_output(["g++", "-print-prog-name=cc1plus"], text=True).strip()
    return Command([cc1plus, "-quiet", "-fpreprocessed", expanded, "-o", "/dev/null"])


def bash(scale: int, _folder: Path) -> Command:
    script = f'for ((i = 0; i < {20000 * scale}; i++)); do s="a$i"; t[i%99]=${{s//1/one}}; done'
    return Command(["bash", "-c", script])


def workload(name: str, scale: int, _folder: Path) -> Command:
    return Command([WORKLOADS, name, str(scale)])


PROGRAMS: dict[str, Callable[[int, Path], Command]] = {
    "python3": python,
    "perl": perl,
    "jq": jq,
    "sqlite3": sqlite,
    "cc1plus": compiler,
    "bash": bash,
    **{name: functools.partial(workload, name) for name in ("trees", "threads", "buffers")},
}


def under(tool: str, plain: Command, report: Path) -> Command:
    if tool == "find_leaks":
        command = cli.runfile("extensions/find_leaks/find_leaks")
        return Command([command, f"--depth={DEPTH}", "--json", report, *plain.argv], plain.env)
    if tool == "valgrind":
        valgrind = cli.require_program("valgrind", "valgrind")
        # Below 4 GiB it takes some integers for pointers.
        flags = ["--leak-check=full", "--aspace-minaddr=0x200000000"]
        return Command([valgrind, *flags, *plain.argv], plain.env)
    if tool == "LeakSanitizer":
        fast = int(plain.argv[0] == WORKLOADS)  # the rest lack the frame pointers that it needs
        settings = {
            # It crashes if `signal` is called before malloc, and libstdc++ allocates as it loads.
            "LD_PRELOAD": f"{bench.peer_library('liblsan.so', 'gcc')}:libstdc++.so.6",
            "LSAN_OPTIONS": f"fast_unwind_on_malloc={fast}:malloc_context_size={DEPTH}",
        }
        return Command(plain.argv, {**plain.env, **settings})
    return plain


def valgrind_lost_bytes(log: bytes) -> int:
    counts = re.findall(rb"(?:definitely|indirectly) lost: ([\d,]+) bytes", log)
    return sum(int(count.replace(b",", b"")) for count in counts)


def measure(name: str, options: argparse.Namespace, folder: Path) -> list[str]:
    report = folder / "report.json"
    plain = PROGRAMS[name](options.scale, folder)
    tools = [tool for tool in TOOLS if tool not in options.skip]
    commands = {tool: under(tool, plain, report) for tool in tools}
    runs = bench.compare(commands, options.repeats, statuses=(0, 23))
    if any(run.stdout != runs["alone"].stdout for run in runs.values()):
        raise cli.UserError(f"{name} printed something else under one of the tools")
    ours = runs["find_leaks"]
    row = [name, f"{runs['alone'].wall:.2f}", f"{ours.wall:.2f}"]
    row += [f"{runs[tool].wall:.2f} ({runs[tool].wall / ours.wall:.1f}x)" for tool in tools[2:]]
    row.append(" / ".join(f"{run.cpu:.1f}" for run in runs.values()))
    row.append(" / ".join(f"{run.peak_mb:.0f}" for run in runs.values()))
    lost = [json.loads(report.read_text())["leaked_bytes"]]
    if "valgrind" in runs:
        lost.append(valgrind_lost_bytes(runs["valgrind"].stderr))
    return [*row, " / ".join(map(str, lost))]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=PROGRAMS, default=list(PROGRAMS))
    parser.add_argument("--skip", nargs="+", choices=TOOLS[2:], default=[])
    parser.add_argument("--scale", type=cli.positive_int, default=1, help="multiplies the work")
    parser.add_argument("--repeats", type=cli.positive_int, default=1)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        rows = [measure(name, options, Path(folder)) for name in options.only]
    tools = [tool for tool in TOOLS if tool not in options.skip]
    print(bench.table(["Seconds", *tools, "CPU seconds", "Peak MiB", "Bytes lost"], rows))
    print("\nCPU and peak follow the columns' order. Bytes lost: by find_leaks, then by valgrind.")


if __name__ == "__main__":
    cli.run(main)
