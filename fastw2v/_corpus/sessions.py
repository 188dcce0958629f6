"""From a table of events to a sentence for each session."""

import logging
import re
from collections.abc import Callable
from datetime import timedelta
from numbers import Real
from typing import Any, TypeVar

import numpy as np

from fastw2v._checks import real_number
from fastw2v._corpus import tables
from fastw2v._corpus.batches import Encoded
from fastw2v._corpus.coded import dictionary_of, in_order_met, is_present
from fastw2v._corpus.sources import Coded
from fastw2v._files.kinds import Kind
from fastw2v._files.walking import each_file, files_of, is_file
from fastw2v._types import Array

logger = logging.getLogger("fastw2v.models.word2vec")

T = TypeVar("T")

MOST_EVENTS = 2**31 - 1
SECONDS = {"ns": 1e-9, "us": 1e-6, "ms": 1e-3, "s": 1, "min": 60, "h": 3600, "d": 86400}


class Sessions(Coded):
    """A table of events as a corpus, with one sentence of items for each session.

    It needs the extra `tables`. The table is read at once, and the result takes 4 bytes an event.
    A row that lacks one of the named values is skipped, and the log says how many were.

    Parameters
    ----------
    source : path, URL, list of those, or a pandas, polars or Arrow table
        Parquet, CSV or JSON Lines. A folder, a pattern such as `"logs/*.csv"` or an archive
        stands for its files.
    by : str or list of str
        The column, or columns, that tell one session, user or basket from another.
    item : str
        The column of tokens. They keep their type. Those of a CSV file are strings.
    order : str, optional
        A column of numbers or times to sort each session by. Rows that tie keep their order, as
        all rows do by default.
    gap : number, timedelta or str, optional
        Start a new session after a longer pause than this, such as `"30min"`. A plain number is
        in the unit of `order`, or in seconds if that holds times.
    encoding : str
        That of a CSV or JSON file.

    Attributes
    ----------
    ids : ndarray
        Each session's value of `by`, or with several columns a row of values.

    Examples
    --------
    >>> import pandas as pd
    >>> events = pd.DataFrame({"user": [7, 8, 7], "item": ["b", "c", "a"], "time": [2, 1, 1]})
    >>> list(Sessions(events, by="user", item="item", order="time"))
    [['a', 'b'], ['c']]
    """

    def __init__(
        self,
        source: Any,
        by: str | list[str],
        item: str,
        order: str | None = None,
        gap: float | timedelta | str | None = None,
        *,
        encoding: str = "utf-8",
    ) -> None:
        if gap is not None and order is None:
            raise ValueError("gap needs order=, the column that holds each event's time")
        owners = list(by) if isinstance(by, list | tuple) else [by]
        self._files = _files_in(source)
        names = [item, *owners, *([] if order is None else [order])]
        columns = _complete_rows(_read(source, self._files, names, encoding), names)
        # Each column goes as soon as it is encoded, which keeps the peak low.
        times, unit = (None, None) if order is None else _taken(columns, lambda c: _times(c, order))
        (items, codes), *groups = [_taken(columns, dictionary_of) for _ in names[: len(columns)]][
            ::-1
        ]
        places, sessions = _grouped(_session_numbers([numbers for _, numbers in groups]), times)
        is_first = np.append(True, sessions[1:] != sessions[:-1])
        if times is not None and gap is not None:
            is_first[1:] |= np.diff(times[places]) > _in_unit(gap, unit)
        del times, sessions
        starts = np.flatnonzero(is_first)
        ids = [values.take(numbers[places[starts]]) for values, numbers in groups]
        rows = np.array([each.to_pylist() for each in ids], object).T if len(ids) > 1 else None
        self.ids = ids[0].to_numpy(zero_copy_only=False) if rows is None else rows
        keys, codes = in_order_met(items.to_pylist(), codes[places])
        super().__init__(keys, Encoded(codes, np.append(starts[1:], len(codes))))

    def files(self) -> list[Any]:
        return self._files


def _taken(columns: list[Any], convert: Callable[[Any], T]) -> T:
    """Convert the last column, and give its memory back."""
    converted = convert(columns.pop())
    tables.arrow().default_memory_pool().release_unused()
    return converted


def _files_in(source: Any) -> list[Any]:
    if isinstance(source, list | tuple):
        return files_of(source)
    return files_of([source] if is_file(source) else [])


def _read(source: Any, files: list[Any], names: list[str], encoding: str) -> list[list[Any]]:
    batches = [] if files else list(tables.from_memory(source, names))
    for file in each_file(files):
        is_typed = file.kind in (Kind.PARQUET, Kind.JSON)
        for batch in tables.from_file(file, names, encoding):
            batches.append(batch if is_typed else [_trimmed(file.name, each) for each in batch])
    return batches


def _trimmed(file: str, column: Any) -> Any:
    compute = tables.arrow("compute")
    if not tables.arrow().types.is_large_string(column.type):
        return column
    if compute.any(
        compute.match_substring(column := compute.utf8_trim_whitespace(column), "\n")
    ).as_py():
        raise ValueError(f"{file} has an id that runs over several lines; is a quote not closed?")
    return compute.if_else(compute.equal(column, ""), None, column)


def _complete_rows(batches: list[list[Any]], names: list[str]) -> list[Any]:
    pa = tables.arrow()
    columns = []
    for name, chunks in zip(names, zip(*batches, strict=True), strict=False):
        try:
            parts = [pa.table({"values": chunk}) for chunk in chunks]
            columns.append(pa.concat_tables(parts, promote_options="permissive")["values"])
        except pa.ArrowException:
            kinds = sorted({str(chunk.type) for chunk in chunks})
            raise ValueError(f"the files differ in the type of {name!r}: {kinds}") from None
        if pa.types.is_nested(columns[-1].type):
            raise TypeError(
                f"{name!r} holds {columns[-1].type}, not one value a row. A column of lists is a "
                "corpus as it is."
            )
    complete = np.logical_and.reduce(
        [is_present(column) for column in columns] or [np.ones(0, bool)]
    )
    if not 0 < (count := np.count_nonzero(complete)) <= MOST_EVENTS:
        raise ValueError(f"{count:,} rows have all of {names}, and 1 to {MOST_EVENTS:,} must")
    if count == len(complete):
        return columns
    logger.warning("skipped %d rows that lack one of %s", len(complete) - count, names)
    return [column.filter(complete) for column in columns]


def _times(column: Any, name: str) -> tuple[Array, float | None]:
    """Numbers to sort by, and for times the seconds that one stands for."""
    pa = tables.arrow()
    if pa.types.is_large_string(column.type):
        column = _parsed(column, name)
    if pa.types.is_date(column.type):
        column = column.cast(pa.timestamp("s"))
    if pa.types.is_temporal(column.type):
        whole = pa.int32() if column.type.bit_width == 32 else pa.int64()
        return column.cast(whole).to_numpy(), SECONDS[column.type.unit]
    if pa.types.is_decimal(column.type):
        column = column.cast(pa.float64())
    if not (pa.types.is_integer(column.type) or pa.types.is_floating(column.type)):
        raise TypeError(f"order needs numbers or times, and {name!r} holds {column.type}")
    values: Array = column.to_numpy()
    return values.astype(
        np.int64
    ) if values.itemsize < 8 and values.dtype.kind == "i" else values, None


def _parsed(column: Any, name: str) -> Any:
    pa = tables.arrow()
    times = [pa.timestamp(unit, zone) for unit in ("us", "ns") for zone in (None, "UTC")]
    problem = ""
    for kind in pa.int64(), pa.float64(), *times:
        try:
            column[:1].cast(kind)
        except pa.ArrowInvalid:
            continue
        try:
            return column.cast(kind)
        except pa.ArrowInvalid as error:
            problem = f" ({error})"
    raise ValueError(
        f"order needs numbers, or times such as 2024-01-31 18:30:00, in all of {name!r}, which "
        f"starts with {column[0].as_py()!r}{problem}. Convert that column first, or leave out "
        "order= if the rows are in order."
    )


def _in_unit(gap: Any, unit: float | None) -> float:
    if isinstance(gap, Real) and not isinstance(gap, np.timedelta64):
        seconds = real_number("gap", gap, 0)
    elif unit is None:
        raise TypeError(f"order holds plain numbers, so gap must be one in their unit, not {gap!r}")
    elif isinstance(gap, timedelta | np.timedelta64):
        seconds = real_number("gap", np.timedelta64(gap) / np.timedelta64(1, "s"), 0)
    elif (spelt := re.fullmatch(r"(\d+\.?\d*) ?(\w+)", str(gap).lower())) and spelt[2] in SECONDS:
        seconds = float(spelt[1]) * SECONDS[spelt[2]]
    else:
        raise ValueError(f"gap must be a number, a timedelta or such as '30min', not {gap!r}")
    return seconds if unit is None else int(round(seconds / unit, 3))


def _session_numbers(columns: list[Array]) -> Array:
    """One number for each combination of the columns' numbers, in the order first seen."""
    numbers = columns[0]
    for column in columns[1:]:
        both = numbers.astype(np.int64) << 32 | column
        numbers = dictionary_of(tables.arrow().chunked_array([both]))[1]
    return numbers


def _grouped(sessions: Array, times: Array | None) -> tuple[Array, Array]:
    """The rows by session and then by time, and the session of each."""
    # Sorting plain integers is many times faster than an argsort, so they carry their row.
    packed = sessions.astype("<i8")
    packed <<= 32
    packed |= np.arange(len(packed), dtype=np.int32)
    packed.sort()
    places, numbers = packed.view("<i4").reshape(-1, 2).T
    if times is not None:
        in_turn = times[places]
        if ((in_turn[1:] < in_turn[:-1]) & (numbers[1:] == numbers[:-1])).any():
            by_time = times.argsort(kind="stable")
            return by_time[_grouped(sessions[by_time], None)[0]], numbers
    return np.ascontiguousarray(places), numbers
