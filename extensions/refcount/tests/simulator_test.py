import copy
import os
import tempfile
import unittest
from pathlib import Path
from unittest import mock
from xml.etree import ElementTree

from heapkit import Chunk, ProgramState


class SimulatorTest(unittest.TestCase):
    def setUp(self):
        self.state = ProgramState()
        self.chunks = a, b, c, d, _ = [self.state.heap_malloc() for _ in range(5)]
        self.state.update_stack("root", a)
        self.state.update_stack("number", None)
        for source, target in [(a, b), (a, None), (c, d), (d, c)]:
            source.add_reference(target)

    def test_finds_and_sweeps(self):
        a, b, c, _, _ = self.chunks
        found = self.state.find_garbage()
        self.assertEqual(found[:5], ([0, 1], [2, 3, 4], [4], [2, 3], [[2, 3]]))
        self.assertIn("garbage", repr(found))
        self.assertEqual((a.marked, c.marked, self.state.heap), (True, False, self.chunks))
        self.assertEqual(self.state.mark_and_sweep(), found)
        self.assertEqual((self.state.heap, a.references), ([a, b], [b, None]))
        self.assertEqual(self.state.stack, {"root": a, "number": None})
        a.remove_reference(b)
        self.assertEqual(self.state.mark_and_sweep().garbage, [1])

    def test_misuse_raises(self):
        a, _, c, _, _ = self.chunks
        self.state.mark_and_sweep()
        self.assertRaisesRegex(ValueError, "chunk 2 has been swept", a.add_reference, c)
        self.assertRaisesRegex(ValueError, "swept", self.state.update_stack, "x", c)
        self.assertRaisesRegex(ValueError, "another", a.add_reference, ProgramState().heap_malloc())
        self.assertRaisesRegex(ValueError, "no such reference", a.remove_reference, a)
        self.assertRaisesRegex(ValueError, "null character", self.state.update_stack, "a\0b", a)
        self.assertRaises(TypeError, self.state.update_stack, 1, a)
        self.assertRaises(TypeError, a.add_reference, 1)
        self.assertRaises(TypeError, copy.copy, self.state)
        for number in (-2, -1, 99):
            self.assertRaises(ValueError, Chunk(self.state, number).add_reference, a)
        self.assertRaises(OverflowError, getattr, Chunk(self.state, 2**32), "marked")
        self.state.close()
        self.assertRaisesRegex(ValueError, "closed", getattr, a, "references")

    def test_a_notebook_gets_a_drawing_in_which_names_stay_text(self):
        name = '<b>"é" & \\n'
        self.state.update_stack(name, self.chunks[0])
        self.assertIn(name, list(ElementTree.fromstring(self.state._repr_svg_()).itertext()))

    def test_a_notebook_is_told_why_there_is_no_drawing(self):
        with mock.patch.dict(os.environ, PATH="/none"), self.assertWarnsRegex(Warning, "Graphviz"):
            self.assertIsNone(self.state._repr_svg_())
        for _ in range(200):
            self.state.heap_malloc()
        with self.assertWarnsRegex(Warning, "at most 150 chunks"):
            self.assertIsNone(self.state._repr_svg_())
        self.assertIn("digraph", self.state.to_dot())

    def test_draws_to_a_file(self):
        with tempfile.TemporaryDirectory() as folder:
            self.state.draw(Path(folder, "a heap.png"), title="Title")
            self.assertEqual(Path(folder, "a heap.png").read_bytes()[1:4], b"PNG")
            self.assertRaises(ValueError, self.state.draw, Path(folder, "heap.txt"))
            self.assertRaises(OSError, self.state.draw, Path(folder, "a heap.png", "heap.svg"))


if __name__ == "__main__":
    unittest.main()
