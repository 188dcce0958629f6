"""The rows of documents' tags, in `model.dv`.

As in gensim, integer tag t is row t and is not in `key_to_index`. All other tags follow those.
"""

import logging
from collections.abc import Callable
from itertools import islice
from typing import Any

import numpy as np

from fastw2v._arrays import grown, with_random_rows
from fastw2v._corpus.batches import Encoded
from fastw2v._corpus.lexicons import rows_in
from fastw2v._corpus.tagged import Census
from fastw2v._types import Array, Key
from fastw2v._vectors import locks
from fastw2v._vectors.candidates import UNUSED
from fastw2v._vectors.store import INTEGERS, VectorStore
from fastw2v._weights.inputs import WordInputs, trainable

logger = logging.getLogger("fastw2v.models.doc2vec")

SEED_OFFSET = 7919  # so that tag n does not start as word n does
MOST_GAPS = 10_000_000  # rows that no tag has


class Tags:
    def __init__(self, model: Any) -> None:
        self.model = model

    @property
    def dv(self) -> VectorStore:
        store: VectorStore = self.model.dv
        return store

    def next_integer(self) -> int:
        keys = self.dv.index_to_key
        return max((int(key) for key in keys if isinstance(key, INTEGERS)), default=-1) + 1

    def _check(self, census: Census, update: bool) -> None:
        if update and census.restarts and len(self.model.wv) and self.next_integer():
            raise ValueError(
                "these documents have no tags, and their positions are those of earlier ones. Give "
                "them tags, or use model.update, which numbers them on from the last."
            )
        if self.model.concat and (wrong := census.sizes - {slots := self.model.dm_tag_count}):
            raise ValueError(f"a document has {min(wrong)} tags, but dm_tag_count is {slots}")

    def take(self, census: Census, seed: int, update: bool) -> None:
        """Give each tag of a corpus a row. With `update`, the present tags keep their vectors."""
        dv = self.dv
        self._check(census, update)
        if not update:
            WordInputs(dv).clear()
            dv.index_to_key, dv.key_to_index = [], {}
        old = dv.index_to_key[: dv._filled()]
        integers = [np.array([key for key in old if isinstance(key, INTEGERS)], np.int64)]
        numbered = _rows_for(np.concatenate(integers + census.integers))
        names = [key for key in old if not isinstance(key, INTEGERS)]
        names = list(dict.fromkeys([*names, *census.names]))
        index = dict(zip(names, range(numbered, numbered + len(names)), strict=True))
        moved = np.array([index.get(key, key) for key in old], np.int64)

        def placed(array: Array, fill: float) -> Array:
            result = np.full((numbered + len(names), *array.shape[1:]), fill, array.dtype)
            result[moved] = grown(array, len(old))
            return result

        unused = placed(dv._attributes().get(UNUSED, np.zeros(0, bool)), True)
        unused[np.concatenate(census.with_words)] = False
        expandos = {name: placed(values, 0) for name, values in dv.expandos.items()}
        rows = rows_in(index)(list(census.names))
        for name, counts in [("doc_count", census.documents), ("word_count", census.words)] * bool(
            names
        ):
            expandos.setdefault(name, np.zeros(len(unused), np.int64))[rows] += counts
        unused[rows[census.words > 0]] = False
        vectors = self._random((len(unused), self.model.vector_size), seed)
        vectors[moved] = dv.vectors[: len(old)] if old else 0
        factors = {name: placed(each, 1) for name, each in locks.individual(dv, len(dv))}
        expandos[UNUSED] = unused
        vars(dv).update(factors)
        self._fill([*range(numbered), *names], index, vectors, expandos)

    def copy_from(self, other: VectorStore, seed: int) -> None:
        """Another model's tags, with fresh vectors."""
        expandos = {name: values.copy() for name, values in other._attributes().items()}
        vectors = self._random((len(other), self.model.vector_size), seed)
        locks.free(self.dv)
        self._fill(list(other.index_to_key), dict(other.key_to_index), vectors, expandos)

    def _random(self, shape: tuple[int, int], seed: int) -> Array:
        return with_random_rows(np.empty(0), shape, seed + SEED_OFFSET)

    def _fill(
        self, keys: list[Key], index: dict[Key, int], vectors: Array, expandos: dict[str, Array]
    ) -> None:
        dv = self.dv
        if not np.any(expandos.get(UNUSED)):
            expandos.pop(UNUSED, None)
        dv.index_to_key, dv.key_to_index, dv.vectors, dv.expandos = keys, index, vectors, expandos
        dv.vector_size, dv.next_index, dv.norms = vectors.shape[1], len(keys), None
        dv._follow_keys()

    def for_training(self) -> tuple[Array, Array | None]:
        """The table, and any lock factors."""
        self.dv._follow_keys()
        return trainable(self.dv, "vectors"), next(
            iter(locks.for_training(self.dv, len(self.dv))), None
        )

    def to_rows(self, names: dict[Key, int]) -> Callable[[Encoded], Encoded]:
        """A function that turns the tags of a source's runs into rows."""
        dv, known = self.dv, np.empty(0, np.int32)
        numbered = len(dv) - len(dv.key_to_index)  # unless the user has removed or sorted rows

        def convert(run: Encoded) -> Encoded:
            nonlocal known
            assert run.extras is not None
            if new := list(islice(reversed(names), len(names) - len(known)))[::-1]:
                known = grown(known, len(names))
                known[-len(new) :] = rows_in(dv.key_to_index)(new)
            tags = run.extras.ids
            rows, is_named, is_listed = tags.copy(), tags < 0, tags >= numbered
            rows[is_named] = known[~tags[is_named]]
            rows[is_listed] = rows_in(dv.key_to_index)(tags[is_listed].tolist())
            for tag in tags[rows < 0][:1].tolist():
                raise ValueError(
                    f"the tag {list(names)[~tag] if tag < 0 else tag!r} has no vector. Add it with "
                    "update(documents), or use infer_vector for a new document."
                )
            self._note_use(rows, _has_known_words(run)[run.extras.owners()])
            return run._replace(extras=run.extras._replace(ids=rows))

        return convert

    def _note_use(self, rows: Array, is_trained: Array) -> None:
        """A row that is still at its random start, and has no known word, is no answer."""
        dv, idle = self.dv, rows[~is_trained]
        if len(idle := idle[abs(dv.vectors[idle]).max(1) <= np.float32(1 / dv.vector_size)]):
            dv.allocate_vecattrs([UNUSED], [bool])
            dv.expandos[UNUSED][idle] = True
        if UNUSED in dv.expandos:
            dv._attributes()[UNUSED][rows[is_trained]] = False


def _has_known_words(run: Encoded) -> Array:
    has_words = run.lengths() > 0
    starts = (run.ends - run.lengths())[has_words]
    has_words[has_words] = np.maximum.reduceat(run.ids, starts) >= 0
    return has_words


def _rows_for(integers: Array) -> int:
    rows = int(integers.max(initial=-1)) + 1
    if rows - len(integers) > MOST_GAPS:
        raise ValueError(
            f"an integer tag is a row, so the tag {rows - 1:,} would need that many vectors for at "
            f"most {len(integers):,} tags. Use str(tag), or number the documents from 0."
        )
    if gaps := rows - np.count_nonzero(np.bincount(integers)):
        logger.warning(
            "an integer tag is a row, and %d rows below %d have no document. Searches skip them, "
            "but they take memory; use str(tag), or number the documents from 0.",
            *(gaps, rows),
        )
    return rows
