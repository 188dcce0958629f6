"""Corpora that are held as arrays, so that reading them takes no Python work for each token."""

from importlib.util import find_spec
from typing import Any

import numpy as np

from fastw2v._corpus import tables
from fastw2v._corpus.batches import Encoded
from fastw2v._inputs import log_missing
from fastw2v._types import Array, Key


def is_present(column: Any) -> Array:
    missing: Array = column.is_null(nan_is_null=True).to_numpy(zero_copy_only=False)
    return ~missing


def dictionary_of(column: Any) -> tuple[Any, Array]:
    """An Arrow column's distinct values as first seen, and each row's place among them."""
    chunks = column.dictionary_encode().chunks
    if not chunks:
        return column, np.empty(0, np.int32)
    return chunks[-1].dictionary, np.concatenate([chunk.indices.to_numpy() for chunk in chunks])


def encoded_lists(column: Any) -> tuple[list[Key], Encoded] | None:
    """The keys and sentences of an Arrow, polars or pandas column that holds Arrow's lists."""
    library = type(column).__module__.partition(".")[0]
    is_arrow = library in ("pyarrow", "polars") or hasattr(
        getattr(column, "dtype", 0), "pyarrow_dtype"
    )
    exports = hasattr(column, "__arrow_c_stream__") or hasattr(column, "__arrow_c_array__")
    if not (is_arrow and exports and find_spec("pyarrow")):
        return None
    pa, compute = tables.arrow(), tables.arrow("compute")
    lists = pa.chunked_array([column] if isinstance(column, pa.Array) else column)
    if not hasattr(lists.type, "value_field") or lists.null_count or not len(lists):
        return None
    chunks = [tables.plain_column(chunk.flatten()) for chunk in lists.chunks]
    if not (pa.types.is_integer(chunks[0].type) or pa.types.is_large_string(chunks[0].type)):
        return None
    tokens = pa.chunked_array(chunks)
    ends = compute.list_value_length(lists).to_numpy().cumsum(dtype=np.int64)
    if tokens.null_count:
        log_missing(tokens.null_count)
        ends, tokens = np.append(0, is_present(tokens).cumsum())[ends], tokens.drop_null()
    keys, codes = dictionary_of(tokens)
    return keys.to_pylist(), Encoded(codes, ends)


def in_order_met(keys: list[Key], codes: Array) -> tuple[list[Key], Array]:
    """Renumber the keys as a pass over `codes` meets them, and drop those that it does not."""
    first = np.full(len(keys), len(codes), np.uint32)
    np.minimum.at(first, codes, np.arange(len(codes), dtype=np.uint32))
    order = first.argsort()
    numbers = np.empty(len(keys), np.int32)
    numbers[order] = np.arange(len(keys))
    met = order[: np.count_nonzero(first < len(codes))]
    return np.fromiter(keys, object, len(keys))[met].tolist(), numbers[codes]
