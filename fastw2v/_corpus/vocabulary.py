"""From raw counts to the words that a model keeps."""

from collections import Counter
from collections.abc import Iterator, Mapping, MutableMapping
from itertools import compress
from typing import Any, NamedTuple

import numpy as np

from fastw2v._corpus.lexicons import adding_to
from fastw2v._inputs import as_sentence, key_list, log_missing, present_tokens
from fastw2v._types import Array, Key, Sentences, TrimRule

RULE_DEFAULT, RULE_DISCARD, RULE_KEEP = 0, 1, 2
NULL_WORD = "\0"


def keep_vocab_item(
    word: Key, count: int, min_count: int, trim_rule: TrimRule | None = None
) -> bool:
    """Whether to keep a word: as `trim_rule` says, or else if it reaches `min_count`.

    Parameters
    ----------
    word : hashable
    count, min_count : int
    trim_rule : callable, optional
        As in `build_vocab`.

    Returns
    -------
    bool
    """
    verdict = trim_rule(word, count, min_count) if trim_rule else RULE_DEFAULT
    return bool(verdict == RULE_KEEP or (verdict != RULE_DISCARD and count >= min_count))


def prune_vocab(
    vocab: MutableMapping[Key, int], min_reduce: int, trim_rule: TrimRule | None = None
) -> int:
    """Remove the words counted fewer than `min_reduce` times, and return their total count.

    Parameters
    ----------
    vocab : dict
        Each word's count. It is changed in place.
    min_reduce : int
    trim_rule : callable, optional
        As in `build_vocab`.

    Returns
    -------
    int
    """
    dropped = [w for w, n in vocab.items() if not keep_vocab_item(w, n, min_reduce, trim_rule)]
    return sum(vocab.pop(word) for word in dropped)


class Counts(NamedTuple):
    """Tokens in the order first seen, and how often each occurs."""

    keys: list[Key]
    counts: Array

    @classmethod
    def of(cls, raw: Mapping[Key, Any]) -> "Counts":
        counts = np.fromiter(raw.values(), np.float64, len(raw))
        if not (valid := (counts >= 0) & (counts < 2**63)).all():
            word = list(raw)[valid.argmin()]
            raise ValueError(f"the count of {word!r} is {raw[word]}; counts must be 0 or more")
        # Rounding up keeps a word with a fractional weight from becoming one that never occurs.
        return cls(list(raw), np.ceil(counts).astype(np.int64))

    def where(self, kept: Array) -> "Counts":
        return Counts(list(compress(self.keys, kept.tolist())), self.counts[kept])

    def items(self) -> Iterator[tuple[Key, int]]:
        return zip(self.keys, self.counts.tolist(), strict=True)


def plain_counts(counts: Any) -> dict[Key, Any]:
    """A user's mapping or Series of counts, without that of a missing value."""
    counts = dict(counts)
    pairs = zip(key_list(counts, "word_freq"), counts.values(), strict=True)
    return {key: count for key, count in pairs if key is not None}


def count_capped(
    sentences: Sentences, cap: int, trim_rule: TrimRule | None
) -> tuple[Counts, int, int]:
    """Count in order, pruning with a rising floor whenever more than `cap` words are held."""
    counts: Counter[Key] = Counter()
    tokens = read = missing = 0
    floor = 1
    for sentence in sentences:
        words = present_tokens(sentence := as_sentence(sentence))
        missing += len(sentence) - len(words)
        counts.update(words)
        tokens, read = tokens + len(words), read + 1
        if len(counts) > cap:
            prune_vocab(counts, floor, trim_rule)
            floor += 1
    log_missing(missing)
    return Counts.of(counts), tokens, read


def select(
    raw: Counts, min_count: int, most: int | None, trim_rule: TrimRule | None
) -> tuple[Array, int]:
    """A mask of the words that reach `min_count`, and that count, raised to leave only `most`."""
    if most is not None and most < len(raw.keys):
        min_count = max(min_count, int(-np.partition(-raw.counts, most)[most]) + 1)
    if trim_rule is None:
        return raw.counts >= min_count, min_count
    kept = [keep_vocab_item(word, count, min_count, trim_rule) for word, count in raw.items()]
    return np.array(kept, bool), min_count


def by_falling_count(counts: Array) -> Array:
    """gensim's row order: among equal counts, the word first seen later comes first."""
    return np.argsort(counts, kind="stable")[::-1]


def in_rows(chosen: Counts, null_word: int, sort: int) -> Counts:
    keys, counts = chosen
    if null_word and NULL_WORD not in keys:
        keys, counts = [*keys, NULL_WORD], np.append(counts, 1)
    if sort:
        order = by_falling_count(counts)
        keys, counts = np.fromiter(keys, object, len(keys))[order].tolist(), counts[order]
    return Counts(keys, counts)


def merge(
    keys: list[Key], counts: Array, key_to_index: Mapping[Key, int], more: Counts
) -> tuple[list[Key], Array]:
    """Add counts to the known words, and append the others."""
    rows = np.array([key_to_index.get(key, -1) for key in more.keys], np.int64)
    new = rows < 0
    merged = np.concatenate([counts, more.counts[new]])
    merged[rows[~new]] += more.counts[~new]
    return keys + list(compress(more.keys, new.tolist())), merged


def combined(parts: list[Counts]) -> Counts:
    """The counts of several corpora, as if they had been read one after another."""
    index: dict[Key, int] = {}
    places = [adding_to(index)(part.keys) for part in parts]
    counts = np.zeros(len(index), np.int64)
    for place, part in zip(places, parts, strict=True):
        counts[place] += part.counts
    return Counts(list(index), counts)


def keep_probabilities(counts: Array, sample: float) -> Array:
    """The chance that subsampling keeps each word."""
    if not sample:
        return np.ones(len(counts))
    # From 1 up, `sample` is the count at which dropping starts: there sqrt(r) + r reaches 1.
    threshold = sample * counts.sum() if sample < 1 else int(sample * (3 + 5**0.5) / 2)
    ratio = np.divide(threshold, counts, out=np.ones(len(counts)), where=counts > 0)
    chances: Array = np.minimum(1, np.sqrt(ratio) + ratio)
    return chances


def keep_thresholds(chances: Array) -> Array:
    """The same chances as bounds for 32 random bits."""
    return (chances * (2**32 - 1)).astype(np.uint32)
