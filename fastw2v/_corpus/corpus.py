"""The user's sentences for the length of one call: checked, encoded and, where safe, replayed."""

import os
import zlib
from collections.abc import Generator, Iterable, Iterator
from contextlib import ExitStack
from copy import copy
from typing import Any, cast

import numpy as np

from fastw2v._corpus import _tokens
from fastw2v._corpus.batches import Encoded
from fastw2v._corpus.lexicons import Convert, adding_to, rows_in
from fastw2v._corpus.shards import TextFiles
from fastw2v._corpus.sources import Source, Text, as_source, rewound
from fastw2v._corpus.spool import Spool
from fastw2v._corpus.tagged import Tagged
from fastw2v._corpus.vocabulary import Counts
from fastw2v._files.locations import is_location, local_path
from fastw2v._files.reading import plain_size, watched_reading
from fastw2v._progress import Progress
from fastw2v._types import Array, Key, Location, Sentences


def choose_source(
    sentences: Any, corpus_file: Location | None, encoding: str, rank: int, size: int
) -> Source:
    """Check that exactly one corpus was given. Of a file, process `rank` of `size` gets a shard."""
    if (sentences is None) == (corpus_file is None):
        raise TypeError("give either an iterable of sentences or corpus_file=, and not both")
    if corpus_file is None:
        return as_source(sentences)
    if not is_location(corpus_file):
        raise TypeError(
            f"corpus_file must be a path or a URL, not {type(corpus_file).__name__}. "
            "For an open file, pass LineSentence(file) as the sentences."
        )
    if (path := local_path(corpus_file)) is not None and not os.path.exists(path):
        raise TypeError(f"corpus_file {os.fspath(corpus_file)!r} does not exist")
    return Text(TextFiles([corpus_file], encoding, rank, size))


def watched(runs: Iterable[Encoded], source: Source, progress: bool | None) -> Iterator[Encoded]:
    """Pass on the runs of `source`, with a progress bar in the unit whose total is known."""
    if (files := source.files()) and all(map(plain_size, files)):
        with watched_reading("Counting", files, progress, source.shards()):
            yield from runs
    else:
        with Progress("Counting", "sentences", source.total(), progress) as bar:
            for run in runs:
                bar.advance(len(run.ends))
                yield run


class Corpus(ExitStack):
    """Wraps sentences for one constructor or `train` call, and frees its buffers on exit."""

    def __init__(self, source: Source, workers: int, reused: bool) -> None:
        super().__init__()
        self.source, self.workers = source, workers
        self._replays = reused and source.is_replayable()
        self._spool: Spool[Encoded] | None = None
        self._spooled_keys: list[Key] | None = None  # what its ids mean, if they are not rows
        self._stamp: object = None
        self._table: Array | None = None  # the rows of those keys

    def __iter__(self) -> Iterator[Iterable[Key]]:
        return iter(self.as_tokens())

    def count(self, progress: bool | None = False) -> tuple[Counts, int, int]:
        """Return each token's count in the order first seen, the tokens, and the sentences."""
        index: dict[Key, int] = {}
        counts = np.zeros(0, np.int64)
        sentences = 0
        for ids, ends, _ in watched(self._walk(adding_to(index)), self.source, progress):
            if len(index) > len(counts):
                counts = np.concatenate([counts, np.zeros(len(index), np.int64)])
            _tokens.tally(ids, counts)
            sentences += len(ends)
        self._spooled_keys = list(index)
        return Counts(self._spooled_keys, counts[: len(index)]), int(counts.sum()), sentences

    def rows(self, key_to_index: dict[Key, int]) -> Iterator[Encoded]:
        """One pass, with each token as its row."""
        if self._spool is None:
            self._spooled_keys = None
            yield from self._walk(rows_in(key_to_index))
        elif fresh := rewound(self.source.sentences):
            (again := copy(self.source)).sentences = fresh
            yield from again.runs(rows_in(key_to_index))
        elif self._spooled_keys is None:
            yield from self._spool
        else:
            if self._table is None:
                self._table = rows_in(key_to_index)(self._spooled_keys)
            for run in self._spool:
                _tokens.translate(run.ids, self._table)
                yield run

    def digest(self, key_to_index: dict[Key, int]) -> dict[str, int]:
        """The size and checksums of one pass."""
        sentences = tokens = of_ids = of_ends = of_extras = 0
        for ids, ends, extras in self.rows(key_to_index):
            of_ids = zlib.crc32(ids.data, of_ids)
            of_ends = zlib.crc32((ends + tokens).data, of_ends)
            of_extras = zlib.crc32(extras.ids.data, of_extras) if extras else 0
            sentences, tokens = sentences + len(ends), tokens + len(ids)
        if isinstance(self.source, Tagged):  # whose extras only number the tags
            of_extras = zlib.crc32(ascii(list(self.source.names)).encode(), of_extras)
        checksum = of_extras << 64 | of_ids << 32 | of_ends
        return {"sentences": sentences, "tokens": tokens, "checksum": checksum}

    def as_tokens(self) -> Sentences:
        """The sentences themselves, for code that cannot take ids, fit to be read again."""
        if self._replays and self.source.is_one_shot():
            spool: Spool[list[Key]] = Spool()
            self.callback(spool.close)
            self.source, self._replays = self.source.repeatable(spool), False
        return self.as_given()

    def token_lists(self) -> Sentences:
        self.as_tokens()
        return self.source.token_lists()

    def as_given(self) -> Sentences:
        is_given = self.source.sentences is not None and not isinstance(self.source, Tagged)
        return cast(Sentences, self.source.sentences if is_given else self.source)

    def refresh(self, new_rows: bool) -> None:
        """Drop cached ids that a callback may have outdated, by changing the corpus or the rows."""
        if new_rows:
            self._table = None
        if self._spool is None:
            return
        if self.source.is_one_shot():
            if new_rows and self._spooled_keys is None:
                raise RuntimeError("the vocabulary changed, and the corpus cannot be read again")
        elif new_rows or self._stamp is None or self._stamp != self.source.stamp():
            self._spool.close()
            self._spool, self._replays = None, self._stamp is not None

    def _walk(self, convert: Convert) -> Iterator[Encoded]:
        runs = self.source.runs(convert, self.workers)
        if isinstance(runs, Generator):
            self.callback(runs.close)
        if not self._replays:
            return runs
        self._spool, self._stamp = Spool(), self.source.stamp()
        self.callback(self._spool.close)
        return self._spool.record(runs)
