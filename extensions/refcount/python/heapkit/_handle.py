"""The base class of every Python object that owns a reference to a C object."""

import ctypes
from typing import Any, NoReturn, Self, TypeVar

from heapkit._native import glue

# (capsule, address, address of the C type): see glue.h. Dropping one releases the C object.
Ref = tuple[object, int, int]

_count = glue.hk_py_count

#: The class that handles get, by the address of their object's C type.
classes: dict[int, type["Handle"]] = {}


class Holder:
    """Anything that owns a ref. collect() finds these, and shows Python where each one leads."""

    __slots__ = ()
    _ref: Ref | None
    _mirror: list[object]

    def __reduce__(self) -> NoReturn:
        """Two holders must never share a ref: collect() would count it twice."""
        raise TypeError(f"cannot pickle or deep-copy a {type(self).__name__}: it is a C pointer")


class Handle(Holder):
    """One reference to a C object, released when the handle is closed or dropped.

    Subclass it for each C type that you bind. With `class Tree(Handle, c_type=library.tree_type)`,
    objects of that type come back as a Tree from everywhere, Object.references included.
    """

    __slots__ = ("__weakref__", "_closed_at", "_mirror", "_ref")
    _closed_at: int

    def __init_subclass__(cls, c_type: Any = None, **keywords: Any) -> None:
        super().__init_subclass__(**keywords)
        if c_type is not None:
            classes[ctypes.cast(c_type, ctypes.c_void_p).value or 0] = cls

    def __init__(self) -> None:
        raise TypeError(f"a {type(self).__name__} comes from a function made by heapkit.bind")

    @property
    def refcount(self) -> int:
        """The C object's count: one for each open handle, memoryview and reference from C."""
        return _count(self._ref)  # type: ignore[no-any-return]

    @property
    def address(self) -> int:
        """The C pointer, borrowed: it is valid only while this handle stays open."""
        return open_ref(self)[1]

    @property
    def closed(self) -> bool:
        return self._ref is None

    def close(self) -> None:
        """Gives up this handle's reference. The object lives on if anything else holds it."""
        if (ref := self._ref) is not None:
            self._closed_at = ref[1]
            self._ref = None

    def __enter__(self) -> Self:
        open_ref(self)
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __eq__(self, other: object) -> bool:
        """Open handles are equal if they share an object. A closed one equals only itself."""
        if not isinstance(other, Handle):
            return NotImplemented
        mine, theirs = self._ref, other._ref
        return self is other or bool(mine and theirs and mine[1] == theirs[1])

    def __hash__(self) -> int:
        ref = self._ref
        return (ref[1] if ref else self._closed_at) >> 4

    def __copy__(self) -> Self:
        """Another handle, with a reference of its own, to the same object."""
        ref = open_ref(self)
        twin = object.__new__(type(self))
        state: Any = object.__getstate__(self)  # (the __dict__ or None, the slots)
        slots = state[1] | {"_ref": glue.hk_py_borrow(ref[1]), "_mirror": []}
        for name, value in ((state[0] or {}) | slots).items():
            object.__setattr__(twin, name, value)
        return twin

    def __repr__(self) -> str:
        name, ref = type(self).__name__, getattr(self, "_ref", None)
        return f"<{name} at {ref[1]:#x}, refcount {_count(ref)}>" if ref else f"<closed {name}>"


AnyHandle = TypeVar("AnyHandle", bound=Handle)


def open_ref(handle: Handle) -> Ref:
    ref = handle._ref
    if ref is None:
        raise ValueError("the handle is closed")
    return ref


def wrap(ref: Ref, cls: type[AnyHandle]) -> AnyHandle:
    """A handle that takes over `ref`. It is a `cls`, unless its C type has a class of its own."""
    handle: Any = object.__new__(classes.get(ref[2], cls))
    handle._ref = ref
    return handle  # type: ignore[no-any-return]
