"""The arrays that training makes beside `wv`."""

from typing import Any

import numpy as np

from fastw2v._arrays import (
    CACHE_LINE,
    aligned_empty,
    grown,
    padded_zeros,
    whole_lines,
    with_random_rows,
)
from fastw2v._types import Array
from fastw2v._weights import tree
from fastw2v._weights.memo import Memo
from fastw2v._weights.state import ModelState

MAX_SOFTMAX = 20_000  # words


def word_counts(model: ModelState) -> Array:
    counts, words = model.wv.expandos.get("count"), len(model.wv)
    counts = np.ones(words, int) if counts is None else grown(np.asarray(counts), words)
    numbers = counts.ndim == 1 and counts.dtype.kind in "iuf"
    if not (numbers and 0 <= counts.min(initial=0) <= counts.max(initial=0) < 2**63):
        raise ValueError("each word's count must be a number that is 0 or more")
    return np.asarray(counts)


class Outputs:
    """Those of negative sampling or the exact softmax, and the tree of hierarchical softmax."""

    names: tuple[str, ...] = ("syn1neg", "syn1")  # the first has a row for each word
    fasttexts_tree = False

    def __init__(self, model: ModelState, settings: Any, memo: Memo) -> None:
        self.model, self.settings, self.memo = model, settings, memo

    def fit(self) -> None:
        """Give each objective that is on its output weights, for every word."""
        model, settings, words = self.model, self.settings.of(self.model), len(self.model.wv)
        if settings.softmax and words > MAX_SOFTMAX:
            raise ValueError(
                f"softmax=True scores every word at every step, so it takes at most "
                f"{MAX_SOFTMAX:,} words, not {words:,}. Use negative=5 instead, or keep "
                "fewer words with max_final_vocab=."
            )
        if (settings.negative or settings.softmax) and getattr(model, "syn1neg", None) is None:
            self.clear("syn1neg", words)
        if settings.hs:
            self._fit_tree()

    def adopt(self, name: str, array: Array) -> Array:
        """Set an attribute to a copy of `array`, in the layout that trains fastest."""
        is_matrix = array.ndim == 2 and array.dtype == np.float32
        copy = padded_zeros(*array.shape) if is_matrix else np.empty_like(array, subok=False)
        copy[...] = array
        setattr(self.model, name, copy)
        return copy

    def clear(self, name: str, rows: int) -> None:
        settings = self.settings.of(self.model)
        slots = settings.layer_size // settings.vector_size
        setattr(self.model, name, padded_zeros(rows, slots * self.model.wv.vector_size))

    def _fit_tree(self) -> None:
        model = self.model
        if self.paths() is None:
            points, codes = self.present_tree()
            if tree.has_path(points).any() and getattr(model, "syn1", None) is not None:
                points, codes, more = tree.graft(points, codes, word_counts(model), model.syn1)
                self.adopt("syn1", more)
            else:
                points, codes = self.fresh_tree()
                vars(model).pop("syn1", None)
            self.set_tree(points, codes)
        if getattr(model, "syn1", None) is None:
            nodes = paths.nodes if (paths := self.paths()) else 0
            self.clear("syn1", max(len(model.wv), nodes))

    def present_tree(self) -> tuple[Array, Array]:
        """Each word's `point` and `code`; None for a word that is not in the tree."""
        wv, none = self.model.wv, np.empty(0, object)
        points, codes = (grown(wv.expandos.get(attr, none), len(wv)) for attr in ("point", "code"))
        return points, codes

    def set_tree(self, points: Array, codes: Array) -> None:
        self.model.wv.expandos.update(point=points, code=codes)

    def paths(self) -> tree.Paths | None:
        return self.memo(tree.flatten, *self.present_tree())

    def fresh_tree(self) -> tuple[Array, Array]:
        return tree.build_tree(word_counts(self.model), self.fasttexts_tree)

    def has_tree(self, points: Array, codes: Array) -> bool:
        try:
            return tree.same(self.paths(), tree.flatten(points, codes))
        except ValueError:  # the present one is spoilt
            return False


class FastTextOutputs(Outputs):
    fasttexts_tree = True


def half_row(size: int) -> int:
    """Floats for a vector and its bias, in the layout that glove.pxi describes."""
    return whole_lines(size + 1)


class GloVeOutputs(Outputs):
    names = ("adagrad",)

    def fit(self) -> None:
        vectors, seed = self.model.wv.vectors, self.settings.of(self.model).seed
        (words, size), old = vectors.shape, getattr(self.model, "adagrad", None)
        shape = words, 2, 2, half_row(size)
        if old is not None and old.shape != shape:
            raise ValueError(f"adagrad has shape {old.shape}, but wv.vectors needs {shape}")
        if old is None or old.ctypes.data % CACHE_LINE or not old.flags.writeable:
            vars(self.model)["adagrad"] = aligned_empty(shape)
            vars(self.model)["adagrad"][:] = 0 if old is None else old
        state = vars(self.model)["adagrad"]
        if len(new := np.flatnonzero(state[:, 0, 1, 0] == 0)):  # sums of squares start at 1
            # The two vectors share the word's starting vector, and differ at random.
            noise = with_random_rows(np.empty(0), (words, size), None if seed is None else seed + 1)
            state[new, 1, 0, :size] = (vectors[new] + noise[new]) / 2
            state[new, :, 1] = 1
