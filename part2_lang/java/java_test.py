"""The point of each lesson, as HotSpot 21 makes it."""

import unittest

from part2_lang import lesson_testing


class JavaTest(lesson_testing.LessonTest):
    program = "part2_lang/java/java"

    def test_survivors_are_copied_until_they_are_old(self):
        self.assert_values("generations", 1, "alive", "freed", 2, 16, 2, "alive", "freed", 1)

    def test_each_strength_gives_way_in_turn(self):
        self.assert_values("references", "null", "kept", "cleared", "true", "cleared", "kept")

    def test_a_cleaner_runs_once_and_must_not_hold_its_object(self):
        self.assert_values("cleaners", "[main]", "[]", "cleaner", "false")

    def test_escape_analysis_removes_only_the_compiled_local_object(self):
        self.assert_values("escape", 24, 0, 24, 24, 24, 24)

    def test_each_leak_leaks_and_each_cure_cures(self):
        self.assert_values("leaks", *["leaked; mended: freed"] * 5)


if __name__ == "__main__":
    unittest.main()
