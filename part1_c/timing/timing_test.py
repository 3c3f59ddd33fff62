import csv
import os
import pty
import shutil
import signal
import statistics
import subprocess
import tempfile
import unittest
from pathlib import Path

from part1_c.timing import experiment, report
from tools import bench
from tools.cli import runfile

TIMING = runfile("part1_c/timing/timing")


def scratch_folder():
    return Path(tempfile.mkdtemp(dir=os.environ["TEST_TMPDIR"]))


def timing(folder, *arguments):
    environment = {**os.environ, "BUILD_WORKING_DIRECTORY": str(folder)}
    return subprocess.run(
        [TIMING, *arguments], env=environment, capture_output=True, text=True, check=False
    )


def read_csv(path, **wanted):
    with path.open() as file:
        return [row for row in csv.DictReader(file) if wanted.items() <= row.items()]


class WholeRun(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        folder = scratch_folder()
        shutil.copy(runfile("extensions/malloc/libheapkit_malloc.so"), folder / "lib=my $a:b.so.1")
        cls.done = timing(
            folder,
            *("--sizes", "32000,100", "33000", "1000000", "8500000", "--total", "1000"),
            *("--repeats", "3", "--allocators", "lib=my $a:b.so.1", "heapkit", "--output", "out"),
        )
        assert cls.done.returncode == 0, cls.done.stderr
        cls.out = folder / "out"

    def figure(self, **wanted):
        (row,) = read_csv(self.out / "summary.csv", question="size", allocator="glibc", **wanted)
        return row

    def test_writes_tables_and_graphs_where_the_user_typed(self):
        names = ["chunks.png", "faults.png", "samples.csv", "size.png", "summary.csv"]
        self.assertEqual(sorted(os.listdir(self.out)), names)
        self.assertEqual((self.out / "size.png").read_bytes()[:4], b"\x89PNG")
        self.assertRegex(self.done.stdout, r"\| my-a-b +\| +100 \| first call \| malloc \| +3 \|")
        self.assertIn("heapkit: beside 1,000 chunks, one request for 1,000 ints", self.done.stdout)

    def test_the_first_call_is_left_out(self):
        self.assertEqual(self.figure(ints="100", memory="first call")["blocks"], "3")
        self.assertEqual(self.figure(ints="100", memory="fresh", phase="malloc")["blocks"], "6000")

    def test_only_fresh_memory_faults(self):
        fresh, reused = (
            float(self.figure(ints="1000000", memory=memory, phase="touch")["page_faults"])
            for memory in ("fresh", "reused")
        )
        self.assertGreaterEqual(fresh, 1)
        self.assertLess(reused, fresh / 10)

    def test_finds_both_of_glibcs_switches(self):
        text = " ".join(self.done.stdout.split())
        self.assertIn("fresh memory glibc switches to mmap between 128,000 and 132,000", text)
        self.assertIn("reused memory glibc switches to mmap between 4,000,000 and 34,000,", text)

    def test_the_library_is_in_use(self):
        """Unlike glibc, it takes not even small blocks from sbrk."""
        for allocator, mapped in (("glibc", "0.0"), ("my-a-b", "1.0")):
            rows = read_csv(self.out / "samples.csv", allocator=allocator, ints="100", phase="all")
            self.assertEqual({row["mapped"] for row in rows}, {mapped})

    def test_statistics_follow_from_the_samples(self):
        key = {"ints": "33000", "memory": "fresh", "phase": "free"}
        samples = read_csv(self.out / "samples.csv", allocator="glibc", **key)
        times = [float(row["ns"]) for row in samples]
        self.assertEqual(len(times), 3)
        for name in ("mean", "median", "stdev"):
            expected = getattr(statistics, name)(times)
            self.assertAlmostEqual(float(self.figure(**key)[f"{name}_ns"]), expected, delta=0.01)


class Failures(unittest.TestCase):
    def test_each_names_its_cause_and_writes_nothing(self):
        folder = scratch_folder()
        (folder / "text.so").write_text("not a library\n" * 10)
        libm = bench.peer_library("libm.so.6", "libc6")
        wrapper = runfile("part1_c/timing/libtest_wrapper.so")
        for arguments, cause in (
            (["--allocators", libm], "does not replace malloc: malloc is still glibc's"),
            (["--allocators", wrapper], "does not replace malloc: its malloc only passes"),
            (["--allocators", "text.so"], "cannot be preloaded"),
            (["--allocators", "absent.so"], "absent.so is not a file"),
            (["--output", "text.so/out"], "cannot write in text.so/out"),
            (["--sizes", "1,000,000"], "commas separate sizes"),
            (["--sizes", "100000001"], "above the limit"),
        ):
            with self.subTest(arguments):
                done = timing(folder, *arguments)
                self.assertNotEqual(done.returncode, 0)
                self.assertIn(cause, done.stderr)
                self.assertNotIn("Traceback", done.stderr)
                self.assertEqual(os.listdir(folder), ["text.so"])

    def test_a_terminal_shows_progress_and_ctrl_c_leaves_no_file(self):
        folder = scratch_folder()
        screen, terminal = pty.openpty()
        with subprocess.Popen(
            [TIMING, "--repeats", "1000", "--output", folder],
            stderr=terminal,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        ) as process:
            os.close(terminal)
            shown = b""
            while b"repeat 1 of 1000" not in shown:
                shown += os.read(screen, 1000)
            process.send_signal(signal.SIGINT)
        os.close(screen)
        self.assertEqual(process.returncode, 130)
        self.assertEqual(os.listdir(folder), [])


class Planning(unittest.TestCase):
    def test_memory_is_bounded_however_many_calls_are_asked_for(self):
        for ints in (1, 1000, 30_000, 1_000_000, 100_000_000):
            job = experiment.size_job(ints, 10**12)
            self.assertLessEqual(job.touched * job.bytes, max(16 << 20, job.bytes))
            self.assertLessEqual(job.calls * (min(job.bytes, 4096) + 32), 64 << 20)
            self.assertLessEqual(job.calls * job.bytes, 1 << 30)

    def test_the_answer_follows_the_data(self):
        size, (one, many) = experiment.size_job(1, 1), experiment.chunk_jobs(10)
        for times, verdict in (
            ([1, 2, 3], "cheaper"),
            ([1, 5, 9], "not clearly different"),
            ([7, 8, 9], "more costly"),
        ):
            results = experiment.Results(["glibc"], [size, one, many])
            for job, samples in ((size, [1]), (one, times), (many, [4, 5, 6])):
                for memory in experiment.MEMORIES:
                    for phase in (*experiment.PHASES, "all"):
                        results.of("glibc", job, memory, phase).nanoseconds = samples
            self.assertIn(f"10 ints is {verdict}", report.answers(results))


if __name__ == "__main__":
    unittest.main()
