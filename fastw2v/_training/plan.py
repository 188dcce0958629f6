"""Everything that the compiled loop reads, checked once so that the loop can trust it."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from fastw2v._corpus.vocabulary import keep_probabilities, keep_thresholds
from fastw2v._training._tables import alias_table
from fastw2v._training.settings import Settings
from fastw2v._training.sharing import TICK, Weights, share_out
from fastw2v._training.tree import Paths
from fastw2v._types import Array

NOISE_REUSE = 5
CACHE = 1 << 20  # bytes of output weights that stay in cache without that
SHARED_RATE = 0.25  # a skip-gram block sums its steps, so their rates may add up to this


@dataclass(frozen=True)
class Plan:
    settings: Settings
    vectors: Weights
    word_outputs: Weights | None
    node_outputs: Weights | None
    keep: Array
    locks: Array | None
    noise: Array | None
    paths: Paths | None
    path_steps: Array | None  # twice the node, plus the label
    learn: bool
    measure: bool
    share: int  # the most context words in one skip-gram block
    reuse: int  # how often each noise word drawn is used
    tick: int = TICK
    stop: Array = field(default_factory=lambda: np.zeros(1, np.uint8))


class Arrays(NamedTuple):
    """A model's state, as the user left it."""

    counts: Array
    vectors: Array
    locks: Array
    syn1neg: Array | None
    syn1: Array | None
    paths: Paths | None


def noise_weights(counts: Array, exponent: float) -> Array:
    """Each word's probability as a noise word. One that was never seen is never drawn."""
    seen = counts > 0
    if not seen.any():
        return np.full(len(counts), 1 / len(counts))
    logs = exponent * np.log(counts[seen])
    weights = np.zeros(len(counts))
    weights[seen] = np.exp(logs - logs.max())
    weights /= weights.sum()
    return weights


def make_plan(settings: Settings, arrays: Arrays, rate: float | None, measure: bool) -> Plan:
    """Plan to train at rates up to `rate`, or with None only to measure the loss."""
    counts, paths, learn = arrays.counts, arrays.paths, rate is not None
    rows, chances = len(counts), keep_probabilities(counts, settings.sample)
    frequency = counts * chances / max(counts @ chances, 1e-9)
    contexts = settings.window * (1 if settings.shrink_windows else 2) + 1

    def weights(name: str, array: Array | None, uses: Array, pairs: int) -> Weights:
        checked = _checked(name, array, (len(uses), settings.vector_size), learn)
        return share_out(checked, uses, pairs * (rate or 0), settings.workers)

    vectors = weights("wv.vectors", arrays.vectors, frequency * contexts, 6)
    pairs = max(contexts if settings.sg else 1, 6)
    word_outputs = node_outputs = noise = steps = None
    if settings.negative:
        drawn = noise_weights(counts, settings.ns_exponent)
        noise = alias_table(drawn)
        uses = frequency + settings.negative * drawn
        word_outputs = weights("syn1neg", arrays.syn1neg, uses, pairs)
    if paths is not None:
        nodes = 0 if arrays.syn1 is None else len(arrays.syn1)
        if len(paths.starts) != rows + 1 or paths.nodes.max(initial=0) >= nodes:
            raise ValueError("the tree does not fit the words and syn1; call init_weights()")
        visits = np.bincount(paths.nodes, frequency.repeat(np.diff(paths.starts)), nodes)
        node_outputs = weights("syn1", arrays.syn1, visits, pairs)
        steps = paths.nodes.astype(np.uint32) * 2 + (1 - paths.codes)
    return Plan(
        settings=settings,
        vectors=vectors,
        word_outputs=word_outputs,
        node_outputs=node_outputs,
        keep=keep_thresholds(chances),
        locks=_locks(arrays.locks, rows),
        noise=noise,
        paths=paths,
        path_steps=steps,
        learn=learn,
        measure=measure,
        share=max(1, int(SHARED_RATE / max(rate or 0, 0.01))),
        reuse=NOISE_REUSE if vectors.array.nbytes > CACHE else 1,
    )


def _checked(name: str, array: Array | None, shape: tuple[int, int], writable: bool) -> Array:
    """A view of `array` that is safe for the kernels. Nobody else can reshape a view."""
    if array is None or array.shape != shape:
        raise ValueError(
            f"{name} has shape {getattr(array, 'shape', None)}, but the vocabulary and "
            f"vector_size need {shape}. Assign a matching array, or call init_weights()."
        )
    if array.dtype != np.float32 or not (array.flags.c_contiguous and array.flags.aligned):
        raise ValueError(f"{name} must be a C-ordered float32 array")
    if writable and not array.flags.writeable:
        raise ValueError(f"{name} is read-only. To train, load without mmap='r' or assign a copy.")
    return array.view()


def _locks(factors: Array, rows: int) -> Array | None:
    factors = np.asarray(factors, np.float32).ravel()
    if not len(factors) or not np.isfinite(factors).all():
        raise ValueError("wv.vectors_lockf must hold at least one number, and only finite ones")
    return None if (factors == 1).all() else np.resize(factors, rows)
