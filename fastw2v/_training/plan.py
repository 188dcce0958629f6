"""Everything that the compiled loop reads, checked once so that the loop can trust it."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from fastw2v import _kernels
from fastw2v._arrays import whole_lines, with_padding, zeros
from fastw2v._corpus.subwords import Ngrams
from fastw2v._training.sharing import Sharing, Table
from fastw2v._types import Array
from fastw2v._vectors.store import ALWAYS_KEPT
from fastw2v._weights._tables import alias_table
from fastw2v._weights.groups import Groups, group_rows
from fastw2v._weights.inputs import InputTables
from fastw2v._weights.settings import Settings
from fastw2v._weights.tree import Paths
from fastw2v._weights.weights import Weights

NOISE_REUSE = 5
FRESH_DRAWS = 400
SETTLING = 20_000  # tokens, after which the busiest rows move slowly
CACHE = 1 << 20  # bytes of output weights that stay in cache without reuse
USUAL_PAIRS = 6  # that train a row each time it is used, at the default settings
BLOCK_RATE = 0.25  # a skip-gram block sums its steps, so their rates may add up to this
POOLED_RATE = 2.5  # the summed rate of the steps that a window may hold back from its n-grams
DELAYED_RATE = 6.0  # the same for running sums, whose windows each hold back a share of a step
REPEATED_RATE = 0.05  # the summed rate of steps that one input may take from one score


@dataclass(frozen=True)
class Plan:
    settings: Settings
    vectors: Table
    word_outputs: Table | None
    node_outputs: Table | None
    keep: Array
    locks: Array | None
    noise: Array | None
    paths: Paths | None
    groups: Groups | None  # for FastText, whose `vectors` are their means
    tables: tuple[Array, ...]  # the rows that those stand for
    most_unseen: int  # steps that a window may hold back from its n-grams; 0 for any
    most_delay: float  # the summed rate of steps that running sums may hold back
    learn: bool
    measure_every: int  # the loss is measured at one position in this many; a power of two
    block_size: int  # the most context words in one skip-gram block
    merge_every: int  # positions; 0 without private rows
    reuse: int = 1  # how often each noise word drawn is used
    stop: Array = field(default_factory=lambda: np.zeros(1, np.uint8))

    @property
    def matrices(self) -> list[Table]:
        every = self.vectors, self.word_outputs, self.node_outputs
        return [weights for weights in every if weights is not None]

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """The loop may run only inside this, which loads FastText's means and stores them."""
        if self.groups is None:
            yield
            return
        means = self.vectors.array[:, : self.settings.vector_size]
        means[:] = before = self.groups.means(*self.tables)
        try:
            yield
        finally:
            if self.learn:
                self.groups.hand_back(np.subtract(means, before, before), *self.tables)

    def after(self, tokens: int) -> "Plan":
        """The plan for a batch that follows this many tokens.

        Reusing noise words keeps their rows in cache, but moves each in bursts. That slows the
        start of training, so it waits until the average word has been drawn many times.

        Private rows wait too. Until a row has settled, every thread would make the same large
        correction to its copy, and their sum would overshoot. The softmax's rows barely move.
        """
        if tokens < SETTLING and self.merge_every and not self.settings.softmax:
            names = [name for name, table in vars(self).items() if isinstance(table, Table)]
            shared = {name: getattr(self, name)._replace(private=range(0)) for name in names}
            return replace(self, merge_every=0, **shared)
        array = self.vectors.array
        if array.nbytes > CACHE and tokens * self.settings.negative > FRESH_DRAWS * len(array):
            return replace(self, reuse=NOISE_REUSE)
        return self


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


def _noise(counts: Array, exponent: float) -> tuple[Array, Array]:
    chances = noise_weights(counts, exponent)
    return chances, alias_table(chances)


def _uses(counts: Array, keep: Array, paths: Paths | None) -> tuple[Array, Array]:
    """The share of positions that hold each word, and that visit each node of the tree."""
    kept = counts * (keep + 1.0)
    words = kept / max(kept.sum(), 1) + 1e-18  # a word that was never counted may yet occur
    if paths is None:
        return words, words[:0]
    return words, np.bincount(paths.steps >> 1, words.repeat(np.diff(paths.starts)))


def _ngram_uses(frequency: Array, ngrams: Ngrams) -> Array:
    return np.bincount(ngrams.buckets, frequency.repeat(np.diff(ngrams.starts)))


def _overlap(frequency: Array, groups: Groups) -> float:
    """The share of its rows that a word has in common with another, both drawn by frequency."""
    words = groups.of_words
    owners = np.arange(len(frequency)).repeat(np.diff(words.starts))
    shares = groups.weights / np.bincount(owners, groups.weights)[owners]
    return float((frequency[owners] * shares) @ _ngram_uses(frequency, words)[words.buckets])


class Bounds(NamedTuple):
    """How many steps may be taken from stale scores. `Plan` describes the fields."""

    block_size: int
    most_unseen: int
    most_delay: float


def _bounds(settings: Settings, rate: float, overlap: float, busiest_noise: float) -> Bounds:
    # Different words may take few such steps if they have many rows in common.
    steps, bearable = 1 / max(rate, 0.01), REPEATED_RATE / max(overlap, 1e-9)
    most_unseen = max(1, int(min(POOLED_RATE, bearable) * steps))
    is_safe = not overlap or settings.contexts * max(settings.sides) < most_unseen
    # A group's noise words are scored together, and a frequent one would be there often.
    may_group = _kernels.active.GROUP * busiest_noise <= BLOCK_RATE * steps
    return Bounds(
        block_size=max(1, int(min(BLOCK_RATE, bearable) * steps)),
        most_unseen=0 if is_safe else most_unseen,
        most_delay=DELAYED_RATE / (1 + 2 * settings.contexts * overlap) if may_group else -1,
    )


def make_plan(weights: Weights, rate: float | None, measure_every: int = 1, **changes: Any) -> Plan:
    """Plan to train at rates up to `rate`, or with None only to measure the loss."""
    with weights.in_step():
        settings = replace(weights.settings(), **changes)
        return _plan(weights, weights.for_training(), settings, rate, measure_every)


def _plan(
    weights: Weights,
    inputs: InputTables,
    settings: Settings,
    rate: float | None,
    measure_every: int,
) -> Plan:
    model, memo = weights.model, weights.tracking.memo
    counts, learn = weights.counts(), rate is not None
    rows, paths = len(counts), weights.outputs.paths() if settings.hs else None
    keep = weights.keep_thresholds(settings.sample) if learn else np.full(rows, ALWAYS_KEPT, "u4")
    frequency, visits = memo(_uses, counts, keep, paths)
    contexts = settings.contexts
    pairs = max(contexts if settings.sg else 1, USUAL_PAIRS)
    sharing = Sharing.of(pairs, rate or 0, settings.workers)

    def checked(name: str, array: Array | None, rows: int) -> Array:
        return checked_matrix(name, array, (rows, settings.vector_size), learn)

    locks, ngram_locks = [*(inputs.locks if learn else ()), None, None][:2]
    word_outputs = node_outputs = noise = groups = None
    sizes = rows, inputs.ngrams.bucket if inputs.ngrams else 0
    tables = tuple(map(checked, inputs.arrays, inputs.arrays.values(), sizes))
    overlap = 0.0
    if inputs.ngrams is None:
        vectors = sharing.table(tables[0], frequency * contexts, USUAL_PAIRS, is_output=False)
    else:
        groups = memo(group_rows, inputs.ngrams, locks, ngram_locks)
        locks, means = groups.locks, zeros((len(groups.sizes), whole_lines(settings.vector_size)))
        uses = memo(_ngram_uses, frequency, groups.of_words)  # once for a word's whole stay
        overlap = memo(_overlap, frequency, groups)
        vectors = sharing.table(means, uses, contexts * USUAL_PAIRS, is_output=False)
    if contexts > sharing.period:  # merging them all would cost more than it saves
        vectors = vectors._replace(private=range(0))
    if settings.softmax:  # it uses every row, but moves each by little more than its frequency
        load = np.maximum(2 * frequency, 1 / 32) * pairs
        word_outputs = Table(checked("syn1neg", model.syn1neg, rows), load)
        if sharing.safe:  # every position writes all rows, so each thread needs its own
            word_outputs = word_outputs._replace(private=range(rows))
    if settings.negative:
        drawn, noise = memo(_noise, counts, settings.ns_exponent)
        uses = frequency + settings.negative * drawn
        word_outputs = sharing.table(checked("syn1neg", model.syn1neg, rows), uses, pairs, True)
    if paths is not None:
        nodes = checked("syn1", model.syn1, max(paths.nodes, len(model.syn1), 1))
        node_outputs = sharing.table(nodes, visits, pairs, True)
    busiest_noise = settings.negative * drawn.max() if settings.negative else 0
    return Plan(
        settings=settings,
        vectors=vectors,
        word_outputs=word_outputs,
        node_outputs=node_outputs,
        keep=keep,
        locks=locks,
        noise=noise,
        paths=paths,
        groups=groups,
        tables=tables,
        learn=learn,
        merge_every=sharing.period,
        measure_every=measure_every,
        **_bounds(settings, rate or 0, overlap, busiest_noise)._asdict(),
    )


def checked_matrix(name: str, array: Array | None, shape: tuple[int, int], writable: bool) -> Array:
    """A view of `array` that is safe for the kernels. Nobody else can reshape a view."""
    if array is None or array.shape != shape:
        raise ValueError(
            f"{name} has shape {getattr(array, 'shape', None)}, but the vocabulary and "
            f"vector_size need {shape}. Assign a matching array, or call build_vocab."
        )
    whole: Array = with_padding(array)
    if whole.dtype != np.float32 or not (whole.flags.c_contiguous and whole.flags.aligned):
        raise ValueError(f"{name} must be a C-ordered float32 array")
    if writable and not array.flags.writeable:
        raise ValueError(f"{name} is read-only. To train, load without mmap='r' or assign a copy.")
    return whole.view()
