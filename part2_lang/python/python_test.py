"""The point of each lesson, as CPython 3.11 makes it."""

import unittest

from part2_lang import lesson_testing


class PythonTest(lesson_testing.LessonTest):
    program = "part2_lang/python/python"

    def test_names_and_small_integers_take_no_memory(self):
        alias, small, large, plain, text, copy, objects = map(int, self.values("creation"))
        self.assertEqual((alias, small, plain), (0, 0, 16))
        self.assertGreater(large, 0)
        self.assertAlmostEqual(text, 1000, delta=100)
        self.assertAlmostEqual(copy, 8 * 1000, delta=100)
        self.assertGreater(objects, (8 + 16) * 1000)

    def test_the_last_reference_frees_at_once(self):
        self.assert_values("counts", 1, 2, 4, 2, 1, "freed", "freed")

    def test_a_cycle_waits_for_the_collector(self):
        self.assert_values("cycles", "alive", 2, "freed", True, False)

    def test_survivors_age_and_only_net_growth_starts_a_collection(self):
        self.assert_values("generations", (700, 10, 10), 0, 1, 2, "alive", "freed", 10, 0)

    def test_small_objects_share_pools_and_a_few_pin_the_arenas(self):
        *layout, full, sparse, empty = self.values("pools")
        self.assertEqual(layout, ["208", "78", "True", "512", "0"])
        self.assertGreater(int(full), 40)
        self.assertGreaterEqual(int(sparse), int(full) - 1)
        self.assertLessEqual(int(empty), 1)

    def test_weak_references_keep_nothing(self):
        self.assert_values("weak", 1, 1, None, 0, "freed")
        self.assertIn("the callback runs\nwatch()", self.output("weak"))

    def test_finalizers_run_once(self):
        self.assert_values("finalizers", 1, 0, 1, 1, 1, 1)

    def test_each_leak_leaks_and_each_cure_cures(self):
        self.assert_values("leaks", *["leaked; mended: freed"] * 6)


if __name__ == "__main__":
    unittest.main()
