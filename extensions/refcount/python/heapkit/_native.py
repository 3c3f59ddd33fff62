"""Loads the two C libraries, and gives every function its argtypes and restype."""

import ctypes
import os
import sys
from ctypes import c_bool, c_char_p, c_int, c_size_t, c_void_p, c_wchar_p, py_object
from typing import Any

# Not resolved: under Bazel, the package's files are links that meet only in the runfiles.
_FOLDER = os.path.dirname(os.path.abspath(__file__))
_REFCOUNT = "libheapkit_refcount.so"

# Each entry is (restype, *argtypes).
Signatures = dict[str, tuple[Any, ...]]

REFCOUNT_SIGNATURES: Signatures = {
    "hk_new": (c_void_p, c_void_p, c_size_t),
    "hk_new_from": (c_void_p, c_void_p, c_void_p, c_size_t),
    "hk_retain": (c_void_p, c_void_p),
    "hk_release": (None, c_void_p),
    "hk_count": (c_size_t, c_void_p),
    "hk_type_of": (c_void_p, c_void_p),
    "hk_set": (None, c_void_p, c_void_p, c_void_p),
    "hk_give": (None, c_void_p, c_void_p, c_void_p),
    "hk_get": (c_void_p, c_void_p, c_void_p),
    "hk_lock": (None, c_void_p),
    "hk_unlock": (None, c_void_p),
    "hk_weak_new": (c_void_p, c_void_p),
    "hk_weak_get": (c_void_p, c_void_p),
    "hk_collect": (c_size_t,),
    "hk_collect_automatically": (c_bool, c_bool),
    "hk_live_objects": (c_size_t,),
    "hk_freed_by_thread": (c_size_t,),
    "hk_check": (c_bool,),
    "hk_each_object": (None, c_void_p, c_void_p, c_void_p),
    "hk_survey": (None, c_void_p, c_size_t, c_void_p, c_void_p, c_void_p),
}

GLUE_SIGNATURES: Signatures = {
    "hk_py_adopt": (py_object, c_void_p),
    "hk_py_borrow": (py_object, c_void_p),
    "hk_py_count": (c_size_t, py_object),
    "hk_py_new": (py_object,),
    "hk_py_new_with": (py_object, py_object),
    "hk_py_add_reference": (None, py_object, py_object),
    "hk_py_remove_reference": (None, py_object, py_object),
    "hk_py_references": (py_object, py_object),
    "hk_py_payload": (py_object, py_object),
    "hk_py_set_payload": (None, py_object, py_object),
    "hk_py_size": (c_size_t, py_object),
    "hk_py_exporter_type": (py_object,),
    "hk_py_run_on_free": (c_bool, py_object),
    "hk_py_attachments": (c_size_t,),
    "hk_py_attached_refs": (py_object,),
    "hk_py_may_cross": (c_bool,),
    "hk_py_node_types": (py_object,),
    "hk_py_lend": (None, py_object, c_wchar_p, py_object),
    "hk_py_reclaim": (None,),
    "hk_py_state_new": (py_object,),
    "hk_py_state_malloc": (c_int, py_object),
    "hk_py_state_update": (None, py_object),
    "hk_py_state_link": (None, py_object),
    "hk_py_state_unlink": (None, py_object),
    "hk_py_state_marked": (c_bool, py_object),
    "hk_py_state_references": (py_object, py_object),
    "hk_py_state_heap": (py_object, py_object),
    "hk_py_state_stack": (py_object, py_object),
    "hk_py_state_findings": (py_object, py_object, c_bool),
    "hk_py_state_dot": (py_object, py_object, c_char_p, c_bool),
    "hk_py_render_svg": (py_object, c_char_p),
    "hk_py_save_picture": (None, c_char_p, c_char_p),
}


def _declare(library: ctypes.CDLL, signatures: Signatures) -> ctypes.CDLL:
    for name, (restype, *argtypes) in signatures.items():
        function = getattr(library, name)
        function.restype, function.argtypes = restype, argtypes
    return library


def _load_refcount() -> ctypes.CDLL:
    """There must be one heap: if another library has brought a copy already, that one serves."""
    try:
        return ctypes.CDLL(_REFCOUNT, os.RTLD_GLOBAL | os.RTLD_NOLOAD)
    except OSError:
        return ctypes.CDLL(os.path.join(_FOLDER, _REFCOUNT), os.RTLD_GLOBAL)


if not getattr(sys, "_is_gil_enabled", lambda: True)():
    raise ImportError("heapkit needs the interpreter lock: run Python with -X gil=1")

try:
    #: The functions of refcount.h, on plain addresses and with no checks.
    raw = _declare(_load_refcount(), REFCOUNT_SIGNATURES)
    glue = _declare(ctypes.PyDLL(os.path.join(_FOLDER, "libheapkit_python.so")), GLUE_SIGNATURES)
except OSError as error:
    raise ImportError(f"heapkit must be built, by pip install or by Bazel: {error}") from error

#: refcount.h again, for calls that keep the interpreter lock.
locked = _declare(ctypes.PyDLL(_REFCOUNT, handle=raw._handle), REFCOUNT_SIGNATURES)


def get_include() -> str:
    """The folder that holds refcount.h, for a C compiler's -I."""
    return os.path.join(_FOLDER, "include")


def get_library_dir() -> str:
    """The folder for a C compiler's -L, with which `-lheapkit_refcount` works."""
    return _FOLDER
