"""The counts behind `Phrases`: of words, and of the candidates that `_pairs.pyx` describes."""

from collections import Counter
from collections.abc import Container, Iterator, Mapping
from contextlib import contextmanager
from threading import RLock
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
RECENT = 1 / 64  # as a share of all pairs, the most that a dict holds until the next merge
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
        self._waiting: list[tuple[Array, Array]] = []  # runs of ids, and their pairs
        self._held = 0
        self._recent: Counter[int] = Counter()  # counts that are not yet in `pair_counts`
        self._size: int | None = None
        self._adding = False
        self._lock = RLock()  # readers fold in the waiting counts, and may be in several threads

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
        with self._lock:
            state, waiting = dict(vars(self)), len(self._waiting)
            self._adding = True  # so the counts are replaced, and never edited
            try:
                yield
            except BaseException:
                vars(self).update(state, _connects=self._connects)
                del self._waiting[waiting:]
                self.ids_of([])
                raise
            self._adding = state["_adding"]

    def add(self, run: Encoded) -> int:
        """Count some sentences, and return their number of tokens."""
        words = run.ids[self._connects[run.ids] == 0] if self.connectors else run.ids
        self._waiting.append((words, self.heads.list_pairs(run.ids, run.ends, self._connects)))
        self._held += len(run.ids) + 32  # for the arrays' own size
        if self._held > max(BUFFER, len(self.pairs)):
            self.settle()
        return len(run.ids)

    def settle(self) -> None:
        """Merge all pairs in. Sorting beats a hash table, which would miss the cache."""
        with self._lock:
            if not (self._waiting or self._recent):
                return
            word_counts = self.word_counts.copy()
            for words, _ in self._waiting:
                tally(words, word_counts)
            recent = np.fromiter(self._recent.elements(), np.uint64)
            more = np.concatenate([recent, *(pairs for _, pairs in self._waiting)])
            more.sort()
            self.pairs, self.pair_counts = merge_counts(self.pairs, self.pair_counts, more)
            self.word_counts, self._size = word_counts, None
            self._waiting, self._held, self._recent = [], 0, Counter()
            if len(self) > self.cap:
                self._prune()

    def _catch_up(self) -> int:
        """Count what is waiting, in a time that does not grow with the model. Returns the size."""
        with self._lock:
            if self._waiting:
                many = self._held + len(self._recent) > RECENT * len(self.pairs)
                if (
                    many
                    or self._adding
                    or self._size is None
                    or self._size + 2 * self._held > self.cap
                ):
                    self.settle()
                else:
                    self._size += sum(self._count_recent(*run) for run in self._waiting)
                    self._waiting, self._held = [], 0
            if self._size is None:
                repeats = sum(map(len, self.repeats.values()))
                self._size = int(np.count_nonzero(self.word_counts)) + len(self.pairs) - repeats
            return self._size

    def _count_recent(self, words: Array, pairs: Array) -> int:
        """Returns how many of the words and pairs are new."""
        new = len(set(words[self.word_counts[words] == 0].tolist()))
        new += sum(not self._count_of(pair) for pair in set(pairs.tolist()))
        tally(words, self.word_counts)
        self._recent.update(pairs.tolist())
        return new

    def _count_of(self, pair: int) -> int:
        place = self.pairs.searchsorted(key := np.uint64(pair))
        merged = place < len(self.pairs) and self.pairs[place] == key
        return self._recent[pair] + (int(self.pair_counts[place]) if merged else 0)

    def _prune(self) -> None:
        every = np.concatenate([self.word_counts, self.pair_counts])
        floor = int(-np.partition(-every, self.cap)[self.cap]) + 1
        kept = self.pair_counts >= floor
        self.pairs, self.pair_counts = self.pairs[kept], self.pair_counts[kept]
        self.word_counts[self.word_counts < floor] = 0
        self.floor, self.repeats, self._size = max(self.floor, floor), {}, None

    def __len__(self) -> int:
        return self._catch_up()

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

    def spelt(self, phrase: str, delimiter: str) -> list[Candidate]:
        """Each pair that was seen, and has this spelling."""
        found = []
        with self._lock:
            self._catch_up()
            for parts in self._readings(phrase, delimiter, self.index):
                head = first = self.index[parts[0]]
                last = self.index[parts[-1]]
                for connector in parts[1:-1]:
                    head = self.heads.get(head << 32 | self.index.get(connector, LOW), LOW)
                if count := self._count_of(head << 32 | last):
                    first_count, last_count = self.word_counts[[first, last]].tolist()
                    found.append((parts, first_count, last_count, count))
        return found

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
