"""Vectors for new documents, from the training loop with the model's own tables frozen."""

import logging
from collections.abc import Iterable
from dataclasses import replace
from operator import is_
from typing import Any, NamedTuple

import numpy as np

from fastw2v import _kernels
from fastw2v._checks import real_number, whole_number
from fastw2v._corpus.batches import Encoded, batches
from fastw2v._corpus.lexicons import rows_in
from fastw2v._corpus.sources import as_source
from fastw2v._corpus.tagged import as_documents
from fastw2v._inputs import token_list
from fastw2v._training.call import divergence
from fastw2v._training.engine import crew_for
from fastw2v._training.plan import Plan, make_plan
from fastw2v._training.run import passes
from fastw2v._types import Array, Key
from fastw2v._weights.weights import Weights

logger = logging.getLogger("fastw2v.models.doc2vec")

BATCH = 1 << 12  # tokens


class _Planned(NamedTuple):
    """A plan takes longer to make than a document does to infer, so the latest is kept."""

    arguments: tuple[Any, ...]
    sources: list[Any]  # the attributes that it was made from
    plan: Plan
    rates: Array


def _sources(model: Any) -> list[Any]:
    wv = model.wv
    edit = getattr(wv, "_last_edit", None)
    return [*vars(model).values(), edit, wv.vectors, wv.index_to_key, *wv.expandos.values()]


def _planned(weights: Weights, alpha: Any, min_alpha: Any, epochs: Any) -> _Planned:
    model, arguments = weights.model, (alpha, min_alpha, epochs)
    latest: _Planned | None = weights.tracking.inference
    if latest and latest.arguments == arguments and all(map(is_, latest.sources, _sources(model))):
        return latest
    if not len(model.wv.vectors):
        raise RuntimeError("inference needs a vocabulary; call build_vocab and train first")
    first = real_number("alpha", model.alpha if alpha is None else alpha, 0)
    last = max(real_number("min_alpha", model.min_alpha if min_alpha is None else min_alpha), 0)
    count = passes(weights, model.epochs, model.corpus_total_words) if epochs is None else epochs
    rates = np.linspace(first, last, whole_number("epochs", count, 1))
    plan = make_plan(weights, max(first, last, 1e-9), 0, learn=False, dbow_words=False)
    weights.tracking.inference = latest = _Planned(arguments, _sources(model), plan, rates)
    return latest


def _infer(plan: Plan, rates: Array, batch: Encoded) -> Array:
    vectors = np.empty((len(batch.ends), plan.settings.vector_size), np.float32)
    if _kernels.active.infer_batch(plan, batch, rates, vectors):
        raise divergence(rates.max())
    return vectors


def infer_one(weights: Weights, words: Iterable[Key], *schedule: Any) -> Array:
    _, _, plan, rates = _planned(weights, *schedule)
    ids = rows_in(weights.model.wv.key_to_index)(token_list(words, "doc_words"))
    if not len(ids) or (ids[0] < 0 and ids.max() < 0):
        logger.warning("none of the document's words is known, so its vector means nothing")
    vector: Array = _infer(plan, rates, Encoded(ids, np.array([len(ids)], np.int64)))[0]
    return vector


def infer_many(weights: Weights, documents: Any, *schedule: Any) -> Array:
    _, _, plan, rates = _planned(weights, *schedule)
    plan, blank = replace(plan, stop=np.zeros(1, np.uint8)), []
    runs = as_documents(as_source(documents)).word_runs(rows_in(weights.model.wv.key_to_index))

    def infer(batch: Encoded) -> Array:
        blank.append(np.count_nonzero(batch.where(batch.ids >= 0).lengths() == 0))
        return _infer(plan, rates, batch)

    with crew_for(plan) as crew:
        parts = list(crew.stream(infer, batches(runs, lambda _: BATCH), depth=4))
    if sum(blank):
        logger.warning("%d documents have no known word, so their vectors mean nothing", sum(blank))
    return np.concatenate([np.empty((0, plan.settings.vector_size), np.float32), *parts])
