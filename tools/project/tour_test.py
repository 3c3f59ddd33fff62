import re
import subprocess
import tempfile
import unittest
from pathlib import Path

from tools import cli
from tools.project import tour


class TourTest(unittest.TestCase):
    def test_runs_every_task_and_names_its_pictures(self):
        with tempfile.TemporaryDirectory(suffix=" with a space") as folder:
            done = subprocess.run(
                [cli.runfile("tour"), "--output", folder],
                capture_output=True,
                text=True,
                check=False,
            )
            self.assertEqual(done.returncode, 0, done.stderr)
            for step in tour.STEPS:
                self.assertIn(f"== {step.name}:", done.stdout)
            pictures = re.findall(r"^  (/.*\.png)$", done.stdout, re.MULTILINE)
            self.assertGreaterEqual(len(pictures), 8)
            for picture in pictures:
                self.assertEqual(Path(picture).read_bytes()[:4], b"\x89PNG")


if __name__ == "__main__":
    unittest.main()
