"""Collects cycles, even those that pass through both C and Python. glue/border.c explains how."""

import functools
import gc
import os
import threading
from typing import Any

from heapkit._handle import Holder, Ref
from heapkit._native import glue, locked

# By process, since a fork may copy a held lock. A fork hook would keep this module alive at exit,
# and with it the payloads, until their finalizers could no longer print.
_locks: dict[int, threading.Lock] = {}


class _Mirror(list[object]):
    __slots__ = ("__weakref__",)


class _Loan(list[Any]):
    # A C function, so that no KeyboardInterrupt can keep it from running.
    __del__ = glue.hk_py_reclaim


def collect() -> int:
    """Frees every C object that only cycles keep alive, and returns how many it freed."""
    before: int = locked.hk_freed_by_thread()
    held_python_objects = glue.hk_py_attachments()
    _collect_each_side()
    # Like gc.collect, it does not wait for a collection in progress: that may be our own caller.
    broken = False
    one_at_a_time = _locks.setdefault(os.getpid(), threading.Lock())
    if not one_at_a_time.locked():
        with one_at_a_time:
            broken = glue.hk_py_may_cross() and _break_border_cycles()
    # A payload that C has let go may be part of a Python cycle, which may hold more handles.
    if broken or (held_python_objects and locked.hk_freed_by_thread() != before):
        _collect_each_side()
    after: int = locked.hk_freed_by_thread()
    return after - before


def _collect_each_side() -> None:
    gc.collect()
    locked.hk_collect()


def _break_border_cycles() -> bool:
    """Cuts dead objects' links from C to Python, which leaves cycles that one side can see."""
    suspects = {ref[1] for ref in _find_unreachable()}
    if not suspects:
        return False
    # Payloads' finalizers have now run, and callbacks run next. Either may resurrect an object.
    dead = _find_unreachable_among(suspects)
    if sum(map(glue.hk_py_run_on_free, dead)):
        suspects = {ref[1] for ref in dead}
        dead.clear()  # these refs would keep their objects reachable
        dead = _find_unreachable_among(suspects)
    for ref in dead:
        glue.hk_py_set_payload(ref, None)
    return True


def _find_unreachable_among(addresses: set[int]) -> list[Ref]:
    if not glue.hk_py_may_cross():
        return []
    return [ref for ref in _find_unreachable() if ref[1] in addresses]


def _give_mirrors(loan: _Loan) -> list[Ref]:
    """Puts a mirror of each holder in `loan`. One that is made later counts as reachable."""
    refs = []
    # Not isinstance, which would run the code of any proxy that it met.
    for holder in [each for each in gc.get_objects() if issubclass(type(each), Holder)]:
        if ref := getattr(holder, "_ref", None):
            holder._mirror = []
            loan.append(holder._mirror)
            refs.append(ref)
    return refs


def _find_unreachable() -> list[Ref]:
    """The objects with a payload or a callback that nothing can reach, from C or from Python."""
    watched: list[Any] = []
    request: list[Any] = [_Loan(), None, None, _Mirror, watched]
    request[2] = _give_mirrors(request[0])
    lend = functools.partial(glue.hk_py_lend, request)
    try:
        gc.callbacks.append(lend)
        gc.collect()
        return [ref for mirror, ref in watched if mirror() is None]
    finally:
        request[0] = None
        glue.hk_py_reclaim()
        if lend in gc.callbacks:
            gc.callbacks.remove(lend)
        for mirror in request[1] or ():
            if mirror is not request[1]:
                mirror.clear()
        if request[1]:
            request[1].clear()
