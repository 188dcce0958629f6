"""The counts behind `Phrases`: of words, and of the candidates that `_pairs.pyx` describes."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from fastw2v._arrays import grown
from fastw2v._corpus._pairs import list_pairs
from fastw2v._corpus._tokens import tally
from fastw2v._corpus.batches import Encoded
from fastw2v._corpus.lexicons import adding_to
from fastw2v._types import Array, Key

FIRST_HEAD = 1 << 31
LOW = (1 << 32) - 1
BUFFER = 1 << 24  # the fewest pairs that are sorted and merged at once


class PhraseCounts:
    def __init__(self, connectors: frozenset[str], cap: int) -> None:
        self.connectors, self.cap = connectors, cap
        self.index: dict[str, int] = {}
        self.heads: dict[int, int] = {}
        self.word_counts = np.zeros(0, np.int64)
        self.pairs = np.zeros(0, np.uint64)  # sorted
        self.pair_counts = np.zeros(0, np.int64)
        self.floor = 1  # entries that were rarer than this have been dropped
        self.surplus = 0  # entries that a gensim model counted as one with another
        self._connects = np.zeros(0, np.uint8)
        self._waiting: list[Array] = []
        self._held = 0

    def ids_of(self, tokens: list[Key]) -> Array:
        for token in tokens:
            if not isinstance(token, str):
                raise TypeError(f"phrases are made of strings, not {type(token).__name__}")
        ids = adding_to(self.index)(tokens)
        self.word_counts = grown(self.word_counts, len(self.index))
        self._connects = grown(self._connects, len(self.index))
        self._connects[[self.index[word] for word in self.connectors if word in self.index]] = 1
        return ids

    def add(self, run: Encoded) -> None:
        tally(run.ids, self.word_counts)
        self._waiting.append(list_pairs(*run, self._connects, self.heads))
        self._held += len(run.ids) + 16  # for each array's own size
        if self._held > max(BUFFER, len(self.pairs)):
            self.settle()

    def settle(self) -> None:
        """Merge the waiting pairs in. Sorting beats a hash table, which would miss the cache."""
        if not self._waiting:
            return
        pairs, counts = np.unique(np.concatenate(self._waiting), return_counts=True)
        if len(self.pairs):
            places = self.pairs.searchsorted(pairs)
            known = self.pairs.take(places, mode="clip") == pairs
            summed = self.pair_counts.copy()
            summed[places[known]] += counts[known]
            pairs = np.insert(self.pairs, places[~known], pairs[~known])
            counts = np.insert(summed, places[~known], counts[~known])
        self.pairs, self.pair_counts, self._waiting, self._held = pairs, counts, [], 0
        self.word_counts[self._connects.view(bool)] = 0
        if len(self) > self.cap:
            self._prune()

    def _prune(self) -> None:
        every = np.concatenate([self.word_counts, self.pair_counts])
        floor = int(-np.partition(-every, self.cap)[self.cap]) + 1
        kept = self.pair_counts >= floor
        self.pairs, self.pair_counts = self.pairs[kept], self.pair_counts[kept]
        self.word_counts[self.word_counts < floor] = 0
        self.floor, self.surplus = max(self.floor, floor), 0

    def __len__(self) -> int:
        self.settle()
        return int(np.count_nonzero(self.word_counts)) + len(self.pairs) - self.surplus

    def candidates(self, least: float, delimiter: str) -> Iterator[tuple[str, int, int, int]]:
        """Each pair that was seen `least` times: its spelling, its words' counts, and its own."""
        self.settle()
        words = list(self.index)
        chosen = self.pair_counts >= least
        pairs, links = self.pairs[chosen].tolist(), list(self.heads)
        word_counts = self.word_counts.tolist()
        for pair, count in zip(pairs, self.pair_counts[chosen].tolist(), strict=True):
            head, spelling = pair >> 32, words[pair & LOW]
            while head >= FIRST_HEAD:
                link = links[head - FIRST_HEAD]
                head, spelling = link >> 32, words[link & LOW] + delimiter + spelling
            yield (
                words[head] + delimiter + spelling,
                word_counts[head],
                word_counts[pair & LOW],
                count,
            )

    def spelt_out(self, delimiter: str) -> dict[str, int]:
        """Every word and pair by its spelling. Those that are spelt alike add up."""
        self.settle()
        found = {w: n for w, n in zip(self.index, self.word_counts.tolist(), strict=True) if n}
        for spelling, _, _, count in self.candidates(1, delimiter):
            found[spelling] = found.get(spelling, 0) + count
        return found

    def __getstate__(self) -> dict[str, Any]:
        self.settle()
        plain = "connectors", "cap", "word_counts", "pairs", "pair_counts", "floor", "surplus"
        heads = np.fromiter(self.heads, np.uint64, len(self.heads))
        return {name: vars(self)[name] for name in plain} | {
            "words": list(self.index),
            "heads": heads,
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        PhraseCounts.__init__(self, state["connectors"], state["cap"])
        self.ids_of(state["words"])
        self.heads = {link: n for n, link in enumerate(state["heads"].tolist(), FIRST_HEAD)}
        self.word_counts = np.array(state["word_counts"], np.int64)
        self.pairs, self.pair_counts = state["pairs"], state["pair_counts"]
        self.floor, self.surplus = state["floor"], state["surplus"]

    def take_gensims(self, vocab: Mapping[str, int], delimiter: str) -> None:
        """Start from gensim's counts, where a pair is known only by its spelling."""
        readings = [
            (parts, n)
            for key, n in vocab.items()
            for parts in self._readings(key, delimiter, vocab)
        ]
        paired = {delimiter.join(parts) for parts, _ in readings}
        used = {word for parts, _ in readings for word in parts}
        words = [key for key in vocab if key in used or key not in paired]
        ids = self.ids_of(words)
        self.word_counts[ids] = [vocab[word] for word in words]
        tokens = self.ids_of([word for parts, _ in readings for word in parts])
        ends = np.cumsum([len(parts) for parts, _ in readings], dtype=np.int64)
        pairs = list_pairs(tokens, ends, self._connects, self.heads)
        order = pairs.argsort()
        self.pairs, self.pair_counts = (
            pairs[order],
            np.array([n for _, n in readings], np.int64)[order],
        )
        self.surplus = len(self) - len(vocab)

    def _readings(self, key: str, delimiter: str, known: Iterable[str]) -> Iterator[list[str]]:
        """Each way to read `key` as two known words with connectors between them."""
        parts = key.split(delimiter) if delimiter else list(key)
        for start in range(1, len(parts)):
            first = delimiter.join(parts[:start])
            for end in range(start, len(parts) if first in known else 0):
                last = delimiter.join(parts[end:])
                if last in known and self.connectors.isdisjoint([first, last]):
                    yield [first, *parts[start:end], last]
                if parts[end] not in self.connectors:
                    break
