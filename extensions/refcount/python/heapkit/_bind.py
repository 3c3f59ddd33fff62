"""Binds C functions that are built on refcount.h."""

import ctypes
import typing
from collections.abc import Callable
from typing import Any, Generic, overload

from heapkit._handle import AnyHandle, Handle, classes, wrap
from heapkit._native import glue, locked


def _restype(converter: str) -> type[ctypes.c_void_p]:
    """ctypes passes a result to _check_retval_ at once, before an exception can lose it."""
    convert = glue[converter]

    class Result(ctypes.c_void_p):
        _check_retval_ = convert

    convert.restype, convert.argtypes = ctypes.py_object, [Result]
    return Result


class _Retained:
    """`retained[address]` retains. Python runs signal handlers after a call, but not after this."""

    __getitem__ = locked.hk_retain


class _Result(Generic[AnyHandle]):
    restype: type[ctypes.c_void_p]

    def __init__(self, cls: type[AnyHandle]) -> None:
        if not (isinstance(cls, type) and issubclass(cls, Handle)):
            raise TypeError(f"{type(self).__name__} takes a subclass of Handle, not {cls!r}")
        self.cls = cls


class New(_Result[AnyHandle]):
    """A result that the caller owns. The handle takes that reference over."""

    restype = _restype("hk_py_adopt")


class Borrowed(_Result[AnyHandle]):
    """A result that something else owns. The handle retains a reference of its own."""

    restype = _restype("hk_py_borrow")


class Stolen:
    """A parameter whose reference the function keeps. It gets a new one; the handle stays open."""

    def __init__(self, cls: Any) -> None:
        if not _is_handle_class(cls):
            raise TypeError(f"Stolen takes a subclass of Handle, not {cls!r}")
        self.cls = cls


def _is_handle_class(kind: Any) -> bool:
    """True for `Tree`, and for `Tree | None`."""
    members = [each for each in typing.get_args(kind) or [kind] if each is not type(None)]
    return all(isinstance(each, type) and issubclass(each, Handle) for each in members)


def _rejection(function: str, position: int, wanted: Any, given: object) -> Exception:
    if isinstance(given, wanted):
        return ValueError(f"{function}: argument {position + 1} is closed")
    wanted, given = getattr(wanted, "__name__", wanted), type(given).__name__
    return TypeError(f"{function}: argument {position + 1} must be {wanted}, not {given}")


# The wrapper is generated, as dataclasses' methods are: a loop over the parameters would cost more
# than the C call. Holding ref{i} keeps the object alive if another thread closes the handle.
_UNWRAP = """
    if not isinstance(arg{i}, class{i}) or (ref{i} := {ref}) is None:
        raise rejection(name, {i}, class{i}, arg{i})"""
_CALL = """
    result = function({arguments})"""
_CALL_AND_STEAL = """
    try:
        result = function({arguments})
    except ArgumentError:
        {releases}
        raise"""
_WRAP = """
    if result is not None:
        handle = blank(classes.get(result[2], result_class))
        handle._ref = result
        return handle"""


@overload
def bind(
    function: Any, result: _Result[AnyHandle], *parameters: Any
) -> Callable[..., AnyHandle | None]: ...
@overload
def bind(function: Any, result: type | None, *parameters: Any) -> Callable[..., Any]: ...
def bind(function: Any, result: Any, *parameters: Any) -> Callable[..., Any]:
    """Makes a function of a ctypes library take and return handles, with every count right.

    `result` is New(cls), Borrowed(cls), a ctypes type or None. A NULL object comes back as None.
    Each parameter is a Handle class (borrowed), Stolen(cls) or a ctypes type. `cls | None` lets
    None stand for NULL.
    """
    if not isinstance(function, ctypes._CFuncPtr):  # type: ignore[attr-defined]
        raise TypeError(f"bind takes a function of a ctypes library, not {function!r}")
    name = getattr(function, "__name__", "function")
    if isinstance(result, Stolen) or _is_handle_class(result):
        raise TypeError(f"{name}: say who owns the result, with New(...) or Borrowed(...)")

    # A copy, as the library hands the same function object to everybody.
    typed = type(function)(ctypes.cast(function, ctypes.c_void_p).value or 0)
    scope: dict[str, Any] = {
        "ArgumentError": ctypes.ArgumentError,
        "blank": object.__new__,
        "classes": classes,
        "function": typed,
        "name": name,
        "rejection": _rejection,
        "release": locked.hk_release,
        "retained": _Retained(),
    }
    source = f"def call({', '.join(f'arg{i}' for i in range(len(parameters)))}):"
    argtypes, arguments, stolen = [], [], []
    for i, parameter in enumerate(parameters):
        if isinstance(parameter, _Result):
            raise TypeError(f"{name}: parameter {i + 1} must be a Handle class, or Stolen(...)")
        address = f"ref{i}[1]"
        if isinstance(parameter, Stolen):
            stolen.append(address)
            address = f"retained[{address}]"
            parameter = parameter.cls
        if _is_handle_class(parameter):
            scope[f"class{i}"] = parameter
            ref = f"arg{i}._ref"
            if isinstance(None, parameter):
                ref = f"(None, None) if arg{i} is None else {ref}"
            source += _UNWRAP.format(i=i, ref=ref)
            argtypes.append(ctypes.c_void_p)
            arguments.append(address)
        else:
            argtypes.append(parameter)
            arguments.append(f"arg{i}")
    source += (_CALL_AND_STEAL if stolen else _CALL).format(
        arguments=", ".join(arguments),
        releases="; ".join(f"release({each})" for each in stolen),
    )

    typed.argtypes = argtypes
    if isinstance(result, _Result):
        typed.restype, scope["result_class"] = result.restype, result.cls
        source += _WRAP
    else:
        typed.restype = result
        source += "\n    return result"
    exec(compile(source, f"<heapkit.bind of {name}>", "exec"), scope)
    call: Callable[..., Any] = scope["call"]
    call.__name__ = call.__qualname__ = name
    return call


def adopt(address: int | None, cls: type[AnyHandle]) -> AnyHandle | None:
    """A handle that takes over a new reference, such as one from an out-parameter."""
    return wrap(glue.hk_py_adopt(address), cls) if address else None


def borrow(address: int | None, cls: type[AnyHandle]) -> AnyHandle | None:
    """A handle that retains a borrowed reference, such as a callback's argument."""
    return wrap(glue.hk_py_borrow(address), cls) if address else None
