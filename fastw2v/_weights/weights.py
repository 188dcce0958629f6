"""A model's words and all of their arrays. Every change to them goes through `Weights.in_step`.

Users edit `wv` freely, and it does not know its model. So the arrays stay plain attributes, and
this part finds the edits when it next needs them.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from threading import RLock
from typing import Any, NamedTuple

import numpy as np

from fastw2v._corpus import vocabulary
from fastw2v._corpus.tagged import Census
from fastw2v._types import Array, Key
from fastw2v._vectors import locks
from fastw2v._vectors.alignment import Alignment
from fastw2v._vectors.store import ALWAYS_KEPT, VectorStore, index_of
from fastw2v._weights.inputs import InputTables, WordInputs, trainable
from fastw2v._weights.memo import Memo
from fastw2v._weights.outputs import Outputs, word_counts
from fastw2v._weights.settings import Basics
from fastw2v._weights.state import ModelState
from fastw2v._weights.tags import Tags

PRIOR_TOKENS = 1000


class Parts(NamedTuple):
    """What makes a kind of model."""

    name: str
    settings: type[Basics]
    inputs: type[WordInputs]
    outputs: type[Outputs]
    usual_epochs: int = 5
    tagged: bool = False  # whether its sentences are documents, whose tags have rows in `dv`


class Tracking:
    """What a model remembers between calls, and never saves."""

    def __init__(self) -> None:
        self.alignment: Alignment | None = None  # the keys that the outputs last belonged to
        self.memo, self.lock = Memo(), RLock()
        self.census: Census | None = None  # the tags of the latest scan, until they get rows
        self.recent: Array | None = None  # each word's count in the corpus of a running `update`
        self.first_tag = 0  # for the plain sentences of a running `update`
        self.inference: Any = None  # the plan that the latest inference used


class Weights:
    def __init__(self, model: ModelState, parts: Parts, tracking: Tracking) -> None:
        self.model, self.parts, self.tracking = model, parts, tracking
        self.outputs = parts.outputs(model, parts.settings, tracking.memo)
        self.tags = Tags(model) if parts.tagged else None

    @property
    def inputs(self) -> WordInputs:
        return self.parts.inputs(self.model.wv)

    def settings(self) -> Any:
        """Read anew each time, as the kind that `parts` names."""
        return self.parts.settings.of(self.model)

    def fingerprint(self) -> dict[str, Any]:
        """What two runs must have in common to be parts of one training."""
        found = {k: v for k, v in vars(self.settings()).items() if k not in ("workers", "memory")}
        if found.get("deterministic"):
            found["workers"] = self.settings().workers
        found |= {name: getattr(self.model.wv, name) for name in self.parts.inputs.settings}
        return {"model": self.parts.name} | found

    @contextmanager
    def in_step(self) -> Iterator[None]:
        """A block in which each row belongs to its word, and that no other thread is in."""
        with self.tracking.lock:
            self.tracking.inference = None
            self.follow()
            yield
            self.follow()

    def follow(self) -> None:
        """Move the outputs and the words' attributes after any edits to the keys."""
        wv, name = self.model.wv, self.outputs.names[0]
        with self.tracking.lock:
            outputs = getattr(self.model, name, None)
            if self.tracking.alignment:
                (moved,) = self.tracking.alignment.follow(wv, [(outputs, 0)])
                if moved is not outputs:
                    outputs = self.outputs.adopt(name, moved)
            self.tracking.alignment = Alignment(wv, [outputs])
            wv._follow_keys()

    @contextmanager
    def all_or_nothing(self) -> Iterator[None]:
        """Undo the block if it fails. It must replace arrays and lists, and never edit them."""
        with self.in_step():
            stores = [self.model.wv, *([self.tags.dv] if self.tags else [])]
            saved = [(owner, dict(vars(owner))) for owner in (self.model, self.tracking, *stores)]
            for store in stores:
                store.expandos = dict(store.expandos)
            try:
                yield
            except BaseException:
                for owner, state in saved:
                    vars(owner).clear()
                    vars(owner).update(state)
                raise

    # Words

    def counts(self) -> Array:
        self.follow()
        return word_counts(self.model)

    def noise_counts(self) -> Array:
        """An update draws noise as its own corpus has words.

        Or words that are absent today would only ever be pushed away, and so be forgotten. A tiny
        corpus says too little, so the model's counts weigh in too.
        """
        counts, recent = self.counts(), self.tracking.recent
        if recent is None or len(recent) != len(counts):
            return counts
        mixed: Array = recent + counts * (PRIOR_TOKENS / max(counts.sum(), 1))
        return mixed

    def null_row(self) -> int:
        row: int = self.model.wv.key_to_index.get(vocabulary.NULL_WORD, -1)
        if not 0 <= row < len(self.model.wv):
            raise ValueError("a concatenated input needs the key '\\0', which build_vocab adds")
        return row

    def set_words(self, keys: list[Key], counts: Array, sample: float | None = None) -> None:
        wv = self.model.wv
        with self.in_step():
            wv.index_to_key, wv.key_to_index, wv.expandos["count"] = keys, index_of(keys), counts
            if sample is not None:
                self._set_sampling(sample)

    def add_words(self, more: vocabulary.Counts, sample: float) -> None:
        wv = self.model.wv
        merged = vocabulary.merge(wv.index_to_key, self.counts(), wv.key_to_index, more)
        self.set_words(*merged, sample)

    def replace_words(self, keys: list[Key], counts: Array, sample: float) -> None:
        """The old weights belong to other words, so they go."""
        self.inputs.clear()
        for name in self.outputs.names:
            vars(self.model).pop(name, None)
        self.set_words(keys, counts, sample)

    def _set_sampling(self, sample: float) -> None:
        chances = vocabulary.keep_probabilities(word_counts(self.model), sample)
        self.model.wv.expandos["sample_int"] = vocabulary.keep_thresholds(chances)
        vars(self.model)["_sampled_at"] = sample

    def keep_thresholds(self, sample: float) -> Array:
        """`sample_int`, which users may edit. It is worked out again when `sample` changes."""
        wv, unchanged = self.model.wv, vars(self.model).get("_sampled_at") == sample
        if not unchanged or len(wv.expandos.get("sample_int", ())) != len(wv):
            self._set_sampling(sample)
        keep = np.asarray(wv.expandos["sample_int"])
        return np.array(keep if keep.dtype == np.uint32 else keep.clip(0, ALWAYS_KEPT), np.uint32)

    # Arrays

    def allocate(self, seed: int, afresh: bool) -> None:
        """Give random vectors to the words that have none. `afresh` also clears the outputs."""
        model, size = self.model, self.settings().vector_size
        if not len(model.wv.vectors):
            if not afresh:
                raise RuntimeError(
                    "there are no weights to update; call build_vocab without update"
                )
            model.wv.vector_size, model.layer1_size = size, self.settings().layer_size
        with self.in_step():
            model.wv.resize_vectors(seed)
            for name in self.outputs.names if afresh else ():
                vars(model).pop(name, None)
            self.outputs.fit()

    def start_as_rare_words(self, first: int) -> None:
        """Move the new words, from row `first` on, to the middle of the rarer known ones.

        Most scores of a trained model are well below zero. So outputs that were still near zero
        would come before all others in every recommendation.
        """
        counts = self.counts()[:first]
        rare = np.flatnonzero(counts <= np.median(counts))
        rare = rare[:: len(rare) // 10_000 + 1]
        if (outputs := getattr(self.model, "syn1neg", None)) is not None and first < len(outputs):
            outputs[first:] = outputs[rare].mean(0)
            if self.parts.inputs is WordInputs:  # n-grams give a new word a better start
                self.model.wv.vectors[first:] += self.model.wv.vectors[rare].mean(0)

    def start_from(self, wv: VectorStore, other: "Weights | None", freeze: bool) -> None:
        """Take copies of pretrained vectors, and of any outputs that their model has."""
        self.inputs.start_from(wv)
        words, name = len(self.model.wv.vectors), self.outputs.names[0]
        # Subsampling and noise follow the new corpus alone. A file's counts are often only ranks.
        self.set_words(list(wv.index_to_key[:words]), np.zeros(words, np.int64))
        if freeze:
            locks.assign(self.model.wv, words, slice(None), 0)
        if other is not None:
            with other.in_step(), self.in_step():
                if (outputs := getattr(other.model, name, None)) is not None:
                    self.outputs.adopt(name, outputs)

    def for_training(self) -> InputTables:
        """Make every array fit to be trained, and return the inputs. Call it within `in_step`."""
        if not hasattr(self.model.wv, "vectors_lockf"):
            locks.free(self.model.wv)
        tables = self.inputs.tables()
        self.outputs.fit()
        for name in self.outputs.names:
            trainable(self.model, name, may_be_padded=True)
        return tables

    def publish(self) -> None:
        """Bring `wv` up to date with training, before a user sees it."""
        with self.tracking.lock:
            self.inputs.publish()
            if self.tags:
                self.tags.dv.norms = None
