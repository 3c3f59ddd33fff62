"""heapkit.Object: a ready-made C object."""

import atexit
from collections.abc import Callable
from typing import Any

from heapkit._handle import Handle, Holder, classes, open_ref
from heapkit._native import glue, locked

# Each of these methods is little more than one call, so the attribute look-up would show.
_new, _new_with = glue.hk_py_new, glue.hk_py_new_with
_add, _remove = glue.hk_py_add_reference, glue.hk_py_remove_reference
_references, _borrow, _size = glue.hk_py_references, glue.hk_py_borrow, glue.hk_py_size
_payload, _set_payload = glue.hk_py_payload, glue.hk_py_set_payload
_live_objects = locked.hk_live_objects
_blank = object.__new__


class _Bytes(glue.hk_py_exporter_type(), Holder):  # type: ignore[misc]
    """What a memoryview holds on to. Unlike a handle, it cannot be closed under the view."""

    __slots__ = ("_mirror", "_ref")


class Object(Handle):
    """A C object with `size` zeroed bytes, a list of references, and any Python `payload`.

    `on_free` is called with no arguments, exactly once: when the C object is freed, or at exit.
    """

    __slots__ = ()

    def __init__(
        self, payload: Any = None, size: int = 0, on_free: Callable[[], object] | None = None
    ) -> None:
        if on_free is None:
            if payload is None and size == 0:
                self._ref = _new()
                return
        elif not callable(on_free):
            raise TypeError(f"on_free must be callable, not {type(on_free).__name__}")
        self._ref = _new_with((size, payload, on_free))

    def add_reference(self, target: Handle) -> None:
        """Makes this object keep `target`'s object alive. Each call adds one more reference."""
        if not isinstance(target, Handle):
            raise _not_a_handle(target)
        _add(self._ref, target._ref)

    def remove_reference(self, target: Handle) -> None:
        """Removes one reference to `target`'s object. Raises ValueError if there is none."""
        if not isinstance(target, Handle):
            raise _not_a_handle(target)
        _remove(self._ref, target._ref)

    @property
    def references(self) -> list[Any]:
        """A new handle for each reference, oldest first."""
        handles = []
        for ref in _references(self._ref):
            handle = _blank(classes.get(ref[2], Handle))
            handle._ref = ref
            handles.append(handle)
        return handles

    @property
    def payload(self) -> Any:
        """A Python object that lives as long as the C object does."""
        return _payload(self._ref)

    @payload.setter
    def payload(self, value: Any) -> None:
        _set_payload(self._ref, value)

    @property
    def size(self) -> int:
        return _size(self._ref)  # type: ignore[no-any-return]

    @property
    def data(self) -> memoryview:
        """The object's bytes. The view has its own reference, so it outlives close()."""
        ref, exporter = open_ref(self), _Bytes()
        exporter._ref = _borrow(ref[1])
        return memoryview(exporter)

    def __buffer__(self, flags: int) -> memoryview:
        """From Python 3.12 on, this makes memoryview(object) work."""
        return self.data


classes.update(dict.fromkeys(glue.hk_py_node_types(), Object))


def _not_a_handle(target: object) -> TypeError:
    return TypeError(f"a reference leads to a heapkit object, not to {type(target).__name__}")


def live_objects() -> int:
    """How many C objects exist, of every type."""
    return _live_objects()  # type: ignore[no-any-return]


@atexit.register
def _hand_back_attachments() -> None:
    """Python cannot finalize what C still holds: a file among it would never be flushed."""
    if not glue.hk_py_attachments():
        return
    refs = glue.hk_py_attached_refs()
    for ref in refs:
        glue.hk_py_run_on_free(ref)
    # Code that runs later still finds each payload. The refs keep the addresses from being reused.
    kept = {ref[1]: (ref, _payload(ref)) for ref in refs}

    def get_payload(self: Object) -> Any:
        ref = open_ref(self)
        return kept[ref[1]][1] if ref[1] in kept else _payload(ref)

    def set_payload(self: Object, value: Any) -> None:
        ref = open_ref(self)
        kept[ref[1]] = (ref, value)

    Object.payload = property(get_payload, set_payload)  # type: ignore[method-assign,assignment]
    for ref in refs:
        _set_payload(ref, None)
