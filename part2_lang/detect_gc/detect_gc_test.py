"""The command, the scoring, and the truth that each runtime reports. No test depends on speed."""

import json
import subprocess
import tempfile
import unittest
from pathlib import Path

import numpy as np

from part2_lang.detect_gc import experiment
from part2_lang.detect_gc.experiment import Score, Setup
from tools.cli import runfile


class CommandTest(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        wall = np.random.default_rng(1).normal(10, 0.3, 1000)
        wall[100::100] = 60
        np.savetxt(self.folder / "my $timings$.txt", wall)

    def run_command(self, *arguments):
        command = [runfile("part2_lang/detect_gc/detect_gc"), *arguments]
        return subprocess.run(command, cwd=self.folder, capture_output=True, text=True)

    def test_json_for_a_file(self):
        result = json.loads(self.run_command("my $timings$.txt", "--format", "json").stdout)
        expected = [{"index": index, "duration": 60} for index in range(100, 1000, 100)]
        self.assertEqual(result["collections"], expected)
        self.assertEqual(result["period_calls"], 100)
        self.assertAlmostEqual(result["share_of_run"], 450 / 10_450, places=2)
        self.assertTrue((self.folder / "heapkit-out/detect_gc/detect_gc.png").exists())

    def test_text_for_a_file(self):
        text = self.run_command("my $timings$.txt", "--unit", "us").stdout
        self.assertRegex(text, r"Collections found +\| +9 ")
        self.assertRegex(text, r"Period in time +\| +1.05 ms ")

    def test_errors_have_no_traceback(self):
        for arguments, message in {
            ("missing",): "cannot read missing",
            ("--column", "2"): "--column needs a FILE",
            ("missing", "--busy"): "--busy cannot go with a FILE",
        }.items():
            result = self.run_command(*arguments)
            self.assertNotEqual(result.returncode, 0)
            self.assertIn(message, result.stderr)
            self.assertNotIn("Traceback", result.stderr)

    def test_the_experiment_runs_in_every_runtime(self):
        result = self.run_command("--calls", "1500", "--workload", "cache", "--format", "json")
        runs = json.loads(result.stdout)
        self.assertEqual(list(runs), list(experiment.RUNTIMES))
        for run in runs.values():
            self.assertEqual(run["calls"], 1500)
            self.assertGreater(run["scored"] + run["shorter"], 0)


class ExperimentTest(unittest.TestCase):
    def test_the_control_has_no_collections(self):
        for runtime in experiment.RUNTIMES:
            with self.subTest(runtime):
                truth = experiment.record(runtime, Setup("tree", 10, 1000, collector_on=False))
                self.assertEqual(len(truth.long) + len(truth.short), 0)

    def test_short_collections_count_neither_way(self):
        rows = ["10,10,0,0"] * 6 + ["50,50,1,40", "50,50,1,40", "15,15,1,5"]
        truth = experiment.parse_recording("\n".join(["header", *rows]).encode())
        self.assertEqual((truth.long.tolist(), truth.short.tolist()), ([6, 7], [8]))
        self.assertEqual(experiment.score(np.array([0, 1, 2, 6, 8]), truth), Score(0.25, 0.5))
        self.assertEqual(experiment.score(np.array([8]), truth), Score(None, 0))


if __name__ == "__main__":
    unittest.main()
