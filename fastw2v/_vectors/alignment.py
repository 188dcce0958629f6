"""Keeps the rows of other arrays with their keys when a user assigns new keys to `KeyedVectors`.

An array that the user has assigned meanwhile is taken to be in order already.
"""

import weakref
from collections.abc import Iterable
from typing import Any, Protocol

import numpy as np

from fastw2v._arrays import grown, zeros
from fastw2v._types import Array, Key


class Keyed(Protocol):
    index_to_key: list[Key]
    vectors: Array


class Alignment:
    """The keys that some arrays belong to now."""

    def __init__(self, wv: Keyed, arrays: Iterable[Any]) -> None:
        self.keys, self.rows = wv.index_to_key, len(wv.index_to_key)
        known = [wv, *(array for array in (wv.vectors, *arrays) if isinstance(array, np.ndarray))]
        self._known = list(map(weakref.ref, known))

    def _knows(self, thing: object) -> bool:
        return thing is not None and any(known() is thing for known in self._known)

    def follow(self, wv: Keyed, arrays: list[tuple[Any, float]]) -> list[Any]:
        """Each array in the present order. It comes with the value for the rows of new keys."""
        ours = [self._knows(array) and array.shape[:1] == (self.rows,) for array, _ in arrays]
        order, rows = self._old_rows(wv) if any(ours) else None, len(wv.index_to_key)

        def moved(array: Array, fill: float) -> Array:
            if order is None:
                result, new = grown(array, max(rows, self.rows)), np.arange(self.rows, rows)
            else:
                result, new = (
                    zeros((rows, *array.shape[1:]), array.dtype),
                    np.flatnonzero(order < 0),
                )
                result[order >= 0] = array[order[order >= 0]]
            if fill and len(new):
                result[new] = fill
            return result

        return [moved(*pair) if own else pair[0] for pair, own in zip(arrays, ours, strict=True)]

    def _old_rows(self, wv: Keyed) -> Array | None:
        """Each key's earlier row or -1; None if keys were only appended or renamed."""
        if wv.index_to_key is self.keys:
            return None
        rows = dict(zip(self.keys, range(self.rows), strict=False))
        order = np.array([rows.get(key, -1) for key in wv.index_to_key], np.int64)
        found = np.flatnonzero(order >= 0)
        if self._knows(wv) and len(order) >= self.rows and (order[found] == found).all():
            renamed = self._knows(wv.vectors) or 2 * len(found) < self.rows
            if renamed or len(found) == self.rows:
                return None
        return order
