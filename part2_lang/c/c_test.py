"""The point of each lesson in C."""

import subprocess
import unittest

from part2_lang import lesson_testing
from tools.cli import runfile


class CTest(lesson_testing.LessonTest):
    program = "part2_lang/c/c"

    def test_only_malloc_and_free_change_the_heap(self):
        self.assert_values("creation", 0, 1, 1, 0)

    def test_assignment_does_not_count(self):
        self.assert_values("counts", 1, 1, 2, 1, 0)

    def test_counting_loses_a_cycle(self):
        self.assert_values("cycles", 2, 0)

    def test_a_region_goes_in_one_free(self):
        self.assert_values("generations", 1, 42)

    def test_freed_blocks_are_reused(self):
        self.assert_values("pools", 200, "yes")

    def test_only_a_registered_pointer_is_cleared(self):
        self.assert_values("weak", "NULL", "yes")

    def test_cleanup_follows_scope(self):
        self.assert_values("finalizers", 1, 0)

    def test_the_programmer_chooses_stack_or_heap(self):
        self.assert_values("escape", 0, 1)

    def test_each_leak_loses_a_block(self):
        self.assert_values("leaks", 1, 1, 1)

    def test_help_lists_the_lessons_and_an_unknown_one_is_refused(self):
        self.assertRegex(self.output("--help"), r"\n  cycles +what counting")
        result = subprocess.run([runfile(self.program), "nope"], capture_output=True, text=True)
        self.assertNotEqual(result.returncode, 0)
        self.assertIn("no lesson is called 'nope'", result.stderr)


if __name__ == "__main__":
    unittest.main()
