"""Helpers for text and corpora, under gensim's names."""

from collections.abc import Iterable, Iterator
from itertools import chain, cycle, islice, repeat
from typing import Any

from fastw2v._corpus.batches import grouper
from fastw2v._corpus.tokenizers import (
    deaccent,
    segment_chinese,
    simple_preprocess,
    simple_tokenize,
    to_unicode,
    tokenize,
)
from fastw2v._corpus.vocabulary import (
    RULE_DEFAULT,
    RULE_DISCARD,
    RULE_KEEP,
    keep_vocab_item,
    prune_vocab,
)
from fastw2v._files.writing import writing
from fastw2v._formats.native import SaveLoad
from fastw2v._inputs import check_corpus, present_tokens
from fastw2v._types import File, Sentences

__all__ = [
    "RULE_DEFAULT",
    "RULE_DISCARD",
    "RULE_KEEP",
    "ClippedCorpus",
    "RepeatCorpus",
    "RepeatCorpusNTimes",
    "SaveLoad",
    "any2unicode",
    "any2utf8",
    "deaccent",
    "grouper",
    "keep_vocab_item",
    "open",
    "prune_vocab",
    "save_as_line_sentence",
    "segment_chinese",
    "simple_preprocess",
    "simple_tokenize",
    "to_unicode",
    "to_utf8",
    "tokenize",
]


def open(uri: Any, *arguments: Any, **options: Any) -> Any:
    """`smart_open.open`: paths and URLs, compressed or not.

    Parameters
    ----------
    uri : path or URL
    *arguments, **options
        Those of `smart_open.open`, such as the mode.

    Returns
    -------
    file object
    """
    import smart_open

    return smart_open.open(uri, *arguments, **options)


def to_utf8(text: str | bytes, errors: str = "strict", encoding: str = "utf8") -> bytes:
    """A string, or bytes in `encoding`, as UTF-8.

    Parameters
    ----------
    text : str or bytes
    errors : str
        How to treat invalid bytes, as for `bytes.decode`.
    encoding : str

    Returns
    -------
    bytes
    """
    return to_unicode(text, encoding, errors).encode()


any2unicode = to_unicode
any2utf8 = to_utf8


def save_as_line_sentence(corpus: Sentences, filename: File) -> None:
    """Write one sentence a line in UTF-8, for `corpus_file=` and `LineSentence`.

    Parameters
    ----------
    corpus : iterable of token lists
        No token may be empty or hold whitespace.
    filename : path, URL or open binary file
    """
    with writing(filename) as stream:
        for sentence in check_corpus(corpus):
            words = [
                w.decode() if isinstance(w, bytes) else str(w) for w in present_tokens(sentence)
            ]
            line = " ".join(words)
            if line.split() != words:
                word = next(word for word in words if word.split() != [word])
                raise ValueError(
                    f"the token {word!r} is empty or holds whitespace, so it would not be read "
                    "back as one token. Drop it, or join its parts with '_'."
                )
            stream.write(f"{line}\n".encode())


class RepeatCorpus(SaveLoad):
    """`reps` documents, going round the corpus as often as that takes.

    Parameters
    ----------
    corpus : iterable
    reps : int

    Examples
    --------
    >>> list(RepeatCorpus([["a"], ["b"]], 3))
    [['a'], ['b'], ['a']]
    """

    def __init__(self, corpus: Iterable[Any], reps: int) -> None:
        self.corpus = corpus
        self.reps = reps

    def __iter__(self) -> Iterator[Any]:
        return islice(cycle(self.corpus), self.reps)


class RepeatCorpusNTimes(SaveLoad):
    """The whole corpus, `n` times.

    Parameters
    ----------
    corpus : iterable
    n : int

    Examples
    --------
    >>> list(RepeatCorpusNTimes([["a"]], 2))
    [['a'], ['a']]
    """

    def __init__(self, corpus: Iterable[Any], n: int) -> None:
        self.corpus = corpus
        self.n = n

    def __iter__(self) -> Iterator[Any]:
        return chain.from_iterable(repeat(self.corpus, self.n))


class ClippedCorpus(SaveLoad):
    """The first `max_docs` documents, or all for None.

    Parameters
    ----------
    corpus : iterable
    max_docs : int, optional

    Examples
    --------
    >>> list(ClippedCorpus([["a"], ["b"]], 1))
    [['a']]
    """

    def __init__(self, corpus: Any, max_docs: int | None = None) -> None:
        self.corpus = corpus
        self.max_docs = max_docs

    def __iter__(self) -> Iterator[Any]:
        return islice(self.corpus, self.max_docs)

    def __len__(self) -> int:
        return len(range(len(self.corpus))[: self.max_docs])
