"""Where sentences come from. Each kind of source turns them into the same runs of ids.

An instance of `Source` is taken as it is wherever a corpus is, so a new kind is one subclass.
"""

from collections.abc import Callable, Iterator
from itertools import chain
from typing import Any

import numpy as np

from fastw2v._corpus._tokens import holds_integers
from fastw2v._corpus.batches import Encoded
from fastw2v._corpus.lexicons import Convert, Lexicons, resolve
from fastw2v._corpus.readers import TextReader
from fastw2v._corpus.shards import TextFiles
from fastw2v._files.locations import can_be_read_again, version_of
from fastw2v._inputs import check_corpus, log_missing
from fastw2v._types import Key

RUN = 1 << 16  # tokens encoded at a time


class Source:
    """Any iterable of sentences. It is walked on each pass, since it may shuffle or draw walks."""

    sentences: Any = None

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


class Text(Source):
    """The files of one of our own readers, split by several threads."""

    sentences: TextReader

    def runs(self, convert: Convert, workers: int = 1) -> Iterator[Encoded]:
        return self.sentences._runs(convert, workers)

    def is_one_shot(self) -> bool:
        return not all(map(can_be_read_again, self.files()))

    def is_replayable(self) -> bool:
        return True

    def stamp(self) -> object:
        return repr(vars(self.sentences)), list(map(version_of, self.files()))


class Transformed(Source):
    """A corpus whose sentences pass through a function that has no chance in it."""

    def __init__(self, function: Callable[[Any], list[Key]], corpus: Any) -> None:
        self.function, self.corpus, self.inner = function, corpus, as_source(corpus)

    def __iter__(self) -> Iterator[list[Key]]:
        return map(self.function, self.corpus)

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
    return Source(check_corpus(sentences))
