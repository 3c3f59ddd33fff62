import contextlib
import copy
import doctest
import gc
import pickle
import random
import sys
import threading
import unittest
import weakref
from unittest import mock

import heapkit
from extensions.refcount.tests.support import LeakCheckedTest, Thing
from heapkit import Object

USES = [
    lambda each: each.refcount,
    lambda each: each.address,
    lambda each: each.payload,
    lambda each: setattr(each, "payload", 1),
    lambda each: each.references,
    lambda each: each.size,
    lambda each: each.data.tobytes(),
    lambda each: each.add_reference(Object()),
    lambda each: Object().add_reference(each),
    lambda each: each.remove_reference(each),
    lambda each: each.__enter__(),
    copy.copy,
]


class ObjectTest(LeakCheckedTest):
    def test_the_package_docstring_is_true(self):
        self.assertEqual(tuple(doctest.testmod(heapkit)), (0, 6))

    def test_references_and_counts(self):
        parent, children = Object(), [Object(payload=i) for i in range(9)]
        for child in [*children, children[3]]:
            parent.add_reference(child)
        self.assertEqual(children[3].refcount, 3)
        self.assertEqual(parent.references, [*children, children[3]])
        parent.remove_reference(children.pop(0))
        del children, child
        self.assertEqual([each.payload for each in parent.references], [*range(1, 9), 3])
        self.assertEqual(heapkit.live_objects(), 9)
        self.assertRaises(ValueError, parent.remove_reference, parent)

    def test_references_agree_with_a_list(self):
        rng, parent, model = random.Random(1), Object(), []
        for step in range(4000):
            if not model or rng.random() < (0.7 if step % 400 < 150 else 0.3):
                model.append(Object())
                parent.add_reference(model[-1])
            else:
                parent.remove_reference(model.pop(rng.choice([0, -1, rng.randrange(len(model))])))
            self.assertEqual(parent.references, model)

    def test_a_copy_keeps_a_subclasses_attributes(self):
        class Named(Object):
            __slots__ = ("__dict__", "name")

        original = Named()
        original.name, original.age = "first", 3
        twin = copy.copy(original)
        self.assertEqual((twin.name, twin.age, twin.refcount), ("first", 3, 2))

    def test_bad_arguments_name_the_cause(self):
        self.assertRaisesRegex(ValueError, "size", Object, size=-1)
        self.assertRaises(TypeError, Object, size=1.5)
        for size in (2**60, 2**63 - 1, 2**64, 2**64 + 8):
            self.assertRaises((MemoryError, OverflowError), Object, size=size, on_free=self.fail)
        self.assertRaisesRegex(TypeError, "on_free", Object, on_free=3)
        self.assertRaisesRegex(TypeError, "not to int", Object().add_reference, 4096)
        self.assertRaisesRegex(TypeError, "not to NoneType", Object().remove_reference, None)
        self.assertRaises(TypeError, heapkit.Handle)

    def test_use_after_close_raises(self):
        with Object(size=8) as closed:
            members = {closed}
        closed.close()
        self.assertEqual(heapkit.live_objects(), 0)
        for use in USES:
            self.assertRaisesRegex(ValueError, "closed", use, closed)
        self.assertEqual((closed.closed, repr(closed)), (True, "<closed Object>"))
        self.assertIn(closed, members)
        self.assertNotEqual(closed, Object(size=8))

    def test_odd_uses_cannot_crash(self):
        for use in USES:
            self.assertRaises(AttributeError, use, Object.__new__(Object))
        twice = Object(payload=1)
        twice.__init__(payload=2)
        self.assertEqual((twice.payload, heapkit.live_objects()), (2, 1))
        twin = copy.copy(twice)
        twice.close()
        self.assertEqual((twin.payload, twin.refcount), (2, 1))
        self.assertRaises(TypeError, pickle.dumps, twin)
        self.assertRaises(TypeError, copy.deepcopy, twin)
        self.assertRaises(TypeError, copy.copy, twin.data.obj)

    def test_a_view_keeps_the_object_alive(self):
        with Object(size=64) as block:
            self.assertEqual(block.data, bytes(64))
            block.data[8:13] = b"hello"
            part = block.data[8:13]
        heapkit.collect()
        self.assertEqual((part.tobytes(), heapkit.live_objects()), (b"hello", 1))
        part.release()
        self.assertEqual(heapkit.live_objects(), 0)
        self.assertEqual(Object().data.tobytes(), b"")

    def test_a_callback_lives_as_long_as_c_needs_it_and_runs_once(self):
        calls, parent = [], Object()

        def callback():
            calls.append(1)

        watch = weakref.ref(callback)
        parent.add_reference(Object(on_free=callback))
        del callback
        heapkit.collect()
        self.assertEqual(calls, [])
        parent.close()
        heapkit.collect()
        self.assertEqual((calls, watch()), ([1], None))

    def test_an_exception_in_a_callback_is_reported_and_disturbs_no_other(self):
        with mock.patch("sys.unraisablehook") as hook, self.assertRaises(KeyError):
            [Object(on_free=lambda: 1 / 0), {}["missing"]]
        self.assertIs(hook.call_args.args[0].exc_type, ZeroDivisionError)

    def test_a_payload_crosses_100000_times_with_its_count_unchanged(self):
        payload, holder = Thing(), Object()
        before = sys.getrefcount(payload)
        for _ in range(100_000):
            holder.payload = Object(payload=payload).payload
        holder.payload = None
        self.assertEqual(sys.getrefcount(payload), before)

    def test_long_chains_need_no_stack(self):
        through_c = through_python = Object()
        for _ in range(100_000):
            link = Object()
            link.add_reference(through_c)
            through_c, through_python = link, Object(payload=through_python)
        del link, through_c, through_python
        self.assertEqual(heapkit.live_objects(), 0)

    def test_cycles_are_collected_unasked(self):
        for _ in range(50_000):
            loop = Object(payload="text")
            loop.add_reference(loop)
        self.assertLess(heapkit.live_objects(), 25_000)

    def test_threads_close_what_others_use(self):
        shared, freed, made = [Object() for _ in range(4)], [], []

        def work(seed):
            choose = random.Random(seed).choice
            for step in range(3000):
                with contextlib.suppress(ValueError):
                    choose(USES)(choose(shared))
                    choose(shared).add_reference(choose(shared))
                if step % 8 == 0:
                    choose(shared).close()
                    fresh = Object(size=32, on_free=lambda: freed.append(1))
                    fresh.payload = Thing(owner=fresh)
                    shared[choose(range(4))] = fresh
                    made.append(1)
                if step % 500 == 0:
                    heapkit.collect()

        self.addCleanup(sys.setswitchinterval, sys.getswitchinterval())
        sys.setswitchinterval(1e-5)
        threads = [threading.Thread(target=work, args=[seed]) for seed in range(4)]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
        shared.clear()
        heapkit.collect()
        self.assertEqual((len(freed), len(made)), (1500, 1500))

    def test_a_finalizer_may_change_an_object_in_mid_call(self):
        parent = Object()
        for _ in range(2000):
            parent.add_reference(Object())
        children = parent.references

        def meddle(*_):
            if children:
                parent.remove_reference(children.pop())

        gc.callbacks.append(meddle)
        self.addCleanup(gc.callbacks.remove, meddle)
        self.assertTrue(all(each.refcount for each in parent.references))
        children.clear()
        parent.close()

    def test_exit_with_live_parents_children_and_cycles(self):
        output = self.run_python("""
            import atexit, os
            atexit.register(lambda: print("late", parent.payload["key"], heapkit.Object(1).payload))
            import heapkit
            parent = heapkit.Object(payload={"key": 7}, on_free=lambda: print("parent"))
            child = heapkit.Object(size=8, on_free=lambda: print("child"))
            parent.add_reference(child)
            child.add_reference(parent)
            parent.payload["self"], view, state = parent, child.data, heapkit.ProgramState()

            class Buffered:
                def __del__(self, write=os.write):
                    write(1, b"finalized\\n")

            child.payload = Buffered()
        """)
        self.assertCountEqual(output.splitlines(), ["parent", "child", "late 7 1", "finalized"])

    def test_a_payload_can_still_print_at_exit(self):
        output = self.run_python("""
            import heapkit

            class Saver:
                def __del__(self):
                    print("saved")

            kept = heapkit.Object(Saver())
        """)
        self.assertEqual(output, "saved\n")

    def test_payloads_in_dead_cycles_do_not_pile_up(self):
        for _ in range(5000):
            node = heapkit.Object(payload="large")
            node.add_reference(node)
            self.assertLess(heapkit.live_objects(), 1000)

    def test_interrupts_lose_no_reference(self):
        output = self.run_python("""
            import heapkit, signal
            from extensions.refcount.example import tree
            armed = False
            def interrupt(*_):
                global armed
                if armed:
                    armed = False
                    raise KeyboardInterrupt
            def work():
                a = heapkit.Object(size=8)
                a.payload = [a, a.data, tree.new(1)]
                a.add_reference(a)
                tree.attach(a.payload[2], False, tree.new(2))
                return a.references
            signal.signal(signal.SIGALRM, interrupt)
            signal.setitimer(signal.ITIMER_REAL, 1e-4, 1e-4)
            for _ in range(2000):
                try:
                    armed = True
                    while True:
                        work()
                except KeyboardInterrupt:
                    pass
            signal.setitimer(signal.ITIMER_REAL, 0)
            heapkit.collect()
            print(heapkit.live_objects())
        """)
        self.assertEqual(output, "0\n")


if __name__ == "__main__":
    unittest.main()
