"""When CPython frees an object: counts, cycles, generations, weak references and finalizers."""

import gc
import sys
import weakref


class Node:
    next: object = None


def state(watch: "weakref.ref[Node]") -> str:
    """A weak reference lets us see an object go without keeping it."""
    return "freed" if watch() is None else "alive"


def counts() -> None:
    a = Node()
    watch = weakref.ref(a)

    def count() -> int:
        return sys.getrefcount(watch()) - 1  # the argument is a reference too

    print("a = Node():", count())
    b = a
    print("b = a:", count())
    items = [a, b]
    print("items = [a, b]:", count())
    items.clear()
    print("items.clear():", count())
    del a
    print("del a:", count())
    b = Node()
    print("b = Node():", state(watch))

    def with_a_local() -> "weakref.ref[Node]":
        local = Node()
        return weakref.ref(local)

    print("a local, after its function returns:", state(with_a_local()))


def cycles() -> None:
    a, b = Node(), Node()
    a.next, b.next = b, a
    watch = weakref.ref(a)
    del a, b
    print("a cycle, after del a, b:", state(watch))
    print("objects that gc.collect() finds:", gc.collect())
    print("the cycle, after that:", state(watch))
    print("the collector tracks a list:", gc.is_tracked([]))
    print("the collector tracks a string:", gc.is_tracked("text"))


def generations() -> None:
    def generation_of(node: Node) -> int:
        return next(g for g in range(3) if any(other is node for other in gc.get_objects(g)))

    print("thresholds:", gc.get_threshold())
    node = Node()
    print("a new object is in generation:", generation_of(node))
    for generation in (0, 1):
        gc.collect(generation)
        print(f"after gc.collect({generation}), in generation:", generation_of(node))

    node.next = node
    watch = weakref.ref(node)
    del node
    for generation in (1, 2):
        gc.collect(generation)
        print(f"an old cycle, after gc.collect({generation}):", state(watch))

    def collections_while_making(count: int, keep: bool) -> int:
        kept = []
        gc.collect()
        before = sum(stats["collections"] for stats in gc.get_stats())
        gc.enable()
        for _ in range(count):
            node = Node()
            if keep:
                kept.append(node)
        gc.disable()
        return int(sum(stats["collections"] for stats in gc.get_stats()) - before)

    print(
        "collections while 7,500 objects are made and kept:", collections_while_making(7500, True)
    )
    print("and while they are made and dropped:", collections_while_making(7500, False))


def weak_references() -> None:
    node = Node()
    watch = weakref.ref(node, lambda _: print("the callback runs"))
    cache = weakref.WeakValueDictionary({"key": node})
    print("references counted, beside two weak ones:", sys.getrefcount(node) - 1)
    print("entries in the weak cache:", len(cache))
    del node
    print("watch() after del node:", watch())
    print("entries in the weak cache now:", len(cache))

    parent, child = Node(), Node()
    parent.next, child.next = child, weakref.ref(parent)
    watch = weakref.ref(parent)
    del parent, child
    print("a parent whose child points back weakly, after del:", state(watch))


def finalizers() -> None:
    log: list[str] = []
    saved: list[object] = []

    class Noisy(Node):
        def __del__(self) -> None:
            log.append("ran")

    class Phoenix:
        def __del__(self) -> None:
            log.append("ran")
            saved.append(self)

    def runs() -> int:
        count = len(log)
        log.clear()
        return count

    Noisy()
    print("__del__ calls when the count reaches 0:", runs())
    noisy = Noisy()
    noisy.next = noisy
    del noisy
    print("in a dropped cycle:", runs())
    gc.collect()
    print("when the cycle is collected:", runs())

    Phoenix()
    print("objects revived by their own __del__:", len(saved))
    saved.clear()
    print("__del__ calls over both of its deaths:", runs())

    node = Node()
    close = weakref.finalize(node, log.append, "ran")
    close()
    del node
    print("weakref.finalize calls, closed by hand and then dropped:", runs())
