"""Corpora in text files. Words are what `str.split` finds; line ends may be LF, CRLF or CR."""

import logging
import os
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

import numpy as np

from fastw2v._checks import whole_number
from fastw2v._corpus._tokens import Lexicon
from fastw2v._corpus.batches import Encoded, token_lists
from fastw2v._corpus.lexicons import Convert, Lexicons, as_objects, resolve
from fastw2v._files import text as text_files
from fastw2v._files.locations import Member, local_path, name_of, within
from fastw2v._threads import Crew
from fastw2v._types import Array, File, Location

logger = logging.getLogger("fastw2v.models.word2vec")

MAX_WORDS_IN_BATCH = 10000
LONGEST_TOKEN = 1 << 20
MAX_SPLITTERS = 8  # one thread reads and decodes for them, and cannot keep up with more


class TextReader:
    """Yields the sentences of some files as lists of words, or as runs of ids for training."""

    _ends_at_lines = True
    _keeps_lines = False  # as one sentence each, however empty or long
    limit: int | None = None
    encoding = "utf-8"
    member: str | None = None

    def __init__(self, max_sentence_length: int, encoding: str) -> None:
        self.max_sentence_length = max_sentence_length
        self.encoding = encoding

    def _files(self) -> Iterable[File]:
        raise NotImplementedError

    def __iter__(self) -> Iterator[list[str]]:
        return token_lists(self._runs(as_objects, 1))

    def _runs(self, convert: Convert, workers: int) -> Iterator[Encoded]:
        longest = whole_number("max_sentence_length", self.max_sentence_length, 1)
        blocks = chain.from_iterable(map(self._blocks, self._files()))
        runs = split_lines(blocks, convert, workers)
        if not self._ends_at_lines:
            runs = (run._replace(ends=run.ends[:0]) for run in runs)
        return whole_sentences(runs, None if self._keeps_lines else longest)

    def _blocks(self, file: Any) -> Iterator[str]:
        """The file's first `limit` lines, in blocks that end in whitespace; the last, a line."""
        stream: Any = file.archive if isinstance(file, Member) else file
        if hasattr(stream, "seekable") and stream.seekable():
            stream.seek(0)
        lines_left = None if self.limit is None else whole_number("limit", self.limit, 0)
        word, last = "", "\n"
        for block in text_files.text_blocks(file, self.encoding):
            text, last = word + block, block[-1]
            if lines_left is not None:
                if text.count("\n") >= lines_left:
                    yield "".join(f"{line}\n" for line in text.split("\n", lines_left)[:lines_left])
                    return
                lines_left -= text.count("\n")
            word = "" if text[-1].isspace() else text[-LONGEST_TOKEN:].rsplit(None, 1)[-1]
            if len(word) == LONGEST_TOKEN:
                raise ValueError(
                    f"{name_of(file)} has {LONGEST_TOKEN:,} characters in a row with no space. "
                    "Put spaces between its words."
                )
            if len(word) < len(text):
                yield text[: len(text) - len(word)]
        if last != "\n":
            yield word + "\n"


def split_lines(blocks: Iterable[str], convert: Convert, workers: int) -> Iterator[Encoded]:
    """Each block's words and line ends. A block ends in whitespace, but perhaps within a line."""
    lexicons = Lexicons(threads := min(workers, MAX_SPLITTERS))

    def split(text: str) -> tuple[Lexicon, list[str], Array, Array]:
        lexicon = lexicons.own()
        return lexicon, *lexicon.split(text)

    with Crew(threads) as crew:
        texts = _joined(blocks)
        for lexicon, new, ids, ends in (
            crew.stream(split, texts, 1) if threads > 1 else map(split, texts)
        ):
            yield Encoded(resolve(lexicon, convert, new, ids), ends)


def whole_sentences(lines: Iterable[Encoded], longest: int | None) -> Iterator[Encoded]:
    """Carry unfinished lines on. With `longest`, also drop empty lines and cut long ones."""
    held: Array = np.empty(0)
    for tokens, ends, _ in lines:
        if len(held):
            tokens, ends = np.concatenate([held, tokens]), ends + len(held)
        ends = _sentence_ends(ends, len(tokens), longest) if longest else ends
        whole = ends[-1] if len(ends) else 0
        yield Encoded(tokens[:whole], ends)
        held = tokens[whole:]
    if len(held):
        yield Encoded(held, np.array([len(held)], np.int64))


def _joined(blocks: Iterable[str]) -> Iterator[str]:
    """Join small blocks, such as those of many small files."""
    parts: list[str] = []
    size = 0
    for block in filter(None, blocks):
        parts.append(block)
        if (size := size + len(block)) >= text_files.BLOCK // 16:
            yield "".join(parts)
            parts, size = [], 0
    if parts:
        yield "".join(parts)


def _sentence_ends(line_ends: Array, total: int, longest: int) -> Array:
    """Drop empty lines and cut long ones. Of the unfinished last line, only full pieces count."""
    starts = np.concatenate([[0], line_ends])
    stops = np.append(line_ends, total - (total - starts[-1]) % longest)
    pieces = -((starts - stops) // longest)
    line = np.repeat(np.arange(len(pieces)), pieces)
    piece = np.arange(1, len(line) + 1) - (np.cumsum(pieces) - pieces)[line]
    ends: Array = np.minimum(starts[line] + piece * longest, stops[line])
    return ends


class LineSentence(TextReader):
    """A file with one sentence a line. Blank lines are skipped.

    Parameters
    ----------
    source : path, URL or open file
        Compression is known from the suffix. An open file is read from its start.
    max_sentence_length : int
        Longer lines are cut into pieces of this many words.
    limit : int, optional
        Read only this many lines.
    encoding : str
        The file's encoding.
    member : str, optional
        The file to read, if `source` is a zip or tar archive of several.

    Examples
    --------
    >>> len(next(iter(LineSentence("corpus.txt"))))
    8
    """

    def __init__(
        self,
        source: File,
        max_sentence_length: int = MAX_WORDS_IN_BATCH,
        limit: int | None = None,
        encoding: str = "utf-8",
        *,
        member: str | None = None,
    ) -> None:
        super().__init__(max_sentence_length, encoding)
        self.source, self.member = source, member
        self.limit = limit

    def _files(self) -> Iterable[File]:
        return [within(self.source, self.member)]


class PathLineSentences(LineSentence):
    """The files of a directory, in name order, with one sentence a line.

    Parameters
    ----------
    source : path
        A directory, or one file.
    max_sentence_length : int
        Longer lines are cut into pieces of this many words.
    limit : int, optional
        Read only this many lines of each file.
    encoding : str
        That of the files.

    Examples
    --------
    >>> len(list(PathLineSentences("corpus.txt", limit=2)))
    2
    """

    def __init__(
        self,
        source: Location,
        max_sentence_length: int = MAX_WORDS_IN_BATCH,
        limit: int | None = None,
        encoding: str = "utf-8",
    ) -> None:
        super().__init__(source, max_sentence_length, limit, encoding)
        if os.path.isdir(path := local_path(source) or ""):
            paths = [os.path.join(path, name) for name in sorted(os.listdir(path))]
        elif os.path.isfile(path):
            paths = [path]
        else:
            raise ValueError(f"{name_of(source)} is neither a file nor a directory")
        self.input_files = [path for path in paths if not os.path.isdir(path)]
        if len(self.input_files) < len(paths):
            logger.warning("skipping the directories inside %s", source)

    def _files(self) -> Iterable[File]:
        return self.input_files


class Text8Corpus(TextReader):
    """A file read as one stream of words, in pieces of `max_sentence_length`.

    Parameters
    ----------
    fname : path, URL or open file
    max_sentence_length : int
        The words in each piece.
    encoding : str
        The file's encoding.
    member : str, optional
        The file to read, if this is a zip or tar archive of several.

    Examples
    --------
    >>> len(next(iter(Text8Corpus("corpus.txt", 100))))
    100
    """

    _ends_at_lines = False

    def __init__(
        self,
        fname: File,
        max_sentence_length: int = MAX_WORDS_IN_BATCH,
        encoding: str = "utf-8",
        *,
        member: str | None = None,
    ) -> None:
        super().__init__(max_sentence_length, encoding)
        self.fname, self.member = fname, member

    def _files(self) -> Iterable[File]:
        return [within(self.fname, self.member)]
