"""Columns of a table, from a file or from memory. pyarrow does the reading."""

import csv
import io
import json
from collections import deque
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing, contextmanager
from itertools import chain, product
from threading import Lock
from typing import Any

from fastw2v._checks import optional_module
from fastw2v._files.kinds import HEAD, Kind, kind_of
from fastw2v._files.reading import OpenFile
from fastw2v._files.text import decoded

DELIMITERS = ",;\t|"
TITLE_LINES = 20  # that may stand above a CSV file's header
LONGEST_RECORD = 1 << 24  # bytes
BATCH = 1 << 22  # bytes of Parquet that are decoded at once, about


def arrow(part: str = "") -> Any:
    return optional_module(f"pyarrow.{part}".rstrip("."), "tables")


@contextmanager
def _named(name: str) -> Iterator[None]:
    try:
        yield
    except arrow().ArrowException as error:
        if isinstance(error, MemoryError):
            raise
        reason = str(error)[:300]
        if "straddl" in reason:
            reason = f"a record is longer than {LONGEST_RECORD >> 20} MB, or a quote is not closed"
        raise ValueError(f"{name} cannot be read as a table: {reason}") from None


def check_columns(name: str, present: Iterable[Any], wanted: list[Any]) -> None:
    present = list(present)
    for column in wanted:
        if column not in present:
            listed = ", ".join(repr(each)[:60] for each in present[:50])
            lacks = "needs the name of a column" if column is None else f"has no column {column!r}"
            raise ValueError(f"{name} {lacks}. Its columns are {listed}.")
        if present.count(column) > 1:
            raise ValueError(f"{name} has several columns called {column!r}; rename the others")


def plain_column(column: Any) -> Any:
    """One array with no dictionary or view in its type, so that every function takes it."""
    pa = arrow()
    if pa.types.is_dictionary(column.type):
        return plain_column(column.dictionary).take(column.indices)
    if pa.types.is_string(column.type) or pa.types.is_string_view(column.type):
        return column.cast(pa.large_string())
    return column.cast(pa.large_binary()) if pa.types.is_binary_view(column.type) else column


def from_memory(table: Any, columns: list[Any]) -> Iterator[list[Any]]:
    """Batches of those columns, from anything that has Arrow's PyCapsule interface."""
    if not hasattr(table, "__arrow_c_stream__"):
        raise TypeError(
            f"expected a file, or a pandas, polars or Arrow table, not {type(table).__name__}"
        )
    with _named(f"the {type(table).__name__}"):
        if hasattr(table, "iloc"):  # pandas's other columns may hold what Arrow cannot
            if set(columns) & set(table.index.names) - {None, *table.columns}:
                table = table.reset_index()
            check_columns("the table", table.columns, columns)
            table = table[list(dict.fromkeys(columns))].reset_index(drop=True).rename(columns=str)
            columns = list(map(str, columns))
        reader = arrow().RecordBatchReader.from_stream(table)
        check_columns("the table", reader.schema.names, columns)
        yield from _chosen(reader, columns)


def from_file(source: OpenFile, columns: list[Any], encoding: str) -> Iterator[list[Any]]:
    """The same from Parquet, JSON Lines or CSV. A CSV file's values are all strings."""
    with _named(source.name):
        if source.kind is Kind.PARQUET:
            yield from _chosen(_parquet(source, columns), columns)
            return
        source.require("a table", Kind.JSON, Kind.OTHER, Kind.TEXT, Kind.BINARY)
        blocks = decoded(source, encoding)
        if not (head := next(blocks, "") + next(blocks, "")).strip():
            return
        is_json = kind_of(head[:HEAD].encode(errors="replace")) is Kind.JSON
        read = _json_lines if is_json else _csv
        with closing(read(source.name, head, blocks, columns)) as batches:
            yield from _chosen(batches, columns)


def _chosen(batches: Iterable[Any], columns: list[Any]) -> Iterator[list[Any]]:
    return ([plain_column(batch.column(name)) for name in columns] for batch in batches)


def _parquet(source: OpenFile, columns: list[Any]) -> Iterator[Any]:
    # Its index is at its end, so a stream has to be read whole.
    content = source.stream.name if source.size else arrow().BufferReader(source.read())
    with arrow("parquet").ParquetFile(content) as file:
        check_columns(source.name, file.schema_arrow.names, columns)
        groups = map(file.metadata.row_group, range(file.num_row_groups))
        size = sum(group.total_byte_size for group in groups)
        rows = BATCH * file.metadata.num_rows // max(size, 1)
        yield from file.iter_batches(
            min(max(rows, 64), 1 << 18), columns=list(dict.fromkeys(columns))
        )


def _json_lines(
    name: str, head: str, rest: Iterator[str], columns: list[Any]
) -> Generator[Any, None, None]:
    pa, reader, values = arrow(), arrow("json"), dict[str, Any]()
    lines = head.strip().split("\n")
    for number, line in enumerate(lines[: min(max(len(lines) - 1, 1), 1000)], 1):
        try:
            record = json.loads(line) if line.strip() else {}
            values |= {k: v for k, v in record.items() if values.get(k) is None}
        except (ValueError, AttributeError):
            raise ValueError(f"{name}, line {number} is not one whole JSON object") from None
    check_columns(name, values, columns)
    # Only these fields get a type, so the others may change theirs from line to line.
    types = {c: pa.string() if values[c] is None else pa.scalar(values[c]).type for c in columns}
    parsing = reader.ParseOptions(pa.schema(types), unexpected_field_behavior="ignore")
    sizes = reader.ReadOptions(use_threads=False, block_size=LONGEST_RECORD)
    with (
        _Utf8(chain([head], rest)) as stream,
        closing(reader.open_json(stream, sizes, parsing)) as batches,
    ):
        yield from batches


def _csv(
    name: str, head: str, rest: Iterator[str], columns: list[Any]
) -> Generator[Any, None, None]:
    pa, reader = arrow(), arrow("csv")
    lines, delimiter, names = _header(head, columns)
    check_columns(name, names, columns)
    # pyarrow lets an open quote swallow the rest of the file. It would swallow this row too.
    last_row, seen = "\0" + delimiter * len(names), []

    def judge(row: Any) -> str:
        seen.append(row.text == last_row)
        return "skip" if seen[-1] or not row.text.strip() else "error"

    def blocks() -> Iterator[str]:
        block = "\n"
        for block in filter(None, chain(head.split("\n", lines)[lines:], rest)):
            yield block
        yield last_row if block.endswith("\n") else f"\n{last_row}"

    options = (
        reader.ReadOptions(use_threads=False, block_size=LONGEST_RECORD, column_names=names),
        reader.ParseOptions(
            delimiter=delimiter,
            quote_char=(delimiter != "\t" or _is_quoted(head)) and '"',
            newlines_in_values=True,
            ignore_empty_lines=len(names) > 1,  # or such a line is an empty cell
            invalid_row_handler=judge,
        ),
        reader.ConvertOptions(
            column_types=dict.fromkeys(columns, pa.string()),
            include_columns=list(dict.fromkeys(columns)),
            null_values=[""],
            strings_can_be_null=True,
        ),
    )
    with _Utf8(blocks()) as stream, closing(reader.open_csv(stream, *options)) as batches:
        yield from batches
    if not any(seen):
        raise ValueError(f"{name} has a quote that is never closed")


def _is_quoted(text: str) -> bool:
    """Tools that write tabs seldom quote, and a text that opens a quote would swallow rows."""
    try:
        deque(csv.reader(io.StringIO(text[:HEAD]), delimiter="\t", strict=True), 0)
    except csv.Error as error:
        return len(text) > HEAD and "end of data" in str(error)
    return '"' in text[:HEAD]


def _header(head: str, columns: list[Any]) -> tuple[int, str, list[str]]:
    """The first row that has the wanted columns: the lines to its end, its delimiter, its names."""
    lines, found = io.StringIO(head[:HEAD]).readlines(), []
    for start, delimiter in product(range(min(len(lines), TITLE_LINES)), DELIMITERS):
        rows = csv.reader(lines[start:], delimiter=delimiter, skipinitialspace=True)
        names = [field.strip() for field in next(rows)]
        in_other_case = {str(name).casefold(): name for name in columns if name not in names}
        names = [in_other_case.get(name.casefold(), name) for name in names]
        matches = len(set(columns) & set(names))
        # Without a match, the row that looks most like a header gives the best error.
        merit = matches, matches > 0 or len(names) > 1, -start, len(names)
        found.append((merit, (start + rows.line_num, delimiter, names)))
    return max(found, key=lambda each: each[0])[1]


class _Utf8(io.RawIOBase):
    """Blocks of text as a file. pyarrow reads ahead on a thread of its own, even once closed."""

    def __init__(self, blocks: Iterator[str]) -> None:
        self._blocks, self._lock, self._left = blocks, Lock(), bytearray()

    def readable(self) -> bool:
        return True

    def read(self, size: int = -1) -> bytes:
        with self._lock:
            while len(self._left) < size and (block := next(self._blocks, "")):
                self._left += block.encode()
            data = bytes(self._left[:size])
            del self._left[:size]
            return data

    def close(self) -> None:
        with self._lock:
            self._blocks, self._left = iter(()), bytearray()
