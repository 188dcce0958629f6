"""The user's sentences for the length of one call: checked, encoded and, where safe, replayed."""

import inspect
import os
import zlib
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import ExitStack, closing
from itertools import chain
from typing import Any, cast

import numpy as np

from fastw2v._corpus import _tokens
from fastw2v._corpus.batches import Encoded
from fastw2v._corpus.lexicons import Convert, Lexicons, adding_to, resolve, rows_in
from fastw2v._corpus.readers import LineSentence, PathLineSentences, Text8Corpus, TextReader
from fastw2v._corpus.shards import TextFiles
from fastw2v._corpus.spool import Spool
from fastw2v._corpus.vocabulary import Counts
from fastw2v._files.locations import (
    Member,
    can_be_read_again,
    is_location,
    local_path,
    regular_file,
)
from fastw2v._files.reading import plain_size, watched_reading
from fastw2v._inputs import check_corpus, log_missing, present_tokens
from fastw2v._progress import Progress
from fastw2v._types import Array, Key, Location, Sentences

RUN = 1 << 16  # tokens encoded at a time
READERS = (LineSentence, PathLineSentences, Text8Corpus, TextFiles)  # subclasses may yield anything


class Transformed:
    """A corpus whose sentences pass through a function that has no chance in it."""

    def __init__(self, function: Callable[[Any], list[Key]], corpus: Any) -> None:
        self.function = function
        self.corpus = corpus

    def __iter__(self) -> Iterator[list[Key]]:
        return map(self.function, self.corpus)

    def __len__(self) -> int:
        return len(self.corpus)

    def __getitem__(self, place: int | slice) -> Any:
        part = self.corpus[place]
        return Transformed(self.function, part) if isinstance(place, slice) else self.function(part)


def origin(sentences: Any) -> Any:
    return origin(sentences.corpus) if type(sentences) is Transformed else sentences


def choose_sentences(
    sentences: Any, corpus_file: Location | None, encoding: str, rank: int = 0, size: int = 1
) -> Any:
    """Check that exactly one corpus was given, and return it as an iterable of sentences.

    Of a file, that is the share of process `rank` among `size`.
    """
    if (sentences is None) == (corpus_file is None):
        raise TypeError("give either an iterable of sentences or corpus_file=, and not both")
    if corpus_file is not None:
        if not is_location(corpus_file):
            raise TypeError(
                f"corpus_file must be a path or a URL, not {type(corpus_file).__name__}. "
                "For an open file, pass LineSentence(file) as the sentences."
            )
        if (path := local_path(corpus_file)) is not None and not os.path.exists(path):
            raise TypeError(f"corpus_file {os.fspath(corpus_file)!r} does not exist")
        return TextFiles([corpus_file], encoding, rank, size)
    return check_corpus(sentences)


def _may_be_one_shot(sentences: Any) -> bool:
    if type(sentences := origin(sentences)) in READERS:
        return not all(map(can_be_read_again, sentences._files()))
    return isinstance(sentences, Iterator)


def files_of(sentences: Any) -> list[Any]:
    """The files that a corpus is known to read."""
    source = origin(sentences)
    return list(source._files()) if isinstance(source, TextReader) else []


def _stamp(sentences: Any) -> object:
    """A value that changes with a reader's settings and its local files."""
    if type(sentences) not in READERS:
        return None
    files = (file.archive if isinstance(file, Member) else file for file in sentences._files())
    paths = filter(None, map(regular_file, files))
    return repr(vars(sentences)), [
        (s.st_ino, s.st_size, s.st_mtime_ns) for s in map(os.stat, paths)
    ]


def _rewound(sentences: Any) -> Iterator[Any] | None:
    """A new pass over an iterator that starts again by itself; None for any other corpus."""
    if inspect.isfunction(getattr(type(sentences), "__next__", None)):  # built-in ones never do
        remaining = chain(sentences)
        for first in remaining:
            return chain([first], remaining)
    return None


def _is_id_matrix(sentences: Any) -> bool:
    return type(sentences) is np.ndarray and _tokens.holds_integers(sentences, 2)


def is_plain_list(sentences: Any) -> bool:
    plain = {list, tuple, np.ndarray}
    return type(sentences) in plain and plain.issuperset(map(type, sentences))


def encode(sentences: Any, convert: Convert, workers: int = 1) -> Generator[Encoded, None, None]:
    """Walk the sentences once, and give each token the id that `convert` says."""
    lexicons = Lexicons()
    if type(sentences) in READERS:
        yield from sentences._runs(convert, workers)
    elif _is_id_matrix(sentences):
        width = sentences.shape[1]
        step = RUN // max(width, 1) + 1
        for start in range(0, len(sentences), step):
            rows, lexicon = sentences[start : start + step], lexicons.own()
            ids = resolve(lexicon, convert, *lexicon.read_array(rows.ravel()))
            yield Encoded(ids, np.arange(1, len(rows) + 1, dtype=np.int64) * width)
    else:
        remaining = chain(sentences)  # never rewinds, unlike a corpus that is its own iterator
        missing = 0
        while True:
            lexicon = lexicons.own()
            earlier = lexicon.missing
            new, ids, ends = lexicon.read(remaining, RUN)
            missing += lexicon.missing - earlier
            if not len(ends):
                return log_missing(missing)
            yield Encoded(resolve(lexicon, convert, new, ids), ends)


def watched(runs: Iterable[Encoded], sentences: Any, progress: bool | None) -> Iterator[Encoded]:
    """Pass on the runs of `sentences`, with a progress bar in the unit whose total is known."""
    if type(sentences) in READERS and all(map(plain_size, sentences._files())):
        shares = getattr(sentences, "size", 1)
        with watched_reading("Counting", sentences._files(), progress, shares):
            yield from runs
    else:
        source = origin(sentences)
        total = len(source) if isinstance(source, list | tuple | np.ndarray) else None
        with Progress("Counting", "sentences", total, progress) as bar:
            for run in runs:
                bar.advance(len(run.ends))
                yield run


class Corpus(ExitStack):
    """Wraps sentences for one constructor or `train` call, and frees its buffers on exit.

    Files, plain lists and one-shot iterators are encoded once and replayed. Any other iterable is
    walked on each pass, because it may shuffle or draw new random walks each time.
    """

    def __init__(self, sentences: Any, workers: int, reused: bool) -> None:
        super().__init__()
        self.sentences = sentences
        self.workers = workers
        source = origin(sentences)
        listed = reused and (_is_id_matrix(source) or is_plain_list(source))
        self._replays = listed or (
            reused and (type(source) in READERS or isinstance(source, Iterator))
        )
        self._editable = listed or source is not sentences  # in ways that leave no trace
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
        for ids, ends in watched(self._walk(adding_to(index)), self.sentences, progress):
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
        elif fresh := _rewound(self.sentences):
            yield from encode(fresh, rows_in(key_to_index))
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
        sentences = tokens = of_ids = of_ends = 0
        for ids, ends in self.rows(key_to_index):
            of_ids = zlib.crc32(ids.data, of_ids)
            of_ends = zlib.crc32((ends + tokens).data, of_ends)
            sentences, tokens = sentences + len(ends), tokens + len(ids)
        return {"sentences": sentences, "tokens": tokens, "checksum": of_ids << 32 | of_ends}

    def as_tokens(self) -> Sentences:
        """The sentences themselves, for code that cannot take ids, fit to be read again."""
        if self._replays and _may_be_one_shot(self.sentences):
            spool: Spool[list[Key]] = Spool()
            self.callback(spool.close)
            self.sentences, self._replays = _Repeatable(self.sentences, spool), False
        return cast(Sentences, self.sentences)

    def refresh(self, new_rows: bool) -> None:
        """Drop cached ids that a callback may have outdated, by changing the corpus or the rows."""
        if new_rows:
            self._table = None
        if self._spool is None:
            return
        if _may_be_one_shot(self.sentences):
            if new_rows and self._spooled_keys is None:
                raise RuntimeError("the vocabulary changed, and the corpus cannot be read again")
        elif new_rows or self._editable or self._stamp != _stamp(self.sentences):
            self._spool.close()
            self._spool, self._replays = None, not self._editable

    def _walk(self, convert: Convert) -> Iterator[Encoded]:
        runs = self.enter_context(closing(encode(self.sentences, convert, self.workers)))
        if not self._replays:
            return runs
        self._spool, self._stamp = Spool(), _stamp(self.sentences)
        self.callback(self._spool.close)
        return self._spool.record(runs)


class _Repeatable:
    """Sentences that may be readable only once, with a copy for later passes."""

    def __init__(self, sentences: Sentences, spool: Spool[list[Key]]) -> None:
        self._sentences = sentences
        self._spool = spool
        self._copied = False

    def __iter__(self) -> Iterator[Iterable[Key]]:
        if self._copied:
            return _rewound(self._sentences) or iter(self._spool)
        self._copied = True
        for _ in self._spool.record(map(present_tokens, self._sentences)):
            pass
        return iter(self._spool)
