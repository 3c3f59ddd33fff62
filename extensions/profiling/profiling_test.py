import os
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

from extensions.profiling import flame, stacks
from extensions.profiling.stacks import KERNEL, Frame
from tools.cli import UserError, runfile

SCRIPT = """
K
\t 2010 refill.part.0 (/a folder (old)/libours.so)
\t 2000 malloc (/a folder (old)/libours.so)
\t 1010 short_list (/bin/workload)
\t 1000 main (/bin/workload)

U
\t 2004 pop (inlined)
\t 2004 malloc (/a folder (old)/libours.so)
\t 1010 short_list (/bin/workload)
\t  500 _start (/bin/workload)

U
\t 1020 short_list (/bin/workload)

U
\t 1030 replace_records (/bin/workload)
"""


class StacksTest(unittest.TestCase):
    def test_frames_are_named_and_placed(self):
        first, second, *_ = stacks.parse_stacks(SCRIPT)
        names = ["short_list", "malloc", "refill", KERNEL]
        self.assertEqual([frame.function for frame in first], names)
        self.assertEqual(second[-1], Frame("pop", "libours.so"))

    def test_a_function_with_two_names_is_not_its_callers(self):
        (stack,) = stacks.parse_stacks(" 30 free (inlined)\n 10 short_list (/bin/workload)\n")
        self.assertEqual([flame.layer(frame) for frame in stack], ["workload", "allocator"])

    def test_callees_share_their_callers_width(self):
        tree = stacks.call_tree(stacks.parse_stacks(SCRIPT))
        boxes = {b.frame.function: (b.depth, b.left, b.width) for b in flame.lay_out(tree, 4)}
        expected = {
            "short_list": (0, 0, 0.75),
            "malloc": (1, 0, 0.5),
            "refill": (2, 0, 0.25),
            KERNEL: (3, 0, 0.25),
            "pop": (2, 0.25, 0.25),
            "replace_records": (0, 0.75, 0.25),
        }
        self.assertEqual(boxes, expected)

    def test_a_chain_of_forwarding_calls_keeps_its_ends(self):
        chain = [Frame(name, "lib") for name in "abcd"]
        tree = stacks.call_tree([chain, [Frame("other", "lib")]])
        self.assertEqual(
            [box.frame.function for box in flame.lay_out(tree, 2)], ["a", "d", "other"]
        )


class PerfTest(unittest.TestCase):
    def setUp(self):
        if shutil.which("perf") is None:
            if os.environ.get("HEAPKIT_REQUIRE_PROGRAMS"):
                self.fail("install linux-perf")
            self.skipTest("this test needs the Debian package linux-perf")
        try:
            stacks.sample(["true"])
        except UserError as error:
            if "perf_event_paranoid" not in str(error):
                raise
            self.skipTest("the kernel does not allow perf here. Try this test with `bazel run`")

    def test_each_profile_is_of_our_own_library(self):
        libraries = {"malloc": "libheapkit_malloc", "gc": "libgc", "best_fit": "libmymalloc"}
        for allocator, library in libraries.items():
            seen, _ = stacks.sample([runfile("extensions/profiling/workload"), allocator, "0.3"])
            files = {frame.file.split(".")[0] for stack in seen for frame in stack}
            self.assertIn(library, files)
            self.assertIn("allocator", {flame.layer(stack[-1]) for stack in seen})

    def test_the_command_draws_its_picture(self):
        with tempfile.TemporaryDirectory() as folder:
            command = [runfile("extensions/profiling/profiling"), "--allocator=first_fit"]
            text = subprocess.check_output([*command, "--output", folder], text=True)
            self.assertRegex(text, r"\| +allocator \| +\d+%")
            self.assertEqual(Path(folder, "profiling.png").read_bytes()[1:4], b"PNG")


if __name__ == "__main__":
    unittest.main()
