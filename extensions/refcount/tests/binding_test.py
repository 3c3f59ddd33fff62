"""The signatures given to ctypes, heapkit.bind, and the examples."""

import contextlib
import ctypes
import io
import re
import subprocess
import unittest
from pathlib import Path

import heapkit
from extensions.refcount.example import mistakes, tree
from extensions.refcount.tests.support import LeakCheckedTest
from heapkit import Borrowed, New, Object, Stolen, _native, bind, raw

Tree = tree.Tree

CTYPES = {
    "void": None,
    "bool": ctypes.c_bool,
    "int": ctypes.c_int,
    "size_t": ctypes.c_size_t,
    "char *": ctypes.c_char_p,
    "wchar_t *": ctypes.c_wchar_p,
    "PyObject *": ctypes.py_object,
}


def ctype_of(declaration):
    bare = re.sub(r"\w+$", "", declaration.replace("const ", "")).strip()
    return ctypes.c_void_p if bare.endswith("*") and bare not in CTYPES else CTYPES[bare]


def prototypes(header):
    text = Path("extensions/refcount", header).read_text()
    pattern = r"^(?!typedef)([\w ]+[ *](hk_(?!private)\w+))\(([^)]*)\);"
    return {
        name: [ctype_of(each.strip()) for each in [result, *rest.split(",")] if each != "void"]
        for result, name, rest in re.findall(pattern, text, re.MULTILINE)
    }


def output_of(main):
    with contextlib.redirect_stdout(io.StringIO()) as output:
        main()
    return output.getvalue()


class SignatureTest(LeakCheckedTest):
    def test_every_function_is_declared_as_in_its_header(self):
        for header, library, table in [
            ("refcount.h", raw, _native.REFCOUNT_SIGNATURES),
            ("refcount.h", _native.locked, _native.REFCOUNT_SIGNATURES),
            ("glue/glue.h", _native.glue, _native.GLUE_SIGNATURES),
        ]:
            functions = {name: getattr(library, name) for name in table}
            declared = {name: [each.restype, *each.argtypes] for name, each in functions.items()}
            self.assertEqual(declared, prototypes(header))

    def test_the_library_exports_its_header_and_nothing_else(self):
        library = Path(heapkit.get_library_dir(), "libheapkit_refcount.so")
        symbols = subprocess.check_output(["nm", "-D", "--defined-only", library], text=True)
        public = [name for name in symbols.split()[2::3] if not name.startswith("hk_private_")]
        self.assertCountEqual(public, prototypes("refcount.h"))

    def test_a_pointer_above_4_gb_comes_back_whole(self):
        node = tree.new(-5)
        self.assertGreater(node.address, 2**32)
        self.assertEqual(heapkit.adopt(raw.hk_retain(node.address), Tree), node)
        self.assertEqual(tree.value(node), -5)


class BindTest(LeakCheckedTest):
    def test_new_borrowed_and_stolen(self):
        root, leaf = tree.new(1), tree.new(2)
        self.assertIsNone(tree.child(root, tree.LEFT))
        tree.attach(root, tree.LEFT, leaf)
        self.assertEqual((root.refcount, leaf.refcount), (1, 2))
        again = tree.child(root, tree.LEFT)
        self.assertEqual((again, leaf.refcount, tree.parent(leaf)), (leaf, 3, root))
        tree.attach(root, tree.LEFT, None)
        self.assertEqual((root.refcount, leaf.refcount), (1, 2))

    def test_an_object_comes_back_as_its_own_class(self):
        node, holder = tree.new(1), Object(payload="note")
        tree.set_note(node, holder)
        holder.add_reference(node)
        self.assertEqual(tree.note(node).payload, "note")
        self.assertIs(type(holder.references[0]), Tree)
        self.assertIs(type(heapkit.borrow(node.address, Object)), Tree)

    def test_a_foreign_object_cannot_pass_for_an_object(self):
        impostor = heapkit.adopt(raw.hk_new(None, 1), Object)
        self.assertRaisesRegex(TypeError, "not a heapkit.Object", getattr, impostor, "data")

    def test_bad_arguments_change_no_count(self):
        root, leaf = tree.new(1), tree.new(2)
        self.assertRaisesRegex(TypeError, "1 must be Tree, not Object", tree.value, Object())
        self.assertRaisesRegex(TypeError, "not NoneType", tree.value, None)
        self.assertRaises(TypeError, tree.value)
        picky = bind(tree.library.tree_attach, None, Tree, ctypes.c_int, Stolen(Tree))
        self.assertRaises(ctypes.ArgumentError, picky, root, "left", leaf)
        root.close()
        self.assertRaisesRegex(ValueError, "argument 1 is closed", tree.attach, root, True, leaf)
        self.assertEqual(leaf.refcount, 1)

    def test_a_handle_closed_in_mid_call_keeps_its_object_until_the_end(self):
        node = tree.new(1)

        class Closer:
            @staticmethod
            def from_param(value):
                node.close()
                self.assertEqual(heapkit.live_objects(), 1)
                return value

        self.assertIsNone(bind(tree.library.tree_child, Borrowed(Tree), Tree, Closer)(node, 0))
        self.assertEqual(heapkit.live_objects(), 0)

    def test_ownership_must_be_stated(self):
        self.assertRaisesRegex(TypeError, "who owns", bind, tree.library.tree_new, Tree)
        self.assertRaises(TypeError, bind, tree.library.tree_value, None, New(Tree))
        self.assertRaises(TypeError, bind, "tree_new", None)
        self.assertRaises(TypeError, New, int)
        self.assertRaises(TypeError, Stolen, int)

    def test_a_c_thread_may_drop_the_last_reference(self):
        calls, libc, thread = [], ctypes.CDLL(None), ctypes.c_ulong()
        start = bind(libc.pthread_create, ctypes.c_int, *[ctypes.c_void_p] * 4)
        with Object(payload=[], on_free=lambda: calls.append(1)) as handle:
            address = raw.hk_retain(handle.address)
        self.assertEqual(start(ctypes.byref(thread), None, raw.hk_release, address), 0)
        libc.pthread_join(thread, None)
        self.assertEqual((calls, heapkit.live_objects()), ([1], 0))

    def test_the_worked_example(self):
        self.assertIn("frees 3, which leaves 0", output_of(tree.main))

    def test_each_mistake_does_harm_and_each_right_way_none(self):
        outcomes = re.findall("=> (.*)", output_of(mistakes.main))
        wrong = ["cut", "1 owner, count 2", "count 1", "count 1", "gone", "0 objects", "1 object"]
        right = ["whole", "1 owner, count 1", "count 2", "count 2", "alive", "1 object", "0 object"]
        for expected, outcome in zip(wrong + right, outcomes[::2] + outcomes[1::2], strict=True):
            self.assertIn(expected, outcome)


if __name__ == "__main__":
    unittest.main()
