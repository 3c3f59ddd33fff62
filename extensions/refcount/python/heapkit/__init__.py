"""Reference-counted C objects for Python, with no count ever wrong.

>>> import heapkit
>>> a, b = heapkit.Object(payload={"any": "object"}), heapkit.Object(size=64)
>>> a.add_reference(b)
>>> b.add_reference(a)
>>> del a, b
>>> heapkit.collect()
2
"""

from heapkit._bind import Borrowed, New, Stolen, adopt, bind, borrow
from heapkit._border import collect
from heapkit._handle import Handle
from heapkit._native import get_include, get_library_dir, raw
from heapkit._object import Object, live_objects
from heapkit._simulator import Chunk, Findings, ProgramState

__all__ = [
    "Borrowed",
    "Chunk",
    "Findings",
    "Handle",
    "New",
    "Object",
    "ProgramState",
    "Stolen",
    "adopt",
    "bind",
    "borrow",
    "collect",
    "get_include",
    "get_library_dir",
    "live_objects",
    "raw",
]
