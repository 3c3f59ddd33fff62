"""Shows how the JVM manages memory, one lesson at a time. //part2_lang/c does the same in C."""

import argparse
import subprocess

from tools import cli

# On a small machine the JVM would pick another collector, so G1 is named.
HEAP = ["-XX:+UseG1GC", "-Xms128m", "-Xmx128m", "-Xmn48m"]
# Each lesson's runs, by their extra options. -Xbatch makes the program wait for the JIT.
LESSONS: dict[str, list[list[str]]] = {
    "generations": [[]],
    "references": [[]],
    "cleaners": [[]],
    "escape": [["-Xbatch"], ["-Xbatch", "-XX:-DoEscapeAnalysis"]],
    "leaks": [[]],
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="java", description=__doc__)
    parser.add_argument("lesson", nargs="?", choices=LESSONS, help="default: all")
    lesson = parser.parse_args().lesson
    java = cli.require_program("java", "openjdk-21-jdk")
    print(subprocess.check_output([java, "--version"], text=True).splitlines()[0])
    for name in [lesson] if lesson else LESSONS:
        source = cli.runfile(f"part2_lang/java/{name.title()}.java")
        for options in LESSONS[name]:
            print("\n==", name, *options, flush=True)
            if subprocess.run([java, *HEAP, *options, source], check=False).returncode:
                raise cli.UserError(f"{source.name} failed. It needs a JDK of version 21 or later")


if __name__ == "__main__":
    cli.run(main)
