"""Every key's neighbours as a Parquet table, with a row for each pair."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from fastw2v._corpus.tables import arrow
from fastw2v._files.writing import writing
from fastw2v._progress import Progress
from fastw2v._types import Array, File, Key


def _column(keys: list[Key]) -> Any:
    """A column has one type, so keys of several become strings."""
    pa = arrow()
    is_plain = len(set(map(type, keys))) == 1 and not isinstance(keys[0], tuple | frozenset)
    try:
        return pa.array(keys if is_plain else list(map(str, keys)))
    except (pa.ArrowException, OverflowError):
        return pa.array(list(map(str, keys)))


def write_neighbours(
    file: File,
    keys: list[Key],
    blocks: Iterable[tuple[Array, Array]],
    used: Array | None,
    bar: Progress,
) -> None:
    """`blocks` has the scores and the rows of each key in turn."""
    pa, column, start = arrow(), _column(keys), 0
    kinds = {
        "key": column.type,
        "rank": pa.int32(),
        "neighbour": column.type,
        "score": pa.float32(),
    }
    with (
        writing(file) as stream,
        arrow("parquet").ParquetWriter(stream, pa.schema(kinds)) as writer,
    ):
        for scores, rows in blocks:
            is_wanted = True if used is None else used[start : start + len(rows), None]
            own, rank = found = np.nonzero((rows >= 0) & is_wanted)
            values = [column.take(start + own), rank + 1, column.take(rows[found]), scores[found]]
            writer.write_table(pa.table(values, schema=writer.schema))
            start += len(rows)
            bar.advance(len(rows))
