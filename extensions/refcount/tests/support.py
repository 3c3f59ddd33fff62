import subprocess
import sys
import textwrap
import unittest

import heapkit


class Thing:
    def __init__(self, **attributes: object) -> None:
        vars(self).update(attributes)


class LeakCheckedTest(unittest.TestCase):
    def tearDown(self) -> None:
        self.assertTrue(heapkit.raw.hk_check())
        heapkit.collect()
        self.assertEqual(heapkit.live_objects(), 0)

    def run_python(self, source: str) -> str:
        """Runs `source` in a new interpreter, which must end cleanly. Returns its output."""
        program = f"import sys; sys.path[:] = {sys.path!r}\n{textwrap.dedent(source)}"
        argv = [sys.executable, "-X", "dev", "-c", program]
        done = subprocess.run(argv, capture_output=True, text=True, timeout=50)
        self.assertEqual((done.returncode, done.stderr), (0, ""))
        return done.stdout
