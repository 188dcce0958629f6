"""From one text to its tokens. `utils` gives these their public names."""

import functools
import logging
import math
import unicodedata
import warnings
from collections.abc import Iterator
from sys import maxsize
from typing import Any

from fastw2v._checks import optional_module
from fastw2v._text import letter_runs


def to_unicode(text: str | bytes, encoding: str = "utf8", errors: str = "strict") -> str:
    """Decode bytes. A string is returned as it is.

    Parameters
    ----------
    text : str or bytes
    encoding, errors : str
        As for `bytes.decode`.

    Returns
    -------
    str
    """
    return text if isinstance(text, str) else str(text, encoding, errors)


def deaccent(text: str | bytes) -> str:
    """Remove accents and other non-spacing marks.

    Parameters
    ----------
    text : str or bytes

    Returns
    -------
    str
    """
    text = to_unicode(text)
    if text.isascii():
        return text
    parts = unicodedata.normalize("NFD", text)
    marks = {ord(part): None for part in set(parts) if unicodedata.category(part) == "Mn"}
    return unicodedata.normalize("NFC", parts.translate(marks))


def simple_tokenize(text: str) -> Iterator[str]:
    """The runs of word characters other than decimal digits.

    Parameters
    ----------
    text : str

    Returns
    -------
    iterator of str
    """
    return iter(letter_runs(str(text), 1, maxsize, True))


def tokenize(
    text: str | bytes,
    lowercase: bool = False,
    deacc: bool = False,
    encoding: str = "utf8",
    errors: str = "strict",
    to_lower: bool = False,
    lower: bool = False,
) -> Iterator[str]:
    """`simple_tokenize`, after decoding and optionally lower-casing and removing accents.

    Parameters
    ----------
    text : str or bytes
    lowercase, to_lower, lower : bool
        Any of these lower-cases the text.
    deacc : bool
        Remove accents.
    encoding, errors : str
        As for `bytes.decode`.

    Returns
    -------
    iterator of str
    """
    text = to_unicode(text, encoding, errors)
    if lowercase or to_lower or lower:
        text = text.lower()
    return simple_tokenize(deaccent(text) if deacc else text)


def simple_preprocess(
    doc: str | bytes, deacc: bool = False, min_len: int = 2, max_len: int = 15
) -> list[str]:
    """Lower-case tokens of `min_len` to `max_len` letters that do not start with an underscore.

    Parameters
    ----------
    doc : str or bytes
    deacc : bool
        Remove accents.
    min_len, max_len : int

    Returns
    -------
    list of str

    Examples
    --------
    >>> simple_preprocess("A King's 2 crowns")
    ['king', 'crowns']
    """
    text = to_unicode(doc, "utf8", "ignore").lower()
    return letter_runs(
        deaccent(text) if deacc else text, math.ceil(min_len), int(min(max_len, maxsize)), False
    )


def segment_chinese(text: str) -> list[str]:
    """The words that jieba finds, without spaces and punctuation. It needs the extra `zh`.

    Parameters
    ----------
    text : str

    Returns
    -------
    list of str
    """
    return [word for word in _jieba().cut(text) if any(map(str.isalnum, word))]


@functools.cache
def _jieba() -> Any:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about jieba's own source, on newer Pythons
        jieba = optional_module("jieba", "zh")
    jieba.setLogLevel(logging.INFO)  # or it prints as it loads its dictionary
    return jieba
