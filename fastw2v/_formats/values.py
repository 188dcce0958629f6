"""Python values as JSON and named arrays, and back. Decoding runs no code that the file chooses.

None, booleans, integers, finite floats, strings and lists are themselves. Anything else is an
object with one member, whose name gives the type.
"""

import functools
import math
import sys
import warnings
from collections import Counter, OrderedDict, defaultdict, namedtuple
from collections.abc import Callable, Mapping
from enum import Enum
from typing import Any

import numpy as np

from fastw2v._arrays import split_rows
from fastw2v._formats.literals import literals, spelt
from fastw2v._formats.tensors import CHECKSUMS, CODES, DTYPES
from fastw2v._types import Array

PLAIN = {type(None), bool, int, str}
COLLECTIONS: dict[str, Any] = {"tuple": tuple, "set": set, "frozenset": frozenset}
MAPPINGS: dict[str, Any] = {"dict": dict, "Counter": Counter, "OrderedDict": OrderedDict}
STATE = "state"  # the array that holds the JSON
MALFORMED = (ArithmeticError, AttributeError, LookupError, RecursionError, TypeError, ValueError)
RESERVED = {STATE, CHECKSUMS, "__metadata__"}

Describe = Callable[[Any], tuple[list[str], dict[str, Any]] | None]
Rebuild = Callable[[list[str], dict[str, Any]], Any]


def qualified_name(thing: Any) -> str:
    return f"{getattr(thing, '__module__', '')}:{getattr(thing, '__qualname__', thing)}"


def imported(name: str) -> Any:
    """What `module:name` stands for; None unless that module is already imported."""
    module, _, path = name.partition(":")
    found: Any = sys.modules.get(module)
    for part in path.split("."):
        found = getattr(found, "__dict__", {}).get(part)  # getattr could start a lazy import
    return found


class Encoder:
    """`describe` gives a savable object's class names and attributes, or None for any other."""

    def __init__(self, describe: Describe) -> None:
        self.describe = describe
        self.tensors: dict[str, Array] = {}

    def encode(self, value: Any, path: str) -> Any:
        kind = type(value)
        if kind in PLAIN:
            return value
        if kind is float:
            return value if math.isfinite(value) else {"float": repr(value)}
        if kind is bytes:
            return {"bytes": value.hex()}
        if kind is list:
            return self._list(value, path)
        if kind in COLLECTIONS.values():
            return {kind.__name__: self._list(list(value), path)}
        if kind in MAPPINGS.values():
            return {kind.__name__: self._items(value, path)}
        if kind is defaultdict and value.default_factory is int:
            return {"counts": self._items(value, path)}
        if isinstance(value, np.generic) and _is_simple(value):
            return {"scalar": [_type_code(value), self.encode(value.item(), path)]}
        if kind in (np.ndarray, np.memmap):
            return self._array(value, path)
        if kind is np.random.RandomState:
            return {"RandomState": self.encode(value.get_state(), path)}
        if described := self.describe(value):
            classes, state = described
            members = {
                name: self.encode(state[name], f"{path}.{name}".lstrip(".")) for name in state
            }
            return {"object": {"classes": classes, "attributes": members}}
        if isinstance(value, Enum) and value.name in kind.__members__:  # unlike joined flags
            return {"enum": [qualified_name(kind), value.name, self.encode(value.value, path)]}
        if isinstance(value, tuple) and hasattr(kind, "_fields"):
            named = [qualified_name(kind), list(kind._fields), self._list(list(value), path)]
            return {"namedtuple": named}
        if literal := spelt(value):
            return {"literal": literal}
        raise self._refusal(path, f"a {kind.__name__}")

    def _refusal(self, path: str, what: str) -> TypeError:
        is_key = path.endswith(("index_to_key", "key_to_index"))
        remedy = "Use strings as keys" if is_key else "Leave that attribute out with ignore="
        return TypeError(
            f"cannot save {path}: it holds {what}, and the file stores only arrays and plain "
            f"values. {remedy}, or use pickle."
        )

    def _list(self, values: list[Any], path: str) -> Any:
        kinds = set(map(type, values))
        if kinds <= PLAIN:
            return values
        if len(kinds) == 1 and isinstance(values[0], np.integer | np.str_):
            return {"scalars": [_type_code(values[0]), [value.item() for value in values]]}
        return [self.encode(value, path) for value in values]

    def _items(self, mapping: Mapping[Any, Any], path: str) -> list[Any]:
        keys, values = list(mapping), list(mapping.values())
        if set(map(type, values)) <= PLAIN:
            return [self._list(keys, path), values]
        return [self._list(keys, path), [self.encode(v, f"{path}.{k}") for k, v in mapping.items()]]

    def _array(self, array: Array, path: str) -> Any:
        if (dtype := array.dtype.newbyteorder("<")) in CODES:
            name = path
            while name in self.tensors or name in RESERVED:
                name += f"#{len(self.tensors)}"
            self.tensors[name] = array.astype(dtype, copy=False)
            return {"array": name}
        if array.dtype.kind not in "OUS":
            raise self._refusal(path, f"an array of {array.dtype}")
        items = array.ravel().tolist()
        rows = [item for item in items if item is not None]
        forms = {(row.dtype, row.ndim) if type(row) is np.ndarray else None for row in rows}
        if array.ndim == 1 and len(forms) == 1 and None not in forms and rows[0].ndim == 1:
            lengths = np.array([-1 if item is None else len(item) for item in items], np.int64)
            flat = self._array(np.concatenate(rows), path)
            return {"ragged": [flat, self._array(lengths, f"{path}.lengths")]}
        return {"items": [array.dtype.kind, list(array.shape), self._list(items, path)]}


def _is_simple(scalar: Any) -> bool:
    return scalar.dtype in CODES or scalar.dtype.kind in "US"


def _type_code(scalar: Any) -> str:
    return str(CODES.get(scalar.dtype, scalar.dtype.kind))


def _scalar(code: str, item: Any) -> Any:
    if code in DTYPES:
        return DTYPES[code].type(item)
    return np.bytes_(item) if type(item) is bytes else np.str_(item)


@functools.lru_cache(256)
def _stand_in(name: str, fields: tuple[str, ...]) -> Any:
    return namedtuple(name.replace(":", ".").rpartition(".")[2], fields, rename=True)


def _named_tuple(name: str, fields: list[str], items: list[Any]) -> Any:
    """Of the saved class if that is imported, and else of one with the same fields."""
    kind = imported(name)
    if not (isinstance(kind, type) and getattr(kind, "_fields", None) == tuple(fields)):
        kind = _stand_in(name, tuple(fields))
    return tuple.__new__(kind, items)


def _member(name: str, member: str, value: Any) -> Any:
    kind = imported(name)
    if isinstance(kind, type) and issubclass(kind, Enum) and member in kind.__members__:
        return kind.__members__[member]
    warnings.warn(f"{name} is not imported; loading its members as their values", stacklevel=2)
    return value


class Decoder:
    def __init__(self, tensors: Mapping[str, Array], rebuild: Rebuild) -> None:
        self.tensors = tensors
        self.rebuild = rebuild

    def decode(self, value: Any) -> Any:
        if type(value) is list:
            return value if set(map(type, value)) <= PLAIN else list(map(self.decode, value))
        if type(value) is not dict:
            return value
        ((tag, body),) = value.items()
        if tag in COLLECTIONS:
            return COLLECTIONS[tag](self.decode(body))
        if tag in MAPPINGS or tag == "counts":
            items = dict(zip(*self.decode(body), strict=True))
            return defaultdict(int, items) if tag == "counts" else MAPPINGS[tag](items)
        if tag == "object":
            state = {name: self.decode(member) for name, member in body["attributes"].items()}
            return self.rebuild(body["classes"], state)
        return self._leaf(tag, self.decode(body))

    def _leaf(self, tag: str, body: Any) -> Any:
        match tag, body:
            case "float", str():
                return float(body)
            case "bytes", str():
                return bytes.fromhex(body)
            case "array", str():
                return self.tensors[body]
            case "scalar", [code, item]:
                return _scalar(code, item)
            case "scalars", [code, items]:
                return [_scalar(code, item) for item in items]
            case "ragged", [flat, lengths]:
                rows = split_rows(np.asarray(flat), np.append(0, lengths.clip(0).cumsum()))
                rows[lengths < 0] = None
                return rows
            case "items", ["O" | "U" | "S" as kind, shape, items]:
                return np.fromiter(items, object, len(items)).astype(kind).reshape(shape)
            case "literal", [kind, spelling]:
                return literals()[kind].parse(spelling)
            case "namedtuple", [str(name), list(fields), list(items)] if len(fields) == len(items):
                return _named_tuple(name, fields, items)
            case "enum", [str(name), member, value]:
                return _member(name, str(member), value)
            case "RandomState", tuple():
                generator = np.random.RandomState(0)
                if not 0 <= body[2] <= len(body[1]) == 624:  # NumPy would trust the position
                    raise ValueError("impossible random state")
                generator.set_state(body)
                return generator
        raise ValueError(f"unknown or malformed value {tag!r}")
