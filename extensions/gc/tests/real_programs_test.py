"""Debian's programs give the same output on our collector as on Boehm's."""

import os
import shutil
import tempfile
import unittest
from pathlib import Path

from extensions.gc.benchmark import libraries, real
from tools.bench import Command, measure
from tools.cli import runfile

SCRIPTS = runfile("extensions/gc/tests/scripts")
SCALE = 0.04


class RealProgramsTest(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def require(self, name):
        workload = real.WORKLOADS[name]
        if shutil.which(workload.executable):
            return workload
        if "HEAPKIT_REQUIRE_PROGRAMS" in os.environ:
            self.fail(f"install {workload.package}")
        self.skipTest(f"this test needs the Debian package {workload.package}")

    def check(self, command, interval, expected=None):
        """Forces a collection every `interval` bytes. `expected` defaults to a run on Boehm."""
        ours = libraries.heapkit()
        ours.check_loader(command.argv[0])
        expected = expected or measure(libraries.boehm().command(command)).stdout
        self.assertTrue(expected)
        often = {"HEAPKIT_GC_INTERVAL": str(interval), "GC_PRINT_STATS": "1"}
        settings = {
            "default": ours,
            "minor": ours.with_env(**often, HEAPKIT_GC_MINOR="always", HEAPKIT_GC_VERIFY="1"),
            "no userfaultfd": libraries.heapkit(refuse_userfaultfd=True).with_env(**often),
        }
        for name, collector in settings.items():
            with self.subTest(name):
                run = measure(collector.command(command))
                self.assertEqual(run.stdout, expected)
                if name != "default":
                    self.assertGreater(run.stderr.count(b"heapkit gc: #"), 20)
        return expected

    def check_workload(self, name, interval):
        self.check(self.require(name).command(self.folder, SCALE), interval)

    def test_w3m(self):
        self.check_workload("w3m", 100_000)

    def test_w3m_on_a_page_of_megabytes(self):
        self.check(self.require("w3m").command(self.folder, 0.7), 10_000_000)

    def test_guile(self):
        self.check_workload("guile", 100_000)

    def test_guile_threads_weak_tables_guardians_and_continuations(self):
        self.require("guile")
        command = Command(["guile", "--no-auto-compile", SCRIPTS / "features.scm"])
        # Boehm's output is stored: there, this script crashes now and then when a collection
        # meets Guile moving a thread's VM stack.
        self.check(command, 300_000, (SCRIPTS / "features.scm.expected").read_bytes())

    def test_guile_compiles_a_large_module(self):
        self.require("guile")
        self.check(Command(["guile", "--no-auto-compile", SCRIPTS / "compile.scm"]), 300_000)

    def test_ecl(self):
        self.check_workload("ecl", 300_000)

    def test_ecl_threads_weak_pointers_and_finalizers(self):
        self.require("ecl")
        command = Command(["ecl", "--norc", "--shell", SCRIPTS / "features.lisp"])
        self.assertNotIn(b"NIL", self.check(command, 300_000))

    def test_nix(self):
        self.check_workload("nix", 200_000)

    def test_asymptote(self):
        self.check_workload("asymptote", 500_000)

    def test_neko(self):
        self.check_workload("neko", 100_000)


if __name__ == "__main__":
    unittest.main()
