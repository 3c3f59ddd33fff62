"""The mark-and-sweep simulator of detect_garbage. The work is done by the same C code."""

import os
import warnings
from typing import NamedTuple, NoReturn, Self

from heapkit._native import glue

_NO_CHUNK = -1

_malloc, _update = glue.hk_py_state_malloc, glue.hk_py_state_update
_link, _unlink = glue.hk_py_state_link, glue.hk_py_state_unlink
_marked, _references = glue.hk_py_state_marked, glue.hk_py_state_references
_blank = object.__new__


class Findings(NamedTuple):
    """What a marking found, as chunk numbers. It prints as the C program's report."""

    reachable: list[int]
    garbage: list[int]
    counting_frees: list[int]  # the garbage that reference counting would have freed,
    counting_leaks: list[int]  # and the garbage that it would not
    cycles: list[list[int]]  # the unreachable ones
    report: str

    def __repr__(self) -> str:
        return self.report.rstrip("\n")


class Chunk:
    """A chunk of a simulated heap, from ProgramState.heap_malloc. Once swept, using it raises."""

    __slots__ = ("_number", "_state")

    def __init__(self, state: "ProgramState", number: int) -> None:
        self._state, self._number = state, number

    @property
    def number(self) -> int:
        """Its place in the order of allocation, from 0."""
        return self._number

    @property
    def marked(self) -> bool:
        """Whether the last marking reached it. Drawing marks too."""
        return _marked((self._state._capsule, self._number))  # type: ignore[no-any-return]

    @property
    def references(self) -> list["Chunk | None"]:
        state, chunks = self._state, []
        for number in _references((state._capsule, self._number)):
            chunks.append(state._chunk(number))
        return chunks

    def add_reference(self, target: "Chunk | None") -> None:
        state = self._state
        _link((state._capsule, self._number, state._number_of(target)))

    def remove_reference(self, target: "Chunk | None") -> None:
        """Removes one reference to `target`. Raises ValueError if there is none."""
        state = self._state
        _unlink((state._capsule, self._number, state._number_of(target)))

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Chunk):
            return NotImplemented
        return self._state is other._state and self._number == other._number

    def __hash__(self) -> int:
        return self._number

    def __repr__(self) -> str:
        return f"<chunk {self._number}>"


class ProgramState:
    """A simulated stack and heap. In a notebook it shows itself as a drawing."""

    __slots__ = ("__weakref__", "_capsule")

    def __init__(self) -> None:
        self._capsule: object = glue.hk_py_state_new()

    def heap_malloc(self) -> Chunk:
        """A new chunk. Nothing refers to it yet."""
        chunk = _blank(Chunk)  # calling the class would take a third of the time
        chunk._state, chunk._number = self, _malloc(self._capsule)
        return chunk

    def update_stack(self, name: str, chunk: Chunk | None) -> None:
        """Sets a variable, or adds it. None stands for a value that is not a pointer."""
        if not isinstance(name, str):
            raise TypeError(f"a variable's name must be a str, not {type(name).__name__}")
        _update((self._capsule, name, self._number_of(chunk)))

    @property
    def stack(self) -> dict[str, Chunk | None]:
        """A copy of the variables, oldest first."""
        items = glue.hk_py_state_stack(self._capsule)
        return dict(zip(items[::2], map(self._chunk, items[1::2]), strict=True))

    @property
    def heap(self) -> list[Chunk]:
        """The chunks that have not been swept, oldest first."""
        return [Chunk(self, number) for number in glue.hk_py_state_heap(self._capsule)]

    def find_garbage(self) -> Findings:
        """Marks from the stack, and frees nothing."""
        return self._findings(sweep=False)

    def mark_and_sweep(self) -> Findings:
        """Marks from the stack, and frees the garbage."""
        return self._findings(sweep=True)

    def to_dot(self, title: str = "") -> str:
        """The drawing in Graphviz's language, for a heap of any size."""
        return self._dot(title, must_fit=False)

    def to_svg(self, title: str = "") -> str:
        """Raises OSError if Graphviz is missing, and ValueError for a heap too large to draw."""
        svg: str = glue.hk_py_render_svg(self._dot(title, must_fit=True).encode())
        return svg

    def draw(self, path: str | os.PathLike[str], title: str = "") -> None:
        """Writes the drawing to a file that ends in .svg, .png or .dot."""
        name = os.fsencode(path)
        if b"\0" in name:
            raise ValueError("a path cannot hold a NUL character")
        dot = self._dot(title, must_fit=not name.lower().endswith(b".dot"))
        glue.hk_py_save_picture(dot.encode(), name)

    def close(self) -> None:
        self._capsule = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __reduce__(self) -> NoReturn:
        raise TypeError("cannot copy or pickle a ProgramState: it lives in C")

    def __repr__(self) -> str:
        if self._capsule is None:
            return "<closed ProgramState>"
        return f"<ProgramState: {len(self.stack)} on the stack, {len(self.heap)} on the heap>"

    def _repr_svg_(self) -> str | None:
        """What a notebook calls. With None, it shows the repr."""
        try:
            return self.to_svg()
        except (OSError, ValueError) as error:
            warnings.warn(f"no drawing: {error}", stacklevel=2)
            return None

    def _chunk(self, number: int) -> Chunk | None:
        return None if number == _NO_CHUNK else Chunk(self, number)

    def _number_of(self, chunk: Chunk | None) -> int:
        if chunk is None:
            return _NO_CHUNK
        if not isinstance(chunk, Chunk):
            raise TypeError(f"expected a Chunk or None, not {type(chunk).__name__}")
        if chunk._state is not self:
            raise ValueError(f"chunk {chunk._number} belongs to another ProgramState")
        return chunk._number

    def _findings(self, sweep: bool) -> Findings:
        found = glue.hk_py_state_findings(self._capsule, sweep)
        report, reachable, garbage, counting_frees, counting_leaks, *cycles = found
        return Findings(reachable, garbage, counting_frees, counting_leaks, cycles, report)

    def _dot(self, title: str, must_fit: bool) -> str:
        if "\0" in title:
            raise ValueError("a title cannot hold a NUL character")
        dot: str = glue.hk_py_state_dot(self._capsule, title.encode(), must_fit)
        return dot
