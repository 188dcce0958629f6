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
from fastw2v._weights.settings import Settings
from fastw2v._weights.tree import Paths
from fastw2v._weights.weights import Weights

NOISE_REUSE = 5
WINDOWS_LAG, DOCUMENTS_LAG = 23, 1021
FRESH_DRAWS, FRESH_DRAWS_FOR_TAGS = 400, 2000  # of the average word, before noise is reused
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
    tags: Table | None  # of documents
    tag_locks: Array | None
    tag_slots: int
    reads_words: bool
    null_word: int  # the row that pads a concatenated input, or -1
    pairs: bool  # whether each sentence is an input and its output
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
    group_size: int  # the most single inputs that are trained together
    merge_every: int  # positions; 0 without private rows
    reuse: int = 1  # how often each noise word drawn is used
    stop: Array = field(default_factory=lambda: np.zeros(1, np.uint8))

    @property
    def matrices(self) -> dict[str, Table]:
        return {name: table for name, table in vars(self).items() if isinstance(table, Table)}

    @property
    def lag(self) -> int:
        """Fresh noise words between two uses of one, which should not meet the same input."""
        return DOCUMENTS_LAG if self.tags else WINDOWS_LAG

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
            shared: Any = {name: t._replace(private=range(0)) for name, t in self.matrices.items()}
            return replace(self, merge_every=0, **shared)
        words, settings = len(self.keep), self.settings
        is_large = 4 * words * settings.layer_size > CACHE
        draws = FRESH_DRAWS_FOR_TAGS if self.tags else FRESH_DRAWS
        if is_large and tokens * settings.negative > draws * words:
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


def _all_kept(counts: Array) -> Array:
    return np.full(len(counts), ALWAYS_KEPT, np.uint32)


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
    # Not a matrix product, whose rounding could depend on the number of cores.
    return float((frequency[owners] * shares * _ngram_uses(frequency, words)[words.buckets]).sum())


class Bounds(NamedTuple):
    """How many steps may be taken from stale scores. `Plan` describes the fields."""

    block_size: int
    group_size: int
    most_unseen: int
    most_delay: float


def _bounds(
    settings: Settings, rate: float, overlap: float, busiest_noise: float, may_repeat: bool
) -> Bounds:
    """`may_repeat` says whether the inputs of a group can all be one row, as a tag is."""
    # Different words may take few such steps if they have many rows in common.
    steps, bearable = 1 / max(rate, 0.01), REPEATED_RATE / max(overlap, 1e-9)
    most_unseen = max(1, int(min(POOLED_RATE, bearable) * steps))
    is_safe = not overlap or settings.contexts * max(settings.sides) < most_unseen
    # A group's noise words are scored together, and a frequent one would be there often.
    may_group = _kernels.active.GROUP * busiest_noise <= BLOCK_RATE * steps
    block_size = max(1, int(min(BLOCK_RATE, bearable) * steps))
    return Bounds(
        block_size=block_size,
        group_size=(block_size if may_repeat else _kernels.active.GROUP) if may_group else 1,
        most_unseen=0 if is_safe else most_unseen,
        most_delay=DELAYED_RATE / (1 + 2 * settings.contexts * overlap) if may_group else -1,
    )


def make_plan(
    weights: Weights,
    rate: float,
    measure_every: int = 1,
    learn: bool = True,
    pairs: bool = False,
    **changes: Any,
) -> Plan:
    """Plan to train at rates up to `rate`. Without `learn`, the model's tables stay as they are."""
    with weights.in_step():
        if pairs:
            changes |= {"sg": True, "window": (1, 0)}
        settings = replace(weights.settings(), **changes)
        return _Planner(weights, settings, rate, learn).plan(measure_every, pairs)


class _Planner:
    def __init__(self, weights: Weights, settings: Settings, rate: float, learn: bool) -> None:
        self.weights, self.settings, self.rate, self.learn = weights, settings, rate, learn
        self.inputs, self.memo = weights.for_training(), weights.tracking.memo
        self.counts, thins = weights.counts(), learn or rate > 0  # scoring takes every word
        self.keep = weights.keep_thresholds(settings.sample) if thins else _all_kept(self.counts)
        self.paths = weights.outputs.paths() if settings.hs else None
        self.frequency, self.visits = self.memo(_uses, self.counts, self.keep, self.paths)
        each_word = settings.reads_words and (settings.sg or settings.concat)
        self.pairs = max(settings.contexts if each_word else 1, USUAL_PAIRS)
        shares_rows = learn and not settings.deterministic
        self.sharing = Sharing.of(self.pairs, rate, settings.workers if shares_rows else 1)

    def plan(self, measure_every: int, pairs: bool) -> Plan:
        settings, inputs = self.settings, self.inputs
        sizes = len(self.counts), inputs.ngrams.bucket if inputs.ngrams else 0
        tables = tuple(
            checked_matrix(name, array, (rows, settings.vector_size), self.learn)
            for (name, array), rows in zip(inputs.arrays.items(), sizes, strict=False)
        )
        vectors, locks, groups = self._vectors(tables[0])
        overlap = self.memo(_overlap, self.frequency, groups) if groups else 0
        drawn, noise = np.zeros(1), None
        if settings.negative:
            drawn, noise = self.memo(_noise, self.weights.noise_counts(), settings.ns_exponent)
        busiest, may_repeat = settings.negative * drawn.max(), pairs or bool(self.weights.tags)
        tags, tag_locks = self._tags()
        return Plan(
            settings=settings,
            vectors=vectors,
            word_outputs=self._word_outputs(drawn),
            node_outputs=self._node_outputs(),
            tags=tags,
            tag_locks=tag_locks,
            tag_slots=settings.tag_slots,
            reads_words=settings.reads_words,
            null_word=self.weights.null_row() if settings.concat else -1,
            pairs=pairs,
            keep=self.keep,
            locks=locks,
            noise=noise,
            paths=self.paths,
            groups=groups,
            tables=tables,
            learn=self.learn,
            merge_every=self.sharing.period,
            measure_every=measure_every,
            **_bounds(settings, self.rate, overlap, busiest, may_repeat)._asdict(),
        )

    def _vectors(self, own: Array) -> tuple[Table, Array | None, Groups | None]:
        inputs, contexts, groups = self.inputs, self.settings.contexts, None
        locks, ngram_locks = [*(inputs.locks if self.learn else ()), None, None][:2]
        if inputs.ngrams is None:
            uses = self.frequency * contexts * self.settings.reads_words
            if self.settings.concat:  # in short sentences it fills most of the window
                uses[self.weights.null_row()] = contexts
            table = self.sharing.table(own, uses, USUAL_PAIRS, is_output=False)
        elif self.settings.concat:
            raise ValueError("concat=True is for Word2Vec, whose words each have one row")
        else:
            groups = self.memo(group_rows, inputs.ngrams, locks, ngram_locks)
            locks, means = groups.locks, zeros((len(groups.sizes), whole_lines(own.shape[1])))
            uses = self.memo(_ngram_uses, self.frequency, groups.of_words)  # once for a whole stay
            table = self.sharing.table(means, uses, contexts * USUAL_PAIRS, is_output=False)
        # Merging all the rows of a wide window would cost more than it saves.
        if contexts > self.sharing.period or not self.settings.reads_words:
            table = table._replace(private=range(0))
        return table, locks, groups

    def _outputs(self, name: str, rows: int) -> Array:
        array = getattr(self.weights.model, name)
        return checked_matrix(name, array, (rows, self.settings.layer_size), self.learn)

    def _word_outputs(self, drawn: Array) -> Table | None:
        rows = len(self.counts)
        if self.settings.softmax:  # it uses every row, but moves each by about its frequency
            load = np.maximum(2 * self.frequency, 1 / 32) * self.pairs
            # Every position writes all rows, so each thread needs its own.
            private = range(rows if self.sharing.safe else 0)
            return Table(self._outputs("syn1neg", rows), load, private)
        if not self.settings.negative:
            return None
        uses = self.frequency + self.settings.negative * drawn
        return self.sharing.table(self._outputs("syn1neg", rows), uses, self.pairs, True)

    def _node_outputs(self) -> Table | None:
        if self.paths is None:
            return None
        nodes = self._outputs("syn1", max(self.paths.nodes, len(self.weights.model.syn1), 1))
        return self.sharing.table(nodes, self.visits, self.pairs, True)

    def _tags(self) -> tuple[Table | None, Array | None]:
        if not (self.learn and (tags := self.weights.tags)):
            return None, None
        array, locks = tags.for_training()
        shape = len(tags.dv), self.settings.vector_size
        # A tag is in every window of its document, however rare it is in the corpus.
        load = np.broadcast_to(float(USUAL_PAIRS), len(array))
        return Table(checked_matrix("dv.vectors", array, shape, True), load), locks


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
