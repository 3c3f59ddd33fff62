"""The benchmark's programs agree on both collectors, and its modes report what they promise."""

import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from extensions.gc.benchmark import libraries, run
from tools import bench
from tools.cli import UserError


class RunTest(unittest.TestCase):
    def setUp(self):
        try:
            self.boehm = libraries.boehm()
        except UserError as error:
            if "HEAPKIT_REQUIRE_PROGRAMS" in os.environ:
                raise
            self.skipTest(str(error))

    def benchmark(self, *arguments):
        argv = [sys.executable, "-m", run.__name__, "--repeats=1", "--scale=0.03", *arguments]
        return subprocess.run(argv, capture_output=True, text=True, check=False)

    def test_every_program_agrees_with_boehm(self):
        names = [*run.PROGRAMS, *run.HELD_OUT]
        done = self.benchmark("--only", ",".join(names))
        self.assertEqual(done.returncode, 0, done.stderr)
        for name in names:
            self.assertRegex(done.stdout, rf"\| {name} +\| +[0-9.]+x ")

    def test_sweep_draws_a_picture(self):
        with tempfile.TemporaryDirectory() as folder:
            done = self.benchmark("--sweep", "--only=lists", "--output", folder)
            self.assertEqual(done.returncode, 0, done.stderr)
            self.assertGreater(Path(folder, "time_against_memory.png").stat().st_size, 1000)

    def test_unknown_program_is_named(self):
        self.assertIn("there is no program 'tres'", self.benchmark("--only=tres").stderr)

    def test_different_results_are_an_error(self):
        command = bench.Command(["printenv", "LD_LIBRARY_PATH"])
        with self.assertRaisesRegex(UserError, "different results"):
            run.run_on_each("printenv", command, [self.boehm, libraries.heapkit()], 1)

    def test_the_wrong_library_is_an_error(self):
        with self.assertRaisesRegex(UserError, "in place of"):
            libraries.heapkit().check_loaded(str(self.boehm.library))


if __name__ == "__main__":
    unittest.main()
