"""Reads a pickle as inert data. Nothing that it names is imported or called.

Even NumPy's arrays are rebuilt here from their bytes, since NumPy's unpickling trusts its input.
"""

import io
import pickle
import re
import sys
from collections import defaultdict
from typing import Any

import numpy as np

from fastw2v._formats._opcodes import check_pickle
from fastw2v._formats.values import PLAIN
from fastw2v._types import Array


class Record:
    """Stands for an instance of any class: `origin` names it, and `state` is its pickled state."""

    origin = ""
    arguments: tuple[Any, ...] = ()
    state: Any = None

    def __new__(cls, *arguments: Any) -> "Record":
        (record := super().__new__(cls)).arguments = arguments  # a named tuple gets no __init__
        return record

    def __setstate__(self, state: Any) -> None:
        self.state = state

    # Subclasses of dict and list are filled through these.
    def __setitem__(self, key: Any, value: Any) -> None:
        pass

    def append(self, item: Any) -> None:
        pass


def _dtype(record: Record) -> Any:
    code, order = record.arguments[0], record.state[1]
    if record.origin != "numpy.dtype" or not re.fullmatch(r"[biufUSO]\d{1,9}", code):
        raise ValueError(f"arrays of type {code!r} are not supported")
    return np.dtype(object if code[0] == "O" else order.replace("|", "=") + code)


def _from_bytes(data: Any, dtype: Any) -> Array:
    if isinstance(data, str):  # from Python 2
        data = data.encode("latin1")
    array: Array = np.frombuffer(data, dtype).astype(dtype.newbyteorder("="))
    if dtype.kind == "U" and array.view(np.uint32).max(initial=0) > sys.maxunicode:
        raise ValueError("a string is not Unicode")
    return array


def _scalar(dtype_record: Record, data: Any) -> Any:
    dtype = _dtype(dtype_record)
    return _from_bytes(data, dtype)[0] if dtype.itemsize else dtype.type()


def _from_buffer(data: Any, dtype: Record, shape: Any, order: Any, *_: Any) -> Array:
    return np.asarray(_from_bytes(data, _dtype(dtype)).reshape(shape, order=order), order="C")


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        module = module.replace("numpy._core", "numpy.core").replace("__builtin__", "builtins")
        # New functions and classes each time: a pickle can set attributes on what it is given.
        allowed = {
            "builtins.set": set,
            "builtins.frozenset": frozenset,
            "builtins.bytes": lambda: b"",
            "_codecs.encode": lambda text, _: text.encode("latin1"),
            "collections.defaultdict": lambda *_: defaultdict(int),
            "collections.Counter": lambda counts=(): dict(counts),
            "collections.OrderedDict": lambda items=(): dict(items),
            "numpy.core.multiarray.scalar": lambda *arguments: _scalar(*arguments),
            "numpy.core.numeric._frombuffer": lambda *arguments: _from_buffer(*arguments),
        }
        origin = f"{module}.{name}"
        return allowed.get(origin) or type("Record", (Record,), {"origin": origin})


def unpickle(data: bytes) -> Any:
    check_pickle(data)
    return _Unpickler(io.BytesIO(data), encoding="latin1").load()


def plain(value: Any, seen: dict[int, Any] | None = None) -> Any:
    """`value` with its arrays made real. Raises LookupError if it holds any other object."""
    seen = {} if seen is None else seen  # shared parts are converted once
    if id(value) not in seen:
        seen[id(value)] = _convert(value, seen)
    return seen[id(value)]


def _convert(value: Any, seen: dict[int, Any]) -> Any:
    if type(value) in (list, tuple, set, frozenset):
        if set(map(type, value)) <= PLAIN:
            return value
        return type(value)(plain(item, seen) for item in value)
    if isinstance(value, dict):
        if {*map(type, value), *map(type, value.values())} <= PLAIN:
            return value
        return {plain(key, seen): plain(item, seen) for key, item in value.items()}
    if isinstance(value, Record) and value.origin == "numpy.core.multiarray._reconstruct":
        _, shape, dtype_record, fortran, data = value.state
        if _dtype(dtype_record).hasobject:
            return np.fromiter(plain(data, seen), object, len(data)).reshape(shape)
        return _from_buffer(data, dtype_record, shape, "F" if fortran else "C")
    if isinstance(value, Record) or callable(value):
        raise ForeignObject(f"it needs the code of {getattr(value, 'origin', 'a function')}")
    return value


class ForeignObject(LookupError):
    """Part of a pickle needs code to rebuild."""
