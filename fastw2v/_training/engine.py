"""Handing batches to the compiled loop, to train on them or to score them."""

import logging
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from fastw2v import _kernels
from fastw2v._checks import real_number
from fastw2v._corpus.batches import Encoded, batches, growing
from fastw2v._corpus.lexicons import rows_in
from fastw2v._corpus.sources import Source, as_source
from fastw2v._corpus.tagged import Tagged, as_documents
from fastw2v._threads import Crew
from fastw2v._training.call import Call, Outcome, divergence
from fastw2v._training.plan import Plan, make_plan
from fastw2v._types import Array, Sentences
from fastw2v._weights import tree
from fastw2v._weights.weights import Weights

logger = logging.getLogger("fastw2v.models.word2vec")


class Job(NamedTuple):
    plan: Plan
    batch: Any
    rates: tuple[float, float]  # at the batch's start and end
    next_rate: float
    seed: int


def with_tag_rows(weights: Weights, source: Source, runs: Iterable[Encoded]) -> Iterable[Encoded]:
    if weights.tags and isinstance(source, Tagged):
        return map(weights.tags.to_rows(source.names), runs)
    return runs


def train_encoded(job: Job) -> Outcome:
    batch: Encoded = job.batch
    kept, loss, predictions, diverged = _kernels.active.train_batch(
        job.plan, batch, job.rates, job.seed
    )
    if diverged:
        raise divergence(job.rates[0])
    return Outcome(kept, len(batch.ids), loss, predictions, job.next_rate)


@contextmanager
def crew_for(plan: Plan) -> Iterator[Crew]:
    with plan.in_use(), Crew(plan.settings.workers) as crew:
        try:
            yield crew
        except BaseException:
            plan.stop[0] = True  # the threads leave their batches at the next window
            raise


def score(weights: Weights, runs: Iterable[Encoded]) -> Array:
    """Each sentence's log-probability with full windows, which is minus its loss."""
    plan = make_plan(weights, 0, learn=False, negative=0, shrink_windows=False)

    def losses(batch: Encoded) -> Array:
        each = np.zeros(len(batch.ends))
        if _kernels.active.train_batch(plan, batch, (0, 0), 0, each)[-1]:
            raise FloatingPointError("a weight is NaN or huge; alpha may have been too high")
        return each

    with crew_for(plan) as crew:
        found = crew.stream(losses, batches(runs, growing(plan.settings.batch_words)))
        return 0 - np.concatenate([np.empty(0), *found], dtype="f")


def choose_tree(call: Call) -> None:
    """Keep a `.bin` file's `syn1` if, on fastText's tree or gensim's, it beats zeros."""
    model, outputs = call.weights.model, call.weights.outputs
    vars(model).update(negative=0)  # every file has one, which fastText ignores under this loss
    vars(model).pop("syn1neg", None)
    runs = call.corpus.rows(model.wv.key_to_index)
    sample = list(islice(runs, 1))
    deque(runs, 0)  # the rest is kept for training

    def fit() -> float:
        return float(sum(call.cluster.allgather(score(call.weights, sample).sum())))

    loaded, usual, model.syn1 = model.syn1, outputs.present_tree(), np.zeros_like(model.syn1)
    blank, model.syn1 = fit(), loaded
    if fit() < blank:
        outputs.set_tree(*tree.heap_tree(call.weights.counts()))
        if fit() <= blank:
            logger.warning("the loaded syn1 predicts worse than zeros, so it starts afresh")
            outputs.set_tree(*usual)
            model.syn1 = np.zeros_like(loaded)


@dataclass
class JobState:
    """What an override of `_do_train_job` receives as `inits`, and hands back to the base."""

    plan: Plan
    seed: int
    loss: float = 0.0
    predictions: int = 0


def train_job(weights: Weights, sentences: Sentences, alpha: float, inits: Any) -> tuple[int, int]:
    """`_do_train_job`: train on raw sentences at one rate, and return the tokens kept and read."""
    model, rate = weights.model, real_number("alpha", alpha)
    if not isinstance(inits, JobState):  # outside `train`
        state = JobState(make_plan(weights, rate), int(model.random.randint(1 << 31)))
        with state.plan.in_use():
            counts = train_job(weights, sentences, rate, state)
        model.running_training_loss += state.loss if model.compute_loss else 0
        weights.publish()
        return counts
    kept = read = 0
    source = as_documents(as_source(sentences)) if weights.tags else as_source(sentences)
    for run in with_tag_rows(weights, source, source.runs(rows_in(model.wv.key_to_index))):
        outcome = train_encoded(Job(inits.plan, run, (rate, rate), rate, inits.seed))
        kept, read = kept + outcome.kept, read + outcome.read
        inits.loss += outcome.loss
        inits.predictions += outcome.predictions
        inits.seed = (inits.seed + (1 << 40)) % (1 << 64)  # clear of the other batches' seeds
    return kept, read
