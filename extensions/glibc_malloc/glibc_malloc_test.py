"""The point of each lesson, as glibc 2.36 makes it."""

import os
import platform
import unittest

from part2_lang import lesson_testing

VERSION = tuple(map(int, platform.libc_ver()[1].split(".")[:2]))
# Links were stored plainly before 2.32, and the bins have been reworked since 2.40.
known_bins = unittest.skipUnless((2, 32) <= VERSION <= (2, 40), "this glibc has other bins")


class GlibcMallocTest(lesson_testing.LessonTest):
    program = "extensions/glibc_malloc/glibc_malloc"

    def test_a_chunk_is_the_request_and_one_word_rounded_to_16(self):
        sizes = [max(32, (request + 8 + 15) // 16 * 16) for request in (0, 24, 25, 40, 1000)]
        lines = (f"size word {size | 1:#x}, chunk {size}, usable {size - 8}" for size in sizes)
        self.assert_values("chunks", *lines)

    @known_bins
    def test_seven_chunks_are_cached_and_none_merges(self):
        heap = "[used 48]" * 9 + "[top]"
        self.assert_values("tcache", "6 5 4 3 2 1 0", 2, heap, "6 5 4 3 2 1 0 8 7")

    @known_bins
    def test_chunks_are_sorted_late_and_the_best_fit_is_split(self):
        self.assert_values("bins", 3, 208 // 16, 48 + 2016 // 64, 91 + 5008 // 512, 2016, 1)

    def test_free_neighbours_merge(self):
        self.assert_values(
            "coalescing",
            "[used 2016]" * 4 + "[top]",
            "[free 2016][used 2016]" * 2 + "[top]",
            2016,
            "[free 6048][used 2016][top]",
            "[top]",
        )

    def test_one_block_at_the_end_stops_trimming(self):
        first, full, pinned, given_back, empty = (
            int(v.split()[0]) for v in self.values("trimming")
        )
        self.assertGreater(full, 8000)
        self.assertEqual(pinned, full)
        self.assertAlmostEqual(given_back, 8, delta=1)
        self.assertLessEqual(empty, first + os.sysconf("SC_PAGESIZE") // 1024)

    def test_the_mmap_threshold_rises_up_to_a_limit(self):
        self.assert_values("mmap", "heap", "mmap", "mmap", "heap", "mmap")

    def test_a_second_thread_gets_an_arena(self):
        self.assert_values("arenas", "the main arena", "another arena")


if __name__ == "__main__":
    unittest.main()
