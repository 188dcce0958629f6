"""The output weights of Word2Vec and FastText, and the plan that hands all weights to the loop."""

from functools import cached_property

import numpy as np

from fastw2v._arrays import grown, zeros
from fastw2v._training import tree
from fastw2v._training.memo import Memo
from fastw2v._training.plan import MAX_SOFTMAX, Arrays, Plan, make_plan, noise_weights
from fastw2v._training.settings import Settings
from fastw2v._types import Array
from fastw2v.models._creation import Creation


class Weights(Creation):
    syn1neg: Array
    syn1: Array
    hs: int
    negative: int
    ns_exponent: float
    softmax: bool
    _outputs = ("syn1neg", "syn1")

    @cached_property
    def _memo(self) -> Memo:
        return Memo()

    def _settings(self) -> Settings:
        return Settings.of(self)

    def _build_tree(self) -> tuple[Array, Array]:
        return tree.build_tree(self._word_counts())

    def create_binary_tree(self) -> None:
        """Build a Huffman tree from the counts. If it is a new one, its weights start at zero."""
        points, codes = self._build_tree()
        if getattr(self, "syn1", None) is not None:
            try:
                unchanged = tree.same(self._flat_tree(), tree.flatten(points, codes))
            except ValueError:  # the old one is spoilt
                unchanged = False
            if not unchanged:
                self.syn1 = zeros((len(self.wv), self.wv.vector_size))
        self.wv.expandos.update(point=points, code=codes)

    @property
    def cum_table(self) -> Array | None:
        """The cumulative noise distribution, up to 2 ** 31 - 1. Training derives its own."""
        if not (len(self.wv) and self.negative):
            return None
        chances = noise_weights(self._word_counts(), self.ns_exponent).cumsum()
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

    def _tree_paths(self) -> tuple[Array, Array]:
        """Each word's `point` and `code`; None for a word that is not in the tree."""
        none = np.empty(0, object)
        points, codes = (self.wv.expandos.get(attr, none) for attr in ("point", "code"))
        return grown(points, len(self.wv)), grown(codes, len(self.wv))

    def _fit_outputs(self) -> None:
        """Give each objective that is on its output weights, for every word."""
        settings = self._settings()
        if settings.softmax and len(self.wv) > MAX_SOFTMAX:
            raise ValueError(
                f"softmax=True scores every word at every step, so it takes at most "
                f"{MAX_SOFTMAX:,} words, not {len(self.wv):,}. Use negative=5 instead, or keep "
                "fewer words with max_final_vocab=."
            )
        self._realign()
        vars(self.wv).setdefault("vectors_lockf", np.ones(1, np.float32))
        if (settings.negative or settings.softmax) and getattr(self, "syn1neg", None) is None:
            self.syn1neg = zeros((len(self.wv), self.wv.vector_size))
        if settings.hs:
            self._fit_tree()
        self._realign()

    def _fit_tree(self) -> None:
        wv, size = self.wv, self.wv.vector_size
        if self._flat_tree() is None:
            points, codes = self._tree_paths()
            if tree.has_path(points).any() and getattr(self, "syn1", None) is not None:
                points, codes, self.syn1 = tree.graft(points, codes, self._word_counts(), self.syn1)
            else:
                points, codes = self._build_tree()
                vars(self).pop("syn1", None)
            wv.expandos.update(point=points, code=codes)
        if getattr(self, "syn1", None) is None:
            paths = self._flat_tree()
            self.syn1 = zeros((max(len(wv), paths.nodes if paths else 0), size))

    def _flat_tree(self) -> tree.Paths | None:
        return self._memo(tree.flatten, *self._tree_paths())

    def _keep_thresholds(self, counts: Array, sample: float) -> Array:
        """`sample_int`, which users may edit. It is worked out again when `sample` changes."""
        if self._sampled_at != sample or len(self.wv.expandos.get("sample_int", ())) != len(counts):
            self._set_sampling(counts, sample)
        keep = np.asarray(self.wv.expandos["sample_int"])
        return np.array(keep if keep.dtype == np.uint32 else keep.clip(0, 2**32 - 1), np.uint32)

    def _make_plan(self, settings: Settings, rate: float | None, measure_every: int) -> Plan:
        with self._editing():
            arrays = self._arrays(settings, rate)
            return make_plan(settings, arrays, rate, measure_every, self._memo)

    def _arrays(self, settings: Settings, rate: float | None) -> Arrays:
        """The present arrays. Those of another type or order are converted."""
        self._fit_outputs()
        for owner, name in (self.wv, "vectors"), (self, "syn1neg"), (self, "syn1"):
            if (array := getattr(owner, name, None)) is not None:
                setattr(owner, name, np.require(array, np.float32, ["C", "A"]))
        self._realign()
        counts = self._word_counts()
        if rate is None:
            keep = np.full(len(counts), 2**32 - 1, np.uint32)
        else:
            keep = self._keep_thresholds(counts, settings.sample)
        outputs = getattr(self, "syn1neg", None), getattr(self, "syn1", None)
        paths = self._flat_tree() if settings.hs else None
        return Arrays(counts, keep, self.wv.vectors, self.wv.vectors_lockf, *outputs, paths)
