"""Runs the study as a user does, and checks what does not depend on the clock."""

import csv
import subprocess
import tempfile
import unittest
from pathlib import Path

from tools import cli


class StudyTest(unittest.TestCase):
    def study(self, *options):
        folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        command = [cli.runfile("part1_c/my_malloc/my_malloc"), "--repeats=1", "--output", folder]
        subprocess.run([*command, *options], check=True, stdout=subprocess.DEVNULL)
        for name in ("results.png", "layout.png"):
            self.assertTrue((folder / name).read_bytes().startswith(b"\x89PNG"))
        with (folder / "results.csv").open() as file:
            return {(row["pattern"], row["allocator"]): row for row in csv.DictReader(file)}

    def test_the_lists_end_with_the_same_heaps(self):
        rows = self.study("--percent=1")
        self.assertEqual(rows["equal", "first fit"]["free"], "0.450")
        self.assertIn(("threads", "nolock"), rows)
        for pattern in ("equal", "small", "large"):
            for policy in ("first fit", "best fit"):
                ours, listed = rows[pattern, policy], rows[pattern, f"list, {policy}"]
                self.assertEqual(ours["segment KiB"], listed["segment KiB"])
                self.assertEqual(ours["free"], listed["free"])

    def test_best_fit_leaves_little_free(self):
        rows = self.study("--no-lists", "--only", "small", "large")
        self.assertLessEqual(float(rows["small", "best fit"]["free"]), 0.03)
        self.assertLessEqual(float(rows["large", "best fit"]["free"]), 0.05)


if __name__ == "__main__":
    unittest.main()
