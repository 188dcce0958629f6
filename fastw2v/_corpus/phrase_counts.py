"""The counts behind `Phrases`: of words, and of the candidates that `_pairs.pyx` describes."""

from collections import Counter
from collections.abc import Container, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np

from fastw2v._arrays import grown
from fastw2v._corpus._pairs import FIRST_HEAD, Heads, merge_counts
from fastw2v._corpus._tokens import tally
from fastw2v._corpus.batches import Encoded
from fastw2v._corpus.lexicons import adding_to
from fastw2v._types import Array, Key

LOW = (1 << 32) - 1
BUFFER = 1 << 24  # the fewest pairs that are sorted and merged at once
COPIED = ("pairs", "pair_counts", "floor", "repeats")

Candidate = tuple[list[str], int, int, int]  # its words; the counts of the first, last and pair


class PhraseCounts:
    def __init__(self, connectors: frozenset[str], cap: int) -> None:
        self.connectors, self.cap = connectors, cap
        self.index: dict[str, int] = {}
        self.heads = Heads()
        self.word_counts = np.zeros(0, np.int64)
        self.pairs = np.zeros(0, np.uint64)  # sorted
        self.pair_counts = np.zeros(0, np.int64)
        self.floor = 1  # entries that were rarer than this have been dropped
        self.repeats: dict[str, list[int]] = {}  # counts from gensim that were taken more than once
        self._connects = np.zeros(0, np.uint8)
        self._waiting: list[Array] = []
        self._held = 0
        self._size: int | None = None

    def ids_of(self, tokens: list[Key]) -> Array:
        for token in tokens:
            if not isinstance(token, str):
                raise TypeError(f"phrases are made of strings, not {type(token).__name__}")
        ids = adding_to(self.index)(tokens)
        self.word_counts = grown(self.word_counts, len(self.index))
        self._connects = grown(self._connects, len(self.index))
        self._connects[[self.index[word] for word in self.connectors if word in self.index]] = 1
        return ids

    @contextmanager
    def all_or_nothing(self) -> Iterator[None]:
        """If the block fails, undo its counts. New ids stay, and count nothing."""
        state, counts, waiting = dict(vars(self)), self.word_counts.copy(), len(self._waiting)
        try:
            yield
        except BaseException:
            vars(self).update(state, word_counts=counts, _connects=self._connects)
            del self._waiting[waiting:]
            self.ids_of([])
            raise

    def add(self, run: Encoded) -> int:
        """Count some sentences, and return their number of tokens."""
        tally(run.ids, self.word_counts)
        self._waiting.append(self.heads.list_pairs(*run, self._connects))
        self._held += len(run.ids) + 16  # for each array's own size
        if self._held > max(BUFFER, len(self.pairs)):
            self.settle()
        return len(run.ids)

    def settle(self) -> None:
        """Merge the waiting pairs in. Sorting beats a hash table, which would miss the cache."""
        if not self._waiting:
            return
        more = np.concatenate(self._waiting)
        more.sort()
        self.pairs, self.pair_counts = merge_counts(self.pairs, self.pair_counts, more)
        self._waiting, self._held, self._size = [], 0, None
        self.word_counts[self._connects.view(bool)] = 0
        if len(self) > self.cap:
            self._prune()

    def _prune(self) -> None:
        every = np.concatenate([self.word_counts, self.pair_counts])
        floor = int(-np.partition(-every, self.cap)[self.cap]) + 1
        kept = self.pair_counts >= floor
        self.pairs, self.pair_counts = self.pairs[kept], self.pair_counts[kept]
        self.word_counts[self.word_counts < floor] = 0
        self.floor, self.repeats, self._size = max(self.floor, floor), {}, None

    def __len__(self) -> int:
        self.settle()
        if self._size is None:
            repeats = sum(map(len, self.repeats.values()))
            self._size = int(np.count_nonzero(self.word_counts)) + len(self.pairs) - repeats
        return self._size

    def candidates(self, least: float) -> Iterator[Candidate]:
        """Each pair that was seen `least` times."""
        self.settle()
        words, word_counts = list(self.index), self.word_counts.tolist()
        links = self.heads.links().tolist()
        chosen = self.pair_counts >= least
        pairs = zip(self.pairs[chosen].tolist(), self.pair_counts[chosen].tolist(), strict=True)
        for pair, count in pairs:
            head, parts = pair >> 32, [words[pair & LOW]]
            while head >= FIRST_HEAD:
                head, connector = divmod(links[head - FIRST_HEAD], 1 << 32)
                parts.append(words[connector])
            yield [words[head], *reversed(parts)], word_counts[head], word_counts[pair & LOW], count

    def spelt(self, phrase: str, delimiter: str) -> Iterator[Candidate]:
        """Each pair that was seen, and has this spelling."""
        self.settle()
        for parts in self._readings(phrase, delimiter, self.index):
            head = first = self.index[parts[0]]
            last = self.index[parts[-1]]
            for connector in parts[1:-1]:
                head = self.heads.get(head << 32 | self.index.get(connector, LOW), LOW)
            place = self.pairs.searchsorted(pair := np.uint64(head << 32 | last))
            if place < len(self.pairs) and self.pairs[place] == pair:
                first_count, last_count = self.word_counts[[first, last]].tolist()
                yield parts, first_count, last_count, int(self.pair_counts[place])

    def _readings(self, phrase: str, delimiter: str, known: Container[str]) -> Iterator[list[str]]:
        """Each way to read a spelling as two known words with connectors between them."""
        unfinished: list[tuple[list[str], str]] = [([], phrase)]
        while unfinished:
            parts, rest = unfinished.pop()
            if parts and rest in known and rest not in self.connectors:
                yield [*parts, rest]
            at = -1
            while (at := rest.find(delimiter, at + 1)) >= 0:
                word = rest[:at]
                if (
                    word in self.connectors
                    if parts
                    else word in known and word not in self.connectors
                ):
                    unfinished.append(([*parts, word], rest[at + len(delimiter) :]))

    def spelt_out(self, delimiter: str) -> dict[str, int]:
        """Every word and pair by its spelling. Those that are spelt alike add up."""
        self.settle()
        found = {w: n for w, n in zip(self.index, self.word_counts.tolist(), strict=True) if n}
        for parts, _, _, count in self.candidates(1):
            spelling = delimiter.join(parts)
            found[spelling] = found.get(spelling, 0) + count
        found.update((key, found[key] - sum(counts)) for key, counts in self.repeats.items())
        return found

    def __getstate__(self) -> dict[str, Any]:
        self.settle()
        state = {name: vars(self)[name] for name in ("connectors", "cap", "word_counts", *COPIED)}
        return state | {"words": list(self.index), "heads": self.heads.links()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        PhraseCounts.__init__(self, state["connectors"], state["cap"])
        self.ids_of(state["words"])
        self.heads = Heads(state["heads"].tolist())
        self.word_counts = np.array(state["word_counts"], np.int64)
        vars(self).update({name: state[name] for name in COPIED})

    def take_gensims(self, vocab: Mapping[str, int], delimiter: str) -> None:
        """Start from gensim's counts, which know only spellings. Each reading gets the count."""
        readings = [parts for key in vocab for parts in self._readings(key, delimiter, vocab)]
        spellings = list(map(delimiter.join, readings))
        tokens = [word for parts in readings for word in parts]
        only_pairs = set(spellings).difference(tokens)
        words = [key for key in vocab if key not in only_pairs]
        ids = self.ids_of(words)
        self.word_counts[ids] = [vocab[word] for word in words]
        ids, ends = self.ids_of(tokens), np.cumsum(list(map(len, readings)), dtype=np.int64)
        pairs = self.heads.list_pairs(ids, ends, self._connects)
        order, counts = pairs.argsort(), np.array([vocab[key] for key in spellings], np.int64)
        self.pairs, self.pair_counts = pairs[order], counts[order]
        uses = Counter(words + spellings)
        self.repeats = {key: [vocab[key]] * (n - 1) for key, n in uses.items() if n > 1}
