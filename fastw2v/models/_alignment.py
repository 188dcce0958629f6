"""Keeps each word's output weights and attributes with it when a user edits the vocabulary.

`wv` does not know its model, so the model remembers which keys its arrays last belonged to. An
array that the user has assigned since is taken to be in order already.
"""

import weakref
from typing import Any

import numpy as np

from fastw2v._arrays import grown, zeros
from fastw2v._types import Array
from fastw2v.models.keyedvectors import KeyedVectors


class Alignment:
    def __init__(self, wv: KeyedVectors, outputs: Any) -> None:
        self.keys, self.rows = wv.index_to_key, len(wv)
        locks = getattr(wv, "vectors_lockf", None)
        arrays = [wv.vectors, outputs, locks, *wv.expandos.values()]
        known = [wv, *(array for array in arrays if isinstance(array, np.ndarray))]
        self.known = weakref.WeakValueDictionary({id(thing): thing for thing in known})

    def _knows(self, thing: object) -> bool:
        return id(thing) in self.known

    def follow(self, wv: KeyedVectors, outputs: Any) -> Any:
        """Move the attributes in `wv` after their words, and return `outputs` moved likewise."""
        order = self._old_rows(wv)

        def moved(array: Any) -> Any:
            if not self._knows(array) or array.shape[:1] != (self.rows,):
                return array
            if order is None:
                return grown(array, max(len(wv), self.rows))
            result = zeros((len(wv), *array.shape[1:]), array.dtype)
            result[order >= 0] = array[order[order >= 0]]
            return result

        if order is not None:
            if self._knows(wv.expandos.get("sample_int")):
                del wv.expandos["sample_int"]  # training works it out again
            wv.expandos = {attr: moved(values) for attr, values in wv.expandos.items()}
            locks = getattr(wv, "vectors_lockf", None)
            if self.rows > 1 and (new_locks := moved(locks)) is not locks:
                wv.vectors_lockf = np.where(order >= 0, new_locks, np.float32(1))
        return moved(outputs)

    def _old_rows(self, wv: KeyedVectors) -> Array | None:
        """Each word's earlier row or -1; None if keys were only appended or renamed."""
        if wv.index_to_key is self.keys:
            return None
        rows = dict(zip(self.keys, range(self.rows), strict=False))
        order = np.array([rows.get(key, -1) for key in wv.index_to_key], np.int64)
        found = np.flatnonzero(order >= 0)
        if self._knows(wv) and len(wv) >= self.rows and (order[found] == found).all():
            renamed = self._knows(wv.vectors) or 2 * len(found) < self.rows
            if renamed or len(found) == self.rows:
                return None
        return order
