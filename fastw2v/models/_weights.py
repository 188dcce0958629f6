"""A model's weights: making them, and keeping the output rows in step with the vocabulary."""

import logging
import weakref
from typing import Any, NamedTuple

import numpy as np

from fastw2v._arrays import grown, zeros
from fastw2v._formats.native import SaveLoad
from fastw2v._training import tree
from fastw2v._training.plan import Arrays, noise_weights
from fastw2v._training.settings import Settings
from fastw2v._types import Array, Key
from fastw2v.models.keyedvectors import KeyedVectors

logger = logging.getLogger("fastw2v.models.word2vec")


class Alignment(NamedTuple):
    """The keys and vectors that the rows of `syn1neg` last belonged to."""

    keys: list[Key]
    rows: int
    vectors: "weakref.ref[Array]"
    syn1neg: "weakref.ref[Array]"


class Weights(SaveLoad):
    wv: KeyedVectors
    syn1neg: Array
    syn1: Array
    hs: int
    negative: int
    ns_exponent: float
    vector_size: int
    _alignment: Alignment | None = None

    def prepare_weights(self, update: bool = False) -> None:
        """Make weights for the prepared vocabulary; with `update`, only for its new words."""
        if update:
            self.update_weights()
        else:
            self.init_weights()

    def init_weights(self) -> None:
        """Give random vectors to the words that have none, and set the output weights to zero."""
        settings = Settings.of(self)
        if not len(self.wv.vectors):
            self.wv.vector_size = self.layer1_size = settings.vector_size
        self.wv.resize_vectors(settings.seed)
        for name in ("syn1neg", "syn1"):
            vars(self).pop(name, None)
        self._fit_outputs(settings)

    def update_weights(self) -> None:
        """Add weights for new words, and keep all that was learnt."""
        settings = Settings.of(self)
        if not len(self.wv.vectors):
            raise RuntimeError("there are no weights to update; call build_vocab without update")
        self._realign()
        self.wv.resize_vectors(settings.seed)
        self._fit_outputs(settings)

    def create_binary_tree(self) -> None:
        """Build a Huffman tree from the counts. If it is a new one, its weights start at zero."""
        points, codes = tree.build_tree(self._counts())
        if getattr(self, "syn1", None) is not None and not tree.same(
            self._paths(), (points, codes)
        ):
            self.syn1 = zeros((len(self.wv), self.wv.vector_size))
        self.wv.expandos.update(point=points, code=codes)

    @property
    def cum_table(self) -> Array | None:
        """The cumulative noise distribution, up to 2 ** 31 - 1. Training derives its own."""
        if not (len(self.wv) and self.negative):
            return None
        chances = noise_weights(self._counts(), self.ns_exponent).cumsum()
        table: Array = np.round(chances / chances[-1] * (2**31 - 1)).astype(np.uint32)
        return table

    @cum_table.setter
    def cum_table(self, table: object) -> None:
        if table is not None and not np.array_equal(np.asarray(table), np.asarray(self.cum_table)):
            raise AttributeError("cum_table follows the words' counts and ns_exponent; set those")

    def make_cum_table(self, domain: int = 2**31 - 1) -> None:
        """Does nothing, because `cum_table` always follows the present counts."""

    def estimate_memory(
        self, vocab_size: int | None = None, report: dict[str, int] | None = None
    ) -> dict[str, int]:
        """Bytes for each part of a model with this many words, and their "total"."""
        words = vocab_size or len(self.wv)
        matrix = words * self.vector_size * 4
        report = dict(report or {}, vocab=words * (500 if self.hs else 200), vectors=matrix)
        report |= {
            name: matrix for name, on in [("syn1", self.hs), ("syn1neg", self.negative)] if on
        }
        return report | {"total": sum(report.values())}

    def _counts(self) -> Array:
        counts = self.wv.expandos.get("count", np.ones(len(self.wv), np.int64))
        counts = grown(np.asarray(counts), len(self.wv))
        if (
            counts.ndim != 1
            or counts.dtype.kind not in "iuf"
            or not np.all((counts >= 0) & (counts < 2**63))
        ):
            raise ValueError("each word's count must be a number that is 0 or more")
        return counts

    def _paths(self) -> tuple[Array, Array]:
        """Each word's `point` and `code`; None for a word that is not in the tree."""
        none = np.empty(0, object)
        points, codes = (self.wv.expandos.get(attr, none) for attr in ("point", "code"))
        return grown(points, len(self.wv)), grown(codes, len(self.wv))

    def _realign(self) -> None:
        """Move the rows of `syn1neg` after their words, if `wv` was reordered, cut or replaced.

        A user who assigned `syn1neg` too, or who only renamed the keys, has the rows in order.
        """
        old, outputs, wv = self._alignment, getattr(self, "syn1neg", None), self.wv
        if not isinstance(outputs, np.ndarray) or not isinstance(wv.vectors, np.ndarray):
            return
        if old and old.syn1neg() is outputs:
            if old.keys is not wv.index_to_key and old.vectors() is not wv.vectors:
                rows = dict(zip(old.keys, range(min(old.rows, len(outputs))), strict=False))
                order = np.array([rows.get(key, -1) for key in wv.index_to_key], np.int64)
                self.syn1neg = zeros((len(wv), *outputs.shape[1:]))
                self.syn1neg[order >= 0] = outputs[order[order >= 0]]
            elif len(wv) > len(outputs) == old.rows:  # keys were appended
                self.syn1neg = grown(outputs, len(wv))
        self._alignment = Alignment(
            wv.index_to_key, len(wv), weakref.ref(wv.vectors), weakref.ref(self.syn1neg)
        )

    def _fit_outputs(self, settings: Settings) -> None:
        """Give each objective that is on its output weights, for every word."""
        wv, size = self.wv, self.wv.vector_size
        vars(wv).setdefault("vectors_lockf", np.ones(1, np.float32))
        if settings.negative and getattr(self, "syn1neg", None) is None:
            self.syn1neg = zeros((len(wv), size))
        self._realign()
        if not settings.hs:
            return
        points, codes = self._paths()
        known = tree.has_path(points)
        if not known.any():
            points, codes = tree.build_tree(self._counts())
        if not known.any() or getattr(self, "syn1", None) is None:
            nodes = max((int(path[0]) + 1 for path in points[known] if len(path)), default=0)
            self.syn1 = zeros((max(nodes, len(wv)), size))
        if known.any() and not known.all():
            points, codes, self.syn1 = tree.graft(points, codes, self._counts(), self.syn1)
        wv.expandos.update(point=points, code=codes)

    def _arrays(self, settings: Settings) -> Arrays:
        """The arrays for a kernel. Those of another type or order are converted."""
        self._fit_outputs(settings)
        for owner, name in (self.wv, "vectors"), (self, "syn1neg"), (self, "syn1"):
            if (array := getattr(owner, name, None)) is not None:
                setattr(owner, name, np.require(array, np.float32, ["C", "A"]))
        self._realign()
        return Arrays(
            self._counts(),
            self.wv.vectors,
            self.wv.vectors_lockf,
            getattr(self, "syn1neg", None),
            getattr(self, "syn1", None),
            tree.flatten(*self._paths()) if settings.hs else None,
        )

    def __getstate__(self) -> dict[str, Any]:
        if "wv" in vars(self) and isinstance(self.wv, KeyedVectors):
            self._realign()
        return {name: value for name, value in vars(self).items() if name != "_alignment"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        if hasattr(state.get("wv"), "vectors"):
            self._realign()
