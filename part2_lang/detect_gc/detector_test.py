"""The detector on seeded, synthetic timings."""

import itertools
import unittest

import numpy as np

from part2_lang.detect_gc.detector import detect, three_sigma_rule
from part2_lang.detect_gc.spikes import MIN_CALLS, Timings, running_rank

CALLS = 10_000


class DetectorTest(unittest.TestCase):
    def setUp(self):
        self.random = np.random.default_rng(7)

    def calls(self, count=CALLS, scatter=0.05):
        return self.random.lognormal(0, scatter, count)

    def with_interrupts(self, wall):
        hit = self.random.random(len(wall)) < 0.01
        return wall + hit * self.random.lognormal(0, 0.6, len(wall))

    def places(self, gaps):
        places = np.cumsum(np.round(gaps)).astype(int)
        return places[places < CALLS]

    def assert_finds(self, timings, truth, least=0.95):
        found = detect(timings).calls
        right = len(np.intersect1d(found, truth))
        self.assertGreaterEqual(right, least * len(truth), "recall")
        self.assertGreaterEqual(right, least * len(found), "precision")

    def assert_quiet(self, timings):
        self.assertLess(len(detect(timings).calls), len(timings.wall) / 1000)

    def test_any_period_regularity_and_length(self):
        for period, jitter, pause in itertools.product([3, 11, 90, 700], [0, 0.3], [1.2, 5, 300]):
            with self.subTest(period=period, jitter=jitter, pause=pause):
                truth = self.places(period * self.random.uniform(1 - jitter, 1 + jitter, CALLS))
                wall = self.calls()
                wall[truth] += pause
                self.assert_finds(Timings(wall), truth)

    def test_collections_at_random_times_and_of_all_lengths(self):
        for period in (20, 400):
            truth = self.places(self.random.geometric(1 / period, CALLS))
            wall = self.calls()
            wall[truth] += 2 * 50 ** self.random.random(len(truth))
            self.assert_finds(Timings(wall), truth)

    def test_major_collections_do_not_hide_minor_ones(self):
        for gaps in (np.full(CALLS, 8), self.random.geometric(1 / 10, CALLS)):
            truth = self.places(gaps)
            wall = self.calls()
            wall[truth] += 3
            wall[truth[50::50]] += 500
            self.assert_finds(Timings(wall), truth)
            self.assertLess(len(three_sigma_rule(Timings(wall))), len(truth) / 10)

    def test_a_major_collection_off_the_beat_is_kept(self):
        wall = self.calls()
        wall[50::50] += 4
        wall[4321] += 200
        self.assertIn(4321, detect(Timings(wall)).calls)

    def test_interrupts_as_long_as_collections_are_told_by_the_beat(self):
        truth = np.arange(18, CALLS, 18)
        wall = self.with_interrupts(self.calls())
        wall[truth] += 1.5
        self.assert_finds(Timings(wall), truth, least=0.98)

    def test_stalls_of_the_jit_before_the_first_collection(self):
        truth = np.arange(400, CALLS, 400)
        wall = self.calls()
        wall[truth] += 300
        wall[[20, 150, 270]] += 40
        self.assert_finds(Timings(wall), truth, least=1)

    def test_a_growing_heap_with_few_collections(self):
        truth = self.places(60 * 1.8 ** np.arange(12))
        wall = self.with_interrupts(self.calls())
        wall[truth] += 200 + truth / 10
        self.assert_finds(Timings(wall), truth)

    def test_warm_up_drift_steps_and_bursts(self):
        index = np.arange(CALLS)
        level = (1 + 30 * np.exp(-index / 40)) * (1 + index / 4000)
        level[0] *= 100
        level[:900] *= 3
        level[5000:5600] *= 8
        level[7003:7009] *= 5
        wall = self.calls() * level
        self.assertEqual(detect(Timings(wall)).calls.tolist(), [])
        truth = np.arange(120, CALLS, 120)
        wall[truth] *= 6
        self.assert_finds(Timings(wall), truth, least=1)

    def test_a_faint_beat_during_warm_up_is_no_collector(self):
        wall = self.with_interrupts(self.calls())
        wall[:400] *= 8
        wall[99:400:3] *= 2.2
        self.assert_quiet(Timings(wall))

    def test_stalls_that_end_with_warm_up_are_no_collector(self):
        wall = self.calls()
        wall[:600] *= 3
        wall[self.random.choice(600, 30)] += 100
        self.assert_quiet(Timings(wall))

    def test_a_crowd_of_small_spikes_does_not_hide_irregular_minor_collections(self):
        minor = self.places(self.random.geometric(1 / 60, CALLS))
        wall = self.calls() + (self.random.random(CALLS) < 0.03) * self.random.uniform(1, 3, CALLS)
        wall[minor] += self.random.uniform(200, 400, len(minor))
        wall[250::250] += 3000
        self.assert_finds(Timings(wall), np.union1d(minor, np.arange(250, CALLS, 250)))

    def test_a_low_beat_counts_if_it_is_strict_and_lasts_the_whole_run(self):
        wall = self.calls() + (self.random.random(CALLS) < 0.003) * 0.65
        truth = np.arange(80, CALLS, 80)
        late = wall.copy()
        wall[truth] += 1.6
        self.assert_finds(Timings(wall), truth)
        late[truth[80:]] += 1.6  # as when the kernel starts to restock pages
        self.assert_quiet(Timings(late))

    def test_a_collection_smaller_than_the_noise_is_found_by_its_place(self):
        truth = np.arange(50, CALLS, 50)
        wall = self.with_interrupts(self.calls())
        wall[truth] += np.where(truth % 500 == 200, 1, 6)
        self.assert_finds(Timings(wall), truth, least=0.98)

    def test_a_slow_phase_that_slows_the_collector_too(self):
        truth = np.arange(5, CALLS, 5)
        wall = self.with_interrupts(self.calls())
        wall[truth] += 3
        wall[CALLS // 2 :] *= 4
        self.assert_finds(Timings(wall), truth)

    def test_lazy_sweeping_is_not_counted_as_collections(self):
        truth = np.arange(30, CALLS - 30, 30)
        wall = self.calls()
        wall[truth] += 12
        for step in (3, 8, 13, 18):
            wall[truth + step] += 1.1
        self.assert_finds(Timings(wall), truth)

    def test_preemption_between_beats_needs_no_cpu_time(self):
        truth = np.arange(50, CALLS, 50)
        wall = self.calls()
        wall[truth] += 5
        wall[self.random.choice(CALLS, 25)] += 200
        self.assert_finds(Timings(wall), truth)

    def test_any_series_gives_ascending_calls_within_it(self):
        for _ in range(300):
            count = self.random.integers(MIN_CALLS, 400)
            wall = self.random.pareto(self.random.uniform(0.3, 4), count).round(1)
            wall[:: self.random.integers(1, 30)] += self.random.choice([0, 1, 50])
            for cpu in (None, self.random.permutation(wall)):
                with np.errstate(all="raise"):
                    calls = detect(Timings(wall, cpu)).calls.tolist()
                self.assertEqual(calls, sorted(set(calls) & set(range(count))))

    def test_the_short_first_collections_of_a_young_heap(self):
        truth = np.arange(100, CALLS, 200)
        wall = self.calls()
        wall[truth] += np.minimum(100, 6 * 1.6 ** np.arange(len(truth)))
        wall[self.random.choice(np.arange(2000, CALLS), 100)] += 20
        self.assertLessEqual(set(truth), set(detect(Timings(wall)).calls))

    def test_the_kernel_restocking_pages_for_a_growing_heap(self):
        wall = self.calls() + (self.random.random(CALLS) < 0.003) * 0.5
        wall[33::33] += 1.05
        self.assert_quiet(Timings(wall))
        wall = self.calls(scatter=0.01)
        wall[7000::33] += 1.05
        self.assert_quiet(Timings(wall))

    def test_a_beat_in_warm_up_is_not_prolonged_by_interrupts(self):
        wall = self.calls(2600)
        wall[:200] *= 2
        wall[90:200:2] *= 2.7
        wall[self.random.choice(np.arange(200, 2600), 35)] += 1.4
        self.assert_quiet(Timings(wall))

    def test_a_few_collections_among_phases_of_heap_growth(self):
        truth = np.array([20, 100, 300, 530, 950, 1400, 1800, 2250, 2780])
        wall = self.calls(3000)
        for start, end in ((0, 300), (530, 880), (2780, 3000)):
            wall[start:end] *= 10
        wall[truth] += 30
        self.assert_finds(Timings(wall), truth, least=1)

    def test_the_kernels_beat_does_not_join_a_few_collections(self):
        truth = np.array([900, 2900, 5000, 8500])
        wall = self.calls()
        wall[2000:2900:30] += 2.4
        wall[truth] += 60
        self.assert_finds(Timings(wall), truth, least=1)

    def test_collections_during_warm_up_come_before_the_beat(self):
        truth = np.array([40, 150, 500, *range(850, CALLS, 350)])
        wall = self.calls()
        wall[:520] *= 6
        wall[truth] += 60
        self.assert_finds(Timings(wall), truth, least=1)

    def test_noise_alone(self):
        for scatter in (0.01, 0.1, 0.4):
            self.assert_quiet(Timings(self.calls(scatter=scatter)))
            self.assert_quiet(Timings(self.with_interrupts(self.calls(scatter=scatter))))
        self.assert_quiet(Timings(1 + self.random.exponential(0.3, CALLS)))

    def test_the_kernels_timer_among_other_noise(self):
        wall = self.with_interrupts(self.calls())
        # A tick of 10 µs every 2 ms, among calls of 6 µs.
        wall[self.places(self.random.normal(333, 3, CALLS))] += 1.7
        self.assert_quiet(Timings(wall))

    def test_a_costly_timer_is_told_by_keeping_time(self):
        wall = self.calls() * np.repeat(self.random.uniform(0.8, 1.2, CALLS // 200), 200)
        ticks = np.searchsorted(wall.cumsum(), np.arange(250, wall.sum() - 250, 250))
        ticking = wall.copy()
        ticking[ticks] += 6
        self.assert_quiet(Timings(ticking))
        truth = np.arange(250, CALLS, 250)
        wall[truth] += 6
        self.assert_finds(Timings(wall), truth)

    def test_cpu_time_rules_out_preemption_and_background_threads(self):
        wall = self.calls()
        cpu = wall * 1.02
        wall[33::70] += 100
        cpu[61::70] += 100
        self.assertEqual(detect(Timings(wall, cpu)).calls.tolist(), [])
        truth = np.arange(70, CALLS, 210)
        wall[truth] += 20
        cpu[truth] += 40
        self.assert_finds(Timings(wall, cpu), truth, least=1)
        np.testing.assert_allclose(detect(Timings(wall, cpu)).pauses, 20, atol=0.3)

    def test_coarse_clocks(self):
        truth = np.arange(100, CALLS, 100)
        exact = self.calls() * 0.3
        exact[truth] += 8
        ticks = np.diff(np.floor(np.cumsum(exact)), prepend=0)
        self.assert_finds(Timings(ticks), truth, least=1)
        self.assert_finds(Timings(exact, ticks), truth, least=1)
        self.assert_finds(Timings(exact, np.zeros(CALLS)), truth, least=1)

    def test_the_unit_does_not_matter(self):
        wall = self.with_interrupts(self.calls())
        wall[40::40] += 9
        for scale in (1e-9, 1e-3, 1e9):
            self.assert_finds(Timings(wall * scale), detect(Timings(wall)).calls, least=1)

    def test_the_shortest_input_and_every_place_in_it(self):
        self.assertEqual(detect(Timings(np.ones(MIN_CALLS))).calls.tolist(), [])
        for place in range(1, MIN_CALLS):
            for wall in (np.ones(MIN_CALLS), self.calls(MIN_CALLS)):
                wall[place] = 10
                self.assertEqual(detect(Timings(wall)).calls.tolist(), [place])

    def test_running_rank_matches_sorting(self):
        values = self.random.random(200)
        for width, rank in ((1, 0), (4, 3), (15, 5)):
            naive = [sorted(values[i : i + width])[rank] for i in range(201 - width)]
            self.assertEqual(running_rank(values, width, rank).tolist(), naive)


if __name__ == "__main__":
    unittest.main()
