"""Documents, which are sentences with tags.

A run lists its tags in `extras`. An integer tag stands for itself there, and the nth other tag that
the source has met is -1 - n.
"""

from collections.abc import Iterator
from itertools import chain, count
from typing import Any, NamedTuple

import numpy as np

from fastw2v._arrays import grown
from fastw2v._corpus.batches import Encoded, token_lists
from fastw2v._corpus.lexicons import Convert, as_objects
from fastw2v._corpus.readers import MAX_WORDS_IN_BATCH, TextReader
from fastw2v._corpus.sources import Derived, Repeatable, Source
from fastw2v._corpus.spool import Spool
from fastw2v._inputs import as_sentence, present_tokens, token_list
from fastw2v._types import File, Key

LARGEST_TAG = 2**31 - 2


class TaggedDocument(NamedTuple):
    """A document for `Doc2Vec`. Any other object with these two attributes serves too.

    Parameters
    ----------
    words : list
        Its tokens.
    tags : list
        The keys of the vectors that it trains. Documents may share a tag.

    Examples
    --------
    >>> TaggedDocument(["the", "king", "rules"], ["history", 7]).tags
    ['history', 7]
    """

    words: Any
    tags: Any

    def __str__(self) -> str:
        return f"TaggedDocument<{self.words}, {self.tags}>"


class TaggedLineDocument(TextReader):
    """A file with one document a line. Line n has the tag n, counting from 0, even if it is blank.

    Parameters
    ----------
    source : path, URL or open file
    encoding : str
        The file's encoding.

    Examples
    --------
    >>> next(iter(TaggedLineDocument("corpus.txt"))).tags
    [0]
    """

    _keeps_lines = True

    def __init__(self, source: File, encoding: str = "utf-8") -> None:
        super().__init__(MAX_WORDS_IN_BATCH, encoding)
        self.source = source

    def _files(self) -> list[File]:
        return [self.source]

    def __iter__(self) -> Iterator[Any]:
        return (TaggedDocument(words, [n]) for n, words in enumerate(super().__iter__()))


class Census:
    """The tags of one pass."""

    def __init__(self, names: dict[Key, int]) -> None:
        self.names = names
        self.restarts = False  # whether the tags are positions that start from 0
        self.sizes: set[int] = set()  # of the documents' lists of tags
        self.documents, self.words = np.zeros(0, np.int64), np.zeros(0, np.int64)  # of each name
        self.integers = [np.empty(0, np.int32)]
        self.with_words = [np.empty(0, np.int32)]  # those of them that will be trained

    def add(self, run: Encoded, tags: Encoded) -> None:
        lengths, is_named = run.lengths()[tags.owners()], tags.ids < 0
        self.sizes.update(np.flatnonzero(np.bincount(tags.lengths())).tolist())
        self.integers.append(tags.ids[~is_named])
        self.with_words.append(tags.ids[~is_named & (lengths > 0)])
        self.documents, self.words = (
            grown(a, len(self.names)) for a in (self.documents, self.words)
        )
        np.add.at(self.documents, ~tags.ids[is_named], 1)
        np.add.at(self.words, ~tags.ids[is_named], lengths[is_named])


def _is_document(item: Any) -> bool:
    return hasattr(item, "words") and hasattr(item, "tags")


def _copied(item: Any) -> Any:
    if _is_document(item):
        return TaggedDocument(present_tokens(item.words), token_list(item.tags, "tags"))
    return present_tokens(item)


class Tagged(Derived):
    """The documents of another source. If they are plain sentences, their positions are tags."""

    def __init__(self, inner: Source, first: int = 0) -> None:
        self.first = first  # the tag of the first plain sentence
        self.inner, self.sentences = inner, inner.sentences if type(inner) is Source else None
        self.names: dict[Key, int] = {}
        self.census = Census(self.names)

    def __iter__(self) -> Iterator[Any]:
        items = self.inner if self.sentences is None else self.sentences
        for position, item in enumerate(items, self.first):
            yield item if _is_document(item) else TaggedDocument(item, [position])

    def runs(self, convert: Convert, workers: int = 1) -> Iterator[Encoded]:
        self.census, done = Census(self.names), self.first
        waiting: list[Any] = []  # the tags of the documents that the next run will hold
        words = self.inner if self.sentences is None else Source(self._words(waiting))
        for run in words.runs(convert, workers):
            if waiting:
                tags = self._encoded(waiting)
                waiting.clear()
            else:
                self.census.restarts = not (self.first or self._numbers_itself())
                places = np.arange(len(run.ends))
                tags = Encoded((done + places).astype(np.int32), places + 1)
            self.census.add(run, tags)
            done += len(run.ends)
            yield run._replace(extras=tags)

    def _numbers_itself(self) -> bool:
        return isinstance(self.inner.sentences, TaggedLineDocument)

    def word_runs(self, convert: Convert) -> Iterator[Encoded]:
        """`runs` without the tags, which may then be anything."""
        if self.sentences is None:
            return self.inner.runs(convert)
        return Source(document.words for document in self).runs(convert)

    def _words(self, waiting: list[Any]) -> Iterator[Any]:
        has_tags = None
        for position, item in zip(count(), self.sentences):
            is_document = type(item) is TaggedDocument or _is_document(item)
            if has_tags is not is_document and position:
                raise TypeError(
                    f"document {position} has {'tags' if is_document else 'no tags'}, unlike those "
                    "before it. Make them all TaggedDocuments, or all lists of tokens."
                )
            if has_tags := is_document:
                waiting.append(item.tags[:] if type(item.tags) is list else _listed(item.tags))
            yield item.words if is_document else item

    def _encoded(self, lists: list[list[Any]]) -> Encoded:
        tags = token_list(list(chain.from_iterable(lists)), "tags")
        ids = np.fromiter(map(self._number, tags), np.int32, len(tags))
        return Encoded(ids, np.fromiter(map(len, lists), np.int64, len(lists)).cumsum())

    def _number(self, tag: Key) -> int:
        if isinstance(tag, int | np.integer):
            if not 0 <= tag <= LARGEST_TAG:
                raise ValueError(
                    f"an integer tag is a row, from 0 up, so it cannot be {tag}. Use str(tag)."
                )
            return int(tag)
        if tag is None:
            raise ValueError("a tag cannot be a missing value, such as None or NaN")
        return ~self.names.setdefault(tag, len(self.names))

    def token_lists(self) -> Iterator[Any]:
        return token_lists(self.runs(as_objects))

    def tokens_in(self, sentence: Any) -> Any:
        return as_sentence(sentence.words)

    def repeatable(self, spool: Spool[Any]) -> Source:
        documents = self if self.sentences is None else self.sentences
        return Tagged(Source(Repeatable(documents, spool, _copied)), self.first)

    def is_replayable(self) -> bool:
        # Another class's `words` may be a property that draws them anew.
        is_listed = type(self.sentences) in (list, tuple)
        kinds = set(map(type, self.sentences)) if is_listed else {object}
        return self.inner.is_replayable() or all(issubclass(kind, tuple) for kind in kinds)

    def stamp(self) -> object:
        return self.inner.stamp()


def _listed(tags: Any) -> list[Any]:
    if isinstance(tags, str | bytes) or not hasattr(tags, "__iter__"):
        raise TypeError(f"tags must be a list, such as [{tags!r}], not {tags!r} alone")
    return token_list(tags, "tags")


def as_documents(source: Source, first: int = 0) -> Tagged:
    if isinstance(source, Tagged):
        return source
    return Tagged(source.by_row(), 0 if isinstance(source.sentences, TaggedLineDocument) else first)
