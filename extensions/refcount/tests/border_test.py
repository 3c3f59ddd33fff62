"""Cycles that pass through both C and Python."""

import gc
import random
import sys
import unittest
import weakref
from unittest import mock

import heapkit
from extensions.refcount.example import tree
from extensions.refcount.tests.support import LeakCheckedTest, Thing
from heapkit import Object, raw


def border_cycle(cls=Thing, **arguments):
    handle = Object(payload=cls(), **arguments)
    handle.payload.handle = handle
    return handle


class BorderTest(LeakCheckedTest):
    def test_through_a_payload(self):
        calls = []
        watch = weakref.ref(border_cycle(on_free=lambda: calls.append(1)).payload)
        self.assertEqual((heapkit.collect(), watch(), calls), (1, None, [1]))

    def test_through_the_handle_alone(self):
        handle = Object()
        handle.payload = handle
        del handle
        self.assertEqual(heapkit.collect(), 1)

    def test_through_a_callback_which_can_still_use_its_object(self):
        seen = []

        class Owner(Object):
            def __init__(self):
                super().__init__(payload="whole", on_free=self.finish)

            def finish(self):
                seen.append(self.payload)

        Owner()
        self.assertEqual((heapkit.collect(), seen), (1, ["whole"]))

    def test_through_a_view(self):
        handle = Object(size=4)
        handle.payload = view = handle.data
        del handle
        self.assertEqual((heapkit.collect(), view[3]), (0, 0))
        del view
        self.assertEqual(heapkit.collect(), 1)

    def test_through_a_users_own_type(self):
        root, leaf = tree.new(1), tree.new(2)
        tree.attach(root, tree.LEFT, leaf)
        tree.set_note(leaf, Object(payload=root))
        del root, leaf
        self.assertEqual(heapkit.collect(), 4)

    def test_what_c_holds_is_untouched(self):
        for hold, get in [(raw.hk_retain, raw.hk_retain), (raw.hk_weak_new, raw.hk_weak_get)]:
            handle = border_cycle(on_free=list)
            held, watch = hold(handle.address), weakref.ref(handle.payload)
            del handle
            self.assertEqual(heapkit.collect(), 0)
            self.assertIs(heapkit.adopt(get(held), Object).payload, watch())
            raw.hk_release(held)
            heapkit.collect()
            self.assertIsNone(watch())

    def test_counts_of_survivors_are_unchanged(self):
        handle = border_cycle()
        payload = handle.payload
        before = sys.getrefcount(payload)
        border_cycle()
        self.assertEqual(heapkit.collect(), 1)
        self.assertEqual((sys.getrefcount(payload), handle.refcount), (before, 1))

    def test_a_finalizer_may_resurrect(self):
        saved, calls = [], []

        class Phoenix:
            def __del__(self):
                saved.append(self.handle)

        border_cycle(Phoenix, on_free=lambda: calls.append(1))
        self.assertEqual((heapkit.collect(), calls), (0, []))
        self.assertIs(saved[0].payload.handle, saved[0])
        saved.clear()
        self.assertEqual((heapkit.collect(), calls), (1, [1]))

    def test_a_callback_may_resurrect_and_loses_no_payload(self):
        saved = []

        def make():
            handle = Object(payload=["parent"], on_free=lambda: saved.append(handle))
            handle.add_reference(Object(payload=["child"]))

        make()
        self.assertEqual(heapkit.collect(), 0)
        self.assertEqual(saved[0].payload + saved[0].references[0].payload, ["parent", "child"])
        saved.clear()
        self.assertEqual(heapkit.live_objects(), 0)

    def test_one_call_frees_cycles_that_hang_from_the_other_side(self):
        for layers, bystander in [(2, None), (9, None), (2, []), (9, [])]:
            with Object(payload=bystander):
                handle = None
                for _ in range(layers):
                    handle = Object(payload=handle and Thing(below=handle))
                    handle.add_reference(handle)
                    if handle.payload:
                        handle.payload.itself = handle.payload
                del handle
                self.assertEqual((heapkit.collect(), heapkit.live_objects()), (layers, 1))

    def test_a_young_collection_does_not_take_the_full_ones_place(self):
        real = gc.collect
        border_cycle()
        with mock.patch("gc.collect", lambda: real(0) + real()):
            self.assertEqual(heapkit.collect(), 1)

    def test_flat_payloads_need_no_search(self):
        kept = [Object(payload=each) for each in (1, "text", b"bytes")]
        with mock.patch("gc.get_objects", self.fail):
            self.assertEqual((heapkit.collect(), heapkit.live_objects()), (0, len(kept)))

    def test_finalizers_may_close_replace_and_collect(self):
        class Meddler:
            def __del__(self):
                self.handle.payload = Thing()
                self.handle.close()
                heapkit.collect()

        for _ in range(10):
            border_cycle(Meddler, on_free=heapkit.collect)
        self.assertEqual(heapkit.collect(), 10)

    def test_works_with_pythons_collector_off(self):
        gc.disable()
        self.addCleanup(gc.enable)
        border_cycle()
        self.assertEqual((heapkit.collect(), gc.isenabled(), gc.callbacks), (1, False, []))

    def test_agrees_with_a_naive_model(self):
        for seed in range(40):
            self.check_random_graph(random.Random(seed))

    def check_random_graph(self, rng):
        freed, count = [], 30
        nodes = [Object(Thing(held=[]), on_free=lambda i=i: freed.append(i)) for i in range(count)]
        watches = [weakref.ref(node.payload) for node in nodes]
        edges = [(rng.randrange(count), rng.randrange(count)) for _ in range(40)]
        for source, target in edges:
            if rng.random() < 0.5:
                nodes[source].add_reference(nodes[target])
            else:
                nodes[source].payload.held.append(nodes[target])
        reached = set(rng.sample(range(count), 2))
        nodes = [nodes[i] for i in reached]
        for _ in range(count):
            reached |= {target for source, target in edges if source in reached}
        heapkit.collect()
        self.assertEqual(sorted(freed), sorted(set(range(count)) - reached))
        self.assertEqual({i for i in range(count) if watches[i]()}, reached)
        nodes.clear()
        heapkit.collect()
        self.assertEqual(heapkit.live_objects(), 0)


if __name__ == "__main__":
    unittest.main()
