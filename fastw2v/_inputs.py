"""What a corpus, a sentence, a token and a query may be. Every public method asks here.

Python iterates over almost anything, so a string would count as its letters, a record as its field
names and a table as its columns. Those are refused. Other libraries' values become plain ones.
"""

import logging
import os
import sys
from collections.abc import Iterable, Mapping
from itertools import filterfalse
from typing import Any

import numpy as np

from fastw2v._files.locations import name_of
from fastw2v._types import Array, Key

logger = logging.getLogger("fastw2v.models.word2vec")

PLAIN_TOKENS = {str, int}


def plain(value: Any) -> Any:
    """Python's own form of a tensor, a masked array, a pandas Series or a value from Arrow."""
    if type(value) is np.ndarray or isinstance(value, np.generic):
        return value
    if type(value).__module__.startswith("pyarrow"):
        return value.as_py() if hasattr(value, "as_py") else value.to_pylist()
    return value.tolist() if hasattr(value, "__array__") and hasattr(value, "tolist") else value


def is_missing(value: Any) -> bool:
    """Whether a plain value is None, or a NaN, NaT or NA of any library."""
    if value is None or value is getattr(sys.modules.get("pandas"), "NA", None):
        return True
    unequal = value != value
    return unequal is True or unequal is np.True_


def log_missing(count: int) -> None:
    if count:
        logger.warning("skipped %d missing values, such as None or NaN", count)


def as_token(token: Any) -> Key | None:
    """The key that a token stands for, or None if it is a missing value."""
    if type(token).__module__.startswith("spacy.tokens"):  # each occurrence would be a key
        raise TypeError(
            f"a token must be a plain value, not spaCy's {type(token).__name__}. Convert each "
            "document with [token.text for token in doc]."
        )
    token = plain(token)
    return None if is_missing(token) else token


def unpacked(value: Any, name: str) -> Any:
    """A collection of tokens in a form that yields them, and nothing else."""
    if isinstance(value := plain(value), str | bytes):
        raise TypeError(
            f"{name} must be a list of tokens, not the string {value[:40]!r}. Use text.split() "
            "for words, list(text) for characters, or corpus_file= for a path."
        )
    if isinstance(value, Mapping):
        raise TypeError(
            f"{name} must be a list of tokens, not a mapping with the keys {list(value)[:5]}. "
            "Pass the field that holds the tokens, or list(mapping) if you mean its keys."
        )
    return value


def as_sentence(sentence: Any) -> Any:
    """A sequence whose items are tokens. It is not read, since some can be read only in turn."""
    if not hasattr(sentence := unpacked(sentence, "a sentence"), "__len__"):
        raise TypeError(
            f"a sentence must be a list of tokens, not {type(sentence).__name__} "
            f"({repr(sentence)[:40]}). Drop missing sentences, and turn iterators into lists."
        )
    return sentence


def token_list(tokens: Any, name: str) -> list[Any]:
    """The keys and vectors of a document or a query. A missing value keeps its place, as None."""
    items = list(tokens if type(tokens) is list else unpacked(tokens, name))
    if PLAIN_TOKENS.issuperset(map(type, items)):
        return items
    return [as_array(item) if getattr(item, "ndim", 0) else as_token(item) for item in items]


def present_tokens(sentence: Any) -> list[Key]:
    """A sentence's keys, without its missing values."""
    return [key for key in token_list(as_sentence(sentence), "a sentence") if key is not None]


def key_list(keys: Any, name: str) -> list[Key]:
    """A choice of keys, which unlike a document may be those of a mapping."""
    return token_list(keys.keys() if isinstance(keys, Mapping) else keys, name)


def as_mask(value: Any, keys: list[Key]) -> Array | None:
    """An entry for each of `keys` if `value` is a column or list of booleans, and else None."""
    if not (isinstance(value, list | tuple) or hasattr(value, "__array__")):
        return None
    mask = np.asarray(() if isinstance(value, list | tuple) else value)
    if isinstance(value, list | tuple) or mask.dtype == object:
        items = plain(value)
        if isinstance(next(filterfalse(is_missing, items), None), bool | np.bool_):
            mask = np.array([not is_missing(item) and item for item in items])
    if mask.dtype != bool:
        return None
    if hasattr(value, "reindex") and _has_labels(value, keys):
        if mask.any() and not value.index.isin(keys).any():
            raise ValueError(f"no label of the mask is a key; they should be like {keys[:3]}")
        mask = np.append(mask, False)[value.index.get_indexer(keys)]
    if mask.shape != (len(keys),):
        raise ValueError(
            f"a mask needs an entry for each of the {len(keys)} keys, in the order of "
            f"wv.index_to_key, but this one has shape {mask.shape}. Or pass the keys themselves."
        )
    return np.ascontiguousarray(mask)


def _has_labels(series: Any, keys: list[Key]) -> bool:
    """Unlike a Series that has only the numbers which pandas gives it by default."""
    index = series.index
    if type(index).__name__ != "RangeIndex" or index.name is not None or len(index) != len(keys):
        return True
    if isinstance(keys[0], int | np.integer) and keys != list(index):
        raise ValueError(
            "the mask's index could hold the keys, or only count the rows. Pass mask.index[mask] "
            "if it holds the keys, or mask.to_numpy() if it follows wv.index_to_key."
        )
    return False


def as_array(value: Any) -> Any:
    """A tensor or a column as a NumPy array, and anything else as it is."""
    if isinstance(value, np.ndarray | np.generic) or not hasattr(value, "__array__"):
        return value
    array = np.asarray(plain(value))
    return array if array.ndim else array.item()


def check_corpus(sentences: Any) -> Any:
    """Return `sentences`, unless iterating over it would not give sentences."""
    if isinstance(sentences, str | bytes | os.PathLike):
        shown = sentences if isinstance(sentences, bytes) else name_of(sentences)
        raise TypeError(
            f"the corpus must be an iterable of token lists, not the string {shown[:60]!r}"
            ". Use corpus_file= for a path, [text.split()] for words, or [list(text)] for "
            "characters."
        )
    if isinstance(sentences, Mapping) or is_table(sentences):
        raise TypeError(
            f"the corpus must be an iterable of token lists, not a whole {type(sentences).__name__}"
            ". Pass the column that holds them, such as table['tokens'], or mapping.values()."
        )
    if not isinstance(sentences, Iterable):
        raise TypeError(f"the corpus must be an iterable, not {type(sentences).__name__}")
    return sentences


def is_table(value: Any) -> bool:
    """Arrow's, pandas's and polars's. A user's own class may well have `columns`."""
    library = type(value).__module__.partition(".")[0]
    return library in ("pyarrow", "pandas", "polars") and hasattr(type(value), "columns")
