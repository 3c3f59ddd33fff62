"""For tests of the programs that print lessons as "label: value" lines."""

import subprocess
import unittest
from typing import ClassVar

from tools.cli import runfile


class LessonTest(unittest.TestCase):
    program: ClassVar[str]  # its path in the workspace

    def output(self, lesson: str) -> str:
        return subprocess.check_output([runfile(self.program), lesson], text=True)

    def values(self, lesson: str) -> list[str]:
        """What follows the label on each line, in order."""
        lines = self.output(lesson).splitlines()
        return [line.split(": ", 1)[1] for line in lines if ": " in line]

    def assert_values(self, lesson: str, *expected: object) -> None:
        self.assertEqual(self.values(lesson), [str(value) for value in expected])
