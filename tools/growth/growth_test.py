"""Runs the growth benchmark as a user does, and checks what does not depend on the clock."""

import csv
import subprocess
import tempfile
import unittest
from pathlib import Path

from tools import cli


class GrowthTest(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def benchmark(self, package, *options):
        command = [cli.runfile(f"part1_c/{package}/benchmark"), "--no-boehm", "--repeats=1"]
        return subprocess.run([*command, *options], capture_output=True, text=True, check=False)

    def test_each_build_runs_each_size(self):
        for package, heap in (("gc_lib", "gc_lib"), ("malloc_gc", "hw4")):
            output = self.folder / f"for {heap}"
            done = self.benchmark(package, "--course", "--blocks", "5001", "1", "--output", output)
            self.assertEqual(done.returncode, 0, done.stderr)
            self.assertTrue((output / "growth.png").read_bytes().startswith(b"\x89PNG"))
            with (output / "growth.csv").open() as file:
                rows = [(row["heap"], row["blocks"]) for row in csv.DictReader(file)]
            builds = (heap, f"{heap} at -O0")
            self.assertEqual(rows, [(build, size) for build in builds for size in ("1", "5001")])

    def test_an_impossible_size_is_refused(self):
        done = self.benchmark("gc_lib", "--blocks", str(10**15), "--output", self.folder)
        self.assertEqual(done.returncode, 1)
        self.assertIn("cannot make a heap", done.stderr)
        self.assertEqual(list(self.folder.iterdir()), [])


if __name__ == "__main__":
    unittest.main()
