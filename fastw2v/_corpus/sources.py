"""Where sentences come from. Each kind of source turns them into the same runs of ids.

An instance of `Source` is taken as it is wherever a corpus is, so a new kind is one subclass.
"""

import inspect
from collections.abc import Callable, Iterator
from copy import copy
from itertools import chain
from typing import Any

import numpy as np

from fastw2v._corpus._tokens import holds_integers
from fastw2v._corpus.batches import Encoded, token_lists
from fastw2v._corpus.coded import encoded_lists
from fastw2v._corpus.lexicons import Convert, Lexicons, as_objects, resolve
from fastw2v._corpus.readers import TextReader
from fastw2v._corpus.shards import TextFiles, dealt
from fastw2v._corpus.spool import Spool
from fastw2v._files.locations import can_be_read_again, version_of
from fastw2v._inputs import as_sentence, check_corpus, log_missing, present_tokens
from fastw2v._types import Key

RUN = 1 << 16  # tokens encoded at a time


def rewound(sentences: Any) -> Iterator[Any] | None:
    """A new pass over an iterator that starts again by itself; None for any other corpus."""
    if inspect.isfunction(getattr(type(sentences), "__next__", None)):  # built-in ones never do
        remaining = chain(sentences)
        for first in remaining:
            return chain([first], remaining)
    return None


class Repeatable:
    """Sentences that may be readable only once, with a copy for later passes."""

    def __init__(
        self, sentences: Any, spool: Spool[Any], copy: Callable[[Any], Any] = present_tokens
    ) -> None:
        self._sentences, self._copy = sentences, copy
        self._spool = spool
        self._copied = False

    def __iter__(self) -> Iterator[Any]:
        if self._copied:
            return rewound(self._sentences) or iter(self._spool)
        self._copied = True
        for _ in self._spool.record(map(self._copy, self._sentences)):
            pass
        return iter(self._spool)


class Source:
    """Any iterable of sentences. It is walked on each pass, since it may shuffle or draw walks."""

    sentences: Any = None
    holds_pairs = False  # each sentence is an input and the word that it predicts

    def __init__(self, sentences: Any) -> None:
        self.sentences = sentences

    def __iter__(self) -> Iterator[Any]:
        return chain(self.sentences)

    def runs(self, convert: Convert, workers: int = 1) -> Iterator[Encoded]:
        """One pass, in which each token has the id that `convert` gives it."""
        lexicons, missing = Lexicons(), 0
        remaining = chain(self)  # never rewinds, unlike a corpus that is its own iterator
        while True:
            lexicon = lexicons.own()
            earlier = lexicon.missing
            new, ids, ends = lexicon.read(remaining, RUN)
            missing += lexicon.missing - earlier
            if not len(ends):
                return log_missing(missing)
            yield Encoded(resolve(lexicon, convert, new, ids), ends)

    def token_lists(self) -> Iterator[Any]:
        """Each sentence's tokens alone."""
        return iter(self)

    def tokens_in(self, sentence: Any) -> Any:
        return as_sentence(sentence)

    def by_row(self) -> "Source":
        """The same with one sentence for each line or row, however empty or long it is."""
        return self

    def repeatable(self, spool: Spool[Any]) -> "Source":
        """The same, keeping a copy of the first pass for later ones."""
        return Source(Repeatable(self if self.sentences is None else self.sentences, spool))

    def is_one_shot(self) -> bool:
        """Whether a pass may use the sentences up."""
        return isinstance(self.sentences, Iterator)

    def is_replayable(self) -> bool:
        """Whether the ids of one pass may stand for the later ones."""
        plain = {list, tuple, np.ndarray}
        listed = type(self.sentences) in plain and plain.issuperset(map(type, self.sentences))
        return listed or self.is_one_shot()

    def stamp(self) -> object:
        """A value that changes with the sentences; None if they can change without a trace."""
        return None

    def files(self) -> list[Any]:
        return list(self.sentences._files()) if isinstance(self.sentences, TextReader) else []

    def shards(self) -> int:
        """The number of processes that divide the files among them."""
        return self.sentences.size if isinstance(self.sentences, TextFiles) else 1

    def total(self) -> int | None:
        """The number of sentences, if that is known without reading them."""
        listed = isinstance(self.sentences, list | tuple | np.ndarray)
        return len(self.sentences) if listed else None


class IdMatrix(Source):
    """A 2-D array of integers, read with no Python work for each token."""

    def runs(self, convert: Convert, workers: int = 1) -> Iterator[Encoded]:
        lexicons, width = Lexicons(), self.sentences.shape[1]
        step = RUN // max(width, 1) + 1
        for start in range(0, len(self.sentences), step):
            rows, lexicon = self.sentences[start : start + step], lexicons.own()
            ids = resolve(lexicon, convert, *lexicon.read_array(rows.ravel()))
            yield Encoded(ids, np.arange(1, len(rows) + 1, dtype=np.int64) * width)

    def is_replayable(self) -> bool:
        return True


class Coded(Source):
    """Sentences of places in a list of keys."""

    def __init__(self, keys: list[Key], coded: Encoded, sentences: Any = None) -> None:
        self._keys, self._coded, self.sentences = keys, coded, sentences

    def __iter__(self) -> Iterator[list[Key]]:
        return token_lists(self.runs(as_objects))

    def __len__(self) -> int:
        return len(self._coded.ends)

    def runs(self, convert: Convert, workers: int = 1) -> Iterator[Encoded]:
        values = convert(self._keys)
        return (run._replace(ids=values.take(run.ids)) for run in self._coded.in_runs(RUN))

    def is_replayable(self) -> bool:
        return True

    def stamp(self) -> object:
        return "fixed" if self.sentences is None else None

    def total(self) -> int:
        return len(self)


class Text(Source):
    """The files of one of our own readers, split by several threads."""

    sentences: TextReader

    def runs(self, convert: Convert, workers: int = 1) -> Iterator[Encoded]:
        return self.sentences._runs(convert, workers)

    def by_row(self) -> Source:
        if not isinstance(self.sentences, TextFiles):  # a reader means the sentences that it yields
            return self
        (reader := copy(self.sentences))._keeps_lines = True
        return Text(reader)

    def is_one_shot(self) -> bool:
        return not all(map(can_be_read_again, self.files()))

    def is_replayable(self) -> bool:
        return True

    def stamp(self) -> object:
        return repr(vars(self.sentences)), list(map(version_of, self.files()))


class Derived(Source):
    """Sentences that follow from another source's, with no chance in them."""

    inner: Source

    def is_one_shot(self) -> bool:
        return self.inner.is_one_shot()

    def is_replayable(self) -> bool:
        return self.inner.is_replayable()

    def files(self) -> list[Any]:
        return self.inner.files()

    def shards(self) -> int:
        return self.inner.shards()

    def total(self) -> int | None:
        return self.inner.total()


class Dealt(Derived):
    """One process's turns at a source that all of them read."""

    def __init__(self, inner: Source, rank: int, size: int) -> None:
        self.inner, self.rank, self.size = inner, rank, size

    def __iter__(self) -> Iterator[list[Key]]:
        return token_lists(self.runs(as_objects))

    def runs(self, convert: Convert, workers: int = 1) -> Iterator[Encoded]:
        return dealt(self.inner.runs(convert, workers), self.rank, self.size)

    def shards(self) -> int:
        return self.size


class Transformed(Derived):
    """A corpus whose sentences pass through a function."""

    def __init__(self, function: Callable[[Any], list[Key]], corpus: Any) -> None:
        self.function, self.corpus, self.inner = function, corpus, as_source(corpus)

    def __iter__(self) -> Iterator[list[Key]]:
        return map(self.function, self.corpus)

    def by_row(self) -> Source:
        rows = self.inner.by_row()
        return self if rows is self.inner else Transformed(self.function, rows)

    def __len__(self) -> int:
        return len(self.corpus)

    def __getitem__(self, place: int | slice) -> Any:
        part = self.corpus[place]
        return Transformed(self.function, part) if isinstance(place, slice) else self.function(part)


def as_source(sentences: Any) -> Source:
    if isinstance(sentences, Source):
        return sentences
    # A user's subclass of a reader may yield anything.
    if isinstance(sentences, TextReader) and type(sentences).__module__.startswith("fastw2v."):
        return Text(sentences)
    if type(sentences) is np.ndarray and holds_integers(sentences, 2):
        return IdMatrix(sentences)
    if coded := encoded_lists(check_corpus(sentences)):
        return Coded(*coded, sentences)
    if type(sentences).__module__.startswith("pandas") and hasattr(sentences, "to_numpy"):
        return Source(sentences.to_numpy())  # whose ids can be replayed
    return Source(sentences)
